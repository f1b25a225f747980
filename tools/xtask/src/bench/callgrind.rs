//! Runs a program under callgrind, and reads its profile.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::tools::{Missing, VALGRIND};

pub fn find(sh: &Shell) -> Result<PathBuf> {
    if !cfg!(target_os = "linux") {
        Err(Missing("callgrind needs Linux".into()))?;
    }
    VALGRIND.need(sh)
}

/// Counts inside the library's calls alone. What comes before the program's `measure` function goes
/// to a profile of its own, which [`Profile::before_measuring`] reads.
pub fn command<'a>(sh: &'a Shell, valgrind: &Path, program: &Path, profile: &Path) -> Cmd<'a> {
    cmd!(sh, "{valgrind} -q --tool=callgrind --callgrind-out-file={profile}")
        .args(["--toggle-collect=framelock_*", "--dump-before=measure", "--compress-strings=no"])
        .arg(program)
        // Cargo points this at the debug build, which would win over the program's own path.
        .env_remove("LD_LIBRARY_PATH")
        .quiet()
}

#[derive(Debug, Default, PartialEq)]
pub struct Calls {
    pub count: u64,
    /// With those of the functions that they call.
    pub instructions: u64,
}

pub struct Profile(String);

impl Profile {
    pub fn read(sh: &Shell, path: &Path) -> Result<Self> {
        Ok(Self(sh.read_file(path)?))
    }

    pub fn before_measuring(sh: &Shell, path: &Path) -> Result<Self> {
        Self::read(sh, format!("{}.1", path.display()).as_ref())
    }

    pub fn total(&self) -> Result<u64> {
        let total = self.0.lines().find_map(|line| line.strip_prefix("totals:"));
        Ok(total.context("the profile has no total")?.trim().parse()?)
    }

    /// Each place that calls has three lines: `cfn=NAME`, `calls=COUNT TARGET` and `LINE COST`.
    pub fn calls_to(&self, function: &str) -> Result<Calls> {
        let mut calls = Calls::default();
        for place in self.0.split(&format!("\ncfn={function}\ncalls=")).skip(1) {
            let mut lines = place.lines().map(|line| line.split(' '));
            let count = lines.next().and_then(|mut words| words.next());
            calls.count += count.context("a call has no count")?.parse::<u64>()?;
            // A cost of zero may be left out.
            let cost = lines.next().and_then(|mut words| words.nth(1));
            calls.instructions += cost.map_or(Ok(0), str::parse)?;
        }
        Ok(calls)
    }

    pub fn allocations(&self) -> Result<u64> {
        let allocators = ["malloc", "calloc", "realloc", "posix_memalign"];
        allocators.into_iter().map(|name| Ok(self.calls_to(name)?.count)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_calls_to_a_function_are_summed_over_its_callers() {
        let profile = Profile(
            "fn=a\ncfn=turn\ncalls=2 0\n0 30\ncfn=turn_back\ncalls=1 0\n0 7\n\
             fn=b\ncfn=turn\ncalls=3 +4\n* 50\ncfn=malloc\ncalls=9 0\n0\n"
                .into(),
        );
        assert_eq!(profile.calls_to("turn").unwrap(), Calls { count: 5, instructions: 80 });
        assert_eq!(profile.allocations().unwrap(), 9);
    }
}
