//! Both directions of a link's control stream, as whole messages.

use super::stream::{Inbox, Ring};
use crate::common::units::{Micros, Time};
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::payload::Chunk;
use crate::format::wire::{Malformed, Writer};

const CAPACITY: usize = 2048;
const LENGTH_SIZE: usize = 2;
/// Control bytes per datagram; the rest of it belongs to input.
const CHUNK_ROOM: usize = 256;
/// Ordinary messages leave this much free, so that a Goodbye or an Expel always fits.
const RESERVE: usize = 64;

pub struct ControlStream {
    outgoing: Ring,
    acked: u64,
    incoming: Inbox,
    ack_owed: bool,
    /// Where the last chunk ended, and when it went.
    last_sent: (u64, Time),
}

impl ControlStream {
    pub fn new() -> Self {
        let outgoing = Ring::new(CAPACITY);
        let incoming = Inbox::new(CAPACITY);
        Self { outgoing, acked: 0, incoming, ack_owed: false, last_sent: (0, Time::LONG_AGO) }
    }

    /// False if there is no room yet.
    pub fn send(&mut self, message: &ControlMessage<'_>) -> bool {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        let mut out = Writer::new(&mut buffer);
        message.write(&mut out);
        let fits = match message {
            ControlMessage::Goodbye(_) | ControlMessage::Expel(_) => {
                LENGTH_SIZE + out.len() <= self.outgoing.room(self.acked)
            }
            _ => self.has_room_for(out.len()),
        };
        if fits {
            self.outgoing.extend(&(out.len() as u16).to_le_bytes());
            self.outgoing.extend(out.finish());
        }
        fits
    }

    pub fn is_delivered(&self) -> bool {
        self.acked == self.outgoing.len()
    }

    /// The bytes queued so far, and those of them that the peer has.
    pub fn queued(&self) -> u64 {
        self.outgoing.len()
    }

    pub fn acked(&self) -> u64 {
        self.acked
    }

    pub fn has_room_for(&self, size: usize) -> bool {
        LENGTH_SIZE + size + RESERVE <= self.outgoing.room(self.acked)
    }

    /// Whether a chunk is to go now, given that the same is not repeated within `gap`.
    pub fn take_turn(&mut self, now: Time, gap: Micros) -> bool {
        let unacked = self.acked..self.outgoing.len().min(self.acked + CHUNK_ROOM as u64);
        let is_due = !unacked.is_empty()
            && (unacked.end != self.last_sent.0 || now - self.last_sent.1 >= gap);
        if is_due {
            self.last_sent = (unacked.end, now);
        }
        is_due
    }

    /// The next chunk, and what it leaves of `room`.
    pub fn next_chunk<'a>(&self, room: &'a mut [u8]) -> (Chunk<'a>, &'a mut [u8]) {
        let unacked = self.acked..self.outgoing.len();
        // Packing adds at most a token to every 128 bytes, and one at each end.
        let (ours, rest) =
            room.split_at_mut(CHUNK_ROOM.min((unacked.end - unacked.start) as usize + 5));
        (self.outgoing.chunk(unacked, ours).0, rest)
    }

    pub fn take_ack(&mut self) -> Option<u64> {
        std::mem::take(&mut self.ack_owed).then(|| self.incoming.received())
    }

    pub fn handle_ack(&mut self, received: u64) -> Result<(), Malformed> {
        if received > self.outgoing.len() {
            return Err(Malformed);
        }
        self.acked = self.acked.max(received);
        Ok(())
    }

    pub fn handle_chunk(&mut self, chunk: Chunk<'_>) -> Result<(), Malformed> {
        self.ack_owed = true;
        self.incoming.accept(chunk).map(drop)
    }

    pub fn next_message<'a>(
        &mut self,
        buffer: &'a mut [u8; MAX_CONTROL_SIZE],
    ) -> Result<Option<ControlMessage<'a>>, Malformed> {
        let inbox = &mut self.incoming;
        let Some(size) = inbox.peek().map(u16::from_le_bytes) else { return Ok(None) };
        let bytes = buffer.get_mut(..size.into()).ok_or(Malformed)?;
        if inbox.unread() < LENGTH_SIZE + bytes.len() {
            return Ok(None);
        }
        inbox.skip(LENGTH_SIZE);
        bytes.fill_with(|| inbox.take_byte());
        ControlMessage::read(bytes).map(Some)
    }
}
