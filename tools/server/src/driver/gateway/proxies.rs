//! Reverse proxies, and the client that one speaks for.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use ipnet::IpNet;
use tokio_tungstenite::tungstenite::http::HeaderMap;

/// Written `127.0.0.1` or `10.0.0.0/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrustedProxy(IpNet);

impl FromStr for TrustedProxy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let single = text.parse::<IpAddr>().map(|ip| ip.to_canonical().into());
        single.or(text.parse()).map(Self).or(Err("write it as 127.0.0.1, ::1 or 10.0.0.0/8"))
    }
}

pub fn is_trusted(proxies: &[TrustedProxy], ip: IpAddr) -> bool {
    proxies.iter().any(|proxy| proxy.0.contains(&ip))
}

/// Each proxy appends its own peer to `X-Forwarded-For`, so the client is the last address that is not a trusted
/// proxy's. What stands before that is the client's own claim.
pub fn client_of(proxies: &[TrustedProxy], peer: SocketAddr, headers: &HeaderMap) -> SocketAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut client = peer;
    for hop in hops.map_while(parse_hop) {
        if !is_trusted(proxies, client.ip()) {
            break;
        }
        client.set_ip(hop.to_canonical());
    }
    client
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(hop).ok()?.trim();
    let ip = text.parse().or(text.parse::<SocketAddr>().map(|address| address.ip())).ok();
    // No client has a multicast address, and the gateway's own addresses are such.
    ip.filter(|ip| !ip.is_multicast())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(peer: &str, lines: &[&str]) -> String {
        let proxies = ["127.0.0.1", "10.0.0.0/8"].map(|it| it.parse().unwrap());
        let mut headers = HeaderMap::new();
        for line in lines {
            headers.append("x-forwarded-for", line.parse().unwrap());
        }
        client_of(&proxies, SocketAddr::new(peer.parse().unwrap(), 1), &headers).ip().to_string()
    }

    #[test]
    fn the_client_is_the_last_address_that_a_trusted_proxy_added() {
        assert_eq!(client("127.0.0.1", &["198.51.100.9, 192.0.2.1, 10.1.1.1"]), "192.0.2.1");
        assert_eq!(client("127.0.0.1", &["198.51.100.9", "[2001:db8::1]:80"]), "2001:db8::1");
    }

    #[test]
    fn a_strangers_header_and_an_unreadable_one_are_ignored() {
        assert_eq!(client("192.0.2.1", &["198.51.100.9"]), "192.0.2.1");
        for line in ["198.51.100.9, unknown", "", "fff0::1"] {
            assert_eq!(client("127.0.0.1", &[line]), "127.0.0.1");
        }
    }
}
