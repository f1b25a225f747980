//! Showing frames before they are sure.

use std::ffi::c_void;

use super::boundary::{Growing, Out, OutStruct, buffer, call};
use super::matches::fill_end;
use super::result::*;
use super::session::FramelockSession;
use crate::{Predict, Prediction};

/// The most frames that may be shown before they are sure.
pub const FRAMELOCK_MAX_PREDICTION_FRAMES: u32 = 30;

/// Which frames a game is to show, and which of them it has to redo.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockPrediction {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// The new frame to show. With FRAMELOCK_HALTED, the last that stands; that wraps to UINT32_MAX
    /// if none does, so loop with `f != frame + 1` and never with `<=`.
    pub frame: u32,
    /// The earliest frame that is not as the game was last told, and never one that has been
    /// stepped. If every guess held, it is `frame`, or with FRAMELOCK_HALTED `frame + 1`.
    pub first_changed: u32,
}

impl Growing for FramelockPrediction {
    const FIRST_SIZE: usize = 12;
}

/// With `prediction_frames` in the config: call it once a tick, after push and poll. On
/// FRAMELOCK_OK, go back to the state before `first_changed` and run the frames from there to
/// `frame`. Then call framelock_step_frame() until it gives no frame: those are the sure ones, which
/// checksums and the finish belong to. Pass `sizeof(FramelockPrediction)` as `size`.
///
/// FRAMELOCK_HALTED is to be handled alike, but has no new frame, as at a pause, a finish or the
/// end. Frames that were shown beyond `frame` are void. FRAMELOCK_STALLED while as many frames are
/// unsure as may be; FRAMELOCK_NOT_READY and FRAMELOCK_ENDED as for a step. A snapshot to load comes
/// after this call, in place of after a step. Spectators and replays can run the same loop.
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

/// As framelock_frame_input(), for any frame from the first that was unstepped at the last
/// prediction to the one that it gave. Where the input has not come, it gives the seat's last.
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

/// As framelock_frame_command(), for such a frame, until a later one is stepped. It gives the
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

/// Hands in a checksum of the state after a predicted frame that the game has just run. With
/// `check_prediction`, the first that differs from the frame's first run raises
/// FRAMELOCK_EVENT_REDO_DIFFERS. Without, it is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_predicted_checksum(
    session: *mut FramelockSession,
    frame: u32,
    checksum: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_predicted_checksum(frame, checksum)) }
}

/// Lets this many shown frames be unsure from now on, up to the config's `prediction_frames`. At 0
/// the same loop shows only sure frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_prediction_frames(
    session: *mut FramelockSession,
    frames: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_prediction_frames(frames)) }
}
