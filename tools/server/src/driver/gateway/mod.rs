//! The gateway carries datagrams over WebSockets and WebTransport, for browsers and for networks that block UDP.
//!
//! Its connections run on threads of their own. To the rest of the server, each is a client at an address that
//! [`Carrier::client_address`](framelock::internals::gateway::Carrier::client_address) makes.

mod admission;
mod certificate;
mod clients;
mod inbox;
mod open_files;
mod options;
mod proxies;
mod self_signed;
mod send_queue;
mod tcp;
mod tls;
mod web_transport;
mod websocket;

use std::net::{SocketAddr, TcpListener};
use std::num::NonZero;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::runtime::Runtime;

use self::admission::Admission;
pub use self::clients::Clients;
pub use self::inbox::Inbox;
pub use self::options::{GatewayOptions, TlsFiles, WebTransportPort};
pub use self::proxies::TrustedProxy;
use self::tcp::Acceptor;
pub use self::tcp::{ACCEPT_BACKOFF, listen};
use self::tls::Tls;
use self::web_transport::WebTransport;
use super::log::Log;
use crate::{Limit, Settings};

/// From a connection's first packet until it carries datagrams.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// A member of a room sends at least every ten seconds.
const IDLE_TIME: Duration = Duration::from_secs(60);
/// How long a server that stops waits for its last datagrams to be written.
const LINGER: Duration = Duration::from_millis(250);
/// As many as a session accepts in its `server_address`.
const MAX_URLS: usize = 8;
const MAX_THREADS: usize = 8;

/// For the metrics.
#[derive(Clone, Copy, Default)]
pub struct GatewayCounts {
    /// Those that count against the limits, which includes those in their handshake.
    pub connections: u64,
    pub websockets: u64,
    pub web_transports: u64,
    pub dropped_datagrams: u64,
    pub failed_tls_renewals: u64,
    pub limited: [u64; Limit::ALL.len()],
}

pub struct Gateway {
    pub inbox: Inbox,
    admission: Arc<Admission>,
    clients: Arc<Clients>,
    tls: Option<Tls>,
    web_transport: Option<Arc<WebTransport>>,
    urls: Vec<String>,
    log_lines: mpsc::Receiver<String>,
    _runtime: Runtime,
}

impl Gateway {
    /// `main` is the main port's address, with its TCP listener if that could be had.
    pub fn open(
        options: GatewayOptions,
        settings: &Settings,
        (main, main_listener): (SocketAddr, Option<TcpListener>),
        public_host: &str,
        log: &mut Log,
    ) -> Result<Self> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores.min(MAX_THREADS))
            .thread_name("gateway")
            .enable_all()
            .build()?;
        let entered = runtime.enter();
        let (logger, log_lines) = mpsc::channel();
        let tls = options.tls.map(|files| Tls::load(files, logger.clone())).transpose()?;

        let (mut listeners, mut urls) = (Vec::from_iter(main_listener), Vec::new());
        for port in options.ports {
            let address = SocketAddr::new(main.ip(), port);
            let listener = listen(address).with_context(|| {
                format!("cannot listen on TCP {address}; choose another --gateway-port")
            })?;
            let port = listener.local_addr()?.port();
            urls.push(format!("ws://{public_host}:{port}"));
            urls.extend(tls.is_some().then(|| format!("wss://{public_host}:{port}")));
            listeners.push(listener);
        }
        urls.extend(options.public_urls);
        ensure!(
            urls.len() <= MAX_URLS,
            "a server_address holds at most {MAX_URLS} URLs; give fewer of --gateway-port and --gateway-url"
        );

        let max_connections = open_files::make_room_for(settings.max_gateway_connections, log);
        let admission = Arc::new(Admission::new(settings, max_connections));
        let (inbox, sender) = Inbox::new()?;
        let [low, high, ..] = super::random_bytes()?;
        let clients = Arc::new(Clients::new(sender, u16::from_le_bytes([low, high])));
        let web_transport = WebTransport::bind(options.web_transport, main, log)?.map(Arc::new);
        if let Some(it) = &web_transport {
            tokio::spawn(Arc::clone(it).accept(Arc::clone(&admission), Arc::clone(&clients)));
            tokio::spawn(Arc::clone(it).rotate_certificate(logger));
        }
        let acceptor = Arc::new(Acceptor::new(
            Arc::clone(&admission),
            Arc::clone(&clients),
            options.trusted_proxies,
            tls.as_ref().map(Tls::acceptor),
            web_transport.clone(),
        ));
        let mut ports = Vec::new();
        for listener in listeners {
            ports.push(listener.local_addr()?.port().to_string());
            tokio::spawn(
                Arc::clone(&acceptor).accept(tokio::net::TcpListener::from_std(listener)?),
            );
        }
        log.write_line(format!(
            "gateway tcp-ports={} tls={} webtransport-port={}",
            ports.join(","),
            if tls.is_some() { "on" } else { "off" },
            web_transport.as_ref().map_or("off".into(), |it| it.port().to_string()),
        ));
        drop(entered);
        Ok(Self {
            inbox,
            admission,
            clients,
            tls,
            web_transport,
            urls,
            log_lines,
            _runtime: runtime,
        })
    }

    pub fn clients(&self) -> &Arc<Clients> {
        &self.clients
    }

    /// Where else than on the main port it takes WebSockets.
    pub fn urls(&self) -> &[String] {
        &self.urls
    }

    pub fn web_transport_port(&self) -> Option<u16> {
        self.web_transport.as_ref().map(|it| it.port())
    }

    pub fn run_timers(&self, log: &mut Log) {
        for event in self.admission.run_timers() {
            log.record(event);
        }
        for line in self.log_lines.try_iter() {
            log.write_line(line);
        }
    }

    pub fn counts(&self) -> GatewayCounts {
        let (websockets, web_transports) = self.clients.count();
        let (connections, limited) = self.admission.counts();
        GatewayCounts {
            connections,
            websockets,
            web_transports,
            dropped_datagrams: self.clients.dropped_datagrams(),
            failed_tls_renewals: self.tls.as_ref().map_or(0, Tls::failed_renewals),
            limited,
        }
    }

    /// Sends what is queued, such as the hubs' goodbyes, and closes every connection.
    pub fn close(&self) {
        self.clients.close_all(LINGER);
    }
}
