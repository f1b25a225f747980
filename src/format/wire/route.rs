//! Where a datagram goes.

use std::net::{IpAddr, SocketAddr};

use super::{Malformed, Reader, Writer};
use crate::common::ids::PeerId;

const UDP: u8 = 1;
const EXTERNAL: u8 = 2;
const RELAYED: u8 = 3;

/// The core only compares routes and hands them back; the driver knows what the first two mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Udp(SocketAddr),
    External(u64),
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

    pub fn is_direct(&self) -> bool {
        matches!(self, Self::Udp(_) | Self::External(_))
    }

    /// Whether it is a private address, which may belong to a stranger on our own LAN.
    pub fn is_private(&self) -> bool {
        let Self::Udp(address) = self else { return false };
        match address.ip() {
            IpAddr::V4(ip) => ip.is_private(),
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
            Self::Forwarded(_) | Self::Signalled { .. } => {
                unreachable!("only a shareable route is written")
            }
        }
    }
}
