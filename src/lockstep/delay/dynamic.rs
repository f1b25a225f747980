//! The delay that would have prevented a stall.

use crate::common::units::{Delay, Micros, TickRate};

/// The delay that the late frame was stored with, plus the wait, rounded up.
///
/// `needed` is the time that the input took to get here. It caps the answer, because the rest of
/// a longer wait was the other game being late, which no delay cures.
pub fn delay_after_stall(
    stored_with: u32,
    waited: Micros,
    needed: Micros,
    rate: TickRate,
) -> Delay {
    let rounded_up = |span: Micros| rate.whole_frames_in(span - Micros(1)) + 1;
    Delay::frames((stored_with + rounded_up(waited)).min(rounded_up(needed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(stored_with: u32, waited_ms: i64, needed_ms: i64) -> u32 {
        let [waited, needed] = [waited_ms, needed_ms].map(Micros::from_ms);
        delay_after_stall(stored_with, waited, needed, TickRate::hz(60)).whole_frames()
    }

    #[test]
    fn the_delay_grows_by_the_frames_waited() {
        assert_eq!(after(4, 3, 70), 5);
        assert_eq!(after(4, 43, 110), 7);
    }

    #[test]
    fn waiting_for_a_slow_game_asks_for_no_more_delay() {
        assert!(after(4, 400, 55) <= 4);
    }
}
