//! The state of every other peer that the view lists, and majority counts over them.

use std::ops::{Index, IndexMut};

use super::peer_state::{MemberStatus, PeerState};
use crate::api::event::Ending;
use crate::common::ids::{PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::MAX_PLAYERS;
use crate::format::wire::roster::Fence;

#[derive(Clone, Debug, Hash)]
pub struct PeerStates(Table<PeerId, PeerState>);

impl PeerStates {
    pub fn new() -> Self {
        Self(Table::new())
    }

    /// In place of any earlier holder of its seats.
    pub fn add(&mut self, peer: PeerId, is_learner: bool) {
        self.0.insert(peer, PeerState::new(is_learner));
    }

    pub fn get(&self, peer: PeerId) -> Option<&PeerState> {
        self.0.get(peer)
    }

    pub fn get_mut(&mut self, peer: PeerId) -> Option<&mut PeerState> {
        self.0.get_mut(peer)
    }

    pub fn all(&self, test: impl Fn(&PeerState) -> bool) -> bool {
        self.0.values().all(test)
    }

    pub fn peers_where(&self, test: impl Fn(&PeerState) -> bool) -> Peers {
        self.0.iter().filter(|(_, state)| test(state)).map(|(peer, _)| peer).collect()
    }

    pub fn live(&self) -> Peers {
        self.peers_where(PeerState::is_live)
    }

    /// The members that we have no link to yet.
    pub fn unconnected(&self) -> Peers {
        self.peers_where(|state| state.status() == MemberStatus::Joining)
    }

    pub fn voters(&self) -> Peers {
        self.peers_where(PeerState::is_voter)
    }

    /// The voters that are connected, and have not said goodbye.
    pub fn active_voters(&self) -> Peers {
        self.peers_where(|state| state.is_voter() && state.is_active())
    }

    /// Those that count, with us, towards the number of which a majority is needed.
    pub fn electors(&self) -> Peers {
        self.peers_where(PeerState::is_elector)
    }

    pub fn learner(&self) -> Option<PeerId> {
        self.live().without(self.voters()).lowest()
    }

    pub fn fenced(&self) -> Peers {
        self.fences().map(|(peer, _)| peer).collect()
    }

    /// The fenced members that had a vote.
    pub fn lost(&self) -> Peers {
        self.fenced().without(self.peers_where(PeerState::is_learner))
    }

    pub fn fences(&self) -> impl Iterator<Item = (PeerId, Fence)> + Clone {
        self.0.iter().filter_map(|(peer, state)| Some((peer, state.current_fence()?)))
    }

    /// The fenced electors whose tickets have come to our side.
    pub fn rejoining(&self) -> Peers {
        self.peers_where(|state| state.is_elector() && state.rejoin().is_some())
    }

    pub fn is_duel(&self) -> bool {
        self.electors().len() == 1
    }

    pub fn is_majority(&self, count: usize) -> bool {
        2 * count > 1 + self.electors().len()
    }

    /// This leader, or the last of the successors that goodbyes have named.
    pub fn acting_leader(&self, leader: PeerId) -> PeerId {
        let successors = std::iter::successors(Some(leader), |it| self.get(*it)?.successor());
        successors.take(MAX_PLAYERS as usize).last().unwrap_or(leader)
    }

    pub fn ending_of(&self, peer: PeerId) -> Option<Ending> {
        self.get(peer)?.ending(peer)
    }

    /// Whether a majority accuses this peer, or in a duel we do. Each of the `tickets` sides with the
    /// accusers.
    pub fn is_outvoted(&self, peer: PeerId, epoch: u32, tickets: usize) -> bool {
        let accuses = |state: &PeerState| {
            state.is_voter() && state.vote_in(epoch).is_some_and(|it| it.accused.contains(peer))
        };
        let we_do = self[peer].drop_reason().is_some();
        let accusers = self.peers_where(accuses).len() + usize::from(we_do);
        accusers > 0 && self.is_majority(accusers + tickets) || we_do && self.is_duel()
    }

    /// Whether the voters have all fenced the same logs as we have, at the same lengths.
    pub fn agree_on_fences(&self, epoch: u32) -> bool {
        let length = |(peer, fence): (PeerId, Fence)| (peer, fence.held);
        let agrees = |state: &PeerState| {
            let theirs = state.vote_in(epoch).filter(|_| state.is_active());
            theirs.is_some_and(|vote| vote.fenced().map(length).eq(self.fences().map(length)))
        };
        self.all(|state| !state.is_voter() || agrees(state))
    }

    pub fn queue_votes(&mut self) {
        for state in self.0.values_mut() {
            state.queue_vote();
        }
    }

    /// A fence may outlast a stage, but the log that it measured does not.
    pub fn forget_logs(&mut self) {
        for state in self.0.values_mut() {
            state.hold(0);
        }
    }
}

impl Index<PeerId> for PeerStates {
    type Output = PeerState;

    fn index(&self, peer: PeerId) -> &PeerState {
        &self.0[peer]
    }
}

impl IndexMut<PeerId> for PeerStates {
    fn index_mut(&mut self, peer: PeerId) -> &mut PeerState {
        &mut self.0[peer]
    }
}
