//! The games' own messages. A sender may have only so much unread at a receiver, so a game that
//! does not read them never blocks the control stream that they share.

use super::{Received, Sent};
use crate::endpoint::{Endpoint, LinkId};
use crate::error::Error;
use crate::ids::{PeerId, Seats};
use crate::link::Ring;
use crate::table::Table;
use crate::units::Time;
use crate::wire::Malformed;
use crate::wire::control::Control;

const CAPACITY: usize = 1024;
const LENGTH_SIZE: usize = 2;

/// The messages between us and one peer. Counts are of bytes, length prefixes included.
struct Mailbox {
    /// `None` once the peer is gone. What it sent can still be read.
    link: Option<LinkId>,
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
    fn has_unread(&self) -> bool {
        self.read < self.arrived.len()
    }
}

pub struct Mail(Table<PeerId, Mailbox>);

impl Mail {
    pub fn new() -> Self {
        Self(Table::new())
    }

    pub fn open(&mut self, peer: PeerId, link: LinkId) {
        let (link, arrived) = (Some(link), Ring::new(CAPACITY));
        let empty =
            Mailbox { link, arrived, read: 0, credited: 0, sent: 0, read_there: 0, promised: 0 };
        self.0.insert(peer, empty);
    }

    pub fn close(&mut self, peer: PeerId) {
        self.0.get_mut(peer).into_iter().for_each(|mailbox| mailbox.link = None);
    }

    /// These seats have a new holder, as whose the last one's messages must not pass.
    pub fn discard_from(&mut self, seats: Seats) {
        self.0.retain(|peer, _| !seats.contains(peer.lowest_seat()));
    }

    pub fn handle_message(&mut self, from: PeerId, message: &[u8]) -> Result<(), Malformed> {
        let mailbox = &mut self.0[from];
        if LENGTH_SIZE + message.len() > mailbox.arrived.room(mailbox.read) {
            return Err(Malformed);
        }
        mailbox.arrived.extend(&(message.len() as u16).to_le_bytes());
        mailbox.arrived.extend(message);
        Ok(())
    }

    pub fn handle_credit(&mut self, from: PeerId, read: u64) {
        self.0[from].read_there = read;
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
        let has_room = |(link, mailbox): (LinkId, &Mailbox)| {
            mailbox.sent + size <= mailbox.read_there + CAPACITY as u64
                && endpoint.link(link).control().has_room_for(1 + message.len())
        };
        if self.open_boxes().next().is_none() {
            return Sent::NotReady;
        } else if !self.open_boxes().all(has_room) {
            return Sent::Full;
        }
        for mailbox in self.0.values_mut() {
            let Some(link) = mailbox.link.map(|link| endpoint.link_mut(link)) else { continue };
            link.send_control(now, &Control::Message(message));
            mailbox.sent += size;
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
        let Some((from, mailbox)) = self.0.iter_mut().find(|(_, it)| it.has_unread()) else {
            return Ok(None);
        };
        let size = u16::from_le_bytes([0, 1].map(|at| mailbox.arrived.get(mailbox.read + at)));
        let start = mailbox.read + LENGTH_SIZE as u64;
        let received = Received::copy(from.into(), mailbox.arrived.parts(start, size.into()), out)?;
        mailbox.read = start + u64::from(size);
        Ok(Some(received))
    }

    /// Tells the senders what our game has read.
    pub fn send_credit(&mut self, now: Time, endpoint: &mut Endpoint) {
        for mailbox in self.0.values_mut().filter(|mailbox| mailbox.read > mailbox.credited) {
            if let Some(link) = mailbox.link
                && endpoint.link_mut(link).send_control(now, &Control::Credit(mailbox.read))
            {
                mailbox.credited = mailbox.read;
            }
        }
    }

    fn open_boxes(&self) -> impl Iterator<Item = (LinkId, &Mailbox)> {
        self.0.values().filter_map(|mailbox| Some((mailbox.link?, mailbox)))
    }
}
