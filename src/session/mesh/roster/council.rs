//! Who leads, who may go on and which view is due, under the host's rules. It changes nothing.

use super::fellow::Fellow;
use super::fellows::Fellows;
use crate::api::event::{EndReason, Ending};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Peers};
use crate::format::wire::roster::{Listing, Stage, View, Vote};

/// What one member knows of all.
#[derive(Clone, Copy)]
pub struct Council<'a> {
    pub me: Option<PeerId>,
    pub view: &'a View,
    pub vote: &'a Vote,
    pub fellows: &'a Fellows,
}

impl<'a> Council<'a> {
    pub fn in_match(self) -> bool {
        self.view.stage != Stage::Lobby
    }

    pub fn is_entering(self) -> bool {
        self.view.entrant().is_some_and(|it| Some(it.member.id()) == self.me)
    }

    /// Whether the leader's side plays on, so that only a goodbye passes the role on.
    pub fn leader_is_for_good(self) -> bool {
        self.view.rules.has(Rule::LeadersQuorum)
    }

    /// In a lobby that outlives its leader, dropping a member takes a vote as it does in a match.
    pub fn votes_on_seals(self) -> bool {
        self.in_match() || self.view.rules.has(Rule::Migration)
    }

    /// Whether the match stands still for a member that is coming back.
    pub fn waits_for_returners(self) -> bool {
        self.view.rules.has(Rule::WaitForRejoin) || self.fellows.is_duel()
    }

    /// A live member's vote, if that is about our view.
    pub fn vote_of(self, peer: PeerId) -> Option<&'a Vote> {
        self.fellows.get(peer)?.vote_in(self.view.epoch)
    }

    pub fn chief(self) -> PeerId {
        self.fellows.chief(self.view.leader)
    }

    /// Unless only a goodbye passes the role on, the lowest voter has it once the leader is sealed.
    pub fn leader_without(self, lost: Option<PeerId>) -> Option<PeerId> {
        let us: Peers = self.me.filter(|_| !self.is_entering()).into_iter().collect();
        let voters = (self.fellows.voters() | us).without(lost.into_iter().collect());
        let successor = voters.lowest().filter(|_| !self.leader_is_for_good());
        Some(self.chief()).filter(|chief| voters.contains(*chief)).or(successor)
    }

    pub fn leads(self) -> bool {
        self.me.is_some() && self.leader_without(None) == self.me
    }

    /// Why we have lost a leader that nobody can replace, if we have.
    pub fn bereavement(self) -> Option<Ending> {
        if self.votes_on_seals() {
            self.fellows.ending_of(self.chief()).filter(|_| self.leader_is_for_good())
        } else {
            self.fellows.ending_of(self.view.leader)
        }
    }

    pub fn is_outnumbered_without(self, lost: Peers) -> bool {
        if !self.in_match() || self.leader_is_for_good() {
            return self.is_too_few_for_a_lobby(lost);
        }
        let others = self.fellows.active_voters().without(lost).len();
        others == 0 || !self.fellows.is_majority(1 + others)
    }

    /// A lobby may be one peer's. Its leader wins a tie, since the other side then gives up.
    fn is_too_few_for_a_lobby(self, lost: Peers) -> bool {
        let kept = 1 + self.fellows.voters().without(lost).len();
        let electors = 1 + self.fellows.electors().len();
        let casting_vote = usize::from(self.me == Some(self.view.leader));
        !self.leader_is_for_good() && 2 * kept + casting_vote <= electors
    }

    /// Whether those that remain may go on without the sealed.
    pub fn has_quorum(self) -> bool {
        let (fellows, lost) = (self.fellows, self.fellows.lost());
        // An entrant that we have welcomed may have its vote by now, and be with the other side.
        let is_coming_back = fellows.is_duel()
            && self.vote.welcome.is_none()
            && (fellows.electors() & fellows.those(Fellow::is_returning)).overlaps(lost);
        lost.is_empty() || is_coming_back || !self.is_outnumbered_without(Peers::NONE)
    }

    /// What to end with, when too few are left for a lobby.
    pub fn loss(self) -> Option<Ending> {
        let first = self.fellows.ending_of(self.fellows.sealed().lowest()?);
        self.fellows.ending_of(self.view.leader).or(first)
    }

    /// The voters that could yet give the match another length than we do, or play on without us.
    pub fn unconfirmed(self, length: u32) -> Peers {
        // With nobody left to agree with, no view will cut those that have left.
        let is_alone = self.fellows.voters().is_empty();
        self.fellows.those(|it| {
            let has_no_say = it.is_gone() || it.is_entering() || is_alone && it.has_left(self.me);
            !has_no_say && !it.has_confirmed(length)
        })
    }

    pub fn is_held(self, peer: PeerId) -> bool {
        self.view.listing(peer).is_some_and(|listing| listing.held)
    }

    pub fn desertion(self, awaited: Peers) -> Option<Ending> {
        let lost = self.fellows.lost();
        let is_deserted = self.fellows.voters().is_empty() && !self.has_quorum();
        // Seats that are held have no input to last.
        let is_dry = |peer: &PeerId| lost.contains(*peer) || self.is_held(*peer);
        let last = awaited.iter().find(is_dry).filter(|_| is_deserted)?;
        self.fellows.ending_of(if lost.contains(last) { last } else { lost.lowest()? })
    }

    /// Why the match ends, if we have kicked the returner that it waited for and may not play alone.
    fn last_partner_kicked(self) -> Option<Ending> {
        let mut kicked = self.fellows.seals().filter(|(_, it)| it.reason == EndReason::Kicked);
        let (peer, _) = kicked.find(|(peer, _)| self.is_held(*peer))?;
        self.fellows.ending_of(peer).filter(|_| self.is_outnumbered_without(Peers::NONE))
    }

    /// Whether we lead a match, and every voter has its view and nothing to object.
    pub fn may_amend(self) -> bool {
        self.me == Some(self.view.leader)
            && self.in_match()
            && self.fellows.sealed().is_empty()
            && self.fellows.voters().iter().all(|peer| self.is_content(peer))
    }

    pub fn all_welcome(self) -> bool {
        self.may_amend()
            && self.vote.welcome.is_some()
            && self.fellows.voters().iter().all(|peer| self.welcomes(peer))
    }

    /// The entrant, if it is for us to give it its vote now.
    fn graduate(self) -> Option<PeerId> {
        // One that has sealed a member may have done so before it had that log, or any.
        let is_fit = |peer: &PeerId| self.welcomes(*peer) && self.is_content(*peer);
        // Whoever seals a member drops the entrant too, and as a voter that would be a second loss.
        let is_safe = || self.fellows.all(|it| it.is_calm() && it.grievance().is_none());
        self.fellows.entrant().filter(|it| is_fit(it) && self.all_welcome() && is_safe())
    }

    pub fn all_are_set(self) -> bool {
        let is_set = |peer| self.vote_of(peer).is_some_and(|vote| vote.set);
        self.vote.set && self.fellows.live().iter().all(is_set)
    }

    fn is_content(self, peer: PeerId) -> bool {
        self.vote_of(peer).is_some_and(|vote| vote.sealed().next().is_none())
    }

    fn welcomes(self, peer: PeerId) -> bool {
        self.vote_of(peer).is_some_and(|vote| vote.welcome.is_some())
    }

    /// Whether a member's game has fetched its own ticket, so that any former one is void.
    pub fn is_renewed(self, peer: PeerId) -> bool {
        self.view.listing(peer).is_some_and(|listing| listing.renewed)
            || self.me == Some(peer) && self.vote.has_ticket
            || self.fellows.get(peer).is_some_and(Fellow::has_ticket)
    }

    /// On the leader: the view that is due, if any is, or why we end in its place.
    pub fn decree(self) -> Option<Result<View, Ending>> {
        if let Some(entrant) = self.graduate() {
            return Some(Ok(self.view_promoting(entrant)));
        }
        let has_seals = !self.fellows.sealed().is_empty();
        let (stage, ending) = if !self.votes_on_seals() {
            has_seals.then_some((Stage::Lobby, None))?
        } else if has_seals && !self.fellows.agree_on_seals(self.view.epoch) {
            // Even a finished match waits, since what one lacks may be an earlier finish.
            return None;
        } else if has_seals && self.has_quorum() {
            (self.view.stage, self.last_partner_kicked())
        } else if self.in_match() && self.all_are_set() {
            // Any side may close a match, but where lobbies outlive their leaders only one goes on.
            let is_minority =
                self.view.rules.has(Rule::Migration) && self.is_too_few_for_a_lobby(Peers::NONE);
            (Stage::Lobby, self.loss().filter(|_| is_minority))
        } else {
            return None;
        };
        Some(ending.map_or_else(|| Ok(self.view_without_the_sealed(stage)), Err))
    }

    /// Our next view, before anything in it changes.
    pub fn next_view(self) -> View {
        let leader = self.me.expect("only a member leads");
        let mut view = View { epoch: self.view.epoch.saturating_add(1), leader, ..*self.view };
        for listing in view.listings.iter_mut().flatten().filter(|it| it.former != 0) {
            listing.renewed = self.is_renewed(listing.member.id());
        }
        view
    }

    fn view_promoting(self, entrant: PeerId) -> View {
        let mut view = self.next_view();
        let listing = *view.listing(entrant).expect("an entrant is listed");
        view.list(Listing { entering: false, held: false, ..listing });
        view
    }

    fn view_without_the_sealed(self, stage: Stage) -> View {
        let mut view = View { stage, ..self.next_view() };
        let waits = self.waits_for_returners();
        for listing in view.listings.iter_mut().flatten() {
            if let Some(fellow) = self.fellows.get(listing.member.id())
                && let Some(seal) = fellow.seal_in_force()
            {
                listing.gone = Some(seal.reason);
                listing.held |= waits && fellow.is_returning() && !listing.entering;
                listing.held &= seal.reason != EndReason::Kicked;
            }
            if stage == Stage::Lobby {
                (listing.entering, listing.held) = (false, false);
            }
        }
        view
    }
}
