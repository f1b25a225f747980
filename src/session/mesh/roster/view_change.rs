//! Moving to a new view, and reporting how it differs from the last.

use super::view_validation::ViewValidator;
use super::{Roster, RosterChange};
use crate::api::event::EndReason;
use crate::api::rules::Rule;
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::roster::{MemberEntry, RosterStage, View, Vote};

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
        if before.epoch == 0 || before.learner().is_some_and(|it| Some(it.member.id()) == self.me) {
            self.voter_since = view.epoch;
        }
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
            let member = before.entry(peer).map(|entry| entry.member);
            match view.entry(peer).filter(|entry| Some(entry.member) == member) {
                Some(MemberEntry { gone: None, is_learner: false, .. }) => {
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
            self.changes.push_back(RosterChange::LeaderChanged(view.leader));
        }
        match (before.stage, view.stage) {
            (RosterStage::Lobby, RosterStage::Match(match_start)) if self.is_learner() => {
                self.changes.push_back(RosterChange::BecameLearner(match_start))
            }
            (RosterStage::Match(_), RosterStage::Match(_)) => self.report_member_changes(&before),
            (RosterStage::Match(_), RosterStage::Lobby) => {
                self.changes.push_back(RosterChange::Closed)
            }
            (RosterStage::Lobby, RosterStage::Match(match_start)) => {
                self.changes.push_back(RosterChange::Started(match_start));
            }
            _ => {}
        }
        for member in view.members().filter(|member| Some(member.id()) != self.me) {
            if before.entry(member.id()).is_none_or(|old| old.member != *member) {
                let is_learner = view.learner().is_some_and(|it| it.member == *member);
                self.peer_states.add(member.id(), is_learner);
                self.changes.push_back(RosterChange::Joined(*member));
            }
        }
    }

    fn report_member_changes(&mut self, before: &View) {
        for (old, new) in
            before.entries.iter().zip(&self.view.entries).filter_map(|(old, new)| old.zip(*new))
        {
            let peer = new.member.id();
            let is_the_same = old.member == new.member;
            if is_the_same && old.is_learner && !new.is_learner {
                self.changes.push_back(RosterChange::Promoted(peer));
            } else if is_the_same && old.gone.is_some() && old.held && !new.held {
                self.changes.push_back(RosterChange::Released(peer));
            }
        }
    }

    fn remove_member(&mut self, peer: PeerId, reason: EndReason) {
        self.fence(peer, reason);
        self.peer_states[peer].mark_gone(reason);
        let change = if self.in_match() { RosterChange::Cut } else { RosterChange::Removed };
        self.changes.push_back(change(peer, reason));
    }
}
