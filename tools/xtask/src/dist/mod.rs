//! `cargo xtask dist`.

pub mod archive;
pub mod build;
mod command;
pub mod complete;
pub mod inspect;
mod licences;
pub mod platform;
pub mod sdk;
pub mod unity_branch;

use anyhow::{Context, Result, ensure};
use complete::Bundle;
pub use licences::write_licences;
use platform::Platform;
use xshell::Shell;

use crate::bindings::{csharp, unity, unreal};
use crate::tools::Missing;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Options {
    /// Pack only this machine's platform, which needs no cross tools
    #[arg(long)]
    host_only: bool,
    /// Fail unless every package has every platform
    #[arg(long, conflicts_with = "host_only")]
    complete: bool,
    /// As --complete, and fail unless the checkout is ready to be this tag, such as v1.2.3
    #[arg(long, value_name = "TAG", conflicts_with = "host_only")]
    release: Option<String>,
}

/// Notes a missing tool in `absent`, and passes on any other failure.
fn unless_missing<T>(what: &str, result: Result<T>, absent: &mut Vec<String>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| {
        absent.push(format!("{what}: {}", error.downcast::<Missing>()?));
        Ok(None)
    })
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    if let Some(tag) = &options.release {
        complete::check_source(sh, tag)?;
    }
    let platforms = if options.host_only {
        vec![Platform::host().context("framelock has no package for this machine")?]
    } else {
        Platform::ALL.into()
    };
    let mut natives = Vec::new();
    let mut absent = Vec::new();
    for platform in platforms {
        println!("Building {}", platform.target());
        let built = build::build(sh, platform, !options.host_only);
        natives.extend(unless_missing(platform.target(), built, &mut absent)?);
    }
    ensure!(!natives.is_empty(), "nothing could be built:\n{}", absent.join("\n"));
    if natives
        .iter()
        .any(|native| native.platform == Platform::AndroidArm64 && native.shared.is_none())
    {
        absent.push("Android's .so: install the Android NDK and set ANDROID_NDK_HOME".into());
    }

    sh.remove_path("dist")?;
    let out = sh.create_dir("dist")?;
    let mut packages =
        natives.iter().map(|native| sdk::pack(sh, native, &out)).collect::<Result<Vec<_>>>()?;
    let mut bundles = vec![
        (Bundle::Unity, unity::pack(sh, &natives, &out)?),
        (Bundle::Unreal, unreal::pack(sh, &natives, &out)?),
    ];
    let nuget = unless_missing("the .nupkg", csharp::pack(sh, &natives, &out), &mut absent)?;
    bundles.extend(nuget.map(|package| (Bundle::NuGet, package)));
    packages.extend(bundles.iter().map(|(_, package)| package.clone()));
    for platform in natives.iter().map(|native| native.platform) {
        let packed = command::pack(sh, platform, !options.host_only, &out);
        packages.extend(unless_missing("the command", packed, &mut absent)?.flatten());
    }
    for package in &packages {
        println!("Wrote {}", package.display());
    }
    for what in &absent {
        println!("NOT BUILT, and in no package: {what}");
    }
    if options.complete || options.release.is_some() {
        ensure!(absent.is_empty(), "a release may lack nothing");
        for (bundle, package) in bundles {
            complete::check_bundle(sh, bundle, &package, &natives)?;
        }
    }
    Ok(())
}
