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
    /// Faults per seed, about 0.4 s of virtual time apart
    #[arg(long, default_value_t = 40)]
    faults: u32,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let numbers = [options.first, options.seeds, options.faults].map(|number| number.to_string());
    // The test profile keeps overflow checks and debug assertions on.
    Ok(cmd!(sh, "cargo run --quiet --package framelock-sim --bin soak -- {numbers...}").run()?)
}
