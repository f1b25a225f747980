//! The game's say in the delay, and in which input may be dropped or must be kept.

use super::Session;
use crate::error::Error;

impl Session {
    /// Asks for this delay from now on. In fixed mode and offline it replaces this peer's
    /// `delay_frames`, and the largest of all peers' holds. Otherwise it sets both bounds to it.
    pub fn set_delay(&self, frames: u32) -> Result<(), Error> {
        self.shared.act(|inner, now| inner.core.set_delay(now, frames))
    }

    /// Changes this peer's bounds for the automatic modes. The largest minimum and the smallest
    /// maximum of all peers hold, and the minimum wins a conflict.
    pub fn set_delay_bounds(&self, min_frames: u32, max_frames: u32) -> Result<(), Error> {
        self.shared.act(|inner, now| inner.core.set_delay_bounds(now, min_frames, max_frames))
    }

    /// While any peer holds the delay, it stays as it is. Changes wait for the release.
    pub fn hold_delay(&self, hold: bool) {
        self.shared.act(|inner, now| inner.core.hold_delay(now, hold));
    }

    /// Marks the bits of an input that belong to sticks and triggers. To lower the delay, a sample
    /// that differs from the last in only these may be dropped.
    pub fn set_analog_mask(&self, mask: &[u8]) -> Result<(), Error> {
        self.shared.quietly(|core, _| core.set_analog_mask(mask))
    }

    /// Marks the bits of an input that are latched: if one is pressed in a push that is ignored,
    /// the next stored input shows that press, once. None is by default.
    pub fn set_latch_mask(&self, mask: &[u8]) -> Result<(), Error> {
        self.shared.quietly(|core, _| core.set_latch_mask(mask))
    }
}
