//! The games' connections to the servers' gateways.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use framelock::internals::gateway::{Carrier, real_ip, server_at};

use crate::secs;

/// How long a game takes to give up a connection that its router has forgotten.
const RECONNECT_TIME: Duration = secs(4);

struct Connection {
    game: usize,
    /// The gateway's address to the game, and the game's to the server.
    gateway: SocketAddr,
    client: SocketAddr,
    opens_at: Duration,
}

#[derive(Default)]
pub(super) struct Gateways {
    connections: Vec<Connection>,
    opened: u16,
}

impl Gateways {
    /// The address at which the server sees the game, unless it has no connection just now.
    pub fn connect(
        &mut self,
        now: Duration,
        game: usize,
        ip: IpAddr,
        gateway: SocketAddr,
    ) -> Option<SocketAddr> {
        let (carrier, _): (Carrier, _) = server_at(gateway)?;
        let client = carrier.client_address(ip, self.opened + 1);
        let held = self.connections.iter().position(|it| it.game == game && it.gateway == gateway);
        let opens_at = match held.map(|at| &self.connections[at]) {
            Some(it) if real_ip(it.client) == real_ip(client) => {
                return (now >= it.opens_at).then_some(it.client);
            }
            Some(_) => now + RECONNECT_TIME,
            None => now,
        };
        self.opened += 1;
        self.connections.retain(|it| it.game != game || it.gateway != gateway);
        self.connections.push(Connection { game, gateway, client, opens_at });
        (now >= opens_at).then_some(client)
    }

    /// The game at a client's address, and the address at which it sees the gateway.
    pub fn client_at(&self, client: SocketAddr) -> Option<(usize, SocketAddr)> {
        self.connections.iter().find(|it| it.client == client).map(|it| (it.game, it.gateway))
    }
}
