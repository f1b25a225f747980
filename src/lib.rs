//! Delay-based (lockstep) netcode for online versus games.
//!
//! The game hands over its input every tick, and gets back every player's input for each frame,
//! identical on all machines. It never has to save or restore its state.
//!
//! ```no_run
//! use framelock::{Config, Session, Step};
//! # fn read_pad() -> [u8; 2] { [0; 2] }
//! # fn update(_: [[u8; 2]; 2]) {}
//! # fn draw_and_wait_for_vsync(_: bool) {}
//!
//! let mut config = Config::new(2, 2);
//! config.bind_address = ":7000".into();
//! let session = Session::new(&config)?;
//! session.add_local_player(0)?;
//! session.add_remote_player(1, None)?; // They call us. Else `Some("host:port")`.
//! session.connect()?;
//!
//! loop {
//!     session.push_local_input(0, &read_pad())?;
//!     session.poll_remote_input();
//!     match session.step_frame()? {
//!         Step::Frame(_) => {
//!             let mut pads = [[0; 2]; 2];
//!             for (player, pad) in (0..).zip(&mut pads) {
//!                 session.frame_input(player, pad)?;
//!             }
//!             update(pads);
//!         }
//!         Step::Ended => break,
//!         Step::Stalled | Step::NotReady => {}
//!     }
//!     draw_and_wait_for_vsync(session.is_stalled());
//! }
//! # Ok::<(), framelock::Error>(())
//! ```

#![cfg_attr(target_os = "emscripten", allow(dead_code, reason = "some of it serves only sockets"))]

mod api;
mod common;
mod driver;
mod ffi;
mod format;
#[cfg(any(test, framelock_fuzzing))]
mod fuzzing;
#[doc(hidden)]
pub mod internals;
mod lockstep;
mod net;
mod session;

pub use api::config::{
    Clock, Config, DelayMode, FakeLink, Key, Pacing, Quorum, Topology, Transport,
};
pub use api::error::{Error, ErrorKind};
pub use api::event::{Denial, End, EndReason, Event, Mismatch, MismatchKind, RecordingStop, State};
pub use api::stats::{MatchInfo, Nat, PathKind, PlayerStats, StallCause, Stats};
pub use common::units::{
    MAX_COMMAND_SIZE, MAX_DATAGRAM_SIZE, MAX_DELAY_FRAMES, MAX_DESCRIPTION_SIZE, MAX_HUB_PLAYERS,
    MAX_INPUT_SIZE, MAX_MATCH_DATA_SIZE, MAX_MESSAGE_SIZE, MAX_PLAYER_DATA_SIZE, MAX_PLAYERS,
    MAX_PREDICTION_FRAMES, MAX_SPECTATORS, MAX_SPEED_PERCENT, MIN_SPEED_PERCENT, TickRate,
};
pub use driver::{Datagram, Session, derive_spectator_key, generate_key};
pub use format::replay::{Replay, ReplayFrame, ReplayIncident, ReplayInfo};
pub use format::wire::ticket::MAX_TICKET_SIZE;
pub use lockstep::data::Data;
pub use lockstep::prediction::{Predict, Prediction};
pub use net::discovery::{Found, Listing};
pub use session::{Push, Received, Sent, Step};
#[cfg(framelock_fuzzing)]
pub use {
    fuzzing::{handshakes, hubs, payloads, rooms},
    net::endpoint::noise::replace_cryptography,
};

/// A step of the simulation, counted from 0 in each match.
pub type Frame = u32;
/// For [`Session::finish_match`]: the first frame that no peer can have stepped yet.
pub const COMING_FRAME: Frame = Frame::MAX;
/// A seat in the match, counted from 0.
pub type Player = u32;
/// A machine in the match. Its id is the lowest seat that it holds, so the first host is peer 0.
pub type PeerId = u32;
/// The id of a hub that holds no seat.
pub const HUB_PEER: PeerId = MAX_HUB_PLAYERS;
