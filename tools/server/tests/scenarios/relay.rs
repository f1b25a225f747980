use std::collections::HashSet;
use std::net::SocketAddr;

use framelock::internals::room::RoomRequest;
use framelock_server::client::RelayClient;
use framelock_server::{OutsideRelays, RELAY_IP, RelayAccess, Settings};
use turn_client_proto::types::stun::attribute::ErrorCode;
use turn_client_proto::types::stun::message::Message;

use crate::world::{Peer, World, address};

fn errors(answers: &[Vec<u8>]) -> Vec<u16> {
    let code = |answer| Message::from_bytes(answer).unwrap().attribute::<ErrorCode>().ok();
    answers.iter().filter_map(|answer| Some(code(answer)?.code())).collect()
}

/// Sends the first Allocate, which has no credentials. Returns it and the server's challenge.
fn unsigned_allocate(world: &mut World, peer: &mut Peer) -> (Vec<u8>, Vec<u8>) {
    world.start_allocating(peer);
    let request = peer.relay().poll_transmit(world.now).unwrap();
    let challenge = world.exchange(peer.address, &request).remove(0);
    (request, challenge)
}

fn errors_of_allocating(world: &mut World, peer: &mut Peer) -> Vec<u16> {
    world.start_allocating(peer);
    errors(&world.run_turn_requests(peer))
}

#[test]
fn two_members_talk_through_the_relay_for_three_hours_on_the_same_credentials() {
    let mut world = World::new();
    let [mut host, mut guest] = world.relayed_pair(1);
    let password = host.grant().password.to_owned();
    assert_eq!(host.relayed().ip(), RELAY_IP);
    for _ in 0..18 {
        assert!(world.reaches(&mut host, &mut guest) && world.reaches(&mut guest, &mut host));
        world.keep_alive_for(600, &mut [&mut host, &mut guest]);
    }
    assert_eq!(host.grant().password, password);
}

#[test]
fn indications_pass_between_ipv4_and_ipv6_once_the_receiver_permits_it() {
    let mut world = World::new();
    let mut host = world.host(1);
    let mut guest = world.guest(host.code(), b"");
    guest.address = address("[2001:db8::2]:7000");
    assert!(world.allocate(&mut host) && world.allocate(&mut guest));
    host.relay().permit(world.now, guest.relayed());
    world.run_turn_requests(&mut host);
    assert!(!world.reaches(&mut host, &mut guest));
    guest.relay().permit(world.now, host.relayed());
    world.run_turn_requests(&mut guest);
    assert!(world.reaches(&mut host, &mut guest) && world.reaches(&mut guest, &mut host));
}

#[test]
fn nothing_passes_between_rooms() {
    let mut world = World::new();
    let [mut ours, _] = world.relayed_pair(1);
    let [mut theirs, _] = world.relayed_pair(2);
    assert!(world.bind(&mut ours, theirs.relayed()) && world.bind(&mut theirs, ours.relayed()));
    assert!(!world.reaches(&mut ours, &mut theirs));
    assert_eq!(world.server.counters().relayed_datagrams, 0);
}

#[test]
fn every_real_address_is_forbidden() {
    let mut world = World::new();
    let [mut host, mut guest] = world.relayed_pair(1);
    for peer in ["10.0.0.1:9", "127.0.0.1:9", "169.254.0.9:9", "192.0.2.2:9", "203.0.113.1:9"] {
        host.relay().permit(world.now, address(peer));
        assert_eq!(errors(&world.run_turn_requests(&mut host)), [403]);
        guest.relay().bind(world.now, address(peer));
        assert_eq!(errors(&world.run_turn_requests(&mut guest)), [403]);
    }
    assert!(world.reaches(&mut host, &mut guest));
}

#[test]
fn channels_are_capped() {
    let mut world = World::new();
    let [mut host, _] = world.relayed_pair(1);
    let bound = (1..200).filter(|port| world.bind(&mut host, SocketAddr::new(RELAY_IP, *port)));
    assert_eq!(bound.count() + 2, 80);
}

#[test]
fn only_a_current_member_with_its_password_can_allocate() {
    let mut world = World::new();
    let mut host = world.host(1);
    let username = host.grant().username.to_owned();
    for username in [&username, "nobody"] {
        host.relay = Some(RelayClient::new(address("198.51.100.1:3478"), username, "wrong"));
        assert_eq!(errors(&world.run_turn_requests(&mut host)), [401, 401]);
    }
    world.ask(&mut host, RoomRequest::Leave);
    assert_eq!(errors_of_allocating(&mut world, &mut host), [401, 401]);
    assert_eq!(world.server.gauges().allocations, 0);
}

#[test]
fn a_repeated_allocate_gets_the_same_answer_but_a_copy_from_elsewhere_gets_nothing() {
    let mut world = World::new();
    let mut host = world.host(1);
    let (_, challenge) = unsigned_allocate(&mut world, &mut host);
    host.relay().handle_datagram(world.now, &challenge);
    world.wait(1);
    let signed = host.relay().poll_transmit(world.now).unwrap();
    let lost = world.exchange(host.address, &signed);
    assert_eq!(errors(&world.exchange(address("203.0.113.66:1"), &signed)), [438]);
    assert_eq!(world.exchange(host.address, &signed), lost);
    host.relay().handle_datagram(world.now, &lost[0]);
    assert_eq!(host.relayed().ip(), RELAY_IP);
}

#[test]
fn a_client_whose_challenge_was_forgotten_still_allocates() {
    let mut world = World::new();
    let mut host = world.host(1);
    let (bare, challenge) = unsigned_allocate(&mut world, &mut host);
    for ip in 0..5000_u32 {
        world.exchange((ip.to_be_bytes(), 1).into(), &bare);
    }
    host.relay().handle_datagram(world.now, &challenge);
    assert_eq!(errors(&world.run_turn_requests(&mut host)), [438]);
    assert_eq!(host.relayed().ip(), RELAY_IP);
}

#[test]
fn a_second_allocate_is_refused_until_the_first_has_been_idle_for_forty_seconds() {
    let mut world = World::new();
    let mut host = world.host(1);
    world.allocate(&mut host);
    let relayed = host.relayed();
    assert!(world.bind(&mut host, relayed));
    for _ in 0..4 {
        assert_eq!(errors_of_allocating(&mut world, &mut host), [401, 437]);
        world.wait(10);
    }
    assert!(world.allocate(&mut host));
    assert_eq!(host.relayed(), relayed);
}

#[test]
fn an_allocation_that_was_never_used_can_be_made_again_at_once() {
    let mut world = World::new();
    let mut host = world.host(1);
    assert!(world.allocate(&mut host) && world.allocate(&mut host));
    assert_eq!(world.server.gauges().allocations, 1);
}

#[test]
fn an_allocation_that_was_given_up_can_be_made_again_at_once() {
    let mut world = World::new();
    let [mut host, _] = world.relayed_pair(1);
    host.relay().delete(world.now);
    world.run_turn_requests(&mut host);
    assert_eq!(world.server.gauges().allocations, 1);
    assert!(world.allocate(&mut host));
}

#[test]
fn a_member_keeps_its_relayed_port_when_its_router_changes() {
    let mut world = World::new();
    let [mut host, mut guest] = world.relayed_pair(1);
    let relayed = guest.relayed();
    guest.address = address("203.0.113.50:4000");
    guest.relay().bind(world.now, SocketAddr::new(RELAY_IP, 1));
    assert_eq!(errors(&world.run_turn_requests(&mut guest)), [437]);
    assert!(world.allocate(&mut guest) && world.bind(&mut guest, host.relayed()));
    assert!(world.reaches(&mut guest, &mut host) && world.reaches(&mut host, &mut guest));
    assert_eq!((guest.relayed(), world.server.gauges().allocations), (relayed, 2));
}

#[test]
fn an_allocation_works_until_the_members_next_one_is_used() {
    let mut world = World::new();
    let [mut host, mut guest] = world.relayed_pair(1);
    let home = guest.address;
    let first = guest.relay.take();
    for elsewhere in ["203.0.113.50:4000", "203.0.113.51:4000"] {
        guest.address = address(elsewhere);
        assert!(world.allocate(&mut guest) && world.bind(&mut guest, host.relayed()));
        assert_eq!(world.server.gauges().allocations, 3);
    }
    guest.address = home;
    guest.relay = first;
    assert!(world.reaches(&mut guest, &mut host) && world.reaches(&mut host, &mut guest));
    world.keep_alive_for(50, &mut [&mut host, &mut guest]);
    assert_eq!(world.server.gauges().allocations, 2);
}

#[test]
fn a_game_restarted_on_the_same_port_need_not_wait_for_its_old_allocation() {
    let mut world = World::new();
    let [crashed, _] = world.relayed_pair(1);
    let mut restarted = world.host(2);
    restarted.address = crashed.address;
    assert!(world.allocate(&mut restarted));
    assert_eq!(world.server.gauges().allocations, 2);
}

#[test]
fn goodbyes_pass_for_a_few_seconds_after_leaving_and_the_rest_keep_their_relay() {
    let mut world = World::new();
    let [mut host, mut guest] = world.relayed_pair(1);
    world.ask(&mut host, RoomRequest::Leave);
    world.wait(4);
    assert!(world.reaches(&mut host, &mut guest));
    world.wait(1);
    assert!(!world.reaches(&mut host, &mut guest));
    world.keep_alive_for(1200, &mut [&mut guest]);
    assert_eq!(world.server.gauges().allocations, 1);
}

#[test]
fn relayed_ports_differ_after_a_restart() {
    let mut world = World::new();
    let before = world.relayed_pair(1).map(|peer| peer.relayed());
    world.restart();
    let after = world.relayed_pair(1).map(|peer| peer.relayed());
    assert_eq!(HashSet::<_>::from_iter([before, after].concat()).len(), 4);
}

fn with_outside_relays() -> World {
    let servers = vec![
        [Some(address("198.51.100.7:3478")), Some(address("[2001:db8::7]:3478"))],
        [Some(address("198.51.100.8:3478")), None],
    ];
    let outside_relays =
        Some(OutsideRelays { servers, access: RelayAccess::SharedSecret(b"shared".to_vec()) });
    World::with(Settings { outside_relays, ..Settings::default() })
}

#[test]
fn rooms_are_spread_over_outside_relays_and_our_own_refuses_their_members() {
    let mut world = with_outside_relays();
    let mut used = HashSet::new();
    for room in 0..20 {
        let host = world.host(room);
        let mut guest = world.guest(host.code(), b"");
        assert_eq!(guest.grant().relay, host.grant().relay);
        used.insert(guest.grant().relay[0].unwrap());
        world.start_allocating(&mut guest);
        world.run_turn_requests(&mut guest);
    }
    assert_eq!((used.len(), world.server.gauges().allocations), (2, 0));
}

#[test]
fn credentials_for_an_outside_relay_are_short_lived_and_renewed_in_good_time() {
    let mut world = with_outside_relays();
    let mut host = world.host(1);
    let mut passwords = HashSet::new();
    for _ in 0..100 {
        let expiry: u64 = host.grant().username.split_once(':').unwrap().0.parse().unwrap();
        assert!((1800..=3600).contains(&(expiry - world.now.as_secs())));
        passwords.insert(host.grant().password.to_owned());
        world.keep_alive_for(60, &mut [&mut host]);
    }
    assert_eq!(passwords.len(), 4);
}
