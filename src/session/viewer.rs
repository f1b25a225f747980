//! A session that steps through a record: a replay, or the stream that a spectator is sent.

use super::door::Door;
use super::parting::Parting;
use super::source::Source;
use super::{Base, Step, audience};
use crate::config::Config;
use crate::data::{Blob, Slot, Slots};
use crate::delay::Pacer;
use crate::endpoint::{Candidate, Incoming};
use crate::event::{End, EndReason, Ending, Event, Mismatch, NoRoom, State};
use crate::ids::{Frame, PeerId, Seat, Seats, SmallId};
use crate::link::Outgoing;
use crate::play::{Parts, Timeline};
use crate::record::{Item, Playback};
use crate::replay::Opening;
use crate::stats::{MatchInfo, PlayerStats};
use crate::units::{Micros, Time};
use crate::wire::{Malformed, Route};

/// The stream comes in lumps, so a spectator that has run dry lets this much gather.
const CUSHION: Micros = Micros::from_ms(200);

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

/// How our game's checksums compare with the recorded ones.
#[derive(Clone, Copy, Default)]
struct Check {
    latest: Option<(Frame, u32)>,
    verified: Frame,
    desynced: bool,
}

pub struct Viewer {
    pub base: Base,
    phase: Phase,
    door: Door,
    origin: Origin,
    playback: Playback,
    /// A match that opens once its data is here.
    opening: Option<Opening>,
    timeline: Timeline,
    check: Check,
    pub pacer: Pacer,
}

impl Viewer {
    pub fn spectate(now: Time, mut base: Base) -> Self {
        base.timers.wake(now);
        let playback = Playback::live(&base.config);
        Self::new(now, base, Phase::Connecting { since: now }, Origin::Calling, playback)
    }

    pub fn play_back(now: Time, mut base: Base, data: &Slots<Blob>, stream: Vec<u8>) -> Self {
        Slot::all().for_each(|slot| base.events.push_any(base.data.hold(slot, &data[slot])));
        let playback = Playback::of(&base.config, stream);
        let mut viewer = Self::new(now, base, Phase::BetweenMatches(None), Origin::File, playback);
        viewer.feed(now);
        viewer
    }

    fn new(now: Time, base: Base, phase: Phase, origin: Origin, playback: Playback) -> Self {
        let config = &base.config;
        let mut door = Door::new(config, base.endpoint.handshakes().token());
        door.open(0);
        let mut pacer = Pacer::new(config.pacing, config.tick_rate);
        pacer.restart(now);
        let timeline = Timeline::new(config.player_count, config.input_size);
        Self {
            base,
            phase,
            door,
            origin,
            playback,
            opening: None,
            timeline,
            check: Check::default(),
            pacer,
        }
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
        self.playback = Playback::live(&config);
        self.timeline = Timeline::new(config.player_count, config.input_size);
        self.pacer = Pacer::new(config.pacing, config.tick_rate);
        self.pacer.restart(now);
        self.base.reconfigure(now, config);
    }

    pub fn describe_seat(&self, seat: Seat, stats: &mut PlayerStats) {
        stats.user_id = self.timeline.opening().map_or(0, |it| it.user_ids[seat.index()]);
        if let Origin::Peer(source) = &self.origin
            && source.peer().index() == seat.index()
        {
            let endpoint = &self.base.endpoint;
            stats.relayed = endpoint.link(source.link()).quality().relayed;
            stats.nat = endpoint.card_of(source.link()).map(|card| card.nat).unwrap_or_default();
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
        &self.timeline
    }

    pub fn commands(&self) -> impl Iterator<Item = Parts<'_>> {
        self.playback.commands()
    }

    pub fn info(&self) -> Option<MatchInfo> {
        self.timeline.info(self.check.verified, self.playback.buffered_frames())
    }

    /// How much of the match's data is here.
    pub fn match_progress(&self) -> u64 {
        match &self.origin {
            Origin::Peer(source) => source.match_progress(&self.base.data, &self.base.endpoint),
            _ => self.base.data.wanted(Slot::Match).size.into(),
        }
    }

    pub fn is_stalled(&self) -> bool {
        self.phase == Phase::Starved
    }

    fn is_connecting(&self) -> bool {
        matches!(self.phase, Phase::Connecting { .. })
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, frame: Frame, checksum: u32) -> bool {
        let is_first = self.check.latest.is_none_or(|(given, _)| given < frame);
        if is_first {
            self.check.latest = Some((frame, checksum));
        }
        is_first
    }

    /// A viewer's steps are never too early, so that it can run at any speed.
    pub fn step(&mut self, now: Time) -> Step {
        let step = self.advance(now);
        if step != Step::Stalled && now >= self.pacer.allowed() {
            self.pacer.advance(now);
        }
        step
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        let has_news = self.playback.buffered_frames() > 0 || self.stream_ending().is_some();
        let has_news = has_news && self.base.data.is_whole();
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
            if let Some(opening) = self.opening {
                self.base.data.is_whole().then(|| self.open(now, opening));
                return Step::NotReady;
            }
            match self.playback.next(&mut self.timeline.gate) {
                Ok(Some(item)) => match self.act_on(now, item) {
                    Some(step) => return step,
                    None => continue,
                },
                Ok(None) => match self.stream_ending() {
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

    fn open(&mut self, now: Time, opening: Opening) {
        let Base { record, events, data, .. } = &mut self.base;
        (self.phase, self.opening, self.check) = (Phase::Running, None, Check::default());
        self.timeline.open(opening, Frame::ZERO, 0);
        self.pacer.restart(now);
        events.push(Event::MatchStarted(0));
        events.push_any(record.open(opening, data.blobs()));
    }

    fn fetch(&mut self, now: Time) {
        if let (Origin::Peer(source), Some(_)) = (&mut self.origin, self.opening)
            && let Err(ending) = source.fetch(now, &mut self.base)
        {
            self.end(now, ending, None);
        }
    }

    fn act_on(&mut self, now: Time, item: Item) -> Option<Step> {
        let Base { record, events, data, .. } = &mut self.base;
        match item {
            Item::Opening(opening) => {
                self.opening = Some(opening);
                if let Origin::Peer(_) = self.origin {
                    let labels = self.playback.take_labels();
                    Slot::all().for_each(|slot| events.push_any(data.expect(slot, labels[slot])));
                    self.fetch(now);
                }
            }
            Item::Frame => {
                self.phase = Phase::Running;
                let frame = self.timeline.step(self.playback.commands());
                events.push_any(record.write_frame(&self.timeline, self.playback.commands()));
                return Some(Step::Frame(frame.0));
            }
            Item::Checksum(recorded) => {
                events.push_any(record.write_checksum(recorded));
                let is_due = |(frame, _): &(Frame, u32)| Some(*frame) == self.timeline.stepped();
                match self.check.latest.filter(is_due).filter(|_| !self.check.desynced) {
                    Some((frame, ours)) if ours == recorded => self.check.verified = frame + 1,
                    Some((frame, _)) => {
                        self.check.desynced = true;
                        events.push(Event::Desync { frame: frame.0, peers: 0 });
                    }
                    None => {}
                }
            }
            Item::Closing { frames, broke_off } => {
                self.phase = Phase::BetweenMatches(broke_off);
                self.timeline.finish_by(Frame(frames).back(1));
                let frames = self.timeline.length();
                events.push_any(match broke_off {
                    None => Some(Event::MatchFinished(frames)),
                    Some(Ending { reason, peer }) => peer.map(|peer| Event::PeerLeft {
                        peer: peer.into(),
                        reason,
                        frame: frames,
                    }),
                });
                events.push_any(record.close_as(frames, broke_off));
            }
        }
        None
    }

    /// Moves what has come from the source into the playback.
    fn feed(&mut self, now: Time) {
        let before = self.playback.buffered_frames();
        if let Origin::Peer(source) = &mut self.origin {
            source.feed(&mut self.playback, &mut self.base.endpoint);
        }
        let has_news = self.playback.buffered_frames() > before || self.stream_ending().is_some();
        if self.phase == Phase::Starved && has_news {
            self.phase = Phase::Running;
            self.pacer.postpone_to(now + CUSHION);
        }
        self.fetch(now);
        // Before the first match there is no last frame that the game could still be reading.
        if self.timeline.opening().is_none() {
            let _ = self.advance(now);
        }
        self.follow_parting(now, self.owes_last_words());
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
                let verdict = self.door.turn_away(caller.hello(), NoRoom::NoSpectators);
                endpoint.answer(now, caller, verdict);
            }
            (Incoming::RefusedBy(peer, why), _) => {
                self.end(now, Ending::new(EndReason::Refused, peer), Some(why))
            }
            (Incoming::Proven(candidate), Origin::Calling) => self.handle_proven(now, *candidate),
            _ => {}
        }
        self.feed(now);
    }

    fn handle_proven(&mut self, now: Time, candidate: Candidate) {
        let Some(peer) = candidate.peer().seats.holder() else { return };
        let link = self.base.endpoint.open_link(now, candidate);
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
        self.follow_parting(now, self.owes_last_words());
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        if self.ending().is_none() {
            self.phase = Phase::Over(
                self.base.abort(now, Ending { reason: EndReason::Internal, peer: None }),
            );
        }
    }

    pub fn owes_last_words(&self) -> bool {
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
        let end =
            End { recorded, ..self.base.explain(ending, mismatch, self.timeline.gate.next().0) };
        (self.phase, self.opening) = (Phase::Over(Parting::begin(now, end)), None);
        self.base.close(now, self.timeline.length(), (!is_played_out).then_some(ending));
        if let Origin::Peer(source) = &self.origin {
            source.say_goodbye(now, ending, &mut self.base.endpoint);
        }
    }

    fn follow_parting(&mut self, now: Time, wait: bool) {
        if let Phase::Over(parting) = &mut self.phase {
            self.base.follow_parting(now, parting, wait, self.timeline.gate.next().0);
        }
    }
}
