//! The safe API: the sans-IO core joined to a clock, a transport and a lock.

mod address;
mod clock;
mod connect;
mod data;
mod delay;
mod discovery;
mod external;
mod held_input;
mod inner;
mod matches;
mod os;
mod predict;
mod rejoin;
mod replay;
mod resolve;
mod routes;
mod session;
mod snapshots;
mod system;
mod tempo;
mod thread;
mod tick_loop;
pub mod udp;
#[doc(hidden)]
pub mod virtual_socket;
mod wait;

pub use external::Datagram;
pub use session::{Session, derive_spectator_key, generate_key};
