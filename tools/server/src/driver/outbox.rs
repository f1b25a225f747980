//! Collects what one thread sends from a socket, and sends it in batches. What is for a client of the gateway
//! goes to its connection at once.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use framelock::internals::gateway::Carrier;
use framelock::internals::{SendBatch, Socket};

use super::gateway::Clients;
use crate::expiring_map::ExpiringMap;

/// A little longer than a member may be silent.
const LOCAL_IP_LIFETIME: Duration = Duration::from_secs(130);
const MAX_LOCAL_IPS: usize = 131_072;

pub struct Outbox {
    socket: Arc<Socket>,
    gateway: Arc<Clients>,
    batch: SendBatch,
    /// The local IP address that each client last sent to. Everything for that client must leave
    /// from the same address, or its NAT drops it.
    local_ips: ExpiringMap<SocketAddr, IpAddr>,
    /// What the system would not send, from any thread.
    unsent: Arc<AtomicU64>,
}

impl Outbox {
    pub fn new(socket: Arc<Socket>, gateway: Arc<Clients>, unsent: Arc<AtomicU64>) -> Self {
        let local_ips = ExpiringMap::new(LOCAL_IP_LIFETIME, MAX_LOCAL_IPS);
        Self { socket, gateway, batch: SendBatch::default(), local_ips, unsent }
    }

    /// Another for the same socket, for another thread.
    pub fn sibling(&self) -> Self {
        Self::new(Arc::clone(&self.socket), Arc::clone(&self.gateway), Arc::clone(&self.unsent))
    }

    /// A client has sent to this local address, if the socket tells.
    pub fn note_local_ip(&mut self, now: Duration, client: SocketAddr, ip: Option<IpAddr>) {
        if let Some(ip) = ip {
            self.local_ips.insert(now, client, ip);
        }
    }

    pub fn push(&mut self, to: SocketAddr, datagram: &[u8]) {
        if Carrier::of(to).is_some() {
            return self.gateway.send(to, datagram);
        }
        self.batch.push(datagram, to, self.local_ips.get(&to).copied());
        if self.batch.is_full() {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let unsent = self.batch.send(&self.socket);
        if unsent > 0 {
            self.unsent.fetch_add(unsent, Ordering::Relaxed);
        }
    }

    pub fn unsent(&self) -> u64 {
        self.unsent.load(Ordering::Relaxed)
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.local_ips.expire(now);
    }
}
