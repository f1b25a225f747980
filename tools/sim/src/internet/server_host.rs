//! The real server's core, at an address in IPv4 and one in IPv6.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use data_encoding::HEXLOWER;
use framelock::internals::channel::public_key;
use framelock_server::{OutsideRelays, Port, Server, Settings};

use crate::secs;

const MAIN_PORT: u16 = 3478;
const SECOND_PORT: u16 = 3479;
/// The server takes wall-clock time, so virtual time is offset by this.
const EPOCH: Duration = secs(1_800_000_000);

/// A machine that runs `framelock serve`.
pub struct ServerHost {
    /// The settings for its next start.
    pub settings: Settings,
    number: u8,
    starts: u8,
    server: Option<Server>,
    timers_at: Duration,
}

impl ServerHost {
    pub(super) fn new(number: u8) -> Self {
        let settings = Settings { second_port: SECOND_PORT, ..Settings::default() };
        let mut host =
            Self { settings, number, starts: 0, server: None, timers_at: Duration::ZERO };
        host.start();
        host
    }

    /// Restarts the server with the same key and no other state.
    pub fn start(&mut self) {
        self.starts = self.starts.wrapping_add(1);
        self.server =
            Some(Server::new(self.settings.clone(), [self.number; 32], [self.starts; 32]));
    }

    /// Stops the server without a goodbye.
    pub fn crash(&mut self) {
        self.server = None;
    }

    /// The running server, for its counters.
    pub fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    /// As when its file of credentials changes. It must have been started with outside relays.
    pub fn replace_outside_relays(&mut self, relays: OutsideRelays) {
        self.settings.outside_relays = Some(relays.clone());
        if let Some(server) = &mut self.server {
            server.replace_outside_relays(relays);
        }
    }

    /// Whether its process runs.
    pub fn is_up(&self) -> bool {
        self.server.is_some()
    }

    /// As `host:port`.
    pub fn name(&self) -> String {
        format!("server{}.example:{MAIN_PORT}", self.number)
    }

    pub(super) fn server_address(&self) -> String {
        format!("{}#{}", self.name(), HEXLOWER.encode(&public_key(&[self.number; 32])))
    }

    pub(super) fn addresses(&self) -> Vec<SocketAddr> {
        self.ips().map(|ip| (ip, MAIN_PORT).into()).into()
    }

    pub(super) fn is_at(&self, address: SocketAddr) -> bool {
        self.ips().contains(&address.ip()) && [MAIN_PORT, SECOND_PORT].contains(&address.port())
    }

    /// Returns the datagrams that the server sends, each with its source and destination.
    pub(super) fn handle_datagram(
        &mut self,
        now: Duration,
        (from, to): (SocketAddr, SocketAddr),
        datagram: &[u8],
    ) -> Vec<((SocketAddr, SocketAddr), Vec<u8>)> {
        let ips = self.ips();
        let mut sent = Vec::new();
        let Some(server) = &mut self.server else { return sent };
        if now >= self.timers_at {
            server.run_timers(EPOCH + now);
            self.timers_at = now + secs(1);
        }
        let port = if to.port() == MAIN_PORT { Port::Main } else { Port::Second };
        server.handle_datagram(EPOCH + now, port, from, datagram, &mut |receiver, bytes| {
            let source = (ips[usize::from(receiver.is_ipv6())], to.port()).into();
            sent.push(((source, receiver), bytes.to_vec()));
        });
        sent
    }

    fn ips(&self) -> [IpAddr; 2] {
        let ipv6 = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, self.number.into());
        [[198, 51, 100, self.number].into(), ipv6.into()]
    }
}
