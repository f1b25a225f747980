//! The latest measurements of a span of time.

use crate::common::units::Micros;

const SIZE: usize = 64;

pub(crate) struct Window {
    samples_us: [i32; SIZE],
    count: u64,
}

impl Window {
    pub fn new() -> Self {
        Self { samples_us: [0; SIZE], count: 0 }
    }

    pub fn push(&mut self, sample: Micros) {
        self.samples_us[self.count as usize % SIZE] = sample.0.clamp(0, i32::MAX.into()) as i32;
        self.count += 1;
    }

    pub fn len(&self) -> usize {
        self.count.min(SIZE as u64) as usize
    }

    pub fn highest_of_latest(&self, count: usize) -> Micros {
        let latest = (0..self.count).rev().take(count.min(SIZE));
        Micros(latest.map(|at| self.samples_us[at as usize % SIZE]).max().unwrap_or(0).into())
    }

    /// The 90th percentile: above the jitter, below the outliers. Zero when there is no sample.
    pub fn percentile_90(&self) -> Micros {
        self.percentile(90)
    }

    pub fn percentile(&self, percent: usize) -> Micros {
        let Some(last) = self.len().checked_sub(1) else { return Micros::ZERO };
        let mut samples = self.samples_us;
        Micros((*samples[..=last].select_nth_unstable(last * percent / 100).1).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_of_the_usual_range_is_neither_the_mean_nor_an_outlier() {
        let mut window = Window::new();
        for round in 0..200 {
            window.push(Micros::from_ms(if round % 4 == 0 { 60 } else { 40 }));
        }
        window.push(Micros::from_ms(900));
        assert_eq!(window.percentile_90(), Micros::from_ms(60));
    }
}
