//! bindings/csharp: generating, testing and packing it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::c_header::{self, Header};
use super::csharp_source;
pub use super::dotnet::need_dotnet;
use super::dotnet::{self, Runtime};
use crate::cc::{self, Linking};
use crate::dist::platform::{Native, Platform};
use crate::dist::{self, VERSION};
use crate::library::Library;
use crate::local_server::PublicServers;
use crate::pair;

pub const SOURCES: &str = "bindings/csharp/src";

/// Rewrites the *.g.cs files from include/framelock.h.
pub fn generate(sh: &Shell) -> Result<()> {
    for (name, text) in csharp_source::files(&c_header::read(sh)?)? {
        sh.write_file(Path::new(SOURCES).join(name), text)?;
    }
    Ok(())
}

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let header = c_header::read(sh)?;
    for (name, text) in csharp_source::files(&header)? {
        let committed = sh.read_file(Path::new(SOURCES).join(name))?.replace("\r\n", "\n");
        ensure!(committed == text, "{SOURCES}/{name} is stale; run `cargo xtask header`");
    }
    need_dotnet(sh)?;
    dotnet::check_format(sh, &["bindings/csharp", "tests/csharp", "samples/csharp"])?;

    let dir = library.scratch(sh, "csharp-tests")?;
    let out = dotnet::build(sh, Path::new("tests/csharp/Tests.csproj"), &dir, &[])?;
    let (tests, sample) = (out.join("Tests.dll"), out.join("FirstMatch.dll"));
    let shared = format!("{DLL_PREFIX}framelock{DLL_SUFFIX}");
    let old = build_old_library(sh, &dir)?;
    let layout = layout_in_c(sh, &header, &dir)?;
    let c_sample = cc::build(sh, library, "samples/c/first_match.c", Linking::Static)?;
    let servers = PublicServers::start(sh)?;

    for runtime in [Runtime::DotNet, Runtime::Mono, Runtime::MonoFullAot] {
        println!("C# on {runtime:?}");
        runtime.prepare(sh, &out)?;
        let run = |arguments: &[&str]| runtime.command(sh, &tests).args(arguments);
        sh.remove_path(out.join(&shared))?;
        run(&["refuses", "could not be loaded"]).run()?;
        sh.copy_file(&old, out.join(&shared))?;
        run(&["refuses", "is version 0.0.7"]).run()?;
        sh.copy_file(library.dir.join(&shared), &out)?;

        let ours = run(&["layout"]).read()?;
        ensure!(sorted(&ours) == sorted(&layout), "C has:\n{layout}\nbut C# has:\n{ours}");
        run(&["session"]).run()?;
        run(&["public"]).args(servers.arguments()).quiet().run()?;
        // Mono's sockets would need most of its class library compiled too.
        if runtime != Runtime::MonoFullAot {
            runtime.command(sh, &out.join("RelayTests.dll")).run()?;
        }
        pair::play(runtime.command(sh, &sample).into(), Command::new(&c_sample), &short_match())?;
    }
    Ok(())
}

fn short_match() -> [String; 5] {
    ["variable", "10", "2", "2", "90"].map(String::from)
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

fn build_old_library(sh: &Shell, dir: &Path) -> Result<PathBuf> {
    let (cc, old) = (cc::compiler(sh), dir.join(format!("old{DLL_SUFFIX}")));
    cmd!(sh, "{cc} -shared -fPIC tests/csharp/old_library.c -o {old}").quiet().run()?;
    Ok(old)
}

/// The size of every struct and the offset of every field, as the C compiler has them.
fn layout_in_c(sh: &Shell, header: &Header, dir: &Path) -> Result<String> {
    let mut text = String::new();
    for item in &header.structs {
        let name = &item.name;
        text += &format!("printf(\"{name} %d\\n\", (int)sizeof({name}));\n");
        for field in item.fields.iter().map(|field| &field.name) {
            text += &format!("printf(\"{name}.{field} %d\\n\", (int)offsetof({name}, {field}));\n");
        }
    }
    cc::output_of(sh, &text, dir)
}

fn runtime_identifier(platform: Platform) -> &'static str {
    match platform {
        Platform::WindowsX64 => "win-x64",
        Platform::LinuxX64 => "linux-x64",
        Platform::LinuxArm64 => "linux-arm64",
        Platform::MacOs => "osx",
        Platform::Ios => "ios-arm64",
        Platform::AndroidArm64 => "android-arm64",
        Platform::Web => "browser-wasm",
    }
}

/// Writes the package into the folder `out`, and returns its path.
pub fn pack(sh: &Shell, natives: &[Native], out: &Path) -> Result<PathBuf> {
    need_dotnet(sh)?;
    let temp = sh.create_temp_dir()?;
    let (work, extras) = (temp.path(), temp.path().join("extras"));
    dist::write_licences(sh, &extras)?;
    for native in natives {
        if let Some(shared) = &native.shared {
            let folder = format!("runtimes/{}/native", runtime_identifier(native.platform));
            sh.copy_file(shared, sh.create_dir(extras.join(folder))?)?;
        }
    }
    cmd!(sh, "dotnet pack bindings/csharp -c Release -v q --disable-build-servers -o {out}")
        .args(dotnet::confined_to(work))
        .args([format!("-p:Version={VERSION}"), format!("-p:Extras={}", extras.display())])
        .quiet()
        .run()?;
    Ok(out.join(format!("Framelock.{VERSION}.nupkg")))
}

/// Installs the package as the manual says, in the empty folder `dir` outside the checkout, and plays a match.
pub fn prove(sh: &Shell, package: &Path, dir: &Path) -> Result<()> {
    need_dotnet(sh)?;
    let game = sh.create_dir(dir.join("game"))?;
    sh.copy_file("samples/csharp/FirstMatch.cs", &game)?;
    let project = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net8.0</TargetFramework>
    <UseAppHost>false</UseAppHost>
    <RollForward>Major</RollForward>
  </PropertyGroup>
</Project>"#;
    sh.write_file(game.join("Game.csproj"), project)?;
    // The user's own cache could hold an earlier package of the same version.
    let _cache = sh.push_env("NUGET_PACKAGES", dir.join("cache"));
    install(sh, package, dir, &game)?;
    cmd!(sh, "dotnet build {game} -c Release -v q --disable-build-servers -o {dir}/out").run()?;
    let program = dir.join("out/Game.dll");
    let player = || Runtime::DotNet.command(sh, &program).into();
    pair::play(player(), player(), &short_match())
}

/// With the manual's nuget.config, which must not take the package from the public feed.
fn install(sh: &Shell, package: &Path, dir: &Path, game: &Path) -> Result<()> {
    let page = sh.read_file("docs/csharp.md")?;
    let config = page.split("```xml").nth(1).and_then(|rest| rest.split("```").next());
    let config = config.context("docs/csharp.md has no nuget.config")?;
    sh.write_file(game.join("nuget.config"), config.trim())?;
    // A folder stands in for the public feed.
    let feeds =
        r#"<packageSources><clear /><add key="nuget.org" value="public" /></packageSources>"#;
    sh.write_file(dir.join("nuget.config"), format!("<configuration>{feeds}</configuration>"))?;
    sh.copy_file(package, sh.create_dir(dir.join("public"))?)?;

    let folder = sh.create_dir(game.join("nuget"))?;
    let add = || cmd!(sh, "dotnet add {game} package Framelock --version {VERSION}").quiet();
    let refusal = add().ignore_status().read()?;
    ensure!(refusal.contains("NU1101"), "the public feed's package was not ignored:\n{refusal}");
    sh.copy_file(package, folder)?;
    Ok(add().run()?)
}
