//! Where a datagram goes.

use std::net::{Ipv6Addr, SocketAddr};

use super::{Malformed, Reader, Writer};
use crate::ids::PeerId;

const UDP: u8 = 1;
const EXTERNAL: u8 = 2;

/// The core only compares routes and hands them back; the driver knows what the first two mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Udp(SocketAddr),
    External(u64),
    /// To this guest, through the host.
    Forwarded(PeerId),
}

impl Route {
    pub fn is_forwarded(&self) -> bool {
        matches!(self, Self::Forwarded(_))
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        match from.u8()? {
            UDP => {
                let ip = Ipv6Addr::from(from.array::<16>()?).to_canonical();
                Ok(Self::Udp((ip, from.u16()?).into()))
            }
            EXTERNAL => Ok(Self::External(from.u64()?)),
            _ => Err(Malformed),
        }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Udp(address) => {
                out.u8(UDP);
                out.bytes(&match address {
                    SocketAddr::V4(v4) => v4.ip().to_ipv6_mapped().octets(),
                    SocketAddr::V6(v6) => v6.ip().octets(),
                });
                out.u16(address.port());
            }
            Self::External(route) => {
                out.u8(EXTERNAL);
                out.u64(*route);
            }
            Self::Forwarded(_) => unreachable!("a forwarded route means nothing to another peer"),
        }
    }
}
