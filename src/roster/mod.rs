//! Who plays. One mechanism serves the lobby and the match; docs/protocol.md has it in full.
//!
//! The *leader* issues a [`View`] of the members, one epoch after another. Each member tells every
//! other where it stands, in a [`Vote`]. To start, close or cut a match, the leader needs the votes
//! of all that remain. In the lobby there is nothing to agree on, so there it decides alone.
//!
//! To drop a member, the others *seal* it: they take nothing more from it, for good, and whoever
//! hears of a seal does likewise. They pass on what they hold of its log until all hold the same.
//! Nobody can then come by more, so that *cut* stands whoever drops next. A cut takes a majority,
//! and a member that has sealed one side of a split is no use to that side, so two never both go on.

#[cfg(test)]
mod exhaustive;
mod fellow;
mod feuds;
#[cfg(test)]
pub mod tests;

use std::collections::VecDeque;

pub use fellow::Standing;

use crate::event::{EndReason, Ending};
use crate::ids::{PeerId, Peers, Seats, SmallId};
use crate::table::Table;
use crate::units::{MAX_PLAYERS, Micros, Time};
use crate::wire::Malformed;
use crate::wire::roster::{Kickoff, Listing, Member, Stage, View, Vote};
use fellow::Fellow;
use feuds::{Accusation, Feuds};

/// How long an accusation may stand without a majority before the leader settles it.
const PATIENCE: Micros = Micros::from_ms(3000);
/// The leader's view has as a rule reached everyone by then. If not, the others pass it on.
const PASS_ON_AFTER: Micros = Micros::from_ms(500);

/// Something that the session must act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Joined(Member),
    /// Its game has become ready.
    Ready(PeerId),
    /// Take nothing more from it, tell it why, and in a match answer with `handle_held`.
    Sealed(PeerId, EndReason),
    /// A sealed member's log ends where we hold it, and the match goes on without it.
    Cut(PeerId, EndReason),
    /// A sealed member is gone from the lobby.
    Removed(PeerId, EndReason),
    Started(Kickoff),
    /// Every member is done with the match.
    Closed,
    /// We cannot go on.
    Out(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "a message lives on the stack, for one call")]
pub enum Message {
    View(View),
    Vote(Vote),
}

#[derive(Clone, Debug, Hash)]
pub struct Roster {
    /// All that there are.
    seats: Seats,
    /// `None` until we hold a seat.
    me: Option<PeerId>,
    view: View,
    adopted_at: Time,
    /// Every other peer that the view lists.
    fellows: Table<PeerId, Fellow>,
    vote: Vote,
    /// We have been set in this epoch, so the stage may change.
    consented: bool,
    accusation: Accusation,
    /// Since when those that we are on good terms with have been no majority.
    outnumbered_since: Option<Time>,
    changes: VecDeque<Change>,
}

impl Roster {
    pub fn new(seats: Seats, ready: bool) -> Self {
        let (leader, stage) = (PeerId::HOST, Stage::Lobby);
        Self {
            seats,
            me: None,
            view: View { epoch: 0, leader, match_number: 0, stage, listings: [None; _] },
            adopted_at: Time::LONG_AGO,
            fellows: Table::new(),
            vote: Vote { ready, ..Vote::default() },
            consented: false,
            accusation: Accusation::NONE,
            outnumbered_since: None,
            changes: VecDeque::with_capacity(4 * MAX_PLAYERS as usize),
        }
    }

    /// Begins a roster of one, which we lead.
    pub fn found(&mut self, now: Time, me: Member) {
        self.enter(now, me, me);
    }

    /// The leader has let us in. Its first view will say who else is there.
    pub fn enter(&mut self, now: Time, me: Member, leader: Member) {
        assert!(self.me.is_none(), "a session enters one roster");
        self.me = Some(me.id());
        let mut view = View { leader: leader.id(), ..self.view };
        for member in [me, leader] {
            view.listings[member.id().index()] = Some(Listing { member, gone: None });
        }
        self.adopt(now, &view);
    }

    pub fn me(&self) -> Option<PeerId> {
        self.me
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    pub fn in_match(&self) -> bool {
        self.view.stage != Stage::Lobby
    }

    pub fn standing(&self, peer: PeerId) -> Option<Standing> {
        self.fellows.get(peer).map(Fellow::standing)
    }

    /// The other members that we still listen to, or will once they are connected.
    pub fn live(&self) -> Peers {
        self.those(Fellow::is_live)
    }

    /// Why a peer is sealed or gone: in its own words, if it had any.
    pub fn ending_of(&self, peer: PeerId) -> Option<Ending> {
        self.fellows.get(peer)?.ending(peer)
    }

    pub fn our_vote(&self) -> &Vote {
        &self.vote
    }

    /// Whether another member's game wants the next match.
    pub fn is_ready(&self, peer: PeerId) -> bool {
        self.fellows.get(peer).is_some_and(Fellow::is_ready)
    }

    /// Whether another member's game is done with the match's last frame.
    pub fn is_done(&self, peer: PeerId) -> bool {
        self.fellows.get(peer).is_some_and(Fellow::is_done)
    }

    fn is_set(&self, peer: PeerId) -> bool {
        self.vote_of(peer).is_some_and(|vote| vote.set)
    }

    /// Whether nobody is accused, leaving or sealed.
    pub fn is_calm(&self) -> bool {
        self.accusation.accused.is_empty() && self.fellows.values().all(Fellow::is_calm)
    }

    /// With one other elector there is nobody to agree with, and losing it ends the match.
    pub fn is_duel(&self) -> bool {
        self.those(Fellow::is_elector).len() == 1
    }

    /// Whether we and the live members would be too few to play on without `lost`.
    pub fn is_outnumbered_without(&self, lost: Peers) -> bool {
        let others = self.those(Fellow::is_active).without(lost).len();
        others == 0 || !self.is_majority(1 + others)
    }

    /// For each sealed member, how much of its log `peer` says that it holds.
    pub fn held_by(&self, peer: PeerId) -> impl Iterator<Item = (PeerId, u64)> {
        let seals = self.vote_of(peer).into_iter().flat_map(Vote::sealed);
        seals.map(|(sealed, seal)| (sealed, seal.held))
    }

    pub fn set_ready(&mut self, ready: bool) {
        self.revise(Vote { ready, ..self.vote });
    }

    /// Our game is done with the match's last frame.
    pub fn declare_done(&mut self) {
        self.revise(Vote { done: self.in_match(), ..self.vote });
    }

    /// Says whether we need nothing more of this stage. A change of stage resets it. True if that
    /// is news.
    pub fn declare_set(&mut self, set: bool) -> bool {
        // A match does not start with a member that we cannot play with.
        let set = set && (self.in_match() || self.fellows.values().all(Fellow::can_start));
        self.consented |= set;
        let is_news = set != self.vote.set;
        self.revise(Vote { set, ..self.vote });
        is_news
    }

    /// On the leader, in the lobby: lets in a member whose seats are free once `replaced` is gone.
    pub fn admit(&mut self, now: Time, member: Member, replaced: Option<PeerId>) {
        let mut view = self.next_view();
        if let Some(listing) = replaced.and_then(|peer| view.listings[peer.index()].as_mut()) {
            listing.gone = Some(EndReason::TimedOut);
        }
        assert!(self.leads() && !self.in_match() && !view.seats().overlaps(member.seats));
        for listing in &mut view.listings {
            listing.take_if(|old| old.member.seats.overlaps(member.seats));
        }
        view.listings[member.id().index()] = Some(Listing { member, gone: None });
        self.adopt(now, &view);
    }

    /// Whether we lead, and every member is set to start.
    pub fn may_start(&self) -> bool {
        self.leads() && !self.in_match() && self.all_are_set()
    }

    pub fn start(&mut self, now: Time, kickoff: Kickoff) {
        assert!(self.may_start());
        let mut view = self.next_view();
        view.stage = Stage::Match(kickoff);
        view.match_number += 1;
        for listing in &mut view.listings {
            listing.take_if(|listing| listing.gone.is_some());
        }
        self.adopt(now, &view);
    }

    /// Our link to a member is up.
    pub fn handle_connected(&mut self, peer: PeerId) {
        self.fellows[peer].connect();
    }

    /// Says why we would drop a member, or that we would not.
    pub fn accuse(&mut self, peer: PeerId, grievance: Option<EndReason>) {
        self.fellows[peer].accuse(grievance);
    }

    /// Drops a member without waiting for a majority to accuse it. That is always safe.
    pub fn seal(&mut self, peer: PeerId, reason: EndReason) {
        if self.fellows.get_mut(peer).is_some_and(|fellow| fellow.seal(reason)) {
            self.changes.push_back(Change::Sealed(peer, reason));
        }
    }

    /// We hold this much of a sealed member's log.
    pub fn handle_held(&mut self, peer: PeerId, held: u64) {
        self.fellows[peer].hold(held);
    }

    /// A member has ended. In a match it is leaving until `handle_drained`.
    pub fn handle_goodbye(&mut self, from: PeerId, ending: Ending) {
        self.fellows[from].hear_goodbye(ending);
    }

    /// We have all of a leaving member's log that we are going to get from it.
    pub fn handle_drained(&mut self, peer: PeerId) {
        if let Some(reason) = self.fellows[peer].reason_for_leaving(peer) {
            self.seal(peer, reason);
        }
    }

    /// We cannot go on. That is concluded after whatever already has been.
    pub fn give_up(&mut self, ending: Ending) {
        self.changes.push_back(Change::Out(ending));
    }

    /// A live member has sealed us.
    pub fn handle_expel(&mut self, from: PeerId, reason: EndReason) {
        if self.in_match() || from == self.view.leader {
            self.give_up(Ending { reason, peer: self.me });
        } else {
            // One of us has to go, and the leader follows the first seal that it hears of.
            self.seal(from, reason);
        }
    }

    pub fn handle_message(
        &mut self,
        now: Time,
        from: PeerId,
        message: &Message,
    ) -> Result<(), Malformed> {
        match message {
            _ if !self.fellows[from].is_live() => {}
            Message::Vote(vote) => {
                if vote.ready && !self.fellows[from].is_ready() {
                    self.changes.push_back(Change::Ready(from));
                }
                self.fellows[from].hear_vote(now, vote);
            }
            Message::View(view) if view.epoch <= self.view.epoch => {}
            Message::View(view) if self.may_follow(from, view) => self.adopt(now, view),
            Message::View(_) => return Err(Malformed),
        }
        Ok(())
    }

    /// Draws the next conclusion from all that has been handled. After `Out` there is no more.
    pub fn poll_change(&mut self, now: Time) -> Option<Change> {
        if self.changes.is_empty() {
            self.deliberate(now);
        }
        self.changes.pop_front()
    }

    /// What a connected member has yet to be told. Poll the changes first.
    pub fn poll_message(&mut self, now: Time, to: PeerId) -> Option<Message> {
        let passes_on = self.in_match() && now - self.adopted_at >= PASS_ON_AFTER;
        let offers_view = passes_on || self.me == Some(self.view.leader);
        let fellow = self.fellows.get_mut(to).filter(|fellow| fellow.is_active())?;
        if offers_view && fellow.take_owed_view(self.view.epoch) {
            return Some(Message::View(self.view));
        }
        fellow.take_owed_vote().then_some(Message::Vote(self.vote))
    }

    fn those(&self, test: impl Fn(&Fellow) -> bool) -> Peers {
        self.fellows.iter().filter(|(_, fellow)| test(fellow)).map(|(peer, _)| peer).collect()
    }

    /// A live member's vote, if that is about our view.
    fn vote_of(&self, peer: PeerId) -> Option<&Vote> {
        self.fellows.get(peer)?.vote_in(self.view.epoch)
    }

    fn is_majority(&self, count: usize) -> bool {
        2 * count > 1 + self.those(Fellow::is_elector).len()
    }

    /// The role passes to the lowest live member once the leader is sealed.
    fn leads(&self) -> bool {
        let live = self.live();
        self.me.is_some_and(|me| {
            me == self.view.leader
                || !live.contains(self.view.leader) && live.iter().all(|peer| me < peer)
        })
    }

    fn all_are_set(&self) -> bool {
        self.vote.set && self.live().iter().all(|peer| self.is_set(peer))
    }

    fn revise(&mut self, vote: Vote) {
        if vote != self.vote {
            self.vote = vote;
            self.fellows.values_mut().for_each(Fellow::owe_vote);
        }
    }

    /// Each step waits until the session has acted on the changes of those before.
    fn deliberate(&mut self, now: Time) {
        let steps = [Self::follow_seals, Self::weigh_accusations, Self::lead, Self::settle_feuds];
        for step in steps {
            if self.changes.is_empty() {
                step(self, now);
            }
        }
        let mut vote = Vote { accused: self.accusation.accused, seals: [None; _], ..self.vote };
        for (peer, fellow) in self.fellows.iter() {
            vote.seals[peer.index()] = fellow.seal_in_force();
        }
        self.revise(vote);
    }

    fn follow_seals(&mut self, _: Time) {
        if !self.in_match() {
            // There is no log to wait for.
            self.live().iter().for_each(|peer| self.handle_drained(peer));
            if let Some(ending) = self.ending_of(self.view.leader) {
                return self.give_up(ending);
            } else if !self.leads() {
                return;
            }
        }
        for voter in self.live().iter() {
            let Some(vote) = self.vote_of(voter).filter(|vote| vote.sealed().next().is_some())
            else {
                continue;
            };
            for (peer, seal) in { *vote }.sealed().filter(|(peer, _)| *peer != voter) {
                self.seal(peer, seal.reason);
                if let Some(fellow) = self.fellows.get_mut(peer).filter(|_| seal.departed) {
                    fellow.count_out();
                }
            }
        }
    }

    fn weigh_accusations(&mut self, now: Time) {
        for peer in self.live().iter() {
            let grievance = self.fellows[peer].grievance();
            if self.in_match() {
                let accuses =
                    |voter| self.vote_of(voter).is_some_and(|it| it.accused.contains(peer));
                let others = self.live().iter().filter(|voter| accuses(*voter)).count();
                let outvoted =
                    others > 0 && self.is_majority(others + usize::from(grievance.is_some()));
                if outvoted || grievance.is_some() && self.is_duel() {
                    self.seal(peer, grievance.unwrap_or(EndReason::TimedOut));
                }
            } else if let Some(reason) = grievance {
                if peer == self.view.leader {
                    return self.give_up(Ending::new(reason, peer));
                } else if self.leads() || reason == EndReason::ProtocolViolation {
                    self.seal(peer, reason);
                }
            }
        }
        let in_match = self.in_match();
        self.accusation.renew(now, self.those(|fellow| in_match && fellow.grievance().is_some()));
    }

    /// Issues the next view, if we lead and one is due. Only the start waits for the session.
    fn lead(&mut self, now: Time) {
        if !self.leads() {
            return;
        }
        let has_seals = !self.those(|fellow| fellow.seal_in_force().is_some()).is_empty();
        let stage = if !self.in_match() {
            has_seals.then_some(Stage::Lobby)
        } else if has_seals && !self.survivors_agree() {
            // Even a finished match waits, since what one lacks may be an earlier finish.
            None
        } else if has_seals && !self.is_outnumbered_without(Peers::NONE) {
            Some(self.view.stage)
        } else {
            self.all_are_set().then_some(Stage::Lobby)
        };
        let Some(stage) = stage else { return };
        let mut view = View { stage, ..self.next_view() };
        for (peer, fellow) in self.fellows.iter() {
            if let (Some(seal), Some(listing)) =
                (fellow.seal_in_force(), &mut view.listings[peer.index()])
            {
                listing.gone = Some(seal.reason);
            }
        }
        self.adopt(now, &view);
    }

    /// Whether the survivors have all sealed the same logs at the same lengths.
    fn survivors_agree(&self) -> bool {
        let ours =
            self.fellows.iter().filter_map(|(peer, it)| Some((peer, it.seal_in_force()?.held)));
        let agrees = |peer| self.vote_of(peer).is_some() && self.held_by(peer).eq(ours.clone());
        self.live() == self.those(Fellow::is_active) && self.live().iter().all(agrees)
    }

    /// Sees to it that an accusation without a majority does not stall the match for ever.
    fn settle_feuds(&mut self, now: Time) {
        let Some(me) = self.me.filter(|_| self.in_match() && !self.live().is_empty()) else {
            self.outnumbered_since = None;
            return;
        };
        let mut feuds = Feuds::new(me, self.accusation);
        for peer in self.live().iter().filter(|peer| self.vote_of(*peer).is_some()) {
            feuds.add(peer, self.fellows[peer].accusation());
        }
        let everyone = self.live() | Peers::one(me);
        // Others accuse the leader when they cannot hear it; a guest is not to blame for that.
        let lost =
            if self.leads() { feuds.opponents(me, everyone) } else { self.accusation.accused };
        let outnumbered = self.is_outnumbered_without(lost);
        self.outnumbered_since = outnumbered.then(|| self.outnumbered_since.unwrap_or(now));
        if self.outnumbered_since.is_some_and(|since| now - since > PATIENCE)
            || self.accusation.has_stood(now, PATIENCE * 2)
        {
            self.give_up(Ending::new(EndReason::NoMajority, me));
        } else if self.leads()
            && !outnumbered
            && let Some(loser) = feuds.loser(now, PATIENCE, everyone)
        {
            self.seal(loser, EndReason::NoMajority);
        }
    }

    fn next_view(&self) -> View {
        let leader = self.me.expect("only a member leads");
        View { epoch: self.view.epoch.saturating_add(1), leader, ..self.view }
    }

    /// Whether a correct member could have sent this later view.
    fn may_follow(&self, from: PeerId, view: &View) -> bool {
        let present = |peer| view.listing(peer).filter(|listing| listing.gone.is_none());
        let is_as_before =
            |peer| present(peer).is_some_and(|it| Some(it) == self.view.listing(peer));
        let leader_is_sealed = self.ending_of(self.view.leader).is_some();
        let is_sound = self.me.is_some_and(is_as_before)
            && is_as_before(view.leader)
            && (view.leader == self.view.leader || leader_is_sealed)
            && view
                .listings
                .iter()
                .flatten()
                .all(|listing| self.seats.covers(listing.member.seats));
        // Until its first view, a guest does not know how many matches there have been.
        let is_same_match = view.match_number == self.view.match_number || self.view.epoch == 0;
        let is_next = view.epoch == self.view.epoch + 1;
        let fits = match (self.view.stage, view.stage) {
            (Stage::Lobby, Stage::Lobby) => from == self.view.leader && is_same_match,
            (Stage::Lobby, Stage::Match(_)) => {
                is_next
                    && self.consented
                    && self.view.match_number.checked_add(1) == Some(view.match_number)
                    && view.listings.iter().flatten().all(|listing| listing.gone.is_none())
                    && view.members().eq(self.view.members())
            }
            (Stage::Match(_), Stage::Match(_)) => {
                let only_cuts =
                    view.listings.iter().zip(&self.view.listings).all(|pair| match pair {
                        (Some(new), Some(old))
                            if new.member == old.member && new.gone != old.gone =>
                        {
                            old.gone.is_none() && !self.live().contains(old.member.id())
                        }
                        (new, old) => new == old,
                    });
                is_next
                    && only_cuts
                    && (view.stage, view.match_number) == (self.view.stage, self.view.match_number)
            }
            (Stage::Match(_), Stage::Lobby) => {
                from == view.leader && is_same_match && self.consented
            }
        };
        is_sound && fits
    }

    fn adopt(&mut self, now: Time, view: &View) {
        let before = std::mem::replace(&mut self.view, *view);
        self.adopted_at = now;
        // Being done with a match does not depend on who else is left in it.
        let is_cut = self.in_match() && view.stage == before.stage;
        let (done, set) = (self.vote.done && is_cut, self.vote.set && is_cut);
        self.consented = set;
        self.revise(Vote { epoch: view.epoch, done, set, ..self.vote });

        for peer in self.those(|fellow| !fellow.is_gone()).iter() {
            let member = before.listing(peer).map(|listing| listing.member);
            match view.listing(peer).filter(|listing| Some(listing.member) == member) {
                Some(Listing { gone: None, .. }) => {}
                // Its seats have a new holder already. A goodbye would have come directly.
                None => self.dismiss(peer, self.fellows[peer].likeliest_reason(peer)),
                Some(Listing { gone: Some(reason), .. }) => self.dismiss(peer, *reason),
            }
        }
        match (before.stage, view.stage) {
            (Stage::Match(_), Stage::Lobby) => self.changes.push_back(Change::Closed),
            (Stage::Lobby, Stage::Match(kickoff)) => {
                self.fellows.values_mut().for_each(|fellow| fellow.hold(0));
                self.changes.push_back(Change::Started(kickoff));
            }
            _ => {}
        }
        for member in view.members().filter(|member| Some(member.id()) != self.me) {
            if before.listing(member.id()).is_none_or(|old| old.member != *member) {
                self.fellows.insert(member.id(), Fellow::new());
                self.changes.push_back(Change::Joined(*member));
            }
        }
    }

    fn dismiss(&mut self, peer: PeerId, reason: EndReason) {
        self.seal(peer, reason);
        self.fellows[peer].dismiss(reason);
        let change = if self.in_match() { Change::Cut } else { Change::Removed };
        self.changes.push_back(change(peer, reason));
    }
}
