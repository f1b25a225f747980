//! Prometheus's text format, served over HTTP.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt::Write as _;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::gateway::{ACCEPT_BACKOFF, GatewayCounts};
use super::recorder::RecordingCounts;
use crate::{Counters, FrameCounts, Gauges, Limit};

const TIMEOUT: Duration = Duration::from_secs(2);
/// One more closes the oldest, so that idle connections can neither keep a scraper waiting nor use
/// up the file descriptors.
const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST_SIZE: usize = 8192;

#[derive(Clone, Copy, Default)]
pub struct Snapshot {
    pub gauges: Gauges,
    pub counters: Counters,
    pub unsent: u64,
    pub recordings: RecordingCounts,
    pub gateway: GatewayCounts,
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
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        // The thread lasts as long as the process.
        let serve = move || runtime.block_on(accept(listener, latest));
        thread::Builder::new().name("metrics".into()).spawn(serve)?;
        Ok(metrics)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Skips the update if a scraper holds the lock, since the next update comes soon.
    pub fn publish(&self, snapshot: Snapshot) {
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = snapshot;
        }
    }
}

async fn accept(listener: tokio::net::TcpListener, latest: Arc<Mutex<Snapshot>>) {
    let mut connections = VecDeque::<JoinHandle<_>>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_BACKOFF).await;
            continue;
        };
        connections.retain(|it| !it.is_finished());
        if connections.len() == MAX_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        // A failure concerns only that scraper.
        let latest = Arc::clone(&latest);
        connections.push_back(tokio::spawn(async move { serve_connection(stream, &latest).await }));
        // Gives it a turn before a burst of connections can make it the oldest.
        tokio::task::yield_now().await;
    }
}

/// Answers one request, and closes the connection.
async fn serve_connection(stream: TcpStream, latest: &Mutex<Snapshot>) -> Result<()> {
    let stream = TokioIo::new(stream);
    let service =
        service_fn(|request| async move { Ok::<_, Infallible>(respond(&request, latest)) });
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .title_case_headers(true)
        .auto_date_header(false)
        .max_buf_size(MAX_REQUEST_SIZE)
        .serve_connection(stream, service);
    Ok(tokio::time::timeout(TIMEOUT, connection).await??)
}

fn respond<B>(request: &Request<B>, latest: &Mutex<Snapshot>) -> Response<String> {
    let (status, body) = if request.method() == Method::GET && request.uri().path() == "/metrics" {
        let snapshot = *latest.lock().unwrap_or_else(PoisonError::into_inner);
        (StatusCode::OK, render(&snapshot))
    } else {
        (StatusCode::NOT_FOUND, "GET /metrics\n".into())
    };
    Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "text/plain; version=0.0.4")
        .body(body)
        .expect("the header is valid")
}

fn render(Snapshot { gauges, counters, unsent, recordings, gateway }: &Snapshot) -> String {
    let mut text = String::new();
    for (name, help, value) in [
        ("rooms", "Rooms that have a member", gauges.rooms as u64),
        ("listed_rooms", "Rooms that searches show", gauges.listed_rooms as u64),
        ("hubs", "Hubs that are running", gauges.hubs.hubs as u64),
        ("hub_seats", "What the hubs hold of --max-seats", gauges.hubs.seats as u64),
        ("hub_memory_bytes", "What the hubs hold of --max-hub-memory", gauges.hubs.memory as u64),
        ("failed_hubs_total", "Hubs that were closed by a bug", counters.failed_hubs),
        ("stand_ins_total", "Late inputs that a stand-in replaced", counters.frames.stand_ins),
        ("refused_logins_total", "Requests refused for their login", counters.refused_logins),
        ("recordings_total", "Matches whose replay and result were saved", recordings.saved),
        ("lost_recordings_total", "Matches that could not be recorded", recordings.lost),
        ("recordings_bytes", "What the recordings hold of --record-limit", recordings.size),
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
        ("gateway_connections", "What is in use of --max-gateway-connections", gateway.connections),
        ("gateway_websockets", "Open WebSockets", gateway.websockets),
        ("gateway_webtransports", "Open WebTransport sessions", gateway.web_transports),
        (
            "gateway_dropped_datagrams_total",
            "Datagrams dropped for slow readers",
            gateway.dropped_datagrams,
        ),
        ("failed_tls_renewals_total", "Unusable TLS files", gateway.failed_tls_renewals),
    ] {
        describe(&mut text, name, help);
        _ = writeln!(text, "framelock_{name} {value}");
    }
    describe(&mut text, "limited_total", "What each limit has refused");
    for (index, (_, limit)) in Limit::ALL.iter().enumerate() {
        let value = counters.limited[index] + gateway.limited[index];
        _ = writeln!(text, "framelock_limited_total{{limit=\"{limit}\"}} {value}");
    }
    render_lateness(&mut text, &counters.frames);
    text
}

fn render_lateness(text: &mut String, frames: &FrameCounts) {
    const NAME: &str = "frame_lateness_seconds";
    let seconds = |micros: u64| (micros as f64 / 1e6).to_string();
    describe(text, NAME, "How long after it was due each hub's frame was closed");
    let bounds = FrameCounts::LATENESS_BOUNDS_US.map(seconds).into_iter().chain(["+Inf".into()]);
    let mut total = 0;
    for (bound, count) in bounds.zip(frames.by_lateness) {
        total += count;
        _ = writeln!(text, "framelock_{NAME}_bucket{{le=\"{bound}\"}} {total}");
    }
    _ = writeln!(text, "framelock_{NAME}_sum {}", seconds(frames.lateness_us));
    _ = writeln!(text, "framelock_{NAME}_count {total}");
}

fn describe(text: &mut String, name: &str, help: &str) {
    let kind = match name.rsplit('_').next() {
        Some("total") => "counter",
        Some("seconds") => "histogram",
        _ => "gauge",
    };
    _ = writeln!(text, "# HELP framelock_{name} {help}.\n# TYPE framelock_{name} {kind}");
}
