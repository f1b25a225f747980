//! The calls that add players, connect and leave.

use crate::api::config::{Topology, within};
use crate::api::error::{Cause, Error};
use crate::api::event::State;
use crate::common::ids::{Seat, Seats};
use crate::common::units::Time;
use crate::format::replay::Replay;
use crate::format::wire::Route;
use crate::net::discovery::Discovery;
use crate::session::common::Common;
use crate::session::mesh::Player;
use crate::session::role::{Role, either};
use crate::session::viewer::Viewer;
use crate::session::{ConnectMethod, Core, JoinKind, Seating, hub, rendezvous};

impl Core {
    pub fn add_player(&mut self, player: u32, seating: Seating) -> Result<Seat, Error> {
        let seat = self.seat(player)?;
        match self.player_mut().filter(|player| player.state() == State::Created) {
            Some(player) => player.add_player(seat, seating).map(|()| seat),
            None => Err(Error::state("the session has connected; add players before that")),
        }
    }

    pub fn check_connect(
        &self,
        join_kind: Option<JoinKind>,
        rendezvous: &ConnectMethod,
    ) -> Result<(), Error> {
        let Some(player) = self.player().filter(|player| player.state() == State::Created) else {
            return Err(Error::state("the session has connected before; create a new one"));
        };
        let config = self.config();
        rendezvous.check(config, player.is_host(), player.seats())?;
        let may_host = player.is_host() || matches!(rendezvous, ConnectMethod::QuickPlay);
        if config.check_prediction && !player.seats().is_offline() {
            return Err(Error::state(
                "check_prediction is for one machine; add every player as local",
            ));
        } else if player.own_data().has_match_data() && !may_host {
            return Err(Error::state(
                "only the host gives match data; remove it, with a size of 0",
            ));
        }
        match join_kind {
            None => player.seats().check_complete(),
            Some(JoinKind::Watch | JoinKind::Return) => player.seats().check_empty(),
            Some(JoinKind::Join(seats))
                if seats > 0 && player.own_data().has_data_beyond(seats) =>
            {
                Err(Error::state(
                    "there is player data for more seats than that; its index counts this machine's \
                     seats from 0, and a size of 0 removes it",
                ))
            }
            Some(JoinKind::Join(seats)) => {
                player.seats().check_empty()?;
                let all = if config.follow_host && !may_host {
                    config.topology.max_players()
                } else {
                    config.player_count
                };
                // A mesh's host has one of them, and quick play is for meeting someone.
                within(
                    "the number of seats to ask for",
                    seats,
                    1,
                    all - u32::from(config.topology == Topology::Mesh || may_host),
                )
            }
        }
    }

    /// `check_connect` must have passed. Remote seats that are not then dialled wait for a call.
    pub fn connect(&mut self, now: Time, join_kind: Option<JoinKind>, rendezvous: ConnectMethod) {
        let has_hub = self.config().topology != Topology::Mesh;
        let player = self.player_mut().expect("any other role has connected before");
        match (join_kind, &rendezvous) {
            (None | Some(JoinKind::Join(_) | JoinKind::Return), _) if has_hub => {
                let (common, setup) = player.take_setup();
                self.role = Role::Hub(hub::connect(now, common, setup, join_kind, &rendezvous));
            }
            (None, _) => player.act(now, |player| player.connect(now, 0)),
            (Some(JoinKind::Join(seats)), _) => {
                player.act(now, |player| player.connect(now, seats as u8))
            }
            (Some(JoinKind::Return), ConnectMethod::Ticket(ticket)) => {
                player.act(now, |player| player.rejoin(now, ticket))
            }
            (Some(JoinKind::Return), _) => unreachable!("a rejoin takes a ticket"),
            (Some(JoinKind::Watch), _) => {
                self.role =
                    Role::Viewer(Box::new(Viewer::spectate(now, player.common.for_viewer())));
            }
        }
        if rendezvous.needs_discovery(self.config()) {
            self.discovery_mut();
        }
        if let Some(discovery) = &mut self.discovery {
            rendezvous::begin(now, rendezvous, discovery, &mut self.role);
        }
    }

    pub fn discovery(&self) -> Option<&Discovery> {
        self.discovery.as_deref()
    }

    /// Whether quick play has yet to settle on a room.
    pub(in crate::session) fn is_matchmaking(&self) -> bool {
        self.discovery().is_some_and(Discovery::is_matchmaking)
    }

    /// Creates it, if the game has had no use for it until now.
    pub fn discovery_mut(&mut self) -> &mut Discovery {
        let Common { config, entropy, .. } = self.role.common_mut();
        self.discovery.get_or_insert_with(|| Box::new(Discovery::new(config, entropy.fork())))
    }

    pub fn play_back(&mut self, now: Time, replay: &Replay) {
        let common = self.role.common_mut().for_viewer();
        self.role = Role::Viewer(Box::new(Viewer::play_back(now, common, replay)));
    }

    /// Dials the peer that holds `seats`. With no routes, it waits to be given some.
    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        either!(&mut self.role, it => it.dial(now, seats, routes));
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        match &mut self.role {
            Role::Player(player) => player.handle_unknown_host(now, seats),
            Role::Viewer(viewer) => viewer.handle_unknown_host(now),
            Role::Hub(role) => role.handle_unknown_host(now, seats),
        }
    }

    /// It counts as fetched only if it fits in `capacity`.
    pub fn fetch_ticket(&mut self, now: Time, capacity: usize) -> Result<Option<Vec<u8>>, Error> {
        if !self.config().allow_rejoin {
            return Err(rendezvous::needs_rejoin());
        }
        let ticket = match &mut self.role {
            Role::Player(player) => player.ticket(),
            Role::Viewer(_) => None,
            Role::Hub(role) => role.as_guest_mut().and_then(|guest| guest.ticket()),
        };
        let Some(ticket) = ticket else { return Ok(None) };
        let ticket = ticket.write(&mut [0; _]).to_vec();
        if ticket.len() > capacity {
            return Err(Error(Cause::BufferTooSmall { capacity, needed: ticket.len() }));
        }
        self.act(now, Player::handle_ticket_fetched);
        if let Some(guest) = self.guest_mut() {
            guest.handle_ticket_fetched(now);
        }
        Ok(Some(ticket))
    }

    pub fn leave(&mut self, now: Time) {
        match &mut self.role {
            Role::Player(player) => player.act(now, |player| player.leave(now)),
            Role::Viewer(viewer) => viewer.leave(now),
            Role::Hub(role) => role.leave(now),
        }
    }

    /// Ends a session whose state a panic has left in doubt.
    pub fn abort(&mut self, now: Time) {
        self.discovery = None;
        either!(&mut self.role, it => it.abort(now));
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn has_undelivered(&self) -> bool {
        either!(&self.role, it => it.has_undelivered())
    }

    /// Whether the settings may still become the host's.
    pub(super) fn may_yet_follow(&self) -> bool {
        self.config().follow_host
            && self.local_seats().is_empty()
            && !self.role.is_host()
            && matches!(self.state(), State::Created | State::Connecting)
    }
}
