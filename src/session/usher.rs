//! A member's part in bringing a joiner into a match that is under way.
//!
//! On the leader, joiners wait on the *porch* until the roster can list one as its entrant. That one
//! is served the history. When it has nearly caught up, every member begins to keep its log for it,
//! and the leader *hands over* the match as it stands, from where the entrant reads those logs itself.

use super::Base;
use super::audience::silence_limit;
use super::gameplay::Gameplay;
use super::party::Party;
use super::tap::Tap;
use crate::api::event::EndReason;
use crate::common::ids::{Frame, PeerId, Seats};
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobKind};
use crate::format::wire::control::{Control, Progress};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::format::wire::{Malformed, Reader};
use crate::lockstep::history::Liveness;
use crate::net::endpoint::{Endpoint, LinkId};

/// An entrant is near when it is no more than this and a round trip behind.
const NEAR: Micros = Micros::from_ms(250);
/// How long it may go without gaining, and before its first report, when its game may be loading.
const PATIENCE: Micros = Micros::from_ms(10_000);
const FIRST_PATIENCE: Micros = Micros::from_ms(30_000);

/// A joiner whose link is up.
pub struct Visitor {
    pub member: Member,
    pub link: LinkId,
    pub ticket: Option<Claim>,
    pub takes_snapshots: bool,
}

enum Stage {
    Reading(Tap),
    HandedOver(Blob),
}

/// The leader's entrant.
struct Pupil {
    peer: PeerId,
    link: LinkId,
    stage: Stage,
    progress: Option<Progress>,
    /// The fewest frames that it has been behind, how much of a parcel it has, and when either
    /// last got better.
    least_lag: u32,
    transferred: u64,
    gained_at: Time,
}

impl Pupil {
    /// Whether it is ready for the handover, unless it never will be.
    fn is_near(
        &mut self,
        now: Time,
        game: &Gameplay,
        endpoint: &Endpoint,
    ) -> Result<bool, EndReason> {
        let (link, next) = (endpoint.link(self.link), game.play().next());
        let lag = self.progress.map_or(u32::MAX, |it| next.back(it.next.0).0);
        let transferred = link.bulk().blob_acked();
        if std::mem::replace(&mut self.transferred, transferred) != transferred
            || lag < self.least_lag
        {
            (self.least_lag, self.gained_at) = (lag, now);
        }
        let is_near = lag <= 1 + game.rate().whole_frames_in(NEAR + link.round_trip());
        let is_linked = self.progress.is_some_and(|it| it.is_linked);
        match now - self.gained_at {
            waited if waited < if self.progress.is_some() { PATIENCE } else { FIRST_PATIENCE } => {
                Ok(is_near && is_linked)
            }
            _ if endpoint.is_silent(now, self.link) => Err(EndReason::TimedOut),
            _ if is_near && !is_linked => Err(EndReason::JoinInterrupted),
            _ => Err(EndReason::TooSlow),
        }
    }
}

pub struct Usher {
    porch: Vec<Visitor>,
    pupil: Option<Pupil>,
    /// When a joiner was last here.
    attended_at: Time,
}

impl Usher {
    pub fn new() -> Self {
        Self { porch: Vec::new(), pupil: None, attended_at: Time::LONG_AGO }
    }

    /// The seats of those that wait.
    pub fn promised(&self) -> Seats {
        self.porch.iter().fold(Seats::NONE, |seats, it| seats | it.member.seats)
    }

    /// In place of any that waits for the same seats.
    pub fn receive(&mut self, now: Time, visitor: Visitor, endpoint: &mut Endpoint) {
        let is_replaced = |old: &Visitor| old.member.seats.overlaps(visitor.member.seats);
        self.send_away(
            now,
            &|old| is_replaced(old).then_some(EndReason::JoinInterrupted),
            endpoint,
        );
        self.porch.push(visitor);
        self.attended_at = now;
    }

    pub fn close(mut self, now: Time, endpoint: &mut Endpoint) {
        self.send_away(now, &|_| Some(EndReason::JoinInterrupted), endpoint);
        self.pupil.into_iter().for_each(|pupil| endpoint.link_mut(pupil.link).stop_feed());
    }

    /// A member has been sealed, or has its vote.
    pub fn forget(&mut self, peer: PeerId) {
        self.pupil.take_if(|pupil| pupil.peer == peer);
    }

    pub fn serves(&self, peer: PeerId) -> bool {
        self.pupil.as_ref().is_some_and(|pupil| pupil.peer == peer)
    }

    /// A report or a request of the entrant that we serve. Fails with why it has to go.
    pub fn handle_control(
        &mut self,
        message: &Control<'_>,
        base: &mut Base,
    ) -> Result<(), EndReason> {
        let (Some(pupil), Some(history)) = (&mut self.pupil, base.record.history()) else {
            return Ok(());
        };
        match (*message, &mut pupil.stage) {
            (Control::Progress(progress), _) => pupil.progress = Some(progress),
            (Control::Fetch(request), Stage::Reading(tap)) => {
                tap.handle_fetch(request, history, &mut base.endpoint)?
            }
            (Control::Fetch(request), Stage::HandedOver(blob)) => {
                let request = request.filter(|it| it.ware == BlobKind::Handover);
                let transfer = request.and_then(|it| Some((it.number, blob.share()?)));
                base.endpoint.link_mut(pupil.link).bulk_mut().send_blob(transfer);
            }
            _ => return Err(EndReason::ProtocolViolation),
        }
        Ok(())
    }

    /// Takes the next step that is due. True if the roster has anything new to think about.
    pub fn review(
        &mut self,
        now: Time,
        party: &mut Party,
        game: &mut Gameplay,
        base: &mut Base,
    ) -> bool {
        let before = (party.roster().view().epoch, *party.roster().our_vote());
        let learner = party.roster().view().learner().map(|listing| listing.member);
        if learner.is_some() || !self.porch.is_empty() {
            self.attended_at = now;
        }
        self.review_porch(now, party, game, base);
        match learner.filter(|it| party.roster().learner() == Some(it.id())) {
            Some(learner) => {
                if let Err(why) = self.attend(now, learner, party, game, base) {
                    party.roster_mut().fence(learner.id(), why);
                }
            }
            None if now - self.attended_at >= Micros::limit(base.config.return_timeout()) => {
                party.roster_mut().release(now)
            }
            None => {}
        }
        party.roster().has_changes()
            || before != (party.roster().view().epoch, *party.roster().our_vote())
    }

    /// The wait for seats that are held begins anew, as when another member comes to lead.
    pub fn renew_patience(&mut self, now: Time) {
        self.attended_at = now;
    }

    /// Sends the entrant what is new in the history. It has to know the view first.
    pub fn serve(&mut self, now: Time, party: &mut Party, base: &mut Base) {
        if let Some(Pupil { peer, stage: Stage::Reading(tap), .. }) = &mut self.pupil
            && let Some(history) = base.record.history_mut()
            && (tap.has_started() || party.roster().has_told(*peer))
            && let Err(why) = tap.review(now, history, &mut base.endpoint)
        {
            party.roster_mut().fence(*peer, why);
            base.timers.wake(now);
        }
    }

    fn review_porch(&mut self, now: Time, party: &mut Party, game: &Gameplay, base: &mut Base) {
        let (roster, limit) = (party.roster(), silence_limit(&base.config));
        let is_open = game.is_running() && roster.leader_without(None) == roster.me();
        let silent: Vec<LinkId> = self
            .porch
            .iter()
            .map(|it| it.link)
            .filter(|link| now - base.endpoint.link(*link).last_heard() >= limit)
            .collect();
        let objection = |visitor: &Visitor| {
            let is_in_vain = !is_open || silent.contains(&visitor.link);
            party.check_visitor(visitor).err().or(is_in_vain.then_some(EndReason::JoinInterrupted))
        };
        self.send_away(now, &objection, &mut base.endpoint);
        if let Some(at) = self.porch.iter().position(|visitor| party.list_learner(now, visitor)) {
            let Visitor { member, link, takes_snapshots, .. } = self.porch.remove(at);
            let stage = Stage::Reading(Tap::new(now, link, takes_snapshots, Liveness::Live));
            self.pupil = Some(Pupil {
                peer: member.id(),
                link,
                stage,
                progress: None,
                least_lag: u32::MAX,
                transferred: 0,
                gained_at: now,
            });
        }
    }

    fn attend(
        &mut self,
        now: Time,
        learner: Member,
        party: &mut Party,
        game: &mut Gameplay,
        base: &mut Base,
    ) -> Result<(), EndReason> {
        let Some(link) = party.contacts().link(learner.id()) else { return Ok(()) };
        if !game.is_running() {
            return Err(EndReason::JoinInterrupted);
        } else if game.is_held_back_by(link, &base.endpoint) {
            return Err(EndReason::TooSlow);
        }
        let (roster, next) = (party.roster(), game.play().next());
        // All have to be past the frames on which the seats' last holder could still matter.
        let is_due = match &mut self.pupil {
            Some(pupil) => pupil.is_near(now, game, &base.endpoint)?,
            None => roster.leaders_welcome().is_some_and(|leaders: Frame| next >= leaders),
        };
        if roster.our_vote().welcome.is_none() {
            if is_due && roster.is_calm() && game.admit(now, learner, link, &base.endpoint) {
                party.roster_mut().welcome(next);
                self.pupil
                    .iter_mut()
                    .for_each(|pupil| (pupil.least_lag, pupil.gained_at) = (0, now));
            }
        } else if roster.all_welcome() {
            self.hand_over(now, game, base);
        }
        Ok(())
    }

    fn hand_over(&mut self, now: Time, game: &Gameplay, base: &mut Base) {
        let (Some(pupil @ Pupil { stage: Stage::Reading(_), .. }), Some(history)) =
            (&mut self.pupil, base.record.history_mut())
        else {
            return;
        };
        let Some(state) = game.hand_over() else { return };
        // The link's stream is needed for commands from here on, so the history's end goes along.
        let link = base.endpoint.link_mut(pupil.link);
        let offset = link.feed_acked();
        if !history.keeps(offset) {
            return;
        }
        let blob = Handover { offset, tail: &history.tail(offset), state: &state }.write();
        if link.send_control(now, &Control::Handover(blob.label())) {
            link.stop_feed();
            pupil.stage = Stage::HandedOver(blob);
        }
    }

    fn send_away(
        &mut self,
        now: Time,
        objection: &dyn Fn(&Visitor) -> Option<EndReason>,
        endpoint: &mut Endpoint,
    ) {
        self.porch.retain(|visitor| {
            let Some(why) = objection(visitor) else { return true };
            endpoint.link_mut(visitor.link).send_control(now, &Control::Expel(why));
            endpoint.retire(now, visitor.link);
            false
        });
    }
}

/// What takes an entrant from the history to the logs.
pub struct Handover<'a> {
    /// The history from this offset on, to the last frame that the leader has stepped.
    pub offset: u64,
    pub tail: &'a [u8],
    /// The match from there on.
    pub state: &'a [u8],
}

impl<'a> Handover<'a> {
    fn write(&self) -> Blob {
        let (offset, size) = (self.offset.to_le_bytes(), (self.tail.len() as u32).to_le_bytes());
        Blob::new([&offset, &size[..], self.tail, self.state].concat())
    }

    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let (offset, size) = (from.offset()?, from.u32()?);
        Ok(Self { offset, tail: from.bytes(size as usize)?, state: from.rest() })
    }
}
