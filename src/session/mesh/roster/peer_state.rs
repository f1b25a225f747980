//! What we know of another member, and what each of us has told the other.

use super::disputes::Accusation;
use crate::api::event::{EndReason, Ending};
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::roster::{Fence, RejoinKind, Vote};

/// A member only ever moves down this list, and may skip any of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberStatus {
    /// The view lists it, but our link to it is not up yet.
    Joining,
    Active,
    /// It has said goodbye, and the rest of its log is on its way.
    Leaving,
    /// We take nothing more from it.
    Fenced(Fence),
    /// A view has cut it from the match, or removed it from the lobby.
    Gone(EndReason),
}

#[derive(Clone, Debug, Hash)]
pub struct PeerState {
    status: MemberStatus,
    /// It is catching up, and has no vote.
    is_learner: bool,
    /// It has reconnected with its ticket, as a new session.
    rejoin: Option<RejoinKind>,
    has_ticket: bool,
    /// The length that its last vote gave the finished match. It stands even once it is fenced.
    finished: Option<u32>,
    /// Why we would drop it.
    drop_reason: Option<EndReason>,
    /// What its goodbye said.
    goodbye: Option<Ending>,
    successor: Option<PeerId>,
    vote: Option<Vote>,
    accusation: Accusation,
    /// The epoch of the last view that we sent it.
    view_sent: u32,
    vote_pending: bool,
}

impl PeerState {
    pub fn new(is_learner: bool) -> Self {
        Self {
            status: MemberStatus::Joining,
            is_learner,
            rejoin: None,
            has_ticket: false,
            finished: None,
            drop_reason: None,
            goodbye: None,
            successor: None,
            vote: None,
            accusation: Accusation::NONE,
            view_sent: 0,
            vote_pending: true,
        }
    }

    pub fn status(&self) -> MemberStatus {
        self.status
    }

    pub fn is_live(&self) -> bool {
        matches!(self.status, MemberStatus::Joining | MemberStatus::Active | MemberStatus::Leaving)
    }

    pub fn is_active(&self) -> bool {
        self.status == MemberStatus::Active
    }

    /// Whether it is live, and has a vote.
    pub fn is_voter(&self) -> bool {
        self.is_live() && !self.is_learner
    }

    pub fn is_learner(&self) -> bool {
        self.is_learner
    }

    pub fn rejoin(&self) -> Option<RejoinKind> {
        self.rejoin
    }

    pub fn has_ticket(&self) -> bool {
        self.has_ticket
    }

    pub fn successor(&self) -> Option<PeerId> {
        self.successor
    }

    pub fn has_been_sent(&self, epoch: u32) -> bool {
        self.view_sent >= epoch
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.status, MemberStatus::Gone(_))
    }

    pub fn is_stable(&self) -> bool {
        self.is_gone() || self.is_active() && self.accusation.accused.is_empty()
    }

    pub fn can_start(&self) -> bool {
        self.is_active() || self.is_gone()
    }

    /// Whether it counts towards the number of which a majority is needed.
    pub fn is_elector(&self) -> bool {
        match self.status {
            _ if self.is_learner => false,
            MemberStatus::Joining | MemberStatus::Active => true,
            MemberStatus::Fenced(fence) => !fence.departed,
            MemberStatus::Leaving | MemberStatus::Gone(_) => false,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.vote.is_some_and(|vote| vote.ready)
    }

    pub fn has_confirmed(&self, length: u32) -> bool {
        self.finished == Some(length)
    }

    /// Whether it is fenced after a goodbye that did not blame `me`.
    pub fn has_left(&self, me: Option<PeerId>) -> bool {
        self.current_fence().is_some() && self.goodbye.is_some_and(|it| it.peer != me)
    }

    pub fn is_done(&self) -> bool {
        self.vote.is_some_and(|vote| vote.done)
    }

    pub fn vote_in(&self, epoch: u32) -> Option<&Vote> {
        self.vote.as_ref().filter(|vote| vote.epoch == epoch && self.is_live())
    }

    pub fn accusation(&self) -> Accusation {
        self.accusation
    }

    pub fn drop_reason(&self) -> Option<EndReason> {
        self.drop_reason.filter(|_| self.is_active())
    }

    pub fn current_fence(&self) -> Option<Fence> {
        match self.status {
            MemberStatus::Fenced(fence) => Some(fence),
            _ => None,
        }
    }

    pub fn ending(&self, id: PeerId) -> Option<Ending> {
        match self.status {
            MemberStatus::Fenced(Fence { reason, .. }) | MemberStatus::Gone(reason) => {
                Some(self.goodbye.unwrap_or(Ending::new(reason, id)))
            }
            _ => None,
        }
    }

    /// A peer that ended because of another counts as having left. A failed join does not, since
    /// leaving gives up the seat.
    pub fn reason_for_leaving(&self, id: PeerId) -> Option<EndReason> {
        self.goodbye.map(|it| match it.reason {
            reason if it.peer == Some(id) => reason,
            reason if self.is_learner && reason != EndReason::Left => EndReason::JoinInterrupted,
            _ => EndReason::Left,
        })
    }

    pub fn likeliest_reason(&self, id: PeerId) -> EndReason {
        let fenced_for = self.current_fence().map(|fence| fence.reason);
        fenced_for.or(self.reason_for_leaving(id)).unwrap_or(EndReason::TimedOut)
    }

    pub fn connect(&mut self) {
        assert_eq!(self.status, MemberStatus::Joining, "a member connects once");
        self.status = MemberStatus::Active;
    }

    pub fn promote(&mut self) {
        self.is_learner = false;
    }

    pub fn expect_rejoin(&mut self, kind: RejoinKind) {
        self.rejoin = Some(kind);
        if let MemberStatus::Fenced(fence) = &mut self.status {
            fence.rejoin = self.rejoin;
        }
    }

    pub fn accuse(&mut self, drop_reason: Option<EndReason>) {
        self.drop_reason = drop_reason;
    }

    pub fn handle_vote(&mut self, now: Time, vote: &Vote) {
        self.accusation.renew(now, vote.accused);
        self.has_ticket |= vote.has_ticket;
        self.finished = vote.finished;
        self.vote = Some(*vote);
    }

    pub fn handle_goodbye(&mut self, ending: Ending, successor: Option<PeerId>) {
        self.goodbye.get_or_insert(ending);
        self.successor = self.successor.or(successor);
        match self.status {
            MemberStatus::Active => self.status = MemberStatus::Leaving,
            _ => self.mark_departed(successor),
        }
    }

    /// False if it was fenced before.
    pub fn fence(&mut self, reason: EndReason) -> bool {
        let was_live = self.is_live();
        if was_live {
            let departed = self.goodbye.is_some();
            self.status = MemberStatus::Fenced(Fence {
                reason,
                departed,
                successor: self.successor,
                rejoin: None,
                held: 0,
            });
            self.vote = None;
        }
        was_live
    }

    /// A fenced member turns out to have said goodbye.
    pub fn mark_departed(&mut self, successor: Option<PeerId>) {
        if let MemberStatus::Fenced(fence) = &mut self.status {
            self.successor = self.successor.or(successor);
            fence.departed = true;
            fence.successor = self.successor;
        }
    }

    pub fn hold(&mut self, held: u64) {
        if let MemberStatus::Fenced(fence) = &mut self.status {
            fence.held = held;
        }
    }

    pub fn mark_gone(&mut self, reason: EndReason) {
        assert!(!self.is_live(), "a member is fenced before it is gone");
        self.status = MemberStatus::Gone(reason);
    }

    pub fn queue_vote(&mut self) {
        self.vote_pending = self.is_live();
    }

    pub fn take_pending_vote(&mut self) -> bool {
        std::mem::take(&mut self.vote_pending)
    }

    pub fn take_pending_view(&mut self, epoch: u32) -> bool {
        let lacks = self.vote.is_none_or(|vote| vote.epoch < epoch);
        std::mem::replace(&mut self.view_sent, epoch) < epoch && lacks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    fn reason_after(
        is_learner: bool,
        reason: EndReason,
        about: Option<PeerId>,
    ) -> Option<EndReason> {
        let mut state = PeerState::new(is_learner);
        state.handle_goodbye(Ending { reason, peer: about }, None);
        state.reason_for_leaving(peer(1))
    }

    #[test]
    fn a_learner_has_left_only_if_it_chose_to() {
        let timed_out = |is_learner| reason_after(is_learner, EndReason::TimedOut, Some(peer(0)));
        assert_eq!(timed_out(false), Some(EndReason::Left));
        assert_eq!(timed_out(true), Some(EndReason::JoinInterrupted));
        assert_eq!(reason_after(true, EndReason::Left, None), Some(EndReason::Left));
    }
}
