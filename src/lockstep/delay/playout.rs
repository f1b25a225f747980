//! The delay of a hub's guest, and when its ticks happen.
//!
//! The delay covers a round trip: the sample that goes with a tick has to reach the hub just before its
//! frame closes. So the ticks are timed by the way up, and all that the delay has to spare is a buffer for
//! the frames on their way down. After a stall the guest is *behind* that schedule, and the hub plays its
//! input late. It makes that up by ticks a little shorter, or if it is far behind by a *leap* of extra ticks.

use std::ops::Range;

use super::DelayRequests;
use super::playout_buffer::{PlayoutBuffer, Recovery};
use super::scaling::SpeedScaling;
use super::schedule::Schedule;
use super::stalls::Stalls;
use crate::api::config::{Config, DelayMode, Pacing};
use crate::api::event::Event;
use crate::api::stats::Stats;
use crate::common::ids::Frame;
use crate::common::units::{Delay, Micros, Speed, TickRate, Time};
use crate::common::window::Window;

/// In each direction: for the work around a datagram, and for error in the clocks.
const MARGIN: Micros = Micros(500);
/// From this far behind, the lag of making it up slowly is worse than a leap. The leap leaves this much.
const LEAP_FROM: Micros = Micros::from_ms(200);
const LEAP_TO: Micros = Micros::from_ms(50);
/// A game that paces itself can only leap. It does so once this many ticks have been late, where it takes
/// this many on time to make up for one.
const LATE_TICKS: u32 = 16;
const TICKS_PER_LATE_TICK: u32 = 8;
/// For this long after an outage, the frames that come are its backlog.
const BACKLOG_TIME: Micros = Micros::from_ms(300);
/// A loop that runs ticks until none is due gets to draw after this many extra ones.
const LONGEST_LEAP: u32 = 60;
/// The delay is reviewed once in this many frames.
const REVIEW_INTERVAL: u32 = 8;
/// Of frames that come together after an outage, no more than these are measured.
const MAX_MEASURED: u32 = 256;
/// Frames that need more than this have come after an outage, and say nothing of the line.
const LONGEST_NEED: Micros = Micros::from_ms(1000);
/// A spike that is higher than this is an outage, which the delay does not grow for.
const OUTAGE: Micros = Micros::from_ms(500);

#[derive(Clone, Copy)]
struct Leap {
    /// When its last tick ran, and when a sample was last stored or else it began.
    ticked_at: Time,
    sampled_at: Time,
    /// The extra ticks since the last that was due.
    ticks: u32,
}

pub struct Playout {
    pub requests: DelayRequests,
    pub schedule: Schedule,
    stalls: Stalls,
    normal_rate: TickRate,
    /// At the present speed.
    rate: TickRate,
    scaling: SpeedScaling,
    /// The frames by which one may be late without a stall, since they are predicted.
    window: u32,
    /// A frame, and when the hub closed it or means to, on our clock.
    anchor: Option<(Frame, Time)>,
    /// How long our samples take to the hub. `None` for the hub's own game.
    input_transit: Option<Micros>,
    /// How late the game usually runs its ticks.
    lateness: Micros,
    /// The delays that the latest frames needed, what most of them did, and what the newest did.
    needs: Window,
    usual_need: Micros,
    latest_need: Micros,
    buffer: PlayoutBuffer,
    /// The frame that the next tick shows.
    next: Frame,
    leap: Option<Leap>,
    /// Grows with each late tick, and shrinks with each that is on time.
    lateness_score: u32,
    /// The lower delay that the ticks are moving to. It applies once they are there.
    aim: Option<Delay>,
    /// Until then, frames are late because of an outage, which no delay covers.
    backlog_until: Time,
}

impl Playout {
    pub fn new(config: &Config, requests: DelayRequests) -> Self {
        let mut schedule = Schedule::new(config);
        schedule.pacer.follow_hub();
        Self {
            requests,
            schedule,
            stalls: Stalls::new(),
            normal_rate: config.tick_rate,
            rate: config.tick_rate,
            scaling: SpeedScaling::new(),
            window: config.prediction_frames,
            anchor: None,
            input_transit: None,
            lateness: Micros::ZERO,
            needs: Window::new(),
            usual_need: Micros::ZERO,
            latest_need: Micros::ZERO,
            buffer: PlayoutBuffer::new(config.pacing == Pacing::Subframe, config.frozen_price_ms),
            next: Frame::ZERO,
            leap: None,
            lateness_score: 0,
            aim: None,
            backlog_until: Time::LONG_AGO,
        }
    }

    pub fn delay(&self) -> Delay {
        self.requests.agreed()
    }

    pub fn rate(&self) -> TickRate {
        self.rate
    }

    pub fn set_window(&mut self, frames: u32) {
        self.window = frames;
    }

    pub fn has_anchor(&self) -> bool {
        self.anchor.is_some()
    }

    pub fn is_stalled(&self) -> bool {
        self.stalls.wait().is_some()
    }

    pub fn is_leaping(&self) -> bool {
        self.leap.is_some()
    }

    /// Before we enter a match: asks for the delay that the link needs. The hub's own game has no link.
    pub fn measure(&mut self, usual_worst_round_trip: Option<Micros>) {
        self.input_transit = usual_worst_round_trip.map(|round_trip| round_trip / 2);
        self.lateness = self.schedule.pacer.lateness();
        self.usual_need = match self.input_transit {
            Some(transit) => self.need(transit),
            None => self.rate.period(),
        };
        let allowance =
            if self.input_transit.is_none() { self.phase_allowance() } else { Micros::ZERO };
        let frames = self.covering(self.usual_need + allowance).whole_frames();
        self.requests.want_measured(Some(Delay::frames(frames)));
    }

    /// We enter the match of this number. Returns the delay that it begins with.
    pub fn start(&mut self, match_number: u32) -> Delay {
        let delay = self.delay();
        self.requests.start(match_number, delay);
        self.schedule.expect_start(Time::NEVER);
        self.schedule.start(delay);
        self.buffer.restart(self.rate, delay);
        self.needs = Window::new();
        self.latest_need = self.usual_need;
        delay
    }

    /// Once there is an anchor: the first tick, which steps `next`, is due on schedule or else now.
    pub fn plan_first_tick(&mut self, now: Time, next: Frame) {
        self.next = next;
        self.schedule.expect_start((self.ideal_tick(next) - self.phase_allowance() / 2).max(now));
        self.schedule.start(self.delay());
    }

    pub fn finish(&mut self, now: Time) {
        self.stalls.handle_step(now);
        self.set_speed(Speed::NORMAL);
        self.requests.finish();
        self.aim = None;
        self.anchor = None;
        self.leap = None;
    }

    /// From the next tick on. An automatic delay stays as long as it was, in time.
    pub fn set_speed(&mut self, speed: Speed) {
        self.rate = self.normal_rate.at(speed);
        self.schedule.set_rate(self.rate);
        self.aim = None;
        let wanted = self.scaling.follow(self.requests.ours().wanted, speed);
        self.buffer.restart(self.rate, wanted);
        if self.input_transit.is_none() {
            self.usual_need = self.rate.period();
        } else if !self.requests.is_fixed() {
            self.requests.want(wanted);
        }
    }

    pub fn handle_input_transit(&mut self, transit: Micros) {
        self.input_transit = Some(transit);
    }

    /// The hub has closed this frame at this time, or will.
    pub fn set_anchor(&mut self, frame: Frame, closed_at: Time) {
        self.anchor = Some((frame, closed_at));
    }

    /// These frames have come at `arrival`.
    pub fn handle_arrival(&mut self, arrival: Time, frames: Range<Frame>) {
        let recovery = if self.schedule.pacer.is_game_paced() {
            Recovery { per_frame: self.rate.period().0 as f32 / LATE_TICKS as f32, leaps_from: 0.0 }
        } else {
            Recovery {
                per_frame: self.schedule.pacer.largest_stretch().0 as f32,
                leaps_from: LEAP_FROM.0 as f32,
            }
        };
        let mode = self.requests.mode();
        for frame in frames.start.up_to(frames.end.min(frames.start + MAX_MEASURED)) {
            let Some(closed_at) = self.closes_at(frame) else { return };
            let need = self.need(arrival - closed_at);
            if need - std::mem::replace(&mut self.latest_need, need) > OUTAGE
                || arrival < self.backlog_until && need > OUTAGE * 2
            {
                self.backlog_until = arrival + BACKLOG_TIME;
            }
            if arrival < self.backlog_until {
                continue;
            }
            self.needs.push(need);
            if mode == DelayMode::Adaptive {
                self.buffer.add(closed_at, need, recovery);
            } else if mode == DelayMode::Dynamic && frame == frames.start && self.is_stalled() {
                let needed = Delay::frames(self.covering(self.latest_need).whole_frames());
                self.requests.want(self.requests.ours().wanted.max(needed));
            }
        }
        // The frames that a spike has held up come over a few milliseconds, and only the last show it to be over.
        let is_ticking = self.stalls.is_flowing() && self.schedule.pending_start().is_none();
        if is_ticking && self.leap.is_none() && !frames.is_empty() {
            self.review_leap(arrival);
        }
    }

    /// The tick for `next` can run again, after a stall or a pause. If the hub has stood still too, it waits
    /// for its time.
    pub fn resume(&mut self, now: Time, next: Frame) {
        let is_after_pause = !self.is_stalled();
        self.stalls.handle_step(now);
        let due = self.ideal_tick(next).clamp(now, now + self.rate.span(self.delay()));
        // In a pause, ticks have fallen due on a schedule of their own.
        if is_after_pause {
            self.schedule.pacer.restart(due)
        } else {
            self.schedule.pacer.postpone_to(due)
        }
    }

    pub fn begin_stall(&mut self, now: Time) {
        if self.stalls.is_flowing() {
            self.stalls.begin(now, false);
        }
    }

    /// A pause is no stall.
    pub fn halt(&mut self, now: Time) {
        self.stalls.handle_step(now);
        self.leap = None;
    }

    /// Whether a tick is due for a loop that runs them until none is, given that there is a frame for it.
    pub fn has_extra_tick(&self) -> bool {
        self.leap.is_some_and(|leap| leap.ticks < LONGEST_LEAP)
    }

    /// A leap's ticks take no time and no sample: the hub would play one late, after all the frames that are
    /// left. But a leap that drags on, or that the game does not run, must not leave its player without control.
    pub fn takes_sample(&self, now: Time) -> bool {
        let period = self.rate.period();
        self.leap.is_none_or(|leap| {
            now - leap.ticked_at >= period / 2 || now - leap.sampled_at >= period * 3
        })
    }

    pub fn handle_sample(&mut self, now: Time) {
        if let Some(leap) = &mut self.leap {
            leap.sampled_at = now;
        }
    }

    /// Whether a game that paces itself and predicts is so far ahead that it had better sit out a tick.
    pub fn is_tick_early(&self, now: Time, next: Frame) -> bool {
        self.schedule.pacer.is_game_paced()
            && !self.is_leaping()
            && self.ideal_tick(next) - now > self.rate.period() * 3 / 2
    }

    /// The tick for this frame has run.
    pub fn handle_tick(&mut self, now: Time, frame: Frame) {
        self.stalls.handle_step(now);
        let lead = self.ideal_tick(frame) - self.schedule.pacer.due();
        let pacer = &mut self.schedule.pacer;
        match &mut self.leap {
            Some(leap) if now < pacer.allowed() => leap.ticks += 1,
            leap => {
                if let Some(leap) = leap {
                    leap.ticks = 0;
                }
                pacer.set_lead(lead);
                pacer.advance(now);
            }
        }
        self.next = frame + 1;
        self.lateness_score = match self.leap {
            Some(_) => 0,
            None if self.surplus() > Micros::ZERO => {
                self.lateness_score.saturating_add(TICKS_PER_LATE_TICK)
            }
            None => self.lateness_score.saturating_sub(1),
        };
        self.review_leap(now);
        if frame.0.is_multiple_of(REVIEW_INTERVAL) && self.input_transit.is_some() {
            self.review_delay(now);
        }
        self.follow_aim();
    }

    /// The next change of the delay that the game has not been told of.
    pub fn poll_event(&mut self, now: Time) -> Option<Event> {
        let stuck =
            self.schedule.poll_stuck(now).map(|delay| Event::DelayStuck(delay.whole_frames()));
        stuck.or_else(|| self.requests.poll_event(self.delay_in_force()))
    }

    /// Fills in the delay and the stalls.
    pub fn describe(&self, now: Time, stats: &mut Stats) {
        let (delay, stalls) = (self.delay_in_force(), self.stalls.total(now));
        stats.delay_frames = delay.whole_frames();
        stats.delay = self.rate.span(delay).into();
        stats.stalls = stalls.count;
        stats.stalled = stalls.time.into();
    }

    /// How long before it was needed the latest frame came.
    pub fn slack(&self) -> Micros {
        self.offset() - self.latest_need
    }

    /// After a decrease, it lags behind the one that is wanted.
    fn delay_in_force(&self) -> Delay {
        self.delay()
            .max(self.schedule.delay_in_force().filter(|_| self.has_anchor()).unwrap_or_default())
    }

    /// How much later than its time the next tick is due.
    fn behind(&self) -> Micros {
        self.schedule.pacer.due() - self.ideal_tick(self.next)
    }

    /// As much of that as a leap can make up, which is none of what the line is slower by for now.
    fn surplus(&self) -> Micros {
        self.behind() - (self.latest_need - self.offset()).max(Micros::ZERO)
    }

    fn review_leap(&mut self, now: Time) {
        let behind = self.surplus();
        let (begins, goes_on) = if self.schedule.pacer.is_game_paced() {
            (
                behind > self.rate.period() * 2
                    || self.lateness_score >= LATE_TICKS * TICKS_PER_LATE_TICK,
                behind > Micros::ZERO,
            )
        } else {
            (
                behind > LEAP_FROM.max(self.rate.period() * 2),
                behind > LEAP_TO.max(self.rate.period()),
            )
        };
        self.leap = match self.leap {
            Some(leap) => goes_on.then_some(Leap { ticked_at: now, ..leap }),
            None => begins.then_some(Leap { ticked_at: now, sampled_at: now, ticks: 0 }),
        };
    }

    /// The adaptive delay grows by one step at a time, each once the ticks have followed the last.
    fn review_delay(&mut self, now: Time) {
        self.lateness = self.schedule.pacer.lateness();
        if self.needs.len() < REVIEW_INTERVAL as usize {
            return;
        }
        self.usual_need = self.needs.percentile_90().min(LONGEST_NEED);
        if self.requests.mode() != DelayMode::Adaptive {
            return;
        }
        let (delay, ours) = (self.delay(), *self.requests.ours());
        let best =
            self.buffer.best(now, self.rate, self.needs.percentile(50), ours.max).max(ours.min);
        self.aim = (best < delay && ours.held.is_none()).then_some(best);
        if best > delay && (self.schedule.pacer.is_game_paced() || self.behind() > -MARGIN) {
            self.requests.want(Delay(delay.0 + self.buffer.step().0).min(best));
        }
    }

    /// The delay comes down only as far as the ticks have moved, or the hub would be short of a sample.
    fn follow_aim(&mut self) {
        let Some(aim) = self.aim else { return };
        let reached = self.covering(self.rate.span(aim) + self.behind() - MARGIN);
        let delay = Delay(reached.0.next_multiple_of(self.buffer.step().0)).max(aim);
        if delay < self.delay() {
            self.requests.want(delay);
        }
    }

    /// When the tick that steps this frame is best run. Under game pacing, that is the latest.
    fn ideal_tick(&self, frame: Frame) -> Time {
        let closes_at = self.closes_at(frame).unwrap_or(self.schedule.pacer.due());
        closes_at + self.offset() - self.input_lead()
    }

    fn closes_at(&self, frame: Frame) -> Option<Time> {
        let (anchor, closed_at) = self.anchor?;
        Some(closed_at + self.rate.period() * (i64::from(frame.0) - i64::from(anchor.0)))
    }

    /// The delay, or what the line needs if the game allows no more. Input is then played late.
    fn offset(&self) -> Micros {
        let ours = self.requests.ours();
        let may_grow = self.requests.mode() == DelayMode::Adaptive
            && ours.held.is_none()
            && self.delay() < ours.max;
        let span = self.rate.span(self.aim.unwrap_or(self.delay()));
        if may_grow && self.input_transit.is_some() { span } else { span.max(self.usual_need) }
    }

    /// How long before its frame closes a sample is taken.
    fn input_lead(&self) -> Micros {
        match self.input_transit {
            Some(transit) => transit + MARGIN + self.lateness,
            // The hub's own game steps each frame as it closes, if we decide when.
            None => (self.rate.period() - MARGIN - self.phase_allowance()).max(MARGIN * 2),
        }
    }

    /// The delay that a frame needs if it takes `transit` to come.
    fn need(&self, transit: Micros) -> Micros {
        self.input_lead() + transit + MARGIN + self.phase_allowance()
            - self.rate.span(Delay::frames(self.window))
    }

    /// A game that paces itself may run a tick at any time in the frame before it is due.
    fn phase_allowance(&self) -> Micros {
        if self.schedule.pacer.is_game_paced() { self.rate.period() } else { Micros::ZERO }
    }

    fn covering(&self, need: Micros) -> Delay {
        if need <= Micros::ZERO {
            Delay::default()
        } else {
            self.rate.delay_spanning(need - Micros(self.rate.period().0 / i64::from(Delay::PARTS)))
        }
    }
}
