//! The calls that a game makes every tick.

use super::{Core, Phase};
use crate::config::Pacing;
use crate::error::{Cause, Error};
use crate::units::{Delay, Frame, Micros, Player, Seats, Time};

/// What became of a pushed input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Push {
    /// It was taken.
    Stored,
    /// The session is stalled, has this frame's input already, or does not want it yet.
    Ignored,
    /// The match has not started.
    NotReady,
    /// The session is over.
    Ended,
}

/// What came of a step. There will never be more cases, so a game's loop can match them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the game may advance only on `Step::Frame`"]
pub enum Step {
    /// Advance the game by this frame.
    Frame(Frame),
    /// A remote input is missing. Keep drawing, and try again.
    Stalled,
    /// The match has not started, or the tick is not due.
    NotReady,
    /// The session is over, and every complete frame has been stepped.
    Ended,
}

impl Core {
    /// Whether frames can be stepped at `now`.
    fn is_playing(&mut self, now: Time) -> bool {
        if let Some(start) = self.current.starts_at {
            // The game's tick nearest to the agreed start is frame 0.
            if now < start - self.pacer.period() / 2 {
                return false;
            }
            self.current.starts_at = None;
            self.pacer.restart(start);
        }
        self.phase == Phase::Running
    }

    pub fn push(&mut self, now: Time, player: Player, input: &[u8]) -> Result<Push, Error> {
        if !self.local.contains(player) {
            return self.push_without_seat(player);
        }
        self.check_size(input)?;
        self.current.pushed |= Seats::one(player);
        if !self.is_playing(now) {
            return self
                .check_connected()
                .map(|over| if over { Push::Ended } else { Push::NotReady });
        }
        self.sampler.watch(player, input);
        if self.current.sampled || self.sampler.is_staged(player) || now < self.input_due() {
            return Ok(Push::Ignored);
        }
        if self.sampler.stage(&self.gate, player, input) {
            self.store(now);
        }
        Ok(Push::Stored)
    }

    /// A session that is joining, watching or replaying can run the same loop as a player's.
    #[cold]
    fn push_without_seat(&self, player: Player) -> Result<Push, Error> {
        if !self.local.is_empty() {
            return self.call_for_other_seat(player).map(|()| Push::NotReady);
        }
        let over = self.check_connected()?;
        Ok(if over {
            Push::Ended
        } else if self.phase == Phase::Running {
            Push::Ignored
        } else {
            Push::NotReady
        })
    }

    /// A mistake, unless our seat was given between the game's asking for it and this call.
    pub(super) fn call_for_other_seat(&self, player: Player) -> Result<(), Error> {
        match player == Player::MAX && self.status.match_number == 0 {
            true => Ok(()),
            false => self.check_player(player).and(Err(Error(Cause::NotLocal(player)))),
        }
    }

    pub(super) fn check_size(&self, input: &[u8]) -> Result<(), Error> {
        let (given, expected) = (input.len(), self.config.input_size);
        if given == expected { Ok(()) } else { Err(Error(Cause::InputSize { given, expected })) }
    }

    /// When the next sample is wanted. With a delay of 2.3 frames, the one that goes with a tick is
    /// taken 0.3 frames before it.
    fn input_due(&self) -> Time {
        let (whole, fraction) = self.delay.split();
        if self.config.pacing != Pacing::Subframe {
            return self.pacer.allowed();
        }
        // Just after the delay has grown, an earlier frame lacks its input and cannot wait.
        let behind = (self.gate.next() + whole).saturating_sub(self.gate.frontier(self.id()));
        let ticks_ahead = if self.current.sampled { 1 } else { -i64::from(behind) };
        self.pacer.due() - self.config.tick_rate.span(fraction) + self.pacer.period() * ticks_ahead
    }

    /// Whether the session is over; an error if it has not even begun.
    fn check_connected(&self) -> Result<bool, Error> {
        match self.phase {
            Phase::Created => Err(Error::state("the session is not connected; connect first")),
            phase => Ok(matches!(phase, Phase::Over { .. })),
        }
    }

    fn store(&mut self, now: Time) {
        let (whole, fraction) = self.delay.split();
        let (next, first) = (self.gate.next(), self.gate.frontier(self.id()));
        let mut target = next + whole;
        if self.config.pacing == Pacing::Subframe {
            let due = self.pacer.due() - self.config.tick_rate.span(fraction);
            self.pacer.note_lateness(now, due);
            target -= u32::from(now < due);
        }
        self.sampler.commit(&mut self.gate, target);
        let stored_with = &mut self.current.stored_with;
        if stored_with[0].1 != self.delay {
            stored_with.rotate_right(1);
            stored_with[0] = (first, self.delay);
        }
        self.current.sampled = target == next + whole;
        self.publish(now);
    }

    /// The delay that the next frame was stored with.
    pub(super) fn stored_with(&self) -> Delay {
        let [.., oldest] = self.current.stored_with;
        self.current
            .stored_with
            .into_iter()
            .find(|(from, _)| *from <= self.gate.next())
            .unwrap_or(oldest)
            .1
    }

    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        if self.viewer.is_some() {
            return Ok(self.step_viewer(now));
        }
        if !self.is_playing(now) {
            let over = self.check_connected()?;
            self.leave_last_frame(now);
            self.idle_tick(now);
            return Ok(if over { Step::Ended } else { Step::NotReady });
        }
        if now < self.pacer.allowed() {
            return Ok(Step::NotReady);
        }
        if !self.current.sampled {
            if let Some(player) = self.local.without(self.current.pushed).iter().next() {
                return Err(Error(Cause::MissingInput(player)));
            }
            // The push came a moment too early to be taken, so the game has to make it again.
            self.current.pushed = Seats::NONE;
            return Ok(Step::NotReady);
        }
        let missing = self.gate.missing();
        if !missing.is_empty() {
            if self.end_if_input_is_gone(now) {
                return Ok(Step::Ended);
            }
            self.begin_stall(now, missing);
            return Ok(Step::Stalled);
        }
        self.account_for_stall(now);
        self.pacer.advance(now);
        (self.current.sampled, self.current.pushed) = (false, Seats::NONE);
        let frame = self.gate.step();
        self.note_frame(frame);
        if self.current.has_commands {
            self.read_blocked_logs(now);
        }
        if self.current.audit.active {
            self.compare_checksums();
        }
        if frame == self.current.last_frame {
            self.handle_finish(now, frame);
        }
        Ok(Step::Frame(frame))
    }

    /// Ticks fall due outside a match too, so that the game needs only one loop.
    fn idle_tick(&mut self, now: Time) {
        self.current.pushed = Seats::NONE;
        if now >= self.pacer.allowed() {
            if !self.status.measured && !self.peers.is_empty() && self.settled {
                // Sliding the ticks shows whether the game follows them or a timer of its own.
                self.pacer.set_lead(self.pacer.period());
            }
            self.pacer.advance_idly(now);
            if !self.pacer.is_game_paced() {
                // Lest the game sleep through the start, waiting for one more idle tick.
                self.is_playing(self.pacer.due());
            }
        }
    }

    pub fn frame_input(&self, player: Player) -> Result<Option<&[u8]>, Error> {
        if self.current.digest.seated.contains(player) {
            return Ok(Some(self.gate.input(player, self.gate.next() - 1)));
        }
        self.check_player(player).and(self.stepped_frame()).map(|_| None)
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        self.is_playing(now);
        self.pacer.look(now)
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        let until_tick = self.time_until_tick(now);
        if self.config.pacing != Pacing::Subframe || !self.is_playing(now) || self.viewer.is_some()
        {
            until_tick
        } else if self.current.sampled {
            // However overdue the tick, no input is wanted before it has run.
            (self.input_due() - now).max(until_tick + self.pacer.period() / 16)
        } else {
            (self.input_due() - now).max(Micros::ZERO)
        }
    }

    pub fn tick_fraction(&self, now: Time) -> f32 {
        self.pacer.fraction(now)
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        let playing = self.is_playing(now);
        let over = self.is_over();
        let finishing = self.status.playing && self.phase != Phase::Running;
        let blocked = playing && self.current.sampled && !self.gate.missing().is_empty();
        if blocked && !self.end_if_input_is_gone(now) || self.is_stalled() {
            Time::NEVER
        } else if !self.pacer.is_game_paced() {
            now + self.time_until_input(now).min(self.pacer.look(now))
        } else if playing
            || over
            || finishing
            || self.viewer.as_ref().is_some_and(|it| it.has_news())
        {
            now
        } else {
            self.current.starts_at.unwrap_or(Time::NEVER)
        }
    }
}
