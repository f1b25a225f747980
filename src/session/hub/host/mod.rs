//! The role of a hub. It admits the guests, gives their logs to the sequencer, and sends all of them the
//! history that it writes of the frames. A guest that is late, slow or faulty harms only itself.

mod admission;
mod checksums;
mod ending;
mod frames;
mod guest_link;
mod lobby;
mod on_server;
mod own_game;
mod pace;
mod receiving;
mod sending;
mod snapshot_broker;
mod snapshots;
mod timeouts;
mod window;

use super::message_credit::MessageCredit;
use super::{HubRole, LocalPeer, Setup};
use crate::api::event::{EndReason, Ending, Mismatch};
use crate::api::stats::{MatchInfo, PlayerStats, StallCause, Stats};
use crate::common::ids::{Frame, PeerId, Peers, Seats};
use crate::common::table::Table;
use crate::common::units::{Speed, Time};
use crate::format::blob::Blob;
use crate::format::wire::Route;
use crate::format::wire::hub::Order;
use crate::lockstep::history::History;
use crate::lockstep::sequencer::Sequencer;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::Incoming;
use crate::net::link::{Arrival, Link, Outgoing};
use crate::session::Sent;
use crate::session::admission::{Bans, RefusalEventThrottle};
use crate::session::common::Common;
use crate::session::lobby::{Host, MessageQueue};
use crate::session::stream::Spectators;
use admission::DroppedGuest;
use checksums::ChecksumVerifier;
use guest_link::GuestLink;
use on_server::OnServer;
pub use on_server::{BlobUse, HubOperator};
use own_game::OwnGame;
use snapshot_broker::SnapshotBroker;
use window::SendWindow;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// With when it began, or the ready timeout was last restarted, and since when everyone is set.
    Lobby {
        since: Time,
        set_since: Option<Time>,
    },
    Playing,
    Paused,
    /// The last frame is closed, and the last checksums are on their way.
    Finishing {
        since: Time,
    },
}

pub struct Hub {
    local: LocalPeer,
    phase: Phase,
    /// When the timeouts are next checked. The timers also run for every frame.
    check_at: Time,
    on_server: Option<Box<OnServer>>,

    // Admission.
    guests: Table<PeerId, GuestLink>,
    /// Those who have been in this match, and whose seats nobody else has taken.
    dropped: Table<PeerId, DroppedGuest>,
    admitted: u32,
    bans: Bans,
    refusals: RefusalEventThrottle,
    spectators: Spectators,

    // The lobby.
    /// No match has been played since the lobby was last empty, so the next waits for every seat.
    is_first_match: bool,
    messages: MessageQueue,
    own_credit: MessageCredit,

    // The match.
    sequencer: Sequencer,
    own_game: OwnGame,
    checksums: ChecksumVerifier,
    snapshots: SnapshotBroker,
    /// The speed that has been asked for since the last frame.
    next_speed: Option<Speed>,
    /// How long the history was when the guests' links were last told.
    published: u64,
    window: SendWindow,
}

impl Hub {
    pub fn connect(now: Time, mut common: Common, setup: Setup) -> Self {
        common.output.record().serve_guests(&common.config);
        let mut local = LocalPeer::connect(now, common, setup, 0);
        let entropy = local.common.entropy.fork();
        let (config, seats) = (&local.common.config, local.seats.local());
        local.game.take_seats(config, seats);
        let mut sequencer = Sequencer::new(config, entropy);
        if let Some(me) = seats.holder() {
            sequencer.add_peer(me, seats);
        }
        let mut hub = Self {
            phase: Phase::Lobby { since: now, set_since: None },
            check_at: now,
            on_server: None,
            guests: Table::new(),
            dropped: Table::new(),
            admitted: 0,
            bans: Bans::default(),
            refusals: RefusalEventThrottle::default(),
            spectators: Spectators::new(config),
            is_first_match: true,
            messages: MessageQueue::new(),
            own_credit: MessageCredit::default(),
            sequencer,
            own_game: OwnGame::new(!seats.is_empty()),
            checksums: ChecksumVerifier::new(seats.holder().unwrap_or(PeerId::HUB)),
            snapshots: SnapshotBroker::new(config),
            next_speed: None,
            published: 0,
            window: SendWindow::default(),
            local,
        };
        hub.settle(now);
        hub
    }

    /// Whether its game steps the frames, as one with seats must.
    pub fn is_stepping(&self) -> bool {
        self.own_game.is_stepping
    }

    pub fn owes_spectators(&self) -> bool {
        self.local.common.owes_spectators(&self.spectators)
    }

    fn me(&self) -> PeerId {
        self.local.id().expect("a hub has an id")
    }

    pub fn is_in_match(&self) -> bool {
        !matches!(self.phase, Phase::Lobby { .. })
    }

    fn history(&self) -> &History {
        self.local.common.output.history().expect(HAS_HISTORY)
    }

    fn history_mut(&mut self) -> &mut History {
        self.local.common.output.history_mut().expect(HAS_HISTORY)
    }

    fn link_of(&self, guest: PeerId) -> &Link {
        self.local.common.endpoint.link(self.guests[guest].link)
    }

    fn link_of_mut(&mut self, guest: PeerId) -> &mut Link {
        self.local.common.endpoint.link_mut(self.guests[guest].link)
    }

    /// A copy, so that guests may be removed while it is gone through.
    fn guest_ids(&self) -> Peers {
        self.guests.iter().map(|(peer, _)| peer).collect()
    }
}

const HAS_HISTORY: &str = "a hub keeps a history";

impl HubRole for Hub {
    fn local(&self) -> &LocalPeer {
        &self.local
    }

    fn local_mut(&mut self) -> &mut LocalPeer {
        &mut self.local
    }

    fn as_hub(&self) -> Option<&Hub> {
        Some(self)
    }

    fn as_hub_mut(&mut self) -> Option<&mut Hub> {
        Some(self)
    }

    fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        let local = &mut self.local;
        if !local.is_over()
            && let Some(peer) = local.dialer.locate(seats, &routes, &local.seats)
        {
            local.common.dial(now, peer, local.identity().hello(seats, None), routes);
        }
    }

    fn handle_incoming(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        self.dispatch(arrival, incoming);
    }

    fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Some(link) = self.local.common.endpoint.close_route(now, route) {
            self.drop_link(now, link, EndReason::RouteClosed);
        } else if let Some(peer) = self.local.dialer.target_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
        self.settle(now);
    }

    fn run_timers(&mut self, now: Time) {
        if now < self.check_at {
            self.local.common.timers.postpone_to(self.check_at);
            return self.close_frames(now);
        }
        // Time in which this process did not run is no guest's lateness.
        for guest in self.guests.values_mut() {
            guest.input_at = now.min(guest.input_at + (now - self.check_at));
        }
        self.local.common.restart_timers(now, self.is_user_waiting(now));
        self.check_at = self.local.common.timers.due();
        if !self.local.is_over() {
            self.check_timeouts(now);
        }
        self.settle(now);
    }

    fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        let Common { endpoint, output, .. } = &mut self.local.common;
        let history = output.history().map(History::ring);
        let outgoing = Outgoing {
            inputs: history,
            history,
            stalled: self.sequencer.is_waiting(),
            ..Outgoing::nothing(self.sequencer.closed_at())
        };
        endpoint.poll_transmit(now, &outgoing, out)
    }

    fn settle(&mut self, now: Time) {
        if !self.local.is_over() && self.is_finished_on_server(now) {
            self.begin_shutdown(now, self.local.own_ending(EndReason::Left), None);
        }
        if !self.local.is_over() {
            self.review_guests(now);
            self.review_lobby(now);
            self.review_match(now);
        }
        if self.local.is_over() { self.continue_shutdown(now) } else { self.send_pending(now) }
    }

    fn prepare_tick(&mut self, now: Time) {
        self.own_game.is_stepping = true;
        self.close_frames(now);
        self.feed_own_game(now);
    }

    fn settle_tick(&mut self, now: Time) {
        self.read_own_log();
        self.close_frames(now);
        let event = self.local.game.playout.poll_event(now);
        self.local.notify(event);
    }

    fn order(&mut self, now: Time, order: Order) {
        self.handle_order(now, self.me(), order);
        self.settle(now);
    }

    fn send_message(&mut self, now: Time, message: &[u8]) -> Sent {
        if !self.is_relay_busy() {
            self.own_credit.earn(now);
        }
        if self.guests.len() == 0 {
            return Sent::NotReady;
        } else if !self.own_credit.spend(message) {
            return Sent::Full;
        }
        self.messages.push(self.me(), message);
        self.local.common.output.report_message(self.me(), message);
        self.settle(now);
        Sent::Queued
    }

    fn handle_checksum(&mut self, frame: Frame, checksum: u32) {
        if self.is_stepping() && self.is_in_match() {
            self.checksums.add(self.me(), frame, checksum);
        }
    }

    fn wants_snapshot(&mut self, _: Time) -> bool {
        self.snapshots.requested_of(self.me()) == Some(self.local.game.frames.next())
    }

    fn handle_snapshot(&mut self, now: Time, snapshot: &Blob) {
        if self.wants_snapshot(now) {
            self.complete_snapshot(now, Some(snapshot.clone()));
            self.settle(now);
        }
    }

    fn begin_shutdown(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        self.part_from_everyone(now, ending, mismatch);
    }

    fn has_undelivered(&self) -> bool {
        self.owes_guests() || self.owes_spectators()
    }

    fn timeline(&self) -> &Timeline {
        if self.is_stepping() { self.local.game.timeline() } else { self.sequencer.timeline() }
    }

    fn match_info(&self) -> Option<MatchInfo> {
        let buffered =
            if self.is_stepping() { self.local.game.frames.reader().buffered_frames() } else { 0 };
        self.timeline().info(self.checksums.verified(), buffered)
    }

    fn describe(&self, now: Time, stats: &mut Stats) {
        let Common { endpoint, output, .. } = &self.local.common;
        for guest in self.guests.values() {
            endpoint.link(guest.link).quality().add_to(stats);
        }
        stats.match_data_done = self
            .local
            .data_sync
            .progress(Host::Us, output.data(), |peer| self.link_of(peer).status());
        stats.peers_without_checksums = self.checksums.lacking().bits();
        let awaited = self
            .sequencer
            .late()
            .lowest()
            .filter(|_| self.phase == Phase::Playing && self.sequencer.is_waiting());
        stats.waiting_for = awaited.map(|peer| {
            let is_silent =
                self.guests.get(peer).is_some_and(|guest| endpoint.is_silent(now, guest.link));
            (peer.into(), if is_silent { StallCause::Link } else { StallCause::Game })
        });
    }

    fn describe_peer(&self, peer: PeerId, stats: &mut PlayerStats) {
        self.local.common.endpoint.describe_link(self.guests[peer].link, stats);
        stats.match_data_done = self.local.data_sync.progress_of(peer);
        stats.slack_us = self.guests[peer].slack.0;
    }
}
