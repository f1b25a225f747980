//! WebSockets to the servers' gateways, for networks that block UDP.
//!
//! One is opened when a datagram is first sent to its address, and again if it fails. Threads do all that may
//! block: one connects and then writes, and another reads.

mod websocket;

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::ReceiveBuffer;
use crate::common::entropy::Entropy;
use crate::common::units::{MAX_WIRE_SIZE, Micros, Time};
use crate::driver::platform::os::Sleeper;
use crate::format::wire::Route;
use crate::format::wire::gateway::Carrier;
use crate::net::discovery::server_list::{GatewayUrl, ServerList};
use crate::net::endpoint::DatagramQueue;
use websocket::Frame;

/// A datagram that has waited this long has been overtaken by its repeats, so it is dropped.
const STALE_AFTER: Micros = Micros::from_ms(250);
/// A connection that is sent to but silent for this long is given up, since TCP would take minutes to.
const SILENCE_LIMIT: Duration = Duration::from_secs(4);
/// One that is not sent to for this long is closed. A room's keepalives come more often.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
const RECONNECT_GAP: Duration = Duration::from_millis(500);
/// How long a session that is dropped waits for its last datagrams to be written.
const LINGER: Duration = Duration::from_millis(100);
const QUEUED_DATAGRAMS: usize = 128;

struct State {
    outgoing: DatagramQueue,
    incoming: DatagramQueue,
    /// The threads that are connecting or connected.
    threads: usize,
    opened_at: Option<Instant>,
    /// The first connection to get through, and no other, is used.
    is_connected: bool,
    /// Since when it has been sent to, and has said nothing.
    unanswered_since: Option<Instant>,
    is_closed: bool,
}

struct Gateway {
    state: Mutex<State>,
    changed: Condvar,
    origin: Instant,
    sleeper: Arc<Sleeper>,
}

/// One for each server of the config.
#[derive(Default)]
pub struct Gateways(Vec<(Vec<GatewayUrl>, OnceLock<Arc<Gateway>>)>);

impl Gateways {
    pub fn new(list: &ServerList) -> Self {
        let servers = list.servers.iter().filter(|_| list.uses_gateway);
        Self(servers.map(|server| (server.gateway_urls(false), OnceLock::new())).collect())
    }

    /// It never blocks, and what cannot be sent is lost.
    pub fn send(&self, server: usize, datagram: &[u8], sleeper: &Arc<Sleeper>) {
        let Some((urls, gateway)) = self.0.get(server) else { return };
        let gateway = gateway.get_or_init(|| Arc::new(Gateway::new(sleeper.clone())));
        let mut state = gateway.state.lock();
        let (now, route) = (gateway.now(), Route::Udp(Carrier::WebSocket.server_address(server)));
        state.outgoing.drop_older_than(now - STALE_AFTER);
        state.outgoing.push(now, route, datagram);
        if state.threads == 0 && state.opened_at.is_none_or(|at| at.elapsed() >= RECONNECT_GAP) {
            state.opened_at = Some(Instant::now());
            for url in urls {
                let gateway = gateway.clone();
                let url = url.clone();
                state.threads += usize::from(spawn(move || gateway.run(&url, route)).is_ok());
            }
        }
        gateway.changed.notify_all();
    }

    /// `handle` may send.
    pub fn receive(&self, buffer: &mut ReceiveBuffer, mut handle: impl FnMut(SocketAddr, &[u8])) {
        for gateway in self.0.iter().filter_map(|(_, gateway)| gateway.get()) {
            for _ in 0..QUEUED_DATAGRAMS {
                let next = gateway.state.lock().incoming.pop(Time::default(), buffer);
                let Some((Route::Udp(from), size)) = next else { break };
                handle(from, &buffer[..size]);
            }
        }
    }
}

impl Drop for Gateways {
    fn drop(&mut self) {
        for gateway in self.0.iter().filter_map(|(_, gateway)| gateway.get()) {
            let mut state = gateway.state.lock();
            state.is_closed = true;
            gateway.changed.notify_all();
            gateway.changed.wait_while_for(&mut state, |state| state.is_connected, LINGER);
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<thread::JoinHandle<()>> {
    crate::driver::platform::system::spawn_named("framelock-ws", Box::new(work))
}

impl Gateway {
    fn new(sleeper: Arc<Sleeper>) -> Self {
        let queue = || DatagramQueue::new(QUEUED_DATAGRAMS, QUEUED_DATAGRAMS / 2 * MAX_WIRE_SIZE);
        let state = State {
            outgoing: queue(),
            incoming: queue(),
            threads: 0,
            opened_at: None,
            is_connected: false,
            unanswered_since: None,
            is_closed: false,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), origin: Instant::now(), sleeper }
    }

    fn now(&self) -> Time {
        Time::default() + Micros::from(self.origin.elapsed())
    }

    /// Connects, and carries datagrams until the connection fails or is no longer needed.
    fn run(self: Arc<Self>, url: &GatewayUrl, route: Route) {
        let connected =
            crate::driver::session::random().map_err(io::Error::other).and_then(|seed| {
                let mut entropy = Entropy::new(seed);
                let reader = websocket::connect(url, SILENCE_LIMIT, &mut entropy)?;
                Ok((reader.get_ref().try_clone()?, reader, entropy))
            });
        let mut state = self.state.lock();
        if let Ok((stream, reader, entropy)) = connected
            && !std::mem::replace(&mut state.is_connected, true)
        {
            state.unanswered_since = None;
            let gateway = self.clone();
            if let Ok(reading) = spawn(move || gateway.read(reader, route)) {
                let _ = self.write(&mut state, &stream, entropy);
                MutexGuard::unlocked(&mut state, || {
                    let _ = stream.shutdown(Shutdown::Both);
                    let _ = reading.join();
                });
            }
            state.is_connected = false;
        }
        state.threads -= 1;
        self.changed.notify_all();
    }

    fn write(
        &self,
        state: &mut MutexGuard<'_, State>,
        mut stream: &TcpStream,
        mut entropy: Entropy,
    ) -> io::Result<()> {
        let (mut datagram, mut frame) = ([0; MAX_WIRE_SIZE], [0; _]);
        // What has waited for the connection is the newest that there is.
        let mut is_first = true;
        loop {
            if !std::mem::take(&mut is_first) {
                state.outgoing.drop_older_than(self.now() - STALE_AFTER);
            }
            let Some((_, size)) = state.outgoing.pop(self.now(), &mut datagram) else {
                if state.is_closed || self.changed.wait_for(state, IDLE_LIMIT).timed_out() {
                    return Ok(());
                }
                continue;
            };
            if state.unanswered_since.get_or_insert_with(Instant::now).elapsed() > SILENCE_LIMIT {
                return Err(io::ErrorKind::TimedOut.into());
            }
            let frame = websocket::binary_frame(&datagram[..size], entropy.bytes(), &mut frame);
            MutexGuard::unlocked(state, || stream.write_all(frame))?;
        }
    }

    fn read(&self, mut reader: BufReader<TcpStream>, route: Route) {
        let mut datagram = [0; MAX_WIRE_SIZE];
        while let Ok(frame) = websocket::read_frame(&mut reader, &mut datagram) {
            if let Frame::Binary(size) = frame {
                let mut state = self.state.lock();
                state.unanswered_since = None;
                state.incoming.push(Time::LONG_AGO, route, &datagram[..size]);
                drop(state);
                self.sleeper.wake();
            }
        }
        // The next write then fails, and the one after that connects again.
        let _ = reader.get_ref().shutdown(Shutdown::Both);
    }
}
