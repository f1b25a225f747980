//! Helpers shared by the tests of rejoining, late joining and host migration.

use std::time::Duration;

use framelock::{Config, DelayMode, Denial, EndReason, Event, Pacing};
use framelock_sim::{Game, Link, Match, config, secs};

/// A match at a round trip of 60 ms that has run for two seconds, with checksums.
pub fn under_way(players: u32, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = config(players, DelayMode::Variable, Pacing::Tick);
    change(&mut config);
    let mut world = Match::new(&config).over(Link::one_way_ms(30));
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    let mut world = world.started();
    world.run_for(secs(2));
    world
}

pub fn rejoinable(players: u32, change: impl FnOnce(&mut Config)) -> Match {
    under_way(players, |config| {
        config.allow_rejoin = true;
        change(config);
    })
}

/// Runs until a joiner's own input counts, and returns how long that took.
#[track_caller]
pub fn wait_until_seated(world: &mut Match, joiner: usize) -> Duration {
    let since = world.now;
    let is_over = |world: &Match| world.games[joiner].session.end().is_some();
    let plays = |world: &Match| !world.games[joiner].stored.is_empty();
    world.run_until(secs(60), |world| plays(world) || is_over(world));
    assert!(plays(world), "{}", world.event_log());
    world.now - since
}

/// Runs until a game has ended, and returns why.
#[track_caller]
pub fn run_until_ended(world: &mut Match, game: usize) -> (EndReason, Option<Denial>) {
    assert!(
        world.run_until(secs(45), |it| it.games[game].session.end().is_some()),
        "{}",
        world.event_log()
    );
    let end = world.games[game].session.end().unwrap();
    (end.reason, end.mismatch.and_then(|it| it.denial))
}

/// Panics unless these games play at full speed with just their own seats filled, and all agree.
#[track_caller]
pub fn assert_play_on(world: &mut Match, players: &[usize]) {
    world.run_for(secs(1));
    let before: Vec<_> = world.games.iter().map(Game::frames).collect();
    world.run_for(secs(2));
    let seats =
        players.iter().flat_map(|it| &world.games[*it].seats).fold(0, |all, seat| all | 1 << seat);
    for index in players {
        let game = &world.games[*index];
        assert!(game.frames() >= before[*index] + 118, "game {index}\n{}", world.event_log());
        assert_eq!(game.played.seated.last(), Some(&seats), "{}", world.event_log());
        let info = game.session.match_info().unwrap();
        assert!(
            !game.gives_checksums || info.verified_frames + 30 > info.frames,
            "{}",
            world.event_log()
        );
        assert_eq!(info.buffered_frames, 0);
    }
    world.assert_agreement();
}

pub fn count(game: &Game, test: impl Fn(&Event) -> bool) -> usize {
    game.events.iter().filter(|(_, event)| test(event)).count()
}

pub fn frozen(world: &Match, game: usize) -> Duration {
    world.games[game].session.stats().stalled
}

/// Cuts every link between the games of `side` and all the others.
pub fn cut_off(world: &mut Match, side: &[usize]) {
    for a in side {
        for b in (0..world.games.len()).filter(|b| !side.contains(b)) {
            world.network.set_between(*a, b, Link::dead());
        }
    }
}
