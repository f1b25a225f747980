use framelock::{DelayMode, EndReason, Event, Pacing, State};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::{ending, running_match};

#[test]
fn players_finish_and_get_ready_again_half_a_second_apart() {
    let mut world = running_match(2, |_| {});
    world.network.set_all(Link::one_way_ms(70).with_loss(0.1));
    for game in &mut world.games {
        game.session.set_ready(false);
        game.match_length = Some(100);
    }
    world.run_for(secs(6));
    let results = [0, 1].map(|index| world.games[index].session.match_info().unwrap());
    assert_eq!((results[0], results[0].frames), (results[1], 100));
    for game in &mut world.games {
        assert!(game.session.state() == State::Lobby && game.saw(Event::MatchFinished(100)));
        game.match_length = None;
    }
    for index in [1, 0] {
        world.games[index].session.set_ready(true);
        world.run_for(ms(500));
    }
    let second = world.games[1].session.match_info().unwrap();
    assert!(second.number == 2 && second.seed != results[0].seed && second.id != results[0].id);
    assert_eq!(world.delays(), [5, 5], "the link is measured again");
    assert_eq!(world.games[1].earlier[0].seated.len(), 100);
    assert_eq!(world.games[1].played.inputs[..20], [0; 20]);
    world.assert_agreement();
}

#[test]
fn one_peer_can_finish_for_all_and_all_report_the_same_result() {
    let mut world = running_match(3, |config| config.min_delay_frames = 10);
    for game in &world.games {
        game.session.set_ready(false);
    }
    world.games[2].match_length = Some(50);
    world.network.set_one_way(2, 0, Link::one_way_ms(100));
    world.run_for(secs(3));
    assert!(world.games[0].frames() > 50);
    let results: Vec<_> =
        world.games.iter().map(|game| game.session.match_info().unwrap()).collect();
    assert!(results.iter().all(|result| *result == results[0] && result.frames == 50));
}

#[test]
fn the_digest_moves_with_every_frame() {
    let mut world = running_match(2, |_| {});
    let mut digests = std::collections::BTreeSet::new();
    world.run_until(secs(2), |world| {
        digests.insert(world.games[0].session.match_info().unwrap().digest);
        world.games[0].frames() == 100
    });
    assert!(digests.len() >= 99);
}

#[test]
fn many_short_matches_follow_each_other() {
    let mut world = running_match(3, |_| {}).over(Link::one_way_ms(20).with_loss(0.1));
    for game in &mut world.games {
        game.match_length = Some(20);
    }
    world.run_for(secs(30));
    assert!(world.games.iter().all(|game| game.earlier.len() > 20));
    world.assert_agreement();
}

#[test]
fn a_peer_that_dies_on_the_last_frame_does_not_keep_the_others_from_it() {
    let mut world = running_match(3, |config| config.min_delay_frames = 6);
    for game in &mut world.games {
        game.match_length = Some(60);
    }
    world.run_until(secs(2), |world| world.frames() == 50);
    world.network.set_one_way(2, 1, Link::dead());
    world.run_for(ms(150));
    world.games[2].crashed = true;
    world.run_for(secs(13));
    assert_eq!(world.games[1].earlier[0].seated, [0b111; 60]);
    assert_eq!(world.games[1].played.seated[0], 0b11);
    world.assert_agreement();
}

#[test]
fn there_is_no_rematch_without_the_host() {
    let mut world = running_match(3, |_| {});
    for game in &mut world.games {
        game.match_length = Some(100);
    }
    world.games[0].session.leave();
    world.run_for(secs(3));
    assert!(
        world.games[1].frames() == 100 && ending(&world.games[1]) == Some((EndReason::Left, 0))
    );
}

#[test]
fn the_earlier_of_two_finishes_is_the_last_word_on_both_sides() {
    let mut world =
        running_match(2, |config| config.min_delay_frames = 8).over(Link::one_way_ms(100));
    for (game, length) in world.games.iter_mut().zip([50, 52]) {
        game.match_length = Some(length);
        game.session.set_ready(false);
    }
    world.run_for(secs(3));
    assert_eq!(world.games[0].session.match_info(), world.games[1].session.match_info());
    assert!(
        world.games.iter().all(|game| game.events.last().unwrap().1 == Event::MatchFinished(50))
    );
}

#[test]
fn a_game_that_stops_on_the_last_frame_either_gets_ready_or_is_named() {
    for gets_ready in [true, false] {
        let mut world = running_match(2, |config| config.ready_timeout = Some(secs(3)));
        for game in &mut world.games {
            game.match_length = Some(50);
        }
        world.run_until(secs(2), |world| world.games[1].frames() == 50);
        world.games[1].busy_until = secs(100);
        world.run_for(secs(1));
        if gets_ready {
            world.games[1].session.set_ready(true);
        }
        world.run_for(secs(3));
        let number = world.games[0].session.match_info().unwrap().number;
        let expected = if gets_ready { (2, None) } else { (1, Some((EndReason::NeverReady, 1))) };
        assert_eq!((number, ending(&world.games[0])), expected);
    }
}

#[test]
fn a_guest_that_drops_another_just_as_the_host_closes_the_match_does_not_hold_up_the_rematch() {
    let configs = [1, 2, 10].map(|timeout| {
        let mut config = config(3, DelayMode::Fixed, Pacing::Tick);
        config.delay_frames = 10;
        config.disconnect_timeout = Some(secs(timeout));
        config
    });
    let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(20)).started();
    for game in &mut world.games {
        game.match_length = Some(60);
    }
    // All of 2's input is out, but nobody hears that it is done. The host accuses it.
    world.run_until(secs(2), |world| world.games[2].frames() == 55);
    for to in 0..2 {
        world.network.set_one_way(2, to, Link::dead());
    }
    world.run_for(ms(1200));
    for game in &mut world.games {
        game.match_length = None;
    }
    // The host hears 2 again and closes the match, but 1 hears neither. When 1 times 2 out as well,
    // it counts the host's accusation and its own as a majority.
    world.network.set_one_way(0, 1, Link::dead());
    world.network.set_one_way(2, 0, Link::one_way_ms(20));
    world.run_for(ms(950));
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(5));

    let rematch = world.games[0].session.match_info().unwrap();
    let guest = match rematch.seats {
        0b011 => 1,
        0b101 => 2,
        seats => panic!("match {} has seats {seats:b}", rematch.number),
    };
    assert!(rematch.number == 2 && world.games[guest].frames() > 120);
    assert!(world.games[3 - guest].session.end().is_some());
    world.assert_agreement();
}

#[test]
fn a_guest_may_leave_at_any_point_between_two_matches() {
    for (host_to_1, leave_after) in
        [20, 90].into_iter().flat_map(|it| (0..28).map(move |at| (it, at * 10)))
    {
        let mut world = running_match(3, |_| {});
        world.network.set_one_way(0, 1, Link::one_way_ms(host_to_1));
        for game in &mut world.games {
            game.match_length = Some(60);
        }
        // It is the last to finish, when the others have long measured their links.
        world.run_until(secs(5), |world| world.games[2].frames() == 60);
        world.games[2].busy_until = world.now + secs(1);
        world.run_for(secs(1));
        for game in &mut world.games {
            game.match_length = None;
        }
        world.run_for(ms(leave_after));
        world.games[2].session.leave();
        world.run_for(secs(3));
        for game in &world.games[..2] {
            assert_eq!((game.earlier.len(), game.played.seated.last()), (1, Some(&0b11)));
            assert!(game.frames() > 30 && ending(game).is_none());
        }
        world.assert_agreement();
    }
}

#[test]
fn the_ready_timeout_costs_only_the_peer_that_never_gets_past_the_last_frames() {
    for (seed, players, crashes) in (0..12).map(|seed| (seed, 3 + seed as usize % 2, seed % 4 < 2))
    {
        let mut config = config(players as u32, DelayMode::Variable, Pacing::Tick);
        config.ready_timeout = Some(secs(2));
        config.min_delay_frames = 6;
        let mut world = Match::seeded(seed, &vec![config; players]).over(Link::one_way_ms(20));
        for game in &mut world.games {
            game.match_length = Some(60);
        }
        world.run_until(secs(5), |world| world.games[2].frames() == 58);
        world.games[2].crashed = crashes;
        world.games[2].busy_until = secs(100);
        world.games[1].busy_until = world.now + ms(seed * 30);
        world.run_for(secs(1));
        for game in &mut world.games {
            game.match_length = None;
        }
        world.run_for(secs(5));
        let seats = (1 << players) - 1 - 0b100;
        assert!(world.games[..2].iter().all(|game| game.played.seated.last() == Some(&seats)));
    }
}

#[test]
fn an_earlier_finish_that_reached_one_survivor_holds_for_all() {
    let mut world = running_match(3, |config| {
        config.min_delay_frames = 10;
        config.disconnect_timeout = Some(secs(1));
    });
    for (game, length) in world.games.iter_mut().zip([103, 103, 101]) {
        game.session.set_ready(false);
        game.match_length = Some(length);
    }
    world.run_until(secs(3), |world| world.games[2].frames() == 99);
    world.network.set_one_way(2, 0, Link::dead());
    world.run_for(ms(100));
    world.games[2].crashed = true;
    world.run_for(secs(3));
    let results = [0, 1].map(|game| world.games[game].session.match_info().unwrap());
    assert_eq!((results[0], results[0].frames), (results[1], 101));
}
