//! The role of a hub's guest. It reads the hub's history as a spectator would, but as soon as each frame
//! closes, and sends a log the other way.

mod connecting;
mod leading;
mod receiving;
mod sending;
mod snapshots;

use super::message_credit::MessageCredit;
use super::{HubRole, LocalPeer, Setup};
use crate::api::event::{End, EndReason, Ending, Event, Mismatch};
use crate::api::stats::{PathKind, PlayerStats, StallCause, Stats};
use crate::common::ids::{Frame, PeerId, Seats};
use crate::common::units::{Micros, RING_FRAMES, Time};
use crate::format::blob::Blob;
use crate::format::wire::Route;
use crate::format::wire::control::{ControlMessage, Goodbye};
use crate::format::wire::hub::{GuestStatus, Order};
use crate::format::wire::ticket::Ticket;
use crate::net::endpoint::{Incoming, LinkId};
use crate::net::link::{Activity, Arrival, Outgoing};
use crate::session::Sent;
use crate::session::admission::{Rejoin, TicketUpdater};
use crate::session::common::Common;
use crate::session::fetcher::FetchError;
use crate::session::lobby::{MessageCursor, MessageQueue};
use crate::session::stream::HistoryReceiver;
use leading::LeaderOrders;
use sending::OrderQueue;
use snapshots::SnapshotExchange;

/// What a guest has once the hub has admitted it.
struct HubLink {
    peer: PeerId,
    link: LinkId,
    /// The hub's token, which its tickets name.
    party: u64,
    /// How often the hub has told us where our stream begins. That is also the number of its log.
    streams: u32,
    is_interrupted: bool,
    /// It has said that it is waiting for input.
    is_waiting: bool,
    /// The match that is about to start, and when its frame 0 closes.
    start: Option<(u32, Time)>,
    /// The length of the history when the hub last sent all of it, and when its newest frame had closed.
    newest: Option<(u64, Time)>,

    /// What the hub has last been told.
    status: GuestStatus,
    has_fetched_ticket: bool,
    /// The last match that we have been in.
    match_number: u32,
}

pub struct Guest {
    local: LocalPeer,
    /// While we dial with a ticket.
    rejoin: Option<Rejoin>,
    has_rejoined: bool,
    hub: Option<HubLink>,
    tickets: TicketUpdater,
    orders: OrderQueue,
    leader_orders: LeaderOrders,
    outbox: MessageQueue,
    outbox_sent: MessageCursor,
    credit: MessageCredit,
    snapshots: SnapshotExchange,
}

impl Guest {
    /// `wanted` is how many open seats to ask the hub for.
    pub fn connect(now: Time, common: Common, setup: Setup, wanted: u8) -> Self {
        Self {
            local: LocalPeer::connect(now, common, setup, wanted),
            rejoin: None,
            has_rejoined: false,
            hub: None,
            tickets: TicketUpdater::default(),
            orders: OrderQueue::default(),
            leader_orders: LeaderOrders::default(),
            outbox: MessageQueue::new(),
            outbox_sent: MessageCursor::default(),
            credit: MessageCredit::default(),
            snapshots: SnapshotExchange::default(),
        }
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        self.tickets.ticket()
    }

    /// Our game has its ticket, which voids the one before.
    pub fn handle_ticket_fetched(&mut self, now: Time) {
        if let Some(hub) = &mut self.hub {
            hub.has_fetched_ticket = true;
        }
        self.settle(now);
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw_log(&mut self, bytes: &[u8]) -> bool {
        self.local.game.log.write_raw(bytes)
    }

    fn receiver(&mut self) -> &mut HistoryReceiver {
        self.local.game.frames.playback.receiver.as_mut().expect("the hub has admitted us")
    }

    /// Fails with why the session has to end.
    fn review(&mut self, now: Time, link: LinkId) -> Result<(), Ending> {
        self.feed(now);
        self.review_snapshots(now)?;
        let local = &mut self.local;
        let link_state = local.common.endpoint.link(link);
        let is_measured = link_state.is_measured(now);
        if !local.game.is_seated() || local.game.is_catching_up() {
            local.game.playout.measure(Some(link_state.usual_worst_round_trip()));
        }
        if local.game.has_caught_up() && (is_measured || local.game.is_seated()) {
            local.game.enter(now);
        }
        self.review_match(now);
        if self.local.game.is_malformed() {
            return Err(self.receiver().violation());
        }
        // The hub has to hear first that we are done with the last match, to tell which data we ask for.
        if self.is_in_lobby()
            && self
                .hub
                .as_ref()
                .is_some_and(|it| it.status.done_with == self.local.game.done_with())
        {
            self.local.sync_data(now, &|_| link).map_err(|(_, error)| match error {
                FetchError::TooLarge => self.local.own_ending(EndReason::DataTooLarge),
                FetchError::WrongContent => self.receiver().violation(),
            })?;
        }
        self.check_stream_end()
    }

    /// Follows the start of a match.
    fn review_match(&mut self, now: Time) {
        let Self { local, hub: Some(hub), .. } = self else { return };
        local.game.review(now, &mut local.common.output);
        let number = local.game.match_number();
        if std::mem::replace(&mut hub.match_number, number) != number {
            local.is_ready = local.common.config.auto_ready;

            self.orders = OrderQueue::default();
            if std::mem::take(&mut self.has_rejoined) {
                local.own_data.restore(local.seats.local(), local.common.output.data());
            }
        }
        if let Some((_, closes_at)) = hub.start.take_if(|(starting, _)| *starting == number)
            && local.game.is_in_match()
            && !local.game.playout.has_anchor()
        {
            local.game.playout.set_anchor(Frame::ZERO, closes_at);
            local.game.review(now, &mut local.common.output);
        }
    }

    /// Once the hub is gone, the game still gets the frames that are here, and a finish.
    fn check_stream_end(&mut self) -> Result<(), Ending> {
        let Some(ending) = self.receiver().ending() else { return Ok(()) };
        let frames = &self.local.game.frames;
        let has_more =
            frames.has_next() || frames.reader().closing().is_some_and(|it| it.broke_off.is_none());
        if self.local.game.is_in_match() && has_more && !self.local.game.awaits_repair() {
            Ok(())
        } else {
            Err(ending)
        }
    }

    /// Whether the hub counts us as between matches too, and so exchanges the next one's data with us.
    fn is_in_lobby(&self) -> bool {
        self.local.game.is_in_lobby() && self.hub.as_ref().is_some_and(|hub| hub.streams > 0)
    }

    fn check_hub(&mut self, now: Time) {
        let Self { local, hub: Some(hub), .. } = self else { return };
        let (config, link) = (&local.common.config, local.common.endpoint.link(hub.link).status());
        let is_interrupted = now - link.last_heard >= Micros::limit(config.interrupt_timeout);
        let timeout = Micros::limit(config.disconnect_timeout);
        if std::mem::replace(&mut hub.is_interrupted, is_interrupted) != is_interrupted {
            let event = if is_interrupted { Event::PeerInterrupted } else { Event::PeerResumed };
            local.notify(event(hub.peer.into()));
        }
        self.receiver().check_silence(now, timeout, &link);
    }
}

impl HubRole for Guest {
    fn local(&self) -> &LocalPeer {
        &self.local
    }

    fn local_mut(&mut self) -> &mut LocalPeer {
        &mut self.local
    }

    fn as_guest_mut(&mut self) -> Option<&mut Guest> {
        Some(self)
    }

    fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        self.dial_hub(now, seats, routes);
    }

    fn handle_incoming(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        self.dispatch(arrival, incoming);
        self.settle(arrival.now);
    }

    fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if self.local.common.endpoint.close_route(now, route).is_some() {
            self.receiver().give_up(EndReason::RouteClosed);
        } else if let Some(peer) = self.local.dialer.target_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
        self.settle(now);
    }

    fn run_timers(&mut self, now: Time) {
        let is_user_waiting =
            !self.local.game.is_seated() && !self.hub.as_ref().is_some_and(|it| it.status.is_set);
        self.local.common.restart_timers(now, is_user_waiting && self.local.is_ready);
        if !self.local.is_over() {
            self.check_connecting(now);
            self.check_hub(now);
            self.update_ticket(now);
            // No frame that the hub has closed is ever taken back, except by a finish.
            self.local.common.output.report_agreed(now, Frame::NEVER);
        }
        self.settle(now);
    }

    fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        let log = &self.local.game.log;
        let outgoing = Outgoing { inputs: Some(log.ring()), ..Outgoing::nothing(log.stored_at()) };
        self.local.common.endpoint.poll_transmit(now, &outgoing, out)
    }

    fn settle(&mut self, now: Time) {
        if let Some(link) = self.hub.as_ref().map(|hub| hub.link).filter(|_| !self.local.is_over())
        {
            match self.review(now, link) {
                Ok(()) => self.send_pending(now),
                Err(ending) => self.end(now, as_hub_ending(ending), None),
            }
        }
        if self.local.is_over() {
            self.local.continue_shutdown(now, self.has_undelivered());
        }
    }

    fn settle_tick(&mut self, now: Time) {
        self.settle(now);
    }

    fn order(&mut self, now: Time, order: Order) {
        self.orders.push(order);
        self.settle(now);
    }

    fn send_message(&mut self, now: Time, message: &[u8]) -> Sent {
        let Some(me) = self.local.id().filter(|_| self.hub.is_some()) else {
            return Sent::NotReady;
        };
        if !self.credit.spend(message) {
            return Sent::Full;
        }
        self.outbox.push(me, message);
        self.local.common.output.report_message(me, message);
        self.settle(now);
        Sent::Queued
    }

    fn handle_checksum(&mut self, frame: Frame, checksum: u32) {
        let game = &mut self.local.game;
        self.local.common.output.report_checksum(checksum);
        if game.is_seated() && game.frames.reader().buffered_frames() < RING_FRAMES {
            game.log.write_checksum(frame, checksum);
        }
    }

    fn wants_snapshot(&mut self, now: Time) -> bool {
        let next = self.local.game.frames.next();
        self.local.common.output.record().wants_snapshot(now, next)
            || self.requested_snapshot() == Some(next)
    }

    fn handle_snapshot(&mut self, now: Time, snapshot: &Blob) {
        self.offer_snapshot(snapshot);
        self.settle(now);
    }

    fn begin_shutdown(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        self.send_pending(now);
        let local = &mut self.local;
        // It is not known yet whether the hub that we have called has a seat.
        let is_calling = local.seats.local().is_empty() || local.leads() && self.hub.is_none();
        let is_about_the_hub = is_calling
            && ending.peer == Some(PeerId::HOST)
            && (local.seats.local().is_empty() || ending.reason != EndReason::Left);
        let ending =
            if is_about_the_hub { Ending::new(ending.reason, PeerId::HUB) } else { ending };
        let frames = local.game.timeline().length();
        let end = End {
            was_rejoining: self.rejoin.is_some(),
            ..local.common.explain(ending, mismatch, frames)
        };
        local.common.output.report_end(frames, Some(ending));
        local.begin_shutdown(now, end);
        if let Some(hub) = &self.hub {
            let log_size = local.game.log.ring().len();
            let goodbye =
                Goodbye { ending, match_number: hub.match_number, log_size, successor: None };
            let link = local.common.endpoint.link_mut(hub.link);
            link.send_control(now, &ControlMessage::Goodbye(goodbye));
            link.set_activity(now, Activity::Idle);
        }
    }

    fn has_undelivered(&self) -> bool {
        let receiver =
            self.local.game.frames.playback.receiver.as_ref().filter(|it| !it.has_sender_left());
        let log_size = self.local.game.log.ring().len();
        receiver
            .is_some_and(|it| !self.local.common.endpoint.link(it.link()).is_delivered(log_size))
    }

    fn describe(&self, now: Time, stats: &mut Stats) {
        let Some(hub) = &self.hub else { return };
        let local = &self.local;
        let (link, store) = (local.common.endpoint.link(hub.link), local.common.output.data());
        link.quality().add_to(stats);
        stats.match_data_done = match &local.game.frames.playback.receiver {
            Some(receiver) if !self.is_in_lobby() => receiver.match_progress(store, &link.status()),
            _ => local.data_sync.progress(local.host, store, |_| link.status()),
        };
        // A hub that is heard but closes no frames is waiting for other players.
        let is_silent = local.common.endpoint.is_silent(now, hub.link) || !hub.is_waiting;
        let cause = if is_silent { StallCause::Link } else { StallCause::KnockOn };
        stats.waiting_for = local.game.playout.is_stalled().then_some((hub.peer.into(), cause));
    }

    fn describe_peer(&self, peer: PeerId, stats: &mut PlayerStats) {
        // Everyone's input comes in the hub's frames.
        stats.slack_us = self.local.game.playout.slack().0;
        match &self.hub {
            Some(hub) if hub.peer == peer => {
                self.local.common.endpoint.describe_link(hub.link, stats);
                stats.interrupted = hub.is_interrupted;
            }
            _ => {
                stats.forwarded = true;
                stats.path = PathKind::Forwarded;
            }
        }
    }
}

/// A hub that has fallen silent is lost, for whichever reason.
fn as_hub_ending(ending: Ending) -> Ending {
    match ending.reason {
        EndReason::TimedOut | EndReason::RouteClosed => {
            Ending { reason: EndReason::HubLost, ..ending }
        }
        _ => ending,
    }
}
