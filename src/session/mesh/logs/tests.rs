use super::*;
use crate::common::ids::{peer, seat};
use crate::format::wire::Malformed;
use crate::format::wire::record::{FINISH, SAME_FRAME};
/// The match of the peer at seat `me` of two, with a delay of one frame.
fn side(me: u8) -> MatchLogs {
    let mut logs = MatchLogs::new(&Config::new(2, 1));
    let other = 1 - me;
    logs.take_seats(Seats::one(seat(me)));
    logs.reserve(peer(other), Seats::one(seat(other)));
    let opening = Opening { match_number: 1, seed: 3, seated: Seats::first(2), user_ids: [0; _] };
    logs.start((opening, Rules::default()), Peers::one(peer(other)), 1);
    logs
}

fn push(logs: &mut MatchLogs, input: u8) {
    logs.tick.end();
    assert!(logs.stage(logs.me().lowest_seat(), &[input]));
    logs.commit(Time(0), logs.progress().next + 1, true);
    logs.write_log(Acked { log: 0, commands: 0 });
}

fn deliver(from: &MatchLogs, to: &mut MatchLogs) {
    let mut room = [0; 1000];
    to.handle_chunk(from.me(), from.log().chunk(0..from.log().len(), &mut room).0).unwrap();
}

fn events(logs: &mut MatchLogs) -> Vec<MatchEvent> {
    std::iter::from_fn(|| logs.poll_event()).collect()
}

#[test]
fn two_sides_step_the_same_inputs_and_commands() {
    let (mut a, mut b) = (side(0), side(1));
    assert!(b.queue_command(seat(1), b"go"));
    for tick in 0..2 {
        push(&mut a, 10 + tick);
        push(&mut b, 20 + tick);
        deliver(&a, &mut b);
        deliver(&b, &mut a);
        assert_eq!([a.step(), b.step()], [Frame(tick.into()); 2]);
    }
    assert_eq!([0, 1].map(|at| a.timeline().input(seat(at)).unwrap()), [[10], [20]]);
    assert!(a.commands().eq([(seat(1), [&b"go"[..], &[]])]));
    assert_eq!(a.info(), b.info());
}

#[test]
fn a_cut_empties_the_seat_after_the_last_frame_that_is_held() {
    let (mut a, mut b) = (side(0), side(1));
    push(&mut b, 1);
    deliver(&b, &mut a);
    assert_eq!(a.fence(peer(1)), Some(b.log().len()));
    a.cut(peer(1), false);
    assert_eq!(events(&mut a), [MatchEvent::Vacated(peer(1), Frame(2))]);
    let seated = [(); 3].map(|()| {
        push(&mut a, 0);
        a.step();
        a.timeline().seated().bits()
    });
    assert_eq!(seated, [0b11, 0b11, 0b01]);
}

#[test]
fn a_malformed_log_is_reported_once_and_read_no_further() {
    let (mut a, mut b) = (side(0), side(1));
    assert!(b.write_raw(&[SAME_FRAME, 99, FINISH, 0, 0, 0, 0], 0));
    for _ in 0..2 {
        deliver(&b, &mut a);
    }
    assert_eq!(events(&mut a), [MatchEvent::Violation(peer(1))]);
    assert!(a.timeline().last_frame() > Frame(1));
}

/// Seat 0's handover to a new holder of seat 1, with one frame stepped and a command on the next.
fn handover_to_a_joiner() -> (MatchLogs, Vec<u8>) {
    let mut host = side(0);
    assert!(host.queue_command(seat(0), b"go"));
    push(&mut host, 7);
    host.step();
    host.fence(peer(1));
    assert!(!host.hand_over(&mut Vec::new()), "a log is being cut");
    host.cut(peer(1), true);
    assert!(host.may_admit(Seats::one(seat(1))));
    host.admit(crate::session::mesh::roster::tests::member(1), 0);
    let mut bytes = Vec::new();
    assert!(host.hand_over(&mut bytes));
    (host, bytes)
}

fn take_over(host: &MatchLogs, bytes: &[u8]) -> Result<MatchLogs, Malformed> {
    let mut joiner = MatchLogs::new(&Config::new(2, 1));
    joiner.take_seats(Seats::one(seat(1)));
    joiner
        .take_over((*host.timeline().opening().unwrap(), Rules::default()), &mut Reader(bytes))?;
    Ok(joiner)
}

#[test]
fn a_joiner_goes_on_from_the_handover_with_the_same_inputs_and_commands() {
    let (host, bytes) = handover_to_a_joiner();
    let mut joiner = take_over(&host, &bytes).unwrap();
    assert_eq!(joiner.info(), host.info());
    assert!(joiner.is_joining());
    assert_eq!(joiner.step(), Frame(1));
    assert_eq!(joiner.timeline().input(seat(0)), Some(&[7][..]));
    assert!(joiner.commands().eq([(seat(0), [&b"go"[..], &[]])]));
}

#[test]
fn a_truncated_handover_is_malformed() {
    let (host, bytes) = handover_to_a_joiner();
    assert!((0..bytes.len()).all(|size| take_over(&host, &bytes[..size]).is_err()));
}
