//! Spikes that come on a period, as Wi-Fi scans and satellite handovers do. Covering them all the
//! time would cost too much lag, but covering each for half a second is cheap.

use std::ops::Range;

use crate::units::{Micros, Time};

const REMEMBERED: usize = 16;
/// More frequent spikes are worth covering all the time, and rarer ones matter little.
const PERIODS: Range<Micros> = Micros::from_ms(4000)..Micros::from_ms(31_000);
/// How far off its beat a spike may be.
const TOLERANCE: Micros = Micros::from_ms(150);
/// Spikes with one cause differ in height by less than this factor.
const ALIKE: i64 = 6;
/// Late inputs this soon after a spike has drained are still part of it.
const AFTERSHOCK: Micros = Micros::from_ms(300);
/// With no more earlier spikes than this to choose from, two are enough to guess a period: a wrong
/// guess costs a moment of lag, and a right one saves a freeze.
const FEW_SPIKES: usize = 3;
/// How far back a series is followed.
const BEATS_BACK: usize = 3;

#[derive(Clone, Copy)]
struct Series {
    period: Micros,
    /// How many more spikes to expect. A guess is given one chance, and a proven series may skip one.
    beats_ahead: i64,
    height: Micros,
}

#[derive(Clone, Copy)]
struct Spike {
    /// When its first late input was stored, and its last nearly as late.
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

    /// The period that the most earlier spikes keep; of equals, the shortest.
    fn series_ending_in(&self, newest: &Spike) -> Option<Series> {
        let candidates = self.spikes().filter(|spike| {
            PERIODS.contains(&(newest.onset - spike.onset))
                && spike.height.max(newest.height) < spike.height.min(newest.height) * ALIKE
        });
        let fewest_beats = usize::from(candidates.clone().count() > FEW_SPIKES);
        let scored = candidates.map(|previous| {
            let period = newest.onset - previous.onset;
            let (mut beats, mut height, mut beat) =
                (0, newest.height.max(previous.height), previous.onset);
            for _ in 0..BEATS_BACK {
                beat = beat - period;
                if let Some(spike) =
                    self.spikes().find(|spike| (spike.onset - beat).abs() < TOLERANCE)
                {
                    (beats, height, beat) = (beats + 1, height.max(spike.height), spike.onset);
                }
            }
            (beats, Series { period, beats_ahead: if beats > 0 { 2 } else { 1 }, height })
        });
        let best = scored.max_by_key(|(beats, series)| (*beats, -series.period));
        best.filter(|(beats, _)| *beats >= fewest_beats).map(|(_, series)| series)
    }

    /// The height to be ready for, if a spike is due now or within `notice`.
    pub fn expected(&self, now: Time, notice: Micros) -> Option<Micros> {
        let due = self.spikes().filter_map(|spike| {
            let Series { period, beats_ahead, height } = spike.series?;
            let window = spike.onset - TOLERANCE - notice..spike.end + TOLERANCE;
            let on_beat = (1..=beats_ahead).any(|beats| window.contains(&(now - period * beats)));
            // The next one may well be a little higher than any so far.
            on_beat.then_some(height + height / 4)
        });
        due.max()
    }
}
