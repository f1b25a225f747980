//! Messages from any number of senders, in the order in which they came. A reader that falls too far
//! behind loses the oldest, and holds up nobody.

use crate::api::error::Error;
use crate::common::ids::{PeerId, SmallId};
use crate::common::units::MAX_MESSAGE_SIZE;
use crate::net::link::Ring;
use crate::session::Received;

/// Sixty of the largest messages.
const CAPACITY: usize = 16 * 1024;
/// The sender and the size.
const HEADER_SIZE: usize = 3;

/// How far one reader has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MessageCursor(u64);

pub struct MessageQueue {
    ring: Ring,
    oldest: MessageCursor,
}

impl MessageQueue {
    pub fn new() -> Self {
        Self { ring: Ring::new(CAPACITY), oldest: MessageCursor(0) }
    }

    /// Where a reader begins that wants only the messages from now on.
    pub fn end(&self) -> MessageCursor {
        MessageCursor(self.ring.len())
    }

    /// How many bytes a reader has yet to take.
    pub fn backlog(&self, cursor: MessageCursor) -> u64 {
        self.ring.len() - cursor.0
    }

    pub fn push(&mut self, from: PeerId, message: &[u8]) {
        while self.ring.room(self.oldest.0) < HEADER_SIZE + message.len() {
            (_, _, self.oldest) =
                self.peek(self.oldest).expect("any message fits in an empty queue");
        }
        self.ring.push(from.index() as u8);
        self.ring.extend(&(message.len() as u16).to_le_bytes());
        self.ring.extend(message);
    }

    /// A reader's next message, and its sender.
    pub fn take<'a>(
        &self,
        cursor: &mut MessageCursor,
        buffer: &'a mut [u8; MAX_MESSAGE_SIZE],
    ) -> Option<(PeerId, &'a [u8])> {
        let (from, parts, after) = self.peek(*cursor)?;
        *cursor = after;
        let size = Received::copy(0, parts, buffer).expect("any message fits").size;
        Some((from, &buffer[..size]))
    }

    /// As `take`, but passes over the reader's own messages.
    pub fn take_except<'a>(
        &self,
        reader: PeerId,
        cursor: &mut MessageCursor,
        buffer: &'a mut [u8; MAX_MESSAGE_SIZE],
    ) -> Option<(PeerId, &'a [u8])> {
        while let Some((_, _, after)) = self.peek(*cursor).filter(|(from, ..)| *from == reader) {
            *cursor = after;
        }
        self.take(cursor, buffer)
    }

    /// The sender of a reader's next message, its bytes in two parts, and the cursor after it.
    fn peek(&self, cursor: MessageCursor) -> Option<(PeerId, [&[u8]; 2], MessageCursor)> {
        let start = Some(cursor.max(self.oldest).0).filter(|start| *start < self.ring.len())?;
        let [from, low, high] = [0, 1, 2].map(|at| self.ring.get(start + at));
        let (start, size) = (start + HEADER_SIZE as u64, u16::from_le_bytes([low, high]));
        let after = MessageCursor(start + u64::from(size));
        Some((PeerId::from_index(from), self.ring.parts(start, size.into()), after))
    }
}

/// A queue whose one reader is our game.
pub struct MessageInbox {
    queue: MessageQueue,
    read: MessageCursor,
}

impl MessageInbox {
    pub fn new() -> Self {
        Self { queue: MessageQueue::new(), read: MessageCursor(0) }
    }

    pub fn push(&mut self, from: PeerId, message: &[u8]) {
        self.queue.push(from, message);
    }

    pub fn has_unread(&self) -> bool {
        self.read < self.queue.end()
    }

    /// A message that does not fit in `out` stays.
    pub fn take(&mut self, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let Some((from, parts, after)) = self.queue.peek(self.read) else { return Ok(None) };
        let received = Received::copy(from.into(), parts, out)?;
        self.read = after;
        Ok(Some(received))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    #[test]
    fn a_reader_that_falls_behind_loses_only_the_oldest_messages() {
        let mut inbox = MessageInbox::new();
        for number in 0..100 {
            inbox.push(peer(number % 32), &[number; 253]);
        }
        let mut out = [0; 256];
        let read = std::iter::from_fn(|| inbox.take(&mut out).unwrap().map(|it| (it.from, out[0])));
        assert!(read.eq((36..100).map(|number| (u32::from(number % 32), number))));
    }
}
