//! Builds and seals a link's datagrams.

use super::cadence::Carried;
use super::paths::MIN_DATAGRAM_SIZE;
use super::{
    BULK_OVERHEAD, FORWARDING_SIZE, Link, MAX_CONTENT_SIZE, OutgoingStream, Ring, SEAL_SIZE,
    packed_room,
};
use crate::common::units::{MAX_DATAGRAM_SIZE, Time};
use crate::format::wire::bulk::BulkItem;
use crate::format::wire::payload::{LogChunk, OutOfBand, Payload, Report, Stamp};
use crate::format::wire::{Route, Writer};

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

    fn stream(&self, feed: OutgoingStream) -> Option<&'a Ring> {
        match feed {
            OutgoingStream::Nothing => None,
            OutgoingStream::Inputs => self.commands,
            OutgoingStream::History => self.history,
        }
    }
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

impl Link {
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
        let feed = if self.is_silent() || self.is_signalled() {
            OutgoingStream::Nothing
        } else {
            self.feed
        };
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
            let loss = path.loss.report(now);
            let position = (outgoing.position)();
            payload.report = Some(Report {
                complete: self.complete,
                ..self.clock.report(skewed, loss, position)
            });
        }
        let route = path.route();
        let size = path.size();

        let mut room = &mut buffers.packed[..packed_room(size)];
        if !self.control.is_delivered()
            && self.control.take_turn(now, self.cadence.control_gap(&self.conditions(now)))
        {
            let (chunk, rest) = self.control.next_chunk(room);
            payload.control = Some(chunk);
            room = rest;
        }
        if self.bulk.wants_piggyback() {
            let mut section = Writer::new(room);
            self.bulk.write_acks(&mut section);
            self.bulk.write_piggyback(now, outgoing.stream(feed), &mut section);
            (payload.bulk, room) = section.split();
        }
        let mut carried = Carried::Nothing;
        if let Some(log) = outgoing
            .inputs
            .filter(|log| feed == OutgoingStream::Inputs && self.cursor.has_more(log))
        {
            let was_in_burst = self.cursor.in_burst();
            if self.cursor.has_large_segment(log) {
                self.cadence.limit_repeats();
            }
            let policy = self.cursor.needs_policy(log).then(|| self.repeat_policy(now));
            let (chunk, end) = self.cursor.next_chunk(now, policy, log, room);
            payload.log = (end > chunk.offset).then(|| LogChunk {
                age: (end == log.len()).then(|| now - outgoing.newest_input_stored_at),
                chunk,
            });
            carried = if self.cursor.in_burst() {
                Carried::PartOfBurst
            } else if was_in_burst {
                Carried::EndOfBurst
            } else {
                Carried::Everything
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
        let unused = chunk.room();
        let mut section = Writer::new(&mut buffers.packed);
        if let Some(burst) = mark {
            BulkItem::Mark(burst - unused as u32).write(&mut section);
        }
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

    /// Seals an out-of-band message as a datagram of its own, unless no path is proven.
    pub fn seal_out_of_band(
        &mut self,
        message: &OutOfBand<'_>,
        buffers: &mut SendBuffers,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let path = self.paths.current_mut()?;
        let mut plain = Writer::new(&mut buffers.plain);
        if path.route().is_signalled() && !message.is_about_candidates() {
            return None;
        }
        message.write(path.take_serial(), &mut plain);
        Some((path.route(), self.cipher.seal(plain.finish(), out)))
    }

    /// Seals an out-of-band message that goes by none of its paths. Returns its size.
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
}
