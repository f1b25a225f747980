//! What `dist --complete` and `dist --release` demand before anything may be published.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use super::platform::{Native, Platform};
use super::{VERSION, archive};
use crate::{releases, version};

/// A package that holds the libraries of several platforms.
#[derive(Clone, Copy, Debug)]
pub enum Bundle {
    Unity,
    Unreal,
    NuGet,
}

impl Bundle {
    fn serves(self, platform: Platform) -> bool {
        // Unity has no player for the first, NuGet carries only shared libraries, and Unreal has no web player.
        !matches!(
            (self, platform),
            (Self::Unity, Platform::LinuxArm64)
                | (Self::NuGet, Platform::Ios)
                | (Self::NuGet | Self::Unreal, Platform::Web)
        )
    }
}

pub fn check_tag(tag: &str) -> Result<()> {
    ensure!(tag == format!("v{VERSION}"), "the tag is {tag}, but the version is {VERSION}");
    Ok(())
}

/// The checkout must be the release that `tag` names.
pub fn check_source(sh: &Shell, tag: &str) -> Result<()> {
    check_tag(tag)?;
    version::check(sh)?;
    let changes = sh.read_file("CHANGELOG.md")?;
    let has_heading = changes.lines().any(|line| line.starts_with('#') && line.contains(VERSION));
    ensure!(has_heading, "CHANGELOG.md has no heading for {VERSION}");
    releases::check_kept(sh)
}

/// The package, as it was written, must hold the very library of every platform that it serves.
pub fn check_bundle(sh: &Shell, bundle: Bundle, package: &Path, natives: &[Native]) -> Result<()> {
    let temp = sh.create_temp_dir()?;
    archive::unpack(package, temp.path())?;
    let files = archive::files_below(temp.path())?;
    let contents = files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    for platform in Platform::ALL.into_iter().filter(|platform| bundle.serves(*platform)) {
        let lack = || format!("the {bundle:?} package lacks the library for {}", platform.target());
        let native =
            natives.iter().find(|native| native.platform == platform).with_context(lack)?;
        ensure!(contents.contains(&fs::read(native.for_engines().with_context(lack)?)?), lack());
    }
    Ok(())
}
