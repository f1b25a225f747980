//! The calls for the lobby: readiness, kicks, messages and a match's data.

use crate::api::config::within;
use crate::common::units::Time;
use crate::format::blob::{Blob, Slot};
use crate::session::Core;
use crate::session::admission::only_the_host;
use crate::session::mesh::Player;
use crate::{Data, Error, MAX_MESSAGE_SIZE, MAX_PLAYERS, Received, Sent, State};

impl Core {
    pub fn allow_empty_seats(&mut self, now: Time) -> Result<(), Error> {
        self.check_host()?;
        self.act(now, Player::allow_empty_seats);
        Ok(())
    }

    pub fn kick(&mut self, now: Time, player: u32) -> Result<(), Error> {
        let seat = self.seat(player)?;
        self.check_host()?;
        self.act(now, |host| host.kick(now, seat)).ok_or_else(only_the_host)?
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        self.act(now, |player| player.set_ready(now, ready));
    }

    pub fn set_match_data(&mut self, now: Time, blob: Blob) -> Result<(), Error> {
        // Until it has seats, a session may yet become the host.
        let is_undecided = self.state() == State::Created
            && (self.local_seats().is_empty() || blob.bytes().is_empty());
        if !is_undecided {
            self.check_host()?;
        }
        self.act(now, |player| player.give_data(None, blob)).ok_or_else(only_the_host)?
    }

    pub fn set_local_player_data(
        &mut self,
        now: Time,
        index: u32,
        blob: Blob,
    ) -> Result<(), Error> {
        let seats = match self.player().map_or(0, |player| player.seats().own_count()) {
            0 if self.may_yet_follow() => MAX_PLAYERS,
            0 => self.config().player_count,
            seats => seats,
        };
        within("the index among this machine's own seats", index, 0, seats - 1)?;
        let no_seat = || Error::state("a spectator or a replay has no seat to give data for");
        self.act(now, |player| player.give_data(Some(index as usize), blob)).ok_or_else(no_seat)?
    }

    pub fn match_data(&self) -> Data {
        self.data(Slot::Match)
    }

    pub fn player_data(&self, player: u32) -> Result<Data, Error> {
        self.seat(player).map(|seat| self.data(Slot::Seat(seat)))
    }

    fn data(&self, slot: Slot) -> Data {
        let given = self.player().and_then(|player| player.given_data(slot));
        given.unwrap_or_else(|| self.output().data().get(slot))
    }

    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Result<Sent, Error> {
        within("a message's size", message.len() as f64, 0, MAX_MESSAGE_SIZE as u32)?;
        if self.ending().is_some() {
            return Ok(Sent::Ended);
        }
        Ok(self.act(now, |player| player.send_message(now, message)).unwrap_or(Sent::NotReady))
    }

    pub fn poll_message(&mut self, now: Time, out: &mut [u8]) -> Result<Option<Received>, Error> {
        match self.player_mut().filter(|player| player.has_message()) {
            Some(player) => player.act(now, |player| player.take_message(out)),
            None => Ok(None),
        }
    }

    fn check_host(&self) -> Result<(), Error> {
        if self.role.is_host() { Ok(()) } else { Err(only_the_host()) }
    }
}
