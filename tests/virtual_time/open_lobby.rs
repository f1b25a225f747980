use framelock::{Config, DelayMode, EndReason, Event, MismatchKind, Pacing, Sent, State};
use framelock_sim::{Game, Link, Match, config, ms, secs};

use crate::ending;

fn settings() -> Config {
    let mut config = config(4, DelayMode::Variable, Pacing::Tick);
    config.key = Some([3; 32]);
    config
}

fn hosted(config: &Config) -> Match {
    crate::hosted(config, 3).over(Link::one_way_ms(20))
}

fn join(world: &mut Match, user_id: u64, seats: u32) {
    let mut config = settings();
    config.user_id = user_id;
    world.add_game(&config, &[]).session.join_external(0, seats).unwrap();
}

#[test]
fn guests_are_given_free_seats_and_the_match_starts_when_all_are_taken() {
    let mut world = hosted(&settings());
    join(&mut world, 71, 2);
    world.run_for(secs(30));
    assert_eq!(
        (world.games[0].session.state(), &world.games[1].seats),
        (State::Lobby, &vec![1, 2])
    );
    join(&mut world, 72, 2);
    join(&mut world, 73, 1);
    world.run_for(secs(3));
    assert_eq!(world.games[2].session.end().unwrap().mismatch.unwrap().kind, MismatchKind::Full);
    for game in [0, 1, 3].map(|index| &world.games[index]) {
        let users = [1, 2, 3].map(|seat| game.session.player_stats(seat).unwrap().user_id);
        assert!(game.frames() > 60 && users == [71, 71, 73]);
    }
    assert!(!world.games[1].session.player_stats(3).unwrap().forwarded);
    world.assert_agreement();
}

#[test]
fn guests_that_call_at_once_get_different_seats() {
    let mut world = hosted(&settings()).over(Link::one_way_ms(30).with_loss(0.2));
    for user in 0..3 {
        join(&mut world, user, 1);
    }
    let mut seats: Vec<_> =
        world.started().games.iter().flat_map(|game| game.seats.clone()).collect();
    seats.sort();
    assert_eq!(seats, [0, 1, 2, 3]);
}

#[test]
fn the_host_may_start_with_seats_empty_and_fill_them_for_the_next_match() {
    let mut world = hosted(&settings());
    join(&mut world, 1, 1);
    world.run_for(secs(1));
    assert!(world.games[1].session.allow_empty_seats().is_err());
    world.games[0].session.allow_empty_seats().unwrap();
    world.run_for(secs(1));
    assert_eq!(world.games[1].played.seated.last(), Some(&0b11));

    join(&mut world, 2, 1);
    world.run_for(ms(200));
    assert_eq!(ending(&world.games[2]), Some((EndReason::Refused, 0)));
    world.games[0].session.set_ready(false);
    world.games[0].session.finish_match(100).unwrap();
    world.run_for(secs(2));
    join(&mut world, 3, 1);
    world.run_for(secs(1));
    world.games[0].session.set_ready(true);
    world.run_for(secs(2));
    for game in [0, 1, 3].map(|index| &world.games[index]) {
        assert_eq!(
            (game.played.seated.last(), game.session.match_info().unwrap().number),
            (Some(&0b111), 2)
        );
    }
    world.assert_agreement();
}

#[test]
fn a_seat_that_is_left_or_kicked_in_the_lobby_goes_to_the_next_guest() {
    let mut world = hosted(&settings());
    for user in [1, 2] {
        join(&mut world, user, 1);
        world.run_for(secs(1));
    }
    world.games[0].session.kick(1).unwrap();
    world.run_for(ms(200));
    assert_eq!(ending(&world.games[1]), Some((EndReason::Kicked, 1)));
    assert!(world.games[2].saw(Event::PeerLeft { peer: 1, reason: EndReason::Kicked, frame: 0 }));
    assert_eq!(world.games[2].session.player_stats(1).unwrap().peer, None);
    join(&mut world, 3, 2);
    world.run_for(secs(3));
    assert!(world.games[3].seats == [1, 3] && world.games[2].frames() > 60);
    world.assert_agreement();
}

#[test]
fn a_lobby_ends_with_its_host() {
    let mut world = hosted(&settings());
    for user in 0..2 {
        join(&mut world, user, 1);
    }
    world.run_for(secs(1));
    world.games[0].session.leave();
    world.run_for(ms(200));
    assert!(world.games.iter().all(|game| ending(game) == Some((EndReason::Left, 0))));
}

#[test]
fn a_host_that_keeps_addresses_private_forwards_everything() {
    let mut config = settings();
    config.share_addresses = false;
    let mut world = hosted(&config);
    world.network.capture = Some(Vec::new());
    for user in 0..3 {
        join(&mut world, user, 1);
    }
    let world = world.started();
    assert!(world.network.capture.iter().flatten().all(|sent| sent.from == 0 || sent.to == 0));
    assert_eq!(world.delays(), [3; 4]);
}

#[test]
fn a_guest_that_cannot_hear_the_host_does_not_end_the_lobby() {
    let mut world = hosted(&settings());
    for user in 0..2 {
        join(&mut world, user, 1);
    }
    world.run_for(secs(1));
    world.network.set_one_way(0, 2, Link::dead());
    world.run_for(secs(12));
    assert_eq!(ending(&world.games[2]), Some((EndReason::TimedOut, 0)));
    assert!(world.games[..2].iter().all(|game| game.session.state() == State::Lobby));
}

#[test]
fn an_outage_at_any_point_of_the_guests_handshake_is_survived() {
    for outage_at in (40..400).step_by(20) {
        let mut world = hosted(&settings());
        for seats in 1..3 {
            join(&mut world, 0, seats);
        }
        world.run_for(ms(outage_at));
        world.network.set_all(Link::dead());
        world.run_for(secs(7));
        world.over(Link::one_way_ms(20)).started().assert_agreement();
    }
}

#[test]
fn a_host_that_is_left_alone_does_not_start_the_rematch() {
    let mut world = hosted(&settings());
    join(&mut world, 1, 3);
    let mut world = world.started();
    world.games[1].session.set_ready(false);
    world.games[0].match_length = Some(30);
    world.run_for(secs(2));
    world.games[1].session.leave();
    world.run_for(secs(5));
    assert_eq!(world.games[0].session.state(), State::Lobby);
    join(&mut world, 2, 1);
    world.run_for(ms(1300));
    assert_eq!(world.games[2].played.seated.first(), Some(&0b11));
}

fn user_ids(game: &Game) -> [u64; 3] {
    [1, 2, 3].map(|seat| game.session.player_stats(seat).unwrap().user_id)
}

#[test]
fn a_guest_that_crashed_in_the_lobby_takes_the_place_of_its_silent_old_session() {
    for (away_ms, others) in [(2000, 2), (2000, 1), (0, 2), (300, 1)] {
        let mut world = hosted(&settings());
        world.games[0].session.set_ready(false);
        for user in 1..=1 + others {
            join(&mut world, user, 1);
            world.run_for(ms(500));
        }
        world.games[1].crashed = true;
        world.run_for(ms(away_ms));
        join(&mut world, 1, 1);
        world.run_for(ms(1500));
        let expected = [1, 2, if others == 2 { 3 } else { 0 }];
        assert_eq!([0, 2].map(|game| user_ids(&world.games[game])), [expected; 2]);
        assert!(world.games[2].saw(Event::PeerLeft {
            peer: 1,
            reason: EndReason::TimedOut,
            frame: 0
        }));
        world.games[0].session.allow_empty_seats().unwrap();
        world.games[0].session.set_ready(true);
        world.run_for(secs(2));
        assert!(world.games.last().unwrap().frames() > 60);
    }
}

#[test]
fn a_guest_with_a_seat_of_its_own_comes_back_to_a_lobby_of_two_as_well() {
    let mut config = crate::variable(Pacing::Tick);
    config.user_id = 5;
    config.auto_ready = false;
    let mut world = Match::seeded(1, &[crate::variable(Pacing::Tick), config.clone()]);
    world.run_for(secs(1));
    world.games[1].crashed = true;
    world.run_for(secs(2));
    let again = &world.add_game(&config, &[1]).session;
    again.add_external_player(0, 0).unwrap();
    again.connect().unwrap();
    again.set_ready(true);
    world.run_for(secs(2));
    assert!(world.games[0].frames() > 60 && world.games[2].frames() > 60);
}

#[test]
fn a_live_guest_is_never_displaced_and_user_id_0_matches_nobody() {
    for (user, crashed) in [(7, false), (0, true)] {
        let mut world = hosted(&settings());
        world.games[0].session.set_ready(false);
        join(&mut world, user, 3);
        world.run_for(secs(1));
        world.games[1].crashed = crashed;
        world.run_for(secs(2));
        join(&mut world, user, 1);
        world.run_for(secs(1));
        assert_eq!(
            world.games[2].session.end().unwrap().mismatch.unwrap().kind,
            MismatchKind::Full
        );
        assert_eq!(ending(&world.games[1]), None);
    }
}

#[test]
fn a_leavers_unread_message_is_not_passed_off_as_from_the_seats_next_holder() {
    for has_successor in [false, true] {
        let mut world = hosted(&settings());
        join(&mut world, 1, 1);
        world.run_for(secs(1));
        world.games[0].busy_until = world.now + secs(2);
        assert_eq!(world.games[1].session.send_message(b"mine").unwrap(), Sent::Queued);
        world.games[1].session.leave();
        world.run_for(ms(500));
        if has_successor {
            join(&mut world, 2, 1);
        }
        world.run_for(secs(2));
        let expected = Vec::from_iter((!has_successor).then(|| (1, b"mine".to_vec())));
        assert_eq!(world.games[0].messages, expected);
    }
}

#[test]
fn a_pick_that_is_sent_on_entering_the_lobby_reaches_the_guests_that_are_there() {
    let mut world = hosted(&settings());
    join(&mut world, 1, 2);
    world.run_for(secs(1));
    join(&mut world, 2, 1);
    world.run_until(secs(1), |world| world.games[2].session.state() == State::Lobby);
    assert_eq!(world.games[2].session.send_message(b"pick").unwrap(), Sent::Queued);
    let world = world.started();
    assert!(world.games[..2].iter().all(|game| game.messages == [(3, b"pick".to_vec())]));
}

#[test]
fn a_route_that_an_earlier_guest_had_closes_for_the_present_one() {
    let mut world = hosted(&settings());
    join(&mut world, 1, 1);
    world.run_for(secs(1));
    world.games[1].session.leave();
    world.run_for(ms(200));
    join(&mut world, 2, 1);
    world.games[1].crashed = true;
    world.games[1].route = 9;
    world.games[2].route = 1;
    world.run_for(secs(1));
    world.games[0].session.close_route(1).unwrap();
    world.run_for(ms(20));
    assert!(world.games[0].saw(Event::PeerLeft {
        peer: 1,
        reason: EndReason::RouteClosed,
        frame: 0
    }));
}
