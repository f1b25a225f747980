//! What the host allows in its matches. A peer accepts only the rules that its own config enables.

use crate::api::config::{Config, Quorum};
use crate::api::error::Error;
use crate::api::event::{Mismatch, MismatchKind};

/// Each is a bit, in the order of `NAMES`.
#[derive(Clone, Copy)]
pub enum Rule {
    Rejoin,
    WaitForRejoin,
    LateJoin,
    Migration,
    LeadersQuorum,
    Pause,
    Speed,
    Repair,
    Bans,
}

const NAMES: [&str; 9] = [
    "allow_rejoin",
    "wait_for_rejoin",
    "allow_late_join",
    "host_migration",
    "the leader's quorum",
    "allow_pause",
    "allow_speed",
    "repair_desyncs",
    "ban_kicked",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rules(pub u16);

impl Rules {
    pub fn of(config: &Config) -> Self {
        let asked = [
            (Rule::Rejoin, config.allow_rejoin),
            (Rule::WaitForRejoin, config.wait_for_rejoin),
            (Rule::LateJoin, config.allow_late_join),
            (Rule::Migration, config.host_migration),
            (Rule::LeadersQuorum, config.quorum == Quorum::Leader),
            (Rule::Pause, config.allow_pause),
            (Rule::Speed, config.allow_speed),
            (Rule::Repair, config.repair_desyncs),
            (Rule::Bans, config.ban_kicked),
        ];
        asked.into_iter().filter(|(_, on)| *on).map(|(rule, _)| rule).collect()
    }

    pub fn has(self, rule: Rule) -> bool {
        self.0 >> rule as u16 & 1 == 1
    }

    pub fn without(self, rule: Rule) -> Self {
        Self(self.0 & !(1 << rule as u16))
    }

    /// Fails if the host forbids what a game has called for, which is a pause or a change of speed.
    pub fn require(self, rule: Rule) -> Result<(), Error> {
        match rule {
            _ if self.has(rule) => Ok(()),
            Rule::Pause => Err(Error::state(
                "the host forbids pauses; set allow_pause in every player's config",
            )),
            _ => Err(Error::state(
                "the host forbids changes of speed; set allow_speed in every player's config",
            )),
        }
    }

    /// Whether anyone may come into a match that is under way.
    pub fn admit_joiners(self) -> bool {
        self.has(Rule::Rejoin) || self.has(Rule::LateJoin)
    }

    /// Whether the rules allow any control order in an input log.
    pub fn allow_orders(self) -> bool {
        self.admit_joiners()
            || self.has(Rule::Pause)
            || self.has(Rule::Speed)
            || self.has(Rule::Repair)
    }

    /// Whether a later leader takes on the host's powers, and not only the counting of votes.
    pub fn migrate_host(self) -> bool {
        self.admit_joiners() || self.has(Rule::Migration) || self.has(Rule::LeadersQuorum)
    }

    /// Checks that `asked` includes the host's rules, `self`. Both values of the mismatch are the
    /// missing rules.
    pub fn check_asked_for(self, asked: Self) -> Result<(), Mismatch> {
        // Bans need no support from a guest's game, so they are not compared.
        match self.without(Rule::Bans).0 & !asked.0 {
            0 => Ok(()),
            missing => Err(Mismatch::new(MismatchKind::Rules, missing.into(), missing.into())),
        }
    }

    pub fn name_of_first(self) -> &'static str {
        NAMES.get(self.0.trailing_zeros() as usize).unwrap_or(&"an unknown rule")
    }
}

impl FromIterator<Rule> for Rules {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self(rules.into_iter().fold(0, |bits, rule| bits | 1 << rule as u16))
    }
}
