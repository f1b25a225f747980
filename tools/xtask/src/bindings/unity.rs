//! bindings/unity: assembling, testing and packing it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use super::dotnet::{self, Runtime};
use super::unity_project::{ActiveInput, Player, Project};
use super::{csharp, unity_check, unity_meta};
use crate::dist::platform::{Native, Platform};
use crate::dist::{self, VERSION, archive};
use crate::library::Library;
use crate::local_server::LocalServer;
use crate::tools::Missing;
use crate::web;

/// Puts the package together in `dir`/package, the folder that Unity expects in a tarball.
pub(super) fn assemble(sh: &Shell, natives: &[Native], dir: &Path) -> Result<PathBuf> {
    let (root, package) = (sh.current_dir(), dir.join("package"));
    archive::copy_tree(&root.join("bindings/unity"), &package)?;
    archive::copy_tree(&root.join(csharp::SOURCES), &package.join("Runtime/Core"))?;
    add_manual(sh, &package)?;
    dist::write_licences(sh, &package)?;
    for native in natives {
        let plugin = unity_meta::plugin(native.platform);
        if let (Some(file), Some(plugin)) = (native.for_engines(), plugin) {
            sh.copy_file(file, sh.create_dir(package.join(plugin.folder))?)?;
        }
        if native.platform == Platform::Web {
            sh.copy_file(web::JS_LIBRARY, package.join(unity_meta::JSLIB))?;
        }
    }
    unity_meta::write_all(sh, &package)?;
    unity_check::check(sh, &package)?;
    Ok(package)
}

/// The package's page is its README, whose links lead into a copy of the manual.
fn add_manual(sh: &Shell, package: &Path) -> Result<()> {
    archive::copy_tree(&sh.current_dir().join("docs"), &package.join(unity_meta::MANUAL))?;
    let link = format!("]({}/", unity_meta::MANUAL);
    let page = sh.read_file("docs/unity.md")?.replace("](", &link);
    Ok(sh.write_file(package.join("README.md"), page.replace(&format!("{link}#"), "](#"))?)
}

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let dir = library.scratch(sh, "unity-tests")?;
    let package = assemble(sh, &every_platform(sh, &dir)?, &dir)?;
    damage_is_noticed(sh, &package)?;
    dotnet::need_dotnet(sh)?;
    dotnet::check_format(sh, &["bindings/unity", "tests/unity"])?;
    crate::bench::wrappers::build_managed(sh, library)?;
    let (shared, server) = (library.shared(), LocalServer::start(sh)?);
    let build = |input| Project::build(sh, &package, &shared, &dir, input, Player::Desktop);
    build(ActiveInput::InputManager)?.play(sh, Runtime::DotNet, "project", &server)?;
    let project = build(ActiveInput::InputSystem)?;
    project.play(sh, Runtime::DotNet, "all", &server)?;
    project.play(sh, Runtime::Mono, "all", &server)?;
    project.play_on_a_lan(sh)
}

/// Empty libraries, so that every platform's .meta is checked with no cross build.
fn every_platform(sh: &Shell, dir: &Path) -> Result<Vec<Native>> {
    let native = |platform| {
        let file = dir.join(match platform {
            Platform::WindowsX64 => "framelock.dll",
            Platform::MacOs => "libframelock.dylib",
            Platform::Ios | Platform::Web => "libframelock.a",
            _ => "libframelock.so",
        });
        sh.write_file(&file, "")?;
        let (shared, archive) = (Some(file.clone()), Some(file));
        Ok(Native { platform, shared, import: None, archive, system_libraries: Vec::new() })
    };
    Platform::ALL.into_iter().map(native).collect()
}

fn damage_is_noticed(sh: &Shell, package: &Path) -> Result<()> {
    for (file, from, to) in [
        ("package.json", "Samples~/", "Samples/"),
        ("Runtime/Framelock.Runtime.asmdef", "true", "false"),
        ("Editor/Framelock.Editor.asmdef", "Framelock.Runtime", "Other"),
        ("Editor/Framelock.Editor.asmdef", "includePlatforms", "excludePlatforms"),
        ("Samples~/TwoPlayers/Framelock.TwoPlayers.asmdef", ", \"Unity.InputSystem\"", ""),
        ("Runtime.meta", "guid: ", "guid: 0"),
        ("Plugins/Windows/framelock.dll.meta", "enabled: 0", "enabled: 1"),
        ("Plugins/Web/framelock.jslib.meta", "enabled: 1", "enabled: 0"),
    ] {
        let path = package.join(file);
        let whole = sh.read_file(&path)?;
        sh.write_file(&path, whole.replace(from, to))?;
        ensure!(unity_check::check(sh, package).is_err(), "the check missed damage to {file}");
        sh.write_file(&path, whole)?;
    }
    Ok(())
}

/// Writes the package into the folder `out`, and returns its path.
pub fn pack(sh: &Shell, natives: &[Native], out: &Path) -> Result<PathBuf> {
    let temp = sh.create_temp_dir()?;
    let tarball = out.join(format!("com.framelock.netcode-{VERSION}.tgz"));
    archive::pack(&assemble(sh, natives, temp.path())?, &tarball)?;
    Ok(tarball)
}

/// Plays a match from the package, unpacked in the empty folder `dir` outside the checkout.
pub fn prove(sh: &Shell, package: &Path, dir: &Path) -> Result<()> {
    archive::unpack(package, dir)?;
    let package = dir.join("package");
    unity_check::check(sh, &package)?;
    let plugin = Platform::host().and_then(unity_meta::plugin);
    let plugin = plugin.ok_or(Missing("Unity does not run on this platform".into()))?;
    let files = archive::files_below(&package.join(plugin.folder))?;
    let shared = files.iter().find(|file| file.extension().is_some_and(|end| end != "meta"));
    let shared = shared.context("the package has no library for this machine")?;
    dotnet::need_dotnet(sh)?;
    let work = sh.create_dir(dir.join("work"))?;
    let project =
        Project::build(sh, &package, shared, &work, ActiveInput::InputSystem, Player::Desktop)?;
    project.play(sh, Runtime::DotNet, "all", &LocalServer::start(sh)?)
}
