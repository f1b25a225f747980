//! Round trip, one-way transit and the offset between two clocks, from timestamps alone.
//!
//! Arrival less departure is the transit plus the clock offset. Each side reports its figure, and
//! the two add up to a round trip, with the offsets cancelled and no holding time in it.

use crate::units::{Micros, Time};
use crate::window::Window;
use crate::wire::payload::{Report, Stamp};

/// The quickest of this many first round trips sets the offset, which then follows gently.
const FIRST_SAMPLES: u32 = 24;
const LARGEST_OFFSET_STEP: Micros = Micros(100);

pub struct Timing {
    /// Our clock less the peer's, by our own estimate and by the peer's.
    offset: Micros,
    peer_offset: Option<Micros>,
    /// Arrival less departure of the last datagram that was timed.
    skewed_transit: Option<Micros>,
    samples: u32,
    quickest: Micros,
    pub round_trips: Window,
    pub smoothed: Micros,
    pub jitter: Micros,
}

impl Timing {
    pub fn new() -> Self {
        Self {
            offset: Micros::ZERO,
            peer_offset: None,
            skewed_transit: None,
            samples: 0,
            quickest: Micros::FOREVER,
            round_trips: Window::new(),
            smoothed: Micros::ZERO,
            jitter: Micros::ZERO,
        }
    }

    /// The mean of both estimates, so that both sides hold the same idea of "at the same time".
    fn agreed_offset(&self) -> Micros {
        self.peer_offset.map_or(self.offset, |theirs| (self.offset + theirs) / 2)
    }

    /// An instant on the peer's clock, within two minutes of `now`, on ours.
    pub fn to_local(&self, stamp: Stamp, now: Time) -> Time {
        let offset = self.agreed_offset();
        Time(stamp.near(Micros(now.0) - offset).0) + offset
    }

    pub fn handle(&mut self, arrival: Time, sent_at: Stamp, report: Option<&Report>) {
        let skewed = Micros(arrival.0) - sent_at.near(Micros(arrival.0) - self.offset);
        if self.skewed_transit.replace(skewed).is_none() {
            self.offset = skewed;
        }
        let Some(report) = report else { return };
        let their_offset = report.clock_offset.near(-self.offset);
        let round_trip = (skewed + their_offset + report.transit).max(Micros::ZERO);
        self.peer_offset = Some(-their_offset);
        self.follow_offset(skewed - round_trip / 2, round_trip);

        self.round_trips.push(round_trip);
        self.samples = self.samples.saturating_add(1);
        let weight = i64::from(self.samples.min(16));
        self.smoothed += (round_trip - self.smoothed) / weight;
        self.jitter += ((round_trip - self.smoothed).abs() - self.jitter) / weight;
    }

    fn follow_offset(&mut self, sample: Micros, round_trip: Micros) {
        if self.samples >= FIRST_SAMPLES {
            // A bounded step follows drift and ignores spikes.
            let step = (sample - self.offset) / 8;
            self.offset += step.clamp(-LARGEST_OFFSET_STEP, LARGEST_OFFSET_STEP);
        } else if round_trip <= self.quickest {
            (self.offset, self.quickest) = (sample, round_trip);
        }
    }

    pub fn report(&self, loss: u8, position: u16) -> Option<Report> {
        let transit = self.skewed_transit? - self.offset;
        Some(Report { clock_offset: Stamp::of(self.offset), transit, loss, position })
    }
}
