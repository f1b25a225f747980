//! The connections that carry datagrams, by the address that each has in the server.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use framelock::internals::gateway::Carrier;
use parking_lot::RwLock;
use tokio_tungstenite::tungstenite::Bytes;

use super::inbox::InboxSender;
use super::send_queue::SendQueue;

pub struct Clients {
    table: RwLock<Table>,
    inbox: InboxSender,
    dropped: Arc<AtomicU64>,
}

struct Table {
    queues: HashMap<SocketAddr, Arc<SendQueue>>,
    websockets: u64,
    /// Numbers go round, so that a new connection is not sent what was meant for one that has just closed.
    last_number: u16,
}

/// One connection's place in the table, until it is dropped.
pub struct Client {
    clients: Arc<Clients>,
    address: SocketAddr,
    pub outgoing: Arc<SendQueue>,
}

impl Clients {
    /// `last_number` should be random, so that a restarted server does not repeat its addresses.
    pub fn new(inbox: InboxSender, last_number: u16) -> Self {
        let table = Table { queues: HashMap::new(), websockets: 0, last_number };
        Self { table: RwLock::new(table), inbox, dropped: Arc::default() }
    }

    /// `None` if this IP address has every number in use.
    pub fn add(self: &Arc<Self>, carrier: Carrier, ip: IpAddr) -> Option<Client> {
        let mut table = self.table.write();
        let numbers = (1..=u16::MAX).map(|step| table.last_number.wrapping_add(step));
        let mut addresses = numbers.filter(|it| *it != 0).map(|it| carrier.client_address(ip, it));
        let address = addresses.find(|it| !table.queues.contains_key(it))?;
        let outgoing = Arc::new(SendQueue::new(Arc::clone(&self.dropped)));
        table.last_number = address.port();
        table.queues.insert(address, Arc::clone(&outgoing));
        table.websockets += u64::from(carrier == Carrier::WebSocket);
        Some(Client { clients: Arc::clone(self), address, outgoing })
    }

    /// Never waits for the connection. As with UDP, what is sent to one that has gone is lost.
    pub fn send(&self, to: SocketAddr, datagram: &[u8]) {
        if let Some(queue) = self.table.read().queues.get(&to) {
            queue.push(datagram);
        }
    }

    /// The WebSockets, and the WebTransport sessions.
    pub fn count(&self) -> (u64, u64) {
        let table = self.table.read();
        (table.websockets, table.queues.len() as u64 - table.websockets)
    }

    pub fn dropped_datagrams(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }

    /// Asks every connection to send what it has and to close, and waits up to `linger` for that.
    pub fn close_all(&self, linger: Duration) {
        for queue in self.table.read().queues.values() {
            queue.close();
        }
        let until = Instant::now() + linger;
        while self.count() != (0, 0) && Instant::now() < until {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Client {
    /// Hands the server a datagram from this client. It waits its turn while the server is behind.
    pub async fn deliver(&self, datagram: Bytes) {
        self.clients.inbox.send(self.address, datagram).await;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut table = self.clients.table.write();
        table.queues.remove(&self.address);
        table.websockets -= u64::from(Carrier::of(self.address) == Some(Carrier::WebSocket));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::gateway::Inbox;

    #[test]
    fn a_number_is_never_zero_nor_in_use_nor_one_that_was_just_given_up() {
        let clients = Arc::new(Clients::new(Inbox::new().unwrap().1, u16::MAX - 1));
        let add = || clients.add(Carrier::WebSocket, [192, 0, 2, 1].into()).unwrap();
        let kept = add();
        assert_eq!(kept.address.port(), u16::MAX);
        let numbers = Vec::from_iter((0..u16::MAX).map(|_| add().address.port()));
        assert_eq!(numbers, Vec::from_iter((1..u16::MAX).chain([1])));
    }
}
