//! What a player feels: lag and frozen time.

use std::time::Duration;

/// The start of a match is left out, so that the figures describe settled play.
const WARM_UP: Duration = Duration::from_secs(2);
/// A step this little late cannot be seen.
const SMOOTH: f64 = 1.02;

/// One player's lag and frozen time.
#[derive(Clone, Debug, Default)]
pub struct Feel {
    /// When each visible freeze ended, and how long it was.
    pub freezes: Vec<(Duration, Duration)>,
    measure_from: Option<Duration>,
    last_step: Duration,
    played: Duration,
    lag: Duration,
    changes: u32,
}

impl Feel {
    pub(crate) fn note_step(&mut self, now: Duration, period: Duration) {
        if self.last_step >= *self.measure_from.get_or_insert(now + WARM_UP) {
            let gap = now - self.last_step;
            self.played += gap;
            if gap > period.mul_f64(SMOOTH) {
                self.freezes.push((now, gap - period));
            }
        }
        self.last_step = now;
    }

    pub(crate) fn note_change(&mut self, made: Duration, shown: Duration) {
        if self.measure_from.is_some_and(|from| made >= from) {
            self.lag += shown - made;
            self.changes += 1;
        }
    }

    /// The mean time from a change on the pad to the step that shows it, in milliseconds.
    pub fn lag_ms(&self) -> f64 {
        self.lag.as_secs_f64() * 1e3 / f64::from(self.changes.max(1))
    }

    /// The share of time lost to late steps, in percent.
    pub fn frozen_percent(&self) -> f64 {
        let frozen: Duration = self.freezes.iter().map(|(_, length)| *length).sum();
        100.0 * frozen.as_secs_f64() / self.played.as_secs_f64().max(1e-9)
    }
}
