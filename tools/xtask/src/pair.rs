//! Two processes that play a match on loopback and speak as the C sample does.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Far longer than any match here takes; it only keeps a hang from lasting for ever.
const LIMIT: Duration = Duration::from_secs(300);

/// A process that is ended if it is still running when we are done with it.
struct Player(Child, BufReader<ChildStdout>);

impl Player {
    fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdout(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {command:?}"))?;
        let output = BufReader::new(child.stdout.take().context("its output is piped")?);
        Ok(Self(child, output))
    }

    /// Its last line, which ends in its checksum.
    fn finish(&mut self, name: &str, give_up: Instant) -> Result<String> {
        let status = loop {
            match self.0.try_wait()? {
                Some(status) => break status,
                None if Instant::now() > give_up => bail!("the {name} is still running"),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        let mut output = String::new();
        self.1.read_to_string(&mut output)?;
        ensure!(status.success(), "the {name} failed ({status}):\n{output}");
        Ok(output.lines().last().unwrap_or_default().to_owned())
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs `host host 0 <settings>` and `guest join <address> <settings>`, prints how each fared, and
/// fails unless they end on the same checksum.
pub fn play(mut host: Command, mut guest: Command, settings: &[String]) -> Result<()> {
    let mut host = Player::start(host.args(["host", "0"]).args(settings))?;
    let mut greeting = String::new();
    host.1.read_line(&mut greeting)?;
    let port =
        greeting.trim().strip_prefix("listening on port ").context("the host did not start")?;
    let mut guest =
        Player::start(guest.args(["join", &format!("127.0.0.1:{port}")]).args(settings))?;

    let give_up = Instant::now() + LIMIT;
    let (guest, host) = (guest.finish("guest", give_up)?, host.finish("host", give_up)?);
    println!("host:  {host}\nguest: {guest}");
    let [ours, theirs] = [&host, &guest].map(|line| Some(line.rsplit_once("checksum ")?.1));
    ensure!(ours.is_some() && ours == theirs, "the checksums differ");
    Ok(())
}
