//! The two UDP sockets.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use framelock::internals::Socket;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use super::clock::Clock;
use crate::expiring_map::ExpiringMap;
use crate::{Port, Server};

/// The most datagrams read from one socket at a time, so that a flood starves neither the other
/// socket nor the timers.
const BATCH: usize = 64;
/// Larger than the server accepts, so that a truncated datagram is rejected as too long.
const BUFFER_SIZE: usize = 2048;
/// A little longer than a member may be silent.
const LOCAL_IP_LIFETIME: Duration = Duration::from_secs(130);
const MAX_LOCAL_IPS: usize = 131_072;

/// Where the main port is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listen {
    /// Written `:3478`. IPv4, and IPv6 too if the machine has it.
    Everywhere(u16),
    /// Written `0.0.0.0:3478` or `[::]:3478`.
    At(SocketAddr),
}

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let everywhere = text.strip_prefix(':').and_then(|port| port.parse().ok());
        let listen = everywhere.map(Self::Everywhere).or(text.parse().ok().map(Self::At));
        listen.ok_or("write it as :3478, 0.0.0.0:3478 or [::]:3478")
    }
}

pub struct Ports {
    main: Socket,
    second: Socket,
    address: SocketAddr,
    second_port: u16,
    /// The local IP address that each client last sent to. Everything for that client must leave
    /// from the same address, or its NAT drops it.
    local_ips: ExpiringMap<SocketAddr, IpAddr>,
    unsent: u64,
}

impl Ports {
    pub fn bind(listen: Listen, second_port: u16) -> Result<Self> {
        let mut address = match listen {
            Listen::At(address) => address,
            Listen::Everywhere(port) if has_dual_stack() => (Ipv6Addr::UNSPECIFIED, port).into(),
            Listen::Everywhere(port) => (Ipv4Addr::UNSPECIFIED, port).into(),
        };
        let bind = |address, flag| {
            Socket::bind(address)
                .with_context(|| format!("cannot listen on UDP {address}; choose another {flag}"))
        };
        let main = bind(address, "--listen")?;
        address.set_port(second_port);
        let second = bind(address, "--second-port")?;
        let address = main.local_addr()?;
        let second_port = second.local_addr()?.port();
        let local_ips = ExpiringMap::new(LOCAL_IP_LIFETIME, MAX_LOCAL_IPS);
        Ok(Self { main, second, address, second_port, local_ips, unsent: 0 })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn second_port(&self) -> u16 {
        self.second_port
    }

    pub fn unsent(&self) -> u64 {
        self.unsent
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.local_ips.expire(now);
    }

    /// Waits up to `timeout` for datagrams or a signal, and passes a batch from each socket to the
    /// server.
    pub fn serve(
        &mut self,
        server: &mut Server,
        clock: &Clock,
        timeout: Duration,
    ) -> io::Result<()> {
        let mut sockets = [&self.main, &self.second].map(|it| PollFd::new(it, PollFlags::IN));
        match rustix::event::poll(&mut sockets, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready = sockets.map(|socket| !socket.revents().is_empty());
        for (port, _) in [Port::Main, Port::Second].into_iter().zip(ready).filter(|it| it.1) {
            self.drain(server, clock.now(), port);
        }
        Ok(())
    }

    fn drain(&mut self, server: &mut Server, now: Duration, port: Port) {
        let socket = if port == Port::Main { &self.main } else { &self.second };
        let mut buffer = [0; BUFFER_SIZE];
        for _ in 0..BATCH {
            let received = match socket.recv(&mut buffer) {
                Ok(received) => received,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // Any other error is about an earlier datagram, and reading has cleared it.
                Err(_) => continue,
            };
            if let (Port::Main, Some(ip)) = (port, received.to) {
                self.local_ips.insert(now, received.from, ip);
            }
            let datagram = &buffer[..received.size];
            server.handle_datagram(now, port, received.from, datagram, &mut |to, datagram| {
                let is_answer = to == received.from;
                let source = if is_answer { received.to } else { self.local_ips.get(&to).copied() };
                self.unsent += u64::from(socket.send(datagram, to, source).is_err());
            });
        }
    }
}

fn has_dual_stack() -> bool {
    Socket::bind((Ipv6Addr::UNSPECIFIED, 0).into()).is_ok_and(|socket| socket.is_dual_stack())
}
