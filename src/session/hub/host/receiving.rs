//! Passes what a datagram brings to the part that it is for.

use super::{BlobUse, HAS_HISTORY, Hub};
use crate::api::event::EndReason;
use crate::api::rules::Rule;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::Time;
use crate::format::blob::{BlobId, BlobKind};
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::hub::{HubMessage, Order};
use crate::format::wire::payload::LogChunk;
use crate::internals::Malformed;
use crate::net::endpoint::{Incoming, LinkId};
use crate::net::link::{Arrival, Delivery, LinkCommand};
use crate::session::hub::HubRole;
use crate::session::lobby::Host;
use crate::session::stream::SenderAction;

impl Hub {
    /// Most datagrams have only input, and take time that does not grow with the number of guests.
    pub(super) fn dispatch(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        let now = arrival.now;
        match incoming {
            Incoming::Delivery(link, delivery) => match self
                .handle_delivery(arrival, link, &delivery)
            {
                Ok(()) if !delivery.has_control && !delivery.has_blob && !self.local.is_over() => {
                    // Only input that a frame waits for can make it due.
                    if self.sequencer.is_waiting() {
                        self.close_frames(now);
                    }
                    return;
                }
                Ok(()) => {}
                Err(Malformed) => self.drop_link(now, link, EndReason::ProtocolViolation),
            },
            Incoming::Violation(link) | Incoming::OutOfBand(link, _) => {
                self.drop_link(now, link, EndReason::ProtocolViolation)
            }
            Incoming::Caller(caller) => return self.handle_caller(now, caller),
            _ if self.local.is_over() => {}
            Incoming::Refused(route, why) => return self.handle_we_refused(now, route, why),
            Incoming::RefusedBy(peer, why) => self.handle_refused_by(now, peer, why),
            Incoming::Proven(pending) => self.handle_proven(now, *pending),
            Incoming::Advised(_) | Incoming::Referred(_) => return,
        }
        self.settle(now);
    }

    pub(super) fn drop_link(&mut self, now: Time, link: LinkId, why: EndReason) {
        match self.owner(link) {
            Some(peer) if !self.local.is_over() => self.remove_guest(now, peer, why),
            Some(_) => {}
            None => self.local.common.act_for_spectator(
                now,
                &mut self.spectators,
                link,
                SenderAction::Dismiss(why),
            ),
        }
    }

    /// Reads what has come of a peer's log, as far as there is room.
    pub(super) fn read_log(&mut self, peer: PeerId) -> Result<(), Malformed> {
        self.sequencer
            .read_log(peer, &mut |frame, checksum| self.checksums.add(peer, frame, checksum))
    }

    fn owner(&self, link: LinkId) -> Option<PeerId> {
        self.guests.iter().find(|(_, guest)| guest.link == link).map(|(peer, _)| peer)
    }

    fn handle_delivery(
        &mut self,
        arrival: Arrival,
        link: LinkId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let now = arrival.now;
        let Some(peer) = self.owner(link) else {
            return self.local.common.read_spectators_control(now, &mut self.spectators, link);
        };
        if let Some(report) = delivery.report {
            self.guests[peer].pace.handle_progress(now, Frame(report.complete));
        }
        if let Some(log) = delivery.log {
            self.handle_log(arrival, peer, delivery.departure, log)?;
        }
        if delivery.has_blob
            && let Some(bytes) = self.link_of_mut(peer).bulk_mut().take_blob()
        {
            match self.snapshots.fetcher_from(peer) {
                Some(fetcher) => fetcher.handle_blob(bytes),
                None => self.local.data_sync.handle_blob(peer, bytes),
            }
        }
        let mut buffer = [0; MAX_CONTROL_SIZE];
        // A message may remove its own sender.
        while delivery.has_control
            && self.owner(link).is_some()
            && let Some(message) = self.link_of_mut(peer).next_control(&mut buffer)?
        {
            self.handle_control(now, peer, message)?;
        }
        Ok(())
    }

    fn handle_log(
        &mut self,
        arrival: Arrival,
        peer: PeerId,
        departure: Time,
        log: LogChunk<'_>,
    ) -> Result<(), Malformed> {
        let queue = self.sequencer.queue_mut(peer);
        let before = queue.frontier();
        queue.inbox.accept(log.chunk)?;
        let received = queue.inbox.received();
        self.link_of_mut(peer).acknowledge_log(received);
        self.read_log(peer)?;
        let frontier = self.sequencer.queue(peer).frontier();
        let guest = &mut self.guests[peer];
        if frontier > before {
            guest.input_at = arrival.now;
        }
        if let Some(age) = log.age.filter(|_| frontier > before && arrival.timed) {
            guest.feedback.add_transit(arrival.at - (departure - age));
            guest.slack = self.sequencer.closes_at(frontier.previous()) - arrival.at;
        }
        Ok(())
    }

    fn handle_control(
        &mut self,
        now: Time,
        peer: PeerId,
        message: ControlMessage<'_>,
    ) -> Result<(), Malformed> {
        if let ControlMessage::Offer(slot, id) = message
            && !self.vet_offer(now, peer, slot, id)
        {
            return Ok(());
        }
        let guest = &mut self.guests[peer];
        match message {
            ControlMessage::Goodbye(goodbye) => {
                guest.goodbye.get_or_insert((goodbye, now));
                self.link_of_mut(peer).send_by(now);
            }
            _ if self.local.is_over() => {}
            ControlMessage::Message(message) => {
                guest.credit.spend(message).then_some(()).ok_or(Malformed)?;
                self.messages.push(peer, message);
                self.local.handle_message(peer, message);
            }
            ControlMessage::Hub(HubMessage::Status(status)) => guest.status = status,
            ControlMessage::Hub(HubMessage::Order(match_number, order)) => {
                let rule = match order {
                    Order::Pause | Order::Resume => Some(Rule::Pause),
                    Order::Speed(_) => Some(Rule::Speed),
                    Order::Finish(_) => None,
                };
                rule.is_none_or(|rule| self.local.rules.has(rule))
                    .then_some(())
                    .ok_or(Malformed)?;
                if match_number == self.sequencer.match_number() {
                    self.handle_order(now, peer, order);
                }
            }
            ControlMessage::Hub(HubMessage::Lead(order)) => {
                self.handle_leader_order(now, peer, order)?;
            }
            ControlMessage::RepairState(frame, id)
                if self.snapshots.requested_of(peer).is_some() =>
            {
                // One beyond the server's limits counts as none.
                let id =
                    self.reserve(peer, BlobUse::Snapshot, id).map_or(BlobId::default(), |()| id);
                self.snapshots.handle_offer(now, peer, frame, id);
            }
            ControlMessage::RepairState(..) => {}
            ControlMessage::Fetch(Some(request)) if request.kind == BlobKind::Handover => {
                let state = std::mem::take(&mut guest.repair_state);
                let command = LinkCommand::serve(
                    Some(request),
                    Some(&state).filter(|it| it.id() == request.id),
                );
                self.link_of_mut(peer).execute(now, command);
            }
            // What it asks for may be of a stream that has been restarted since.
            ControlMessage::Fetch(Some(_)) if guest.awaits_stream => {}
            ControlMessage::Fetch(request) if !guest.is_in_lobby() => {
                let history = self.local.common.output.history().expect(HAS_HISTORY);
                let action = guest.sender.handle_fetch(request, history);
                self.act_for_guest(now, peer, action);
            }
            _ => {
                if let Some(command) =
                    self.local.data_sync.handle_control(peer, &message, Host::Us)?
                {
                    self.link_of_mut(peer).execute(now, command);
                }
            }
        }
        Ok(())
    }
}
