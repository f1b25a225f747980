//! A session that plays, or is going to. It owns the parts, and is the only one to call across them.
//!
//! A datagram goes one way: endpoint, roster, match, delay control. After anything that may have
//! changed the roster or the match, `settle` acts on what they conclude and queues what is to be sent.

use super::audience::Audience;
use super::complaints::Complaints;
use super::contacts::{Bulletin, Contacts};
use super::door::{Admission, Door, House, Namesake, Seating};
use super::mail::Mail;
use super::parting::Parting;
use super::{Base, Push, Received, Sent, Step};
use crate::delay::{DelayControl, InputNews, LinkTiming, Timestamps};
use crate::endpoint::{Caller, Candidate, Incoming, LinkId, Verdict};
use crate::error::{Cause, Error};
use crate::event::{End, EndReason, Ending, Event, Mismatch, NoRoom, State};
use crate::ids::{Frame, PeerId, Peers, Seat, Seats, SmallId};
use crate::link::{
    Activity, Arrival, Delivery, Feed, Link, MAX_FORWARDED_SIZE, Outgoing, PACKED_ROOM,
};
use crate::play::{Match, News};
use crate::record::History;
use crate::replay::Opening;
use crate::roster::{Change, Message, Roster, Standing};
use crate::stats::{PlayerStats, StallCause, Stats};
use crate::units::{Micros, Time};
use crate::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};
use crate::wire::payload::Errand;
use crate::wire::roster::{Kickoff, Member};
use crate::wire::{Malformed, Route};

/// Of a sealed peer's log, to each survivor, each time that the timers run.
const SALVAGE_DATAGRAMS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Created,
    Connecting {
        since: Time,
    },
    /// `ready_since` is when the lobby began, or our game became ready if that was later.
    Lobby {
        ready_since: Time,
    },
    Playing {
        newest_input_stored_at: Time,
    },
    /// The match is finished, but the game may still be reading its last frame.
    LastFrame {
        ready_since: Time,
    },
    Over(Parting),
}

pub struct Player {
    pub base: Base,
    phase: Phase,
    door: Door,
    complaints: Complaints,
    roster: Roster,
    contacts: Contacts,
    play: Match,
    delay: DelayControl,
    mail: Mail,
    audience: Audience,
}

/// Setting up, and the game's calls outside a tick.
impl Player {
    pub fn new(base: Base) -> Self {
        let config = &base.config;
        Self {
            phase: Phase::Created,
            door: Door::new(config, base.endpoint.handshakes().token()),
            complaints: Complaints::default(),
            roster: Roster::new(config.auto_ready),
            contacts: Contacts::new(config),
            play: Match::new(config),
            delay: DelayControl::new(config),
            mail: Mail::new(),
            audience: Audience::new(config),
            base,
        }
    }

    pub fn door(&self) -> &Door {
        &self.door
    }

    pub fn play(&self) -> &Match {
        &self.play
    }

    pub fn play_mut(&mut self) -> &mut Match {
        &mut self.play
    }

    pub fn delay(&self) -> &DelayControl {
        &self.delay
    }

    pub fn add_player(&mut self, seat: Seat, seating: Seating) -> Result<(), Error> {
        self.door.add_player(seat, seating)?;
        self.delay.wishes.set_offline(self.door.is_offline());
        Ok(())
    }

    /// `wanted` is how many open seats to ask the host for.
    pub fn connect(&mut self, now: Time, wanted: u8) {
        self.door.open(wanted);
        self.delay.schedule.pacer.restart(now);
        self.phase = Phase::Connecting { since: now };
        self.base.timers.wake(now);
        if self.door.is_host() {
            self.play.take_seats(self.door.local());
            self.roster.found(now, self.door.me());
        }
        self.settle(now);
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        if let Some(peer) = self.door.locate(seats, &routes).filter(|_| !self.is_over()) {
            self.base.endpoint.handshakes_mut().dial(peer, self.door.hello(seats), routes);
            self.base.timers.wake(now);
        }
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        if self.door.awaits(seats) {
            self.end(now, Ending { reason: EndReason::UnknownHost, peer: seats.holder() }, None);
        }
    }

    pub fn allow_empty_seats(&mut self, now: Time) {
        self.door.allow_empty_seats(true);
        self.settle(now);
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        if let Phase::Lobby { ready_since } | Phase::LastFrame { ready_since } = &mut self.phase
            && !self.roster.our_vote().ready
        {
            *ready_since = now;
        }
        self.roster.set_ready(ready);
        if ready {
            self.leave_last_frame();
        }
        self.settle(now);
    }

    pub fn change_delay(&mut self, now: Time, change: impl FnOnce(&mut DelayControl)) {
        change(&mut self.delay);
        self.settle(now);
    }

    pub fn kick(&mut self, now: Time, seat: Seat) -> Result<(), Error> {
        let mut listings = self.roster.view().listings.iter().flatten();
        let holder = listings.find(|it| it.member.seats.contains(seat)).map(|it| it.member.id());
        let is_there = |peer: &PeerId| self.contacts.knows(*peer) || self.roster.in_match();
        let Some(peer) = holder.filter(|peer| *peer != PeerId::HOST).filter(is_there) else {
            return Err(Error::argument("no other peer holds that seat; kick a remote player"));
        };
        let is_active = self.roster.standing(peer) == Some(Standing::Active);
        if self.is_running() && is_active && self.roster.is_duel() {
            self.leave(now);
        } else if !self.is_over() {
            self.roster.seal(peer, EndReason::Kicked);
            self.settle(now);
        }
        Ok(())
    }

    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Sent {
        // The start waits for what was said before we were prepared, but not for endless chat.
        self.mail.send(now, message, !self.is_prepared(now), &mut self.base.endpoint)
    }

    pub fn poll_message(&mut self, now: Time, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let received = self.mail.take(out)?;
        self.mail.send_credit(now, &mut self.base.endpoint);
        Ok(received)
    }

    pub fn state(&self) -> State {
        match &self.phase {
            Phase::Created => State::Created,
            Phase::Connecting { .. } => State::Connecting,
            Phase::Lobby { .. } | Phase::LastFrame { .. } => State::Lobby,
            Phase::Playing { .. } => State::Running,
            Phase::Over(parting) => parting.state(),
        }
    }

    pub fn ending(&self) -> Option<End> {
        if let Phase::Over(parting) = &self.phase { Some(parting.end) } else { None }
    }

    pub fn stats(&self, now: Time, base: Stats) -> Stats {
        let (delay, stalls) = (self.delay.delay(), self.delay.stalls().total(now));
        let waiting_for = self.delay.waiting_for(now, self.play.awaited());
        let mut stats = Stats {
            delay_frames: delay.whole_frames(),
            delay: self.base.config.tick_rate.span(delay).into(),
            stalls: stalls.count,
            stalled: stalls.time.into(),
            waiting_for: waiting_for.map(|(peer, cause)| (peer.into(), cause)),
            ..base
        };
        for quality in self.contacts.links(&self.base.endpoint).map(Link::quality) {
            stats.round_trip = stats.round_trip.max(quality.round_trip.into());
            stats.jitter = stats.jitter.max(quality.jitter.into());
            stats.loss_percent = stats.loss_percent.max(quality.loss_percent);
        }
        stats
    }

    pub fn player_stats(&self, seat: Seat) -> PlayerStats {
        let of = |member: &Member| PlayerStats {
            player: seat.into(),
            peer: Some(member.id().into()),
            user_id: member.user_id,
            seats: member.seats.bits(),
            ..PlayerStats::default()
        };
        if self.door.local().contains(seat) {
            return PlayerStats {
                local: true,
                ready: self.roster.our_vote().ready,
                ..of(&self.door.me())
            };
        }
        let holder = self.roster.view().members().find(|member| member.seats.contains(seat));
        let Some(member) = holder.filter(|member| self.contacts.knows(member.id())) else {
            return PlayerStats { player: seat.into(), ..PlayerStats::default() };
        };
        let (peer, blame) = (member.id(), self.delay.stalls().blame(member.id()));
        let link = self.contacts.link(peer).map(|link| self.base.endpoint.link(link));
        let quality = link.map(Link::quality).unwrap_or_default();
        PlayerStats {
            ready: self.roster.is_ready(peer),
            forwarded: quality.forwarded,
            interrupted: self.contacts.is_interrupted(peer),
            round_trip: quality.round_trip.into(),
            jitter: quality.jitter.into(),
            loss_percent: quality.loss_percent,
            slack_us: self.delay.slack(peer).0,
            link_stalls: blame.link.count,
            link_stalled: blame.link.time.into(),
            game_stalls: blame.game.count,
            game_stalled: blame.game.time.into(),
            ..of(member)
        }
    }

    fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Playing { .. })
    }

    fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }
}

/// The calls of a tick.
impl Player {
    /// Whether frames can be stepped at `now`.
    fn is_playing(&mut self, now: Time) -> bool {
        self.delay.schedule.has_begun(now) && self.is_running()
    }

    pub fn is_stalled(&self) -> bool {
        self.delay.stalls().wait().is_some()
    }

    /// `None` unless the session is playing.
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8]) -> Option<Push> {
        self.play.note_push(seat);
        if !self.is_playing(now) {
            return None;
        }
        let (delay, progress) = (self.delay.delay(), self.play.progress());
        if !self.play.watch(seat, input) || now < self.delay.schedule.input_due(delay, progress) {
            return Some(Push::Ignored);
        }
        if self.play.stage(seat, input) {
            let placement = self.delay.schedule.place_input(now, delay, progress);
            self.play.commit(placement.target, placement.is_last);
            self.publish(now);
        }
        Some(Push::Stored)
    }

    /// Puts what is new into our log, and on its way.
    fn publish(&mut self, now: Time) {
        if self.play.write_log(self.log_acked()) {
            if let Phase::Playing { newest_input_stored_at } = &mut self.phase {
                *newest_input_stored_at = now;
            }
            self.base.endpoint.feeding_mut(Feed::Inputs).for_each(|it| it.handle_new_input(now));
        }
    }

    /// The length of our log that every peer that may play on is known to hold.
    fn log_acked(&self) -> u64 {
        let acks = self.base.endpoint.feeding(Feed::Inputs).map(Link::feed_acked);
        acks.fold(self.play.log().len(), u64::min)
    }

    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        if !self.is_playing(now) {
            return Ok(self.step_idly(now));
        } else if now < self.delay.schedule.pacer.allowed() {
            return Ok(Step::NotReady);
        } else if !self.play.progress().sampled {
            // If every seat was pushed, that came a moment too early and has to be done again.
            let unpushed = self.play.forget_pushes();
            return unpushed
                .map_or(Ok(Step::NotReady), |it| Err(Error(Cause::MissingInput(it.into()))));
        }
        let awaited = self.play.awaited();
        if !awaited.is_empty() {
            return Ok(self.stall(now, awaited));
        }
        self.delay.handle_step(now);
        let frame = self.play.step();
        let stopped = self.base.record.write_frame(self.play.timeline(), self.play.commands());
        self.base.events.push_any(stopped);
        self.settle_if_news(now);
        Ok(Step::Frame(frame.0))
    }

    fn step_idly(&mut self, now: Time) -> Step {
        if self.leave_last_frame() {
            self.settle(now);
        }
        self.play.idle();
        let measuring = !self.roster.in_match() && !self.is_measured(now);
        self.delay.schedule.idle_tick(now, measuring);
        if self.is_over() { Step::Ended } else { Step::NotReady }
    }

    /// By stepping again or getting ready, the game shows that it is done with a finished match.
    fn leave_last_frame(&mut self) -> bool {
        let Phase::LastFrame { ready_since } = self.phase else { return false };
        self.phase = Phase::Lobby { ready_since };
        self.base.events.push_any(self.base.record.close());
        true
    }

    fn stall(&mut self, now: Time, awaited: Peers) -> Step {
        if self.end_if_input_is_gone(now) {
            return Step::Ended;
        } else if self.delay.stalls().is_flowing() {
            let outage = awaited.iter().any(|peer| self.contacts.is_interrupted(peer));
            self.delay.begin_stall(now, outage);
            self.tell(now);
        }
        Step::Stalled
    }

    /// The last one left plays for as long as the others' input lasts.
    fn end_if_input_is_gone(&mut self, now: Time) -> bool {
        let awaited = self.play.awaited().lowest();
        let last = awaited.filter(|_| self.is_running() && self.roster.live().is_empty());
        last.and_then(|peer| self.roster.ending_of(peer))
            .map(|it| self.end(now, it, None))
            .is_some()
    }

    pub fn send_command(&mut self, seat: Seat, command: &[u8]) -> Option<Sent> {
        let queued = self.is_running().then(|| self.play.queue_command(seat, command))?;
        Some(if queued { Sent::Queued } else { Sent::Full })
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, now: Time, frame: Frame, checksum: u32) -> bool {
        if !self.play.add_checksum(frame, checksum, self.log_acked()) {
            return false;
        }
        self.base.events.push_any(self.base.record.write_checksum(checksum));
        // It can ride along with the next input, if one comes.
        let soon = now + self.delay.schedule.pacer.period() * 2 + Micros::from_ms(10);
        self.base.endpoint.feeding_mut(Feed::Inputs).for_each(|link| link.send_by(soon));
        self.settle_if_news(now);
        true
    }

    pub fn finish_match(&mut self, now: Time, last_frame: Frame) -> Result<(), Error> {
        let timeline = self.play.timeline();
        if timeline.opening().is_none() {
            return Err(Error::state("there is no match to finish; wait for one to start"));
        } else if !self.is_running() || last_frame >= timeline.last_frame() {
            return Ok(());
        } else if last_frame + 1 < timeline.gate.next() {
            return Err(Error::argument(
                "that frame is past; name the one just stepped, or a later one",
            ));
        }
        self.play.finish(last_frame);
        self.publish(now);
        self.settle(now);
        Ok(())
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        self.delay.schedule.has_begun(now);
        self.delay.schedule.pacer.look(now)
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        if !self.is_playing(now) {
            return self.time_until_tick(now);
        }
        self.delay.schedule.time_until_input(now, self.delay.delay(), self.play.progress())
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        let playing = self.is_playing(now);
        let blocked = playing && self.play.progress().sampled && !self.play.awaited().is_empty();
        if blocked && !self.end_if_input_is_gone(now) {
            Time::NEVER
        } else if !self.delay.schedule.pacer.is_game_paced() {
            now + self.time_until_input(now).min(self.time_until_tick(now))
        } else if playing || matches!(self.phase, Phase::LastFrame { .. } | Phase::Over(_)) {
            now
        } else {
            self.delay.schedule.pending_start().unwrap_or(Time::NEVER)
        }
    }
}

/// What comes from the endpoint.
impl Player {
    pub fn handle_incoming(&mut self, arrival: Arrival, incoming: Incoming<'_>) {
        let now = arrival.now;
        let (link, handled) = match incoming {
            Incoming::Delivery(link, delivery) => {
                (link, self.handle_delivery(arrival, link, &delivery))
            }
            Incoming::Errand(link, errand) => (link, self.handle_errand(now, link, errand)),
            Incoming::Violation(link) => (link, Err(Malformed)),
            Incoming::Caller(caller) => return self.handle_caller(now, caller),
            Incoming::TurnedAway(route, why) => return self.note_refusal(now, route, why, false),
            Incoming::RefusedBy(peer, why) => return self.handle_refused_by(now, peer, why),
            Incoming::Proven(candidate) => return self.handle_proven(now, *candidate),
        };
        if handled.is_err() {
            self.fault(now, link, EndReason::ProtocolViolation);
        }
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        let mut links = self.base.endpoint.links_mut();
        let cut_off =
            links.find_map(|(id, it)| it.paths().close(now, |it| it == route).then_some(id));
        drop(links);
        if let Some(link) = cut_off {
            self.fault(now, link, EndReason::RouteClosed);
        } else if let Some(peer) = self.door.dialled_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
    }

    fn fault(&mut self, now: Time, link: LinkId, why: EndReason) {
        match self.contacts.owner(link) {
            Some(peer) => self.contacts.fault(peer, why, &mut self.base.endpoint),
            None => self.audience.dismiss(now, link, why, &mut self.base.endpoint),
        }
        self.review_members(now);
        self.settle(now);
    }

    fn namesake(&mut self, now: Time, user_id: u64) -> Namesake {
        if !self.door.is_host() || self.roster.in_match() {
            return Namesake::None;
        }
        self.contacts.namesake(now, user_id, &self.roster, &self.base.endpoint)
    }

    fn handle_caller(&mut self, now: Time, caller: Caller) {
        let (hello, route) = (*caller.hello(), caller.route());
        let verdict = if self.is_over() {
            self.door.turn_away(&hello, NoRoom::Ended)
        } else {
            let user_id = if hello.is_spectators() { 0 } else { hello.from.user_id };
            let namesake = self.namesake(now, user_id);
            let house = House {
                roster: &self.roster,
                spectator_room: self.audience.check_room(),
                namesake,
            };
            let rivals = self
                .base
                .endpoint
                .handshakes()
                .welcomed()
                .filter(|it| it.token != hello.from.token);
            self.door.vet(&hello, route, rivals.flat_map(|it| it.seats.iter()).collect(), &house)
        };
        self.base.endpoint.answer(now, caller, verdict);
        if let Verdict::Refuse(why) = verdict {
            self.note_refusal(now, route, why, hello.is_spectators());
        }
    }

    fn note_refusal(&mut self, now: Time, route: Route, why: Mismatch, spectator: bool) {
        self.door.note_we_refused(&route, why);
        // Once a guest has its host, a stray or replayed hello is no news to its game.
        let is_news = self.door.is_host() || self.door.awaits_anyone() || spectator;
        if is_news && !self.is_over() && !route.is_forwarded() {
            self.base.events.push_any(self.complaints.report(now, route, why));
        }
    }

    fn handle_refused_by(&mut self, now: Time, peer: PeerId, why: Mismatch) {
        if self.door.depends_on(peer) {
            self.end(now, Ending::new(EndReason::Refused, peer), Some(why));
        } else if let Some(route) = self.door.note_refused_us(peer) {
            self.base.events.push_any(self.complaints.report(now, route, why));
        }
    }

    fn handle_proven(&mut self, now: Time, candidate: Candidate) {
        let (peer, dialled) = (*candidate.peer(), candidate.dialled().is_some());
        let namesake = self.namesake(now, peer.user_id);
        let house =
            House { roster: &self.roster, spectator_room: self.audience.check_room(), namesake };
        let Some(admission) = self.door.admit(&peer, candidate.route(), dialled, &house) else {
            return;
        };
        let link = self.base.endpoint.open_link(now, candidate);
        match admission {
            Admission::Spectator => {
                let history = self.base.record.history().expect("a place comes with a history");
                self.audience.admit(now, link, history, &mut self.base.endpoint);
            }
            Admission::Guest(guest, replaced) => {
                self.roster.admit(now, guest, replaced);
                self.connect_member(now, guest.id(), link);
            }
            Admission::Host(host) => {
                self.play.take_seats(self.door.local());
                self.roster.enter(now, self.door.me(), host);
                self.connect_member(now, host.id(), link);
            }
            Admission::Fellow(guest) => {
                self.connect_member(now, guest, link);
                self.try_direct_path(now, guest);
            }
        }
        self.settle(now);
    }

    fn connect_member(&mut self, now: Time, peer: PeerId, link: LinkId) {
        // Whoever had its id goes first.
        self.conclude(now);
        self.roster.handle_connected(peer);
        self.contacts.add(now, peer, link, &mut self.base.endpoint);
        self.mail.open(peer, link);
        self.delay.add_peer(now, peer);
        self.base.events.push(Event::PeerConnected(peer.into()));
        self.base.timers.wake(now);
        for answered in [peer].into_iter().chain(std::iter::from_fn(|| self.door.poll_answered())) {
            self.base.endpoint.handshakes_mut().hang_up(answered);
        }
    }

    fn try_direct_path(&mut self, now: Time, guest: PeerId) {
        let address =
            self.roster.view().listing(guest).and_then(|it| self.door.address_of(&it.member));
        if let Some((link, route)) = self.contacts.link(guest).zip(address) {
            self.base.endpoint.link_mut(link).paths().name(now, route);
        }
    }

    fn handle_delivery(
        &mut self,
        arrival: Arrival,
        link: LinkId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let now = arrival.now;
        let Some(peer) = self.contacts.owner(link) else {
            self.audience.read_control(now, link, &mut self.base.endpoint);
            self.settle(now);
            return Ok(());
        };
        let times =
            Timestamps { arrival, departure: delivery.departure, lost_since: delivery.lost_since };
        if self.contacts.link(peer).is_some() {
            let resumed = self.contacts.hear(peer);
            self.base.events.push_any(resumed.filter(|_| !self.is_over()));
            self.delay.handle_datagram(peer, &times, delivery.stalled);
        }
        if delivery.has_control {
            self.read_control(now, peer, link)?;
        }
        if self.contacts.link(peer) == Some(link) && self.roster.in_match() {
            self.handle_log(peer, link, &times, delivery)?;
        }
        if delivery.has_control || !self.roster.is_calm() || self.is_over() {
            self.review_members(now);
            self.settle(now);
        } else {
            self.settle_if_news(now);
        }
        Ok(())
    }

    fn read_control(&mut self, now: Time, peer: PeerId, link: LinkId) -> Result<(), Malformed> {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        while self.contacts.owner(link).is_some()
            && let Some(message) = self.base.endpoint.link_mut(link).next_control(&mut buffer)?
        {
            match message {
                Control::Goodbye(goodbye) => {
                    self.contacts.handle_goodbye(peer, goodbye);
                    self.roster.handle_goodbye(peer, goodbye.ending);
                    self.base.endpoint.link_mut(link).send_by(now);
                }
                _ if self.contacts.link(peer).is_none() => {}
                Control::Message(message) => self.mail.handle_message(peer, message)?,
                _ if self.is_over() => {}
                Control::Credit(read) => self.mail.handle_credit(peer, read),
                Control::Wish(wish) => self.delay.wishes.handle_wish(peer, wish),
                Control::Expel(reason) => self.roster.handle_expel(peer, reason),
                Control::Vote(vote) => {
                    self.roster.handle_message(now, peer, &Message::Vote(vote))?
                }
                Control::View(view, starts_at) => {
                    let starts_at = self.base.endpoint.link(link).to_local(starts_at, now);
                    self.delay.schedule.expect_start(starts_at);
                    self.roster.handle_message(now, peer, &Message::View(view))?;
                }
                Control::Address(token, route) if peer == PeerId::HOST => {
                    let guest =
                        self.roster.view().members().find(|it| it.token == token).map(Member::id);
                    if let Some(guest) = guest {
                        self.door.handle_address(guest, Some(route));
                        self.try_direct_path(now, guest);
                    }
                }
                Control::Address(..) | Control::Watch(_) => return Err(Malformed),
            }
            self.conclude(now);
        }
        Ok(())
    }

    fn handle_log(
        &mut self,
        peer: PeerId,
        link: LinkId,
        times: &Timestamps,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        // Its ack may have made room.
        if self.play.is_log_behind() && !self.is_over() {
            self.publish(times.arrival.now);
        }
        if let Some(position) = delivery.position {
            self.delay.handle_position(peer, position, times.departure, self.play.progress().next);
        }
        // The same datagram may have begun another match than the one that its chunk is of.
        let is_current = delivery.log_number == self.roster.view().match_number;
        if let Some(log) = delivery.log.filter(|_| is_current) {
            let intake = self.play.handle_chunk(peer, log.chunk)?;
            let transit = self.delay.handle_input(peer, times, InputNews { intake, age: log.age });
            let link = self.base.endpoint.link_mut(link);
            link.acknowledge_log(intake.received);
            let timing = transit.map(|transit| (transit, link.round_trip()));
            self.end_stall_if_complete((times.arrival.now, times.arrival.at), peer, timing);
        }
        Ok(())
    }

    fn end_stall_if_complete(
        &mut self,
        times: (Time, Time),
        last: PeerId,
        timing: Option<(Micros, Micros)>,
    ) {
        if self.is_stalled() && self.play.awaited().is_empty() {
            let resumed = self.delay.end_stall(times, self.play.progress().next, last, timing);
            self.base.events.push_any(resumed);
            self.tell(times.0);
        }
    }

    fn handle_errand(
        &mut self,
        now: Time,
        link: LinkId,
        errand: Errand<'_>,
    ) -> Result<(), Malformed> {
        let Some((from, _)) = self.contacts.live().find(|(_, it)| *it == link) else {
            return Ok(());
        };
        match errand {
            Errand::Forward { peer, datagram }
                if self.door.is_host() && datagram.len() <= MAX_FORWARDED_SIZE =>
            {
                if let Some(to) = self.contacts.link(peer) {
                    self.base.endpoint.send_errand(
                        now,
                        to,
                        &Errand::Forward { peer: from, datagram },
                    );
                }
            }
            Errand::Forward { .. } => return Err(Malformed),
            Errand::Salvage { peer, match_number, chunk } => {
                let is_current =
                    self.roster.in_match() && match_number == self.roster.view().match_number;
                let is_sealed = matches!(self.roster.standing(peer), Some(Standing::Sealed(_)));
                if is_current && is_sealed && !self.is_over() {
                    let held = self.play.handle_chunk(peer, chunk)?.received;
                    self.roster.handle_held(peer, held);
                    self.end_stall_if_complete((now, now), peer, None);
                    self.settle(now);
                }
            }
        }
        Ok(())
    }
}

/// Acting on what the roster and the match conclude.
impl Player {
    fn settle(&mut self, now: Time) {
        loop {
            self.conclude(now);
            if self.is_over() {
                return self.follow_parting(now);
            } else if !self.take_stance(now) {
                return self.tell(now);
            }
        }
    }

    fn settle_if_news(&mut self, now: Time) {
        if self.play.has_news() {
            self.settle(now);
        }
    }

    fn conclude(&mut self, now: Time) {
        loop {
            if let Some(news) = self.play.poll_news() {
                self.act_on_news(now, news);
            } else if self.is_over() {
                return;
            } else if let Some(change) = self.roster.poll_change(now) {
                self.act_on_change(now, change);
            } else {
                return;
            }
        }
    }

    fn act_on_news(&mut self, now: Time, news: News) {
        match news {
            _ if self.is_over() => {}
            News::Finished(frames) => {
                if self.is_running() {
                    self.phase = Phase::LastFrame { ready_since: now };
                    self.delay.finish();
                    self.base
                        .endpoint
                        .links_mut()
                        .for_each(|(_, it)| it.paths().measure_afresh(now));
                    self.base.timers.wake(now);
                }
                self.base.record.finish(frames);
                self.base.events.push(Event::MatchFinished(frames));
            }
            News::Vacated(peer, frame) => {
                if let Some(Standing::Gone(reason)) = self.roster.standing(peer) {
                    self.base.events.push(Event::PeerLeft {
                        peer: peer.into(),
                        reason,
                        frame: frame.0,
                    });
                }
                self.end_stall_if_complete((now, now), peer, None);
            }
            News::Desync(desync) => self.base.events.push(desync.into()),
            News::Violation(peer) => {
                self.contacts.fault(peer, EndReason::ProtocolViolation, &mut self.base.endpoint);
                self.review_members(now);
            }
        }
    }

    fn act_on_change(&mut self, now: Time, change: Change) {
        match change {
            Change::Joined(member) => self.expect_member(now, &member),
            Change::Ready(peer) => self.base.events.push(Event::PeerReady(peer.into())),
            Change::Sealed(peer, reason) => {
                self.base.endpoint.handshakes_mut().hang_up(peer);
                self.contacts.seal(now, peer, reason, &mut self.base.endpoint);
                self.mail.close(peer);
                self.delay.remove_peer(peer);
                if let Some(held) = self.play.seal(peer).filter(|_| self.roster.in_match()) {
                    self.roster.handle_held(peer, held);
                }
                self.base.timers.wake(now);
                self.end_if_input_is_gone(now);
            }
            Change::Cut(peer, _) => {
                self.contacts.remove(peer);
                self.play.cut(peer);
            }
            Change::Removed(peer, reason) => self.remove_member(now, peer, reason),
            Change::Started(kickoff) => self.start_match(now, kickoff),
            Change::Closed => self.close_match(now),
            Change::Out(ending) => {
                let is_stranded = !self.contacts.stranded(now, &self.base.endpoint).is_empty();
                let cause = self.roster.ending_of(PeerId::HOST).filter(|_| is_stranded);
                self.end(now, cause.unwrap_or(ending), None);
            }
        }
    }

    fn expect_member(&mut self, now: Time, member: &Member) {
        let peer = member.id();
        self.play.reserve(peer, member.seats);
        self.mail.discard_from(member.seats);
        self.door.handle_address(peer, None);
        // Of two guests, the lower dials.
        if !self.door.is_host() && self.roster.me() < Some(peer) {
            let hello = self.door.hello(member.seats);
            self.base.endpoint.handshakes_mut().dial(peer, hello, vec![Route::Forwarded(peer)]);
            self.base.timers.wake(now);
        }
    }

    fn remove_member(&mut self, now: Time, peer: PeerId, reason: EndReason) {
        let was_connected = self.contacts.remove(peer);
        let was_needed = peer == PeerId::HOST
            || self.door.is_host() && self.roster.live().is_empty() && !self.door.expects_callers();
        match self.roster.ending_of(peer) {
            Some(ending) if was_needed => self.end(now, ending, None),
            _ if was_connected => {
                self.base.events.push(Event::PeerLeft { peer: peer.into(), reason, frame: 0 })
            }
            _ => {}
        }
    }

    fn start_match(&mut self, now: Time, Kickoff { seed, delay }: Kickoff) {
        let (view, endpoint) = (self.roster.view(), &mut self.base.endpoint);
        let match_number = view.match_number;
        let mut opening = Opening { match_number, seed, seated: view.seats(), user_ids: [0; _] };
        for member in view.members() {
            member.seats.iter().for_each(|seat| opening.user_ids[seat.index()] = member.user_id);
        }
        let mut others: Peers = view.members().map(Member::id).collect();
        others.remove(self.door.me().id());
        self.play.start(opening, others, Frame::ZERO, delay.whole_frames());
        // A member may have gone while the start was on its way.
        others.without(self.roster.live()).iter().for_each(|peer| _ = self.play.seal(peer));
        self.contacts.forget_acks();
        for (_, link) in self.contacts.live() {
            endpoint.link_mut(link).open_log(
                match_number,
                Feed::Inputs,
                0,
                self.play.log().capacity(),
            );
        }
        let round_trip = |peer| {
            self.contacts.link(peer).map_or(Micros::ZERO, |it| endpoint.link(it).round_trip())
        };
        self.delay.wishes.set_offline(others.is_empty());
        self.delay.start(now, match_number, delay, round_trip);
        self.phase = Phase::Playing { newest_input_stored_at: now };
        self.door.allow_empty_seats(false);
        self.roster.set_ready(self.base.config.auto_ready);
        self.base.events.push(Event::MatchStarted(delay.whole_frames()));
        self.base.events.push_any(self.base.record.open(opening));
        self.end_if_input_is_gone(now);
    }

    fn close_match(&mut self, now: Time) {
        self.play.close();
        self.base.endpoint.feeding_mut(Feed::Inputs).for_each(Link::stop_feed);
        self.delay.wishes.set_offline(self.door.is_offline());
        // A rematch takes the host.
        if let Some(ending) = self.roster.ending_of(PeerId::HOST) {
            self.end(now, ending, None);
        }
    }

    fn is_measured(&self, now: Time) -> bool {
        self.contacts.links(&self.base.endpoint).all(|link| link.is_measured(now))
    }

    /// Whether our game and our links are ready for the next match.
    fn is_prepared(&self, now: Time) -> bool {
        matches!(self.phase, Phase::Lobby { .. })
            && self.roster.our_vote().ready
            && self.is_measured(now)
    }

    /// Tells the roster whether we are set for its next stage, and as its leader starts the match
    /// when all are. True if the roster has anything new to think about.
    fn take_stance(&mut self, now: Time) -> bool {
        if matches!(self.phase, Phase::Connecting { .. }) && !self.door.awaits_anyone() {
            self.phase = Phase::Lobby { ready_since: now };
        }
        if self.state() == State::Lobby
            || self.state() == State::Connecting && self.roster.me().is_some()
        {
            self.delay.measure(self.contacts.links(&self.base.endpoint).map(|link| LinkTiming {
                usual_worst_round_trip: link.usual_worst_round_trip(),
                repair_time: link.repair_time(now),
            }));
        }
        let set = if self.roster.in_match() {
            // Closing only when every log is delivered leaves no checksum uncompared.
            matches!(self.phase, Phase::Lobby { .. })
                && !self.play.is_log_behind()
                && self.log_acked() == self.play.log().len()
        } else {
            self.is_prepared(now)
                && self.door.is_filled(&self.roster)
                && self.mail.has_kept_promises(&self.base.endpoint)
        };
        let is_news = self.roster.declare_set(set);
        if !self.roster.may_start() {
            return is_news;
        }
        let slowest =
            self.contacts.links(&self.base.endpoint).map(Link::usual_worst_round_trip).max();
        let schedule = &mut self.delay.schedule;
        schedule.expect_start(schedule.propose_start(now, slowest));
        self.roster
            .start(now, Kickoff { seed: self.base.entropy.u64(), delay: self.delay.delay() });
        true
    }

    /// Queues what the game and the other peers have yet to be told.
    fn tell(&mut self, now: Time) {
        if self.is_over() {
            return;
        }
        self.base.events.push_any(self.delay.wishes.poll_change().map(Event::DelayChanged));
        self.base.events.push_any(self.audience.poll_event());
        let in_match = if self.is_stalled() { Activity::Stalled } else { Activity::Playing };
        let bulletin = Bulletin {
            wish: self.delay.wishes.ours(),
            starts_at: self.delay.schedule.starts_at(),
            activity: self.is_running().then_some(in_match),
        };
        self.contacts.tell(now, &bulletin, &mut self.roster, &mut self.base.endpoint);
        self.mail.send_credit(now, &mut self.base.endpoint);
    }
}

/// What happens because time passes, sending, and the end.
impl Player {
    pub fn run_timers(&mut self, now: Time) {
        let vote = self.roster.our_vote();
        let in_a_hurry = !vote.set && (vote.ready || self.roster.in_match());
        let busy = matches!(self.state(), State::Connecting | State::Lobby)
            && (in_a_hurry || !self.is_measured(now));
        self.base.timers.rewind(now, busy, &mut self.base.endpoint);
        if self.is_over() {
            return self.follow_parting(now);
        }
        if let Some((peer, why)) = self.base.endpoint.run_timers(now) {
            self.handle_refused_by(now, peer, why);
        }
        while let Some(peer) = self.contacts.poll_interruption(now, &self.base.endpoint) {
            self.base.events.push(Event::PeerInterrupted(peer.into()));
            self.delay.handle_interruption();
        }
        if let Some(history) = self.base.record.history_mut() {
            history.release(now);
            self.audience.review(now, history, &mut self.base.endpoint);
        }
        self.check_patience(now);
        if self.is_running() {
            self.base.events.push_any(self.delay.announce_slow_game(now, self.play.awaited()));
            self.delay.adapt(now);
        }
        if self.review_members(now) || !self.roster.is_calm() || !self.is_running() {
            self.settle(now);
            self.salvage_logs(now);
        } else {
            self.tell(now);
        }
    }

    fn check_patience(&mut self, now: Time) {
        let given_up = match self.phase {
            Phase::Connecting { since } => self.door.check_patience(now - since),
            Phase::Lobby { ready_since } => {
                let deserter = self.door.deserter(&self.roster, now - ready_since);
                deserter.map(|peer| (Ending::new(EndReason::NoAnswer, peer), None))
            }
            _ => None,
        };
        given_up.into_iter().for_each(|(ending, mismatch)| self.end(now, ending, mismatch));
    }

    /// Tells the roster what we hold against each member. True if there is anything.
    fn review_members(&mut self, now: Time) -> bool {
        let (endpoint, mut aggrieved) = (&self.base.endpoint, false);
        for (peer, _) in self.contacts.live() {
            let received = self.play.inbox(peer).map_or(0, |inbox| inbox.received());
            if self.contacts.is_drained(
                now,
                peer,
                (self.roster.view().match_number, received),
                endpoint,
            ) {
                self.roster.handle_drained(peer);
            }
            let grievance =
                self.contacts.grievance(now, peer, endpoint).or_else(|| self.impatience(now, peer));
            self.roster.accuse(peer, grievance);
            aggrieved |= grievance.is_some();
        }
        let stranded = if aggrieved { self.contacts.stranded(now, endpoint) } else { Peers::NONE };
        if !stranded.is_empty() && self.roster.is_outnumbered_without(stranded) {
            self.roster.ending_of(PeerId::HOST).into_iter().for_each(|it| self.end(now, it, None));
        }
        aggrieved
    }

    /// Whether a member's game has kept ours waiting for too long.
    fn impatience(&self, now: Time, peer: PeerId) -> Option<EndReason> {
        let config = &self.base.config;
        match self.phase {
            Phase::Playing { .. } => {
                let too_long =
                    now - self.delay.stalls().wait()?.since >= Micros::limit(config.stall_timeout);
                let (awaited, cause) =
                    self.delay.waiting_for(now, self.play.awaited()).filter(|_| too_long)?;
                let is_to_blame =
                    awaited == peer && (cause != StallCause::KnockOn || self.roster.is_duel());
                is_to_blame.then_some(EndReason::StalledTooLong)
            }
            Phase::Lobby { ready_since } | Phase::LastFrame { ready_since } => {
                let is_late = if self.roster.in_match() {
                    !self.roster.is_set(peer)
                } else {
                    !self.roster.is_ready(peer) && self.door.is_filled(&self.roster)
                };
                let waited = now - ready_since.max(self.contacts.connected_at(peer));
                let too_long =
                    self.roster.our_vote().ready && waited >= Micros::limit(config.ready_timeout);
                (is_late && too_long).then_some(EndReason::NeverReady)
            }
            _ => None,
        }
    }

    /// Sends each survivor what it lacks of the sealed members' logs.
    fn salvage_logs(&mut self, now: Time) {
        let (match_number, mut packed) = (self.roster.view().match_number, [0; PACKED_ROOM]);
        for (survivor, link) in self.contacts.live() {
            for (peer, mut offset) in self.roster.held_by(survivor) {
                let Some(log) = self.play.inbox(peer).map(|inbox| inbox.ring()) else { continue };
                for _ in 0..SALVAGE_DATAGRAMS {
                    // A survivor that claims to lack more than the window is lying, and gets nothing.
                    if offset < log.len() && log.len() - offset <= log.capacity() as u64 {
                        let (chunk, reached) = log.chunk(offset..log.len(), &mut packed);
                        self.base.endpoint.send_errand(
                            now,
                            link,
                            &Errand::Salvage { peer, match_number, chunk },
                        );
                        offset = reached;
                    }
                }
            }
        }
    }

    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        let history = self.base.record.history();
        if let Some(history) = history.filter(|history| !history.keeps(0)) {
            // What a slow spectator lacks may just have been overwritten.
            self.audience.review(now, history, &mut self.base.endpoint);
        }
        let outgoing = Outgoing {
            inputs: Some(self.play.log()),
            history: history.map(History::released),
            newest_input_stored_at: match self.phase {
                Phase::Playing { newest_input_stored_at } => newest_input_stored_at,
                _ => now,
            },
            stalled: self.delay.stalls().excuses_input(now),
            position: &|| self.delay.schedule.position(now, self.play.progress().next),
        };
        self.base.endpoint.poll_transmit(now, &outgoing, out)
    }

    pub fn leave(&mut self, now: Time) {
        self.close(now, Ending { reason: EndReason::Left, peer: self.door.local().holder() }, None);
        self.follow_parting(now);
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        if !self.is_over() {
            let ending = Ending { reason: EndReason::Internal, peer: self.door.local().holder() };
            self.phase = Phase::Over(self.base.abort(now, ending));
            self.delay.finish();
        }
    }

    fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if !self.is_over() {
            self.close(now, ending, mismatch);
            self.announce_end(now, false);
        }
    }

    fn close(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if self.is_over() {
            return;
        }
        // The others may need our last view or vote.
        self.tell(now);
        self.phase = Phase::Over(Parting::begin(
            now,
            End { mismatch, ..ending.after(self.agreed_frames()) },
        ));
        self.delay.finish();
        self.base.close(now, self.play.timeline().length(), Some(ending));
        let (match_number, log_size) = (self.roster.view().match_number, self.play.log().len());
        self.contacts.say_goodbye(
            now,
            Goodbye { ending, match_number, log_size },
            &mut self.base.endpoint,
        );
        if let Some(history) = self.base.record.history_mut() {
            history.release(now);
            self.audience.say_goodbye(now, ending, history, &mut self.base.endpoint);
        }
    }

    fn agreed_frames(&self) -> u32 {
        let acked =
            self.contacts.acked_by_all(&self.base.endpoint).filter(|_| self.roster.in_match());
        self.play.agreed_frames(acked.unwrap_or(self.play.log().len()))
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn owes_last_words(&self) -> bool {
        let (endpoint, history) = (&self.base.endpoint, self.base.record.history());
        !self.contacts.have_everything(self.play.log().len(), endpoint)
            || history.is_some_and(|history| !self.audience.is_served(history, endpoint))
    }

    fn follow_parting(&mut self, now: Time) {
        self.announce_end(now, self.owes_last_words());
    }

    fn announce_end(&mut self, now: Time, wait: bool) {
        let agreed_frames = self.agreed_frames();
        if let Phase::Over(parting) = &mut self.phase {
            self.base.follow_parting(now, parting, wait, agreed_frames);
        }
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw_log(&mut self, bytes: &[u8]) -> bool {
        self.roster.in_match() && self.play.write_raw(bytes, self.log_acked())
    }
}
