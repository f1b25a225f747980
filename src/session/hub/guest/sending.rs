//! Gives the link what the parts have for the hub.

use super::Guest;
use crate::common::units::{MAX_MESSAGE_SIZE, Time};
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::hub::{GuestStatus, HubMessage, Order};
use crate::lockstep::sequencer::LogNews;
use crate::net::link::Activity;

/// The game's orders that wait for room on the link. A newer one replaces an older of its kind.
#[derive(Default)]
pub struct OrderQueue([Option<Order>; 3]);

impl OrderQueue {
    pub fn push(&mut self, order: Order) {
        let kind = match order {
            Order::Pause | Order::Resume => 0,
            Order::Speed(_) => 1,
            Order::Finish(_) => 2,
        };
        self.0[kind] = Some(order);
    }

    fn pop(&mut self) -> Option<Order> {
        self.0.iter_mut().find_map(Option::take)
    }
}

impl Guest {
    /// Queues what the game and the hub have yet to be told.
    pub(super) fn send_pending(&mut self, now: Time) {
        let Some(link) = self.hub.as_ref().map(|hub| hub.link) else { return };
        let event = self.local.game.playout.poll_event(now);
        self.local.notify(event);
        self.send_log(now);
        let mut buffer = [0; MAX_MESSAGE_SIZE];
        while self.local.common.endpoint.link(link).control().has_room_for(MAX_CONTROL_SIZE)
            && let Some(message) = self.poll_control(now, &mut buffer)
        {
            self.local.common.endpoint.link_mut(link).queue_control(now, &message);
        }
    }

    fn send_log(&mut self, now: Time) {
        let Self { local, hub: Some(hub), .. } = self else { return };
        let (game, link) = (&mut local.game, local.common.endpoint.link_mut(hub.link));
        link.report_complete(game.frames.next().0);
        let activity = if game.is_seated() {
            if game.playout.is_stalled() { Activity::Stalled } else { Activity::Playing }
        } else if link.is_measured(now) && !game.is_catching_up() {
            Activity::Idle
        } else {
            Activity::Measuring
        };
        link.set_activity(now, activity);
        match game.log.take_news() {
            LogNews::None => return,
            // It can travel with the next sample, if one comes.
            LogNews::Checksum => return link.send_by(now + game.playout.rate().period() * 2),
            LogNews::Repeat => link.handle_minor_input(now),
            LogNews::Change => link.handle_new_input(now),
        }
        local.common.endpoint.schedule_bulk_after_input(now);
    }

    /// The order matters: the status may allow a start, which has to see our messages.
    fn poll_control<'a>(
        &mut self,
        now: Time,
        buffer: &'a mut [u8; MAX_MESSAGE_SIZE],
    ) -> Option<ControlMessage<'a>> {
        if self.outbox.backlog(self.outbox_sent) > 0 {
            let (_, message) = self.outbox.take(&mut self.outbox_sent, buffer)?;
            return Some(ControlMessage::Message(message));
        } else if let Some(order) = self.leader_orders.pop(buffer) {
            return Some(ControlMessage::Hub(HubMessage::Lead(order)));
        } else if let Some(order) = self.orders.pop() {
            return Some(ControlMessage::Hub(HubMessage::Order(
                self.local.game.match_number(),
                order,
            )));
        }
        self.snapshots.poll_offer().or_else(|| self.poll_status(now))
    }

    fn poll_status(&mut self, now: Time) -> Option<ControlMessage<'static>> {
        let is_in_lobby = self.is_in_lobby();
        let Self { local, hub: Some(hub), .. } = self else { return None };
        let status = GuestStatus {
            done_with: local.game.done_with(),
            is_ready: local.is_ready,
            is_set: is_in_lobby
                && local.is_ready
                && local.common.endpoint.link(hub.link).is_measured(now)
                && local.has_synced_data(),
            has_fetched_ticket: hub.has_fetched_ticket,
        };
        (std::mem::replace(&mut hub.status, status) != status)
            .then_some(ControlMessage::Hub(HubMessage::Status(status)))
    }
}
