//! Adding players, and connecting to them.

use std::sync::Arc;

use super::Session;
use super::address::{self, RemoteAddress};
use super::platform::Network;
use crate::Player;
use crate::api::config::Transport;
use crate::api::error::Error;
use crate::common::ids::{Seat, Seats};
use crate::format::wire::Route;
use crate::session::{ConnectMethod, Core, JoinKind, Seating};

impl Session {
    /// Seats a player on this machine. With every seat local, the session plays offline.
    pub fn add_local_player(&self, player: Player) -> Result<(), Error> {
        self.shared.with_core(|core, _| core.add_player(player, Seating::Local).map(drop))
    }

    /// Seats a player on another machine, reached over UDP at `"host:port"`, or `None` if they
    /// connect to us. Both sides may initiate the connection. Players with the same address share a
    /// machine. A guest needs no address for another guest. Without a key, a seat that is given an
    /// address is only for that address.
    pub fn add_remote_player(&self, player: Player, address: Option<&str>) -> Result<(), Error> {
        self.add_remote(player, self.udp_remote(address)?)
    }

    /// Seats a player on another machine, reached through the external transport. `route` is
    /// the game's own id for that machine.
    pub fn add_external_player(&self, player: Player, route: u64) -> Result<(), Error> {
        self.check_external()?;
        self.add_remote(player, RemoteAddress::External(route))
    }

    /// On the host: offers a seat to whoever calls [`join`](Self::join). The first match waits for
    /// every such seat, unless [`allow_empty_seats`](Self::allow_empty_seats) is called. A hub may
    /// offer every seat, and is then a dedicated server, which need not push or step.
    pub fn add_open_seat(&self, player: Player) -> Result<(), Error> {
        self.shared.with_core(|core, _| core.add_player(player, Seating::Open).map(drop))
    }

    /// Instead of adding players and connecting: connects to a host and asks for `seats` of its
    /// open seats. [`local_player`](Self::local_player) says which, once connected.
    pub fn join(&self, address: &str, seats: u32) -> Result<(), Error> {
        self.connect_as(JoinKind::Join(seats), self.udp_remote(Some(address))?)
    }

    /// As [`join`](Self::join), through the external transport.
    pub fn join_external(&self, route: u64, seats: u32) -> Result<(), Error> {
        self.check_external()?;
        self.connect_as(JoinKind::Join(seats), RemoteAddress::External(route))
    }

    /// Instead of adding players and connecting: watches a peer's matches, from frame 0 of the
    /// present one, or from a snapshot if both take those. The config's key must be that of
    /// [`derive_spectator_key`](crate::derive_spectator_key).
    pub fn spectate(&self, address: &str) -> Result<(), Error> {
        self.connect_as(JoinKind::Watch, self.udp_remote(Some(address))?)
    }

    /// As [`spectate`](Self::spectate), through the external transport.
    pub fn spectate_external(&self, route: u64) -> Result<(), Error> {
        self.check_external()?;
        self.connect_as(JoinKind::Watch, RemoteAddress::External(route))
    }

    /// On the host: lets the match start with the open seats that nobody has taken left empty.
    pub fn allow_empty_seats(&self) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.allow_empty_seats(now))
    }

    /// On the host: removes the peer that holds this seat, in the lobby or in a match. It cannot
    /// rejoin, and with `ban_kicked` cannot connect again. If it is the only other peer in a match,
    /// both sessions end as [`EndReason::Kicked`](crate::EndReason::Kicked), except under the
    /// leader's quorum.
    pub fn kick(&self, player: Player) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.kick(now, player))
    }

    /// This machine's `index`th seat, lowest first.
    pub fn local_player(&self, index: u32) -> Option<Player> {
        self.shared
            .with_core(|core, _| core.local_seats().iter().nth(index as usize).map(Player::from))
    }

    pub(super) fn udp_remote(&self, address: Option<&str>) -> Result<RemoteAddress, Error> {
        if self.shared.transport == Transport::External {
            return Err(Error::state("the transport is external; use the call that takes a route"));
        }
        let Some(address) = address else { return Ok(RemoteAddress::Caller) };
        let remote = address::parse_remote(address)?;
        match &self.shared.network {
            Some(network) => network.reach(remote, address),
            None => Ok(remote),
        }
    }

    /// Fails where peers can be reached only through a server.
    pub(super) fn check_direct(&self) -> Result<(), Error> {
        self.shared.network.as_ref().map_or(Ok(()), Network::check_direct)
    }

    fn add_remote(&self, player: Player, remote: RemoteAddress) -> Result<(), Error> {
        let mut inner = self.shared.inner.lock();
        let seat = inner.core.add_player(player, Seating::Remote)?;
        match inner.remotes.iter_mut().find(|(known, _)| *known == remote) {
            Some((_, seats)) => seats.insert(seat),
            None => inner.remotes.push((remote, Seats::one(seat))),
        }
        Ok(())
    }

    /// Starts the handshake. Never blocks, not even to resolve a host name.
    pub fn connect(&self) -> Result<(), Error> {
        self.start(None, None, ConnectMethod::Address)
    }

    fn connect_as(&self, join_kind: JoinKind, host: RemoteAddress) -> Result<(), Error> {
        self.start(Some(join_kind), Some(host), ConnectMethod::Address)
    }

    pub(super) fn start(
        &self,
        join_kind: Option<JoinKind>,
        host: Option<RemoteAddress>,
        rendezvous: ConnectMethod,
    ) -> Result<(), Error> {
        self.shared.update(|inner, now| {
            inner.core.check_connect(join_kind, &rendezvous)?;
            if goes_direct(&inner.core, &rendezvous) {
                self.check_direct()?;
            }
            let mut remotes = inner.remotes.clone();
            remotes.extend(host.map(|host| (host, Seats::one(Seat::HOSTS))));
            for (remote, seats) in &remotes {
                if let RemoteAddress::Name(host, port) = remote {
                    Network::dial_name(Arc::downgrade(&self.shared), host.clone(), *port, *seats)?;
                }
            }
            inner.core.connect(now, join_kind, rendezvous);
            for (remote, seats) in remotes {
                let routes = match remote {
                    RemoteAddress::Caller => continue,
                    RemoteAddress::Address(address) => vec![Route::Udp(address)],
                    RemoteAddress::Name(..) => Vec::new(),
                    RemoteAddress::External(route) => vec![Route::External(route)],
                };
                inner.core.dial(now, seats, routes);
            }
            Ok(())
        })
    }
}

/// Whether there are peers to meet, and no room to meet them in.
fn goes_direct(core: &Core, rendezvous: &ConnectMethod) -> bool {
    match rendezvous {
        ConnectMethod::Address => {
            core.local_seats().iter().count() < core.config().player_count as usize
        }
        ConnectMethod::OpenInvites | ConnectMethod::Invite(..) => true,
        ConnectMethod::Ticket(ticket) => ticket.code.is_none(),
        ConnectMethod::OpenRoom | ConnectMethod::Room(_) | ConnectMethod::QuickPlay => false,
    }
}
