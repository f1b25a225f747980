//! The round trips of one path.

use crate::common::units::{Micros, Time};
use crate::common::window::Window;

/// Long enough to see a path's usual range and a few percent of loss.
const MEASURING_TIME: Micros = Micros::from_ms(600);
const MIN_ROUND_TRIPS: usize = 12;

pub struct Timing {
    recent: Window,
    /// When measuring began.
    since: Time,
    samples: u32,
    smoothed: Micros,
    jitter: Micros,
}

impl Timing {
    pub fn new(now: Time) -> Self {
        let (smoothed, jitter) = (Micros::ZERO, Micros::ZERO);
        Self { recent: Window::new(), since: now, samples: 0, smoothed, jitter }
    }

    pub fn add(&mut self, round_trip: Micros) {
        self.recent.push(round_trip);
        self.samples = self.samples.saturating_add(1);
        let weight = i64::from(self.samples.min(16));
        self.smoothed += (round_trip - self.smoothed) / weight;
        self.jitter += ((round_trip - self.smoothed).abs() - self.jitter) / weight;
    }

    pub fn restart_measurement(&mut self, now: Time) {
        self.recent = Window::new();
        self.since = now;
    }

    pub fn is_measured(&self, now: Time) -> bool {
        now - self.since >= MEASURING_TIME && self.recent.len() >= MIN_ROUND_TRIPS
    }

    /// Above the jitter, below the outliers, and without a queue that has since drained.
    pub fn usual_worst(&self) -> Micros {
        self.recent.percentile_90().min(self.recent.highest_of_latest(MIN_ROUND_TRIPS))
    }

    pub fn smoothed(&self) -> Micros {
        self.smoothed
    }

    pub fn jitter(&self) -> Micros {
        self.jitter
    }
}
