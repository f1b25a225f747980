//! This machine's own addresses, and those that reach all its neighbours.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use if_addrs::{IfAddr, IfOperStatus, Interface};

use crate::driver::platform::{os, routes};

/// One address of an interface.
#[derive(Clone, Copy)]
struct Address {
    ip: IpAddr,
    broadcast: Option<Ipv4Addr>,
}

/// How the machine is connected at one moment.
pub struct Interfaces {
    default_sources: Vec<IpAddr>,
    addresses: Vec<Address>,
}

fn describe(interface: &Interface) -> Address {
    let broadcast = match &interface.addr {
        IfAddr::V4(v4) if v4.is_loopback() => Some(os::LOOPBACK_BROADCAST),
        // Computed, since not every system reports it. A subnet of one or two addresses has none.
        IfAddr::V4(v4) if !interface.is_p2p && v4.prefixlen < 31 => Some(v4.ip | !v4.netmask),
        _ => None,
    };
    Address { ip: interface.ip(), broadcast }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl Interfaces {
    /// If the system will not list its interfaces, the default routes and loopback still serve.
    pub fn ask_system() -> Self {
        let listed = if_addrs::get_if_addrs().unwrap_or_default();
        let up = listed.iter().filter(|it| it.oper_status == IfOperStatus::Up);
        let loopback =
            Address { ip: Ipv4Addr::LOCALHOST.into(), broadcast: Some(os::LOOPBACK_BROADCAST) };
        let default_sources = [routes::default_ipv4_source(), routes::default_ipv6_source()];
        Self {
            default_sources: default_sources.into_iter().flatten().collect(),
            addresses: up.map(describe).chain([loopback]).collect(),
        }
    }

    /// Where a socket that is bound to every address can be reached, best first.
    pub fn reachable(&self, suits_socket: impl Fn(IpAddr) -> bool) -> Vec<IpAddr> {
        let all = self.default_sources.iter().copied().chain(self.addresses.iter().map(|it| it.ip));
        let mut found = distinct(all.filter(|&ip| routes::is_routable(ip) && suits_socket(ip)));
        // A cable or a switch with no DHCP server gives only these, and they reach no further, so
        // they come last. IPv6's would need the number of the other machine's interface.
        let is_self_assigned = |ip: &IpAddr| matches!(ip, IpAddr::V4(ip) if ip.is_link_local());
        let self_assigned = self.addresses.iter().map(|it| it.ip).filter(is_self_assigned);
        found.extend(self_assigned.filter(|&ip| suits_socket(ip)));
        if found.is_empty() {
            let loopback = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
            found.extend(loopback.into_iter().find(|&ip| suits_socket(ip)));
        }
        found
    }

    /// Where a socket that is bound to `bound` can broadcast.
    pub fn broadcasts(&self, bound: IpAddr) -> Vec<Ipv4Addr> {
        let usable = |ip: IpAddr| {
            bound.is_unspecified() || ip == bound || (ip.is_loopback() && bound.is_loopback())
        };
        distinct(self.addresses.iter().filter(|it| usable(it.ip)).filter_map(|it| it.broadcast))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(default_sources: &[&str], addresses: &[(&str, &str)]) -> Interfaces {
        let address = |&(ip, broadcast): &(&str, &str)| Address {
            ip: ip.parse().unwrap(),
            broadcast: broadcast.parse().ok(),
        };
        Interfaces {
            default_sources: default_sources.iter().map(|ip| ip.parse().unwrap()).collect(),
            addresses: addresses.iter().map(address).collect(),
        }
    }

    fn laptop() -> Interfaces {
        let addresses = [
            ("127.0.0.1", "127.255.255.255"),
            ("172.17.0.1", "172.17.255.255"),
            ("fe80::1", ""),
            ("192.0.0.4", ""),
            ("2001:db8::5", ""),
            ("192.168.1.5", "192.168.1.255"),
            ("192.168.1.6", "192.168.1.255"),
        ];
        machine(&["192.168.1.5", "2001:db8::5"], &addresses)
    }

    #[test]
    fn the_default_routes_come_first_and_useless_addresses_not_at_all() {
        let all = format!("{:?}", laptop().reachable(|_| true));
        assert_eq!(all, "[192.168.1.5, 2001:db8::5, 172.17.0.1, 192.168.1.6]");
        assert_eq!(format!("{:?}", laptop().reachable(|ip| ip.is_ipv6())), "[2001:db8::5]");
    }

    #[test]
    fn a_machine_without_a_network_offers_loopback() {
        let offline = machine(&[], &[("127.0.0.1", ""), ("fe80::1", "")]);
        assert_eq!(offline.reachable(|_| true), [Ipv4Addr::LOCALHOST]);
    }

    #[test]
    fn a_self_assigned_address_is_offered_after_any_others() {
        let addresses = [("127.0.0.1", ""), ("169.254.3.4", "169.254.255.255"), ("10.0.0.2", "")];
        let offered =
            |count| format!("{:?}", machine(&[], &addresses[..count]).reachable(|_| true));
        assert_eq!([2, 3].map(offered), ["[169.254.3.4]", "[10.0.0.2, 169.254.3.4]"]);
    }

    #[test]
    fn a_socket_broadcasts_once_on_each_subnet_that_it_is_bound_to() {
        let from = |bound: &str| format!("{:?}", laptop().broadcasts(bound.parse().unwrap()));
        assert_eq!(from("::"), "[127.255.255.255, 172.17.255.255, 192.168.1.255]");
        assert_eq!(from("192.168.1.6"), "[192.168.1.255]");
        assert_eq!(from("127.0.0.2"), "[127.255.255.255]");
    }
}
