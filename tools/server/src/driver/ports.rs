//! The two UDP sockets, and the main port's number in TCP.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use framelock::internals::Socket;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use super::gateway::{self, Clients, Inbox};
use super::outbox::Outbox;
use crate::Port;

/// How many free UDP ports are tried for one whose number is free in TCP too.
const FREE_PORT_TRIES: usize = 16;

/// Where the main port is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listen {
    /// Written `:3478`. IPv4, and IPv6 too if the machine has it.
    Everywhere(u16),
    /// Written `0.0.0.0:3478` or `[::]:3478`.
    At(SocketAddr),
}

impl Listen {
    /// 0 means any free port.
    pub fn port(self) -> u16 {
        match self {
            Self::Everywhere(port) => port,
            Self::At(address) => address.port(),
        }
    }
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
    /// In the order of [`Port`].
    sockets: [Arc<Socket>; 2],
    address: SocketAddr,
    second_port: u16,
}

impl Ports {
    /// The server can do without the TCP listener, so the lack of it is no error here.
    pub fn bind(listen: Listen, second_port: u16) -> Result<(Self, io::Result<TcpListener>)> {
        let mut address = match listen {
            Listen::At(address) => address,
            Listen::Everywhere(port) if has_dual_stack() => (Ipv6Addr::UNSPECIFIED, port).into(),
            Listen::Everywhere(port) => (Ipv4Addr::UNSPECIFIED, port).into(),
        };
        let bind = |address, flag| {
            Socket::bind(address)
                .with_context(|| format!("cannot listen on UDP {address}; choose another {flag}"))
        };
        let mut retries = 1..if address.port() == 0 { FREE_PORT_TRIES } else { 1 };
        let (main, listener) = loop {
            let main = bind(address, "--listen")?;
            let listener = gateway::listen(main.local_addr()?);
            if listener.is_ok() || retries.next().is_none() {
                break (main, listener);
            }
        };
        address.set_port(second_port);
        let second = bind(address, "--second-port")?;
        let address = main.local_addr()?;
        let second_port = second.local_addr()?.port();
        Ok((Self { sockets: [main, second].map(Arc::new), address, second_port }, listener))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn second_port(&self) -> u16 {
        self.second_port
    }

    pub fn socket(&self, port: Port) -> &Socket {
        &self.sockets[port as usize]
    }

    /// One for each port.
    pub fn outboxes(&self, gateway: &Arc<Clients>) -> [Outbox; 2] {
        let unsent = Arc::default();
        self.sockets
            .each_ref()
            .map(|socket| Outbox::new(Arc::clone(socket), Arc::clone(gateway), Arc::clone(&unsent)))
    }

    /// Waits up to `timeout` for datagrams or a signal, and returns the ports that have any, and whether
    /// the gateway has.
    pub fn wait(
        &self,
        gateway: &Inbox,
        timeout: Duration,
    ) -> io::Result<(impl Iterator<Item = Port> + use<>, bool)> {
        let [main, second] = self.sockets.each_ref().map(|it| PollFd::new(&**it, PollFlags::IN));
        let mut sockets = [main, second, PollFd::new(gateway, PollFlags::IN)];
        match rustix::event::poll(&mut sockets, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready = sockets.map(|socket| !socket.revents().is_empty());
        let ports =
            [Port::Main, Port::Second].into_iter().filter(move |port| ready[*port as usize]);
        Ok((ports, ready[2]))
    }
}

fn has_dual_stack() -> bool {
    Socket::bind((Ipv6Addr::UNSPECIFIED, 0).into()).is_ok_and(|socket| socket.is_dual_stack())
}
