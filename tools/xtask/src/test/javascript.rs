//! The lint and the type check of the JavaScript. Their settings are in tests/javascript.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::tools;

const PACKAGES: &[&str] =
    &["@eslint/js@10.0.1", "eslint@10.17.0", "globals@17.16.0", "typescript@7.1.2"];

/// Emscripten's names are global, and must not pass in a page's script, so each has a project.
const PROJECTS: [&str; 2] =
    ["tests/javascript/library.tsconfig.json", "tests/javascript/pages.tsconfig.json"];

pub fn test(sh: &Shell) -> Result<()> {
    let modules = tools::npm_packages(sh, "javascript", PACKAGES)?;
    let listed = cmd!(sh, "git ls-files --cached --others --exclude-standard *.js *.mjs *.cjs");
    let listed = listed.quiet().read()?;
    let files: Vec<_> = listed.lines().filter(|file| sh.path_exists(file)).collect();

    let config = "tests/javascript/eslint.config.cjs";
    cmd!(sh, "node {modules}/eslint/bin/eslint.js --config {config} --max-warnings 0")
        .args(&files)
        .env("NODE_PATH", &modules)
        .run()?;

    let mut checked = String::new();
    for project in PROJECTS {
        let tsc = || cmd!(sh, "node {modules}/typescript/bin/tsc --project {project}");
        tsc().run()?;
        checked += &(tsc().arg("--listFilesOnly").quiet().read()? + "\n");
    }
    for file in files.iter().filter(|it| !it.starts_with("tests/")) {
        let is_checked = checked.lines().any(|path| path.ends_with(file));
        ensure!(is_checked, "{file} is not type-checked; add it to one of {PROJECTS:?}");
    }
    Ok(())
}
