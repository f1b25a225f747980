//! Four processes play over loopback UDP, and one of them is killed mid-match.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cc::{self, Linking};
use crate::library;

/// A process that is killed when dropped. The program has a time limit, so reading it ends.
struct Player(Child, Lines<BufReader<ChildStdout>>);

impl Player {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().context("its output is piped")?);
        Ok(Self(child, output.lines()))
    }

    /// Waits for a line that starts with `prefix`, and gives the rest of it.
    fn line_after(&mut self, prefix: &str) -> Result<String> {
        let mut lines = self.1.by_ref().map_while(Result::ok);
        let rest = lines.find_map(|line| line.strip_prefix(prefix).map(String::from));
        rest.with_context(|| format!("a player ended before it said {prefix:?}"))
    }

    /// Its last line, which sums up the match.
    fn finish(&mut self, name: &str) -> Result<String> {
        let mut lines = self.1.by_ref().collect::<Result<Vec<_>, _>>()?;
        let status = self.0.wait()?;
        ensure!(status.success(), "the {name} failed ({status}):\n{}", lines.join("\n"));
        Ok(lines.pop().unwrap_or_default())
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn test(sh: &Shell) -> Result<()> {
    let library = library::build(sh)?;
    let program = cc::build(sh, &library, "tests/c/crowd.c", Linking::Static)?;
    let recordings = library.scratch(sh, "crowd-recordings")?;
    let start = |role: &str, address: &str, name: &str| {
        Player::start(Command::new(&program).args([role, address]).arg(recordings.join(name)))
    };
    let replay = |name: &str| -> Result<String> {
        let recording = recordings.join(name);
        let output = cmd!(sh, "{program} replay {recording}").read()?;
        Ok(output.lines().last().unwrap_or_default().to_owned())
    };

    let mut host = start("host", "127.0.0.1:0", "host")?;
    let address = format!("127.0.0.1:{}", host.line_after("listening on port ")?);
    let mut doomed = start("doomed", &address, "doomed")?;
    let mut survivors = vec![("host", host)];
    for name in ["first-guest", "second-guest"] {
        survivors.push((name, start("join", &address, name)?));
    }
    let seat: u32 = doomed.line_after("mid-match in seat ")?.parse().context("a seat")?;
    // Dropping kills it, with no goodbye and its recording still open.
    drop(doomed);

    let mut first = None;
    for (name, survivor) in &mut survivors {
        let outcome = survivor.finish(name)?;
        println!("{name}: {outcome}");
        let empty = format!("empty seats {},", 1 << seat);
        ensure!(outcome.contains(&empty), "the {name} did not see seat {seat} alone fall empty");
        ensure!(outcome == *first.get_or_insert_with(|| outcome.clone()), "the survivors differ");
        let played = replay(name)?;
        ensure!(played == format!("whole: {outcome}"), "the {name}'s recording is {played}");
    }
    let played = replay("doomed")?;
    println!("killed: {played}");
    ensure!(played.starts_with("cut short: "), "the killed player's recording is not cut short");
    Ok(())
}
