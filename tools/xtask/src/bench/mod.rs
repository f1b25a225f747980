//! `cargo xtask bench`. The sections that need no C compiler live in tools/bench.

mod callgrind;
mod hub;
pub mod wrappers;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use callgrind::Profile;
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::cc::{self, Linking};
use crate::dist::build::build;
use crate::dist::platform::Platform;
use crate::library::{self, Library};
use crate::test::browser;
use crate::tools::{COTURN, Missing, Source, Tool, append_to_path, need_linux};

const CHART: &str = "docs/images/lag-and-frozen-time.svg";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Section {
    /// Lag, frozen and stuck time and bytes per delay mode and pacing, in virtual time
    Links,
    /// Transfer time against the link's limit, and frame rate against uplink, in virtual time
    Narrow,
    /// The time that a rejoin and a change of leader take, and memory over ten hours, in virtual time
    Comeback,
    /// Time, allocations and heap per session, beside ggrs
    Cost,
    /// Instructions per frame in the shipped library, under callgrind (Linux)
    Instructions,
    /// Instructions, time, bytes and allocations of a hub and a guest, under callgrind (Linux)
    Hub,
    /// Time and garbage of a frame through C, C++, C#, the Unity component and WebAssembly (Linux)
    Wrappers,
    /// Two processes over loopback UDP, for 30 seconds
    Sockets,
    /// A browser's delay beside a native player's, and what the library adds to a page (Linux)
    Browser,
    /// `framelock serve` beside coturn: time added by the relay, and memory per room (Linux)
    Server,
    /// The hubs of `framelock serve`: lateness, CPU time and memory, and a search among 10,000 rooms (Linux)
    ServerHubs,
    /// The gateway of `framelock serve`: time added for 400 clients (Linux)
    Gateway,
    /// What 2% loss costs a match over a WebSocket, beside UDP, in a network namespace (Linux)
    GatewayLoss,
}

#[derive(clap::Args)]
pub struct Options {
    /// What to measure; everything by default
    sections: Vec<Section>,
    /// Let `links` rewrite the chart in docs/performance.md
    #[arg(long)]
    chart: bool,
    /// Let `instructions`, `hub` and `wrappers` use the release build, whose symbols give callgrind_annotate its names
    #[arg(long)]
    symbols: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let everything = options.sections.is_empty();
    for &section in if everything { Section::value_variants() } else { &options.sections } {
        match measure(sh, section, options) {
            Err(error) if everything && error.is::<Missing>() => {
                println!("{section:?} was NOT MEASURED: {error}\n");
            }
            measured => measured?,
        }
    }
    Ok(())
}

fn measure(sh: &Shell, section: Section, options: &Options) -> Result<()> {
    let bench = |name: &str| {
        cmd!(sh, "cargo run --quiet --release --package framelock-bench -- {name}").quiet()
    };
    match section {
        Section::Links => bench("links").args(options.chart.then_some(CHART)).run()?,
        Section::Narrow => bench("narrow").run()?,
        Section::Comeback => bench("comeback").run()?,
        Section::Cost => bench("cost").run()?,
        Section::Instructions => count_instructions(sh, options.symbols)?,
        Section::Hub => hub::run(sh, options.symbols)?,
        Section::Wrappers => wrappers::run(sh, options.symbols)?,
        Section::Sockets => bench("sockets").run()?,
        Section::Browser => browser::bench(sh)?,
        Section::Server => bench("server").args(server_programs(sh)?).run()?,
        Section::ServerHubs => bench("server-hubs").arg(build_command(sh)?).run()?,
        Section::Gateway => bench("gateway").arg(build_command(sh)?).run()?,
        Section::GatewayLoss => {
            need_namespace(sh)?;
            bench("gateway-loss").arg(build_command(sh)?).run()?;
        }
    }
    Ok(())
}

/// Our command, and coturn to set beside it.
fn server_programs(sh: &Shell) -> Result<[PathBuf; 2]> {
    Ok([build_command(sh)?, COTURN.need(sh)?])
}

fn need_namespace(sh: &Shell) -> Result<()> {
    need_linux()?;
    append_to_path(sh, "/usr/sbin".as_ref())?;
    Tool { program: "ip", source: Source::Apt(&["iproute2"]), advice: "install iproute2" }
        .need(sh)?;
    let tried = cmd!(sh, "unshare --net --map-root-user ip tuntap add mode tun").quiet().run();
    Ok(tried.map_err(|error| {
        Missing(format!("it needs to make a network namespace and a TUN device: {error}"))
    })?)
}

fn build_command(sh: &Shell) -> Result<PathBuf> {
    need_linux()?;
    cmd!(sh, "cargo build --quiet --release --package framelock-cli").quiet().run()?;
    Ok(library::target_dir(sh).join("release/framelock"))
}

/// The shipped library, or for its `symbols` the release build.
fn measured_library(sh: &Shell, symbols: bool) -> Result<Library> {
    if symbols {
        return library::build(sh);
    }
    let platform = Platform::host().context("framelock has no package for this machine")?;
    let shared = build(sh, platform, true)?.shared.context("no shared library was built")?;
    Ok(Library {
        dir: shared.parent().context("a file is in a folder")?.to_owned(),
        generated_header: PathBuf::from("include/framelock.h"),
    })
}

fn count_instructions(sh: &Shell, symbols: bool) -> Result<()> {
    let valgrind = callgrind::find(sh)?;
    let library = measured_library(sh, symbols)?;
    let program = cc::build(sh, &library, "tools/bench/cost.c", Linking::Shared)?;
    let kind = if symbols { "release" } else { "shipped" };
    println!("| {kind} library | instructions per frame per session |\n|---|--:|");
    for (name, argument) in [("plain", None), ("predicting", Some("predict"))] {
        let profile = program.with_file_name(format!("callgrind.{name}"));
        let frames = callgrind::command(sh, &valgrind, &program, &profile).args(argument).read()?;
        let frames: u64 = frames.parse().context("the program did not print its frames")?;
        ensure!(frames > 0, "no frame was stepped");
        println!("| {name} | {} |", Profile::read(sh, &profile)?.total()? / frames);
    }
    println!("\nThe profiles are {}\n", program.with_file_name("callgrind.*").display());
    Ok(())
}
