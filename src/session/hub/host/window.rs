//! How much of the history a guest may have unacknowledged.
//!
//! A guest that is behind is sent this much at once, which delays the others. So it is no more than it takes
//! to keep up with the match over a round trip of a second.

use crate::common::units::{Micros, Time};

/// A joiner catches up by at least this much per round trip.
const LEAST: u64 = 8 * 1024;
const SPAN: Micros = Micros::from_ms(1000);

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
    fn it_follows_what_the_match_writes_in_a_second() {
        let mut window = SendWindow::default();
        let sizes = [(1, 500), (2, 50_500), (3, 51_000)]
            .map(|(second, length)| window.update(Time(second * 1_000_000), length));
        assert_eq!(sizes, [8192, 50_000, 8192]);
    }
}
