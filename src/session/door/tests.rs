use super::*;
use crate::common::ids::{peer, seat};
use crate::common::units::Time;
use crate::format::wire::roster::MemberEntry;
use crate::session::bans::Bans;
use crate::session::vetting::Room;

const CALLER: Route = Route::External(7);

/// A host with three open seats, and its roster.
fn host() -> (Door, Roster) {
    let (mut door, mut roster) =
        (Door::new(&Config::new(4, 2), 1), Roster::new(Seats::first(4), true));
    door.add_player(seat(0), Seating::Local).unwrap();
    (1..4).for_each(|open| door.add_player(seat(open), Seating::Open).unwrap());
    door.open(0);
    roster.found(Time(0), door.me(), Rules::default());
    (door, roster)
}

fn hello(wanted: u8) -> Hello {
    let mut caller = Door::new(&Config::new(4, 2), 2);
    caller.open(wanted);
    caller.hello(Seats::NONE)
}

fn house(roster: &Roster, namesake: Namesake) -> House<'_> {
    static BANS: Bans = Bans::NONE;
    let room = Room { to_watch: Err(Denial::NoSpectators), to_join: Ok(()), promised: Seats::NONE };
    House { roster, bans: &BANS, room, namesake, route_to: &|_| None }
}

fn given(verdict: Verdict) -> u16 {
    let Verdict::Accept(us) = verdict else { panic!("{verdict:?}") };
    us.your_seats.bits()
}

#[test]
fn seats_that_are_on_offer_to_another_are_given_last() {
    let (door, roster) = host();
    let vet = |wanted| {
        door.vet(&hello(wanted), CALLER, Seats::one(seat(1)), &house(&roster, Namesake::None))
    };
    assert_eq!([1, 2, 3].map(vet).map(given), [0b0100, 0b1100, 0b1110]);
    assert_eq!(vet(0), Verdict::Refuse(Denial::NoSpectators.into()));
}

#[test]
fn a_caller_gets_its_silent_selfs_seat_and_waits_while_that_may_be_alive() {
    let (mut door, mut roster) = host();
    let old = Member { seats: Seats::one(seat(2)), token: 9, user_id: 5 };
    roster.admit(Time(0), MemberEntry::of(old), None);
    assert_eq!(
        door.vet(&hello(1), CALLER, Seats::NONE, &house(&roster, Namesake::Unsure)),
        Verdict::Ignore
    );
    let silent = house(&roster, Namesake::Silent(old));
    assert_eq!(given(door.vet(&hello(1), CALLER, Seats::NONE, &silent)), 0b100);

    let caller = Introduction { seats: old.seats, ..hello(1).from };
    // The old self has spoken again since the welcome.
    assert_eq!(door.admit(&caller, CALLER, false, &house(&roster, Namesake::None)), None);
    let admission = door.admit(&caller, CALLER, false, &silent);
    assert_eq!(admission, Some(Admission::Guest(member_of(&caller), Some(peer(2)))));
}

#[test]
fn a_forwarded_hello_of_one_that_the_roster_does_not_list_is_ignored() {
    let (door, roster) = host();
    let mut hello = hello(0);
    hello.from.seats = Seats::one(seat(2));
    let verdict =
        door.vet(&hello, Route::Forwarded(peer(2)), Seats::NONE, &house(&roster, Namesake::None));
    assert_eq!(verdict, Verdict::Ignore);
}
