//! Saving and loading the game's state when the session asks.

use std::ffi::c_void;

use super::boundary::{Out, buffer, bytes, call, query};
use super::result::{FRAMELOCK_EMPTY, FRAMELOCK_OK, FramelockResult};
use super::session::FramelockSession;
use crate::Session;

/// Whether to call framelock_give_snapshot() now. With `snapshots` in the config, ask after every
/// call of framelock_step_frame() and the update that follows it, even if the step yielded no frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_wants_snapshot(session: *mut FramelockSession) -> bool {
    unsafe { query(session, false, Session::wants_snapshot) }
}

/// Gives the game's whole state after the frame that was last stepped, from 1 to
/// FRAMELOCK_MAX_MATCH_DATA_SIZE bytes. It is copied. FRAMELOCK_ERROR_STATE unless one is wanted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_give_snapshot(
    session: *mut FramelockSession,
    state: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.give_snapshot(bytes(state, size, "state")?)) }
}

/// With `snapshots` in the config, call it after every step that yields a frame. FRAMELOCK_OK if a
/// snapshot was copied to `state`: load it, then simulate that frame on top of it. Otherwise
/// FRAMELOCK_EMPTY. If `capacity` is too small, FRAMELOCK_ERROR_BUFFER, with `size` set to what is
/// needed; call again. The next step fails until a state that is due has been fetched. With
/// prediction, call it after each prediction instead.
///
/// A joiner or a spectator that comes into a paused match gets no frame until it resumes. If it also
/// calls this after FRAMELOCK_NOT_READY, it gets its state during the pause, and not again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_snapshot(
    session: *mut FramelockSession,
    state: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (size, out) = (Out::new(size, "size")?, buffer(state, capacity, "state")?);
            let Some(snapshot) = size.note_needed(session.snapshot_within(capacity))? else {
                size.set(0);
                return Ok(FRAMELOCK_EMPTY);
            };
            size.set(snapshot.len());
            out[..snapshot.len()].copy_from_slice(&snapshot);
            Ok(FRAMELOCK_OK)
        })
    }
}
