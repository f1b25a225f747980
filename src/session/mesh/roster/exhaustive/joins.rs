//! Returns and late joins. A newcomer's bit follows those of the founders.

use super::InjectedFault::*;
use super::Scenario;
use crate::api::rules::Rule;

const REJOIN: &[Rule] = &[Rule::Rejoin];
const WAIT: &[Rule] = &[Rule::Rejoin, Rule::WaitForRejoin];
const LATE: &[Rule] = &[Rule::LateJoin];
const BOTH: &[Rule] = &[Rule::Rejoin, Rule::LateJoin];

#[test]
fn a_returner_replaces_its_old_session_in_a_duel() {
    Scenario::of(2, &[Return(1)]).under(REJOIN).leaves(&[0b101]);
    // The ticket may come after the wait is over.
    Scenario::of(2, &[Return(1), Crash(1)]).under(REJOIN).leaves(&[0, 0b101]);
    Scenario::of(2, &[Return(0), Crash(0)]).under(REJOIN).leaves(&[0, 0b110]);
    Scenario::of(2, &[Return(1), Split(0b010)]).under(REJOIN).leaves(&[0, 0b101]);
    Scenario::of(2, &[Return(0), Split(0b001)]).under(REJOIN).leaves(&[0, 0b110]);
    Scenario::of(2, &[Return(0), Split(0b001), Heal]).under(REJOIN).leaves(&[0, 0b110]);
    Scenario::of(2, &[Return(1), Split(0b001)]).under(REJOIN).leaves(&[0]);
}

#[test]
fn a_duel_ends_if_its_return_fails() {
    Scenario::of(2, &[Return(1), Crash(2)]).under(REJOIN).leaves(&[0, 0b011]);
    Scenario::of(2, &[Return(1), Leave(2)]).under(REJOIN).leaves(&[0, 0b011]);
    Scenario::of(2, &[Return(1), Crash(0)]).under(REJOIN).leaves(&[0]);
    Scenario::of(2, &[Return(1), Leave(0)]).under(REJOIN).leaves(&[0]);
    Scenario::of(2, &[Return(1), Kick(1)]).under(REJOIN).leaves(&[0]);
}

#[test]
fn one_of_three_returns_whether_or_not_the_others_wait() {
    Scenario::of(3, &[Return(2), Crash(2)]).under(REJOIN).detours(3).leaves(&[0b1011]);
    Scenario::of(3, &[Return(0), Crash(0)]).under(REJOIN).detours(3).leaves(&[0b1110]);
    Scenario::of(3, &[Return(0), Split(0b0001)]).under(REJOIN).detours(3).leaves(&[0b1110]);
    Scenario::of(3, &[Return(2), Crash(3)]).under(REJOIN).detours(3).leaves(&[0b0011, 0b0111]);
    Scenario::of(3, &[Return(2), Crash(2)]).under(WAIT).detours(3).leaves(&[0b1011]);
    Scenario::of(3, &[Return(0), Crash(0)]).under(WAIT).detours(3).leaves(&[0b1110]);
    Scenario::of(3, &[Return(0), Split(0b0001)]).under(WAIT).detours(3).leaves(&[0b1110]);
    Scenario::of(3, &[Return(2), Crash(3)]).under(WAIT).detours(3).leaves(&[0b0011, 0b0111]);
}

#[test]
fn a_late_join_into_a_duel_may_be_cut_short_at_any_point() {
    Scenario::of(2, &[Join(2)]).under(LATE).leaves(&[0b111]);
    Scenario::of(2, &[Join(2), Crash(0)]).under(LATE).leaves(&[0, 0b110]);
    Scenario::of(2, &[Join(2), Crash(1)]).under(LATE).leaves(&[0, 0b101]);
    Scenario::of(2, &[Join(2), Crash(2)]).under(LATE).leaves(&[0b011]);
    Scenario::of(2, &[Join(2), Leave(0)]).under(LATE).leaves(&[0, 0b110]);
    Scenario::of(2, &[Join(2), Leave(1)]).under(LATE).leaves(&[0, 0b101]);
    Scenario::of(2, &[Join(2), Leave(2)]).under(LATE).leaves(&[0b011]);
    Scenario::of(2, &[Join(2), Kick(1)]).under(LATE).leaves(&[0, 0b101]);
    Scenario::of(2, &[Join(2), Kick(2)]).under(LATE).leaves(&[0b011, 0b111]);
    Scenario::of(2, &[Join(2), Split(0b001)]).under(LATE).leaves(&[0, 0b110]);
    Scenario::of(2, &[Join(2), Split(0b010)]).under(LATE).leaves(&[0, 0b101]);
    Scenario::of(2, &[Join(2), Split(0b100)]).under(LATE).leaves(&[0b011]);
}

#[test]
fn three_play_on_whoever_is_lost_during_a_join() {
    // All end if the leader's last view gives a vote to a learner that a member has just dropped.
    Scenario::of(3, &[Join(3), Crash(0)]).under(LATE).detours(2).leaves(&[0, 0b0110, 0b1110]);
    Scenario::of(3, &[Join(3), Crash(1)]).under(LATE).detours(2).leaves(&[0b0101, 0b1101]);
    Scenario::of(3, &[Join(3), Crash(3)]).under(LATE).detours(2).leaves(&[0b0111]);
    Scenario::of(3, &[Join(3), Leave(0)]).under(LATE).detours(1).leaves(&[0, 0b0110, 0b1110]);
    Scenario::of(3, &[Join(3), Leave(1)]).under(LATE).detours(1).leaves(&[0b0101, 0b1101]);
    Scenario::of(3, &[Join(3), Leave(3)]).under(LATE).detours(1).leaves(&[0b0111]);
    Scenario::of(3, &[Join(3), Kick(1)]).under(LATE).detours(1).leaves(&[0b0101, 0b1101]);
    Scenario::of(3, &[Join(3), Kick(3)]).under(LATE).detours(1).leaves(&[0b0111, 0b1111]);
    Scenario::of(3, &[Join(3), Split(0b0001)]).under(LATE).detours(2).leaves(&[0, 0b0110, 0b1110]);
    Scenario::of(3, &[Join(3), Split(0b0010)]).under(LATE).detours(2).leaves(&[0b0101, 0b1101]);
    Scenario::of(3, &[Join(3), Split(0b1000)]).under(LATE).detours(2).leaves(&[0b0111]);
    Scenario::of(3, &[Join(3), Split(0b1001)]).under(LATE).detours(2).leaves(&[0, 0b0110]);
    Scenario::of(3, &[Join(3), Mute(0b1000, 0b0010)])
        .under(LATE)
        .detours(1)
        .leaves(&[0b0111, 0b1101]);
}

#[test]
fn a_ticket_may_come_during_a_vote_or_a_change_of_leader() {
    Scenario::of(3, &[Return(2), Crash(0)]).under(REJOIN).detours(2).leaves(&[0, 0b0110, 0b1010]);
    Scenario::of(3, &[Return(2), Leave(0)]).under(WAIT).detours(2).leaves(&[0, 0b0110, 0b1010]);
    Scenario::of(3, &[Return(1), Leave(0)]).under(REJOIN).detours(2).leaves(&[0, 0b0110, 0b1100]);
    Scenario::of(3, &[Return(0), Leave(1)]).under(REJOIN).detours(2).leaves(&[0, 0b0101, 0b1100]);
    Scenario::of(3, &[Restart(2), Split(0b0001)]).under(REJOIN).detours(2).leaves(&[0, 0b1010]);
    Scenario::of(3, &[Restart(1), Split(0b0110), Leave(2)])
        .under(REJOIN)
        .detours(1)
        .leaves(&[0, 0b1001]);
    Scenario::of(4, &[Return(3), Crash(0)])
        .under(WAIT)
        .detours(0)
        .leaves(&[0, 0b00110, 0b01110, 0b10110]);
    Scenario::of(4, &[Return(0), Crash(2)]).under(REJOIN).detours(0).leaves(&[0b01010, 0b11010]);
    Scenario::of(4, &[Return(3), Leave(0)])
        .under(WAIT)
        .detours(0)
        .leaves(&[0, 0b00110, 0b01110, 0b10110]);
}

#[test]
fn a_ticket_and_a_learner_do_not_make_two_sides() {
    Scenario::of(2, &[Join(2), Restart(0), Split(0b0101)])
        .under(BOTH)
        .detours(1)
        .leaves(&[0, 0b1010]);
    Scenario::of(2, &[Join(2), Restart(1), Split(0b0110)])
        .under(BOTH)
        .detours(1)
        .leaves(&[0, 0b1001]);
    Scenario::of(3, &[Restart(0), Kick(2), Split(0b0001)])
        .under(REJOIN)
        .detours(1)
        .leaves(&[0, 0b1010, 0b1110]);
}

#[test]
fn joiners_take_turns_and_a_second_session_replaces_the_first() {
    Scenario::of(2, &[Join(2), Join(3)]).under(LATE).detours(2).leaves(&[0b1111]);
    // A ticket ends a duel whose learner has been welcomed, since that may side with the old
    // session.
    Scenario::of(2, &[Join(2), Return(1)]).under(BOTH).detours(2).leaves(&[0, 0b1001, 0b1101]);
    Scenario::of(2, &[Return(1), Return(1)]).under(REJOIN).detours(2).leaves(&[0b0101, 0b1001]);
    Scenario::of(3, &[Return(2), Return(2)]).under(WAIT).detours(0).leaves(&[0b01011, 0b10011]);
    Scenario::of(3, &[Join(3), Return(0)]).under(BOTH).detours(0).leaves(&[0b10110, 0b11110]);
}

#[test]
fn a_split_may_heal_at_any_point_of_a_join() {
    Scenario::of(2, &[Join(2), Split(0b010), Heal])
        .under(LATE)
        .detours(1)
        .leaves(&[0, 0b011, 0b101, 0b111]);
    Scenario::of(2, &[Join(2), Split(0b001), Heal])
        .under(LATE)
        .detours(1)
        .leaves(&[0, 0b011, 0b101, 0b110, 0b111]);
    Scenario::of(3, &[Restart(2), Split(0b1001), Heal])
        .under(WAIT)
        .detours(0)
        .leaves(&[0, 0b1001, 0b1010, 0b1011]);
}

#[test]
fn rejoins_make_up_a_majority_that_has_crashed() {
    Scenario::of(3, &[Restart(1), Restart(2)]).under(WAIT).detours(1).leaves(&[0, 0b11001]);
    Scenario::of(3, &[Restart(0), Restart(1)])
        .under(REJOIN)
        .detours(1)
        .leaves(&[0, 0b01100, 0b10100, 0b11000, 0b11100]);
    Scenario::of(3, &[Crash(0), Restart(1)]).under(WAIT).detours(2).leaves(&[0, 0b1100]);
    Scenario::of(4, &[Restart(2), Restart(3)])
        .under(WAIT)
        .detours(0)
        .leaves(&[0b010011, 0b100011, 0b110011]);
    Scenario::of(4, &[Crash(0), Restart(1)])
        .under(REJOIN)
        .detours(1)
        .leaves(&[0, 0b01100, 0b11100]);
}

#[test]
fn a_rejoin_without_a_majority_does_not_make_two_sides() {
    // Machine 2 may have played on with machine 1 before it crashes.
    Scenario::of(3, &[Split(0b1001), Restart(2)]).under(REJOIN).detours(3).leaves(&[0, 0b1001]);
    Scenario::of(3, &[Split(0b1010), Restart(0)]).under(WAIT).detours(3).leaves(&[0, 0b1010]);
    Scenario::of(3, &[Split(0b0001), Heal, Restart(2)])
        .under(REJOIN)
        .detours(1)
        .leaves(&[0, 0b0011, 0b1001, 0b1010, 0b1011]);
    Scenario::of(3, &[Mute(0b0001, 0b0010), Restart(2)])
        .under(REJOIN)
        .detours(2)
        .leaves(&[0, 0b1001, 0b1010]);
    // One ticket, tried on both sides.
    Scenario::of(3, &[Split(0b01001), Restart(2), Restart(3)])
        .under(REJOIN)
        .detours(0)
        .leaves(&[0, 0b10010]);
    Scenario::of(4, &[Split(0b10011), Restart(2)])
        .under(REJOIN)
        .detours(1)
        .leaves(&[0, 0b00011, 0b10011]);
    Scenario::of(4, &[Split(0b10011), Return(2)])
        .under(WAIT)
        .detours(1)
        .leaves(&[0, 0b00011, 0b10011]);
}
