//! A player's lifecycle, and how long it waits for others in each phase.

use crate::common::ids::{PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::session::mesh::members::MemberLinks;
use crate::session::mesh::roster::Roster;
use crate::session::shutdown::Shutdown;
#[derive(Clone, Copy)]
pub enum PlayerPhase {
    Created,
    Connecting {
        since: Time,
    },
    /// `since` is when the lobby began, our game became ready or data last flowed.
    Lobby {
        since: Time,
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
        since: Time,
    },
    Over(Shutdown),
}

impl PlayerPhase {
    pub fn is_catching_up(&self) -> bool {
        matches!(self, Self::CatchingUp)
    }

    pub fn is_playing(&self) -> bool {
        matches!(self, Self::Playing)
    }

    /// Whether the game steps a match's frames, or is about to.
    pub fn is_in_play(self) -> bool {
        matches!(self, Self::CatchingUp | Self::Playing)
    }

    /// The ready timeout counts from now.
    pub fn restart_timeout(&mut self, now: Time) {
        if let Self::Lobby { since } | Self::LastFrame { since } = self {
            *since = now;
        }
    }

    /// The members whose games are past the ready timeout. `None` unless that timeout applies.
    /// `is_filled` says that the next match waits for no more players.
    pub fn never_ready(
        self,
        now: Time,
        timeout: Micros,
        is_filled: bool,
        roster: &Roster,
        members: &MemberLinks,
    ) -> Option<Peers> {
        match self {
            Self::Finishing { since, .. } if now - since >= timeout => {
                Some(roster.unconfirmed().unwrap_or_default())
            }
            Self::Lobby { since } | Self::LastFrame { since } => {
                // Until its first view, a joiner may be waiting for its turn.
                let are_we_waiting = roster.our_vote().ready && roster.view().epoch > 0;
                let is_late = |peer: &PeerId| {
                    let is_awaited = if roster.in_match() {
                        !roster.is_done(*peer)
                    } else {
                        !roster.is_ready(*peer) && is_filled
                    };
                    are_we_waiting
                        && is_awaited
                        && now - since.max(members.connected_at(*peer)) >= timeout
                };
                Some(members.live_peers().iter().filter(is_late).collect())
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;
    use crate::common::ids::peer;
    use crate::net::endpoint::LinkId;
    use crate::session::mesh::roster::tests::in_a_match_with;

    #[test]
    fn a_member_that_stays_on_the_last_frame_is_late_once_the_timeout_has_passed() {
        let mut roster = in_a_match_with(2, &[]).swap_remove(0);
        roster.set_ready(true);
        let mut members = MemberLinks::new(&Config::new(2, 2));
        members.add(Time(0), peer(1), LinkId::default());
        let late =
            |phase: PlayerPhase| phase.never_ready(Time(10), Micros(10), true, &roster, &members);
        let mut phase = PlayerPhase::Lobby { since: Time(0) };
        assert_eq!(late(phase), Some(Peers::one(peer(1))));
        phase.restart_timeout(Time(1));
        assert_eq!([late(phase), late(PlayerPhase::Playing)], [Some(Peers::NONE), None]);
    }
}
