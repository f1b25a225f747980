//! A server's gateway, for while UDP does not get through, and when to go back to UDP.

use std::net::SocketAddr;

use crate::common::units::{Micros, Time};
use crate::format::wire::gateway::Carrier;

const PROBE_GAP: Micros = Micros::from_ms(1000);
/// UDP is used again once this many of the last eight probes are answered, so that a bad spell does not make a
/// match change paths over and over. A lossy line would seldom answer as many in a row.
const ANSWERS_TO_RETURN: u32 = 3;
/// A browser's WebTransport is ready a few round trips after its WebSocket, and should carry the match's start.
const QUICK_PROBES: u8 = 8;
const QUICK_PROBE_GAP: Micros = Micros::from_ms(150);

#[derive(Clone, Copy)]
pub struct Fallback {
    server: usize,
    probes: u8,
    probed_at: Time,
    /// A bit for each of the last eight probes that was answered. The newest is lowest.
    answered: u8,
    has_returned: bool,
}

impl Fallback {
    /// For the server at this index of `server_address`.
    pub fn new(server: usize) -> Self {
        Self { server, probes: 0, probed_at: Time::LONG_AGO, answered: 0, has_returned: false }
    }

    pub fn address(&self) -> SocketAddr {
        Carrier::WebSocket.server_address(self.server)
    }

    /// While the gateway is in use: whether to send the server's own addresses a datagram that they answer.
    pub fn poll_probe(&mut self, now: Time) -> bool {
        let gap = if self.probes < QUICK_PROBES { QUICK_PROBE_GAP } else { PROBE_GAP };
        if now - self.probed_at < gap {
            return false;
        }
        self.answered <<= 1;
        self.probes = self.probes.saturating_add(1);
        self.probed_at = now;
        true
    }

    /// Returns whether to leave the gateway. If it was not taken for a failure, one answer is enough.
    pub fn handle_answer(&mut self, started_on_it: bool) -> bool {
        self.answered |= 1;
        let needed = if started_on_it && !self.has_returned { 1 } else { ANSWERS_TO_RETURN };
        let returns = self.answered.count_ones() >= needed;
        if returns {
            self.answered = 0;
            self.has_returned = true;
        }
        returns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn udp_is_back_once_three_of_eight_probes_are_answered_however_many_addresses_answer() {
        let mut fallback = Fallback::new(0);
        let returns = (0..).zip([2, 0, 0, 0, 0, 0, 0, 2, 1, 0, 1]).map(|(second, answers)| {
            assert!(fallback.poll_probe(Time(second * 1_000_000)));
            (0..answers).any(|_| fallback.handle_answer(false))
        });
        assert_eq!(Vec::from_iter(returns).iter().position(|it| *it), Some(10));
    }
}
