//! The project's own commands, run as `cargo xtask <command>`.

mod bench;
mod bindings;
mod cc;
mod cross;
mod demo;
mod dist;
mod fuzz;
mod header;
mod library;
mod local_server;
mod markdown;
mod pair;
mod play;
mod process;
mod releases;
mod soak;
mod test;
mod tools;
mod version;
mod web;

use std::path::Path;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// Builds, tests and demonstrates framelock.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Install any tool that is needed and missing, system packages too; CI=true does the same
    #[arg(long, global = true)]
    install: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Play a match between two processes of the C sample, or compare a mesh with a hub
    Demo(demo::Options),
    /// Play the sample game: against a bot over a fake link, or against a friend
    Play(play::Options),
    /// Run the linters and the tests that this machine has the tools for
    Test(test::Options),
    /// Measure lag, frozen time and the cost per frame
    Bench(bench::Options),
    /// Run the fault simulator over many seeds
    Soak(soak::Options),
    /// Search for input that breaks a parser or the C API
    Fuzz(fuzz::Options),
    /// Write the SDKs and the engine packages to dist/
    Dist(dist::Options),
    /// Push the Unity package to a repository, as the branch `unity` and a tag
    UnityBranch(dist::unity_branch::Options),
    /// Rewrite the C header and the generated C# from src/ffi
    Header,
    /// Record this version's interfaces, which every later one is then held to
    Keep,
}

fn main() -> Result<()> {
    let Arguments { command, install } = Arguments::parse();
    let sh = Shell::new()?;
    sh.change_dir(
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("it is in tools/"),
    );
    if install {
        tools::allow_installs(&sh);
    }
    match command {
        Command::Demo(options) => demo::run(&sh, &options),
        Command::Play(options) => play::run(&sh, &options),
        Command::Test(options) => test::run(&sh, &options),
        Command::Bench(options) => bench::run(&sh, &options),
        Command::Soak(options) => soak::run(&sh, &options),
        Command::Fuzz(options) => fuzz::run(&sh, &options),
        Command::Dist(options) => dist::run(&sh, &options),
        Command::UnityBranch(options) => dist::unity_branch::run(&sh, &options),
        Command::Header => header::regenerate(&sh),
        Command::Keep => releases::keep(&sh),
    }
}
