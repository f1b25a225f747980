//! The offset between the peer's clock and ours, from timestamps alone.
//!
//! Arrival less departure is the transit plus the offset: the *skewed* transit. Each side reports
//! its own, and the two add up to a round trip, with the offsets cancelled and no holding time in it.

use crate::units::{Micros, Time};
use crate::wire::payload::{Report, Stamp};

/// The quickest of this many first round trips sets the offset, which then follows gently.
const FIRST_SAMPLES: u32 = 24;
const LARGEST_STEP: Micros = Micros(100);

pub struct PeerClock {
    /// Our clock less the peer's, by our own estimate and by the peer's.
    ours: Option<Micros>,
    theirs: Option<Micros>,
    samples: u32,
    quickest: Micros,
}

impl PeerClock {
    pub fn new() -> Self {
        Self { ours: None, theirs: None, samples: 0, quickest: Micros::FOREVER }
    }

    fn offset(&self) -> Micros {
        self.ours.unwrap_or_default()
    }

    /// An instant on the peer's clock, within two minutes of `now`, on ours.
    pub fn to_local(&self, stamp: Stamp, now: Time) -> Time {
        // The mean of both estimates, so that both sides hold the same idea of "at the same time".
        let offset = self.theirs.map_or(self.offset(), |theirs| (self.offset() + theirs) / 2);
        Time(stamp.near(Micros(now.0) - offset).0) + offset
    }

    pub fn skewed_transit(&mut self, sent_at: Stamp, arrival: Time) -> Micros {
        let skewed = Micros(arrival.0) - sent_at.near(Micros(arrival.0) - self.offset());
        self.ours.get_or_insert(skewed);
        skewed
    }

    /// Returns the round trip of the path that the report came by, in a datagram that took `skewed`.
    pub fn handle_report(&mut self, skewed: Micros, report: &Report) -> Micros {
        let their_offset = report.clock_offset.near(-self.offset());
        let round_trip = (skewed + their_offset + report.transit).max(Micros::ZERO);
        self.theirs = Some(-their_offset);
        let sample = skewed - round_trip / 2;
        if self.samples >= FIRST_SAMPLES {
            // A bounded step follows drift and ignores spikes.
            let step = (sample - self.offset()) / 8;
            self.ours = Some(self.offset() + step.clamp(-LARGEST_STEP, LARGEST_STEP));
        } else if round_trip <= self.quickest {
            (self.ours, self.quickest) = (Some(sample), round_trip);
        }
        self.samples = self.samples.saturating_add(1);
        round_trip
    }

    pub fn report(&self, skewed: Micros, loss: u8, position: u16) -> Report {
        let offset = self.offset();
        Report { clock_offset: Stamp::of(offset), transit: skewed - offset, loss, position }
    }
}
