//! How much of the history a guest may have unacknowledged.
//!
//! What is sent to a guest that is behind delays the others. So it is no more than it takes
//! to keep up with the match over a round trip of a second.

use crate::common::units::{Micros, TickRate, Time};

/// A joiner catches up by at least this much per round trip.
const LEAST: u64 = 8 * 1024;
const SPAN: Micros = Micros::from_ms(1000);
const FRAMES_PER_BURST: usize = 8;

/// How much of a window goes out on one frame. All of a large one would overflow the uplink's queue.
pub fn burst_size(window: usize, rate: TickRate) -> usize {
    (LEAST as usize).max(window * FRAMES_PER_BURST / rate.whole_frames_in(SPAN).max(1) as usize)
}

#[derive(Default)]
pub struct SendWindow {
    /// The history's length when the present span began, and when that was.
    start: (u64, Time),
    /// What it grew by in the span before.
    growth: u64,
}

impl SendWindow {
    /// `length` is the history's.
    pub fn update(&mut self, now: Time, length: u64) -> usize {
        if now - self.start.1 >= SPAN {
            self.growth = length - self.start.0;
            self.start = (length, now);
        }
        LEAST.max(self.growth).max(2 * (length - self.start.0)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_holds_eight_frames_at_any_rate() {
        let sizes = [20, 120].map(|hz| burst_size(hz as usize * 3000, TickRate::hz(hz)));
        assert_eq!(sizes, [24_000; 2]);
    }

    #[test]
    fn it_follows_what_the_match_writes_in_a_second() {
        let mut window = SendWindow::default();
        let sizes = [(1, 500), (2, 50_500), (3, 51_000)]
            .map(|(second, length)| window.update(Time(second * 1_000_000), length));
        assert_eq!(sizes, [8192, 50_000, 8192]);
    }
}
