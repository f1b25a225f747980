//! A [`Server`] on real sockets. One thread carries every datagram, and whatever could keep it
//! waiting (the log, metrics and TCP) has a thread of its own.

mod clock;
pub mod key_file;
mod log;
mod metrics;
mod ports;
mod public_host;
mod tcp;

use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;

use self::clock::Clock;
use self::log::Log;
use self::metrics::Metrics;
pub use self::ports::Listen;
use self::ports::Ports;
use crate::{OutsideRelays, Server, Settings};

/// Each run of the timers does bounded work, so they run often enough to keep up under load.
const TIMER_INTERVAL: Duration = Duration::from_millis(100);

/// Where and how to serve.
pub struct Options {
    /// The main port.
    pub listen: Listen,
    /// The host's name or address for players, in place of the machine's best address.
    pub public_name: Option<String>,
    /// Where to serve Prometheus metrics.
    pub metrics: Option<SocketAddr>,
    /// The server's settings. A `second_port` of 0 means any free port.
    pub settings: Settings,
    /// Brings outside relays to replace those in the settings, or the reason why it could not.
    pub relay_updates: Option<Receiver<Result<OutsideRelays>>>,
}

/// A server whose ports are open.
pub struct Driver {
    server: Server,
    ports: Ports,
    log: Log,
    metrics: Option<Metrics>,
    public_host: String,
    relay_updates: Option<Receiver<Result<OutsideRelays>>>,
}

impl Driver {
    /// Binds the ports. Datagrams queue up until `run` is called.
    pub fn open(options: Options, private_key: [u8; 32]) -> Result<Self> {
        let Options { listen, public_name, metrics, mut settings, relay_updates } = options;
        let ports = Ports::bind(listen, settings.second_port)?;
        let metrics = metrics.map(Metrics::serve).transpose()?;
        let address = ports.address();
        let mut log = Log::start()?;
        settings.second_port = ports.second_port();
        log.write_line(format!("listening udp={address} second-port={}", settings.second_port));
        match TcpListener::bind(address) {
            Ok(listener) => tcp::accept_and_close(listener)?,
            Err(error) => log.write_line(format!(
                "warning: cannot listen on TCP {address} ({error}), so players whose network \
                 blocks UDP will be told that the server is down"
            )),
        }
        let public_host = public_host::host(public_name, address.ip(), &mut log);
        let server = Server::new(settings, private_key, random_bytes()?);
        Ok(Self { server, ports, log, metrics, public_host, relay_updates })
    }

    /// What a game sets as its `server_address`.
    pub fn server_address(&self) -> String {
        let port = self.ports.address().port();
        format!("{}:{port}#{}", self.public_host, HEXLOWER.encode(&self.server.public_key()))
    }

    /// The port that answers only STUN.
    pub fn second_port(&self) -> u16 {
        self.ports.second_port()
    }

    /// Where the metrics are, with the real port.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics.as_ref().map(Metrics::address)
    }

    /// Puts a warning in the log.
    pub fn warn(&mut self, warning: &str) {
        self.log.write_line(format!("warning: {warning}"));
    }

    /// Serves until `stop` is set.
    pub fn run(mut self, stop: &AtomicBool) -> Result<()> {
        let mut clock = Clock::start();
        let mut timers_at = clock.now();
        while !stop.load(Ordering::Relaxed) {
            let now = clock.now();
            if now >= timers_at {
                timers_at = now + TIMER_INTERVAL;
                self.run_timers(now);
                clock.catch_up();
            }
            self.ports
                .serve(&mut self.server, &clock, TIMER_INTERVAL)
                .context("a socket failed")?;
            while let Some(event) = self.server.poll_event() {
                self.log.record(event);
            }
        }
        self.log.write_line("stopped".into());
        Ok(())
    }

    fn run_timers(&mut self, now: Duration) {
        match self.relay_updates.as_ref().and_then(|it| it.try_recv().ok()) {
            Some(Ok(relays)) => {
                self.server.replace_outside_relays(relays);
                self.log.write_line("relay-credentials-renewed".into());
            }
            Some(Err(error)) => self.warn(&format!("{error:#}; the last credentials stay in use")),
            None => {}
        }
        self.server.run_timers(now);
        self.ports.run_timers(now);
        self.log.run_timers(now);
        if let Some(metrics) = &self.metrics {
            metrics.publish(&self.server, self.ports.unsent());
        }
    }
}

fn random_bytes() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).or_else(|error| anyhow::bail!("no random numbers: {error}"))?;
    Ok(bytes)
}
