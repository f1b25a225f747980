use super::*;
use crate::api::rules::Rule;
use crate::common::ids::{peer, seat};
use crate::session::mesh::roster::tests::{in_a_match_with, member};
use crate::{DelayMode, EndReason, Step};

const START: Time = Time(1_000_000);

/// Seat 0 of a match of two with a delay of 2, whose other peer sends nothing.
fn started(rules: &[Rule]) -> (MatchRunner, Roster) {
    let config = Config { delay_mode: DelayMode::Fixed, delay_frames: 2, ..Config::new(2, 1) };
    let mut runner = MatchRunner::new(&config);
    runner.take_seats(Seats::one(seat(0)));
    runner.handle_change(
        Time(0),
        RosterChange::Joined(member(1)),
        &Roster::new(Seats::first(2), true),
    );
    let roster = in_a_match_with(2, rules).swap_remove(0);
    runner.expect_start(START);
    let start = MatchStart { seed: 1, delay: Delay::frames(2) };
    runner.start(Time(0), roster.view(), start, |_| Some(Micros::ZERO));
    assert!(!runner.poll_playing(Time(0)) && runner.poll_playing(START));
    (runner, roster)
}

fn tick(runner: &mut MatchRunner) -> Step {
    runner.note_push(Some(seat(0)));
    runner.push(START, seat(0), &[1]);
    runner.write_log(START, Acked { log: 0, commands: 0 });
    runner.step(START).unwrap()
}

#[test]
fn a_match_steps_its_delay_and_then_stalls_until_the_silent_peer_is_cut() {
    let (mut runner, roster) = started(&[]);
    assert_eq!(
        [(); 3].map(|()| tick(&mut runner)),
        [Step::Frame(0), Step::Frame(1), Step::Stalled]
    );
    runner.begin_stall(START, |_| false);
    assert_eq!(runner.waited_for(START, Micros::ZERO).map(|(peer, _)| peer), Some(peer(1)));

    let fenced = RosterChange::Fenced(peer(1), EndReason::TimedOut);
    assert_eq!(runner.handle_change(START, fenced, &roster), Some(0));
    runner.handle_change(START, RosterChange::Cut(peer(1), EndReason::TimedOut), &roster);
    assert_eq!(runner.poll_event(), Some(MatchEvent::Vacated(peer(1), Frame(2))));
    let _ = runner.end_stall_if_relieved(START, peer(1));
    assert_eq!(tick(&mut runner), Step::Frame(2));
}

#[test]
fn a_step_without_a_push_is_a_mistake_and_a_frame_that_is_past_cannot_be_the_last() {
    let (mut runner, _) = started(&[]);
    assert!(runner.step(START).is_err());
    assert_eq!([(); 2].map(|()| tick(&mut runner)), [Step::Frame(0), Step::Frame(1)]);
    assert!(runner.finish(Frame(0)).is_err() && runner.finish(Frame(1)).is_ok());
    assert_eq!(runner.poll_event(), Some(MatchEvent::Finished(2)));
}

#[test]
fn no_frame_is_stepped_while_a_repair_is_awaited() {
    let (mut runner, _) = started(&[]);
    runner.set_awaits_repair(START, true);
    assert_eq!(tick(&mut runner), Step::NotReady);
    runner.set_awaits_repair(START, false);
    assert_eq!(tick(&mut runner), Step::Frame(0));
}
