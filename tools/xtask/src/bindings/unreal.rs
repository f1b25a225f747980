//! Packing bindings/unreal, and playing it against the stand-ins in tests/unreal.

use std::env::consts::DLL_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

use super::cpp::{self, DIALECT, SANITIZERS};
use super::csharp::need_dotnet;
use crate::cc::{self, WARNINGS};
use crate::dist::platform::{Native, Platform};
use crate::dist::{self, VERSION, archive};
use crate::library::Library;
use crate::tools::Missing;

const THIRD_PARTY: &str = "Source/ThirdParty/FramelockLibrary";

/// As `UnrealTargetPlatform` has it.
fn platform_name(platform: Platform) -> &'static str {
    match platform {
        Platform::WindowsX64 => "Win64",
        Platform::LinuxX64 => "Linux",
        Platform::LinuxArm64 => "LinuxArm64",
        Platform::MacOs => "Mac",
        Platform::Ios => "IOS",
        Platform::AndroidArm64 => "Android",
    }
}

fn unix_host() -> Result<Platform> {
    let host = Platform::host().filter(|_| cfg!(unix));
    Ok(host.ok_or_else(|| Missing("the Unreal stand-ins need Linux or macOS".into()))?)
}

fn library_dir(plugin: &Path, platform: Platform) -> PathBuf {
    plugin.join(THIRD_PARTY).join("lib").join(platform_name(platform))
}

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let dir = library.scratch(sh, "unreal-plugin")?;
    let plugin = dir.join("Framelock");
    let native = Native {
        platform: unix_host()?,
        shared: Some(library.dir.join(format!("libframelock{DLL_SUFFIX}"))),
        import: None,
        archive: None,
        system_libraries: Vec::new(),
    };
    assemble(sh, std::slice::from_ref(&native), &plugin)?;
    let rules = Rules::build(sh, &plugin, &dir)?;
    check_other_platforms(sh, &rules, native.platform)?;
    let game = play(sh, &rules, &dir, &SANITIZERS)?;
    lint(sh, &plugin, &dir)?;

    let shared = library_dir(&plugin, native.platform).join(format!("libframelock{DLL_SUFFIX}"));
    let cc = cc::compiler(sh);
    cmd!(sh, "{cc} -shared -fPIC tests/unreal/old_library.c -o {shared}").quiet().run()?;
    // Run from outside the plugin, the module finds no library to load.
    for (folder, complaint) in [(&plugin, "library is version 1 but"), (&dir, "cannot load")] {
        let _inside = sh.push_dir(folder);
        let log = cmd!(sh, "{game} without-library").read()?;
        ensure!(log.lines().count() == 1 && log.contains(complaint), "unexpected log:\n{log}");
        println!("{log}");
    }
    Ok(())
}

/// `dir` holds the generated headers.
fn lint(sh: &Shell, plugin: &Path, dir: &Path) -> Result<()> {
    let (tidy, module) = (cpp::CLANG_TIDY.need(sh)?, plugin.join("Source/Framelock"));
    let (sources, includes) = (sources_of(&module)?, includes_for(&module, dir));
    cmd!(sh, "{tidy} --quiet --config-file=.clang-tidy {sources...} -- {DIALECT...} {includes...}")
        .args(cpp::INCLUDES)
        .quiet()
        .run()?;
    Ok(())
}

/// The module's sources, and the game that plays through it.
fn sources_of(module: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = archive::files_below(&module.join("Private"))?;
    sources.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
    sources.push("tests/unreal/game.cpp".into());
    Ok(sources)
}

fn includes_for(module: &Path, generated: &Path) -> [String; 4] {
    [Path::new("tests/unreal/engine"), generated, &module.join("Public"), &module.join("Private")]
        .map(|dir| format!("-I{}", dir.display()))
}

/// Writes the package into the folder `out`, and returns its path.
pub fn pack(sh: &Shell, natives: &[Native], out: &Path) -> Result<PathBuf> {
    let staging = sh.create_temp_dir()?;
    let plugin = staging.path().join("Framelock");
    assemble(sh, natives, &plugin)?;
    let package = sh.create_dir(out)?.join(format!("framelock-unreal-{VERSION}.zip"));
    archive::pack(&plugin, &package)?;
    Ok(package)
}

/// Plays a match from the package, unpacked in the empty folder `dir` outside the checkout.
pub fn prove(sh: &Shell, package: &Path, dir: &Path) -> Result<()> {
    archive::unpack(package, dir)?;
    let plugin = dir.join("Framelock");
    let rules = Rules::build(sh, &plugin, dir)?;
    for platform in Platform::ALL.into_iter().filter(|&it| library_dir(&plugin, it).is_dir()) {
        rules.run(sh, platform).read()?;
    }
    play(sh, &rules, dir, &[]).map(drop)
}

fn assemble(sh: &Shell, natives: &[Native], plugin: &Path) -> Result<()> {
    let manifest: Value = sh.read_file("bindings/unreal/Framelock.uplugin")?.parse()?;
    ensure!(manifest["VersionName"] == VERSION, "Framelock.uplugin is not at version {VERSION}");
    archive::copy_tree(&sh.current_dir().join("bindings/unreal"), plugin)?;
    dist::write_licences(sh, plugin)?;
    sh.copy_file("docs/unreal.md", plugin.join("README.md"))?;
    let include = sh.create_dir(plugin.join(THIRD_PARTY).join("include"))?;
    sh.copy_file("include/framelock.h", &include)?;
    sh.copy_file("bindings/cpp/framelock.hpp", &include)?;

    natives.iter().try_for_each(|native| add_library(sh, native, plugin))
}

fn add_library(sh: &Shell, native: &Native, plugin: &Path) -> Result<()> {
    let dir = sh.create_dir(library_dir(plugin, native.platform))?;
    // Shared where there is one: two static Rust libraries in one game can clash.
    let library = native.shared.as_ref().or(native.archive.as_ref());
    sh.copy_file(library.context("a platform has no library")?, &dir)?;
    if let Some(import) = &native.import {
        sh.copy_file(import, &dir)?;
    }
    if native.shared.is_none() {
        let names = native.system_libraries.iter().filter_map(|flag| flag.strip_prefix("-l"));
        sh.write_file(dir.join("system-libraries.txt"), names.collect::<Vec<_>>().join("\n"))?;
    }
    Ok(())
}

/// The plugin's Build.cs files, compiled into a program that prints what they ask for.
struct Rules {
    program: PathBuf,
    plugin: PathBuf,
}

impl Rules {
    fn build(sh: &Shell, plugin: &Path, dir: &Path) -> Result<Self> {
        need_dotnet(sh)?;
        let project = dir.join("build_tool");
        archive::copy_tree(&sh.current_dir().join("tests/unreal/build_tool"), &project)?;
        cmd!(sh, "dotnet build {project} -v q --disable-build-servers -p:Plugin={plugin}")
            .quiet()
            .run()?;
        Ok(Self { program: project.join("bin/Debug/net8.0/BuildTool.dll"), plugin: plugin.into() })
    }

    fn run<'a>(&self, sh: &'a Shell, platform: Platform) -> Cmd<'a> {
        let (Self { program, plugin }, name) = (self, platform_name(platform));
        cmd!(sh, "dotnet {program} {plugin} {name}")
    }
}

fn check_other_platforms(sh: &Shell, rules: &Rules, host: Platform) -> Result<()> {
    for platform in Platform::ALL.into_iter().filter(|&platform| platform != host) {
        let errors = rules.run(sh, platform).ignore_status().read_stderr()?;
        let advice = format!("zip that includes {}", platform_name(platform));
        ensure!(errors.contains(&advice), "a missing {platform:?} library gave: {errors}");
    }
    // The rules look only at the names of files, so empty ones will do.
    let placeholders = sh.create_temp_dir()?;
    for (platform, name, expected) in [
        (Platform::WindowsX64, "framelock.dll", "Win64/framelock.dll.lib"),
        (Platform::MacOs, "libframelock.dylib", "Mac/libframelock.dylib"),
        (Platform::LinuxArm64, "libframelock.so", "LinuxArm64/libframelock.so"),
        (Platform::Ios, "libframelock.a", "IOS/libframelock.a\n-lm"),
        (Platform::AndroidArm64, "libframelock.a", "Android/libframelock.a\n-lm"),
        (Platform::AndroidArm64, "libframelock.so", "Android/libframelock.so"),
    ] {
        if platform == host {
            continue;
        }
        let (file, import) =
            (placeholders.path().join(name), placeholders.path().join("framelock.dll.lib"));
        [&file, &import].iter().try_for_each(|path| sh.write_file(path, ""))?;
        let native = Native {
            platform,
            shared: (name != "libframelock.a").then(|| file.clone()),
            import: (platform == Platform::WindowsX64).then_some(import),
            archive: Some(file),
            system_libraries: vec!["-lm".into()],
        };
        add_library(sh, &native, &rules.plugin)?;
        let asked = rules.run(sh, platform).read()?;
        ensure!(asked.contains(expected), "the rules for {platform:?} asked for:\n{asked}");
    }
    Ok(())
}

/// Empty stand-ins in `dir` for what Unreal's header tool would make of the headers in `public`.
pub fn write_generated_headers(sh: &Shell, public: &Path, dir: &Path) -> Result<()> {
    for header in sh.read_dir(public)? {
        let name = header.file_name().context("a header has a name")?;
        sh.write_file(dir.join(name).with_extension("generated.h"), "")?;
    }
    Ok(())
}

/// Builds the plugin into tests/unreal/game.cpp as its rules say, runs that, and returns it.
fn play(sh: &Shell, rules: &Rules, dir: &Path, flags: &[&str]) -> Result<PathBuf> {
    let host = unix_host()?;
    let module = rules.plugin.join("Source/Framelock");
    write_generated_headers(sh, &module.join("Public"), dir)?;
    let (cxx, game, asked) = (cpp::compiler(sh)?, dir.join("game"), rules.run(sh, host).read()?);
    // As with delay loading, a function that the library lacks must only matter once called.
    let lazy = if cfg!(target_os = "linux") { "-Wl,-z,lazy" } else { "-Wl,-no_fixup_chains" };
    cmd!(sh, "{cxx} {DIALECT...} {WARNINGS...} {flags...} -o {game}")
        .args(includes_for(&module, dir))
        .args(sources_of(&module)?)
        .args(asked.lines())
        .args(["-ldl", lazy])
        .quiet()
        .run()?;
    let _inside = sh.push_dir(&rules.plugin);
    cmd!(sh, "{game}").quiet().ignore_stdout().run()?;
    println!("the Unreal subsystem played its matches");
    Ok(game)
}
