//! Which views a correct leader may issue after a given one.

use crate::common::ids::{PeerId, Peers, Seats};
use crate::format::wire::roster::{MemberEntry, RosterStage, View, Vote};

/// What a member knows when it is sent a later view.
pub struct ViewValidator<'a> {
    pub me: PeerId,
    /// All of the match's seats.
    pub seats: Seats,
    pub view: &'a View,
    pub vote: &'a Vote,
    /// It has voted `set` in this epoch, so the leader may change the stage.
    pub has_voted_set: bool,
    /// The other members that it has not fenced.
    pub live: Peers,
    /// Whether members pass views on in the lobby too.
    pub has_migration: bool,
}

impl ViewValidator<'_> {
    pub fn may_follow(&self, from: PeerId, new: &View) -> bool {
        self.is_valid(new) && self.fits(from, new)
    }

    fn is_valid(&self, new: &View) -> bool {
        let old = self.view;
        let present = |view: &View, peer| view.members().find(|it| it.id() == peer).copied();
        let is_as_before =
            |peer| present(new, peer).is_some_and(|it| Some(it) == present(old, peer));
        // A lobby's views are not waited for, so a member may miss those about its next leader.
        let may_lead = new.leader == old.leader
            || old.rejoining_forwarder() == Some(new.leader)
            || old.leader != self.me && !self.live.contains(old.leader)
            || self.has_migration && present(new, old.leader).is_none();
        is_as_before(self.me)
            && is_as_before(new.leader)
            && may_lead
            && (old.epoch == 0 || (new.rules, new.party) == (old.rules, old.party))
            && new.entries.iter().flatten().all(|entry| self.seats.covers(entry.member.seats))
    }

    fn fits(&self, from: PeerId, new: &View) -> bool {
        let old = self.view;
        // Until its first view, a guest does not know how many matches there have been.
        let is_same_match = new.match_number == old.match_number || old.epoch == 0;
        let is_next = new.epoch == old.epoch + 1;
        let we_enter = |view: &View| view.learner().is_some_and(|it| it.member.id() == self.me);
        let is_plain = |entry: &MemberEntry| !(entry.is_learner || entry.held || entry.forwards);
        match (old.stage, new.stage) {
            (RosterStage::Lobby, RosterStage::Lobby) => {
                (from == old.leader || self.has_migration)
                    && is_same_match
                    && new.entries.iter().flatten().all(is_plain)
            }
            (RosterStage::Lobby, RosterStage::Match(_)) if we_enter(new) => old.epoch == 0,
            (RosterStage::Lobby, RosterStage::Match(_)) => {
                is_next
                    && self.has_voted_set
                    && old.match_number.checked_add(1) == Some(new.match_number)
                    && new.entries.iter().flatten().all(|it| it.gone.is_none() && is_plain(it))
                    && new.members().eq(old.members())
            }
            (RosterStage::Match(_), RosterStage::Match(_)) => {
                // Nothing waits for a learner, so it may miss a view.
                let is_idle_learner = we_enter(old) && we_enter(new);
                (new.stage, new.match_number) == (old.stage, old.match_number)
                    && (is_idle_learner || is_next && self.has_only_agreed_changes(new))
            }
            (RosterStage::Match(_), RosterStage::Lobby) => {
                (from == new.leader || self.has_migration)
                    && is_same_match
                    && self.has_voted_set
                    && new.entries.iter().flatten().all(is_plain)
            }
        }
    }

    /// In a match, a view cuts those whom we have fenced, stops holding seats, lists one learner in
    /// place of those that are gone, or gives a vote to one that we have welcomed.
    fn has_only_agreed_changes(&self, new: &View) -> bool {
        let mut expected = *self.view;
        if let Some(learner) = new.learner().filter(|_| self.view.learner().is_none()) {
            if !new.rules.admit_joiners() || self.view.seats().overlaps(learner.member.seats) {
                return false;
            }
            expected.list(*learner);
        }
        expected.entries.iter().zip(&new.entries).all(|pair| match pair {
            (Some(old), Some(new)) if old.member == new.member => match (old.gone, new.gone) {
                (None, Some(_)) => !self.live.contains(old.member.id()),
                (None, None) if old.is_learner && !new.is_learner => self.vote.welcome.is_some(),
                (None, None) => (old.is_learner, old.held) == (new.is_learner, new.held),
                (Some(_), _) => old.gone == new.gone && old.held >= new.held,
            },
            (old, new) => old.is_none() && new.is_none(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::event::EndReason;
    use crate::api::rules::Rule;
    use crate::common::ids::{Frame, peer};
    use crate::session::mesh::roster::tests::{in_a_match_with, member};

    fn three_playing(rules: &[Rule]) -> View {
        *in_a_match_with(3, rules)[0].view()
    }

    fn after(view: &View, entry: MemberEntry) -> View {
        let mut next = View { epoch: view.epoch + 1, ..*view };
        next.list(entry);
        next
    }

    fn learner(index: u8) -> MemberEntry {
        MemberEntry { is_learner: true, ..MemberEntry::of(member(index)) }
    }

    /// One that has fenced nobody.
    fn follower<'a>(me: u8, view: &'a View, vote: &'a Vote) -> ViewValidator<'a> {
        let others = view.members().map(|it| it.id()).filter(|it| *it != peer(me));
        let me = peer(me);
        let seats = Seats::first(8);
        let live = others.collect();
        ViewValidator { me, seats, view, vote, has_voted_set: false, live, has_migration: false }
    }

    fn follows(me: u8, old: &View, new: &View) -> bool {
        follower(me, old, &Vote::default()).may_follow(new.leader, new)
    }

    #[test]
    fn one_learner_at_a_time_takes_free_seats_where_the_rules_allow() {
        let (open, closed) = (three_playing(&[Rule::LateJoin]), three_playing(&[]));
        let listed = after(&open, learner(3));
        assert!(follows(1, &open, &listed));
        assert!(!follows(1, &closed, &after(&closed, learner(3))));
        assert!(!follows(1, &open, &after(&open, learner(2))));
        assert!(!follows(1, &listed, &after(&listed, learner(4))));
    }

    #[test]
    fn a_learner_gets_its_vote_only_after_our_welcome() {
        let listed = after(&three_playing(&[Rule::LateJoin]), learner(3));
        let promoted = after(&listed, MemberEntry::of(member(3)));
        assert!(!follows(1, &listed, &promoted));
        let welcome = Vote { welcome: Some(Frame(9)), ..Vote::default() };
        assert!(follower(1, &listed, &welcome).may_follow(peer(0), &promoted));
    }

    #[test]
    fn only_a_learner_may_miss_a_view() {
        let listed = after(&three_playing(&[Rule::LateJoin]), learner(3));
        let later = View { epoch: listed.epoch + 2, ..listed };
        assert!(follows(3, &listed, &later) && !follows(1, &listed, &later));
    }

    #[test]
    fn seats_that_were_let_go_are_not_held_again() {
        let gone = MemberEntry { gone: Some(EndReason::TimedOut), ..MemberEntry::of(member(2)) };
        let held = after(&three_playing(&[Rule::Rejoin]), MemberEntry { held: true, ..gone });
        let released = after(&held, gone);
        assert!(follows(1, &held, &released));
        assert!(!follows(1, &released, &after(&released, MemberEntry { held: true, ..gone })));
    }

    #[test]
    fn nobody_takes_the_lead_from_a_leader_that_is_still_there() {
        let view = three_playing(&[]);
        let takeover = View { epoch: view.epoch + 1, leader: peer(1), ..view };
        assert!(!follows(0, &view, &takeover) && !follows(2, &view, &takeover));
    }
}
