//! Runs the fault simulator over a range of seeds: `soak FIRST COUNT FAULTS PAUSE_MS SEATS`.

use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;
use std::{panic, thread};

use framelock_sim::faults::{self, Plan};
use framelock_sim::{heap, ms};

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

fn main() -> ExitCode {
    let numbers: Result<Vec<u32>, _> = std::env::args().skip(1).map(|text| text.parse()).collect();
    let Ok(&[first, count, faults, pause, seats]) = numbers.as_deref() else {
        eprintln!("usage: soak FIRST COUNT FAULTS PAUSE_MS SEATS");
        return ExitCode::from(2);
    };
    let plan = Plan { faults, pause: ms(pause.into()), seats };
    let seeds = Mutex::new(u64::from(first)..u64::from(first) + u64::from(count));
    let work = || {
        let (mut played, mut failures) = (Duration::ZERO, 0);
        while let Some(seed) = seeds.lock().ok().and_then(|mut seeds| seeds.next()) {
            match panic::catch_unwind(|| faults::run(seed, plan)) {
                Ok(time) => played += time,
                Err(_) => {
                    println!(
                        "failed: cargo xtask soak --first {seed} --seeds 1 --faults {faults} \
                         --pause-ms {pause} --seats {seats}"
                    );
                    failures += 1;
                }
            }
        }
        (played, failures)
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (played, failures) = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        let results = workers.into_iter().map(|worker| worker.join().expect("panics are caught"));
        results.fold((Duration::ZERO, 0), |all, one| (all.0 + one.0, all.1 + one.1))
    });
    println!(
        "{count} seeds, {:.1} hours of frames played, {failures} failed",
        played.as_secs_f64() / 3600.0
    );
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
