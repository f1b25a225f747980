//! What a frame costs through each interface. The programs are in tools/bench/wrappers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::bindings::cpp;
use crate::bindings::dotnet::{self, Runtime};
use crate::cc::{self, Linking};
use crate::library::Library;
use crate::tools::{NPM, need_linux};
use crate::web;

const SOURCES: &str = "tools/bench/wrappers";
const SEATS: [&str; 2] = ["2", "32"];

pub fn run(sh: &Shell, symbols: bool) -> Result<()> {
    need_linux()?;
    // It brings Node.js.
    NPM.need(sh)?;
    let library = super::measured_library(sh, symbols)?;
    let c = cc::build(sh, &library, &format!("{SOURCES}/frame.c"), Linking::Shared)?;
    let cpp = cpp::build(sh, &library, &format!("{SOURCES}/frame.cpp"), &["-O2"])?;
    let managed = build_managed(sh, &library)?;
    let page = web::build_project(sh, &web::sdk(sh)?, SOURCES, "frame")?.join("frame.js");

    println!(
        "| a guest's frame | µs, 2 seats | µs, 32 seats | garbage, bytes |\n|---|--:|--:|--:|"
    );
    print_row("C", || cmd!(sh, "{c}"))?;
    print_row("C++", || cmd!(sh, "{cpp}"))?;
    for (runtime, on) in [(Runtime::DotNet, ".NET 8"), (Runtime::Mono, "Mono 6")] {
        runtime.prepare(sh, &managed.with_file_name(""))?;
        for (layer, name) in [("csharp", "C#"), ("unity", "The Unity component")] {
            print_row(&format!("{name} on {on}"), || runtime.command(sh, &managed).arg(layer))?;
        }
    }
    print_row("C as WebAssembly", || cmd!(sh, "node {page}"))?;
    println!();
    Ok(())
}

/// The tests call this too, which holds the program to the same analysers as the wrappers.
pub fn build_managed(sh: &Shell, library: &Library) -> Result<PathBuf> {
    dotnet::need_dotnet(sh)?;
    dotnet::check_format(sh, &[SOURCES])?;
    let project = Path::new(SOURCES).join("Frame.csproj");
    let out = dotnet::build(sh, &project, &library.scratch(sh, "frame-csharp")?, &[])?;
    sh.copy_file(library.shared(), &out)?;
    Ok(out.join("Frame.dll"))
}

/// Each program prints its nanoseconds per frame, and then its garbage if it has a wrapper that could make any.
fn print_row<'a>(name: &str, program: impl Fn() -> Cmd<'a>) -> Result<()> {
    let mut row = format!("| {name} |");
    let mut garbage: Option<u64> = None;
    for seats in SEATS {
        // Cargo points this at the debug build, which would win over the program's own path.
        let printed = program().arg(seats).env_remove("LD_LIBRARY_PATH").quiet().read()?;
        let figures: Vec<u64> = printed.split(' ').map(str::parse).collect::<Result<_, _>>()?;
        let ns = figures.first().context("the program printed no time")?;
        row += &format!(" {:.1} |", *ns as f64 / 1e3);
        garbage = garbage.max(figures.get(1).copied());
    }
    println!("{row} {} |", garbage.map_or("-".into(), |bytes| bytes.to_string()));
    ensure!(garbage.unwrap_or(0) == 0, "{name} made garbage during play");
    Ok(())
}
