//! `cargo xtask test`.

use anyhow::Result;
use xshell::Shell;

use crate::bindings::*;
use crate::{dist, library};

pub fn run(sh: &Shell, only: &str) -> Result<()> {
    let library = library::build(sh)?;
    let temp = sh.create_temp_dir()?;
    let (natives, out) = ([dist::host_native(&library)?], library.scratch(sh, only)?);
    match only {
        "cpp" => cpp::test(sh, &library),
        "csharp" => csharp::test(sh, &library),
        "unity" => unity::test(sh, &library),
        "unreal" => unreal::test(sh, &library),
        "nuget-package" => csharp::prove(sh, &csharp::pack(sh, &natives, &out)?, temp.path()),
        "unity-package" => unity::prove(sh, &unity::pack(sh, &natives, &out)?, temp.path()),
        _ => unreal::prove(sh, &unreal::pack(sh, &natives, &out)?, temp.path()),
    }
}
