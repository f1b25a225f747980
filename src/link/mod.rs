//! The connection to one peer: encryption, acks, repeats and timing. It knows nothing of frames.

mod aead;
mod cadence;
mod cipher;
mod control;
mod loss;
mod noise;
mod route;
mod stream;
mod timing;

pub use cadence::Activity;
pub use cipher::{Cipher, Order};
pub use noise::{Answer, Call, random};
pub use route::{DatagramQueue, Route};
pub use stream::{Inbox, Ring};

use crate::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::wire::control::Control;
use crate::wire::packet::{SEALED_HEADER_SIZE, TAG_SIZE};
use crate::wire::payload::{LogAck, LogChunk, Payload, Stamp};
use crate::wire::{Malformed, Writer};
use control::ControlStream;
use loss::Loss;
use stream::Cursor;
use timing::Timing;

const MAX_PAYLOAD_SIZE: usize = MAX_DATAGRAM_SIZE - SEALED_HEADER_SIZE - TAG_SIZE;

/// Working memory that all of a session's links share.
pub struct Scratch {
    packed: [u8; MAX_PAYLOAD_SIZE - Payload::OVERHEAD],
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
            log_cursor: Cursor::default(),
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

    /// Whether the peer has acknowledged all of `log` and every control message.
    pub fn is_delivered(&self, log: &Ring) -> bool {
        self.log_cursor.acked == log.len() && self.control.is_delivered()
    }

    pub fn start_log(&mut self) {
        self.log_cursor = Cursor::default();
    }

    pub fn set_activity(&mut self, now: Time, activity: Activity, log: &Ring) {
        if self.activity != activity && self.activity != Activity::Silent {
            self.activity = activity;
            self.send_by(self.last_sent + self.gap(now, log));
        }
    }

    pub fn handle_new_input(&mut self, now: Time) {
        self.repeats_left = if self.loss.seen_lately(now) { cadence::REPEATS } else { 0 };
        self.send_by(now);
    }

    /// False if there is no room for the message yet.
    pub fn send_control(&mut self, now: Time, message: &Control) -> bool {
        let queued = self.control.send(message);
        if queued {
            self.send_by(now);
        }
        queued
    }

    pub fn next_control(&mut self) -> Result<Option<Control>, Malformed> {
        self.control.next_message()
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
        self.last_heard = arrival.now;
        self.loss.handle(arrival.now, order);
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
        if payload.control.is_some() || payload.log.is_some() {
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
            control_ack: self.control.take_ack(),
            log_ack: outgoing.log_ack,
            ..Payload::default()
        };
        if now >= self.report_at {
            payload.report = self.timing.report(self.loss.report(now), position());
            self.report_at = cadence::next_report(now, self.activity);
        }
        let control_room = if self.control.is_delivered() { 0 } else { control::CHUNK_ROOM };
        let (control_room, log_room) = scratch.packed.split_at_mut(control_room);
        if self.activity != Activity::Silent {
            payload.control = self.control.next_chunk(control_room);
        }
        let backlog = self.log_cursor.in_burst();
        let log = outgoing.log;
        if backlog || self.log_cursor.acked < log.len() && self.activity != Activity::Silent {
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

    /// From now on the link only answers, so that a peer that is still parting gets its acks.
    pub fn fall_silent(&mut self) {
        (self.activity, self.send_at) = (Activity::Silent, Time::NEVER);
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
