//! A joiner's way through the history of a match, until it can step the members' logs itself.

use super::gameplay::Gameplay;
use super::party::Party;
use super::reel::{Reel, Turn};
use super::source::Source;
use super::usher::Handover;
use super::{Base, Step};
use crate::api::config::Config;
use crate::api::event::{EndReason, Ending};
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::blob::{BlobId, BlobKind};
use crate::format::wire::Malformed;
use crate::format::wire::control::{Control, Progress};
use crate::net::endpoint::LinkId;
use crate::net::link::Delivery;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Reading,
    /// The leader has a handover for us.
    Fetching(BlobId),
    /// The reel has every frame before those of the logs.
    TakenOver,
}

pub struct CatchUp {
    source: Source,
    pub reel: Reel,
    stage: Stage,
    reported: Option<Progress>,
}

impl CatchUp {
    pub fn new(leader: PeerId, link: LinkId, config: &Config) -> Self {
        let (source, reel) = (Source::sharing(leader, link, config), Reel::live(config));
        Self { source, reel, stage: Stage::Reading, reported: None }
    }

    pub fn leader(&self) -> PeerId {
        self.source.peer()
    }

    fn has_opened(&self) -> bool {
        self.reel.timeline().opening().is_some()
    }

    pub fn match_progress(&self, base: &Base) -> u64 {
        self.source.match_progress(&base.data, &base.endpoint)
    }

    /// From the leader.
    pub fn handle_control(&mut self, message: &Control<'_>) -> Result<(), Malformed> {
        match (*message, self.stage) {
            (Control::Watch(offset), _) => self.source.handle_watch(offset),
            (Control::Handover(label), Stage::Reading) if self.has_opened() => {
                self.stage = Stage::Fetching(label);
                Ok(())
            }
            _ => Err(Malformed),
        }
    }

    /// Likewise.
    pub fn handle_delivery(&mut self, delivery: &Delivery<'_>) -> Result<(), Malformed> {
        self.source.handle_stream(delivery.stream)
    }

    /// Takes in what has come, and asks for what is missing. Fails if the join cannot succeed.
    pub fn review(
        &mut self,
        now: Time,
        party: &Party,
        game: &mut Gameplay,
        base: &mut Base,
    ) -> Result<(), Ending> {
        self.source.feed(&mut self.reel, &mut base.endpoint);
        // Before the opening there is no frame that the game could still be reading.
        if !self.has_opened() {
            self.turn(now, base)?;
        }
        let also = if let Stage::Fetching(label) = self.stage {
            Some((BlobKind::Handover, label))
        } else {
            None
        };
        let fetched = self.source.fetch(now, &mut self.reel, base, also);
        let ours = |it: Ending| Ending { peer: it.peer.or(party.roster().me()), ..it };
        if let Some(blob) = fetched.map_err(ours)? {
            self.take_over(now, blob.bytes(), party, game, base).map_err(|_| self.violation())?;
        } else if !self.has_opened() {
            self.turn(now, base)?;
        }
        Ok(())
    }

    /// Tells the leader how far we have got, if that is news.
    pub fn report(&mut self, now: Time, party: &Party, base: &mut Base) {
        let is_linked = party.roster().is_calm() && party.is_measured(now, &base.endpoint);
        let progress = Progress { next: self.reel.timeline().gate.next(), is_linked };
        let is_news =
            self.stage == Stage::Reading && self.has_opened() && self.reported != Some(progress);
        if is_news
            && base
                .endpoint
                .link_mut(self.source.link())
                .send_control(now, &Control::Progress(progress))
        {
            self.reported = Some(progress);
        }
    }

    /// `None` once the next frame is one of the logs'.
    pub fn step(
        &mut self,
        now: Time,
        game: &Gameplay,
        base: &mut Base,
    ) -> Result<Option<Step>, Ending> {
        let turn = self.turn(now, base)?;
        let (next, until) = (self.reel.timeline().gate.next(), game.play().next());
        match (turn, self.stage) {
            (Turn::Dry, Stage::TakenOver) if next == until => Ok(None),
            (Turn::Dry, Stage::TakenOver) => Err(self.violation()),
            (Turn::Frame(frame), _) => Ok(Some(Step::Frame(frame.0))),
            _ => Ok(Some(Step::NotReady)),
        }
    }

    fn turn(&mut self, now: Time, base: &mut Base) -> Result<Turn, Ending> {
        match self.reel.advance(now, base).map_err(|_| self.violation())? {
            Turn::Closed(_) => Err(Ending { reason: EndReason::JoinInterrupted, peer: None }),
            turn => Ok(turn),
        }
    }

    fn take_over(
        &mut self,
        now: Time,
        bytes: &[u8],
        party: &Party,
        game: &mut Gameplay,
        base: &mut Base,
    ) -> Result<(), Malformed> {
        let Handover { offset, tail, state } = Handover::read(bytes)?;
        self.source.finish_with(offset, tail, &mut self.reel)?;
        self.stage = Stage::TakenOver;
        let opening = *self.reel.timeline().opening().ok_or(Malformed)?;
        let link_to = &|peer| party.contacts().link(peer);
        game.take_over(now, (opening, state), party.roster().view(), link_to, &mut base.endpoint)
    }

    fn violation(&self) -> Ending {
        Ending::new(EndReason::ProtocolViolation, self.leader())
    }
}
