//! Filling the seats, up to the moment when every peer is connected.

use super::connector::{Candidate, Visit};
use super::outsider::{Outsider, Role};
use super::{Core, OwnLog, Peer, Phase, Viewer, log};
use crate::config::{DelayMode, within};
use crate::delay::Adaptive;
use crate::error::{Cause, Error};
use crate::event::{EndReason, Event};
use crate::link::{Cursor, GuestPath, Link, Route};
use crate::units::{HOST, Micros, Player, Seats, Time};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seating {
    Local,
    /// For a peer that knows its seat, and without which no match starts.
    Remote,
    /// For whoever joins.
    Open,
}

impl Core {
    pub fn check_player(&self, player: Player) -> Result<(), Error> {
        let count = self.config.player_count;
        if player < count { Ok(()) } else { Err(Error(Cause::NoSuchPlayer { player, count })) }
    }

    pub fn local_seats(&self) -> Seats {
        self.local
    }

    pub fn add_player(&mut self, player: Player, seating: Seating) -> Result<(), Error> {
        self.check_player(player)?;
        if self.phase != Phase::Created {
            return Err(Error::state("the session has connected; add players before that"));
        }
        if (self.local | self.connector.free).contains(player) {
            return Err(Error(Cause::SeatTaken(player)));
        }
        if seating == Seating::Open && player == HOST {
            return Err(Error::argument("seat 0 is the host's own; add it as a local player"));
        }
        let seat = Seats::one(player);
        match seating {
            Seating::Local => self.local |= seat,
            Seating::Remote => self.connector.awaited |= seat,
            Seating::Open => self.connector.open_seats |= seat,
        }
        self.connector.free |= seat.without(self.local);
        Ok(())
    }

    pub fn check_connect(&self, visit: Option<Visit>) -> Result<(), Error> {
        if self.phase != Phase::Created {
            return Err(Error::state("the session has connected before; create a new one"));
        }
        let added = self.local | self.connector.free;
        match visit {
            Some(_) if !added.is_empty() => {
                Err(Error::state("players were added; to join or spectate, add none"))
            }
            Some(Visit::Join(seats)) => {
                within("the number of seats to ask for", seats, 1, self.config.player_count - 1)
            }
            Some(Visit::Watch) => Ok(()),
            None => {
                if let Some(player) =
                    Seats::first(self.config.player_count).without(added).iter().next()
                {
                    return Err(Error(Cause::SeatMissing(player)));
                }
                if self.local.is_empty() {
                    return Err(Error::state("no player is local; add at least one local player"));
                }
                if self.connector.open_seats.is_empty() { Ok(()) } else { self.check_host() }
            }
        }
    }

    /// `check_connect` must have passed. Remote seats that are not then dialled wait for a call.
    pub fn connect(&mut self, now: Time, visit: Option<Visit>) {
        self.connector.begin(self.local, visit);
        self.log = OwnLog::new(self.local, &self.gate);
        if visit == Some(Visit::Watch) {
            // It may well have been given the players' config, but it serves nobody.
            self.audience = None;
            self.viewer = Some(Box::new(Viewer::new(&self.config, None)));
        }
        self.pacer.restart(now);
        self.phase = Phase::Connecting { since: now };
        self.timers.due = now;
        self.enter_lobby_if_complete(now);
    }

    /// Dials the peer that holds `seats`. With no routes, it waits to be given some.
    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        if (self.local | seats).contains(HOST) {
            self.connector.dial(seats, routes);
            self.timers.due = self.timers.due.min(now);
        } else if let Some(route) = routes.first() {
            // Guests meet through the host, and then try this way too.
            self.connector.hints.push((seats, *route));
        }
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        if self.connector.awaited.overlaps(seats) {
            self.end(now, EndReason::UnknownHost, seats.lowest(), None);
        }
    }

    pub(super) fn admit(&mut self, now: Time, candidate: Candidate, route: Route) {
        let intro = candidate.peer;
        let mut link = Link::new(now, candidate.cipher, route, self.pacer.period());
        if intro.seats.is_empty() {
            return self.admit_spectator(now, link);
        }
        if self.viewer.is_some() {
            let role = Role::Source { id: intro.seats.lowest(), stream: None, last_word: None };
            self.add_outsider(now, Outsider::new(link, role));
        } else {
            if self.local.is_empty() {
                self.local = self.connector.local;
                self.log = OwnLog::new(self.local, &self.gate);
            }
            link.log_cursor = Cursor::new(self.log.ring.len(), 0);
            let mut peer = Peer::new(now, &intro, link, log::capacity(intro.seats, &self.gate));
            peer.path =
                matches!(candidate.route, Route::Via(_)).then(|| GuestPath::new(candidate.hint));
            if self.config.delay_mode == DelayMode::Adaptive {
                peer.adaptive = Some(Box::new(Adaptive::new(now, Micros::ZERO, self.delay)));
            }
            self.peers.reserve_exact(1);
            self.peers.push(peer);
        }
        self.events.push(Event::PeerConnected(intro.seats.lowest()));
        self.enter_lobby_if_complete(now);
    }

    fn enter_lobby_if_complete(&mut self, now: Time) {
        if matches!(self.phase, Phase::Connecting { .. }) && self.connector.awaited.is_empty() {
            self.phase = Phase::Lobby { ready_since: now };
        }
        self.update_lobby(now);
    }

    pub(super) fn check_connect_deadlines(&mut self, now: Time, since: Time) {
        let passed = |limit: Option<_>| super::timers::has_passed(now - since, limit);
        match self.connector.unanswered() {
            Some((peer, refused)) if passed(self.config.connect_timeout) => {
                let reason = refused.map_or(EndReason::NoAnswer, |_| EndReason::Refused);
                self.end(now, reason, peer, refused);
            }
            None if passed(self.config.listen_timeout) => {
                self.end(now, EndReason::NoAnswer, self.connector.awaited.lowest(), None);
            }
            _ => {}
        }
    }
}
