//! Addresses as people write them.

use std::net::{Ipv4Addr, SocketAddr};

use crate::api::error::{Cause, Error};

/// Where a remote player is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RemoteAddress {
    /// It connects to us.
    Caller,
    Address(SocketAddr),
    Name(String, u16),
    External(u64),
}

pub fn unusable(address: &str, why: &'static str) -> Error {
    Error(Cause::Address { address: address.to_owned(), why })
}

fn split(address: &str) -> Result<(&str, u16), Error> {
    let Some((host, port)) = address.rsplit_once(':') else {
        return Err(unusable(
            address,
            "it has no port; write it as host:port, or as :port to bind",
        ));
    };
    if host.contains(['/', ' ']) {
        return Err(unusable(address, "write it as host:port, with no scheme, path or spaces"));
    }
    if host.contains([':', '[', ']']) {
        return Err(unusable(address, "write an IPv6 address as [address]:port"));
    }
    let port = port.parse().map_err(|_| unusable(address, "the port must be from 0 to 65535"))?;
    Ok((host, port))
}

/// Turns an IPv4-mapped IPv6 address, as a dual-stack socket reports it, into plain IPv4.
pub fn canonical(address: SocketAddr) -> SocketAddr {
    match address.ip().to_canonical() {
        ip if ip.is_ipv4() => (ip, address.port()).into(),
        _ => address,
    }
}

pub fn parse_remote(text: &str) -> Result<RemoteAddress, Error> {
    let text = text.trim();
    let (remote, port) = match text.parse().map(canonical) {
        Ok(address) if address.ip().is_unspecified() => {
            return Err(unusable(text, "it names no machine; give the peer's own address"));
        }
        Ok(address) => (RemoteAddress::Address(address), address.port()),
        Err(_) => match split(text)? {
            ("", _) => return Err(unusable(text, "it has no host; write it as host:port")),
            (host, port) => (RemoteAddress::Name(host.to_ascii_lowercase(), port), port),
        },
    };
    if port == 0 { Err(unusable(text, "nobody listens on port 0")) } else { Ok(remote) }
}

/// What to bind.
#[derive(Debug, PartialEq, Eq)]
pub enum Local {
    /// Every interface, in IPv4 and IPv6.
    Port(u16),
    Address(SocketAddr),
}

pub fn parse_local(text: &str) -> Result<Local, Error> {
    let text = text.trim();
    if let Ok(address) = text.parse() {
        return Ok(Local::Address(canonical(address)));
    }
    if text.is_empty() {
        return Ok(Local::Port(0));
    }
    match split(text)? {
        ("", port) => Ok(Local::Port(port)),
        ("localhost", port) => Ok(Local::Address((Ipv4Addr::LOCALHOST, port).into())),
        _ => Err(unusable(text, "bind to an IP address of this machine, or to just \":port\"")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_form_of_a_remote_address_is_understood() {
        let address = |text: &str| RemoteAddress::Address(text.parse().unwrap());
        assert_eq!(parse_remote(" 192.0.2.1:7000\n").unwrap(), address("192.0.2.1:7000"));
        assert_eq!(parse_remote("[2001:db8::1]:7").unwrap(), address("[2001:db8::1]:7"));
        assert_eq!(parse_remote("[::ffff:192.0.2.1]:7").unwrap(), address("192.0.2.1:7"));
        assert_eq!(
            parse_remote("Example.org:7").unwrap(),
            RemoteAddress::Name("example.org".into(), 7)
        );
    }

    #[test]
    fn an_unusable_address_says_why() {
        for (text, why) in [
            ("example.org", "no port"),
            (":7000", "no host"),
            ("2001:db8::1", "[address]:port"),
            ("example.org:70000", "0 to 65535"),
            ("example.org:0", "port 0"),
            ("0.0.0.0:7000", "names no machine"),
            ("udp://example.org:7000", "no scheme"),
        ] {
            let message = parse_remote(text).unwrap_err().to_string();
            assert!(message.contains(why), "{message}");
        }
    }
}
