//! Prediction: showing frames before they are confirmed. It is a layer over the match, which goes
//! on stepping confirmed frames as it does without it.

mod predictor;
mod rollback_check;
mod source;
#[cfg(test)]
mod tests;

pub use predictor::{Predictor, check_within, never_stepped};
use rollback_check::RollbackCheck;
pub use source::PredictionSource;

use crate::Frame;

/// Which frames a game is to show, and how far it has to roll back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prediction {
    /// The new frame to show, or after a halt the last that is still valid. That wraps to
    /// `u32::MAX` if none is.
    pub frame: Frame,
    /// The earliest frame that is not as the game was last told, and never one that has been
    /// stepped. If every guess held, it is `frame`, or after a halt the one after.
    pub first_changed: Frame,
}

impl Prediction {
    /// The frames to run: those to re-simulate, and then the new one if there is one.
    pub fn frames(&self) -> std::ops::Range<Frame> {
        self.first_changed..self.frame.wrapping_add(1)
    }
}

/// What came of a prediction. There will never be more cases, so a game's loop can match them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the game has to redo frames from `first_changed` on"]
pub enum Predict {
    /// Go back to the state before `first_changed`, and run the frames from there to `frame`.
    Frame(Prediction),
    /// Roll back as for `Frame`, but there is no new frame, as at a pause, a finish or the end. Any
    /// that were shown beyond `frame` are void.
    Halted(Prediction),
    /// The prediction window is full. Keep drawing, and try again.
    Stalled,
    /// The match has not started, or the tick is not due.
    NotReady,
    /// The session is over.
    Ended,
}
