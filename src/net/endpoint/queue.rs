//! A bounded queue of datagrams that wait to go.

use std::collections::VecDeque;

use crate::common::units::Time;
use crate::format::wire::Route;

/// First in, first out, in memory reserved up front.
pub struct DatagramQueue {
    headers: VecDeque<(Time, Route, usize)>,
    bytes: VecDeque<u8>,
}

impl DatagramQueue {
    pub fn new(datagrams: usize, bytes: usize) -> Self {
        Self { headers: VecDeque::with_capacity(datagrams), bytes: VecDeque::with_capacity(bytes) }
    }

    /// A full queue loses the datagram, which every sender must survive anyway.
    pub fn push(&mut self, due: Time, route: Route, datagram: &[u8]) {
        if self.headers.len() < self.headers.capacity()
            && self.bytes.len() + datagram.len() <= self.bytes.capacity()
        {
            self.headers.push_back((due, route, datagram.len()));
            self.bytes.extend(datagram);
        }
    }

    #[inline]
    pub fn pop(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        if now < self.deadline() {
            return None;
        }
        let (_, route, size) = self.headers.pop_front()?;
        for (slot, byte) in out.iter_mut().zip(self.bytes.drain(..size)) {
            *slot = byte;
        }
        Some((route, size))
    }

    /// Drops the datagrams that were due before this time.
    pub fn drop_older_than(&mut self, time: Time) {
        while self.deadline() < time {
            self.pop(time, &mut []);
        }
    }

    pub fn deadline(&self) -> Time {
        self.headers.front().map_or(Time::NEVER, |(due, ..)| *due)
    }
}
