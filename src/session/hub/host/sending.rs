//! Gives the links what the parts have for the guests.

use super::guest_link::GuestLink;
use super::window::burst_size;
use super::{HAS_HISTORY, Hub};
use crate::api::event::EndReason;
use crate::common::ids::PeerId;
use crate::common::units::{MAX_MESSAGE_SIZE, Micros, Time};
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::hub::HubMessage;
use crate::format::wire::payload::Stamp;
use crate::lockstep::history::HistoryFeed;
use crate::net::link::{Activity, LinkCommand};
use crate::session::Common;
use crate::session::hub::host::Phase;
use crate::session::hub::host::pace::Pace;
use crate::session::stream::{HistorySender, SenderAction};

/// Members and messages are queued only while less than this is on its way, so that what the match needs
/// never waits long behind them.
const CHAT_BACKLOG: u64 = 256;
/// While most guests have more than this of the messages yet to get, no sender earns credit.
const MESSAGE_BACKLOG: u64 = 4 * 1024;
/// A guest that has acknowledged nothing for this long is sent its backlog only now and then.
const STUCK_AFTER: Micros = Micros::from_ms(1000);

impl Hub {
    /// Puts what is new in the history on its way, to the guests and to our own game.
    pub(super) fn publish(&mut self, now: Time) {
        let length = self.history_mut().flush();
        let published = std::mem::replace(&mut self.published, length);
        if published == length {
            return;
        }
        let window = self.window.update(now, length);
        let burst_size = burst_size(window, self.sequencer.rate());
        for peer in self.guest_ids().iter() {
            let Common { endpoint, output, .. } = &mut self.local.common;
            let guest = &mut self.guests[peer];
            let link = endpoint.link_mut(guest.link);
            link.set_log_window(window, burst_size);
            let acked = link.feed_acked();
            if acked != guest.acked.0 || acked >= published {
                guest.acked = (acked, now);
            }
            if guest.awaits_stream {
                continue;
            } else if !output.history().expect(HAS_HISTORY).keeps(acked) {
                self.skip_ahead(now, peer, EndReason::HistoryLost);
            } else if now - guest.acked.1 < STUCK_AFTER {
                link.handle_minor_input(now);
            }
        }
        self.local.common.endpoint.schedule_bulk_after_input(now);
        // What a slow spectator lacks may just have been overwritten.
        if !self.history().keeps(0) {
            self.local.common.serve_spectators(now, &mut self.spectators);
        }
        self.feed_own_game(now);
    }

    /// Queues what the game and the guests have yet to be told.
    pub(super) fn send_pending(&mut self, now: Time) {
        self.publish(now);
        self.local.notify(self.spectators.poll_event());
        let is_relay_busy = self.is_relay_busy();
        let mut buffer = [0; MAX_MESSAGE_SIZE];
        for peer in self.guest_ids().iter() {
            if !is_relay_busy {
                self.guests[peer].credit.earn(now);
            }
            let activity = self.activity_for(now, peer);
            self.link_of_mut(peer).set_activity(now, activity);
            while self.link_of(peer).control().has_room_for(MAX_CONTROL_SIZE)
                && let Some(message) = self.poll_control(peer, &mut buffer)
            {
                self.link_of_mut(peer).queue_control(now, &message);
            }
        }
    }

    /// Tells the guests how their input fares, with the next frame.
    pub(super) fn send_feedback(&mut self, now: Time) {
        let closed = self.sequencer.next().back(1);
        for (peer, guest) in self.guests.iter_mut() {
            let link = self.local.common.endpoint.link_mut(guest.link);
            if link.control().has_room_for(MAX_CONTROL_SIZE)
                && let Some(feedback) = guest.feedback.poll(now, self.sequencer.queue(peer), closed)
            {
                link.piggyback_control(&ControlMessage::Hub(HubMessage::Feedback(feedback)));
            }
        }
    }

    /// Finds a start for a guest that has no stream.
    pub(super) fn start_stream(&mut self, now: Time, peer: PeerId) {
        let link = self.link_of(peer).status();
        if link.is_full {
            return;
        } else if !self.is_in_match() {
            let end = self.history_mut().flush();
            return self.open_stream(now, peer, end);
        }
        let (guest, history) =
            (&mut self.guests[peer], self.local.common.output.history().expect(HAS_HISTORY));
        // A game gives its state only as it steps, and the match may be waiting for this very guest.
        if self.sequencer.is_waiting()
            && guest.streams == 0
            && let Some(offset) = guest.sender.start_anywhere(history, guest.takes_snapshots)
        {
            return self.open_stream(now, peer, offset);
        }
        match guest.sender.poll(now, history, &link) {
            SenderAction::Command(LinkCommand::OpenHistory { bytes, .. }) => {
                self.open_stream(now, peer, bytes.start)
            }
            action => self.act_for_guest(now, peer, action),
        }
    }

    pub(super) fn act_for_guest(&mut self, now: Time, peer: PeerId, action: SenderAction) {
        if let Err(why) =
            self.local.common.act_for_history_reader(now, self.guests[peer].link, action)
        {
            self.remove_guest(now, peer, why);
        }
    }

    /// Restarts a guest's stream from a snapshot or, where there are none, removes it for this reason.
    pub(super) fn skip_ahead(&mut self, now: Time, peer: PeerId, otherwise: EndReason) {
        if !self.can_skip_ahead(peer) {
            return self.remove_guest(now, peer, otherwise);
        }
        self.link_of_mut(peer).stop_feed();
        let guest = &mut self.guests[peer];
        guest.sender = HistorySender::new(now, guest.link, true, HistoryFeed::Live);
        guest.awaits_stream = true;
    }

    pub(super) fn can_skip_ahead(&self, peer: PeerId) -> bool {
        self.history().serves_snapshot(self.guests[peer].takes_snapshots)
    }

    /// The history goes as input does: at once, and again until it is acknowledged.
    fn open_stream(&mut self, now: Time, peer: PeerId, offset: u64) {
        let window = self.window.update(now, self.published);
        let (match_number, received) =
            (self.sequencer.match_number(), self.sequencer.queue(peer).inbox.received());
        let guest = &mut self.guests[peer];
        guest.streams += 1;
        guest.awaits_stream = false;
        guest.match_number = match_number;
        guest.acked = (offset, now);
        guest.pace = Pace::new(now);
        let link = self.local.common.endpoint.link_mut(guest.link);
        link.queue_control(now, &ControlMessage::Hub(HubMessage::Stream { offset, match_number }));
        link.open_log(guest.streams, offset, window);
        link.acknowledge_log(received);
    }

    fn activity_for(&self, now: Time, peer: PeerId) -> Activity {
        let link = self.link_of(peer);
        if link.feed_acked() < self.published
            && now - self.guests[peer].acked.1 >= STUCK_AFTER
            && !self.guests[peer].awaits_stream
        {
            Activity::Streaming
        } else if self.sequencer.playing().contains(peer) {
            if self.phase == Phase::Playing && !self.sequencer.is_waiting() {
                Activity::Playing
            } else {
                Activity::Stalled
            }
        } else if link.is_measured(now) && !self.is_in_match() {
            Activity::Idle
        } else {
            Activity::Measuring
        }
    }

    /// Whether messages come faster than most guests can be sent them.
    pub(super) fn is_relay_busy(&self) -> bool {
        let is_behind =
            |guest: &&GuestLink| self.messages.backlog(guest.messages_sent) > MESSAGE_BACKLOG;
        2 * self.guests.values().filter(is_behind).count() > self.guests.len()
    }

    fn poll_control<'a>(
        &mut self,
        peer: PeerId,
        buffer: &'a mut [u8; MAX_MESSAGE_SIZE],
    ) -> Option<ControlMessage<'a>> {
        let control = self.link_of(peer).control();
        let backlog = control.queued() - control.acked();
        let leader = self.leader();
        let guest = &mut self.guests[peer];
        if let Some(first_tick) = guest.start.take() {
            return Some(ControlMessage::Hub(HubMessage::Start(
                guest.match_number,
                Stamp::at(first_tick),
            )));
        } else if let Some((frame, id)) = guest.repair_offer.take() {
            return Some(ControlMessage::RepairState(frame, id));
        } else if backlog >= CHAT_BACKLOG {
            return None;
        }
        let earned = guest.credit.earned();
        if std::mem::replace(&mut guest.credit_told, earned) != earned {
            return Some(ControlMessage::Credit(earned));
        } else if let Some(change) = self.local.members.poll_change(&mut guest.members_told) {
            return Some(ControlMessage::Hub(change));
        } else if let Some(leader) = leader.filter(|it| guest.leader_told.replace(*it) != leader) {
            return Some(ControlMessage::Hub(HubMessage::Leader(leader)));
        }
        let (from, message) = self.messages.take_except(peer, &mut guest.messages_sent, buffer)?;
        Some(ControlMessage::Hub(HubMessage::Relayed(from, message)))
    }
}
