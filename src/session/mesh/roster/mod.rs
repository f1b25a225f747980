//! Membership, in the lobby and in the match; docs/protocol.md has it in full.
//!
//! The *leader* issues a [`View`] of the members, one epoch after another. Each member tells every
//! other its own state, in a [`Vote`]. To start, close or cut a match, the leader needs the votes
//! of all that remain. In the lobby there is nothing to agree on, so there it decides alone.
//!
//! To drop a member, the others *fence* it: they take nothing more from it, for good, and whoever
//! hears of a fence does the same. They pass on what they hold of its log until all hold the same.
//! Nobody can then get more, so that *cut* stands whoever drops next. A cut takes a majority, and a
//! member that has fenced one side of a split cannot vote with it, so two sides never both go on.
//!
//! A peer that joins a running match is listed as a *learner*, which has no vote. Once it has
//! nearly caught up, every member *welcomes* it, and once it has caught up, a view gives it its
//! vote. So the voters grow by one at a time, and any majority before shares a member with any
//! majority after.
//!
//! A fenced member whose ticket has come counts towards the majority, unless the ticket shows that
//! it had fenced us. A cut that needs such votes is *provisional*: it holds every seat, so nobody
//! steps beyond it until enough of those players have their vote again.

mod disputes;
mod evaluation;
#[cfg(test)]
mod exhaustive;
mod peer_state;
mod peer_states;
mod rejoins;
mod seats;
#[cfg(test)]
pub mod tests;
mod ticket;
mod view_change;
mod view_validation;
mod votes;

use std::collections::VecDeque;

use disputes::AccusationArbiter;
pub use peer_state::MemberStatus;
use peer_state::PeerState;
use peer_states::PeerStates;
use votes::Votes;

use crate::api::event::{EndReason, Ending};
use crate::api::rules::{Rule, Rules};
use crate::common::ids::{Frame, PeerId, Peers, Seats, SmallId};
use crate::common::units::{MAX_PLAYERS, Micros, Time};
use crate::format::wire::Malformed;
use crate::format::wire::roster::{MatchStart, Member, MemberEntry, RosterStage, View, Vote};

/// How long an accusation may stand without a majority before the leader settles it.
const DISPUTE_TIMEOUT: Micros = Micros::from_ms(3000);
/// The leader's view has usually reached everyone by then. If not, the others forward it.
const PASS_ON_AFTER: Micros = Micros::from_ms(500);

/// Something that the session must act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RosterChange {
    Joined(Member),
    /// Its game has become ready.
    Ready(PeerId),
    /// Take nothing more from it, tell it why, and in a match answer with `handle_held`.
    Fenced(PeerId, EndReason),
    /// A fenced member's log ends where we hold it. Unless the view holds its seats, the match goes
    /// on without it.
    Cut(PeerId, EndReason),
    /// A fenced member is gone from the lobby.
    Removed(PeerId, EndReason),
    /// The match waits no longer for the seats of a member that was cut.
    Released(PeerId),
    /// A learner, which may be us, has its vote.
    Promoted(PeerId),
    /// The view has a new leader.
    LeaderChanged(PeerId),
    Started(MatchStart),
    /// We are listed as the learner of a match that had this start.
    BecameLearner(MatchStart),
    /// Every member is done with the match.
    Closed,
    /// We cannot go on.
    Out(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "a message lives on the stack, for one call")]
pub enum RosterMessage {
    View(View),
    Vote(Vote),
}

#[derive(Clone, Debug, Hash)]
pub struct Roster {
    /// All of the match's seats.
    seats: Seats,
    /// `None` until we hold a seat.
    me: Option<PeerId>,
    view: View,
    adopted_at: Time,
    /// The first epoch in which we had a vote.
    voter_since: u32,
    peer_states: PeerStates,
    vote: Vote,
    /// We have voted `set` in this epoch, so the leader may change the stage.
    has_voted_set: bool,
    arbiter: AccusationArbiter,
    changes: VecDeque<RosterChange>,
}

impl Roster {
    pub fn new(seats: Seats, ready: bool) -> Self {
        Self {
            seats,
            me: None,
            view: View {
                epoch: 0,
                leader: PeerId::HOST,
                match_number: 0,
                stage: RosterStage::Lobby,
                rules: Rules::default(),
                party: 0,
                min_voters: 0,
                entries: [None; _],
            },
            adopted_at: Time::LONG_AGO,
            voter_since: 0,
            peer_states: PeerStates::new(),
            vote: Vote { ready, ..Vote::default() },
            has_voted_set: false,
            arbiter: AccusationArbiter::new(),
            changes: VecDeque::with_capacity(4 * MAX_PLAYERS as usize),
        }
    }

    /// Creates a roster with us as its only member and its leader.
    pub fn create(&mut self, now: Time, me: Member, rules: Rules) {
        self.view.rules = rules;
        self.view.party = if rules.has(Rule::Rejoin) { me.token } else { 0 };
        self.enter(now, me, me);
    }

    /// The leader has let us in. Its first view will say who else is there.
    pub fn enter(&mut self, now: Time, me: Member, leader: Member) {
        assert!(self.me.is_none(), "a session enters one roster");
        self.me = Some(me.id());
        let mut view = View { leader: leader.id(), ..self.view };
        for member in [me, leader] {
            view.list(MemberEntry::of(member));
        }
        self.view.leader = view.leader;
        self.adopt(now, &view);
    }

    pub fn me(&self) -> Option<PeerId> {
        self.me
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    pub fn in_match(&self) -> bool {
        self.votes().in_match()
    }

    pub fn has_rule(&self, rule: Rule) -> bool {
        self.view.rules.has(rule)
    }

    /// Whether we are catching up, and have no vote yet.
    pub fn is_learner(&self) -> bool {
        self.votes().is_learner()
    }

    /// Another member that is catching up, unless we have fenced it.
    pub fn learner(&self) -> Option<PeerId> {
        self.peer_states.learner()
    }

    pub fn status(&self, peer: PeerId) -> Option<MemberStatus> {
        self.peer_states.get(peer).map(PeerState::status)
    }

    /// The other members that we still listen to, or will once they are connected.
    pub fn live(&self) -> Peers {
        self.peer_states.live()
    }

    /// The live members that have a vote.
    pub fn voters(&self) -> Peers {
        self.peer_states.voters()
    }

    /// Whether a member has been sent the present view.
    pub fn has_sent_view(&self, peer: PeerId) -> bool {
        self.peer_states[peer].has_been_sent(self.view.epoch)
    }

    /// Why a peer is fenced or gone: the reason in its goodbye, if it sent one.
    pub fn ending_of(&self, peer: PeerId) -> Option<Ending> {
        self.peer_states.ending_of(peer)
    }

    pub fn our_vote(&self) -> &Vote {
        &self.vote
    }

    /// Whether another member's game wants the next match.
    pub fn is_ready(&self, peer: PeerId) -> bool {
        self.peer_states.get(peer).is_some_and(PeerState::is_ready)
    }

    /// Whether another member's game is done with the match's last frame.
    pub fn is_done(&self, peer: PeerId) -> bool {
        self.peer_states.get(peer).is_some_and(PeerState::is_done)
    }

    /// Whether nobody is accused, leaving or fenced.
    pub fn is_stable(&self) -> bool {
        self.arbiter.accused().is_empty() && self.peer_states.all(PeerState::is_stable)
    }

    /// With one other elector there is nobody to agree with, and losing it ends the match.
    pub fn is_duel(&self) -> bool {
        self.peer_states.is_duel()
    }

    /// Whether we and the live members would be too few to go on without `lost`.
    pub fn is_outnumbered_without(&self, lost: Peers) -> bool {
        self.votes().is_outnumbered_without(lost)
    }

    /// For each fenced member, how much of its log `peer` says that it holds.
    pub fn held_by(&self, peer: PeerId) -> impl Iterator<Item = (PeerId, u64)> {
        let fences = self.votes().vote_of(peer).into_iter().flat_map(Vote::fenced);
        fences.map(|(fenced, fence)| (fenced, fence.held))
    }

    pub fn set_ready(&mut self, ready: bool) {
        self.update_vote(Vote { ready, ..self.vote });
    }

    /// We have stepped to the finish of a match of this length.
    pub fn declare_finished(&mut self, length: u32) {
        self.update_vote(Vote { finished: Some(length), ..self.vote });
    }

    /// The members that have yet to confirm our finish. `None` until we have declared one.
    pub fn unconfirmed(&self) -> Option<Peers> {
        self.vote.finished.map(|length| self.votes().unconfirmed(length))
    }

    /// Our game is done with the match's last frame.
    pub fn declare_done(&mut self) {
        self.update_vote(Vote { done: self.in_match(), ..self.vote });
    }

    /// Votes on whether we are ready for the next stage. A change of stage resets it. True if the
    /// vote has changed.
    pub fn declare_set(&mut self, set: bool) -> bool {
        // A match does not start with a member that we cannot play with.
        let set = set && (self.in_match() || self.peer_states.all(PeerState::can_start));
        self.has_voted_set |= set;
        let has_changed = set != self.vote.set;
        self.update_vote(Vote { set, ..self.vote });
        has_changed
    }

    /// On the leader, in the lobby: lets in a member whose seats are free once `replaced` is gone.
    pub fn admit(&mut self, now: Time, entry: MemberEntry, replaced: Option<PeerId>) {
        let member = entry.member;
        let mut view = self.votes().next_view();
        if let Some(entry) = replaced.and_then(|peer| view.entries[peer.index()].as_mut()) {
            entry.gone = Some(EndReason::TimedOut);
        }
        assert!(self.votes().leads() && !self.in_match() && !view.seats().overlaps(member.seats));
        view.list(entry);
        self.adopt(now, &view);
    }

    /// Whether we lead, and every member is set to start.
    pub fn may_start(&self) -> bool {
        self.votes().leads() && !self.in_match() && self.votes().all_are_set()
    }

    pub fn start(&mut self, now: Time, match_start: MatchStart) {
        assert!(self.may_start());
        let mut view = self.votes().next_view();
        view.stage = RosterStage::Match(match_start);
        view.match_number += 1;
        for entry in &mut view.entries {
            entry.take_if(|entry| entry.gone.is_some());
        }
        self.adopt(now, &view);
    }

    /// Who leads once these members are fenced.
    pub fn leader_without(&self, lost: Peers) -> Option<PeerId> {
        self.votes().leader_without(lost)
    }

    /// Whom our goodbye names as the next leader. Under the majority rule the others choose.
    pub fn successor(&self) -> Option<PeerId> {
        let is_ours_to_give = self.votes().has_leader_quorum() && self.votes().leads();
        self.peer_states.active_voters().lowest().filter(|_| is_ours_to_give)
    }

    /// Says that we are ready for the learner's next step, or as the learner that we have caught
    /// up. It holds until the next view.
    pub fn welcome(&mut self, next: Frame) {
        self.update_vote(Vote { welcome: self.vote.welcome.or(Some(next)), ..self.vote });
    }

    /// How far the leader had stepped when it welcomed the learner, if it has.
    pub fn leaders_welcome(&self) -> Option<Frame> {
        self.votes().vote_of(self.view.leader)?.welcome
    }

    /// Whether we lead, and every voter has welcomed the learner.
    pub fn all_welcome(&self) -> bool {
        self.votes().all_welcome()
    }

    /// Why the match cannot go on, if we are the last voter and may not play alone.
    pub fn ending_if_alone(&self, awaited: Peers) -> Option<Ending> {
        self.votes().ending_if_alone(awaited)
    }

    /// Our link to a member is up.
    pub fn handle_connected(&mut self, peer: PeerId) {
        self.peer_states[peer].connect();
    }

    /// Says why we would drop a member, or that we would not.
    pub fn accuse(&mut self, peer: PeerId, drop_reason: Option<EndReason>) {
        self.peer_states[peer].accuse(drop_reason);
    }

    /// Drops a member without waiting for a majority to accuse it. That is always safe.
    pub fn fence(&mut self, peer: PeerId, reason: EndReason) {
        if self.peer_states.get_mut(peer).is_some_and(|state| state.fence(reason)) {
            self.changes.push_back(RosterChange::Fenced(peer, reason));
        }
    }

    /// We hold this much of a fenced member's log.
    pub fn handle_held(&mut self, peer: PeerId, held: u64) {
        // A lobby has no logs, so nothing would settle a difference there.
        if self.in_match() {
            self.peer_states[peer].hold(held);
        }
    }

    /// A member has ended. In a match it is leaving until `handle_drained`.
    pub fn handle_goodbye(&mut self, from: PeerId, ending: Ending, successor: Option<PeerId>) {
        self.peer_states[from].handle_goodbye(ending, successor);
    }

    /// We have all of a leaving member's log that we are going to get from it.
    pub fn handle_drained(&mut self, peer: PeerId) {
        if let Some(reason) = self.peer_states[peer].reason_for_leaving(peer) {
            self.fence(peer, reason);
        }
    }

    /// Queues `RosterChange::Out`, after any changes that are already queued.
    pub fn give_up(&mut self, ending: Ending) {
        self.changes.push_back(RosterChange::Out(ending));
    }

    /// A live member has fenced us.
    pub fn handle_expel(&mut self, from: PeerId, reason: EndReason) {
        let has_a_say = self.voters().contains(from) && !self.has_rule(Rule::LeadersQuorum);
        if self.in_match() && (has_a_say || self.is_learner())
            || from == self.votes().acting_leader()
        {
            self.give_up(Ending { reason, peer: self.me });
        } else {
            // One of us has to go, and the leader follows the first fence that it hears of.
            self.fence(from, reason);
        }
    }

    pub fn handle_message(
        &mut self,
        now: Time,
        from: PeerId,
        message: &RosterMessage,
    ) -> Result<(), Malformed> {
        match message {
            _ if !self.peer_states[from].is_live() => {}
            RosterMessage::Vote(vote) => {
                if vote.ready && !self.peer_states[from].is_ready() {
                    self.changes.push_back(RosterChange::Ready(from));
                }
                self.peer_states[from].handle_vote(now, vote);
            }
            RosterMessage::View(view) if view.epoch <= self.view.epoch => {}
            RosterMessage::View(view) if self.may_follow(from, view) => self.adopt(now, view),
            RosterMessage::View(_) => return Err(Malformed),
        }
        Ok(())
    }

    /// The next change that follows from all that has been handled. None follows `Out`.
    pub fn poll_change(&mut self, now: Time) -> Option<RosterChange> {
        if self.changes.is_empty() {
            self.evaluate(now);
        }
        self.changes.pop_front()
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Whether the view has a new leader, and that change has yet to be polled.
    pub fn is_changing_leader(&self) -> bool {
        self.changes.iter().any(|change| matches!(change, RosterChange::LeaderChanged(_)))
    }

    /// What a connected member has yet to be told. Poll the changes first.
    pub fn poll_message(&mut self, now: Time, to: PeerId) -> Option<RosterMessage> {
        let passes_on = self.votes().votes_on_fences() && now - self.adopted_at >= PASS_ON_AFTER;
        let offers_view = passes_on || self.me == Some(self.view.leader);
        let state = self.peer_states.get_mut(to).filter(|state| state.is_active())?;
        if offers_view && state.take_pending_view(self.view.epoch) {
            return Some(RosterMessage::View(self.view));
        }
        state.take_pending_vote().then_some(RosterMessage::Vote(self.vote))
    }

    fn votes(&self) -> Votes<'_> {
        Votes { me: self.me, view: &self.view, vote: &self.vote, peer_states: &self.peer_states }
    }

    fn update_vote(&mut self, vote: Vote) {
        if vote != self.vote {
            self.vote = vote;
            self.peer_states.queue_votes();
        }
    }
}
