//! The schedule of ticks. Under game pacing it only follows the game; otherwise it leads it.

use crate::api::config::Pacing;
use crate::common::ids::Frame;
use crate::common::units::{Delay, Micros, TickRate, Time};
use crate::common::window::Window;

/// A late caller runs the ticks that it missed, but no more than this many milliseconds' worth.
const CATCH_UP_LIMIT: Micros = Micros::from_ms(100);
/// A caller that is later than this was not woken by our schedule, but by one of its own.
const WAKE_UP_JITTER: Micros = Micros::from_ms(2);
/// How quickly a lead is worked off.
#[derive(Clone, Copy)]
struct Steering {
    /// Nobody sees a tick that is stretched by less than 2%.
    largest_stretch_per_mille: i64,
    /// Each tick works off this fraction of the lead.
    lead_divisor: i64,
}

/// Peers in a mesh steer towards each other by reports that are a round trip old.
const AMONG_PEERS: Steering = Steering { largest_stretch_per_mille: 15, lead_divisor: 16 };
/// A hub's clock does not answer to ours, so nothing can overshoot.
const AFTER_A_HUB: Steering = Steering { largest_stretch_per_mille: 19, lead_divisor: 2 };

pub struct Pacer {
    pacing: Pacing,
    rate: TickRate,
    period: Micros,
    steering: Steering,
    largest_stretch: Micros,
    /// When the next tick is due.
    due: Time,
    /// When it may run, which is a little later if it fell due just as the last one ran.
    allowed: Time,
    /// What the whole microseconds of `due` leave over, in units of 1/`rate.numerator` µs.
    remainder: i64,
    /// How far we are ahead of the other peers.
    lead: Micros,
    /// How much longer than a period the present tick is, to work that off.
    stretch: Micros,
    /// When the game last polled and found no tick due.
    last_poll: Time,
    lateness: Window,
}

impl Pacer {
    pub fn new(pacing: Pacing, rate: TickRate) -> Self {
        Self {
            pacing,
            rate,
            period: rate.period(),
            steering: AMONG_PEERS,
            largest_stretch: rate.period() * AMONG_PEERS.largest_stretch_per_mille / 1000,
            due: Time::default(),
            allowed: Time::default(),
            remainder: 0,
            lead: Micros::ZERO,
            stretch: Micros::ZERO,
            last_poll: Time::default(),
            lateness: Window::new(),
        }
    }

    /// Leads are measured against a hub's clock from now on.
    pub fn follow_hub(&mut self) {
        self.steering = AFTER_A_HUB;
        self.set_rate(self.rate);
    }

    /// How much of a lead one tick can work off.
    pub fn largest_stretch(&self) -> Micros {
        self.largest_stretch
    }

    /// From the tick after the one that is due.
    pub fn set_rate(&mut self, rate: TickRate) {
        self.rate = rate;
        self.period = rate.period();
        self.largest_stretch = self.period * self.steering.largest_stretch_per_mille / 1000;
        self.remainder = 0;
    }

    pub fn is_game_paced(&self) -> bool {
        self.pacing == Pacing::Game
    }

    pub fn period(&self) -> Micros {
        self.period
    }

    pub fn due(&self) -> Time {
        self.due
    }

    /// When the next tick may run. A game that paces itself is never held back.
    pub fn allowed(&self) -> Time {
        if self.is_game_paced() { Time::LONG_AGO } else { self.allowed }
    }

    /// The game asks how long it is until the next tick.
    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        if now < self.allowed {
            self.last_poll = now;
        }
        (self.allowed - now).max(Micros::ZERO)
    }

    pub fn restart(&mut self, first_tick: Time) {
        self.due = first_tick;
        self.allowed = first_tick;
        self.lead = Micros::ZERO;
    }

    /// A stall has ended at `time`. The time lost is not made up.
    pub fn postpone_to(&mut self, time: Time) {
        if time > self.due && !self.is_game_paced() {
            self.restart(time);
            self.last_poll = time;
        }
    }

    pub fn set_lead(&mut self, lead: Micros) {
        self.lead = lead;
    }

    /// The tick that was due has run.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        if self.is_game_paced() {
            return self.restart(now + self.period);
        }
        self.note_lateness(now, self.due);
        let stretch = (self.lead / self.steering.lead_divisor)
            .min(self.largest_stretch)
            .max(-self.largest_stretch);
        self.lead -= stretch;
        self.stretch = stretch;
        let frames_per_cycle = i64::from(self.rate.numerator);
        self.remainder += self.rate.cycle_us();
        self.due = self.due.max(now - CATCH_UP_LIMIT.max(self.period))
            + Micros(self.remainder / frames_per_cycle)
            + stretch;
        self.remainder %= frames_per_cycle;

        // A game that polls once a tick, just as ticks fall due, would alternate between no tick
        // and two. Leaving the borderline tick for its next poll settles it at one each.
        let borderline = WAKE_UP_JITTER.min(self.period / 4);
        self.allowed =
            if (self.due - now).abs() < borderline { now + borderline } else { self.due };
    }

    /// Like `advance`, outside a match, where the game's loop ends at the first step. It cannot
    /// make up missed ticks or see that none is due, and neither must count as being late.
    pub fn advance_idly(&mut self, now: Time) {
        self.advance(now);
        if self.allowed <= now {
            self.restart(self.due + self.period * ((now - self.due).0 / self.period.0 + 1));
        }
        self.last_poll = now;
    }

    /// The game has done something at `now` that was due at `due`.
    pub fn note_lateness(&mut self, now: Time, due: Time) {
        let late = now - due;
        // On a schedule of its own, a game can be late by the whole time between its polls.
        let could_be = if late > WAKE_UP_JITTER { late.max(now - self.last_poll) } else { late };
        if could_be < CATCH_UP_LIMIT {
            self.lateness.push(could_be);
        }
    }

    /// How late the game usually is for what falls due, at most.
    pub fn lateness(&self) -> Micros {
        self.lateness.percentile_90()
    }

    /// Where the schedule stands at `time`, in 256ths of a frame, if the next tick steps `next`.
    pub fn position(&self, next: Frame, time: Time) -> u16 {
        self.position_past(next, time - self.due)
    }

    /// Like `position`, for a match whose frame 0 is due at `start`.
    pub fn position_of_start(&self, start: Time, time: Time) -> u16 {
        self.position_past(Frame::ZERO, (time - start).max(-Micros::from_ms(1000)))
    }

    fn position_past(&self, next: Frame, overdue: Micros) -> u16 {
        // A tick that is any later is not going to be made up.
        let half_parts =
            overdue.min(CATCH_UP_LIMIT).0 * 2 * i64::from(Delay::PARTS) / self.period.0;
        let parts = (half_parts + half_parts.signum()) / 2;
        (next.0 as u16).wrapping_mul(Delay::PARTS).wrapping_add(parts as u16)
    }

    /// How far position `ours` is ahead of position `theirs`.
    pub fn lead_between(&self, ours: u16, theirs: u16) -> Micros {
        self.period * (ours.wrapping_sub(theirs) as i16).into() / Delay::PARTS.into()
    }

    /// The length of the present tick, as a multiple of one at this rate.
    pub fn scale(&self, normal: TickRate) -> f32 {
        let seconds = |rate: TickRate| f64::from(rate.denominator) / f64::from(rate.numerator);
        ((seconds(self.rate) + self.stretch.0 as f64 / 1e6) / seconds(normal)) as f32
    }

    /// The share of the current tick that has passed, 0 to 1.
    pub fn fraction(&self, now: Time) -> f32 {
        (1.0 - (self.due - now).0 as f32 / self.period.0 as f32).clamp(0.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fractional_rate_is_exact() {
        let mut pacer = Pacer::new(Pacing::Tick, TickRate { numerator: 60_000, denominator: 1001 });
        for _ in 0..60_000 {
            pacer.advance(pacer.due());
        }
        assert_eq!(pacer.due(), Time(1_001_000_000));
    }

    #[test]
    fn a_long_absence_is_made_up_for_only_100_ms() {
        let mut pacer = Pacer::new(Pacing::Tick, TickRate::hz(60));
        let now = Time(5_000_000);
        let mut ticks = 0;
        while pacer.time_until_tick(now) == Micros::ZERO {
            pacer.advance(now);
            ticks += 1;
        }
        assert_eq!(ticks, 6);
    }

    #[test]
    fn a_tick_stretches_by_at_most_one_and_a_half_percent() {
        let mut pacer = Pacer::new(Pacing::Tick, TickRate::hz(100));
        pacer.set_lead(Micros::from_ms(500));
        pacer.advance(Time(0));
        assert_eq!(pacer.due(), Time(10_150));
    }
}
