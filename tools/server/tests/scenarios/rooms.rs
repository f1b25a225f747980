use framelock::internals::room::HostRequest;
use framelock::internals::room::{Code, RoomRefusal, RoomReply, RoomRequest};
use framelock_server::{Gauges, Settings};

use crate::world::{World, address, entering, hosting, token};

#[test]
fn a_guest_gets_the_secret_and_a_password_of_its_own() {
    let mut world = World::with(Settings { second_port: 3479, ..Settings::default() });
    let host = world.host(1);
    assert!(host.codes().iter().all(|code| code.has_tag_of(&world.server.public_key())));
    let guest = world.guest(host.code(), b"guest");
    let grant = guest.grant();
    let [code, spectator_code] = host.codes();
    assert_eq!(
        guest.reply(),
        RoomReply::Entered { code, spectator_code, secret: [1; 16], has_hub: false, grant }
    );
    assert_eq!((grant.second_port, grant.relay), (3479, [None; 2]));
    assert_ne!(host.grant().password, grant.password);
}

#[test]
fn spectators_never_get_the_players_secret() {
    let mut world = World::new();
    let [code, spectator_code] = world.host(1).codes();
    for code in [code, spectator_code] {
        let mut viewer = world.peer();
        world.ask(
            &mut viewer,
            RoomRequest::Enter {
                code,
                to_watch: true,
                returning: false,
                token: token(b"viewer"),
                secret: None,
            },
        );
        assert!(matches!(viewer.reply(), RoomReply::Entered { secret, .. } if secret == [!1; 16]));
        let refusal = world.ask(&mut viewer, entering(spectator_code, b"viewer"));
        assert_eq!(refusal, Some(RoomRefusal::WrongCode));
    }
}

#[test]
fn either_code_shows_the_advertisement_without_entering() {
    let mut world = World::new();
    for code in world.host(1).codes() {
        let mut visitor = world.peer();
        world.ask(&mut visitor, RoomRequest::Look { code });
        assert_eq!(visitor.reply(), RoomReply::Advertisement(b"advertisement"));
    }
    assert_eq!(world.server.gauges().members, 1);
    world.wait(15);
    assert_eq!(world.server.gauges().connections, 1);
}

#[test]
fn players_signal_each_other_and_a_spectator_only_the_host() {
    let mut world = World::new();
    let mut host = world.host(1);
    let [mut a, b] = [b"a", b"b"].map(|name| world.guest(host.code(), name));
    let mut viewer = world.peer();
    let code = host.code();
    world.ask(
        &mut viewer,
        RoomRequest::Enter {
            code,
            to_watch: true,
            returning: false,
            token: token(b"viewer"),
            secret: None,
        },
    );
    assert_eq!(world.signal(&mut a, b""), [host.address]);
    assert_eq!(world.signal(&mut a, b"b"), [b.address]);
    assert_eq!(world.signal(&mut host, b"viewer"), [viewer.address]);
    assert_eq!(world.signal(&mut viewer, b"host"), [host.address]);
    assert_eq!(world.signal(&mut viewer, b"a"), []);
    assert_eq!(world.signal(&mut a, b"viewer"), []);
}

#[test]
fn no_signal_leaves_its_room() {
    let mut world = World::new();
    let code = world.host(1).code();
    let mut other = world.host(2);
    world.guest(code, b"guest");
    assert_eq!(world.signal(&mut other, b"guest"), []);
}

#[test]
fn a_host_can_tell_that_two_guests_share_an_address_but_not_across_rooms() {
    let mut world = World::new();
    let mut hosts = [world.host(1), world.host(2)];
    let mut origin = |room: usize, at: &str| {
        let mut guest = world.peer_at(address(at));
        world.ask(&mut hosts[room], hosting(room as u8 + 1, b"host"));
        world.ask(&mut guest, entering(hosts[room].code(), b"guest"));
        world.signal_host(&mut guest, &mut hosts[room]).1
    };
    let first = origin(0, "192.0.2.7:1");
    assert_eq!(origin(0, "192.0.2.7:2"), first);
    assert_ne!(origin(0, "192.0.2.8:1"), first);
    assert_ne!(origin(1, "192.0.2.7:3"), first);
}

#[test]
fn signals_follow_a_host_to_its_new_address() {
    let mut world = World::new();
    let mut host = world.host(1);
    host.address = address("[2001:db8::1]:9");
    world.ask(&mut host, hosting(1, b"host"));
    let mut guest = world.guest(host.code(), b"guest");
    assert_eq!(world.signal_host(&mut guest, &mut host).0, token(b"guest"));
    assert_eq!(world.server.counters().handshakes, 2);
}

#[test]
fn after_a_restart_the_host_has_the_same_codes() {
    let mut world = World::new();
    let mut host = world.host(1);
    let codes = host.codes();
    world.restart();
    world.ask(&mut host, hosting(1, b"host"));
    assert_eq!(host.codes(), codes);
    let mut guest = world.guest(codes[0], b"guest");
    assert_eq!(world.signal(&mut guest, b""), [host.address]);
}

#[test]
fn a_silent_hosts_room_closes_and_opens_again_when_it_returns() {
    let mut world = World::new();
    let mut host = world.host(1);
    let code = host.code();
    world.wait(119);
    assert_eq!(world.server.gauges().rooms, 1);
    world.wait(1);
    assert_eq!(world.server.gauges(), Gauges::default());
    assert_eq!(world.try_code(code), Some(RoomRefusal::Closed));
    world.ask(&mut host, hosting(1, b"host"));
    assert_eq!(world.try_code(code), None);
}

#[test]
fn a_host_in_a_new_connection_takes_its_old_place() {
    let mut world = World::new();
    let mut old = world.host(1);
    let new = world.host(1);
    assert_eq!((new.codes(), new.grant().password), (old.codes(), old.grant().password));
    let mut guest = world.guest(new.code(), b"guest");
    assert_eq!(world.signal(&mut guest, b""), [new.address]);
    world.ask(&mut old, RoomRequest::Leave);
    assert_eq!(world.try_code(new.code()), None);
}

#[test]
fn members_stay_in_a_closed_room_and_its_code_is_remembered_for_an_hour() {
    let mut world = World::new();
    let mut host = world.host(1);
    let code = host.code();
    let mut guest = world.guest(code, b"guest");
    world.receive_pushed(&mut host);
    assert!(world.exchange(host.address, &host.client.ask(&RoomRequest::Leave)).is_empty());
    assert_eq!(world.try_code(code), Some(RoomRefusal::Closed));
    world.keep_alive_for(7200, &mut [&mut guest]);
    assert!(matches!(guest.reply(), RoomReply::Entered { .. }));
    world.ask(&mut guest, RoomRequest::Leave);
    world.wait(3599);
    assert_eq!(world.try_code(code), Some(RoomRefusal::Closed));
    world.wait(1);
    assert_eq!(world.try_code(code), Some(RoomRefusal::WrongCode));
}

#[test]
fn the_sixty_fifth_member_is_refused_until_one_leaves() {
    let mut world = World::new();
    let code = world.host(1).code();
    let mut guests: Vec<_> = (0..63).map(|_| world.guest(code, b"guest")).collect();
    assert_eq!(world.try_code(code), Some(RoomRefusal::Full));
    assert_eq!(world.ask(&mut guests[0], entering(code, b"changed")), None);
    world.ask(&mut guests[0], RoomRequest::Leave);
    assert_eq!(world.try_code(code), None);
}

#[test]
fn one_caller_cannot_take_every_place_in_a_listed_room() {
    for (listing, places) in [(None, 63), (Some(Default::default()), 48)] {
        let mut world = World::new();
        let mut host = world.peer();
        let RoomRequest::Host(mut request) = hosting(1, b"host") else { unreachable!() };
        request.listing = listing;
        assert_eq!(world.ask(&mut host, RoomRequest::Host(request)), None);
        let mut enters = |_: &usize| {
            let mut stranger = world.neighbour();
            world.ask(&mut stranger, entering(host.code(), b"stranger")).is_none()
        };
        assert_eq!((0..70).filter(&mut enters).count(), places);
        assert_eq!(world.try_code(host.code()).is_none(), listing.is_some());
    }
}

#[test]
fn a_connection_is_in_one_room_at_a_time() {
    let mut world = World::new();
    let mut first = world.host(1);
    let second = world.host(2);
    let code = first.code();
    let password = first.grant().password.to_owned();
    assert_eq!(world.ask(&mut first, entering(code, b"self")), Some(RoomRefusal::WrongCode));
    assert_eq!(
        world.ask(&mut first, entering(Code([0; 5]), b"lost")),
        Some(RoomRefusal::WrongCode)
    );
    assert_eq!(world.server.gauges().rooms, 2);
    assert_eq!(world.ask(&mut first, entering(second.code(), b"guest")), None);
    assert_ne!(first.grant().password, password);
    assert_eq!(world.try_code(code), Some(RoomRefusal::Closed));
}

#[test]
fn a_guest_that_has_the_secret_cannot_take_the_hosts_place() {
    let mut world = World::new();
    let host = world.host(1);
    let mut impostor = world.peer();
    let secret = [1; 16];
    let spectator_secret = [!1; 16];
    world.ask(
        &mut impostor,
        RoomRequest::Host(HostRequest {
            claim: [2; 16],
            secret,
            spectator_secret,
            token: 1,
            ..HostRequest::default()
        }),
    );
    assert_ne!(impostor.code(), host.code());
    let mut guest = world.guest(host.code(), b"guest");
    assert_eq!(world.signal(&mut guest, b""), [host.address]);
}
