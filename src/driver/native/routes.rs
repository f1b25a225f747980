//! Asking the system's routing table. Connecting a UDP socket consults it, and sends nothing.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

/// Addresses kept for documentation, which only a default route covers.
const FAR_IPV4: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 1);
const FAR_IPV6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0xffff, 0, 0, 0, 0, 1);
const ANY_PORT: u16 = 9;

/// The address that a datagram would leave from, or None if there is no route.
pub fn source_for(to: SocketAddr) -> Option<IpAddr> {
    let any: IpAddr =
        if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(to).ok()?;
    Some(socket.local_addr().ok()?.ip()).filter(|ip| !ip.is_unspecified())
}

pub fn default_ipv4_source() -> Option<IpAddr> {
    source_for((FAR_IPV4, ANY_PORT).into()).filter(|&ip| is_routable(ip))
}

pub fn default_ipv6_source() -> Option<IpAddr> {
    source_for((FAR_IPV6, ANY_PORT).into()).filter(|&ip| is_routable(ip))
}

/// Whether it is worth telling this local address to another machine.
pub fn is_routable(ip: IpAddr) -> bool {
    let private_to_a_link = match ip {
        // A phone's own translator (464XLAT) has an address in 192.0.0.0/29.
        IpAddr::V4(ip) => ip.is_link_local() || matches!(ip.octets(), [192, 0, 0, 0..8]),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    !private_to_a_link && !ip.is_loopback() && !ip.is_unspecified()
}
