//! `cargo xtask fuzz`: libFuzzer on everything that reads what it cannot trust.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use xshell::{Cmd, Shell, cmd};

use crate::library::target_dir;
use crate::tools::need_linux;

const TARGETS: [&str; 8] =
    ["handshakes", "payloads", "hubs", "rooms", "server", "replays", "traces", "calls"];
const FLAGS: [&str; 5] = [
    "--cfg=framelock_fuzzing",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
];
/// It helps to guess the words of a text format. In the library it would take half of every run.
const TRACE_COMPARES: &str = "-Cllvm-args=-sanitizer-coverage-trace-compares";
const TRACES: [&str; 3] = [
    "t_ms,delay_ms\n0,20.5\n10,\n20,21\n",
    "64 bytes from 192.0.2.1: icmp_seq=1 ttl=55 time=20.1 ms\nRequest timeout for icmp_seq 2\n",
    "Reply from 192.0.2.1: bytes=32 time<1ms TTL=55\r\nRequest timed out.\r\n",
];
const GOLDEN: [&str; 5] = ["match-v1", "match-v2", "joined-v2", "match-v3", "match-v3-stopped"];
/// A replay's header and its opening, for the target to put into blocks.
const REPLAY: &[u8] = b"\x01\x02\x3c\x01\0\0\0\x40\x01\0\0\0seedseed\x01\0user--id\x05\x81\x07";

#[derive(clap::Args)]
pub struct Options {
    /// How long to run each target
    #[arg(long, default_value_t = 600)]
    seconds: u32,
    /// Run just this input, such as one that the fuzzer saved
    #[arg(long, requires = "targets")]
    input: Option<PathBuf>,
    /// Run only these targets
    #[arg(value_parser = PossibleValuesParser::new(TARGETS))]
    targets: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let chosen =
        |name: &&str| options.targets.is_empty() || options.targets.iter().any(|it| it == name);
    let argument = match &options.input {
        Some(path) => path.canonicalize().context("cannot find the input")?.display().to_string(),
        None => format!("-max_total_time={}", options.seconds),
    };
    let corpus = options.input.is_none().then_some("corpus");
    fuzz(sh, TARGETS.into_iter().filter(chosen), &[argument], corpus)
}

/// Lints the targets and gives each a short run, so that they stay fit for a long one.
pub fn test(sh: &Shell) -> Result<()> {
    need_linux()?;
    cargo(sh, "clippy").args(["--", "--deny", "warnings"]).run()?;
    fuzz(
        sh,
        TARGETS.into_iter(),
        &["-runs=500", "-seed=1", "-verbosity=0"].map(String::from),
        Some("seeds"),
    )
}

fn cargo<'a>(sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
    let dir = target_dir(sh).join("fuzz");
    let settings = [
        "lto=false".into(),
        format!("rustflags={FLAGS:?}"),
        format!("package.framelock-cli.rustflags={:?}", [&FLAGS[..], &[TRACE_COMPARES]].concat()),
        "build-override.rustflags=[]".into(),
        // Coverage of the ciphers would only slow it down.
        "package.'*'.rustflags=[]".into(),
    ];
    let flags = settings.map(|setting| format!("--config=profile.checked.{setting}"));
    cmd!(sh, "cargo {subcommand} --quiet --locked --profile checked --target-dir {dir}")
        .args(["--package", "framelock-fuzz", "--features", "engine", "-Zprofile-rustflags"])
        .args(flags)
        .env("RUSTC_BOOTSTRAP", "1")
        .quiet()
}

/// What a target finds goes into the folder `corpus`, where later runs start from it.
fn fuzz<'a>(
    sh: &Shell,
    targets: impl Iterator<Item = &'a str>,
    arguments: &[String],
    corpus: Option<&str>,
) -> Result<()> {
    cargo(sh, "build").run()?;
    let root = target_dir(sh).join("fuzz");
    let golden = GOLDEN.map(|name| sh.read_binary_file(format!("tests/golden/{name}.flk")));
    let golden = golden.into_iter().collect::<Result<Vec<_>, _>>()?;
    let program = root.join("checked/fuzz");
    for target in targets {
        let _in = sh.push_dir(sh.create_dir(root.join(target))?);
        let seeds = match target {
            "replays" => golden.iter().map(Vec::as_slice).chain([REPLAY]).collect(),
            "traces" => TRACES.map(str::as_bytes).into(),
            _ => vec![&[1; 64][..]],
        };
        sh.remove_path("seeds")?;
        sh.create_dir("corpus")?;
        for (index, seed) in seeds.into_iter().enumerate() {
            sh.write_file(format!("seeds/{index}"), seed)?;
        }
        let longest = if target == "replays" { "2048" } else { "1024" };
        let folders = corpus.into_iter().flat_map(|corpus| [corpus, "seeds"]);
        cmd!(sh, "{program} -timeout=60 -max_len={longest} -len_control=10 -print_funcs=0 -entropic_scale_per_exec_time=1 {arguments...} {folders...}")
            .env("FRAMELOCK_FUZZ", target)
            .run()
            .with_context(|| {
                format!("{target} failed; the input is in {}", sh.current_dir().display())
            })?;
    }
    Ok(())
}
