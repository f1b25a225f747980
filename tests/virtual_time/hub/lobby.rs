//! Before a match: seats, readiness, data and kicks.

use framelock::{Data, Denial, EndReason, ErrorKind, Event, HUB_PEER, State};
use framelock_sim::{Link, ms, noise, secs};

use super::helpers::*;
use crate::helpers::run_until_ended;

#[test]
fn everyone_sees_who_is_in_and_who_is_ready_and_the_last_starts_the_match() {
    for hub in each_hub() {
        let mut world = gathering(hub, 3, |it| it.auto_ready = false);
        world.run_for(secs(1));
        for ready in [3, 0, 1] {
            world.games[ready].session.set_ready(true);
        }
        world.run_for(secs(1));
        for (index, game) in world.games.iter().enumerate() {
            let stats = game.session.stats();
            let leader = if hub == Hub::Seated { 0 } else { HUB_PEER };
            assert_eq!((stats.leader, stats.is_host), (Some(leader), index == 0));
            assert_eq!(game.session.state(), State::Lobby);
            for other in (1..4).filter(|other| *other != index) {
                let seat = seat(&world, other);
                let stats = game.session.player_stats(seat).unwrap();
                assert_eq!((stats.user_id, stats.ready), (other as u64, other != 2));
                assert!(game.saw(Event::PeerConnected(seat)));
                assert_eq!(game.saw(Event::PeerReady(seat)), other != 2);
            }
        }
        world.games[2].session.set_ready(true);
        assert_play_on(&mut world.started(), &[1, 2, 3]);
    }
}

#[test]
fn a_seat_that_is_left_in_the_lobby_goes_to_the_next_caller() {
    for hub in each_hub() {
        let mut world = gathering(hub, 2, |it| it.auto_ready = false);
        world.run_for(secs(1));
        let extra = join(&mut world);
        assert_eq!(run_until_ended(&mut world, extra), (EndReason::Refused, Some(Denial::Taken)));
        world.games[1].session.leave();
        world.run_for(secs(1));
        assert!(saw_leave(&world, 2, 1, EndReason::Left));
        let next = join(&mut world);
        for game in [0, 2, next] {
            world.games[game].session.set_ready(true);
        }
        world.run_for(secs(2));
        assert_eq!(seat(&world, next), seat(&world, 1));
        assert_play_on(&mut world, &[2, next]);
    }
}

#[test]
fn a_guest_that_is_never_ready_is_dropped_and_the_rest_start_if_seats_may_be_empty() {
    let mut config = hub_config(3);
    config.ready_timeout = Some(secs(3));
    let mut world = hosted(Hub::Polling, &config);
    join(&mut world);
    join(&mut world);
    let idle = join_with(&mut world, |it| it.auto_ready = false);
    assert_eq!(run_until_ended(&mut world, idle).0, EndReason::NeverReady);
    world.games[0].session.allow_empty_seats().unwrap();
    world.run_for(secs(1));
    assert_play_on(&mut world, &[1, 2]);
}

#[test]
fn match_data_and_every_players_data_are_with_all_before_the_first_frame() {
    for hub in each_hub() {
        let mut world = gathering(hub, 3, |it| it.max_spectators = 1);
        world.network.set_between(0, 2, Link::one_way_ms(60).with_loss(0.1));
        let map = noise(0, 200_000);
        world.games[0].session.set_match_data(&map).unwrap();
        for guest in 1..4 {
            world.games[guest].session.set_local_player_data(0, &[guest as u8; 900]).unwrap();
        }
        watch(&mut world);
        let world = world.started();
        for game in &world.games {
            assert!(game.session.match_data() == Data::Here(map.clone().into()));
            for guest in 1..4 {
                let data = game.session.player_data(seat(&world, guest)).unwrap();
                assert_eq!(data, Data::Here(vec![guest as u8; 900].into()));
            }
        }
    }
}

#[test]
fn a_guest_that_cannot_take_the_match_data_ends_alone() {
    let mut world = hosted(Hub::Polling, &hub_config(2));
    world.games[0].session.set_match_data(&noise(0, 50_000)).unwrap();
    join(&mut world);
    let small = join_with(&mut world, |it| it.max_data_size = 10_000);
    assert_eq!(run_until_ended(&mut world, small).0, EndReason::DataTooLarge);
    world.run_for(secs(1));
    let next = join(&mut world);
    world.run_for(secs(3));
    assert_play_on(&mut world, &[1, next]);
}

#[test]
fn a_kicked_guest_is_told_and_is_refused_from_then_on_unless_bans_are_off() {
    for (hub, ban_kicked) in each(each_hub().zip([true, true, false])) {
        let mut world = gathering(hub, 2, |it| {
            it.auto_ready = false;
            it.ban_kicked = ban_kicked;
        });
        world.run_for(secs(1));
        world.games[0].session.kick(seat(&world, 2)).unwrap();
        world.run_for(ms(500));
        assert_eq!(end_reason(&world, 2), Some(EndReason::Kicked));
        assert!(saw_leave(&world, 1, 2, EndReason::Kicked));
        let again = join_with(&mut world, |it| it.user_id = 2);
        world.run_for(secs(2));
        let denial = world.games[again].session.end().map(|end| end.mismatch.unwrap().denial);
        assert_eq!(denial, ban_kicked.then_some(Some(Denial::Kicked)));
    }
}

#[test]
fn a_guest_cannot_kick_or_set_the_match_data() {
    let mut world = gathering(Hub::Polling, 2, |it| it.auto_ready = false);
    world.run_for(secs(1));
    let guest = &world.games[world.holder_of(0)].session;
    assert_eq!(guest.kick(1).unwrap_err().kind(), ErrorKind::State);
    assert_eq!(guest.set_match_data(b"mine").unwrap_err().kind(), ErrorKind::State);
    assert_eq!(guest.allow_empty_seats().unwrap_err().kind(), ErrorKind::State);
}
