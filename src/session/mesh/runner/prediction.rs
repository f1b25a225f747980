//! A tick of a game that predicts, and so shows frames ahead of those that it steps.

use super::MatchRunner;
use crate::api::error::Error;
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::lockstep::input::InputProgress;
use crate::lockstep::prediction::{Predict, Predictor};
use crate::session::Step;

const PREDICTS: &str = "only a game that has asked for it predicts";

impl MatchRunner {
    pub fn predictor(&self) -> Option<&Predictor> {
        self.predictor.as_deref()
    }

    pub fn predictor_mut(&mut self) -> Option<&mut Predictor> {
        self.predictor.as_deref_mut()
    }

    pub fn set_prediction_window(&mut self, frames: u32) {
        if let Some(predictor) = &mut self.predictor {
            predictor.set_window(frames);
        }
        self.delay.set_window(frames);
    }

    /// The predictor, if the game shows frames ahead of its steps. A joiner does not.
    pub(super) fn active_predictor(&self) -> Option<&Predictor> {
        self.predictor().filter(|_| !self.is_joining())
    }

    /// With the next frame that the game shows, which is what its input and its pace go by.
    pub(super) fn progress(&self) -> InputProgress {
        let progress = self.logs.progress();
        self.active_predictor()
            .map_or(progress, |it| InputProgress { next: it.unshown(), ..progress })
    }

    /// In place of a step, while playing and not joining.
    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        self.predictor().expect(PREDICTS).check_stepped(&self.logs)?;
        let horizon = if self.is_halted() { self.logs.next() } else { self.logs.horizon() };
        if self.progress().next >= horizon {
            return Ok(self.wait_at(now, horizon));
        } else if !self.is_tick_ready(now)? {
            return Ok(Predict::NotReady);
        }
        let predictor = self.predictor.as_mut().expect(PREDICTS);
        Ok(if !predictor.is_full(&self.logs) {
            if self.delay.poll_skip(now) {
                return Ok(Predict::NotReady);
            }
            self.delay.handle_step(now);
            self.logs.tick.end();
            Predict::Frame(predictor.advance(&mut self.logs))
        } else if predictor.is_outdated(&self.logs) {
            // The window has just been made smaller.
            Predict::Halted(predictor.halt(&mut self.logs, horizon))
        } else if predictor.awaited(&self.logs).is_empty() {
            Predict::NotReady
        } else {
            Predict::Stalled
        })
    }

    /// A prediction when all that may be shown has been.
    fn wait_at(&mut self, now: Time, horizon: Frame) -> Predict {
        self.idle(now, false);
        let predictor = self.predictor.as_mut().expect(PREDICTS);
        predictor.reach_horizon(now);
        if predictor.is_halt_stalled(now, self.delay.schedule.pacer.period(), &self.logs) {
            return Predict::Stalled;
        }
        self.delay.handle_extra_step(now);
        Predict::Halted(predictor.halt(&mut self.logs, horizon))
    }

    /// Once the match or the session is over: takes back what was shown and never stepped, if anything.
    pub fn take_back_predictions(&mut self) -> Option<Predict> {
        let next = self.logs.next();
        let is_over = !self.is_running();
        let predictor = self.predictor.as_mut().filter(|it| is_over && it.unshown() > next)?;
        Some(Predict::Halted(predictor.halt(&mut self.logs, next)))
    }

    /// Steps the next frame, if the last prediction has confirmed it.
    pub fn step_confirmed(&mut self) -> Step {
        let is_confirmed = self.is_running()
            && self.active_predictor().is_some_and(|it| it.is_confirmed(self.logs.next()));
        if is_confirmed { Step::Frame(self.logs.step().0) } else { Step::NotReady }
    }
}
