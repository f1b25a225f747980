//! Runs the fault simulator over a range of seeds: `soak FIRST COUNT FAULTS PAUSE_MS SEATS [hub|server]`.

use std::process::ExitCode;
use std::sync::Mutex;
use std::{panic, thread};

use framelock::Topology;
use framelock_sim::faults::{self, Outcome, Plan};
use framelock_sim::{heap, ms};

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

fn main() -> ExitCode {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    let (topology, flag) =
        match arguments.pop_if(|last| last == "hub" || last == "server").as_deref() {
            Some("hub") => (Topology::Hub, " --hub"),
            Some(_) => (Topology::Server, " --server"),
            None => (Topology::Mesh, ""),
        };
    let numbers: Result<Vec<u32>, _> = arguments.iter().map(|text| text.parse()).collect();
    let Ok(&[first, count, faults, pause, seats]) = numbers.as_deref() else {
        eprintln!("usage: soak FIRST COUNT FAULTS PAUSE_MS SEATS [hub|server]");
        return ExitCode::from(2);
    };
    let plan = Plan { faults, pause: ms(pause.into()), seats, topology };
    let seeds = Mutex::new(u64::from(first)..u64::from(first) + u64::from(count));
    let work = || {
        let mut total = Outcome::default();
        let mut failures = 0;
        while let Some(seed) = seeds.lock().ok().and_then(|mut seeds| seeds.next()) {
            match panic::catch_unwind(|| faults::run(seed, plan)) {
                Ok(outcome) => total += outcome,
                Err(_) => {
                    println!(
                        "failed: cargo xtask soak --first {seed} --seeds 1 --faults {faults} \
                         --pause-ms {pause} --seats {seats}{flag}"
                    );
                    failures += 1;
                }
            }
        }
        (total, failures)
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (total, failures) = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        let results = workers.into_iter().map(|worker| worker.join().expect("panics are caught"));
        results.fold((Outcome::default(), 0), |(mut total, failures), one| {
            total += one.0;
            (total, failures + one.1)
        })
    });
    let Outcome {
        played,
        joins,
        successions,
        pauses,
        repairs,
        skips,
        outages,
        quick_plays,
        digests,
    } = total;
    println!(
        "{count} seeds, {:.1} hours of frames played, {failures} failed; games that joined a match under way {joins}, saw a new leader {successions}, a pause {pauses}, a repair {repairs}, a skip ahead {skips}, came by quick play {quick_plays}; matches that outlasted an outage {outages}; digests compared with the server's {digests}",
        played.as_secs_f64() / 3600.0
    );
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
