//! The real server's core, at an address in IPv4 and one in IPv6.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use framelock::internals::channel::public_key;
use framelock_server::{Port, Server, Settings};

use crate::secs;

const MAIN_PORT: u16 = 3478;
const SECOND_PORT: u16 = 3479;
/// The server wants the time of day.
const EPOCH: Duration = secs(1_800_000_000);

/// A machine that runs `framelock serve`.
pub struct ServerHost {
    /// For its next start.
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

    /// Starts it anew, with its key and with nothing else that it knew.
    pub fn start(&mut self) {
        self.starts = self.starts.wrapping_add(1);
        self.server =
            Some(Server::new(self.settings.clone(), [self.number; 32], [self.starts; 32]));
    }

    /// Its process is gone.
    pub fn crash(&mut self) {
        self.server = None;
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
        let key = public_key(&[self.number; 32]).map(|byte| format!("{byte:02x}"));
        format!("{}#{}", self.name(), key.concat())
    }

    pub(super) fn addresses(&self) -> Vec<SocketAddr> {
        self.ips().map(|ip| (ip, MAIN_PORT).into()).into()
    }

    pub(super) fn is_at(&self, address: SocketAddr) -> bool {
        self.ips().contains(&address.ip()) && [MAIN_PORT, SECOND_PORT].contains(&address.port())
    }

    /// Returns each datagram that it sends, after the addresses of its two ends.
    pub(super) fn handle_datagram(
        &mut self,
        now: Duration,
        (from, to): (SocketAddr, SocketAddr),
        datagram: &[u8],
    ) -> Vec<((SocketAddr, SocketAddr), Vec<u8>)> {
        let (ips, mut sent) = (self.ips(), Vec::new());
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
