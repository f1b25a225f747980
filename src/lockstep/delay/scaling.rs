//! Keeps a delay as long in time as it was, when the speed changes how long a frame is.

use crate::common::units::{Delay, Speed};

pub struct SpeedScaling {
    /// The last request that did not come from scaling, and the speed that it was made at. Scaling
    /// from there keeps rounding errors from adding up.
    basis: (Delay, Speed),
    last: (Delay, Speed),
}

impl SpeedScaling {
    pub fn new() -> Self {
        let none = (Delay::default(), Speed::NORMAL);
        Self { basis: none, last: none }
    }

    /// What `wanted` comes to at the new speed.
    pub fn follow(&mut self, wanted: Delay, speed: Speed) -> Delay {
        if wanted != self.last.0 {
            self.basis = (wanted, self.last.1);
        }
        let (delay, made_at) = self.basis;
        let parts =
            (u32::from(delay.0) * u32::from(speed.percent())).div_ceil(made_at.percent().into());
        self.last = (Delay(parts.min(Delay::MAX.0.into()) as u16), speed);
        self.last.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_comes_back_to_what_it_was_after_any_speeds() {
        let mut scaling = SpeedScaling::new();
        let mut wanted = Delay::frames(20);
        let frames = [25, 400, 33, 100].map(|percent| {
            wanted = scaling.follow(wanted, Speed::new(percent).unwrap());
            wanted.whole_frames()
        });
        assert_eq!(frames, [5, 60, 7, 20]);
    }
}
