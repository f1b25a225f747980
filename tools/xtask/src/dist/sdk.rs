//! The SDK archive of one platform: headers, libraries, CMake and pkg-config files, and the manual.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::Shell;

use super::platform::{Native, Platform};
use super::{VERSION, archive, write_licences};
use crate::web::JS_LIBRARY;

const FILES: [(&str, &str); 9] = [
    ("include/framelock.h", "include"),
    ("bindings/cpp/framelock.hpp", "include"),
    ("bindings/cmake/framelock-targets.cmake", "lib/cmake/framelock"),
    ("samples/csharp/FirstMatch.cs", "samples/csharp"),
    ("tests/emulator/pads.s", "tests/emulator"),
    ("tests/emulator/pads.cfg", "tests/emulator"),
    ("README.md", ""),
    ("CHANGELOG.md", ""),
    ("CONTRIBUTING.md", ""),
];
/// These keep their places, so that the manual's links hold.
const FOLDERS: [&str; 6] =
    ["docs", "samples/c", "samples/cpp", "samples/duel", "samples/emulator", "samples/rust"];

/// For pkg-config. framelock-targets.cmake has the same.
const WEB_LINK_FLAGS: &str =
    " --js-library=${libdir}/framelock.js -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB";

/// What is the same in every platform's SDK.
pub fn write_common_files(sh: &Shell, root: &Path) -> Result<()> {
    write_licences(sh, root)?;
    for folder in FOLDERS {
        archive::copy_tree(&sh.current_dir().join(folder), &root.join(folder))?;
    }
    for (file, dir) in FILES {
        sh.copy_file(file, sh.create_dir(root.join(dir))?)?;
    }
    Ok(())
}

pub fn pack(sh: &Shell, native: &Native, out: &Path) -> Result<PathBuf> {
    let name = format!("framelock-{VERSION}-{}", native.platform.target());
    let temp = sh.create_temp_dir()?;
    let root = temp.path().join(&name);
    assemble(sh, native, &root)?;
    let package =
        out.join(name + if native.platform == Platform::WindowsX64 { ".zip" } else { ".tar.gz" });
    archive::pack(&root, &package)?;
    Ok(package)
}

/// Writes the SDK's files under `root`.
pub fn assemble(sh: &Shell, native: &Native, root: &Path) -> Result<()> {
    let windows = native.platform == Platform::WindowsX64;
    let is_web = native.platform == Platform::Web;
    write_common_files(sh, root)?;
    let js_library = is_web.then(|| PathBuf::from(JS_LIBRARY));

    let mut libraries = String::new();
    for (keyword, library, dir) in [
        ("SHARED", &native.shared, if windows { "bin" } else { "lib" }),
        ("IMPORT", &native.import, "lib"),
        ("STATIC", &native.archive, "lib"),
        ("JS_LIBRARY", &js_library, "lib"),
    ] {
        let Some(library) = library else { continue };
        sh.copy_file(library, sh.create_dir(root.join(dir))?)?;
        let file = library.file_name().context("a library has a name")?.display();
        libraries += &format!("\n  {keyword} \"${{framelock_PREFIX}}/{dir}/{file}\"");
    }
    for file in [
        "cmake/framelock/framelock-config.cmake",
        "cmake/framelock/framelock-config-version.cmake",
        "pkgconfig/framelock.pc",
    ] {
        let template = file.rsplit('/').next().unwrap_or(file);
        let text = (sh.read_file(format!("bindings/cmake/{template}.in"))?)
            .replace("@VERSION@", VERSION)
            .replace("@LIBRARIES@", &libraries)
            .replace("@LINK_NAME@", if windows { "framelock.dll" } else { "framelock" })
            .replace("@BITS@", if is_web { "32" } else { "64" })
            .replace("@LINK_FLAGS@", if is_web { WEB_LINK_FLAGS } else { "" })
            .replace("@SYSTEM@", &native.system_libraries.join(" "));
        sh.write_file(root.join("lib").join(file), text)?;
    }

    Ok(())
}
