//! Both directions of a link's control stream, as whole messages.

use super::stream::{Cursor, Inbox, Ring};
use crate::wire::control::{Control, MAX_CONTROL_SIZE};
use crate::wire::payload::Chunk;
use crate::wire::{Malformed, Writer};

const CAPACITY: usize = 512;
const LENGTH_SIZE: usize = 2;
/// Control bytes per datagram; the rest of it belongs to input.
pub const CHUNK_ROOM: usize = 96;
/// Statuses leave this much free, so that a start or a goodbye always fits.
const RESERVE: usize = 2 * (LENGTH_SIZE + MAX_CONTROL_SIZE);

pub struct ControlStream {
    outgoing: Ring,
    cursor: Cursor,
    incoming: Inbox,
    ack_owed: bool,
}

impl ControlStream {
    pub fn new() -> Self {
        let (outgoing, incoming) = (Ring::new(CAPACITY), Inbox::new(CAPACITY));
        Self { outgoing, cursor: Cursor::default(), incoming, ack_owed: false }
    }

    /// False if there is no room yet.
    pub fn send(&mut self, message: &Control) -> bool {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        let mut out = Writer::new(&mut buffer);
        message.write(&mut out);
        let reserve = if matches!(message, Control::Status(_)) { RESERVE } else { 0 };
        let fits = LENGTH_SIZE + out.len() + reserve <= self.outgoing.room(self.cursor.acked);
        if fits {
            self.outgoing.extend(&(out.len() as u16).to_le_bytes());
            self.outgoing.extend(out.finish());
        }
        fits
    }

    pub fn is_delivered(&self) -> bool {
        self.cursor.acked == self.outgoing.len()
    }

    pub fn next_chunk<'a>(&mut self, room: &'a mut [u8]) -> Option<Chunk<'a>> {
        (!self.is_delivered()).then(|| self.outgoing.chunk(self.cursor.acked, room).0)
    }

    pub fn take_ack(&mut self) -> Option<u64> {
        std::mem::take(&mut self.ack_owed).then(|| self.incoming.received())
    }

    pub fn handle_ack(&mut self, received: u64) -> Result<(), Malformed> {
        self.cursor.handle_ack(received, &self.outgoing)
    }

    pub fn handle_chunk(&mut self, chunk: Chunk<'_>) -> Result<(), Malformed> {
        self.ack_owed = true;
        self.incoming.accept(chunk).map(drop)
    }

    pub fn next_message(&mut self) -> Result<Option<Control>, Malformed> {
        let inbox = &mut self.incoming;
        if inbox.unread() < LENGTH_SIZE {
            return Ok(None);
        }
        let size = u16::from_le_bytes([0, 1].map(|at| inbox.ring.get(inbox.read + at)));
        let mut buffer = [0; MAX_CONTROL_SIZE];
        let bytes = buffer.get_mut(..size.into()).ok_or(Malformed)?;
        if inbox.unread() < LENGTH_SIZE + bytes.len() {
            return Ok(None);
        }
        inbox.ring.copy_to(inbox.read + LENGTH_SIZE as u64, bytes);
        inbox.read += (LENGTH_SIZE + bytes.len()) as u64;
        Control::read(bytes).map(Some)
    }
}
