//! The platform on an operating system: UDP sockets and threads.

mod background;
mod network;
mod os;
mod periodic;
mod resolve;
mod routes;
mod system;
pub mod udp;

pub use background::{Background, check_wait, close, wait};
pub use network::Network;
pub use periodic::Periodic;
