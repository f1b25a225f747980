//! Rooms whose matches outlive their hosts: successors, and players that rejoin.

use framelock::internals::room::{Code, RoomRefusal, RoomRequest};
use framelock_server::Settings;

use crate::world::{Peer, World, entering, hosting, token};

fn returning(code: Code, name: &[u8]) -> RoomRequest<'static> {
    RoomRequest::Enter { code, to_watch: false, returning: true, token: token(name), secret: None }
}

fn leave(world: &mut World, peer: &mut Peer) {
    world.ask(peer, RoomRequest::Leave);
}

fn take_over(world: &mut World, successor: &mut Peer) {
    assert_eq!(world.ask(successor, hosting(1, b"heir")), None);
}

fn assert_successor_hosts(world: &mut World, code: Code, successor: &Peer) {
    let mut guest = world.guest(code, b"new");
    assert_eq!(world.signal(&mut guest, b""), [successor.address]);
}

#[test]
fn a_successor_has_the_same_codes_whenever_and_however_the_old_host_goes() {
    for case in 0..8 {
        let [was_a_guest, old_goes_first, says_goodbye] = [1, 2, 4].map(|bit| case & bit != 0);
        let mut world = World::new();
        let mut old = world.host(1);
        let codes = old.codes();
        let mut successor = if was_a_guest { world.guest(codes[0], b"heir") } else { world.peer() };
        if !old_goes_first {
            take_over(&mut world, &mut successor);
        }
        if says_goodbye {
            leave(&mut world, &mut old);
        } else if was_a_guest || !old_goes_first {
            world.keep_alive_for(130, &mut [&mut successor]);
        } else {
            world.wait(130);
        }
        if old_goes_first {
            take_over(&mut world, &mut successor);
        }
        assert_eq!(successor.codes(), codes, "case {case}");
        assert_eq!((world.server.gauges().rooms, world.server.gauges().members), (1, 1));
        assert_successor_hosts(&mut world, codes[0], &successor);
    }
}

#[test]
fn a_successor_goes_on_playing_through_its_own_allocation() {
    let mut world = World::new();
    let [mut old, mut successor] = world.relayed_pair(1);
    let password = successor.grant().password.to_owned();
    take_over(&mut world, &mut successor);
    assert_eq!(successor.grant().password, password);
    assert!(world.reaches(&mut old, &mut successor), "the old host's goodbye");
    leave(&mut world, &mut old);
    world.keep_alive_for(700, &mut [&mut successor]);
    assert_eq!(world.server.gauges().allocations, 1);
}

#[test]
fn a_replaced_host_that_still_runs_cannot_take_the_room_from_its_successor() {
    let mut world = World::new();
    let mut old = world.host(1);
    let code = old.code();
    let mut successor = world.peer();
    take_over(&mut world, &mut successor);
    assert_eq!(world.ask(&mut old, hosting(1, b"host")), Some(RoomRefusal::Closed));
    leave(&mut world, &mut old);
    assert_successor_hosts(&mut world, code, &successor);
    leave(&mut world, &mut successor);
    assert_eq!(world.ask(&mut old, hosting(1, b"host")), None);
}

#[test]
fn a_room_counts_against_its_opener_alone_and_until_it_is_empty() {
    let mut world = World::with(Settings { rooms_per_caller: 1, ..Settings::default() });
    let mut old = world.neighbour();
    let mut neighbour = world.neighbour();
    world.ask(&mut old, hosting(1, b"host"));
    let mut successor = world.guest(old.code(), b"heir");
    take_over(&mut world, &mut successor);
    leave(&mut world, &mut old);
    assert_eq!(world.ask(&mut neighbour, hosting(2, b"host")), Some(RoomRefusal::RoomsPerCaller));
    let mut housemate = world.peer_at((successor.address.ip(), 7001).into());
    assert_eq!(world.ask(&mut housemate, hosting(3, b"host")), None);
    leave(&mut world, &mut successor);
    assert_eq!(world.ask(&mut neighbour, hosting(2, b"host")), None);
}

#[test]
fn only_a_rejoiner_enters_a_closed_room_and_only_while_somebody_is_in_it() {
    let mut world = World::new();
    let mut host = world.host(1);
    let [code, spectator_code] = host.codes();
    let mut guest = world.guest(code, b"guest");
    let mut rejoiner = world.peer();
    leave(&mut world, &mut host);
    let watching = RoomRequest::Enter {
        code,
        to_watch: true,
        returning: true,
        token: token(b"back"),
        secret: None,
    };
    assert_eq!(world.ask(&mut rejoiner, watching), Some(RoomRefusal::Closed));
    assert_eq!(world.ask(&mut rejoiner, entering(code, b"back")), Some(RoomRefusal::Closed));
    let refusal = world.ask(&mut rejoiner, returning(spectator_code, b"back"));
    assert_eq!(refusal, Some(RoomRefusal::WrongCode));
    assert_eq!(world.ask(&mut rejoiner, returning(code, b"back")), None);
    assert!(world.allocate(&mut rejoiner));
    leave(&mut world, &mut rejoiner);
    leave(&mut world, &mut guest);
    assert_eq!(world.ask(&mut rejoiner, returning(code, b"back")), Some(RoomRefusal::Closed));
}

#[test]
fn a_rejoiners_call_goes_to_every_player_until_it_is_back_and_never_to_spectators() {
    let mut world = World::new();
    let host = world.host(1);
    let code = host.code();
    let guest = world.guest(code, b"guest");
    let mut viewer = world.peer();
    let mut rejoiner = world.peer();
    world.ask(
        &mut viewer,
        RoomRequest::Enter { code, to_watch: true, returning: false, token: 9, secret: None },
    );
    world.ask(&mut rejoiner, returning(code, b"back"));
    assert_eq!(world.signal(&mut rejoiner, b""), [host.address, guest.address]);
    world.ask(&mut rejoiner, entering(code, b"back"));
    assert_eq!(world.signal(&mut rejoiner, b""), [host.address]);
}
