//! The addresses that stand for the two ends of a connection to a server's gateway.
//!
//! A gateway carries the datagrams that UDP would. Each end gives the other an address that no socket can have,
//! from IPv6's multicast range, so rooms, the relay and links treat it as any other. Only the drivers tell it apart.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// The first 16 bits of such an address, less those for its carrier and its family.
const PREFIX: u16 = 0xfff0;
const IS_WEB_TRANSPORT: u16 = 2;
const IS_IPV6: u16 = 1;

/// What carries the datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// A stream, which loses nothing and delivers in order.
    WebSocket,
    /// Datagrams over QUIC, which may be lost.
    WebTransport,
}

impl Carrier {
    /// `None` for a real address.
    pub fn of(address: SocketAddr) -> Option<Self> {
        let SocketAddr::V6(address) = address else { return None };
        match address.ip().segments()[0] & !IS_IPV6 {
            PREFIX => Some(Self::WebSocket),
            first if first == PREFIX | IS_WEB_TRANSPORT => Some(Self::WebTransport),
            _ => None,
        }
    }

    /// On the server: the client at this IP address. `number` tells its connections apart, and is not 0.
    pub fn client_address(self, ip: IpAddr, number: u16) -> SocketAddr {
        let (family, bits) = match ip.to_canonical() {
            IpAddr::V4(ip) => (0, u128::from(ip.to_bits())),
            // A network has all of its /64, so the rest says nothing.
            IpAddr::V6(ip) => (IS_IPV6, ip.to_bits() >> 64),
        };
        let carrier = if self == Self::WebTransport { IS_WEB_TRANSPORT } else { 0 };
        (Ipv6Addr::from_bits(u128::from(PREFIX | carrier | family) << 112 | bits), number).into()
    }

    /// On a client: the server at this index of `server_address`.
    pub fn server_address(self, server: usize) -> SocketAddr {
        self.client_address(Ipv4Addr::UNSPECIFIED.into(), server as u16 + 1)
    }
}

/// The inverse of [`Carrier::server_address`].
pub fn server_at(address: SocketAddr) -> Option<(Carrier, usize)> {
    Some((Carrier::of(address)?, usize::from(address.port()).checked_sub(1)?))
}

/// The IP address that a client's datagrams really come from, or for one in IPv6 at a gateway, its /64.
pub fn real_ip(address: SocketAddr) -> IpAddr {
    match address.ip() {
        IpAddr::V6(ip) if Carrier::of(address).is_some() => {
            if ip.segments()[0] & IS_IPV6 == 0 {
                Ipv4Addr::from_bits(ip.to_bits() as u32).into()
            } else {
                Ipv6Addr::from_bits(ip.to_bits() << 64).into()
            }
        }
        ip => ip,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_its_carrier_and_its_caller() {
        for carrier in [Carrier::WebSocket, Carrier::WebTransport] {
            assert_eq!(server_at(carrier.server_address(7)), Some((carrier, 7)));
            for (ip, caller) in
                [("::ffff:192.0.2.1", "192.0.2.1"), ("2001:db8:1:2::9", "2001:db8:1:2::")]
            {
                let address = carrier.client_address(ip.parse().unwrap(), 9);
                assert_eq!(
                    (Carrier::of(address), real_ip(address)),
                    (Some(carrier), caller.parse().unwrap())
                );
            }
        }
        assert_eq!(Carrier::of("[2001:db8::1]:7".parse().unwrap()), None);
    }
}
