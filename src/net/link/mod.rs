//! The connection to one machine, player or spectator: its cipher, streams and paths. It knows
//! nothing of frames or of who plays.

mod bulk;
mod cadence;
mod cipher;
mod clock;
mod control;
mod paths;
mod received_ranges;
mod stream;

use bulk::Bulk;
pub use cadence::Activity;
use cadence::{Cadence, Carried, LinkConditions};
use cipher::ArrivalOrder;
pub use cipher::Cipher;
use clock::PeerClock;
use control::ControlStream;
use paths::{MIN_DATAGRAM_SIZE, Path};
pub use paths::{PathRole, Paths};
use stream::SendCursor;
pub use stream::{Inbox, Ring};

use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::wire::bulk::{BulkItem, Echo};
use crate::format::wire::control::{Control, MAX_CONTROL_SIZE};
use crate::format::wire::packet::{SEALED_HEADER_SIZE, Sealed, TAG_SIZE};
use crate::format::wire::payload::{
    Chunk, Content, LogAck, LogChunk, OutOfBand, Payload, Report, Stamp,
};
use crate::format::wire::{Malformed, Route, Writer};

pub const SEAL_SIZE: usize = SEALED_HEADER_SIZE + TAG_SIZE;
const MAX_CONTENT_SIZE: usize = MAX_DATAGRAM_SIZE - SEAL_SIZE;
/// What a datagram grows by when it is put inside another, for the host to forward.
const FORWARDING_SIZE: usize = SEAL_SIZE + OutOfBand::FORWARD_OVERHEAD;
pub const MAX_FORWARDED_SIZE: usize = MAX_DATAGRAM_SIZE - FORWARDING_SIZE;
/// The room for packed bytes in a datagram on any path.
pub const LEAST_PACKED_ROOM: usize = packed_room(MIN_DATAGRAM_SIZE - FORWARDING_SIZE);
/// A payload that has nothing but its bulk section takes this much besides.
const BULK_OVERHEAD: usize = SEAL_SIZE + 8;

const fn packed_room(datagram_size: usize) -> usize {
    datagram_size - SEAL_SIZE - Payload::OVERHEAD
}

/// A link that began through the room's server counts as silent if it has no other path by then.
const SIGNALLING_TIME: Micros = Micros::from_ms(2000);

/// Working memory that all of an endpoint's links share.
pub struct SendBuffers {
    packed: [u8; MAX_CONTENT_SIZE],
    plain: [u8; MAX_CONTENT_SIZE],
}

impl SendBuffers {
    pub fn new() -> Self {
        Self { packed: [0; _], plain: [0; _] }
    }
}

/// What a link carries for the session, besides control messages and parcels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    Nothing,
    /// This peer's own log, and its large commands as the bulk stream.
    Inputs,
    /// The history that spectators watch, as the bulk stream.
    History,
}

/// What the session has for its links to send.
pub struct Outgoing<'a> {
    pub inputs: Option<&'a Ring>,
    pub commands: Option<&'a Ring>,
    pub history: Option<&'a Ring>,
    pub newest_input_stored_at: Time,
    /// Our input is late because we are stalled, or just were.
    pub stalled: bool,
    /// Where our schedule stands. Few datagrams need it.
    pub position: &'a dyn Fn() -> u16,
}

impl<'a> Outgoing<'a> {
    pub fn nothing(now: Time) -> Self {
        Self {
            inputs: None,
            commands: None,
            history: None,
            newest_input_stored_at: now,
            stalled: false,
            position: &|| 0,
        }
    }

    fn stream(&self, feed: Feed) -> Option<&'a Ring> {
        match feed {
            Feed::Nothing => None,
            Feed::Inputs => self.commands,
            Feed::History => self.history,
        }
    }
}

/// How the uplink is doing, which all of an endpoint's links share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uplink {
    /// Repeats give way to a queue.
    pub congested: bool,
    /// The links to other players.
    pub sharers: u8,
}

/// What the budget allows a bulk datagram.
#[derive(Clone, Copy)]
pub struct BulkAllowance {
    pub size: usize,
    /// What is left of the burst, this datagram included.
    pub credit: usize,
    /// The size of the burst, if this datagram ends it.
    pub mark: Option<u32>,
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
    pub report: Option<Report>,
    pub log: Option<LogChunk<'a>>,
    /// That stream's number.
    pub log_number: u32,
    /// Part of the peer's bulk stream of this number.
    pub stream: Option<(u32, Chunk<'a>)>,
    /// The parcel that was expected is whole.
    pub has_blob: bool,
    /// For the budget.
    pub echo: Option<Echo>,
}

/// What came of a sealed datagram.
pub enum Opened<'a> {
    /// Forged, repeated, or come by a way that it may not.
    Rejected,
    /// Authentic, but no correct peer sends it.
    Violation,
    Nothing,
    OutOfBand(OutOfBand<'a>),
    Delivery(Delivery<'a>),
}

/// What has been measured of the path in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quality {
    pub round_trip: Micros,
    pub jitter: Micros,
    pub loss_percent: f32,
    pub forwarded: bool,
    pub relayed: bool,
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
    bulk: Bulk,
    uplink: Uplink,
    feed: Feed,
    /// How far the peer has got with our feed, and we with its.
    cursor: SendCursor,
    log_ack: Option<LogAck>,
    /// What reports say of how complete our input is.
    complete: u32,
    last_heard: Time,
    last_departure: Time,
    opened_at: Time,
    /// One end keeps its address from the other, so nothing is taken or sent directly.
    is_indirect: bool,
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
            bulk: Bulk::new(),
            uplink: Uplink { congested: false, sharers: 1 },
            feed: Feed::Nothing,
            cursor: SendCursor::new(0, 0),
            log_ack: None,
            complete: 0,
            last_heard: now,
            last_departure: now,
            opened_at: now,
            is_indirect: false,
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

    pub fn keep_indirect(&mut self) {
        self.is_indirect = true;
    }

    pub fn is_indirect(&self) -> bool {
        self.is_indirect
    }

    /// Whether it still has no path but the one through the room's server.
    pub fn is_signalled(&self) -> bool {
        self.paths.current().is_some_and(|path| path.route().is_signalled())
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
            relayed: path.route().is_relayed(),
        })
    }

    /// Smoothed.
    pub fn round_trip(&self) -> Micros {
        self.paths.current().map_or(Micros::ZERO, |path| path.timing.smoothed())
    }

    pub fn is_measured(&self, now: Time) -> bool {
        !self.is_signalled()
            && self.paths.current().is_some_and(|path| path.timing.is_measured(now))
    }

    /// The top of the usual range of round trips, since measuring last began.
    pub fn usual_worst_round_trip(&self) -> Micros {
        self.paths.current().map_or(Micros::ZERO, |path| path.timing.usual_worst())
    }

    /// The time to allow for a lost input to be repaired by its repeats.
    pub fn repair_time(&self, now: Time) -> Micros {
        if self.repeats(now) { cadence::REPAIR_TIME } else { Micros::ZERO }
    }

    /// A link that has fallen silent stays so.
    pub fn set_activity(&mut self, now: Time, activity: Activity) {
        if self.cadence.activity() != activity && !self.is_silent() {
            self.cadence.set_activity(activity, &self.conditions(now));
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

    /// Begins the logs of the match of this number, in both directions. Ours is sent from `offset`
    /// on, and at most `window` bytes beyond what is acknowledged.
    pub fn open_log(&mut self, number: u32, offset: u64, window: usize) {
        self.feed = Feed::Inputs;
        self.cursor = SendCursor::new(offset, window);
        self.log_ack = Some(LogAck { match_number: number, received: 0 });
        self.complete = 0;
        self.bulk.open_stream(number, 0, false);
    }

    /// We hold everyone's input for the frames before this one.
    pub fn report_complete(&mut self, frame: u32) {
        self.complete = frame;
    }

    /// Begins to send the history from `offset` on, as the stream of this number. If it
    /// `piggybacks`, a few bytes wait for a datagram that goes anyway.
    pub fn open_history(&mut self, number: u32, offset: u64, piggybacks: bool) {
        self.feed = Feed::History;
        self.bulk.open_stream(number, offset, piggybacks);
    }

    /// Sends no more of the feed, however much of it is unacknowledged.
    pub fn stop_feed(&mut self) {
        self.feed = Feed::Nothing;
        self.bulk.close_stream();
    }

    pub fn bulk(&self) -> &Bulk {
        &self.bulk
    }

    pub fn bulk_mut(&mut self) -> &mut Bulk {
        &mut self.bulk
    }

    /// When it next has bulk to send, if the budget allows.
    pub fn bulk_deadline(&self) -> Time {
        if self.paths.current().is_some() && !self.is_silent() && !self.is_signalled() {
            self.bulk.ready_at()
        } else {
            Time::NEVER
        }
    }

    pub fn is_queued(&self) -> bool {
        self.paths.current().is_some_and(|path| path.queue.is_queued())
    }

    /// A queue on this link alone makes it give way as well.
    pub fn set_uplink(&mut self, uplink: Uplink) {
        self.uplink = Uplink { congested: uplink.congested || self.is_queued(), ..uplink };
    }

    pub fn feed(&self) -> Feed {
        self.feed
    }

    /// How much of the feed the peer is known to hold.
    pub fn feed_acked(&self) -> u64 {
        if self.feed == Feed::History { self.bulk.stream_acked() } else { self.cursor.acked() }
    }

    /// We hold this much of the peer's log stream.
    pub fn acknowledge_log(&mut self, received: u64) {
        self.log_ack.iter_mut().for_each(|ack| ack.received = received);
    }

    pub fn handle_new_input(&mut self, now: Time) {
        self.cadence.handle_new_input(now, self.repeats(now));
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
        if self.is_indirect && route.is_direct() {
            return Opened::Rejected;
        }
        let Some((plain, order)) = self.cipher.open(sealed, buffer) else {
            return Opened::Rejected;
        };
        if self.trust == Trust::Lost {
            return Opened::Nothing;
        }
        let content = Content::read(plain);
        if route.is_signalled()
            && (arrival.now - self.opened_at > SIGNALLING_TIME || !self.paths.has(route))
        {
            return match content {
                Ok(Content::OutOfBand { message, .. }) if message.is_about_candidates() => {
                    Opened::OutOfBand(message)
                }
                _ => Opened::Nothing,
            };
        }
        let confirms_path = matches!(&content, Ok(Content::Payload(payload)) if payload.heard);
        let size = SEAL_SIZE + plain.len();
        let Some((path, is_another_path)) =
            self.paths.handle_received(arrival.now, route, size, confirms_path)
        else {
            return Opened::Rejected;
        };
        self.last_heard = arrival.now;
        match content {
            Ok(Content::Payload(payload)) => {
                path.loss.handle(arrival.now, payload.serial, order == ArrivalOrder::Late);
                let waited = arrival.timed.then(|| {
                    let skewed = self.clock.skewed_transit(payload.sent_at, arrival.at);
                    let report = payload.report.as_ref();
                    if let Some(round_trip) =
                        report.and_then(|it| self.clock.handle_report(skewed, it))
                    {
                        path.timing.add(round_trip);
                        path.queue.add(arrival.now, round_trip);
                    }
                    path.time(arrival.now, skewed, payload.bulk.len() > 2 * bulk::PIGGYBACK_LIMIT)
                });
                if let Some(report) = payload.report.filter(|_| order != ArrivalOrder::Late) {
                    path.loss.handle_report(report.loss);
                }
                if is_another_path && order != ArrivalOrder::Late {
                    self.paths.follow(arrival.now, route);
                }
                self.deliver(arrival, order, &payload, waited)
                    .map_or(Opened::Violation, Opened::Delivery)
            }
            Ok(Content::OutOfBand { serial, message }) => {
                path.loss.handle(arrival.now, serial, order == ArrivalOrder::Late);
                Opened::OutOfBand(message)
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
        order: ArrivalOrder,
        payload: &Payload<'a>,
        waited: Option<Micros>,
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
        let bulk = match payload.bulk {
            [] => bulk::BulkDelivery::default(),
            section => self.bulk.handle_section(arrival.now, section, waited, self.round_trip())?,
        };
        if bulk.is_marked {
            self.send_by(arrival.now);
        }
        let owes_goodbye = self.is_silent() && !self.control.is_delivered();
        if payload.control.is_some() || payload.log.is_some() || bulk.has_chunk || owes_goodbye {
            self.cadence.owe_answer(arrival.now);
        }
        let departure = self.clock.to_local(payload.sent_at, arrival.at);
        let lost_since = (order != ArrivalOrder::Next).then_some(self.last_departure);
        if order != ArrivalOrder::Late {
            self.last_departure = departure;
        }
        Ok(Delivery {
            departure,
            lost_since,
            stalled: (order != ArrivalOrder::Late).then_some(payload.stalled),
            has_control: payload.control.is_some(),
            report: log_ack.and(payload.report),
            log: log_ack.and(payload.log),
            log_number: open.unwrap_or(0),
            stream: bulk.stream,
            has_blob: bulk.has_blob,
            echo: bulk.echo,
        })
    }

    /// Writes the next datagram that is due, and returns its route and size.
    pub fn poll_transmit(
        &mut self,
        now: Time,
        outgoing: &Outgoing<'_>,
        buffers: &mut SendBuffers,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let mut plain = Writer::new(&mut buffers.plain);
        if let Some((route, probe)) = self.paths.poll_probe(now, !self.is_silent()) {
            probe.write(&mut plain);
            return Some((route, self.cipher.seal(plain.finish(), out)));
        } else if now < self.cadence.deadline() {
            return None;
        }
        let feed = if self.is_silent() || self.is_signalled() { Feed::Nothing } else { self.feed };
        let Some(path) = self.paths.current_mut() else {
            self.cadence.handle_sent(now, Carried::Nothing, &self.conditions(now));
            return None;
        };
        let mut payload = Payload {
            serial: path.take_serial(),
            sent_at: Stamp::at(now),
            stalled: outgoing.stalled,
            heard: path.has_received_lately(now),
            control_ack: self.control.take_ack(),
            log_ack: self.log_ack,
            ..Payload::default()
        };
        if let Some(skewed) = path.skewed_transit().filter(|_| self.cadence.take_report(now)) {
            let (loss, position) = (path.loss.report(now), (outgoing.position)());
            payload.report = Some(Report {
                complete: self.complete,
                ..self.clock.report(skewed, loss, position)
            });
        }
        let (route, size, round_trip) = (path.route(), path.size(), path.timing.smoothed());
        let mut room = &mut buffers.packed[..packed_room(size)];
        if !self.control.is_delivered()
            && self.control.take_turn(now, self.cadence.control_gap(&self.conditions(now)))
        {
            let (chunk, rest) = self.control.next_chunk(room);
            (payload.control, room) = (Some(chunk), rest);
        }
        if self.bulk.wants_piggyback() {
            let mut section = Writer::new(room);
            self.bulk.write_acks(&mut section);
            self.bulk.write_piggyback(now, outgoing.stream(feed), &mut section);
            (payload.bulk, room) = section.split();
        }
        let mut carried = Carried::Nothing;
        if let Some(log) =
            outgoing.inputs.filter(|log| feed == Feed::Inputs && self.cursor.has_more(log))
        {
            let was_in_burst = self.cursor.in_burst();
            let chunk = if self.uplink.congested {
                self.cursor.next_congested_chunk(
                    now,
                    round_trip * 5 / 4 + cadence::MAX_ACK_DELAY,
                    log,
                    room,
                )
            } else {
                Some(self.cursor.next_chunk(log, room))
            };
            payload.log = chunk.map(|(chunk, end)| LogChunk {
                age: (end == log.len()).then(|| now - outgoing.newest_input_stored_at),
                chunk,
            });
            carried = match (was_in_burst, self.cursor.in_burst()) {
                (_, true) => Carried::PartOfBurst,
                (true, false) => Carried::EndOfBurst,
                (false, false) => Carried::Everything,
            };
        }
        payload.write(&mut plain);
        if carried == Carried::PartOfBurst
            || plain.len() + SEAL_SIZE + FORWARDING_SIZE > MIN_DATAGRAM_SIZE
        {
            self.paths.handle_demand(now);
        }
        self.cadence.handle_sent(now, carried, &self.conditions(now));
        Some((route, self.cipher.seal(plain.finish(), out)))
    }

    /// The size of a bulk datagram that may take up to `credit` bytes, if there is one to send.
    pub fn poll_bulk_size(&mut self, now: Time, credit: usize) -> Option<usize> {
        let size = self.paths.current().filter(|_| now >= self.bulk_deadline())?.size();
        self.bulk.poll_ready(now, self.round_trip()).then_some(size.min(credit))
    }

    /// Writes that datagram. It may come out shorter.
    pub fn transmit_bulk(
        &mut self,
        now: Time,
        BulkAllowance { size, credit, mark }: BulkAllowance,
        outgoing: &Outgoing<'_>,
        buffers: &mut SendBuffers,
        out: &mut [u8],
    ) -> (Route, usize) {
        let mut chunk =
            Writer::new(&mut buffers.plain[..size - BULK_OVERHEAD - BulkItem::MARK_SIZE]);
        self.bulk.write_chunk(now, outgoing.stream(self.feed), &mut chunk);
        let (unused, mut section) = (chunk.room(), Writer::new(&mut buffers.packed));
        mark.into_iter()
            .for_each(|burst| BulkItem::Mark(burst - unused as u32).write(&mut section));
        section.bytes(chunk.finish());
        // A probe for larger datagrams would hold up the input unless a burst has room for one.
        if credit >= MAX_DATAGRAM_SIZE && unused < 2 || size > MIN_DATAGRAM_SIZE {
            self.paths.handle_demand(now);
        }
        let path = self.paths.current_mut().expect("bulk goes by the path in use");
        let payload = Payload {
            serial: path.take_serial(),
            sent_at: Stamp::at(now),
            stalled: outgoing.stalled,
            heard: path.has_received_lately(now),
            bulk: section.finish(),
            ..Payload::default()
        };
        let mut plain = Writer::new(&mut buffers.plain);
        payload.write(&mut plain);
        (path.route(), self.cipher.seal(plain.finish(), out))
    }

    /// Seals an errand as a datagram of its own, unless no path is proven.
    pub fn seal_out_of_band(
        &mut self,
        message: &OutOfBand<'_>,
        buffers: &mut SendBuffers,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let (path, mut plain) = (self.paths.current_mut()?, Writer::new(&mut buffers.plain));
        if path.route().is_signalled() && !message.is_about_candidates() {
            return None;
        }
        message.write(path.take_serial(), &mut plain);
        Some((path.route(), self.cipher.seal(plain.finish(), out)))
    }

    /// Seals an errand that goes by none of its paths. Returns its size.
    pub fn seal_signal(
        &mut self,
        message: &OutOfBand<'_>,
        buffers: &mut SendBuffers,
        out: &mut [u8],
    ) -> usize {
        let mut plain = Writer::new(&mut buffers.plain);
        message.write(0, &mut plain);
        self.cipher.seal(plain.finish(), out)
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn cipher(&mut self) -> &mut Cipher {
        &mut self.cipher
    }

    /// Whether input is sent again between ticks.
    fn repeats(&self, now: Time) -> bool {
        !self.uplink.congested
            && self.paths.current().is_some_and(|path| path.loss.seen_lately(now))
    }

    fn conditions(&self, now: Time) -> LinkConditions {
        LinkConditions {
            unacknowledged: !self.is_delivered(self.cursor.sent()),
            lossy: self.repeats(now),
            congested: self.uplink.congested,
            sharers: self.uplink.sharers,
            signalled: self.is_signalled(),
            silence: now - self.last_heard,
            round_trip: self.round_trip(),
        }
    }
}
