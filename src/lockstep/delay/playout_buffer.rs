//! Finds the delay that would have cost a hub's guest least lately.
//!
//! Every possible delay is played through each frame's real arrival. It is charged for its lag, and for
//! the time that it would have been frozen at the config's price, and old costs fade. Spikes that come on a
//! schedule are left out of that: the buffer is built up in time for each, and given up after it.

use super::periodic_spikes::PeriodicSpikes;
use crate::common::units::{Delay, Micros, TickRate, Time};

/// Costs fade by 1/e in this long.
const MEMORY_US: f32 = 40e6;
/// A match begins as if it had run smoothly for this long, so that its first spike is not taken for a habit.
const HEAD_START_US: f32 = 4e6;
/// A lower delay that was far too low is tried again after the line has been good for about this long.
const LONGEST_GRUDGE_US: f32 = 10e6;
/// Another delay has to be cheaper by a frame of lag for this long.
const HYSTERESIS_US: f32 = 0.5e6;
/// A stall also makes the delay leap, or the game hurry. Beyond this many frames that is felt, and costs this
/// share of the stall.
const UNFELT_FRAMES: f32 = 2.0;
const LEAP_PRICE_SHARE: f32 = 0.2;
/// Ticks that are 1.9% longer build a buffer by one part in this many of the time.
const RAMP_DIVISOR: i64 = 53;
/// A lower spike is jitter.
const LOWEST_SPIKE: Micros = Micros::from_ms(15);

/// One delay, as it would have fared.
#[derive(Clone, Copy, Default)]
struct Candidate {
    /// How far its stalls have left it behind its schedule, in microseconds.
    behind: f32,
    /// In microseconds of lag, summed over the frames.
    cost: f32,
}

/// How a guest makes up for a stall, in microseconds.
#[derive(Clone, Copy)]
pub struct Recovery {
    pub per_frame: f32,
    /// From further behind than this, it leaps.
    pub leaps_from: f32,
}

pub struct PlayoutBuffer {
    /// Candidate n has n times this delay.
    step: Delay,
    candidates: Box<[Candidate]>,
    period: f32,
    /// The lag that being frozen all the time would equal, in microseconds.
    price_us: f32,
    /// The cheapest delay between periodic spikes.
    base: Delay,
    spikes: PeriodicSpikes,
    /// What frames usually need, how much more the game would allow, and how much more is wanted for now.
    floor: Micros,
    headroom: Micros,
    cover: Micros,
}

impl PlayoutBuffer {
    pub fn new(is_fractional: bool, frozen_price_ms: f32) -> Self {
        let step = Delay(if is_fractional { Delay::PARTS / 4 } else { Delay::PARTS });
        let candidates = vec![Candidate::default(); usize::from(Delay::MAX.0 / step.0) + 1].into();
        Self {
            step,
            candidates,
            period: 1.0,
            price_us: frozen_price_ms * 1e5,
            base: Delay::default(),
            spikes: PeriodicSpikes::default(),
            floor: Micros::FOREVER,
            headroom: Micros::ZERO,
            cover: Micros::ZERO,
        }
    }

    pub fn step(&self) -> Delay {
        self.step
    }

    /// Forgets the line, for frames of this rate that begin with this delay.
    pub fn restart(&mut self, rate: TickRate, delay: Delay) {
        self.base = delay;
        self.floor = Micros::FOREVER;
        self.cover = Micros::ZERO;
        self.period = rate.period().0 as f32;
        let per_step = self.step_span() * HEAD_START_US / self.period;
        for (index, candidate) in self.candidates.iter_mut().enumerate() {
            *candidate = Candidate { behind: 0.0, cost: index as f32 * per_step };
        }
    }

    /// A frame that closed at this time has come, and a delay as long as `needed` would just have covered it.
    pub fn add(&mut self, closed_at: Time, needed: Micros, recovery: Recovery) {
        let height = needed - self.floor;
        if height >= LOWEST_SPIKE {
            // The spike that is expected is a quarter higher than any so far.
            self.spikes.observe(closed_at, height.min(self.headroom * 4 / 5));
        }
        let is_due =
            self.cover > Micros::ZERO && self.spikes.expected(closed_at, Micros::ZERO, 1).is_some();
        let needed = if is_due { needed.min(self.floor) } else { needed };
        let (step, fading) = (self.step_span(), 1.0 - self.period / MEMORY_US);
        let (price, unfelt) = (self.price_us / self.period, UNFELT_FRAMES * self.period);
        for (index, candidate) in self.candidates.iter_mut().enumerate() {
            let lag = index as f32 * step;
            let frozen = (needed.0 as f32 - lag - candidate.behind).max(0.0);
            let felt = frozen + LEAP_PRICE_SHARE * (frozen - unfelt).max(0.0);
            let unavoidable = needed.0 as f32 - lag;
            let behind = (candidate.behind + frozen).min(recovery.leaps_from.max(unavoidable));
            candidate.cost = candidate.cost * fading + lag + behind + price * felt;
            candidate.behind = (behind - recovery.per_frame).max(0.0);
        }
    }

    /// The delay to move towards, on a line whose frames usually need `floor`.
    pub fn best(&mut self, now: Time, rate: TickRate, floor: Micros, max: Delay) -> Delay {
        self.floor = floor;
        self.headroom = (rate.span(max) - floor).max(Micros::ZERO);
        self.cover = self.spikes.expected(now, Micros::ZERO, RAMP_DIVISOR).unwrap_or_default();
        self.review_base();
        if self.cover == Micros::ZERO {
            return self.base;
        }
        let covering = rate.delay_spanning(floor + self.cover);
        self.base.max(Delay(covering.0 / self.step.0 * self.step.0))
    }

    fn review_base(&mut self) {
        let costs = self.candidates.iter().map(|it| it.cost).enumerate();
        let (best, least) = costs.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are candidates");
        let per_step = self.step_span() * LONGEST_GRUDGE_US / self.period;
        for (steps, lower) in self.candidates[..best].iter_mut().rev().enumerate() {
            lower.cost = lower.cost.min(least + (steps + 1) as f32 * per_step);
        }
        let present = self.candidates[usize::from(self.base.0.div_ceil(self.step.0))].cost;
        if present - least > HYSTERESIS_US {
            self.base = Delay(best as u16 * self.step.0);
        }
    }

    fn step_span(&self) -> f32 {
        self.period * f32::from(self.step.0) / f32::from(Delay::PARTS)
    }
}
