//! What the matches that the server runs cost it, and what a long list of rooms does to them.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock_server::FrameCounts;
use framelock_sim::{ms, secs};

use super::crowd::{self, Crowd};
use super::member::Member;
use super::process::{Process, Programs};
use crate::table;

const PLAYERS: u32 = 4;
const WARM_UP: Duration = secs(3);
const MEASURED: Duration = secs(10);
const LISTED_ROOMS: u32 = 10_000;
/// Between two pages. The searchers take turns, so none comes near `--pages-per-second`.
const SEARCH_PAUSE: Duration = ms(2);
const SEARCHERS: u32 = 10;

pub fn run(programs: &Programs<'_>) -> Result<()> {
    let mut rows = Vec::new();
    for matches in [10, 100] {
        let server = programs.serve(None)?;
        rows.push(measure(&matches.to_string(), &server, &mut start_matches(&server, matches)?)?);
    }
    let (row, page_times) = measure_with_search(&programs.serve(None)?)?;
    rows.push(row);
    let heading = [
        "matches of four",
        "frames a second",
        "late, median, ms",
        "late, 99%, ms",
        "stand-ins, %",
        "CPU, of one core",
        "resident MB",
    ];
    table::print(&heading, rows);
    let [median, worst] =
        [50, 99].map(|percent| page_times[page_times.len() * percent / 100].as_secs_f64() * 1e3);
    let pages = page_times.len();
    println!("Of {pages} pages, the median took {median:.2} ms, and 99% at most {worst:.2} ms.\n");
    Ok(())
}

fn start_matches(server: &Process, matches: u32) -> Result<Crowd> {
    let mut config = crowd::config(server, PLAYERS, 2)?;
    config.fake_link.lag = ms(30);
    let mut crowd = Crowd::new(8)?;
    for _ in 0..matches {
        crowd.add_match(&config)?;
    }
    crowd.run_until(|crowd| crowd.sessions().all(|it| it.stats().frames > 0))?;
    crowd.run_for(WARM_UP)?;
    Ok(crowd)
}

fn measure(name: &str, server: &Process, crowd: &mut Crowd) -> Result<Vec<String>> {
    let frames =
        |crowd: &Crowd| crowd.sessions().map(|it| f64::from(it.stats().frames)).sum::<f64>();
    let before = server.metrics()?;
    let (frames_before, cpu_before) = (frames(crowd), server.cpu_time()?);
    crowd.run_for(MEASURED)?;
    let cpu = (server.cpu_time()? - cpu_before).div_duration_f64(MEASURED);
    let stepped = (frames(crowd) - frames_before) / crowd.sessions().count() as f64;
    let after = server.metrics()?;
    ensure!(crowd.sessions().all(|it| it.end().is_none()), "a player did not last the match");

    let rise = |name: &str| after[name] - before[name];
    let closed = rise("frame_lateness_seconds_count");
    let lateness = |share: f64| {
        let within =
            |us: &f64| rise(&format!("frame_lateness_seconds_bucket{{le=\"{}\"}}", us / 1e6));
        let mut bounds = FrameCounts::LATENESS_BOUNDS_US.into_iter().map(|us| us as f64);
        let bound = bounds.find(|us| within(us) >= share * closed);
        bound.map_or("off the scale".into(), |us| format!("≤ {}", us / 1e3))
    };
    Ok(vec![
        name.into(),
        format!("{:.1}", stepped / MEASURED.as_secs_f64()),
        lateness(0.5),
        lateness(0.99),
        format!("{:.2}", 100.0 * rise("stand_ins_total") / (closed * f64::from(PLAYERS))),
        format!("{:.1}%", 100.0 * cpu),
        format!("{:.1}", server.resident_bytes()? / 1e6),
    ])
}

/// Also returns the time that each page took, sorted.
fn measure_with_search(server: &Process) -> Result<(Vec<String>, Vec<Duration>)> {
    let (address, is_over) = (server.address, &AtomicBool::new(false));
    let mut hosts = Vec::from_iter((0..LISTED_ROOMS).map(Member::new));
    let mut list_rooms = || hosts.iter_mut().try_for_each(|it| it.host_listed(address).map(drop));
    list_rooms()?;
    let mut crowd = start_matches(server, 100)?;
    thread::scope(|scope| {
        // A host that has been silent for 25 s is no longer listed.
        let renewing = scope.spawn(list_rooms);
        crowd.run_until(|_| renewing.is_finished())?;
        renewing.join().ok().context("the hosts panicked")??;
        let searching = scope.spawn(move || search(address, is_over));
        let row = measure("100, and searches", server, &mut crowd);
        is_over.store(true, Ordering::Relaxed);
        Ok((row?, searching.join().ok().context("the search panicked")??))
    })
}

/// Reads the whole list again and again, a page at a time.
fn search(server: SocketAddr, is_over: &AtomicBool) -> Result<Vec<Duration>> {
    let mut searchers = Vec::from_iter((LISTED_ROOMS..LISTED_ROOMS + SEARCHERS).map(Member::new));
    let (mut times, mut start, mut seen) = (Vec::new(), 0, 0);
    let mut is_complete = false;
    while !is_over.load(Ordering::Relaxed) || !is_complete {
        let asked_at = Instant::now();
        let (rooms, next) = searchers[times.len() % SEARCHERS as usize].list(server, start)?;
        times.push(asked_at.elapsed());
        seen += rooms;
        start = next.unwrap_or(0);
        if next.is_none() {
            ensure!(seen == LISTED_ROOMS as usize, "the list has {seen} rooms");
            seen = 0;
            is_complete = true;
        }
        thread::sleep(SEARCH_PAUSE);
    }
    times.sort();
    Ok(times)
}
