//! Prediction: showing frames before they are confirmed.

use std::ffi::c_void;

use super::boundary::{Growing, Out, OutStruct, buffer, call};
use super::matches::fill_end;
use super::result::*;
use super::session::FramelockSession;
use crate::{Predict, Prediction};

/// The most frames that may be shown before they are confirmed.
pub const FRAMELOCK_MAX_PREDICTION_FRAMES: u32 = 30;

/// Which frames a game is to show, and which of them it has to re-simulate.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockPrediction {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// The new frame to show. With FRAMELOCK_HALTED, the last frame that is still valid. That wraps
    /// to UINT32_MAX if none is, so loop with `f != frame + 1` and never with `<=`.
    pub frame: u32,
    /// The frame to roll back to: the earliest that has changed since the game was last told of it.
    /// It is never a frame that has been stepped. If every prediction was right, it is `frame`, or
    /// with FRAMELOCK_HALTED `frame + 1`.
    pub first_changed: u32,
}

impl Growing for FramelockPrediction {
    const FIRST_SIZE: usize = 12;
}

/// With `prediction_frames` in the config: call it once a tick, after push and poll. On
/// FRAMELOCK_OK, roll back to the state before `first_changed` and run the frames from there to
/// `frame`. Then call framelock_step_frame() until it gives no frame: those are the confirmed
/// frames, to which checksums and the finish refer. Pass `sizeof(FramelockPrediction)` as `size`.
///
/// FRAMELOCK_HALTED is handled the same way, but has no new frame, as at a pause, a finish or the
/// end. Frames that were shown beyond `frame` must be discarded. FRAMELOCK_STALLED while the
/// prediction window is full; FRAMELOCK_NOT_READY and FRAMELOCK_ENDED as for a step. A snapshot to
/// load comes after this call, instead of after a step. Spectators and replays can run the same
/// loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_predict_frame(
    session: *mut FramelockSession,
    prediction: *mut FramelockPrediction,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(prediction, size, "prediction")?;
            let (result, Prediction { frame, first_changed }) = match session.predict_frame()? {
                Predict::Frame(prediction) => (FRAMELOCK_OK, prediction),
                Predict::Halted(prediction) => (FRAMELOCK_HALTED, prediction),
                Predict::Stalled => return Ok(FRAMELOCK_STALLED),
                Predict::NotReady => return Ok(FRAMELOCK_NOT_READY),
                Predict::Ended => return Ok(FRAMELOCK_ENDED),
            };
            out.set(FramelockPrediction { struct_size: 0, frame, first_changed });
            Ok(result)
        })
    }
}

/// As framelock_frame_input(), for any frame of the last prediction: from the first frame that was
/// not yet stepped then, to the new frame. If the input has not arrived, it repeats that player's
/// last input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_predicted_input(
    session: *const FramelockSession,
    frame: u32,
    player: u32,
    input: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (input, size) = (buffer(input, capacity, "input")?, Out::optional(size));
            let seated = size.note_needed(session.predicted_input(frame, player, input))?;
            size.set(session.input_size());
            Ok(ok_or(seated, FRAMELOCK_EMPTY))
        })
    }
}

/// How old a player's input on a frame is. `age` gets 0 if the input is real, or else how many frames
/// before this one the last real input was. FRAMELOCK_EMPTY, with 0, if the seat is empty. The frame is
/// one that framelock_predicted_input() takes, or without prediction the one just stepped.
///
/// A game can let a predicted stick decay by it. Once it has asked, the frame counts as changed
/// whenever its age does, even if the prediction was right.
///
/// A hub's stand-in for late input is not real either. Its age on a stepped frame is the same on every
/// peer, so the simulation may act on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_input_age(
    session: *mut FramelockSession,
    frame: u32,
    player: u32,
    age: *mut u32,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = Out::new(age, "age")?;
            let age = session.input_age(frame, player)?;
            out.set(age.unwrap_or(0));
            Ok(ok_or(age.is_some(), FRAMELOCK_EMPTY))
        })
    }
}

/// As framelock_frame_command(), for a predicted frame, until a later one is stepped. It gives the
/// commands that had come by the last prediction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_predicted_command(
    session: *const FramelockSession,
    frame: u32,
    index: u32,
    player: *mut u32,
    command: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (player, size) = (Out::new(player, "player")?, Out::new(size, "size")?);
            let out = buffer(command, capacity, "command")?;
            fill_end(session.predicted_command(frame, index, out), player, size)
        })
    }
}

/// Submits a checksum of the state after a predicted frame that the game has just run. With
/// `check_prediction`, the first that differs from the frame's first run raises
/// FRAMELOCK_EVENT_REDO_DIFFERS. Without `check_prediction`, it is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_predicted_checksum(
    session: *mut FramelockSession,
    frame: u32,
    checksum: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_predicted_checksum(frame, checksum)) }
}

/// Sets how many frames may be predicted ahead of the confirmed ones, up to the config's
/// `prediction_frames`. At 0 the same loop shows only confirmed frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_prediction_frames(
    session: *mut FramelockSession,
    frames: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_prediction_frames(frames)) }
}
