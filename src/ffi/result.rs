//! Result codes. Their numbers are part of the ABI and never change.

use crate::{Error, ErrorKind, Sent};

/// The result of a call: 0 or positive for a normal outcome, negative for misuse or a system
/// failure.
pub type FramelockResult = i32;

/// The call did what was asked.
pub const FRAMELOCK_OK: FramelockResult = 0;
/// A remote input for the next frame is missing. Keep drawing, and try again.
pub const FRAMELOCK_STALLED: FramelockResult = 1;
/// It is too early: the match has not started or is paused, the tick is not due, or what was asked
/// for is on its way.
pub const FRAMELOCK_NOT_READY: FramelockResult = 2;
/// The session is over; framelock_get_end() says why.
pub const FRAMELOCK_ENDED: FramelockResult = 3;
/// Nothing was stored: the session is stalled, has this frame's input, does not want it yet, or
/// only watches.
pub const FRAMELOCK_IGNORED: FramelockResult = 4;
/// There is nothing to give: no datagram, no event, or nobody in that seat.
pub const FRAMELOCK_EMPTY: FramelockResult = 5;
/// A wait ran out of time.
pub const FRAMELOCK_TIMEOUT: FramelockResult = 6;
/// The queue is full, so nothing was sent. Try again on a later tick.
pub const FRAMELOCK_FULL: FramelockResult = 7;
/// There is no new frame to predict, but the prediction says which of the shown frames are still
/// valid.
pub const FRAMELOCK_HALTED: FramelockResult = 8;

/// An argument or a config value is NULL, out of range or malformed.
pub const FRAMELOCK_ERROR_ARGUMENT: FramelockResult = -1;
/// The call is out of order, or does not suit the session's transport or clock.
pub const FRAMELOCK_ERROR_STATE: FramelockResult = -2;
/// The buffer is too short. `*size` says what is needed, and nothing was consumed.
pub const FRAMELOCK_ERROR_BUFFER: FramelockResult = -3;
/// The replay is damaged, too large, of a newer format, of another game, or no replay at all.
pub const FRAMELOCK_ERROR_REPLAY: FramelockResult = -4;
/// Another socket has the port.
pub const FRAMELOCK_ERROR_PORT_IN_USE: FramelockResult = -5;
/// The operating system refused a socket, a thread or a file.
pub const FRAMELOCK_ERROR_SYSTEM: FramelockResult = -6;
/// A bug in the library. The session has ended, and may only be destroyed.
pub const FRAMELOCK_ERROR_INTERNAL: FramelockResult = -7;

pub(super) fn code_of(error: &Error) -> FramelockResult {
    match error.kind() {
        ErrorKind::Argument => FRAMELOCK_ERROR_ARGUMENT,
        ErrorKind::State => FRAMELOCK_ERROR_STATE,
        ErrorKind::Buffer { .. } => FRAMELOCK_ERROR_BUFFER,
        ErrorKind::Replay => FRAMELOCK_ERROR_REPLAY,
        ErrorKind::PortInUse => FRAMELOCK_ERROR_PORT_IN_USE,
        ErrorKind::System => FRAMELOCK_ERROR_SYSTEM,
        ErrorKind::Internal => FRAMELOCK_ERROR_INTERNAL,
    }
}

pub(super) fn code_of_sent(sent: Sent) -> FramelockResult {
    match sent {
        Sent::Queued => FRAMELOCK_OK,
        Sent::Full => FRAMELOCK_FULL,
        Sent::NotReady => FRAMELOCK_NOT_READY,
        Sent::Ended => FRAMELOCK_ENDED,
        Sent::Ignored => FRAMELOCK_IGNORED,
    }
}

pub(super) fn ok_or(done: bool, outcome: FramelockResult) -> FramelockResult {
    if done { FRAMELOCK_OK } else { outcome }
}
