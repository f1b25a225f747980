//! Simulates a bad link, for the config's fake lag, jitter and loss.

use crate::api::config::FakeLink;
use crate::common::hash::split_mix;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::net::endpoint::DatagramQueue;

/// Holds a second of the heaviest traffic that a match makes; more is dropped, as a router would.
const QUEUE_BYTES: usize = 512 * 1024;
const QUEUE_DATAGRAMS: usize = 4096;

/// Holds outgoing datagrams back, in order, and loses some.
pub struct Impairment {
    pub settings: FakeLink,
    held: DatagramQueue,
    noise: u64,
}

impl Impairment {
    pub fn new(settings: FakeLink, seed: u64) -> Self {
        let held = DatagramQueue::new(QUEUE_DATAGRAMS, QUEUE_BYTES);
        Self { settings, held, noise: seed }
    }

    /// Uniform in `0.0..1.0`.
    fn roll(&mut self) -> f64 {
        self.noise = split_mix(self.noise);
        (self.noise >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn send(&mut self, now: Time, route: Route, datagram: &[u8]) {
        if self.roll() * 100.0 >= f64::from(self.settings.loss_percent) {
            let lag = self.settings.lag + self.settings.jitter.mul_f64(self.roll());
            self.held.push(now + Micros::from(lag), route, datagram);
        }
    }

    pub fn poll(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        self.held.pop(now, out)
    }

    pub fn deadline(&self) -> Time {
        self.held.deadline()
    }
}
