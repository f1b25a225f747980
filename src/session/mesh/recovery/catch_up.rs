//! A joiner's way through the leader's history, until it can step the members' logs itself.

use super::Handover;
use crate::api::event::Ending;
use crate::common::ids::{Frame, PeerId};
use crate::format::blob::BlobId;
use crate::format::replay::Opening;
use crate::format::wire::Malformed;
use crate::format::wire::control::JoinProgress;
use crate::net::endpoint::LinkId;
use crate::session::stream::{HistoryReceiver, StreamClient, StreamEvent, StreamPlayer};
use crate::{Config, EndReason, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
enum CatchUpStage {
    Reading,
    /// The leader has a handover for us.
    Fetching(BlobId),
    /// The playback has every frame before those of the logs.
    TakenOver,
}

pub struct CatchUp {
    pub playback: StreamClient,
    stage: CatchUpStage,
    reported: Option<JoinProgress>,
}

const HAS_LEADER: &str = "a joiner receives the leader's history";

impl CatchUp {
    pub fn new(leader: PeerId, link: LinkId, config: &Config) -> Self {
        let receiver = Some(HistoryReceiver::new(leader, link, config));
        let playback = StreamClient { player: StreamPlayer::live(config), receiver };
        Self { playback, stage: CatchUpStage::Reading, reported: None }
    }

    pub fn receiver(&self) -> &HistoryReceiver {
        self.playback.receiver.as_ref().expect(HAS_LEADER)
    }

    pub fn receiver_mut(&mut self) -> &mut HistoryReceiver {
        self.playback.receiver.as_mut().expect(HAS_LEADER)
    }

    pub fn has_opened(&self) -> bool {
        self.playback.player.timeline().opening().is_some()
    }

    /// The leader offers a handover.
    pub fn handle_offer(&mut self, id: BlobId) -> Result<(), Malformed> {
        if self.stage != CatchUpStage::Reading || !self.has_opened() {
            return Err(Malformed);
        }
        self.stage = CatchUpStage::Fetching(id);
        Ok(())
    }

    pub fn wanted_handover(&self) -> Option<BlobId> {
        if let CatchUpStage::Fetching(id) = self.stage { Some(id) } else { None }
    }

    /// Completes the history. Returns the match's opening, and the state that the logs go on from.
    pub fn handle_handover<'a>(
        &mut self,
        bytes: &'a [u8],
    ) -> Result<(Opening, &'a [u8]), Malformed> {
        let Handover { offset, tail, state } = Handover::read(bytes)?;
        let rest = self.receiver_mut().finish_with(offset, tail)?;
        self.playback.player.extend([&rest, &[]]);
        self.stage = CatchUpStage::TakenOver;
        Ok((*self.playback.player.timeline().opening().ok_or(Malformed)?, state))
    }

    /// How far we have got, if the leader has yet to be told.
    pub fn poll_progress(&mut self, is_linked: bool) -> Option<JoinProgress> {
        let progress =
            JoinProgress { next: self.playback.player.timeline().gate.next(), is_linked };
        let is_reading = self.stage == CatchUpStage::Reading && self.has_opened();
        (is_reading && self.reported.replace(progress) != Some(progress)).then_some(progress)
    }

    /// What the game's step comes to, given what the history held. `None` once the next frame is
    /// `first_logged`, the first of the logs.
    pub fn step_result(
        &self,
        event: Result<StreamEvent, Malformed>,
        first_logged: Frame,
    ) -> Result<Option<Step>, Ending> {
        let next = self.playback.player.timeline().gate.next();
        match (event, self.stage) {
            (Ok(StreamEvent::Exhausted), CatchUpStage::TakenOver) if next == first_logged => {
                Ok(None)
            }
            (Ok(StreamEvent::Exhausted), CatchUpStage::TakenOver) | (Err(Malformed), _) => {
                Err(self.receiver().violation())
            }
            (Ok(StreamEvent::Closed(_)), _) => {
                Err(Ending { reason: EndReason::JoinInterrupted, peer: None })
            }
            (Ok(StreamEvent::Frame { frame, .. }), _) => Ok(Some(Step::Frame(frame.0))),
            (Ok(_), _) => Ok(Some(Step::NotReady)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting() -> CatchUp {
        CatchUp::new(PeerId::HOST, LinkId::default(), &Config::new(2, 2))
    }

    #[test]
    fn before_the_match_has_opened_no_handover_is_taken_and_no_progress_reported() {
        assert_eq!(waiting().handle_offer(BlobId::of(b"state")), Err(Malformed));
        assert_eq!(waiting().poll_progress(true), None);
    }

    #[test]
    fn a_history_that_pauses_is_waited_for_and_one_that_closes_ends_the_join() {
        let result = |event| waiting().step_result(Ok(event), Frame(5)).map_err(|it| it.reason);
        assert_eq!(result(StreamEvent::Exhausted), Ok(Some(Step::NotReady)));
        assert_eq!(result(StreamEvent::Closed(None)), Err(EndReason::JoinInterrupted));
    }
}
