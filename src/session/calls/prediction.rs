//! The calls of a game that predicts.

use crate::api::config::within;
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::lockstep::prediction;
use crate::session::Core;
use crate::session::calls::prediction::prediction::Predictor;
use crate::session::last_prediction::LastPrediction;
use crate::session::mesh::Player;
use crate::session::mesh::logs::MatchLogs;
use crate::{Error, Predict, Received};

impl Core {
    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        self.check_predicts()?;
        self.connected_state()?;
        self.last_prediction.check_stepped()?;
        self.output_mut().snapshots().begin_step()?;
        let Some(player) = self.player_mut().filter(|player| !player.is_catching_up()) else {
            return self.advance(now).map(|step| self.last_prediction.present(step));
        };
        let predict = player.act_per_frame(now, |player| player.predict(now))?;
        if let Predict::Frame(prediction) = predict {
            self.output_mut().snapshots().handle_stepped(Frame(prediction.frame));
        }
        self.last_prediction = LastPrediction::Guessed;
        Ok(predict)
    }

    pub fn predicted_input(&self, frame: u32, player: u32) -> Result<Option<&[u8]>, Error> {
        let seat = self.seat(player)?;
        match self.predictor_of(Frame(frame))? {
            Some((predictor, logs)) => predictor.input(logs, Frame(frame), seat),
            None => self.frame_input(player),
        }
    }

    /// For a predicted frame, or else the one just stepped.
    pub fn input_age(&mut self, frame: u32, player: u32) -> Result<Option<u32>, Error> {
        let seat = self.seat(player)?;
        if self.config().prediction_frames == 0 {
            if self.stepped_frame()? != Frame(frame) {
                return Err(Error::argument(
                    "that is not the frame just stepped; pass the one that the step gave",
                ));
            }
        } else if self.predictor_of(Frame(frame))?.is_some()
            && let Some(predictor) = self.predictor_mut()
        {
            return predictor.input_age(Frame(frame), seat);
        }
        Ok(self.frame_input(player)?.map(|_| 0))
    }

    pub fn predicted_command(
        &self,
        frame: u32,
        index: u32,
        out: &mut [u8],
    ) -> Result<Option<Received>, Error> {
        let Some((predictor, logs)) = self.predictor_of(Frame(frame))? else {
            return self.frame_command(index, out);
        };
        let command = predictor.command(logs, Frame(frame), index as usize)?;
        command.map(|(from, parts)| Received::copy(from.into(), parts, out)).transpose()
    }

    pub fn set_predicted_checksum(&mut self, frame: u32, checksum: u32) -> Result<(), Error> {
        if self.predictor_of(Frame(frame))?.is_some()
            && let Some(predictor) = self.predictor_mut()
        {
            let event = predictor.compare(Frame(frame), checksum)?;
            self.output_mut().notify(event);
        }
        Ok(())
    }

    pub fn set_prediction_frames(&mut self, frames: u32) -> Result<(), Error> {
        self.check_predicts()?;
        let most = self.config().prediction_frames;
        within("the frames to predict, which may not exceed the config's,", frames, 0, most)?;
        if let Some(player) = self.player_mut() {
            player.runner_mut().set_prediction_window(frames);
        }
        Ok(())
    }

    fn predictor_mut(&mut self) -> Option<&mut Predictor> {
        self.player_mut()?.runner_mut().predictor_mut()
    }

    fn check_predicts(&self) -> Result<(), Error> {
        let is_off =
            || Error::state("prediction is off; set prediction_frames in the config, or just step");
        (self.config().prediction_frames > 0).then_some(()).ok_or_else(is_off)
    }

    /// What has predicted this frame. `None` if it is a confirmed frame that was presented as a prediction.
    fn predictor_of(&self, frame: Frame) -> Result<Option<(&Predictor, &MatchLogs)>, Error> {
        self.check_predicts()?;
        match self.last_prediction.confirmed_frames() {
            Some(frames) => prediction::check_within(frame, frames).map(|()| None),
            None => Ok(self
                .player()
                .map(Player::runner)
                .and_then(|it| Some((it.predictor()?, it.logs())))),
        }
    }
}
