//! Which of a member's allocations gets what is sent to its relayed address.

use std::net::SocketAddr;

/// The client addresses of a member's allocations. A newer one takes over only once it has sent
/// something, since the member may never receive its Allocate response.
#[derive(Clone, Copy, Default)]
pub struct SlotClients {
    current: Option<SocketAddr>,
    next: Option<SocketAddr>,
}

impl SlotClients {
    pub fn current(self) -> Option<SocketAddr> {
        self.current
    }

    pub fn all(self) -> impl Iterator<Item = SocketAddr> {
        self.current.into_iter().chain(self.next)
    }

    /// Returns the pending client that this replaces, if any.
    pub fn add(&mut self, client: SocketAddr) -> Option<SocketAddr> {
        let place = if self.current.is_none() { &mut self.current } else { &mut self.next };
        place.replace(client)
    }

    /// Promotes the pending client if it is the sender, and returns the client that it replaces.
    pub fn record_sender(&mut self, client: SocketAddr) -> Option<SocketAddr> {
        self.next.take_if(|next| *next == client).and_then(|next| self.current.replace(next))
    }

    pub fn remove(&mut self, client: SocketAddr) {
        self.next.take_if(|next| *next == client);
        if self.current == Some(client) {
            self.current = self.next.take();
        }
    }
}
