//! The seats as the game has laid them out: which are ours, which await a known peer, which are open.

use crate::Config;
use crate::api::config::Topology;
use crate::api::error::{Cause, Error};
use crate::common::ids::{PeerId, Seat, Seats};
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seating {
    Local,
    /// For a peer that knows its seat. No match starts without it.
    Remote,
    /// For whoever joins.
    Open,
}

pub fn only_the_host() -> Error {
    Error::state("only the host, the peer with seat 0 or the one that has taken over, can do that")
}

pub fn nobody_to_kick() -> Error {
    Error::argument("no other peer holds that seat; kick a remote player")
}

#[derive(Clone, Default)]
pub struct SeatPlan {
    topology: Topology,
    all: Seats,
    local: Seats,
    /// The seats whose peers we have yet to connect to.
    awaited: Seats,
    /// The seats for whoever joins, taken or not.
    open: Seats,
    /// How many of the host's open seats we ask for.
    wanted: u8,
    /// The host has allowed the next match to start with empty seats.
    allows_empty: bool,
    /// The seats were laid out as a hub's, for the server to run that hub.
    is_delegated: bool,
}

impl SeatPlan {
    pub fn new(config: &Config) -> Self {
        Self {
            topology: config.topology,
            all: Seats::first(config.player_count),
            ..Self::default()
        }
    }

    /// Takes on the host's player count, before we have a seat.
    pub fn resize(&mut self, player_count: u32) {
        assert!(self.local.is_empty(), "a peer with seats of its own keeps its settings");
        self.all = Seats::first(player_count);
    }

    pub fn all(&self) -> Seats {
        self.all
    }

    pub fn local(&self) -> Seats {
        self.local
    }

    pub fn awaited(&self) -> Seats {
        self.awaited
    }

    pub fn open(&self) -> Seats {
        self.open
    }

    /// How many seats we have, or else have asked for.
    pub fn own_count(&self) -> u32 {
        if self.local.is_empty() { self.wanted.into() } else { self.local.len() as u32 }
    }

    /// Whether the game has laid out seats as a hub does: with seat 0 its own, or open for a guest.
    pub fn is_hub(&self) -> bool {
        let holds_seat_0 = self.wanted == 0 && self.local.contains(Seat::HOSTS);
        self.topology != Topology::Mesh
            && !self.is_delegated
            && (holds_seat_0 || self.open.contains(Seat::HOSTS))
    }

    pub fn has_only_own_and_open_seats(&self) -> bool {
        self.local.contains(Seat::HOSTS) && self.awaited.is_empty()
    }

    /// The server is to run the hub, so we keep our seats and call it as a guest.
    pub fn delegate(&mut self) {
        self.is_delegated = true;
        self.open = Seats::NONE;
    }

    /// In place of the seats that we have asked for, we hold as many of the first, and open the others.
    pub fn become_host(&mut self) {
        self.local = Seats::first(std::mem::take(&mut self.wanted).into());
        self.take_over();
    }

    pub fn allows_empty(&self) -> bool {
        self.allows_empty
    }

    pub fn is_offline(&self) -> bool {
        self.local == self.all
    }

    /// Whether a host that is left alone has a reason to stay.
    pub fn expects_callers(&self) -> bool {
        !(self.awaited | self.open).is_empty()
    }

    fn added(&self) -> Seats {
        self.local | self.awaited | self.open
    }

    pub fn add(&mut self, seat: Seat, seating: Seating) -> Result<(), Error> {
        if self.added().contains(seat) {
            return Err(Error(Cause::SeatTaken(seat.into())));
        }
        match seating {
            Seating::Local => self.local.insert(seat),
            Seating::Remote => self.awaited.insert(seat),
            Seating::Open if seat == Seat::HOSTS && self.topology == Topology::Mesh => {
                return Err(Error::argument("seat 0 is the host's own; add it as a local player"));
            }
            Seating::Open => self.open.insert(seat),
        }
        Ok(())
    }

    /// Checks that the session can connect with the seats as they were added.
    pub fn check_complete(&self) -> Result<(), Error> {
        if let Some(seat) = self.all.without(self.added()).lowest() {
            Err(Error(Cause::SeatMissing(seat.into())))
        } else if self.open == self.all {
            Ok(())
        } else if self.open.contains(Seat::HOSTS) {
            Err(Error::state(
                "a hub holds seat 0, or else leaves every seat open; add the seats that way",
            ))
        } else if self.local.is_empty() {
            Err(Error::state("no player is local; add at least one local player"))
        } else if self.open.is_empty() || self.local.contains(Seat::HOSTS) {
            Ok(())
        } else {
            Err(only_the_host())
        }
    }

    /// Checks that the session can ask a host for seats, or to watch.
    pub fn check_empty(&self) -> Result<(), Error> {
        if !self.added().is_empty() {
            return Err(Error::state("players were added; to join or spectate, add none"));
        }
        Ok(())
    }

    /// The session connects, and asks for `wanted` open seats. A guest awaits only the host, which
    /// introduces the others.
    pub fn connect(&mut self, wanted: u8) {
        self.wanted = wanted;
        if self.is_delegated || !(self.local | self.open).contains(Seat::HOSTS) {
            self.awaited = Seats::one(Seat::HOSTS);
        }
    }

    /// On the host: a guest has connected for these seats.
    pub fn handle_guest(&mut self, seats: Seats) {
        self.awaited = self.awaited.without(seats);
    }

    /// On a guest: the host has admitted us to these seats.
    pub fn handle_admitted(&mut self, seats: Seats) {
        assert!(self.local.is_empty() || self.local == seats, "a peer's seats never change");
        self.local = seats;
        self.awaited = Seats::NONE;
    }

    /// We are the host from now on, and every seat but ours is open.
    pub fn take_over(&mut self) {
        self.open = self.all.without(self.local);
        self.awaited = Seats::NONE;
    }

    pub fn allow_empty(&mut self, allow: bool) {
        self.allows_empty = allow;
    }

    /// Whether enough seats are `taken` to start. Only a first match that we host needs them all,
    /// but none starts with nobody to play against.
    pub fn is_filled(&self, taken: Seats, needs_all: bool) -> bool {
        let is_alone = taken == self.local && !self.is_offline();
        self.allows_empty && !taken.is_empty() || !is_alone && (taken == self.all || !needs_all)
    }

    /// The peer that the game has named for a seat which is not among those `taken`.
    pub fn missing_peer(&self, taken: Seats) -> Option<PeerId> {
        self.all.without(taken | self.open).holder()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{peer, seat};

    fn plan(seatings: [Seating; 3]) -> SeatPlan {
        let mut plan = SeatPlan::new(&Config::new(3, 2));
        for (index, seating) in (0..).zip(seatings) {
            plan.add(seat(index), seating).unwrap();
        }
        plan
    }

    #[test]
    fn a_guest_awaits_only_the_host_and_cannot_open_seats() {
        let mut guest = plan([Seating::Remote, Seating::Local, Seating::Remote]);
        guest.connect(0);
        assert_eq!(guest.awaited(), Seats::one(Seat::HOSTS));
        assert!(plan([Seating::Remote, Seating::Local, Seating::Open]).check_complete().is_err());
    }

    #[test]
    fn a_rematch_waits_for_no_empty_seat_but_needs_an_opponent() {
        let mut host = plan([Seating::Local, Seating::Remote, Seating::Open]);
        assert!(!host.is_filled(Seats::first(2), true) && host.is_filled(Seats::first(2), false));
        assert!(!host.is_filled(Seats::first(1), false));
        assert_eq!(host.missing_peer(Seats::first(1)), Some(peer(1)));
        host.allow_empty(true);
        assert!(host.is_filled(Seats::first(1), true));
    }
}
