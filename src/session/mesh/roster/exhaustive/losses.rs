//! Losses under the default rules.

use super::InjectedFault::*;
use super::Scenario;

#[test]
fn the_others_always_survive_the_loss_of_one() {
    Scenario::of(3, &[Crash(0)]).leaves(&[0b110]);
    Scenario::of(3, &[Leave(0)]).leaves(&[0b110]);
    Scenario::of(3, &[Kick(2)]).leaves(&[0b011]);
    Scenario::of(4, &[Crash(0)]).leaves(&[0b1110]);
    Scenario::of(4, &[Crash(2)]).leaves(&[0b1011]);
    Scenario::of(4, &[Leave(0)]).detours(4).leaves(&[0b1110]);
    Scenario::of(4, &[Kick(3)]).detours(4).leaves(&[0b0111]);
}

#[test]
fn a_second_loss_at_any_point_of_the_vote_leaves_a_majority_or_nobody() {
    Scenario::of(3, &[Crash(0), Leave(2)]).leaves(&[0]);
    Scenario::of(4, &[Crash(3), Crash(0)]).leaves(&[0, 0b0110]);
    Scenario::of(4, &[Crash(3), Leave(0)]).detours(3).leaves(&[0, 0b0110]);
    Scenario::of(4, &[Kick(3), Crash(0)]).detours(2).leaves(&[0, 0b0110, 0b1110]);
}

#[test]
fn only_a_majority_outlives_a_split() {
    Scenario::of(3, &[Split(0b001)]).leaves(&[0b110]);
    Scenario::of(4, &[Split(0b0001)]).leaves(&[0b1110]);
    Scenario::of(4, &[Split(0b0011)]).leaves(&[0]);
    Scenario::of(4, &[Split(0b0011), Leave(3)]).detours(2).leaves(&[0, 0b0011]);
    Scenario::of(4, &[Split(0b0101), Leave(3), Leave(2)]).detours(0).leaves(&[0]);
}

#[test]
fn a_split_may_heal_at_any_point() {
    Scenario::of(3, &[Split(0b001), Heal]).leaves(&[0b110, 0b111]);
    Scenario::of(3, &[Split(0b100), Heal]).leaves(&[0b011, 0b111]);
    Scenario::of(3, &[Split(0b100), Kick(1), Heal]).leaves(&[0, 0b101, 0b110]);
    Scenario::of(4, &[Split(0b0011), Heal]).detours(2).leaves(&[0, 0b1111]);
}

#[test]
fn a_link_that_is_down_one_way_costs_one_peer() {
    Scenario::of(3, &[Mute(0b010, 0b001)]).leaves(&[0b101]);
    Scenario::of(3, &[Mute(0b001, 0b010)]).leaves(&[0b101]);
    Scenario::of(3, &[Mute(0b110, 0b001)]).leaves(&[0b110]);
    Scenario::of(4, &[Mute(0b0010, 0b0100)]).detours(3).leaves(&[0b1011]);
    Scenario::of(4, &[Mute(0b1110, 0b0001)]).detours(3).leaves(&[0b1110]);
}

#[test]
fn the_rematch_starts_whatever_happens_as_the_match_closes() {
    Scenario::of(3, &[Leave(2)]).at_the_finish().leaves(&[0b011]);
    Scenario::of(3, &[Crash(2)]).at_the_finish().leaves(&[0b011]);
    // The guests play on only if the host had started the rematch.
    Scenario::of(3, &[Crash(0)]).at_the_finish().leaves(&[0, 0b110]);
    Scenario::of(3, &[Split(0b100), Heal]).detours(3).at_the_finish().leaves(&[0b011, 0b111]);
    Scenario::of(4, &[Leave(3)]).detours(2).at_the_finish().leaves(&[0b0111]);
}
