//! A child process that is driven by lines on its standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Far longer than any match here takes; it only keeps a hang from lasting for ever.
pub const MATCH_TIMEOUT: Duration = Duration::from_secs(300);

/// Far longer than a program takes to answer a line.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// A child process, which is killed when this is dropped.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {command:?}"))?;
        let output = BufReader::new(child.stdout.take().context("its output is piped")?);
        // Through a thread, so that a wait for a line can have a limit.
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { child, lines })
    }

    pub fn send_line(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("its input is piped")?, "{line}")?)
    }

    /// The rest of its next line, which must start with `prefix`.
    pub fn expect(&mut self, prefix: &str) -> Result<String> {
        let line = self
            .lines
            .recv_timeout(REPLY_TIMEOUT)
            .with_context(|| format!("the process never printed {prefix:?}"))?;
        let rest = line.strip_prefix(prefix).map(String::from);
        rest.with_context(|| format!("in place of {prefix:?} came {line:?}"))
    }

    /// Ends it with no chance to say goodbye or to tidy up: by SIGKILL, where there are signals.
    pub fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        Ok(self.child.wait().map(drop)?)
    }

    /// Waits for a line that starts with `prefix`, and gives the rest of it.
    pub fn line_after(&mut self, prefix: &str) -> Result<String> {
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(MATCH_TIMEOUT).ok());
        let rest = lines.find_map(|line| line.strip_prefix(prefix).map(String::from));
        rest.with_context(|| format!("the process never printed {prefix:?}"))
    }

    /// Waits for it to exit, and returns its last line, which sums up the match.
    pub fn finish(&mut self, name: &str, give_up: Instant) -> Result<String> {
        let status = loop {
            match self.child.try_wait()? {
                Some(status) => break status,
                None if Instant::now() > give_up => bail!("the {name} is still running"),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        let output: String = self.lines.iter().map(|line| line + "\n").collect();
        ensure!(status.success(), "the {name} failed ({status}):\n{output}");
        Ok(output.lines().last().unwrap_or_default().to_owned())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}
