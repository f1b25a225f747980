//! A UDP socket that tells which local address a datagram came to, and can answer from it.
//!
//! Left to itself, a machine with several addresses picks the source by its routes. An answer from
//! another address than the one dialled is dropped by the caller's firewall.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use socket2::{Domain, Protocol, SockRef, Type};

use crate::driver::address::canonical;
use crate::driver::platform::os::{self, PacketInfo};

/// Holds a good second of a flood, so that a match's own datagrams are not the ones dropped.
const RECEIVE_BUFFER_BYTES: usize = 1 << 20;

/// It never blocks, and the IPv4 addresses that go in and out are plain ones, never mapped.
pub struct Socket {
    socket: UdpSocket,
    dual_stack: bool,
    /// None where the system lacks the calls, or the socket has only one address anyway.
    packet_info: Option<PacketInfo>,
}

/// One datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReceivedDatagram {
    /// A datagram that is longer than the buffer is cut to it.
    pub size: usize,
    /// Unspecified for a datagram that was cut, on Windows.
    pub from: SocketAddr,
    /// The address that the sender dialled, which may be a broadcast address. None if the socket
    /// is bound to a single address, or the system does not tell.
    pub to: Option<IpAddr>,
}

impl ReceivedDatagram {
    pub(super) fn canonical(self) -> Self {
        Self { from: canonical(self.from), to: self.to.map(|ip| ip.to_canonical()), ..self }
    }
}

fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

impl Socket {
    /// On `[::]` it serves IPv4 too, if the system can.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        Self::bind_with(address, |_| Ok(()))
    }

    /// Other sockets that are bound this way may have the same port, and each hears a broadcast.
    pub fn bind_shared(address: SocketAddr) -> io::Result<Self> {
        Self::bind_with(address, os::share_port)
    }

    fn bind_with(
        address: SocketAddr,
        prepare: fn(&socket2::Socket) -> io::Result<()>,
    ) -> io::Result<Self> {
        let address = canonical(address);
        let domain = Domain::for_address(address);
        let socket = socket2::Socket::new(domain, Type::DGRAM, Some(Protocol::UDP))?;
        let dual_stack = address.ip() == Ipv6Addr::UNSPECIFIED && socket.set_only_v6(false).is_ok();
        // Best effort: the system may grant less, and its default works too.
        let _ = socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES);
        os::prepare_socket(&socket);
        prepare(&socket)?;
        socket.set_nonblocking(true)?;
        let packet_info =
            address.ip().is_unspecified().then(|| PacketInfo::enable(&socket, domain)).flatten();
        let mut retries = 0..os::PORT_RELEASE_MS;
        while let Err(error) = socket.bind(&address.into()) {
            if error.kind() != ErrorKind::AddrInUse || retries.next().is_none() {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Self { socket: socket.into(), dual_stack, packet_info })
    }

    /// What it is bound to, with the port that the system chose.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Whether it serves both IPv4 and IPv6.
    pub fn is_dual_stack(&self) -> bool {
        self.dual_stack
    }

    /// Lets `send` take a broadcast address.
    pub fn allow_broadcast(&self) -> io::Result<()> {
        self.socket.set_broadcast(true)
    }

    /// The next datagram, or `WouldBlock`.
    pub fn recv(&self, buffer: &mut [u8]) -> io::Result<ReceivedDatagram> {
        let received = uninterrupted(|| match &self.packet_info {
            Some(info) => info.receive(&self.as_ref(), buffer),
            None => self.socket.recv_from(buffer).map(|(size, from)| (size, from, None)),
        });
        match received {
            Ok((size, from, to)) => Ok(ReceivedDatagram { size, from, to }.canonical()),
            Err(error) if error.raw_os_error() == Some(os::OVERSIZE_ERROR) => {
                let from = (Ipv4Addr::UNSPECIFIED, 0).into();
                Ok(ReceivedDatagram { size: buffer.len(), from, to: None })
            }
            Err(error) => Err(error),
        }
    }

    /// Sends from the local address `from`. If there is none, or it cannot be a source because it
    /// is gone or is a broadcast address, the system chooses. A full buffer gives `WouldBlock`.
    pub fn send(&self, datagram: &[u8], to: SocketAddr, from: Option<IpAddr>) -> io::Result<()> {
        let from = from.filter(|&from| from.is_ipv4() == to.is_ipv4() && may_be_source(from));
        let to = self.in_own_family(to);
        if let (Some(info), Some(from)) = (&self.packet_info, from) {
            match uninterrupted(|| info.send(&self.as_ref(), datagram, to, from)) {
                // Each system has its own error for a source that it does not have.
                Err(error) if error.kind() != ErrorKind::WouldBlock => {}
                sent => return sent,
            }
        }
        uninterrupted(|| self.socket.send_to(datagram, to)).map(drop)
    }

    pub(super) fn in_own_family(&self, address: SocketAddr) -> SocketAddr {
        match address {
            SocketAddr::V4(v4) if self.dual_stack => (v4.ip().to_ipv6_mapped(), v4.port()).into(),
            _ => address,
        }
    }

    pub(super) fn as_ref(&self) -> SockRef<'_> {
        SockRef::from(&self.socket)
    }
}

/// A subnet's broadcast address looks like any other, so that one is left to the system to refuse.
fn may_be_source(ip: IpAddr) -> bool {
    !ip.is_multicast() && !ip.is_unspecified() && ip != Ipv4Addr::BROADCAST
}

#[cfg(unix)]
impl std::os::fd::AsFd for Socket {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

#[cfg(windows)]
impl std::os::windows::io::AsSocket for Socket {
    fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
        self.socket.as_socket()
    }
}
