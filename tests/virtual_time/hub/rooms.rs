//! A hub with no seat behind a router, found by a code or an invite.

use framelock::{Config, Topology};
use framelock_sim::internet::Nat::{self, *};
use framelock_sim::internet::SERVER;
use framelock_sim::{Match, secs};

use super::helpers::*;
use crate::helpers::wait_until_seated;
use crate::homes::{add_caller, all_are_in, join_room, world};

fn dedicated_hub(nat: Nat, players: u32, change: impl FnOnce(&mut Config)) -> (Match, Config) {
    let (mut world, mut config) = world(1, players);
    config.topology = Topology::Hub;
    config.allow_rejoin = true;
    change(&mut config);
    world.network.capture = Some(Vec::new());
    add_caller(&mut world, &config, nat);
    world.games[0].steps = false;
    for seat in 0..players {
        world.games[0].session.add_open_seat(seat).unwrap();
    }
    (world, config)
}

fn playing_in_a_room(hub: Nat, guests: &[Nat], change: impl FnOnce(&mut Config)) -> Match {
    let (mut world, config) = dedicated_hub(hub, guests.len() as u32, change);
    world.games[0].session.open_room().unwrap();
    world.run_for(secs(1));
    let code = world.games[0].session.room_code().unwrap().unwrap();
    for nat in guests {
        join_room(&mut world, &config, *nat, &code);
    }
    let mut world = world.started();
    world.run_for(secs(5));
    world
}

fn is_relayed(world: &Match, guest: usize) -> bool {
    world.games[0].session.player_stats(seat(world, guest)).unwrap().relayed
}

fn invite_of(world: &mut Match, game: usize) -> String {
    assert!(world.run_until(secs(3), |it| it.games[game].session.invite().unwrap().is_some()));
    world.games[game].session.invite().unwrap().unwrap()
}

#[test]
fn each_guest_has_a_direct_path_where_the_routers_allow_one_and_else_the_relay() {
    for (hub, relayed) in each([
        (Open, [false, false, false]),
        (Cone, [false, false, true]),
        (Symmetric, [false, true, true]),
    ]) {
        let mut world = playing_in_a_room(hub, &[Open, Cone, Symmetric], |_| {});
        assert_eq!([1, 2, 3].map(|guest| is_relayed(&world, guest)), relayed);
        assert_play_on(&mut world, &[1, 2, 3]);
    }
}

#[test]
fn no_guest_sends_to_another_or_has_its_address_in_a_ticket() {
    let world = playing_in_a_room(Open, &[Open; 3], |_| {});
    let is_guest = |machine| (1..SERVER).contains(&machine);
    assert!(!world.network.capture.iter().flatten().any(|it| is_guest(it.from) && is_guest(it.to)));
    let ticket = world.games[1].ticket.as_ref().unwrap();
    let names = |game| {
        let std::net::SocketAddr::V4(address) = world.internet.addresses_of(game).next().unwrap()
        else {
            panic!("these homes have IPv4")
        };
        ticket.windows(4).any(|it| it == address.ip().octets())
    };
    assert_eq!([0, 2, 3].map(names), [true, false, false]);
}

#[test]
fn a_hub_that_hides_its_address_talks_only_to_the_server() {
    let mut world = playing_in_a_room(FullCone, &[FullCone; 2], |it| it.share_addresses = false);
    assert_play_on(&mut world, &[1, 2]);
    assert!(world.network.capture.iter().flatten().all(|it| it.from.max(it.to) >= SERVER));
}

#[test]
fn a_guest_comes_back_by_its_ticket_from_another_home() {
    for (hub, guest) in each([(Open, Cone), (Cone, Cone), (Symmetric, Symmetric)]) {
        let mut world = playing_in_a_room(hub, &[Cone, Cone, guest], |_| {});
        world.games[3].crashed = true;
        world.run_for(secs(2));
        let home = world.internet.add_home(guest);
        world.internet.move_to(4, home);
        let new = world.rejoin(3, 0);
        wait_until_seated(&mut world, new);
        world.run_for(secs(4));
        assert_play_on(&mut world, &[1, 2, new]);
        assert_eq!(is_relayed(&world, new), hub == Symmetric);
    }
}

#[test]
fn a_guest_whose_router_restarts_plays_on() {
    let mut world = playing_in_a_room(Cone, &[Cone; 3], |_| {});
    world.internet.rebind(world.internet.home_of(3).unwrap());
    world.run_for(secs(9));
    assert_play_on(&mut world, &[1, 2, 3]);
}

#[test]
fn a_spectator_watches_by_the_rooms_other_code() {
    let mut world = playing_in_a_room(Cone, &[Cone; 2], |_| {});
    let code = world.games[0].session.spectator_code().unwrap().unwrap();
    let config = world.games[1].config.clone();
    let spectator = add_caller(&mut world, &config, Cone);
    world.games[spectator].session.spectate_room(&code).unwrap();
    world.run_for(secs(4));
    assert!(world.games[1].frames() - world.games[spectator].frames() < 60);
    world.assert_agreement();
}

#[test]
fn the_room_of_a_hub_that_has_emptied_takes_new_players() {
    let mut world = playing_in_a_room(Cone, &[Cone; 2], |it| it.allow_rejoin = false);
    for guest in [1, 2] {
        world.games[guest].session.leave();
    }
    world.run_for(secs(5));
    let code = world.games[0].session.room_code().unwrap().unwrap();
    let config = world.games[1].config.clone();
    let new = [Cone, Symmetric].map(|nat| join_room(&mut world, &config, nat, &code));
    world.run_for(secs(5));
    assert_play_on(&mut world, &new);
}

#[test]
fn guests_that_swap_an_invite_and_its_reply_with_the_hub_play_directly() {
    let (mut world, config) = dedicated_hub(Cone, 2, |_| {});
    world.games[0].session.open_invites().unwrap();
    let invite = invite_of(&mut world, 0);
    for nat in [Cone, Double] {
        let guest = add_caller(&mut world, &config, nat);
        world.games[guest].session.join_invite(&invite, 1).unwrap();
        let reply = invite_of(&mut world, guest);
        world.games[0].session.accept_reply(&reply).unwrap();
    }
    assert!(world.run_until(secs(2), all_are_in), "{}", world.event_log());
    let mut world = world.started();
    assert_play_on(&mut world, &[1, 2]);
    assert!(!is_relayed(&world, 1) && !is_relayed(&world, 2));
}
