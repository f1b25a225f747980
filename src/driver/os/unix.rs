//! Unix needs no help: its timeouts are exact, and an unconnected socket reports no resets.

use std::io;
use std::time::Duration;

use socket2::Socket;

pub const OVERSIZE_ERROR: i32 = libc::EMSGSIZE;
pub const PORT_RELEASE_MS: u32 = 0;

pub fn prepare_socket(_: &Socket) {}

pub struct Alarm;

impl Alarm {
    pub fn new(_ring: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn ring_within(&self, _: Duration) {}
}
