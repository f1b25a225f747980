//! Every place that states the version must agree with Cargo.toml.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::dist::VERSION;
use crate::markdown;

/// What comes before the version in the name of a package or a tag.
const NAMES: [&str; 5] = ["Framelock.", "netcode-", "framelock-", "framelock-unreal-", "unity-v"];

/// As `FRAMELOCK_VERSION` has it: 1.2.3 is 10203.
fn number(version: &str) -> Option<u32> {
    let parts: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    let &[major, minor, patch] = &parts[..] else { return None };
    Some(10000 * major + 100 * minor + patch)
}

/// The names of packages and tags in `text` that are of a version before `present`.
fn outdated_names(text: &str, present: u32) -> Vec<String> {
    let mentions = NAMES.iter().flat_map(|name| text.match_indices(name));
    let outdated = mentions.filter_map(|(at, name)| {
        let rest = &text[at + name.len()..];
        let version = rest.split(|it: char| !it.is_ascii_digit() && it != '.').next()?;
        (number(version)? < present).then(|| format!("{name}{}", version.trim_end_matches('.')))
    });
    outdated.collect()
}

pub fn check(sh: &Shell) -> Result<()> {
    let number = number(VERSION).expect("the version has three numbers");
    let mut faults = Vec::new();
    for (file, statement) in [
        ("src/ffi/library.rs", format!("FRAMELOCK_VERSION: u32 = {number};")),
        ("include/framelock.h", format!("#define FRAMELOCK_VERSION {number}\n")),
        ("bindings/csharp/src/Constants.g.cs", format!(" Version = {number};")),
        ("bindings/unity/package.json", format!("\"version\": \"{VERSION}\"")),
        ("bindings/unreal/Framelock.uplugin", format!("\"Version\": {number},")),
        ("bindings/unreal/Framelock.uplugin", format!("\"VersionName\": \"{VERSION}\"")),
        ("docs/compatibility.md", format!("\n| {VERSION} |")),
    ] {
        if !sh.read_file(file)?.contains(&statement) {
            faults.push(format!("{file} lacks `{}`", statement.trim()));
        }
    }
    for page in markdown::pages(&sh.current_dir())? {
        if !page.ends_with("CHANGELOG.md") {
            let names = outdated_names(&sh.read_file(&page)?, number);
            faults.extend(names.iter().map(|name| format!("{} names {name}", page.display())));
        }
    }
    ensure!(faults.is_empty(), "Cargo.toml says {VERSION}, but:\n{}", faults.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_may_not_name_an_earlier_package() {
        let text =
            "Framelock.0.1.0.nupkg, framelock-0.2.0-x.zip, Framelock.Session, #unity-v0.1.9.";
        assert_eq!(outdated_names(text, 200), ["Framelock.0.1.0", "unity-v0.1.9"]);
    }
}
