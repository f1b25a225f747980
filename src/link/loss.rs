//! How much the link loses, from gaps in the sequence numbers.

use super::Order;
use crate::units::{Micros, Time};

/// A link counts as lossy for this long after a loss, so that rare losses are repaired too.
const MEMORY: Micros = Micros::from_ms(30_000);
const OVERTAKING_TIME: Micros = Micros::from_ms(500);
/// The rate is a mean over about this many datagrams.
const SPAN: u32 = 512;

pub struct Loss {
    inbound: f32,
    count: u32,
    last_loss: Time,
    /// Datagrams that are missing but may only have been overtaken, and `last_loss` before them.
    doubtful: (u64, Time),
    /// As the peer reports it, in 255ths.
    pub outbound: u8,
}

impl Loss {
    pub fn new() -> Self {
        Self {
            inbound: 0.0,
            count: 0,
            last_loss: Time::LONG_AGO,
            doubtful: (0, Time::LONG_AGO),
            outbound: 0,
        }
    }

    pub fn handle(&mut self, now: Time, order: Order) {
        match order {
            Order::Newest { skipped } => {
                if skipped > 0 {
                    if self.doubtful.0 == 0 || now - self.last_loss > OVERTAKING_TIME {
                        self.doubtful = (0, self.last_loss);
                    }
                    self.doubtful.0 += skipped;
                    self.last_loss = now;
                    (0..skipped.min(SPAN.into())).for_each(|_| self.count_one(1.0));
                }
                self.count_one(0.0);
            }
            Order::Repeat => {}
            // It was counted as lost when a later one overtook it.
            Order::Late => {
                self.inbound = (self.inbound - 1.0 / self.count as f32).max(0.0);
                if self.doubtful.0 == 1 {
                    self.last_loss = self.doubtful.1;
                }
                self.doubtful.0 = self.doubtful.0.saturating_sub(1);
            }
        }
    }

    fn count_one(&mut self, lost: f32) {
        self.count = SPAN.min(self.count + 1);
        self.inbound += (lost - self.inbound) / self.count as f32;
        // Decaying further would reach subnormal numbers, which are slow.
        if self.inbound < 1e-6 {
            self.inbound = 0.0;
        }
    }

    pub fn report(&self, now: Time) -> u8 {
        if now - self.last_loss < MEMORY { ((self.inbound * 255.0) as u8).max(1) } else { 0 }
    }

    /// Loss in either direction counts, because its cause is usually shared.
    pub fn seen_lately(&self, now: Time) -> bool {
        self.outbound > 0 || now - self.last_loss < MEMORY
    }

    pub fn percent(&self) -> f32 {
        // A report of 1 says only that there was some.
        let outbound = if self.outbound > 1 { f32::from(self.outbound) / 255.0 } else { 0.0 };
        100.0 * self.inbound.max(outbound)
    }
}
