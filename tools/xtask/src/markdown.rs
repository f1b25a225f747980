//! Finding the Markdown pages of the repository or of an SDK, and their dead links.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::dist::archive::files_below;

/// Each page's path from `root`.
pub fn pages(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root)? {
        let path = entry?.path();
        if path.is_file() {
            files.push(path);
        } else if ["bindings", "docs", "samples", "tests", "tools"]
            .iter()
            .any(|it| path.ends_with(it))
        {
            files.extend(files_below(&path)?);
        }
    }
    files.retain(|file| file.extension().is_some_and(|it| it == "md"));
    files.sort();
    files.iter().map(|file| Ok(file.strip_prefix(root)?.to_owned())).collect()
}

/// The lines outside blocks of code.
pub fn prose(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2).flat_map(str::lines)
}

/// As GitHub makes them from the headings.
fn anchors(text: &str) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    for line in prose(text).filter(|line| line.starts_with('#')) {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        let title = title.replace(|it: char| !it.is_alphanumeric() && it != '-' && it != '_', "");
        let mut anchor = title.clone();
        let mut repeats = 0;
        while !anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{title}-{repeats}");
        }
    }
    anchors
}

/// What a page's links, images and link definitions point to, but for URLs.
fn relative_targets(text: &str) -> Vec<String> {
    let mut targets = Vec::new();
    for line in prose(text) {
        let line: String = line.split('`').step_by(2).collect();
        let inline = ["](", "src=\"", "href=\""].into_iter().flat_map(|it| line.split(it).skip(1));
        let defined = line.split_once("]: ").filter(|_| line.starts_with('[')).map(|it| it.1);
        let found = inline.chain(defined).filter_map(|rest| rest.split([')', '"', ' ']).next());
        targets.extend(found.filter(|target| !target.contains(':')).map(str::to_owned));
    }
    targets
}

/// Each link below `root` that leads to no file there, or to no heading in it.
fn dead_links(root: &Path) -> Result<Vec<String>> {
    let root = root.canonicalize()?;
    let mut dead = Vec::new();
    let pages = pages(&root)?;
    ensure!(!pages.is_empty(), "{} has no pages", root.display());
    for page in pages {
        let own = root.join(&page);
        for target in relative_targets(&fs::read_to_string(&own)?) {
            let (file, anchor) = target.split_once('#').unwrap_or((&target, ""));
            let path = if file.is_empty() { own.clone() } else { own.with_file_name(file) };
            let is_inside = path.canonicalize().is_ok_and(|path| path.starts_with(&root));
            let has_anchor =
                || fs::read_to_string(&path).is_ok_and(|it| anchors(&it).contains(anchor));
            if !(is_inside && (anchor.is_empty() || has_anchor())) {
                dead.push(format!("{} links to {target}", page.display()));
            }
        }
    }
    Ok(dead)
}

/// `place` is what to call `root` in the error.
pub fn check_links(root: &Path, place: &str) -> Result<()> {
    let dead = dead_links(root)?;
    ensure!(dead.is_empty(), "these links are dead in {place}:\n{}", dead.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_needs_its_file_and_its_heading_inside_the_root() {
        let sh = xshell::Shell::new().unwrap();
        let temp = sh.create_temp_dir().unwrap();
        sh.change_dir(temp.path());
        let page = "[a](b.md#a-b) [b](b.md#a-b-1) `f[0](x)` [c](https://example.org)\n\
                    [d](b.md#a-b-2) ![e](gone.svg) [f](../outside.md)\n[g]: #gone\n";
        sh.write_file("sdk/a.md", page).unwrap();
        sh.write_file("sdk/b.md", "# A, `b`\n## A b\n```\n# A b\n```\n").unwrap();
        sh.write_file("outside.md", "").unwrap();
        let expected = ["b.md#a-b-2", "gone.svg", "../outside.md", "#gone"];
        let dead = dead_links(&temp.path().join("sdk")).unwrap();
        assert_eq!(dead, expected.map(|target| format!("a.md links to {target}")));
    }
}
