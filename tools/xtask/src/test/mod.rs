//! `cargo xtask test`.

mod background;
pub mod browser;
mod crowd;
mod dedicated;
mod docs;
mod duel;
mod emulator;
mod homes;
mod javascript;
mod judge;
mod packages;
mod platforms;
mod publishing;
pub mod readme;
mod sanitizers;

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use background::Background;
use clap::builder::PossibleValuesParser;
use xshell::{Shell, cmd};

use crate::bindings::{cpp, csharp, unity, unity_web, unreal};
use crate::cc::{self, Linking, WARNINGS};
use crate::local_server::LocalServer;
use crate::tools::{Missing, Source, Tool, is_ci, may_install};
use crate::{demo, fuzz, header, library, pair, releases, version};

type Step = (&'static str, fn(&Shell) -> Result<()>);

/// These need nothing but Rust and a C and C++ compiler.
const QUICK: &[Step] = &[
    ("lint", lint),
    ("version", version::check),
    ("rust", |sh| Ok(cmd!(sh, "cargo test --workspace --locked").run()?)),
    ("c", c),
    ("crowd", crowd::test),
    ("cpp-quick", |sh| cpp::quick_test(sh, &library::build(sh)?)),
    ("wrappers", header::check_wrappers),
    ("releases", releases::test_native),
];

/// These are quick, and are skipped on a machine without their tools.
const WITH_TOOLS: &[Step] = &[
    ("docs", docs::test),
    ("javascript", javascript::test),
    ("releases-csharp", releases::test_managed),
    ("release-guards", publishing::guards),
    ("workflow", workflow),
    ("licences", licences),
];

/// Those that mostly wait come first, to leave time for `IN_BACKGROUND`. All that build in
/// target/cross come after it.
const SLOW: &[Step] = &[
    ("csharp", |sh| csharp::test(sh, &library::build(sh)?)),
    ("unity", |sh| unity::test(sh, &library::build(sh)?)),
    ("unity-branch", publishing::unity_branch),
    ("cpp", |sh| cpp::test(sh, &library::build(sh)?)),
    ("duel", duel::test),
    ("emulator", emulator::test),
    ("homes", homes::test),
    ("homes-public", homes::test_public_play),
    ("unreal", |sh| unreal::test(sh, &library::build(sh)?)),
    ("valgrind", sanitizers::valgrind),
    ("fuzz", fuzz::test),
    ("fetch-content", packages::fetch_content),
    ("cargo-git", packages::cargo_git),
    (IN_BACKGROUND, platforms::build_all),
    ("find-package", packages::find_package),
    ("pkg-config", packages::pkg_config),
    ("nuget-package", |sh| packages::engine(sh, csharp::pack, csharp::prove)),
    ("unity-package", |sh| packages::engine(sh, unity::pack, unity::prove)),
    ("unity-web", |sh| unity_web::test(sh, &library::build(sh)?)),
    ("unreal-package", |sh| packages::engine(sh, unreal::pack, unreal::prove)),
    ("browser", browser::test),
    ("duel-web", browser::test_duel),
    ("wine", platforms::windows),
    ("arm64", platforms::arm64),
    ("asan", sanitizers::address),
    ("tsan", sanitizers::thread),
];

/// It only compiles, and mostly on one core, since each library is optimised as a whole.
const IN_BACKGROUND: &str = "platforms";

/// With this set, the Rust tests try a tenth of their seeds and leave out the longest searches.
const FEWER_SEEDS: &str = "FRAMELOCK_EMULATED";

fn every_step() -> impl Iterator<Item = &'static Step> {
    QUICK.iter().chain(WITH_TOOLS).chain(SLOW)
}

#[derive(clap::Args)]
pub struct Options {
    /// Run only what needs no tools beyond Rust and a C and C++ compiler
    #[arg(long, conflicts_with = "steps")]
    quick: bool,
    /// Run the slow steps too, and every seed, on the release build; --install implies it
    #[arg(long, conflicts_with_all = ["steps", "quick"])]
    all: bool,
    /// Run only these steps
    #[arg(value_parser = PossibleValuesParser::new(every_step().map(|step| step.0)))]
    steps: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let is_thorough = options.all || may_install(sh) || !options.steps.is_empty();
    let steps: Vec<&Step> = if !options.steps.is_empty() {
        every_step().filter(|step| options.steps.iter().any(|name| name == step.0)).collect()
    } else if options.quick {
        QUICK.iter().collect()
    } else if is_thorough {
        every_step().collect()
    } else {
        QUICK.iter().chain(WITH_TOOLS).collect()
    };
    if !is_thorough {
        library::use_debug_build(sh);
        sh.set_var(FEWER_SEEDS, "1");
    }
    let is_chosen = |name: &str| steps.iter().any(|step| step.0 == name);
    let overlaps = cfg!(unix) && steps.len() > 1 && is_chosen(IN_BACKGROUND);
    let mut background = overlaps.then(|| Background::start(sh, IN_BACKGROUND)).transpose()?;

    let mut passed = 0;
    let mut failed = Vec::new();
    let mut skipped = Vec::new();
    for (name, step) in &steps {
        println!("==== {name}");
        let start = Instant::now();
        let begun = background.take_if(|_| *name == IN_BACKGROUND);
        match begun.map_or_else(|| step(sh), Background::finish) {
            Ok(()) => passed += 1,
            Err(error) if !is_ci(sh) && error.is::<Missing>() => {
                skipped.push(format!("{name}: {error:#}"))
            }
            Err(error) => failed.push(format!("{name}: {error:#}")),
        }
        println!("==== {name} took {} s", start.elapsed().as_secs());
    }
    if !is_thorough {
        let left: Vec<_> = every_step().map(|step| step.0).filter(|it| !is_chosen(it)).collect();
        println!("LEFT for --all or --install: the release build, most seeds, {}", left.join(", "));
    }
    for step in &skipped {
        println!("SKIPPED {step}");
    }
    for step in &failed {
        println!("FAILED {step}");
    }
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
    let library = library::build(sh)?;
    let cc = cc::compiler(sh);
    cmd!(sh, "{cc} -std=c99 {WARNINGS...} -Wpadded -fsyntax-only include/framelock.h").run()?;
    for linking in [Linking::Static, Linking::Shared] {
        let abi = cc::build(sh, &library, "tests/c/abi.c", linking)?;
        cmd!(sh, "{abi}").run()?;
        let sample = cc::build(sh, &library, "samples/c/first_match.c", linking)?;
        short_match(Command::new(&sample), Command::new(&sample))?;
    }
    readme::test(sh, &library)?;
    dedicated::test(sh, &library)?;
    judge::test(sh, &library)?;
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
