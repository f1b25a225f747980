//! Where a datagram goes.

use std::net::{IpAddr, SocketAddr};

use super::gateway::Carrier;
use super::{Malformed, Reader, Writer};
use crate::common::ids::PeerId;

const UDP: u8 = 1;
const EXTERNAL: u8 = 2;
const RELAYED: u8 = 3;

/// One of a session's UDP sockets. The driver opens a spare one when it is first sent from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SocketId(pub u16);

impl SocketId {
    /// The one at `bind_address`.
    pub const MAIN: Self = Self(0);
    /// How many spare sockets are open at most: one in use, and one that is to replace it.
    pub const SPARES: usize = 2;

    /// A spare socket closes the earlier one that has the same slot.
    pub fn slot(self) -> usize {
        usize::from(self.0) % Self::SPARES
    }

    /// Ids count up, and wrap.
    pub fn is_newer_than(self, other: Self) -> bool {
        self.0.wrapping_sub(other.0).cast_signed() > 0
    }

    /// The next spare socket that would not close `in_use`.
    pub fn next_beside(self, in_use: Option<Self>) -> Self {
        let taken = in_use.filter(|it| *it != Self::MAIN).map(Self::slot);
        let mut later = (1..).map(|step| Self(self.0.wrapping_add(step)));
        later.find(|it| *it != Self::MAIN && Some(it.slot()) != taken).expect("a slot is free")
    }
}

/// The core only compares routes and hands them back; the driver knows what the first three mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Udp(SocketAddr),
    External(u64),
    /// Between a spare socket and a TURN server. No link has such a route.
    Spare(SocketId, SocketAddr),
    /// To this guest, through the host.
    Forwarded(PeerId),
    /// From our address at a relay to this one, which is the peer's.
    Relayed(SocketAddr),
    /// Through the room's server, to the member with this token. It carries handshakes and
    /// candidate lists, so that peers can meet before either knows an address, but never a match.
    /// `origin` stands for the IP address that a datagram came from, or is 0.
    Signalled {
        token: u64,
        origin: u32,
    },
}

impl Route {
    /// Between one of our sockets and this address.
    pub fn by_socket(socket: SocketId, address: SocketAddr) -> Self {
        if socket == SocketId::MAIN { Self::Udp(address) } else { Self::Spare(socket, address) }
    }

    /// The inverse of `by_socket`.
    pub fn socket_and_address(&self) -> Option<(SocketId, SocketAddr)> {
        match *self {
            Self::Udp(address) => Some((SocketId::MAIN, address)),
            Self::Spare(socket, address) => Some((socket, address)),
            _ => None,
        }
    }

    pub const fn signalled(token: u64) -> Self {
        Self::Signalled { token, origin: 0 }
    }

    /// Whether another peer could use it too.
    pub fn is_shareable(&self) -> bool {
        self.is_direct() || self.is_relayed()
    }

    pub fn is_forwarded(&self) -> bool {
        matches!(self, Self::Forwarded(_))
    }

    pub fn is_relayed(&self) -> bool {
        matches!(self, Self::Relayed(_))
    }

    pub fn is_signalled(&self) -> bool {
        matches!(self, Self::Signalled { .. })
    }

    /// What carries it, if it leads straight to the other end of a gateway.
    pub fn carrier(&self) -> Option<Carrier> {
        if let Self::Udp(address) = self { Carrier::of(*address) } else { None }
    }

    pub fn is_stream(&self) -> bool {
        self.carrier() == Some(Carrier::WebSocket)
    }

    pub fn is_direct(&self) -> bool {
        matches!(self, Self::Udp(_) | Self::External(_))
    }

    /// Whether it is a private address, which may belong to a stranger on our own LAN.
    pub fn is_private(&self) -> bool {
        let Self::Udp(address) = self else { return false };
        match address.ip() {
            IpAddr::V4(ip) => ip.is_private() || ip.is_link_local(),
            IpAddr::V6(ip) => ip.is_unique_local(),
        }
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        match from.u8()? {
            UDP => from.address()?.map(Self::Udp).ok_or(Malformed),
            RELAYED => from.address()?.map(Self::Relayed).ok_or(Malformed),
            EXTERNAL => Ok(Self::External(from.u64()?)),
            _ => Err(Malformed),
        }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Udp(address) | Self::Relayed(address) => {
                out.u8(if self.is_relayed() { RELAYED } else { UDP });
                out.address(Some(*address));
            }
            Self::External(route) => {
                out.u8(EXTERNAL);
                out.u64(*route);
            }
            Self::Forwarded(_) | Self::Signalled { .. } | Self::Spare(..) => {
                unreachable!("only a shareable route is written")
            }
        }
    }
}
