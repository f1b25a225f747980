//! How a session's predictions and steps go together.
//!
//! A player's match has a predictor. A spectator, a replay and a joiner that is catching up have only
//! confirmed frames, but run the same loop. So their prediction takes the next step and presents its
//! frame, and the game's own step then gets that frame again.

use std::ops::Range;

use crate::common::ids::Frame;
use crate::lockstep::prediction::never_stepped;
use crate::{Error, Predict, Prediction, Step};
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastPrediction {
    None,
    /// It came from the predictor.
    Guessed,
    /// It was this confirmed frame, which the game has yet to step.
    Unstepped(Frame),
    /// It was this confirmed frame, or no frame, and the game has nothing left to step.
    Stepped(Option<Frame>),
}

impl LastPrediction {
    pub fn check_stepped(self) -> Result<(), Error> {
        if let Self::Unstepped(_) = self { Err(never_stepped()) } else { Ok(()) }
    }

    /// Presents a step that has been taken as a prediction.
    pub fn present(&mut self, step: Step) -> Predict {
        *self = Self::Stepped(None);
        match step {
            Step::Frame(frame) => {
                *self = Self::Unstepped(Frame(frame));
                Predict::Frame(Prediction { frame, first_changed: frame })
            }
            Step::Stalled => Predict::Stalled,
            Step::NotReady => Predict::NotReady,
            Step::Ended => Predict::Ended,
        }
    }

    /// The frame that the game's step is to get.
    pub fn take_frame(&mut self) -> Option<Frame> {
        let Self::Unstepped(frame) = *self else { return None };
        *self = Self::Stepped(Some(frame));
        Some(frame)
    }

    /// The frames that the game can ask about, unless the predictor has them.
    pub fn confirmed_frames(self) -> Option<Range<Frame>> {
        match self {
            Self::Guessed => None,
            Self::Unstepped(frame) | Self::Stepped(Some(frame)) => Some(frame..frame + 1),
            Self::None | Self::Stepped(None) => Some(Frame::ZERO..Frame::ZERO),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_presented_frame_is_stepped_once_before_the_next_prediction() {
        let mut last = LastPrediction::None;
        assert_eq!(
            last.present(Step::Frame(4)),
            Predict::Frame(Prediction { frame: 4, first_changed: 4 })
        );
        assert!(last.check_stepped().is_err());
        assert_eq!([(); 2].map(|()| last.take_frame()), [Some(Frame(4)), None]);
        assert_eq!(last.confirmed_frames(), Some(Frame(4)..Frame(5)));
    }
}
