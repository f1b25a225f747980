//! The relay that a room's server has named, at the addresses by which this network reaches it.

use std::net::SocketAddr;

use super::relay::{Relay, RelayKind};
use super::system::{LookupTarget, SystemRequest};

#[derive(Default)]
pub struct GrantedRelay {
    /// Where the room's server answers, and the outside relay that it names.
    grant: Option<(SocketAddr, [Option<SocketAddr>; 2])>,
    /// The outside relay's IPv4 address as NAT64 translates it.
    translated: Option<SocketAddr>,
}

impl GrantedRelay {
    /// Returns a lookup if this network may have only IPv6, and the relay has only IPv4.
    #[must_use]
    pub fn handle_grant(
        &mut self,
        server: SocketAddr,
        outside: [Option<SocketAddr>; 2],
        relay: &mut Relay,
    ) -> Option<SystemRequest> {
        if self.grant.replace((server, outside)) == Some((server, outside)) {
            return None;
        }
        self.translated = None;
        self.apply(relay);
        let [Some(ipv4), None] = outside else { return None };
        server
            .is_ipv6()
            .then(|| SystemRequest::Lookup(LookupTarget::GrantedRelay, ipv4.to_string()))
    }

    pub fn handle_addresses(&mut self, addresses: &[SocketAddr], relay: &mut Relay) {
        self.translated = addresses.iter().copied().find(SocketAddr::is_ipv6);
        self.apply(relay);
    }

    fn apply(&self, relay: &mut Relay) {
        let Some((server, mut outside)) = self.grant else { return };
        if outside == [None; 2] {
            return relay.set_servers(RelayKind::RoomServer, [server].into_iter());
        }
        // The family that reaches the room's server is likely to reach the relay too.
        outside.sort_unstable_by_key(|it| it.map(|it| it.is_ipv4() != server.is_ipv4()));
        let addresses = self.translated.into_iter().chain(outside.into_iter().flatten());
        relay.set_servers(RelayKind::Outside, addresses);
    }
}
