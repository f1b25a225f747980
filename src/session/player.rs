//! A session that plays, or is going to.
//!
//! A datagram goes one way: endpoint, party, gameplay. After anything that may have changed the
//! roster or the match, `settle` acts on what they conclude and queues what is to be sent.

use super::audience::Audience;
use super::comeback::Comeback;
use super::contacts::Bulletin;
use super::door::Seating;
use super::gameplay::Gameplay;
use super::parting::Parting;
use super::party::{Newcomer, Party};
use super::phase::Phase;
use super::recovery::Recovery;
use super::reel::Reel;
use super::vetting::Room;
use super::{Base, Push, Received, Sent, Step};
use crate::api::config::Config;
use crate::api::error::Error;
use crate::api::event::{Denial, End, EndReason, Ending, Event, Mismatch, State};
use crate::api::rules::{Rule, Rules};
use crate::api::stats::{MatchInfo, PlayerStats, StallCause, Stats};
use crate::common::ids::{Frame, PeerId, Peers, Seat, Seats};
use crate::common::units::{MAX_LEAD_FRAMES, Micros, Speed, Time};
use crate::format::blob::{Blob, Slot};
use crate::format::replay::{Incident, Parts};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::handshake::Terms;
use crate::format::wire::payload::OutOfBand;
use crate::format::wire::record::Order;
use crate::format::wire::roster::MatchStart;
use crate::format::wire::ticket::Ticket;
use crate::format::wire::{Malformed, Route};
use crate::lockstep::data::Data;
use crate::lockstep::delay::DelayRequests;
use crate::lockstep::history::History;
use crate::lockstep::prediction::Predict;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::{Incoming, LinkId, PendingLink};
use crate::net::link::{Arrival, Delivery};
use crate::session::mesh::logs::{Desync, MatchEvent};
use crate::session::mesh::roster::{Change, Standing};

/// How long a finished match's record waits for the others' last checksums.
const AUDIT_PATIENCE: Micros = Micros::from_ms(1000);

pub struct Player {
    pub base: Base,
    phase: Phase,
    party: Party,
    game: Gameplay,
    audience: Audience,
    recovery: Recovery,
}

impl Player {
    pub fn new(base: Base) -> Self {
        let party = Party::new(&base.config, base.endpoint.handshakes().token());
        let (game, audience) = (Gameplay::new(&base.config), Audience::new(&base.config));
        Self { base, phase: Phase::Created, party, game, audience, recovery: Recovery::new() }
    }

    pub fn party(&self) -> &Party {
        &self.party
    }

    pub fn game(&self) -> &Gameplay {
        &self.game
    }

    pub fn game_mut(&mut self) -> &mut Gameplay {
        &mut self.game
    }

    pub fn state(&self) -> State {
        match &self.phase {
            Phase::Created => State::Created,
            Phase::Connecting { .. } => State::Connecting,
            Phase::Lobby { .. } | Phase::LastFrame { .. } => State::Lobby,
            Phase::CatchingUp if self.timeline().opening().is_none() => State::Lobby,
            Phase::CatchingUp | Phase::Playing | Phase::Finishing { .. } => State::Running,
            Phase::Over(parting) => parting.state(),
        }
    }

    pub fn ending(&self) -> Option<End> {
        if let Phase::Over(parting) = &self.phase { Some(parting.end) } else { None }
    }

    /// That of the frames that the game is stepping.
    pub fn timeline(&self) -> &Timeline {
        self.recovery.reel().map_or(self.game.play().timeline(), Reel::timeline)
    }

    pub fn command(&self, index: usize) -> Option<Parts<'_>> {
        match self.recovery.reel() {
            Some(reel) => reel.commands().nth(index),
            None => self.game.play().commands().nth(index),
        }
    }

    pub fn match_info(&self) -> Option<MatchInfo> {
        let info = self.recovery.reel().map_or(self.game.play().info(), Reel::info)?;
        Some(MatchInfo {
            buffered_frames: info.buffered_frames + self.game.frames_behind(),
            ..info
        })
    }

    pub fn is_stalled(&self) -> bool {
        self.game.is_stalled()
    }

    pub fn is_behind(&self) -> bool {
        self.is_catching_up()
            && !self.game.is_halted()
            && self.match_info().is_some_and(|it| it.buffered_frames > 0)
    }

    pub fn describe(&self, now: Time, stats: &mut Stats) {
        self.game.describe(now, stats);
        stats.is_host = self.party.door().is_host();
        stats.joining = self.is_catching_up();
        stats.leader = self.party.roster().me().map(|_| self.party.roster().view().leader.into());
        if self.state() != State::Running {
            stats.speed_percent = Speed::NORMAL.percent().into();
        }
        stats.match_data_done = self
            .recovery
            .match_progress(&self.base)
            .unwrap_or_else(|| self.party.depot().progress(&self.base.data, &self.base.endpoint));
        for (_, quality) in self.party.contacts().qualities(&self.base.endpoint) {
            stats.round_trip = stats.round_trip.max(quality.round_trip.into());
            stats.jitter = stats.jitter.max(quality.jitter.into());
            stats.loss_percent = stats.loss_percent.max(quality.loss_percent);
        }
    }

    pub fn describe_seat(&self, now: Time, seat: Seat, stats: &mut PlayerStats) {
        let holder = self.party.describe(seat, &self.base.endpoint, stats);
        // A seat keeps the stalls of a holder that has gone.
        if let Some(peer) = holder.or(self.party.last_holder(seat).filter(|_| !stats.local)) {
            self.game.describe_peer(now, peer, stats);
        }
    }

    /// What a host tells those who have yet to join, less its game's description.
    pub fn advertisement(&self) -> Option<Advertisement<'static>> {
        let (door, roster) = (self.party.door(), self.party.roster());
        let is_open = !roster.in_match() || roster.has_rule(Rule::LateJoin);
        (door.is_host() && self.phase != Phase::Created && !self.is_over()).then(|| Advertisement {
            token: self.base.endpoint.handshakes().token(),
            terms: Terms::of(&self.base.config),
            free_seats: if is_open { self.party.vacancies().len() as u8 } else { 0 },
            spectator_places: self.audience.free_places() as u8,
            under_way: roster.in_match(),
            needs_key: self.base.config.key.is_some(),
            description: "",
        })
    }

    /// Takes on the host's settings, while it has yet to let us in.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        self.base.reconfigure(now, config);
        self.game.reconfigure(now, &self.base.config);
        self.party.set_delay_limits(self.game.delay_requests().limits());
        self.party.reconfigure(&mut self.base);
    }

    pub fn add_player(&mut self, seat: Seat, seating: Seating) -> Result<(), Error> {
        self.party.add_player(seat, seating)?;
        self.game.delay_requests_mut().set_offline(self.party.door().is_offline());
        Ok(())
    }

    /// `wanted` is how many open seats to ask the host for.
    pub fn connect(&mut self, now: Time, wanted: u8) {
        self.phase = Phase::Connecting { since: now };
        self.party.set_delay_limits(self.game.delay_requests().limits());
        self.party.open(now, wanted, Rules::of(&self.base.config));
        self.game.begin_ticking(now);
        if self.party.door().is_host() {
            self.game.take_seats(self.party.door().local());
        }
        self.base.timers.wake(now);
        self.settle(now);
    }

    /// In place of `connect`. A ticket for the external transport has no routes: the game dials.
    pub fn come_back(&mut self, now: Time, ticket: &Ticket) {
        let routes: Vec<Route> = ticket.routes.into_iter().flatten().collect();
        ticket
            .room_secret
            .iter()
            .for_each(|it| self.base.endpoint.handshakes_mut().keys_mut().present(it));
        self.party.come_back(Comeback::new(ticket.claim, routes.len() > 1));
        self.connect(now, ticket.claim.seats.len() as u8);
        self.dial(now, Seats::one(Seat::HOSTS), routes);
    }

    /// Our game has its ticket, which voids the one before.
    pub fn handle_ticket_fetched(&mut self, now: Time) {
        self.party.roster_mut().declare_ticket_fetched();
        self.settle(now);
    }

    pub fn set_credentials(&mut self, now: Time, credentials: HostCredentials) {
        self.party.set_credentials(now, credentials, &mut self.base.endpoint);
    }

    pub fn set_paused(&mut self, now: Time, paused: bool) -> Result<Sent, Error> {
        let forbidden = "the host forbids pauses; set allow_pause in every player's config";
        let sent = self.order(paused.then_some(Order::Pause), Rule::Pause, forbidden)?;
        if !paused && self.phase == Phase::Playing {
            self.game.resume(now, &mut self.base.endpoint);
        }
        Ok(sent)
    }

    pub fn set_speed(&mut self, speed: Speed) -> Result<Sent, Error> {
        let forbidden =
            "the host forbids changes of speed; set allow_speed in every player's config";
        self.order(Some(Order::Speed(speed)), Rule::Speed, forbidden)
    }

    fn order(
        &mut self,
        order: Option<Order>,
        rule: Rule,
        forbidden: &'static str,
    ) -> Result<Sent, Error> {
        match self.phase {
            Phase::Over(_) => Ok(Sent::Ended),
            Phase::Playing if !self.party.roster().has_rule(rule) => Err(Error::state(forbidden)),
            Phase::Playing if order.is_none_or(|order| self.game.order(order)) => Ok(Sent::Queued),
            _ => Ok(Sent::NotReady),
        }
    }

    /// Whether a repair needs our game's state after this frame.
    pub fn owes_state(&self, frame: Frame) -> bool {
        self.recovery.owes_state(frame) || self.recovery.wants_any_state()
    }

    /// Our game has given its state after the frame just stepped.
    pub fn handle_snapshot(&mut self, now: Time, snapshot: &Blob) {
        self.recovery.handle_state(snapshot);
        self.settle(now);
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        if !self.is_over() {
            self.party.dial(now, seats, routes, &mut self.base);
        }
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        if self.party.door().awaits(seats) {
            self.end(now, Ending { reason: EndReason::UnknownHost, peer: seats.holder() }, None);
        }
    }

    pub fn allow_empty_seats(&mut self, now: Time) {
        self.party.allow_empty_seats();
        self.settle(now);
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        if !self.party.roster().our_vote().ready {
            self.phase.renew_patience(now);
        }
        self.party.roster_mut().set_ready(ready);
        if ready {
            if let Phase::Finishing { is_done, .. } = &mut self.phase {
                *is_done = true;
            }
            self.leave_last_frame();
        }
        self.settle(now);
    }

    pub fn change_delay(&mut self, now: Time, change: impl FnOnce(&mut DelayRequests)) {
        change(self.game.delay_requests_mut());
        self.party.set_delay_limits(self.game.delay_requests().limits());
        self.settle(now);
    }

    /// What our game has given, unless a match is on: that may have started with something earlier.
    pub fn own_data(&self, slot: Slot) -> Option<Data> {
        self.party.depot().own(slot).filter(|_| !self.phase.is_in_play())
    }

    /// For our `index`th seat, or else for the match.
    pub fn give_data(&mut self, now: Time, index: Option<usize>, blob: Blob) -> Result<(), Error> {
        match (self.phase, index) {
            (Phase::Playing, _) => {
                return Err(Error::state("a match is on; give data between matches"));
            }
            (Phase::Over(_), _) => {
                return Err(Error::state("the session is over; create a new one"));
            }
            (_, Some(index)) => self.party.depot_mut().give_for_seat(index, blob),
            (_, None) => self.party.depot_mut().give_for_match(blob),
        }
        self.settle_if(now, self.phase != Phase::Created);
        Ok(())
    }

    pub fn kick(&mut self, now: Time, seat: Seat) -> Result<(), Error> {
        let Some(guest) = self.party.guest_at(seat) else {
            return Err(Error::argument("no other peer holds that seat; kick a remote player"));
        };
        let roster = self.party.roster_mut();
        let is_the_only_other = match roster.voters() {
            _ if roster.has_rule(Rule::LeadersQuorum) => false,
            Peers::NONE => roster.is_held(guest),
            voters => {
                roster.is_duel()
                    && voters.contains(guest)
                    && roster.standing(guest) == Some(Standing::Active)
            }
        };
        match self.phase {
            Phase::Over(_) => {}
            Phase::Playing | Phase::Finishing { .. } if is_the_only_other => {
                self.close(now, Ending::new(EndReason::Kicked, guest), None);
            }
            _ if roster.live().contains(guest) => roster.fence(guest, EndReason::Kicked),
            // It has been dropped, and is not to come back.
            _ => self.party.ban_dropped(now, guest, &mut self.base.endpoint),
        }
        self.settle(now);
        Ok(())
    }

    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Sent {
        // The start waits for what was said before we were prepared, but not for endless chat.
        self.party.send_message(now, message, !self.is_prepared(now), &mut self.base.endpoint)
    }

    pub fn poll_message(&mut self, now: Time, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.party.poll_message(now, out, &mut self.base.endpoint)
    }

    /// `None` unless the session is playing.
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8]) -> Option<Push> {
        let push = self.game.push(now, seat, input, &mut self.base);
        push.or_else(|| {
            (self.phase == Phase::CatchingUp && self.state() == State::Running)
                .then_some(Push::Ignored)
        })
    }

    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        if self.phase == Phase::CatchingUp
            && let Some(step) = self.step_history(now)
        {
            return Ok(step);
        } else if !self.game.poll_playing(now) {
            return Ok(self.step_idly(now));
        }
        self.withdraw_donation(now);
        let step = self.game.step(now, &mut self.base)?;
        if step != Step::Stalled {
            self.settle_if(now, self.game.play().has_news() || self.game.is_joining());
        } else if !self.stall(now) {
            return Ok(Step::Ended);
        }
        Ok(step)
    }

    /// Whether the game shows only sure frames for now, whatever its config.
    pub fn is_catching_up(&self) -> bool {
        self.phase == Phase::CatchingUp || self.game.is_joining()
    }

    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        if self.game.poll_playing(now) {
            let predict = self.game.predict(now, &mut self.base)?;
            if predict != Predict::Stalled || self.stall(now) {
                return Ok(predict);
            }
        }
        Ok(self.game.conclude_predictor().unwrap_or_else(|| match self.step_idly(now) {
            Step::Ended => Predict::Ended,
            _ => Predict::NotReady,
        }))
    }

    /// A step after a prediction.
    pub fn step_sure(&mut self, now: Time) -> Step {
        self.withdraw_donation(now);
        let step = if self.is_over() { Step::Ended } else { self.game.step_sure(&mut self.base) };
        self.settle_if_news(now);
        step
    }

    /// The game has found no new frame. False if it never will.
    fn stall(&mut self, now: Time) -> bool {
        if self.end_if_input_is_gone(now) {
            return false;
        } else if self.game.begin_stall(now, |peer| self.party.contacts().is_interrupted(peer)) {
            self.tell(now);
        }
        true
    }

    /// Our game steps on, so if it has not given the state that a repair needs, it never will.
    fn withdraw_donation(&mut self, now: Time) {
        if !self.recovery.owes_state(self.game.play().next().previous()) {
            return;
        }
        let me = self.game.play().me();
        self.recovery.handle_missed(me);
        self.base.events.push(Event::SnapshotMissed(me.into()));
        for (_, link) in self.party.contacts().live() {
            self.base.endpoint.link_mut(link).send_control(now, &Control::NoSnapshot);
        }
        self.handle_snapshot(now, &Blob::default());
    }

    /// `None` unless a match is on.
    pub fn send_command(&mut self, seat: Seat, command: &[u8]) -> Option<Sent> {
        let queued = (self.game.is_running() && !self.game.is_joining())
            .then(|| self.game.queue_command(seat, command, &mut self.base.endpoint))?;
        Some(if queued { Sent::Queued } else { Sent::Full })
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, now: Time, frame: Frame, checksum: u32) -> bool {
        if let Some(reel) = self.recovery.reel_mut() {
            return reel.set_checksum(frame, checksum);
        }
        let is_first = self.game.set_checksum(now, frame, checksum, &mut self.base);
        self.settle_if_news(now);
        is_first
    }

    pub fn finish_match(&mut self, now: Time, last_frame: Frame) -> Result<(), Error> {
        // The history has the finish already.
        if self.phase == Phase::CatchingUp {
            return Ok(());
        }
        self.game.finish(now, last_frame, &mut self.base.endpoint).map(|()| self.settle(now))
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        if self.phase == Phase::CatchingUp
            && self.match_info().is_some_and(|it| it.buffered_frames > 0)
        {
            return now;
        } else if self.game.is_blocked(now) && !self.end_if_input_is_gone(now) {
            return Time::NEVER;
        }
        self.game.game_deadline(now, matches!(self.phase, Phase::LastFrame { .. } | Phase::Over(_)))
    }

    pub fn leave(&mut self, now: Time) {
        self.close(now, self.own_ending(EndReason::Left), None);
        self.follow_parting(now, true);
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        if !self.is_over() {
            self.phase = Phase::Over(self.base.abort(now, self.own_ending(EndReason::Internal)));
            self.game.stop(now);
        }
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn has_undelivered(&self) -> bool {
        self.owes_members() || self.owes_spectators()
    }

    fn owes_members(&self) -> bool {
        !self.party.contacts().have_everything(self.game.play().log().len(), &self.base.endpoint)
    }

    pub fn owes_spectators(&self) -> bool {
        let history = self.base.record.history();
        history.is_some_and(|history| !self.audience.is_served(history, &self.base.endpoint))
    }

    /// Whether the others' next datagrams may yet settle how the match has ended.
    pub fn awaits_result(&self) -> bool {
        match &self.phase {
            Phase::Finishing { .. } => true,
            Phase::Over(parting) => !parting.is_concluded(),
            _ => false,
        }
    }

    /// How many frames count in a recording that cannot wait for the others' word. On working links
    /// they are about to get all that we have stepped.
    pub fn frames_to_record(&mut self, now: Time) -> u32 {
        let agreed = self.agreed_frames(now);
        let was_stalled = matches!(&self.phase, Phase::Over(parting) if parting.was_stalled);
        if was_stalled || self.game.is_in_doubt(now) { agreed } else { self.timeline().length() }
    }

    pub fn handle_incoming(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        let now = arrival.now;
        let (link, handled) = match incoming {
            Incoming::Delivery(link, it) => (link, self.handle_delivery(arrival, link, &it)),
            Incoming::OutOfBand(link, message) => {
                (link, self.handle_out_of_band(now, link, message))
            }
            Incoming::Violation(link) => (link, Err(Malformed)),
            Incoming::Caller(caller) if self.is_over() => {
                let verdict = self.party.door().turn_away(caller.hello(), Denial::Ended);
                return self.base.endpoint.answer(now, caller, verdict);
            }
            _ if self.is_over() => return,
            Incoming::Advised(_) => return,
            Incoming::Referred(leader) => {
                return self.party.handle_referral(now, leader, &mut self.base);
            }
            Incoming::Caller(caller) => {
                let room = self.room_for(caller.hello().from.takes_snapshots);
                return self.party.handle_caller(now, caller, room, &mut self.base);
            }
            Incoming::TurnedAway(route, why) => {
                return self.base.events.push_any(self.party.handle_turned_away(now, route, why));
            }
            Incoming::RefusedBy(peer, why) => return self.handle_refused_by(now, peer, why),
            Incoming::Proven(pending_link) => return self.handle_proven(now, *pending_link),
        };
        if handled.is_err() {
            self.fault(now, link, EndReason::ProtocolViolation);
        }
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Some(link) = self.base.endpoint.close_route(now, route) {
            // A member that would be waited for is only silent.
            let is_member = self
                .party
                .contacts()
                .owner(link)
                .is_some_and(|it| self.party.roster().would_wait_for(it));
            if !is_member {
                self.fault(now, link, EndReason::RouteClosed);
            }
        } else if let Some(peer) = self.party.door().dialled_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
    }

    pub fn run_timers(&mut self, now: Time) {
        self.base.timers.rewind(
            now,
            self.is_keeping_a_player_waiting(now),
            &mut self.base.endpoint,
        );
        if self.is_over() {
            return self.settle(now);
        }
        let interrupted = self.party.check_silence(now, &mut self.base);
        self.base.events.push_any(self.game.run_timers(now, interrupted));
        self.review_record(now);
        if let Some((peer, why)) = self.base.endpoint.run_timers(now) {
            self.handle_refused_by(now, peer, why);
        }
        if !self.party.roster().in_match()
            && self.party.depot_mut().poll_flow(now, &mut self.base.endpoint)
        {
            self.phase.renew_patience(now);
        }
        if let Err(why) = self.party.review_comeback(now, &mut self.base) {
            self.end(now, Ending::new(EndReason::Refused, PeerId::HOST), Some(why));
        }
        if let Some((ending, mismatch)) = self.phase.check_patience(now, &self.party) {
            self.end(now, ending, mismatch);
        }
        self.recovery.run_timers(now, &self.party, &mut self.base);
        if self.review_members(now)
            || self.recovery.is_on_duty()
            || !self.party.roster().is_calm()
            || self.phase != Phase::Playing
        {
            self.settle(now);
            self.backfill_logs(now);
        } else {
            self.tell(now);
        }
    }

    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        let Base { endpoint, record, .. } = &mut self.base;
        if let Some(history) = record.history_mut().filter(|history| !history.keeps(0)) {
            // What a slow spectator lacks may just have been overwritten.
            self.audience.review(now, history, endpoint);
        }
        let history = record.history().map(History::released);
        self.game.offer(now, history, |outgoing| endpoint.poll_transmit(now, outgoing, out))
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw_log(&mut self, bytes: &[u8]) -> bool {
        self.game.write_raw_log(bytes, &self.base.endpoint)
    }

    fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }

    /// Whether our game and our links are ready for the next match.
    fn is_prepared(&self, now: Time) -> bool {
        matches!(self.phase, Phase::Lobby { .. })
            && self.party.roster().our_vote().ready
            && self.party.is_measured(now, &self.base.endpoint)
    }

    /// Whether the way into a match depends on nothing but our timers.
    fn is_keeping_a_player_waiting(&self, now: Time) -> bool {
        let (roster, vote) = (self.party.roster(), self.party.roster().our_vote());
        roster.view().rules.admit_joiners() && roster.view().learner().is_some()
            || matches!(self.state(), State::Connecting | State::Lobby)
                && (!vote.set && (vote.ready || roster.in_match())
                    || self.party.door().awaits_anyone()
                    || !self.party.is_measured(now, &self.base.endpoint))
    }

    fn room_for(&self, takes_snapshots: bool) -> Room {
        let to_join = match self.base.record.history() {
            Some(history)
                if self.phase == Phase::Playing
                    && self.party.roster().view().rules.admit_joiners() =>
            {
                history.can_serve(takes_snapshots).then_some(()).ok_or(Denial::HistoryLost)
            }
            _ => Err(Denial::UnderWay),
        };
        Room { to_watch: self.audience.check_room(), to_join, promised: self.recovery.promised() }
    }

    /// `None` once the history has no more frames that we need.
    fn step_history(&mut self, now: Time) -> Option<Step> {
        match self.recovery.step_history(now, &self.game, &mut self.base) {
            Ok(Some(step)) => {
                self.game.idle(now, false);
                Some(step)
            }
            Ok(None) => {
                self.phase = Phase::Playing;
                None
            }
            Err(ending) => {
                self.end(now, ending, None);
                Some(Step::Ended)
            }
        }
    }

    fn step_idly(&mut self, now: Time) -> Step {
        if self.leave_last_frame() {
            self.settle(now);
        }
        let in_lobby = !self.party.roster().in_match();
        self.game.idle(now, in_lobby && !self.party.is_measured(now, &self.base.endpoint));
        if self.is_over() { Step::Ended } else { Step::NotReady }
    }

    /// By stepping again or getting ready, the game shows that it is done with a finished match.
    fn leave_last_frame(&mut self) -> bool {
        let Phase::LastFrame { ready_since } = self.phase else { return false };
        self.phase = Phase::Lobby { ready_since };
        self.party.roster_mut().declare_done();
        self.close_record_if(self.game.play().has_compared_all());
        true
    }

    /// A finished match's record is closed once the last checksums have been compared.
    fn close_record_if(&mut self, is_due: bool) {
        let Base { record, events, .. } = &mut self.base;
        // A joiner copies the count from the history.
        if self.phase != Phase::CatchingUp {
            events.push_any(record.set_verified(self.game.play().verified()));
        }
        if is_due {
            events.push_any(record.close());
        }
    }

    pub fn update_record(&mut self, now: Time) {
        self.close_record_if(match self.phase {
            Phase::Lobby { ready_since } => {
                self.game.play().has_compared_all() || now - ready_since >= AUDIT_PATIENCE
            }
            _ => false,
        });
        let agreed = Frame(self.agreed_frames(now));
        self.base.record.confirm(now, agreed);
    }

    /// Gives the recording and the spectators what has been agreed since the last time.
    fn review_record(&mut self, now: Time) {
        self.update_record(now);
        let Base { record, events, endpoint, .. } = &mut self.base;
        if let Some(history) = record.history_mut() {
            self.audience.review(now, history, endpoint);
            events.push_any(history.poll_start_lost().then_some(Event::HistoryFull));
            let me = self.party.roster().me().filter(|_| history.poll_missed_snapshot());
            events.push_any(me.map(|me| Event::SnapshotMissed(me.into())));
        }
    }

    /// Announces the finish once the others have confirmed it. True if that is now.
    fn review_finish(&mut self, now: Time) -> bool {
        let Phase::Finishing { is_done, .. } = self.phase else { return false };
        if self.party.roster().unconfirmed() != Some(Peers::NONE) {
            return self.end_if_input_is_gone(now);
        }
        let frames = self.timeline().length();
        self.phase = Phase::LastFrame { ready_since: now };
        self.base.record.finish(frames);
        self.base.events.push(Event::MatchFinished(frames));
        if is_done {
            self.leave_last_frame();
        }
        true
    }

    fn handle_refused_by(&mut self, now: Time, peer: PeerId, why: Mismatch) {
        if self.party.doubts_refusal(now, why, &mut self.base) {
            return;
        }
        if why.denial == Some(Denial::HistoryLost) {
            self.end(now, Ending::new(EndReason::HistoryLost, peer), None);
        } else if self.party.door().depends_on(peer) {
            self.end(now, Ending::new(EndReason::Refused, peer), Some(why));
        } else {
            self.base.events.push_any(self.party.handle_refused_by(now, peer, why));
        }
    }

    fn handle_proven(&mut self, now: Time, pending_link: PendingLink) {
        let takes_snapshots = pending_link.peer().takes_snapshots;
        match self.party.handle_proven(
            now,
            pending_link,
            self.room_for(takes_snapshots),
            &mut self.base,
        ) {
            Some(Newcomer::Spectator(link)) => {
                let history = self.base.record.history_mut().expect("a place comes with a history");
                self.audience.admit(now, link, takes_snapshots, &mut self.base.endpoint);
                self.audience.review(now, history, &mut self.base.endpoint);
            }
            Some(Newcomer::Host) => self.game.take_seats(self.party.door().local()),
            Some(Newcomer::Joiner(visitor)) => {
                self.recovery.receive(now, visitor, &mut self.base.endpoint)
            }
            Some(Newcomer::Guest) | None => {}
        }
        self.settle(now);
    }

    fn handle_delivery(
        &mut self,
        arrival: Arrival,
        link: LinkId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let now = arrival.now;
        let Some(peer) = self.party.contacts().owner(link) else {
            if let Some(history) = self.base.record.history() {
                self.audience.read_control(now, link, history, &mut self.base.endpoint);
            }
            self.settle_if(now, delivery.has_control || self.is_over());
            return Ok(());
        };
        if !self.is_over() {
            self.party.hear(now, peer, &mut self.base);
        }
        // What a joiner said while it waited for its turn is still unread.
        if delivery.has_control || self.recovery.serves(peer) {
            self.read_control(now, peer, link)?;
        }
        self.recovery.handle_delivery(peer, delivery)?;
        let was_stalled = self.game.is_stalled();
        if self.party.contacts().link(peer) == Some(link) {
            self.game.handle_delivery(arrival, (peer, link), delivery, &mut self.base)?;
        }
        if delivery.has_control
            || delivery.has_blob
            || self.phase == Phase::CatchingUp
            || !self.party.roster().is_calm()
            || self.is_over()
        {
            self.review_members(now);
            self.settle(now);
        } else {
            self.settle_if(
                now,
                self.game.play().has_news() || was_stalled != self.game.is_stalled(),
            );
        }
        Ok(())
    }

    fn read_control(&mut self, now: Time, peer: PeerId, id: LinkId) -> Result<(), Malformed> {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        // A message may remove its own sender.
        while self.party.contacts().owner(id).is_some() {
            let (is_over, link) = (self.is_over(), self.base.endpoint.link_mut(id));
            let Some(message) = link.next_control(&mut buffer)? else { break };
            match message {
                Control::Goodbye(_) => link.send_by(now),
                Control::Message(_) => {}
                _ if is_over || self.party.contacts().link(peer).is_none() => continue,
                Control::DelayRequest(delay_request) => {
                    self.game.delay_requests_mut().handle_delay_request(peer, delay_request);
                    continue;
                }
                Control::Follow(offset) => {
                    self.game.handle_follow(peer, id, offset, &mut self.base.endpoint)?;
                    continue;
                }
                Control::Delivering if peer == self.party.roster().view().leader => {
                    self.phase.renew_patience(now);
                    continue;
                }
                Control::View(_, starts_at) => {
                    self.game.expect_start(link.to_local(starts_at, now))
                }
                _ => {}
            }
            if !self.recovery.handle_control(
                (peer, id),
                &message,
                &mut self.party,
                &mut self.base,
            )? {
                self.party.handle_control(now, peer, &message, &mut self.base.endpoint)?;
            }
            self.conclude(now);
        }
        Ok(())
    }

    fn handle_out_of_band(
        &mut self,
        now: Time,
        link: LinkId,
        message: OutOfBand<'_>,
    ) -> Result<(), Malformed> {
        let Some((from, _)) = self.party.contacts().live().find(|(_, it)| *it == link) else {
            return Ok(());
        };
        match message {
            OutOfBand::Forward { peer, datagram } => {
                self.party.forward(now, (from, peer), datagram, &mut self.base.endpoint)?;
            }
            OutOfBand::Backfill { peer, epoch, chunk } => {
                let is_fenced =
                    matches!(self.party.roster().standing(peer), Some(Standing::Fenced(_)));
                let is_current = epoch == self.party.roster().view().epoch && !self.is_over();
                if is_fenced && is_current && self.game.play().inbox(peer).is_some() {
                    let held = self.game.handle_backfill(peer, chunk)?;
                    self.party.roster_mut().handle_held(peer, held);
                    self.base.events.push_any(self.game.end_stall_if_relieved(now, peer));
                    self.settle(now);
                }
            }
            OutOfBand::CandidateList(_) | OutOfBand::Receipt(_) => {}
        }
        Ok(())
    }

    fn fault(&mut self, now: Time, link: LinkId, why: EndReason) {
        match self.party.contacts().owner(link) {
            Some(peer) => self.party.fault(peer, why, &mut self.base.endpoint),
            None => self.audience.dismiss(now, link, why, &mut self.base.endpoint),
        }
        self.review_members(now);
        self.settle(now);
    }

    fn settle(&mut self, now: Time) {
        loop {
            self.conclude(now);
            if self.is_over() {
                return self.follow_parting(now, true);
            } else if !self.review_finish(now)
                && !self.recovery.review(now, &mut self.party, &mut self.game, &mut self.base)
                && !self.take_stance(now)
            {
                self.tell(now);
                return self.recovery.serve(now, &mut self.party, &mut self.base);
            }
        }
    }

    fn settle_if(&mut self, now: Time, needed: bool) {
        if needed {
            self.settle(now);
        }
    }

    fn settle_if_news(&mut self, now: Time) {
        self.settle_if(now, self.game.play().has_news());
    }

    /// Acts on all that the match and the roster have concluded.
    fn conclude(&mut self, now: Time) {
        loop {
            match self.game.poll_news() {
                Some(_) if self.is_over() => {}
                None if self.is_over() => return,
                Some(news) => self.act_on_news(now, news),
                None => match self.party.poll_change(now, &mut self.base) {
                    Some(change) => self.act_on_change(now, change),
                    None => return,
                },
            }
        }
    }

    fn act_on_news(&mut self, now: Time, news: MatchEvent) {
        self.recovery.handle_news(now, news, self.party.roster(), &self.base.config);
        match news {
            MatchEvent::Finished(_) if self.phase == Phase::CatchingUp => {
                self.end(now, self.own_ending(EndReason::JoinInterrupted), None)
            }
            MatchEvent::Finished(frames) if self.phase == Phase::Playing => {
                self.phase = Phase::Finishing { since: now, is_done: false };
                self.game.stop(now);
                for (_, link) in self.base.endpoint.links_mut() {
                    link.paths().measure_afresh(now);
                }
                self.base.timers.wake(now);
                self.party.roster_mut().declare_finished(frames);
            }
            // Another peer has named an earlier last frame.
            MatchEvent::Finished(frames) => self.party.roster_mut().declare_finished(frames),
            MatchEvent::Vacated(peer, frame) => {
                if let Some(reason) =
                    self.party.roster().view().listing(peer).and_then(|it| it.gone)
                {
                    self.base.report(Incident::Left { peer, reason, frame }, frame);
                }
                self.base.events.push_any(self.game.end_stall_if_relieved(now, peer));
            }
            MatchEvent::Seated(joiner, frame) => self
                .base
                .report(Incident::Joined { seats: joiner.seats, user_id: joiner.user_id }, frame),
            MatchEvent::Speed(speed, frame) => {
                self.game.set_speed(speed);
                self.base.report(Incident::Speed(speed), frame + 1);
            }
            MatchEvent::Desync(Desync { frame, peers }) => {
                self.base.report(Incident::Desync { frame, peers }, frame + 1);
            }
            MatchEvent::Repair { peers, frame, .. } => {
                self.base.report(Incident::Repair(peers), frame + 1);
            }
            MatchEvent::Violation(peer) => {
                self.party.fault(peer, EndReason::ProtocolViolation, &mut self.base.endpoint);
                self.review_members(now);
            }
        }
    }

    fn act_on_change(&mut self, now: Time, change: Change) {
        self.recovery.handle_change(now, change, &self.party, &mut self.base);
        match change {
            Change::Joined(member) => {
                if self.party.roster().view().listing(member.id()).is_none_or(|it| it.former == 0) {
                    self.game.reset_blame(member.id());
                }
                // An entrant is admitted later.
                if !self.party.roster().in_match() {
                    self.game.add_member(now, &member);
                }
            }
            Change::Fenced(peer, why) => {
                if let Some(held) =
                    self.game.fence(now, peer, why).filter(|_| self.party.roster().in_match())
                {
                    self.party.roster_mut().handle_held(peer, held);
                }
                self.end_if_input_is_gone(now);
            }
            Change::Cut(peer, _) => self.game.cut(peer, self.party.roster().is_held(peer)),
            Change::Released(peer) => self.game.release(peer),
            Change::Promoted(peer) => self.game.order_seat(peer),
            Change::BecameLearner(_) => self.phase = Phase::CatchingUp,
            Change::Started(match_start) => {
                let (view, contacts) = (self.party.roster().view(), self.party.contacts());
                self.game.start(
                    now,
                    (view, match_start),
                    |peer| contacts.link(peer),
                    &mut self.base,
                );
                self.phase = Phase::Playing;
            }
            Change::Closed => {
                self.game.close(&mut self.base.endpoint);
                while let Some(news) = self.game.poll_news() {
                    self.act_on_news(now, news);
                }
                self.close_record_if(true);
                self.game.delay_requests_mut().set_offline(self.party.door().is_offline());
            }
            Change::Out(ending) => self.end(now, ending, None),
            Change::Ready(_) | Change::Removed(..) | Change::Led(_) => {}
        }
    }

    /// Tells the roster whether we are set for its next stage, and as its leader starts the match
    /// when all are. True if the roster has anything new to think about.
    fn take_stance(&mut self, now: Time) -> bool {
        if !self.party.roster().in_match() && self.party.review_data(now, &mut self.base) {
            self.review_members(now);
            return true;
        }
        let endpoint = &self.base.endpoint;
        if matches!(self.phase, Phase::Connecting { .. }) && !self.party.door().awaits_anyone() {
            self.phase = Phase::Lobby { ready_since: now };
        }
        if !self.phase.is_in_play() && self.party.roster().me().is_some() {
            self.game.measure(now, self.party.contacts().links(endpoint));
        }
        let set = if self.party.roster().in_match() {
            // Closing only when every log is delivered leaves no checksum uncompared.
            matches!(self.phase, Phase::Lobby { .. }) && self.game.is_delivered(endpoint)
        } else {
            self.is_prepared(now) && self.party.is_gathered(endpoint)
        };
        let is_news = self.party.roster_mut().declare_set(set);
        if !self.party.roster().may_start() {
            return is_news;
        }
        let delay = self.game.propose_start(now, self.party.contacts().links(endpoint));
        self.party.roster_mut().start(now, MatchStart { seed: self.base.entropy.u64(), delay });
        true
    }

    /// Queues what the game and the other peers have yet to be told.
    fn tell(&mut self, now: Time) {
        self.base.events.push_any(self.game.poll_delay_event());
        self.base.events.push_any(self.audience.poll_event());
        let (delay_request, starts_at) = (self.game.delay_requests().ours(), self.game.starts_at());
        let bulletin = Bulletin { delay_request, starts_at, activity: self.game.activity() };
        self.party.tell(now, &bulletin, &mut self.base);
    }

    /// Tells the roster what we hold against each member. True if there is anything.
    fn review_members(&mut self, now: Time) -> bool {
        self.game.report_complete(&mut self.base.endpoint);
        let received_of = |peer| self.game.play().inbox(peer).map_or(0, |inbox| inbox.received());
        !self.is_over()
            && self.party.review(now, self.kept_waiting(now), received_of, &self.base.endpoint)
    }

    /// The members whose games have kept ours waiting for too long, and what that is called.
    fn kept_waiting(&self, now: Time) -> (Peers, EndReason) {
        if let Some(late) = self.phase.never_ready(now, &self.party, &self.base.config) {
            return (late, EndReason::NeverReady);
        }
        let (roster, limit) = (self.party.roster(), Micros::limit(self.base.config.stall_timeout));
        let (awaited, since) = match (self.phase, self.game.stalled_since()) {
            (Phase::Finishing { since, .. }, _) => {
                let unconfirmed = roster.unconfirmed().unwrap_or_default();
                if now - since >= Micros::limit(self.base.config.ready_timeout) {
                    return (unconfirmed, EndReason::NeverReady);
                }
                (unconfirmed, since)
            }
            (_, Some(since)) => {
                let waited_for = self.game.waited_for(now, limit);
                let to_blame =
                    waited_for.filter(|(_, why)| *why != StallCause::KnockOn || roster.is_duel());
                (to_blame.map(|(peer, _)| peer).into_iter().collect(), since)
            }
            _ => (Peers::NONE, now),
        };
        let is_overdue = |peer: &PeerId| self.party.has_stalled_too_long(now, *peer, since, limit);
        (awaited.iter().filter(is_overdue).collect(), EndReason::StalledTooLong)
    }

    fn backfill_logs(&mut self, now: Time) {
        for (survivor, link) in self.party.contacts().live() {
            for held in self.party.roster().held_by(survivor) {
                self.game.backfill(
                    now,
                    (link, self.party.roster().view().epoch),
                    held,
                    &mut self.base.endpoint,
                );
            }
        }
    }

    /// The last one left plays for as long as the others' input lasts.
    fn end_if_input_is_gone(&mut self, now: Time) -> bool {
        let awaited = match self.phase {
            Phase::Playing => self.game.awaited(),
            Phase::Finishing { .. } => self.party.roster().unconfirmed().unwrap_or_default(),
            _ => return false,
        };
        self.party.roster().ending_if_alone(awaited).map(|it| self.end(now, it, None)).is_some()
    }

    fn own_ending(&self, reason: EndReason) -> Ending {
        Ending { reason, peer: self.party.door().local().holder() }
    }

    pub fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if !self.is_over() {
            self.close(now, ending, mismatch);
            self.follow_parting(now, false);
        }
    }

    fn close(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if self.is_over() {
            return;
        }
        // The others may need our last view or vote.
        self.tell(now);
        let was_coming_back = self.party.door().is_coming_back();
        let agreed_frames = self.agreed_frames(now);
        let end = End { was_coming_back, ..self.base.explain(ending, mismatch, agreed_frames) };
        self.close_record_if(false);
        let mut parting = Parting::begin(now, end);
        parting.was_stalled = self.game.is_stalled();
        self.phase = Phase::Over(parting);
        self.game.stop(now);
        self.recovery.close(now, &mut self.base.endpoint);
        self.base.close(now);
        let (roster, log_size) = (self.party.roster(), self.game.play().log().len());
        let goodbye = Goodbye {
            ending,
            match_number: roster.view().match_number,
            log_size,
            successor: roster.successor(),
        };
        self.party.contacts().say_goodbye(now, goodbye, &mut self.base.endpoint);
    }

    /// The frames that we have stepped and that every peer which may play on is known to hold.
    fn agreed_frames(&mut self, now: Time) -> u32 {
        if let Some(reel) = self.recovery.reel() {
            // The leader has stepped them all, but the others may lack its latest.
            return reel.timeline().gate.next().back(MAX_LEAD_FRAMES + 2).0;
        } else if self.party.roster().unconfirmed() == Some(Peers::NONE) {
            return self.timeline().length();
        }
        let acked = self.party.contacts().acked_by_all(&self.base.endpoint);
        self.game.first_unagreed(now, acked.unwrap_or(self.game.play().log().len())).0
    }

    /// Once the members have our last words, or at once unless it `may_wait`, settles which frames
    /// count. Then the spectators get theirs, and the game is told of the end.
    fn follow_parting(&mut self, now: Time, may_wait: bool) {
        let Phase::Over(mut parting) = self.phase else { return };
        if !parting.is_concluded() && (!may_wait || !self.owes_members() || parting.is_overdue(now))
        {
            parting.conclude(self.agreed_frames(now));
            self.conclude_match(now, parting.end);
            if self.owes_spectators() {
                parting.extend(now);
            }
        } else if parting.is_concluded() && self.audience.poll_progress(&self.base.endpoint) {
            parting.extend(now);
        }
        let wait = may_wait && self.has_undelivered();
        self.base.follow_parting(now, &mut parting, wait);
        self.phase = Phase::Over(parting);
    }

    /// Cuts the match down to its agreed frames, for the game, the recording and the spectators.
    fn conclude_match(&mut self, now: Time, end: End) {
        let timeline =
            self.recovery.reel_mut().map_or(self.game.timeline_mut(), Reel::timeline_mut);
        timeline.truncate(Frame(end.agreed_frames));
        let Base { record, events, endpoint, .. } = &mut self.base;
        events.push_any(record.end(end.agreed_frames, Some(end.ending())));
        if let Some(history) = record.history_mut() {
            history.release_finished(now);
            self.audience.say_goodbye(now, end.ending(), history, endpoint);
        }
    }
}
