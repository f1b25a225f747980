//! The sending end of one transfer: what to send next, and what to send again.
//!
//! The budget sets the rate. Loss does not slow a transfer, since it may be radio noise.

use std::ops::Range;

use crate::common::units::{Micros, Time};
use crate::format::wire::bulk::{Ack, GAPS};

/// This much may always be in flight, and on top of it a multiple of what a round trip delivers.
/// That never holds a transfer below the link's speed, and keeps a slow receiver's queue short.
const MIN_WINDOW: u64 = 12 * 1024;
const WINDOW_GAIN: u64 = 3;
/// Allows for an ack waiting to be piggybacked, and a burst waiting for its interval.
const ACK_ALLOWANCE: Micros = Micros::from_ms(50);
const MAX_BACKOFF_DOUBLINGS: u32 = 3;

pub struct BulkSender {
    number: u32,
    /// Ascending offsets: acknowledged without a gap, highest received, next new byte, end of the
    /// data.
    acked: u64,
    highest: u64,
    next: u64,
    end: u64,
    limit: u64,
    gaps: [Range<u64>; GAPS],
    /// The gaps before this have been sent again, in a sweep that began at that time.
    resent_to: u64,
    sweep_began: Time,
    progress_at: Time,
    timeouts: u32,
    /// When this round of acks began, and the bytes that it and the one before have delivered.
    round_began: Time,
    delivered: [u64; 2],
}

impl BulkSender {
    pub fn new(number: u32, offset: u64) -> Self {
        Self {
            number,
            acked: offset,
            highest: offset,
            next: offset,
            end: offset,
            limit: u64::MAX,
            gaps: Default::default(),
            resent_to: offset,
            sweep_began: Time::LONG_AGO,
            progress_at: Time::LONG_AGO,
            timeouts: 0,
            round_began: Time::LONG_AGO,
            delivered: [0; 2],
        }
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn acked(&self) -> u64 {
        self.acked
    }

    /// The receiver needs these bytes, and gets any before them some other way.
    pub fn offer(&mut self, bytes: Range<u64>) {
        self.end = self.end.max(bytes.end);
        self.advance_to(bytes.start, bytes.start);
    }

    /// What is to be sent now, if anything.
    pub fn pending(&self) -> Range<u64> {
        let resent_to = self.resent_to.max(self.acked);
        let window = MIN_WINDOW + WINDOW_GAIN * self.delivered[0].max(self.delivered[1]);
        match self.gaps.iter().find(|gap| gap.end > gap.start.max(resent_to)) {
            Some(gap) => gap.start.max(resent_to)..gap.end,
            None => self.next..self.end.min(self.limit).min(self.highest + window),
        }
    }

    pub fn handle_sent(&mut self, now: Time, sent: Range<u64>) {
        if self.next == self.acked {
            self.progress_at = now;
        }
        if sent.start == self.next {
            self.next = sent.end;
        } else {
            if self.resent_to <= self.acked {
                self.sweep_began = now;
            }
            self.resent_to = sent.end;
        }
    }

    pub fn handle_ack(&mut self, now: Time, ack: &Ack, round_trip: Micros) {
        // The receiver may have got later bytes some other way.
        let end = self.end.max(self.acked);
        let received = ack.received.min(end);
        let highest = ack.highest.min(end);
        // Acks may overtake each other.
        if ack.number != self.number || highest < self.highest {
            return;
        }
        if now - self.round_began > round_trip + ACK_ALLOWANCE {
            self.round_began = now;
            self.delivered = [0, self.delivered[0]];
        }
        self.delivered[0] += highest - self.highest;
        if received > self.acked || highest > self.highest {
            self.progress_at = now;
            self.timeouts = 0;
        }
        // A gap that is still there a round trip after it was resent has been lost again.
        if now - self.sweep_began > round_trip * 5 / 4 + ACK_ALLOWANCE {
            self.resent_to = 0;
        }
        self.advance_to(received, highest);
        self.gaps = ack.gaps.clone().map(|gap| gap.start.min(end)..gap.end.min(end));
        self.limit = ack.limit.unwrap_or(u64::MAX);
    }

    /// When the retransmission timeout expires.
    pub fn timeout(&self, round_trip: Micros) -> Time {
        let timeout = (round_trip * 3 / 2 + ACK_ALLOWANCE * 2) * (1 << self.timeouts);
        if self.acked < self.next { self.progress_at + timeout } else { Time::NEVER }
    }

    /// Starts again from the first byte that is missing, slowly.
    pub fn handle_timeout(&mut self) {
        self.highest = self.acked;
        self.next = self.acked;
        self.resent_to = 0;
        self.gaps = Default::default();
        self.delivered = [0; 2];
        self.timeouts = MAX_BACKOFF_DOUBLINGS.min(self.timeouts + 1);
    }

    fn advance_to(&mut self, acked: u64, highest: u64) {
        self.acked = self.acked.max(acked);
        self.highest = self.highest.max(highest).max(self.acked);
        self.next = self.next.max(self.highest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::link::received_ranges::ReceivedRanges;

    /// Sends a megabyte at up to 5,000 bytes a millisecond, with acks 40 ms later. Returns the
    /// milliseconds taken and the bytes sent.
    fn transfer(loss: f64) -> (i64, u64) {
        const SIZE: u64 = 1_000_000;
        let (mut sender, mut ranges) = (BulkSender::new(1, 0), ReceivedRanges::new(64));
        let (mut rng, mut acks, mut sent) =
            (fastrand::Rng::with_seed(1), std::collections::VecDeque::new(), 0);
        let round_trip = Micros::from_ms(40);
        sender.offer(0..SIZE);
        for now in (0..60_000).map(|ms| Time(ms * 1000)) {
            if now >= sender.timeout(round_trip) {
                sender.handle_timeout();
            }
            for _ in 0..5 {
                let pending = sender.pending();
                let chunk = pending.start..pending.end.min(pending.start + 1000);
                if !chunk.is_empty() {
                    sender.handle_sent(now, chunk.clone());
                    sent += chunk.end - chunk.start;
                    if rng.f64() >= loss {
                        ranges.add(chunk);
                        acks.push_back((now + round_trip, ranges.ack(1, None)));
                    }
                }
            }
            while acks.front().is_some_and(|(at, _)| *at <= now) {
                let (_, ack) = acks.pop_front().unwrap();
                sender.handle_ack(now, &ack, round_trip);
            }
            if sender.acked() == SIZE {
                return (now.0 / 1000, sent);
            }
        }
        panic!("it never finished");
    }

    #[test]
    fn nothing_is_sent_twice_on_a_clean_link_and_no_window_holds_it_back() {
        let (ms, sent) = transfer(0.0);
        assert!(ms < 350 && sent == 1_000_000, "{ms} ms, {sent} bytes");
    }

    #[test]
    fn losses_are_resent_without_sending_the_rest_again() {
        let (ms, sent) = transfer(0.05);
        assert!(ms < 1200 && sent < 1_150_000, "{ms} ms, {sent} bytes");
    }

    #[test]
    fn an_ack_counts_for_no_more_than_was_offered() {
        let mut sender = BulkSender::new(1, 0);
        sender.offer(0..3);
        let mut ack = Ack { number: 1, received: 5, highest: 9, ..Ack::default() };
        ack.gaps[0] = 5..7;
        sender.handle_ack(Time(0), &ack, Micros(1));
        assert!(sender.acked() == 3 && sender.pending().is_empty());
    }
}
