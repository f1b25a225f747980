//! How time and bytes grow with the number of peers and spectators.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use framelock::{DelayMode, MAX_DATAGRAM_SIZE, Pacing, Player, Session, Step};

use super::MemoryLink;
use crate::table;

/// Peers, and the spectators of the first of them.
const ROWS: [(usize, usize); 5] = [(2, 0), (4, 0), (8, 0), (16, 0), (2, 32)];
const TICKS_A_SAMPLE: u32 = 600;
/// Other programs only ever add time, so the quickest sample is the one reported.
const SAMPLES: u32 = 12;
const IPV4_AND_UDP_HEADERS: usize = 28;

pub fn run() -> Result<()> {
    let rows = ROWS.iter().map(|(peers, spectators)| measure(*peers, *spectators));
    let heading = [
        "host of",
        "links",
        "ns per frame",
        "ns per frame per link",
        "bytes per frame",
        "bytes per frame per link",
    ];
    table::print(&heading, rows.collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn measure(peers: usize, spectators: usize) -> Result<Vec<String>> {
    let mut group = Group::new(peers, spectators)?;
    let name = match spectators {
        0 => format!("{peers} peers"),
        _ => format!("{peers} peers and {spectators} spectators"),
    };
    group.sample()?;
    let mut ns = f64::INFINITY;
    let mut bytes = 0.0;
    for _ in 0..SAMPLES {
        let all_totals = group.sample()?;
        for (index, Totals { frames, .. }) in all_totals.iter().enumerate() {
            let kept_up = frames * 100 > TICKS_A_SAMPLE * 95;
            ensure!(kept_up, "{name}: machine {index} stepped {frames} of {TICKS_A_SAMPLE} frames");
        }
        let host = &all_totals[0];
        let frames = f64::from(all_totals[0].frames);
        ns = ns.min(host.time.as_nanos() as f64 / frames);
        bytes += host.bytes as f64 / frames / f64::from(SAMPLES);
    }
    let links = (peers - 1 + spectators) as f64;
    let figures = [links, ns, ns / links, bytes, bytes / links];
    Ok([name].into_iter().chain(figures.map(|figure| format!("{figure:.0}"))).collect())
}

#[derive(Clone, Default)]
struct Totals {
    frames: u32,
    time: Duration,
    bytes: usize,
}

struct Group {
    /// The peers and then the spectators. The index of each is its route.
    sessions: Vec<Session>,
    peers: usize,
    link: MemoryLink,
    ticks: u32,
}

impl Group {
    fn new(peers: usize, spectators: usize) -> Result<Self> {
        let start = |index| {
            let mut config = framelock_sim::config(peers as u32, DelayMode::Adaptive, Pacing::Game);
            if index == 0 {
                config.max_spectators = spectators as u32;
            }
            let session = Session::new(&config)?;
            if index >= peers {
                session.spectate_external(0)?;
                return Ok(session);
            }
            session.add_local_player(index as Player)?;
            for other in (0..peers).filter(|other| *other != index) {
                session.add_external_player(other as Player, other as u64)?;
            }
            session.connect()?;
            Ok(session)
        };
        let sessions = (0..peers + spectators).map(start).collect::<Result<Vec<_>>>()?;
        Ok(Self { link: MemoryLink::new(sessions.len()), sessions, peers, ticks: 0 })
    }

    fn sample(&mut self) -> Result<Vec<Totals>> {
        let mut all_totals = vec![Totals::default(); self.sessions.len()];
        for _ in 0..TICKS_A_SAMPLE {
            self.ticks += 1;
            for (index, totals) in all_totals.iter_mut().enumerate() {
                self.tick(index, totals)?;
            }
        }
        Ok(all_totals)
    }

    fn tick(&self, index: usize, totals: &mut Totals) -> Result<()> {
        let session = &self.sessions[index];
        let now = Duration::from_secs(self.ticks.into()) / 60;
        let began = Instant::now();
        session.set_time(now)?;
        self.link.receive(index, |from, sent, datagram| {
            let delivered = session.deliver_aged_datagram(from as u64, datagram, now - sent);
            delivered.expect("the transport is external");
        });
        if index < self.peers {
            // Each player changes input every eighth frame, and not all on the same one.
            let input = ((self.ticks + index as u32) / 8) as u16;
            session.push_local_input(index as Player, &input.to_le_bytes())?;
        }
        session.poll_remote_input();
        if let Step::Frame(_) = session.step_frame()? {
            totals.frames += 1;
            for player in 0..self.peers {
                session.frame_input(player as Player, black_box(&mut [0; 2]))?;
            }
        }
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        while let Some(taken) = session.take_datagram(&mut buffer)? {
            totals.bytes += taken.size + IPV4_AND_UDP_HEADERS;
            let datagram = &buffer[..taken.size];
            self.link.send(index, taken.route as usize, now, |out| out.extend(datagram));
        }
        totals.time += began.elapsed();
        Ok(())
    }
}
