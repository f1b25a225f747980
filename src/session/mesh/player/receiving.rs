//! Passes what a datagram brings to the part that it is for.

use super::Player;
use crate::api::event::{EndReason, Ending};
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::payload::OutOfBand;
use crate::format::wire::{Malformed, Route};
use crate::lockstep::delay::Timestamps;
use crate::net::endpoint::{Incoming, LinkId};
use crate::net::link::{Arrival, Delivery};
use crate::session::mesh::roster::{MemberStatus, RosterMessage};
use crate::session::stream::SenderAction;

impl Player {
    pub fn handle_incoming(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        let is_per_frame = match &incoming {
            Incoming::Delivery(_, delivery) => !delivery.has_control && !delivery.has_blob,
            Incoming::OutOfBand(_, OutOfBand::Forward { .. }) | Incoming::Refused(..) => true,
            _ => false,
        };
        let dispatch = |player: &mut Self| player.dispatch(arrival, incoming);
        if is_per_frame {
            self.act_per_frame(arrival.now, dispatch)
        } else {
            self.act(arrival.now, dispatch)
        }
    }

    fn dispatch(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        let now = arrival.now;
        let (link, handled) = match incoming {
            Incoming::Delivery(link, delivery) => {
                (link, self.handle_delivery(arrival, link, &delivery))
            }
            Incoming::OutOfBand(link, message) => {
                (link, self.handle_out_of_band(now, link, message))
            }
            Incoming::Violation(link) => (link, Err(Malformed)),
            Incoming::Caller(caller) => return self.handle_caller(now, caller),
            _ if self.is_over() => return,
            Incoming::Advised(_) => return,
            Incoming::Referred(leader) => return self.handle_referral(now, leader),
            Incoming::Refused(route, why) => return self.handle_we_refused(now, route, why),
            Incoming::RefusedBy(peer, why) => return self.handle_refused_by(now, peer, why),
            Incoming::Proven(pending) => return self.handle_proven(now, *pending),
        };
        if handled.is_err() {
            self.drop_link(now, link, EndReason::ProtocolViolation);
        }
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Some(link) = self.common.endpoint.close_route(now, route) {
            // A member that would be waited for is only silent.
            if !self.members.owner(link).is_some_and(|peer| self.roster.would_wait_for(peer)) {
                self.drop_link(now, link, EndReason::RouteClosed);
            }
        } else if let Some(peer) = self.dialer.target_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
    }

    fn drop_link(&mut self, now: Time, link: LinkId, why: EndReason) {
        match self.members.owner(link) {
            Some(peer) => self.distrust(now, peer, why),
            None => self.common.act_for_spectator(
                now,
                &mut self.spectators,
                link,
                SenderAction::Dismiss(why),
            ),
        }
    }

    fn handle_delivery(
        &mut self,
        arrival: Arrival,
        link: LinkId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let now = arrival.now;
        let Some(peer) = self.members.owner(link) else {
            return match self.rejoin_links.owner(link) {
                Some(member) => self.read_rejoin_link(now, member, link),
                None => self.common.read_spectators_control(now, &mut self.spectators, link),
            };
        };
        if !self.is_over() {
            self.common.output.notify(self.members.handle_heard(now, peer));
        }
        // What came before the link was a member's is still unread.
        let may_have_backlog = self.joins.is_some() && self.roster.view().learner().is_some()
            || self.roster.view().epoch == 0;
        if delivery.has_control || may_have_backlog {
            self.read_members_control(now, peer, link)?;
        }
        if let Some((receiver, (stream, chunk))) = self.history_receiver(peer).zip(delivery.stream)
        {
            receiver.handle_chunk(stream, chunk)?;
        }
        if self.members.link(peer) != Some(link) {
            return Ok(());
        }
        if delivery.has_blob
            && let Some(bytes) = self.common.endpoint.link_mut(link).bulk_mut().take_blob()
        {
            self.handle_blob(peer, bytes);
        }
        if self.runner.knows(peer) {
            self.handle_input(arrival, peer, link, delivery)
        } else {
            Ok(())
        }
    }

    fn handle_blob(&mut self, peer: PeerId, bytes: Vec<u8>) {
        if let Some(repair) = self.repair.as_mut().filter(|it| it.awaited_source() == Some(peer)) {
            repair.handle_blob(bytes);
        } else if self.roster.in_match()
            && let Some(receiver) = self.history_receiver(peer)
        {
            receiver.handle_blob(bytes);
        } else {
            self.data_sync.handle_blob(peer, bytes);
        }
    }

    fn handle_input(
        &mut self,
        arrival: Arrival,
        peer: PeerId,
        link: LinkId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let times =
            Timestamps { arrival, departure: delivery.departure, lost_since: delivery.lost_since };
        if let Some(ack) = self.runner.handle_datagram(peer, &times, delivery)? {
            self.common.endpoint.link_mut(link).bulk_mut().acknowledge_stream(ack);
        }
        // The same datagram may have closed the match that its chunk is of, or begun another.
        if !self.runner.logs().is_open(delivery.log_number) {
            return Ok(());
        }
        // Its acknowledgement may have made room.
        if self.runner.logs().is_log_behind() {
            self.send_log(arrival.now);
        }
        if let Some(report) = &delivery.report {
            self.runner.handle_report(peer, &times, report);
        }
        if let Some(log) = delivery.log {
            let link = self.common.endpoint.link_mut(link);
            let (received, event) = self.runner.handle_log(peer, &times, log, link.round_trip())?;
            link.acknowledge_log(received);
            self.common.output.notify(event);
        }
        Ok(())
    }

    fn read_members_control(
        &mut self,
        now: Time,
        peer: PeerId,
        link: LinkId,
    ) -> Result<(), Malformed> {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        // A message may remove its own sender.
        while self.members.owner(link).is_some()
            && let Some(message) = self.common.endpoint.link_mut(link).next_control(&mut buffer)?
        {
            self.handle_control(now, peer, link, message)?;
            // The next message may be about what this one has decided, such as a new match.
            self.apply_decisions(now);
        }
        Ok(())
    }

    fn handle_control(
        &mut self,
        now: Time,
        peer: PeerId,
        link: LinkId,
        message: ControlMessage<'_>,
    ) -> Result<(), Malformed> {
        let is_from_leader = peer == self.roster.view().leader;
        match message {
            ControlMessage::Goodbye(goodbye) => {
                self.common.endpoint.link_mut(link).send_by(now);
                self.members.handle_goodbye(now, peer, goodbye);
                self.roster.handle_goodbye(peer, goodbye.ending, goodbye.successor);
            }
            _ if self.members.link(peer).is_none() => {}
            ControlMessage::Message(message) => {
                self.messages.handle_message(peer, message)?;
                self.common.output.report_message(peer, message);
            }
            _ if self.is_over() => {}

            ControlMessage::Vote(vote) => {
                self.roster.handle_message(now, peer, &RosterMessage::Vote(vote))?
            }
            ControlMessage::View(view, starts_at) => {
                self.runner.expect_start(self.common.endpoint.link(link).to_local(starts_at, now));
                self.roster.handle_message(now, peer, &RosterMessage::View(view))?;
            }
            ControlMessage::Expel(reason) => self.roster.handle_expel(peer, reason),
            ControlMessage::DelayRequest(request) => {
                self.runner.delay_requests_mut().handle_delay_request(peer, request)
            }
            ControlMessage::Listed(_) => {}
            ControlMessage::Credit(read) => self.messages.handle_credit(peer, read),

            ControlMessage::Delivering if is_from_leader => self.phase.restart_timeout(now),
            ControlMessage::Ban(token) if is_from_leader => {
                if let Some(entry) = self.roster.entry_with_token(token) {
                    self.ban(entry.member.id());
                }
            }
            ControlMessage::HostCredentials(credentials) if is_from_leader => {
                self.credentials = credentials;
                self.common.endpoint.handshakes_mut().keys_mut().accept_rejoiners(&credentials);
            }
            ControlMessage::Address(token, route) if is_from_leader => {
                let entry =
                    self.roster.entry_with_token(token).filter(|entry| entry.gone.is_none());
                if let Some(guest) = entry.map(|entry| entry.member.id()) {
                    self.dialer.handle_address(guest, Some(route));
                    self.try_direct_path(now, guest);
                }
            }
            // It may have led until the view that another member has just passed on.
            ControlMessage::Delivering
            | ControlMessage::Ban(_)
            | ControlMessage::HostCredentials(_)
            | ControlMessage::Address(..)
                if self.roster.view().rules.migrate_host() => {}

            _ if self.handle_recovery_control(now, peer, link, &message)? => {}
            _ => {
                if let Some(command) = self.data_sync.handle_control(peer, &message, self.host())? {
                    self.common.endpoint.link_mut(link).execute(now, command);
                }
            }
        }
        Ok(())
    }

    fn handle_out_of_band(
        &mut self,
        now: Time,
        link: LinkId,
        message: OutOfBand<'_>,
    ) -> Result<(), Malformed> {
        let view = self.roster.view();
        match message {
            OutOfBand::Forward { peer, datagram } => self.forward(now, link, peer, datagram)?,
            _ if self.members.live().all(|(_, live)| live != link) => {}
            OutOfBand::Backfill { peer, epoch, chunk } => {
                let is_fenced = matches!(self.roster.status(peer), Some(MemberStatus::Fenced(_)));
                if is_fenced
                    && epoch == view.epoch
                    && !self.is_over()
                    && self.runner.logs().inbox(peer).is_some()
                {
                    let held = self.runner.handle_backfill(peer, chunk)?;
                    self.roster.handle_held(peer, held);
                    self.common.output.notify(self.runner.end_stall_if_relieved(now, peer));
                }
            }
            OutOfBand::CandidateList(_) | OutOfBand::Receipt(_) => {}
        }
        Ok(())
    }
}
