use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::keys::{self, Keys};
use crate::run;

fn from_root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn releases() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(from_root("tests/releases")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|it| it.is_dir())
}

/// The command lines of every release, and of the next one.
fn command_lines() -> String {
    let folders = releases().chain([from_root("tools/xtask/next-release")]);
    let files = folders.map(|it| it.join("commands.txt")).filter(|it| it.exists());
    files.map(|it| fs::read_to_string(it).unwrap()).collect()
}

/// `--help` at the end stops the command once all before it has been accepted.
fn help(line: &str) -> Option<String> {
    let (code, printed) = run(&line.split_whitespace().chain(["--help"]).collect::<Vec<_>>());
    (code == 0).then_some(printed)
}

/// Each subcommand below `command`, with each of its flags.
fn flags(command: &str) -> Vec<(String, String)> {
    let help = help(command).unwrap();
    let Some((_, listed)) = help.split_once("Commands:\n") else {
        let words = help.lines().filter_map(|line| line.split_whitespace().next());
        let flags = words.filter(|word| word.starts_with("--"));
        return flags.map(|flag| (command.trim().into(), flag.into())).collect();
    };
    let names = listed.lines().map_while(|line| line.split_whitespace().next());
    names
        .filter(|name| *name != "help")
        .flat_map(|name| flags(&format!("{command} {name}")))
        .collect()
}

#[test]
fn the_command_lines_of_every_release_are_accepted() {
    assert!(help("simulate --gone 1").is_none() && help("simulate --pacing gone").is_none());
    for line in command_lines().lines() {
        assert!(help(line).is_some(), "framelock {line}");
    }
}

#[test]
fn every_flag_is_in_some_command_line() {
    let lines = command_lines();
    let flags = flags("");
    assert!(flags.contains(&("replay dump".into(), "--from".into())));
    for (command, flag) in flags {
        let has_it =
            |line: &str| line.starts_with(&command) && line.split(' ').any(|it| it == flag);
        assert!(
            lines.lines().any(has_it),
            "add `{command} {flag}` to tools/xtask/next-release/commands.txt"
        );
    }
}

fn lost<'a>(promised: &'a str, current: &str) -> Vec<&'a str> {
    promised.lines().filter(|line| !current.lines().any(|it| it == *line)).collect()
}

#[test]
fn the_keys_of_every_release_are_still_printed() {
    let current = keys::current();
    // The first release was kept before keys were.
    for release in releases().filter(|it| !it.ends_with("0.1.0")) {
        let promised = fs::read_to_string(release.join("keys.txt")).unwrap();
        let lost = lost(&promised, &current);
        assert!(lost.is_empty(), "{} promises {lost:#?}", release.display());
    }
    // For `cargo xtask keep`.
    if let Some(file) = env::var_os("FRAMELOCK_KEYS_FILE") {
        fs::write(file, current).unwrap();
    }
}

#[test]
fn a_key_may_come_but_not_go_move_or_change_its_type() {
    let lines = |printed| {
        let mut keys = Keys::default();
        keys.add_output("run", printed);
        keys.lines()
    };
    let promised = lines(r#"{"modes": [{"freezes": 1}]}"#);
    assert!(lost(&promised, &lines(r#"{"modes": [{"freezes": 2, "new": true}]}"#)).is_empty());
    for broken in [
        r#"{"modes": [{}]}"#,
        r#"{"modes": [{}], "freezes": 1}"#,
        r#"{"modes": [{"freezes": 1.5}]}"#,
        r#"{"modes": [{"freezes": 1}, {"freezes": "1"}]}"#,
    ] {
        assert_eq!(lost(&promised, &lines(broken)), ["run $.modes[].freezes: integer"], "{broken}");
    }
}
