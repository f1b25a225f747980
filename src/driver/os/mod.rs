//! What differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod this;

pub use this::{Alarm, OVERSIZE_ERROR, PORT_RELEASE_MS, prepare_socket};
