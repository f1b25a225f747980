//! Senders that have not proved that they receive at their address.

use std::net::SocketAddr;

use framelock::internals::channel::ChannelHandshake;
use framelock::internals::room::{Body, Cookie, RoomPacket, VERSION};
use framelock_server::Port;
use turn_client_proto::types::stun::attribute::XorMappedAddress;
use turn_client_proto::types::stun::message::{BINDING, Message, MessageWriteVec};
use turn_client_proto::types::stun::prelude::*;

use crate::world::{World, address, hosting};

pub fn binding_request() -> Vec<u8> {
    Message::builder_request(BINDING, MessageWriteVec::new()).finish()
}

fn packet(body: Body<'_>) -> Vec<u8> {
    RoomPacket { id: 77, body }.write(&mut [0; _]).to_vec()
}

fn body(answers: &[Vec<u8>]) -> Body<'_> {
    let [answer] = answers else { panic!("{} answers", answers.len()) };
    RoomPacket::read(answer).unwrap().body
}

fn cookie_for(world: &mut World, from: SocketAddr) -> Cookie {
    let answers = world.exchange(from, &packet(Body::Open { cookie: [0; _], noise: &[0; 48] }));
    let Body::Challenge { cookie, .. } = body(&answers) else { panic!("no challenge") };
    cookie
}

#[test]
fn an_unverified_sender_is_sent_no_more_than_it_sent_and_leaves_no_state() {
    let mut world = World::new();
    let from = address("203.0.113.1:1");
    let open = packet(Body::Open { cookie: [1; _], noise: &[0; 48] });
    let request = packet(Body::RoomRequest { cookie: [1; _], sealed: &[0; 48] });
    let mut foreign = open.clone();
    foreign[5] = VERSION + 1;
    for whole in [open, request, foreign] {
        for size in 0..=whole.len() {
            let answers = world.exchange(from, &whole[..size]);
            assert!(answers.concat().len() <= size);
            if size >= RoomPacket::CHALLENGE_SIZE {
                assert!(matches!(body(&answers), Body::Challenge { version: VERSION, .. }));
            }
        }
    }
    assert_eq!(world.server.gauges().connections, 0);
}

#[test]
fn two_servers_cannot_be_set_to_answer_each_other() {
    let mut world = World::new();
    let from = address("203.0.113.1:1");
    let open = packet(Body::Open { cookie: [0; _], noise: &[0; 48] });
    for first in [open, binding_request()] {
        let answer = world.exchange(from, &first).remove(0);
        assert!(world.exchange(from, &answer).is_empty());
    }
}

#[test]
fn a_cookie_is_good_for_one_address_and_a_few_minutes() {
    let mut world = World::new();
    let from = address("203.0.113.1:1");
    let request =
        packet(Body::RoomRequest { cookie: cookie_for(&mut world, from), sealed: &[0; 32] });
    let elsewhere = world.exchange(address("203.0.113.1:2"), &request);
    assert!(matches!(body(&elsewhere), Body::Challenge { .. }));
    world.wait(120);
    assert_eq!(body(&world.exchange(from, &request)), Body::Forgotten);
    world.wait(120);
    assert!(matches!(body(&world.exchange(from, &request)), Body::Challenge { .. }));
}

#[test]
fn a_repeated_open_gets_the_same_answer_and_another_cannot_take_its_id() {
    let mut world = World::new();
    let from = address("203.0.113.1:1");
    let cookie = cookie_for(&mut world, from);
    let key = world.server.public_key();
    let open =
        |seed| packet(Body::Open { cookie, noise: &ChannelHandshake::new(&key, seed).unwrap().1 });
    let first = world.exchange(from, &open([1; 32]));
    assert!(matches!(body(&first), Body::Opened { .. }));
    assert!(world.exchange(from, &open([2; 32])).is_empty());
    assert_eq!(world.exchange(from, &open([1; 32])), first);
}

#[test]
fn a_replayed_request_gets_no_reply() {
    let mut world = World::new();
    let mut host = world.host(1);
    let request = host.client.ask(&hosting(1, b"host"));
    assert_eq!([0; 2].map(|_| world.exchange(host.address, &request).len()), [1, 0]);
}

#[test]
fn both_ports_tell_a_caller_its_address() {
    let mut world = World::new();
    let plain = address("203.0.113.1:5");
    let six = address("[2001:db8::1]:5");
    for (from, seen) in [(plain, plain), (six, six), (address("[::ffff:203.0.113.1]:5"), plain)] {
        for port in [Port::Main, Port::Second] {
            world.send_to(port, from, &binding_request());
            let answer = world.receive(seen).remove(0);
            let answer = Message::from_bytes(&answer).unwrap();
            let mapped = answer.attribute::<XorMappedAddress>().unwrap();
            assert_eq!(mapped.addr(answer.transaction_id()), seen);
        }
    }
}

#[test]
fn the_second_port_has_no_rooms_and_no_relay() {
    let mut world = World::new();
    let mut host = world.host(1);
    world.start_allocating(&mut host);
    let allocate = host.relay().poll_transmit(world.now).unwrap();
    for datagram in [allocate, host.client.ask(&hosting(1, b"host"))] {
        world.send_to(Port::Second, host.address, &datagram);
    }
    assert!(world.receive(host.address).is_empty());
}
