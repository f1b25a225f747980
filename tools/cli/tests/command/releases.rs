use std::fs;

use crate::run;

/// `--help` at the end stops the command once all before it has been accepted.
fn is_accepted(line: &str) -> bool {
    run(&line.split(' ').chain(["--help"]).collect::<Vec<_>>()).0 == 0
}

#[test]
fn the_command_lines_of_every_release_are_accepted() {
    let releases = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/releases"));
    let folders = releases.unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_dir());
    let lines: String =
        folders.map(|it| fs::read_to_string(it.join("commands.txt")).unwrap()).collect();
    assert!(
        !lines.is_empty()
            && !is_accepted("simulate --gone 1")
            && !is_accepted("simulate --pacing gone")
    );
    for line in lines.lines() {
        assert!(is_accepted(line), "framelock {line}");
    }
}
