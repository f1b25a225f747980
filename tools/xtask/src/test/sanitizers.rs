//! Random C calls from several threads, under ASan, TSan and valgrind.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::cc::{self, Linking, WARNINGS};
use crate::cross::Cross;
use crate::library;
use crate::tools::{VALGRIND, need_linux};

const TARGET: &str = "x86_64-unknown-linux-gnu";
const SOURCE: &str = "tests/c/calls.c";

pub fn valgrind(sh: &Shell) -> Result<()> {
    need_linux()?;
    let valgrind = VALGRIND.need(sh)?;
    let program = cc::build(sh, &library::build(sh)?, SOURCE, Linking::Static)?;
    let known =
        format!("--suppressions={}", sh.current_dir().join("tests/c/valgrind.supp").display());
    let _in = sh.push_dir(program.with_file_name(""));
    let checks = [
        &known,
        "--leak-check=full",
        "--errors-for-leak-kinds=definite,indirect",
        "--show-possibly-lost=no",
    ];
    Ok(cmd!(sh, "{valgrind} -q --fair-sched=yes --error-exitcode=1 {checks...} {program} 40 3")
        .run()?)
}

pub fn address(sh: &Shell) -> Result<()> {
    sanitize(sh, "address", "asan", "500")
}

pub fn thread(sh: &Shell) -> Result<()> {
    sanitize(sh, "thread", "tsan", "0")
}

fn sanitize(sh: &Shell, sanitizer: &str, runtime: &str, scripts: &str) -> Result<()> {
    need_linux()?;
    // TSan has to see the standard library's own atomics.
    let cross = Cross::instrumented(sh, TARGET, sanitizer == "thread")?;
    cross
        .cargo(sh, "rustc")?
        .args(["--quiet", "--lib", "--crate-type", "staticlib"])
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", format!("-Zsanitizer={sanitizer}"))
        .run()?;
    let library = cross.debug_output("libframelock.a");
    let cc = cc::compiler(sh);
    let object = cross.debug_output("calls.o");
    let program = cross.debug_output("calls");
    cmd!(sh, "{cc} -std=c99 -g -O1 -fsanitize={sanitizer} {WARNINGS...} -Iinclude -c {SOURCE} -o {object}").run()?;
    // Rust's runtime, which is newer than the C compiler's.
    let runtime = cross.library_ending_in(sh, &format!("_rt.{runtime}.a"))?;
    let whole = [Path::new("-Wl,--whole-archive"), &runtime, Path::new("-Wl,--no-whole-archive")];
    cmd!(sh, "{cc} {object} {library} {whole...} -lpthread -ldl -lm -lrt -o {program}").run()?;
    let _in = sh.push_dir(program.with_file_name(""));
    Ok(cmd!(sh, "{program} {scripts} 9").run()?)
}
