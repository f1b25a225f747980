//! Where a player is in its life, and how long it waits there for others.

use super::parting::Parting;
use super::party::Party;
use crate::api::config::Config;
use crate::api::event::{EndReason, Ending, Mismatch};
use crate::common::ids::{PeerId, Peers};
use crate::common::units::{Micros, Time};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Created,
    Connecting {
        since: Time,
    },
    /// `ready_since` is when the lobby began, our game became ready or data last flowed.
    Lobby {
        ready_since: Time,
    },
    /// We have come to a match under way, and step through its history.
    CatchingUp,
    Playing,
    /// We have stepped the last frame, and wait for the others to confirm the finish.
    Finishing {
        since: Time,
        /// The game has got ready for the next match meanwhile.
        is_done: bool,
    },
    /// The match is finished, but the game may still be reading its last frame.
    LastFrame {
        ready_since: Time,
    },
    Over(Parting),
}

impl Phase {
    /// Whether the game steps a match's frames, or is about to.
    pub fn is_in_play(self) -> bool {
        matches!(self, Self::CatchingUp | Self::Playing)
    }

    pub fn renew_patience(&mut self, now: Time) {
        if let Self::Lobby { ready_since } | Self::LastFrame { ready_since } = self {
            *ready_since = now;
        }
    }

    /// Why to stop waiting for peers that are not here.
    pub fn check_patience(self, now: Time, party: &Party) -> Option<(Ending, Option<Mismatch>)> {
        match self {
            Self::Connecting { since } => party.door().check_patience(now - since),
            Self::Lobby { ready_since } => {
                let deserter = party.door().deserter(party.roster(), now - ready_since)?;
                Some((Ending::new(EndReason::NoAnswer, deserter), None))
            }
            _ => None,
        }
    }

    /// Between matches: the members whose games have not been ready for too long.
    pub fn never_ready(self, now: Time, party: &Party, config: &Config) -> Option<Peers> {
        let (Self::Lobby { ready_since } | Self::LastFrame { ready_since }) = self else {
            return None;
        };
        let (roster, contacts) = (party.roster(), party.contacts());
        // Until its first view, a joiner may be waiting for its turn.
        let is_waiting = roster.our_vote().ready && roster.view().epoch > 0;
        let is_late = |peer: &PeerId| {
            let is_behind = if roster.in_match() {
                !roster.is_done(*peer)
            } else {
                !roster.is_ready(*peer) && party.door().is_filled(roster)
            };
            let waited = now - ready_since.max(contacts.connected_at(*peer));
            is_behind && is_waiting && waited >= Micros::limit(config.ready_timeout)
        };
        Some(contacts.live().map(|(peer, _)| peer).filter(is_late).collect())
    }
}
