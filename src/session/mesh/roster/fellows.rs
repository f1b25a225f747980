//! Every other peer that the view lists, and the counting of them.

use std::ops::{Index, IndexMut};

use super::fellow::{Fellow, Standing};
use crate::api::event::Ending;
use crate::common::ids::{PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::MAX_PLAYERS;
use crate::format::wire::roster::Seal;

#[derive(Clone, Debug, Hash)]
pub struct Fellows(Table<PeerId, Fellow>);

impl Fellows {
    pub fn new() -> Self {
        Self(Table::new())
    }

    /// In place of any earlier holder of its seats.
    pub fn add(&mut self, peer: PeerId, entering: bool) {
        self.0.insert(peer, Fellow::new(entering));
    }

    pub fn get(&self, peer: PeerId) -> Option<&Fellow> {
        self.0.get(peer)
    }

    pub fn get_mut(&mut self, peer: PeerId) -> Option<&mut Fellow> {
        self.0.get_mut(peer)
    }

    pub fn all(&self, test: impl Fn(&Fellow) -> bool) -> bool {
        self.0.values().all(test)
    }

    pub fn those(&self, test: impl Fn(&Fellow) -> bool) -> Peers {
        self.0.iter().filter(|(_, fellow)| test(fellow)).map(|(peer, _)| peer).collect()
    }

    pub fn live(&self) -> Peers {
        self.those(Fellow::is_live)
    }

    /// Those that we have no link to yet.
    pub fn strangers(&self) -> Peers {
        self.those(|fellow| fellow.standing() == Standing::Joining)
    }

    pub fn voters(&self) -> Peers {
        self.those(Fellow::is_voter)
    }

    /// The voters that are connected, and have not said goodbye.
    pub fn active_voters(&self) -> Peers {
        self.those(|fellow| fellow.is_voter() && fellow.is_active())
    }

    /// Those that count, with us, towards the number of which a majority is needed.
    pub fn electors(&self) -> Peers {
        self.those(Fellow::is_elector)
    }

    pub fn entrant(&self) -> Option<PeerId> {
        self.live().without(self.voters()).lowest()
    }

    pub fn sealed(&self) -> Peers {
        self.seals().map(|(peer, _)| peer).collect()
    }

    /// The sealed that had a vote.
    pub fn lost(&self) -> Peers {
        self.sealed().without(self.those(Fellow::is_entering))
    }

    pub fn seals(&self) -> impl Iterator<Item = (PeerId, Seal)> + Clone {
        self.0.iter().filter_map(|(peer, fellow)| Some((peer, fellow.seal_in_force()?)))
    }

    pub fn is_duel(&self) -> bool {
        self.electors().len() == 1
    }

    pub fn is_majority(&self, count: usize) -> bool {
        2 * count > 1 + self.electors().len()
    }

    /// This leader, or whoever the goodbyes since have named.
    pub fn chief(&self, leader: PeerId) -> PeerId {
        let heirs = std::iter::successors(Some(leader), |it| self.get(*it)?.heir());
        heirs.take(MAX_PLAYERS as usize).last().unwrap_or(leader)
    }

    pub fn ending_of(&self, peer: PeerId) -> Option<Ending> {
        self.get(peer)?.ending(peer)
    }

    /// Whether a majority accuses this peer, or in a duel we do.
    pub fn is_outvoted(&self, peer: PeerId, epoch: u32) -> bool {
        let accuses = |fellow: &Fellow| {
            fellow.is_voter() && fellow.vote_in(epoch).is_some_and(|it| it.accused.contains(peer))
        };
        let (others, we_do) = (self.those(accuses).len(), self[peer].grievance().is_some());
        others > 0 && self.is_majority(others + usize::from(we_do)) || we_do && self.is_duel()
    }

    /// Whether the voters have all sealed the same logs as we have, at the same lengths.
    pub fn agree_on_seals(&self, epoch: u32) -> bool {
        let length = |(peer, seal): (PeerId, Seal)| (peer, seal.held);
        let agrees = |fellow: &Fellow| {
            let theirs = fellow.vote_in(epoch).filter(|_| fellow.is_active());
            theirs.is_some_and(|vote| vote.sealed().map(length).eq(self.seals().map(length)))
        };
        self.all(|fellow| !fellow.is_voter() || agrees(fellow))
    }

    pub fn owe_votes(&mut self) {
        self.0.values_mut().for_each(Fellow::owe_vote);
    }

    /// A seal may outlast a stage, but the log that it measured does not.
    pub fn forget_logs(&mut self) {
        self.0.values_mut().for_each(|fellow| fellow.hold(0));
    }
}

impl Index<PeerId> for Fellows {
    type Output = Fellow;

    fn index(&self, peer: PeerId) -> &Fellow {
        &self.0[peer]
    }
}

impl IndexMut<PeerId> for Fellows {
    fn index_mut(&mut self, peer: PeerId) -> &mut Fellow {
        &mut self.0[peer]
    }
}
