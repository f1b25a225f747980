//! Pausing a match, and changing its speed.

use super::boundary::call;
use super::result::*;
use super::session::FramelockSession;

/// The slowest speed, in percent of the tick rate.
pub const FRAMELOCK_MIN_SPEED_PERCENT: u32 = 25;
/// The fastest speed, in percent of the tick rate.
pub const FRAMELOCK_MAX_SPEED_PERCENT: u32 = 400;

/// Pauses the match after the input delay, on the same frame for all, or resumes it, whoever paused
/// it. While it is paused, steps return FRAMELOCK_NOT_READY and pushes are ignored. It is an error
/// unless the host has `allow_pause`. FRAMELOCK_NOT_READY outside a match, FRAMELOCK_ENDED after
/// the end, and FRAMELOCK_IGNORED for a spectator or a replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_paused(
    session: *mut FramelockSession,
    paused: bool,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_paused(paused).map(code_of_sent)) }
}

/// Sets the speed after the input delay, on the same frame for all: 25 to 400 percent of the tick
/// rate, until the match ends. Under game pacing, the game has to follow `speed_percent` in the
/// stats. It is an error unless the host has `allow_speed`. Its results are those of
/// framelock_set_paused().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_speed(
    session: *mut FramelockSession,
    percent: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_speed(percent).map(code_of_sent)) }
}
