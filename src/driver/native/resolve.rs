//! From a host as the game names it to addresses that this network can reach.
//!
//! A network with only IPv6 reaches IPv4 hosts through a translator (NAT64), at IPv6 addresses
//! that have the IPv4 address inside. Its name server makes those up for names, not for literals.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::udp::Udp;
use super::{os, routes};
use crate::driver::address::{RemoteAddress, canonical};

/// This name has only these two addresses, so any IPv6 one is the translator's work (RFC 7050).
const IPV4_ONLY_NAME: &str = "ipv4only.arpa.";
const IPV4_ONLY_ADDRESSES: [[u8; 4]; 2] = [[192, 0, 0, 170], [192, 0, 0, 171]];
/// Which bytes hold the IPv4 address, for each length that a prefix may have (RFC 6052).
const LAYOUTS: [[usize; 4]; 6] =
    [[12, 13, 14, 15], [9, 10, 11, 12], [7, 9, 10, 11], [6, 7, 9, 10], [5, 6, 7, 9], [4, 5, 6, 7]];

/// Best first, and empty if the host is unknown. It blocks, perhaps for many seconds.
pub fn lookup(host: &str, port: u16) -> Vec<SocketAddr> {
    let mut found = os::lookup(host, port);
    if let Ok(ip) = host.parse::<Ipv4Addr>() {
        let literal = SocketAddr::from((ip, port));
        // Apple's resolver translates literals itself. The others leave it to the program.
        if found.iter().all(|&it| canonical(it).is_ipv4()) && needs_translation(literal) {
            let examples = os::lookup(IPV4_ONLY_NAME, port).into_iter();
            let translated = examples.filter_map(|example| translate_like(example.ip(), ip));
            found = translated.map(|ip| (ip, port).into()).collect();
        }
        found.push(literal);
    }
    let mut distinct = Vec::new();
    for address in found.into_iter().map(canonical) {
        if !distinct.contains(&address) {
            distinct.push(address);
        }
    }
    distinct
}

/// Turns an address that needs NAT64 into a name, so that it goes through `lookup`.
pub fn with_nat64(remote: RemoteAddress, udp: &Udp) -> RemoteAddress {
    match remote {
        RemoteAddress::Address(to)
            if udp.can_reach(&(Ipv6Addr::LOCALHOST, 0).into()) && needs_translation(to) =>
        {
            RemoteAddress::Name(to.ip().to_string(), to.port())
        }
        _ => remote,
    }
}

/// Whether this is an IPv4 address that only `lookup` can make reachable, because the machine has
/// no route to it but has one for IPv6. It neither blocks nor sends.
fn needs_translation(address: SocketAddr) -> bool {
    let address = canonical(address);
    address.is_ipv4()
        && !address.ip().is_loopback()
        && routes::source_for(address).is_none()
        && routes::default_ipv6_source().is_some()
}

/// Puts `ip` where `example` has an address of the IPv4-only name.
fn translate_like(example: IpAddr, ip: Ipv4Addr) -> Option<Ipv6Addr> {
    let IpAddr::V6(example) = example.to_canonical() else { return None };
    let mut bytes = example.octets();
    let layout =
        LAYOUTS.iter().find(|layout| IPV4_ONLY_ADDRESSES.contains(&layout.map(|at| bytes[at])))?;
    for (&at, byte) in layout.iter().zip(ip.octets()) {
        bytes[at] = byte;
    }
    Some(bytes.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_and_localhost_resolve_with_their_port() {
        let address = |text: &str| text.parse::<SocketAddr>().unwrap();
        assert_eq!(lookup("127.0.0.2", 7), [address("127.0.0.2:7")]);
        assert_eq!(lookup("::1", 7), [address("[::1]:7")]);
        assert_eq!(lookup("::ffff:127.0.0.2", 7), [address("127.0.0.2:7")]);
        assert!(lookup("localhost", 7).contains(&address("127.0.0.1:7")));
        assert_eq!(lookup("a\0b", 7), []);
    }

    #[test]
    fn loopback_and_ipv6_need_no_translation() {
        for address in ["127.0.0.1:7", "[::ffff:127.0.0.1]:7", "[::1]:7"] {
            assert!(!needs_translation(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn a_translator_is_imitated_whatever_the_length_of_its_prefix() {
        let translate = |it: &str| translate_like(it.parse().unwrap(), [192, 0, 2, 33].into());
        for (example, expected) in [
            ("64:ff9b::192.0.0.171", "64:ff9b::192.0.2.33"),
            ("2001:db8:122:344:c0:0:aa00::", "2001:db8:122:344:c0:2:2100::"),
            ("2001:db8:122:3c0:0:aa::", "2001:db8:122:3c0:0:221::"),
            ("2001:db8:122:c000:0:aa00::", "2001:db8:122:c000:2:2100::"),
            ("2001:db8:1c0:0:aa::", "2001:db8:1c0:2:21::"),
            ("2001:db8:c000:aa::", "2001:db8:c000:221::"),
        ] {
            assert_eq!(translate(example), Some(expected.parse().unwrap()), "{example}");
        }
        for no_translator in ["192.0.0.170", "::ffff:192.0.0.170", "2001:db8::1"] {
            assert_eq!(translate(no_translator), None);
        }
    }
}
