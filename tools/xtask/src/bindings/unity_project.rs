//! tests/unity: a package compiled against stand-ins for Unity, and played through its components.

use std::env::consts::DLL_EXTENSION;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::dotnet::{self, Runtime};
use crate::local_server::LocalServer;
use crate::tools::{self, Missing, Source, Tool};

/// A project's "Active Input Handling".
#[derive(Clone, Copy, Debug)]
pub enum ActiveInput {
    InputManager,
    InputSystem,
}

/// What a project is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Player {
    Desktop,
    /// With the symbols that Unity 6000.5 defines for the Web, but still run on this machine.
    Web,
}

pub struct Project {
    input: ActiveInput,
    out: PathBuf,
}

impl Project {
    /// Builds in `dir`, in place of any project that was built there.
    pub fn build(
        sh: &Shell,
        package: &Path,
        shared: &Path,
        dir: &Path,
        input: ActiveInput,
        player: Player,
    ) -> Result<Self> {
        let options = [
            format!("-p:Package={}", package.display()),
            format!("-p:Manual={}", write_first_example(sh, dir)?.display()),
            format!("-p:ActiveInput={input:?}"),
            format!("-p:Player={player:?}"),
        ];
        let out = dotnet::build(sh, Path::new("tests/unity/Tests.csproj"), dir, &options)?;
        // Outside Unity, `__Internal` is a library's name like any other.
        let library = if player == Player::Web {
            out.join("__Internal").with_extension(DLL_EXTENSION)
        } else {
            out.clone()
        };
        sh.copy_file(shared, library)?;
        Ok(Self { input, out })
    }

    /// tests/unity/Program.cs says what `suite` may be.
    pub fn play(
        &self,
        sh: &Shell,
        runtime: Runtime,
        suite: &str,
        server: &LocalServer,
    ) -> Result<()> {
        println!("Unity stand-ins with the {:?} on {runtime:?}", self.input);
        runtime.prepare(sh, &self.out)?;
        Ok(runtime.command(sh, &self.program()).args([suite, &server.address]).run()?)
    }

    /// A search broadcasts, so it gets a network namespace whose only cable leads back into it.
    pub fn play_on_a_lan(&self, sh: &Shell) -> Result<()> {
        const SCRIPT: &str = "ip link set lo up
            ip link add lan type veth peer name far
            ip address add 192.168.1.2/24 broadcast + dev lan
            ip link set far up
            ip link set lan up
            exec dotnet \"$0\" lan";
        if !cfg!(target_os = "linux") {
            println!("LAN searches are played only on Linux, which has network namespaces");
            return Ok(());
        }
        tools::append_to_path(sh, "/usr/sbin".as_ref())?;
        Tool { program: "ip", source: Source::Apt(&["iproute2"]), advice: "install iproute2" }
            .need(sh)?;
        let is_root = cmd!(sh, "id -u").quiet().read()? == "0";
        let (runner, flags): (_, &[_]) =
            if is_root { ("env", &[]) } else { ("sudo", &["-n", "env"]) };
        let path = format!("PATH={}", sh.var("PATH")?);
        let isolated = || cmd!(sh, "{runner} {flags...} -u LD_LIBRARY_PATH {path} unshare --net");
        isolated().arg("true").quiet().run().map_err(|error| {
            Missing(format!("only the LAN was left out; a network namespace needs root: {error}"))
        })?;
        println!("Unity stand-ins on a LAN");
        Runtime::DotNet.prepare(sh, &self.out)?;
        Ok(isolated().args(["sh", "-ec", SCRIPT]).arg(self.program()).quiet().run()?)
    }

    fn program(&self) -> PathBuf {
        self.out.join("Framelock.Editor.dll")
    }
}

/// It is a whole script, so it can be played as the sample is.
fn write_first_example(sh: &Shell, dir: &Path) -> Result<PathBuf> {
    let page = sh.read_file("docs/unity.md")?;
    let example = page.split("```csharp").nth(1).and_then(|rest| rest.split("```").next());
    let example = example.context("docs/unity.md has no example")?;
    let file = dir.join("Manual.cs");
    sh.write_file(&file, format!("namespace Manual {{{example}}}\n"))?;
    Ok(file)
}
