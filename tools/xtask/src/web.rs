//! Building programs for a browser as a user would: with Emscripten and CMake, against the SDK.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::dist::platform::Platform;
use crate::dist::{build, sdk};
use crate::library::target_dir;
use crate::tools::{CMAKE, Source, Tool};

pub const EMSCRIPTEN: Tool = Tool {
    program: "emcc",
    source: Source::Conda(&["emscripten=4.0.9"]),
    advice: "install Emscripten 4, and put it on the PATH",
};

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
    EMSCRIPTEN.need(sh)?;
    CMAKE.need(sh)?;
    let dir = target_dir(sh).join("web").join(name);
    // From -O2 on, linking needs a newer Binaryen than conda-forge's Emscripten comes with.
    let flags = ["-DCMAKE_C_FLAGS=-O1", "-DCMAKE_CXX_FLAGS=-O1"];
    cmd!(sh, "emcmake cmake -S {source} -B {dir} -Dframelock_ROOT={sdk} -DCMAKE_FIND_ROOT_PATH={sdk} {flags...}")
        .quiet()
        .ignore_stdout()
        .run()?;
    cmd!(sh, "cmake --build {dir}").quiet().ignore_stdout().run()?;
    Ok(dir)
}
