//! How many frames the hubs have closed, how late, and with how many stand-ins.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const BUCKETS: usize = FrameCounts::LATENESS_BOUNDS_US.len() + 1;

/// Totals since the server started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameCounts {
    /// The frames that were closed within each of [`Self::LATENESS_BOUNDS_US`] but not within the one
    /// before, and then those that were later still.
    pub by_lateness: [u64; BUCKETS],
    /// The lateness of all frames together.
    pub lateness_us: u64,
    /// The inputs that were late, so that a stand-in took their place.
    pub stand_ins: u64,
}

impl FrameCounts {
    /// The bounds of the histogram.
    pub const LATENESS_BOUNDS_US: [u64; 8] = [125, 250, 500, 1000, 2000, 4000, 16_000, 64_000];

    /// Every frame.
    pub fn total(&self) -> u64 {
        self.by_lateness.iter().sum()
    }
}

#[derive(Default)]
pub struct SharedFrameCounts {
    by_lateness: [AtomicU64; BUCKETS],
    lateness_us: AtomicU64,
    stand_ins: AtomicU64,
}

impl SharedFrameCounts {
    pub fn add(&self, lateness: Duration, stand_ins: u32) {
        let micros = lateness.as_micros() as u64;
        let bucket = FrameCounts::LATENESS_BOUNDS_US.partition_point(|bound| *bound < micros);
        self.by_lateness[bucket].fetch_add(1, Ordering::Relaxed);
        self.lateness_us.fetch_add(micros, Ordering::Relaxed);
        self.stand_ins.fetch_add(stand_ins.into(), Ordering::Relaxed);
    }

    pub fn read(&self) -> FrameCounts {
        let read = |count: &AtomicU64| count.load(Ordering::Relaxed);
        FrameCounts {
            by_lateness: self.by_lateness.each_ref().map(read),
            lateness_us: read(&self.lateness_us),
            stand_ins: read(&self.stand_ins),
        }
    }
}
