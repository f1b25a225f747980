//! The `framelock` command as one static file, to be copied to any Linux server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Shell;

use super::licences::write_licences_of;
use super::platform::Platform;
use super::{VERSION, inspect};
use crate::cross::Cross;

/// Returns the program's path, or `None` for a platform that is not Linux. With `portable` off it
/// holds this machine's glibc in place of musl, which needs no extra tools.
pub fn pack(sh: &Shell, platform: Platform, portable: bool, out: &Path) -> Result<Option<PathBuf>> {
    let (arch, musl) = match platform {
        Platform::LinuxX64 => ("x86_64", "x86_64-unknown-linux-musl"),
        Platform::LinuxArm64 => ("aarch64", "aarch64-unknown-linux-musl"),
        _ => return Ok(None),
    };
    println!("Building the command for {arch}");
    let cross = Cross::new(sh, if portable { musl } else { platform.target() })?;
    let cargo = if portable { cross.zig_cargo(sh, "rustc", "") } else { cross.cargo(sh, "rustc") };
    cargo?
        .args(["--quiet", "--release", "--package", "framelock-cli", "--bin", "framelock"])
        .args(["--", "-Ctarget-feature=+crt-static", "-Cstrip=symbols"])
        // A standard library that was built here comes without musl's start files. zig has them.
        .arg("-Clink-self-contained=no")
        .quiet()
        .run()?;
    inspect::check_static(&cross.output("framelock"))?;

    let dir = out.join(format!("framelock-{VERSION}-command-{arch}-linux"));
    let libc = if portable { "musl (MIT)" } else { "glibc (LGPL-2.1-or-later)" };
    write_licences_of(sh, "framelock-cli", &format!("This program contains {libc},"), &dir)?;
    sh.copy_file(cross.output("framelock"), &dir)?;
    Ok(Some(dir.join("framelock")))
}
