//! bindings/cpp.

use anyhow::Result;
use xshell::Shell;

use crate::library::Library;

pub fn test(_sh: &Shell, _library: &Library) -> Result<()> {
    anyhow::bail!("not written")
}
