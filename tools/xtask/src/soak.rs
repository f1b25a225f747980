//! `cargo xtask soak`.

use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u32,
    /// How many seeds to run
    #[arg(long, default_value_t = 5000)]
    seeds: u32,
    /// Faults per seed
    #[arg(long, default_value_t = 15)]
    faults: u32,
    /// The longest virtual time between two faults
    #[arg(long, default_value_t = 800)]
    pause_ms: u32,
    /// The most seats in a match. A mesh has no more than 16
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(2..=32))]
    seats: u32,
    /// Give every match a hub
    #[arg(long)]
    hub: bool,
    /// Have the server run every match's hub
    #[arg(long, conflicts_with = "hub")]
    server: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let Options { first, seeds, faults, pause_ms, seats, hub, server } = *options;
    let topology = hub.then_some("hub").or(server.then_some("server"));
    let numbers = [first, seeds, faults, pause_ms, seats].map(|number| number.to_string());
    Ok(cmd!(
        sh,
        "cargo run --quiet --profile checked -p framelock-sim --bin soak -- {numbers...} {topology...}"
    )
    .run()?)
}
