//! Guests that go, and losing the hub.

use framelock::{Denial, EndReason, Event, State};
use framelock_sim::{Link, Match, secs};

use super::helpers::*;
use crate::helpers::{count, run_until_ended};

#[test]
fn the_seat_of_a_guest_that_leaves_empties_on_one_frame_for_all() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        world.games[3].session.leave();
        assert_play_on(&mut world, &[1, 2]);
        assert_eq!(world.games[3].session.state(), State::Ended);
        assert!((0..3).all(|witness| saw_leave(&world, witness, 3, EndReason::Left)));
        assert_eq!(world.games[1].played.departures, world.games[2].played.departures);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_guest_that_is_kicked_from_a_match_cannot_come_back_by_its_ticket() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| it.allow_rejoin = true);
        world.games[0].session.kick(seat(&world, 3)).unwrap();
        assert_eq!(run_until_ended(&mut world, 3).0, EndReason::Kicked);
        let new = world.rejoin(3, 0);
        assert_eq!(run_until_ended(&mut world, new), (EndReason::Refused, Some(Denial::Kicked)));
        assert_play_on(&mut world, &[1, 2]);
        assert!(saw_leave(&world, 1, 3, EndReason::Kicked));
    }
}

#[test]
fn the_hubs_timeout_drops_a_guest_that_it_cannot_hear_and_the_guest_is_told_why() {
    let mut config = hub_config(3);
    config.disconnect_timeout = Some(secs(2));
    let mut world = hosted(Hub::Seated, &config);
    join(&mut world);
    join_with(&mut world, |it| it.disconnect_timeout = None);
    let mut world = world.started();
    world.network.set_one_way(2, 0, Link::dead());
    world.run_for(secs(4));
    assert_eq!(end_reason(&world, 2), Some(EndReason::TimedOut));
    assert_play_on(&mut world, &[1]);
}

#[test]
fn a_hub_with_a_seat_plays_on_alone() {
    let mut world = under_way(Hub::Seated, 2, |_| {});
    world.games[1].session.leave();
    world.run_for(secs(1));
    world.games[2].crashed = true;
    world.run_for(secs(11));
    let before = world.games[0].frames();
    world.run_for(secs(1));
    assert_eq!(world.games[0].frames() - before, 60);
    assert_eq!(world.games[0].played.seated.last(), Some(&1));
}

#[test]
fn a_dedicated_hub_that_empties_is_back_in_the_lobby_and_fills_again() {
    for hub in each([Hub::Polling, Hub::Stepping]) {
        let mut world = under_way(hub, 2, |_| {});
        let mut guests = [1, 2];
        for round in 1..=3 {
            world.games[guests[0]].session.leave();
            world.games[guests[1]].crashed = true;
            world.run_for(secs(13));
            assert_eq!(world.games[0].session.state(), State::Lobby);
            assert_eq!(
                count(&world.games[0], |it| matches!(it, Event::MatchAbandoned { .. })),
                round
            );
            guests[0] = join(&mut world);
            world.run_for(secs(2));
            assert_eq!(world.games[guests[0]].frames(), 0, "it waits for every seat");
            guests[1] = join(&mut world);
            world.run_for(secs(2));
            assert_play_on(&mut world, &guests);
        }
    }
}

#[test]
fn a_dedicated_hub_keeps_the_match_while_its_guests_may_still_rejoin() {
    let mut world = under_way(Hub::Polling, 2, |it| it.allow_rejoin = true);
    world.games[1].crashed = true;
    world.games[2].crashed = true;
    world.run_for(secs(20));
    let new = [1, 2].map(|old| world.rejoin(old, 0));
    world.run_for(secs(4));
    assert_play_on(&mut world, &new);
    assert_eq!(world.games[new[0]].played.seed, world.games[1].played.seed);
    for game in new {
        world.games[game].crashed = true;
    }
    let is_over = |it: &Match| it.games[0].session.state() == State::Lobby;
    assert!(world.run_until(secs(135), is_over));
}

#[test]
fn when_the_hub_leaves_or_crashes_every_guest_ends_with_that_reason() {
    for (hub, crashes) in each(each_hub().flat_map(|hub| [(hub, false), (hub, true)])) {
        let mut world = under_way(hub, 2, |it| it.max_spectators = 1);
        watch(&mut world);
        world.run_for(secs(2));
        if crashes {
            world.games[0].crashed = true;
        } else {
            world.games[0].session.leave();
        }
        world.run_for(secs(if crashes { 11 } else { 2 }));
        let reason = if crashes { EndReason::HubLost } else { EndReason::HubLeft };
        assert_eq!([1, 2].map(|game| end_reason(&world, game)), [Some(reason); 2]);
        assert!(end_reason(&world, 3).is_some(), "the spectator ends too");
        assert_eq!(world.games[1].frames(), world.games[2].frames());
        world.assert_agreement();
    }
}

#[test]
fn a_route_that_the_transport_closes_ends_that_guest_at_once() {
    let mut world = under_way(Hub::Polling, 3, |_| {});
    world.network.set_between(0, 3, Link::dead());
    world.games[0].session.close_route(3).unwrap();
    world.games[3].session.close_route(0).unwrap();
    world.run_for(secs(1));
    assert!(end_reason(&world, 3).is_some() && saw_leave(&world, 1, 3, EndReason::RouteClosed));
    assert_play_on(&mut world, &[1, 2]);
}

#[test]
fn a_dedicated_hub_does_not_wait_for_guests_that_said_goodbye() {
    let mut world = under_way(Hub::Polling, 2, |it| it.allow_rejoin = true);
    for guest in [1, 2] {
        world.games[guest].session.leave();
    }
    world.run_for(secs(2));
    assert_eq!(world.games[0].session.state(), State::Lobby);
}

#[test]
fn a_spectator_of_an_abandoned_match_is_told_of_each_departure_once() {
    let mut world = under_way(Hub::Polling, 2, |it| it.max_spectators = 1);
    let spectator = watch(&mut world);
    for guest in [1, 2] {
        world.run_for(secs(2));
        world.games[guest].session.leave();
    }
    world.run_for(secs(3));
    assert_eq!(count(&world.games[0], |it| matches!(it, Event::MatchAbandoned { .. })), 1);
    assert_eq!(count(&world.games[spectator], |it| matches!(it, Event::PeerLeft { .. })), 2);
}
