//! What players, spectators and replays report of a match is what its survivors agreed on.

use framelock::{
    COMING_FRAME, Config, DelayMode, EndReason, Event, Pacing, Replay, ReplayIncident, ReplayInfo,
};
use framelock_sim::{Game, Link, Match, config, ms, secs};

use crate::ending;
use crate::helpers::count;

/// A match at a round trip of 60 ms that has run for two seconds. Each game records it and gives
/// checksums, and the last game is a spectator of the host.
fn watched(players: u32, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = config(players, DelayMode::Variable, Pacing::Tick);
    config.max_spectators = 1;
    change(&mut config);
    let mut world = Match::new(&config).over(Link::one_way_ms(30));
    world.add_game(&config, &[]).session.spectate_external(0).unwrap();
    for game in &mut world.games {
        game.gives_checksums = true;
        game.session.record_to_memory(1 << 20, &[]).unwrap();
    }
    assert!(world.run_until(secs(10), |it| it.games[0].frames() >= 120));
    world
}

fn replay(game: &Game) -> Replay {
    Replay::from_bytes(&game.session.recording().unwrap()).unwrap()
}

fn replay_info(game: &Game) -> ReplayInfo {
    replay(game).info().clone()
}

fn finish_at(world: &mut Match, frames: usize) {
    for game in &mut world.games {
        game.match_length = Some(frames);
        game.session.set_ready(false);
    }
}

#[test]
fn a_peer_that_wins_on_a_frame_that_only_it_has_is_told_of_no_finish() {
    let mut world = watched(3, |_| {});
    for other in 0..2 {
        world.network.set_one_way(2, other, Link::dead());
    }
    world.run_for(secs(1));
    let alone = world.games[2].frames() as u32;
    assert!(alone as usize > world.games[0].frames());
    world.games[2].session.finish_match(alone - 1).unwrap();
    world.run_for(secs(25));

    let dropped = &world.games[2];
    let survivor = &world.games[0];
    assert_eq!(count(dropped, |it| matches!(it, Event::MatchFinished(_))), 0);
    assert!(dropped.session.end().is_some() && survivor.frames() > 600, "{}", world.event_log());
    let seated = survivor.played.seated.iter().filter(|seats| *seats & 4 != 0).count() as u32;
    let info = dropped.session.match_info().unwrap();
    let recorded = replay_info(dropped);
    assert!(info.frames <= seated && info.frames + 30 > seated, "{} of {seated}", info.frames);
    assert_eq!((recorded.frames, recorded.finished), (info.frames, false));
    assert_eq!(dropped.session.stats().excess_frames, alone - info.frames);
}

#[test]
fn a_confirmed_finish_is_the_same_for_players_spectators_and_replays() {
    let mut world = watched(3, |_| {});
    finish_at(&mut world, 300);
    world.run_for(secs(6));
    let digest = world.games[0].session.match_info().unwrap().digest;
    for game in &world.games {
        assert_eq!(count(game, |it| *it == Event::MatchFinished(300)), 1);
        let info = game.session.match_info().unwrap();
        let recorded = replay_info(game);
        assert_eq!((info.frames, info.verified_frames, info.digest), (300, 300, digest));
        assert_eq!((recorded.frames, recorded.verified_frames), (300, 300));
        assert!(recorded.finished && !recorded.cut_short);
    }
}

#[test]
fn nobody_counts_frames_after_a_desync_as_verified() {
    let mut world = watched(3, |_| {});
    world.games[2].corrupt_from = Some(200);
    finish_at(&mut world, 300);
    world.run_for(secs(6));
    for game in &world.games {
        assert_eq!(game.session.match_info().unwrap().verified_frames, 200);
        assert_eq!(replay_info(game).verified_frames, 200);
    }
}

#[test]
fn a_peer_that_stops_giving_checksums_is_named_and_nothing_more_is_verified() {
    let mut world = watched(3, |_| {});
    world.games[2].gives_checksums = false;
    let checked = world.games[2].frames() as u32;
    world.run_for(secs(10));
    let verified = world.games[0].session.match_info().unwrap().verified_frames;
    assert!((checked - 30..=checked).contains(&verified));
    for game in [1, 3].map(|index| &world.games[index]) {
        assert_eq!(game.session.match_info().unwrap().verified_frames, verified);
    }
    assert_eq!(world.games[0].session.stats().peers_without_checksums, 1 << 2);
    world.games[2].gives_checksums = true;
    world.run_for(secs(2));
    assert_eq!(world.games[0].session.stats().peers_without_checksums, 0);
}

#[test]
fn a_concession_on_the_coming_frame_stops_every_game_on_the_same_frame() {
    for conceder in 0..3 {
        let mut world = watched(3, |_| {});
        finish_at(&mut world, usize::MAX);
        world.games[conceder].session.finish_match(COMING_FRAME).unwrap();
        world.run_for(secs(3));
        let frames = world.games[0].frames();
        for game in &world.games {
            assert_eq!((game.frames(), game.session.stats().excess_frames), (frames, 0));
            assert!(game.saw(Event::MatchFinished(frames as u32)), "{}", world.event_log());
        }
    }
}

#[test]
fn a_game_that_overshot_the_named_last_frame_is_told_by_how_much() {
    let mut world = watched(2, |_| {});
    finish_at(&mut world, usize::MAX);
    let frames = world.games[0].frames() as u32;
    world.games[0].session.finish_match(frames - 1).unwrap();
    world.run_for(secs(3));
    let other = &world.games[1];
    assert!(other.saw(Event::MatchFinished(frames)) && other.frames() as u32 > frames);
    assert_eq!(other.session.stats().excess_frames, other.frames() as u32 - frames);
    assert_eq!(world.games[2].frames() as u32, frames);
}

#[test]
fn a_kick_in_a_match_of_two_reads_as_a_kick_for_both_and_in_the_replay() {
    let mut world = watched(2, |_| {});
    world.games[1].busy_until = world.now + secs(3);
    world.run_for(secs(2));
    world.games[0].session.kick(1).unwrap();
    world.run_for(secs(4));
    for game in &world.games {
        assert_eq!(ending(game), Some((EndReason::Kicked, 1)), "{}", world.event_log());
        let end = replay_info(game).broke_off.unwrap();
        assert_eq!((end.reason, end.peer), (EndReason::Kicked, Some(1)));
    }
}

#[test]
fn a_crash_is_charged_to_its_seat_and_spectators_and_replays_learn_of_the_departure() {
    let mut world = watched(3, |_| {});
    world.games[2].crashed = true;
    world.run_for(secs(14));
    for (index, other) in [(0, 1), (1, 0)] {
        let charged = |seat| {
            let stats = world.games[index].session.player_stats(seat).unwrap();
            stats.link_stalled + stats.game_stalled
        };
        assert!((secs(9)..secs(11)).contains(&charged(2)), "{:?}", charged(2));
        assert!(charged(other) < ms(100));
    }
    let [(2, frame, EndReason::TimedOut)] = world.games[0].played.departures[..] else {
        panic!("{}", world.event_log())
    };
    assert_eq!(world.games[3].played.departures, [(2, frame, EndReason::TimedOut)]);
    let left = |(at, incident)| at == frame && matches!(incident, ReplayIncident::Left { .. });
    assert!(replay(&world.games[0]).incidents().any(left));
}

#[test]
fn a_delayed_spectator_gets_the_end_of_a_match_whose_host_leaves_after_the_finish() {
    let mut world = watched(2, |it| it.spectator_delay = secs(10));
    finish_at(&mut world, 900);
    assert!(world.run_until(secs(20), |it| it.games[0].saw(Event::MatchFinished(900))));
    world.run_for(secs(2));
    assert!(world.games[2].frames() < 500);
    world.games[0].session.leave();
    world.run_for(secs(1));
    world.games[0].crashed = true;
    world.run_for(secs(12));
    assert_eq!(world.games[2].frames(), 900);
    assert!(world.games[2].saw(Event::MatchFinished(900)));
    world.assert_agreement();
}
