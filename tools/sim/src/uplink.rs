//! A bandwidth limit on everything that one machine sends.

use std::time::Duration;

/// The IPv4 and UDP headers, which take their share of the rate.
const HEADER_SIZE: u64 = 28;

/// A rate, and the queue in front of it.
#[derive(Clone, Debug)]
pub struct Uplink {
    kbit_per_s: u64,
    queue: Duration,
    free_at: Duration,
}

impl Uplink {
    /// A datagram that would wait for longer than `queue` is dropped.
    pub fn new(kbit_per_s: u64, queue: Duration) -> Self {
        Self { kbit_per_s, queue, free_at: Duration::ZERO }
    }

    /// When a datagram of `size` bytes has left, or `None` if the queue is full.
    pub(crate) fn pass(&mut self, now: Duration, size: usize) -> Option<Duration> {
        if self.free_at > now + self.queue {
            return None;
        }
        let bits = 8 * (size as u64 + HEADER_SIZE);
        self.free_at =
            self.free_at.max(now) + Duration::from_nanos(bits * 1_000_000 / self.kbit_per_s);
        Some(self.free_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ms;

    #[test]
    fn datagrams_leave_at_the_rate_until_the_queue_is_full() {
        let mut uplink = Uplink::new(80, ms(25));
        let left = [(); 4].map(|()| uplink.pass(ms(0), 72));
        assert_eq!(left, [Some(ms(10)), Some(ms(20)), Some(ms(30)), None]);
        assert_eq!(uplink.pass(ms(100), 72), Some(ms(110)));
    }
}
