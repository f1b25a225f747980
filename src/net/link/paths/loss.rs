//! How much a path loses, from gaps in the serial numbers of what comes by it.

use crate::common::units::{Micros, Time};

/// A path counts as lossy for this long after a loss, so that rare losses are repaired too.
const MEMORY: Micros = Micros::from_ms(30_000);
const REORDER_WINDOW: Micros = Micros::from_ms(500);
/// This many lost in a row are an outage, which no repeat would have got through.
const OUTAGE: u8 = 8;
/// The rate is a mean over about this many datagrams.
const SPAN: u32 = 512;

pub struct Loss {
    newest_serial: Option<u8>,
    inbound: f32,
    count: u32,
    last_loss: Time,
    /// How many missing datagrams may only be reordered.
    maybe_reordered: u32,
    last_confirmed_loss: Time,
    /// As the peer reports it, in 255ths.
    outbound: u8,
}

impl Loss {
    pub fn new() -> Self {
        Self {
            newest_serial: None,
            inbound: 0.0,
            count: 0,
            last_loss: Time::LONG_AGO,
            maybe_reordered: 0,
            last_confirmed_loss: Time::LONG_AGO,
            outbound: 0,
        }
    }

    /// `reordered` says that a later datagram has come before it, by whatever path.
    #[inline]
    pub fn handle(&mut self, now: Time, serial: u8, reordered: bool) {
        let ahead = self.newest_serial.map_or(1, |newest| serial.wrapping_sub(newest));
        if reordered && ahead as i8 <= 0 {
            return self.undo_loss();
        }
        self.newest_serial = Some(serial);
        let skipped = ahead.wrapping_sub(1);
        for _ in 0..skipped {
            self.count_one(1.0);
        }
        if (1..OUTAGE).contains(&skipped) {
            if self.maybe_reordered == 0 || now - self.last_loss > REORDER_WINDOW {
                self.maybe_reordered = 0;
                self.last_confirmed_loss = self.last_loss;
            }
            self.maybe_reordered = self.maybe_reordered.saturating_add(skipped.into());
            self.last_loss = now;
        }
        self.count_one(0.0);
    }

    pub fn handle_report(&mut self, outbound: u8) {
        self.outbound = outbound;
    }

    /// A datagram that was counted as lost has arrived late.
    fn undo_loss(&mut self) {
        self.inbound = (self.inbound - 1.0 / self.count as f32).max(0.0);
        if self.maybe_reordered == 1 {
            self.last_loss = self.last_confirmed_loss;
        }
        self.maybe_reordered = self.maybe_reordered.saturating_sub(1);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_a_loss_across_the_wrap_of_the_serial() {
        let mut loss = Loss::new();
        for serial in [254, 255, 1] {
            loss.handle(Time(0), serial, false);
        }
        assert!(loss.seen_lately(Time(0)) && (loss.percent() - 25.0).abs() < 0.01);
        assert!(!loss.seen_lately(Time(0) + MEMORY));
    }

    #[test]
    fn a_datagram_that_was_only_overtaken_is_no_loss() {
        let mut loss = Loss::new();
        for (serial, reordered) in [(1, false), (3, false), (2, true), (4, true)] {
            loss.handle(Time(0), serial, reordered);
        }
        assert!(!loss.seen_lately(Time(0)));
    }
}
