//! Unix needs no alarm, since its timeouts are fine, and an unconnected socket reports no resets.

#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_vendor = "apple")),
    path = "no_packet_info.rs"
)]
mod packet_info;

use std::io;
use std::time::Duration;

use socket2::Socket;

pub use packet_info::PacketInfo;

pub const OVERSIZE_ERROR: i32 = libc::EMSGSIZE;
pub const PORT_RELEASE_MS: u32 = 0;

pub fn prepare_socket(_: &Socket) {}

pub fn share_port(socket: &Socket) -> io::Result<()> {
    // BSD lets sockets have the very same address only with this. Linux does without.
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    socket.set_reuse_port(true)?;
    socket.set_reuse_address(true)
}

pub struct Alarm;

impl Alarm {
    pub fn new(_ring: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn ring_within(&self, _: Duration) {}
}
