//! Spare sockets, for a relay that will not give the main socket an allocation.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::slot::{PortPolicy, SocketSlot};
use super::socket::Socket;
use crate::driver::platform::os::Sleeper;
use crate::format::wire::SocketId;

/// Holds one spare socket at a time, and none until it first sends.
pub struct SpareSocket {
    pub slot: SocketSlot,
    id: Mutex<Option<SocketId>>,
}

impl SpareSocket {
    pub fn empty(sleeper: Arc<Sleeper>) -> Self {
        Self { slot: SocketSlot::empty(sleeper), id: Mutex::new(None) }
    }

    pub fn id(&self) -> Option<SocketId> {
        *self.id.lock()
    }

    /// A newer `id` closes the socket, and binds another to `local`. For an older one, the datagram
    /// is lost.
    pub fn send(
        &self,
        id: SocketId,
        local: SocketAddr,
        datagram: &[u8],
        to: SocketAddr,
    ) -> io::Result<()> {
        let mut held = self.id.lock();
        if held.is_none_or(|held| id.is_newer_than(held)) {
            self.slot.fill(Socket::bind(local)?, PortPolicy::Assigned)?;
            *held = Some(id);
        }
        if *held != Some(id) {
            return Ok(());
        }
        self.slot.call(|socket| socket.send(datagram, to, None))
    }
}
