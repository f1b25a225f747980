//! For one link, chooses the delay that minimises lag plus a price times the time spent frozen.
//!
//! An input's transit time is modelled as a floor, which is tracked quickly, plus a spike, whose
//! history is kept for longer. Together they tell what any delay would have cost, whether or not
//! the present one stalled.

mod spikes;

use super::periodic_spikes::PeriodicSpikes;
use crate::common::units::{Delay, Micros, TickRate, Time};
use spikes::SpikeHistogram;

/// For the work between a datagram's arrival and the step, and for error in the clocks.
const MARGIN: Micros = Micros(400);
/// A floor that is off by more than this, and by more than the slack, has shifted and is not noise.
const LEVEL_SHIFT: Micros = Micros::from_ms(8);
/// Anything lower is jitter, which is not periodic.
const LOWEST_SPIKE: Micros = Micros::from_ms(12);
const DECAY_INTERVAL: Micros = Micros::from_ms(250);
/// The cost that a change must save, in microseconds. Dropping a whole frame must save more, and
/// any decrease must have looked better for a while, or the delay would flap.
const LEAST_GAIN_US: f32 = 500.0;
const LEAST_GAIN_TO_DROP_A_FRAME_US: f32 = 2000.0;
const DECREASE_HOLD_TIME: Micros = Micros::from_ms(600);
/// While the delay grows, input is repeated. Growing by one frame in this many goes unnoticed.
const RAMP_DIVISOR: i64 = 8;

/// What the choice depends on, besides the link.
pub struct AdaptiveParams {
    pub rate: TickRate,
    /// The lag that being frozen all the time would equal, in microseconds.
    pub price_us: f32,
    /// How much later than the schedule says an input may be stored, or earlier be needed.
    pub allowance: Micros,
    /// How late an input may be without a stall, since frames are predicted.
    pub window: Micros,
    /// What a stall freezes beyond the wait itself.
    pub stall_overhead: Micros,
    pub fractional: bool,
}

pub struct AdaptiveDelay {
    /// The transit of a datagram that meets no queue and no loss.
    floor: Micros,
    /// The quickest datagram since the last update, and in the span before that.
    quickest: [Option<Micros>; 2],
    spikes: SpikeHistogram,
    decay_at: Time,
    decayed_at: Time,
    periodic_spikes: PeriodicSpikes,
    /// Whether a periodic spike is being covered, which keeps it out of `spikes`.
    covering: bool,
    /// The best delay without periodic spikes, and the height above the floor that it covers.
    baseline: Delay,
    slack: Micros,
    /// When a lower delay last looked no better.
    last_justified_at: Time,
    /// The delay last asked for, and when that may next grow by a frame.
    asked: Delay,
    grow_at: Time,
}

impl AdaptiveDelay {
    pub fn new(now: Time, floor: Micros, first: Delay) -> Self {
        Self {
            floor,
            quickest: [None; 2],
            spikes: SpikeHistogram::new(),
            decay_at: now,
            decayed_at: now,
            periodic_spikes: PeriodicSpikes::default(),
            covering: false,
            baseline: first,
            slack: Micros::FOREVER,
            last_justified_at: now + DECREASE_HOLD_TIME,
            asked: first,
            grow_at: now,
        }
    }

    pub fn observe_datagram(&mut self, transit: Micros) {
        self.quickest[0] = Some(self.quickest[0].map_or(transit, |quickest| quickest.min(transit)));
    }

    /// The frame length has changed, and `delay` lasts as long as the one last requested.
    pub fn rescale(&mut self, delay: Delay) {
        self.baseline = delay;
        self.asked = delay;
    }

    /// An input took `transit` from being stored to its arrival, any repair of its loss included.
    pub fn observe_input(&mut self, arrival: Time, transit: Micros) {
        let height = transit - self.floor;
        if height > self.slack {
            self.decay_at = arrival;
            if height > LOWEST_SPIKE {
                self.periodic_spikes.observe(arrival - transit, height);
            }
        }
        if !self.covering {
            self.spikes.observe(height);
        }
    }

    pub fn allow_decrease_now(&mut self) {
        self.last_justified_at = Time::LONG_AGO;
    }

    /// The delay to ask for. To be called about 20 times a second.
    pub fn update(&mut self, now: Time, params: &AdaptiveParams) -> Delay {
        self.follow_floor();
        if now >= self.decay_at {
            self.spikes.decay(now - self.decayed_at);
            self.decayed_at = now;
            self.decay_at = now + DECAY_INTERVAL;
        }
        let least = self.floor + params.allowance + MARGIN - params.window;
        self.choose_baseline(now, least, params);
        self.slack = params.rate.span(self.baseline) - least;

        // The request has to reach the peer before the spike does.
        let expected = self.periodic_spikes.expected(now, self.floor, RAMP_DIVISOR);
        let cover =
            expected.map_or(0, |height| params.rate.delay_spanning(least + height).whole_frames());
        self.covering = Delay::frames(cover) > self.baseline;
        self.approach(now, self.baseline.max(Delay::frames(cover)), least, params.rate)
    }

    /// Goes at once to what the floor needs, since anything less stalls every frame. Slack against
    /// spikes is only insurance, and is taken up gently.
    fn approach(&mut self, now: Time, goal: Delay, least: Micros, rate: TickRate) -> Delay {
        let step = if now >= self.grow_at { Delay::PARTS } else { 0 };
        let needed = Delay::frames(rate.delay_spanning(least).whole_frames());
        let next = goal.min(needed.max(Delay(self.asked.0 + step)));
        if next > self.asked {
            self.grow_at =
                now + rate.span(Delay(next.0 - self.asked.0)).min(rate.period()) * RAMP_DIVISOR;
        }
        self.asked = next;
        next
    }

    fn follow_floor(&mut self) {
        let [Some(latest), before] = self.quickest else { return };
        self.quickest = [None, Some(latest)];
        let before = before.unwrap_or(latest);
        let gap = latest.min(before) - self.floor;
        let shifted = gap.abs() > self.slack.max(LEVEL_SHIFT);
        // A spike's queue is draining, and will be gone before a request could take effect.
        let is_draining = gap > Micros::ZERO && latest < before - LEVEL_SHIFT;
        self.floor += if is_draining {
            Micros::ZERO
        } else if shifted {
            gap
        } else if gap > Micros::ZERO {
            // Up is more urgent, because every moment too low is a stall.
            gap / 4
        } else {
            gap / 12
        };
        if shifted && gap < Micros::ZERO {
            self.last_justified_at = Time::LONG_AGO;
        }
    }

    /// `least` is the delay, as a time, that an input on the floor needs.
    fn choose_baseline(&mut self, now: Time, least: Micros, params: &AdaptiveParams) {
        // With prediction, transit that the delay does not cover is rolled back, which costs as lag
        // does.
        let rollback_span =
            if params.window > Micros::ZERO { least + params.window } else { Micros::ZERO };
        let cost_us = |delay: Delay| {
            // Hysteresis: the delay falls by a frame only if it is unlikely to rise again.
            let least =
                if delay < self.baseline && !params.fractional { least + MARGIN } else { least };
            let lag = params.rate.span(delay);
            let (stalls, frozen) = self.spikes.stall_estimates((lag - least).max(Micros::ZERO));
            let frozen = frozen + stalls * params.stall_overhead.0 as f32 / 1e6;
            // Below the floor, every frame stalls.
            lag.max(rollback_span).0 as f32
                + params.price_us * if lag < least { 1.0 } else { frozen }
        };
        // More slack is worth its lag as long as spikes exceed it at least this often.
        let ideal =
            params.rate.delay_spanning(least + self.spikes.slack_for_rate(1e6 / params.price_us));
        // Lag below the rollback span costs nothing extra, so use it to cover any remembered spike.
        let free = (least + self.spikes.slack_for_rate(f32::MIN_POSITIVE))
            .min(rollback_span - params.rate.period());
        let ideal = ideal.max(params.rate.delay_spanning(free));
        let (above, below) =
            (Delay::frames(ideal.whole_frames()), Delay::frames(ideal.whole_frames() - 1));
        let (best, best_cost) = if params.fractional {
            (ideal, cost_us(ideal))
        } else {
            let higher = cost_us(above);
            let lower = cost_us(below);
            if lower < higher || lower == higher && params.rate.span(below) >= least {
                (below, lower)
            } else {
                (above, higher)
            }
        };
        let gain = if best == self.baseline { 0.0 } else { cost_us(self.baseline) - best_cost };
        let worth_lowering =
            if params.fractional { LEAST_GAIN_US } else { LEAST_GAIN_TO_DROP_A_FRAME_US };
        // Where it is free either way, the least delay that seldom stalls is the best.
        let is_free = params.rate.span(best.max(self.baseline)) <= rollback_span;
        if best > self.baseline && (gain > LEAST_GAIN_US || best == Delay::MAX || is_free) {
            self.baseline = best;
        }
        if best >= self.baseline || gain < worth_lowering && !is_free {
            self.last_justified_at = self.last_justified_at.max(now);
        } else if now - self.last_justified_at >= DECREASE_HOLD_TIME {
            self.baseline = best;
        }
    }
}
