//! Building programs for a browser as a user would: with Emscripten and CMake, against the SDK.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::dist::platform::Platform;
use crate::dist::{build, sdk};
use crate::library::target_dir;
use crate::tools::{self, CMAKE, Source, Tool};

pub const EMSCRIPTEN: Tool = Tool {
    program: "emcc",
    source: Source::Conda(&["emscripten=4.0.9"]),
    advice: "install Emscripten 4, and put it on the PATH",
};

/// The one that comes with conda-forge's Emscripten is too old for it to link with -O2.
const BINARYEN: Source = Source::Conda(&["binaryen=121"]);

/// The library's JavaScript half.
pub const JS_LIBRARY: &str = "bindings/web/framelock.js";

/// Builds the library, and lays out the SDK under the target folder. Returns its top folder.
pub fn sdk(sh: &Shell) -> Result<PathBuf> {
    let root = target_dir(sh).join("web/sdk");
    sdk::assemble(sh, &build::build(sh, Platform::Web, true)?, &root)?;
    Ok(root)
}

/// Builds the CMake project in `source`, which finds the SDK with `find_package(framelock)`. Returns the folder
/// target/web/`name`, which has what it built.
pub fn build_project(sh: &Shell, sdk: &Path, source: &str, name: &str) -> Result<PathBuf> {
    let environment = emscripten_environment(sh)?;
    CMAKE.need(sh)?;
    let dir = target_dir(sh).join("web").join(name);
    let flags = [
        "-DCMAKE_C_FLAGS=-O2",
        "-DCMAKE_CXX_FLAGS=-O2",
        "-DCMAKE_EXE_LINKER_FLAGS=-Wno-version-check",
    ];
    let configure =
        cmd!(sh, "emcmake cmake -S {source} -B {dir} -DCMAKE_FIND_ROOT_PATH={sdk} {flags...}");
    for command in [configure, cmd!(sh, "cmake --build {dir} --parallel 2")] {
        command.envs(environment.clone()).quiet().ignore_stdout().run()?;
    }
    Ok(dir)
}

fn emscripten_environment(sh: &Shell) -> Result<Option<(&'static str, PathBuf)>> {
    if !EMSCRIPTEN.need(sh)?.starts_with(tools::home()) {
        return Ok(None);
    }
    let binaryen = tools::home().join("binaryen");
    if !binaryen.join("bin/wasm-opt").exists() {
        tools::install(sh, &BINARYEN, &binaryen)?;
    }
    Ok(Some(("EM_BINARYEN_ROOT", binaryen)))
}
