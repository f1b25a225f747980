use framelock::{EndReason, Event, Pacing, StallCause, State};
use framelock_sim::{Link, Match, ms, secs};

use crate::{PACINGS, ending, fixed, variable};

#[test]
fn a_game_that_loads_for_a_minute_stays_connected_and_is_named() {
    for pacing in PACINGS {
        let mut world = Match::new(&variable(pacing)).over(Link::one_way_ms(30)).started();
        world.games[1].busy_until = world.now + secs(60);
        world.run_for(secs(59));
        let waiting = &world.games[0];
        assert_eq!(waiting.session.stats().waiting_for, Some((1, StallCause::Game)));
        assert!(waiting.saw(Event::WaitingForGame(1)) && !waiting.saw(Event::PeerInterrupted(1)));

        world.run_for(secs(3));
        assert!(world.frames() > 100 && world.games[0].saw(Event::PeerResumed(1)));
        let blame = world.games[0].session.player_stats(1).unwrap();
        assert!(blame.game_stalled > secs(59) && blame.link_stalls == 0, "{blame:?}");
        world.assert_agreement();
    }
}

#[test]
fn a_dead_link_is_interrupted_then_resumes_within_a_round_trip() {
    for (one_way, outage) in [(25, 3000), (50, 3013), (120, 3031)] {
        let mut world =
            Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(one_way)).started();
        world.network.set_all(Link::dead());
        world.run_for(ms(outage));
        assert_eq!(world.games[0].session.stats().waiting_for, Some((1, StallCause::Link)));
        assert!(world.games[0].saw(Event::PeerInterrupted(1)));
        assert!(world.games[1].session.player_stats(0).unwrap().interrupted);

        let frames: Vec<_> = world.games.iter().map(|game| game.frames()).collect();
        world.network.set_all(Link::one_way_ms(one_way));
        world.run_for(ms(2 * one_way + 1));
        for (index, game) in world.games.iter().enumerate() {
            assert!(
                game.frames() > frames[index] && game.saw(Event::PeerResumed(1 - index as u32))
            );
        }
        assert!(world.games[0].session.player_stats(1).unwrap().link_stalled > ms(2700));
    }
}

#[test]
fn a_loss_in_one_direction_is_not_blamed_on_the_other_game() {
    let mut world = Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(30)).started();
    world.network.set_one_way(0, 1, Link::dead());
    world.run_for(ms(300));
    assert_eq!(world.games[0].session.stats().waiting_for, Some((1, StallCause::KnockOn)));
    world.network.set_all(Link::one_way_ms(30));
    world.run_for(secs(2));
    assert_eq!(world.games[0].session.player_stats(1).unwrap().game_stalls, 0);
    assert_eq!(world.games[1].session.player_stats(0).unwrap().link_stalls, 1);
}

#[test]
fn a_crashed_peer_times_out_and_the_agreed_frames_are_ones_that_it_had() {
    let mut world = Match::new(&fixed(4, Pacing::Tick)).over(Link::one_way_ms(30)).started();
    world.run_for(secs(1));
    world.games[1].crashed = true;
    world.run_for(ms(9900));
    assert_eq!(world.games[0].session.state(), State::Running);
    world.run_for(ms(300));
    assert_eq!(ending(&world.games[0]), Some((EndReason::TimedOut, 1)));
    assert!(!world.games[0].session.is_stalled());
    let agreed = world.games[0].session.end().unwrap().agreed_frames as usize;
    assert!((world.games[1].frames()..world.games[0].frames()).contains(&agreed), "{agreed}");
}

#[test]
fn a_peer_that_cannot_be_heard_is_told_that_it_timed_out() {
    let mut world = Match::new(&fixed(4, Pacing::Game)).over(Link::one_way_ms(30)).started();
    world.network.set_one_way(1, 0, Link::dead());
    world.run_for(secs(11));
    assert!(world.games.iter().all(|game| ending(game) == Some((EndReason::TimedOut, 1))));
}

#[test]
fn the_stall_deadline_names_the_peer_on_both_sides() {
    let mut config = variable(Pacing::Game);
    config.stall_timeout = Some(secs(2));
    let mut world = Match::new(&config).over(Link::one_way_ms(30)).started();
    world.games[1].busy_until = world.now + secs(3);
    world.run_for(secs(4));
    assert!(world.games.iter().all(|game| ending(game) == Some((EndReason::StalledTooLong, 1))));
}

#[test]
fn a_peer_that_times_out_while_we_load_is_still_the_one_named() {
    let mut world = Match::new(&fixed(4, Pacing::Game)).started();
    world.games[0].busy_until = secs(30);
    world.games[1].crashed = true;
    world.run_for(secs(31));
    assert_eq!(ending(&world.games[0]), Some((EndReason::TimedOut, 1)));
}

#[test]
fn every_peers_stats_name_a_game_that_draws_the_match_more_slowly_than_the_lobby() {
    let mut world = crate::helpers::under_way(3, |_| {});
    world.games[1].loop_timing = framelock_sim::LoopTiming::Timer { hz: 30.0, jitter: ms(1) };
    world.run_for(secs(20));
    for game in &world.games {
        let stalled = game.session.stats().stalled;
        let blamed = game.session.player_stats(1).unwrap().game_stalled;
        assert!(stalled > secs(1) && blamed > stalled * 8 / 10, "{blamed:?} of {stalled:?}");
    }
}
