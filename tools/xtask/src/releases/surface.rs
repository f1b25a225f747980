//! What a game can depend on, as lines of text. A later version may add lines, and lose none.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::c_header::{self, Variable};
use crate::bindings::dotnet::{self, Runtime};
use crate::cc::{self, Linking};
use crate::dist::inspect;
use crate::library::Library;

fn type_of(variable: &Variable) -> String {
    let length = variable.length.as_ref().map(|length| format!("[{length}]"));
    format!("{}{}", variable.kind, length.unwrap_or_default())
}

/// Constants, the place of each field on a 64-bit machine, and the functions that are exported.
pub fn abi(sh: &Shell, library: &Library) -> Result<String> {
    let header = c_header::read(sh)?;
    let mut source = String::new();
    for name in header.constants.iter().map(|it| &it.name).filter(|name| *name != "VERSION") {
        source += &format!("printf(\"FRAMELOCK_{name} = %.0f\\n\", (double)FRAMELOCK_{name});\n");
    }
    for item in &header.structs {
        for field in &item.fields {
            let of = &item.name;
            let name = &field.name;
            let kind = type_of(field);
            source += &format!(
                "printf(\"{of}.{name}: {kind} at %d\\n\", (int)offsetof({of}, {name}));\n"
            );
        }
    }
    let mut text = cc::output_of(sh, &source, &library.scratch(sh, "abi")?)? + "\n";

    let exported = inspect::exports(&sh.read_binary_file(library.shared())?)?;
    for (function, list) in header.functions.iter().filter(|it| exported.contains(&it.0.name)) {
        let list: Vec<_> = list.iter().map(type_of).collect();
        text += &format!("{}({}): {}\n", function.name, list.join(", "), function.kind);
    }
    Ok(text)
}

/// What a game gets from each replay in tests/golden.
pub fn replays(sh: &Shell, library: &Library) -> Result<String> {
    let program = cc::build(sh, library, "tools/xtask/src/releases/play_back.c", Linking::Static)?;
    let mut text = String::new();
    for file in sh.read_dir("tests/golden")? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("match-v") && name.ends_with(".flk") {
            text += &format!("{name}: {}\n", cmd!(sh, "{program} {file}").read()?);
        }
    }
    ensure!(!text.is_empty(), "tests/golden holds no replay");
    Ok(text)
}

/// The public members of the C# wrapper and of the Unity layer.
pub fn csharp(sh: &Shell, library: &Library) -> Result<String> {
    dotnet::need_dotnet(sh)?;
    let project = "tests/csharp/Surface/Surface.csproj";
    let dir = library.scratch(sh, "surface")?;
    let out = dotnet::build(sh, Path::new(project), &dir, &[])?;
    Runtime::DotNet.prepare(sh, &out)?;
    Ok(Runtime::DotNet.command(sh, &out.join("Surface.dll")).read()? + "\n")
}

/// All that Blueprints see (delegates, enums in their order, properties and functions), and the
/// methods that are only for C++.
pub fn unreal(sh: &Shell, _: &Library) -> Result<String> {
    let mut text = String::new();
    for header in sh.read_dir("bindings/unreal/Source/Framelock/Public")? {
        let source = sh.read_file(header)?;
        let mut owner = "";
        let mut place = None;
        let lines: Vec<_> = source.lines().map(str::trim).collect();
        let mut is_public = false;
        for (before, line) in lines.iter().zip(&lines[1..]) {
            if ["public:", "protected:", "private:", "};"].contains(line) {
                is_public = *line == "public:";
            }
            let is_method = line.contains('(')
                && line.ends_with([';', '}'])
                && !line.starts_with(['/', '*'])
                && !line.contains(" override");
            let follows = |macros: &[&str]| macros.iter().any(|name| before.starts_with(name));
            if follows(&["UCLASS(", "USTRUCT(", "UENUM("]) {
                owner = line.split(' ').nth(2).unwrap_or(line);
                place = follows(&["UENUM("]).then_some(0..);
            } else if follows(&["UPROPERTY(", "UFUNCTION("]) || is_public && is_method {
                text += &format!("{owner}: {}\n", line.split(" { ").next().unwrap_or(line));
            } else if line.starts_with("DECLARE_DYNAMIC") {
                text += &format!("{line}\n");
            } else if let Some(name) =
                line.strip_suffix(',').filter(|_| !line.starts_with(['/', '*']))
                && let Some(at) = place.as_mut().and_then(Iterator::next)
            {
                text += &format!("{owner}::{name} = {at}\n");
            }
        }
    }
    Ok(text)
}
