//! Unix needs no alarm, since its timeouts are fine, and an unconnected socket reports no resets.

#[cfg(target_os = "linux")]
pub mod batch;
mod lookup;
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_vendor = "apple")),
    path = "no_packet_info.rs"
)]
mod packet_info;
mod sleeper;

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

pub use lookup::lookup;
pub use packet_info::PacketInfo;
pub use sleeper::{Sleeper, has_hung_up};
use socket2::Socket;

pub const OVERSIZE_ERROR: i32 = libc::EMSGSIZE;
pub const NO_BUFFER_ERROR: i32 = libc::ENOBUFS;
pub const DEAD_SOCKET_ERRORS: [i32; 3] = [libc::ENOTCONN, libc::EPIPE, libc::EBADF];
pub const PORT_RELEASE_MS: u32 = 0;
/// BSD's loopback has no broadcast. Its plain address reaches one of the listeners at least.
pub const LOOPBACK_BROADCAST: Ipv4Addr = if cfg!(any(target_os = "linux", target_os = "android")) {
    Ipv4Addr::new(127, 255, 255, 255)
} else {
    Ipv4Addr::LOCALHOST
};

pub fn prepare_socket(_: &Socket) {}

pub fn share_port(socket: &Socket) -> io::Result<()> {
    // BSD lets sockets have the very same address only with this. Linux does without.
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    socket.set_reuse_port(true)?;
    socket.set_reuse_address(true)
}

pub struct Alarm;

impl Alarm {
    pub fn new(_wake: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn wake_within(&self, _: Duration) {}
}
