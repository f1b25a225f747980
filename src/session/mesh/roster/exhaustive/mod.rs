//! The roster alone, under every order of messages, faults and timeouts.
//!
//! A machine is a roster with a minimal session around it. Each has written one last byte of log,
//! which only one other holds. Links are queues, and a scenario's faults may strike at any moment,
//! in any order. The search checks in every state that cuts agree, that an epoch has one view, that
//! no honest view is rejected and that two sides never both go on, and wherever nothing more can
//! happen that nobody is left waiting.
//!
//! Where there are too many orders, the search follows one fair order, and every other that departs
//! from it at most a few times. A failure prints the steps that led to it.

mod display;
mod interner;
mod join_coordinator;
mod joins;
mod leaders;
mod losses;
mod machine;
mod search;

use crate::api::rules::Rule;
use crate::common::ids::{Set, SmallId};
use crate::format::wire::roster::Member;

const MOST_MACHINES: usize = 6;
const MOST_PEERS: usize = 4;

/// A founder's is its peer id. Newcomers have the next ones, in the order of the scenario's faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct MachineId(u8);

type Machines = Set<MachineId>;

impl SmallId for MachineId {
    fn from_index(index: u8) -> Self {
        Self(index)
    }

    fn index(self) -> usize {
        self.0.into()
    }
}

impl MachineId {
    fn token(self) -> u64 {
        u64::from(self.0) + 1
    }

    fn of(member: &Member) -> Self {
        Self(member.token as u8 - 1)
    }
}

/// Numbers and sets are of machines, unless they are said to be peer ids.
#[derive(Clone, Copy, Debug)]
enum InjectedFault {
    Crash(u8),
    Leave(u8),
    /// The host kicks whoever has this peer id.
    Kick(u8),
    /// Nothing passes from the first set to the second.
    Mute(u16, u16),
    /// Nothing passes between these and the rest.
    Split(u16),
    /// Once any link is down, all come back.
    Heal,
    /// A new machine calls with the ticket of this founder, which may still be up.
    Return(u8),
    /// This machine crashes, and a new machine calls with the ticket that it had then.
    Restart(u8),
    /// A new machine asks for the seat of this peer id.
    Join(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum InitialStage {
    /// No game wants a match.
    IdleLobby,
    /// Every game wants the first match.
    Lobby,
    Match,
    /// Every game has finished the match, so the roster closes it and starts the next.
    Finish,
}

#[derive(Clone, Copy)]
struct Scenario {
    founders: u8,
    rules: &'static [Rule],
    start: InitialStage,
    /// How often an order may depart from the fair one.
    detours: Option<u8>,
    faults: &'static [InjectedFault],
}

impl Scenario {
    /// In a match, under the default rules, in every order.
    fn of(founders: u8, faults: &'static [InjectedFault]) -> Self {
        Self { founders, rules: &[], start: InitialStage::Match, detours: None, faults }
    }

    fn under(self, rules: &'static [Rule]) -> Self {
        Self { rules, ..self }
    }

    fn detours(self, detours: u8) -> Self {
        Self { detours: Some(detours), ..self }
    }

    fn from(self, start: InitialStage) -> Self {
        Self { start, ..self }
    }

    fn at_the_finish(self) -> Self {
        self.from(InitialStage::Finish)
    }

    /// The machine that the fault at this index brings, if it brings one.
    fn newcomer(&self, fault: usize) -> MachineId {
        let brings_one = |it: &&InjectedFault| {
            matches!(
                it,
                InjectedFault::Return(_) | InjectedFault::Restart(_) | InjectedFault::Join(_)
            )
        };
        MachineId(self.founders + self.faults[..fault].iter().filter(brings_one).count() as u8)
    }

    fn machines(&self) -> Machines {
        Machines::first(self.newcomer(self.faults.len()).0.into())
    }

    /// Searches, and checks every set of machines that can be left once all faults have struck.
    #[track_caller]
    fn leaves(self, expected: &[u16]) {
        // Emulators would take minutes, and the roster does not depend on the platform.
        if std::env::var_os("FRAMELOCK_EMULATED").is_some()
            && self.faults.len() + self.machines().len() > 4
        {
            return;
        }
        assert_eq!(search::outcomes(self), expected);
    }
}
