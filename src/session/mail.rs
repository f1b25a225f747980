//! The games' own messages. A sender may have only so much unread at a receiver, so a game that
//! does not read them never blocks the control stream that they share.

use super::{Received, Sent};
use crate::api::error::Error;
use crate::common::ids::{PeerId, Seats};
use crate::common::table::Table;
use crate::common::units::Time;
use crate::format::wire::Malformed;
use crate::format::wire::control::Control;
use crate::net::endpoint::{Endpoint, LinkId};
use crate::net::link::Ring;

const CAPACITY: usize = 1024;
const LENGTH_SIZE: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// The peer is a member, but its link is not up. All that it was sent waits in the backlog.
    Awaited,
    Open(LinkId),
    /// The peer is gone. What it sent can still be read.
    Closed,
}

/// The messages between us and one peer. Counts are of bytes, length prefixes included.
struct Mailbox {
    way: Way,
    arrived: Ring,
    read: u64,
    /// The count of `read` that the peer knows of.
    credited: u64,
    sent: u64,
    read_there: u64,
    /// The length of the control stream after the last message that the next start waits for.
    promised: u64,
}

impl Mailbox {
    fn link(&self) -> Option<LinkId> {
        if let Way::Open(link) = self.way { Some(link) } else { None }
    }

    fn has_unread(&self) -> bool {
        self.read < self.arrived.len()
    }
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

pub struct Mail {
    boxes: Table<PeerId, Mailbox>,
    /// Our latest messages.
    backlog: Ring,
    /// Until we know who was here before us, whoever turns up is owed the whole backlog.
    knows_everyone: bool,
}

impl Mail {
    pub fn new() -> Self {
        Self { boxes: Table::new(), backlog: Ring::new(CAPACITY), knows_everyone: false }
    }

    pub fn know_everyone(&mut self) {
        self.knows_everyone = true;
    }

    /// These seats have a new holder, as whose the last one's messages must not pass.
    pub fn expect(&mut self, peer: PeerId, seats: Seats) {
        self.boxes.retain(|old, _| !seats.contains(old.lowest_seat()));
        let owed = self.backlog.len();
        let sent = if self.knows_everyone || owed > CAPACITY as u64 { 0 } else { owed };
        let (way, arrived) = (Way::Awaited, Ring::new(CAPACITY));
        self.boxes.insert(
            peer,
            Mailbox { way, arrived, read: 0, credited: 0, sent, read_there: 0, promised: 0 },
        );
    }

    pub fn open(&mut self, now: Time, peer: PeerId, id: LinkId, endpoint: &mut Endpoint) {
        let (mailbox, link) = (&mut self.boxes[peer], endpoint.link_mut(id));
        let mut offset = self.backlog.len() - mailbox.sent;
        while offset < self.backlog.len() {
            let message = message_at(&self.backlog, offset).concat();
            link.send_control(now, &Control::Message(&message));
            offset += (LENGTH_SIZE + message.len()) as u64;
        }
        mailbox.way = Way::Open(id);
        mailbox.promised = link.control().queued();
    }

    pub fn close(&mut self, peer: PeerId) {
        self.boxes.get_mut(peer).into_iter().for_each(|mailbox| mailbox.way = Way::Closed);
    }

    pub fn handle_message(&mut self, from: PeerId, message: &[u8]) -> Result<(), Malformed> {
        let mailbox = &mut self.boxes[from];
        if LENGTH_SIZE + message.len() > mailbox.arrived.room(mailbox.read) {
            return Err(Malformed);
        }
        append(&mut mailbox.arrived, message);
        Ok(())
    }

    pub fn handle_credit(&mut self, from: PeerId, read: u64) {
        self.boxes[from].read_there = read;
    }

    /// To all or to none. If it is `promised`, `has_kept_promises` waits for it.
    pub fn send(
        &mut self,
        now: Time,
        message: &[u8],
        promised: bool,
        endpoint: &mut Endpoint,
    ) -> Sent {
        let size = (LENGTH_SIZE + message.len()) as u64;
        let has_room = |mailbox: &Mailbox| match mailbox.way {
            Way::Closed => true,
            _ if mailbox.sent + size > mailbox.read_there + CAPACITY as u64 => false,
            Way::Awaited => true,
            Way::Open(link) => endpoint.link(link).control().has_room_for(1 + message.len()),
        };
        if self.open_boxes().next().is_none() {
            return Sent::NotReady;
        } else if !self.boxes.values().all(has_room) {
            return Sent::Full;
        }
        append(&mut self.backlog, message);
        for mailbox in self.boxes.values_mut() {
            mailbox.sent += size;
            let Some(link) = mailbox.link().map(|link| endpoint.link_mut(link)) else { continue };
            link.send_control(now, &Control::Message(message));
            if promised {
                mailbox.promised = link.control().queued();
            }
        }
        Sent::Queued
    }

    pub fn has_kept_promises(&self, endpoint: &Endpoint) -> bool {
        self.open_boxes().all(|(link, it)| endpoint.link(link).control().acked() >= it.promised)
    }

    pub fn take(&mut self, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let Some((from, mailbox)) = self.boxes.iter_mut().find(|(_, it)| it.has_unread()) else {
            return Ok(None);
        };
        let received =
            Received::copy(from.into(), message_at(&mailbox.arrived, mailbox.read), out)?;
        mailbox.read += (LENGTH_SIZE + received.size) as u64;
        Ok(Some(received))
    }

    /// Tells the senders what our game has read.
    pub fn send_credit(&mut self, now: Time, endpoint: &mut Endpoint) {
        for mailbox in self.boxes.values_mut().filter(|mailbox| mailbox.read > mailbox.credited) {
            if let Some(link) = mailbox.link()
                && endpoint.link_mut(link).send_control(now, &Control::Credit(mailbox.read))
            {
                mailbox.credited = mailbox.read;
            }
        }
    }

    fn open_boxes(&self) -> impl Iterator<Item = (LinkId, &Mailbox)> {
        self.boxes.values().filter_map(|mailbox| Some((mailbox.link()?, mailbox)))
    }
}
