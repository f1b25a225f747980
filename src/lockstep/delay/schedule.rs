//! When a player's match begins, when its input is due, and which frame that input is for.

use super::Pacer;
use crate::api::config::{Config, Pacing};
use crate::common::ids::Frame;
use crate::common::units::{Delay, Micros, TickRate, Time};
use crate::lockstep::input::InputProgress;

/// On top of a round trip, so that the order to start may be lost a few times and still be early.
const START_MARGIN: Micros = Micros::from_ms(50);

/// A delay that has not come down by a frame in this long is reported.
const STUCK_AFTER: Micros = Micros::from_ms(1000);

/// Input is stored further ahead than the delay asks, since no sample could be dropped yet.
#[derive(Clone, Copy)]
struct ExcessDelay {
    in_force: Delay,
    report_at: Time,
}

/// Where a sample goes.
pub struct InputPlacement {
    pub target: Frame,
    /// No further sample is wanted before the next step.
    pub is_last: bool,
}

pub struct Schedule {
    pub pacer: Pacer,
    pacing: Pacing,
    rate: TickRate,
    /// When the latest match's first frame is or was due.
    starts_at: Time,
    /// The pacer has been restarted at `starts_at`.
    begun: bool,
    next_start: Time,
    /// The last few delays that input was stored with, newest first, and from which frame.
    stored_with: [(Frame, Delay); 4],
    excess: Option<ExcessDelay>,
    /// The delay that the last sample of this match took effect with.
    in_force: Option<Delay>,
}

impl Schedule {
    pub fn new(config: &Config) -> Self {
        Self {
            pacer: Pacer::new(config.pacing, config.tick_rate),
            pacing: config.pacing,
            rate: config.tick_rate,
            starts_at: Time::NEVER,
            begun: false,
            next_start: Time::NEVER,
            stored_with: Default::default(),
            excess: None,
            in_force: None,
        }
    }

    /// When to start a match, if the order may take `round_trip` to reach the last peer.
    pub fn propose_start(&self, now: Time, round_trip: Option<Micros>) -> Time {
        round_trip.map_or(now, |round_trip| {
            // On one of our own ticks, so that a game-paced guest is at most half a frame off.
            let tick = self.pacer.due();
            let period = self.pacer.period();
            let until_earliest = now + round_trip + START_MARGIN - tick;
            tick + period * (until_earliest.0.div_euclid(period.0) + 1)
        })
    }

    /// The next match, if it starts, does so at this time.
    pub fn expect_start(&mut self, at: Time) {
        self.next_start = at;
    }

    pub fn start(&mut self, delay: Delay) {
        self.starts_at = self.next_start;
        self.begun = false;
        self.stored_with = [(Frame::ZERO, delay); _];
        self.excess = None;
        self.in_force = None;
    }

    pub fn starts_at(&self) -> Time {
        self.starts_at
    }

    pub fn set_rate(&mut self, rate: TickRate) {
        self.rate = rate;
        self.pacer.set_rate(rate);
    }

    /// When the first frame is due, unless that has come.
    pub fn pending_start(&self) -> Option<Time> {
        (!self.begun).then_some(self.starts_at)
    }

    /// True if the match has begun, now or before.
    pub fn begin_if_due(&mut self, now: Time) -> bool {
        // The game's tick nearest to the agreed start is frame 0.
        if !self.begun && now >= self.starts_at - self.pacer.period() / 2 {
            self.begun = true;
            self.pacer.restart(self.starts_at);
        }
        self.begun
    }

    /// Ticks fall due outside a match too, so that the game needs only one loop. Sliding them
    /// while `measuring` shows whether the game follows them or a timer of its own.
    pub fn idle_tick(&mut self, now: Time, measuring: bool) {
        if now >= self.pacer.allowed() {
            if measuring {
                self.pacer.set_lead(self.pacer.period());
            }
            self.pacer.advance_idly(now);
            if !self.pacer.is_game_paced() {
                // Otherwise the game would sleep through the start, waiting for one more idle tick.
                self.begin_if_due(self.pacer.due());
            }
        }
    }

    /// Where the schedule stands, for the other peers.
    pub fn position(&self, now: Time, next: Frame) -> u16 {
        match self.pending_start() {
            Some(start) => self.pacer.position_of_start(start, now),
            None => self.pacer.position(next, now),
        }
    }

    /// When the next sample is wanted. With a delay of 2.3 frames, the one that goes with a tick is
    /// taken 0.3 frames before it.
    pub fn input_due(&self, delay: Delay, progress: InputProgress) -> Time {
        if self.pacing != Pacing::Subframe {
            return self.pacer.allowed();
        }
        let (whole, fraction) = delay.split();
        // Just after the delay has grown, an earlier frame lacks its input and cannot wait.
        let behind = (progress.next + whole).0.saturating_sub(progress.frontier.0);
        let ticks_ahead = if progress.sampled { 1 } else { -i64::from(behind) };
        self.pacer.due() - self.rate.span(fraction) + self.pacer.period() * ticks_ahead
    }

    /// In a running match.
    pub fn time_until_input(&mut self, now: Time, delay: Delay, progress: InputProgress) -> Micros {
        let until_tick = self.pacer.time_until_tick(now);
        let until_input = self.input_due(delay, progress) - now;
        if self.pacing != Pacing::Subframe {
            until_tick
        } else if progress.sampled {
            // However overdue the tick, no input is wanted before it has run.
            until_input.max(until_tick + self.pacer.period() / 16)
        } else {
            until_input.max(Micros::ZERO)
        }
    }

    /// Every local seat has been sampled at `now`.
    #[inline]
    pub fn place_input(
        &mut self,
        now: Time,
        delay: Delay,
        progress: InputProgress,
    ) -> InputPlacement {
        let (whole, fraction) = delay.split();
        if self.stored_with[0].1 != delay {
            self.stored_with.rotate_right(1);
            self.stored_with[0] = (progress.frontier, delay);
        }
        let mut is_last = true;
        if self.pacing == Pacing::Subframe {
            let due = self.pacer.due() - self.rate.span(fraction);
            self.pacer.note_lateness(now, due);
            is_last = now >= due;
        }
        InputPlacement { target: (progress.next + whole).back((!is_last).into()), is_last }
    }

    /// That sample has left our input this many frames further ahead than `delay`.
    pub fn handle_stored(&mut self, now: Time, delay: Delay, excess: u32) {
        let in_force = Delay(delay.0 + Delay::frames(excess).0).min(Delay::MAX);
        self.in_force = Some(in_force);
        self.excess = (excess > 0).then(|| {
            let status = self.excess.filter(|it| it.in_force.0 < in_force.0 + Delay::PARTS);
            ExcessDelay { in_force, report_at: status.map_or(now + STUCK_AFTER, |it| it.report_at) }
        });
    }

    pub fn delay_in_force(&self) -> Option<Delay> {
        self.in_force
    }

    /// Says once that the delay has stopped coming down.
    pub fn poll_stuck(&mut self, now: Time) -> Option<Delay> {
        let excess = self.excess.as_mut().filter(|it| now >= it.report_at)?;
        excess.report_at = Time::NEVER;
        Some(excess.in_force)
    }

    /// The delay that our input for `frame` was stored with.
    pub fn stored_with(&self, frame: Frame) -> Delay {
        let [.., oldest] = self.stored_with;
        self.stored_with.into_iter().find(|(from, _)| *from <= frame).unwrap_or(oldest).1
    }
}
