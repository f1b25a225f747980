//! The bytes on the wire, as docs/protocol.md describes them. Nothing here keeps state.

pub mod advertisement;
pub mod bulk;
mod bytes;
pub mod candidates;
pub mod control;
pub mod credentials;
#[doc(hidden)]
pub mod gateway;
pub mod guest_log;
pub mod handshake;
pub mod hub;
pub mod hub_settings;
pub mod packet;
pub mod payload;
pub mod record;
#[doc(hidden)]
pub mod room;
pub mod roster;
mod route;
pub mod ticket;
pub mod zero_runs;

pub use bytes::{Malformed, Reader, Writer};
pub use route::{Route, SocketId};
