//! The calls that a game makes every tick.

use std::ffi::c_void;
use std::time::Duration;

use super::boundary::{Out, buffer, bytes, call, micros, query};
use super::result::*;
use super::session::FramelockSession;
use crate::driver::platform::check_wait;
use crate::{Push, Session, Step};

pub(super) fn push_result(push: Push) -> FramelockResult {
    match push {
        Push::Stored => FRAMELOCK_OK,
        Push::Ignored => FRAMELOCK_IGNORED,
        Push::NotReady => FRAMELOCK_NOT_READY,
        Push::Ended => FRAMELOCK_ENDED,
    }
}

/// Submits a local player's input for this tick: `input_size` bytes of absolute state, such as the
/// buttons held. It is sent at once, and takes effect after the input delay.
///
/// FRAMELOCK_IGNORED when stalled, when this frame's input is stored already, or before its time
/// under library pacing. FRAMELOCK_NOT_READY before the match, and FRAMELOCK_ENDED after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_push_local_input(
    session: *mut FramelockSession,
    player: u32,
    input: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            session.push_local_input(player, bytes(input, size, "input")?).map(push_result)
        })
    }
}

/// Whether a push for this local player would be stored now, for a game that cannot build an input
/// twice. While it is false, the tick needs no push. False for a NULL session or another's seat.
///
/// A match can end, or be paused, between this call and the push. Keep an input that is not stored,
/// and push it the next time that this is true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_wants_input(
    session: *mut FramelockSession,
    player: u32,
) -> bool {
    unsafe { query(session, false, |session| session.wants_input(player)) }
}

/// Processes received datagrams, and runs timers. Never blocks. Call it every tick, in every state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_poll_remote_input(
    session: *mut FramelockSession,
) -> FramelockResult {
    let poll = |session: &Session| {
        session.poll_remote_input();
        Ok(())
    };
    unsafe { call(session, poll) }
}

/// Advances to the next frame if every player's input for it is here. On FRAMELOCK_OK, and only
/// then, read the inputs and update the game once. `frame`, which may be NULL, gets its number.
///
/// FRAMELOCK_STALLED while a remote input, or a hub's frame, is missing. FRAMELOCK_NOT_READY before
/// the match, or before the tick is due. FRAMELOCK_ENDED once the session is over and every complete
/// frame has been stepped. It is an error if a local player was not pushed since the last frame.
///
/// After framelock_predict_frame() it gives the confirmed frames, of which there may be none or
/// several, and then FRAMELOCK_NOT_READY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_step_frame(
    session: *mut FramelockSession,
    frame: *mut u32,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            Ok(match session.step_frame()? {
                Step::Frame(number) => {
                    Out::optional(frame).set(number);
                    FRAMELOCK_OK
                }
                Step::Stalled => FRAMELOCK_STALLED,
                Step::NotReady => FRAMELOCK_NOT_READY,
                Step::Ended => FRAMELOCK_ENDED,
            })
        })
    }
}

/// Copies a player's input for the frame just stepped. `size`, which may be NULL, gets
/// `input_size`. An empty seat gives zeros and FRAMELOCK_EMPTY, on the same frames on every peer,
/// so the simulation may act on that. It is an error before the first frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_frame_input(
    session: *const FramelockSession,
    player: u32,
    input: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (input, size) = (buffer(input, capacity, "input")?, Out::optional(size));
            let seated = size.note_needed(session.frame_input(player, input))?;
            size.set(session.input_size());
            Ok(ok_or(seated, FRAMELOCK_EMPTY))
        })
    }
}

/// True from a stalled step until the missing input is in. False outside a running match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_is_stalled(session: *const FramelockSession) -> bool {
    unsafe { query(session, false, Session::is_stalled) }
}

/// While true, tick again at once, without drawing: a joiner is catching up, a hub's guest has
/// fallen behind, a spectator has more than half a second buffered, or a replay has yet to step the
/// target frame of a seek. That can take many ticks, so limit how many you run before you draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_is_behind(session: *const FramelockSession) -> bool {
    unsafe { query(session, false, Session::is_behind) }
}

/// Whether to run another tick before drawing. Each engine frame, ask with `ticks_run` counting up
/// from 0, and stop when this is false or a tick yields no frame. False for a NULL session.
///
/// Under library pacing it allows the ticks that are due, up to 32. Under game pacing it allows one
/// per engine frame, scaled by the match's speed, so ask with 0 only once in each. While
/// framelock_is_behind(), it allows `catch_up_ticks` more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_should_tick(
    session: *mut FramelockSession,
    ticks_run: u32,
    catch_up_ticks: u32,
) -> bool {
    unsafe { query(session, false, |session| session.should_tick(ticks_run, catch_up_ticks)) }
}

/// Microseconds until the next tick. Under library pacing, run ticks while this is 0 and steps
/// succeed; a stalled tick stays due, and ticks fall due outside a match too. Under game pacing
/// it merely counts down one period from the last step. UINT64_MAX for a NULL session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_time_until_tick_us(session: *mut FramelockSession) -> u64 {
    unsafe { query(session, u64::MAX, |session| micros(session.time_until_tick())) }
}

/// Microseconds until input is wanted. Under sub-frame pacing, read the pad and push when this is
/// 0; under the others it is the time until the tick. UINT64_MAX for a NULL session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_time_until_input_us(session: *mut FramelockSession) -> u64 {
    unsafe { query(session, u64::MAX, |session| micros(session.time_until_input())) }
}

/// The share of the current tick that has passed, 0 to 1, for drawing between two frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_tick_fraction(session: *const FramelockSession) -> f32 {
    unsafe { query(session, 0.0, Session::tick_fraction) }
}

/// How long the present tick is, as a multiple of the tick rate's period: 0.5 at double speed, and
/// up to 2% off while library pacing brings the peers into phase. Stretch a frame's sound by it,
/// so that the audio buffer neither underruns nor grows. 1 for a NULL session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_tick_scale(session: *const FramelockSession) -> f32 {
    unsafe { query(session, 1.0, Session::tick_scale) }
}

/// Sleeps until the game has something to do: the missing input of a stall is in, a tick or an
/// input is due under library pacing, or the match starts or ends. FRAMELOCK_TIMEOUT if
/// `timeout_us` passes first. Other threads can use the session meanwhile. A browser cannot
/// sleep, so there any timeout but 0 is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_wait_for_frame(
    session: *mut FramelockSession,
    timeout_us: u64,
) -> FramelockResult {
    let timeout = Duration::from_micros(timeout_us);
    unsafe {
        call(session, |session| {
            check_wait(timeout)?;
            Ok(ok_or(session.wait_for_frame(timeout), FRAMELOCK_TIMEOUT))
        })
    }
}
