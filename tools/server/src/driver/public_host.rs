//! The host to name in the `server_address`. The server itself never needs to know it.

use std::net::{IpAddr, Ipv4Addr};

use super::log::Log;

/// From best to worst. IPv4 goes first, since many players have nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum AddressScope {
    PublicV4,
    PublicV6,
    PrivateV4,
    PrivateV6,
    Loopback,
}

/// `None` for an address that is of no use without naming its interface.
fn scope(ip: IpAddr) -> Option<AddressScope> {
    let is_carrier_nat = |ip: Ipv4Addr| matches!(ip.octets(), [100, 64..128, ..]);
    Some(match ip {
        _ if ip.is_loopback() => AddressScope::Loopback,
        IpAddr::V4(ip) if ip.is_link_local() => return None,
        IpAddr::V6(ip) if ip.is_unicast_link_local() => return None,
        IpAddr::V4(ip) if ip.is_private() || is_carrier_nat(ip) => AddressScope::PrivateV4,
        IpAddr::V6(ip) if ip.is_unique_local() => AddressScope::PrivateV6,
        IpAddr::V4(_) => AddressScope::PublicV4,
        IpAddr::V6(_) => AddressScope::PublicV6,
    })
}

fn best(wildcard: IpAddr, addresses: impl Iterator<Item = IpAddr>) -> IpAddr {
    let served = addresses.filter(|ip| wildcard.is_ipv6() || ip.is_ipv4());
    let best = served.filter(|ip| scope(*ip).is_some()).min_by_key(|ip| scope(*ip));
    best.unwrap_or(Ipv4Addr::LOCALHOST.into())
}

pub fn host(public_name: Option<String>, bound: IpAddr, log: &mut Log) -> String {
    let host = public_name.unwrap_or_else(|| {
        if !bound.is_unspecified() {
            return bound.to_string();
        }
        let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
        let ip = best(bound, interfaces.iter().filter(|it| !is_down(it)).map(|it| it.ip()));
        if scope(ip) > Some(AddressScope::PublicV6) {
            log.write_line(format!(
                "warning: {ip} is not public; give --public-name for the internet"
            ));
        }
        ip.to_string()
    });
    if host.contains(':') { format!("[{host}]") } else { host }
}

fn is_down(interface: &if_addrs::Interface) -> bool {
    interface.oper_status == if_addrs::IfOperStatus::Down
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_that_most_players_can_reach_is_named() {
        let best = |wildcard: &str, list: &[&str]| {
            best(wildcard.parse().unwrap(), list.iter().map(|ip| ip.parse().unwrap())).to_string()
        };
        let machine = ["127.0.0.1", "fe80::1", "10.0.0.5", "2001:db8::1", "203.0.113.1"];
        assert_eq!(best("::", &machine), "203.0.113.1");
        assert_eq!(best("::", &machine[..4]), "2001:db8::1");
        assert_eq!(best("0.0.0.0", &machine[..4]), "10.0.0.5");
        assert_eq!(best("::", &machine[1..2]), "127.0.0.1");
    }
}
