use framelock::{Config, EndReason, Event, Pacing, Replay, Session, Step};
use framelock_sim::{Link, Match, ms, secs};

use crate::helpers::{rejoinable, wait_until_seated};
use crate::{ending, running_match, variable};

fn watched(change: impl FnOnce(&mut Config)) -> Match {
    let mut world = running_match(2, |config| {
        config.snapshots = true;
        config.max_spectators = 4;
        change(config);
    });
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    world
}

fn watch(world: &mut Match, change: impl FnOnce(&mut Config)) -> usize {
    let mut config = world.games[0].config.clone();
    change(&mut config);
    let game = world.add_game(&config, &[]);
    game.gives_checksums = true;
    game.session.spectate_external(0).unwrap();
    world.games.len() - 1
}

fn assert_plays_on(world: &Match) {
    assert!(world.games[..2].iter().all(|game| game.session.end().is_none()));
    assert_eq!(world.games[0].stalled_ticks + world.games[1].stalled_ticks, 0);
}

#[test]
fn a_spectator_starts_an_old_match_from_a_snapshot_and_gets_the_same_result() {
    let mut world = watched(|config| config.history_size = 1 << 16);
    world.games[0].snapshot_size = 100_000;
    for game in &mut world.games {
        game.match_length = Some(16_000);
        game.session.set_ready(false);
    }
    world.run_for(secs(250));
    let joined_at = world.games[0].frames();
    let late = watch(&mut world, |_| {});
    let stateless = watch(&mut world, |config| config.snapshots = false);
    world.network.set_between(0, late, Link::one_way_ms(40).with_loss(0.05));
    world.run_for(secs(20));
    let played = &world.games[late].played;
    assert!((joined_at..joined_at + 60).contains(&played.first) && played.loads.len() == 1);
    assert_eq!(world.games[late].session.match_info(), world.games[0].session.match_info());
    assert_eq!(ending(&world.games[stateless]), Some((EndReason::HistoryLost, 0)));
    world.assert_agreement();
}

#[test]
fn a_spectator_of_a_player_that_is_still_coming_back_starts_from_that_players_snapshot() {
    let mut world = rejoinable(3, |it| {
        it.snapshots = true;
        it.max_spectators = 1;
    });
    world.games[2].crashed = true;
    world.games[0].snapshot_size = 200_000;
    world.run_for(secs(1));
    let new = world.rejoin(2, 0);
    world.network.set_between(0, new, Link::one_way_ms(100));
    let config = world.games[0].config.clone();
    let route = world.games[new].route;
    world.run_for(ms(500));
    world.add_game(&config, &[]).session.spectate_external(route).unwrap();
    wait_until_seated(&mut world, new);
    world.run_for(secs(2));
    let spectator = &world.games[new + 1];
    assert!(
        spectator.session.end().is_none()
            && spectator.played.first == world.games[new].played.first,
        "{}",
        world.event_log()
    );
    world.assert_agreement();
}

#[test]
fn a_snapshot_that_is_too_large_ends_only_that_spectator() {
    let mut world = watched(|_| {});
    world.games[0].snapshot_size = 5000;
    world.run_for(secs(2));
    let small = watch(&mut world, |config| config.max_data_size = 4999);
    let large = watch(&mut world, |config| config.max_data_size = 5000);
    world.run_for(secs(3));
    assert_eq!(world.games[small].session.end().unwrap().reason, EndReason::DataTooLarge);
    assert!(world.games[large].frames() > 200);
    assert_plays_on(&world);
}

#[test]
fn a_spectator_whose_snapshot_is_never_given_is_told_so_after_five_seconds() {
    let mut world = watched(|_| {});
    world.games[0].gives_snapshots = false;
    world.run_for(secs(1));
    let spectator = watch(&mut world, |_| {});
    world.run_for(ms(4900));
    assert_eq!(ending(&world.games[spectator]), None);
    world.run_for(secs(1));
    assert_eq!(ending(&world.games[spectator]), Some((EndReason::NoSnapshot, 0)));
    assert_plays_on(&world);
}

#[test]
fn a_spectator_that_is_held_behind_starts_from_a_snapshot_no_newer_than_its_delay() {
    let mut world = watched(|config| config.spectator_delay = secs(10));
    for wait in [30_000, 1700, 1700] {
        world.run_for(ms(wait));
        let spectator = watch(&mut world, |_| {});
        world.run_for(secs(1));
        let live = world.games[0].frames();
        let seen = &world.games[spectator].played;
        assert!((live - 17 * 60..live - 10 * 60).contains(&seen.first), "{}", seen.first);
        assert!(seen.frames() <= live - 10 * 60);
    }
    world.assert_agreement();
}

#[test]
fn a_peer_with_two_seats_has_the_digest_that_its_replay_has() {
    let mut config = variable(Pacing::Tick);
    config.player_count = 3;
    let mut world = Match::empty(1).over(Link::one_way_ms(20));
    let host = &world.add_game(&config, &[0]).session;
    for seat in 1..3 {
        host.add_open_seat(seat).unwrap();
    }
    host.record_to_memory(1 << 16, &[]).unwrap();
    host.connect().unwrap();
    world.add_game(&config, &[]).session.join_external(0, 2).unwrap();
    for game in &mut world.games {
        game.match_length = Some(300);
    }
    assert!(world.run_until(secs(9), |world| {
        world.games.iter().all(|game| game.saw(Event::MatchFinished(300)))
    }));
    let replay = Replay::from_bytes(&world.games[0].session.recording().unwrap()).unwrap();
    let playback = Session::play_back(&replay, &config).unwrap();
    while playback.step_frame().unwrap() != Step::Ended {}
    let digest = |session: &Session| session.match_info().unwrap().digest;
    assert_eq!([0, 1].map(|at| digest(&world.games[at].session)), [digest(&playback); 2]);
}
