//! Which bytes of a stream have come.

use std::ops::Range;

use crate::format::wire::bulk::Ack;

pub struct Coverage {
    /// The length up to the first gap.
    received: u64,
    /// Stretches beyond it, in order. There is room for only so many; any more are sent again.
    islands: Vec<Range<u64>>,
}

impl Coverage {
    pub fn new(islands: usize) -> Self {
        Self { received: 0, islands: Vec::with_capacity(islands) }
    }

    pub fn start_at(&mut self, offset: u64) {
        self.received = offset;
        self.islands.clear();
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn add(&mut self, mut new: Range<u64>) {
        if new.is_empty() {
            return;
        }
        self.islands.retain(|island| {
            let apart = island.end < new.start || new.end < island.start;
            if !apart {
                new = new.start.min(island.start)..new.end.max(island.end);
            }
            apart
        });
        if new.start <= self.received {
            self.received = self.received.max(new.end);
        } else if self.islands.len() < self.islands.capacity() {
            self.islands.insert(self.islands.partition_point(|it| it.start < new.start), new);
        }
    }

    pub fn ack(&self, number: u32, limit: Option<u64>) -> Ack {
        let highest = self.islands.last().map_or(self.received, |island| island.end);
        let mut ack = Ack { number, received: self.received, highest, limit, ..Ack::default() };
        let mut start = self.received;
        for (gap, island) in ack.gaps.iter_mut().zip(&self.islands) {
            *gap = std::mem::replace(&mut start, island.end)..island.start;
        }
        ack
    }
}
