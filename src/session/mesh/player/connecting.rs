//! Dialling peers and answering callers, until each has a link.

use super::Player;
use crate::Config;
use crate::api::event::{Denial, EndReason, Ending, Event, Mismatch};
use crate::api::rules::{Rule, Rules};
use crate::common::ids::{PeerId, Peers, Seat, Seats};
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::control::ControlMessage;
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::handshake::{Hello, PeerInfo};
use crate::format::wire::roster::{Member, MemberEntry};
use crate::format::wire::ticket::{Claim, Ticket};
use crate::lockstep::delay::DelayRequests;
use crate::lockstep::input::Sampler;
use crate::lockstep::prediction::Predictor;
use crate::net::endpoint::keys::token_of;
use crate::net::endpoint::{Caller, LinkId, PendingLink, Verdict};
use crate::session::admission::{
    Admission, AdmissionContext, Admitted, Dialer, Identity, Presence, Rejoin, TicketStatus,
};
use crate::session::common::Common;
use crate::session::hub::Setup;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::mesh::recovery::Joiner;
use crate::session::mesh::roster::{MemberStatus, Roster};

impl Player {
    pub(super) fn identity(&self) -> Identity<'_> {
        Identity {
            config: &self.common.config,
            token: self.common.endpoint.handshakes().token(),
            plan: &self.seats,
            delay_limits: self.runner.delay_requests().limits(),
        }
    }

    pub(super) fn hello(&self, your_seats: Seats) -> Hello {
        self.identity().hello(your_seats, self.rejoin.as_ref())
    }

    /// Us, as a member.
    pub(super) fn me(&self) -> Member {
        let Identity { config, token, plan, .. } = self.identity();
        Member { seats: plan.local(), token, user_id: config.user_id }
    }

    /// In place of `connect`, in a topology that has a hub: gives up all that the game has set so far.
    pub fn take_setup(&mut self) -> (Common, Setup) {
        let config = &self.common.config;
        let setup = Setup {
            seats: self.seats.clone(),
            own_data: std::mem::take(&mut self.own_data),
            sampler: std::mem::replace(self.runner.sampler(), Sampler::new(0, 0)),
            requests: std::mem::replace(
                self.runner.delay_requests_mut(),
                DelayRequests::new(config),
            ),
            prediction_window: self.runner.predictor().map_or(0, Predictor::window),
            is_ready: self.roster.our_vote().ready,
        };
        (self.common.take(), setup)
    }

    /// `wanted` is how many open seats to ask the host for.
    pub fn connect(&mut self, now: Time, wanted: u8) {
        self.phase = PlayerPhase::Connecting { since: now };
        self.seats.connect(wanted);
        self.runner.start_ticking(now);
        if self.is_host() {
            self.roster.create(now, self.me(), Rules::of(&self.common.config));
            self.runner.take_seats(self.seats.local());
        }
        self.common.timers.wake(now);
    }

    /// It has yet to reach a host, and becomes one itself.
    pub fn become_host(&mut self, now: Time) {
        self.seats.become_host();
        self.dialer = Dialer::new(&self.common.config);
        self.connect(now, 0);
    }

    /// In place of `connect`. A ticket for the external transport has no routes: the game dials.
    pub fn rejoin(&mut self, now: Time, ticket: &Ticket) {
        let routes: Vec<Route> = ticket.routes.into_iter().flatten().collect();
        if let Some(secret) = &ticket.room_secret {
            self.common.endpoint.handshakes_mut().keys_mut().present(secret);
        }
        self.rejoin = Some(Rejoin::new(ticket.claim, routes.len() > 1));
        self.connect(now, ticket.claim.seats.len() as u8);
        self.dial(now, Seats::one(Seat::HOSTS), routes);
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        if !self.is_over()
            && let Some(peer) = self.dialer.locate(seats, &routes, &self.seats)
        {
            // One that asks for seats takes them from whoever leads, whichever seats that has.
            let theirs = if self.seats.local().is_empty() { Seats::NONE } else { seats };
            self.common.dial(now, peer, self.hello(theirs), routes);
        }
    }

    pub(super) fn redial_host(&mut self, now: Time) {
        let hello = self.hello(Seats::NONE);
        self.common.endpoint.handshakes_mut().redial(PeerId::HOST, hello);
        self.common.timers.wake(now);
    }

    /// Takes on the host's settings, while it has yet to admit us, and dials again.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        self.runner.reconfigure(now, &config);
        self.seats.resize(config.player_count);
        self.roster = Roster::new(Seats::first(config.player_count), self.roster.our_vote().ready);
        self.common.reconfigure(now, config);
        self.redial_host(now);
    }

    pub fn credentials(&self) -> &HostCredentials {
        &self.credentials
    }

    /// On the host: this is how its room or its invites are opened now.
    pub fn set_credentials(&mut self, credentials: HostCredentials) {
        if credentials != HostCredentials::default() && self.roster.view().rules.migrate_host() {
            self.credentials = credentials;
        }
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        if self.seats.awaited().overlaps(seats) {
            self.end(now, Ending { reason: EndReason::UnknownHost, peer: seats.holder() }, None);
        }
    }

    pub(super) fn check_connect_timeouts(&mut self, now: Time) {
        if self.is_waiting_to_be_listed(now) {
            return;
        }
        match self.rejoin.as_mut().map(|rejoin| rejoin.poll(now)) {
            Some(Ok(true)) => self.redial_host(now),
            Some(Err(why)) => {
                self.end(now, Ending::new(EndReason::Refused, PeerId::HOST), Some(why))
            }
            Some(Ok(false)) | None => {}
        }
        let listen_timeout = Micros::limit(self.common.config.listen_timeout);
        let timeout = match self.phase {
            PlayerPhase::Connecting { since } => {
                self.dialer.check_timeout(now - since, self.seats.awaited())
            }
            // A peer that the game has named has left the lobby, and has not come back.
            PlayerPhase::Lobby { since } if now - since >= listen_timeout && !self.is_filled() => {
                let missing = self.seats.missing_peer(self.roster.view().seats());
                missing.map(|peer| (Ending::new(EndReason::NoAnswer, peer), None))
            }
            _ => None,
        };
        if let Some((ending, mismatch)) = timeout {
            self.end(now, ending, mismatch);
        }
    }

    /// A member has told us where the leader is.
    pub(super) fn handle_referral(&mut self, now: Time, leader: Route) {
        let Some(rejoin) = &mut self.rejoin else { return };
        rejoin.handle_referral(now);
        // A peer that hides its address reaches the leader through the room.
        if !self.common.endpoint.is_hidden() {
            self.common.endpoint.handshakes_mut().keep_route(PeerId::HOST, leader);
        }
        self.redial_host(now);
    }

    pub(super) fn handle_refused_by(&mut self, now: Time, peer: PeerId, why: Mismatch) {
        if self.is_waiting_to_be_listed(now) {
            // The match has taken our ticket, so this is a peer that has left it.
        } else if self.rejoin.as_mut().is_some_and(|rejoin| rejoin.handle_refusal(now, why)) {
            self.redial_host(now);
        } else if why.denial == Some(Denial::HistoryLost) {
            self.end(now, Ending::new(EndReason::HistoryLost, peer), None);
        } else if self.dialer.is_essential(peer) {
            self.end(now, Ending::new(EndReason::Refused, peer), Some(why));
        } else if let Some(route) = self.dialer.handle_refused_us(peer) {
            self.common.output.notify(self.refusals.report(now, route, why));
        }
    }

    pub(super) fn handle_we_refused(&mut self, now: Time, route: Route, why: Mismatch) {
        self.dialer.handle_we_refused(&route, why);
        // Once a guest has its host, a stray or replayed hello is of no interest to its game.
        if self.is_host() || !self.seats.awaited().is_empty() {
            self.common.output.notify(self.refusals.report(now, route, why));
        }
    }

    pub(super) fn handle_caller(&mut self, now: Time, caller: Caller) {
        let (hello, route) = (*caller.hello(), caller.route());
        if self.common.is_hidden_from(&route) {
            return;
        } else if self.is_over() {
            let verdict = self.identity().refuse(&hello, Denial::Ended);
            return self.common.endpoint.answer(now, caller, verdict);
        }
        let user_id = if hello.is_from_spectator() { 0 } else { hello.from.user_id };
        let context = self.admission_context(now, &PeerInfo { user_id, ..hello.from }, route);
        let offered = self.common.endpoint.handshakes().seats_offered_besides(hello.from.token);
        let verdict = self.admission(context).vet(&hello, route, offered);
        self.common.endpoint.answer(now, caller, verdict);
        let Verdict::Refuse(why) = verdict else { return };
        if let Some(holder) = hello.from.ticket.and_then(|claim| claim.seats.holder())
            && why.denial == Some(Denial::HistoryLost)
        {
            // It can never rejoin, so nobody is to wait for it.
            self.roster.fence(holder, EndReason::HistoryLost);
        }
        if hello.is_from_spectator() {
            self.common.output.notify(self.refusals.report(now, route, why));
        } else {
            self.handle_we_refused(now, route, why);
        }
    }

    /// A handshake is complete.
    pub(super) fn handle_proven(&mut self, now: Time, pending: PendingLink) {
        let (peer, route) = (*pending.peer(), pending.route());
        let context = self.admission_context(now, &peer, route);
        let Some(admitted) =
            self.admission(context).admit(&peer, route, pending.dialled().is_some())
        else {
            return;
        };
        let link = self.common.endpoint.open_link(now, pending);
        match admitted {
            Admitted::Spectator => {
                self.common.add_spectator(now, &mut self.spectators, link, peer.takes_snapshots)
            }
            Admitted::Guest(guest, replaced) => {
                self.seats.handle_guest(guest.seats);
                let former = peer.ticket.map_or(0, |claim| token_of(&claim.secret));
                self.roster.admit(now, MemberEntry { former, ..MemberEntry::of(guest) }, replaced);
                self.members.expect(guest.id(), link);
                self.tell_listed(now, link, peer.ticket);
            }
            Admitted::Host(member, _)
                if self.rejoin.as_ref().is_some_and(|it| it.claim().forwards) =>
            {
                self.add_rejoin_link(now, member, link);
            }
            Admitted::Host(host, seats) => {
                self.enter_roster(now, host, seats);
                self.members.expect(host.id(), link);
            }
            Admitted::Joiner(member) => {
                self.seats.handle_guest(member.seats);
                let PeerInfo { ticket, takes_snapshots, .. } = peer;
                self.enqueue_joiner(
                    now,
                    Joiner { member, link, ticket, takes_snapshots, queued_at: now },
                );
            }
            Admitted::OtherGuest(guest) => self.add_member_link(now, guest, link),
        }
    }

    /// The leader has let us have these seats.
    pub(super) fn enter_roster(&mut self, now: Time, leader: Member, seats: Seats) {
        self.seats.handle_admitted(seats);
        self.rejoin = None;
        self.runner.take_seats(seats);
        self.roster.enter(now, self.me(), leader);
    }

    /// A caller whose ticket says that it forwarded dials every member, and waits to learn who leads.
    pub(super) fn tell_listed(&mut self, now: Time, link: LinkId, ticket: Option<Claim>) {
        if ticket.is_some_and(|claim| claim.forwards) {
            let listed = ControlMessage::Listed(self.roster.view().leader);
            self.common.endpoint.link_mut(link).queue_control(now, &listed);
        }
    }

    fn admission(&self, context: AdmissionContext) -> Admission<'_> {
        Admission { us: self.identity(), dialer: &self.dialer, bans: &self.bans, context }
    }

    fn admission_context(
        &mut self,
        now: Time,
        caller: &PeerInfo,
        route: Route,
    ) -> AdmissionContext {
        let same_user = self.member_with_user_id(now, caller);
        let ticket = caller.ticket.map(|claim| self.ticket_status(now, &claim, caller.token));
        let view = self.roster.view();
        let expected = match route {
            Route::Forwarded(id) if self.roster.status(id) == Some(MemberStatus::Joining) => {
                view.entry(id)
            }
            _ => None,
        };
        let history = self.common.output.history();
        // Every member takes a forwarder's ticket, but only the next leader has to serve it.
        let is_served_by_another = caller.ticket.is_some_and(|claim| {
            let lost = Peers::one(self.roster.host());
            self.roster.is_forwarder_ticket(&claim)
                && self.roster.leader_without(lost) != self.roster.me()
        });
        let can_catch_up = match history
            .filter(|_| self.phase.is_playing() && view.rules.admit_joiners())
        {
            Some(history) if is_served_by_another || history.can_serve(caller.takes_snapshots) => {
                Ok(())
            }
            Some(_) => Err(Denial::HistoryLost),
            None => Err(Denial::UnderWay),
        };
        let taken = self.taken_seats(now);
        AdmissionContext {
            is_host: self.is_host(),
            rules: self.roster.me().map(|_| view.rules),
            in_match: self.roster.in_match(),
            unreserved: self.roster.taken_seats(|_| true).without(taken),
            taken: taken | self.joins.as_ref().map_or(Seats::NONE, |it| it.queued_seats()),
            same_user,
            ticket,
            expected: expected.map(|entry| entry.member),
            can_watch: self.spectators.check_room(),
            can_catch_up,
        }
    }

    pub(super) fn taken_seats(&self, now: Time) -> Seats {
        self.roster.taken_seats(|dropped| {
            !self.bans.bars_ticket(dropped.token) && self.members.is_reserved(now, dropped.id())
        })
    }

    /// Whether a member is still there, now that the caller with this token claims to replace it.
    fn presence_of(&mut self, now: Time, peer: PeerId, caller: u64) -> Option<Presence> {
        let last_heard = self.common.endpoint.link(self.members.link(peer)?).last_heard();
        Some(self.members.handle_claim(now, peer, caller, last_heard))
    }

    /// In our lobby: a member with the caller's user id that is, or may be, gone.
    fn member_with_user_id(&mut self, now: Time, caller: &PeerInfo) -> Option<(Member, Presence)> {
        let user_id = caller.user_id;
        if user_id == 0 || !self.is_host() || self.roster.in_match() {
            return None;
        }
        let (view, mut found) = (*self.roster.view(), None);
        for member in view.members().filter(|member| member.user_id == user_id) {
            match self.presence_of(now, member.id(), caller.token) {
                Some(Presence::Silent) => return Some((*member, Presence::Silent)),
                Some(Presence::Unknown) => found = Some((*member, Presence::Unknown)),
                Some(Presence::Heard) | None => {}
            }
        }
        found
    }

    fn ticket_status(&mut self, now: Time, claim: &Claim, caller: u64) -> TicketStatus {
        let holder = match self.roster.check_ticket(claim, token_of(&claim.secret)) {
            _ if self.roster.is_learner() => return TicketStatus::ForAnother(None),
            Ok(holder) => holder,
            Err(why) => return TicketStatus::Invalid(why),
        };
        let leader = self.roster.admitter_of(claim, self.silent_members(now));
        if leader.is_some() && leader == self.roster.me() {
            return TicketStatus::ForUs(
                self.presence_of(now, holder, caller).unwrap_or(Presence::Silent),
            );
        }
        let link = leader.and_then(|leader| self.members.link(leader));
        TicketStatus::ForAnother(link.and_then(|link| self.common.endpoint.link(link).route()))
    }

    /// The link to a member that the roster lists is up.
    pub(super) fn add_member_link(&mut self, now: Time, peer: PeerId, link: LinkId) {
        self.roster.handle_connected(peer);
        self.members.add(now, peer, link);
        self.peer_updates.add_peer(peer);
        self.messages.handle_connected(peer);
        let view = self.roster.view();
        // Two guests exchange data only if either may become the host.
        if let Some(entry) = view.entry(peer)
            && (self.is_host() || peer == view.leader || view.rules.migrate_host())
        {
            self.data_sync.add_peer(peer, entry.member.seats);
        }
        if peer == self.roster.host() && !self.is_rejoining_forwarder() {
            self.forward_through(peer);
        }
        self.try_direct_path(now, peer);
        let handshakes = self.common.endpoint.handshakes_mut();
        handshakes.hang_up(peer);
        while let Some(answered) = self.dialer.poll_answered(self.seats.awaited()) {
            handshakes.hang_up(answered);
        }
        self.common.output.notify(Event::PeerConnected(peer.into()));
        self.common.timers.wake(now);
    }

    pub(super) fn try_direct_path(&mut self, now: Time, guest: PeerId) {
        let entry = self.roster.view().entry(guest);
        if let Some(route) = entry.and_then(|entry| self.dialer.address_of(&entry.member))
            && let Some(link) = self.members.link(guest)
        {
            self.common.endpoint.introduce(now, link, route);
        }
    }

    /// Where a member is or was last, and where it called from.
    pub(super) fn routes_of(&self, peer: PeerId) -> [Option<Route>; 2] {
        let endpoint = &self.common.endpoint;
        match self.members.link(peer) {
            Some(link) => [endpoint.link(link).route(), Some(endpoint.first_route(link))],
            None => self.members.last_routes(peer),
        }
    }

    /// Keeps a peer out, if the rules say so. Returns its token.
    pub(super) fn ban(&mut self, peer: PeerId) -> Option<u64> {
        let entry = *self.roster.view().entry(peer).filter(|_| self.roster.has_rule(Rule::Bans))?;
        let others = self.roster.live().without(Peers::one(peer)).iter();
        let others: Vec<Route> = others.flat_map(|other| self.routes_of(other)).flatten().collect();
        self.bans.add(&entry.member, entry.former, self.routes_of(peer), others.into_iter());
        Some(entry.member.token)
    }
}
