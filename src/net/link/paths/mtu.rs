//! Path MTU discovery by padded probes, as in RFC 8899.
//!
//! Probes go only while there is more to send than the least size holds, so a match of small inputs
//! has none.

use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};

/// What every IPv4 path carries.
pub const MIN_DATAGRAM_SIZE: usize = 548;
const PROBE_SIZES: [usize; 4] = [MAX_DATAGRAM_SIZE, 1024, 896, 704];
/// A size is given up after this many probes in a row are lost.
const TRIES: u8 = 3;
const CHECK_GAP: Micros = Micros::from_ms(1000);
const SEARCH_GAP: Micros = Micros::from_ms(30_000);
const ECHO_ALLOWANCE: Micros = Micros::from_ms(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MtuState {
    /// The minimum size is in use, and the size at this index is being probed.
    Searching(usize),
    /// The size at this index is in use, and is checked now and then.
    Found(usize),
}

pub struct PathMtu {
    state: MtuState,
    /// The probes of the present size that have had no echo.
    unanswered: u8,
    probe_at: Time,
}

impl PathMtu {
    pub fn new() -> Self {
        Self { state: MtuState::Searching(0), unanswered: 0, probe_at: Time::LONG_AGO }
    }

    pub fn get(&self) -> usize {
        match self.state {
            MtuState::Searching(_) => MIN_DATAGRAM_SIZE,
            MtuState::Found(step) => PROBE_SIZES[step],
        }
    }

    /// The size that is being probed.
    pub fn probed_size(&self) -> usize {
        let (MtuState::Searching(step) | MtuState::Found(step)) = self.state;
        PROBE_SIZES[step]
    }

    /// More than the least size is wanted. True if a probe is to go now.
    pub fn handle_demand(&mut self, now: Time, round_trip: Micros) -> bool {
        if now < self.probe_at {
            return false;
        } else if self.unanswered == TRIES {
            self.unanswered = 0;
            self.state = match self.state {
                MtuState::Searching(step) if step + 1 < PROBE_SIZES.len() => {
                    MtuState::Searching(step + 1)
                }
                MtuState::Searching(_) => {
                    *self = Self { probe_at: now + SEARCH_GAP, ..Self::new() };
                    return false;
                }
                MtuState::Found(_) => MtuState::Searching(0),
            };
        }
        self.unanswered += 1;
        self.probe_at = now + round_trip * 5 / 4 + ECHO_ALLOWANCE;
        true
    }

    pub fn handle_echo(&mut self, now: Time) {
        let (MtuState::Searching(step) | MtuState::Found(step)) = self.state;
        *self = Self { state: MtuState::Found(step), unanswered: 0, probe_at: now + CHECK_GAP };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size after two seconds of demand on a path with this limit.
    fn settle(size: &mut PathMtu, from_s: i64, limit: usize) -> usize {
        for now in (0..200).map(|tick| Time(from_s * 1_000_000 + tick * 10_000)) {
            if size.handle_demand(now, Micros::from_ms(40)) && size.probed_size() <= limit {
                size.handle_echo(now);
            }
        }
        size.get()
    }

    #[test]
    fn the_largest_rung_that_fits_is_found() {
        let found = [2000, 972, 548].map(|limit| settle(&mut PathMtu::new(), 0, limit));
        assert_eq!(found, [MAX_DATAGRAM_SIZE, 896, MIN_DATAGRAM_SIZE]);
    }

    #[test]
    fn a_path_that_shrinks_is_noticed() {
        let mut size = PathMtu::new();
        assert_eq!(
            [settle(&mut size, 0, 2000), settle(&mut size, 2, 1100)],
            [MAX_DATAGRAM_SIZE, 1024]
        );
    }
}
