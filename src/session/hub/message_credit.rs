//! Limits the messages of one peer, since its hub sends each of them to everyone.

use crate::common::units::{Micros, Time};

/// The bytes that may be sent at once, and the time in which each is earned again.
const BURST: u64 = 1024;
const TIME_PER_BYTE: Micros = Micros(500);
/// What a message counts for besides its own bytes.
const OVERHEAD: usize = 2;

/// The sender and the hub each keep one. The hub earns the credit, and tells the sender.
#[derive(Default)]
pub struct MessageCredit {
    spent: u64,
    earned: u64,
    earned_at: Time,
}

impl MessageCredit {
    /// False, and nothing is spent, if there is too little for this message.
    #[must_use]
    pub fn spend(&mut self, message: &[u8]) -> bool {
        let spent = self.spent + (OVERHEAD + message.len()) as u64;
        let fits = spent <= self.earned + BURST;
        if fits {
            self.spent = spent;
        }
        fits
    }

    pub fn earned(&self) -> u64 {
        self.earned
    }

    /// On the hub: adds what the time since the last call is worth.
    pub fn earn(&mut self, now: Time) {
        let bytes = (now - self.earned_at).0.max(0) / TIME_PER_BYTE.0;
        self.earned_at += TIME_PER_BYTE * bytes;
        self.earned = self.spent.min(self.earned + bytes as u64);
    }

    pub fn handle_credit(&mut self, earned: u64) {
        self.earned = earned.min(self.spent);
    }
}
