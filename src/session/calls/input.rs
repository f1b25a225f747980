//! The calls that give input and commands, and that set the delay.

use crate::api::config;
use crate::api::config::within;
use crate::api::error::{Cause, Error};
use crate::api::event::State;
use crate::common::ids::{Seat, SmallId};
use crate::common::units::{Delay, MAX_COMMAND_SIZE, MAX_DELAY_FRAMES, MAX_INPUT_SIZE, Time};
use crate::lockstep::delay::DelayRequests;
use crate::lockstep::input::Sampler;
use crate::session::role::Role;
use crate::session::{Core, Push, Sent};

impl Core {
    /// A session that is joining, watching or replaying can run the same loop as a player's.
    pub fn push(&mut self, now: Time, player: u32, input: &[u8]) -> Result<Push, Error> {
        let Some(seat) = self.local_seat(player)? else { return self.push_idly() };
        self.check_size(input)?;
        self.push_seat(now, seat, input).map_or_else(|| self.push_idly(), Ok)
    }

    /// Whether a push would be stored. To the next step, it counts as a push that was not.
    pub fn wants_input(&mut self, now: Time, player: u32) -> bool {
        match (self.local_seat(player), &mut self.role) {
            (Ok(Some(seat)), Role::Player(player)) => {
                player.act_per_frame(now, |player| player.wants_input(now, seat))
            }
            (Ok(Some(seat)), Role::Hub(role)) => role.local_mut().game.wants_input(now, seat),
            (Ok(_), _) => self.push_idly().is_ok_and(|push| push == Push::Stored),
            (Err(_), _) => false,
        }
    }

    /// `None` unless a match is on.
    #[inline]
    fn push_seat(&mut self, now: Time, seat: Seat, input: &[u8]) -> Option<Push> {
        match &mut self.role {
            Role::Player(player) => {
                player.act_per_frame(now, |player| player.push(now, seat, input))
            }
            Role::Viewer(_) => None,
            Role::Hub(role) => role.push(now, seat, input),
        }
    }

    pub fn set_held_input(&mut self, player: u32, input: &[u8]) -> Result<(), Error> {
        self.give_input(player, input, Sampler::hold)
    }

    pub fn tap_input(&mut self, player: u32, bits: &[u8]) -> Result<(), Error> {
        self.give_input(player, bits, Sampler::tap)
    }

    pub fn push_held(&mut self, now: Time) -> Result<Push, Error> {
        let input = &mut [0; MAX_INPUT_SIZE][..self.config().input_size];
        let mut push = None;
        for seat in self.local_seats().iter() {
            input.copy_from_slice(self.role.sampler().expect("a viewer has no seats").held(seat));
            push = self.push_seat(now, seat, input);
        }
        push.map_or_else(|| self.push_idly(), Ok)
    }

    /// A push that no match takes.
    fn push_idly(&mut self) -> Result<Push, Error> {
        self.check_connected()?;
        let state = self.state();
        let is_seatless = self.local_seats().is_empty();
        match &mut self.role {
            Role::Player(player) if is_seatless => player.runner_mut().note_push(None),
            Role::Hub(role) if is_seatless => role.local_mut().game.tick.note_push(None),
            _ => {}
        }
        Ok(match (state, &self.role) {
            (State::Leaving | State::Ended, _) => Push::Ended,
            (State::Running, Role::Viewer(_)) => Push::Ignored,
            (State::Running, Role::Hub(_)) if is_seatless => Push::Ignored,
            _ => Push::NotReady,
        })
    }

    pub fn send_command(&mut self, player: u32, command: &[u8]) -> Result<Sent, Error> {
        within("a command's size", command.len() as f64, 0, MAX_COMMAND_SIZE as u32)?;
        let seat = self.local_seat(player)?;
        if self.ending().is_some() {
            return Ok(Sent::Ended);
        }
        Ok(match (&mut self.role, seat) {
            (Role::Viewer(_), _) => Sent::Ignored,
            (Role::Player(player), Some(seat)) => player.send_command(seat, command),
            (Role::Hub(role), Some(seat)) => role.local_mut().game.queue_command(seat, command),
            (Role::Hub(role), None) if role.as_hub().is_some() => Sent::Ignored,
            (_, None) => Sent::NotReady,
        })
    }

    pub fn set_delay(&mut self, now: Time, frames: u32) -> Result<(), Error> {
        within("the delay in frames", frames, 0, MAX_DELAY_FRAMES)?;
        self.change_delay(now, |delay_requests| delay_requests.set_delay(Delay::frames(frames)));
        Ok(())
    }

    pub fn set_delay_bounds(&mut self, now: Time, min: u32, max: u32) -> Result<(), Error> {
        config::validate_delay_bounds(min, max)?;
        self.change_delay(now, |it| it.set_bounds(Delay::frames(min), Delay::frames(max)));
        Ok(())
    }

    pub fn hold_delay(&mut self, now: Time, hold: bool) {
        self.change_delay(now, |delay_requests| delay_requests.hold(hold));
    }

    pub fn set_analog_mask(&mut self, mask: &[u8]) -> Result<(), Error> {
        self.set_mask(mask, Sampler::set_analog_mask)
    }

    pub fn set_latch_mask(&mut self, mask: &[u8]) -> Result<(), Error> {
        self.set_mask(mask, Sampler::set_latch_mask)
    }

    fn change_delay(&mut self, now: Time, change: impl FnOnce(&mut DelayRequests)) {
        match &mut self.role {
            Role::Player(player) => {
                player.act(now, |player| change(player.runner_mut().delay_requests_mut()))
            }
            Role::Viewer(_) => {}
            Role::Hub(role) => {
                change(&mut role.local_mut().game.playout.requests);
                role.settle_tick(now);
            }
        }
    }

    fn set_mask(&mut self, mask: &[u8], set: fn(&mut Sampler, &[u8])) -> Result<(), Error> {
        self.check_size(mask)?;
        if let Some(sampler) = self.role.sampler() {
            set(sampler, mask);
        }
        Ok(())
    }

    fn give_input(
        &mut self,
        player: u32,
        input: &[u8],
        give: fn(&mut Sampler, Seat, &[u8]),
    ) -> Result<(), Error> {
        self.check_size(input)?;
        let seat = if player == u32::MAX { None } else { self.local_seat(player)? };
        if let Some((seat, sampler)) = seat.zip(self.role.sampler()) {
            give(sampler, seat, input);
        }
        Ok(())
    }

    /// `None` if we hold no seat, or were given ours between the game's asking for it and now.
    #[inline]
    pub(super) fn local_seat(&self, player: u32) -> Result<Option<Seat>, Error> {
        let local = self.local_seats();
        if local.is_empty() || player == u32::MAX && self.timeline().opening().is_none() {
            return Ok(None);
        }
        match Seat::new(player).filter(|seat| local.contains(*seat)) {
            None => self.seat(player).and(Err(Error(Cause::NotLocal(player)))),
            seat => Ok(seat),
        }
    }

    fn check_size(&self, input: &[u8]) -> Result<(), Error> {
        let (given, expected) = (input.len(), self.config().input_size);
        if given == expected { Ok(()) } else { Err(Error(Cause::InputSize { given, expected })) }
    }
}
