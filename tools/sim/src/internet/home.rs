//! A home: its machines' addresses, and the routers between them and everyone else.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use super::router::{Nat, Router};

/// Every machine binds the same port, and every home has the same private addresses, as real ones do.
pub const PORT: u16 = 7000;

/// A home's connection to the internet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HomeNetwork {
    /// `None` for a home without IPv4.
    pub ipv4: Option<Nat>,
    /// Whether it has IPv6, behind a firewall that lets in only replies.
    pub ipv6: bool,
    /// Whether its firewall drops UDP.
    pub blocks_udp: bool,
}

impl From<Nat> for HomeNetwork {
    fn from(nat: Nat) -> Self {
        Self { ipv4: Some(nat), ipv6: false, blocks_udp: false }
    }
}

pub(super) struct Home {
    pub network: HomeNetwork,
    /// Tells its public addresses from those of other homes, and from those that it had before.
    number: u8,
    /// Whether its name server translates IPv4 addresses into IPv6.
    pub has_nat64: bool,
    /// Whether a firewall that blocks UDP does so only on the way out.
    pub lets_udp_in: bool,
    /// The IPv4 routers, innermost first.
    ipv4: Vec<Router>,
    ipv6: [Router; 1],
}

impl Home {
    pub fn new(network: HomeNetwork, number: u8) -> Self {
        let public = Some(IpAddr::from([203, 0, number, 1]));
        let ipv4 = match network.ipv4 {
            None | Some(Nat::Open) => Vec::new(),
            Some(Nat::Double) => {
                vec![
                    Router::new(Nat::Cone, Some([100, 64, 0, 2].into())),
                    Router::new(Nat::Cone, public),
                ]
            }
            Some(kind) => vec![Router::new(kind, public)],
        };
        Self {
            network,
            number,
            has_nat64: false,
            lets_udp_in: false,
            ipv4,
            ipv6: [Router::new(Nat::Cone, None)],
        }
    }

    pub fn addresses_of(&self, machine: u8) -> impl Iterator<Item = SocketAddr> + use<> {
        let ipv4 = self.network.ipv4.map(|nat| match nat {
            Nat::Open => Ipv4Addr::new(203, 0, self.number, machine),
            _ => Ipv4Addr::new(192, 168, 1, machine),
        });
        let ipv6 = Ipv6Addr::new(0x2001, 0xdb8, self.number.into(), 0, 0, 0, 0, machine.into());
        let ips = [ipv4.map(IpAddr::from), self.network.ipv6.then_some(ipv6.into())];
        ips.into_iter().flatten().map(|ip| (ip, PORT).into())
    }

    /// The address that a server sees a machine's TCP connections come from.
    pub fn public_ip(&self, inside: IpAddr) -> IpAddr {
        if inside.is_ipv4() && !self.ipv4.is_empty() {
            [203, 0, self.number, 1].into()
        } else {
            inside
        }
    }

    pub fn send(&mut self, now: Duration, inside: SocketAddr, remote: SocketAddr) -> SocketAddr {
        let routers = if remote.is_ipv4() { &mut self.ipv4[..] } else { &mut self.ipv6 };
        routers.iter_mut().fold(inside, |from, router| router.send(now, from, remote))
    }

    /// Where a public address leads, if it is this home's.
    pub fn inside_address(&self, outside: SocketAddr) -> Option<SocketAddr> {
        self.inwards(outside).try_fold(outside, |to, router| router.inside_address(to))
    }

    pub fn receive(
        &self,
        now: Duration,
        remote: SocketAddr,
        outside: SocketAddr,
    ) -> Option<SocketAddr> {
        self.inwards(outside).try_fold(outside, |to, router| router.receive(now, remote, to))
    }

    fn inwards(&self, outside: SocketAddr) -> impl Iterator<Item = &Router> {
        if outside.is_ipv4() { &self.ipv4[..] } else { &self.ipv6 }.iter().rev()
    }
}
