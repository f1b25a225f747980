//! `cargo xtask demo`.

use std::process::Command;

use anyhow::Result;
use xshell::Shell;

use crate::cc::{self, Linking};
use crate::{library, pair};

#[derive(clap::Args)]
pub struct Options {
    /// How the delay is chosen
    #[arg(long, default_value = "variable", value_parser = ["fixed", "variable", "dynamic", "adaptive"])]
    mode: String,
    /// Simulated lag in each direction, in ms; the round trip is twice this
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(..=1000))]
    lag: u32,
    /// Simulated jitter in each direction, in ms
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1000))]
    jitter: u32,
    /// Simulated loss in each direction, in percent
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    loss: u32,
    /// How long to play
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=120))]
    seconds: u32,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let Options { mode, lag, jitter, loss, seconds } = options;
    let sample = cc::build(sh, &library::build(sh)?, "samples/c/first_match.c", Linking::Static)?;
    println!(
        "Playing {seconds} s with {mode} delay: {} ms round trip, {jitter} ms jitter, {loss}% loss",
        2 * lag
    );
    let mut settings = vec![mode.clone()];
    settings.extend([lag, jitter, loss, &(seconds * 60)].map(u32::to_string));
    pair::play(Command::new(&sample), Command::new(&sample), &settings)?;
    println!("Both sides agree. The program is {}", sample.display());
    Ok(())
}
