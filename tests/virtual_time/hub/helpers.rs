//! What the tests of a hub have in common.

use std::time::Duration;

use framelock::{Config, DelayMode, EndReason, Event, Pacing, Replay, Topology};
use framelock_sim::{Game, Link, Match, config, secs};

use crate::helpers::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hub {
    /// It plays in seat 0.
    Seated,
    /// It has no seat, and only polls.
    Polling,
    /// It has no seat, and runs the game.
    Stepping,
}

/// Prints each case as it comes up, so that a failure shows which it was.
pub fn each<T: std::fmt::Debug>(cases: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    cases.into_iter().inspect(|case| println!("case {case:?}"))
}

pub fn each_hub() -> impl Iterator<Item = Hub> {
    each([Hub::Seated, Hub::Polling, Hub::Stepping])
}

pub fn hub_config(players: u32) -> Config {
    let mut config = config(players, DelayMode::Adaptive, Pacing::Tick);
    config.topology = Topology::Hub;
    config
}

/// A hub with no guests yet, 30 ms from everyone.
pub fn hosted(hub: Hub, config: &Config) -> Match {
    let mut world = Match::empty(1).over(Link::one_way_ms(30));
    let game = world.add_hub(config, if hub == Hub::Seated { &[0] } else { &[] });
    game.steps = hub != Hub::Polling;
    game.gives_checksums = true;
    world
}

/// Adds a guest with the hub's settings and a user id of its own, and returns its index.
pub fn join(world: &mut Match) -> usize {
    join_with(world, |_| {})
}

pub fn join_with(world: &mut Match, change: impl FnOnce(&mut Config)) -> usize {
    let index = world.games.len();
    let mut config = world.games[0].config.clone();
    config.user_id = index as u64;
    change(&mut config);
    world.add_guest(&config, 1).gives_checksums = true;
    index
}

/// Adds a spectator of the hub, and returns its index.
pub fn watch(world: &mut Match) -> usize {
    let config = world.games[0].config.clone();
    let spectator = world.add_game(&config, &[]);
    spectator.gives_checksums = true;
    spectator.session.spectate_external(0).unwrap();
    world.games.len() - 1
}

/// A hub and a guest for each open seat, before any time has passed.
pub fn gathering(hub: Hub, guests: u32, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = hub_config(guests + u32::from(hub == Hub::Seated));
    change(&mut config);
    let mut world = hosted(hub, &config);
    for _ in 0..guests {
        join(&mut world);
    }
    world
}

/// A match with checksums that has run for two seconds.
pub fn under_way(hub: Hub, guests: u32, change: impl FnOnce(&mut Config)) -> Match {
    let mut world = gathering(hub, guests, change).started();
    world.run_for(secs(2));
    world
}

/// A game's first seat, which is also its peer id.
pub fn seat(world: &Match, game: usize) -> u32 {
    world.games[game].seats[0]
}

pub fn block(world: &mut Match, game: usize, span: Duration) {
    world.games[game].busy_until = world.now + span;
}

/// Cuts a guest's link for this long, and then restores it.
pub fn outage(world: &mut Match, guest: usize, span: Duration) {
    world.network.set_between(0, guest, Link::dead());
    world.run_for(span);
    world.network.set_between(0, guest, Link::one_way_ms(30));
}

pub fn end_reason(world: &Match, game: usize) -> Option<EndReason> {
    world.games[game].session.end().map(|end| end.reason)
}

/// Whether `witness` was told that `game` is gone, for this reason.
pub fn saw_leave(world: &Match, witness: usize, game: usize, why: EndReason) -> bool {
    let gone = seat(world, game);
    let is_it = |it: &Event| matches!(*it, Event::PeerLeft { peer, reason, .. } if (peer, reason) == (gone, why));
    count(&world.games[witness], is_it) == 1
}

/// On how many frames `game` has had a stand-in, as `witness` saw it.
pub fn stand_ins(world: &Match, witness: usize, game: usize) -> usize {
    let seat = seat(world, game);
    world.games[witness].played.stand_ins.iter().filter(|seats| *seats >> seat & 1 == 1).count()
}

pub fn record(game: &Game) {
    game.session.record_to_memory(1 << 20, &[]).unwrap();
}

pub fn recording(game: &Game) -> Replay {
    Replay::from_bytes(&game.session.recording().unwrap()).unwrap()
}

/// Panics unless these games have never stalled, had a stand-in or changed their delay.
#[track_caller]
pub fn assert_undisturbed(world: &Match, games: &[usize]) {
    for &index in games {
        let game = &world.games[index];
        let changes = count(game, |it| matches!(it, Event::DelayChanged(_)));
        let stand_ins = if game.seats.is_empty() { 0 } else { stand_ins(world, index, index) };
        let seen = (game.stalled_ticks, stand_ins, changes, game.session.end());
        assert_eq!(seen, (0, 0, 0, None), "game {index}\n{}", world.event_log());
    }
}

/// Panics unless these guests and the hub play at full speed, with just their own seats filled and
/// hardly a stand-in, and all agree.
#[track_caller]
pub fn assert_play_on(world: &mut Match, guests: &[usize]) {
    let hub = world.games[0].steps.then_some(0);
    let games: Vec<_> = hub.into_iter().chain(guests.iter().copied()).collect();
    world.run_for(secs(1));
    let before: Vec<_> = world.games.iter().map(Game::frames).collect();
    world.run_for(secs(2));
    let seats: u32 = games.iter().flat_map(|it| &world.games[*it].seats).map(|it| 1 << it).sum();
    for index in games {
        let (game, log) = (&world.games[index], world.event_log());
        assert!(game.frames() >= before[index] + 118, "game {index} is slow\n{log}");
        assert_eq!(game.played.seated.last(), Some(&seats), "{log}");
        let latest = game.played.stand_ins.iter().rev().take(30);
        assert!(
            latest.filter(|seats| **seats != 0).count() <= 2,
            "game {index} has stand-ins\n{log}"
        );
        let info = game.session.match_info().unwrap();
        let is_verified = !game.gives_checksums || info.verified_frames + 60 > info.frames;
        assert!(is_verified, "game {index} is unverified\n{log}");
    }
    world.assert_agreement();
}
