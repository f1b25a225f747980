//! What differs between operating systems.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod this;

#[cfg(target_os = "linux")]
pub use this::batch;
pub use this::{
    Alarm, DEAD_SOCKET_ERRORS, LOOPBACK_BROADCAST, NO_BUFFER_ERROR, OVERSIZE_ERROR,
    PORT_RELEASE_MS, PacketInfo, Sleeper, has_hung_up, lookup, prepare_socket, share_port,
};
