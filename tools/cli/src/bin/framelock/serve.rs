//! `framelock serve`.

use std::net::{Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use framelock_server::driver::{Driver, Listen, Options, key_file};
use framelock_server::{Rate, Settings};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::Output;
use crate::outside_relays::RelayArgs;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The UDP port for rooms, STUN and the relay; `:3478` is every address, IPv4 and IPv6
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
    #[command(flatten)]
    relays: RelayArgs,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(
    next_help_heading = "Limits (a caller is an IPv4 address or an IPv6 /64; a /56 gets twice as much, and a /48 four times)"
)]
struct Limits {
    /// The most rooms in total
    #[arg(long, value_name = "N", value_parser = count(), default_value_t = defaults().max_rooms)]
    max_rooms: usize,
    /// The most sessions in total that are in a room or ask about one
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().max_connections)]
    max_sessions: usize,
    /// The most wrong codes per minute in total
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().max_guesses.per_minute as usize)]
    max_guesses_per_minute: usize,
    /// The most rooms per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().rooms_per_caller)]
    rooms_per_caller: usize,
    /// The most sessions per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().connections_per_caller)]
    sessions_per_caller: usize,
    /// The most wrong codes per minute per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().guesses.per_minute as usize)]
    guesses_per_minute: usize,
    /// The most handshakes per second per caller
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
            max_guesses: each_minute(defaults.max_guesses, self.max_guesses_per_minute as u64),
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
    let (outside_relays, relay_updates) = arguments.relays.load()?;
    let options = Options {
        relay_updates,
        listen: arguments.listen,
        public_name: arguments.public_name.clone(),
        metrics: arguments.metrics,
        settings: Settings {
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
        "metrics": driver.metrics_address(),
        "key_file": key_file.to_string_lossy(),
    });
    output.print(&json, &[driver.server_address()])?;
    output.flush()?;
    driver.run(&stop)
}
