//! Which bytes of a stream have been received.

use std::ops::Range;

use crate::format::wire::bulk::Ack;

pub struct ReceivedRanges {
    /// The length up to the first gap.
    received: u64,
    /// Ranges beyond it, in order. There is room for only so many; any more are sent again.
    ranges: Vec<Range<u64>>,
}

impl ReceivedRanges {
    pub fn new(ranges: usize) -> Self {
        Self { received: 0, ranges: Vec::with_capacity(ranges) }
    }

    pub fn start_at(&mut self, offset: u64) {
        self.received = offset;
        self.ranges.clear();
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    #[inline]
    pub fn add(&mut self, mut new: Range<u64>) {
        if new.is_empty() {
            return;
        }
        self.ranges.retain(|range| {
            let apart = range.end < new.start || new.end < range.start;
            if !apart {
                new = new.start.min(range.start)..new.end.max(range.end);
            }
            apart
        });
        if new.start <= self.received {
            self.received = self.received.max(new.end);
        } else if self.ranges.len() < self.ranges.capacity() {
            self.ranges.insert(self.ranges.partition_point(|it| it.start < new.start), new);
        }
    }

    pub fn ack(&self, number: u32, limit: Option<u64>) -> Ack {
        let highest = self.ranges.last().map_or(self.received, |range| range.end);
        let mut ack = Ack { number, received: self.received, highest, limit, ..Ack::default() };
        let mut start = self.received;
        for (gap, range) in ack.gaps.iter_mut().zip(&self.ranges) {
            *gap = std::mem::replace(&mut start, range.end)..range.start;
        }
        ack
    }
}
