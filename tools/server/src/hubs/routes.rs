//! Which hub gets the datagrams from an address, and how many of them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::PeerDatagram;

use crate::connections::ConnectionId;
use crate::limits::{Bucket, Caller, RateLimiter};
use crate::rooms::RoomId;
use crate::settings::{Rate, Settings};
use crate::telemetry::Limit;

/// A datagram is charged as at least this many bytes, since a small one takes nearly as long as a large one.
const LEAST_CHARGE: usize = 500;

/// Where a datagram goes, and who it is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HubTarget {
    /// The room whose hub it is for.
    pub room: RoomId,
    /// The sender's, if the server checks logins.
    pub user_id: Option<u64>,
}

struct Route {
    connection: ConnectionId,
    target: HubTarget,
    bytes: Bucket,
}

/// A route lasts as long as its connection, so that a goodbye still arrives after its sender has left the room.
pub struct HubRoutes {
    routes: HashMap<SocketAddr, Route>,
    /// Each connection's latest address and the one before, which works while its link moves over.
    addresses: HashMap<ConnectionId, [SocketAddr; 2]>,
    rate: Rate,
    hellos: RateLimiter,
}

impl HubRoutes {
    pub fn new(settings: &Settings) -> Self {
        Self {
            routes: HashMap::new(),
            addresses: HashMap::new(),
            rate: settings.hub_bytes,
            hellos: RateLimiter::new(settings.handshakes),
        }
    }

    /// A member has shown that it receives at this address.
    pub fn add(&mut self, connection: ConnectionId, address: SocketAddr, target: HubTarget) {
        let [latest, earlier] = *self.addresses.entry(connection).or_insert([address; 2]);
        if address != latest {
            self.addresses.insert(connection, [address, latest]);
            if earlier != address && earlier != latest {
                self.forget(connection, earlier);
            }
        }
        let bytes = self.routes.get(&address).map_or(Bucket::default(), |route| route.bytes);
        self.routes.insert(address, Route { connection, target, bytes });
    }

    pub fn remove(&mut self, connection: ConnectionId) {
        for address in self.addresses.remove(&connection).into_iter().flatten() {
            self.forget(connection, address);
        }
    }

    /// `None` for an address that is no member's.
    pub fn route(
        &mut self,
        now: Duration,
        from: SocketAddr,
        kind: PeerDatagram,
        size: usize,
    ) -> Option<Result<HubTarget, Limit>> {
        let route = self.routes.get_mut(&from)?;
        let Some(bytes) = route.bytes.after_taking(now, self.rate, 1, size.max(LEAST_CHARGE))
        else {
            return Some(Err(Limit::HubBytes));
        };
        route.bytes = bytes;
        let is_allowed = kind == PeerDatagram::Sealed || self.hellos.take(now, Caller::at(from), 1);
        Some(is_allowed.then_some(route.target).ok_or(Limit::Handshakes))
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.hellos.run_timers(now);
    }

    /// A newer session may have the address by now.
    fn forget(&mut self, connection: ConnectionId, address: SocketAddr) {
        if self.routes.get(&address).is_some_and(|route| route.connection == connection) {
            self.routes.remove(&address);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: HubTarget = HubTarget { room: RoomId(1), user_id: None };

    fn address(port: u16) -> SocketAddr {
        ([192, 0, 2, 1], port).into()
    }

    #[test]
    fn a_connection_has_its_last_two_addresses_unless_another_has_taken_one() {
        let mut routes = HubRoutes::new(&Settings::default());
        for (connection, port) in [(7, 1), (7, 2), (7, 2), (7, 3), (8, 3)] {
            routes.add(connection, address(port), TARGET);
        }
        let is_routed =
            |routes: &HubRoutes| [1, 2, 3].map(|it| routes.routes.contains_key(&address(it)));
        assert_eq!(is_routed(&routes), [false, true, true]);
        routes.remove(7);
        assert_eq!(is_routed(&routes), [false, false, true]);
    }
}
