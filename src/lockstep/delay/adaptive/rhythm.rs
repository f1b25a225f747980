//! Detects periodic spikes, such as Wi-Fi scans and satellite handovers. Covering them all the time
//! would cost too much lag, but raising the delay for a second or two around each is cheap.

use std::ops::Range;

use crate::common::units::{Micros, Time};

const REMEMBERED: usize = 16;
/// More frequent spikes are worth covering all the time, and rarer ones matter little.
const PERIODS: Range<Micros> = Micros::from_ms(4000)..Micros::from_ms(31_000);
/// How far from its expected time a spike may be.
const TOLERANCE: Micros = Micros::from_ms(150);
/// Spikes with one cause differ in height by less than this factor.
const ALIKE: i64 = 6;
/// Late inputs this soon after a spike has drained are still part of it.
const AFTERSHOCK: Micros = Micros::from_ms(300);
/// With more candidates than this, three spikes may look periodic by chance, so a series takes
/// four.
const FEW_SPIKES: usize = 3;
/// A series may skip one spike.
const BEATS_AHEAD: i64 = 2;
/// How far back a series is followed.
const BEATS_BACK: usize = 3;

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
pub struct Rhythm {
    /// Newest first.
    spikes: [Option<Spike>; REMEMBERED],
}

impl Rhythm {
    fn spikes(&self) -> impl Iterator<Item = &Spike> + Clone {
        self.spikes.iter().map_while(Option::as_ref)
    }

    /// An input stored at `stored` was `height` above the floor, and too late.
    pub fn observe(&mut self, stored: Time, height: Micros) {
        let mut spike = Spike { onset: stored, end: stored, height, series: None };
        match self.spikes[0].filter(|last| stored - last.end < last.height + AFTERSHOCK) {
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
        let pending_links = self.spikes().filter(|spike| {
            PERIODS.contains(&(newest.onset - spike.onset))
                && spike.height.max(newest.height) < spike.height.min(newest.height) * ALIKE
        });
        let fewest_beats = 1 + usize::from(pending_links.clone().count() > FEW_SPIKES);
        let scored = pending_links.map(|previous| {
            let period = newest.onset - previous.onset;
            let mut beats = 0;
            let mut height = newest.height.max(previous.height);
            let mut beat = previous.onset;
            for _ in 0..BEATS_BACK {
                beat = beat - period;
                if let Some(spike) =
                    self.spikes().find(|spike| (spike.onset - beat).abs() < TOLERANCE)
                {
                    beats = beats + 1;
                    height = height.max(spike.height);
                    beat = spike.onset;
                }
            }
            (beats, Series { period, height })
        });
        let best = scored.max_by_key(|(beats, series)| (*beats, -series.period));
        best.filter(|(beats, _)| *beats >= fewest_beats).map(|(_, series)| series)
    }

    /// The height to cover now, so that a delay which grows by one part in `ramp_divisor` of the
    /// time covers each spike from `lead_time` before it is due.
    pub fn expected(&self, now: Time, advertisement: Micros, gentleness: i64) -> Option<Micros> {
        let beats = self.spikes().filter_map(|spike| Some((spike, spike.series?)));
        let heights = beats.flat_map(|(spike, Series { period, height })| {
            (1..=BEATS_AHEAD).filter_map(move |beats| {
                let then = now - period * beats;
                let until_due = (spike.onset - TOLERANCE - advertisement - then).max(Micros::ZERO);
                // The next one may well be a little higher than any so far.
                let height = height + height / 4 - until_due / gentleness;
                (then < spike.end + TOLERANCE && height > Micros::ZERO).then_some(height)
            })
        });
        heights.max()
    }
}
