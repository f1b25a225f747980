//! Showing frames before they are confirmed.

use super::Session;
use super::matches::fold;
use crate::api::error::Error;
use crate::lockstep::prediction::Predict;
use crate::session::Received;
use crate::{Frame, Player};

impl Session {
    /// With [`Config::prediction_frames`](crate::Config::prediction_frames): once a tick, after
    /// pushing and polling, says which frame to show and which to re-simulate. It takes over the
    /// timing and the stalls of [`step_frame`](Self::step_frame), which then gives the confirmed
    /// frames, none or several. A [`snapshot`](Self::snapshot) to load comes after this, instead of
    /// after a step.
    pub fn predict_frame(&self) -> Result<Predict, Error> {
        self.shared.update(|inner, now| inner.core.predict(now))
    }

    /// Copies a player's input, or else its prediction, into the start of `out`. The frame is any
    /// of the last prediction: from the first that was not yet stepped then, to the new one. False,
    /// with zeros, if the seat is empty.
    pub fn predicted_input(
        &self,
        frame: Frame,
        player: Player,
        out: &mut [u8],
    ) -> Result<bool, Error> {
        self.copy_input(self.shared.inner.lock().core.predicted_input(frame, player)?, out)
    }

    /// How old a player's input on a frame is: 0 if it is real, or else how many frames before this
    /// one the last real input was. `None` if the seat is empty. The frame is one that
    /// [`predicted_input`](Self::predicted_input) takes, or without prediction the one just stepped.
    ///
    /// A game can let a predicted stick decay by it. Once it has asked, the frame counts as changed
    /// whenever its age does, even if the prediction was right.
    ///
    /// A hub's stand-in for late input is not real either. Its age on a stepped frame is the same on
    /// every peer, so the simulation may act on it.
    pub fn input_age(&self, frame: Frame, player: Player) -> Result<Option<u32>, Error> {
        self.shared.inner.lock().core.input_age(frame, player)
    }

    /// Copies the `index`th of the frame's commands that have come, until a later frame is stepped.
    pub fn predicted_command(
        &self,
        frame: Frame,
        index: u32,
        out: &mut [u8],
    ) -> Result<Option<Received>, Error> {
        self.shared.inner.lock().core.predicted_command(frame, index, out)
    }

    /// Submits a checksum of the state after a predicted frame that the game has just run. With
    /// [`Config::check_prediction`](crate::Config::check_prediction), the first that differs from
    /// the frame's first run raises [`Event::RedoDiffers`](crate::Event::RedoDiffers).
    pub fn set_predicted_checksum(&self, frame: Frame, checksum: u64) -> Result<(), Error> {
        self.shared.inner.lock().core.set_predicted_checksum(frame, fold(checksum))
    }

    /// Lets this many shown frames be predicted from now on, up to the config's. At 0 the same loop
    /// shows only confirmed frames.
    pub fn set_prediction_frames(&self, frames: u32) -> Result<(), Error> {
        self.shared.update(|inner, _| inner.core.set_prediction_frames(frames))
    }
}
