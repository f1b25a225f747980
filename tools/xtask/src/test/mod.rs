//! `cargo xtask test`.

mod crowd;
mod docs;
mod duel;
mod emulator;
mod homes;
mod packages;
mod platforms;
mod sanitizers;

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use xshell::{Shell, cmd};

use crate::bindings::{cpp, csharp, unity, unreal};
use crate::cc::{self, Linking, WARNINGS};
use crate::local_server::LocalServer;
use crate::tools::{Missing, Source, Tool, is_ci};
use crate::{demo, fuzz, header, library, pair, releases};

type Step = (&'static str, fn(&Shell) -> Result<()>);

/// These need nothing but Rust and a C and C++ compiler.
const QUICK: &[Step] = &[
    ("lint", lint),
    ("rust", |sh| Ok(cmd!(sh, "cargo test --workspace --locked").run()?)),
    ("c", c),
    ("crowd", crowd::test),
    ("cpp-quick", |sh| cpp::quick_test(sh, &library::build(sh)?)),
    ("wrappers", header::check_wrappers),
    ("releases", releases::test_native),
];

const FULL: &[Step] = &[
    ("cpp", |sh| cpp::test(sh, &library::build(sh)?)),
    ("duel", duel::test),
    ("emulator", emulator::test),
    ("homes", homes::test),
    ("csharp", |sh| csharp::test(sh, &library::build(sh)?)),
    ("releases-csharp", releases::test_managed),
    ("unity", |sh| unity::test(sh, &library::build(sh)?)),
    ("unreal", |sh| unreal::test(sh, &library::build(sh)?)),
    ("docs", docs::test),
    ("asan", sanitizers::address),
    ("tsan", sanitizers::thread),
    ("valgrind", sanitizers::valgrind),
    ("fuzz", fuzz::test),
    ("find-package", packages::find_package),
    ("pkg-config", packages::pkg_config),
    ("fetch-content", packages::fetch_content),
    ("cargo-git", packages::cargo_git),
    ("nuget-package", |sh| packages::engine(sh, csharp::pack, csharp::prove)),
    ("unity-package", |sh| packages::engine(sh, unity::pack, unity::prove)),
    ("unreal-package", |sh| packages::engine(sh, unreal::pack, unreal::prove)),
    ("platforms", platforms::build_all),
    ("wine", platforms::windows),
    ("arm64", platforms::arm64),
    ("workflow", workflow),
    ("licences", licences),
];

#[derive(clap::Args)]
pub struct Options {
    /// Run only what needs no tools beyond Rust and a C and C++ compiler
    #[arg(long, conflicts_with = "steps")]
    quick: bool,
    /// Run only these steps
    #[arg(value_parser = PossibleValuesParser::new(QUICK.iter().chain(FULL).map(|step| step.0)))]
    steps: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let may_skip = !is_ci(sh);
    let steps = QUICK.iter().chain(if options.quick { &[] } else { FULL });
    let chosen =
        |name: &str| options.steps.is_empty() || options.steps.iter().any(|step| step == name);
    let (mut passed, mut failed, mut skipped) = (0, Vec::new(), Vec::new());
    for (name, step) in steps.filter(|(name, _)| chosen(name)) {
        println!("==== {name}");
        let start = Instant::now();
        match step(sh) {
            Ok(()) => passed += 1,
            Err(error) if may_skip && error.is::<Missing>() => {
                skipped.push(format!("{name}: {error:#}"))
            }
            Err(error) => failed.push(format!("{name}: {error:#}")),
        }
        println!("==== {name} took {} s", start.elapsed().as_secs());
    }
    skipped.iter().for_each(|step| println!("SKIPPED {step}"));
    failed.iter().for_each(|step| println!("FAILED {step}"));
    println!("{passed} passed, {} failed, {} skipped", failed.len(), skipped.len());
    ensure!(failed.is_empty(), "run a step alone with `cargo xtask test <step>`");
    Ok(())
}

fn lint(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    Ok(cmd!(sh, "cargo clippy --workspace --all-targets --locked -- --deny warnings").run()?)
}

/// A second and a half over a fake link with jitter and loss.
const SHORT_MATCH: [&str; 5] = ["dynamic", "20", "10", "5", "90"];

fn short_match(host: Command, guest: Command) -> Result<()> {
    pair::play(host, guest, &SHORT_MATCH.map(String::from))
}

fn c(sh: &Shell) -> Result<()> {
    let (library, cc) = (library::build(sh)?, cc::compiler(sh));
    cmd!(sh, "{cc} -std=c99 {WARNINGS...} -Wpadded -fsyntax-only include/framelock.h").run()?;
    for linking in [Linking::Static, Linking::Shared] {
        let abi = cc::build(sh, &library, "tests/c/abi.c", linking)?;
        cmd!(sh, "{abi}").run()?;
        let sample = cc::build(sh, &library, "samples/c/first_match.c", linking)?;
        short_match(Command::new(&sample), Command::new(&sample))?;
    }
    if cfg!(target_os = "linux") {
        let process = cc::build(sh, &library, "tests/c/process.c", Linking::Static)?;
        cmd!(sh, "{process}").args([library.shared(), process.with_extension("flk")]).run()?;
    }
    let sample = cc::build(sh, &library, demo::ROOM_SAMPLE, Linking::Static)?;
    demo::play_in_a_room(&sample, &LocalServer::start(sh)?, &SHORT_MATCH.map(String::from))
}

fn workflow(sh: &Shell) -> Result<()> {
    let source = Source::Conda(&["actionlint"]);
    let actionlint =
        Tool { program: "actionlint", source, advice: "install actionlint" }.need(sh)?;
    Ok(cmd!(sh, "{actionlint} .github/workflows/ci.yml").run()?)
}

fn licences(sh: &Shell) -> Result<()> {
    let source = Source::Conda(&["cargo-deny"]);
    let deny =
        Tool { program: "cargo-deny", source, advice: "cargo install cargo-deny" }.need(sh)?;
    Ok(cmd!(sh, "{deny} --locked check licenses sources").run()?)
}
