//! The other platforms: built, and where an emulator exists, run.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use super::{FEWER_SEEDS, packages, short_match};
use crate::cc::{self, Linking};
use crate::cross::{Cross, MINGW, WINDOWS_GNU};
use crate::dist::platform::Platform;
use crate::dist::{build, sdk};
use crate::library;
use crate::tools::{self, Source, Tool};

const WINE: Tool =
    Tool { program: "wine", source: Source::Apt(&["wine", "wine64"]), advice: "install Wine" };
const QEMU: Tool = Tool {
    program: "qemu-aarch64",
    source: Source::Apt(&["qemu-user"]),
    advice: "install QEMU's user-mode emulators",
};
const ARM_GCC: Tool = Tool {
    program: "aarch64-linux-gnu-gcc",
    source: Source::Apt(&["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"]),
    advice: "install GCC and glibc for aarch64-linux-gnu",
};
const ARM_ROOT: &str = "/usr/aarch64-linux-gnu";

pub fn build_all(sh: &Shell) -> Result<()> {
    let temp = sh.create_temp_dir()?;
    for platform in Platform::ALL {
        let package = sdk::pack(sh, &build::build(sh, platform, true)?, temp.path())?;
        println!("{}", package.display());
    }
    // The step `lint` sees only the native half of the driver.
    let clippy = Cross::new(sh, Platform::Web.target())?.cargo(sh, "clippy")?;
    Ok(clippy.args(["--quiet", "--lib", "--", "--deny", "warnings"]).run()?)
}

fn linux_sample(sh: &Shell) -> Result<Command> {
    cc::build(sh, &library::build(sh)?, "samples/c/first_match.c", Linking::Shared)
        .map(Command::new)
}

/// All but the long suite in virtual time, which never calls the system. The replay suite still
/// plays such matches.
fn run_rust_tests(sh: &Shell, cargo: Cmd<'_>) -> Result<()> {
    let mut cargo = cargo.env(FEWER_SEEDS, "1").args(["-q", "--lib", "--test", "replay"]);
    for file in sh.read_dir("tests")? {
        if let Some(name) = file.file_name().and_then(|it| it.to_str()?.strip_suffix(".rs")) {
            cargo = cargo.args(["--test", name]);
        }
    }
    Ok(cargo.run()?)
}

/// Sets up a Wine prefix of our own, and returns the environment that selects it.
fn wine_environment(sh: &Shell) -> Result<[(&'static str, PathBuf); 3]> {
    let _ = WINE.need(sh)?;
    let gcc = MINGW.need(sh)?;
    let prefix = sh.create_dir(tools::home())?.join("wine-prefix");
    let random = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    // The overrides keep Wine from offering to download its .NET and browser engines.
    let environment = [
        ("WINEPREFIX", prefix),
        ("WINEDEBUG", "-all".into()),
        ("WINEDLLOVERRIDES", "mscoree,mshtml=".into()),
    ];
    if !random.exists() {
        cmd!(sh, "wine wineboot --init").envs(environment.clone()).ignore_stderr().run()?;
    }
    if !random.exists() {
        cmd!(sh, "{gcc} -shared tests/wine/bcryptprimitives.c -ladvapi32 -o {random}").run()?;
    }
    Ok(environment)
}

pub fn windows(sh: &Shell) -> Result<()> {
    let environment = wine_environment(sh)?;
    let temp = sh.create_temp_dir()?;
    let gcc = MINGW.need(sh)?;
    let sdk =
        packages::unpacked_sdk(sh, &build::build(sh, Platform::WindowsX64, true)?, temp.path())?;
    let program = sdk.join("bin/first_match.exe");
    cmd!(
        sh,
        "{gcc} -I{sdk}/include {sdk}/samples/c/first_match.c {sdk}/lib/framelock.dll.lib -o {program}"
    )
    .run()?;
    let under_wine = || {
        let mut wine = Command::new("wine");
        wine.arg(&program).envs(environment.clone());
        wine
    };
    short_match(under_wine(), linux_sample(sh)?)?;
    short_match(linux_sample(sh)?, under_wine())?;

    let cargo = Cross::new(sh, WINDOWS_GNU)?.cargo(sh, "test")?.envs(environment);
    run_rust_tests(sh, cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine"))
}

pub fn arm64(sh: &Shell) -> Result<()> {
    let qemu = QEMU.need(sh)?;
    let gcc = ARM_GCC.need(sh)?;
    let temp = sh.create_temp_dir()?;
    let sdk =
        packages::unpacked_sdk(sh, &build::build(sh, Platform::LinuxArm64, true)?, temp.path())?;
    let program = sdk.join("first_match");
    cmd!(sh, "{gcc} -I{sdk}/include {sdk}/samples/c/first_match.c -L{sdk}/lib -lframelock -Wl,-rpath,{sdk}/lib -o {program}").run()?;
    let mut emulated = Command::new(&qemu);
    emulated.args(["-L", ARM_ROOT]).arg(program);
    short_match(emulated, linux_sample(sh)?)?;

    let cargo = Cross::new(sh, Platform::LinuxArm64.target())?.cargo(sh, "test")?;
    let cargo = cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", gcc).env(
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
        format!("qemu-aarch64 -L {ARM_ROOT}"),
    );
    run_rust_tests(sh, cargo)
}
