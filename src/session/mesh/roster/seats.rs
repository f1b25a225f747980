//! What the view says about seats, and about who hosts.

use super::Roster;
use crate::EndReason;
use crate::common::ids::Seat;
use crate::format::wire::roster::Member;
use crate::session::mesh::roster::{MemberEntry, MemberStatus, PeerId, Rule, Seats};

impl Roster {
    /// The peer with the host's powers. A later leader has them only if the rules migrate them; it
    /// otherwise just counts the votes.
    pub fn host(&self) -> PeerId {
        let leader = self.view().leader;
        let only_counts = self.me() == Some(leader) && !self.view().rules.migrate_host();
        self.view().rejoining_forwarder().unwrap_or(if only_counts { PeerId::HOST } else { leader })
    }

    fn entries(&self) -> impl Iterator<Item = &MemberEntry> {
        self.view().entries.iter().flatten()
    }

    /// The peer that holds a seat or, if it has gone, last did.
    pub fn last_holder(&self, seat: Seat) -> Option<PeerId> {
        Some(self.entries().find(|entry| entry.member.seats.contains(seat))?.member.id())
    }

    /// The peer with this token, whether or not it has gone.
    pub fn entry_with_token(&self, token: u64) -> Option<&MemberEntry> {
        self.entries().find(|entry| entry.member.token == token)
    }

    /// The members' seats, and those that are kept for dropped players to rejoin.
    pub fn taken_seats(&self, is_reserved: impl Fn(&Member) -> bool) -> Seats {
        let may_rejoin = |entry: &MemberEntry| {
            let was_dropped = !matches!(entry.gone, Some(EndReason::Left | EndReason::Kicked));
            let has_ticket = !entry.is_learner || entry.former != 0;
            self.in_match()
                && self.has_rule(Rule::Rejoin)
                && was_dropped
                && has_ticket
                && is_reserved(&entry.member)
        };
        let taken = self.entries().filter(|it| it.gone.is_none() || it.held || may_rejoin(it));
        taken.fold(Seats::NONE, |seats, entry| seats | entry.member.seats)
    }

    /// Whether a match could not go on without this peer, because there is no third.
    pub fn is_only_opponent(&self, peer: PeerId) -> bool {
        if self.has_rule(Rule::LeadersQuorum) {
            false
        } else if self.voters().is_empty() {
            self.is_held(peer)
        } else {
            self.is_duel()
                && self.voters().contains(peer)
                && self.status(peer) == Some(MemberStatus::Active)
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::common::ids::{Seats, peer, seat};
    use crate::session::mesh::roster::tests::in_a_match_with;

    #[test]
    fn every_member_sees_the_same_host_and_seats() {
        for roster in in_a_match_with(3, &[]) {
            assert_eq!(roster.host(), peer(0));
            assert_eq!(roster.taken_seats(|_| true), Seats::first(3));
            assert_eq!(roster.last_holder(seat(2)), Some(peer(2)));
        }
    }

    #[test]
    fn only_a_match_of_two_depends_on_one_opponent() {
        let depends = |count| in_a_match_with(count, &[])[0].is_only_opponent(peer(1));
        assert_eq!([2, 3].map(depends), [true, false]);
    }
}
