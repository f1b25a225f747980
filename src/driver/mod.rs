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
mod linger;
mod matches;
/// Sockets, threads and waits. Both modules give the same names, and only they know where they run.
#[cfg_attr(not(target_os = "emscripten"), path = "native/mod.rs")]
#[cfg_attr(target_os = "emscripten", path = "web/mod.rs")]
pub mod platform;
mod predict;
mod rejoin;
mod replay;

mod session;
mod snapshots;

mod tempo;

mod tick_loop;

#[doc(hidden)]
pub mod virtual_socket;
mod wait;

pub use external::Datagram;
pub use session::{Session, derive_spectator_key, generate_key};
