//! The delay that a link needs, from a measurement made before the match.

use crate::common::units::{Delay, Micros, TickRate};

/// For the work between a datagram's arrival and the step, and for error in the clocks.
const MARGIN: Micros = Micros(500);

/// The delay that covers half of `round_trip` and the allowances: 100 ms at 60 Hz gives 4 frames.
pub fn delay_for_link(round_trip: Micros, allowances: Micros, rate: TickRate) -> Delay {
    // Input that lands exactly on the tick is too late for it, so a whole number rounds up too.
    Delay::frames(rate.whole_frames_in(round_trip / 2 + MARGIN + allowances) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_follows_the_round_trip_and_the_tick_rate() {
        for (round_trip_ms, hz, frames) in
            [(0, 60, 1), (32, 60, 1), (33, 60, 2), (100, 60, 4), (100, 20, 2), (9000, 60, 60)]
        {
            let round_trip = Micros::from_ms(round_trip_ms);
            let delay = delay_for_link(round_trip, Micros::ZERO, TickRate::hz(hz));
            assert_eq!(delay, Delay::frames(frames), "{round_trip_ms} ms at {hz} Hz");
        }
    }
}
