//! The calls for the lobby: readiness, kicks, messages and a match's data.

use crate::api::config::within;
use crate::api::error::Error;
use crate::api::event::State;
use crate::common::units::{MAX_MESSAGE_SIZE, Time};
use crate::format::blob::{Blob, Slot};
use crate::lockstep::data::Data;
use crate::session::admission::{SeatPlan, only_the_host};
use crate::session::mesh::Player;
use crate::session::role::Role;
use crate::session::{Core, Received, Sent};

impl Core {
    pub fn allow_empty_seats(&mut self, now: Time) -> Result<(), Error> {
        self.check_host()?;
        self.act(now, Player::allow_empty_seats);
        if let Some(hub) = self.hub_mut() {
            hub.allow_empty_seats(now);
        } else if let Some(leader) = self.guest_mut() {
            leader.allow_empty_seats(now);
        }
        Ok(())
    }

    pub fn kick(&mut self, now: Time, player: u32) -> Result<(), Error> {
        let seat = self.seat(player)?;
        self.check_host()?;
        if let Some(hub) = self.hub_mut() {
            hub.kick(now, seat)
        } else if let Some(leader) = self.guest_mut() {
            leader.kick(now, seat)
        } else {
            self.act(now, |host| host.kick(now, seat)).ok_or_else(only_the_host)?
        }
    }

    pub fn set_description(&mut self, now: Time, text: &str) {
        self.discovery_mut().set_description(text);
        if let Some(guest) = self.guest_mut() {
            guest.set_description(now, text);
        }
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        match &mut self.role {
            Role::Player(player) => player.act(now, |player| player.set_ready(now, ready)),
            Role::Viewer(_) => {}
            Role::Hub(role) => role.set_ready(now, ready),
        }
    }

    pub fn set_match_data(&mut self, now: Time, blob: Blob) -> Result<(), Error> {
        if self.is_over() {
            return Ok(());
        }
        // Until it has seats, a session may yet become the host.
        let is_undecided = self.state() == State::Created
            && (self.local_seats().is_empty() || blob.bytes().is_empty());
        if !is_undecided && !self.is_matchmaking() {
            self.check_host()?;
        }
        self.give_data(now, None, blob).ok_or_else(only_the_host)?
    }

    pub fn set_local_player_data(
        &mut self,
        now: Time,
        index: u32,
        blob: Blob,
    ) -> Result<(), Error> {
        if self.is_over() {
            return Ok(());
        }
        let seats = match self.role.seats().map_or(0, SeatPlan::own_count) {
            0 if self.may_yet_follow() => self.config().topology.max_players(),
            0 => self.config().player_count,
            seats => seats,
        };
        within("the index among this machine's own seats", index, 0, seats - 1)?;
        let no_seat = || Error::state("a spectator or a replay has no seat to give data for");
        self.give_data(now, Some(index as usize), blob).ok_or_else(no_seat)?
    }

    /// The network can end a session between any two calls, so giving it data then is no mistake.
    fn is_over(&self) -> bool {
        matches!(self.state(), State::Leaving | State::Ended)
    }

    /// For our `index`th seat, or else for the match. `None` for a viewer.
    fn give_data(
        &mut self,
        now: Time,
        index: Option<usize>,
        blob: Blob,
    ) -> Option<Result<(), Error>> {
        match &mut self.role {
            Role::Player(player) => Some(player.act(now, |player| player.give_data(index, blob))),
            Role::Viewer(_) => None,
            Role::Hub(role) => Some(role.give_data(now, index, blob)),
        }
    }

    pub fn match_data(&self) -> Data {
        self.data(Slot::Match)
    }

    pub fn player_data(&self, player: u32) -> Result<Data, Error> {
        self.seat(player).map(|seat| self.data(Slot::Seat(seat)))
    }

    fn data(&self, slot: Slot) -> Data {
        let given = match &self.role {
            Role::Player(player) => player.given_data(slot),
            Role::Viewer(_) => None,
            Role::Hub(role) => role.given_data(slot),
        };
        given.unwrap_or_else(|| self.output().data().get(slot))
    }

    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Result<Sent, Error> {
        within("a message's size", message.len() as f64, 0, MAX_MESSAGE_SIZE as u32)?;
        if self.ending().is_some() {
            return Ok(Sent::Ended);
        }
        Ok(match &mut self.role {
            Role::Player(player) => player.act(now, |player| player.send_message(now, message)),
            Role::Viewer(_) => Sent::NotReady,
            Role::Hub(role) => role.send_message(now, message),
        })
    }

    pub fn poll_message(&mut self, now: Time, out: &mut [u8]) -> Result<Option<Received>, Error> {
        match &mut self.role {
            Role::Player(player) if player.has_message() => {
                player.act(now, |player| player.take_message(out))
            }
            Role::Player(_) => Ok(None),
            Role::Viewer(viewer) => {
                viewer.common.output.recorded_messages().map_or(Ok(None), |it| it.take(out))
            }
            Role::Hub(role) => role.take_message(out),
        }
    }

    fn check_host(&self) -> Result<(), Error> {
        if self.role.has_hosts_powers() { Ok(()) } else { Err(only_the_host()) }
    }
}
