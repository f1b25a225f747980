//! Checks a Unity package for what would make the editor reject or ignore part of it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::Shell;

use super::unity_meta::{JSLIB, WEB_LIBRARY, entries, needs_meta, plugin_at};
use crate::dist::VERSION;

/// Users' scenes refer to these by GUID, so neither may ever change.
const COMPONENTS: [(&str, &str); 2] = [
    ("Runtime/FramelockRunner.cs", "c3a95887826367776a0259e3ee64bd67"),
    ("Runtime/FramelockStatsOverlay.cs", "22538ecae88e4407da2b5e292d9f64d0"),
];

/// Unity ignores a reference to it in a project that lacks its package.
const INPUT_SYSTEM: &str = "Unity.InputSystem";

pub fn check(sh: &Shell, package: &Path) -> Result<()> {
    let entries = entries(package)?;
    manifest(sh, package, &entries)?;
    assemblies(sh, package, &entries)?;
    let has_web_library = entries.contains(WEB_LIBRARY);
    ensure!(has_web_library == entries.contains(JSLIB), "{WEB_LIBRARY} and {JSLIB} go together");
    metas(sh, package, &entries)
}

fn read_json(sh: &Shell, file: &Path) -> Result<Value> {
    serde_json::from_str(&sh.read_file(file)?).with_context(|| format!("in {}", file.display()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn manifest(sh: &Shell, package: &Path, entries: &BTreeSet<String>) -> Result<()> {
    let manifest = read_json(sh, &package.join("package.json"))?;
    for key in ["name", "displayName", "description", "unity"] {
        ensure!(manifest[key].is_string(), "package.json lacks {key}");
    }
    let name = manifest["name"].as_str().unwrap_or_default();
    let allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '.' | '-' | '_');
    ensure!(name.split('.').count() >= 3 && name.chars().all(allowed), "{name} is no package name");
    ensure!(manifest["version"] == VERSION, "package.json must have the version {VERSION}");
    let listed: BTreeSet<_> = items(&manifest["samples"]).map(|it| it["path"].as_str()).collect();
    let is_sample = |it: &&String| it.starts_with("Samples~/") && it.split('/').count() == 2;
    let present = entries.iter().filter(is_sample).filter(|it| needs_meta(it));
    let present: BTreeSet<_> = present.map(|it| Some(it.as_str())).collect();
    ensure!(listed == present, "package.json lists the samples {listed:?}, not {present:?}");
    Ok(())
}

fn assemblies(sh: &Shell, package: &Path, entries: &BTreeSet<String>) -> Result<()> {
    let mut assemblies = Vec::new();
    for file in entries.iter().filter(|entry| entry.ends_with(".asmdef")) {
        let folder = Path::new(file).parent().context("a file has a folder")?;
        assemblies.push((folder, read_json(sh, &package.join(file))?));
    }
    let named = |name: &Value| assemblies.iter().filter(|(_, it)| it["name"] == *name).count();
    for (_, assembly) in &assemblies {
        let ours = items(&assembly["references"]).filter(|name| *name != INPUT_SYSTEM);
        for name in ours.chain([&assembly["name"]]) {
            ensure!(name.is_string() && named(name) == 1, "exactly one asmdef must be {name}");
        }
    }
    for script in entries.iter().filter(|entry| entry.ends_with(".cs")) {
        let owner = assemblies.iter().find(|(folder, _)| Path::new(script).starts_with(folder));
        let (_, owner) = owner.with_context(|| format!("no asmdef covers {script}"))?;
        let text = sh.read_file(package.join(script))?;
        let is_unsafe = text.contains(" unsafe ");
        ensure!(!is_unsafe || owner["allowUnsafeCode"] == true, "{script} needs allowUnsafeCode");
        let editor_only = owner["includePlatforms"] == json!(["Editor"]);
        ensure!(editor_only || !text.contains("UnityEditor"), "{script} would break player builds");
        let sees_input = items(&owner["references"]).any(|name| name == INPUT_SYSTEM);
        let reads_input = text.contains("UnityEngine.InputSystem");
        ensure!(sees_input || !reads_input, "{script} needs a reference to {INPUT_SYSTEM}");
    }
    Ok(())
}

fn metas(sh: &Shell, package: &Path, entries: &BTreeSet<String>) -> Result<()> {
    for asset in entries.iter().filter_map(|entry| entry.strip_suffix(".meta")) {
        ensure!(entries.contains(asset), "{asset}.meta has no asset");
    }
    let meta_of = |asset: &str| sh.read_file(package.join(format!("{asset}.meta")));
    let mut guids = BTreeSet::new();
    for asset in entries.iter().filter(|entry| needs_meta(entry)) {
        let meta = meta_of(asset).with_context(|| format!("{asset} has no .meta"))?;
        let guid = meta.lines().find_map(|line| line.strip_prefix("guid: ")).unwrap_or_default();
        let well_formed = guid.len() == 32 && guid.chars().all(|it| it.is_ascii_hexdigit());
        ensure!(well_formed && guids.insert(guid.to_owned()), "{asset} needs a GUID of its own");
        let is_folder = package.join(asset).is_dir();
        ensure!(meta.contains("folderAsset: yes") == is_folder, "{asset} has a wrong folderAsset");
        if [".dll", ".so", ".dylib", ".a", ".jslib"].iter().any(|end| asset.ends_with(end)) {
            let plugin = plugin_at(asset).with_context(|| format!("{asset} has no platform"))?;
            let entries = meta.split("- first:").filter(|entry| entry.contains("enabled: 1"));
            let targets = entries.filter_map(|entry| entry.trim_start().lines().next());
            let players: Vec<_> = targets.filter(|target| *target != "Editor: Editor").collect();
            ensure!(players == [plugin.target], "{asset} is enabled for {players:?}");
        }
    }
    for (script, guid) in COMPONENTS {
        ensure!(meta_of(script)?.contains(guid), "{script} must keep the GUID {guid}");
    }
    Ok(())
}
