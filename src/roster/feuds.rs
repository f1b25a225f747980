//! Accusations that no majority shares, as when one link is broken, and who has to go for them.

use crate::ids::{PeerId, Peers, SmallId};
use crate::units::{MAX_PLAYERS, Micros, Time};

/// Whom one member would drop, and since when it has added nobody.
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

    pub fn has_stood(&self, now: Time, span: Micros) -> bool {
        now - self.since > span
    }
}

/// Every member's accusation, as the one that has to judge them knows it.
pub struct Feuds {
    judge: PeerId,
    by: [Accusation; MAX_PLAYERS as usize],
}

impl Feuds {
    pub fn new(judge: PeerId, its_own: Accusation) -> Self {
        let mut feuds = Self { judge, by: [Accusation::NONE; _] };
        feuds.add(judge, its_own);
        feuds
    }

    pub fn add(&mut self, accuser: PeerId, accusation: Accusation) {
        self.by[accuser.index()] = accusation;
    }

    /// Those of `among` that `peer` accuses, or that accuse it.
    pub fn opponents(&self, peer: PeerId, among: Peers) -> Peers {
        let accusers = among.iter().filter(|other| self.accused_by(*other).contains(peer));
        (accusers.collect::<Peers>() | self.accused_by(peer) & among).without(Peers::one(peer))
    }

    /// Who has to go, once any feud has stood for `patience`. The judge's own opponents go first.
    /// Then it is whoever has the most; of equals, an accuser; of those, the highest id.
    pub fn loser(&self, now: Time, patience: Micros, among: Peers) -> Option<PeerId> {
        let ripe = among.iter().filter(|peer| self.by[peer.index()].has_stood(now, patience));
        let parties = ripe.fold(Peers::NONE, |parties, accuser| {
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
    use crate::ids::peer;

    /// The loser among five, with peer 0 as the judge, a second after these accusations.
    fn loser(accusations: &[(u8, u16)], patience_ms: i64) -> Option<usize> {
        let mut feuds = Feuds::new(peer(0), Accusation::NONE);
        for (accuser, accused) in accusations {
            let mut accusation = Accusation::NONE;
            accusation.renew(Time(0), Peers::from_bits(*accused));
            feuds.add(peer(*accuser), accusation);
        }
        let patience = Micros::from_ms(patience_ms);
        feuds.loser(Time(1_000_000), patience, Peers::first(5)).map(PeerId::index)
    }

    #[test]
    fn nobody_goes_before_patience_runs_out() {
        assert_eq!(loser(&[(1, 0b100)], 2000), None);
    }

    #[test]
    fn the_judge_wins_its_own_feuds_whoever_began_them() {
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
    fn an_accusation_of_one_that_is_sealed_is_no_feud() {
        assert_eq!(loser(&[(1, 1 << 7)], 500), None);
    }
}
