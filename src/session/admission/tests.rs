use super::*;
use crate::Config;
use crate::common::ids::{peer, seat};

const CALLER: Route = Route::External(7);
const LOBBY: AdmissionContext = AdmissionContext {
    unreserved: Seats::NONE,
    is_host: true,
    rules: Some(Rules(0)),
    in_match: false,
    taken: Seats::NONE,
    same_user: None,
    ticket: None,
    expected: None,
    can_watch: Err(Denial::NoSpectators),
    can_catch_up: Ok(()),
};

/// Asks a host with three open seats.
fn ask<R>(context: AdmissionContext, question: impl FnOnce(&Admission<'_>) -> R) -> R {
    let config = Config::new(4, 2);
    let mut plan = SeatPlan::new(&Config::new(4, 2));
    plan.add(seat(0), Seating::Local).unwrap();
    for open in 1..4 {
        plan.add(seat(open), Seating::Open).unwrap();
    }
    let us = Identity { config: &config, token: 1, plan: &plan, delay_limits: Default::default() };
    question(&Admission { us, dialer: &Dialer::new(&config), bans: &Bans::default(), context })
}

fn vet(context: AdmissionContext, hello: &Hello) -> Verdict {
    ask(context, |host| host.vet(hello, CALLER, Seats::NONE))
}

fn hello(wanted: u8) -> Hello {
    let mut plan = SeatPlan::new(&Config::new(4, 2));
    plan.connect(wanted);
    let config = &Config::new(4, 2);
    Identity { config, token: 2, plan: &plan, delay_limits: Default::default() }
        .hello(Seats::NONE, None)
}

fn given(verdict: Verdict) -> u16 {
    let Verdict::Accept(us) = verdict else { panic!("{verdict:?}") };
    us.your_seats.mesh_bits()
}

#[test]
fn seats_that_are_on_offer_to_another_are_given_last() {
    let vet = |wanted| ask(LOBBY, |host| host.vet(&hello(wanted), CALLER, Seats::one(seat(1))));
    assert_eq!([1, 2, 3].map(vet).map(given), [0b0100, 0b1100, 0b1110]);
    assert_eq!(vet(0), Verdict::Refuse(Denial::NoSpectators.into()));
}

#[test]
fn a_user_gets_its_silent_sessions_seat_and_waits_while_that_may_be_alive() {
    let old = Member { seats: Seats::one(seat(2)), token: 9, user_id: 5 };
    let heard = AdmissionContext { taken: old.seats, ..LOBBY };
    let with = |presence| AdmissionContext { same_user: Some((old, presence)), ..heard };
    assert_eq!(vet(with(Presence::Unknown), &hello(1)), Verdict::Ignore);
    assert_eq!(given(vet(with(Presence::Silent), &hello(1))), 0b100);

    let caller = PeerInfo { seats: old.seats, ..hello(1).from };
    let admit = |context| ask(context, |host| host.admit(&caller, CALLER, false));
    assert_eq!(admit(heard), None);
    let new = Member { token: 2, user_id: 0, ..old };
    assert_eq!(admit(with(Presence::Silent)), Some(Admitted::Guest(new, Some(peer(2)))));
}

#[test]
fn a_forwarded_hello_of_a_guest_that_is_not_listed_is_ignored() {
    let mut hello = hello(0);
    hello.from.seats = Seats::one(seat(2));
    let verdict = ask(LOBBY, |host| host.vet(&hello, Route::Forwarded(peer(2)), Seats::NONE));
    assert_eq!(verdict, Verdict::Ignore);
}

#[test]
fn a_match_under_way_takes_new_players_only_if_its_rules_say_so() {
    let playing = AdmissionContext { in_match: true, ..LOBBY };
    assert_eq!(vet(playing, &hello(1)), Verdict::Refuse(Denial::UnderWay.into()));
    let rules = Rules::from_iter([Rule::LateJoin]);
    let mut hello = hello(1);
    hello.from.rules = rules;
    assert_eq!(given(vet(AdmissionContext { rules: Some(rules), ..playing }, &hello)), 0b10);
}

#[test]
fn a_ticket_is_taken_only_by_the_leader_and_only_once_its_holder_is_silent() {
    let mut hello = hello(1);
    let seats = Seats::one(seat(3));
    hello.from.ticket = Some(Claim::example(1, seats));
    let vet =
        |status| vet(AdmissionContext { in_match: true, ticket: Some(status), ..LOBBY }, &hello);
    assert_eq!(vet(TicketStatus::ForAnother(Some(CALLER))), Verdict::Refer(CALLER));
    assert_eq!(
        vet(TicketStatus::ForUs(Presence::Heard)),
        Verdict::Refuse(Denial::TicketInUse.into())
    );
    assert_eq!(vet(TicketStatus::ForUs(Presence::Unknown)), Verdict::Ignore);
    assert_eq!(given(vet(TicketStatus::ForUs(Presence::Silent))), 0b1000);
}
