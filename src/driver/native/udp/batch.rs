//! Receiving and sending many datagrams at once, for the server. That is one system call on Linux, and one for
//! each datagram elsewhere.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

use super::socket::{ReceivedDatagram, Socket};

pub const BATCH_SIZE: usize = 32;
/// Larger than any datagram that is accepted, so that a truncated one is seen to be too long.
pub const SLOT_SIZE: usize = 2048;

pub struct ReceiveBatch {
    slots: Box<[[u8; SLOT_SIZE]; BATCH_SIZE]>,
    filled: Vec<(usize, ReceivedDatagram)>,
}

impl Default for ReceiveBatch {
    fn default() -> Self {
        Self { slots: Box::new([[0; _]; _]), filled: Vec::with_capacity(BATCH_SIZE) }
    }
}

impl ReceiveBatch {
    /// Replaces the batch with what has come. True if there may be more.
    pub fn receive(&mut self, socket: &Socket) -> bool {
        self.filled.clear();
        match self.fill(socket) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => false,
            // Any other error is about an earlier datagram, and reading has cleared it.
            Err(_) => true,
            Ok(()) => self.filled.len() == BATCH_SIZE,
        }
    }

    pub fn datagrams(&self) -> impl Iterator<Item = (ReceivedDatagram, &[u8])> {
        self.filled.iter().map(|(slot, received)| (*received, &self.slots[*slot][..received.size]))
    }

    #[cfg(target_os = "linux")]
    fn fill(&mut self, socket: &Socket) -> io::Result<()> {
        crate::driver::platform::os::batch::receive_batch(
            &socket.as_ref(),
            &mut self.slots,
            |slot, received| {
                self.filled.push((slot, received.canonical()));
            },
        )
    }

    #[cfg(not(target_os = "linux"))]
    fn fill(&mut self, socket: &Socket) -> io::Result<()> {
        for (slot, buffer) in self.slots.iter_mut().enumerate() {
            self.filled.push((slot, socket.recv(buffer)?));
        }
        Ok(())
    }
}

pub struct OutgoingDatagram {
    pub to: SocketAddr,
    pub from: Option<IpAddr>,
    /// Where it is in the batch's bytes.
    pub range: Range<usize>,
}

#[derive(Default)]
pub struct SendBatch {
    datagrams: Vec<OutgoingDatagram>,
    bytes: Vec<u8>,
}

impl SendBatch {
    /// `from` is as for [`Socket::send`].
    pub fn push(&mut self, datagram: &[u8], to: SocketAddr, from: Option<IpAddr>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(datagram);
        self.datagrams.push(OutgoingDatagram { to, from, range: start..self.bytes.len() });
    }

    pub fn is_full(&self) -> bool {
        self.datagrams.len() >= BATCH_SIZE
    }

    /// Empties the batch, and returns how many of its datagrams the system would not send.
    pub fn send(&mut self, socket: &Socket) -> u64 {
        let (mut rest, mut unsent) = (&self.datagrams[..], 0);
        while let Some(first) = rest.first() {
            let sent = self.send_together(socket, rest);
            // Alone, it gets another try from an address that the system chooses.
            if sent == 0
                && socket.send(&self.bytes[first.range.clone()], first.to, first.from).is_err()
            {
                unsent += 1;
            }
            rest = &rest[sent.max(1)..];
        }
        self.datagrams.clear();
        self.bytes.clear();
        unsent
    }

    #[cfg(target_os = "linux")]
    fn send_together(&self, socket: &Socket, datagrams: &[OutgoingDatagram]) -> usize {
        let address_of = |to| socket.in_own_family(to);
        crate::driver::platform::os::batch::send_batch(
            &socket.as_ref(),
            datagrams,
            &self.bytes,
            address_of,
        )
    }

    #[cfg(not(target_os = "linux"))]
    fn send_together(&self, _: &Socket, _: &[OutgoingDatagram]) -> usize {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_arrives_whole_and_in_order_despite_a_datagram_that_cannot_be_sent() {
        let [sender, receiver] = [(); 2].map(|()| Socket::bind(([0, 0, 0, 0], 0).into()).unwrap());
        let to = SocketAddr::from(([127, 0, 0, 1], receiver.local_addr().unwrap().port()));
        let mut outgoing = SendBatch::default();
        for number in 0..40 {
            let from = [None, Some(to.ip()), Some([192, 0, 2, 1].into())][number % 3];
            outgoing.push(&vec![number as u8; 1 + number], to, from);
        }
        outgoing.push(&[0; 70_000], to, None);
        assert_eq!(outgoing.send(&sender), 1);
        let (mut incoming, mut sizes) = (ReceiveBatch::default(), Vec::new());
        for _ in 0..5000 {
            if !incoming.receive(&receiver) && sizes.len() < 40 {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            sizes.extend(incoming.datagrams().map(|(_, bytes)| (bytes[0], bytes.len())));
            if sizes.len() == 40 {
                break;
            }
        }
        assert_eq!(sizes, Vec::from_iter((0..40).map(|number| (number, 1 + usize::from(number)))));
    }
}
