//! Input for engines, which read it at another rate than they tick.

use super::Session;
use crate::Player;
use crate::api::error::Error;
use crate::session::Push;

impl Session {
    /// Sets a local player's held input until the next call, for [`Self::push_held_input`]. It does
    /// nothing while this machine has no seat.
    pub fn set_held_input(&self, player: Player, input: &[u8]) -> Result<(), Error> {
        self.shared.with_core(|core, _| core.set_held_input(player, input))
    }

    /// Sets these bits in a local player's next stored input, so that a press between two ticks or
    /// during a stall is not lost. Taps before a match are dropped.
    pub fn tap_input(&self, player: Player, bits: &[u8]) -> Result<(), Error> {
        self.shared.with_core(|core, _| core.tap_input(player, bits))
    }

    /// Instead of [`Self::push_local_input`]: pushes the held input of every local player.
    pub fn push_held_input(&self) -> Result<Push, Error> {
        self.shared.update(|inner, now| inner.core.push_held(now))
    }
}
