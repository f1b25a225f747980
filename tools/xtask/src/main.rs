//! The project's own commands, run as `cargo xtask <command>`.

mod bindings;
mod cc;
mod demo;
mod dist;
mod library;
mod pair;
mod test;
mod tools;

use std::path::Path;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// Builds, tests and demonstrates framelock.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Play a match between two processes of the C sample, over loopback UDP
    Demo(demo::Options),
    /// Run the linters and every test
    Test { only: String },
    /// Rewrite include/framelock.h from src/ffi
    Header,
}

fn main() -> Result<()> {
    let command = Command::parse();
    let sh = Shell::new()?;
    sh.change_dir(
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("it is in tools/"),
    );
    match command {
        Command::Demo(options) => demo::run(&sh, &options),
        Command::Test { only } => test::run(&sh, &only),
        Command::Header => {
            Ok(sh.copy_file(library::build(&sh)?.generated_header, "include/framelock.h")?)
        }
    }
}
