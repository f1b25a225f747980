//! `framelock serve`.

use std::net::{Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use framelock_server::driver::{Driver, Listen, Options, RecordOptions, key_file};
use framelock_server::{LoginSecret, Settings};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::gateway::GatewayArgs;
use crate::output::Output;
use crate::outside_relays::RelayArgs;
use crate::secret;
use crate::server_limits::{Limits, size};

const LOGIN_SECRET_VARIABLE: &str = "FRAMELOCK_LOGIN_SECRET";

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The port for rooms, hubs, STUN and the relay, in UDP and as a WebSocket in TCP; `:3478` is every address, IPv4 and IPv6
    #[arg(long, value_name = "ADDRESS", default_value = ":3478")]
    listen: Listen,
    /// Another UDP port for STUN, by which players learn their NAT type [default: any free one]
    #[arg(long, value_name = "PORT")]
    second_port: Option<u16>,
    /// The name or address to print for players [default: this machine's best address]
    #[arg(long, value_name = "HOST", value_parser = host)]
    public_name: Option<String>,
    /// Where the private key is kept; made if missing [default: server.key in $STATE_DIRECTORY or
    /// ~/.local/state/framelock]
    #[arg(long, value_name = "PATH")]
    key_file: Option<PathBuf>,
    /// Serve Prometheus metrics at /metrics on this TCP address, such as 127.0.0.1:9478
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,
    /// Write the replay and the result of each match that this server's hubs run into this directory
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// The most that the directory may hold; beyond it, new matches are not recorded
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "1G", requires = "record")]
    record_limit: usize,
    /// Admit only players who bring a token that is signed with the secret in this file [default:
    /// $FRAMELOCK_LOGIN_SECRET holds it, if that is set]
    #[arg(long, value_name = "PATH")]
    login_secret_file: Option<PathBuf>,
    /// How long running matches may take to finish after the first SIGTERM or Ctrl-C
    #[arg(long, value_name = "SECONDS", default_value_t = 1800)]
    drain_seconds: u32,
    #[command(flatten)]
    relays: RelayArgs,
    #[command(flatten)]
    gateway: GatewayArgs,
    #[command(flatten)]
    limits: Limits,
}

fn host(text: &str) -> Result<String, &'static str> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let is_name = bare.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_".contains(&it));
    let is_host = is_name && !bare.is_empty() || bare.parse::<Ipv6Addr>().is_ok();
    is_host.then(|| bare.into()).ok_or("give a host's name or address, without a port")
}

/// A secret that is set but empty is an error, since the server would be open to all by mistake.
fn login_secret(arguments: &ServeArgs) -> Result<Option<LoginSecret>> {
    let file = arguments.login_secret_file.as_deref();
    let check = |secret: String| {
        LoginSecret::new(secret.as_bytes()).with_context(|| {
            format!(
                "the login secret has {} bytes but needs {}; make one with `openssl rand -hex 32`",
                secret.len(),
                LoginSecret::LEAST_SIZE
            )
        })
    };
    secret::read("login secret", file, LOGIN_SECRET_VARIABLE)?.map(check).transpose()
}

pub fn run(arguments: &ServeArgs, output: &mut Output) -> Result<()> {
    // Before the address is printed, since whoever reads that may send a signal at once.
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    let (outside_relays, relay_updates) = arguments.relays.load()?;
    let options = Options {
        relay_updates,
        listen: arguments.listen,
        public_name: arguments.public_name.clone(),
        gateway: arguments.gateway.options(arguments.listen.port()),
        metrics: arguments.metrics,
        record: (arguments.record.clone()).map(|directory| RecordOptions {
            directory,
            size_limit: arguments.record_limit as u64,
        }),
        drain_time: Duration::from_secs(arguments.drain_seconds.into()),
        settings: Settings {
            login_secret: login_secret(arguments)?,
            second_port: arguments.second_port.unwrap_or(0),
            outside_relays,
            ..arguments.limits.settings()
        },
    };
    let key_file = arguments.key_file.clone().map_or_else(key_file::default_path, Ok)?;
    let is_key_new = !key_file.exists();
    let mut driver = Driver::open(options, key_file::load_or_create(&key_file)?)?;
    if is_key_new {
        driver.warn(&format!(
            "made a new key in {}, so games that have an earlier server_address will refuse this \
             server; to keep that address, give its key with --key-file",
            key_file.display()
        ));
    }
    let json = json!({
        "server_address": driver.server_address(),
        "second_port": driver.second_port(),
        "webtransport_port": driver.web_transport_port(),
    "metrics": driver.metrics_address(),
        "key_file": key_file.to_string_lossy(),
    });
    output.print(&json, &[driver.server_address()])?;
    output.flush()?;
    driver.run(&stop)
}
