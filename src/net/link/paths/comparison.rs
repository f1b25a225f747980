//! Where a peer has several paths, all are timed side by side now and then. That also keeps their
//! NAT bindings open, for when the one in use fails.

use crate::common::units::{Micros, Time};
use crate::format::wire::Route;

/// Time for five probes of each path.
const LENGTH: Micros = Micros::from_ms(450);
/// NAT mappings expire after 20 s at the soonest.
const GAP: Micros = Micros::from_ms(10_000);
/// The peer's comparison prompts ours, but not so soon that the two would keep each other going.
const MIN_GAP: Micros = Micros::from_ms(3000);
const MIN_ECHOES: u8 = 3;

pub struct ProbeSchedule {
    began_at: Time,
    next_at: Time,
}

impl ProbeSchedule {
    pub fn new() -> Self {
        Self { began_at: Time::LONG_AGO, next_at: Time::LONG_AGO }
    }

    pub fn deadline(&self) -> Time {
        self.next_at
    }

    /// There is a new path to compare.
    pub fn demand(&mut self, now: Time) {
        self.next_at = now;
    }

    pub fn prompt(&mut self, now: Time) {
        if now - self.began_at >= MIN_GAP {
            self.demand(now);
        }
    }

    /// True if one begins now.
    pub fn poll_begin(&mut self, now: Time) -> bool {
        let is_due = now >= self.next_at;
        if is_due {
            *self = Self { began_at: now, next_at: now + GAP };
        }
        is_due
    }

    pub fn is_on(&self, now: Time) -> bool {
        now - self.began_at < LENGTH
    }
}

/// How one path has done in the latest comparison.
#[derive(Clone, Copy)]
pub struct ProbeResult {
    echoes: u8,
    quickest: Micros,
}

impl ProbeResult {
    pub const NONE: Self = Self { echoes: 0, quickest: Micros::FOREVER };

    pub fn add(&mut self, round_trip: Micros) {
        *self =
            Self { echoes: self.echoes.saturating_add(1), quickest: self.quickest.min(round_trip) };
    }

    /// The round trip, with a penalty if the path depends on a third machine and uses its
    /// bandwidth.
    pub fn cost(&self, route: &Route) -> Option<Micros> {
        (self.echoes >= MIN_ECHOES).then(|| match route {
            Route::Udp(_) | Route::External(_) | Route::Spare(..) => self.quickest,
            Route::Relayed(_) => self.quickest * 9 / 8 + Micros::from_ms(5),
            Route::Forwarded(_) | Route::Signalled { .. } => {
                self.quickest * 3 / 2 + Micros::from_ms(20)
            }
        })
    }
}

/// Whether a path of this cost is enough better than the one in use to be worth a move.
pub fn is_worth_switching(cost: Micros, cost_in_use: Micros) -> bool {
    cost * 17 / 16 + Micros::from_ms(1) < cost_in_use
}
