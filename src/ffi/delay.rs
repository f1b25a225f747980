//! The game's control over the delay.

use std::ffi::c_void;

use super::boundary::{bytes, call};
use super::result::FramelockResult;
use super::session::FramelockSession;
use crate::Session;

/// Asks for this delay, 0 to 60 frames, at any time. In fixed mode and offline it replaces this
/// peer's `delay_frames`, and the largest request of any peer applies. Otherwise it sets both
/// bounds to it. A request above another peer's maximum is refused, and raises
/// FRAMELOCK_EVENT_DELAY_REFUSED. With a hub each peer has its own delay, so this call, the bounds
/// and a hold affect no other peer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_delay(
    session: *mut FramelockSession,
    frames: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_delay(frames)) }
}

/// Changes this peer's bounds, at any time. The smallest maximum of any peer applies. In the
/// automatic modes, so does the largest minimum that does not exceed it. A peer whose minimum is
/// above that gets FRAMELOCK_EVENT_DELAY_REFUSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_delay_bounds(
    session: *mut FramelockSession,
    min_frames: u32,
    max_frames: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_delay_bounds(min_frames, max_frames)) }
}

/// Freezes the delay, for example during a round, or releases it. While any peer holds it, every
/// change waits, even one that would end stalls. The exception is a new maximum below the current
/// delay, which takes effect.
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
/// these bits are then not compared. Until a mask is given, the session treats bits that change on
/// nearly every sample as analog. A mask of zeros means that no bit is analog.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_analog_mask(
    session: *mut FramelockSession,
    mask: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_analog_mask(bytes(mask, size, "mask")?)) }
}

/// Marks the bits of an input that are latched, with a mask of `input_size` bytes; none is by
/// default. If one is pressed in a push that returns FRAMELOCK_IGNORED, during a stall or between
/// samples, the next stored input shows that press, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_latch_mask(
    session: *mut FramelockSession,
    mask: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_latch_mask(bytes(mask, size, "mask")?)) }
}
