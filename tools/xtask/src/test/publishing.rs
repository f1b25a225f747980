//! What a release does and refuses to do, tried on temporary repositories and packages.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::{csharp, unity, unreal};
use crate::dist::complete::{self, Bundle};
use crate::dist::platform::{Native, Platform};
use crate::dist::unity_branch::{self, BRANCH};
use crate::dist::{VERSION, archive, inspect};
use crate::tools::need_linux;
use crate::{cc, library};

fn expect_refusal(result: Result<()>, reason: &str) -> Result<()> {
    let printed = result.err().with_context(|| format!("nothing said {reason:?}"))?.to_string();
    ensure!(printed.contains(reason), "in place of {reason:?} came {printed:?}");
    Ok(())
}

/// Libraries that hold only their platform's name, which is enough to find them in a package.
fn marked_libraries(sh: &Shell, dir: &Path) -> Result<Vec<Native>> {
    let native = |platform: Platform| {
        let write = |name: &str| -> Result<PathBuf> {
            let file = dir.join(platform.target()).join(name);
            sh.write_file(&file, format!("{name} for {}", platform.target()))?;
            Ok(file)
        };
        let shared = match platform {
            Platform::WindowsX64 => Some("framelock.dll"),
            Platform::MacOs => Some("libframelock.dylib"),
            Platform::Ios | Platform::Web => None,
            _ => Some("libframelock.so"),
        };
        let import = (platform == Platform::WindowsX64).then_some("framelock.dll.lib");
        Ok(Native {
            platform,
            shared: shared.map(write).transpose()?,
            import: import.map(write).transpose()?,
            archive: Some(write("libframelock.a")?),
            system_libraries: Vec::new(),
        })
    };
    Platform::ALL.into_iter().map(native).collect()
}

fn small_pages_are_refused(sh: &Shell, dir: &Path) -> Result<()> {
    let cc = cc::compiler(sh);
    let library = dir.join("paged.so");
    let check = |size: &str| {
        cmd!(sh, "{cc} -shared -Wl,-z,max-page-size={size} -x c /dev/null -o {library}")
            .quiet()
            .run()?;
        inspect::check_android_pages(&library)
    };
    check("16384")?;
    expect_refusal(check("4096"), "16 KB pages")
}

pub fn guards(sh: &Shell) -> Result<()> {
    need_linux()?;
    let temp = sh.create_temp_dir()?;
    complete::check_tag(&format!("v{VERSION}"))?;
    expect_refusal(complete::check_tag("v0.0.1"), "the tag is v0.0.1")?;
    small_pages_are_refused(sh, temp.path())?;

    let all = marked_libraries(sh, temp.path())?;
    let mut without_ndk = marked_libraries(sh, temp.path())?;
    for native in without_ndk.iter_mut().filter(|it| it.platform == Platform::AndroidArm64) {
        native.shared = None;
    }
    for bundle in [Bundle::Unity, Bundle::Unreal, Bundle::NuGet] {
        let pack = match bundle {
            Bundle::Unity => unity::pack,
            Bundle::Unreal => unreal::pack,
            Bundle::NuGet => csharp::pack,
        };
        complete::check_bundle(sh, bundle, &pack(sh, &all, temp.path())?, &all)?;
        let lacking = pack(sh, &without_ndk, temp.path())?;
        for natives in [&all, &without_ndk] {
            expect_refusal(complete::check_bundle(sh, bundle, &lacking, natives), "android")?;
        }
    }
    Ok(())
}

/// A package with only a manifest of this version, and a file that ours lacks.
fn other_package(sh: &Shell, version: &str, dir: &Path) -> Result<PathBuf> {
    let files = dir.join("other/package");
    let package = dir.join("other.tgz");
    sh.write_file(files.join("package.json"), format!("{{\"version\": \"{version}\"}}"))?;
    sh.write_file(files.join("Retired.cs"), "")?;
    archive::pack(&files, &package)?;
    Ok(package)
}

/// As Unity's package manager takes `<url>#<revision>`: the files of a clone, without its history.
fn install(sh: &Shell, url: &str, revision: &str, dir: &Path) -> Result<PathBuf> {
    let files = dir.join(revision).join("package");
    cmd!(
        sh,
        "git -c advice.detachedHead=false clone --quiet --depth 1 --branch {revision} {url} {files}"
    )
    .run()?;
    sh.remove_path(files.join(".git"))?;
    Ok(files)
}

fn contents(dir: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let read = |file: PathBuf| Ok((file.strip_prefix(dir)?.to_owned(), std::fs::read(&file)?));
    archive::files_below(dir)?.into_iter().map(read).collect()
}

/// Two releases go to a repository of the test's own, and the second is installed and played.
pub fn unity_branch(sh: &Shell) -> Result<()> {
    need_linux()?;
    let temp = sh.create_temp_dir()?;
    let dir = temp.path();
    let mut natives = marked_libraries(sh, dir)?;
    for native in natives.iter_mut().filter(|it| Some(it.platform) == Platform::host()) {
        native.shared = Some(library::build(sh)?.shared());
    }
    let package = unity::pack(sh, &natives, dir)?;
    let remote = dir.join("framelock.git");
    cmd!(sh, "git init --quiet --bare {remote}").quiet().run()?;
    let url = format!("file://{}", remote.display());
    let tag = format!("{BRANCH}-v{VERSION}");

    unity_branch::publish(sh, &other_package(sh, "0.0.1", dir)?, &url)?;
    unity_branch::publish(sh, &package, &url)?;
    unity_branch::publish(sh, &package, &url).context("a second try of the same release")?;
    let changed = other_package(sh, VERSION, dir)?;
    expect_refusal(unity_branch::publish(sh, &changed, &url), "with other files")?;
    let history = cmd!(sh, "git --git-dir {remote} rev-list {BRANCH}").read()?;
    let tagged = cmd!(sh, "git --git-dir {remote} rev-parse {tag} {BRANCH}-v0.0.1").read()?;
    ensure!(history == tagged, "the branch is not the second release on top of the first");

    archive::unpack(&package, dir)?;
    let by_branch = install(sh, &url, BRANCH, dir)?;
    let by_tag = install(sh, &url, &tag, dir)?;
    for installed in [&by_branch, &by_tag] {
        let is_whole = contents(installed)? == contents(&dir.join("package"))?;
        ensure!(is_whole, "{} differs from the .tgz", installed.display());
    }
    let installed = dir.join("installed.tgz");
    archive::pack(&by_branch, &installed)?;
    unity::prove(sh, &installed, &sh.create_dir(dir.join("project"))?)
}
