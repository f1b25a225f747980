//! A session's network: its UDP sockets, and what the system can tell of them.

use std::io;
use std::sync::Weak;

use super::udp::Udp;
use super::{resolve, system};
use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::common::ids::Seats;
use crate::driver::address::{self, RemoteAddress};
use crate::driver::inner::{ReceiveBuffer, Shared};
use crate::format::wire::Route;
use crate::net::discovery::server_list::ServerList;
use crate::net::discovery::system::{SystemAnswer, SystemRequest};

pub struct Network {
    pub(super) udp: Udp,
}

impl Network {
    pub fn open(config: &Config) -> Result<Self, Error> {
        let udp = Udp::bind(&config.bind_address)?.with_gateways(&ServerList::of(config)?);
        if config.discoverable && config.lan_port != 0 {
            udp.listen_on_lan(config.lan_port)?;
        }
        Ok(Self { udp })
    }

    pub fn port(&self) -> Option<u16> {
        Some(self.udp.port())
    }

    /// Fails where peers can be reached only through a server.
    pub fn check_direct(&self) -> Result<(), Error> {
        Ok(())
    }

    /// How to reach the peer that the game named by `text`.
    pub fn reach(&self, remote: RemoteAddress, text: &str) -> Result<RemoteAddress, Error> {
        let remote = resolve::with_nat64(remote, &self.udp);
        if matches!(&remote, RemoteAddress::Address(to) if !self.udp.can_reach(to)) {
            let why = "the socket is bound to the other IP version; bind to \":port\" for both";
            return Err(address::unusable(text, why));
        }
        Ok(remote)
    }

    /// Looks up a name without blocking, and then has the core dial its addresses for these seats.
    pub fn dial_name(
        shared: Weak<Shared>,
        host: String,
        port: u16,
        seats: Seats,
    ) -> Result<(), Error> {
        let spawned = system::look_up(host, port, shared, move |core, now, found| {
            if found.is_empty() {
                core.handle_unknown_host(now, seats);
            } else {
                core.dial(now, seats, found.into_iter().map(Route::Udp).collect());
            }
        });
        spawned.map_err(|cause| Error(Cause::System { action: "look up a name", cause }))
    }

    #[inline]
    pub fn send(&self, route: &Route, datagram: &[u8]) -> io::Result<()> {
        match *route {
            Route::Udp(to) => return self.udp.send(datagram, to),
            Route::Spare(socket, to) => self.udp.send_from_spare(socket, datagram, to),
            _ => {}
        }
        Ok(())
    }

    /// Hands over what has arrived, and never blocks.
    #[inline]
    pub fn receive(&self, buffer: &mut ReceiveBuffer, mut handle: impl FnMut(&Route, &[u8])) {
        let mut from_address = |from, datagram: &[u8]| handle(&Route::Udp(from), datagram);
        self.udp.receive(buffer, &mut from_address);
        self.udp.receive_from_lan(buffer, &mut from_address);
        self.udp.receive_from_spares(buffer, |route, datagram| handle(&route, datagram));
    }

    /// Returns the answer if it can be had at once. A later one goes straight to the core.
    pub fn answer(&self, request: SystemRequest, shared: &Weak<Shared>) -> Option<SystemAnswer> {
        system::handle_request(request, &self.udp, shared)
    }

    /// Has whoever serves the network look at the session again.
    pub fn wake(&self) {
        self.udp.wake();
    }
}
