//! The offset between the peer's clock and ours, from timestamps alone.
//!
//! Arrival less departure is the transit plus the offset: the *skewed* transit. Each side reports
//! its own, and the two add up to a round trip, with the offsets cancelled and no holding time in it.

use crate::common::units::{Micros, Time};
use crate::format::wire::payload::{Report, Stamp};

/// The quickest of this many first round trips sets the offset, which then follows gently.
const FIRST_SAMPLES: u32 = 24;
const MAX_STEP: Micros = Micros(100);
/// This many samples in a row on one side of the estimate are drift or a bad start, not a spike.
const STREAK_LENGTH: u32 = 12;
/// For rounding, and for drift between the two halves of a round trip.
const TOLERANCE: Micros = Micros::from_ms(2);

/// Consecutive samples on one side of the estimate, and the smallest error among them.
#[derive(Clone, Copy, Default)]
struct ErrorStreak {
    length: u32,
    least_error: Micros,
}

pub struct PeerClock {
    /// Our clock less the peer's, by our own estimate and by the peer's.
    ours: Option<Micros>,
    theirs: Option<Micros>,
    samples: u32,
    quickest: Micros,
    streak: ErrorStreak,
}

impl PeerClock {
    pub fn new() -> Self {
        Self {
            ours: None,
            theirs: None,
            samples: 0,
            quickest: Micros::FOREVER,
            streak: ErrorStreak::default(),
        }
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
    /// There is none if a clock has jumped between its two halves.
    pub fn handle_report(&mut self, skewed: Micros, report: &Report) -> Option<Micros> {
        let their_offset = report.clock_offset.near(-self.offset());
        let round_trip =
            Some(skewed + their_offset + report.transit).filter(|it| *it >= -TOLERANCE)?;
        let round_trip = round_trip.max(Micros::ZERO);
        let sample = skewed - round_trip / 2;
        self.theirs = Some(-their_offset);
        // No datagram arrives before it has left, so the truth is within half a round trip.
        if (sample - self.offset()).abs() > round_trip / 2 + TOLERANCE {
            *self = Self::new();
        }
        if self.samples >= FIRST_SAMPLES {
            self.follow(sample - self.offset());
        } else if round_trip <= self.quickest {
            self.ours = Some(sample);
            self.quickest = round_trip;
        }
        self.samples = self.samples.saturating_add(1);
        Some(round_trip)
    }

    fn follow(&mut self, error: Micros) {
        // A bounded step ignores spikes.
        let mut step = (error / 8).clamp(-MAX_STEP, MAX_STEP);
        let streak = &mut self.streak;
        if streak.length == 0 || error.0.signum() != streak.least_error.0.signum() {
            *streak = ErrorStreak { length: 0, least_error: error };
        }
        streak.length += 1;
        streak.least_error = std::cmp::min_by_key(streak.least_error, error, |error| error.abs());
        if streak.length == STREAK_LENGTH {
            step = std::mem::take(streak).least_error;
        }
        self.ours = Some(self.offset() + step);
    }

    pub fn report(&self, skewed: Micros, loss: u8, position: u16) -> Report {
        let offset = self.offset();
        Report {
            clock_offset: Stamp::of(offset),
            transit: skewed - offset,
            loss,
            position,
            complete: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The estimate's error after ten seconds of reports. At each time in ms, `world` gives the
    /// true offset and the transits in and out, in microseconds.
    fn error_us(world: impl Fn(i64) -> (i64, i64, i64)) -> i64 {
        let mut clock = PeerClock::new();
        for ms in (0..10_000).step_by(120) {
            let (offset, inbound, outbound) = world(ms);
            let skewed = clock
                .skewed_transit(Stamp::at(Time(ms * 1000 - offset)), Time(ms * 1000 + inbound));
            let transit = Micros(outbound - offset);
            clock.handle_report(
                skewed,
                &Report {
                    clock_offset: Stamp::default(),
                    transit,
                    loss: 0,
                    position: 0,
                    complete: 0,
                },
            );
        }
        (clock.offset().0 - world(9960).0).abs()
    }

    #[test]
    fn the_estimate_follows_a_drift_of_three_parts_in_a_thousand() {
        assert!(error_us(|ms| (3 * ms, 30_000, 30_000)) < 6000);
    }

    #[test]
    fn the_estimate_recovers_from_a_step_of_any_size() {
        for step in [-5_000_000, -20_000, 9000, 1_000_000] {
            assert!(
                error_us(|ms| (if ms < 5000 { 0 } else { step }, 30_000, 30_000)) < 1500,
                "{step}"
            );
        }
    }

    #[test]
    fn the_estimate_recovers_from_a_queue_at_the_start_and_ignores_a_spike() {
        assert!(error_us(|ms| (0, 30_000, 30_000 + (400_000 - ms * 100).max(0))) < 1500);
        assert!(error_us(|ms| (0, if ms > 9400 { 330_000 } else { 30_000 }, 30_000)) < 700);
    }
}
