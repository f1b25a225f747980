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
use crate::local_server::PublicServers;
use crate::tools::{Missing, append_to_path};

const THIRD_PARTY: &str = "Source/ThirdParty/FramelockLibrary";
const GAME: &str = "tests/unreal/game.cpp";

/// As `UnrealTargetPlatform` has it.
fn platform_name(platform: Platform) -> &'static str {
    match platform {
        Platform::WindowsX64 => "Win64",
        Platform::LinuxX64 => "Linux",
        Platform::LinuxArm64 => "LinuxArm64",
        Platform::MacOs => "Mac",
        Platform::Ios => "IOS",
        Platform::AndroidArm64 => "Android",
        Platform::Web => "HTML5",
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
    check_reflection(sh, &plugin.join("Source/Framelock/Public"))?;
    let rules = Rules::build(sh, &plugin, &dir)?;
    check_other_platforms(sh, &rules, native.platform)?;
    check_mac_entitlements(sh, &rules)?;
    check_java_method(sh, &plugin)?;
    let unified = unify(sh, &plugin, &dir)?;
    let game = play(sh, &rules, &dir, std::slice::from_ref(&unified), &SANITIZERS)?;
    search_a_lan(sh, &plugin, &game)?;
    lint(sh, &plugin, &unified, &dir)?;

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
fn lint(sh: &Shell, plugin: &Path, unified: &Path, dir: &Path) -> Result<()> {
    let includes = includes_for(&plugin.join("Source/Framelock"), dir);
    let ours = [
        // The module is a copy outside bindings/.
        "--header-filter=(bindings|tests|Source/Framelock)/",
        // Unreal's style is both `virtual` and `override`, and released structs keep their order.
        "--checks=-modernize-use-override,-clang-analyzer-optin.performance.Padding",
    ];
    cpp::clang_tidy(sh)?
        .args(ours)
        .arg(unified)
        .args([GAME, "--"])
        .args(DIALECT)
        .args(includes)
        .args(cpp::INCLUDES)
        .quiet()
        .run()?;
    Ok(())
}

fn sources_of(plugin: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = archive::files_below(&plugin.join("Source/Framelock/Private"))?;
    sources.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
    Ok(sources)
}

/// One file that includes all of the module's, as the engine's unity builds make. By its name,
/// clang's analyser looks into what it includes.
fn unify(sh: &Shell, plugin: &Path, dir: &Path) -> Result<PathBuf> {
    let include = |file: PathBuf| format!("#include {file:?} // NOLINT\n");
    let unified = dir.join("UnifiedSource.cpp");
    sh.write_file(&unified, sources_of(plugin)?.into_iter().map(include).collect::<String>())?;
    Ok(unified)
}

/// What the stand-ins' empty macros let through: a type that Blueprints cannot take, or an enum
/// that has fallen behind the constants of C that it is cast from.
fn check_reflection(sh: &Shell, public: &Path) -> Result<()> {
    let mut text = String::new();
    for header in sh.read_dir(public)? {
        text += &sh.read_file(header)?;
    }
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    for (before, line) in lines.iter().zip(&lines[1..]) {
        let is_reflected = before.starts_with("UPROPERTY(")
            || before.starts_with("UFUNCTION(")
            || line.starts_with("DECLARE_DYNAMIC");
        let declared = line.split(['{', '=']).next().unwrap_or(line);
        let foreign = [" int8", "int16", "uint32", "uint64", "size_t", "char", "::", "*"];
        let is_foreign = foreign.iter().any(|word| format!(" {declared}").contains(word));
        ensure!(!(is_reflected && is_foreign), "Blueprints cannot take `{line}`");
    }

    let header = sh.read_file("include/framelock.h")?;
    for (name, prefix) in [
        ("DelayMode", "DELAY"),
        ("Pacing", "PACING"),
        ("State", "STATE"),
        ("EndReason", "END"),
        ("Mismatch", "MISMATCH"),
        ("Denial", "DENIAL"),
        ("Quorum", "QUORUM"),
        ("Topology", "TOPOLOGY"),
        ("Path", "PATH"),
        ("RecordingStop", "RECORDING"),
    ] {
        let opening = format!("enum class EFramelock{name} : uint8");
        let body = lines.iter().skip_while(|line| **line != opening).skip(2);
        let members: Vec<_> = body.map_while(|line| line.strip_suffix(',')).collect();
        let define = format!("#define FRAMELOCK_{prefix}_");
        for constant in header.lines().filter_map(|line| line.strip_prefix(&define)) {
            let (words, value) = constant.split_once(' ').context("a constant has a value")?;
            let member = members.get(value.parse::<usize>()?);
            let matches = member.is_some_and(|it| it.eq_ignore_ascii_case(&words.replace('_', "")));
            ensure!(matches, "EFramelock{name} lacks FRAMELOCK_{prefix}_{words} at {value}");
        }
    }
    Ok(())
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
    // File by file, so that none relies on what another includes.
    play(sh, &rules, dir, &sources_of(&plugin)?, &[]).map(drop)
}

fn assemble(sh: &Shell, natives: &[Native], plugin: &Path) -> Result<()> {
    let manifest: Value = sh.read_file("bindings/unreal/Framelock.uplugin")?.parse()?;
    ensure!(manifest["VersionName"] == VERSION, "Framelock.uplugin is not at version {VERSION}");
    archive::copy_tree(&sh.current_dir().join("bindings/unreal"), plugin)?;
    dist::write_licences(sh, plugin)?;
    add_manual(sh, plugin)?;
    let include = sh.create_dir(plugin.join(THIRD_PARTY).join("include"))?;
    sh.copy_file("include/framelock.h", &include)?;
    sh.copy_file("bindings/cpp/framelock.hpp", &include)?;

    // Unreal Engine 5 has no web player.
    natives
        .iter()
        .filter(|native| native.platform != Platform::Web)
        .try_for_each(|native| add_library(sh, native, plugin))
}

/// The plugin's page is its README, whose links lead into a copy of the manual.
fn add_manual(sh: &Shell, plugin: &Path) -> Result<()> {
    archive::copy_tree(&sh.current_dir().join("docs"), &plugin.join("Docs"))?;
    let page = sh.read_file("docs/unreal.md")?.replace("](", "](Docs/").replace("](Docs/#", "](#");
    Ok(sh.write_file(plugin.join("README.md"), page)?)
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
    for platform in
        Platform::ALL.into_iter().filter(|platform| ![host, Platform::Web].contains(platform))
    {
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
        let permissions: &[&str] = match platform {
            Platform::Ios => &["NSLocalNetworkUsageDescription"],
            Platform::AndroidArm64 => &[
                "permission.INTERNET",
                "permission.ACCESS_LOCAL_NETWORK",
                "permission.CHANGE_WIFI_MULTICAST_STATE",
            ],
            _ => &[],
        };
        let has_all = permissions.iter().chain([&expected]).all(|it| asked.contains(it));
        ensure!(has_all, "the rules for {platform:?} asked for:\n{asked}");
    }
    Ok(())
}

/// A Shipping build is warned of the engine's entitlements, and not of ours.
fn check_mac_entitlements(sh: &Shell, rules: &Rules) -> Result<()> {
    let warns = |entitlements: &str| -> Result<bool> {
        Ok(rules.run(sh, Platform::MacOs).arg(entitlements).read()?.contains("warning: framelock"))
    };
    let ours = "Framelock.entitlements";
    ensure!(warns("Sandbox.NoNet.entitlements")? && !warns(ours)?, "the Mac warning is wrong");
    let granted = sh.read_file(rules.plugin.join("Resources/Mac").join(ours))?;
    let has_both = ["network.client", "network.server"].iter().all(|it| granted.contains(it));
    ensure!(has_both, "{ours} does not grant the network");
    Ok(())
}

/// JNI finds a method by its name at run time, and no Java is compiled here.
fn check_java_method(sh: &Shell, plugin: &Path) -> Result<()> {
    let caller =
        sh.read_file(plugin.join("Source/Framelock/Private/FramelockMulticastLock.cpp"))?;
    let name = caller.split('"').find(|it| it.starts_with("AndroidThunkJava_"));
    let declaration = format!("public void {}(boolean ", name.context("no Java is called")?);
    let java = sh.read_file(plugin.join(THIRD_PARTY).join("FramelockPermissions_UPL.xml"))?;
    ensure!(java.contains(&declaration), "the UPL file lacks `{declaration}`");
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
fn play(
    sh: &Shell,
    rules: &Rules,
    dir: &Path,
    sources: &[PathBuf],
    flags: &[&str],
) -> Result<PathBuf> {
    let host = unix_host()?;
    let module = rules.plugin.join("Source/Framelock");
    write_generated_headers(sh, &module.join("Public"), dir)?;
    let (cxx, game, asked) = (cpp::compiler(sh)?, dir.join("game"), rules.run(sh, host).read()?);
    // As with delay loading, a function that the library lacks must only matter once called.
    let lazy = if cfg!(target_os = "linux") { "-Wl,-z,lazy" } else { "-Wl,-no_fixup_chains" };
    cmd!(sh, "{cxx} {DIALECT...} {WARNINGS...} {flags...} {sources...} {GAME} -o {game}")
        .args(includes_for(&module, dir))
        .args(asked.lines())
        .args(["-ldl", lazy])
        .quiet()
        .run()?;
    let servers = PublicServers::start(sh)?;
    let _inside = sh.push_dir(&rules.plugin);
    cmd!(sh, "{game}").args(servers.arguments()).quiet().ignore_stdout().run()?;
    println!("the Unreal subsystem played its matches");
    Ok(game)
}

/// A search of the LAN broadcasts, so it runs only in a network namespace that has just loopback.
fn search_a_lan(sh: &Shell, plugin: &Path, game: &Path) -> Result<()> {
    append_to_path(sh, "/usr/sbin".as_ref())?;
    let isolated = |program: &Path| {
        let script = r#"ip link set lo up; exec "$0" lan"#;
        cmd!(sh, "unshare --map-root-user --net sh -ec {script} {program}").quiet().ignore_stdout()
    };
    if isolated("true".as_ref()).ignore_stderr().run().is_err() {
        println!("skipped the search of a LAN: it needs unshare, ip and user namespaces");
        return Ok(());
    }
    let _inside = sh.push_dir(plugin);
    isolated(game).run()?;
    println!("the Unreal subsystem found its hosts on a LAN");
    Ok(())
}
