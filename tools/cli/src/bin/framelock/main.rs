//! The `framelock` command.

mod chart;
mod compare;
mod echo;
mod gateway;
mod group;
mod ice_servers;
mod link_stats;
mod output;
mod outside_relays;
mod path;
mod probe;
mod replay;
mod room;
mod secret;
mod serve;
mod server_limits;
mod simulate;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use output::{Output, escape_controls};

const DIFFERENT: u8 = 1;
const FAILED: u8 = 2;
const NO_ANSWER: u8 = 3;

/// Measure a link, compare the delay modes on it, look into replays, and serve rooms.
#[derive(Parser)]
#[command(
    name = "framelock",
    version,
    after_help = "\
Exit codes: 0 done, 1 the replays differ, 3 the other side did not answer, 2 any other failure."
)]
struct Arguments {
    /// Print JSON instead of text
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure the link between two people, and recommend a mode and delay
    #[command(subcommand)]
    Probe(probe::ProbeCommand),
    /// Play a described link or a trace through each delay mode, or several through each topology
    Simulate(simulate::SimulateArgs),
    /// Describe, list or compare recorded matches
    #[command(subcommand)]
    Replay(replay::ReplayCommand),
    /// Run a server for rooms, their hubs, STUN and the relay
    Serve(Box<serve::ServeArgs>),
}

fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() => {
            // The message may quote a file name.
            for line in error.to_string().lines() {
                eprintln!("{}", escape_controls(line));
            }
            return FAILED.into();
        }
        Err(help) => help.exit(),
    };
    let mut output = Output::new(arguments.json);
    let done = match arguments.command {
        Command::Probe(command) => probe::run(command, &mut output).map(|()| 0),
        Command::Simulate(arguments) => simulate::run(&arguments, &mut output).map(|()| 0),
        Command::Replay(command) => replay::run(command, &mut output),
        Command::Serve(arguments) => serve::run(&arguments, &mut output).map(|()| 0),
    };
    let code = *done.as_ref().unwrap_or(&0);
    match done.and_then(|_| Ok(output.flush()?)) {
        // A broken pipe is no error: a reader such as `head` has simply stopped.
        Err(error) if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) => {
            eprintln!("error: {}", escape_controls(&format!("{error:#}")));
            if error.is::<echo::NoAnswer>() { NO_ANSWER } else { FAILED }.into()
        }
        _ => code.into(),
    }
}
