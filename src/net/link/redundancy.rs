//! How much of the log a datagram repeats.
//!
//! Repeating all that is unacknowledged makes a loss free, and costs next to nothing for a few bytes of
//! input. For commands and large inputs it would multiply the traffic by the round trip. So those are
//! sent a fixed number of times, and again only if their ack is overdue.

use std::collections::VecDeque;

use crate::common::units::{Micros, Time};

/// A datagram that adds no more than this to the log is repeated until it is acknowledged.
pub const SMALL_SEGMENT: u64 = 24;
/// On a congested link that holds only while the whole backlog is no longer than this.
const CHEAP_BACKLOG: u64 = 96;
/// An ack that has moved this recently is only late, as it is behind a queue. A loss stops it.
const STUCK_AFTER: Micros = Micros::from_ms(70);
/// With more than this unacknowledged, some are merged.
const MAX_SEGMENTS: usize = 16;

/// What the link's condition allows.
#[derive(Clone, Copy)]
pub struct RepeatPolicy {
    /// How many datagrams carry a large segment.
    pub copies: u8,
    pub is_congested: bool,
    /// How long its ack may take.
    pub timeout: Micros,
}

/// The bytes that one datagram was the first to carry.
struct Segment {
    end: u64,
    sent_at: Time,
    copies: u8,
}

pub struct Redundancy {
    /// The large segments that are unacknowledged, oldest first.
    segments: VecDeque<Segment>,
    /// The acknowledged offset, and when that last moved.
    acked: (u64, Time),
}

impl Redundancy {
    pub fn new() -> Self {
        Self { segments: VecDeque::with_capacity(MAX_SEGMENTS), acked: (0, Time::LONG_AGO) }
    }

    /// Whether a datagram repeats the whole of this backlog under any policy, as nearly all do.
    pub fn is_cheap(&self, [acked, sent, end]: [u64; 3]) -> bool {
        self.segments.is_empty() && end - sent <= SMALL_SEGMENT && end - acked <= CHEAP_BACKLOG
    }

    /// Where a datagram begins, given that the log is `acked` and `sent` this far, and that this one
    /// takes it to `end`.
    pub fn poll_start(
        &mut self,
        now: Time,
        [acked, sent, end]: [u64; 3],
        policy: RepeatPolicy,
    ) -> u64 {
        while self.segments.front().is_some_and(|segment| segment.end <= acked) {
            self.segments.pop_front();
        }
        if self.acked.0 != acked {
            self.acked = (acked, now);
        }
        let is_overdue = now - self.acked.1 > STUCK_AFTER
            && self.segments.front().is_some_and(|oldest| now - oldest.sent_at > policy.timeout);
        let mut start = acked;
        for segment in &mut self.segments {
            if is_overdue {
                segment.sent_at = now;
                segment.copies = 0;
            } else if segment.copies >= policy.copies {
                start = segment.end;
            }
            segment.copies = segment.copies.saturating_add(1);
        }
        let is_backlog_costly = policy.is_congested && end - acked > CHEAP_BACKLOG;
        if end - sent > if is_backlog_costly { 0 } else { SMALL_SEGMENT } {
            self.add(Segment { end, sent_at: now, copies: 1 });
        }
        start
    }

    fn add(&mut self, segment: Segment) {
        if self.segments.len() == MAX_SEGMENTS {
            // The next one stands for it from now on. The oldest is kept, for its timeout.
            self.segments.remove(MAX_SEGMENTS / 2);
        }
        self.segments.push_back(segment);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where each datagram begins, if they are 20 ms apart, add these sizes, and none is acknowledged.
    fn starts(is_congested: bool, sizes: &[u64]) -> Vec<u64> {
        let policy = RepeatPolicy { copies: 2, is_congested, timeout: Micros::from_ms(90) };
        let (mut redundancy, mut sent) = (Redundancy::new(), 0);
        let mut starts = Vec::new();
        for (tick, size) in (0..).zip(sizes) {
            starts.push(redundancy.poll_start(Time(tick * 20_000), [0, sent, sent + size], policy));
            sent += size;
        }
        starts
    }

    #[test]
    fn small_input_is_repeated_until_it_is_acknowledged() {
        assert_eq!(starts(false, &[20; 9]), [0; 9]);
    }

    #[test]
    fn a_command_is_sent_twice_and_again_when_its_ack_is_overdue() {
        assert_eq!(starts(false, &[100, 3, 3, 3, 3, 3, 3, 3]), [0, 0, 100, 100, 100, 0, 0, 100]);
    }

    #[test]
    fn on_a_congested_link_so_is_small_input_once_it_has_piled_up() {
        assert_eq!(starts(true, &[20; 8]), [0, 0, 0, 0, 0, 0, 100, 120]);
    }
}
