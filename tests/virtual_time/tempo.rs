use framelock::{DelayMode, ErrorKind, Event, Sent};
use framelock_sim::{Game, Match, ms, secs};

use crate::PACINGS;
use crate::helpers::{assert_play_on, count, frozen, rejoinable, under_way, wait_until_seated};

fn frames(world: &Match) -> Vec<usize> {
    world.games.iter().filter(|it| !it.crashed).map(Game::frames).collect()
}

#[test]
fn a_pause_stops_all_on_one_frame_for_longer_than_any_timeout_and_anyone_resumes_it() {
    for pacing in PACINGS {
        let mut world = under_way(3, |it| {
            it.allow_pause = true;
            it.pacing = pacing;
            it.stall_timeout = Some(secs(1));
        });
        assert_eq!(world.games[1].session.set_paused(true).unwrap(), Sent::Queued);
        world.run_for(secs(30));
        let frame = world.games[0].frames();
        assert_eq!(frames(&world), [frame; 3]);
        for game in &world.games {
            let is_ours = |it: &Event| matches!(*it, Event::MatchPaused { peer: 1, frame: at, .. } if at as usize == frame);
            assert!(game.events.iter().any(|(_, it)| is_ours(it)));
            assert_eq!(
                (game.session.stats().paused_by, game.session.is_stalled()),
                (Some(1), false)
            );
        }
        assert_eq!(world.games[2].session.set_paused(false).unwrap(), Sent::Queued);
        assert_play_on(&mut world, &[0, 1, 2]);
        assert!(world.games.iter().all(|game| game.saw(Event::MatchResumed)));
        assert!((0..3).all(|game| frozen(&world, game) <= ms(34)), "{pacing:?}");
    }
}

#[test]
fn one_resume_lifts_two_pauses_and_outlives_whoever_paused() {
    let mut world = under_way(4, |it| it.allow_pause = true);
    for game in [2, 3] {
        let _ = world.games[game].session.set_paused(true).unwrap();
        world.run_for(ms(17));
    }
    world.run_for(secs(1));
    world.games[2].crashed = true;
    world.run_for(secs(12));
    assert_eq!(world.games[0].session.stats().paused_by, Some(2));
    let _ = world.games[0].session.set_paused(false).unwrap();
    assert_play_on(&mut world, &[0, 1, 3]);
    assert_eq!(count(&world.games[1], |it| matches!(it, Event::MatchPaused { .. })), 1);
}

#[test]
fn a_player_comes_back_to_a_paused_match_and_resumes_it() {
    for (players, snapshots) in [(2, false), (3, false), (2, true), (3, true)] {
        let mut world = rejoinable(players, |it| {
            it.allow_pause = true;
            it.snapshots = snapshots;
        });
        let _ = world.games[0].session.set_paused(true).unwrap();
        world.run_for(secs(1));
        world.games[1].crashed = true;
        let new = world.rejoin(1, 0);
        world.run_for(secs(30));
        assert_eq!(world.games[new].session.stats().paused_by, Some(0), "{}", world.event_log());
        assert_eq!(world.games[new].session.set_paused(false).unwrap(), Sent::Queued);
        wait_until_seated(&mut world, new);
        assert_play_on(&mut world, &Vec::from_iter((0..=new).filter(|it| *it != 1)));
    }
}

#[test]
fn the_speed_changes_on_one_frame_for_all_and_an_automatic_delay_follows_it() {
    let modes = [DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];
    for (pacing, mode) in PACINGS.into_iter().flat_map(|pacing| modes.map(|mode| (pacing, mode))) {
        let mut world = under_way(2, |it| {
            it.allow_speed = true;
            it.pacing = pacing;
            it.delay_mode = mode;
        });
        for (percent, delays) in [(400, 8..=13), (25, 1..=2), (100, 2..=4)] {
            assert_eq!(world.games[1].session.set_speed(percent).unwrap(), Sent::Queued);
            world.run_for(secs(2));
            let before = world.frames();
            let stalled = frozen(&world, 0);
            world.run_for(secs(5));
            let case = format!("{pacing:?}, {mode:?}, {percent}%");
            assert!((world.frames() - before).abs_diff(3 * percent as usize) <= 3, "{case}");
            assert!(delays.contains(&world.delays()[0]), "{case}: {:?}", world.delays());
            assert_eq!(frozen(&world, 0), stalled, "{case}");
        }
        let [ours, theirs] = [0, 1].map(|game| {
            let events = world.games[game].events.iter().map(|(_, event)| *event);
            events.filter(|it| matches!(it, Event::SpeedChanged { .. })).collect::<Vec<_>>()
        });
        assert_eq!((ours.len(), &ours), (3, &theirs));
        world.assert_agreement();
    }
}

#[test]
fn a_rejoiner_takes_up_the_speed_and_a_rematch_drops_it() {
    let mut world = rejoinable(3, |it| it.allow_speed = true);
    let _ = world.games[0].session.set_speed(200).unwrap();
    world.run_for(secs(1));
    world.games[2].crashed = true;
    let new = world.rejoin(2, 0);
    wait_until_seated(&mut world, new);
    world.run_for(secs(1));
    let before = world.games[new].frames();
    world.run_for(secs(1));
    assert!((world.games[new].frames() - before).abs_diff(120) <= 2);
    world.games[0].session.finish_match(world.games[0].frames() as u32).unwrap();
    world.run_for(secs(2));
    assert_play_on(&mut world, &[0, 1, new]);
    assert!(
        world.games[new].frames() < 300 && world.games[new].session.stats().speed_percent == 100
    );
}

#[test]
fn what_the_host_forbids_or_no_match_allows_is_an_error_and_changes_nothing() {
    let mut world = under_way(2, |it| it.allow_speed = true);
    let session = &world.games[1].session;
    assert_eq!(session.set_paused(true).unwrap_err().kind(), ErrorKind::State);
    assert_eq!(
        [24, 401].map(|it| session.set_speed(it).unwrap_err().kind()),
        [ErrorKind::Argument; 2]
    );
    assert_play_on(&mut world, &[0, 1]);
    let world = under_way(2, |it| it.allow_pause = true);
    assert_eq!(world.games[0].session.set_speed(50).unwrap_err().kind(), ErrorKind::State);
}

#[test]
fn a_pause_on_frame_0_is_resumed_by_a_peer_that_has_stored_no_input() {
    let mut config = crate::fixed(0, framelock::Pacing::Game);
    config.allow_pause = true;
    let mut world = Match::new(&config);
    for game in &mut world.games {
        game.busy_until = secs(3);
    }
    world.run_for(secs(2));
    assert_eq!(world.games[1].session.set_paused(true).unwrap(), Sent::Queued);
    world.games[0].busy_until = secs(4);
    world.run_for(secs(3));
    assert_eq!((frames(&world), world.games[0].session.stats().paused_by), (vec![0, 0], Some(1)));
    assert_eq!(world.games[0].session.set_paused(false).unwrap(), Sent::Queued);
    world.run_for(secs(2));
    assert!(world.frames() > 30, "{}", world.event_log());
}

#[test]
fn a_spectator_that_starts_from_a_snapshot_during_a_pause_is_told_of_it() {
    let mut world = under_way(2, |it| {
        it.allow_pause = true;
        it.snapshots = true;
        it.max_spectators = 1;
    });
    let _ = world.games[1].session.set_paused(true).unwrap();
    world.run_for(secs(1));
    let config = world.games[0].config.clone();
    world.add_game(&config, &[]).session.spectate_external(0).unwrap();
    world.run_for(secs(2));
    assert_eq!(world.games[2].session.stats().paused_by, Some(1));
    let _ = world.games[0].session.set_paused(false).unwrap();
    world.run_for(secs(1));
    assert!(world.games[2].saw(Event::MatchResumed) && world.games[2].played.first > 0);
}
