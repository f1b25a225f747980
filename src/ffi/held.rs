//! Input for engines, which read it at another rate than they tick.

use std::ffi::c_void;

use super::boundary::{bytes, call};
use super::play::push_result;
use super::result::FramelockResult;
use super::session::FramelockSession;

/// Sets a local player's held input until the next call, for framelock_push_held_input():
/// `input_size` bytes, which are zeros at first. It does nothing for FRAMELOCK_NOBODY, or while
/// this machine has no seat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_held_input(
    session: *mut FramelockSession,
    player: u32,
    input: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_held_input(player, bytes(input, size, "input")?)) }
}

/// Sets these bits in a local player's next stored input, so that a press between two ticks or
/// during a stall is not lost. `bits` has `input_size` bytes. Taps before a match are dropped. It
/// does nothing for FRAMELOCK_NOBODY, or while this machine has no seat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_tap_input(
    session: *mut FramelockSession,
    player: u32,
    bits: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.tap_input(player, bytes(bits, size, "bits")?)) }
}

/// Instead of framelock_push_local_input(), and with its results: pushes the held input of every
/// local player. It works for any number of local seats, including none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_push_held_input(
    session: *mut FramelockSession,
) -> FramelockResult {
    unsafe { call(session, |session| session.push_held_input().map(push_result)) }
}
