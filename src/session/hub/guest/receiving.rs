//! Passes what the hub's datagrams bring to the part that it is for.

use super::Guest;
use crate::api::config::Topology;
use crate::api::event::EndReason;
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::format::blob::BlobKind;
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::hub::HubMessage;
use crate::internals::Malformed;
use crate::net::endpoint::{Incoming, LinkId};
use crate::net::link::{Arrival, Delivery};
use crate::session::hub::HubRole;
use crate::session::lobby::Host;

impl Guest {
    pub(super) fn dispatch(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        let now = arrival.now;
        let (link, handled) = match incoming {
            Incoming::Delivery(link, delivery) => {
                (link, self.handle_delivery(arrival, link, &delivery))
            }
            Incoming::Violation(link) | Incoming::OutOfBand(link, _) => (link, Err(Malformed)),
            Incoming::Caller(caller) => return self.handle_caller(now, caller),
            _ if self.local.is_over() => return,
            Incoming::RefusedBy(peer, why) => return self.handle_refused_by(now, peer, why),
            Incoming::Proven(pending) => return self.handle_proven(now, *pending),
            Incoming::Refused(route, why) => {
                return self.local.dialer.handle_we_refused(&route, why);
            }
            Incoming::Advised(_) | Incoming::Referred(_) => return,
        };
        if handled.is_err() {
            self.local.common.endpoint.link_mut(link).distrust();
            self.receiver().give_up(EndReason::ProtocolViolation);
        }
    }

    /// Gives the game what has been received, and tells its playout when the hub closed the newest frame.
    pub(super) fn feed(&mut self, now: Time) {
        let Self { local, hub: Some(hub), .. } = self else { return };
        let game = &mut local.game;
        let _ = game.frames.playback.feed();
        if !game.is_in_match() {
            game.review(now, &mut local.common.output);
        }
        let (reader, receiver) = (game.frames.reader(), game.frames.playback.receiver.as_ref());
        let is_all_here =
            |size| receiver.is_some_and(|it| it.is_drained() && it.received() == size);
        if game.is_in_match()
            && game.frames.playback.player.is_in_match()
            && reader.closing().is_none()
            && let Some((_, closed_at)) = hub.newest.take_if(|(size, _)| is_all_here(*size))
            && game.frames.received() > Frame::ZERO
        {
            game.playout.set_anchor(game.frames.received().previous(), closed_at);
        }
    }

    fn handle_delivery(
        &mut self,
        arrival: Arrival,
        link: LinkId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        while delivery.has_control
            && let Some(message) =
                self.local.common.endpoint.link_mut(link).next_control(&mut buffer)?
        {
            self.handle_control(arrival.now, link, message)?;
        }
        let is_in_lobby = self.is_in_lobby();
        let Self { local, hub: Some(hub), .. } = self else { return Ok(()) };
        let link = local.common.endpoint.link_mut(link);
        let receiver =
            local.game.frames.playback.receiver.as_mut().expect("the hub has admitted us");
        local.game.log.handle_ack(link.feed_acked());
        hub.is_waiting = delivery.stalled.unwrap_or(hub.is_waiting);
        match link.bulk_mut().take_blob() {
            Some(bytes) if is_in_lobby => local.data_sync.handle_blob(hub.peer, bytes),
            Some(bytes) => receiver.handle_blob(bytes),
            None => {}
        }
        // The same datagram may have restarted the stream that its chunk is of.
        let Some(log) = delivery.log.filter(|_| delivery.log_number == hub.streams) else {
            return Ok(());
        };
        let before = receiver.received();
        let end = receiver.handle_live_chunk(log.chunk)?;
        link.acknowledge_log(receiver.received());
        if let Some(age) = log.age.filter(|_| end > before) {
            hub.newest = Some((end, delivery.departure - age));
        }
        if !self.local.is_over() {
            self.measure_arrival(arrival);
        }
        Ok(())
    }

    fn measure_arrival(&mut self, arrival: Arrival) {
        let was_playing = self.local.game.is_seated() && !self.local.game.is_catching_up();
        let before = self.local.game.frames.received();
        self.feed(arrival.now);
        self.review_match(arrival.now);
        let game = &mut self.local.game;
        if arrival.timed && was_playing {
            game.playout.handle_arrival(arrival.at, before..game.frames.received());
        }
    }

    fn handle_control(
        &mut self,
        now: Time,
        link: LinkId,
        message: ControlMessage<'_>,
    ) -> Result<(), Malformed> {
        let local = &mut self.local;
        match message {
            ControlMessage::Goodbye(_) => {
                local.common.endpoint.link_mut(link).send_by(now);
                self.receiver().handle_control(&message)?;
            }
            ControlMessage::Expel(reason) => {
                self.receiver().give_up(reason);
                self.end(now, self.local.own_ending(reason), None);
            }
            ControlMessage::Hub(HubMessage::Relayed(from, message)) => {
                local.handle_message(from, message)
            }
            _ if local.is_over() => {}
            ControlMessage::Hub(message) => self.handle_hub_message(now, message)?,
            ControlMessage::Credit(earned) => self.credit.handle_credit(earned),
            ControlMessage::Delivering => {}
            ControlMessage::RepairState(frame, id) => self.snapshots.handle_repair(frame, id),
            ControlMessage::Fetch(Some(request)) if request.kind == BlobKind::Snapshot => {
                local
                    .common
                    .endpoint
                    .link_mut(link)
                    .execute(now, self.snapshots.handle_fetch(request));
            }
            _ => {
                let Host::Peer(hub) = local.host else { unreachable!("a guest is no hub") };
                if let Some(command) = local.data_sync.handle_control(hub, &message, local.host)? {
                    local.common.endpoint.link_mut(link).execute(now, command);
                }
            }
        }
        Ok(())
    }

    fn handle_hub_message(&mut self, now: Time, message: HubMessage<'_>) -> Result<(), Malformed> {
        let Self { local, hub: Some(hub), .. } = self else { return Ok(()) };
        let link = local.common.endpoint.link_mut(hub.link);
        match message {
            HubMessage::Stream { offset, match_number } => {
                hub.streams = hub.streams.checked_add(1).ok_or(Malformed)?;
                hub.newest = None;
                if hub.streams == 1 {
                    link.open_log(hub.streams, 0, local.game.log.ring().capacity());
                } else {
                    link.renumber_log(hub.streams);
                }
                link.acknowledge_log(offset);
                local.game.restart_stream(now, match_number);
                self.receiver().start_at(offset);
            }
            HubMessage::Member(peer, state) => local.update_member(peer, state),
            HubMessage::Gone(peer, reason) => {
                let event = local.members.remove(peer, reason);
                local.notify(event);
            }
            HubMessage::Start(number, closes_at) => {
                hub.start = Some((number, link.to_local(closes_at, now)))
            }
            HubMessage::Feedback(feedback) => {
                local.game.log.handle_feedback(&feedback);
                if let Some(transit) = feedback.input_transit.filter(|_| local.game.is_seated()) {
                    local.game.playout.handle_input_transit(transit);
                }
            }
            HubMessage::Leader(peer) if local.common.config.topology == Topology::Server => {
                self.handle_leader(peer);
            }
            HubMessage::AtLimit(limit) => local.common.server_refusal = Some(limit),
            HubMessage::Relayed(..)
            | HubMessage::Status(_)
            | HubMessage::Order(..)
            | HubMessage::Leader(_)
            | HubMessage::Lead(_) => {
                return Err(Malformed);
            }
        }
        Ok(())
    }
}
