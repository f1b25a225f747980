//! The game's tick: when it is due, taking its input, stepping its frame, and pauses.

use super::{MatchRunner, PauseState};
use crate::api::error::Error;
use crate::common::ids::{PeerId, Seat};
use crate::common::units::{MAX_DELAY_FRAMES, Micros, Time};
use crate::lockstep::delay::Pacer;
use crate::lockstep::input::InputProgress;
use crate::session::{Push, Step};

pub enum PauseChange {
    PausedBy(PeerId),
    Resumed,
}

impl MatchRunner {
    /// Ticks fall due from now on.
    pub fn start_ticking(&mut self, now: Time) {
        self.delay.schedule.pacer.restart(now);
    }

    pub fn pacer(&self) -> &Pacer {
        &self.delay.schedule.pacer
    }

    /// Whether a match is on, and its first frame is due by now.
    pub fn poll_playing(&mut self, now: Time) -> bool {
        self.delay.schedule.begin_if_due(now) && self.is_running()
    }

    pub fn is_halted(&self) -> bool {
        self.halt != PauseState::None
    }

    /// While playing: begins or ends a pause, if that is due.
    pub fn poll_pause(&mut self, now: Time) -> Option<PauseChange> {
        let paused_by = self.logs.paused_by();
        let was_halted = self.is_halted();
        self.halt = self.halt.after(now, paused_by.is_some());
        if self.is_halted() == was_halted {
            return None;
        }
        self.delay.halt(now);
        let Some(peer) = paused_by.filter(|_| !was_halted) else {
            return Some(PauseChange::Resumed);
        };
        self.logs.reach_pause(peer);
        Some(PauseChange::PausedBy(peer))
    }

    /// Lifts every pause that we know of.
    pub fn resume(&mut self, now: Time, slowest_round_trip: Micros) {
        // The others go on only once they have heard of it.
        self.halt.extend_pause(now + slowest_round_trip / 2);
        self.logs.resume();
    }

    pub fn awaits_repair(&self) -> bool {
        self.halt == PauseState::ForRepair
    }

    /// No frame is stepped while our game's state is about to be replaced.
    pub fn set_awaits_repair(&mut self, now: Time, awaits: bool) {
        if awaits != self.awaits_repair() {
            self.halt = if awaits { PauseState::ForRepair } else { PauseState::None };
            self.delay.halt(now);
        }
    }

    /// The game has pushed, whether or not that is stored. With no seat, it counts for those that we
    /// are given before the next step.
    pub fn note_push(&mut self, seat: Option<Seat>) {
        self.logs.tick.note_push(seat);
    }

    /// While playing. What is stored has yet to be written to the log.
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8]) -> Push {
        if self.is_joining() || self.is_halted() {
            return Push::Ignored;
        }
        self.logs.watch(seat, input);
        let (delay, progress) = (self.delay.delay(), self.progress());
        if !self.poll_sample_due(now, seat, progress) {
            return Push::Ignored;
        }
        if self.logs.stage(seat, input) {
            let placement = self.delay.schedule.place_input(now, delay, progress);
            let excess = self.logs.commit(now, placement.target, placement.is_last);
            self.delay.schedule.handle_stored(now, delay, excess);
        }
        Push::Stored
    }

    /// While playing: whether a push would be stored.
    pub fn wants_input(&mut self, now: Time, seat: Seat) -> bool {
        !self.is_joining() && !self.is_halted() && self.poll_sample_due(now, seat, self.progress())
    }

    fn poll_sample_due(&mut self, now: Time, seat: Seat, progress: InputProgress) -> bool {
        if !self.logs.lacks_sample(seat)
            || now < self.delay.schedule.input_due(self.delay.delay(), progress)
        {
            return false;
        } else if progress.frontier > progress.next + MAX_DELAY_FRAMES {
            // Frames that were shown have been taken back, so our input is too far ahead.
            self.logs.tick.is_sampled = true;
            return false;
        }
        true
    }

    /// While playing. A stall is only reported here: `begin_stall` counts it.
    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        if self.is_halted() {
            self.idle(now, false);
            return Ok(Step::NotReady);
        } else if self.is_joining() {
            return Ok(self.step_as_joiner(now));
        } else if !self.is_tick_ready(now)? {
            return Ok(Step::NotReady);
        } else if !self.logs.awaited().is_empty() {
            return Ok(Step::Stalled);
        }
        self.delay.handle_step(now);
        self.logs.tick.end();
        Ok(Step::Frame(self.logs.step().0))
    }

    /// A tick with no frame to step.
    pub fn idle(&mut self, now: Time, is_measuring: bool) {
        self.logs.tick.idle();
        self.delay.schedule.idle_tick(now, is_measuring);
    }

    /// Whether a tick is due, and has its input.
    pub(super) fn is_tick_ready(&mut self, now: Time) -> Result<bool, Error> {
        if now < self.delay.schedule.pacer.allowed() { Ok(false) } else { self.logs.check_tick() }
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        self.delay.schedule.begin_if_due(now);
        self.delay.schedule.pacer.time_until_tick(now)
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        if !self.poll_playing(now) || self.is_halted() || self.is_joining() {
            return self.time_until_tick(now);
        }
        self.delay.schedule.time_until_input(now, self.delay.delay(), self.progress())
    }

    /// Whether a step could only stall.
    pub fn is_blocked(&mut self, now: Time) -> bool {
        self.poll_playing(now)
            && !self.is_halted()
            && self.logs.progress().sampled
            && !self.awaited().is_empty()
            && self
                .active_predictor()
                .is_none_or(|it| it.unshown() < self.logs.horizon() && !it.is_outdated(&self.logs))
    }

    /// When the game next has something to do, unless it is blocked. A game that paces itself has
    /// that at once if it `has_result` to see.
    pub fn game_deadline(&mut self, now: Time, has_result: bool) -> Time {
        if self.frames_behind() > 0 {
            now
        } else if !self.delay.schedule.pacer.is_game_paced() {
            now + self.time_until_input(now).min(self.time_until_tick(now))
        } else if self.poll_playing(now) || has_result {
            self.halt.ends_at(self.logs.paused_by().is_some()).max(now)
        } else {
            self.delay.schedule.pending_start().unwrap_or(Time::NEVER)
        }
    }
}
