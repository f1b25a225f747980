//! The calls of a game that predicts.

use crate::api::config::within;
use crate::api::error::Error;
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::lockstep::prediction;
use crate::lockstep::prediction::{Predict, Predictor};
use crate::session::last_prediction::LastPrediction;
use crate::session::role::Role;
use crate::session::{Core, Received};

impl Core {
    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        self.check_predicts()?;
        self.check_connected()?;
        self.last_prediction.check_stepped()?;
        self.output_mut().snapshots().begin_step()?;
        let predict = match &mut self.role {
            Role::Player(player) if !player.is_catching_up() => {
                player.act_per_frame(now, |player| player.predict(now))?
            }
            Role::Hub(role) if !role.local().game.is_catching_up() => role.predict(now)?,
            _ => return self.advance(now).map(|step| self.last_prediction.present(step)),
        };
        if let Predict::Frame(prediction) = predict {
            self.output_mut().snapshots().handle_stepped(Frame(prediction.frame));
        }
        self.last_prediction = LastPrediction::Guessed;
        Ok(predict)
    }

    pub fn predicted_input(&self, frame: u32, player: u32) -> Result<Option<&[u8]>, Error> {
        let seat = self.seat(player)?;
        match (self.predictor_of(Frame(frame))?, &self.role) {
            (Some(predictor), Role::Player(it)) => {
                predictor.input(it.runner().logs(), Frame(frame), seat)
            }
            (Some(predictor), Role::Hub(it)) => {
                predictor.input(&it.local().game.frames, Frame(frame), seat)
            }
            _ => self.frame_input(player),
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
        } else if self.predictor_of(Frame(frame))?.is_some() {
            if let Role::Hub(role) = &mut self.role {
                return role.local_mut().game.predicted_input_age(Frame(frame), seat);
            } else if let Some(predictor) = self.predictor_mut() {
                return predictor.input_age(Frame(frame), seat);
            }
        }
        Ok(self.frame_input(player)?.map(|_| self.timeline().input_age(seat)))
    }

    pub fn predicted_command(
        &self,
        frame: u32,
        index: u32,
        out: &mut [u8],
    ) -> Result<Option<Received>, Error> {
        let command = match (self.predictor_of(Frame(frame))?, &self.role) {
            (Some(predictor), Role::Player(it)) => {
                predictor.command(it.runner().logs(), Frame(frame), index as usize)?
            }
            (Some(predictor), Role::Hub(it)) => {
                predictor.command(&it.local().game.frames, Frame(frame), index as usize)?
            }
            _ => return self.frame_command(index, out),
        };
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
        match &mut self.role {
            Role::Player(player) => player.runner_mut().set_prediction_window(frames),
            Role::Viewer(_) => {}
            Role::Hub(role) => role.local_mut().game.set_prediction_window(frames),
        }
        Ok(())
    }

    /// Whether the game is shown no guesses for now, whatever its config.
    pub(super) fn shows_only_confirmed_frames(&self) -> bool {
        match &self.role {
            Role::Player(player) => player.is_catching_up(),
            Role::Viewer(_) => true,
            Role::Hub(role) => role.local().game.is_catching_up(),
        }
    }

    fn predictor_mut(&mut self) -> Option<&mut Predictor> {
        match &mut self.role {
            Role::Player(player) => player.runner_mut().predictor_mut(),
            Role::Viewer(_) => None,
            Role::Hub(role) => role.local_mut().game.predictor.as_deref_mut(),
        }
    }

    fn check_predicts(&self) -> Result<(), Error> {
        let is_off =
            || Error::state("prediction is off; set prediction_frames in the config, or just step");
        (self.config().prediction_frames > 0).then_some(()).ok_or_else(is_off)
    }

    /// What has predicted this frame. `None` if it is a confirmed frame that was presented as a prediction.
    fn predictor_of(&self, frame: Frame) -> Result<Option<&Predictor>, Error> {
        self.check_predicts()?;
        match self.last_prediction.confirmed_frames() {
            Some(frames) => prediction::check_within(frame, frames).map(|()| None),
            None => Ok(match &self.role {
                Role::Player(player) => player.runner().predictor(),
                Role::Viewer(_) => None,
                Role::Hub(role) => role.local().game.predictor.as_deref(),
            }),
        }
    }
}
