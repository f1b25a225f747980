//! Whole matches in virtual time, through framelock's public API: for tests, benchmarks and tools.
//!
//! Every session has the manual clock and the external transport or a virtual socket, and time
//! jumps from one deadline to the next, so results depend on the seed alone.

pub mod faults;
mod game;
pub mod heap;
pub mod internet;
mod lag_stats;
mod link;
mod match_log;
mod network;
mod pad;
mod predicted_frames;
mod presses;
mod uplink;
mod world;

use std::time::Duration;

pub use game::{Game, LoopTiming, SteadyCommands};
pub use lag_stats::LagStats;
pub use link::{Link, Probe};
pub use match_log::MatchLog;
pub use network::{Datagram, Network};
pub use pad::Pad;
pub use uplink::Uplink;
pub use world::{Match, config};

/// That many milliseconds.
pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// That many seconds.
pub const fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Incompressible bytes.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
