//! A step that only compiles, run on the time that the other steps leave idle.

use std::env;
use std::fs::{self, File};
use std::process::{Child, Stdio};

use anyhow::{Result, ensure};
use xshell::{Shell, TempDir, cmd};

use crate::tools::Missing;

pub struct Background {
    name: &'static str,
    process: Child,
    dir: TempDir,
}

impl Background {
    /// At the lowest priority, so that it does not slow a match that is played in real time.
    pub fn start(sh: &Shell, name: &'static str) -> Result<Self> {
        let xtask = env::current_exe()?;
        let dir = sh.create_temp_dir()?;
        let log = File::create(dir.path().join("log"))?;
        let mut command = std::process::Command::from(cmd!(sh, "nice -n 19 {xtask} test {name}"));
        let process = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
        Ok(Self { name, process, dir })
    }

    /// Waits for it, and prints all that it said in one piece.
    pub fn finish(mut self) -> Result<()> {
        let status = self.process.wait()?;
        let printed = fs::read(self.dir.path().join("log"))?;
        let printed = String::from_utf8_lossy(&printed);
        for line in printed.lines() {
            println!("  {line}");
        }
        ensure!(status.success(), "it failed in the background; its output is above");
        let skipped = format!("SKIPPED {}: ", self.name);
        match printed.lines().find_map(|line| line.strip_prefix(&skipped)) {
            Some(why) => Err(Missing(why.into()).into()),
            None => Ok(()),
        }
    }
}
