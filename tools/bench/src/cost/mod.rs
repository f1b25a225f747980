//! What a session costs the game: time, allocations and heap.

mod framelock_peer;
mod ggrs_peer;
mod memory_link;
mod scaling;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use framelock_sim::heap;
use memory_link::MemoryLink;

use crate::table;

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

const TICKS_A_MINUTE: u32 = 3600;
/// Other programs only ever add time, so the quickest of these minutes is the one reported.
const SAMPLED_MINUTES: u32 = 20;
const MATCH_MINUTES: u32 = 240;

/// One machine in a match.
trait Peer {
    /// Makes a game's calls for one tick, and says whether a frame was stepped.
    fn tick(&mut self, now: Duration, input: u16) -> Result<bool>;
}

/// Creates the peer with that index.
type PeerFactory = fn(usize, &MemoryLink) -> Result<Box<dyn Peer>>;

/// A name, the number of peers, and how each is made.
const ROWS: [(&str, usize, PeerFactory); 2] = [
    ("framelock, 2 peers, encrypted", 2, framelock_peer::start),
    ("ggrs 0.13, 2 peers, unencrypted", 2, ggrs_peer::start),
];

pub fn run() -> Result<()> {
    let rows = ROWS.iter().map(|(name, peers, start)| measure(name, *peers, *start));
    let heading = [
        "per session",
        "ns per frame, early",
        "ns per frame, late",
        "allocations per frame",
        "heap bytes, early",
        "heap bytes, late",
    ];
    table::print(&heading, rows.collect::<Result<Vec<_>>>()?);
    scaling::run()
}

fn measure(name: &str, count: usize, start: PeerFactory) -> Result<Vec<String>> {
    let memory_link = MemoryLink::new(count);
    let empty = heap::live_bytes();
    let heap_each = || (heap::live_bytes() - empty) / count as isize;
    let peers = (0..count).map(|index| start(index, &memory_link)).collect::<Result<_>>()?;
    let mut game = TimedMatch { peers, ticks: 0, frames: 0 };
    game.play_minute()?;

    let allocations = heap::allocations();
    let frames = game.frames;
    let early = game.least_ns_per_frame(SAMPLED_MINUTES)?;
    let early_heap = heap_each();
    game.least_ns_per_frame(MATCH_MINUTES - 2 * SAMPLED_MINUTES - 1)?;
    let late = game.least_ns_per_frame(SAMPLED_MINUTES)?;
    let late_heap = heap_each();
    let allocations = (heap::allocations() - allocations) as f64 / (game.frames - frames) as f64;
    Ok(vec![
        name.into(),
        format!("{early:.0}"),
        format!("{late:.0}"),
        // In full when small, so that a rare allocation is not rounded away.
        if allocations < 1.0 { allocations.to_string() } else { format!("{allocations:.1}") },
        early_heap.to_string(),
        late_heap.to_string(),
    ])
}

struct TimedMatch {
    peers: Vec<Box<dyn Peer>>,
    ticks: u32,
    /// Stepped by all the peers together.
    frames: u64,
}

impl TimedMatch {
    fn play_minute(&mut self) -> Result<()> {
        for _ in 0..TICKS_A_MINUTE {
            self.ticks += 1;
            let now = Duration::from_secs(self.ticks.into()) / 60;
            // A change every eighth frame is about a player's pace.
            let input = (self.ticks / 8) as u16;
            for peer in &mut self.peers {
                self.frames += u64::from(peer.tick(now, input)?);
            }
        }
        Ok(())
    }

    fn least_ns_per_frame(&mut self, minutes: u32) -> Result<f64> {
        let ticks = f64::from(TICKS_A_MINUTE) * self.peers.len() as f64;
        (0..minutes).try_fold(f64::INFINITY, |least, _| {
            let before = self.frames;
            let began = Instant::now();
            self.play_minute()?;
            let elapsed = began.elapsed();
            let frames = (self.frames - before) as f64;
            ensure!(frames > 0.99 * ticks, "only {frames} of {ticks} turns stepped a frame");
            Ok(least.min(elapsed.as_nanos() as f64 / frames))
        })
    }
}
