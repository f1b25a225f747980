//! Another machine in the match.

use super::checksums::Checksums;
use super::commands::Commands;
use super::messages::Mailbox;
use crate::delay::Adaptive;
use crate::event::EndReason;
use crate::link::{Cursor, GuestPath, Inbox, Link, Route};
use crate::units::{MAX_PLAYERS, Micros, PeerId, Seats, Time};
use crate::window::Window;
use crate::wire::control::{Goodbye, Status, Vote};
use crate::wire::packet::Introduction;

/// Stalls of one cause.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u32,
    pub time: Micros,
}

impl Tally {
    pub fn add(&mut self, time: Micros) {
        self.count = self.count.saturating_add(1);
        self.time += time;
    }
}

pub struct Peer {
    pub seats: Seats,
    pub token: u64,
    pub user_id: u64,
    pub link: Link,
    /// If we are both guests.
    pub path: Option<GuestPath>,
    /// It was there at the start of the latest match.
    pub in_match: bool,
    pub log: Inbox,
    /// Reading its log has to wait until we have stepped further.
    pub log_blocked: bool,
    pub commands: Commands,
    pub checksums: Checksums,
    pub mailbox: Mailbox,
    /// The furthest end of its log that we have seen, and when the input there was stored.
    pub log_end: (u64, Time),
    /// When its newest datagram left, on our clock.
    pub last_departure: Time,
    pub status: Status,
    /// Our status, as it was last told.
    pub told: Option<Status>,
    pub measuring_since: Time,
    /// It is stalled, or just was.
    pub stalled: bool,
    pub interrupted: bool,
    /// How far our schedule is ahead of its.
    pub lead: Micros,
    /// How long before it was needed its latest input came.
    pub slack: Micros,
    /// With adaptive delay.
    pub adaptive: Option<Box<Adaptive>>,
    pub link_stalls: Tally,
    pub game_stalls: Tally,
    pub goodbye: Option<Goodbye>,
    /// Why we take nothing from it, though the others may.
    pub fault: Option<EndReason>,
    /// Why it is frozen, and since when.
    pub gone: Option<EndReason>,
    pub gone_at: Time,
    /// The survivors have agreed on where its input ends.
    pub cut: bool,
    /// From its latest vote: whom it would drop, and how much it holds of each frozen peer's log.
    pub accuses: Seats,
    pub holds: Box<[Option<u64>; MAX_PLAYERS as usize]>,
    /// One that came before the start of its match.
    pub early_vote: Box<Vote>,
    pub vote_owed: bool,
    /// On the host: the guests that it has been told of, and those it is yet to hear have gone.
    pub introduced: Seats,
    pub owed_departures: Seats,
}

impl Peer {
    pub fn new(now: Time, intro: &Introduction, link: Link, log_capacity: usize) -> Self {
        Self {
            seats: intro.seats,
            token: intro.token,
            user_id: intro.user_id,
            link,
            path: None,
            in_match: false,
            log: Inbox::new(log_capacity),
            log_blocked: false,
            commands: Commands::new(),
            checksums: Checksums::new(),
            mailbox: Mailbox::new(),
            log_end: (0, now),
            last_departure: now,
            status: Status::default(),
            told: None,
            measuring_since: now,
            stalled: false,
            interrupted: false,
            lead: Micros::ZERO,
            slack: Micros::ZERO,
            adaptive: None,
            link_stalls: Tally::default(),
            game_stalls: Tally::default(),
            goodbye: None,
            fault: None,
            gone: None,
            gone_at: Time::NEVER,
            cut: false,
            accuses: Seats::NONE,
            holds: Box::default(),
            early_vote: Box::default(),
            vote_owed: false,
            introduced: Seats::NONE,
            owed_departures: Seats::NONE,
        }
    }

    pub fn id(&self) -> PeerId {
        self.seats.lowest()
    }

    pub fn is_live(&self) -> bool {
        self.gone.is_none()
    }

    pub fn is_untroubled(&self) -> bool {
        self.is_live() && self.accuses.is_empty() && self.fault.is_none()
    }

    /// Where its datagrams go now.
    #[inline]
    pub fn route(&self, now: Time) -> Route {
        match &self.path {
            Some(path) => path.proven(now).unwrap_or(Route::Via(self.id())),
            None => self.link.route,
        }
    }

    /// For a session that ends with this peer: why, and whom that is about.
    pub fn parting_reason(&self) -> (EndReason, PeerId) {
        match (self.gone, self.goodbye) {
            (None | Some(EndReason::Left), Some(goodbye)) => (goodbye.reason, goodbye.peer),
            (gone, _) => (gone.unwrap_or(EndReason::Left), self.id()),
        }
    }

    pub fn measure_afresh(&mut self, now: Time) {
        self.measuring_since = now;
        self.link.timing.round_trips = Window::new();
    }

    /// `window` is the capacity of our log.
    pub fn start_match(&mut self, now: Time, window: usize) {
        self.link.log_cursor = Cursor::new(0, window);
        self.log.start_at(0);
        self.commands.clear();
        self.checksums = Checksums::new();
        (self.in_match, self.log_blocked, self.vote_owed) = (true, false, false);
        (self.accuses, *self.holds) = Default::default();
        self.log_end = (0, now);
        self.lead = Micros::ZERO;
    }
}
