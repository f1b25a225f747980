//! Filling the seats, up to the moment when every peer is connected.

use super::connector::Candidate;
use super::{Core, OwnLog, Peer, Phase, log};
use crate::config::DelayMode;
use crate::delay::Adaptive;
use crate::error::Error;
use crate::event::{EndReason, Event};
use crate::link::{Link, Route};
use crate::units::{Micros, Player, Seats, Time};

impl Core {
    pub fn check_player(&self, player: Player) -> Result<(), Error> {
        let count = self.config.player_count;
        if player < count { Ok(()) } else { Err(Error::NoSuchPlayer { player, count }) }
    }

    pub fn check_add_player(&self, player: Player) -> Result<(), Error> {
        self.check_player(player)?;
        if self.phase != Phase::Created {
            return Err(Error::WrongState("the session has connected; add players before that"));
        }
        if (self.local | self.connector.open).contains(player) {
            return Err(Error::SeatTaken(player));
        }
        Ok(())
    }

    pub fn add_player(&mut self, player: Player, local: bool) -> Result<(), Error> {
        self.check_add_player(player)?;
        *if local { &mut self.local } else { &mut self.connector.open } |= Seats::one(player);
        Ok(())
    }

    pub fn check_connect(&self) -> Result<(), Error> {
        if self.phase != Phase::Created {
            return Err(Error::WrongState("the session has connected before; create a new one"));
        }
        let all = Seats::first(self.config.player_count);
        if let Some(player) = all.without(self.local | self.connector.open).iter().next() {
            return Err(Error::SeatMissing(player));
        }
        if self.local.is_empty() {
            return Err(Error::WrongState("no player is local; add at least one local player"));
        }
        Ok(())
    }

    /// `check_connect` must have passed. Remote seats that are not then dialled wait for a call.
    pub fn connect(&mut self, now: Time) {
        self.connector.local = self.local;
        self.log = OwnLog::new(self.local, &self.gate);
        self.pacer.restart(now);
        self.phase = Phase::Connecting { since: now };
        self.timers.due = now;
        self.enter_lobby_if_complete(now);
    }

    /// Dials the peer that holds `seats`. With no routes, it waits to be given some.
    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        self.connector.dial(seats, routes);
        self.timers.due = self.timers.due.min(now);
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        if self.connector.open.covers(seats) {
            self.end(now, EndReason::UnknownHost, seats.lowest(), None);
        }
    }

    pub(super) fn admit(&mut self, now: Time, candidate: Candidate, route: Route) {
        let seats = candidate.peer.seats;
        let link = Link::new(now, candidate.cipher, route, self.pacer.period());
        let mut peer = Peer::new(now, seats, link, log::capacity(seats, &self.gate));
        if self.config.delay_mode == DelayMode::Adaptive {
            peer.adaptive = Some(Box::new(Adaptive::new(now, Micros::ZERO, self.delay)));
        }
        self.peers.push(peer);
        self.events.push(Event::Connected(seats.lowest()));
        self.enter_lobby_if_complete(now);
    }

    fn enter_lobby_if_complete(&mut self, now: Time) {
        if self.connector.open.is_empty() {
            self.phase = Phase::Lobby { ready_since: now };
            self.update_lobby(now);
        }
    }

    pub(super) fn check_connect_deadlines(&mut self, now: Time, since: Time) {
        let passed = |limit: Option<_>| super::timers::has_passed(now - since, limit);
        match self.connector.unanswered() {
            Some((peer, refused)) if passed(self.config.connect_timeout) => {
                let reason = refused.map_or(EndReason::NoAnswer, |_| EndReason::Refused);
                self.end(now, reason, peer, refused);
            }
            None if passed(self.config.listen_timeout) => {
                self.end(now, EndReason::NoAnswer, self.connector.open.lowest(), None);
            }
            _ => {}
        }
    }
}
