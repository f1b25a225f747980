//! Measures what a player notices: input lag, frozen time and stuck time.

use std::time::Duration;

/// The start of a match is left out, so that the figures describe settled play.
const WARM_UP: Duration = Duration::from_secs(2);
/// A step within this factor of the frame period does not count as a freeze.
const SMOOTH: f64 = 1.02;
/// The delay may grow unnoticed by one frame at once, and by this much more for each frame played.
const GENTLE_GROWTH: f64 = 1.0 / 8.0;

/// One player's lag, frozen time and stuck time.
#[derive(Clone, Debug, Default)]
pub struct LagStats {
    /// When each visible freeze ended, and how long it was.
    pub freezes: Vec<(Duration, Duration)>,
    measure_from: Option<Duration>,
    last_step: Duration,
    played: Duration,
    lag: Duration,
    changes: u32,
    last_delay: Duration,
    /// Recent growth of the delay, in frames. Anything above 1 counts as stuck time.
    recent_growth: f64,
    stuck: Duration,
    resimulated: Duration,
}

impl LagStats {
    pub(crate) fn record_step(&mut self, now: Duration, period: Duration, delay: Duration) {
        let growth = delay.saturating_sub(self.last_delay).div_duration_f64(period);
        let growth = (self.recent_growth - GENTLE_GROWTH).max(0.0) + growth;
        self.last_delay = delay;
        self.recent_growth = growth.min(1.0);
        if self.last_step >= *self.measure_from.get_or_insert(now + WARM_UP) {
            let gap = now - self.last_step;
            self.played += gap;
            self.stuck += period.mul_f64((growth - 1.0).max(0.0));
            if gap > period.mul_f64(SMOOTH) {
                self.freezes.push((now, gap - period));
            }
        }
        self.last_step = now;
    }

    pub(crate) fn record_change(&mut self, made: Duration, shown: Duration) {
        if self.measure_from.is_some_and(|from| made >= from) {
            self.lag += shown - made;
            self.changes += 1;
        }
    }

    pub(crate) fn record_rollback(&mut self, span: Duration) {
        if self.measure_from.is_some_and(|from| self.last_step >= from) {
            self.resimulated += span;
        }
    }

    /// With prediction, the milliseconds re-simulated per change of remote input. It divides by
    /// this pad's changes, since all pads change about equally often.
    pub fn resimulated_ms(&self) -> f64 {
        self.resimulated.as_secs_f64() * 1e3 / f64::from(self.changes.max(1))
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

    /// The share of time in which the game ran but a leap in the delay held the input, in percent.
    pub fn stuck_percent(&self) -> f64 {
        100.0 * self.stuck.as_secs_f64() / self.played.as_secs_f64().max(1e-9)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ms;

    /// Over 12 s at 100 Hz, of which 10 count.
    fn stuck_percent(delay_at: impl Fn(u64) -> u64) -> f64 {
        let mut lag_stats = LagStats::default();
        for frame in 0..=1200 {
            lag_stats.record_step(ms(frame * 10), ms(10), ms(10 * delay_at(frame)))
        }
        (lag_stats.stuck_percent() * 100.0).round() / 100.0
    }

    #[test]
    fn a_leap_in_the_delay_is_stuck_time_and_gentle_growth_is_not() {
        assert_eq!(stuck_percent(|frame| if frame < 500 { 2 } else { 13 }), 1.0);
        assert_eq!(stuck_percent(|frame| frame.clamp(496, 600) / 8), 0.0);
    }
}
