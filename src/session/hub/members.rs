//! Who is there. The hub keeps the list, and each guest a copy.

use crate::api::event::{EndReason, Event};
use crate::common::ids::{PeerId, Seat};
use crate::common::table::Table;
use crate::format::wire::hub::{Health, HubMessage, MemberState};

/// How much of the list's changes one guest has been told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(u64);

#[derive(Clone, Copy)]
enum Listing {
    Here(MemberState),
    /// With a reason, unless the history tells of it.
    Gone(Option<EndReason>),
}

pub struct Members {
    /// Each with when it last changed.
    listings: Table<PeerId, (Listing, Revision)>,
    revision: Revision,
}

impl Members {
    pub fn new() -> Self {
        Self { listings: Table::new(), revision: Revision(0) }
    }

    pub fn get(&self, peer: PeerId) -> Option<&MemberState> {
        if let (Listing::Here(state), _) = self.listings.get(peer)? { Some(state) } else { None }
    }

    pub fn iter(&self) -> impl Iterator<Item = (PeerId, &MemberState)> {
        self.listings.iter().filter_map(|(peer, (listing, _))| match listing {
            Listing::Here(state) => Some((peer, state)),
            Listing::Gone(_) => None,
        })
    }

    pub fn holder(&self, seat: Seat) -> Option<(PeerId, &MemberState)> {
        self.iter().find(|(_, state)| state.seats.contains(seat))
    }

    /// Returns what a game is to be told of another peer's change.
    #[must_use]
    pub fn update(&mut self, peer: PeerId, state: MemberState) -> [Option<Event>; 3] {
        let before = self.get(peer).copied().filter(|before| before.serial == state.serial);
        if before != Some(state) {
            self.list(peer, Listing::Here(state));
        }
        let (was_ready, health) =
            before.map_or((false, Health::Fine), |it| (it.is_ready, it.health));
        let peer = peer.into();
        [
            before.is_none().then_some(Event::PeerConnected(peer)),
            (state.is_ready && !was_ready).then_some(Event::PeerReady(peer)),
            (state.health != health).then_some(match state.health {
                Health::Fine => Event::PeerResumed(peer),
                Health::Interrupted => Event::PeerInterrupted(peer),
                Health::GameLate => Event::WaitingForGame(peer),
            }),
        ]
    }

    #[must_use]
    pub fn remove(&mut self, peer: PeerId, reason: Option<EndReason>) -> Option<Event> {
        self.get(peer)?;
        self.list(peer, Listing::Gone(reason));
        reason.map(|reason| Event::PeerLeft { peer: peer.into(), reason, frame: 0 })
    }

    /// The next message for a guest that has been `told` this much.
    pub fn poll_change(&self, told: &mut Revision) -> Option<HubMessage<'static>> {
        if *told == self.revision {
            return None;
        }
        let untold = self.listings.iter().filter(|(_, (_, revision))| revision > told);
        let (peer, (listing, revision)) = untold.min_by_key(|(_, (_, revision))| *revision)?;
        *told = *revision;
        Some(match *listing {
            Listing::Here(state) => HubMessage::Member(peer, state),
            Listing::Gone(reason) => HubMessage::Gone(peer, reason),
        })
    }

    fn list(&mut self, peer: PeerId, listing: Listing) {
        self.revision.0 += 1;
        self.listings.insert(peer, (listing, self.revision));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{Seats, peer};

    #[test]
    fn a_guest_is_told_only_the_latest_of_each_peer() {
        let state = MemberState {
            serial: 1,
            seats: Seats::from_bits(2),
            user_id: 0,
            is_ready: false,
            health: Health::Fine,
        };
        let (mut members, mut told) = (Members::new(), Revision::default());
        assert_eq!(members.update(peer(1), state), [Some(Event::PeerConnected(1)), None, None]);
        let _ = members.update(peer(2), MemberState { serial: 2, ..state });
        let ready = MemberState { is_ready: true, ..state };
        assert_eq!(members.update(peer(1), ready), [None, Some(Event::PeerReady(1)), None]);
        assert_eq!(members.remove(peer(2), None), None);
        let changes = std::iter::from_fn(|| members.poll_change(&mut told));
        assert!(changes.eq([HubMessage::Member(peer(1), ready), HubMessage::Gone(peer(2), None)]));
    }
}
