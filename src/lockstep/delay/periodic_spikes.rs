//! Detects periodic spikes, such as Wi-Fi scans and satellite handovers. Covering them all the time
//! would cost too much lag, but raising the delay for a second or two around each is cheap.

use std::ops::Range;

use crate::common::units::{Micros, Time};

const MAX_SPIKES: usize = 16;
/// More frequent spikes are worth covering all the time, and rarer ones matter little.
const PERIODS: Range<Micros> = Micros::from_ms(4000)..Micros::from_ms(31_000);
/// How far from its expected time a spike may be.
const TOLERANCE: Micros = Micros::from_ms(150);
/// Spikes with one cause differ in height by less than this factor.
const MAX_HEIGHT_RATIO: i64 = 6;
/// Late inputs this soon after a spike has drained are still part of it.
const SPIKE_MERGE_GAP: Micros = Micros::from_ms(300);
/// With more candidates than this, three spikes may look periodic by chance, so a series takes
/// four.
const FEW_SPIKES: usize = 3;
/// A series may skip one spike.
const PERIODS_AHEAD: i64 = 2;
/// How far back a series is followed.
const PERIODS_BACK: usize = 3;

#[derive(Clone, Copy)]
struct Series {
    period: Micros,
    height: Micros,
}

#[derive(Clone, Copy)]
struct Spike {
    /// When its first late input was stored, and the last that was over half as late.
    onset: Time,
    end: Time,
    height: Micros,
    /// The series that it seems to continue.
    series: Option<Series>,
}

#[derive(Default)]
pub struct PeriodicSpikes {
    /// Newest first.
    spikes: [Option<Spike>; MAX_SPIKES],
}

impl PeriodicSpikes {
    fn spikes(&self) -> impl Iterator<Item = &Spike> + Clone {
        self.spikes.iter().map_while(Option::as_ref)
    }

    /// An input stored at `stored` was `height` above the floor, and too late.
    pub fn observe(&mut self, stored: Time, height: Micros) {
        let mut spike = Spike { onset: stored, end: stored, height, series: None };
        match self.spikes[0].filter(|last| stored - last.end < last.height + SPIKE_MERGE_GAP) {
            Some(last) => {
                let end = if height > last.height / 2 { stored.max(last.end) } else { last.end };
                spike = Spike { end, height: height.max(last.height), ..last };
            }
            None => self.spikes.rotate_right(1),
        }
        self.spikes[0] = Some(spike);
        self.spikes[0] = Some(Spike { series: self.series_ending_in(&spike), ..spike });
    }

    /// The period that the most earlier spikes fit; in a tie, the shortest.
    fn series_ending_in(&self, newest: &Spike) -> Option<Series> {
        let candidates = self.spikes().filter(|spike| {
            PERIODS.contains(&(newest.onset - spike.onset))
                && spike.height.max(newest.height)
                    < spike.height.min(newest.height) * MAX_HEIGHT_RATIO
        });
        let fewest_periods = 1 + usize::from(candidates.clone().count() > FEW_SPIKES);
        let scored = candidates.map(|previous| {
            let period = newest.onset - previous.onset;
            let mut periods = 0;
            let mut height = newest.height.max(previous.height);
            let mut expected_onset = previous.onset;
            for _ in 0..PERIODS_BACK {
                expected_onset = expected_onset - period;
                if let Some(spike) =
                    self.spikes().find(|spike| (spike.onset - expected_onset).abs() < TOLERANCE)
                {
                    periods += 1;
                    height = height.max(spike.height);
                    expected_onset = spike.onset;
                }
            }
            (periods, Series { period, height })
        });
        let best = scored.max_by_key(|(periods, series)| (*periods, -series.period));
        best.filter(|(periods, _)| *periods >= fewest_periods).map(|(_, series)| series)
    }

    /// The height to cover now, so that a delay which grows by one part in `ramp_divisor` of the
    /// time covers each spike from `lead_time` before it is due.
    pub fn expected(&self, now: Time, lead_time: Micros, ramp_divisor: i64) -> Option<Micros> {
        let periods = self.spikes().filter_map(|spike| Some((spike, spike.series?)));
        let heights = periods.flat_map(|(spike, Series { period, height })| {
            (1..=PERIODS_AHEAD).filter_map(move |periods| {
                let then = now - period * periods;
                let until_due = (spike.onset - TOLERANCE - lead_time - then).max(Micros::ZERO);
                // The next one may well be a little higher than any so far.
                let height = height + height / 4 - until_due / ramp_divisor;
                (then < spike.end + TOLERANCE && height > Micros::ZERO).then_some(height)
            })
        });
        heights.max()
    }
}
