//! The time that a relay adds to a datagram's way, over that of the same load sent directly.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use framelock_sim::secs;
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};

use super::member::Member;
use super::process::{Process, Programs};
use crate::table;

pub const MATCHES: u32 = 200;
pub const TICK_RATE: u32 = 60;
pub const PAYLOAD_SIZE: usize = 30;
pub const DURATION: Duration = secs(10);
/// A datagram that has not come this long after the last was sent is lost.
pub const GRACE: Duration = secs(1);

/// A player's socket, its datagram and where that goes.
type Sender = (std::net::UdpSocket, (Vec<u8>, SocketAddr));

pub struct Latencies {
    pub sorted: Vec<Duration>,
    pub lost: usize,
}

impl Latencies {
    pub fn micros_at(&self, percent: usize) -> f64 {
        self.sorted[self.sorted.len() * percent / 100].as_secs_f64() * 1e6
    }
}

pub fn run(programs: &Programs<'_>, coturn: &str) -> Result<()> {
    let direct = play(direct_senders()?)?;
    let row = |name: &str, rooms: &Process, relay: &Process| -> Result<_> {
        let senders = relayed_senders(rooms.address)?;
        let before = relay.cpu_time()?;
        let times = play(senders)?;
        let cpu = (relay.cpu_time()? - before).div_duration_f64(DURATION);
        let added =
            |percent| format!("{:.0}", times.micros_at(percent) - direct.micros_at(percent));
        let memory = format!("{:.1}", relay.resident_bytes()? / 1e6);
        let lost = times.lost.to_string();
        let cpu = format!("{:.0}%", 100.0 * cpu);
        Ok(vec![name.into(), added(50), added(99), lost, cpu, memory])
    };
    let ours = programs.serve(None).and_then(|ours| row("framelock serve", &ours, &ours))?;
    let coturn = programs.coturn(coturn)?;
    let theirs = row("coturn", &programs.serve(Some(coturn.address))?, &coturn)?;
    let title = format!("{MATCHES} relayed matches");
    let heading =
        [&title, "µs added, median", "µs added, 99%", "lost", "CPU, of one core", "resident MB"];
    table::print(&heading, [ours, theirs]);
    let [median, worst] = [50, 99].map(|percent| direct.micros_at(percent));
    println!("Sent directly, a datagram took {median:.0} µs, and {worst:.0} µs at 99%.\n");
    Ok(())
}

fn direct_senders() -> Result<Vec<Sender>> {
    let mut senders = Vec::new();
    for game in 0..MATCHES {
        let host = Member::new(2 * game).socket()?;
        let guest = Member::new(2 * game + 1).socket()?;
        let [to_host, to_guest] = [host.local_addr()?, guest.local_addr()?];
        let payload = vec![0; PAYLOAD_SIZE];
        senders.extend([(host, (payload.clone(), to_guest)), (guest, (payload, to_host))]);
    }
    Ok(senders)
}

fn relayed_senders(server: SocketAddr) -> Result<Vec<Sender>> {
    let mut senders = Vec::new();
    for game in 0..MATCHES {
        for (mut member, peer) in join_by_relay([2 * game, 2 * game + 1].map(Member::new), server)?
        {
            senders.push((member.socket()?, member.wrap(peer, &[0; PAYLOAD_SIZE])?));
        }
    }
    Ok(senders)
}

/// Puts the two in a room. Returns each with the relayed address of the other, to which it has a channel.
pub fn join_by_relay(
    [mut host, mut guest]: [Member; 2],
    server: SocketAddr,
) -> Result<[(Member, SocketAddr); 2]> {
    guest.enter(server, host.host(server)?)?;
    let [to_host, to_guest] = [host.allocate(server)?, guest.allocate(server)?];
    host.bind(to_guest)?;
    guest.bind(to_host)?;
    Ok([(host, to_guest), (guest, to_host)])
}

/// The players take turns at even intervals. It spins, so that no wake-up of its own is measured.
fn play(senders: Vec<Sender>) -> Result<Latencies> {
    let mut poll = Poll::new()?;
    let mut events = Events::with_capacity(256);
    let mut players = vec![];
    for (index, (socket, datagram)) in senders.into_iter().enumerate() {
        socket.set_nonblocking(true)?;
        let mut socket = UdpSocket::from_std(socket);
        poll.registry().register(&mut socket, Token(index), Interest::READABLE)?;
        players.push((socket, datagram));
    }
    let total = 2 * MATCHES * TICK_RATE * DURATION.as_secs() as u32;
    let mut sent = 0;
    let mut times = Vec::with_capacity(total as usize);
    let mut buffer = [0; 1500];
    let start = Instant::now();
    while times.len() < total as usize && start.elapsed() < DURATION + GRACE {
        if sent < total && start.elapsed() >= DURATION * sent / total {
            let (socket, (datagram, to)) = &mut players[(sent % (2 * MATCHES)) as usize];
            let stamp = datagram.len() - PAYLOAD_SIZE;
            datagram[stamp..][..16].copy_from_slice(&start.elapsed().as_nanos().to_le_bytes());
            socket.send_to(datagram, *to)?;
            sent += 1;
        }
        poll.poll(&mut events, Some(Duration::ZERO))?;
        for event in &events {
            while let Ok(size) = players[event.token().0].0.recv(&mut buffer) {
                // Either relay puts a channel's four bytes in front.
                let stamp = buffer[if size > PAYLOAD_SIZE { 4 } else { 0 }..][..16].try_into()?;
                times.push(
                    start.elapsed() - Duration::from_nanos(u128::from_le_bytes(stamp) as u64),
                );
            }
        }
    }
    ensure!(sent == total && !times.is_empty(), "the load could not be kept up");
    times.sort();
    Ok(Latencies { lost: total as usize - times.len(), sorted: times })
}
