//! A [`Server`] on real sockets. One thread receives every datagram, others run the hubs, and whatever could
//! keep them waiting (the log, metrics, recordings and the gateway's connections) has threads of its own.

mod clock;
mod dispatcher;
mod gateway;
mod hub_threads;
pub mod key_file;
mod log;
mod metrics;
mod outbox;
mod ports;
mod public_host;
mod recorder;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;
use framelock::internals::ReceiveBatch;
use framelock::internals::gateway::Carrier;

use self::dispatcher::Dispatcher;
use self::gateway::Gateway;
pub use self::gateway::{GatewayOptions, TlsFiles, TrustedProxy, WebTransportPort};
use self::hub_threads::HubThreads;
use self::log::Log;
use self::metrics::{Metrics, Snapshot};
pub use self::ports::Listen;
use self::ports::Ports;
pub use self::recorder::RecordOptions;
use self::recorder::Recorder;
use crate::{OutsideRelays, Port, Server, Settings};

/// Each run of the timers does bounded work, so they run often enough to keep up under load.
const TIMER_INTERVAL: Duration = Duration::from_millis(100);
/// While hubs are being sent input, the socket is read no more often than this. Waking costs more than a
/// datagram does.
const BATCH_INTERVAL: Duration = Duration::from_micros(300);
/// How long hubs that have been stopped may take to say goodbye.
const GOODBYE_TIME: Duration = Duration::from_millis(500);

/// Where and how to serve.
pub struct Options {
    /// The main port.
    pub listen: Listen,
    /// The host's name or address for players, in place of the machine's best address.
    pub public_name: Option<String>,
    /// How players without UDP get in.
    pub gateway: GatewayOptions,
    /// Where to serve Prometheus metrics.
    pub metrics: Option<SocketAddr>,
    /// The server's settings. A `second_port` of 0 means any free port.
    pub settings: Settings,
    /// Brings outside relays to replace those in the settings, or the reason why it could not.
    pub relay_updates: Option<Receiver<Result<OutsideRelays>>>,
    /// Where to keep the replays and results of the hubs' matches.
    pub record: Option<RecordOptions>,
    /// How long running matches may take to finish, once the server has been asked to stop.
    pub drain_time: Duration,
}

#[derive(Clone, Copy)]
enum Stage {
    Serving,
    /// No match starts, and those that are on have until then.
    Draining(Instant),
    /// The hubs have until then to say goodbye.
    Stopping(Instant),
}

/// A server whose ports are open.
pub struct Driver {
    dispatcher: Dispatcher,
    ports: Ports,
    gateway: Gateway,
    log: Log,
    metrics: Option<Metrics>,
    recorder: Option<Recorder>,
    public_host: String,
    relay_updates: Option<Receiver<Result<OutsideRelays>>>,
    drain_time: Duration,
    stage: Stage,
}

impl Driver {
    /// Binds the ports. Datagrams queue up until `run` is called.
    pub fn open(options: Options, private_key: [u8; 32]) -> Result<Self> {
        let Options {
            listen,
            public_name,
            gateway,
            metrics,
            mut settings,
            relay_updates,
            record,
            drain_time,
        } = options;
        let (ports, listener) = Ports::bind(listen, settings.second_port)?;
        let metrics = metrics.map(Metrics::serve).transpose()?;
        let address = ports.address();
        let mut log = Log::start()?;
        settings.second_port = ports.second_port();
        log.write_line(format!("listening udp={address} second-port={}", settings.second_port));
        if let Err(error) = &listener {
            log.write_line(format!(
                "warning: cannot listen on TCP {address} ({error}), so browsers, and players whose \
                 network blocks UDP, cannot get in on this port"
            ));
        }
        let public_host = public_host::host(public_name, address.ip(), &mut log);
        let gateway =
            Gateway::open(gateway, &settings, (address, listener.ok()), &public_host, &mut log)?;
        let checks_logins = settings.login_secret.is_some();
        let recorder = record.map(|options| Recorder::start(options, checks_logins)).transpose()?;
        let server = Server::new(settings, private_key, random_bytes()?);
        let outboxes = ports.outboxes(gateway.clients());
        let hubs = HubThreads::start(&outboxes[0], recorder.as_ref().map(Recorder::handle))?;
        Ok(Self {
            dispatcher: Dispatcher::new(server, hubs, outboxes),
            ports,
            gateway,
            log,
            metrics,
            recorder,
            public_host,
            relay_updates,
            drain_time,
            stage: Stage::Serving,
        })
    }

    /// What a game sets as its `server_address`.
    pub fn server_address(&self) -> String {
        let (port, key) = (self.ports.address().port(), self.dispatcher.server.public_key());
        let main = format!("{}:{port}#{}", self.public_host, HEXLOWER.encode(&key));
        [&[main], self.gateway.urls()].concat().join(";")
    }

    /// The UDP port for WebTransport, unless that is off.
    pub fn web_transport_port(&self) -> Option<u16> {
        self.gateway.web_transport_port()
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

    /// Serves until it has been asked to stop. The first time that `stop` is set, it clears it and lets running matches
    /// finish. The second time it breaks them off.
    pub fn run(mut self, stop: &AtomicBool) -> Result<()> {
        let (mut batch, mut timers_at) = (ReceiveBatch::default(), Instant::now());
        while self.goes_on(stop.swap(false, Ordering::Relaxed)) {
            if Instant::now() >= timers_at {
                timers_at = Instant::now() + TIMER_INTERVAL;
                self.run_timers();
            }
            self.serve(&mut batch).context("a socket failed")?;
            while let Some(event) = self.dispatcher.server.poll_event() {
                self.log.record(event);
            }
        }
        self.dispatcher.hubs.exit();
        self.gateway.close();
        self.gateway.run_timers(&mut self.log);
        for line in self.recorder.take().map(Recorder::finish).unwrap_or_default() {
            self.log.write_line(line);
        }
        self.log.write_line("stopped".into());
        Ok(())
    }

    /// Waits for datagrams, and handles one batch from each socket and from the gateway, so that a flood
    /// starves neither the others nor the timers.
    fn serve(&mut self, batch: &mut ReceiveBatch) -> std::io::Result<()> {
        let (ready, is_gateway_ready) = self.ports.wait(&self.gateway.inbox, TIMER_INTERVAL)?;
        let (woke_at, mut has_more, mut feeds_hubs) = (Instant::now(), false, false);
        for port in ready {
            has_more |= batch.receive(self.ports.socket(port));
            // Only a forger sends from an address that stands for a client of the gateway.
            for (received, datagram) in
                batch.datagrams().filter(|(it, _)| Carrier::of(it.from).is_none())
            {
                feeds_hubs |=
                    self.dispatcher.handle_datagram(port, (received.from, received.to), datagram);
            }
        }
        if is_gateway_ready {
            has_more |= self.gateway.inbox.receive(|from, datagram| {
                feeds_hubs |= self.dispatcher.handle_datagram(Port::Main, (from, None), datagram);
            });
        }
        self.dispatcher.flush();
        if feeds_hubs && !has_more {
            thread::sleep(BATCH_INTERVAL.saturating_sub(woke_at.elapsed()));
        }
        Ok(())
    }

    /// Moves on to the stage that is due, and says whether to go on serving.
    fn goes_on(&mut self, is_asked_to_stop: bool) -> bool {
        if !is_asked_to_stop && matches!(self.stage, Stage::Serving) {
            return true;
        }
        let (now, hubs) = (Instant::now(), self.dispatcher.server.gauges().hubs.hubs);
        match self.stage {
            _ if hubs == 0 => return false,
            Stage::Serving => {
                self.stage = Stage::Draining(now + self.drain_time);
                self.dispatcher.server.drain();
                self.dispatcher.hubs.drain();
                let seconds = self.drain_time.as_secs();
                self.log.write_line(format!("draining hubs={hubs} seconds={seconds}"));
            }
            Stage::Draining(until) if now >= until || is_asked_to_stop => {
                self.stage = Stage::Stopping(now + GOODBYE_TIME);
                self.dispatcher.hubs.stop();
                self.log.write_line(format!("breaking-off hubs={hubs}"));
            }
            Stage::Draining(_) => {}
            Stage::Stopping(until) => return now < until,
        }
        true
    }

    fn run_timers(&mut self) {
        match self.relay_updates.as_ref().and_then(|it| it.try_recv().ok()) {
            Some(Ok(relays)) => {
                self.dispatcher.server.replace_outside_relays(relays);
                self.log.write_line("relay-credentials-renewed".into());
            }
            Some(Err(error)) => self.warn(&format!("{error:#}; the last credentials stay in use")),
            None => {}
        }
        let now = self.dispatcher.clock.now();
        self.dispatcher.run_timers(now);
        self.gateway.run_timers(&mut self.log);
        self.log.run_timers(now);
        for line in self.recorder.iter().flat_map(Recorder::take_log_lines) {
            self.log.write_line(line);
        }
        if let Some(metrics) = &self.metrics {
            metrics.publish(Snapshot {
                gauges: self.dispatcher.server.gauges(),
                counters: self.dispatcher.server.counters(),
                unsent: self.dispatcher.unsent(),
                gateway: self.gateway.counts(),
                recordings: self.recorder.as_ref().map(Recorder::counts).unwrap_or_default(),
            });
        }
    }
}

fn random_bytes() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).or_else(|error| anyhow::bail!("no random numbers: {error}"))?;
    Ok(bytes)
}
