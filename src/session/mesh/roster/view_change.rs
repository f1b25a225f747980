//! Moving to a new view, and reporting how it differs from the last.

use super::view_validation::ViewValidator;
use super::{Change, Roster};
use crate::api::event::EndReason;
use crate::api::rules::Rule;
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::roster::{MemberEntry, Stage, View, Vote};

impl Roster {
    /// Whether a correct member could have sent this later view.
    pub(super) fn may_follow(&self, from: PeerId, new: &View) -> bool {
        let Self { seats, ref view, ref vote, has_voted_set, .. } = *self;
        let live = self.live();
        let has_migration = self.has_rule(Rule::Migration);
        self.me.is_some_and(|me| {
            ViewValidator { me, seats, view, vote, has_voted_set, live, has_migration }
                .may_follow(from, new)
        })
    }

    pub(super) fn adopt(&mut self, now: Time, view: &View) {
        let before = std::mem::replace(&mut self.view, *view);
        self.adopted_at = now;
        // Being done with a match does not depend on who else is left in it.
        let is_cut = self.in_match() && view.stage == before.stage;
        let done = self.vote.done && is_cut;
        let set = self.vote.set && is_cut;
        self.has_voted_set = set;
        let finished = self.vote.finished.filter(|_| is_cut);
        self.update_vote(Vote {
            epoch: view.epoch,
            finished,
            done,
            set,
            welcome: None,
            ..self.vote
        });

        for peer in self.peer_states.peers_where(|state| !state.is_gone()).iter() {
            let member = before.listing(peer).map(|listing| listing.member);
            match view.listing(peer).filter(|listing| Some(listing.member) == member) {
                Some(MemberEntry { gone: None, entering: false, .. }) => {
                    self.peer_states[peer].promote()
                }
                Some(MemberEntry { gone: None, .. }) => {}
                // Its seats have a new holder already. A goodbye would have come directly.
                None => self.remove_member(peer, self.peer_states[peer].likeliest_reason(peer)),
                Some(MemberEntry { gone: Some(reason), .. }) => self.remove_member(peer, *reason),
            }
        }
        if view.stage != before.stage {
            self.peer_states.forget_logs();
        }
        if view.leader != before.leader {
            self.changes.push_back(Change::Led(view.leader));
        }
        match (before.stage, view.stage) {
            (Stage::Lobby, Stage::Match(match_start)) if self.is_learner() => {
                self.changes.push_back(Change::BecameLearner(match_start))
            }
            (Stage::Match(_), Stage::Match(_)) => self.report_member_changes(&before),
            (Stage::Match(_), Stage::Lobby) => self.changes.push_back(Change::Closed),
            (Stage::Lobby, Stage::Match(match_start)) => {
                self.changes.push_back(Change::Started(match_start));
            }
            _ => {}
        }
        for member in view.members().filter(|member| Some(member.id()) != self.me) {
            if before.listing(member.id()).is_none_or(|old| old.member != *member) {
                let entering = view.learner().is_some_and(|it| it.member == *member);
                self.peer_states.add(member.id(), entering);
                self.changes.push_back(Change::Joined(*member));
            }
        }
    }

    fn report_member_changes(&mut self, before: &View) {
        for (old, new) in
            before.listings.iter().zip(&self.view.listings).filter_map(|(old, new)| old.zip(*new))
        {
            let peer = new.member.id();
            let is_the_same = old.member == new.member;
            if is_the_same && old.entering && !new.entering {
                self.changes.push_back(Change::Promoted(peer));
            } else if is_the_same && old.gone.is_some() && old.held && !new.held {
                self.changes.push_back(Change::Released(peer));
            }
        }
    }

    fn remove_member(&mut self, peer: PeerId, reason: EndReason) {
        self.fence(peer, reason);
        self.peer_states[peer].mark_gone(reason);
        let change = if self.in_match() { Change::Cut } else { Change::Removed };
        self.changes.push_back(change(peer, reason));
    }
}
