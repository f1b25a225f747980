//! A tick of a game that predicts, and so shows frames ahead of those that it steps.

use super::{LocalGame, Stage};
use crate::api::error::Error;
use crate::common::ids::{Frame, Seat};
use crate::common::units::Time;
use crate::lockstep::prediction::{Predict, PredictionSource, Predictor};
use crate::session::Step;
use crate::session::output::MatchOutput;

const PREDICTS: &str = "only a game that has asked for it predicts";

impl LocalGame {
    pub fn set_prediction_window(&mut self, frames: u32) {
        if let Some(predictor) = &mut self.predictor {
            predictor.set_window(frames);
        }
        self.playout.set_window(frames);
    }

    /// In place of a step, unless the game is catching up.
    pub fn predict(&mut self, now: Time, output: &mut MatchOutput) -> Result<Predict, Error> {
        self.begin_tick(now, output);
        if !self.poll_playing(now) {
            self.idle(now);
            return Ok(self.take_back_predictions().unwrap_or(Predict::NotReady));
        }
        self.predictor.as_ref().expect(PREDICTS).check_stepped(&self.frames)?;
        let horizon = self.frames.horizon();
        if self.is_halted() {
            self.halt(now);
            return Ok(Predict::Halted(
                self.predictor.as_mut().expect(PREDICTS).halt(&mut self.frames, horizon),
            ));
        } else if !self.is_tick_ready(now)? {
            return Ok(Predict::NotReady);
        }
        let predictor = self.predictor.as_mut().expect(PREDICTS);
        if predictor.is_full(&self.frames) {
            if predictor.is_outdated(&self.frames) {
                // The window has just been made smaller.
                return Ok(Predict::Halted(predictor.halt(&mut self.frames, horizon)));
            }
            self.begin_stall(now);
            return Ok(Predict::Stalled);
        } else if self.playout.is_tick_early(now, predictor.unshown()) {
            return Ok(Predict::NotReady);
        }
        self.end_tick(now);
        Ok(Predict::Frame(self.predictor.as_mut().expect(PREDICTS).advance(&mut self.frames)))
    }

    /// Once the match or the session is over: takes back what was shown and never stepped, if anything.
    pub fn take_back_predictions(&mut self) -> Option<Predict> {
        let is_over = !self.is_in_match();
        let next = self.frames.gate().next();
        let predictor = self.predictor.as_mut().filter(|it| is_over && it.unshown() > next)?;
        Some(Predict::Halted(predictor.halt(&mut self.frames, next)))
    }

    /// Steps the next frame, if the last prediction has confirmed it.
    pub fn step_confirmed(&mut self, now: Time, output: &mut MatchOutput) -> Step {
        let next = self.frames.next();
        let is_confirmed = self.active_predictor().is_some_and(|it| it.is_confirmed(next));
        match is_confirmed.then(|| self.step_frame(now, output)) {
            Some(step @ Step::Frame(_)) => {
                self.frames.preview.as_mut().expect(PREDICTS).gate.step();
                step
            }
            _ => Step::NotReady,
        }
    }

    /// As the predictor's, with the stand-ins that the hub has played.
    pub fn predicted_input_age(&mut self, frame: Frame, seat: Seat) -> Result<Option<u32>, Error> {
        let guessed = self.predictor.as_mut().expect(PREDICTS).input_age(frame, seat)?;
        let preview = self.frames.preview.as_mut().expect(PREDICTS);
        preview.are_ages_used |= frame >= preview.confirmed();
        Ok(guessed.map(|age| {
            age.saturating_add(preview.input_age(Frame(frame.0.wrapping_sub(age)), seat))
        }))
    }

    /// The predictor, if the game shows frames ahead of its steps. A joiner does not.
    pub(super) fn active_predictor(&self) -> Option<&Predictor> {
        self.predictor.as_deref().filter(|_| matches!(self.stage, Stage::Starting | Stage::Playing))
    }

    /// The game has shown just the frames that it has stepped.
    pub(super) fn restart_prediction(&mut self) {
        if let Some((predictor, preview)) =
            self.predictor.as_mut().zip(self.frames.preview.as_mut())
        {
            let player = &mut self.frames.playback.player;
            predictor.start(player.timeline().gate.next());
            preview.restart(player.timeline());
            player.reader_mut().restart_preview();
        }
    }

    pub fn update_preview(&mut self) {
        if self.active_predictor().is_some()
            && let Some(preview) = &mut self.frames.preview
        {
            preview.update(self.frames.playback.player.reader_mut(), &self.log);
        }
    }

    pub(super) fn release_previewed_commands(&mut self, before: Frame) {
        if let Some(preview) = &mut self.frames.preview {
            preview.release_commands_before(before);
        }
    }
}
