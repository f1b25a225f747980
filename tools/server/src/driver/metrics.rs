//! Prometheus's text format, over as little HTTP as a scraper needs.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::tcp;
use crate::{Counters, Gauges, Limit, Server};

/// Scrapers are answered one at a time, so none may take long.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REQUEST_SIZE: usize = 8192;

#[derive(Clone, Copy, Default)]
struct Snapshot {
    gauges: Gauges,
    counters: Counters,
    unsent: u64,
}

pub struct Metrics {
    address: SocketAddr,
    latest: Arc<Mutex<Snapshot>>,
}

impl Metrics {
    pub fn serve(address: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot serve metrics on {address}; change --metrics"))?;
        let metrics = Self { address: listener.local_addr()?, latest: Arc::default() };
        let latest = Arc::clone(&metrics.latest);
        tcp::accept_in_thread("metrics", listener, move |stream| _ = answer(stream, &latest))?;
        Ok(metrics)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// It never waits for a scraper, since the next call comes soon.
    pub fn publish(&self, server: &Server, unsent: u64) {
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = Snapshot { gauges: server.gauges(), counters: server.counters(), unsent };
        }
    }
}

fn answer(mut stream: TcpStream, latest: &Mutex<Snapshot>) -> io::Result<()> {
    let request = read_request(&mut stream)?;
    let snapshot = *latest.lock().unwrap_or_else(PoisonError::into_inner);
    let mut words = request.split(|byte| b" ?".contains(byte));
    let (status, body) = match (words.next(), words.next()) {
        (Some(b"GET"), Some(b"/metrics")) => ("200 OK", render(&snapshot)),
        _ => ("404 Not Found", "GET /metrics\n".into()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.set_write_timeout(Some(TIMEOUT))?;
    stream.write_all((head + &body).as_bytes())
}

/// All of its head, since closing with some unread would reset the connection.
fn read_request(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut request = Vec::new();
    let mut piece = [0; 1024];
    let start = Instant::now();
    while !request.windows(4).any(|end| end == b"\r\n\r\n") {
        // A timeout of zero is an error, which ends the wait.
        stream.set_read_timeout(Some(TIMEOUT.saturating_sub(start.elapsed())))?;
        let size = stream.read(&mut piece)?;
        if size == 0 || request.len() > MAX_REQUEST_SIZE {
            return Err(ErrorKind::InvalidData.into());
        }
        request.extend(&piece[..size]);
    }
    Ok(request)
}

fn render(Snapshot { gauges, counters, unsent }: &Snapshot) -> String {
    let mut text = String::new();
    for (name, help, value) in [
        ("rooms", "Rooms that have a member", gauges.rooms as u64),
        ("members", "Hosts and guests", gauges.members as u64),
        ("sessions", "Members, and sessions that asked lately", gauges.connections as u64),
        ("allocations", "Allocations of the server's own relay", gauges.allocations as u64),
        ("datagrams_total", "Datagrams received", counters.datagrams),
        ("unsent_datagrams_total", "Datagrams that the system would not send", *unsent),
        ("handshakes_total", "Conversations begun", counters.handshakes),
        ("rooms_opened_total", "Rooms opened", counters.rooms_opened),
        ("wrong_codes_total", "Wrong guesses at a code", counters.wrong_codes),
        ("stun_answers_total", "Answers to STUN Binding requests", counters.stun_answers),
        ("relayed_datagrams_total", "Datagrams relayed", counters.relayed_datagrams),
        ("relayed_bytes_total", "UDP payload that the relay sent", counters.relayed_bytes),
        ("forbidden_peers_total", "Requests to relay elsewhere", counters.forbidden_peers),
    ] {
        describe(&mut text, name, help);
        _ = writeln!(text, "framelock_{name} {value}");
    }
    describe(&mut text, "limited_total", "What each limit has refused");
    for ((_, limit), value) in Limit::ALL.iter().zip(counters.limited) {
        _ = writeln!(text, "framelock_limited_total{{limit=\"{limit}\"}} {value}");
    }
    text
}

fn describe(text: &mut String, name: &str, help: &str) {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    _ = writeln!(text, "# HELP framelock_{name} {help}.\n# TYPE framelock_{name} {kind}");
}
