//! A program in the lab, which is talked to line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

/// Far longer than any step here takes.
const PATIENCE: Duration = Duration::from_secs(60);

/// Dropping it closes its input, which ends a player. The lab ends the rest.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {command:?}"))?;
        let output = BufReader::new(child.stdout.take().context("its output is piped")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|line| _ = sender.send(line))
        });
        Ok(Self { child, lines })
    }

    pub fn say(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("its input is piped")?, "{line}")?)
    }

    /// The rest of its next line, which must start with `prefix`.
    pub fn expect(&mut self, prefix: &str) -> Result<String> {
        let line =
            self.lines.recv_timeout(PATIENCE).with_context(|| format!("nobody said {prefix:?}"))?;
        match line.strip_prefix(prefix) {
            Some(rest) => Ok(rest.to_owned()),
            None => bail!("in place of {prefix:?} came {line:?}"),
        }
    }
}
