//! bindings/csharp.

use anyhow::Result;
use xshell::Shell;

use crate::library::Library;

pub fn test(_sh: &Shell, _library: &Library) -> Result<()> {
    anyhow::bail!("not written")
}

/// Writes the package into the folder `out`, and returns its path.
pub fn pack(
    _sh: &Shell,
    _natives: &[crate::dist::platform::Native],
    _out: &std::path::Path,
) -> Result<std::path::PathBuf> {
    anyhow::bail!("not written")
}

/// Plays a match from the package, unpacked in the empty folder `dir` outside the checkout.
pub fn prove(_sh: &Shell, _package: &std::path::Path, _dir: &std::path::Path) -> Result<()> {
    anyhow::bail!("not written")
}
