//! Tickets, and the seats that a match holds for the players who have them.

use super::{Roster, ticket};
use crate::api::event::{Denial, EndReason, Ending};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Peers};
use crate::common::units::Time;
use crate::format::wire::roster::{Member, MemberEntry, RejoinKind, Vote};
use crate::format::wire::ticket::Claim;

impl Roster {
    /// What our ticket says as of now.
    pub fn claim(&self, secret: [u8; 16], forwards: bool) -> Claim {
        let entry = self.me.and_then(|me| self.view.entry(me)).expect("only a member has a ticket");
        Claim {
            party: self.view.party,
            match_number: self.view.match_number,
            seats: entry.member.seats,
            secret,
            epoch: self.view.epoch,
            voters: self.voters(),
            forwards,
        }
    }

    /// The member whose seats a ticket reclaims. `token` is derived from the ticket's secret.
    pub fn check_ticket(&self, claim: &Claim, token: u64) -> Result<PeerId, Denial> {
        ticket::check(self.votes(), claim, token)
    }

    /// Our game has fetched its ticket.
    pub fn declare_ticket_fetched(&mut self) {
        self.update_vote(Vote { has_ticket: true, ..self.vote });
    }

    /// Who is to admit a good ticket. The `silent` members may have crashed along with its holder, the
    /// leader among them. `None` if it belongs with a side that we cannot reach.
    pub fn admitter_of(&self, claim: &Claim, silent: Peers) -> Option<PeerId> {
        let lost = silent | claim.seats.holder().into_iter().collect();
        if self.in_match() && self.is_dropped_by(claim) && self.is_outnumbered_without(lost) {
            None
        } else if self.is_forwarder_ticket(claim) {
            self.me
        } else {
            self.leader_without(lost)
        }
    }

    /// Whether a ticket's session had dropped us, and so may have played on with another side.
    fn is_dropped_by(&self, claim: &Claim) -> bool {
        let is_left_out = self.me.is_some_and(|me| !claim.voters.contains(me));
        // We may lack the last view. Any beyond that was issued without us, and may have given our
        // id to another.
        claim.epoch >= self.voter_since && is_left_out
            || claim.epoch.saturating_sub(1) > self.view.epoch
    }

    /// A member has reconnected with its ticket, so drop its old session.
    pub fn expect_rejoin(&mut self, peer: PeerId, claim: &Claim) {
        let forwards = self.is_forwarder_ticket(claim);
        let kind = if forwards { RejoinKind::Forwarder } else { RejoinKind::Player };
        let counts = !self.is_dropped_by(claim);
        self.fence(peer, EndReason::TimedOut);
        if let Some(state) = self.peer_states.get_mut(peer).filter(|_| counts) {
            state.expect_rejoin(kind);
        }
    }

    /// Whether this is the ticket of our host, which has to forward again before it can be dropped.
    pub fn is_forwarder_ticket(&self, claim: &Claim) -> bool {
        claim.forwards && self.in_match() && claim.seats.holder() == Some(self.host())
    }

    /// Whether we count on our host's new session to forward for us.
    pub fn awaits_forwarder(&self) -> bool {
        let mut fences = self.peer_states.fences();
        self.view.rejoining_forwarder().is_some()
            || fences.any(|(_, fence)| fence.rejoin == Some(RejoinKind::Forwarder))
    }

    /// Says whether we have a link to that session.
    pub fn declare_reaches_forwarder(&mut self, reaches_forwarder: bool) {
        self.update_vote(Vote { reaches_forwarder, ..self.vote });
    }

    /// Whether the match would stand still for this member until its ticket came or the wait was over.
    pub fn would_wait_for(&self, peer: PeerId) -> bool {
        self.may_rejoin(peer) && self.votes().waits_for_rejoins()
    }

    /// Whether dropping this member would end the match or empty seats that the rules keep filled, so
    /// that it is given time to start its game again. We do not hear the members that are `silent`.
    pub fn needs_rejoin(&self, peer: PeerId, silent: Peers) -> bool {
        if self.votes().has_leader_quorum() {
            let is_guest = peer != self.votes().acting_leader();
            is_guest && self.has_rule(Rule::WaitForRejoin) && self.may_rejoin(peer)
        } else {
            self.would_wait_for(peer)
                || self.may_rejoin(peer) && self.is_outnumbered_without(silent)
        }
    }

    fn may_rejoin(&self, peer: PeerId) -> bool {
        self.has_rule(Rule::Rejoin) && self.in_match() && self.voters().contains(peer)
    }

    /// On the leader, in a match: lists a learner. `former` is the token of the ticket that it came
    /// with, or 0. False if that has to wait, as it does behind anyone whose seats are held.
    pub fn list_learner(&mut self, now: Time, member: Member, former: u64) -> bool {
        let held = self.is_held(member.id());
        let forwards = self.view.rejoining_forwarder() == Some(member.id());
        let may = self.votes().may_amend()
            && self.view.learner().is_none()
            && !self.view.seats().overlaps(member.seats)
            && (self.is_awaited(member.id()) || !self.view.holds_seats())
            && (!forwards || self.all_reach_forwarder());
        if may {
            let mut view = self.votes().next_view();
            view.list(MemberEntry {
                is_learner: true,
                held,
                former,
                forwards,
                ..MemberEntry::of(member)
            });
            self.adopt(now, &view);
        }
        may
    }

    /// A forwarder cannot meet the members through the leader, as other learners do.
    fn all_reach_forwarder(&self) -> bool {
        let reaches = |peer| self.votes().vote_of(peer).is_some_and(|vote| vote.reaches_forwarder);
        self.voters().iter().all(reaches)
    }

    /// Whether the match waits for this peer's seats, though nobody gives their input yet.
    pub fn is_held(&self, peer: PeerId) -> bool {
        self.votes().is_held(peer)
    }

    /// Whether this peer's return would move the match on. Nobody's would before a forwarder's, since
    /// a learner meets the members through the host.
    pub fn is_awaited(&self, peer: PeerId) -> bool {
        self.is_held(peer) && self.view.rejoining_forwarder().is_none_or(|host| host == peer)
    }

    /// Whether the latest cut has yet to get its majority, so that another side may have played on.
    pub fn is_provisional(&self) -> bool {
        self.view.min_voters > 0
    }

    /// On the leader: stops holding the seats of those that are gone, unless that has to wait.
    pub fn release(&mut self, now: Time) {
        let is_awaited = |entry: &&mut MemberEntry| entry.held && entry.gone.is_some();
        let mut view = self.votes().next_view();
        let mut first = None;
        for entry in view.entries.iter_mut().flatten().filter(is_awaited) {
            entry.held = false;
            entry.forwards = false;
            first = first.or(entry.gone.map(|reason| Ending::new(reason, entry.member.id())));
        }
        match first.filter(|_| self.votes().may_amend()) {
            Some(_) if self.is_provisional() => {
                self.give_up(Ending { reason: EndReason::NoMajority, peer: self.me })
            }
            Some(ending) if self.is_outnumbered_without(Peers::NONE) => self.give_up(ending),
            Some(_) => self.adopt(now, &view),
            None => {}
        }
    }
}
