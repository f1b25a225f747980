//! The time that the gateway adds to a relayed datagram's way, over that of the same load on UDP.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::internals::gateway::Carrier;
use tokio::runtime::{Builder, Runtime};

use super::connection::Connection;
use super::member::Member;
use super::process::{Process, Programs};
use super::relaying::{
    DURATION, GRACE, Latencies, MATCHES, PAYLOAD_SIZE, TICK_RATE, join_by_relay,
};
use crate::table;

/// The relay puts a channel's four bytes in front of the payload, which starts with the time of its sending.
const STAMP: std::ops::Range<usize> = 4..12;

pub fn run(programs: &Programs<'_>) -> Result<()> {
    let (mut rows, mut udp_median) = (Vec::new(), None);
    for carrier in [None, Some(Carrier::WebSocket), Some(Carrier::WebTransport)] {
        let server = programs.serve(None)?;
        let runtime = Arc::new(Builder::new_current_thread().enable_all().build()?);
        let clients = connect(&runtime, carrier, &server)?;
        let before = server.cpu_time()?;
        let times = runtime.block_on(play(clients))?;
        let cpu = (server.cpu_time()? - before).div_duration_f64(DURATION);
        let median = times.micros_at(50);
        rows.push(vec![
            carrier.map_or("UDP".into(), |it| format!("{it:?}")),
            format!("{median:.0}"),
            format!("{:.0}", median - *udp_median.get_or_insert(median)),
            format!("{:.0}", times.micros_at(99)),
            times.lost.to_string(),
            format!("{:.0}%", 100.0 * cpu),
            format!("{:.1}", server.resident_bytes()? / 1e6),
        ]);
    }
    let title = format!("{} clients", 2 * MATCHES);
    let heading = [
        &title,
        "µs, median",
        "more than UDP",
        "µs, 99%",
        "lost",
        "CPU, of one core",
        "resident MB",
    ];
    table::print(&heading, rows);
    Ok(())
}

/// Each client's connection, and the datagram that the relay passes on to its partner.
fn connect(
    runtime: &Arc<Runtime>,
    carrier: Option<Carrier>,
    server: &Process,
) -> Result<Vec<(Connection, Vec<u8>)>> {
    let mut clients = Vec::new();
    for game in 0..MATCHES {
        let mut pair = [2 * game, 2 * game + 1].map(Member::new);
        for member in &mut pair {
            member.connection =
                Some(Connection::open(runtime, carrier, member.address(), server.address));
        }
        for (mut member, peer) in join_by_relay(pair, server.address)? {
            let (datagram, _) = member.wrap(peer, &[0; PAYLOAD_SIZE])?;
            clients.push((member.connection.context("it was given one")?, datagram));
        }
    }
    Ok(clients)
}

/// The clients take turns at even intervals. It spins, so that no wake-up of its own is measured.
async fn play(clients: Vec<(Connection, Vec<u8>)>) -> Result<Latencies> {
    let (start, (arrivals, arrived)) = (Instant::now(), mpsc::channel());
    let mut senders = Vec::new();
    for (Connection { outgoing, mut incoming, .. }, datagram) in clients {
        let arrivals = arrivals.clone();
        tokio::spawn(async move {
            while let Some(datagram) = incoming.recv().await {
                let sent_at = Duration::from_nanos(u64::from_le_bytes(datagram[STAMP].try_into()?));
                arrivals.send(start.elapsed() - sent_at)?;
            }
            anyhow::Ok(())
        });
        senders.push((outgoing, datagram));
    }
    let total = 2 * MATCHES * TICK_RATE * DURATION.as_secs() as u32;
    let (mut sent, mut times) = (0, Vec::with_capacity(total as usize));
    while times.len() < total as usize && start.elapsed() < DURATION + GRACE {
        while sent < total && start.elapsed() >= DURATION * sent / total {
            let (outgoing, datagram) = &mut senders[(sent % (2 * MATCHES)) as usize];
            datagram[STAMP].copy_from_slice(&(start.elapsed().as_nanos() as u64).to_le_bytes());
            outgoing.send(datagram.clone())?;
            sent += 1;
        }
        tokio::task::yield_now().await;
        times.extend(arrived.try_iter());
    }
    ensure!(sent == total && !times.is_empty(), "the load could not be kept up");
    times.sort();
    Ok(Latencies { lost: total as usize - times.len(), sorted: times })
}
