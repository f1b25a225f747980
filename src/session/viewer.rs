//! A session that steps through a record: a replay, or the stream that a spectator is sent.

use super::door::Door;
use super::parting::Parting;
use super::reel::{Reel, Turn};
use super::source::Source;
use super::{Base, Step, audience};
use crate::api::config::Config;
use crate::api::error::Error;
use crate::api::event::{Denial, End, EndReason, Ending, Event, Mismatch, State};
use crate::api::stats::{MatchInfo, PlayerStats, Stats};
use crate::common::ids::{Frame, PeerId, Seat, Seats, SmallId};
use crate::common::units::{Micros, Speed, Time};
use crate::format::blob::Slot;
use crate::format::replay::{Parts, Replay};
use crate::format::wire::{Malformed, Route};
use crate::lockstep::delay::Pacer;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::{Incoming, PendingLink};
use crate::net::link::Outgoing;

/// The stream comes in lumps, so a spectator that has run dry lets this much gather.
const CUSHION: Micros = Micros::from_ms(200);
/// With more than this of the stream in hand, it hurries.
const MOST_IN_HAND: Micros = Micros::from_ms(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Connecting {
        since: Time,
    },
    /// With why the last match broke off, if it did.
    BetweenMatches(Option<Ending>),
    Running,
    /// The last step found no frame, and none has come since.
    Starved,
    Over(Parting),
}

enum Origin {
    File,
    Calling,
    Peer(Source),
}

pub fn only_a_replay() -> Error {
    Error::state("this session is live, and only a replay can seek; record it and open that")
}

pub struct Viewer {
    pub base: Base,
    phase: Phase,
    door: Door,
    origin: Origin,
    reel: Reel,
    /// What the pacer is set to.
    speed: Speed,
    /// It was keeping up when its source left. What the source had held back and then sent all at
    /// once is no reason to hurry.
    keeps_pace: Option<bool>,
    pub pacer: Pacer,
}

impl Viewer {
    pub fn spectate(now: Time, mut base: Base) -> Self {
        base.endpoint.become_spectator();
        base.timers.wake(now);
        let reel = Reel::live(&base.config);
        Self::new(now, base, Phase::Connecting { since: now }, Origin::Calling, reel)
    }

    pub fn play_back(now: Time, mut base: Base, replay: &Replay) -> Self {
        let reel = Reel::of(replay, &mut base);
        let mut viewer = Self::new(now, base, Phase::BetweenMatches(None), Origin::File, reel);
        viewer.feed(now);
        viewer
    }

    fn new(now: Time, base: Base, phase: Phase, origin: Origin, reel: Reel) -> Self {
        let config = &base.config;
        let mut door = Door::new(config, base.endpoint.handshakes().token());
        door.open(0);
        let mut pacer = Pacer::new(config.pacing, config.tick_rate);
        pacer.restart(now);
        Self { base, phase, door, origin, reel, speed: Speed::NORMAL, keeps_pace: None, pacer }
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        if let Some(peer) = self.door.locate(seats, &routes).filter(|_| self.is_connecting()) {
            self.base.dial(now, peer, self.door.hello(Seats::NONE), routes);
        }
    }

    /// Takes on the host's settings, while it has yet to let us in, and calls again.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        let hello = self.door.reconfigure(&config, Seats::NONE);
        self.base.endpoint.handshakes_mut().redial(PeerId::HOST, hello);
        self.reel = Reel::live(&config);
        self.pacer = Pacer::new(config.pacing, config.tick_rate);
        self.pacer.restart(now);
        self.base.reconfigure(now, config);
    }

    pub fn describe_seat(&self, seat: Seat, stats: &mut PlayerStats) {
        stats.user_id = self.reel.timeline().opening().map_or(0, |it| it.user_ids[seat.index()]);
        if let Origin::Peer(source) = &self.origin
            && source.peer().index() == seat.index()
        {
            let endpoint = &self.base.endpoint;
            stats.relayed = endpoint.link(source.link()).quality().relayed;
            stats.nat = endpoint
                .candidates_of(source.link())
                .map(|candidates| candidates.nat)
                .unwrap_or_default();
        }
    }

    pub fn handle_unknown_host(&mut self, now: Time) {
        self.end(now, Ending::new(EndReason::UnknownHost, PeerId::HOST), None);
    }

    pub fn state(&self) -> State {
        match &self.phase {
            Phase::Connecting { .. } => State::Connecting,
            Phase::BetweenMatches(_) => State::Lobby,
            Phase::Running | Phase::Starved => State::Running,
            Phase::Over(parting) => parting.state(),
        }
    }

    pub fn ending(&self) -> Option<End> {
        if let Phase::Over(parting) = &self.phase { Some(parting.end) } else { None }
    }

    pub fn timeline(&self) -> &Timeline {
        self.reel.timeline()
    }

    pub fn commands(&self) -> impl Iterator<Item = Parts<'_>> {
        self.reel.commands()
    }

    pub fn info(&self) -> Option<MatchInfo> {
        self.reel.info()
    }

    pub fn describe(&self, stats: &mut Stats) {
        stats.paused_by = self.timeline().paused_by().map(u32::from);
        stats.match_data_done = match &self.origin {
            Origin::Peer(source) => source.match_progress(&self.base.data, &self.base.endpoint),
            _ => self.base.data.wanted(Slot::Match).size.into(),
        };
    }

    pub fn is_stalled(&self) -> bool {
        self.phase == Phase::Starved
    }

    pub fn is_behind(&self) -> bool {
        let in_hand = self.base.config.tick_rate.at(self.speed).whole_frames_in(MOST_IN_HAND);
        self.ending().is_none()
            && !self.reel.is_awaiting(&self.base)
            && self.keeps_pace != Some(true)
            && self.reel.is_behind(in_hand.max(1))
    }

    fn is_connecting(&self) -> bool {
        matches!(self.phase, Phase::Connecting { .. })
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, frame: Frame, checksum: u32) -> bool {
        self.reel.set_checksum(frame, checksum)
    }

    /// False if the steps lead there soonest from where it is.
    pub fn seek(&mut self, now: Time, frame: Frame) -> Result<bool, Error> {
        if !matches!(self.origin, Origin::File) {
            return Err(only_a_replay());
        } else if self.ending().is_some_and(|end| end.reason != EndReason::ReplayOver) {
            return Err(Error::state("the session is over; open the replay again"));
        }
        let has_wound = self.reel.seek(now, frame, &mut self.base)?;
        if has_wound {
            self.phase = Phase::Running;
            self.pacer.restart(now);
            self.follow_speed();
        }
        Ok(has_wound)
    }

    /// A viewer's steps are never too early, so that it can run at any speed.
    pub fn step(&mut self, now: Time) -> Step {
        let step = self.advance(now);
        self.follow_speed();
        if step != Step::Stalled && now >= self.pacer.allowed() {
            self.pacer.advance(now);
        }
        step
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        let has_news = self.reel.has_more() || self.stream_ending().is_some();
        let has_news = has_news && !self.reel.is_awaiting(&self.base);
        match self.phase {
            Phase::Starved => Time::NEVER,
            _ if !self.pacer.is_game_paced() => now + self.pacer.look(now),
            Phase::Connecting { .. } | Phase::BetweenMatches(_) if !has_news => Time::NEVER,
            _ => now,
        }
    }

    /// Why nothing will be added to the stream, once that is so.
    fn stream_ending(&self) -> Option<Ending> {
        match &self.origin {
            Origin::File => Some(Ending { reason: EndReason::ReplayOver, peer: None }),
            Origin::Calling => None,
            Origin::Peer(source) => source.ending(),
        }
    }

    /// Reads up to the next frame, or the next match's opening.
    fn advance(&mut self, now: Time) -> Step {
        while self.ending().is_none() {
            match self.reel.advance(now, &mut self.base) {
                Ok(Turn::Frame(frame)) => {
                    self.phase = Phase::Running;
                    return Step::Frame(frame.0);
                }
                Ok(Turn::Opened) => {
                    self.phase = Phase::Running;
                    self.pacer.restart(now);
                    return Step::NotReady;
                }
                Ok(Turn::Closed(broke_off)) => self.phase = Phase::BetweenMatches(broke_off),
                Ok(Turn::Awaiting) => {
                    self.fetch(now);
                    return if self.ending().is_some() { Step::Ended } else { Step::NotReady };
                }
                Ok(Turn::Dry) => match self.stream_ending() {
                    Some(ending) => self.end(now, ending, None),
                    None if self.state() == State::Running => {
                        self.phase = Phase::Starved;
                        return Step::Stalled;
                    }
                    None => return Step::NotReady,
                },
                Err(Malformed) => {
                    let peer =
                        if let Origin::Peer(it) = &self.origin { Some(it.peer()) } else { None };
                    self.end(now, Ending { reason: EndReason::ProtocolViolation, peer }, None);
                }
            }
        }
        Step::Ended
    }

    fn follow_speed(&mut self) {
        let speed = self.timeline().speed();
        if std::mem::replace(&mut self.speed, speed) != speed {
            self.pacer.set_rate(self.base.config.tick_rate.at(speed));
        }
    }

    fn fetch(&mut self, now: Time) {
        if self.ending().is_none()
            && let Origin::Peer(source) = &mut self.origin
            && let Err(ending) = source.fetch(now, &mut self.reel, &mut self.base, None)
        {
            self.end(now, ending, None);
        }
    }

    /// Moves what has come from the source into the reel.
    fn feed(&mut self, now: Time) {
        if matches!(&self.origin, Origin::Peer(source) if source.has_left())
            && self.keeps_pace.is_none()
        {
            self.keeps_pace = Some(self.state() == State::Running && !self.is_behind());
        }
        if let Origin::Peer(source) = &mut self.origin {
            source.feed(&mut self.reel, &mut self.base.endpoint);
        }
        let has_news = self.reel.has_more() || self.stream_ending().is_some();
        if self.phase == Phase::Starved && has_news {
            self.phase = Phase::Running;
            self.pacer.postpone_to(now + CUSHION);
        }
        self.fetch(now);
        // Before the first match there is no last frame that the game could still be reading.
        if self.reel.timeline().opening().is_none() {
            let _ = self.advance(now);
        }
        self.follow_parting(now, self.has_undelivered());
    }

    pub fn handle_incoming(&mut self, now: Time, incoming: Incoming<'_>) {
        let endpoint = &mut self.base.endpoint;
        match (incoming, &mut self.origin) {
            (Incoming::Delivery(_, delivery), Origin::Peer(source)) => {
                source.handle_delivery(&delivery, endpoint);
            }
            (Incoming::Violation(_), Origin::Peer(source)) => {
                source.give_up(EndReason::ProtocolViolation)
            }
            (Incoming::Caller(caller), _) => {
                let verdict = self.door.turn_away(caller.hello(), Denial::NoSpectators);
                endpoint.answer(now, caller, verdict);
            }
            (Incoming::RefusedBy(peer, why), _) => {
                self.end(now, Ending::new(EndReason::Refused, peer), Some(why))
            }
            (Incoming::Proven(pending_link), Origin::Calling) => {
                self.handle_proven(now, *pending_link)
            }
            _ => {}
        }
        self.feed(now);
    }

    fn handle_proven(&mut self, now: Time, pending_link: PendingLink) {
        let Some(peer) = pending_link.peer().seats.holder() else { return };
        let link = self.base.endpoint.open_link(now, pending_link);
        self.base.endpoint.handshakes_mut().hang_up_all();
        self.origin = Origin::Peer(Source::new(now, peer, link, &mut self.base));
        self.phase = Phase::BetweenMatches(None);
        self.base.events.push(Event::PeerConnected(peer.into()));
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Origin::Peer(source) = &mut self.origin {
            if self.base.endpoint.close_route(now, route).is_some() {
                source.give_up(EndReason::RouteClosed);
                self.feed(now);
            }
        } else if let Some(peer) = self.door.dialled_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
    }

    pub fn run_timers(&mut self, now: Time) {
        self.base.timers.rewind(now, self.is_connecting(), &mut self.base.endpoint);
        if let Some((peer, why)) = self.base.endpoint.run_timers(now) {
            self.end(now, Ending::new(EndReason::Refused, peer), Some(why));
        }
        if let Phase::Connecting { since } = self.phase
            && let Some((ending, mismatch)) = self.door.check_patience(now - since)
        {
            self.end(now, ending, mismatch);
        }
        if let Origin::Peer(source) = &mut self.origin {
            source.check_silence(
                now,
                audience::silence_limit(&self.base.config),
                &self.base.endpoint,
            );
        }
        self.feed(now);
    }

    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        self.base.endpoint.poll_transmit(now, &Outgoing::nothing(now), out)
    }

    pub fn leave(&mut self, now: Time) {
        self.close(now, Ending { reason: EndReason::Left, peer: None }, None);
        self.follow_parting(now, self.has_undelivered());
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        if self.ending().is_none() {
            self.phase = Phase::Over(
                self.base.abort(now, Ending { reason: EndReason::Internal, peer: None }),
            );
        }
    }

    pub fn has_undelivered(&self) -> bool {
        matches!(&self.origin, Origin::Peer(source) if source.awaits_goodbye(&self.base.endpoint))
    }

    pub fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if self.ending().is_none() {
            self.close(now, ending, mismatch);
            self.follow_parting(now, false);
        }
    }

    fn close(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        let is_played_out = ending.reason == EndReason::ReplayOver;
        let recorded = match self.phase {
            Phase::Over(_) => return,
            Phase::BetweenMatches(broke_off) if is_played_out => broke_off,
            _ => None,
        };
        let end = End { recorded, ..self.base.explain(ending, mismatch, self.timeline().length()) };
        self.phase = Phase::Over(Parting::begin(now, end));
        self.base.close(now);
        let broke_off = (!is_played_out).then_some(ending);
        self.base.events.push_any(self.base.record.end(end.agreed_frames, broke_off));
        if let Origin::Peer(source) = &self.origin {
            source.say_goodbye(now, ending, &mut self.base.endpoint);
        }
    }

    fn follow_parting(&mut self, now: Time, wait: bool) {
        if let Phase::Over(parting) = &mut self.phase {
            self.base.follow_parting(now, parting, wait);
        }
    }
}
