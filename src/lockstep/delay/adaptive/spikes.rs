//! How often transit rises past each height above its floor.
//!
//! A stall lasts for as long as a spike stands above the slack, and the spike's decline costs
//! nothing more, because the stall has moved the schedule. So one more millisecond of slack saves
//! one millisecond each time that transit climbs through that height.

use crate::common::units::Micros;

/// Height `n` is `n²` times this: fine where jitter is, and coarse up to 295 ms.
const HEIGHT_UNIT_US: f32 = 32.0;
const HEIGHTS: usize = 96;
/// Decay times: the long one learns what is usual, and the short one notices a bad spell.
const LONG_MEMORY_S: f32 = 30.0;
const SHORT_MEMORY_S: f32 = 3.0;
/// One spike says nothing about the next few seconds, so the short memory counts only past this.
const IGNORED_CLIMBS: f32 = 2.0;
/// Early in a match, rates are taken over at least this long, so that one spike does not look
/// frequent.
const LEAST_WATCHED_S: f32 = 8.0;
/// A count that has faded below this is forgotten.
const MIN_COUNT: f32 = 0.05;

fn step_of(height: Micros) -> f32 {
    (height.0.max(0) as f32 / HEIGHT_UNIT_US).sqrt()
}

fn height_us(step: usize) -> f32 {
    (step * step) as f32 * HEIGHT_UNIT_US
}

pub struct SpikeHistogram {
    /// Climbs through each height, in a long and a short memory.
    climbs: [[f32; 2]; HEIGHTS],
    /// No remembered spike has reached the heights from here up.
    top: usize,
    last_step: usize,
    /// The seconds that the long memory spans.
    watched: f32,
    /// For the slack at each height, the stalls per second and the microseconds that they freeze.
    stall_estimates: [(f32, f32); HEIGHTS + 1],
}

impl SpikeHistogram {
    pub fn new() -> Self {
        Self {
            climbs: [[0.0; 2]; _],
            top: 0,
            last_step: 0,
            watched: 0.0,
            stall_estimates: [(0.0, 0.0); _],
        }
    }

    pub fn observe(&mut self, height: Micros) {
        let step = ((step_of(height) + 0.5) as usize).min(HEIGHTS);
        for [long, short] in self.climbs.get_mut(self.last_step..step).unwrap_or_default() {
            *long += 1.0;
            *short += 1.0;
        }
        self.top = self.top.max(step);
        self.last_step = step;
    }

    /// Decays the counts, and recomputes the stall estimates.
    pub fn decay(&mut self, elapsed: Micros) {
        let seconds = elapsed.0 as f32 / 1e6;
        let keep = [LONG_MEMORY_S, SHORT_MEMORY_S].map(|memory| memory / (memory + seconds));
        self.watched = (self.watched + seconds) * keep[0];
        let watched = self.watched.max(LEAST_WATCHED_S);
        let mut frozen_us = 0.0;
        for step in (0..self.top).rev() {
            let [long, short] = &mut self.climbs[step];
            *long *= keep[0];
            *short = (*short * keep[1]).max(MIN_COUNT);
            let rate = (*long / watched).max((*short - IGNORED_CLIMBS) / SHORT_MEMORY_S);
            frozen_us += rate * (height_us(step + 1) - height_us(step));
            self.stall_estimates[step] = (rate, frozen_us);
            if step + 1 == self.top && *long < MIN_COUNT {
                self.climbs[step] = [0.0; 2];
                self.stall_estimates[step] = (0.0, 0.0);
                self.top = step;
            }
        }
    }

    /// With this much slack: the stalls per second, and the share of time that they freeze.
    pub fn stall_estimates(&self, slack: Micros) -> (f32, f32) {
        let step = (step_of(slack) as usize).min(self.top);
        let (rate, frozen_us) = self.stall_estimates[step];
        (rate, (frozen_us - rate * (slack.0 as f32 - height_us(step))).max(0.0) / 1e6)
    }

    /// The least slack that is climbed through less often than `rate` times a second.
    pub fn slack_for_rate(&self, rate: f32) -> Micros {
        let step = self.stall_estimates[..self.top].iter().rposition(|(climbs, _)| *climbs >= rate);
        Micros(height_us(step.map_or(0, |step| step + 1)) as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_costs_its_height_above_the_slack_once() {
        let mut spikes = SpikeHistogram::new();
        for _ in 0..600 {
            for ms in [50, 33, 17, 0] {
                spikes.observe(Micros::from_ms(ms));
            }
            spikes.decay(Micros::from_ms(1000));
        }
        let (stalls, frozen) = spikes.stall_estimates(Micros::from_ms(20));
        assert!((stalls - 1.0).abs() < 0.01 && (frozen - 0.03).abs() < 0.002, "{stalls} {frozen}");
        assert_eq!(spikes.stall_estimates(Micros::from_ms(53)), (0.0, 0.0));
        assert!((spikes.slack_for_rate(0.15) - Micros::from_ms(50)).abs() < Micros::from_ms(2));
    }
}
