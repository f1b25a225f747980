//! The connection to one peer: encryption, acks, repeats and timing. It knows nothing of frames.

mod aead;
mod cadence;
mod cipher;
mod control;
mod loss;
mod noise;
mod path;
mod queue;
mod stream;
mod timing;

pub use crate::wire::control::Route;
pub use cadence::Activity;
pub use cipher::{Cipher, Order};
pub use noise::{Answer, Call, derive_spectator_key, random};
pub use path::GuestPath;
pub use queue::DatagramQueue;
pub use stream::{Cursor, Inbox, Ring};

use crate::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::wire::control::{Control, MAX_CONTROL_SIZE};
use crate::wire::packet::{SEALED_HEADER_SIZE, TAG_SIZE};
use crate::wire::payload::{Errand, LogAck, LogChunk, Payload, Stamp};
use crate::wire::{Malformed, Writer};
use control::ControlStream;
use loss::Loss;
use timing::Timing;

pub const SEAL_SIZE: usize = SEALED_HEADER_SIZE + TAG_SIZE;
const MAX_PAYLOAD_SIZE: usize = MAX_DATAGRAM_SIZE - SEAL_SIZE;
/// The largest datagram that still fits inside another, for the host to forward.
pub const MAX_FORWARDED_SIZE: usize = MAX_PAYLOAD_SIZE - Errand::FORWARD_OVERHEAD;
/// The room for packed bytes in any datagram.
pub const PACKED_ROOM: usize = MAX_FORWARDED_SIZE - SEAL_SIZE - Payload::OVERHEAD;

/// Working memory that all of a session's links share.
pub struct Scratch {
    packed: [u8; PACKED_ROOM],
    plain: [u8; MAX_PAYLOAD_SIZE],
}

impl Scratch {
    pub fn new() -> Self {
        Self { packed: [0; _], plain: [0; _] }
    }
}

/// What the session has for the peer.
pub struct Outgoing<'a> {
    /// Once there has been a match.
    pub log_ack: Option<LogAck>,
    pub log: &'a Ring,
    pub newest_input_stored_at: Time,
    pub stalled: bool,
    pub heard_directly: bool,
}

/// When a datagram came.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub now: Time,
    pub at: Time,
    /// False if it may have lain unread for long, so that `at` says nothing about the link.
    pub timed: bool,
}

pub struct Link {
    pub cipher: Cipher,
    pub route: Route,
    pub timing: Timing,
    pub loss: Loss,
    pub last_heard: Time,
    /// How far the peer has got with our log.
    pub log_cursor: Cursor,
    control: ControlStream,
    period: Micros,
    ride_along_limit: Micros,
    activity: Activity,
    last_sent: Time,
    send_at: Time,
    report_at: Time,
    repeats_left: u8,
}

impl Link {
    pub fn new(now: Time, cipher: Cipher, route: Route, period: Micros) -> Self {
        Self {
            cipher,
            route,
            timing: Timing::new(),
            loss: Loss::new(),
            last_heard: now,
            log_cursor: Cursor::new(0, 0),
            control: ControlStream::new(),
            period,
            ride_along_limit: cadence::ride_along_limit(period),
            activity: Activity::Measuring,
            last_sent: now,
            send_at: now,
            report_at: now,
            repeats_left: 0,
        }
    }

    pub fn deadline(&self) -> Time {
        self.send_at
    }

    /// The time to allow for a lost input to be repaired by its repeats.
    pub fn repair_time(&self, now: Time) -> Micros {
        let repeats = if self.loss.seen_lately(now) { cadence::REPEATS } else { 0 };
        cadence::REPEAT_GAP * repeats.into()
    }

    /// Whether the peer has acknowledged all that it is to get of `log`, and every control message.
    pub fn is_delivered(&self, log: &Ring) -> bool {
        !self.log_cursor.owes(log) && self.control.is_delivered()
    }

    pub fn has_room_for_control(&self, size: usize) -> bool {
        self.control.has_room_for(size)
    }

    /// Seals an errand as a datagram of its own, and returns its size.
    pub fn seal_errand(
        &mut self,
        errand: &Errand<'_>,
        scratch: &mut Scratch,
        out: &mut [u8],
    ) -> usize {
        let mut plain = Writer::new(&mut scratch.plain);
        errand.write(&mut plain);
        self.cipher.seal(plain.finish(), out)
    }

    /// An authentic datagram has come, whatever it holds.
    #[inline(always)]
    pub fn hear(&mut self, now: Time, order: Order) {
        self.last_heard = now;
        self.loss.handle(now, order);
    }

    pub fn set_activity(&mut self, now: Time, activity: Activity, log: &Ring) {
        if self.activity != activity && !self.is_silent() {
            self.activity = activity;
            self.send_by(self.last_sent + self.gap(now, log));
        }
    }

    pub fn handle_new_input(&mut self, now: Time) {
        self.repeats_left = if self.loss.seen_lately(now) { cadence::REPEATS } else { 0 };
        self.send_by(now);
    }

    /// False if there is no room for the message yet.
    pub fn send_control(&mut self, now: Time, message: &Control<'_>) -> bool {
        let queued = self.control.send(message);
        if queued {
            self.send_by(now);
        }
        queued
    }

    pub fn next_control<'a>(
        &mut self,
        buffer: &'a mut [u8; MAX_CONTROL_SIZE],
    ) -> Result<Option<Control<'a>>, Malformed> {
        self.control.next_message(buffer)
    }

    /// Takes in everything of an opened datagram but the sections about logs.
    #[inline(always)]
    pub fn handle_payload(
        &mut self,
        arrival: Arrival,
        route: &Route,
        order: Order,
        payload: &Payload<'_>,
    ) -> Result<(), Malformed> {
        self.hear(arrival.now, order);
        if order != Order::Late {
            // A peer is known by its keys, so it may move; a late datagram must not move it back.
            self.route = *route;
            self.loss.outbound = payload.report.map_or(self.loss.outbound, |report| report.loss);
        }
        if arrival.timed {
            self.timing.handle(arrival.at, payload.sent_at, payload.report.as_ref());
        }
        if let Some(received) = payload.control_ack {
            self.control.handle_ack(received)?;
        }
        if let Some(chunk) = payload.control {
            self.control.handle_chunk(chunk)?;
        }
        if payload.control.is_some()
            || payload.log.is_some()
            || self.is_silent() && !self.control.is_delivered()
        {
            let wait = match self.activity {
                Activity::Playing | Activity::Stalled => self.ride_along_limit,
                _ => Micros::from_ms(5),
            };
            self.send_by(arrival.now + wait);
        }
        Ok(())
    }

    /// Writes the datagram that is due, and returns its size.
    pub fn transmit(
        &mut self,
        now: Time,
        outgoing: &Outgoing<'_>,
        position: impl FnOnce() -> u16,
        scratch: &mut Scratch,
        out: &mut [u8],
    ) -> usize {
        let mut payload = Payload {
            sent_at: Stamp::at(now),
            stalled: outgoing.stalled,
            heard_directly: outgoing.heard_directly,
            control_ack: self.control.take_ack(),
            log_ack: outgoing.log_ack,
            ..Payload::default()
        };
        if now >= self.report_at {
            payload.report = self.timing.report(self.loss.report(now), position());
            self.report_at = cadence::next_report(now, self.activity);
        }
        let mut log_room = &mut scratch.packed[..];
        if !self.control.is_delivered() {
            let (chunk, rest) = self.control.next_chunk(log_room);
            (payload.control, log_room) = (Some(chunk), rest);
        }
        let backlog = self.log_cursor.in_burst();
        let log = outgoing.log;
        if backlog || self.log_cursor.owes(log) && !self.is_silent() {
            let (chunk, end) = self.log_cursor.next_chunk(log, log_room);
            let age = (end == log.len()).then(|| now - outgoing.newest_input_stored_at);
            payload.log = Some(LogChunk { age, chunk });
        }
        let mut plain = Writer::new(&mut scratch.plain);
        payload.write(&mut plain);

        self.last_sent = now;
        self.send_at = if self.log_cursor.in_burst() {
            now
        } else if backlog {
            // Repeating whole bursts would flood a link that is short of room already.
            now + self.gap(now, log).max(self.period)
        } else if self.repeats_left > 0 && payload.log.is_some() {
            self.repeats_left -= 1;
            now + cadence::REPEAT_GAP
        } else {
            now + self.gap(now, log)
        };
        self.cipher.seal(plain.finish(), out)
    }

    pub fn send_by(&mut self, time: Time) {
        self.send_at = self.send_at.min(time);
    }

    /// From now on the link only answers, so that a peer that still calls gets its acks and our last word.
    pub fn fall_silent(&mut self) {
        if !self.is_silent() {
            (self.activity, self.send_at) = (Activity::Silent, Time::NEVER);
        }
    }

    pub fn is_silent(&self) -> bool {
        self.activity == Activity::Silent
    }

    fn gap(&self, now: Time, log: &Ring) -> Micros {
        cadence::gap_until_next_send(&cadence::Situation {
            activity: self.activity,
            unacknowledged: !self.is_delivered(log),
            lossy: self.loss.seen_lately(now),
            silence: now - self.last_heard,
            round_trip: self.timing.smoothed,
            ride_along_limit: self.ride_along_limit,
        })
    }
}
