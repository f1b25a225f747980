//! The game's calls that do not come every frame.

use super::Player;
use crate::api::error::Error;
use crate::api::event::{EndReason, Ending};
use crate::api::rules::Rule;
use crate::common::ids::{Frame, PeerId, Seat};
use crate::common::units::{Speed, Time};
use crate::format::wire::record::FrameOrder;
use crate::format::wire::ticket::Ticket;
use crate::net::link::{Link, OutgoingStream};
use crate::session::admission::nobody_to_kick;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::{Seating, Sent};

impl Player {
    pub fn add_player(&mut self, seat: Seat, seating: Seating) -> Result<(), Error> {
        self.seats.add(seat, seating)?;
        self.runner.delay_requests_mut().set_offline(self.seats.is_offline());
        Ok(())
    }

    pub fn allow_empty_seats(&mut self) {
        self.seats.allow_empty(true);
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        if !self.roster.our_vote().ready {
            self.phase.restart_timeout(now);
        }
        self.roster.set_ready(ready);
        if ready {
            if let PlayerPhase::Finishing { is_done, .. } = &mut self.phase {
                *is_done = true;
            }
            self.leave_last_frame();
        }
    }

    pub fn kick(&mut self, now: Time, seat: Seat) -> Result<(), Error> {
        // In a match, the seat's holder may have been cut already.
        let is_guest = |peer: &PeerId| {
            Some(*peer) != self.roster.me()
                && (self.members.contains(*peer) || self.roster.in_match())
        };
        let Some(guest) = self.roster.last_holder(seat).filter(is_guest) else {
            return Err(nobody_to_kick());
        };
        match self.phase {
            PlayerPhase::Over(_) => {}
            PlayerPhase::Playing | PlayerPhase::Finishing { .. }
                if self.roster.is_only_opponent(guest) =>
            {
                self.begin_shutdown(now, Ending::new(EndReason::Kicked, guest), None);
            }
            _ if self.roster.live().contains(guest) => self.roster.fence(guest, EndReason::Kicked),
            // It has been dropped, and is not to rejoin. Any member may come to lead, so all are told.
            _ => {
                if let Some(token) = self.ban(guest) {
                    self.peer_updates.announce_ban(token);
                }
            }
        }
        Ok(())
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        self.tickets.ticket()
    }

    /// Our game has its ticket, which voids the one before.
    pub fn handle_ticket_fetched(&mut self) {
        self.roster.declare_ticket_fetched();
    }

    pub fn set_paused(&mut self, now: Time, paused: bool) -> Result<Sent, Error> {
        let sent = self.order(paused.then_some(FrameOrder::Pause), Rule::Pause)?;
        if !paused && sent == Sent::Queued {
            let slowest =
                self.common.endpoint.feeding(OutgoingStream::Inputs).map(Link::round_trip).max();
            self.runner.resume(now, slowest.unwrap_or_default());
            self.send_log(now);
        }
        Ok(sent)
    }

    pub fn set_speed(&mut self, speed: Speed) -> Result<Sent, Error> {
        self.order(Some(FrameOrder::Speed(speed)), Rule::Speed)
    }

    fn order(&mut self, order: Option<FrameOrder>, rule: Rule) -> Result<Sent, Error> {
        if matches!(self.phase, PlayerPhase::Playing) {
            self.roster.view().rules.require(rule)?;
        }
        match (self.phase, order) {
            (PlayerPhase::Over(_), _) => Ok(Sent::Ended),

            (PlayerPhase::Playing, None) if self.has_seats_in_match() => Ok(Sent::Queued),
            (PlayerPhase::Playing, Some(order)) if self.runner.is_seated() => {
                self.runner.order(order);
                Ok(Sent::Queued)
            }
            _ => Ok(Sent::NotReady),
        }
    }

    /// A player that has rejoined has its seats back with its vote, though its input counts only from
    /// the next frame.
    fn has_seats_in_match(&self) -> bool {
        let entry = self.roster.me().and_then(|me| self.roster.view().entry(me));
        self.runner.is_seated() || entry.is_some_and(|it| it.former != 0 && !it.is_learner)
    }

    pub fn finish_match(&mut self, now: Time, last_frame: Frame) -> Result<(), Error> {
        // The history has the finish already.
        if !self.phase.is_catching_up() {
            self.runner.finish(last_frame)?;
            if self.runner.is_seated() {
                self.send_log(now);
            }
        }
        Ok(())
    }
}
