//! What a member concludes from the votes, goodbyes and timeouts that it knows of: whom to fence,
//! which view to issue, and when to give up.

use super::Roster;
use super::disputes::DisputeOutcome;
use super::votes::Votes;
use crate::api::event::{EndReason, Ending};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Peers, SmallId};
use crate::common::units::Time;
use crate::format::wire::roster::{Fence, Vote};

impl Roster {
    /// Each step waits until the session has acted on the changes of those before.
    pub(super) fn evaluate(&mut self, now: Time) {
        if self.is_learner() {
            self.give_up_without_leader();
        } else {
            self.follow_fences();
            if self.changes.is_empty() {
                self.evaluate_accusations(now);
            }
            if self.changes.is_empty() {
                self.drop_learner();
            }
            if self.changes.is_empty() {
                self.lead(now);
            }
            if self.changes.is_empty() {
                self.settle_disputes(now);
            }
        }
        let mut vote = Vote { accused: self.arbiter.accused(), fences: [None; _], ..self.vote };
        for (peer, fence) in self.peer_states.fences() {
            vote.fences[peer.index()] = Some(fence);
        }
        self.update_vote(vote);
    }

    /// A learner has no vote and depends on the leader, so it gives up if the leader is lost.
    fn give_up_without_leader(&mut self) {
        let leader = self.view.leader;
        if !self.peer_states[leader].is_active() || self.peer_states[leader].drop_reason().is_some()
        {
            self.give_up(Ending { reason: EndReason::JoinInterrupted, peer: self.me });
        }
    }

    fn follow_fences(&mut self) {
        if !self.in_match() {
            // There is no log to wait for.
            for peer in self.live().iter() {
                self.handle_drained(peer);
            }
        }
        let acting_leader = self.votes().acting_leader();
        let has_leader_quorum = self.has_rule(Rule::LeadersQuorum);
        if let Some(ending) = self.votes().leader_loss() {
            return self.give_up(ending);
        } else if !self.votes().votes_on_fences() && !self.votes().leads() {
            return;
        }
        for voter in self.live().iter() {
            let Some(&vote) =
                self.votes().vote_of(voter).filter(|vote| vote.fenced().next().is_some())
            else {
                continue;
            };
            let is_accepted = self.voters().contains(voter);
            let counts = |(peer, fence): &(PeerId, Fence)| {
                is_accepted
                    && *peer != voter
                    && !(has_leader_quorum && *peer == acting_leader && !fence.departed)
            };
            for (peer, fence) in vote.fenced().filter(counts) {
                self.fence(peer, fence.reason);
                let Some(state) = self.peer_states.get_mut(peer) else { continue };
                if fence.departed {
                    state.mark_departed(fence.successor);
                }
                if let Some(kind) = fence.rejoin {
                    state.expect_rejoin(kind);
                }
            }
        }
    }

    fn evaluate_accusations(&mut self, now: Time) {
        let acting_leader = self.votes().acting_leader();
        let has_leader_quorum = self.has_rule(Rule::LeadersQuorum);
        // In the lobby, whoever leads judges the rest alone.
        let judges_alone = self.votes().leads() && (has_leader_quorum || !self.in_match());
        let goes_to_a_vote = |peer| {
            self.in_match()
                || self.votes().votes_on_fences() && self.leader_without(Peers::NONE) == Some(peer)
        };
        let voted_on: Peers = self.voters().iter().filter(|peer| goes_to_a_vote(*peer)).collect();
        for peer in self.live().iter() {
            let drop_reason = self.peer_states[peer].drop_reason();
            if peer == acting_leader && (has_leader_quorum || !self.votes().votes_on_fences()) {
                if let Some(reason) = drop_reason {
                    return self.give_up(Ending::new(reason, peer));
                }
            } else if let Some(reason) = drop_reason.filter(|reason| {
                judges_alone
                    || self.peer_states[peer].is_learner()
                    || !voted_on.contains(peer) && *reason == EndReason::ProtocolViolation
            }) {
                self.fence(peer, reason);
            } else if voted_on.contains(peer)
                && self.peer_states.is_outvoted(peer, self.view.epoch, self.votes().tickets())
            {
                self.fence(peer, drop_reason.unwrap_or(EndReason::TimedOut));
            }
        }
        self.arbiter.accuse(
            now,
            self.peer_states.peers_where(|state| state.drop_reason().is_some()) & voted_on,
        );
    }

    /// Fences the learner if the leader is fenced, or if it may hold logs already: it has no vote
    /// on where they are cut.
    fn drop_learner(&mut self) {
        let fenced = self.peer_states.fenced();
        let must_go =
            fenced.contains(self.view.leader) || !fenced.is_empty() && self.vote.welcome.is_some();
        if let Some(learner) = self.learner().filter(|_| must_go) {
            self.fence(learner, EndReason::JoinInterrupted);
        }
    }

    /// Issues the next view, if we lead and one is due. Starts and learners wait for the session.
    fn lead(&mut self, now: Time) {
        if !self.votes().leads() {
            return;
        } else if !self.in_match() && self.me != Some(self.view.leader) {
            // Only the old leader could have introduced them.
            for peer in self.peer_states.unconnected().iter() {
                self.fence(peer, EndReason::TimedOut);
            }
        }
        // The session acts on a fence before any view that follows from it.
        match self.votes().due_view().filter(|_| self.changes.is_empty()) {
            Some(Ok(view)) => {
                self.adopt(now, &view);
                if Some(view.leader) != self.me {
                    // We have handed the lead back, and nobody else has this view to send.
                    self.adopted_at = Time::LONG_AGO;
                }
            }
            Some(Err(ending)) => self.give_up(ending),
            None => {}
        }
    }

    fn settle_disputes(&mut self, now: Time) {
        let Self { me, ref view, ref vote, ref peer_states, .. } = *self;
        match self.arbiter.review(now, Votes { me, view, vote, peer_states }) {
            Some(DisputeOutcome::GiveUp(ending)) => self.give_up(ending),
            Some(DisputeOutcome::Fence(loser)) => self.fence(loser, EndReason::NoMajority),
            None => {}
        }
    }
}
