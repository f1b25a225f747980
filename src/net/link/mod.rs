//! The connection to one machine, player or spectator: its cipher, streams and paths. It knows
//! nothing of frames or of who plays.

mod bulk;
mod cadence;
mod cipher;
mod clock;
mod command;
mod control;
mod paths;
mod receive;
mod received_ranges;
mod redundancy;
mod stream;
mod transmit;

pub use cadence::Activity;
pub use cipher::Cipher;
pub use command::{HISTORY_STREAM, LinkCommand, LinkStatus};
pub use paths::{PathRole, Paths};
pub use receive::{Arrival, Delivery, Opened};
pub use stream::{Inbox, Ring};
pub use transmit::{BulkAllowance, Outgoing, SendBuffers};

use crate::api::stats::{PathKind, PlayerStats, Stats};
use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::packet::{SEALED_HEADER_SIZE, TAG_SIZE};
use crate::format::wire::payload::{LogAck, OutOfBand, Payload, Stamp};
use crate::format::wire::{Malformed, Route};
use bulk::Bulk;
use cadence::{Cadence, LinkConditions};
use clock::PeerClock;
use control::ControlStream;
use paths::{MIN_DATAGRAM_SIZE, Path};
use redundancy::RepeatPolicy;
use stream::SendCursor;

pub const SEAL_SIZE: usize = SEALED_HEADER_SIZE + TAG_SIZE;
const MAX_CONTENT_SIZE: usize = MAX_DATAGRAM_SIZE - SEAL_SIZE;
/// What a datagram grows by when it is put inside another, for the host to forward.
const FORWARDING_SIZE: usize = SEAL_SIZE + OutOfBand::FORWARD_OVERHEAD;
pub const MAX_FORWARDED_SIZE: usize = MAX_DATAGRAM_SIZE - FORWARDING_SIZE;
/// The room for packed bytes in a datagram on any path.
pub const MIN_PACKED_ROOM: usize = packed_room(MIN_DATAGRAM_SIZE - FORWARDING_SIZE);
/// A payload that has nothing but its bulk section takes this much besides.
const BULK_OVERHEAD: usize = SEAL_SIZE + 8;

const fn packed_room(datagram_size: usize) -> usize {
    datagram_size - SEAL_SIZE - Payload::OVERHEAD
}

/// A link that began through the room's server counts as silent if it has no other path by then.
const SIGNALLING_TIME: Micros = Micros::from_ms(2000);

/// What a link carries for the session, besides control messages and blobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutgoingStream {
    Nothing,
    /// This peer's own log, and its large commands as the bulk stream. A hub's log is its history.
    Inputs,
    /// The history that spectators watch, as the bulk stream.
    History,
}

/// How the uplink is doing, which all of an endpoint's links share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uplink {
    /// The uplink has a queue, so repeats are suspended.
    pub congested: bool,
    /// The number of links to other players.
    pub sharers: u8,
}

/// What has been measured of the path in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quality {
    pub round_trip: Micros,
    pub jitter: Micros,
    pub loss_percent: f32,
    pub path: PathKind,
}

impl Quality {
    /// Makes the session's figures those of this link, where it is the worst so far.
    pub fn add_to(&self, stats: &mut Stats) {
        stats.round_trip = stats.round_trip.max(self.round_trip.into());
        stats.jitter = stats.jitter.max(self.jitter.into());
        stats.loss_percent = stats.loss_percent.max(self.loss_percent);
        stats.path = stats.path.less_direct(self.path);
    }

    pub fn describe(&self, stats: &mut PlayerStats) {
        stats.round_trip = self.round_trip.into();
        stats.jitter = self.jitter.into();
        stats.loss_percent = self.loss_percent;
        stats.forwarded = self.path == PathKind::Forwarded;
        stats.relayed = self.path == PathKind::Relayed;
        stats.path = self.path;
    }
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
    feed: OutgoingStream,
    /// How much of our log has been sent and acknowledged.
    cursor: SendCursor,
    log_ack: Option<LogAck>,
    /// We hold everyone's input for the frames before this one. Reports carry it.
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
            feed: OutgoingStream::Nothing,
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

    /// When it next has a datagram that does not wait for the budget.
    pub fn deadline(&self) -> Time {
        let cadence = if self.serves_spectator() { Time::NEVER } else { self.cadence.deadline() };
        cadence.min(self.paths.deadline())
    }

    /// When a spectator is next due a keepalive. Many of those would hold up the input, so they go in
    /// the budget's bursts.
    pub fn keepalive_deadline(&self) -> Time {
        if self.serves_spectator() { self.cadence.deadline() } else { Time::NEVER }
    }

    fn serves_spectator(&self) -> bool {
        self.feed == OutgoingStream::History && self.cadence.activity() == Activity::Streaming
    }

    pub fn last_heard(&self) -> Time {
        self.last_heard
    }

    /// Our own process was paused for `span`, which must not count as the peer's silence.
    pub fn discount_local_pause(&mut self, now: Time, span: Micros) {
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

    /// When the peer last said that it hears us.
    pub fn last_confirmed(&self) -> Time {
        self.paths.confirmed_at()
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
            path: PathKind::of(&path.route()),
        })
    }

    /// The smoothed round trip of the path in use.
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
    pub fn send_control(&mut self, now: Time, message: &ControlMessage<'_>) -> bool {
        let queued = self.control.send(message);
        if queued {
            self.send_by(now);
        }
        queued
    }

    /// As `send_control`, for a message that can wait for the next datagram.
    pub fn piggyback_control(&mut self, message: &ControlMessage<'_>) -> bool {
        self.control.send(message)
    }

    pub fn control(&self) -> &ControlStream {
        &self.control
    }

    pub fn next_control<'a>(
        &mut self,
        buffer: &'a mut [u8; MAX_CONTROL_SIZE],
    ) -> Result<Option<ControlMessage<'a>>, Malformed> {
        self.control.next_message(buffer)
    }

    /// Begins the logs of the match of this number, in both directions. Ours is sent from `offset`
    /// on, and at most `window` bytes beyond what is acknowledged.
    pub fn open_log(&mut self, number: u32, offset: u64, window: usize) {
        self.feed = OutgoingStream::Inputs;
        self.cursor = SendCursor::new(offset, window);
        self.log_ack = Some(LogAck { match_number: number, received: 0 });
        self.complete = 0;
        self.bulk.open_stream(number, 0, false);
    }

    pub fn set_log_window(&mut self, window: usize, burst_size: usize) {
        self.cursor.set_window(window, burst_size);
    }

    /// The peer's log begins again under this number, and ours goes on.
    pub fn renumber_log(&mut self, number: u32) {
        self.log_ack = Some(LogAck { match_number: number, received: 0 });
    }

    /// We hold everyone's input for the frames before this one.
    pub fn report_complete(&mut self, frame: u32) {
        self.complete = frame;
    }

    /// Begins to send the history from `offset` on, as the stream of this number. If it
    /// `piggybacks`, a few bytes wait for a datagram that goes anyway.
    pub fn open_history(&mut self, number: u32, offset: u64, piggybacks: bool) {
        self.feed = OutgoingStream::History;
        self.bulk.open_stream(number, offset, piggybacks);
    }

    /// Sends no more of the feed, however much of it is unacknowledged.
    pub fn stop_feed(&mut self) {
        self.feed = OutgoingStream::Nothing;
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

    /// The link also counts as congested if only its own path has a queue.
    pub fn set_uplink(&mut self, uplink: Uplink) {
        self.uplink = Uplink { congested: uplink.congested || self.is_queued(), ..uplink };
    }

    pub fn feed(&self) -> OutgoingStream {
        self.feed
    }

    /// How much of the feed the peer is known to hold.
    pub fn feed_acked(&self) -> u64 {
        if self.feed == OutgoingStream::History {
            self.bulk.stream_acked()
        } else {
            self.cursor.acked()
        }
    }

    /// We hold this much of the peer's log stream.
    pub fn acknowledge_log(&mut self, received: u64) {
        if let Some(ack) = &mut self.log_ack {
            ack.received = received;
        }
    }

    pub fn handle_new_input(&mut self, now: Time) {
        self.cadence.handle_new_input(now, self.repeats(now));
    }

    /// There is more in our log, but its loss would not be worth repeats between ticks.
    pub fn handle_minor_input(&mut self, now: Time) {
        self.cadence.handle_new_input(now, false);
    }

    /// Whether the peer has acknowledged every control message, and a feed of this length.
    pub fn is_delivered(&self, feed_size: u64) -> bool {
        self.control.is_delivered()
            && (self.feed == OutgoingStream::Nothing || self.feed_acked() >= feed_size)
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn cipher(&mut self) -> &mut Cipher {
        &mut self.cipher
    }

    /// Whether input is sent again between ticks. On a stream, a repeat could only wait behind what it repeats.
    fn repeats(&self, now: Time) -> bool {
        !self.uplink.congested
            && self.is_lossy(now)
            && !self.route().is_some_and(|it| it.is_stream())
    }

    fn is_lossy(&self, now: Time) -> bool {
        self.paths.current().is_some_and(|path| path.loss.seen_lately(now))
    }

    fn repeat_policy(&self, now: Time) -> RepeatPolicy {
        let is_congested = self.uplink.congested;
        let timeout = self.round_trip() * 5 / 4 + cadence::MAX_ACK_DELAY;
        let copies = if is_congested {
            1 + u8::from(self.is_lossy(now))
        } else if now - self.last_heard > timeout {
            // In an outage nothing else is flowing, and play resumes with the first datagram that arrives.
            u8::MAX
        } else {
            2 + u8::from(self.is_lossy(now))
        };
        RepeatPolicy { copies, is_congested, timeout }
    }

    #[inline]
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
