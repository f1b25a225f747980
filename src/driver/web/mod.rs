//! The platform in a browser, under Emscripten: servers' gateways in place of sockets, and the page's event loop in
//! place of threads. Nothing here may block.

mod background;
mod js;
mod network;
mod periodic;

pub use background::{Background, check_wait, close, wait};
pub use network::Network;
pub use periodic::Periodic;
