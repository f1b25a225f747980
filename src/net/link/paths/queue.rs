//! Whether a queue is building on a path: how far its times are above their recent least.

use crate::common::units::{Micros, Time};

/// A queue that has grown by at least this on each of two reports, to this length, is filling.
const MIN_RISE: Micros = Micros::from_ms(3);
const FILLING: Micros = Micros::from_ms(20);
/// One that stays above this for all of the latest reports is standing.
const STANDING: Micros = Micros::from_ms(40);
/// Jitter rises as often as it falls, so both lengths grow by this many times the mean fall.
const JITTER_ALLOWANCE: i64 = 6;
/// A larger fall is a queue that has drained.
const MAX_FALL: Micros = Micros::from_ms(40);
/// Reports that come sooner after the last say nothing new about a trend.
const SAMPLE_GAP: Micros = Micros::from_ms(50);

/// The least of the samples in the last one or two spans.
pub struct WindowedMin {
    span: Micros,
    since: Time,
    least: [Micros; 2],
}

impl WindowedMin {
    pub fn new(span: Micros) -> Self {
        Self { span, since: Time::LONG_AGO, least: [Micros::FOREVER; 2] }
    }

    /// Returns how far the sample is above the floor.
    pub fn add(&mut self, now: Time, sample: Micros) -> Micros {
        if now - self.since >= self.span {
            self.since = now;
            self.least = [sample, self.least[0]];
        }
        self.least[0] = self.least[0].min(sample);
        sample - self.least[0].min(self.least[1])
    }
}

/// Detects a queue from round trips, which clock drift and steps do not affect.
pub struct QueueDetector {
    floor: WindowedMin,
    /// The latest queueing delays, newest first.
    lengths: [Micros; 4],
    sampled_at: Time,
    samples: i64,
    mean_fall: Micros,
}

impl QueueDetector {
    pub fn new() -> Self {
        Self {
            floor: WindowedMin::new(Micros::from_ms(10_000)),
            lengths: Default::default(),
            sampled_at: Time::LONG_AGO,
            samples: 0,
            mean_fall: Micros::ZERO,
        }
    }

    pub fn add(&mut self, now: Time, round_trip: Micros) {
        let length = self.floor.add(now, round_trip);
        if now - self.sampled_at >= SAMPLE_GAP {
            self.sampled_at = now;
            self.samples = (self.samples + 1).min(32);
            let fall = (self.lengths[0] - length).clamp(Micros::ZERO, MAX_FALL);
            self.mean_fall += (fall - self.mean_fall) / self.samples;
            self.lengths.rotate_right(1);
            self.lengths[0] = length;
        }
    }

    pub fn is_queued(&self) -> bool {
        let lengths = self.lengths.map(|length| length - self.mean_fall * JITTER_ALLOWANCE);
        let [newest, before, earlier, _] = lengths;
        newest > FILLING && newest - before >= MIN_RISE && before - earlier >= MIN_RISE
            || lengths.iter().all(|length| *length > STANDING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_queued(round_trips_ms: &[i64]) -> bool {
        let mut watch = QueueDetector::new();
        for (report, ms) in (0..).zip(round_trips_ms) {
            watch.add(Time(report * 120_000), Micros::from_ms(*ms));
        }
        watch.is_queued()
    }

    #[test]
    fn a_queue_that_fills_or_stands_is_seen_but_not_a_spike_or_jitter() {
        assert!(is_queued(&[60, 72, 85]) && is_queued(&[60, 110, 110, 110, 110]));
        assert!(!is_queued(&[60, 60, 60, 300]) && !is_queued(&[60, 95, 70, 90, 61, 99]));
        assert!(!is_queued(&[60, 95, 70, 90, 61, 80, 99]));
    }
}
