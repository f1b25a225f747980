//! The licences that go with every package.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

/// Writes ours, and those of the crates that are compiled into the library, into `dir`.
pub fn write_licences(sh: &Shell, dir: &Path) -> Result<()> {
    write_licences_of(sh, "framelock", "framelock's libraries contain", dir)
}

/// Writes the licences for any package of ours. `opening` begins the sentence that leads the list.
pub fn write_licences_of(sh: &Shell, package: &str, opening: &str, dir: &Path) -> Result<()> {
    sh.create_dir(dir)?;
    for file in ["LICENSE-MIT", "LICENSE-APACHE"] {
        sh.copy_file(file, dir)?;
    }
    Ok(sh.write_file(dir.join("THIRD-PARTY-LICENSES.txt"), third_party(sh, package, opening)?)?)
}

fn third_party(sh: &Shell, package: &str, opening: &str) -> Result<String> {
    let linked = cmd!(
        sh,
        "cargo tree --locked -p {package} -e normal,no-proc-macro --target all --prefix none"
    )
    .quiet()
    .read()?;
    let metadata: Value = serde_json::from_str(
        &cmd!(sh, "cargo metadata --locked --format-version 1").quiet().read()?,
    )?;
    let mut list =
        format!("{opening} these crates, and Rust's standard library (MIT OR Apache-2.0).\n\n");
    let mut users_by_text = BTreeMap::<String, Vec<String>>::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null()
            || !linked.lines().any(|line| line.trim_end_matches(" (*)") == name)
        {
            continue;
        }
        list += &format!("{name}: {}\n", field("license"));
        let dir = Path::new(field("manifest_path")).parent().context("a manifest has a folder")?;
        for file in sh.read_dir(dir)? {
            let stem = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if file.is_file()
                && ["LICENSE", "NOTICE", "COPYRIGHT"].iter().any(|word| stem.starts_with(word))
            {
                users_by_text.entry(sh.read_file(file)?).or_default().push(name.clone());
            }
        }
    }
    let texts =
        users_by_text.iter().map(|(text, users)| format!("\n==== {}\n\n{text}", users.join(", ")));
    Ok(list + &texts.collect::<String>())
}
