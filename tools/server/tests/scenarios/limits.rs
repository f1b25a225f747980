use framelock::internals::room::{Code, RoomRefusal, RoomRequest};
use framelock_server::{Gauges, Limit, Rate, Settings};

use crate::unverified::binding_request;
use crate::world::{Peer, World, address, entering, hosting};

fn refused_by(world: &World, limit: Limit) -> u64 {
    world.server.counters().limited[limit as usize]
}

#[test]
fn a_guesser_learns_nothing_after_twenty_wrong_codes() {
    let mut world = World::new();
    let code = world.host(1).code();
    let mut member = world.neighbour();
    let mut guesser = world.neighbour();
    world.ask(&mut member, entering(code, b"member"));
    for guess in 0..20 {
        let refusal = world.ask(&mut guesser, RoomRequest::Look { code: Code([guess; 5]) });
        assert_eq!(refusal, Some(RoomRefusal::WrongCode));
    }
    for code in [Code([99; 5]), code] {
        assert_eq!(world.ask(&mut guesser, entering(code, b"guest")), Some(RoomRefusal::Guesses));
    }
    assert_eq!(world.ask(&mut member, entering(code, b"member")), None);
    assert_eq!(world.try_code(code), None);
    world.wait(2);
    assert_eq!(world.ask(&mut guesser, entering(code, b"guest")), None);
}

#[test]
fn a_repeated_wrong_code_is_one_guess_and_works_once_its_room_is_back() {
    let mut world = World::new();
    let code = world.host(1).code();
    world.restart();
    let mut guest = world.peer();
    for _ in 0..100 {
        assert_eq!(world.ask(&mut guest, entering(code, b"guest")), Some(RoomRefusal::WrongCode));
    }
    assert_eq!(world.server.counters().wrong_codes, 1);
    world.host(1);
    assert_eq!(world.ask(&mut guest, entering(code, b"guest")), None);
}

/// Whether the peer is told that a code is wrong, and not that the server is busy.
fn may_guess(world: &mut World, peer: &mut Peer, guess: u8) -> bool {
    world.ask(peer, RoomRequest::Look { code: Code([guess; 5]) }) == Some(RoomRefusal::WrongCode)
}

fn entering_again(code: Code, secret: u8) -> RoomRequest<'static> {
    let secret = Some([secret; 16]);
    RoomRequest::Enter { code, to_watch: false, returning: true, token: 9, secret }
}

#[test]
fn a_home_with_many_ipv6_networks_gets_a_few_callers_guesses_and_rooms() {
    for (subnet_step, share) in [(1, 2), (256, 4)] {
        let mut world = World::with(Settings { rooms_per_caller: 1, ..<_>::default() });
        let (mut guesses, mut rooms) = (0, 0);
        for network in 0..100 {
            let mut peer = world.peer_in(1, u16::from(network) * subnet_step);
            guesses += usize::from(may_guess(&mut world, &mut peer, 0));
            rooms += usize::from(world.ask(&mut peer, hosting(network, b"host")).is_none());
        }
        assert_eq!([guesses, rooms], [20 * share, share]);
        let mut other_home = world.peer_in(2, 0);
        assert!(may_guess(&mut world, &mut other_home, 0));
    }
}

#[test]
fn wrong_codes_are_bounded_in_all_and_a_few_guessers_shut_nobody_else_out() {
    let max_guesses = Rate { burst: 100, per_minute: 100 };
    let mut world = World::with(Settings { max_guesses, ..<_>::default() });
    let code = world.host(1).code();
    let guess_from = |world: &mut World, callers| {
        for _ in 0..callers {
            let mut guesser = world.peer();
            for guess in 0..20 {
                may_guess(world, &mut guesser, guess);
            }
        }
    };
    guess_from(&mut world, 10);
    assert_eq!(world.try_code(code), None);
    guess_from(&mut world, 100);
    assert_eq!(world.server.counters().wrong_codes, 100);
    assert_eq!(world.try_code(code), Some(RoomRefusal::MaxGuesses));
    let mut player = world.peer();
    assert_eq!(world.ask(&mut player, entering_again(code, 1)), None);
}

#[test]
fn a_caller_that_shows_a_rooms_secret_is_not_guessing_and_learns_nothing_by_a_wrong_one() {
    let mut world = World::new();
    let code = world.host(1).code();
    let mut player = world.peer();
    for (code, secret) in (0..50).map(|it| (Code([it; 5]), 1)).chain([(code, 2), (code, !1)]) {
        let refusal = world.ask(&mut player, entering_again(code, secret));
        assert_eq!(refusal, Some(RoomRefusal::WrongCode));
    }
    assert_eq!(world.ask(&mut player, entering_again(code, 1)), None);
    assert_eq!(world.server.counters().wrong_codes, 0);
}

#[test]
fn members_come_back_after_a_restart_although_newcomers_have_reached_every_limit() {
    let mut world = World::with(Settings {
        max_rooms: 2,
        rooms_per_caller: 2,
        max_connections: 2,
        connections_per_caller: 2,
        handshakes: Rate { burst: 2, per_minute: 1 },
        turn_challenges: Rate { burst: 1, per_minute: 1 },
        ..<_>::default()
    });
    let fill = |world: &mut World, rooms: [u8; 2]| {
        rooms.map(|room| {
            let mut host = world.neighbour();
            world.ask(&mut host, hosting(room, b"host"));
            (room, host)
        })
    };
    let members = fill(&mut world, [1, 2]);
    world.restart();
    fill(&mut world, [3, 4]);
    assert!(fill(&mut world, [5, 6]).iter().all(|(_, host)| host.client.reply().is_none()));
    for (room, mut host) in members {
        let code = host.code();
        host.client.reconnect(&world.server.public_key());
        world.ask(&mut host, hosting(room, b"host"));
        assert!(host.code() == code && world.allocate(&mut host));
    }
}

#[test]
fn a_lan_party_of_a_hundred_matches_meets_no_limit() {
    let mut world = World::new();
    for room in 0..100 {
        let mut host = world.neighbour();
        let mut guest = world.neighbour();
        world.ask(&mut host, hosting(room, b"host"));
        assert_eq!(world.ask(&mut guest, entering(host.code(), b"guest")), None);
        world.receive_pushed(&mut host);
        assert!(world.allocate(&mut host) && world.allocate(&mut guest));
    }
    assert_eq!(world.server.counters().limited, [0; _]);
}

#[test]
fn rooms_are_limited_for_a_caller_and_in_all() {
    let mut world = World::with(Settings { rooms_per_caller: 1, max_rooms: 2, ..<_>::default() });
    let mut first = world.neighbour();
    let mut second = world.neighbour();
    let mut other = world.peer();
    world.ask(&mut first, hosting(1, b"host"));
    assert_eq!(world.ask(&mut second, hosting(2, b"host")), Some(RoomRefusal::RoomsPerCaller));
    world.host(3);
    assert_eq!(world.ask(&mut other, hosting(4, b"host")), Some(RoomRefusal::MaxRooms));
    assert_eq!([Limit::RoomsPerCaller, Limit::MaxRooms].map(|it| refused_by(&world, it)), [1, 1]);
    world.ask(&mut first, RoomRequest::Leave);
    assert_eq!(world.ask(&mut second, hosting(2, b"host")), None);
}

#[test]
fn connections_and_handshakes_are_limited_until_time_has_passed() {
    let default = Settings::default;
    for (limit, settings) in [
        (Limit::MaxConnections, Settings { max_connections: 3, ..default() }),
        (Limit::ConnectionsPerCaller, Settings { connections_per_caller: 3, ..default() }),
        (Limit::Handshakes, Settings { handshakes: Rate::per_second(1, 3), ..default() }),
    ] {
        let mut world = World::with(settings);
        for _ in 0..2 {
            let mut is_answered = |_: &u8| {
                let mut peer = world.neighbour();
                world.ask(&mut peer, RoomRequest::Look { code: Code([0; 5]) }).is_some()
            };
            assert_eq!((0..5).filter(&mut is_answered).count(), 3);
            world.wait(15);
        }
        assert_eq!(refused_by(&world, limit), 4);
    }
}

#[test]
fn stun_answers_and_turn_challenges_to_one_victim_are_limited() {
    let rate = Rate::per_second(1, 10);
    let mut world =
        World::with(Settings { stun_answers: rate, turn_challenges: rate, ..<_>::default() });
    let mut host = world.host(1);
    world.start_allocating(&mut host);
    for request in [binding_request(), host.relay().poll_transmit(world.now).unwrap()] {
        let answers =
            (0..100).flat_map(|port| world.exchange(([203, 0, 113, 1], port).into(), &request));
        assert_eq!(answers.count(), 10);
        assert_eq!(world.exchange(address("203.0.113.2:1"), &request).len(), 1);
    }
}

#[test]
fn a_caller_that_floods_the_relay_loses_only_its_own_datagrams() {
    let relayed_bytes = Rate::per_second(10_320, 10_320);
    let mut world = World::with(Settings { relayed_bytes, ..<_>::default() });
    let [mut host, mut guest] = world.relayed_pair(1);
    for _ in 0..2 {
        world.wait(1);
        for _ in 0..50 {
            world.send_relayed(&mut host, guest.relayed(), &[0; 1000]).unwrap();
        }
        assert_eq!(world.receive_relayed(&mut guest).len(), 10);
        assert!(world.reaches(&mut guest, &mut host));
    }
}

#[test]
fn a_host_cannot_flood_its_guests_with_signals() {
    let mut world = World::with(Settings { signals: Rate::per_second(1, 5), ..<_>::default() });
    let mut host = world.host(1);
    world.guest(host.code(), b"guest");
    assert_eq!((0..50).flat_map(|_| world.signal(&mut host, b"guest")).count(), 5);
}

#[test]
fn everything_is_forgotten_when_everyone_falls_silent() {
    let mut world = World::new();
    for room in 0..200 {
        drop(world.relayed_pair(room));
    }
    let busy = Gauges {
        rooms: 200,
        members: 400,
        connections: 400,
        allocations: 400,
        ..Gauges::default()
    };
    assert_eq!(world.server.gauges(), busy);
    world.wait(122);
    assert_eq!(world.server.gauges(), Gauges::default());
}
