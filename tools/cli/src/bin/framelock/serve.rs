//! `framelock serve`.

use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use framelock_server::driver::{Driver, Listen, Options, key_file};
use framelock_server::{OutsideRelays, Rate, Settings};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::Output;

const SECRET_VARIABLE: &str = "FRAMELOCK_TURN_SECRET";

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The UDP port for rooms, STUN and the relay; `:3478` is every address, IPv4 and IPv6
    #[arg(long, value_name = "ADDRESS", default_value = ":3478")]
    listen: Listen,
    /// Another UDP port for STUN, by which players learn their NAT's kind [default: any free one]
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
    /// Relay through this TURN server and not through this one; may be repeated
    #[arg(long, value_name = "HOST:PORT")]
    turn: Vec<String>,
    /// A file with those servers' static-auth-secret [default: $FRAMELOCK_TURN_SECRET holds it]
    #[arg(long, value_name = "PATH", requires = "turn")]
    turn_secret_file: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits (a caller is an IPv4 address or an IPv6 /64)")]
struct Limits {
    /// Rooms in all
    #[arg(long, value_name = "N", value_parser = count(), default_value_t = defaults().max_rooms)]
    max_rooms: usize,
    /// Sessions in all that are in a room or ask about one
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().max_connections)]
    max_sessions: usize,
    /// A caller's rooms
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().rooms_per_caller)]
    rooms_per_caller: usize,
    /// A caller's sessions
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().connections_per_caller)]
    sessions_per_caller: usize,
    /// A caller's wrong codes in a minute
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().guesses.per_minute as usize)]
    guesses_per_minute: usize,
    /// A caller's handshakes in a second
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().handshakes))]
    handshakes_per_second: usize,
    /// Signals in a second, such as handshakes, that a caller sends to other members
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().signals))]
    notices_per_second: usize,
    /// STUN answers to a caller in a second
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().stun_answers))]
    stun_answers_per_second: usize,
    /// TURN answers in a second to a caller's addresses that have no allocation
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().turn_challenges))]
    turn_challenges_per_second: usize,
    /// Bytes in a second that a caller may send through the relay
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().relayed_bytes))]
    relayed_bytes_per_second: usize,
}

fn defaults() -> Settings {
    Settings::default()
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000_000)
}

fn per_second(rate: Rate) -> usize {
    rate.per_minute as usize / 60
}

impl Limits {
    fn settings(&self) -> Settings {
        // The burst keeps its proportion to the rate.
        let each_minute = |defaults: Rate, count: u64| {
            let burst = u128::from(defaults.burst) * u128::from(count);
            Rate { burst: burst.div_ceil(defaults.per_minute.into()) as u64, per_minute: count }
        };
        let each_second = |defaults, count: usize| each_minute(defaults, 60 * count as u64);
        let defaults = defaults();
        Settings {
            max_rooms: self.max_rooms,
            max_connections: self.max_sessions,
            rooms_per_caller: self.rooms_per_caller,
            connections_per_caller: self.sessions_per_caller,
            guesses: each_minute(defaults.guesses, self.guesses_per_minute as u64),
            handshakes: each_second(defaults.handshakes, self.handshakes_per_second),
            signals: each_second(defaults.signals, self.notices_per_second),
            stun_answers: each_second(defaults.stun_answers, self.stun_answers_per_second),
            turn_challenges: each_second(defaults.turn_challenges, self.turn_challenges_per_second),
            relayed_bytes: each_second(defaults.relayed_bytes, self.relayed_bytes_per_second),
            ..defaults
        }
    }
}

fn host(text: &str) -> Result<String, &'static str> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let is_name = bare.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_".contains(&it));
    let is_host = is_name && !bare.is_empty() || bare.parse::<Ipv6Addr>().is_ok();
    is_host.then(|| bare.into()).ok_or("give a host's name or address, without a port")
}

pub fn run(arguments: &ServeArgs, output: &mut Output) -> Result<()> {
    // Before the address is printed, since whoever reads that may send a signal at once.
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    let options = Options {
        listen: arguments.listen,
        public_name: arguments.public_name.clone(),
        metrics: arguments.metrics,
        settings: Settings {
            second_port: arguments.second_port.unwrap_or(0),
            outside_relays: outside_relays(arguments)?,
            ..arguments.limits.settings()
        },
    };
    let key_file = arguments.key_file.clone().map_or_else(key_file::default_path, Ok)?;
    let driver = Driver::open(options, key_file::load_or_create(&key_file)?)?;
    let json = json!({
        "server_address": driver.server_address(),
        "second_port": driver.second_port(),
        "metrics": driver.metrics_address(),
        "key_file": key_file.to_string_lossy(),
    });
    output.print(&json, &[driver.server_address()])?;
    output.flush()?;
    driver.run(&stop)
}

fn outside_relays(arguments: &ServeArgs) -> Result<Option<OutsideRelays>> {
    if arguments.turn.is_empty() {
        return Ok(None);
    }
    let secret = match &arguments.turn_secret_file {
        Some(path) => read_text(path)
            .with_context(|| format!("cannot read the TURN secret in {}", path.display()))?,
        None => env::var(SECRET_VARIABLE).unwrap_or_default(),
    };
    // A variable that was filled from a file may start with that file's byte order mark.
    let secret = secret.trim_start_matches('\u{feff}').trim();
    ensure!(
        !secret.is_empty(),
        "--turn needs the TURN server's secret, in --turn-secret-file or in {SECRET_VARIABLE}"
    );
    let servers = arguments.turn.iter().map(|name| resolve(name)).collect::<Result<_>>()?;
    Ok(Some(OutsideRelays { servers, secret: secret.into() }))
}

/// Reads UTF-8, or UTF-16 with a byte order mark, which is what Windows PowerShell writes.
fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path)?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not valid {}", encoding.name());
    Ok(text.into_owned())
}

/// The host's first IPv4 address and its first IPv6 address.
fn resolve(name: &str) -> Result<[Option<SocketAddr>; 2]> {
    let failure = || format!("cannot find the TURN server {name}; write it as host:port");
    let found = name.to_socket_addrs().with_context(failure)?;
    let usable = found.filter(|it| it.port() != 0 && !it.ip().is_unspecified());
    let (v4, v6): (Vec<_>, Vec<_>) = usable.partition(SocketAddr::is_ipv4);
    ensure!(!v4.is_empty() || !v6.is_empty(), failure());
    Ok([v4.first().copied(), v6.first().copied()])
}
