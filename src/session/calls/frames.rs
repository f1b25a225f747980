//! The calls that step frames, read them, and say when that is due.

use crate::api::config::within;
use crate::api::error::Error;
use crate::api::event::State;
use crate::common::ids::Frame;
use crate::common::units::{Micros, Speed, Time};
use crate::lockstep::delay::Pacer;
use crate::session::common::Common;
use crate::session::last_prediction::LastPrediction;
use crate::session::role::{Role, either};
use crate::session::viewer::only_a_replay;
use crate::session::{Core, Received, Sent, Step, nothing_stepped, seat_among};
use crate::{MAX_SPEED_PERCENT, MIN_SPEED_PERCENT};

impl Core {
    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        self.check_connected()?;
        let Common { output, config, .. } = self.role.common_mut();
        output.snapshots().begin_step()?;
        if config.prediction_frames == 0 {
            return self.advance(now);
        }
        let is_playing = self.state() == State::Running && !self.shows_only_confirmed_frames();
        match (self.last_prediction, &mut self.role) {
            (LastPrediction::None, _) if is_playing => {
                Err(Error::state("prediction_frames is set; predict once a tick, before stepping"))
            }
            (LastPrediction::None, _) => self.advance(now),
            (LastPrediction::Guessed, Role::Player(player)) => {
                Ok(player.act_per_frame(now, |player| player.step_confirmed(now)))
            }
            (LastPrediction::Guessed, Role::Hub(role)) => Ok(role.step_confirmed(now)),
            _ => Ok(match self.last_prediction.take_frame() {
                Some(frame) => Step::Frame(frame.0),
                None if self.ending().is_some() => Step::Ended,
                None => Step::NotReady,
            }),
        }
    }

    /// Takes the next frame, once all of it is here and it is due.
    #[inline]
    pub(super) fn advance(&mut self, now: Time) -> Result<Step, Error> {
        let step = match &mut self.role {
            Role::Player(player) => player.act_per_frame(now, |player| player.step(now))?,
            Role::Viewer(viewer) => viewer.step(now),
            Role::Hub(role) => role.step(now)?,
        };
        if let Step::Frame(frame) = step {
            self.output_mut().snapshots().handle_stepped(Frame(frame));
        }
        Ok(step)
    }

    pub fn seek(&mut self, now: Time, frame: u32) -> Result<(), Error> {
        let Role::Viewer(viewer) = &mut self.role else { return Err(only_a_replay()) };
        if viewer.seek(now, Frame(frame))? {
            self.last_prediction.take_frame();
        }
        Ok(())
    }

    #[inline]
    pub fn frame_input(&self, player: u32) -> Result<Option<&[u8]>, Error> {
        let timeline = self.timeline();
        let seat = seat_among(timeline.gate.player_count(), player)?;
        timeline.stepped().map(|_| timeline.input(seat)).ok_or_else(nothing_stepped)
    }

    pub fn frame_command(&self, index: u32, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.stepped_frame()?;
        let command = match &self.role {
            Role::Player(player) => player.command(index as usize),
            Role::Viewer(viewer) => viewer.commands().nth(index as usize),
            Role::Hub(role) => role.local().game.frames.reader().commands().nth(index as usize),
        };
        command.map(|(from, parts)| Received::copy(from.into(), parts, out)).transpose()
    }

    pub fn set_checksum(&mut self, now: Time, checksum: u32) -> Result<(), Error> {
        let frame = self.stepped_frame()?;
        if self.config().check_prediction {
            // The confirmed state is one more run of the frame, unless the window has moved on.
            let _ = self.set_predicted_checksum(frame.0, checksum);
        }
        let is_first = match &mut self.role {
            Role::Player(player) => {
                player.act_per_frame(now, |player| player.set_checksum(now, frame, checksum))
            }
            Role::Viewer(viewer) => viewer.set_checksum(frame, checksum),
            Role::Hub(role) => role.set_checksum(frame, checksum),
        };
        let twice = || Error::state("this frame has a checksum already; give one per frame");
        is_first.then_some(()).ok_or_else(twice)
    }

    /// A viewer runs the players' loop, and its stream has the finish already.
    pub fn finish_match(&mut self, now: Time, last_frame: u32) -> Result<(), Error> {
        match &mut self.role {
            Role::Player(player) => {
                player.act(now, |player| player.finish_match(now, Frame(last_frame)))
            }
            Role::Viewer(_) => Ok(()),
            Role::Hub(role) => role.finish_match(now, Frame(last_frame)),
        }
    }

    pub fn set_paused(&mut self, now: Time, paused: bool) -> Result<Sent, Error> {
        match &mut self.role {
            Role::Player(player) => player.act(now, |player| player.set_paused(now, paused)),
            Role::Viewer(_) => Ok(Sent::Ignored),
            Role::Hub(role) => role.set_paused(now, paused),
        }
    }

    pub fn set_speed(&mut self, now: Time, percent: u32) -> Result<Sent, Error> {
        within("the speed in percent", percent, MIN_SPEED_PERCENT, MAX_SPEED_PERCENT)?;
        let speed = Speed::new(percent).expect("it is in range");
        match &mut self.role {
            Role::Player(player) => player.set_speed(speed),
            Role::Viewer(_) => Ok(Sent::Ignored),
            Role::Hub(role) => role.set_speed(now, speed),
        }
    }

    pub fn is_stalled(&self) -> bool {
        match &self.role {
            Role::Player(player) => player.runner().is_stalled(),
            Role::Viewer(viewer) => viewer.is_stalled(),
            Role::Hub(role) => role.local().game.playout.is_stalled(),
        }
    }

    pub fn is_behind(&self) -> bool {
        either!(&self.role, it => it.is_behind())
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        match &mut self.role {
            Role::Player(player) => player.runner_mut().time_until_tick(now),
            Role::Hub(role) => role.local_mut().game.time_until_tick(now),
            Role::Viewer(viewer) => viewer.time_until_tick(now),
        }
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        match &mut self.role {
            Role::Player(player) => player.runner_mut().time_until_input(now),
            Role::Hub(role) => role.local_mut().game.time_until_input(now),
            Role::Viewer(viewer) => viewer.time_until_tick(now),
        }
    }

    pub fn tick_fraction(&self, now: Time) -> f32 {
        self.pacer().fraction(now)
    }

    pub fn tick_scale(&self) -> f32 {
        self.pacer().scale(self.config().tick_rate)
    }

    fn pacer(&self) -> &Pacer {
        match &self.role {
            Role::Player(player) => player.runner().pacer(),
            Role::Viewer(viewer) => viewer.pacer(),
            Role::Hub(role) => &role.local().game.playout.schedule.pacer,
        }
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        either!(&mut self.role, it => it.game_deadline(now))
    }
}
