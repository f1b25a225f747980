//! Adding players, and dialling them.

use std::net::ToSocketAddrs;
use std::sync::Arc;

use super::Session;
use super::address::{self, Remote};
use crate::error::Error;
use crate::link::Route;
use crate::units::{Player, Seats};

/// A name's addresses are tried in turn; past this many, each would be tried too seldom.
const ADDRESSES_PER_NAME: usize = 4;

impl Session {
    /// Seats a player on this machine. With every seat local, the session plays offline.
    pub fn add_local_player(&self, player: Player) -> Result<(), Error> {
        self.shared.read(|core, _| core.add_player(player, true))
    }

    /// Seats a player on another machine, reached over UDP at `"host:port"`, or `None` if they
    /// call us. Both sides may dial. Players with the same address share a machine.
    pub fn add_remote_player(&self, player: Player, address: Option<&str>) -> Result<(), Error> {
        let Some(udp) = &self.shared.udp else {
            return Err(Error::WrongState("the transport is external; add an external player"));
        };
        let remote = address.map_or(Ok(Remote::Caller), address::parse_remote)?;
        if matches!(&remote, Remote::Address(to) if !udp.can_reach(to)) {
            let why = "the socket is bound to the other IP version; bind to \":port\" for both";
            return Err(address::unusable(address.unwrap_or_default(), why));
        }
        self.add_remote(player, remote)
    }

    /// Seats a player on another machine, reached through the external transport. `route` is
    /// the game's own id for that machine.
    pub fn add_external_player(&self, player: Player, route: u64) -> Result<(), Error> {
        self.check_external()?;
        self.add_remote(player, Remote::External(route))
    }

    fn add_remote(&self, player: Player, remote: Remote) -> Result<(), Error> {
        let mut inner = self.shared.inner.lock();
        let known = inner.remotes.iter().position(|(known, _)| *known == remote);
        inner.core.check_add_player(player)?;
        if known.is_none() && !inner.remotes.is_empty() {
            return Err(Error::Unsupported("a third peer; give all remote players one address"));
        }
        inner.core.add_player(player, false)?;
        match known {
            Some(index) => inner.remotes[index].1 |= Seats::one(player),
            None => inner.remotes.push((remote, Seats::one(player))),
        }
        Ok(())
    }

    /// Starts the handshake. Never blocks, not even to resolve a host name.
    pub fn connect(&self) -> Result<(), Error> {
        self.shared.act(|inner, now| {
            inner.core.check_connect()?;
            for (remote, seats) in &inner.remotes {
                if let Remote::Name(host, port) = remote {
                    self.resolve(host.clone(), *port, *seats)?;
                }
            }
            inner.core.connect(now);
            for (remote, seats) in &inner.remotes {
                let routes = match *remote {
                    Remote::Caller => continue,
                    Remote::Address(address) => vec![Route::Udp(address)],
                    Remote::Name(..) => Vec::new(),
                    Remote::External(route) => vec![Route::External(route)],
                };
                inner.core.dial(now, *seats, routes);
            }
            Ok(())
        })
    }

    /// The system's resolver blocks and cannot be cancelled, so it gets a thread that nobody
    /// waits for.
    fn resolve(&self, host: String, port: u16, seats: Seats) -> Result<(), Error> {
        let shared = Arc::downgrade(&self.shared);
        let run = move || {
            let found = (host, port).to_socket_addrs().into_iter().flatten();
            let Some(shared) = shared.upgrade() else { return };
            let usable = found
                .map(address::canonical)
                .filter(|to| shared.udp.as_ref().is_some_and(|udp| udp.can_reach(to)));
            let routes: Vec<Route> = usable.take(ADDRESSES_PER_NAME).map(Route::Udp).collect();
            shared.act(|inner, now| match routes.is_empty() {
                true => inner.core.handle_unknown_host(now, seats),
                false => inner.core.dial(now, seats, routes),
            });
        };
        let spawned = std::thread::Builder::new().name("framelock-dns".into()).spawn(run);
        spawned.map(drop).map_err(|source| Error::System { action: "look up a name", source })
    }
}
