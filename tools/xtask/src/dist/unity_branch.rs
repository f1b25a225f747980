//! `cargo xtask unity-branch`: the Unity package as a branch, which Unity installs by its git URL.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use super::{VERSION, archive};

pub const BRANCH: &str = "unity";
/// The commits are generated, and a CI runner has no git identity.
const AUTHOR: [&str; 4] = ["-c", "user.name=framelock", "-c", "user.email=framelock@invalid"];

#[derive(clap::Args)]
pub struct Options {
    /// The URL or the absolute path of the repository to push the branch and its tag to
    repository: String,
    /// The Unity package [default: this version's, in dist/]
    #[arg(long, value_name = "TGZ")]
    package: Option<PathBuf>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let usual = || sh.current_dir().join(format!("dist/com.framelock.netcode-{VERSION}.tgz"));
    publish(sh, &options.package.clone().unwrap_or_else(usual), &options.repository)
}

/// Pushes the package as a commit on top of the branch, and tags it. The commit is made in a
/// temporary repository, so the checkout is left alone.
pub fn publish(sh: &Shell, package: &Path, repository: &str) -> Result<()> {
    let temp = sh.create_temp_dir()?;
    archive::unpack(package, temp.path())?;
    let store = temp.path().join("git");
    let files = temp.path().join("package");
    let manifest: Value = sh.read_file(files.join("package.json"))?.parse()?;
    let version = manifest["version"].as_str().context("package.json has no version")?;
    let branch = format!("refs/heads/{BRANCH}");
    let tag = format!("refs/tags/{BRANCH}-v{version}");

    cmd!(sh, "git init --quiet --bare {store}").quiet().run()?;
    let git = |arguments: &[&str]| {
        cmd!(sh, "git -C {files} --git-dir {store} --work-tree . -c core.autocrlf=false")
            .args(AUTHOR)
            .args(arguments)
            .quiet()
            .read()
    };
    let fetch = |name: &str| -> Result<Option<String>> {
        if git(&["ls-remote", "--", repository, name])?.is_empty() {
            return Ok(None);
        }
        git(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", repository, name])?;
        Ok(Some(git(&["rev-parse", "FETCH_HEAD"])?))
    };
    // Many people have git ignore `*~` and `*.dll`, which would drop the samples and a library.
    git(&["add", "--all", "--force"])?;
    let tree = git(&["write-tree"])?;

    // So that a release that failed further on can be run again.
    if let Some(published) = fetch(&tag)? {
        let is_same = git(&["rev-parse", &format!("{published}^{{tree}}")])? == tree;
        ensure!(is_same, "{tag} exists, with other files; raise the version");
        println!("{tag} already holds this package");
        return Ok(());
    }
    let parent = fetch(&branch)?;
    let message = format!("Release {version} for Unity");
    let mut commit_tree = vec!["commit-tree", &tree, "-m", &message];
    commit_tree.extend(parent.iter().flat_map(|parent| ["-p", parent]));
    let commit = git(&commit_tree)?;
    let [to_branch, to_tag] = [&branch, &tag].map(|name| format!("{commit}:{name}"));
    git(&["push", "--quiet", "--atomic", "--", repository, &to_branch, &to_tag])?;
    println!("Pushed {branch} and {tag}");
    Ok(())
}
