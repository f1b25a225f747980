//! What the game has pushed for the tick that it is in.

use crate::api::error::{Cause, Error};
use crate::common::ids::{Seat, Seats};
use crate::common::units::MAX_HUB_PLAYERS;

#[derive(Default)]
pub struct TickInput {
    /// The local seats that were pushed since the last step, whether or not that was stored.
    pushed: Seats,
    /// The input that goes with the next step has been taken.
    pub is_sampled: bool,
}

impl TickInput {
    /// A push before we have seats counts for those that we are given before the step.
    pub fn note_push(&mut self, seat: Option<Seat>) {
        self.pushed |= seat.map_or(Seats::first(MAX_HUB_PLAYERS), Seats::one);
    }

    /// Whether a tick that is due has its input. It fails if one of these seats was never pushed.
    pub fn check(&mut self, seats: Seats) -> Result<bool, Error> {
        if self.is_sampled {
            return Ok(true);
        } else if let Some(unpushed) = seats.without(self.pushed).lowest() {
            return Err(Error(Cause::MissingInput(unpushed.into())));
        }
        // The push came a moment too early to be stored, and the game has to make it again.
        self.pushed = Seats::NONE;
        Ok(false)
    }

    /// A step outside a match ends the tick as well.
    pub fn idle(&mut self) {
        self.pushed = Seats::NONE;
    }

    /// The game has been given a new frame to show, so the next needs new samples.
    pub fn end(&mut self) {
        *self = Self::default();
    }
}
