//! The game's control over the delay, and over which input may be dropped or must be kept.

use super::Session;
use crate::api::error::Error;

impl Session {
    /// Asks for this delay, 0 to 60 frames, at any time. In fixed mode and offline it replaces this
    /// peer's `delay_frames`, and the largest request of any peer applies. Otherwise it sets both
    /// bounds to it. A request above another peer's maximum is refused, and raises
    /// [`Event::DelayRefused`](crate::Event::DelayRefused). With a hub each peer has its own delay,
    /// so this call, the bounds and a hold affect no other peer.
    pub fn set_delay(&self, frames: u32) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.set_delay(now, frames))
    }

    /// Changes this peer's bounds, at any time. The smallest maximum of any peer applies. In the
    /// automatic modes, so does the largest minimum that does not exceed it. A peer whose minimum
    /// is above that gets [`Event::DelayRefused`](crate::Event::DelayRefused).
    pub fn set_delay_bounds(&self, min_frames: u32, max_frames: u32) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.set_delay_bounds(now, min_frames, max_frames))
    }

    /// While any peer holds the delay, it stays as it is. Changes wait for the release, except a
    /// maximum that is set below it.
    pub fn hold_delay(&self, hold: bool) {
        self.shared.update(|inner, now| inner.core.hold_delay(now, hold));
    }

    /// Marks the bits of an input that belong to sticks and triggers, with a mask of `input_size`
    /// bytes. The delay can only come down by dropping a sample that equals the one before it, and
    /// these bits are then not compared. Until a mask is given, the session treats bits that change
    /// on nearly every sample as analog. A mask of zeros means that no bit is analog.
    pub fn set_analog_mask(&self, mask: &[u8]) -> Result<(), Error> {
        self.shared.with_core(|core, _| core.set_analog_mask(mask))
    }

    /// Marks the bits of an input that are latched: if one is pressed in a push that is ignored,
    /// the next stored input shows that press, once. None is by default.
    pub fn set_latch_mask(&self, mask: &[u8]) -> Result<(), Error> {
        self.shared.with_core(|core, _| core.set_latch_mask(mask))
    }
}
