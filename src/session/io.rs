//! What the driver does with a core: datagrams in and out, and timers.

use std::net::SocketAddr;

use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::gateway::Carrier;
use crate::net::discovery::system::SystemRequest;
use crate::net::endpoint::Incoming;
use crate::session::common::Common;
use crate::session::mesh::Player;
use crate::session::role::{Role, either};
use crate::session::{Core, rendezvous};

impl Core {
    /// `age` is how long ago the datagram reached this machine, if that is known.
    pub fn handle_datagram(
        &mut self,
        now: Time,
        route: &Route,
        datagram: &[u8],
        age: Option<Micros>,
    ) {
        let for_endpoint = match (&mut self.discovery, route) {
            (Some(discovery), Route::Udp(from)) => {
                let (config, advertisement) =
                    (&self.role.common().config, || self.role.advertisement(now));
                discovery.handle_datagram(
                    now,
                    *from,
                    datagram,
                    &mut self.signal,
                    config,
                    advertisement,
                )
            }
            (Some(discovery), Route::Spare(socket, from)) => {
                discovery.handle_turn_datagram(now, *socket, *from, datagram)
            }
            _ => Some((*route, datagram)),
        };
        let Some((route, datagram)) = for_endpoint else { return };
        if matches!(&self.role, Role::Player(player) if player.is_unconnected()) {
            return self.role.common_mut().endpoint.discard(datagram);
        }
        let is_matchmaking = self.discovery.as_ref().is_some_and(|it| it.is_matchmaking());
        let common = self.role.common_mut();
        let arrival = common.arrival(now, age);
        match (
            common.endpoint.handle_datagram(arrival, &route, datagram, &mut self.opened),
            &mut self.role,
        ) {
            (None, _) => {}
            (Some(Incoming::RefusedBy(..) | Incoming::Advised(_)), _) if is_matchmaking => {
                self.discovery_mut().handle_refused_by_host(now);
            }
            (Some(Incoming::Advised(terms)), role) => role.follow_host(now, terms),
            (Some(incoming), Role::Player(player)) => player.handle_incoming(arrival, incoming),
            (Some(incoming), Role::Viewer(viewer)) => viewer.handle_incoming(now, incoming),
            (Some(incoming), Role::Hub(role)) => role.handle_incoming(arrival, incoming),
        }
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        match &mut self.role {
            Role::Player(player) => {
                player.act(now, |player| player.handle_route_closed(now, route))
            }
            Role::Viewer(viewer) => viewer.handle_route_closed(now, route),
            Role::Hub(role) => role.handle_route_closed(now, route),
        }
    }

    /// What has come of sending a datagram: nothing, or this error of the system's.
    pub fn handle_sent(&mut self, now: Time, to: SocketAddr, error: Option<i32>) {
        // A gateway says nothing of the UDP socket.
        if Carrier::of(to).is_some() {
            return;
        }
        let Common { send_errors, output, .. } = self.role.common_mut();
        output.notify(send_errors.handle(now, to, error));
    }

    /// The next thing that only the operating system can tell.
    pub fn poll_system_request(&mut self) -> Option<SystemRequest> {
        self.discovery.as_mut()?.poll_system_request()
    }

    /// The session is about to be dropped, so servers are told at once.
    pub fn hang_up(&mut self, now: Time) {
        if let Some(discovery) = &mut self.discovery {
            discovery.close(now);
        }
    }

    #[inline]
    pub fn run_timers(&mut self, now: Time) {
        if now >= self.role.common().timers.due() {
            self.run_due_timers(now);
        }
    }

    #[cold]
    fn run_due_timers(&mut self, now: Time) {
        either!(&mut self.role, it => it.run_timers(now));
        self.inherit_discovery(now);
    }

    /// When `poll_transmit` next has something to do, unless another call changes that.
    #[inline]
    pub fn deadline(&self) -> Time {
        let Common { timers, endpoint, .. } = self.role.common();
        let due = timers.due().min(endpoint.deadline());
        self.discovery.as_ref().map_or(due, |discovery| due.min(discovery.deadline()))
    }

    /// Runs the timers that are due, then writes the next datagram that is, if any.
    /// `out` must hold the largest datagram, and on UDP a relay's wrapping too.
    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        if now < self.deadline() {
            return None;
        }
        if let Some(discovery) = &mut self.discovery
            && let Some(for_a_server) =
                rendezvous::poll_transmit(now, discovery, &mut self.role, out)
        {
            return Some(for_a_server);
        }
        self.run_timers(now);
        loop {
            let datagram = either!(&mut self.role, it => it.poll_transmit(now, out));
            let Some((route @ (Route::Relayed(_) | Route::Signalled { .. }), size)) = datagram
            else {
                return datagram;
            };
            if let Some(wrapped) =
                self.discovery.as_mut().and_then(|it| it.wrap(now, route, size, out))
            {
                return Some(wrapped);
            }
        }
    }

    /// A member that has become the host takes over the last host's room and invites.
    fn inherit_discovery(&mut self, now: Time) {
        let host = self.player().filter(|player| player.is_host() && player.ending().is_none());
        if let Some(&credentials) = host.map(Player::credentials).filter(|it| it.secret().is_some())
            && self.discovery().is_none_or(|discovery| discovery.credentials().secret().is_none())
        {
            let token = self.role.common().endpoint.handshakes().token();
            self.discovery_mut().inherit(now, &credentials, token);
            if self.discovery_mut().has_room() {
                self.role.common_mut().endpoint.enter_room();
            }
        }
    }
}
