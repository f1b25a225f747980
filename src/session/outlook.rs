//! How a session's predictions and steps go together.
//!
//! A player's match has a forecast. A spectator, a replay and a joiner that is catching up have only
//! sure frames, but run the same loop: their prediction takes the next step, and *lends* its frame
//! to the game until the game's own step asks for it.

use super::Step;
use crate::api::error::Error;
use crate::common::ids::Frame;
use crate::lockstep::prediction::{Predict, Prediction, never_stepped};

/// What the last prediction was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    /// There has been none.
    Plain,
    Predictor,
    Lent(Frame),
    /// The game has stepped the frame that was lent, if any was.
    Returned(Option<Frame>),
}

impl Outlook {
    pub fn check_returned(self) -> Result<(), Error> {
        if let Self::Lent(_) = self { Err(never_stepped()) } else { Ok(()) }
    }

    /// Makes a prediction of a step that has been taken.
    pub fn lend(&mut self, step: Step) -> Predict {
        *self = Self::Returned(None);
        match step {
            Step::Frame(frame) => {
                *self = Self::Lent(Frame(frame));
                Predict::Frame(Prediction { frame, first_changed: frame })
            }
            Step::Stalled => Predict::Stalled,
            Step::NotReady => Predict::NotReady,
            Step::Ended => Predict::Ended,
        }
    }

    /// The frame that a step is to give.
    pub fn take_back(&mut self) -> Option<Frame> {
        let Self::Lent(frame) = *self else { return None };
        *self = Self::Returned(Some(frame));
        Some(frame)
    }

    /// The frames that can be asked about, unless the forecast has them.
    pub fn told(self) -> Option<std::ops::Range<Frame>> {
        match self {
            Self::Predictor => None,
            Self::Lent(frame) | Self::Returned(Some(frame)) => Some(frame..frame + 1),
            Self::Plain | Self::Returned(None) => Some(Frame::ZERO..Frame::ZERO),
        }
    }
}
