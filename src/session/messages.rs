//! The games' own messages. A sender may have only so much unread at a receiver, so a game that
//! does not read them never blocks the control stream that they share.

use super::{Core, Peer};
use crate::config::within;
use crate::error::{Error, fitting};
use crate::link::Ring;
use crate::units::{MAX_MESSAGE_SIZE, Time};
use crate::wire::Malformed;
use crate::wire::control::Control;

const CAPACITY: usize = 1024;
const LENGTH_SIZE: usize = 2;

/// What became of a command or a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "anything but `Sent::Queued` means that nothing was sent"]
#[non_exhaustive]
pub enum Sent {
    /// It is on its way.
    Queued,
    /// Too much is on its way already. Try again on a later tick.
    Full,
    /// There is no match for a command, or nobody connected for a message.
    NotReady,
    /// The session is over.
    Ended,
    /// A spectator or a replay gives no commands.
    Ignored,
}

/// A command or a message that has been copied into a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Received {
    /// The player that sent a command, or the peer that sent a message.
    pub from: u32,
    /// Its length in bytes.
    pub size: usize,
}

impl Received {
    pub(super) fn copy(
        from: u32,
        [first, second]: [&[u8]; 2],
        out: &mut [u8],
    ) -> Result<Self, Error> {
        let size = first.len() + second.len();
        let (start, rest) = fitting(out, size)?.split_at_mut(first.len());
        start.copy_from_slice(first);
        rest.copy_from_slice(second);
        Ok(Self { from, size })
    }
}

/// The messages between us and one peer. Counts are of bytes, length prefixes included.
pub struct Mailbox {
    arrived: Ring,
    read: u64,
    /// The count of `read` that the peer knows of.
    credited: u64,
    sent: u64,
    pub read_there: u64,
}

impl Mailbox {
    pub fn new() -> Self {
        Self { arrived: Ring::new(CAPACITY), read: 0, credited: 0, sent: 0, read_there: 0 }
    }

    pub fn accept(&mut self, message: &[u8]) -> Result<(), Malformed> {
        if LENGTH_SIZE + message.len() > self.arrived.room(self.read) {
            return Err(Malformed);
        }
        self.arrived.extend(&(message.len() as u16).to_le_bytes());
        self.arrived.extend(message);
        Ok(())
    }

    pub fn has_unread(&self) -> bool {
        self.read < self.arrived.len()
    }

    fn take(&mut self, from: u32, out: &mut [u8]) -> Result<Received, Error> {
        let size = u16::from_le_bytes([0, 1].map(|at| self.arrived.get(self.read + at)));
        let start = self.read + LENGTH_SIZE as u64;
        let received = Received::copy(from, self.arrived.parts(start, size.into()), out)?;
        self.read = start + u64::from(size);
        Ok(received)
    }
}

impl Peer {
    pub(super) fn send_credit(&mut self, now: Time) {
        let read = self.mailbox.read;
        if read > self.mailbox.credited && self.link.send_control(now, &Control::Credit(read)) {
            self.mailbox.credited = read;
        }
    }
}

impl Core {
    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Result<Sent, Error> {
        within("a message's size", message.len() as f64, 0, MAX_MESSAGE_SIZE as u32)?;
        let size = (LENGTH_SIZE + message.len()) as u64;
        let has_room = |peer: &Peer| {
            peer.mailbox.sent + size <= peer.mailbox.read_there + CAPACITY as u64
                && peer.link.has_room_for_control(1 + message.len())
        };
        if self.is_over() {
            return Ok(Sent::Ended);
        } else if self.live_peers().next().is_none() {
            return Ok(Sent::NotReady);
        } else if !self.live_peers().all(has_room) {
            return Ok(Sent::Full);
        }
        for peer in self.peers.iter_mut().filter(|peer| peer.is_live()) {
            peer.link.send_control(now, &Control::Message(message));
            peer.mailbox.sent += size;
        }
        Ok(Sent::Queued)
    }

    pub fn poll_message(&mut self, now: Time, out: &mut [u8]) -> Result<Option<Received>, Error> {
        if let Some((from, mailbox)) = self.last_mail.first_mut() {
            let received = mailbox.take(*from, out)?;
            self.last_mail.retain(|(_, mailbox)| mailbox.has_unread());
            return Ok(Some(received));
        }
        let Some(peer) = self.peers.iter_mut().find(|peer| peer.mailbox.has_unread()) else {
            return Ok(None);
        };
        let received = peer.mailbox.take(peer.seats.lowest(), out)?;
        peer.send_credit(now);
        Ok(Some(received))
    }
}
