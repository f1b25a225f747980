//! The safe API: the sans-IO core joined to a clock, a transport and a lock.

mod address;
mod clock;
mod comeback;
mod connect;
mod data;
mod delay;
mod external;
mod held;
mod inner;
mod matches;
mod needs;
mod os;
mod predict;
mod reach;
mod replay;
mod resolve;
mod routes;
mod session;
mod snapshots;
mod tempo;
mod thread;
pub mod udp;
#[doc(hidden)]
pub mod virtual_socket;
mod wait;

pub use external::Datagram;
pub use session::{Session, derive_spectator_key, generate_key};
