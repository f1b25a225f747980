//! Mistakes and faults. Each message names the cause and the mend.

use std::io;

use crate::units::Player;

/// Why a call failed. A call that fails changes nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("{name} is {value} but must be from {min} to {max}")]
    OutOfRange { name: &'static str, value: f64, min: u32, max: u32 },
    #[error("{0} is NULL; pass a valid pointer")]
    Null(&'static str),
    #[error("{0}")]
    InvalidArgument(&'static str),
    #[error("there is no player {player}; player_count is {count} and players count from 0")]
    NoSuchPlayer { player: Player, count: u32 },
    #[error("player {0} was added already; add each player once")]
    SeatTaken(Player),
    #[error("player {0} is not local; push input only for players added as local")]
    NotLocal(Player),
    #[error(
        "the input or mask has {given} bytes but input_size is {expected}; pass exactly that many"
    )]
    InputSize { given: usize, expected: usize },
    #[error("cannot use the address {address:?}: {why}")]
    Address { address: String, why: &'static str },
    #[error("player {0} was never added; add every player, local or remote, before connecting")]
    SeatMissing(Player),
    #[error("no input was pushed for local player {0} since the last frame; push before each step")]
    MissingInput(Player),
    #[error("{0}")]
    WrongState(&'static str),
    #[error("the buffer holds {capacity} bytes but {needed} are needed; pass a larger one")]
    BufferTooSmall { capacity: usize, needed: usize },
    #[error("{0}")]
    BadReplay(String),
    #[error("cannot use the file {path:?}: {source}")]
    File { path: String, source: io::Error },
    #[error("the port of {0:?} is in use; close the program that has it, or choose another port")]
    PortInUse(String),
    #[error(
        "cannot bind {address:?}: {source}; give an address of this machine, or just \":port\""
    )]
    Bind { address: String, source: io::Error },
    #[error("the operating system could not {action}: {source}")]
    System { action: &'static str, source: io::Error },
    #[error("framelock hit a bug and has ended the session; please report it: {0}")]
    Internal(String),
}
