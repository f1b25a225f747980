//! A link with no delay, which allocates nothing once it is made.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

/// Far more than one peer is sent between two of its ticks.
const DATAGRAMS: usize = 256;

struct Inbox {
    bytes: Vec<u8>,
    datagrams: Vec<(usize, Duration, Range<usize>)>,
}

/// An inbox for each peer. Clones share them.
#[derive(Clone)]
pub struct MemoryLink(Rc<[RefCell<Inbox>]>);

impl MemoryLink {
    pub fn new(peers: usize) -> Self {
        let inbox = |_| Inbox {
            bytes: Vec::with_capacity(DATAGRAMS * framelock::MAX_DATAGRAM_SIZE),
            datagrams: Vec::with_capacity(DATAGRAMS),
        };
        Self((0..peers).map(inbox).map(RefCell::new).collect())
    }

    pub fn peers(&self) -> usize {
        self.0.len()
    }

    /// Sends what `write` appends.
    pub fn send(&self, from: usize, to: usize, now: Duration, write: impl FnOnce(&mut Vec<u8>)) {
        let Inbox { bytes, datagrams } = &mut *self.0[to].borrow_mut();
        let start = bytes.len();
        write(bytes);
        datagrams.push((from, now, start..bytes.len()));
    }

    /// Empties an inbox into `read`, with each datagram's sender and the time that it was sent.
    pub fn receive(&self, to: usize, mut read: impl FnMut(usize, Duration, &[u8])) {
        let Inbox { bytes, datagrams } = &mut *self.0[to].borrow_mut();
        for (from, sent, range) in datagrams.drain(..) {
            read(from, sent, &bytes[range]);
        }
        bytes.clear();
    }
}
