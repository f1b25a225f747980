//! `framelock probe`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, value_parser};
use framelock_cli::Trace;
use framelock_sim::{Probe, secs};
use serde_json::json;

use crate::compare::{Comparison, Game};
use crate::echo::{self, Call};
use crate::figures::Figures;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Wait for one caller and answer its probes
    Listen {
        /// The UDP address to listen on; `[::]:7000` for IPv6, port 0 for any
        #[arg(default_value = "0.0.0.0:7000")]
        address: SocketAddr,
        /// How long to wait for a call
        #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..=86_400))]
        wait_seconds: u64,
    },
    /// Call a listener, measure the link, and try each mode on it
    Dial(Dial),
}

#[derive(Args)]
pub struct Dial {
    /// The listener, as host:port
    address: String,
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
    game: Game,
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
    let call = Call::dial(&addresses.collect::<Vec<_>>(), secs(dial.wait_seconds))?;
    // Created first, so that a bad path does not waste the measurement.
    let create = |path: &PathBuf| {
        File::create(path).with_context(|| format!("cannot write {}", path.display()))
    };
    let file = dial.save.as_ref().map(create).transpose()?;
    let trips = call.measure(secs(dial.seconds))?.into_iter();
    let out = trips.map(|(sent, trip)| Probe { sent, delay: trip.map(|trip| trip / 2) }).collect();
    let trace = Trace { out, ..Trace::default() };
    call.hang_up(Figures::of(&trace, trace.span()))?;
    file.map(|file| save(file, &trace)).transpose().context("cannot save the trace")?;
    let comparison = Comparison::run(&trace, trace.span(), &dial.game)?;
    Ok(output.print(&comparison.json(), &comparison.lines())?)
}

pub fn run(command: Command, output: &mut Output) -> Result<()> {
    match command {
        Command::Dial(arguments) => dial(&arguments, output),
        Command::Listen { address, wait_seconds } => {
            let socket =
                UdpSocket::bind(address).with_context(|| format!("cannot listen on {address}"))?;
            eprintln!("listening on {}", socket.local_addr()?);
            let link = echo::serve(&socket, secs(wait_seconds))?;
            Ok(output.print(&json!({ "link": link.json() }), &[link.to_string()])?)
        }
    }
}
