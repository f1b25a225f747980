//! What differs between operating systems.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod this;

pub use this::{Alarm, OVERSIZE_ERROR, PORT_RELEASE_MS, PacketInfo, prepare_socket, share_port};
