//! Accusations that no majority shares, as when one link is broken, and who has to go for them.

use super::DISPUTE_TIMEOUT;
use super::votes::Votes;
use crate::api::event::{EndReason, Ending};
use crate::common::ids::{PeerId, Peers, SmallId};
use crate::common::units::{MAX_PLAYERS, Micros, Time};

/// The peers that one member would drop, and when it last added one.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Accusation {
    pub accused: Peers,
    since: Time,
}

impl Accusation {
    pub const NONE: Self = Self { accused: Peers::NONE, since: Time::NEVER };

    pub fn renew(&mut self, now: Time, accused: Peers) {
        if accused.is_empty() {
            self.since = Time::NEVER;
        } else if !self.accused.covers(accused) {
            self.since = now;
        }
        self.accused = accused;
    }

    pub fn has_lasted(&self, now: Time, span: Micros) -> bool {
        now - self.since > span
    }
}

/// How a dispute ends.
pub enum DisputeOutcome {
    GiveUp(Ending),
    Fence(PeerId),
}

/// Keeps an accusation without a majority from stalling the match for ever.
#[derive(Clone, Debug, Hash)]
pub struct AccusationArbiter {
    ours: Accusation,
    /// Since when the members that we have no dispute with have been too few for a majority.
    outnumbered_since: Option<Time>,
}

impl AccusationArbiter {
    pub fn new() -> Self {
        Self { ours: Accusation::NONE, outnumbered_since: None }
    }

    /// Those that we would drop.
    pub fn accused(&self) -> Peers {
        self.ours.accused
    }

    pub fn accuse(&mut self, now: Time, accused: Peers) {
        self.ours.renew(now, accused);
    }

    pub fn review(&mut self, now: Time, votes: Votes<'_>) -> Option<DisputeOutcome> {
        let voters = votes.peer_states.voters();
        let since = self.outnumbered_since.take();
        let me = votes.me.filter(|_| votes.votes_on_fences())?;
        if voters.is_empty() {
            // In a match, the last one plays for as long as the others' input lasts.
            let is_over = !votes.in_match() && !votes.has_quorum();
            return votes.loss().filter(|_| is_over).map(DisputeOutcome::GiveUp);
        }
        let mut disputes = Disputes::new(me, self.ours);
        for peer in voters.iter().filter(|peer| votes.vote_of(*peer).is_some()) {
            disputes.add(peer, votes.peer_states[peer].accusation());
        }
        let everyone = voters | Peers::one(me);
        // Others accuse the leader when they cannot hear it; a guest is not to blame for that.
        let lost = if votes.leads() { disputes.opponents(me, everyone) } else { self.accused() };
        let outnumbered = votes.is_outnumbered_without(lost);
        self.outnumbered_since = outnumbered.then(|| since.unwrap_or(now));
        if self.outnumbered_since.is_some_and(|since| now - since > DISPUTE_TIMEOUT)
            || self.ours.has_lasted(now, DISPUTE_TIMEOUT * 2)
        {
            Some(DisputeOutcome::GiveUp(Ending::new(EndReason::NoMajority, me)))
        } else if votes.leads() && !outnumbered {
            disputes.loser(now, DISPUTE_TIMEOUT, everyone).map(DisputeOutcome::Fence)
        } else {
            None
        }
    }
}

/// Every member's accusation, as the one that has to judge them knows it.
struct Disputes {
    judge: PeerId,
    by: [Accusation; MAX_PLAYERS as usize],
}

impl Disputes {
    fn new(judge: PeerId, its_own: Accusation) -> Self {
        let mut disputes = Self { judge, by: [Accusation::NONE; _] };
        disputes.add(judge, its_own);
        disputes
    }

    fn add(&mut self, accuser: PeerId, accusation: Accusation) {
        self.by[accuser.index()] = accusation;
    }

    /// Those of `among` that `peer` accuses, or that accuse it.
    fn opponents(&self, peer: PeerId, among: Peers) -> Peers {
        let accusers = among.iter().filter(|other| self.accused_by(*other).contains(peer));
        (accusers.collect::<Peers>() | self.accused_by(peer) & among).without(Peers::one(peer))
    }

    /// Who has to go, once any dispute has lasted for `timeout`. The judge's own opponents go
    /// first. Then it is whoever has the most opponents; in a tie, an accuser; then the highest id.
    fn loser(&self, now: Time, timeout: Micros, among: Peers) -> Option<PeerId> {
        let timed_out = among.iter().filter(|peer| self.by[peer.index()].has_lasted(now, timeout));
        let parties = timed_out.fold(Peers::NONE, |parties, accuser| {
            let accused = (self.accused_by(accuser) & among).without(Peers::one(accuser));
            if accused.is_empty() { parties } else { parties | accused | Peers::one(accuser) }
        });
        let blame = |peer: &PeerId| {
            (self.opponents(*peer, among).len(), self.accused_by(*peer).overlaps(among))
        };
        let worst = parties.iter().max_by_key(blame)?;
        self.opponents(self.judge, among).lowest().or(Some(worst))
    }

    fn accused_by(&self, peer: PeerId) -> Peers {
        self.by[peer.index()].accused
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    /// The loser among five, with peer 0 as the judge, a second after these accusations.
    fn loser(accusations: &[(u8, u32)], timeout_ms: i64) -> Option<usize> {
        let mut disputes = Disputes::new(peer(0), Accusation::NONE);
        for (accuser, accused) in accusations {
            let mut accusation = Accusation::NONE;
            accusation.renew(Time(0), Peers::from_bits(*accused));
            disputes.add(peer(*accuser), accusation);
        }
        let timeout = Micros::from_ms(timeout_ms);
        disputes.loser(Time(1_000_000), timeout, Peers::first(5)).map(PeerId::index)
    }

    #[test]
    fn nobody_goes_before_the_timeout() {
        assert_eq!(loser(&[(1, 0b100)], 2000), None);
    }

    #[test]
    fn the_judge_wins_its_own_disputes_whoever_began_them() {
        assert_eq!(loser(&[(0, 0b10)], 500), Some(1));
        assert_eq!(loser(&[(2, 0b1), (3, 0b1)], 500), Some(2));
    }

    #[test]
    fn a_lone_accuser_goes_and_of_two_the_higher() {
        assert_eq!(loser(&[(1, 0b100)], 500), Some(1));
        assert_eq!(loser(&[(1, 0b100), (2, 0b10)], 500), Some(2));
    }

    #[test]
    fn one_that_two_cannot_hear_goes_in_place_of_both() {
        assert_eq!(loser(&[(3, 0b10), (4, 0b10)], 500), Some(1));
    }

    #[test]
    fn an_accusation_of_one_that_is_fenced_is_no_dispute() {
        assert_eq!(loser(&[(1, 1 << 7)], 500), None);
    }
}
