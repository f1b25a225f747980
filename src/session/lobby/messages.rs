//! The games' own messages. A sender may have only so much unread at a receiver, so a game that does
//! not read them never blocks the control stream that they share.

use crate::common::ids::Seats;
use crate::common::table::Table;
use crate::format::wire::Malformed;
use crate::format::wire::control::ControlMessage;
use crate::net::link::Ring;
use crate::session::lobby::PeerId;
use crate::{Error, MAX_MESSAGE_SIZE, Received, Sent};
const CAPACITY: usize = 1024;
const LENGTH_SIZE: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum MailboxState {
    /// The peer is a member, but its link is not up yet.
    Awaited,
    Open,
    /// The peer is gone. What it sent can still be read.
    Closed,
}

/// The messages between us and one peer. Counts are of bytes, length prefixes included.
struct Mailbox {
    state: MailboxState,
    inbox: Ring,
    /// How much of the inbox our game has read, and how much of that the peer has been told of.
    read: u64,
    credited: u64,
    /// The offsets in the outbox of the peer's first message, and of its next.
    first: u64,
    next: u64,
    /// How much of our messages the peer's game has read.
    read_there: u64,
    /// The next match waits until the peer has the outbox up to this offset. That is so once the
    /// control stream is acknowledged up to `awaited_ack`.
    awaited: u64,
    awaited_ack: u64,
}

/// The message at `offset` in a ring of them, in two parts.
fn message_at(ring: &Ring, offset: u64) -> [&[u8]; 2] {
    let size = u16::from_le_bytes([0, 1].map(|at| ring.get(offset + at)));
    ring.parts(offset + LENGTH_SIZE as u64, size.into())
}

fn append(ring: &mut Ring, message: &[u8]) {
    ring.extend(&(message.len() as u16).to_le_bytes());
    ring.extend(message);
}

pub struct Messages {
    mailboxes: Table<PeerId, Mailbox>,
    /// Our latest messages.
    outbox: Ring,
    /// Until we know who was here before us, whoever turns up gets the whole outbox.
    knows_all_members: bool,
}

impl Messages {
    pub fn new() -> Self {
        Self { mailboxes: Table::new(), outbox: Ring::new(CAPACITY), knows_all_members: false }
    }

    pub fn handle_all_members_known(&mut self) {
        self.knows_all_members = true;
    }

    /// These seats have a new holder. The last holder's unread messages must not pass as its.
    pub fn add_peer(&mut self, peer: PeerId, seats: Seats) {
        self.mailboxes.retain(|old, _| !seats.contains(old.lowest_seat()));
        let end = self.outbox.len();
        let first = if self.knows_all_members || end > CAPACITY as u64 { end } else { 0 };
        let mailbox = Mailbox {
            state: MailboxState::Awaited,
            inbox: Ring::new(CAPACITY),
            read: 0,
            credited: 0,
            first,
            next: first,
            read_there: 0,
            awaited: first,
            awaited_ack: 0,
        };
        self.mailboxes.insert(peer, mailbox);
    }

    pub fn handle_connected(&mut self, peer: PeerId) {
        let mailbox = &mut self.mailboxes[peer];
        mailbox.state = MailboxState::Open;
        mailbox.awaited = self.outbox.len();
    }

    pub fn handle_gone(&mut self, peer: PeerId) {
        if let Some(mailbox) = self.mailboxes.get_mut(peer) {
            mailbox.state = MailboxState::Closed;
        }
    }

    pub fn handle_message(&mut self, from: PeerId, message: &[u8]) -> Result<(), Malformed> {
        let mailbox = &mut self.mailboxes[from];
        if LENGTH_SIZE + message.len() > mailbox.inbox.room(mailbox.read) {
            return Err(Malformed);
        }
        append(&mut mailbox.inbox, message);
        Ok(())
    }

    pub fn handle_credit(&mut self, from: PeerId, read: u64) {
        let mailbox = &mut self.mailboxes[from];
        // Credit for what was never sent would let the outbox overwrite what is still to go.
        mailbox.read_there = read.min(mailbox.next - mailbox.first);
    }

    /// Queues a message for all peers or for none. If it `delays_start`, the next match waits for it.
    pub fn send(&mut self, message: &[u8], delays_start: bool) -> Sent {
        let end = self.outbox.len() + (LENGTH_SIZE + message.len()) as u64;
        let has_room = |it: &Mailbox| {
            it.state == MailboxState::Closed || end - it.first <= it.read_there + CAPACITY as u64
        };
        if !self.mailboxes.values().any(|it| it.state == MailboxState::Open) {
            return Sent::NotReady;
        } else if !self.mailboxes.values().all(has_room) {
            return Sent::Full;
        }
        append(&mut self.outbox, message);
        if delays_start {
            for mailbox in self.mailboxes.values_mut() {
                mailbox.awaited = end;
            }
        }
        Sent::Queued
    }

    /// The next message or credit for a peer, whose control stream is `queued` bytes long.
    pub fn poll_control<'a>(
        &mut self,
        peer: PeerId,
        queued: u64,
        buffer: &'a mut [u8; MAX_MESSAGE_SIZE],
    ) -> Option<ControlMessage<'a>> {
        let mailbox = &mut self.mailboxes[peer];
        if mailbox.next < self.outbox.len() {
            let message = message_at(&self.outbox, mailbox.next);
            let size = Received::copy(0, message, buffer).expect("any message fits").size;
            if mailbox.next < mailbox.awaited {
                // On the control stream it has a length and a tag.
                mailbox.awaited_ack = queued + (LENGTH_SIZE + 1 + size) as u64;
            }
            mailbox.next += (LENGTH_SIZE + size) as u64;
            return Some(ControlMessage::Message(&buffer[..size]));
        }
        let is_owed = std::mem::replace(&mut mailbox.credited, mailbox.read) < mailbox.read;
        is_owed.then_some(ControlMessage::Credit(mailbox.read))
    }

    /// Whether every peer has the messages that the next match waits for.
    pub fn are_delivered(&self, control_acked: impl Fn(PeerId) -> u64) -> bool {
        let mut open = self.mailboxes.iter().filter(|(_, it)| it.state == MailboxState::Open);
        open.all(|(peer, it)| it.next >= it.awaited && control_acked(peer) >= it.awaited_ack)
    }

    pub fn has_unread(&self) -> bool {
        self.mailboxes.values().any(|mailbox| mailbox.read < mailbox.inbox.len())
    }

    pub fn take(&mut self, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let Some((from, mailbox)) =
            self.mailboxes.iter_mut().find(|(_, it)| it.read < it.inbox.len())
        else {
            return Ok(None);
        };
        let received = Received::copy(from.into(), message_at(&mailbox.inbox, mailbox.read), out)?;
        mailbox.read += (LENGTH_SIZE + received.size) as u64;
        Ok(Some(received))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{peer, seat};

    fn with_one_peer() -> Messages {
        let mut messages = Messages::new();
        messages.add_peer(peer(1), Seats::one(seat(1)));
        assert_eq!(messages.send(b"hi", true), Sent::NotReady);
        messages.handle_connected(peer(1));
        messages
    }

    #[test]
    fn a_peer_that_reads_nothing_fills_up_until_it_gives_credit() {
        let mut messages = with_one_peer();
        let sent = [(); 5].map(|()| messages.send(&[0; 254], false));
        assert_eq!(sent[3..], [Sent::Queued, Sent::Full]);
        messages.handle_credit(peer(1), 256);
        assert_eq!(messages.send(&[0; 254], false), Sent::Full, "nothing has been sent yet");
        assert!(messages.poll_control(peer(1), 0, &mut [0; _]).is_some());
        messages.handle_credit(peer(1), 256);
        assert_eq!(messages.send(&[0; 254], false), Sent::Queued);
    }

    #[test]
    fn the_start_waits_until_a_message_is_acknowledged() {
        let mut messages = with_one_peer();
        assert_eq!(messages.send(b"hi", true), Sent::Queued);
        assert!(!messages.are_delivered(|_| 100));
        assert_eq!(
            messages.poll_control(peer(1), 10, &mut [0; _]),
            Some(ControlMessage::Message(b"hi"))
        );
        assert!(!messages.are_delivered(|_| 14) && messages.are_delivered(|_| 15));
    }

    #[test]
    fn reading_a_message_earns_its_sender_credit() {
        let mut messages = with_one_peer();
        messages.handle_message(peer(1), b"gg").unwrap();
        assert_eq!(messages.take(&mut [0; 8]).unwrap().map(|it| (it.from, it.size)), Some((1, 2)));
        assert_eq!(messages.poll_control(peer(1), 0, &mut [0; _]), Some(ControlMessage::Credit(4)));
        assert_eq!(messages.poll_control(peer(1), 0, &mut [0; _]), None);
    }
}
