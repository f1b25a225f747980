//! `framelock probe`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, value_parser};
use framelock_cli::Trace;
use framelock_sim::{Probe, secs};
use serde_json::json;

use crate::compare::{Comparison, GameOptions};
use crate::echo::{self, EchoClient};
use crate::link_stats::LinkStats;
use crate::output::{Output, escape_controls};
use crate::room::{self, Measurement, RoomProbe};

#[derive(Subcommand)]
pub enum ProbeCommand {
    /// Open a room, print its code, and answer the probes of whoever joins
    Host {
        #[command(flatten)]
        options: ServerOptions,
        /// How long to wait for a connection
        #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..=86_400))]
        wait_seconds: u64,
    },
    /// Join a room by its code, tell each side's NAT, measure the link, and try each mode on it
    Join {
        /// The code that `probe host` printed
        code: String,
        #[command(flatten)]
        options: ServerOptions,
        #[command(flatten)]
        measure: MeasureOptions,
    },
    /// Wait for one connection and answer its probes
    Listen {
        /// The UDP address to listen on; `[::]:7000` for IPv6, port 0 for any
        #[arg(default_value = "0.0.0.0:7000")]
        address: SocketAddr,
        /// How long to wait for a connection
        #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..=86_400))]
        wait_seconds: u64,
    },
    /// Connect to a listener, measure the link, and try each mode on it
    Dial(Dial),
}

#[derive(Args)]
pub struct ServerOptions {
    /// The server that both sides use, as `framelock serve` prints it
    #[arg(long, value_name = "ADDRESS")]
    server: String,
    /// The UDP address to use on this machine
    #[arg(long, value_name = "ADDRESS", default_value = ":0")]
    bind: String,
}

#[derive(Args)]
pub struct Dial {
    /// The listener, as host:port
    address: String,
    #[command(flatten)]
    measure: MeasureOptions,
}

#[derive(Args)]
pub struct MeasureOptions {
    /// How long to measure, 5 to 3600
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(5..=3600))]
    seconds: u64,
    /// How long to wait for an answer
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u64).range(1..=86_400))]
    wait_seconds: u64,
    /// Save the link as a CSV trace for `simulate`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    game: GameOptions,
}

impl MeasureOptions {
    /// Call it before measuring, so that a bad path does not waste the measurement.
    fn create_file(&self) -> Result<Option<File>> {
        let create = |path: &PathBuf| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        self.save.as_ref().map(create).transpose()
    }

    fn save_and_compare(&self, file: Option<File>, trace: &Trace) -> Result<Comparison> {
        if let Some(file) = file {
            save(file, trace).context("cannot save the trace")?;
        }
        Comparison::run(trace, trace.span(), &self.game)
    }
}

fn trace_of(trips: Vec<(Duration, Option<Duration>)>) -> Trace {
    let halved = |(sent, trip): (_, Option<Duration>)| Probe { sent, delay: trip.map(|it| it / 2) };
    Trace { out: trips.into_iter().map(halved).collect(), ..Trace::default() }
}

fn save(file: File, trace: &Trace) -> io::Result<()> {
    let mut file = BufWriter::new(file);
    writeln!(file, "t_ms,delay_ms")?;
    for Probe { sent, delay } in &trace.out {
        let delay = delay.map(|delay| format!("{:.2}", delay.as_secs_f64() * 1e3));
        writeln!(file, "{:.2},{}", sent.as_secs_f64() * 1e3, delay.unwrap_or_default())?;
    }
    file.flush()
}

fn dial(dial: &Dial, output: &mut Output) -> Result<()> {
    ensure!(dial.address.contains(':'), "{} has no port; write it as host:port", dial.address);
    let addresses = dial.address.to_socket_addrs();
    let addresses = addresses.with_context(|| format!("cannot find host:port {}", dial.address))?;
    let call = EchoClient::dial(&addresses.collect::<Vec<_>>(), secs(dial.measure.wait_seconds))?;
    let file = dial.measure.create_file()?;
    let trace = trace_of(call.measure(secs(dial.measure.seconds))?);
    call.send_result(LinkStats::of(&trace, trace.span()))?;
    let comparison = dial.measure.save_and_compare(file, &trace)?;
    Ok(output.print(&comparison.json(), &comparison.lines())?)
}

fn host(options: &ServerOptions, wait: Duration, output: &mut Output) -> Result<()> {
    let mut config = room::config(&options.server, &options.bind);
    config.connect_timeout = config.connect_timeout.min(Some(wait));
    let (room, code) = RoomProbe::open(&config)?;
    eprintln!("room code {code}");
    eprintln!(
        "the other side runs: framelock probe join {code} --server {}",
        escape_controls(&options.server)
    );
    let (link, path) = room.serve(wait)?;
    let lines = [path.lines(), vec![String::new(), link.to_string()]].concat();
    Ok(output.print(&json!({ "link": link.json(), "path": path.json() }), &lines)?)
}

fn join(
    code: &str,
    options: &ServerOptions,
    measure: &MeasureOptions,
    output: &mut Output,
) -> Result<()> {
    let mut config = room::config(&options.server, &options.bind);
    config.connect_timeout = Some(secs(measure.wait_seconds));
    let room = RoomProbe::enter(&config, code)?;
    let file = measure.create_file()?;
    let Measurement { trips, loss_percent, path } = room.measure(secs(measure.seconds))?;
    let trace = trace_of(trips);
    let mut link = LinkStats::of(&trace, trace.span());
    link.loss_percent = link.loss_percent.max(loss_percent);
    room.send_result(link)?;
    let comparison = Comparison { link, ..measure.save_and_compare(file, &trace)? };
    let mut json = comparison.json();
    json["path"] = path.json();
    Ok(output.print(&json, &[path.lines(), vec![String::new()], comparison.lines()].concat())?)
}

pub fn run(command: ProbeCommand, output: &mut Output) -> Result<()> {
    match command {
        ProbeCommand::Host { options, wait_seconds } => host(&options, secs(wait_seconds), output),
        ProbeCommand::Join { code, options, measure } => join(&code, &options, &measure, output),
        ProbeCommand::Dial(arguments) => dial(&arguments, output),
        ProbeCommand::Listen { address, wait_seconds } => {
            let socket =
                UdpSocket::bind(address).with_context(|| format!("cannot listen on {address}"))?;
            eprintln!("listening on {}", socket.local_addr()?);
            let link = echo::serve(&socket, secs(wait_seconds))?;
            Ok(output.print(&json!({ "link": link.json() }), &[link.to_string()])?)
        }
    }
}
