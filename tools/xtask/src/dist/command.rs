//! The `framelock` command as one file, which needs nothing installed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Cmd, Shell};

use super::licences::write_licences_of;
use super::platform::Platform;
use super::{VERSION, archive, inspect};
use crate::cross::Cross;

const STATIC_RUNTIME: &str = "-Ctarget-feature=+crt-static";

/// Returns the archive's path, or `None` where this machine cannot link a program for the platform.
/// With `portable` off, Linux gets this machine's glibc in place of musl, which needs no extra tools.
pub fn pack(sh: &Shell, platform: Platform, portable: bool, out: &Path) -> Result<Option<PathBuf>> {
    let libc = if portable { "musl (MIT)," } else { "glibc (LGPL-2.1-or-later)," };
    let (system, program, runtime) = match platform {
        Platform::LinuxX64 => {
            let target = if portable { "x86_64-unknown-linux-musl" } else { platform.target() };
            ("x86_64-linux", linux(sh, target, portable)?, libc)
        }
        Platform::LinuxArm64 => {
            let target = if portable { "aarch64-unknown-linux-musl" } else { platform.target() };
            ("aarch64-linux", linux(sh, target, portable)?, libc)
        }
        Platform::WindowsX64 if cfg!(windows) => {
            let cross = Cross::new(sh, "x86_64-pc-windows-msvc")?;
            compile(cross.cargo(sh, "rustc")?, &[STATIC_RUNTIME])?;
            ("x86_64-windows", cross.output("framelock.exe"), "Microsoft's C runtime,")
        }
        Platform::MacOs if cfg!(target_os = "macos") => {
            let cross = Cross::new(sh, "aarch64-apple-darwin")?;
            compile(cross.cargo(sh, "rustc")?, &[])?;
            ("aarch64-macos", cross.output("framelock"), "")
        }
        _ => return Ok(None),
    };

    let name = format!("framelock-{VERSION}-command-{system}");
    let temp = sh.create_temp_dir()?;
    let dir = temp.path().join(&name);
    let opening = format!("This program contains {runtime}");
    write_licences_of(sh, "framelock-cli", opening.trim_end(), &dir)?;
    sh.copy_file(program, &dir)?;
    let package =
        out.join(name + if platform == Platform::WindowsX64 { ".zip" } else { ".tar.gz" });
    archive::pack(&dir, &package)?;
    Ok(Some(package))
}

fn compile(cargo: Cmd<'_>, flags: &[&str]) -> Result<()> {
    Ok(cargo
        .args(["--quiet", "--release", "--package", "framelock-cli", "--bin", "framelock"])
        .args(["--", "-Cstrip=symbols"])
        .args(flags)
        .run()?)
}

fn linux(sh: &Shell, target: &'static str, portable: bool) -> Result<PathBuf> {
    let cross = Cross::new(sh, target)?;
    let cargo = if portable { cross.zig_cargo(sh, "rustc", "") } else { cross.cargo(sh, "rustc") };
    // A standard library that was built here comes without musl's start files. zig has them.
    let start_files = portable.then_some("-Clink-self-contained=no");
    compile(cargo?, &Vec::from_iter([STATIC_RUNTIME].into_iter().chain(start_files)))?;
    inspect::check_static(&cross.output("framelock"))?;
    Ok(cross.output("framelock"))
}
