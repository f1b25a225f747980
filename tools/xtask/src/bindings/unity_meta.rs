//! The .meta files without which Unity ignores what is in a package.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use xshell::Shell;

use crate::dist::archive::files_below;
use crate::dist::platform::Platform;

/// The folder of the manual, which Unity never imports.
pub const MANUAL: &str = "Documentation~";

/// The two halves of the Web plug-in.
pub const WEB_LIBRARY: &str = "Plugins/Web/libframelock.a";
pub const JSLIB: &str = "Plugins/Web/framelock.jslib";

/// Where a platform's library goes, and how Unity is told to use it.
pub struct Plugin {
    pub folder: &'static str,
    /// The build target, as `group: name`.
    pub target: &'static str,
    cpu: &'static str,
    /// The OS and CPU of the editor that loads it.
    editor: Option<(&'static str, &'static str)>,
}

/// Unity has no desktop player for Linux on arm64.
pub fn plugin(platform: Platform) -> Option<Plugin> {
    let (folder, target, cpu, editor) = match platform {
        Platform::WindowsX64 => {
            ("Plugins/Windows", "Standalone: Win64", "x86_64", Some(("Windows", "x86_64")))
        }
        Platform::LinuxX64 => {
            ("Plugins/Linux", "Standalone: Linux64", "AnyCPU", Some(("Linux", "x86_64")))
        }
        Platform::MacOs => {
            ("Plugins/macOS", "Standalone: OSXUniversal", "AnyCPU", Some(("OSX", "AnyCPU")))
        }
        Platform::Ios => ("Plugins/iOS", "iPhone: iOS", "ARM64", None),
        Platform::AndroidArm64 => ("Plugins/Android", "Android: Android", "ARM64", None),
        Platform::Web => ("Plugins/Web", "WebGL: WebGL", "AnyCPU", None),
        Platform::LinuxArm64 => return None,
    };
    Some(Plugin { folder, target, cpu, editor })
}

pub fn plugin_at(asset: &str) -> Option<Plugin> {
    let folder = asset.rsplit_once('/')?.0;
    Platform::ALL.into_iter().filter_map(plugin).find(|plugin| plugin.folder == folder)
}

/// Every file and folder in the package, .meta files included, as a relative path with slashes.
pub fn entries(package: &Path) -> Result<BTreeSet<String>> {
    let mut entries = BTreeSet::new();
    for file in files_below(package)? {
        let paths = file.strip_prefix(package)?.ancestors();
        entries.extend(paths.map(|path| path.to_string_lossy().replace('\\', "/")));
    }
    entries.remove("");
    Ok(entries)
}

/// Unity skips a folder that ends in `~`, but a sample's files take their .meta along on import.
pub fn needs_meta(entry: &str) -> bool {
    !entry.ends_with(".meta") && !entry.ends_with('~') && !entry.starts_with(MANUAL)
}

/// A hash (128-bit FNV-1a) of the path, so that it is the same in every release. Scenes refer to a
/// script by its GUID, so moving a component's file would detach it from users' scenes.
fn guid(asset: &str) -> String {
    let mix = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
    let name = format!("{asset} in framelock's package");
    format!("{:032x}", name.bytes().fold(0x6c62272e07bb014262b821756295c58d, mix))
}

fn plugin_importer(plugin: &Plugin) -> String {
    let entry = |key: &str, enabled: bool, settings: &[String]| {
        let lines: String = settings.iter().map(|line| format!("\n        {line}")).collect();
        let settings = if lines.is_empty() { " {}" } else { &lines };
        let enabled = u8::from(enabled);
        format!(
            "  - first:\n      {key}\n    second:\n      enabled: {enabled}\n      settings:{settings}\n"
        )
    };
    let mut editor = vec!["DefaultValueInitialized: true".to_owned()];
    if let Some((os, cpu)) = plugin.editor {
        editor.extend([format!("CPU: {cpu}"), format!("OS: {os}")]);
    }
    let mut player = vec![format!("CPU: {}", plugin.cpu)];
    if plugin.target.starts_with("Android") {
        player.push("Is16KbAligned: true".into());
    }
    [
        "PluginImporter:\n  serializedVersion: 2\n  isPreloaded: 0\n  platformData:\n".into(),
        entry("Any: ", false, &[]),
        entry("Editor: Editor", plugin.editor.is_some(), &editor),
        entry(plugin.target, true, &player),
    ]
    .concat()
}

pub fn write_all(sh: &Shell, package: &Path) -> Result<()> {
    for asset in entries(package)?.iter().filter(|entry| needs_meta(entry)) {
        let plain = |importer: &str| format!("{importer}:\n  externalObjects: {{}}\n");
        let importer = match (plugin_at(asset), asset.rsplit_once('.').map(|(_, end)| end)) {
            _ if package.join(asset).is_dir() => plain("folderAsset: yes\nDefaultImporter"),
            (Some(plugin), _) => plugin_importer(&plugin),
            (_, Some("cs")) => plain("MonoImporter") + "  serializedVersion: 2\n",
            (_, Some("asmdef")) => plain("AssemblyDefinitionImporter"),
            _ if asset == "package.json" => plain("PackageManifestImporter"),
            (_, Some("md")) => plain("TextScriptImporter"),
            _ => plain("DefaultImporter"),
        };
        let text = format!("fileFormatVersion: 2\nguid: {}\n{importer}", guid(asset));
        sh.write_file(package.join(format!("{asset}.meta")), text + "  userData: \n")?;
    }
    Ok(())
}
