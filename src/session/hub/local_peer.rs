//! What a hub and a guest both have.

use super::game::LocalGame;
use super::members::Members;
use crate::api::event::{End, EndReason, Ending, Event};
use crate::api::rules::Rules;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::Time;
use crate::format::wire::hub::MemberState;
use crate::lockstep::delay::DelayRequests;
use crate::lockstep::input::Sampler;
use crate::net::endpoint::LinkId;
use crate::session::admission::{Dialer, Identity, SeatPlan};
use crate::session::common::Common;
use crate::session::fetcher::FetchError;
use crate::session::lobby::{DataSync, Host, MessageInbox, OwnData};
use crate::session::shutdown::Shutdown;

/// What a game has set before it connects.
pub struct Setup {
    pub seats: SeatPlan,
    pub own_data: OwnData,
    pub sampler: Sampler,
    pub requests: DelayRequests,
    pub prediction_window: u32,
    pub is_ready: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leader {
    /// The hub itself leads, or has yet to say who does.
    Hub,
    Us,
    Peer(PeerId),
}

pub struct LocalPeer {
    pub common: Common,
    pub seats: SeatPlan,
    pub(super) dialer: Dialer,
    /// Since when it has been waiting for its first links.
    pub(super) connecting_since: Option<Time>,
    pub(super) shutdown: Option<Shutdown>,
    /// Who the hub is, and what it allows.
    pub(super) host: Host,
    /// On a guest of the server's hub: who makes the host-only calls.
    pub(super) leader: Leader,
    pub(super) rules: Rules,
    pub(super) members: Members,
    pub(super) is_ready: bool,
    pub(super) messages: MessageInbox,
    pub(super) own_data: OwnData,
    pub(super) data_sync: DataSync,
    pub game: LocalGame,
    /// The match and the frame of the game's last checksum.
    pub(super) last_checksum: Option<(u32, Frame)>,
}

impl LocalPeer {
    /// `wanted` is how many open seats to ask the hub for.
    pub(super) fn connect(now: Time, mut common: Common, mut setup: Setup, wanted: u8) -> Self {
        common.timers.wake(now);
        let (config, is_hub) = (&common.config, setup.seats.is_hub());
        setup.seats.connect(wanted);
        let mut game = LocalGame::new(config, !is_hub, setup.sampler, setup.requests);
        game.set_prediction_window(setup.prediction_window);
        game.playout.schedule.pacer.restart(now);
        Self {
            seats: setup.seats,
            dialer: Dialer::new(config),
            connecting_since: Some(now),
            shutdown: None,
            host: if is_hub { Host::Us } else { Host::Peer(PeerId::HOST) },
            leader: Leader::Hub,
            rules: Rules::of(config),
            members: Members::new(),
            is_ready: setup.is_ready,
            messages: MessageInbox::new(),
            own_data: setup.own_data,
            data_sync: DataSync::new(config.max_data_size),
            game,
            last_checksum: None,
            common,
        }
    }

    /// `None` for a guest that has no seats yet.
    pub(super) fn id(&self) -> Option<PeerId> {
        self.seats.local().holder().or((self.host == Host::Us).then_some(PeerId::HUB))
    }

    /// Whether it is the guest that leads on the server's hub.
    pub fn leads(&self) -> bool {
        self.leader == Leader::Us
    }

    pub(super) fn identity(&self) -> Identity<'_> {
        Identity {
            config: &self.common.config,
            token: self.common.endpoint.handshakes().token(),
            plan: &self.seats,
            delay_limits: self.game.playout.requests.limits(),
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.shutdown.is_some()
    }

    pub(super) fn own_ending(&self, reason: EndReason) -> Ending {
        Ending { reason, peer: self.seats.local().holder() }
    }

    pub(super) fn notify(&mut self, event: impl Into<Option<Event>>) {
        self.common.output.notify(event);
    }

    pub(super) fn update_member(&mut self, peer: PeerId, state: MemberState) {
        let events = self.members.update(peer, state);
        if Some(peer) != self.id() {
            for event in events {
                self.notify(event);
            }
        }
    }

    /// Gives our game another peer's message.
    pub(super) fn handle_message(&mut self, from: PeerId, message: &[u8]) {
        self.messages.push(from, message);
        self.common.output.report_message(from, message);
    }

    /// Between matches: moves the next one's data along. Fails with a peer that no more can be taken from.
    pub(super) fn sync_data(
        &mut self,
        now: Time,
        link_to: &dyn Fn(PeerId) -> LinkId,
    ) -> Result<(), (PeerId, FetchError)> {
        let own = &|slot| self.own_data.get(slot, self.seats.local(), self.host);
        self.common.sync_data(now, &mut self.data_sync, (self.host, own), link_to)
    }

    pub(super) fn has_synced_data(&self) -> bool {
        let own = &|slot| self.own_data.get(slot, self.seats.local(), self.host);
        self.data_sync.is_settled(self.host, own, self.common.output.data())
    }

    /// The session is over, and this many frames of its match count.
    pub(super) fn begin_shutdown(&mut self, now: Time, end: End) {
        self.shutdown = Some(Shutdown::begin(now, end, false));
        self.game.stop(now);
        self.common.hang_up(now);
    }

    /// Tells the game of the end, unless it `waits` for the goodbye to be delivered.
    pub(super) fn continue_shutdown(&mut self, now: Time, waits: bool) {
        self.shutdown =
            self.shutdown.map(|shutdown| self.common.continue_shutdown(now, shutdown, waits));
    }
}
