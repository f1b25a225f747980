//! Matches through a standard TURN server that is not ours.

use std::net::SocketAddr;

use framelock::{Config, Event, TickRate};
use framelock_server::{OutsideRelays, RelayAccess};
use framelock_sim::internet::Nat::{Cone, Symmetric};
use framelock_sim::internet::{HomeNetwork, OUTSIDE_RELAY};
use framelock_sim::{Link, Match, ms, secs};

use crate::homes::*;

const PASSWORD: &str = "pw";

fn issued(relay: SocketAddr, username: &str) -> OutsideRelays {
    let access = RelayAccess::Issued { username: username.into(), password: PASSWORD.into() };
    OutsideRelays { servers: vec![[Some(relay), None]], access }
}

/// A world whose server gives out the login of "ann", which its relay takes for `lifetime_s`.
fn world_with_relay(players: u32, lifetime_s: u64) -> (Match, Config, SocketAddr) {
    let (mut world, config) = world(1, players);
    let relay = world.internet.add_relay();
    world.internet.relays[0].add_user("ann", PASSWORD, secs(lifetime_s));
    world.internet.servers[0].settings.outside_relays = Some(issued(relay, "ann"));
    world.internet.servers[0].start();
    (world, config, relay)
}

/// Fills a room with players that only a relay can join.
fn meet(world: &mut Match, config: &Config) {
    let code = open_room(world, config, Symmetric);
    for _ in 1..config.player_count {
        join_room(world, config, Symmetric, &code);
    }
}

fn renew(world: &mut Match, relay: SocketAddr, username: &str, lifetime_s: u64) {
    for it in &mut world.internet.relays {
        it.add_user(username, PASSWORD, world.now + secs(lifetime_s));
    }
    world.internet.servers[0].replace_outside_relays(issued(relay, username));
}

fn refusals(world: &Match, game: usize) -> Vec<u32> {
    let code = |(_, event): &(_, Event)| match event {
        Event::RelayRefused(code) => Some(*code),
        _ => None,
    };
    world.games[game].events.iter().filter_map(code).collect()
}

fn errors(world: &Match, code: u16) -> usize {
    world.internet.relays.iter().flat_map(|it| &it.errors).filter(|it| **it == code).count()
}

#[test]
fn a_room_moves_to_the_servers_own_relay_for_a_player_without_udp() {
    let (mut world, config, _) = world_with_relay(3, 900);
    let code = open_room(&mut world, &config, Symmetric);
    join_room(&mut world, &config, Symmetric, &code);
    world.run_for(secs(4));
    assert_eq!(world.internet.relays[0].allocations(), 2);
    join_room(&mut world, &config, HomeNetwork { blocks_udp: true, ..Cone.into() }, &code);
    assert!(world.run_until(secs(3), all_are_in), "{}", world.event_log());
    let mut world = world.started();
    world.run_for(secs(30));
    assert_plays_on(&mut world);
    assert_eq!(world.internet.relays[0].allocations(), 0);
}

#[test]
fn a_match_outlasts_its_first_credentials() {
    let (mut world, mut config, relay) = world_with_relay(2, 900);
    config.tick_rate = TickRate::hz(2);
    meet(&mut world, &config);
    let mut world = world.started();
    for renewal in 0..5 {
        world.run_for(secs(800));
        renew(&mut world, relay, &format!("user{renewal}"), 900);
    }
    world.run_for(secs(30));
    assert!(world.frames() > 8000 && world.stalled_ticks() == 0, "{}", world.event_log());
    assert!(errors(&world, 438) > 0 && refusals(&world, 0).is_empty());
    assert_eq!(world.internet.relays[0].allocations(), 2);
}

#[test]
fn new_credentials_cost_no_stall_even_if_they_are_for_another_relay() {
    let (mut world, config, first) = world_with_relay(3, 600);
    let second = world.internet.add_relay();
    meet(&mut world, &config);
    let mut world = world.started();
    for (relay, username) in [(first, "bob"), (second, "cy"), (second, "di")] {
        renew(&mut world, relay, username, 600);
        world.run_for(secs(25));
        assert_eq!(world.stalled_ticks(), 0, "{username}");
    }
    assert_eq!([0, 1].map(|it| world.internet.relays[it].allocations()), [0, 3]);
    assert_plays_on(&mut world);
}

#[test]
fn a_guest_that_crashes_comes_back_on_the_same_port() {
    let (mut world, mut config, relay) = world_with_relay(2, 600);
    config.allow_rejoin = true;
    let code = open_room(&mut world, &config, Symmetric);
    join_room(&mut world, &config, Cone, &code);
    let mut world = world.started();
    for crashed in 1..4 {
        world.run_for(secs(3));
        world.games[crashed].crashed = true;
        // It cannot release the old allocation with this login.
        renew(&mut world, relay, &format!("user{crashed}"), 600);
        world.run_for(secs(2));
        world.internet.replace_game(crashed, crashed + 1);
        let back = world.rejoin(crashed, 0);
        let frames = world.games[0].frames();
        let plays = |it: &Match| it.games[0].frames() > frames + 60;
        assert!(world.run_until(secs(8), plays), "{}", world.event_log());
        assert_eq!(refusals(&world, back), [0; 0]);
    }
    assert!(errors(&world, 437) >= 3);
}

#[test]
fn a_guest_that_the_relay_will_not_take_back_is_told_so_and_not_to_delete_its_ticket() {
    let (mut world, mut config, _) = world_with_relay(2, 600);
    config.allow_rejoin = true;
    meet(&mut world, &config);
    let mut world = world.started();
    world.run_for(secs(3));
    world.games[1].crashed = true;
    world.internet.relays[0].refusal = Some(486);
    world.internet.replace_game(1, 2);
    world.rejoin(1, 0);
    assert!(world.run_until(secs(70), |it| it.games[2].session.end().is_some()));
    assert_eq!(
        world.games[2].session.end().unwrap().to_string(),
        "this session could not join, and the relay refuses with error 486: it is at a quota, or full"
    );
}

#[test]
fn a_redirect_is_followed() {
    let (mut world, config, _) = world_with_relay(2, 600);
    world.internet.relays[0].alternate = Some(world.internet.add_relay());
    world.internet.relays[1].add_user("ann", PASSWORD, secs(600));
    meet(&mut world, &config);
    assert!(world.run_until(secs(2), all_are_in));
    assert_plays_on(&mut world.started());
}

#[test]
fn the_game_is_told_once_why_a_relay_refuses_and_the_relay_is_left_in_peace() {
    for code in [300, 401, 437, 486] {
        let (mut world, config, first) = world_with_relay(2, 600);
        let second = world.internet.add_relay();
        let relays = &mut world.internet.relays;
        match code {
            300 => {
                relays[0].alternate = Some(second);
                relays[1].alternate = Some(first);
            }
            401 => relays[0].add_user("ann", "another password", secs(600)),
            _ => relays[0].refusal = Some(code),
        }
        let room = open_room(&mut world, &config, Cone);
        join_room(&mut world, &config, Cone, &room);
        let mut world = world.started();
        world.run_for(secs(70));
        assert_eq!([0, 1].map(|game| refusals(&world, game)), [[u32::from(code)]; 2]);
        assert!(errors(&world, code) <= 8 && world.stalled_ticks() == 0, "{code}");
    }
    assert!(Event::RelayRefused(401).to_string().contains("401: the credentials are wrong"));
}

#[test]
fn corrected_credentials_are_tried_at_once() {
    let (mut world, config, relay) = world_with_relay(2, 0);
    meet(&mut world, &config);
    world.run_for(secs(2));
    assert_eq!(refusals(&world, 1), [401]);
    renew(&mut world, relay, "bob", 600);
    assert!(world.run_until(secs(3), all_are_in), "{}", world.event_log());
}

#[test]
fn credentials_that_expire_in_a_match_are_reported() {
    let (mut world, mut config, _) = world_with_relay(2, 100);
    config.tick_rate = TickRate::hz(2);
    meet(&mut world, &config);
    world.run_for(secs(280));
    assert_eq!(refusals(&world, 0), [401]);
}

#[test]
fn an_allocation_is_released_although_its_nonce_has_gone_stale() {
    let (mut world, config, _) = world_with_relay(2, 600);
    world.internet.relays[0].nonce_lifetime = secs(10);
    meet(&mut world, &config);
    world.run_for(secs(12));
    assert_eq!(world.internet.relays[0].allocations(), 2);
    world.games[0].session.leave();
    world.run_for(secs(5));
    assert_eq!((world.internet.relays[0].allocations(), errors(&world, 438)), (0, 2));
}

#[test]
fn a_short_outage_keeps_the_allocation() {
    let (mut world, config, _) = world_with_relay(2, 600);
    meet(&mut world, &config);
    let mut world = world.started();
    world.network.set_between(1, OUTSIDE_RELAY, Link::dead());
    world.run_for(secs(3));
    world.network.set_all(Link::one_way_ms(30));
    world.run_for(ms(1500));
    assert_plays_on(&mut world);
    assert_eq!(world.internet.relays[0].allocations(), 2);
}

#[test]
fn a_network_with_only_ipv6_reaches_an_ipv4_relay_through_nat64() {
    let (mut world, config, _) = world_with_relay(2, 600);
    let code = open_room(&mut world, &config, Cone);
    let home = world.internet.add_home(HomeNetwork { ipv4: None, ipv6: true, blocks_udp: false });
    world.internet.add_nat64(home);
    add_caller_in(&mut world, &config, home);
    world.games[1].session.join_room(&code, 1).unwrap();
    assert!(world.run_until(secs(2), all_are_in));
    assert!(is_relayed(&world.started(), 0, 1));
}
