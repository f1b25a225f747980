//! The C header, and the bindings that must keep up with it.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::bindings::{csharp, engine_settings};
use crate::dist::archive::files_below;
use crate::library;

const HEADER: &str = "include/framelock.h";

/// `cargo xtask header`.
pub fn regenerate(sh: &Shell) -> Result<()> {
    sh.copy_file(library::build(sh)?.generated_header, HEADER)?;
    csharp::generate(sh)?;
    engine_settings::generate(sh)
}

/// Every name of ours that is followed by a parenthesis, outside comments.
fn calls_in(source: &str) -> impl Iterator<Item = &str> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with(['/', '*']));
    code.flat_map(|line| line.match_indices("framelock_").map(|(at, _)| &line[at..])).filter_map(
        |rest| {
            let end = rest.find(|next: char| !next.is_alphanumeric() && next != '_')?;
            rest[end..].starts_with('(').then(|| &rest[..end])
        },
    )
}

pub fn functions(sh: &Shell) -> Result<Vec<String>> {
    let functions: Vec<String> = calls_in(&sh.read_file(HEADER)?).map(str::to_owned).collect();
    ensure!(!functions.is_empty(), "{HEADER} declares no function");
    Ok(functions)
}

/// The hand-written part of each wrapper, and the script of random calls, must call every function.
/// The engines' settings must match their table.
pub fn check_wrappers(sh: &Shell) -> Result<()> {
    engine_settings::check_up_to_date(sh)?;
    for (dir, extension) in
        [("bindings/cpp", ".hpp"), ("bindings/csharp", ".cs"), ("tests/c", "calls.h")]
    {
        let mut source = String::new();
        for file in files_below(&sh.current_dir().join(dir))? {
            let name = file.to_string_lossy();
            if name.ends_with(extension) && !name.ends_with(".g.cs") {
                source += &sh.read_file(&file)?;
            }
        }
        check_calls(&sh.read_file(HEADER)?, &source, Path::new(dir))?;
    }
    Ok(())
}

/// Fails unless `source`, which is from `origin`, calls every function of `header`.
pub fn check_calls(header: &str, source: &str, origin: &Path) -> Result<()> {
    let is_missing = |function: &&str| !calls_in(source).any(|called| called == *function);
    let missing: Vec<_> = calls_in(header).filter(is_missing).collect();
    ensure!(missing.is_empty(), "{} does not call {}", origin.display(), missing.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_calls_count_as_wrapping() {
        let source =
            "// framelock_a()\n * framelock_b()\nx = framelock_c(framelock_d) + framelock_e();";
        assert_eq!(super::calls_in(source).collect::<Vec<_>>(), ["framelock_c", "framelock_e"]);
    }
}
