//! Errors. Each message names the cause and the fix.

use std::io;

use crate::Player;

/// Why a call failed. A call that was misused changes nothing. `Display` names the cause and the
/// fix.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) Cause);

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a config value is out of range or malformed.
    Argument,
    /// The call is out of order, or does not suit the session's transport or clock.
    State,
    /// A buffer is too short, and nothing was consumed.
    Buffer {
        /// The required size, in bytes.
        needed: usize,
    },
    /// The replay is damaged, too large, of a newer format, of another game, or no replay at all.
    Replay,
    /// Another socket has the port.
    PortInUse,
    /// The operating system refused a socket, a thread, a file or memory.
    System,
    /// A bug in the library.
    Internal,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{name} is {value} but must be from {min} to {max}")]
    OutOfRange { name: &'static str, value: f64, min: u32, max: u32 },
    #[error("{0} is NULL; pass a valid pointer")]
    Null(&'static str),
    #[error("{0}")]
    Argument(&'static str),
    // The player is printed as signed, because the wrappers use -1 for "no player".
    #[error("there is no player {}; player_count is {count} and players count from 0", *.player as i32)]
    NoSuchPlayer { player: Player, count: u32 },
    #[error("player {0} was added already; add each player once")]
    SeatTaken(Player),
    #[error("player {0} is not local; give input and commands only for players added as local")]
    NotLocal(Player),
    #[error(
        "the input or mask has {given} bytes but input_size is {expected}; pass exactly that many"
    )]
    InputSize { given: usize, expected: usize },
    #[error("frame {frame} is outside the prediction; ask for one from {first} to {last}")]
    NotPredicted { frame: u32, first: u32, last: u32 },
    #[error("cannot use the address {address:?}: {why}")]
    Address { address: String, why: &'static str },
    #[error("{0:?} is not a room code; a code has eight letters and digits, as in K7QM-2XPD")]
    NoCode(String),
    #[error("player_count is {0} but a mesh has at most 16; for up to 32, set topology to a hub")]
    TooManyForMesh(u32),
    #[error("player {0} was never added; add every player, local or remote, before connecting")]
    SeatMissing(Player),
    #[error("no input was pushed for local player {0} since the last frame; push before each step")]
    MissingInput(Player),
    #[error("{0}")]
    State(&'static str),
    #[error("the buffer holds {capacity} bytes but {needed} are needed; pass a larger one")]
    BufferTooSmall { capacity: usize, needed: usize },
    #[error("{0}")]
    BadReplay(String),
    #[error("cannot use the file {path:?}: {cause}")]
    File { path: String, cause: io::Error },
    #[error(
        "the recording ran out of room, so it lacks the match's last frames; what it has still \
         plays, and a larger capacity would hold more"
    )]
    RecordingFull,
    #[error("the port of {0:?} is in use; close the program that has it, or choose another port")]
    PortInUse(String),
    #[error("cannot bind {address:?}: {cause}; give an address of this machine, or just \":port\"")]
    Bind { address: String, cause: io::Error },
    #[error(
        "this program may not use the port of {address:?}: {cause}; choose another, from 1024 up"
    )]
    PortForbidden { address: String, cause: io::Error },
    #[error(
        "this program may not use the network, so it cannot bind {address:?}: {cause}; on Android \
         give it the INTERNET permission, and in the macOS sandbox the entitlements \
         com.apple.security.network.server and com.apple.security.network.client"
    )]
    NetworkForbidden { address: String, cause: io::Error },
    #[error("the operating system could not {action}: {cause}")]
    System { action: &'static str, cause: io::Error },
    #[error("framelock hit a bug and has ended the session; please report it: {0}")]
    Internal(String),
}

impl Error {
    /// The category of this error.
    pub fn kind(&self) -> ErrorKind {
        use Cause::*;
        match self.0 {
            OutOfRange { .. }
            | Null(_)
            | Argument(_)
            | NoSuchPlayer { .. }
            | SeatTaken(_)
            | NotLocal(_)
            | InputSize { .. }
            | NoCode(_)
            | TooManyForMesh(_)
            | NotPredicted { .. }
            | Address { .. } => ErrorKind::Argument,
            SeatMissing(_) | MissingInput(_) | State(_) => ErrorKind::State,
            BufferTooSmall { needed, .. } => ErrorKind::Buffer { needed },
            BadReplay(_) => ErrorKind::Replay,
            PortInUse(_) => ErrorKind::PortInUse,
            Bind { .. }
            | PortForbidden { .. }
            | NetworkForbidden { .. }
            | File { .. }
            | RecordingFull
            | System { .. } => ErrorKind::System,
            Internal(_) => ErrorKind::Internal,
        }
    }

    pub(crate) fn argument(message: &'static str) -> Self {
        Self(Cause::Argument(message))
    }

    pub(crate) fn state(message: &'static str) -> Self {
        Self(Cause::State(message))
    }
}

/// The first `needed` bytes of a caller's buffer.
#[inline]
pub(crate) fn fitting(buffer: &mut [u8], needed: usize) -> Result<&mut [u8], Error> {
    let capacity = buffer.len();
    match buffer.get_mut(..needed) {
        Some(start) => Ok(start),
        None => Err(Error(Cause::BufferTooSmall { capacity, needed })),
    }
}
