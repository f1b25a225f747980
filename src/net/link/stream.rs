//! Reliable byte streams over datagrams, in rings of fixed size.

use std::ops::Range;

use super::received_ranges::ReceivedRanges;
use super::redundancy::{Redundancy, RepeatPolicy, SMALL_SEGMENT};
use crate::common::units::Time;
use crate::format::wire::bulk::Ack;
use crate::format::wire::payload::Chunk;
use crate::format::wire::zero_runs::{self, Run};
use crate::format::wire::{Malformed, Reader, Writer};

/// The latest bytes of an endless stream, addressed by their offset in it.
pub struct Ring {
    bytes: Box<[u8]>,
    len: u64,
}

impl Ring {
    pub fn new(capacity: usize) -> Self {
        Self { bytes: vec![0; capacity.next_power_of_two()].into(), len: 0 }
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The length of the whole stream so far.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// How much can be added without overwriting the bytes from `needed` on.
    pub fn room(&self, needed: u64) -> usize {
        self.bytes.len() - (self.len - needed) as usize
    }

    pub fn get(&self, offset: u64) -> u8 {
        self.bytes[offset as usize & (self.bytes.len() - 1)]
    }

    pub fn push(&mut self, byte: u8) {
        self.set(self.len, byte);
        self.len += 1;
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.push(*byte);
        }
    }

    pub fn capacity(&self) -> usize {
        self.bytes.len()
    }

    /// Some recent bytes, in two parts because the ring may wrap within them.
    pub fn parts(&self, offset: u64, size: usize) -> [&[u8]; 2] {
        let (before, after) = self.bytes.split_at(offset as usize & (self.bytes.len() - 1));
        let first = size.min(after.len());
        [&after[..first], &before[..size - first]]
    }

    /// Packs what fits of `range`; returns that and the offset reached.
    #[inline]
    pub fn chunk<'a>(&self, range: Range<u64>, room: &'a mut [u8]) -> (Chunk<'a>, u64) {
        let offset = range.start;
        let mut out = Writer::new(room);
        let parts = self.parts(offset, (range.end - offset) as usize);
        let reached = offset + zero_runs::pack_parts(parts, &mut out) as u64;
        (Chunk { offset, packed: out.finish() }, reached)
    }

    pub fn set(&mut self, offset: u64, byte: u8) {
        self.bytes[offset as usize & (self.bytes.len() - 1)] = byte;
    }
}

/// Ranges beyond a gap that are remembered, unless the stream is bulk.
const MAX_RANGES: usize = 8;

/// The receiving end. Chunks may come in any order, overlap and repeat.
pub struct Inbox {
    /// Its length is that of the stream up to the first gap.
    ring: Ring,
    /// Everything before this has been consumed.
    read: u64,
    ranges: ReceivedRanges,
}

impl Inbox {
    pub fn new(capacity: usize) -> Self {
        Self { ring: Ring::new(capacity), read: 0, ranges: ReceivedRanges::new(MAX_RANGES) }
    }

    pub fn for_bulk(capacity: usize) -> Self {
        Self { ranges: ReceivedRanges::new(super::bulk::MAX_RANGES), ..Self::new(capacity) }
    }

    /// The bytes from here on have no room yet.
    pub fn limit(&self) -> u64 {
        self.read + self.ring.bytes.len() as u64
    }

    /// What the sender of a bulk stream is to be told.
    pub fn ack(&self, number: u32, limit: Option<u64>) -> Ack {
        self.ranges.ack(number, limit)
    }

    /// Takes in plain bytes, for which there must be room.
    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        let end = offset + bytes.len() as u64;
        assert!(end <= self.limit(), "unread bytes are never overwritten");
        for (at, byte) in (offset..).zip(bytes) {
            self.ring.set(at, *byte);
        }
        self.note(offset..end);
    }

    /// Begins a stream that starts at `offset`.
    pub fn start_at(&mut self, offset: u64) {
        self.ring.len = offset;
        self.read = offset;
        self.ranges.start_at(offset);
    }

    /// Where reading stands, and what is unread.
    pub fn write(&self, out: &mut Writer<'_>) {
        out.u64(self.read);
        out.u32(self.unread() as u32);
        for part in self.ring.parts(self.read, self.unread()) {
            out.bytes(part);
        }
    }

    pub fn written_size(&self) -> usize {
        12 + self.unread()
    }

    /// Goes on from where another's reading stood, and returns that offset.
    pub fn read(&mut self, from: &mut Reader<'_>) -> Result<u64, Malformed> {
        let (offset, size) = (from.offset()?, from.u32()? as usize);
        let unread =
            from.bytes(size).ok().filter(|_| size <= self.ring.capacity()).ok_or(Malformed)?;
        self.start_at(offset);
        self.put(offset, unread);
        Ok(offset)
    }

    /// The next unread bytes, if there are that many.
    #[inline]
    pub fn peek<const N: usize>(&self) -> Option<[u8; N]> {
        (self.unread() >= N).then(|| std::array::from_fn(|at| self.ring.get(self.read + at as u64)))
    }

    /// The next `size` unread bytes, which must be there.
    pub fn take(&mut self, size: usize) -> [&[u8]; 2] {
        self.skip(size);
        self.ring.parts(self.read - size as u64, size)
    }

    pub fn take_byte(&mut self) -> u8 {
        self.skip(1);
        self.ring.get(self.read - 1)
    }

    pub fn skip(&mut self, size: usize) {
        debug_assert!(size <= self.unread());
        self.read += size as u64;
    }

    /// The latest of what has been received, read or not.
    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    pub fn received(&self) -> u64 {
        self.ring.len
    }

    pub fn unread(&self) -> usize {
        (self.ring.len - self.read) as usize
    }

    /// Takes in as much of a chunk as there is room for, and returns the offset of its end.
    #[inline]
    pub fn accept(&mut self, chunk: Chunk<'_>) -> Result<u64, Malformed> {
        let wanted = self.ring.len..self.limit();
        let mut packed = Reader(chunk.packed);
        let mut end = chunk.offset;
        while !packed.is_empty() {
            let run = zero_runs::next_run(&mut packed)?;
            let start = end;
            end += run.len() as u64;
            // Most of a chunk has as a rule come before.
            if end <= wanted.start {
                continue;
            }
            for at in start.max(wanted.start)..end.min(wanted.end) {
                let byte = match run {
                    Run::Zeros(_) => 0,
                    Run::Literal(bytes) => bytes[(at - start) as usize],
                };
                self.ring.set(at, byte);
            }
        }
        self.note(chunk.offset..end.min(wanted.end));
        Ok(end)
    }

    fn note(&mut self, new: Range<u64>) {
        self.ranges.add(new);
        self.ring.len = self.ranges.received();
    }
}

/// Datagrams per burst that resend a backlog, besides the one with the oldest bytes.
const SWEEPS_PER_BURST: u8 = 2;

/// The sending end. Every burst starts with the oldest bytes that are worth repeating, and as a rule that one
/// datagram holds them all. If not, it goes on with those never sent, then some of the rest in turn.
pub struct SendCursor {
    acked: u64,
    /// How far beyond that it may send.
    window: u64,
    sent: u64,
    /// The part of the backlog whose turn is next.
    sweep: Range<u64>,
    /// How many new bytes a burst may have, and where those of the present one end.
    burst_size: u64,
    burst_end: u64,
    /// `None` between bursts.
    sweeps_left: Option<u8>,
    redundancy: Redundancy,
}

impl SendCursor {
    pub fn new(offset: u64, window: usize) -> Self {
        Self {
            acked: offset,
            window: window as u64,
            sent: offset,
            sweep: 0..0,
            burst_size: window as u64,
            burst_end: offset,
            sweeps_left: None,
            redundancy: Redundancy::new(),
        }
    }

    pub fn set_window(&mut self, window: usize, burst_size: usize) {
        self.window = window as u64;
        self.burst_size = burst_size as u64;
    }

    pub fn acked(&self) -> u64 {
        self.acked
    }

    pub fn sent(&self) -> u64 {
        self.sent
    }

    pub fn handle_ack(&mut self, received: u64) -> Result<(), Malformed> {
        if received > self.sent {
            return Err(Malformed);
        }
        self.acked = self.acked.max(received);
        Ok(())
    }

    pub fn has_more(&self, stream: &Ring) -> bool {
        self.acked < stream.len || self.in_burst()
    }

    pub fn in_burst(&self) -> bool {
        self.sweeps_left.is_some()
    }

    /// Whether the next chunk begins a burst, and may have to leave out some of what is unacknowledged.
    pub fn needs_policy(&self, stream: &Ring) -> bool {
        !self.in_burst() && !self.redundancy.is_cheap([self.acked, self.sent, self.end(stream)])
    }

    /// Whether what has yet to be sent is a command or a large input.
    pub fn has_large_segment(&self, stream: &Ring) -> bool {
        self.end(stream) - self.sent > SMALL_SEGMENT
    }

    fn end(&self, stream: &Ring) -> u64 {
        stream.len.min(self.acked + self.window).max(self.sent)
    }

    /// The next chunk to send, and the offset of its end. It is empty if nothing is worth repeating.
    pub fn next_chunk<'a>(
        &mut self,
        now: Time,
        policy: Option<RepeatPolicy>,
        stream: &Ring,
        room: &'a mut [u8],
    ) -> (Chunk<'a>, u64) {
        if !self.in_burst() {
            self.burst_end = self.sent + self.burst_size;
        }
        let end = self.end(stream).min(self.burst_end);
        let from = match self.sweeps_left {
            None => policy.map_or(self.acked, |policy| {
                self.redundancy.poll_start(now, [self.acked, self.sent, end], policy)
            }),
            Some(_) if self.sent < end => self.sent,
            Some(_) => self.sweep.start,
        };
        let (chunk, reached) = stream.chunk(from.max(self.acked).min(end)..end, room);
        let sweeps_left = match self.sweeps_left {
            None => {
                let resume = (reached..self.sent).contains(&self.sweep.start);
                self.sweep = if resume { self.sweep.start } else { reached }..self.sent;
                SWEEPS_PER_BURST
            }
            Some(left) if self.sent < end => left,
            Some(left) => {
                self.sweep.start = reached;
                left.saturating_sub(1)
            }
        };
        self.sent = self.sent.max(reached);
        let more = self.sent < end || sweeps_left > 0 && !self.sweep.is_empty();
        self.sweeps_left = more.then_some(sweeps_left);
        (chunk, reached)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_stream_survives_loss_and_reordering_through_many_wraps_of_its_ring() {
        let mut rng = Rng::with_seed(3);
        let plain: Vec<u8> = (0..20_000).map(|_| (rng.u64(..) % 3 * 100) as u8).collect();
        let (mut ring, mut cursor, mut inbox) =
            (Ring::new(256), SendCursor::new(0, 256), Inbox::new(256));
        let (mut in_flight, mut got) = (Vec::new(), Vec::new());
        for _ in 0..50_000 {
            let next = &plain[ring.len() as usize..];
            ring.extend(&next[..next.len().min(ring.room(cursor.acked)).min(9)]);
            let mut room = [0; 24];

            let (chunk, _) = cursor.next_chunk(Time(0), None, &ring, &mut room);
            if rng.f64() < 0.7 {
                in_flight.push((chunk.offset, chunk.packed.to_vec()));
            }
            if in_flight.len() > 6 {
                let (offset, packed) = in_flight.swap_remove(rng.u64(..) as usize % 7);
                inbox.accept(Chunk { offset, packed: &packed }).unwrap();
                got.extend((inbox.read..inbox.received()).map(|at| inbox.ring.get(at)));
                inbox.read = inbox.received();
                cursor.handle_ack(inbox.received()).unwrap();
            }
        }
        assert!(got == plain);
    }

    #[test]
    fn a_large_backlog_goes_out_over_many_bursts() {
        let (mut ring, mut cursor) = (Ring::new(1 << 20), SendCursor::new(0, 256));
        cursor.set_window(320_000, 10_000);
        ring.extend(&vec![1; 500_000]);
        let sent = [(); 2].map(|()| {
            loop {
                cursor.next_chunk(Time(0), None, &ring, &mut [0; 1100]);
                if !cursor.in_burst() {
                    break cursor.sent();
                }
            }
        });
        assert_eq!(sent, [10_000, 20_000]);
    }

    #[test]
    fn an_ack_for_bytes_never_sent_is_malformed() {
        assert_eq!(SendCursor::new(0, 256).handle_ack(1), Err(Malformed));
    }
}
