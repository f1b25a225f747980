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

use super::tcp::ACCEPT_BACKOFF;
use crate::{Counters, Gauges, Limit, Server};

const TIMEOUT: Duration = Duration::from_secs(2);
/// One more closes the oldest, so that idle connections can neither keep a scraper waiting nor use
/// up the file descriptors.
const MAX_CONNECTIONS: usize = 64;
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
    pub fn publish(&self, server: &Server, unsent: u64) {
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = Snapshot { gauges: server.gauges(), counters: server.counters(), unsent };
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
