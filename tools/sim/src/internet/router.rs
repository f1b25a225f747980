//! A home's router: which public address a datagram gets, and which ones are let back in.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use crate::secs;

/// About the shortest time for which real routers keep a NAT mapping.
const MAPPING_TIMEOUT: Duration = secs(25);

/// What stands between a home and the internet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nat {
    /// Nothing: its machines have public addresses.
    Open,
    /// One public port for each socket, to which anyone may send.
    FullCone,
    /// One public port for each socket, open to the IP addresses that it has sent to.
    RestrictedCone,
    /// One public port for each socket, open to the addresses and ports that it has sent to. Most
    /// homes have this.
    Cone,
    /// Another public port for each destination.
    Symmetric,
    /// A cone behind the provider's cone.
    Double,
}

impl Nat {
    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::Open,
        Self::FullCone,
        Self::RestrictedCone,
        Self::Cone,
        Self::Symmetric,
        Self::Double,
    ];
}

struct Flow {
    inside: SocketAddr,
    outside: SocketAddr,
    remote: SocketAddr,
    sent_at: Duration,
}

/// A NAT or a firewall. Like many real ones, it does not support hairpinning.
pub(super) struct Router {
    kind: Nat,
    /// `None` for a firewall, which changes no address.
    public: Option<IpAddr>,
    flows: Vec<Flow>,
    next_port: u16,
}

impl Router {
    pub fn new(kind: Nat, public: Option<IpAddr>) -> Self {
        Self { kind, public, flows: Vec::new(), next_port: 20_000 }
    }

    pub fn send(&mut self, now: Duration, inside: SocketAddr, remote: SocketAddr) -> SocketAddr {
        self.flows.retain(|flow| now - flow.sent_at < MAPPING_TIMEOUT);
        let is_alike = |flow: &&Flow| {
            flow.inside == inside && (self.kind != Nat::Symmetric || flow.remote == remote)
        };
        let outside = match (self.flows.iter().find(is_alike), self.public) {
            (Some(flow), _) => flow.outside,
            (None, None) => inside,
            (None, Some(public)) => {
                self.next_port = self.next_port.wrapping_add(7) | 0x4000;
                (public, self.next_port).into()
            }
        };
        self.flows.retain(|flow| (flow.inside, flow.remote) != (inside, remote));
        self.flows.push(Flow { inside, outside, remote, sent_at: now });
        outside
    }

    /// The private address that a public one maps to, ignoring the filtering.
    pub fn inside_address(&self, outside: SocketAddr) -> Option<SocketAddr> {
        self.flows.iter().find(|flow| flow.outside == outside).map(|flow| flow.inside)
    }

    pub fn receive(
        &self,
        now: Duration,
        remote: SocketAddr,
        outside: SocketAddr,
    ) -> Option<SocketAddr> {
        let accepts = |flow: &&Flow| match self.kind {
            Nat::Open | Nat::FullCone => true,
            Nat::RestrictedCone => flow.remote.ip() == remote.ip(),
            Nat::Cone | Nat::Symmetric | Nat::Double => flow.remote == remote,
        };
        let mut live = self
            .flows
            .iter()
            .filter(|it| it.outside == outside && now - it.sent_at < MAPPING_TIMEOUT);
        live.find(accepts).map(|flow| flow.inside)
    }
}
