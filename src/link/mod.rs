//! The connection to one machine, player or spectator: its cipher, streams and paths. It knows
//! nothing of frames or of who plays.

mod cadence;
mod cipher;
mod clock;
mod control;
mod paths;
mod stream;

pub use cadence::Activity;
pub use cipher::Cipher;
pub use paths::Paths;
pub use stream::{Inbox, Ring};

use crate::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::wire::control::{Control, MAX_CONTROL_SIZE};
use crate::wire::packet::{SEALED_HEADER_SIZE, Sealed, TAG_SIZE};
use crate::wire::payload::{Content, Errand, LogAck, LogChunk, Payload, Stamp};
use crate::wire::{Malformed, Route, Writer};
use cadence::{Cadence, Carried, Situation};
use cipher::Order;
use clock::PeerClock;
use control::ControlStream;
use paths::Path;
use stream::Cursor;

pub const SEAL_SIZE: usize = SEALED_HEADER_SIZE + TAG_SIZE;
const MAX_CONTENT_SIZE: usize = MAX_DATAGRAM_SIZE - SEAL_SIZE;
/// The largest datagram that still fits inside another, for the host to forward.
pub const MAX_FORWARDED_SIZE: usize = MAX_CONTENT_SIZE - Errand::FORWARD_OVERHEAD;
/// The room for packed bytes in any datagram.
pub const PACKED_ROOM: usize = MAX_FORWARDED_SIZE - SEAL_SIZE - Payload::OVERHEAD;

/// Working memory that all of an endpoint's links share.
pub struct Scratch {
    packed: [u8; PACKED_ROOM],
    plain: [u8; MAX_CONTENT_SIZE],
}

impl Scratch {
    pub fn new() -> Self {
        Self { packed: [0; _], plain: [0; _] }
    }
}

/// What a link's log stream carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    Nothing,
    /// This peer's own log.
    Inputs,
    /// The history that spectators watch.
    History,
}

/// What the session has for its links to send.
pub struct Outgoing<'a> {
    pub inputs: Option<&'a Ring>,
    pub history: Option<&'a Ring>,
    pub newest_input_stored_at: Time,
    /// Our input is late because we are stalled, or just were.
    pub stalled: bool,
    /// Where our schedule stands. Few datagrams need it.
    pub position: &'a dyn Fn() -> u16,
}

impl Outgoing<'_> {
    pub fn nothing(now: Time) -> Self {
        Self {
            inputs: None,
            history: None,
            newest_input_stored_at: now,
            stalled: false,
            position: &|| 0,
        }
    }
}

/// When a datagram came.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub now: Time,
    pub at: Time,
    /// False if it may have lain unread for long, so that `at` says nothing about the link.
    pub timed: bool,
}

/// What a payload has for the session.
pub struct Delivery<'a> {
    /// When it left, on our clock.
    pub departure: Time,
    /// When the one before it left, if any between the two is missing.
    pub lost_since: Option<Time>,
    /// Whether the peer is stalled, unless a later payload has told us already.
    pub stalled: Option<bool>,
    /// There may be messages for `next_control`.
    pub has_control: bool,
    /// These two are given only if they belong to the log stream that is open.
    pub position: Option<u16>,
    pub log: Option<LogChunk<'a>>,
    /// That stream's number.
    pub log_number: u32,
}

/// What came of a sealed datagram.
pub enum Opened<'a> {
    /// Forged, repeated, or come by a way that it may not.
    Rejected,
    /// Authentic, but no correct peer sends it.
    Violation,
    Nothing,
    Errand(Errand<'a>),
    Delivery(Delivery<'a>),
}

/// What has been measured of the path in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quality {
    pub round_trip: Micros,
    pub jitter: Micros,
    pub loss_percent: f32,
    pub forwarded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    Full,
    /// The peer has broken the protocol, so nothing more is taken from it.
    Lost,
}

pub struct Link {
    cipher: Cipher,
    trust: Trust,
    paths: Paths,
    clock: PeerClock,
    cadence: Cadence,
    control: ControlStream,
    feed: Feed,
    /// How far the peer has got with our feed, and we with its.
    cursor: Cursor,
    log_ack: Option<LogAck>,
    last_heard: Time,
    last_departure: Time,
}

impl Link {
    pub fn new(now: Time, cipher: Cipher, paths: Paths, period: Micros) -> Self {
        Self {
            cipher,
            trust: Trust::Full,
            paths,
            clock: PeerClock::new(),
            cadence: Cadence::new(now, period),
            control: ControlStream::new(),
            feed: Feed::Nothing,
            cursor: Cursor::new(0, 0),
            log_ack: None,
            last_heard: now,
            last_departure: now,
        }
    }

    /// The number on the datagrams that are for this link.
    pub fn slot(&self) -> u8 {
        self.cipher.slot()
    }

    pub fn deadline(&self) -> Time {
        self.cadence.deadline().min(self.paths.deadline())
    }

    pub fn last_heard(&self) -> Time {
        self.last_heard
    }

    /// We were away for `span`, and our own absence is not the peer's silence.
    pub fn excuse_silence(&mut self, now: Time, span: Micros) {
        self.last_heard = now.min(self.last_heard + span);
    }

    pub fn distrust(&mut self) {
        self.trust = Trust::Lost;
    }

    pub fn to_local(&self, stamp: Stamp, now: Time) -> Time {
        self.clock.to_local(stamp, now)
    }

    pub fn paths(&mut self) -> &mut Paths {
        &mut self.paths
    }

    /// Where its datagrams go now, unless no path is proven.
    pub fn route(&self) -> Option<Route> {
        self.paths.current().map(Path::route)
    }

    pub fn quality(&self) -> Quality {
        self.paths.current().map_or(Quality::default(), |path| Quality {
            round_trip: path.timing.smoothed(),
            jitter: path.timing.jitter(),
            loss_percent: path.loss.percent(),
            forwarded: path.route().is_forwarded(),
        })
    }

    /// Smoothed.
    pub fn round_trip(&self) -> Micros {
        self.paths.current().map_or(Micros::ZERO, |path| path.timing.smoothed())
    }

    pub fn is_measured(&self, now: Time) -> bool {
        self.paths.current().is_some_and(|path| path.timing.is_measured(now))
    }

    /// The top of the usual range of round trips, since measuring last began.
    pub fn usual_worst_round_trip(&self) -> Micros {
        self.paths.current().map_or(Micros::ZERO, |path| path.timing.usual_worst())
    }

    /// The time to allow for a lost input to be repaired by its repeats.
    pub fn repair_time(&self, now: Time) -> Micros {
        if self.is_lossy(now) { cadence::REPAIR_TIME } else { Micros::ZERO }
    }

    /// A link that has fallen silent stays so.
    pub fn set_activity(&mut self, now: Time, activity: Activity) {
        if self.cadence.activity() != activity && !self.is_silent() {
            self.cadence.set_activity(activity, &self.situation(now));
        }
    }

    pub fn is_silent(&self) -> bool {
        self.cadence.activity() == Activity::Silent
    }

    pub fn send_by(&mut self, time: Time) {
        self.cadence.send_by(time);
    }

    /// False if there is no room for the message yet.
    pub fn send_control(&mut self, now: Time, message: &Control<'_>) -> bool {
        let queued = self.control.send(message);
        if queued {
            self.send_by(now);
        }
        queued
    }

    pub fn control(&self) -> &ControlStream {
        &self.control
    }

    pub fn next_control<'a>(
        &mut self,
        buffer: &'a mut [u8; MAX_CONTROL_SIZE],
    ) -> Result<Option<Control<'a>>, Malformed> {
        self.control.next_message(buffer)
    }

    /// Begins the log stream of this number, in both directions, at `offset`. At most `window`
    /// bytes of the feed are sent beyond what is acknowledged.
    pub fn open_log(&mut self, number: u32, feed: Feed, offset: u64, window: usize) {
        self.feed = feed;
        self.cursor = Cursor::new(offset, window);
        self.log_ack = Some(LogAck { match_number: number, received: 0 });
    }

    /// Sends no more of the feed, however much of it is unacknowledged.
    pub fn stop_feed(&mut self) {
        self.feed = Feed::Nothing;
    }

    pub fn feed(&self) -> Feed {
        self.feed
    }

    /// How much of the feed the peer is known to hold.
    pub fn feed_acked(&self) -> u64 {
        self.cursor.acked()
    }

    /// We hold this much of the peer's log stream.
    pub fn acknowledge_log(&mut self, received: u64) {
        self.log_ack.iter_mut().for_each(|ack| ack.received = received);
    }

    pub fn handle_new_input(&mut self, now: Time) {
        self.cadence.handle_new_input(now, self.is_lossy(now));
    }

    /// Whether the peer has acknowledged every control message, and a feed of this length.
    pub fn is_delivered(&self, feed_size: u64) -> bool {
        self.control.is_delivered()
            && (self.feed == Feed::Nothing || self.feed_acked() >= feed_size)
    }

    pub fn handle_sealed<'a>(
        &mut self,
        arrival: Arrival,
        route: &Route,
        sealed: Sealed<'_>,
        buffer: &'a mut [u8],
    ) -> Opened<'a> {
        let Some((plain, order)) = self.cipher.open(sealed, buffer) else {
            return Opened::Rejected;
        };
        if self.trust == Trust::Lost {
            return Opened::Nothing;
        }
        let Some(path) = self.paths.hear(arrival.now, route, SEAL_SIZE + plain.len()) else {
            return Opened::Rejected;
        };
        self.last_heard = arrival.now;
        match Content::read(plain) {
            Ok(Content::Payload(payload)) => {
                path.loss.handle(arrival.now, payload.serial, order == Order::Late);
                if arrival.timed {
                    let skewed = self.clock.skewed_transit(payload.sent_at, arrival.at);
                    path.time(skewed);
                    let report = payload.report.as_ref();
                    if let Some(round_trip) =
                        report.and_then(|it| self.clock.handle_report(skewed, it))
                    {
                        path.timing.add(round_trip);
                    }
                }
                if let Some(report) = payload.report.filter(|_| order != Order::Late) {
                    path.loss.handle_report(report.loss);
                }
                if payload.heard {
                    self.paths.vouch(arrival.now, route);
                }
                self.deliver(arrival, order, &payload).map_or(Opened::Violation, Opened::Delivery)
            }
            Ok(Content::Errand { serial, errand }) => {
                path.loss.handle(arrival.now, serial, order == Order::Late);
                Opened::Errand(errand)
            }
            Ok(Content::Probe(probe)) => {
                self.paths.handle_probe(arrival.at, route, probe);
                Opened::Nothing
            }
            Ok(Content::Proof) => Opened::Nothing,
            Err(Malformed) => Opened::Violation,
        }
    }

    fn deliver<'a>(
        &mut self,
        arrival: Arrival,
        order: Order,
        payload: &Payload<'a>,
    ) -> Result<Delivery<'a>, Malformed> {
        if let Some(received) = payload.control_ack {
            self.control.handle_ack(received)?;
        }
        if let Some(chunk) = payload.control {
            self.control.handle_chunk(chunk)?;
        }
        let open = self.log_ack.map(|ours| ours.match_number);
        let log_ack = payload.log_ack.filter(|theirs| Some(theirs.match_number) == open);
        if let Some(ack) = log_ack {
            self.cursor.handle_ack(ack.received)?;
        }
        let owes_last_word = self.is_silent() && !self.control.is_delivered();
        if payload.control.is_some() || payload.log.is_some() || owes_last_word {
            self.cadence.owe_answer(arrival.now);
        }
        let departure = self.clock.to_local(payload.sent_at, arrival.at);
        let lost_since = (order != Order::Next).then_some(self.last_departure);
        if order != Order::Late {
            self.last_departure = departure;
        }
        Ok(Delivery {
            departure,
            lost_since,
            stalled: (order != Order::Late).then_some(payload.stalled),
            has_control: payload.control.is_some(),
            position: log_ack.and(payload.report).map(|report| report.position),
            log: log_ack.and(payload.log),
            log_number: open.unwrap_or(0),
        })
    }

    /// Writes the next datagram that is due, and returns its route and size.
    pub fn poll_transmit(
        &mut self,
        now: Time,
        outgoing: &Outgoing<'_>,
        scratch: &mut Scratch,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let mut plain = Writer::new(&mut scratch.plain);
        if let Some((route, probe)) = self.paths.poll_probe(now, !self.is_silent()) {
            probe.write(&mut plain);
            return Some((route, self.cipher.seal(plain.finish(), out)));
        } else if now < self.cadence.deadline() {
            return None;
        }
        let feed = match self.feed {
            Feed::Inputs if !self.is_silent() => outgoing.inputs,
            Feed::History if !self.is_silent() => outgoing.history,
            _ => None,
        };
        let Some(path) = self.paths.current_mut() else {
            self.cadence.handle_sent(now, Carried::Nothing, &self.situation(now));
            return None;
        };
        let mut payload = Payload {
            serial: path.take_serial(),
            sent_at: Stamp::at(now),
            stalled: outgoing.stalled,
            heard: path.hears(now),
            control_ack: self.control.take_ack(),
            log_ack: self.log_ack,
            ..Payload::default()
        };
        if let Some(skewed) = path.skewed_transit().filter(|_| self.cadence.take_report(now)) {
            let (loss, position) = (path.loss.report(now), (outgoing.position)());
            payload.report = Some(self.clock.report(skewed, loss, position));
        }
        let (route, mut room) = (path.route(), &mut scratch.packed[..]);
        if !self.control.is_delivered() {
            let (chunk, rest) = self.control.next_chunk(room);
            (payload.control, room) = (Some(chunk), rest);
        }
        let mut carried = Carried::Nothing;
        if let Some(feed) = feed.filter(|feed| self.cursor.has_more(feed)) {
            let was_in_burst = self.cursor.in_burst();
            let (chunk, end) = self.cursor.next_chunk(feed, room);
            let age = (end == feed.len()).then(|| now - outgoing.newest_input_stored_at);
            payload.log = Some(LogChunk { age, chunk });
            carried = match (was_in_burst, self.cursor.in_burst()) {
                (_, true) => Carried::PartOfBurst,
                (true, false) => Carried::EndOfBurst,
                (false, false) => Carried::Everything,
            };
        }
        payload.write(&mut plain);
        self.cadence.handle_sent(now, carried, &self.situation(now));
        Some((route, self.cipher.seal(plain.finish(), out)))
    }

    /// Seals an errand as a datagram of its own, unless no path is proven.
    pub fn seal_errand(
        &mut self,
        errand: &Errand<'_>,
        scratch: &mut Scratch,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let (path, mut plain) = (self.paths.current_mut()?, Writer::new(&mut scratch.plain));
        errand.write(path.take_serial(), &mut plain);
        Some((path.route(), self.cipher.seal(plain.finish(), out)))
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn cipher(&mut self) -> &mut Cipher {
        &mut self.cipher
    }

    fn is_lossy(&self, now: Time) -> bool {
        self.paths.current().is_some_and(|path| path.loss.seen_lately(now))
    }

    fn situation(&self, now: Time) -> Situation {
        Situation {
            unacknowledged: !self.is_delivered(self.cursor.sent()),
            lossy: self.is_lossy(now),
            silence: now - self.last_heard,
            round_trip: self.round_trip(),
        }
    }
}
