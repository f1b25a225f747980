//! The role of a session that plays in a mesh.
//!
//! It owns the parts, passes messages to them and carries out what they decide. Each entry point goes
//! through [`Player::act`], [`Player::act_per_frame`] or [`Player::run_timers`], which then *settle*:
//! they apply every decision that is due, and queue what the peers have yet to be told.

use std::mem::discriminant;

use crate::api::event::{Event, State};
use crate::common::ids::{PeerId, Peers, Seats};
use crate::common::units::Time;
use crate::format::wire::credentials::HostCredentials;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::Endpoint;
use crate::net::link::{Link, LinkStatus};
use crate::session::admission::{
    Bans, Dialer, RefusalEventThrottle, Rejoin, SeatPlan, TicketUpdater,
};
use crate::session::common::Common;
use crate::session::lobby::{DataSync, Host, Messages, OwnData};
use crate::session::mesh::members::MemberLinks;
use crate::session::mesh::peer_updates::PendingPeerUpdates;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::mesh::recovery::{CatchUp, JoinCoordinator, RejoinLinks, Repair};
use crate::session::mesh::roster::Roster;
use crate::session::mesh::runner::MatchRunner;
use crate::session::stream::{Spectators, StreamPlayer};
mod calls;
mod connecting;
mod decisions;
mod ending;
mod forwarding;
mod lobby;
mod receiving;
mod recovery;
mod sending;
mod stats;
mod ticks;

pub struct Player {
    pub common: Common,
    phase: PlayerPhase,

    // Admission.
    seats: SeatPlan,
    dialer: Dialer,
    /// While we dial with a ticket.
    rejoin: Option<Rejoin>,
    rejoin_links: RejoinLinks,
    bans: Bans,
    refusals: RefusalEventThrottle,
    tickets: TicketUpdater,
    /// The host's, which are ours to use if we take over.
    credentials: HostCredentials,

    // The members.
    roster: Roster,
    members: MemberLinks,
    peer_updates: PendingPeerUpdates,

    // The lobby.
    messages: Messages,
    own_data: OwnData,
    data_sync: DataSync,

    // The match. The last three are there only while one needs them.
    runner: MatchRunner,
    spectators: Spectators,
    joins: Option<Box<JoinCoordinator>>,
    repair: Option<Box<Repair>>,
    catch_up: Option<Box<CatchUp>>,
}

impl Player {
    pub fn new(common: Common) -> Self {
        let config = &common.config;
        Self {
            phase: PlayerPhase::Created,
            seats: SeatPlan::new(config),
            dialer: Dialer::new(config),
            rejoin: None,
            rejoin_links: RejoinLinks::default(),
            bans: Bans::default(),
            refusals: RefusalEventThrottle::default(),
            tickets: TicketUpdater::default(),
            credentials: HostCredentials::default(),
            roster: Roster::new(Seats::first(config.player_count), config.auto_ready),
            members: MemberLinks::new(config),
            peer_updates: PendingPeerUpdates::new(),
            messages: Messages::new(),
            own_data: OwnData::default(),
            data_sync: DataSync::new(config.max_data_size),
            runner: MatchRunner::new(config),
            spectators: Spectators::new(config),
            joins: None,
            repair: None,
            catch_up: None,
            common,
        }
    }

    /// Makes a call, and settles.
    pub fn act<R>(&mut self, now: Time, call: impl FnOnce(&mut Self) -> R) -> R {
        let result = call(self);
        self.settle(now);
        result
    }

    /// Makes one of the calls that come every frame. It settles unless all that the call can have
    /// changed is the input.
    pub fn act_per_frame<R>(&mut self, now: Time, call: impl FnOnce(&mut Self) -> R) -> R {
        let summary = |player: &Self| (discriminant(&player.phase), player.runner.is_stalled());
        let before = summary(self);
        let result = call(self);
        let is_routine = summary(self) == before
            && !self.runner.logs().has_events()
            && !self.is_catching_up()
            && !self.is_over()
            && !self.owes_repair_state()
            && self.roster.is_stable();
        if !is_routine {
            self.settle(now);
        }
        result
    }

    pub fn run_timers(&mut self, now: Time) {
        self.common.restart_timers(now, self.is_user_waiting(now));
        if !self.is_over() {
            self.check_timers(now);
        }
        let is_routine = !self.review_members(now)
            && self.phase.is_playing()
            && self.joins.is_none()
            && self.repair.is_none()
            && self.roster.is_stable();
        if is_routine {
            self.send_pending(now);
        } else {
            self.settle(now);
            self.backfill_logs(now);
        }
    }

    fn settle(&mut self, now: Time) {
        if matches!(self.phase, PlayerPhase::Created) {
            return;
        }
        self.apply_decisions(now);
        self.review_members(now);
        loop {
            self.apply_decisions(now);
            if self.is_over() {
                return self.continue_shutdown(now, true);
            }
            let has_changed = self.review_finish(now)
                || self.review_repair(now)
                || self.review_joins(now)
                || self.review_data(now)
                || self.review_readiness(now);
            if !has_changed {
                self.send_pending(now);
                return self.serve_learner(now);
            }
        }
    }

    fn check_timers(&mut self, now: Time) {
        let Common { endpoint, output, .. } = &mut self.common;
        while let Some(peer) =
            self.members.poll_interruption(now, |it| endpoint.link(it).last_heard())
        {
            output.notify(Event::PeerInterrupted(peer.into()));
            self.runner.handle_interruption();
        }
        output.notify(self.runner.run_timers(now));
        self.update_record(now);
        self.serve_spectators(now);
        self.common.output.report_history_limits(self.roster.me());
        if let Some((peer, why)) = self.common.endpoint.run_timers(now) {
            self.handle_refused_by(now, peer, why);
        }
        self.check_data_flow(now);
        self.check_connect_timeouts(now);
        self.report_catch_up(now);
    }

    /// Whether the way into a match depends on nothing but our timers, which then run more often.
    fn is_user_waiting(&self, now: Time) -> bool {
        let (view, vote) = (self.roster.view(), self.roster.our_vote());
        view.rules.admit_joiners() && view.learner().is_some()
            || matches!(self.state(), State::Connecting | State::Lobby)
                && (!vote.set && (vote.ready || self.roster.in_match())
                    || !self.seats.awaited().is_empty()
                    || !self.are_links_measured(now))
    }

    pub fn state(&self) -> State {
        match &self.phase {
            PlayerPhase::Created => State::Created,
            PlayerPhase::Connecting { .. } => State::Connecting,
            PlayerPhase::Lobby { .. } | PlayerPhase::LastFrame { .. } => State::Lobby,
            PlayerPhase::CatchingUp if self.timeline().opening().is_none() => State::Lobby,
            PlayerPhase::CatchingUp | PlayerPhase::Playing | PlayerPhase::Finishing { .. } => {
                State::Running
            }
            PlayerPhase::Over(shutdown) => shutdown.state(),
        }
    }

    pub fn is_unconnected(&self) -> bool {
        matches!(self.phase, PlayerPhase::Created)
    }

    fn is_over(&self) -> bool {
        matches!(self.phase, PlayerPhase::Over(_))
    }

    pub fn seats(&self) -> &SeatPlan {
        &self.seats
    }

    pub fn runner(&self) -> &MatchRunner {
        &self.runner
    }

    pub fn runner_mut(&mut self) -> &mut MatchRunner {
        &mut self.runner
    }

    /// The roster says who hosts. Before there is one, that is whoever has added seat 0.
    fn host(&self) -> Host {
        let me = self.roster.me().or(self.seats.local().holder());
        let host = self.roster.host();
        if me == Some(host) || self.seats.is_hub() { Host::Us } else { Host::Peer(host) }
    }

    pub fn is_host(&self) -> bool {
        self.host() == Host::Us
    }

    /// The history's while we catch up, and otherwise the logs'.
    pub fn timeline(&self) -> &Timeline {
        self.history_player().map_or(self.runner.logs().timeline(), StreamPlayer::timeline)
    }

    /// What the game steps while it catches up.
    fn history_player(&self) -> Option<&StreamPlayer> {
        self.catch_up.as_ref().map(|catch_up| &catch_up.playback.player)
    }

    /// Whether the game shows only confirmed frames for now, whatever its config.
    pub fn is_catching_up(&self) -> bool {
        self.phase.is_catching_up() || self.runner.is_joining()
    }

    fn live_links(&self) -> impl Iterator<Item = &Link> {
        self.members.live().map(|(_, link)| self.common.endpoint.link(link))
    }

    /// The live members that we have not heard for a while, or whose routes are closed.
    fn silent_members(&self, now: Time) -> Peers {
        self.members.silent(now, |link| self.common.endpoint.link(link).last_heard())
    }

    fn are_links_measured(&self, now: Time) -> bool {
        self.live_links().all(|link| link.is_measured(now))
    }
}

/// Gives the status of each live member's link.
fn links_by_peer<'a>(
    members: &'a MemberLinks,
    endpoint: &'a Endpoint,
) -> impl Fn(PeerId) -> Option<LinkStatus> {
    |peer| members.link(peer).map(|link| endpoint.link(link).status())
}
