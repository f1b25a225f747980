//! The Unity package's Web plug-in, proved as far as it can be without an editor.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::dotnet::{self, Runtime};
use super::unity;
use super::unity_meta::{JSLIB, WEB_LIBRARY};
use super::unity_project::{ActiveInput, Player, Project};
use crate::dist::build;
use crate::dist::platform::Platform;
use crate::library::Library;
use crate::local_server::LocalServer;
use crate::web::EMSCRIPTEN;

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let dir = library.scratch(sh, "unity-web")?;
    let package = unity::assemble(sh, &[build::build(sh, Platform::Web, true)?], &dir)?;
    link_every_import(sh, &package, &dir)?;
    dotnet::need_dotnet(sh)?;
    let shared = library.shared();
    let project =
        Project::build(sh, &package, &shared, &dir, ActiveInput::InputSystem, Player::Web)?;
    project.play(sh, Runtime::DotNet, "project", &LocalServer::start(sh)?)
}

/// Links the plug-in's two files as Unity's build does. That fails if they lack a function that the C# imports, or
/// one that they need themselves.
fn link_every_import(sh: &Shell, package: &Path, dir: &Path) -> Result<()> {
    let source = sh.read_file(package.join("Runtime/Core/Native.g.cs"))?;
    let declarations = source.lines().filter(|line| line.contains(" static extern "));
    let names = declarations.filter_map(|line| line.split('(').next()?.rsplit(' ').next());
    let symbols: Vec<_> = names.map(|name| format!("_{name}")).collect();
    ensure!(symbols.iter().any(|it| it == "_framelock_session_create"), "no imports were found");
    let exports = format!("-sEXPORTED_FUNCTIONS={}", symbols.join(","));

    let emcc = EMSCRIPTEN.need(sh)?;
    let (archive, jslib) = (package.join(WEB_LIBRARY), package.join(JSLIB));
    cmd!(
        sh,
        "{emcc} {archive} --js-library={jslib} {exports} --no-entry -Werror -o {dir}/player.js"
    )
    .quiet()
    .run()?;
    println!("The Web plug-in links, with all {} functions that the C# imports", symbols.len());
    Ok(())
}
