//! The game's calls, as a hub and a guest both answer them.

use super::local_peer::Leader;
use super::{Hub, HubRole};
use crate::api::error::Error;
use crate::api::event::{End, EndReason, Ending, State};
use crate::api::rules::Rule;
use crate::api::stats::{PlayerStats, Stats};
use crate::common::ids::{Frame, Seat, Seats};
use crate::common::units::{Speed, Time};
use crate::format::blob::{Blob, Slot};
use crate::format::wire::hub::{Health, Order};
use crate::lockstep::data::Data;
use crate::lockstep::prediction::Predict;
use crate::session::lobby::{Host, check_between_matches};
use crate::session::{Push, Received, Sent, Step};

impl dyn HubRole {
    pub fn state(&self) -> State {
        let local = self.local();
        match local.shutdown {
            Some(shutdown) => shutdown.state(),
            None if local.connecting_since.is_some() => State::Connecting,
            None if local.game.is_in_match() => State::Running,
            None => State::Lobby,
        }
    }

    pub fn ending(&self) -> Option<End> {
        self.local().shutdown.map(|shutdown| shutdown.end())
    }

    /// `None` unless a match is on.
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8]) -> Option<Push> {
        let push = self.local_mut().game.push(now, seat, input);
        if push == Some(Push::Stored) {
            self.settle_tick(now);
        }
        push
    }

    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        self.prepare_tick(now);
        let local = self.local_mut();
        if local.is_over() {
            local.game.idle(now);
            return Ok(Step::Ended);
        }
        let step = local.game.step(now, &mut local.common.output)?;
        self.settle_tick(now);
        Ok(if self.local().is_over() && !matches!(step, Step::Frame(_)) {
            Step::Ended
        } else {
            step
        })
    }

    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        self.prepare_tick(now);
        let local = self.local_mut();
        if local.is_over() {
            local.game.idle(now);
            return Ok(local.game.take_back_predictions().unwrap_or(Predict::Ended));
        }
        let predict = local.game.predict(now, &mut local.common.output)?;
        self.settle_tick(now);
        Ok(predict)
    }

    /// A step after a prediction.
    pub fn step_confirmed(&mut self, now: Time) -> Step {
        let local = self.local_mut();
        if local.is_over() {
            Step::Ended
        } else {
            local.game.step_confirmed(now, &mut local.common.output)
        }
    }

    pub fn is_behind(&self) -> bool {
        self.local().game.is_behind()
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        let has_frames = self.as_hub().is_none_or(Hub::is_stepping);
        let local = self.local_mut();
        // All that a game which does not step can do is to read events and messages.
        if local.is_over()
            || !has_frames && (local.common.output.has_event() || local.messages.has_unread())
        {
            now
        } else if has_frames {
            local.game.deadline(now)
        } else {
            Time::NEVER
        }
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, frame: Frame, checksum: u32) -> bool {
        let local = self.local_mut();
        let given = Some((local.game.match_number(), frame));
        let is_first = std::mem::replace(&mut local.last_checksum, given) != given;
        if is_first {
            self.handle_checksum(frame, checksum);
        }
        is_first
    }

    pub fn finish_match(&mut self, now: Time, last_frame: Frame) -> Result<(), Error> {
        // A hub's game that does not step has no frames of its own to stay at.
        let named = match self.as_hub().filter(|hub| !hub.is_stepping()) {
            Some(hub) => hub.name_last_frame(last_frame)?,
            None => self.local_mut().game.name_last_frame(last_frame)?,
        };
        if let Some(last_frame) = named {
            self.order(now, Order::Finish(last_frame));
        }
        Ok(())
    }

    pub fn set_paused(&mut self, now: Time, paused: bool) -> Result<Sent, Error> {
        self.give_order(now, if paused { Order::Pause } else { Order::Resume }, Rule::Pause)
    }

    pub fn set_speed(&mut self, now: Time, speed: Speed) -> Result<Sent, Error> {
        self.give_order(now, Order::Speed(speed), Rule::Speed)
    }

    fn give_order(&mut self, now: Time, order: Order, rule: Rule) -> Result<Sent, Error> {
        let local = self.local();
        if local.is_over() {
            return Ok(Sent::Ended);
        } else if !local.game.is_in_match() {
            return Ok(Sent::NotReady);
        }
        local.rules.require(rule)?;
        // A joiner cannot get its seats while the match is paused.
        if !local.game.is_seated() && order != Order::Resume {
            return Ok(Sent::NotReady);
        }
        self.order(now, order);
        Ok(Sent::Queued)
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        let local = self.local_mut();
        local.is_ready = ready;
        if ready {
            local.game.leave_last_frame(&mut local.common.output);
        }
        self.settle(now);
    }

    /// For our `index`th seat, or else for the match.
    pub fn give_data(&mut self, now: Time, index: Option<usize>, blob: Blob) -> Result<(), Error> {
        check_between_matches(self.state())?;
        self.local_mut().own_data.set(index, blob);
        self.settle(now);
        Ok(())
    }

    /// What our game has given for a slot, unless a match is on: that may have started with other data.
    pub fn given_data(&self, slot: Slot) -> Option<Data> {
        let local = self.local();
        local
            .own_data
            .get(slot, local.seats.local(), local.host)
            .filter(|_| !local.game.is_in_match())
            .map(Data::from)
    }

    pub fn take_message(&mut self, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.local_mut().messages.take(out)
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        if self.local().seats.awaited().overlaps(seats) {
            self.end(now, Ending { reason: EndReason::UnknownHost, peer: seats.holder() }, None);
        }
    }

    /// The game is told of the end once our goodbye has been delivered.
    pub fn leave(&mut self, now: Time) {
        if !self.local().is_over() {
            self.begin_shutdown(now, self.local().own_ending(EndReason::Left), None);
        }
        self.settle(now);
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        let local = self.local_mut();
        if !local.is_over() {
            local.shutdown = Some(local.common.abort(now, local.own_ending(EndReason::Internal)));
            local.game.stop(now);
        }
    }

    pub fn describe_session(&self, now: Time, stats: &mut Stats) {
        let local = self.local();
        local.game.describe(now, stats);
        stats.is_host = local.host == Host::Us || local.leads();
        stats.leader = match (local.host, local.leader) {
            (Host::Us, _) | (_, Leader::Us) => local.id(),
            (_, Leader::Peer(leader)) => Some(leader),
            (Host::Peer(hub), Leader::Hub) => local.connecting_since.is_none().then_some(hub),
        }
        .map(u32::from);
        if self.state() == State::Running {
            stats.paused_by = self.timeline().paused_by().map(u32::from);
        } else {
            stats.speed_percent = Speed::NORMAL.percent().into();
        }
        self.describe(now, stats);
    }

    pub fn describe_seat(&self, seat: Seat, stats: &mut PlayerStats) {
        let local = self.local();
        stats.local = local.seats.local().contains(seat);

        if let Some((peer, member)) = local.members.holder(seat) {
            stats.peer = Some(peer.into());
            stats.user_id = member.user_id;
            stats.seats = member.seats.bits();
            stats.ready = member.is_ready;
            stats.interrupted = member.health == Health::Interrupted;
            if !stats.local {
                self.describe_peer(peer, stats);
            }
        }
        if stats.local {
            stats.peer = local.id().map(u32::from);
            stats.user_id = local.common.config.user_id;
            stats.seats = local.seats.local().bits();
            stats.ready = local.is_ready;
            stats.nat = local.common.endpoint.own_candidates().map(|it| it.nat).unwrap_or_default();
        }
    }
}
