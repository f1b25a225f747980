//! The game's tick: when it is due, taking its input, and stepping its frame.

use super::{LocalGame, Stage};
use crate::api::error::Error;
use crate::common::ids::{Frame, Seat};
use crate::common::units::{MAX_DELAY_FRAMES, Micros, Time};
use crate::lockstep::input::InputProgress;
use crate::lockstep::prediction::PredictionSource;
use crate::session::output::MatchOutput;
use crate::session::stream::StreamEvent;
use crate::session::{Push, Step};

impl LocalGame {
    /// `None` unless a match is on.
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8]) -> Option<Push> {
        self.tick.note_push(Some(seat));
        if !self.poll_playing(now) {
            return self.is_catching_up().then_some(Push::Ignored);
        }
        if self.is_halted() {
            return Some(Push::Ignored);
        }
        self.sampler.watch(seat, input);
        let (delay, progress) = (self.playout.delay(), self.progress());
        if !self.poll_sample_due(now, seat, progress) {
            return Some(Push::Ignored);
        }
        if self.sampler.stage(self.log.samples(), seat, input) {
            let placement = self.playout.schedule.place_input(now, delay, progress);
            self.tick.is_sampled = placement.is_last || self.is_extra_tick();
            let excess = self.log.store(now, &mut self.sampler, placement.target);
            self.playout.schedule.handle_stored(now, delay, excess);
            self.playout.handle_sample(now);
        }
        Some(Push::Stored)
    }

    /// Whether a push would be stored.
    pub fn wants_input(&mut self, now: Time, seat: Seat) -> bool {
        self.tick.note_push(Some(seat));
        self.poll_playing(now)
            && !self.is_halted()
            && self.poll_sample_due(now, seat, self.progress())
    }

    fn poll_sample_due(&mut self, now: Time, seat: Seat, progress: InputProgress) -> bool {
        let is_due = self.is_extra_tick()
            || now >= self.playout.schedule.input_due(self.playout.delay(), progress);
        if progress.sampled || self.sampler.is_staged(seat) || !is_due || !self.takes_sample(now) {
            return false;
        } else if progress.frontier > progress.next + MAX_DELAY_FRAMES
            || !self.log.has_room_for_sample()
        {
            // The frames go on without our input.
            self.sampler.unstage();
            self.tick.is_sampled = true;
            return false;
        }
        true
    }

    pub fn step(&mut self, now: Time, output: &mut MatchOutput) -> Result<Step, Error> {
        self.begin_tick(now, output);
        if self.is_catching_up() {
            let step = self.step_frame(now, output);
            self.idle(now);
            return Ok(if step == Step::Stalled && self.is_halted() {
                Step::NotReady
            } else {
                step
            });
        } else if !self.poll_playing(now) || self.is_halted() {
            self.halt(now);
            return Ok(Step::NotReady);
        } else if !self.is_tick_ready(now)? {
            return Ok(Step::NotReady);
        } else if !self.frames.has_next() {
            self.begin_stall(now);
            return Ok(Step::Stalled);
        }
        self.end_tick(now);
        Ok(self.step_frame(now, output))
    }

    /// Whether the game had better run extra ticks.
    pub fn is_behind(&self) -> bool {
        self.is_catching_up() && self.frames.has_next() && !self.awaits_data || self.is_extra_tick()
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        if self.poll_playing(now) {
            self.resume_if_able(now);
            if self.playout.has_extra_tick() && self.is_extra_tick() {
                return Micros::ZERO;
            }
        }
        self.playout.schedule.pacer.time_until_tick(now)
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        if !self.poll_playing(now)
            || self.is_halted()
            || self.is_extra_tick()
            || self.log.seats().is_empty()
        {
            return self.time_until_tick(now);
        }
        let (delay, progress) = (self.playout.delay(), self.progress());
        self.playout.schedule.time_until_input(now, delay, progress)
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn deadline(&mut self, now: Time) -> Time {
        let has_news = self.frames.reader().has_unread();
        if self.is_behind() {
            now
        } else if self.playout.is_stalled() && !self.can_go_on() && !has_news {
            Time::NEVER
        } else if !self.playout.schedule.pacer.is_game_paced() {
            now + self.time_until_input(now).min(self.time_until_tick(now))
        } else if self.stage == Stage::LastFrame
            || self.poll_playing(now) && (has_news || !self.is_halted())
        {
            now
        } else {
            self.playout
                .schedule
                .pending_start()
                .filter(|_| self.stage == Stage::Playing)
                .unwrap_or(Time::NEVER)
        }
    }

    /// A tick with no frame to step.
    pub fn idle(&mut self, now: Time) {
        self.tick.idle();
        self.playout.schedule.idle_tick(now, false);
    }

    /// What every step or prediction begins with.
    pub(super) fn begin_tick(&mut self, now: Time, output: &mut MatchOutput) {
        self.leave_last_frame(output);
        self.read_between_frames(now, output);
        self.review(now, output);
        if self.poll_playing(now) {
            self.update_preview();
            self.resume_if_able(now);
        }
    }

    /// Whether our ticks are on, and the first is due by now.
    pub(super) fn poll_playing(&mut self, now: Time) -> bool {
        self.stage == Stage::Playing && self.playout.schedule.begin_if_due(now)
    }

    /// Whether the match stands still on purpose.
    pub(super) fn is_halted(&self) -> bool {
        if let Some(predictor) = self.active_predictor() {
            return predictor.unshown() >= self.frames.horizon();
        }
        let is_paused =
            self.timeline().paused_by().is_some() && self.frames.reader().buffered_frames() == 0;
        is_paused || self.frames.next() >= self.frames.limit()
    }

    pub(super) fn halt(&mut self, now: Time) {
        self.is_waiting = self.poll_playing(now);
        // No push is taken until a frame comes, and with no delay the hub would wait for one to close it.
        if self.is_waiting && !self.log.seats().is_empty() {
            self.log.hold_through(self.frames.next());
        }
        self.playout.halt(now);
        self.idle(now);
    }

    pub(super) fn begin_stall(&mut self, now: Time) {
        self.is_waiting = true;
        self.playout.begin_stall(now);
    }

    /// Whether a tick is due, and has its input.
    pub(super) fn is_tick_ready(&mut self, now: Time) -> Result<bool, Error> {
        if now < self.playout.schedule.pacer.allowed() && !self.is_extra_tick() {
            Ok(false)
        } else if self.log.seats().is_empty() || !self.takes_sample(now) {
            Ok(true)
        } else {
            self.tick.check(self.log.seats())
        }
    }

    /// The game is about to be given a new frame to show.
    pub(super) fn end_tick(&mut self, now: Time) {
        self.playout.handle_tick(now, self.progress().next);
        self.sampler.unstage();
        self.tick.end();
    }

    /// Steps the next frame, if it is here.
    pub(super) fn step_frame(&mut self, now: Time, output: &mut MatchOutput) -> Step {
        while self.frames.has_next()
            && let Some(event) = self.read(now, output, true)
        {
            if let StreamEvent::Frame { frame, .. } = event {
                self.stepped_at = now;
                if self.is_seated() {
                    self.log.follow(frame + 1);
                }
                return Step::Frame(frame.0);
            }
        }
        Step::Stalled
    }

    /// With the next frame that the game shows, which is what its input and its pace go by.
    fn progress(&self) -> InputProgress {
        let next =
            self.active_predictor().map_or(self.frames.next(), |predictor| predictor.unshown());
        InputProgress { next, frontier: self.log.frontier(), sampled: self.tick.is_sampled }
    }

    /// Whether there is a frame to show, sure or not.
    fn can_go_on(&self) -> bool {
        let window = self.active_predictor().map_or(0, |predictor| predictor.window());
        let shown = self.progress().next;
        shown < Frame(self.frames.received().0.saturating_add(window)) && !self.is_halted()
    }

    fn is_extra_tick(&self) -> bool {
        self.playout.is_leaping() && self.can_go_on()
    }

    /// The tick that stalls takes one in any case, since the hub may be waiting for it.
    fn takes_sample(&self, now: Time) -> bool {
        !self.is_extra_tick() || self.playout.takes_sample(now)
    }

    fn resume_if_able(&mut self, now: Time) {
        if self.is_waiting && self.can_go_on() {
            self.is_waiting = false;
            self.playout.resume(now, self.progress().next);
        }
    }
}
