//! Secrets and credentials, from the files that operators keep them in.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// More than any file of credentials holds, in case the path names a device.
const MAX_FILE_SIZE: u64 = 1 << 16;

/// Reads UTF-8, or UTF-16 with a byte order mark, which is what Windows PowerShell writes.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MAX_FILE_SIZE, "it is over {} KiB", MAX_FILE_SIZE >> 10);
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not valid {}", encoding.name());
    Ok(text.into_owned())
}

/// What the file holds, or else the environment variable, without the space around it. `None` with neither.
pub fn read(name: &str, file: Option<&Path>, variable: &str) -> Result<Option<String>> {
    let secret = match (file, env::var_os(variable)) {
        (Some(path), _) => read_text(path)
            .with_context(|| format!("cannot read the {name} in {}", path.display()))?,
        (None, Some(value)) => {
            value.into_string().ok().with_context(|| format!("{variable} is not UTF-8"))?
        }
        (None, None) => return Ok(None),
    };
    // A variable that was filled from a file may start with that file's byte order mark.
    Ok(Some(secret.trim_start_matches('\u{feff}').trim().into()))
}
