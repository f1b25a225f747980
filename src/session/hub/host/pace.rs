//! Tells whether a guest's game keeps up with the hub.

use crate::common::ids::Frame;
use crate::common::units::{Micros, TickRate, Time};

/// A guest that is further behind than this has to gain on the match.
const FAR_BEHIND: Micros = Micros::from_ms(3000);
/// If it steps for this long and does not, a snapshot is the only way forward.
const SKIP_AFTER: Micros = Micros::from_ms(3000);
/// A game that has not stepped for this long is loading, or hangs.
const STOPPED_AFTER: Micros = Micros::from_ms(1000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PaceVerdict {
    Fine,
    /// It steps, but not fast enough to catch up.
    Losing,
    /// It has not gained for the whole timeout.
    TooSlow {
        is_stepping: bool,
    },
}

pub struct Pace {
    /// The frame that its game steps next, and when that last changed.
    next: Frame,
    stepped_at: Time,
    /// When it last began to step after it had stopped.
    resumed_at: Time,
    /// The least that it has been behind since then, and when it got there.
    least_behind: u32,
    gained_at: Time,
    fetched: u64,
}

impl Pace {
    pub fn new(now: Time) -> Self {
        Self {
            next: Frame::ZERO,
            stepped_at: now,
            resumed_at: now,
            least_behind: u32::MAX,
            gained_at: now,
            fetched: 0,
        }
    }

    pub fn next(&self) -> Frame {
        self.next
    }

    pub fn handle_progress(&mut self, now: Time, next: Frame) {
        if std::mem::replace(&mut self.next, next) != next {
            if now - self.stepped_at >= STOPPED_AFTER {
                self.resumed_at = now;
                self.least_behind = u32::MAX;
            }
            self.stepped_at = now;
        }
    }

    /// It cannot be expected to gain for now.
    pub fn excuse(&mut self, now: Time) {
        self.gained_at = now;
    }

    /// The hub closes `hubs_next` next. The guest holds `fetched` bytes of the blob that it needs.
    pub fn review(
        &mut self,
        now: Time,
        hubs_next: Frame,
        rate: TickRate,
        fetched: u64,
        timeout: Micros,
    ) -> PaceVerdict {
        let behind = hubs_next.back(self.next.0).0;
        let is_fetching = std::mem::replace(&mut self.fetched, fetched) != fetched;
        if behind < self.least_behind || behind <= rate.whole_frames_in(FAR_BEHIND) || is_fetching {
            self.least_behind = behind;
            self.gained_at = now;
        }
        let is_stepping = now - self.stepped_at < STOPPED_AFTER;
        if now - self.gained_at >= timeout {
            PaceVerdict::TooSlow { is_stepping }
        } else if is_stepping && now - self.gained_at.max(self.resumed_at) >= SKIP_AFTER {
            PaceVerdict::Losing
        } else {
            PaceVerdict::Fine
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict after each second, for a game that steps this many frames in it.
    fn verdicts(frames_per_second: impl IntoIterator<Item = u32>) -> Vec<PaceVerdict> {
        let (mut pace, mut next) = (Pace::new(Time(0)), Frame::ZERO);
        let second = |(second, frames): (u32, u32)| {
            let tenth = |tenth: u32| {
                let now = Time(i64::from(tenth) * 100_000);
                next += frames / 10;
                pace.handle_progress(now, next);
                pace.review(now, Frame(tenth * 6), TickRate::hz(60), 0, Micros::from_ms(10_000))
            };
            (second * 10..second * 10 + 10).map(tenth).fold(PaceVerdict::Fine, |_, last| last)
        };
        (0..).zip(frames_per_second).map(second).collect()
    }

    #[test]
    fn a_game_that_loads_and_then_gains_is_fine() {
        assert_eq!(verdicts([0; 8].into_iter().chain([70; 30])), [PaceVerdict::Fine; 38]);
    }

    #[test]
    fn a_game_at_half_speed_is_losing_and_in_time_too_slow() {
        let verdicts = verdicts([30; 17]);
        let too_slow = PaceVerdict::TooSlow { is_stepping: true };
        assert_eq!(
            [7, 10, 16].map(|at| verdicts[at]),
            [PaceVerdict::Fine, PaceVerdict::Losing, too_slow]
        );
    }
}
