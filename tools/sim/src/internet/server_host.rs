//! The real server's core, at an address in IPv4 and one in IPv6.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use data_encoding::HEXLOWER;
use framelock::internals::channel::public_key;
use framelock_server::{OutsideRelays, Port, Server, Settings, SingleThreaded};

use crate::secs;

const MAIN_PORT: u16 = 3478;
const SECOND_PORT: u16 = 3479;
/// The server takes wall-clock time, so virtual time is offset by this.
pub const EPOCH: Duration = secs(1_800_000_000);

/// A datagram with its source and its destination.
type Sent = ((SocketAddr, SocketAddr), Vec<u8>);

/// A machine that runs `framelock serve`.
pub struct ServerHost {
    /// The settings for its next start.
    pub settings: Settings,
    number: u8,
    starts: u8,
    server: Option<SingleThreaded>,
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
            Some(SingleThreaded::new(self.settings.clone(), [self.number; 32], [self.starts; 32]));
    }

    /// Stops the server without a goodbye.
    pub fn crash(&mut self) {
        self.server = None;
    }

    /// The running server, for its counters.
    pub fn server(&self) -> Option<&Server> {
        self.server.as_ref().map(|it| &it.server)
    }

    /// As the first SIGTERM does.
    pub fn drain(&mut self, now: Duration) {
        if let Some(server) = &mut self.server {
            server.drain(EPOCH + now);
        }
    }

    /// The file of each match that its hubs have begun since it started, in that order, and for one that is
    /// over, a bit for each peer that gave no checksums.
    pub fn replays(&self) -> Vec<(Vec<u8>, Option<u32>)> {
        let mut replays: Vec<(u64, Vec<u8>, Option<u32>)> = Vec::new();
        for part in self.server.iter().flat_map(|it| &it.recordings) {
            match replays.iter_mut().find(|(id, ..)| *id == part.match_id) {
                Some((_, bytes, end)) => {
                    bytes.extend(&part.bytes);
                    *end = part.end;
                }
                None => replays.push((part.match_id, part.bytes.clone(), part.end)),
            }
        }
        replays.into_iter().map(|(_, bytes, end)| (bytes, end)).collect()
    }

    /// As when its file of credentials changes. It must have been started with outside relays.
    pub fn replace_outside_relays(&mut self, relays: OutsideRelays) {
        self.settings.outside_relays = Some(relays.clone());
        if let Some(server) = &mut self.server {
            server.server.replace_outside_relays(relays);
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

    /// When its hubs next have something to do.
    pub(super) fn deadline(&self) -> Duration {
        let due = self.server.as_ref().and_then(|it| it.hubs.deadline());
        due.map_or(Duration::MAX, |due| due.saturating_sub(EPOCH))
    }

    /// Runs what is due, and then takes the datagram if there is one. Returns what the server sends.
    pub(super) fn run(
        &mut self,
        now: Duration,
        received: Option<((SocketAddr, SocketAddr), &[u8])>,
    ) -> Vec<Sent> {
        let ips = self.ips();
        let mut sent = Vec::new();
        let Some(server) = &mut self.server else { return sent };
        if now >= self.timers_at {
            server.server.run_timers(EPOCH + now);
            self.timers_at = now + secs(1);
        }
        let mut send = |port: u16, receiver: SocketAddr, bytes: &[u8]| {
            let source = (ips[usize::from(receiver.is_ipv6())], port).into();
            sent.push(((source, receiver), bytes.to_vec()));
        };
        let main = &mut |receiver, bytes: &[u8]| send(MAIN_PORT, receiver, bytes);
        match received {
            Some(((from, to), datagram)) if to.port() == MAIN_PORT => {
                server.handle_datagram(EPOCH + now, Port::Main, from, datagram, main);
            }
            Some(((from, _), datagram)) => {
                let second = &mut |receiver, bytes: &[u8]| send(SECOND_PORT, receiver, bytes);
                _ = server.server.handle_datagram(
                    EPOCH + now,
                    Port::Second,
                    from,
                    datagram,
                    second,
                );
            }
            None => server.run_hubs(EPOCH + now, main),
        }
        sent
    }

    fn ips(&self) -> [IpAddr; 2] {
        let ipv6 = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, self.number.into());
        [[198, 51, 100, self.number].into(), ipv6.into()]
    }
}
