//! The frames that the game may step or be shown.

use super::preview::Preview;
use crate::api::config::Config;
use crate::common::ids::{Frame, PeerId, Peers, Seat};
use crate::format::replay::CommandParts;
use crate::lockstep::history::StreamReader;
use crate::lockstep::input::Gate;
use crate::lockstep::prediction::PredictionSource;
use crate::lockstep::timeline::Timeline;
use crate::session::stream::{StreamClient, StreamPlayer};

const PREDICTS: &str = "only a game that predicts has a preview";

pub struct HubFrames {
    pub playback: StreamClient,
    /// If the game predicts.
    pub(super) preview: Option<Box<Preview>>,
    /// The frame after the last that our game has named, while the hub has yet to answer.
    pub(super) named_end: Frame,
    /// Our game's state is about to be replaced, before the next frame.
    pub(super) awaits_repair: bool,
}

impl HubFrames {
    pub fn new(config: &Config) -> Self {
        Self {
            playback: StreamClient { player: StreamPlayer::live(config), receiver: None },
            preview: (config.prediction_frames > 0).then(|| Box::new(Preview::new(config))),
            named_end: Frame::NEVER,
            awaits_repair: false,
        }
    }

    pub fn timeline(&self) -> &Timeline {
        self.playback.player.timeline()
    }

    pub fn reader(&self) -> &StreamReader {
        self.playback.player.reader()
    }

    pub fn next(&self) -> Frame {
        self.timeline().gate.next()
    }

    /// The first frame that has not come.
    pub fn received(&self) -> Frame {
        Frame(self.next().0.saturating_add(self.reader().buffered_frames()))
    }

    /// The first frame that may not be stepped for now, whether or not it is here.
    pub fn limit(&self) -> Frame {
        let end = self.reader().closing().map_or(self.named_end, |closing| closing.end);
        if self.awaits_repair { self.next() } else { end.max(self.next()) }
    }

    pub fn has_next(&self) -> bool {
        self.next() < self.received().min(self.limit())
    }

    pub(super) fn preview(&self) -> &Preview {
        self.preview.as_deref().expect(PREDICTS)
    }

    fn preview_mut(&mut self) -> &mut Preview {
        self.preview.as_deref_mut().expect(PREDICTS)
    }
}

impl PredictionSource for HubFrames {
    fn gate(&self) -> &Gate {
        &self.preview().gate
    }

    fn keep_inputs(&mut self) {
        self.preview_mut().gate.keep();
    }

    fn take_revised(&mut self) -> Frame {
        self.preview_mut().take_revised()
    }

    fn first_unconfirmed(&self) -> Frame {
        self.preview().confirmed().min(self.limit())
    }

    fn horizon(&self) -> Frame {
        self.preview().horizon().min(self.limit())
    }

    fn awaited_on(&self, frame: Frame) -> Peers {
        if frame < self.first_unconfirmed() { Peers::NONE } else { Peers::one(PeerId::HOST) }
    }

    fn has_commands(&self) -> bool {
        self.preview().has_commands()
    }

    fn commands_on(&self, frame: Frame) -> impl Iterator<Item = CommandParts<'_>> {
        self.preview().commands_on(frame, self.reader())
    }

    fn commands_until(&self, _: Seat) -> Frame {
        self.preview().confirmed()
    }
}
