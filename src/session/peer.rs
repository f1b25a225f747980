//! Another machine in the match.

use crate::delay::Adaptive;
use crate::event::EndReason;
use crate::link::{Inbox, Link};
use crate::units::{Micros, PeerId, Seats, Time};
use crate::wire::control::{Goodbye, Status};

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
    pub link: Link,
    pub log: Inbox,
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
    /// Why no more input will come from it, and the peer that this reason is about.
    pub gone: Option<(EndReason, PeerId)>,
}

impl Peer {
    pub fn new(now: Time, seats: Seats, link: Link, log_capacity: usize) -> Self {
        Self {
            seats,
            link,
            log: Inbox::new(log_capacity),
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
            gone: None,
        }
    }

    pub fn id(&self) -> PeerId {
        self.seats.lowest()
    }

    pub fn start_match(&mut self, now: Time) {
        self.link.start_log();
        self.log.clear();
        self.log_end = (0, now);
        self.lead = Micros::ZERO;
    }
}
