//! A link's transfers in both directions: a stream, and one blob at a time.

mod sender;

use std::ops::Range;
use std::sync::Arc;

use sender::BulkSender;

use super::received_ranges::ReceivedRanges;
use super::stream::Ring;
use crate::common::units::{Micros, Time};
use crate::format::wire::bulk::{Ack, BulkItem, Echo, Lane};
use crate::format::wire::payload::Chunk;
use crate::format::wire::{Malformed, Reader, Writer, zero_runs};

/// Gaps that a receiver keeps track of.
pub const MAX_RANGES: usize = 64;
/// Less of a spectator's stream than this waits for the next keepalive to carry it.
pub const PIGGYBACK_LIMIT: usize = 200;

/// A blob on its way in.
struct BlobReceiver {
    number: u32,
    bytes: Vec<u8>,
    ranges: ReceivedRanges,
}

impl BlobReceiver {
    fn is_whole(&self) -> bool {
        self.ranges.received() == self.bytes.len() as u64
    }
}

/// What a bulk section has for others.
#[derive(Default)]
pub struct BulkDelivery<'a> {
    /// Part of the peer's stream of this number.
    pub stream: Option<(u32, Chunk<'a>)>,
    pub echo: Option<Echo>,
    pub has_chunk: bool,
    pub has_blob: bool,
    pub is_marked: bool,
}

pub struct Bulk {
    stream: Option<BulkSender>,
    /// Whether small amounts of the stream wait for a datagram that is sent anyway.
    piggybacks: bool,
    transfer: Option<(BulkSender, Arc<Vec<u8>>)>,
    receiver: Option<BlobReceiver>,
    /// The number of the blob that was last expected.
    last_blob: u32,
    /// The acks to send, indexed by lane.
    acks_owed: [Option<Ack>; 2],
    echo_owed: Option<Echo>,
    /// When there is next something to send, as of the last change.
    ready_at: Time,
    round_trip: Micros,
}

impl Bulk {
    pub fn new() -> Self {
        Self {
            stream: None,
            piggybacks: false,
            transfer: None,
            receiver: None,
            last_blob: 0,
            acks_owed: [None, None],
            echo_owed: None,
            ready_at: Time::NEVER,
            round_trip: Micros::ZERO,
        }
    }

    pub fn ready_at(&self) -> Time {
        self.ready_at
    }

    pub fn open_stream(&mut self, number: u32, offset: u64, piggybacks: bool) {
        self.stream = Some(BulkSender::new(number, offset));
        self.piggybacks = piggybacks;
        self.update_ready_at();
    }

    pub fn close_stream(&mut self) {
        self.stream = None;
        self.update_ready_at();
    }

    /// The peer needs these bytes of the stream, and gets any before them some other way.
    pub fn offer_stream(&mut self, bytes: Range<u64>) {
        if let Some(stream) = &mut self.stream {
            stream.offer(bytes.clone());
        }
        self.update_ready_at();
    }

    pub fn stream_acked(&self) -> u64 {
        self.stream.as_ref().map_or(0, BulkSender::acked)
    }

    /// Says what we hold of the peer's stream.
    pub fn acknowledge_stream(&mut self, ack: Ack) {
        self.acks_owed[Lane::Stream as usize] = Some(ack);
    }

    /// Starts to send a blob under this number, cancelling the last. `None` only cancels.
    pub fn send_blob(&mut self, transfer: Option<(u32, Arc<Vec<u8>>)>) {
        self.transfer = transfer.map(|(number, bytes)| {
            let mut sender = BulkSender::new(number, 0);
            sender.offer(0..bytes.len() as u64);
            (sender, bytes)
        });
        self.update_ready_at();
    }

    /// A number that no late chunk of an earlier blob has, whoever asked for that.
    pub fn next_blob_number(&self) -> u32 {
        self.last_blob.wrapping_add(1)
    }

    /// Receives the blob of this number into a buffer of its size, in place of any other.
    pub fn expect_blob(&mut self, blob: Option<(u32, Vec<u8>)>) {
        self.receiver = blob.map(|(number, bytes)| {
            self.last_blob = number;
            BlobReceiver { number, bytes, ranges: ReceivedRanges::new(MAX_RANGES) }
        });
    }

    /// Drops the blobs in both directions.
    pub fn abandon_blobs(&mut self) {
        self.receiver = None;
        self.send_blob(None);
    }

    /// The blob that was expected, once it is whole.
    pub fn take_blob(&mut self) -> Option<Vec<u8>> {
        self.receiver.take_if(|it| it.is_whole()).map(|receiver| receiver.bytes)
    }

    pub fn is_sending_blob(&self) -> bool {
        self.transfer.is_some()
    }

    pub fn blob_received(&self) -> u64 {
        self.receiver.as_ref().map_or(0, |receiver| receiver.ranges.received())
    }

    pub fn blob_acked(&self) -> u64 {
        self.transfer.as_ref().map_or(0, |(sender, _)| sender.acked())
    }

    /// `waited` is how long the datagram spent in queues, if that is known.
    pub fn handle_section<'a>(
        &mut self,
        now: Time,
        section: &'a [u8],
        waited: Option<Micros>,
        round_trip: Micros,
    ) -> Result<BulkDelivery<'a>, Malformed> {
        let from = &mut Reader(section);
        let mut received = BulkDelivery::default();
        self.round_trip = round_trip;
        while !from.is_empty() {
            match BulkItem::read(from)? {
                BulkItem::Ack(lane, ack) => {
                    if let Some(it) = self.sender(lane) {
                        it.handle_ack(now, &ack, round_trip);
                    }
                }
                BulkItem::Mark(burst) => {
                    self.echo_owed = waited.map(|waited| Echo { burst, waited });
                    received.is_marked = true;
                }
                BulkItem::Echo(echo) => received.echo = Some(echo),
                BulkItem::Chunk(lane, number, chunk) => {
                    received.has_chunk = true;
                    match lane {
                        Lane::Stream => received.stream = Some((number, chunk)),
                        Lane::Blob => self.accept(number, chunk)?,
                    }
                }
            }
        }
        self.update_ready_at();
        received.has_blob = self.receiver.as_ref().is_some_and(BlobReceiver::is_whole);
        Ok(received)
    }

    /// Whether `write_acks` or `write_piggyback` has anything to write.
    pub fn wants_piggyback(&self) -> bool {
        self.piggybacks || self.echo_owed.is_some() || self.acks_owed.iter().any(Option::is_some)
    }

    pub fn write_acks(&mut self, out: &mut Writer<'_>) {
        for (lane, ack) in [Lane::Stream, Lane::Blob].into_iter().zip(&mut self.acks_owed) {
            if let Some(ack) = ack.take() {
                BulkItem::Ack(lane, ack).write(out);
            }
        }
        if let Some(echo) = self.echo_owed.take() {
            BulkItem::Echo(echo).write(out);
        }
    }

    pub fn write_piggyback(&mut self, now: Time, stream: Option<&Ring>, out: &mut Writer<'_>) {
        if self.piggybacks && self.stream_lane().is_none() && out.room() > BulkItem::CHUNK_OVERHEAD
        {
            self.write_chunk_of(now, Lane::Stream, stream, out);
        }
    }

    /// Notices timeouts, and says whether `write_chunk` has anything to write.
    pub fn poll_ready(&mut self, now: Time, round_trip: Micros) -> bool {
        self.round_trip = round_trip;
        for lane in [Lane::Stream, Lane::Blob] {
            if let Some(sender) = self.sender(lane).filter(|it| now >= it.timeout(round_trip)) {
                sender.handle_timeout();
            }
        }
        self.update_ready_at();
        self.next_lane().is_some()
    }

    /// Fills `out` with the next chunk.
    pub fn write_chunk(&mut self, now: Time, stream: Option<&Ring>, out: &mut Writer<'_>) {
        if let Some(lane) = self.next_lane() {
            self.write_chunk_of(now, lane, stream, out);
        }
    }

    fn write_chunk_of(
        &mut self,
        now: Time,
        lane: Lane,
        stream: Option<&Ring>,
        out: &mut Writer<'_>,
    ) {
        let (sender, parts) = match (lane, &mut self.stream, stream, &mut self.transfer) {
            (Lane::Stream, Some(sender), Some(ring), _) => {
                let Range { start, end } = sender.pending();
                (sender, ring.parts(start, end.saturating_sub(start) as usize))
            }
            (Lane::Blob, .., Some((sender, bytes))) => {
                let Range { start, end } = sender.pending();
                (sender, [&bytes[start as usize..end as usize], &[]])
            }
            _ => return,
        };
        let pending = sender.pending();
        if pending.is_empty() {
            return;
        }
        BulkItem::Chunk(lane, sender.number(), Chunk { offset: pending.start, packed: &[] })
            .write(out);
        let reached = pending.start + zero_runs::pack_parts(parts, out) as u64;
        sender.handle_sent(now, pending.start..reached);
        self.update_ready_at();
    }

    fn accept(&mut self, number: u32, chunk: Chunk<'_>) -> Result<(), Malformed> {
        let Some(receiver) = self.receiver.as_mut().filter(|it| it.number == number) else {
            return Ok(());
        };
        let place = usize::try_from(chunk.offset).ok().and_then(|at| receiver.bytes.get_mut(at..));
        let size = zero_runs::unpack(chunk.packed, place.ok_or(Malformed)?)?;
        receiver.ranges.add(chunk.offset..chunk.offset + size as u64);
        self.acks_owed[Lane::Blob as usize] = Some(receiver.ranges.ack(number, None));
        Ok(())
    }

    fn sender(&mut self, lane: Lane) -> Option<&mut BulkSender> {
        match lane {
            Lane::Stream => self.stream.as_mut(),
            Lane::Blob => self.transfer.as_mut().map(|(sender, _)| sender),
        }
    }

    fn stream_lane(&self) -> Option<Lane> {
        let pending = self.stream.as_ref()?.pending();
        let least = if self.piggybacks { PIGGYBACK_LIMIT as u64 } else { 0 };
        (pending.end > pending.start + least).then_some(Lane::Stream)
    }

    /// A spectator cannot step until it has the match's data, so a blob goes first.
    fn next_lane(&self) -> Option<Lane> {
        let transfer = self.transfer.as_ref().filter(|(sender, _)| !sender.pending().is_empty());
        transfer.map(|_| Lane::Blob).or(self.stream_lane())
    }

    fn update_ready_at(&mut self) {
        let senders = self.stream.iter().chain(self.transfer.as_ref().map(|(sender, _)| sender));
        let timeout = senders.map(|it| it.timeout(self.round_trip)).fold(Time::NEVER, Time::min);
        self.ready_at = if self.next_lane().is_some() { Time::LONG_AGO } else { timeout };
    }
}
