//! `cargo xtask play`.

pub mod page;

use std::env::consts::EXE_EXTENSION;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::value_parser;
use xshell::{Shell, cmd};

use crate::bindings::cpp::{self, DIALECT};
use crate::cc::{self, Linking, WARNINGS};
use crate::library;
use crate::tools::{Source, Tool};

pub const SOURCE: &str = "samples/duel/native/main.cpp";

const SDL: Tool = Tool {
    program: "sdl2-config",
    source: Source::Apt(&["libsdl2-dev"]),
    advice: "install SDL2's development files: libsdl2-dev, SDL2-devel or `brew install sdl2`",
};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    role: Option<Role>,
    /// Play in a browser: build the page, serve it on this machine, and start a server unless --server names one
    #[arg(long, conflicts_with = "record")]
    web: bool,
    /// Meet by a room's code, on the server that `framelock serve` printed this address for
    #[arg(long, global = true, value_name = "ADDRESS")]
    server: Option<String>,
    /// With `server`, the server runs the match; players and spectators must agree
    #[arg(long, global = true, default_value = "mesh", value_parser = ["mesh", "server"])]
    topology: String,
    /// Show the room that you open to everyone, by this name
    #[arg(long, global = true, value_name = "NAME")]
    list: Option<String>,
    /// How the delay is chosen; players and spectators must agree
    #[arg(long, global = true, default_value = "adaptive", value_parser = ["fixed", "variable", "dynamic", "adaptive"])]
    mode: String,
    /// The delay in fixed mode, in frames [default: 6]
    #[arg(long, global = true, value_parser = value_parser!(u32).range(..=60))]
    delay: Option<u32>,
    /// Fake lag one way, in ms [default: 40 against the bot, otherwise 0]
    #[arg(long, global = true, value_parser = value_parser!(u32).range(..=1000))]
    lag: Option<u32>,
    /// Fake jitter one way, in ms [default: 10 against the bot, otherwise 0]
    #[arg(long, global = true, value_parser = value_parser!(u32).range(..=1000))]
    jitter: Option<u32>,
    /// Fake loss one way, in percent [default: 1 against the bot, otherwise 0]
    #[arg(long, global = true, value_parser = value_parser!(u32).range(..=100))]
    loss: Option<u32>,
    /// Save the first match as a replay
    #[arg(long, global = true, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Role {
    /// Wait for an opponent, and serve spectators
    Host {
        /// [default: 7000, or with --server any]
        port: Option<u16>,
    },
    /// Play the host at HOST:PORT, or with --server the one whose code this is
    Join { address: String },
    /// With --server: play whoever is waiting, or wait for the next who asks
    Quick,
    /// With --server: pick one of the listed rooms
    Rooms,
    /// Watch the host at HOST:PORT, or with --server the one whose code this is
    Spectate { address: String },
    /// Watch a recorded match
    Replay { file: PathBuf },
}

impl Options {
    /// The game's arguments that are alike in a window and in a page.
    fn settings(&self) -> Vec<String> {
        let number = |value: Option<u32>| value.map(|value| value.to_string());
        let settings = [
            ("--mode", Some(self.mode.clone())),
            ("--topology", Some(self.topology.clone())),
            ("--list", self.list.clone()),
            ("--delay", number(self.delay)),
            ("--lag", number(self.lag)),
            ("--jitter", number(self.jitter)),
            ("--loss", number(self.loss)),
        ];
        let given = settings.into_iter().filter_map(|(name, value)| Some([name.into(), value?]));
        given.flatten().collect()
    }
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    if options.web {
        ensure!(options.role.is_none(), "--web takes no command: choose in the page's menu");
        return page::run(sh, options);
    }
    // Not through the shell, so that paths are relative to where the user is.
    let mut game = Command::new(build(sh)?);
    match &options.role {
        None if options.server.is_some() => &mut game,
        None => game.args(["--lag", "40", "--jitter", "10", "--loss", "1"]),
        Some(Role::Host { port }) => {
            let usual = if options.server.is_some() { 0 } else { 7000 };
            game.args(["host", &port.unwrap_or(usual).to_string()])
        }
        Some(Role::Join { address }) => game.args(["join", address]),
        Some(Role::Quick) => game.arg("quick"),
        Some(Role::Rooms) => game.arg("rooms"),
        Some(Role::Spectate { address }) => game.args(["spectate", address]),
        Some(Role::Replay { file }) => game.arg("replay").arg(file),
    };
    game.args(options.settings());
    if let Some(server) = &options.server {
        game.args(["--server", server]);
    }
    if let Some(file) = &options.record {
        game.arg("--record").arg(file);
    }
    let status = game.status()?;
    ensure!(status.success(), "the game failed ({status})");
    Ok(())
}

fn sdl_flags(sh: &Shell, which: &str) -> Result<Vec<String>> {
    let config = SDL.need(sh)?;
    let flags = cmd!(sh, "{config} {which}").quiet().read()?;
    Ok(flags.split_whitespace().map(String::from).collect())
}

/// For the compiler and the linter alike.
pub fn compile_flags(sh: &Shell) -> Result<Vec<String>> {
    let ours = DIALECT.iter().chain(&WARNINGS).chain(&["-Iinclude", "-Ibindings/cpp"]);
    // As system headers, SDL's are not held to our warnings.
    let sdl = sdl_flags(sh, "--cflags")?.into_iter().map(|flag| match flag.strip_prefix("-I") {
        Some(dir) => format!("-isystem{dir}"),
        None => flag,
    });
    Ok(ours.map(ToString::to_string).chain(sdl).collect())
}

/// Builds the game, in a folder of its own.
pub fn build(sh: &Shell) -> Result<PathBuf> {
    let cxx = cpp::compiler(sh)?;
    let flags = compile_flags(sh)?;
    let sdl = sdl_flags(sh, "--libs")?;
    let library = library::build(sh)?;
    let dir = library.scratch(sh, "duel")?;
    let program = dir.join("duel").with_extension(EXE_EXTENSION);
    let link = cc::link_arguments(sh, &library, Linking::Static, &dir)?;
    println!("Building {SOURCE}");
    cmd!(sh, "{cxx} -O2 {flags...} {SOURCE} -o {program} {link...} {sdl...}").quiet().run()?;
    Ok(program)
}
