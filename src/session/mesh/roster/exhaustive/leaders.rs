//! The leader's quorum, and a lobby that outlives its leader.

use super::InjectedFault::*;
use super::{InitialStage, Scenario};
use crate::api::rules::Rule;

const LEADERS: &[Rule] = &[Rule::LeadersQuorum];
const OPEN: &[Rule] = &[Rule::LeadersQuorum, Rule::Rejoin, Rule::LateJoin];
const MIGRATION: &[Rule] = &[Rule::Migration];
const BOTH: &[Rule] = &[Rule::Migration, Rule::LeadersQuorum];

#[test]
fn the_leaders_side_plays_on_and_a_silent_leader_ends_the_others() {
    Scenario::of(3, &[Crash(0)]).under(LEADERS).leaves(&[0]);
    Scenario::of(3, &[Crash(1)]).under(LEADERS).leaves(&[0b101]);
    Scenario::of(3, &[Split(0b001)]).under(LEADERS).leaves(&[0b001]);
    Scenario::of(3, &[Split(0b100)]).under(LEADERS).leaves(&[0b011]);
    Scenario::of(3, &[Split(0b001), Heal]).under(LEADERS).leaves(&[0b001, 0b011, 0b101, 0b111]);
    Scenario::of(3, &[Mute(0b010, 0b100)]).under(LEADERS).leaves(&[0b011]);
    Scenario::of(3, &[Mute(0b001, 0b010)]).under(LEADERS).leaves(&[0b101]);
    Scenario::of(4, &[Split(0b0011)]).under(LEADERS).detours(2).leaves(&[0b0011]);
}

#[test]
fn only_a_goodbye_passes_the_leaders_quorum_on() {
    // A goodbye may be lost, and whoever misses it takes the leader for silent.
    Scenario::of(3, &[Leave(0)]).under(LEADERS).leaves(&[0, 0b010, 0b110]);
    Scenario::of(3, &[Leave(0), Split(0b010)]).under(LEADERS).leaves(&[0, 0b010, 0b100]);
    Scenario::of(3, &[Leave(0), Split(0b100)]).under(LEADERS).leaves(&[0, 0b010]);
    Scenario::of(3, &[Leave(0), Crash(1)]).under(LEADERS).leaves(&[0, 0b100]);
    Scenario::of(3, &[Leave(0), Leave(1)]).under(LEADERS).leaves(&[0, 0b100]);
    Scenario::of(4, &[Leave(0), Split(0b0011)]).under(LEADERS).detours(1).leaves(&[0, 0b0010]);
    Scenario::of(4, &[Leave(0), Leave(1)])
        .under(LEADERS)
        .detours(1)
        .leaves(&[0, 0b0100, 0b1000, 0b1100]);
    Scenario::of(4, &[Leave(0), Leave(1), Split(0b0100)])
        .under(LEADERS)
        .detours(1)
        .leaves(&[0, 0b0100, 0b1000]);
}

#[test]
fn joins_go_by_the_leaders_quorum_too() {
    Scenario::of(2, &[Return(1), Split(0b010)]).under(OPEN).leaves(&[0b101]);
    Scenario::of(2, &[Return(0), Split(0b001)]).under(OPEN).leaves(&[0b001]);
    Scenario::of(2, &[Return(0), Leave(0)]).under(OPEN).leaves(&[0, 0b010, 0b110]);
    Scenario::of(2, &[Join(2), Leave(0)]).under(OPEN).leaves(&[0, 0b010, 0b110]);
    Scenario::of(2, &[Join(2), Split(0b010)]).under(OPEN).leaves(&[0b001, 0b101]);
    Scenario::of(3, &[Return(1), Leave(0)])
        .under(OPEN)
        .detours(2)
        .leaves(&[0, 0b0010, 0b0100, 0b0110, 0b1000, 0b1100]);
    Scenario::of(3, &[Return(2), Leave(0)]).under(OPEN).detours(2).leaves(&[0, 0b0010, 0b1010]);
}

#[test]
fn a_majority_of_a_lobby_outlives_its_leader() {
    Scenario::of(2, &[Leave(0)]).under(MIGRATION).from(InitialStage::IdleLobby).leaves(&[0, 0b10]);
    Scenario::of(2, &[Split(0b01)]).under(MIGRATION).from(InitialStage::IdleLobby).leaves(&[0b01]);
    Scenario::of(3, &[Crash(0)]).under(MIGRATION).from(InitialStage::IdleLobby).leaves(&[0b110]);
    Scenario::of(3, &[Leave(0)]).under(MIGRATION).from(InitialStage::IdleLobby).leaves(&[0b110]);
    Scenario::of(3, &[Split(0b001)])
        .under(MIGRATION)
        .from(InitialStage::IdleLobby)
        .leaves(&[0b110]);
    Scenario::of(3, &[Split(0b001), Heal])
        .under(MIGRATION)
        .from(InitialStage::IdleLobby)
        .leaves(&[0, 0b001, 0b011, 0b101, 0b110, 0b111]);
    Scenario::of(3, &[Leave(0), Split(0b010)])
        .under(MIGRATION)
        .from(InitialStage::IdleLobby)
        .leaves(&[0, 0b010, 0b100]);
    Scenario::of(3, &[Kick(2), Split(0b001)])
        .under(MIGRATION)
        .from(InitialStage::IdleLobby)
        .leaves(&[0, 0b001, 0b110]);
    Scenario::of(3, &[Mute(0b010, 0b100)])
        .under(MIGRATION)
        .from(InitialStage::IdleLobby)
        .leaves(&[0b111]);
    Scenario::of(4, &[Split(0b0011)])
        .under(MIGRATION)
        .detours(2)
        .from(InitialStage::IdleLobby)
        .leaves(&[0b0011]);
    Scenario::of(4, &[Kick(3), Crash(0)])
        .under(MIGRATION)
        .detours(1)
        .from(InitialStage::IdleLobby)
        .leaves(&[0, 0b0110, 0b1110]);
}

#[test]
fn a_lobby_may_lose_its_leader_as_the_match_starts() {
    Scenario::of(2, &[Split(0b01)]).under(MIGRATION).from(InitialStage::Lobby).leaves(&[0, 0b01]);
    Scenario::of(3, &[Crash(0)]).under(MIGRATION).from(InitialStage::Lobby).leaves(&[0b110]);
    Scenario::of(3, &[Leave(0)])
        .under(MIGRATION)
        .detours(3)
        .from(InitialStage::Lobby)
        .leaves(&[0b110]);
    Scenario::of(3, &[Split(0b001)])
        .under(MIGRATION)
        .detours(3)
        .from(InitialStage::Lobby)
        .leaves(&[0b110]);
    Scenario::of(3, &[Split(0b100)])
        .under(MIGRATION)
        .detours(3)
        .from(InitialStage::Lobby)
        .leaves(&[0b011]);
    Scenario::of(4, &[Split(0b0011)])
        .under(MIGRATION)
        .detours(1)
        .from(InitialStage::Lobby)
        .leaves(&[0, 0b0011]);
}

#[test]
fn a_lobby_may_lose_its_leader_as_the_match_closes() {
    Scenario::of(3, &[Kick(2), Split(0b001)])
        .under(MIGRATION)
        .detours(2)
        .at_the_finish()
        .leaves(&[0, 0b001, 0b110]);
    Scenario::of(3, &[Leave(0), Split(0b010)])
        .under(MIGRATION)
        .detours(2)
        .at_the_finish()
        .leaves(&[0, 0b010, 0b100]);
    Scenario::of(2, &[Leave(0)]).under(MIGRATION).at_the_finish().leaves(&[0, 0b10]);
    Scenario::of(2, &[Split(0b01)]).under(MIGRATION).at_the_finish().leaves(&[0, 0b01]);
    Scenario::of(3, &[Crash(0)]).under(MIGRATION).detours(3).at_the_finish().leaves(&[0b110]);
    Scenario::of(3, &[Leave(0)]).under(MIGRATION).detours(3).at_the_finish().leaves(&[0b110]);
    Scenario::of(3, &[Split(0b001)]).under(MIGRATION).detours(3).at_the_finish().leaves(&[0b110]);
    Scenario::of(3, &[Split(0b100)]).under(MIGRATION).detours(3).at_the_finish().leaves(&[0b011]);
    Scenario::of(4, &[Split(0b0011)])
        .under(MIGRATION)
        .detours(1)
        .at_the_finish()
        .leaves(&[0, 0b0011]);
}

#[test]
fn a_lobby_under_the_leaders_quorum_passes_on_only_by_a_goodbye() {
    Scenario::of(3, &[Leave(0)])
        .under(BOTH)
        .detours(2)
        .from(InitialStage::Lobby)
        .leaves(&[0, 0b010, 0b110]);
    Scenario::of(3, &[Split(0b001)])
        .under(BOTH)
        .detours(2)
        .from(InitialStage::Lobby)
        .leaves(&[0b001]);
    Scenario::of(3, &[Leave(0), Split(0b010)])
        .under(BOTH)
        .detours(2)
        .from(InitialStage::Lobby)
        .leaves(&[0, 0b010, 0b100]);
    Scenario::of(3, &[Leave(0)]).under(BOTH).detours(2).at_the_finish().leaves(&[0, 0b010, 0b110]);
    Scenario::of(3, &[Split(0b001)]).under(BOTH).detours(2).at_the_finish().leaves(&[0b001]);
    Scenario::of(3, &[Leave(0), Split(0b010)])
        .under(BOTH)
        .detours(2)
        .at_the_finish()
        .leaves(&[0, 0b010, 0b100]);
}
