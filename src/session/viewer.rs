//! The role of a session that only steps through a stream: a replay, or a spectator.

use crate::Config;
use crate::api::error::Error;
use crate::api::event::{Denial, End, EndReason, Ending, Event, Mismatch, State};
use crate::api::stats::{MatchInfo, PathKind, PlayerStats, Stats};
use crate::common::ids::{Frame, PeerId, Seat, Seats, SmallId};
use crate::common::units::{Micros, Speed, Time};
use crate::format::blob::Slot;
use crate::format::replay::{CommandParts, Replay};
use crate::format::wire::control::{ControlMessage, Goodbye, MAX_CONTROL_SIZE};
use crate::format::wire::{Malformed, Route};
use crate::lockstep::delay::Pacer;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::{Incoming, PendingLink};
use crate::net::link::{Activity, Delivery, HISTORY_STREAM, Link, Outgoing};
use crate::session::Step;
use crate::session::admission::{Dialer, Identity, SeatPlan};
use crate::session::common::Common;
use crate::session::shutdown::Shutdown;
use crate::session::stream::{
    HistoryReceiver, StreamClient, StreamEvent, StreamPlayer, silence_timeout,
};
/// A live stream comes in lumps, so a spectator that has run out lets this much gather.
const REBUFFER_TIME: Micros = Micros::from_ms(200);
/// With more than this buffered, it hurries.
const MAX_BUFFERED: Micros = Micros::from_ms(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum ViewerPhase {
    Connecting {
        since: Time,
    },
    /// With why the last match broke off, if it did.
    BetweenMatches(Option<Ending>),
    Running,
    /// The last step found no frame, and none has come since.
    Starved,
    Over(Shutdown),
}

pub fn only_a_replay() -> Error {
    Error::state("this session is live, and only a replay can seek; record it and open that")
}

pub struct Viewer {
    pub common: Common,
    phase: ViewerPhase,
    seats: SeatPlan,
    dialer: Dialer,
    playback: StreamClient,
    is_replay: bool,
    pacer: Pacer,
    /// What the pacer is set to.
    speed: Speed,
    /// Once the sender has left: whether we were keeping up then. What it had held back and then sent
    /// all at once is no reason to hurry.
    was_keeping_up: Option<bool>,
}

impl Viewer {
    pub fn spectate(now: Time, mut common: Common) -> Self {
        common.endpoint.become_spectator();
        common.timers.wake(now);
        let player = StreamPlayer::live(&common.config);
        Self::new(now, common, ViewerPhase::Connecting { since: now }, player)
    }

    pub fn play_back(now: Time, mut common: Common, replay: &Replay) -> Self {
        for slot in Slot::all() {
            common.output.store_data(slot, &replay.data()[slot]);
        }
        let player = StreamPlayer::of(replay, &common.config);
        let mut viewer = Self::new(now, common, ViewerPhase::BetweenMatches(None), player);
        viewer.is_replay = true;
        viewer.settle(now);
        viewer
    }

    fn new(now: Time, common: Common, phase: ViewerPhase, player: StreamPlayer) -> Self {
        let config = &common.config;
        let mut seats = SeatPlan::new(config);
        seats.connect(0);
        let mut pacer = Pacer::new(config.pacing, config.tick_rate);
        pacer.restart(now);
        Self {
            phase,
            seats,
            dialer: Dialer::new(config),
            playback: StreamClient { player, receiver: None },
            is_replay: false,
            pacer,
            speed: Speed::NORMAL,
            was_keeping_up: None,
            common,
        }
    }

    fn identity(&self) -> Identity<'_> {
        let token = self.common.endpoint.handshakes().token();
        Identity {
            config: &self.common.config,
            token,
            plan: &self.seats,
            delay_limits: Default::default(),
        }
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        if let Some(peer) =
            self.dialer.locate(seats, &routes, &self.seats).filter(|_| self.is_connecting())
        {
            self.common.dial(now, peer, self.identity().hello(Seats::NONE, None), routes);
        }
    }

    /// Takes on the host's settings, while it has yet to admit us, and dials again.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        self.playback.player = StreamPlayer::live(&config);
        self.pacer = Pacer::new(config.pacing, config.tick_rate);
        self.pacer.restart(now);
        self.common.reconfigure(now, config);
        let hello = self.identity().hello(Seats::NONE, None);
        self.common.endpoint.handshakes_mut().redial(PeerId::HOST, hello);
    }

    pub fn handle_unknown_host(&mut self, now: Time) {
        self.end(now, Ending::new(EndReason::UnknownHost, PeerId::HOST), None);
    }

    pub fn state(&self) -> State {
        match &self.phase {
            ViewerPhase::Connecting { .. } => State::Connecting,
            ViewerPhase::BetweenMatches(_) => State::Lobby,
            ViewerPhase::Running | ViewerPhase::Starved => State::Running,
            ViewerPhase::Over(shutdown) => shutdown.state(),
        }
    }

    fn is_connecting(&self) -> bool {
        matches!(self.phase, ViewerPhase::Connecting { .. })
    }

    pub fn ending(&self) -> Option<End> {
        if let ViewerPhase::Over(shutdown) = &self.phase { Some(shutdown.end()) } else { None }
    }

    pub fn timeline(&self) -> &Timeline {
        self.playback.player.timeline()
    }

    pub fn commands(&self) -> impl Iterator<Item = CommandParts<'_>> {
        self.playback.player.commands()
    }

    pub fn info(&self) -> Option<MatchInfo> {
        self.playback.player.info()
    }

    pub fn describe(&self, stats: &mut Stats) {
        let store = self.common.output.data();
        stats.paused_by = self.timeline().paused_by().map(u32::from);
        stats.match_data_done = match &self.playback.receiver {
            Some(receiver) => {
                receiver.match_progress(store, &self.common.endpoint.link(receiver.link()).status())
            }
            None => store.wanted(Slot::Match).size.into(),
        };
    }

    pub fn describe_seat(&self, seat: Seat, stats: &mut PlayerStats) {
        stats.user_id =
            self.timeline().opening().map_or(0, |opening| opening.user_ids[seat.index()]);
        if let Some(receiver) =
            self.playback.receiver.as_ref().filter(|it| it.peer().lowest_seat() == seat)
        {
            let endpoint = &self.common.endpoint;
            stats.path = endpoint.link(receiver.link()).quality().path;
            stats.relayed = stats.path == PathKind::Relayed;
            stats.nat =
                endpoint.candidates_of(receiver.link()).map(|it| it.nat).unwrap_or_default();
        }
    }

    pub fn is_stalled(&self) -> bool {
        self.phase == ViewerPhase::Starved
    }

    fn is_waiting_for_data(&self) -> bool {
        self.playback.player.is_waiting(self.common.output.data())
    }

    pub fn is_behind(&self) -> bool {
        let max_buffered =
            self.common.config.tick_rate.at(self.speed).whole_frames_in(MAX_BUFFERED);
        self.ending().is_none()
            && !self.is_waiting_for_data()
            && self.was_keeping_up != Some(true)
            && self.playback.player.is_behind(max_buffered.max(1))
    }

    pub fn pacer(&self) -> &Pacer {
        &self.pacer
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        self.pacer.time_until_tick(now)
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        let can_go_on = self.has_more() && !self.is_waiting_for_data();
        match self.phase {
            ViewerPhase::Starved => Time::NEVER,
            _ if !self.pacer.is_game_paced() => now + self.pacer.time_until_tick(now),
            ViewerPhase::Connecting { .. } | ViewerPhase::BetweenMatches(_) if !can_go_on => {
                Time::NEVER
            }
            _ => now,
        }
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, frame: Frame, checksum: u32) -> bool {
        self.playback.player.set_checksum(frame, checksum)
    }

    /// False if the steps lead there soonest from where it is.
    pub fn seek(&mut self, now: Time, frame: Frame) -> Result<bool, Error> {
        if !self.is_replay {
            return Err(only_a_replay());
        } else if self.ending().is_some_and(|end| end.reason != EndReason::ReplayOver) {
            return Err(Error::state("the session is over; open the replay again"));
        } else if self.common.output.record().is_recording() {
            return Err(Error::state("a recording is under way; stop it before seeking"));
        }
        let Some(opened) = self.playback.player.seek(frame)? else { return Ok(false) };
        self.common.output.report_stream(now, &opened, &self.playback.player);
        self.phase = ViewerPhase::Running;
        self.pacer.restart(now);
        self.follow_speed();
        Ok(true)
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

    fn follow_speed(&mut self) {
        let speed = self.timeline().speed();
        if std::mem::replace(&mut self.speed, speed) != speed {
            self.pacer.set_rate(self.common.config.tick_rate.at(speed));
        }
    }

    /// Why nothing will be added to the stream, once that is so.
    fn stream_ending(&self) -> Option<Ending> {
        let replay_over =
            self.is_replay.then_some(Ending { reason: EndReason::ReplayOver, peer: None });
        replay_over.or_else(|| self.playback.receiver.as_ref()?.ending())
    }

    /// Whether a step would find a frame, a closing or the end.
    fn has_more(&self) -> bool {
        self.playback.player.has_more() || self.stream_ending().is_some()
    }

    /// Reads up to the next frame, or the next match's opening.
    fn advance(&mut self, now: Time) -> Step {
        while self.ending().is_none() {
            match self.common.advance(now, &mut self.playback.player) {
                Ok(StreamEvent::Frame { frame, .. }) => {
                    self.phase = ViewerPhase::Running;
                    return Step::Frame(frame.0);
                }
                Ok(StreamEvent::Opened { .. }) => {
                    self.phase = ViewerPhase::Running;
                    self.pacer.restart(now);
                    return Step::NotReady;
                }
                Ok(StreamEvent::Closed(broke_off)) => {
                    self.phase = ViewerPhase::BetweenMatches(broke_off)
                }
                Ok(StreamEvent::Waiting) => {
                    self.fetch(now);
                    return if self.ending().is_some() { Step::Ended } else { Step::NotReady };
                }
                Ok(_) => match self.stream_ending() {
                    Some(ending) => self.end(now, ending, None),
                    None if self.state() == State::Running => {
                        self.phase = ViewerPhase::Starved;
                        return Step::Stalled;
                    }
                    None => return Step::NotReady,
                },
                Err(Malformed) => {
                    let peer = self.playback.receiver.as_ref().map(HistoryReceiver::peer);
                    self.end(now, Ending { reason: EndReason::ProtocolViolation, peer }, None);
                }
            }
        }
        Step::Ended
    }

    fn fetch(&mut self, now: Time) {
        if self.ending().is_none()
            && let Err(ending) = self.common.fetch(now, &mut self.playback, None)
        {
            self.end(now, ending, None);
        }
    }

    /// Acts on whatever has been received.
    fn settle(&mut self, now: Time) {
        let has_sender_left =
            self.playback.receiver.as_ref().is_some_and(HistoryReceiver::has_sender_left);
        if has_sender_left && self.was_keeping_up.is_none() {
            self.was_keeping_up = Some(self.state() == State::Running && !self.is_behind());
        }
        self.common.feed(now, &mut self.playback);
        if self.phase == ViewerPhase::Starved && self.has_more() {
            self.phase = ViewerPhase::Running;
            self.pacer.postpone_to(now + REBUFFER_TIME);
        }
        self.fetch(now);
        // Before the first match there is no last frame that the game could still be reading.
        if self.timeline().opening().is_none() {
            let _ = self.advance(now);
        }
        self.continue_shutdown(now, self.has_undelivered());
    }

    pub fn handle_incoming(&mut self, now: Time, incoming: Incoming<'_>) {
        match (incoming, &mut self.playback.receiver) {
            (Incoming::Delivery(link, delivery), Some(receiver)) => {
                let link = self.common.endpoint.link_mut(link);
                if receive(link, &delivery, receiver).is_err() {
                    link.distrust();
                    receiver.give_up(EndReason::ProtocolViolation);
                }
            }
            (Incoming::Violation(_), Some(receiver)) => {
                receiver.give_up(EndReason::ProtocolViolation)
            }
            (Incoming::Caller(caller), _) => {
                let verdict = self.identity().refuse(caller.hello(), Denial::NoSpectators);
                self.common.endpoint.answer(now, caller, verdict);
            }
            (Incoming::RefusedBy(peer, why), _) => {
                self.end(now, Ending::new(EndReason::Refused, peer), Some(why))
            }
            (Incoming::Proven(pending), None) => self.handle_proven(now, *pending),
            _ => {}
        }
        self.settle(now);
    }

    fn handle_proven(&mut self, now: Time, pending: PendingLink) {
        let Some(peer) = pending.peer().id().filter(|_| self.is_connecting()) else {
            return;
        };
        let Common { endpoint, output, config, .. } = &mut self.common;
        let link = endpoint.open_link(now, pending);
        endpoint.handshakes_mut().hang_up_all();
        endpoint.link_mut(link).set_activity(now, Activity::Streaming);
        self.playback.receiver = Some(HistoryReceiver::new(peer, link, config));
        self.phase = ViewerPhase::BetweenMatches(None);
        output.notify(Event::PeerConnected(peer.into()));
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Some(receiver) = &mut self.playback.receiver {
            if self.common.endpoint.close_route(now, route).is_some() {
                receiver.give_up(EndReason::RouteClosed);
            }
        } else if let Some(peer) = self.dialer.target_at(route) {
            self.end(now, Ending::new(EndReason::RouteClosed, peer), None);
        }
        self.settle(now);
    }

    pub fn run_timers(&mut self, now: Time) {
        self.common.restart_timers(now, self.is_connecting());
        if let Some((peer, why)) = self.common.endpoint.run_timers(now) {
            self.end(now, Ending::new(EndReason::Refused, peer), Some(why));
        }
        if let ViewerPhase::Connecting { since } = self.phase
            && let Some((ending, mismatch)) =
                self.dialer.check_timeout(now - since, self.seats.awaited())
        {
            self.end(now, ending, mismatch);
        }
        if let Some(receiver) = &mut self.playback.receiver {
            let link = self.common.endpoint.link(receiver.link()).status();
            receiver.check_silence(now, silence_timeout(&self.common.config), &link);
        }
        self.settle(now);
    }

    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        self.common.endpoint.poll_transmit(now, &Outgoing::nothing(now), out)
    }

    /// The game is told of the end once our goodbye has been delivered.
    pub fn leave(&mut self, now: Time) {
        self.begin_shutdown(now, Ending { reason: EndReason::Left, peer: None }, None);
        self.continue_shutdown(now, self.has_undelivered());
    }

    /// The game is told of the end at once.
    pub fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if self.ending().is_none() {
            self.begin_shutdown(now, ending, mismatch);
            self.continue_shutdown(now, false);
        }
    }

    pub fn abort(&mut self, now: Time) {
        if self.ending().is_none() {
            self.phase = ViewerPhase::Over(
                self.common.abort(now, Ending { reason: EndReason::Internal, peer: None }),
            );
        }
    }

    /// Whether the sender may still be waiting for our goodbye.
    pub fn has_undelivered(&self) -> bool {
        let receiver =
            self.playback.receiver.as_ref().filter(|receiver| !receiver.has_sender_left());
        receiver.is_some_and(|receiver| !self.common.endpoint.link(receiver.link()).is_delivered(0))
    }

    fn begin_shutdown(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        let is_played_out = ending.reason == EndReason::ReplayOver;
        let recorded = match self.phase {
            ViewerPhase::Over(_) => return,
            ViewerPhase::BetweenMatches(broke_off) if is_played_out => broke_off,
            _ => None,
        };
        let end =
            End { recorded, ..self.common.explain(ending, mismatch, self.timeline().length()) };
        self.phase = ViewerPhase::Over(Shutdown::begin(now, end, false));
        self.common.hang_up(now);
        self.common.output.report_end(end.agreed_frames, (!is_played_out).then_some(ending));
        if let Some(receiver) = &self.playback.receiver {
            let goodbye =
                Goodbye { ending, match_number: HISTORY_STREAM, log_size: 0, successor: None };
            self.common
                .endpoint
                .link_mut(receiver.link())
                .send_control(now, &ControlMessage::Goodbye(goodbye));
        }
    }

    fn continue_shutdown(&mut self, now: Time, waits: bool) {
        if let ViewerPhase::Over(shutdown) = self.phase {
            self.phase = ViewerPhase::Over(self.common.continue_shutdown(now, shutdown, waits));
        }
    }
}

/// Moves what a datagram has brought from the link to the receiver.
fn receive(
    link: &mut Link,
    delivery: &Delivery<'_>,
    receiver: &mut HistoryReceiver,
) -> Result<(), Malformed> {
    let mut buffer = [0; MAX_CONTROL_SIZE];
    while let Some(message) = link.next_control(&mut buffer)? {
        receiver.handle_control(&message)?;
    }
    if let Some(bytes) = link.bulk_mut().take_blob() {
        receiver.handle_blob(bytes);
    }
    delivery.stream.map_or(Ok(()), |(stream, chunk)| receiver.handle_chunk(stream, chunk))
}
