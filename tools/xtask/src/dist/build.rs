//! The shipped libraries of each platform.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use super::inspect;
use super::platform::{Native, Platform};
use crate::cross::{Cross, MINGW, WINDOWS_GNU, ZIGBUILD};
use crate::header;

const STATIC: [&str; 2] = ["--crate-type", "staticlib"];
const SHARED: [&str; 2] = ["--crate-type", "cdylib"];
/// Our loops run over a few seats or peers, where widening and unrolling them only costs size. What a
/// frame runs is marked `#[inline]`, and only that is inlined freely.
const COMPACT: [&str; 2] = [
    "-Cno-vectorize-loops",
    "-Cllvm-args=-unroll-runtime=false -inline-threshold=150 -inlinehint-threshold=700",
];
const SONAME: &str = "-Clink-arg=-Wl,-soname,libframelock.so";
const OLDEST_GLIBC: (u32, u32) = (2, 17);
const MACOS: &str = "11.0";
const INSTALL_NAME: &str = "@rpath/libframelock.dylib";

/// Runs `cargo rustc`, and returns the system libraries that a static library needs.
fn compile(cargo: Cmd<'_>, kinds: &[[&str; 2]], flags: &[&str]) -> Result<Vec<String>> {
    compile_with(cargo, kinds, &[&COMPACT, flags].concat())
}

/// As [`compile`], without the flags that are tuned for native code.
fn compile_with(cargo: Cmd<'_>, kinds: &[[&str; 2]], flags: &[&str]) -> Result<Vec<String>> {
    let output = cargo
        .args(["--release", "--lib"])
        .args(kinds.concat())
        .args(["--", "--print", "native-static-libs", "-Cstrip=symbols"])
        .args(flags)
        .env("CARGO_TERM_COLOR", "never")
        .ignore_status()
        .output()?;
    let printed = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "the build failed:\n{printed}");
    let listed = printed.lines().find_map(|line| line.split_once("native-static-libs:"));
    let mut libraries: Vec<String> = Vec::new();
    for library in listed.unwrap_or_default().1.split_whitespace() {
        // The C runtime is the game's choice, and its compiler links it anyway.
        let runtime = library.starts_with("/defaultlib:") || library == "-lc";
        if !runtime && !libraries.iter().any(|known| known == library) {
            libraries.push(library.to_owned());
        }
    }
    Ok(libraries)
}

/// With `portable` off, Linux is built for this machine's glibc, which needs no extra tools.
pub fn build(sh: &Shell, platform: Platform, portable: bool) -> Result<Native> {
    let mut native = Native {
        platform,
        shared: None,
        import: None,
        archive: None,
        system_libraries: Vec::new(),
    };
    match platform {
        Platform::LinuxX64 | Platform::LinuxArm64 => linux(sh, &mut native, portable),
        Platform::WindowsX64 => windows(sh, &mut native),
        Platform::MacOs => mac(sh, &mut native),
        Platform::Ios => ios(sh, &mut native),
        Platform::AndroidArm64 => android(sh, &mut native),
        Platform::Web => web(sh, &mut native),
    }?;
    if let Some(shared) = &native.shared {
        inspect::check_shared(sh, shared)?;
    }
    Ok(native)
}

fn linux(sh: &Shell, native: &mut Native, portable: bool) -> Result<()> {
    let cross = Cross::new(sh, native.platform.target())?;
    let (major, minor) = OLDEST_GLIBC;
    let cargo = if portable {
        cross.zig_cargo(sh, "rustc", &format!(".{major}.{minor}"))?
    } else {
        cross.cargo(sh, "rustc")?
    };
    native.system_libraries = compile(cargo, &[STATIC, SHARED], &[SONAME])?;
    let shared = cross.output("libframelock.so");
    let glibc = inspect::newest_glibc(&shared)?;
    ensure!(!portable || glibc <= OLDEST_GLIBC, "the library needs glibc {glibc:?}");
    if !portable {
        println!(
            "It needs glibc {}.{}; a full `dist` needs only {major}.{minor}.",
            glibc.0, glibc.1
        );
    }
    native.shared = Some(shared);
    native.archive = Some(cross.output("libframelock.a"));
    Ok(())
}

fn windows(sh: &Shell, native: &mut Native) -> Result<()> {
    let msvc = Cross::new(sh, "x86_64-pc-windows-msvc")?;
    // Only Windows has the libraries to link an MSVC DLL. One from MinGW serves MSVC games as well.
    let kinds: &[_] = if cfg!(windows) { &[STATIC, SHARED] } else { &[STATIC] };
    native.system_libraries = compile(msvc.cargo(sh, "rustc")?, kinds, &[])?;
    native.archive = Some(msvc.output("framelock.lib"));
    let mut dll = msvc.output("framelock.dll");
    let mut import = msvc.output("framelock.dll.lib");
    if !cfg!(windows) {
        MINGW.need(sh)?;
        let gnu = Cross::new(sh, WINDOWS_GNU)?;
        compile(gnu.cargo(sh, "rustc")?, &[SHARED], &[])?;
        dll = gnu.output("framelock.dll");
        import = gnu.output("framelock.dll.lib");
        write_import_library(sh, &import)?;
    }
    native.shared = Some(dll);
    native.import = Some(import);
    Ok(())
}

/// In Microsoft's own format, which MinGW's is not, and which delay loading needs.
fn write_import_library(sh: &Shell, import: &Path) -> Result<()> {
    let definition = import.with_extension("def");
    let zig = ZIGBUILD.need(sh)?.with_file_name("python-zig");
    let exports = header::functions(sh)?.join("\n");
    sh.write_file(&definition, format!("LIBRARY framelock.dll\nEXPORTS\n{exports}\n"))?;
    Ok(cmd!(sh, "{zig} dlltool -m i386:x86-64 -d {definition} -l {import}").quiet().run()?)
}

fn mac(sh: &Shell, native: &mut Native) -> Result<()> {
    let mut halves = Vec::new();
    for target in ["aarch64-apple-darwin", "x86_64-apple-darwin"] {
        let cross = Cross::new(sh, target)?;
        let cargo = cross.cargo(sh, "rustc")?.env("MACOSX_DEPLOYMENT_TARGET", MACOS);
        if cfg!(target_os = "macos") {
            let name = format!("-Clink-arg=-Wl,-install_name,{INSTALL_NAME}");
            native.system_libraries = compile(cargo, &[STATIC, SHARED], &[&name])?;
        } else {
            native.system_libraries = compile(cargo, &[STATIC], &[])?;
            link_dylib(sh, &cross)?;
        }
        halves.push(cross);
    }
    let join = |file: &str| -> Result<Option<PathBuf>> {
        let universal = sh.create_dir(halves[0].output("universal"))?.join(file);
        let mut writer = fat_macho::FatWriter::new();
        for half in &halves {
            writer.add(fs::read(half.output(file))?)?;
        }
        writer.write_to_file(&universal)?;
        Ok(Some(universal))
    };
    native.shared = join("libframelock.dylib")?;
    native.archive = join("libframelock.a")?;
    Ok(())
}

/// Links the dylib on a system other than macOS. zig's linker ignores the list of exports, so this
/// takes only zig's stub of libSystem, and links with the LLD that comes with Rust.
fn link_dylib(sh: &Shell, cross: &Cross) -> Result<()> {
    let zig = ZIGBUILD.need(sh)?.with_file_name("python-zig");
    let settings = cmd!(sh, "{zig} env").quiet().read()?;
    let line = settings.lines().find(|line| line.contains("lib_dir"));
    let zig_lib = line.and_then(|line| line.rsplit('"').nth(1)).context("zig named no lib_dir")?;
    let system = cross.output("libSystem.tbd");
    let description = sh.read_file(format!("{zig_lib}/libc/darwin/libSystem.tbd"))?;
    // LLD rejects the whole file over one architecture that it has not heard of.
    sh.write_file(&system, description.replace("arm64e.x1-", "arm64e-"))?;

    let host_lib = cmd!(sh, "rustc --print target-libdir").quiet().read()?;
    let lld = Path::new(&host_lib).with_file_name("bin").join("rust-lld");
    let arch = if cross.target.starts_with("aarch64") { "arm64" } else { "x86_64" };
    let exports = header::functions(sh)?.into_iter();
    let exports = exports.flat_map(|name| ["-exported_symbol".into(), format!("_{name}")]);
    let archive = cross.output("libframelock.a");
    let dylib = cross.output("libframelock.dylib");
    Ok(cmd!(sh, "{lld} -flavor darwin -dylib -arch {arch} -platform_version macos {MACOS} {MACOS}")
        .args(["-dead_strip", "-x", "-S", "-install_name", INSTALL_NAME])
        .args(exports)
        .args([&archive, &system, Path::new("-o"), &dylib])
        .quiet()
        .run()?)
}

fn ios(sh: &Shell, native: &mut Native) -> Result<()> {
    let cross = Cross::new(sh, native.platform.target())?;
    // With LTO, Rust's own symbols would clash with those of any other Rust library in the game.
    let cargo = cross.cargo(sh, "rustc")?.env("CARGO_PROFILE_RELEASE_LTO", "false");
    native.system_libraries =
        compile(cargo.env("IPHONEOS_DEPLOYMENT_TARGET", "12.0"), &[STATIC], &[])?;
    native.archive = Some(cross.output("libframelock.a"));
    Ok(())
}

fn web(sh: &Shell, native: &mut Native) -> Result<()> {
    // A page has a download to wait for, so all else is built for size. These encrypt every datagram, and cost 3 KB.
    const BUILT_FOR_SPEED: [&str; 5] =
        ["chacha20", "chacha20poly1305", "cipher", "poly1305", "snow"];
    // Unwinding would force one of Emscripten's kinds of exceptions on the game, and rule out Asyncify. Rust's
    // standard library comes with it, and so is built again.
    let cross = Cross::instrumented(sh, native.platform.target(), true)?;
    let cargo = (cross.cargo(sh, "rustc")?)
        .args(["-Zbuild-std=std,panic_abort", "-Zbuild-std-features=optimize_for_size"])
        .args(
            BUILT_FOR_SPEED
                .map(|name| format!("--config=profile.release.package.{name}.opt-level=3")),
        )
        .envs([("CARGO_PROFILE_RELEASE_PANIC", "abort"), ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "z")]);
    compile_with(cargo, &[STATIC], &[])?;
    native.archive = Some(cross.output("libframelock.a"));
    Ok(())
}

fn android(sh: &Shell, native: &mut Native) -> Result<()> {
    let cross = Cross::new(sh, native.platform.target())?;
    let cargo = cross.cargo(sh, "rustc")?;
    native.archive = Some(cross.output("libframelock.a"));
    let Some(ndk) =
        ["ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"].iter().find_map(|name| sh.var_os(name))
    else {
        native.system_libraries = compile(cargo, &[STATIC], &[])?;
        return Ok(());
    };
    let hosts = sh.read_dir(Path::new(&ndk).join("toolchains/llvm/prebuilt"))?;
    let script = if cfg!(windows) { ".cmd" } else { "" };
    let clang = hosts.first().context("the NDK has no toolchain")?;
    let linker = format!("-Clinker={}/bin/aarch64-linux-android24-clang{script}", clang.display());
    let pages = "-Clink-arg=-Wl,-z,max-page-size=16384";
    native.system_libraries = compile(cargo, &[STATIC, SHARED], &[&linker, pages, SONAME])?;
    inspect::check_android_pages(&cross.output("libframelock.so"))?;
    native.shared = Some(cross.output("libframelock.so"));
    Ok(())
}
