//! Who leads, who may go on and which view is due, under the host's rules. It changes nothing.

use super::peer_state::PeerState;
use super::peer_states::PeerStates;
use crate::api::event::{EndReason, Ending};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Peers};
use crate::format::wire::roster::{MemberEntry, RejoinKind, RosterStage, View, Vote};

/// A read-only view of what one member knows of all members.
#[derive(Clone, Copy)]
pub struct Votes<'a> {
    pub me: Option<PeerId>,
    pub view: &'a View,
    pub vote: &'a Vote,
    pub peer_states: &'a PeerStates,
}

impl<'a> Votes<'a> {
    pub fn in_match(self) -> bool {
        self.view.stage != RosterStage::Lobby
    }

    pub fn is_learner(self) -> bool {
        self.view.learner().is_some_and(|it| Some(it.member.id()) == self.me)
    }

    /// Whether the leader's side plays on after a split. Then another peer becomes the leader only
    /// if this one leaves cleanly.
    pub fn has_leader_quorum(self) -> bool {
        self.view.rules.has(Rule::LeadersQuorum)
    }

    /// In a lobby that outlives its leader, dropping a member takes a vote as it does in a match.
    pub fn votes_on_fences(self) -> bool {
        self.in_match() || self.view.rules.has(Rule::Migration)
    }

    /// Whether the match stands still for a member that is coming back.
    pub fn waits_for_rejoins(self) -> bool {
        self.view.rules.has(Rule::WaitForRejoin) || self.peer_states.is_duel()
    }

    /// A live member's vote, if that is about our view.
    pub fn vote_of(self, peer: PeerId) -> Option<&'a Vote> {
        self.peer_states.get(peer)?.vote_in(self.view.epoch)
    }

    pub fn acting_leader(self) -> PeerId {
        self.peer_states.acting_leader(self.view.leader)
    }

    /// Who leads once the `lost` are fenced: the acting leader, or else under the majority rule the
    /// lowest voter.
    pub fn leader_without(self, lost: Peers) -> Option<PeerId> {
        let us: Peers = self.me.filter(|_| !self.is_learner()).into_iter().collect();
        let voters = (self.peer_states.voters() | us).without(lost);
        let successor = voters.lowest().filter(|_| !self.has_leader_quorum());
        Some(self.acting_leader())
            .filter(|acting_leader| voters.contains(*acting_leader))
            .or(successor)
    }

    pub fn leads(self) -> bool {
        self.me.is_some() && self.leader_without(Peers::NONE) == self.me
    }

    /// Why we have lost a leader that nobody can replace, if we have.
    pub fn leader_loss(self) -> Option<Ending> {
        if self.votes_on_fences() {
            self.peer_states.ending_of(self.acting_leader()).filter(|_| self.has_leader_quorum())
        } else {
            self.peer_states.ending_of(self.view.leader)
        }
    }

    pub fn is_outnumbered_without(self, lost: Peers) -> bool {
        if !self.in_match() || self.has_leader_quorum() {
            return self.is_too_few_for_a_lobby(lost);
        }
        !self.is_quorum(self.peer_states.active_voters().without(lost).len() + self.tickets())
    }

    /// Whether we and this many others are enough to play on.
    fn is_quorum(self, others: usize) -> bool {
        others > 0 && self.peer_states.is_majority(1 + others)
    }

    /// How many fenced electors count for our side, because their tickets have come here.
    pub fn tickets(self) -> usize {
        // A learner that we have welcomed may have its vote by now, and be with the other side.
        if self.vote.welcome.is_some() { 0 } else { self.peer_states.rejoining().len() }
    }

    /// A lobby may have a single member. Its leader wins a tie, since the other side then gives up.
    fn is_too_few_for_a_lobby(self, lost: Peers) -> bool {
        let kept = 1 + self.peer_states.voters().without(lost).len();
        let electors = 1 + self.peer_states.electors().len();
        let casting_vote = usize::from(self.me == Some(self.view.leader));
        !self.has_leader_quorum() && 2 * kept + casting_vote <= electors
    }

    /// Whether those that remain may go on without the fenced members.
    pub fn has_quorum(self) -> bool {
        self.peer_states.lost().is_empty() || !self.is_outnumbered_without(Peers::NONE)
    }

    /// What to end with, when too few are left for a lobby.
    pub fn loss(self) -> Option<Ending> {
        let first = self.peer_states.ending_of(self.peer_states.fenced().lowest()?);
        self.peer_states.ending_of(self.view.leader).or(first)
    }

    /// The voters that could yet give the match another length than we do, or play on without us.
    pub fn unconfirmed(self, length: u32) -> Peers {
        // With nobody left to agree with, no view will cut those that have left.
        let is_alone = self.peer_states.voters().is_empty();
        let unconfirmed = self.peer_states.peers_where(|it| {
            let has_no_say = it.is_gone() || it.is_learner() || is_alone && it.has_left(self.me);
            !has_no_say && !it.has_confirmed(length)
        });
        if self.view.min_voters == 0 {
            return unconfirmed;
        }
        // Those that a provisional cut has dropped may be the ones that play on.
        let held = self.view.entries.iter().flatten().filter(|entry| entry.held);
        let lacks_finish =
            |peer: &PeerId| self.peer_states.get(*peer).is_none_or(|it| !it.has_confirmed(length));
        unconfirmed | held.map(|entry| entry.member.id()).filter(lacks_finish).collect()
    }

    pub fn is_held(self, peer: PeerId) -> bool {
        self.view.entry(peer).is_some_and(|entry| entry.held)
    }

    pub fn ending_if_alone(self, awaited: Peers) -> Option<Ending> {
        let lost = self.peer_states.lost();
        let is_alone = self.peer_states.voters().is_empty() && !self.has_quorum();
        // A held seat has no input left to play either.
        let has_no_input = |peer: &PeerId| lost.contains(*peer) || self.is_held(*peer);
        let last = awaited.iter().find(has_no_input).filter(|_| is_alone)?;
        self.peer_states.ending_of(if lost.contains(last) { last } else { lost.lowest()? })
    }

    /// Why the match ends, if we have kicked the rejoining peer that it waited for and may not play
    /// alone.
    fn last_partner_kicked(self) -> Option<Ending> {
        let mut kicked = self.peer_states.fences().filter(|(_, it)| it.reason == EndReason::Kicked);
        let (peer, _) = kicked.find(|(peer, _)| self.is_held(*peer))?;
        self.peer_states.ending_of(peer).filter(|_| self.is_outnumbered_without(Peers::NONE))
    }

    /// Whether we lead a match, and every voter has adopted our view and fenced nobody.
    pub fn may_amend(self) -> bool {
        self.me == Some(self.view.leader)
            && self.in_match()
            && self.peer_states.fenced().is_empty()
            && self.peer_states.voters().iter().all(|peer| self.is_in_sync(peer))
    }

    pub fn all_welcome(self) -> bool {
        self.may_amend()
            && self.vote.welcome.is_some()
            && self.peer_states.voters().iter().all(|peer| self.welcomes(peer))
    }

    /// The learner, if it is for us to give it its vote now.
    fn learner_to_promote(self) -> Option<PeerId> {
        // One that has fenced a member may have done so before it had that log, or any.
        let is_ready = |peer: &PeerId| self.welcomes(*peer) && self.is_in_sync(*peer);
        // Whoever fences a member drops the learner too, and as a voter that would be a second
        // loss.
        let is_safe = || self.peer_states.all(|it| it.is_stable() && it.drop_reason().is_none());
        self.peer_states.learner().filter(|it| is_ready(it) && self.all_welcome() && is_safe())
    }

    pub fn all_are_set(self) -> bool {
        let is_set = |peer| self.vote_of(peer).is_some_and(|vote| vote.set);
        self.vote.set && self.peer_states.live().iter().all(is_set)
    }

    fn is_in_sync(self, peer: PeerId) -> bool {
        self.vote_of(peer).is_some_and(|vote| vote.fenced().next().is_none())
    }

    fn welcomes(self, peer: PeerId) -> bool {
        self.vote_of(peer).is_some_and(|vote| vote.welcome.is_some())
    }

    /// Whether a member's game has fetched its own ticket, so that any former one is void.
    pub fn has_fetched_ticket(self, peer: PeerId) -> bool {
        self.view.entry(peer).is_some_and(|entry| entry.renewed)
            || self.me == Some(peer) && self.vote.has_ticket
            || self.peer_states.get(peer).is_some_and(PeerState::has_ticket)
    }

    /// On the leader: the view that is due, if any is, or why we end in its place.
    pub fn due_view(self) -> Option<Result<View, Ending>> {
        if let Some(learner) = self.learner_to_promote() {
            return Some(Ok(self.view_promoting(learner)));
        } else if let Some(view) = self.view_confirming_cut() {
            return Some(Ok(view));
        }
        let has_fences = !self.peer_states.fenced().is_empty();
        let (stage, ending) = if !self.votes_on_fences() {
            has_fences.then_some((RosterStage::Lobby, None))?
        } else if has_fences && !self.peer_states.agree_on_fences(self.view.epoch) {
            // Even a finished match waits, since what one lacks may be an earlier finish.
            return None;
        } else if has_fences && self.has_quorum() {
            (self.view.stage, self.last_partner_kicked())
        } else if self.in_match() && self.all_are_set() {
            // Any side may close a match, but where lobbies outlive their leaders only one goes on.
            let is_minority =
                self.view.rules.has(Rule::Migration) && self.is_too_few_for_a_lobby(Peers::NONE);
            (RosterStage::Lobby, self.loss().filter(|_| is_minority))
        } else {
            return None;
        };
        Some(ending.map_or_else(|| Ok(self.view_without_the_fenced(stage)), Err))
    }

    /// Our next view, before anything in it changes.
    pub fn next_view(self) -> View {
        let leader = self.me.expect("only a member leads");
        let mut view = View { epoch: self.view.epoch.saturating_add(1), leader, ..*self.view };
        for entry in view.entries.iter_mut().flatten() {
            let peer = entry.member.id();
            entry.renewed = entry.former != 0 && self.has_fetched_ticket(peer);
            entry.is_expected |= self.peer_states.get(peer).is_some_and(|it| it.rejoin().is_some());
        }
        view
    }

    fn view_promoting(self, learner: PeerId) -> View {
        let mut view = self.next_view();
        let entry = *view.entry(learner).expect("a learner is listed");
        view.list(MemberEntry { is_learner: false, held: false, forwards: false, ..entry });
        if entry.forwards {
            view.leader = learner;
        }
        view
    }

    /// The view that ends a provisional cut, once there are enough voters. Each has adopted our last
    /// view by then, so none still has a ticket that the other side would take.
    fn view_confirming_cut(self) -> Option<View> {
        let has_enough = self.view.members().count() >= self.view.min_voters.into();
        if self.view.min_voters == 0
            || !has_enough
            || self.view.learner().is_some()
            || !self.may_amend()
        {
            return None;
        }
        let mut view = View { min_voters: 0, ..self.next_view() };
        for entry in view.entries.iter_mut().flatten() {
            entry.held &= self.is_worth_waiting_for(entry);
        }
        Some(view)
    }

    /// Whether an entry's seats stay held once its provisional cut stands.
    fn is_worth_waiting_for(self, entry: &MemberEntry) -> bool {
        let waits =
            self.view.rules.has(Rule::WaitForRejoin) && entry.gone != Some(EndReason::Kicked);
        entry.forwards || waits && (entry.is_expected || entry.is_learner)
    }

    /// The majority that a cut leaves to be made up by rejoins, or 0 if the voters are one by
    /// themselves. Between two there is no other side that could play on.
    fn min_voters_after_cut(self) -> u8 {
        let has_majority = self.is_quorum(self.peer_states.active_voters().len());
        if has_majority
            || self.tickets() == 0
            || self.peer_states.is_duel()
            || self.has_leader_quorum()
        {
            return 0;
        }
        let electors = 1 + self.peer_states.electors().len();
        (electors / 2 + 1) as u8
    }

    fn view_without_the_fenced(self, stage: RosterStage) -> View {
        let mut view = View { stage, ..self.next_view() };
        let waits = self.waits_for_rejoins();
        view.min_voters = match stage {
            RosterStage::Lobby => 0,
            RosterStage::Match(_) => view.min_voters.max(self.min_voters_after_cut()),
        };
        for entry in view.entries.iter_mut().flatten() {
            if let Some(state) = self.peer_states.get(entry.member.id())
                && let Some(fence) = state.current_fence()
            {
                entry.gone = Some(fence.reason);
                if !entry.is_learner {
                    entry.forwards = fence.rejoin == Some(RejoinKind::Forwarder);
                    entry.held =
                        entry.forwards || waits && fence.rejoin.is_some() || view.min_voters > 0;
                }
                entry.held &= fence.reason != EndReason::Kicked || view.min_voters > 0;
            }
            if stage == RosterStage::Lobby {
                entry.is_learner = false;
                entry.held = false;
            }
            entry.forwards &= entry.held;
        }
        view
    }
}
