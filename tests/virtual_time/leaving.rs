use framelock::{EndReason, Event, Pacing, Push, State, Step};
use framelock_sim::{Link, Match, ms, secs};

use crate::{PACINGS, ending, fixed};

#[test]
fn the_loser_steps_the_final_frame_and_then_sees_the_winner_leave() {
    for (seed, pacing) in (0..40).zip(PACINGS.into_iter().cycle()) {
        let mut world = Match::seeded(seed, &[fixed(3, pacing), fixed(3, pacing)])
            .over(Link::one_way_ms(40).with_loss(0.3));
        assert!(world.run_until(secs(20), |world| world.games[0].frames() == 100));
        world.games[0].session.leave();
        assert_eq!(world.games[0].session.state(), State::Leaving);
        world.run_for(ms(900));
        assert!(world.games[1].frames() >= 100, "seed {seed}");
        for game in &world.games {
            assert_eq!(
                (game.session.state(), ending(game)),
                (State::Ended, Some((EndReason::Left, 0)))
            );
            assert!(matches!(game.events.last(), Some((_, Event::Ended(_)))));
        }
        assert_eq!(world.games[0].session.end().unwrap().agreed_frames, 100);
    }
}

#[test]
fn leaving_a_dead_link_takes_a_second_and_then_nothing_more_is_sent() {
    let mut world = Match::new(&fixed(3, Pacing::Game)).started();
    world.network.set_all(Link::dead());
    world.games[0].session.leave();
    world.run_for(ms(950));
    assert_eq!(world.games[0].session.state(), State::Leaving);
    world.run_for(ms(150));
    let sent = world.games[0].session.stats().datagrams_sent;
    world.run_for(secs(2));
    let session = &world.games[0].session;
    assert_eq!((session.state(), session.stats().datagrams_sent), (State::Ended, sent));
    assert_eq!(session.push_local_input(0, &[0, 0]).unwrap(), Push::Ended);
    assert_eq!(session.step_frame().unwrap(), Step::Ended);
}

#[test]
fn both_may_leave_at_once() {
    let mut world = Match::new(&fixed(3, Pacing::Tick)).over(Link::one_way_ms(30)).started();
    for game in &world.games {
        game.session.leave();
    }
    world.run_for(ms(100));
    assert!(world.games.iter().all(|game| game.session.state() == State::Ended));
}

#[test]
fn leaving_the_lobby_tells_the_other_side() {
    let mut world = Match::new(&fixed(3, Pacing::Game)).over(Link::one_way_ms(10));
    world.run_for(ms(300));
    world.games[1].session.leave();
    world.run_for(ms(50));
    assert_eq!(ending(&world.games[0]), Some((EndReason::Left, 1)));
}

#[test]
fn a_closed_route_ends_the_match_without_the_timeout() {
    let mut world = Match::new(&fixed(3, Pacing::Game)).started();
    world.games[1].crashed = true;
    world.games[0].session.close_route(7).unwrap();
    assert_eq!(ending(&world.games[0]), None);
    world.games[0].session.close_route(1).unwrap();
    world.run_for(ms(100));
    assert_eq!(ending(&world.games[0]), Some((EndReason::RouteClosed, 1)));
}

#[test]
fn a_session_without_a_seat_does_not_blame_the_host_for_its_own_leaving() {
    let mut world = Match::empty(1);
    let session = &world.add_game(&crate::variable(framelock::Pacing::Game), &[]).session;
    session.join_external(7, 1).unwrap();
    session.leave();
    let end = session.end().unwrap();
    assert_eq!((end.peer, end.to_string()), (None, "this session left".into()));
}

#[test]
fn a_goodbye_that_was_lost_for_over_a_second_still_comes_when_the_link_returns() {
    for players in [2, 3] {
        let mut world = crate::running_match(players, |_| {});
        world.run_for(secs(1));
        world.network.set_all(Link::dead());
        world.run_for(secs(1));
        world.games[0].session.leave();
        world.run_for(secs(2));
        for guest in 1..players as usize {
            world.network.set_between(0, guest, Link::one_way_ms(20));
        }
        world.run_for(secs(3));
        if players == 2 {
            assert_eq!(ending(&world.games[1]), Some((EndReason::Left, 0)));
        }
        // Guests that can only talk through the host have lost each other too.
        world.run_for(secs(15));
        for game in &world.games {
            assert!(game.session.end().is_some(), "{:?}", game.events);
        }
        assert!(matches!(world.games[0].events.last(), Some((_, Event::Ended(_)))));
    }
}

#[test]
fn the_last_figures_of_a_link_can_be_read_after_the_end() {
    let mut world = crate::running_match(2, |_| {});
    world.games[0].session.leave();
    world.run_for(secs(30));
    for (game, other) in world.games.iter().zip([1, 0]) {
        let stats = game.session.player_stats(other).unwrap();
        assert!(
            stats.peer == Some(other) && stats.round_trip.abs_diff(ms(40)) < ms(1),
            "{stats:?}"
        );
        assert_eq!(game.session.stats().round_trip, stats.round_trip);
    }
}

#[test]
fn a_host_that_sleeps_through_its_guests_last_input_does_not_wait_for_it_for_ever() {
    let mut world = crate::running_match(3, |it| {
        it.quorum = framelock::Quorum::Leader;
        it.disconnect_timeout = Some(secs(2));
    });
    let now = world.now;
    world.games[0].suspend(now, secs(4));
    world.run_for(secs(8));
    assert!(world.games[1..].iter().all(|it| ending(it) == Some((EndReason::TimedOut, 0))));
    crate::helpers::assert_play_on(&mut world, &[0]);
}

#[test]
fn a_spectator_that_sleeps_through_the_last_of_the_stream_ends_too() {
    let mut world = crate::running_match(2, |it| it.max_spectators = 1);
    let config = world.games[0].config.clone();
    world.add_game(&config, &[]).session.spectate_external(0).unwrap();
    world.run_for(secs(2));
    let now = world.now;
    world.games[2].suspend(now, secs(3));
    world.run_for(secs(1));
    world.games[0].session.leave();
    world.run_for(secs(6));
    assert_eq!(ending(&world.games[2]), Some((EndReason::Left, 0)));
}
