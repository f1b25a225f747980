//! The game's calls that come every frame.

use super::Player;
use crate::common::ids::{Frame, Seat};
use crate::common::units::{Micros, Time};
use crate::format::replay::{CommandParts, Incident};
use crate::net::link::OutgoingStream;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::mesh::runner::PauseChange;
use crate::{Error, Event, Predict, Push, Sent, State, Step};

impl Player {
    /// Whether frames can be stepped now. It reports a pause that begins or ends.
    #[inline]
    fn poll_playing(&mut self, now: Time) -> bool {
        let is_playing = self.runner.poll_playing(now);
        match is_playing.then(|| self.runner.poll_pause(now)).flatten() {
            Some(PauseChange::PausedBy(peer)) => {
                self.common
                    .output
                    .report_incident(Incident::Paused(peer), self.runner.logs().next());
            }
            Some(PauseChange::Resumed) => self.common.output.notify(Event::MatchResumed),
            None => {}
        }
        is_playing
    }

    /// `None` unless a match is on.
    #[inline]
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8]) -> Option<Push> {
        self.runner.note_push(Some(seat));
        if !self.poll_playing(now) {
            let steps_history = self.phase.is_catching_up() && self.state() == State::Running;
            return steps_history.then_some(Push::Ignored);
        }
        let push = self.runner.push(now, seat, input);
        if push == Push::Stored {
            self.send_log(now);
        }
        Some(push)
    }

    pub fn wants_input(&mut self, now: Time, seat: Seat) -> bool {
        self.runner.note_push(Some(seat));
        self.poll_playing(now) && self.runner.wants_input(now, seat)
    }

    #[inline]
    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        if self.phase.is_catching_up()
            && let Some(step) = self.step_history(now)
        {
            return Ok(step);
        } else if !self.poll_playing(now) {
            return Ok(self.step_without_match(now));
        }
        self.give_up_on_repair_state(now);
        if self.runner.store_joiners_input(now) {
            self.send_log(now);
        }
        match self.runner.step(now)? {
            Step::Stalled if !self.stall(now) => Ok(Step::Ended),
            step => Ok(self.record(step)),
        }
    }

    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        if self.poll_playing(now) {
            let predict = self.runner.predict(now)?;
            if predict != Predict::Stalled || self.stall(now) {
                return Ok(predict);
            }
        }
        Ok(self.runner.take_back_predictions().unwrap_or_else(|| {
            match self.step_without_match(now) {
                Step::Ended => Predict::Ended,
                _ => Predict::NotReady,
            }
        }))
    }

    /// A step after a prediction.
    pub fn step_confirmed(&mut self, now: Time) -> Step {
        self.give_up_on_repair_state(now);
        let step = if self.is_over() { Step::Ended } else { self.runner.step_confirmed() };
        self.record(step)
    }

    #[inline]
    fn record(&mut self, step: Step) -> Step {
        if let Step::Frame(_) = step {
            let logs = self.runner.logs();
            self.common.output.report_frame(logs.timeline(), logs.commands());
        }
        step
    }

    /// The game has found no new frame. False if it never will.
    fn stall(&mut self, now: Time) -> bool {
        if self.end_if_alone(now) {
            return false;
        }
        self.runner.begin_stall(now, |peer| self.members.is_interrupted(peer));
        true
    }

    fn step_without_match(&mut self, now: Time) -> Step {
        self.leave_last_frame();
        self.runner.idle(now, !self.roster.in_match() && !self.are_links_measured(now));
        if self.is_over() { Step::Ended } else { Step::NotReady }
    }

    /// A command of the frame just stepped.
    pub fn command(&self, index: usize) -> Option<CommandParts<'_>> {
        match self.history_player() {
            Some(player) => player.commands().nth(index),
            None => self.runner.logs().commands().nth(index),
        }
    }

    pub fn send_command(&mut self, seat: Seat, command: &[u8]) -> Sent {
        if !self.runner.is_seated() {
            return Sent::NotReady;
        }
        let is_queued = self.runner.queue_command(seat, command);
        self.send_commands_ahead();
        if is_queued { Sent::Queued } else { Sent::Full }
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, now: Time, frame: Frame, checksum: u32) -> bool {
        if let Some(catch_up) = &mut self.catch_up {
            return catch_up.playback.player.set_checksum(frame, checksum);
        }
        let is_first = self.runner.add_checksum(frame, checksum, self.acked().log);
        if is_first {
            self.common.output.report_checksum(checksum);
            // It can travel with the next input, if one comes.
            let soon = now + self.runner.pacer().period() * 2 + Micros::from_ms(10);
            for link in self.common.endpoint.feeding_mut(OutgoingStream::Inputs) {
                link.send_by(soon);
            }
        }
        is_first
    }

    pub fn is_behind(&self) -> bool {
        self.is_catching_up()
            && !self.runner.is_halted()
            && self.match_info().is_some_and(|info| info.buffered_frames > 0)
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        if self.phase.is_catching_up() && self.match_info().is_some_and(|it| it.buffered_frames > 0)
        {
            return now;
        } else if self.runner.is_blocked(now) && !self.end_if_alone(now) {
            return Time::NEVER;
        }
        let has_result = matches!(self.phase, PlayerPhase::LastFrame { .. } | PlayerPhase::Over(_));
        self.runner.game_deadline(now, has_result)
    }
}
