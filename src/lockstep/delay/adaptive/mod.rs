//! For one link, chooses the delay that minimises lag plus a price times the time spent frozen.
//!
//! An input's transit time is modelled as a floor, which is tracked quickly, plus a spike, whose
//! history is kept for longer. Together they tell what any delay would have cost, whether or not
//! the present one stalled.

mod rhythm;
mod spikes;

use rhythm::Rhythm;
use spikes::Spikes;

use crate::common::units::{Delay, Micros, TickRate, Time};

/// For the work between a datagram's arrival and the step, and for error in the clocks.
const MARGIN: Micros = Micros(400);
/// A floor that is off by more than this, and by more than the slack, has shifted and is not noise.
const LEVEL_SHIFT: Micros = Micros::from_ms(8);
/// Anything lower is jitter, which is not periodic.
const LOWEST_SPIKE: Micros = Micros::from_ms(12);
const AGEING_GAP: Micros = Micros::from_ms(250);
/// The cost that a change must save, in microseconds. Dropping a whole frame must save more, and
/// any decrease must have looked better for a while, or the delay would flap.
const LEAST_GAIN_US: f32 = 500.0;
const LEAST_GAIN_TO_DROP_A_FRAME_US: f32 = 2000.0;
const PATIENCE: Micros = Micros::from_ms(600);
/// While the delay grows, input is repeated. Growing by one frame in this many goes unnoticed.
const GENTLENESS: i64 = 8;

/// What the choice depends on, besides the link.
pub struct Circumstances {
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

pub struct Adaptive {
    /// The transit of a datagram that meets no queue and no loss.
    floor: Micros,
    /// The quickest datagram since the last update, and in the span before that.
    quickest: [Option<Micros>; 2],
    spikes: Spikes,
    age_at: Time,
    aged_at: Time,
    rhythm: Rhythm,
    /// Whether a periodic spike is being covered, which keeps it out of `spikes`.
    covering: bool,
    /// The best delay without periodic spikes, and the height above the floor that it covers.
    settled: Delay,
    slack: Micros,
    /// When a lower delay last looked no better.
    content_at: Time,
    /// The delay last asked for, and when that may next grow by a frame.
    asked: Delay,
    grow_at: Time,
}

impl Adaptive {
    pub fn new(now: Time, floor: Micros, first: Delay) -> Self {
        Self {
            floor,
            quickest: [None; 2],
            spikes: Spikes::new(),
            age_at: now,
            aged_at: now,
            rhythm: Rhythm::default(),
            covering: false,
            settled: first,
            slack: Micros::FOREVER,
            content_at: now + PATIENCE,
            asked: first,
            grow_at: now,
        }
    }

    pub fn observe_datagram(&mut self, transit: Micros) {
        self.quickest[0] = Some(self.quickest[0].map_or(transit, |quickest| quickest.min(transit)));
    }

    /// The frame length has changed, and `delay` lasts as long as the one last requested.
    pub fn rescale(&mut self, delay: Delay) {
        self.settled = delay;
        self.asked = delay;
    }

    /// An input took `transit` from being stored to its arrival, any repair of its loss included.
    pub fn observe_input(&mut self, arrival: Time, transit: Micros) {
        let height = transit - self.floor;
        if height > self.slack {
            self.age_at = arrival;
            if height > LOWEST_SPIKE {
                self.rhythm.observe(arrival - transit, height);
            }
        }
        if !self.covering {
            self.spikes.observe(height);
        }
    }

    pub fn reconsider(&mut self) {
        self.content_at = Time::LONG_AGO;
    }

    /// The delay to ask for. To be called about 20 times a second.
    pub fn update(&mut self, now: Time, given: &Circumstances) -> Delay {
        self.follow_floor();
        if now >= self.age_at {
            self.spikes.age(now - self.aged_at);
            self.aged_at = now;
            self.age_at = now + AGEING_GAP;
        }
        let least = self.floor + given.allowance + MARGIN - given.window;
        self.settle(now, least, given);
        self.slack = given.rate.span(self.settled) - least;

        // The request has to reach the peer before the spike does.
        let expected = self.rhythm.expected(now, self.floor, GENTLENESS);
        let cover =
            expected.map_or(0, |height| given.rate.delay_spanning(least + height).whole_frames());
        self.covering = Delay::frames(cover) > self.settled;
        self.approach(now, self.settled.max(Delay::frames(cover)), least, given.rate)
    }

    /// Goes at once to what the floor needs, since anything less stalls every frame. Slack against
    /// spikes is only insurance, and is taken up gently.
    fn approach(&mut self, now: Time, goal: Delay, least: Micros, rate: TickRate) -> Delay {
        let step = if now >= self.grow_at { Delay::PARTS } else { 0 };
        let needed = Delay::frames(rate.delay_spanning(least).whole_frames());
        let next = goal.min(needed.max(Delay(self.asked.0 + step)));
        if next > self.asked {
            self.grow_at =
                now + rate.span(Delay(next.0 - self.asked.0)).min(rate.period()) * GENTLENESS;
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
            self.content_at = Time::LONG_AGO;
        }
    }

    /// `least` is the delay, as a time, that an input on the floor needs.
    fn settle(&mut self, now: Time, least: Micros, given: &Circumstances) {
        // With prediction, transit that the delay does not cover is rolled back, which costs as lag
        // does.
        let redone_until =
            if given.window > Micros::ZERO { least + given.window } else { Micros::ZERO };
        let cost_us = |delay: Delay| {
            // A frame is given up only with room to spare, so that it need not be taken back.
            let least =
                if delay < self.settled && !given.fractional { least + MARGIN } else { least };
            let lag = given.rate.span(delay);
            let (stalls, frozen) = self.spikes.outlook((lag - least).max(Micros::ZERO));
            let frozen = frozen + stalls * given.stall_overhead.0 as f32 / 1e6;
            // Below the floor, every frame stalls.
            lag.max(redone_until).0 as f32 + given.price_us * if lag < least { 1.0 } else { frozen }
        };
        // More slack is worth its lag as long as spikes exceed it at least this often.
        let ideal =
            given.rate.delay_spanning(least + self.spikes.slack_for_rate(1e6 / given.price_us));
        // Lag below the rollback span costs nothing extra, so use it to cover any remembered spike.
        let free = (least + self.spikes.slack_for_rate(f32::MIN_POSITIVE))
            .min(redone_until - given.rate.period());
        let ideal = ideal.max(given.rate.delay_spanning(free));
        let (above, below) =
            (Delay::frames(ideal.whole_frames()), Delay::frames(ideal.whole_frames() - 1));
        let (best, best_cost) = if given.fractional {
            (ideal, cost_us(ideal))
        } else {
            let higher = cost_us(above);
            let lower = cost_us(below);
            if lower < higher || lower == higher && given.rate.span(below) >= least {
                (below, lower)
            } else {
                (above, higher)
            }
        };
        let gain = if best == self.settled { 0.0 } else { cost_us(self.settled) - best_cost };
        let worth_lowering =
            if given.fractional { LEAST_GAIN_US } else { LEAST_GAIN_TO_DROP_A_FRAME_US };
        // Where it is free either way, the least delay that seldom stalls is the best.
        let is_free = given.rate.span(best.max(self.settled)) <= redone_until;
        if best > self.settled && (gain > LEAST_GAIN_US || best == Delay::MAX || is_free) {
            self.settled = best;
        }
        if best >= self.settled || gain < worth_lowering && !is_free {
            self.content_at = self.content_at.max(now);
        } else if now - self.content_at >= PATIENCE {
            self.settled = best;
        }
    }
}
