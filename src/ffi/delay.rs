//! The game's say in the delay.

use std::ffi::c_void;

use super::boundary::{bytes, call};
use super::result::FramelockResult;
use super::session::FramelockSession;
use crate::Session;

/// Asks for this delay, 0 to 60 frames, at any time. In fixed mode and offline it replaces this
/// peer's `delay_frames`, and the largest of all peers' holds. Otherwise it sets both bounds to it.
/// More than another peer allows is not given, and raises FRAMELOCK_EVENT_DELAY_REFUSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_delay(
    session: *mut FramelockSession,
    frames: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_delay(frames)) }
}

/// Changes this peer's bounds, at any time. The smallest maximum of all peers holds, and in the
/// automatic modes the largest minimum that is within it. A peer whose minimum is above that gets
/// FRAMELOCK_EVENT_DELAY_REFUSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_delay_bounds(
    session: *mut FramelockSession,
    min_frames: u32,
    max_frames: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_delay_bounds(min_frames, max_frames)) }
}

/// Holds the delay as it is, for a round say, or releases it. While any peer holds it, every change
/// waits, even one that would end stalls. Only a maximum that is set below it takes effect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_hold_delay(
    session: *mut FramelockSession,
    hold: bool,
) -> FramelockResult {
    let hold = |session: &Session| {
        session.hold_delay(hold);
        Ok(())
    };
    unsafe { call(session, hold) }
}

/// Marks the bits of an input that belong to sticks and triggers, with a mask of `input_size`
/// bytes. The delay can only come down by dropping a sample that equals the one before it, and
/// these bits are then not compared. Until a mask is given, the session takes bits that change on
/// nearly every sample for analog. A mask of zeros says that none is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_analog_mask(
    session: *mut FramelockSession,
    mask: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_analog_mask(bytes(mask, size, "mask")?)) }
}

/// Marks the bits of an input that are latched, with a mask of `input_size` bytes; none is by
/// default. If one is pressed in a push that answers FRAMELOCK_IGNORED, during a stall or between
/// samples, the next stored input shows that press, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_latch_mask(
    session: *mut FramelockSession,
    mask: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_latch_mask(bytes(mask, size, "mask")?)) }
}
