//! The command, as a user runs it.

mod gateway;
mod group;
mod keys;
mod logins;
mod players;
mod probe;
#[cfg(unix)]
mod recording;
mod releases;
mod replay;
mod serve;
mod simulate;

use std::process::Command;

use serde_json::Value;

fn framelock() -> Command {
    Command::new(env!("CARGO_BIN_EXE_framelock"))
}

/// The exit code, and all that was printed.
fn run(arguments: &[&str]) -> (i32, String) {
    let output = framelock().args(arguments).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

fn run_json(arguments: &[&str]) -> (i32, Value) {
    let (code, printed) = run(&[arguments, &["--json"]].concat());
    (code, serde_json::from_str(&printed).expect(&printed))
}

fn temp_path(name: &str) -> String {
    format!("{}/cli-{}-{name}", env!("CARGO_TARGET_TMPDIR"), std::process::id())
}
