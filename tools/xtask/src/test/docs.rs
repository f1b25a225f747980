//! The manual: its examples compile, and the links and names in it exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::{cpp, dotnet, unreal};
use crate::cc::{self, WARNINGS};
use crate::dist::archive::files_below;
use crate::dist::sdk;
use crate::library::target_dir;
use crate::markdown;

/// Each language of the examples, and the file in tests/docs that they are put into.
const FRAMES: [(&str, &str); 3] =
    [("c", "examples.c"), ("cpp", "examples.cpp"), ("csharp", "Examples.cs")];

struct Page {
    /// From the root, as a marker in a frame names it.
    path: String,
    text: String,
}

impl Page {
    /// Each block of code in `language`, with the number of its first line.
    fn examples(&self, language: &str) -> Vec<(usize, &str)> {
        let fence = format!("\n```{language}\n");
        let block = |(at, _): (usize, &str)| {
            let (before, rest) = self.text.split_at(at + fence.len());
            (before.lines().count() + 1, rest.split("```").next().unwrap_or(rest))
        };
        self.text.match_indices(&fence).map(block).collect()
    }
}

pub fn test(sh: &Shell) -> Result<()> {
    markdown::check_links(&sh.current_dir(), "the repository")?;
    let sdk = sh.create_temp_dir()?;
    sdk::write_common_files(sh, sdk.path())?;
    markdown::check_links(sdk.path(), "the SDK")?;

    let mut paths = markdown::pages(&sh.current_dir())?;
    // The changelog may name what is gone, and the packages' own pages have no frame.
    paths.retain(|path| !path.ends_with("CHANGELOG.md") && !path.starts_with("bindings"));
    let read = |path: &PathBuf| {
        let text = sh.read_file(path)?.replace("\r\n", "\n");
        Ok(Page { path: path.to_string_lossy().replace('\\', "/"), text })
    };
    let pages: Vec<Page> = paths.iter().map(read).collect::<Result<_>>()?;
    check_names(sh, &pages)?;
    compile(sh, &pages)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// Every quoted name that is ours by its prefix, or that a table of "to" and "use" recommends.
fn check_names(sh: &Shell, pages: &[Page]) -> Result<()> {
    let mut source = String::new();
    for dir in ["include", "bindings", "tools/xtask/src"] {
        for file in files_below(&sh.current_dir().join(dir))? {
            source += &sh.read_file(file).unwrap_or_default();
        }
    }
    let known: BTreeSet<&str> = words(&source).collect();
    for page in pages {
        let mut recommends = false;
        for line in markdown::prose(&page.text) {
            recommends = line.starts_with("| to |") || recommends && line.starts_with('|');
            let ours = |word: &&str| word.to_lowercase().starts_with("framelock_");
            let quoted = line.split('`').skip(1).step_by(2).flat_map(words);
            for name in quoted.filter(|word| recommends || ours(word)) {
                // One that ends in an underscore stands for a family.
                let exists = known.contains(name) || name.ends_with('_');
                ensure!(exists, "{} names {name}, which does not exist", page.path);
            }
        }
    }
    Ok(())
}

/// Writes a frame into `dir`, with every example of its language in its place.
fn fill(sh: &Shell, pages: &[Page], (language, name): (&str, &str), dir: &Path) -> Result<PathBuf> {
    let frame = format!("tests/docs/{name}");
    let mut text = sh.read_file(&frame)?.replace("\r\n", "\n");
    for page in pages {
        for (number, (line, code)) in (1..).zip(page.examples(language)) {
            let marker = format!("//! {} {number}\n", page.path);
            let (before, after) = text.split_once(&marker).with_context(|| {
                format!("{frame} has no place for the example at {}:{line}", page.path)
            })?;
            let origin = sh.current_dir().join(&page.path);
            text = format!("{before}#line {line} {origin:?}\n{code}{after}");
        }
    }
    ensure!(!text.contains("//! "), "{frame} has a place for an example that is gone");
    sh.write_file(dir.join(name), text)?;
    Ok(dir.join(name))
}

fn compile(sh: &Shell, pages: &[Page]) -> Result<()> {
    let dir = sh.create_dir(target_dir(sh).join("docs"))?;
    let [in_c, in_cpp, in_csharp] = FRAMES.map(|frame| fill(sh, pages, frame, &dir));
    let (cc, cxx, in_c, in_cpp) = (cc::compiler(sh), cpp::compiler(sh)?, in_c?, in_cpp?);
    cmd!(sh, "{cc} -std=c99 {WARNINGS...} -Iinclude -fsyntax-only {in_c}").run()?;

    let public = Path::new("bindings/unreal/Source/Framelock/Public");
    unreal::write_generated_headers(sh, public, &dir)?;
    cmd!(sh, "{cxx} {WARNINGS...} -Wno-unused-parameter -fsyntax-only {in_cpp} -I{public} -I{dir}")
        .args(cpp::DIALECT)
        .args(cpp::INCLUDES)
        .arg("-Itests/unreal/engine")
        .run()?;

    dotnet::need_dotnet(sh)?;
    dotnet::check_format(sh, &["tests/docs"])?;
    let option = format!("-p:Examples={}", in_csharp?.display());
    dotnet::build(sh, Path::new("tests/docs/Examples.csproj"), &dir, &[option]).map(drop)
}
