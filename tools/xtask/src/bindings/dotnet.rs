//! Finding and running the .NET SDK and Mono.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use xshell::{Cmd, Shell, cmd};

use crate::dist::archive::files_below;
use crate::tools::{self, Missing, Source, Tool};

const MONO: Tool = Tool {
    program: "mono",
    source: Source::Conda(&["mono=6.12.0.199"]),
    advice: "install Mono 6 from https://www.mono-project.com",
};

/// Makes `dotnet`, with SDK 8, runnable from this shell.
pub fn need_dotnet(sh: &Shell) -> Result<()> {
    sh.set_var("DOTNET_CLI_TELEMETRY_OPTOUT", "1");
    sh.set_var("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1");
    sh.set_var("DOTNET_NOLOGO", "1");
    // These leave no build server running afterwards.
    sh.set_var("MSBUILDDISABLENODEREUSE", "1");
    sh.set_var("UseSharedCompilation", "false");
    if tools::find(sh, "dotnet").is_some() {
        return Ok(());
    }
    let prefix = tools::home().join("dotnet");
    let root = prefix.join("lib/dotnet");
    tools::append_to_path(sh, &root)?;
    sh.set_var("DOTNET_ROOT", &root);
    if tools::find(sh, "dotnet").is_some() {
        return Ok(());
    }
    tools::install(sh, &Source::Conda(&["dotnet-sdk=8"]), &prefix).map_err(|error| {
        let advice = "install the .NET 8 SDK from https://dot.net";
        Missing(format!("dotnet is missing: {advice} (installing it failed: {error})")).into()
    })
}

/// Options that keep a build's products in `dir`, and make `dir` its only source of packages.
pub fn confined_to(dir: &Path) -> [String; 2] {
    ["ArtifactsPath", "RestoreSources"].map(|name| format!("-p:{name}={}", dir.display()))
}

/// Builds a project into `dir`/out, which it returns.
pub fn build(sh: &Shell, project: &Path, dir: &Path, options: &[String]) -> Result<PathBuf> {
    let out = dir.join("out");
    cmd!(
        sh,
        "dotnet build {project} -c Release -v q --disable-build-servers -o {out} {options...}"
    )
    .args(confined_to(dir))
    .quiet()
    .run()?;
    Ok(out)
}

/// Fails unless `dotnet format` would leave every C# file below these folders as it is.
pub fn check_format(sh: &Shell, folders: &[&str]) -> Result<()> {
    for folder in folders {
        cmd!(sh, "dotnet format whitespace {folder} --folder --verify-no-changes").run()?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    DotNet,
    Mono,
    /// No JIT, as under Unity's IL2CPP.
    MonoFullAot,
}

impl Runtime {
    /// Makes the .NET Standard programs in `dir` runnable on this runtime.
    pub fn prepare(self, sh: &Shell, dir: &Path) -> Result<()> {
        let assemblies = || -> Result<Vec<PathBuf>> {
            let managed = |file: &PathBuf| {
                file.extension().is_some_and(|it| it == "dll") && !file.ends_with("framelock.dll")
            };
            Ok(files_below(dir)?.into_iter().filter(managed).collect())
        };
        match self {
            Self::DotNet => {
                let framework = json!({ "name": "Microsoft.NETCore.App", "version": "8.0.0" });
                let options = json!({ "framework": framework, "rollForward": "Major" });
                let config = json!({ "runtimeOptions": options }).to_string();
                for assembly in assemblies()? {
                    sh.write_file(assembly.with_extension("runtimeconfig.json"), &config)?;
                }
            }
            Self::Mono => drop(MONO.need(sh)?),
            Self::MonoFullAot => {
                let classes = MONO.need(sh)?.canonicalize()?.with_file_name("../lib/mono/4.5");
                for file in ["mscorlib.dll", "Facades/netstandard.dll"] {
                    sh.copy_file(classes.join(file), dir)?;
                }
                for assembly in assemblies()? {
                    let compile = cmd!(sh, "mono --aot=full {assembly}").env("MONO_PATH", dir);
                    compile.quiet().ignore_stdout().run()?;
                }
            }
        }
        Ok(())
    }

    pub fn command<'a>(self, sh: &'a Shell, assembly: &Path) -> Cmd<'a> {
        let command = match self {
            Self::DotNet => cmd!(sh, "dotnet {assembly}"),
            Self::Mono => cmd!(sh, "mono {assembly}"),
            Self::MonoFullAot => {
                cmd!(sh, "mono --full-aot {assembly}").env("MONO_PATH", assembly.with_file_name(""))
            }
        };
        // Cargo adds its own build folders to the library path, and they may hold a framelock.
        let path = sh.var_os("PATH").unwrap_or_default();
        let clean = env::split_paths(&path).filter(|dir| !dir.join("framelock.dll").exists());
        command
            .env("PATH", env::join_paths(clean).expect("they came from a PATH"))
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("DYLD_FALLBACK_LIBRARY_PATH")
            .quiet()
    }
}
