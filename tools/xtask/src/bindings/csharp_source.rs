//! Turns the C header into the generated part of the C# wrapper.

use anyhow::{Result, bail};

use super::c_header::{Constant, Header, Struct, Variable};

/// Constants with one of these prefixes form an enum. The rest go to `Constants`, or are results.
const ENUMS: [(&str, &str); 15] = [
    ("DELAY_", "DelayMode"),
    ("PACING_", "Pacing"),
    ("TRANSPORT_", "TransportKind"),
    ("CLOCK_", "ClockKind"),
    ("QUORUM_", "Quorum"),
    ("TOPOLOGY_", "Topology"),
    ("EVENT_", "EventKind"),
    ("END_", "EndReason"),
    ("MISMATCH_", "MismatchKind"),
    ("DENIAL_", "Denial"),
    ("STATE_", "SessionState"),
    ("STALL_", "StallCause"),
    ("RECORDING_", "RecordingStop"),
    ("NAT_", "NatKind"),
    ("PATH_", "PathKind"),
];

/// The one struct that the game fills in. It becomes a class, which can hold strings.
const CONFIG: &str = "FramelockConfig";

pub fn pascal(name: &str) -> String {
    let words = name.split('_').filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..].to_lowercase()).collect()
}

fn summary(doc: &str) -> String {
    let escaped = doc.replace('&', "&amp;").replace('<', "&lt;");
    let lines: String = escaped.lines().map(|line| format!("/// {line}\n")).collect();
    format!("/// <summary>\n{lines}/// </summary>\n")
}

fn block(head: &str, members: &[String]) -> String {
    let indent = |line| format!("    {line}").trim_end().to_owned() + "\n";
    format!("{head}\n{{\n{}}}\n", members.join("\n").lines().map(indent).collect::<String>())
}

fn type_of(header: &Header, kind: &str) -> Result<String> {
    let base = kind.trim_end_matches('*');
    let stars = &kind[base.len()..];
    if header.opaque.iter().any(|name| name == base) {
        let handle = format!("{}Handle", base.trim_start_matches("Framelock"));
        return Ok(if stars == "*" { handle } else { "IntPtr*".into() });
    }
    let name = match base {
        "void" | "bool" | "float" | "double" => base,
        "char" | "uint8_t" => "byte",
        "int8_t" => "sbyte",
        "uint16_t" => "ushort",
        "int16_t" => "short",
        "uint32_t" => "uint",
        "int32_t" => "int",
        "uint64_t" => "ulong",
        "int64_t" => "long",
        "size_t" => "nuint",
        "FramelockResult" => "Result",
        CONFIG => "NativeConfig",
        _ if header.structs.iter().any(|known| known.name == base) => base,
        _ => bail!("the C# generator does not know the type {base}"),
    };
    Ok(format!("{name}{stars}"))
}

fn constants(header: &Header) -> Vec<String> {
    // cbindgen puts constants of the type FramelockResult last, starting with OK.
    let results = header.constants.iter().position(|constant| constant.name == "OK");
    let (plain, results) = header.constants.split_at(results.unwrap_or(header.constants.len()));
    let member = |constant: &Constant, prefix: &str| {
        let name = pascal(&constant.name[prefix.len()..]);
        format!("{}{name} = {},\n", summary(&constant.doc), constant.value)
    };
    let mut types = vec![block(
        &(summary("The result of a call. Negative results are thrown.") + "public enum Result"),
        &results.iter().map(|constant| member(constant, "")).collect::<Vec<_>>(),
    )];
    for (prefix, name) in ENUMS {
        let members = plain.iter().filter(|constant| constant.name.starts_with(prefix));
        types.push(block(
            &(summary(&format!("FRAMELOCK_{prefix}* in C.")) + "public enum " + name),
            &members.map(|constant| member(constant, prefix)).collect::<Vec<_>>(),
        ));
    }
    let rest = plain.iter().filter(|it| ENUMS.iter().all(|(start, _)| !it.name.starts_with(start)));
    let rest = rest.map(|Constant { doc, name, value }| {
        // Seats are ints here, and frames are not. A caller's copy of the version would go stale.
        let value = if name == "NOBODY" { "-1" } else { value };
        let access = if name == "VERSION" { "internal" } else { "public" };
        let kind = if name == "COMING_FRAME" { "uint" } else { "int" };
        format!("{}{access} const {kind} {} = {value};\n", summary(doc), pascal(name))
    });
    let head = summary("Limits and special values.") + "public static class Constants";
    types.push(block(&head, &rest.collect::<Vec<_>>()));
    types
}

fn length_of(field: &Variable) -> Option<String> {
    let length = field.length.as_ref()?;
    Some(match length.strip_prefix("FRAMELOCK_") {
        Some(name) => format!("Constants.{}", pascal(name)),
        None => length.clone(),
    })
}

/// The type that a number is shown as, with the expressions that read it from `place` and that
/// convert `value` back. The header's wording tells enums, flags and peers from plain numbers, and
/// so does a field that is named after an enum.
fn view(field: &Variable, raw: &str, place: &str) -> (String, String, String) {
    let doc = field.doc.replace('\n', " ").to_uppercase();
    let listed = ENUMS.iter().find(|(prefix, name)| {
        doc.contains(&format!("OF FRAMELOCK_{prefix}*")) || pascal(&field.name) == *name
    });
    let is_flag = doc.contains("EITHER 0 OR 1")
        || doc
            .split(": ")
            .any(|clause| clause.starts_with("1 IF ") || clause.starts_with("1 WHILE "));
    if let Some((_, name)) = listed {
        ((*name).into(), format!("({name}){place}"), format!("({raw})value"))
    } else if is_flag {
        ("bool".into(), format!("{place} != 0"), "value ? 1u : 0u".into())
    } else if doc.contains("FRAMELOCK_NOBODY") {
        ("int".into(), format!("unchecked((int){place})"), format!("unchecked(({raw})value)"))
    } else {
        (raw.into(), place.into(), "value".into())
    }
}

fn shown(item: &Struct) -> impl Iterator<Item = &Variable> {
    item.fields.iter().filter(|it| it.name != "struct_size" && !it.name.starts_with("reserved"))
}

fn raw_fields(header: &Header, item: &Struct) -> Result<String> {
    let declare = |field: &Variable| {
        let (kind, name) = (type_of(header, &field.kind)?, &field.name);
        Ok(match length_of(field) {
            Some(length) => format!("internal fixed {kind} @{name}[{length}];\n"),
            None => format!("internal {kind} @{name};\n"),
        })
    };
    item.fields.iter().map(declare).collect()
}

fn output_struct(header: &Header, item: &Struct) -> Result<String> {
    let mut members = vec![raw_fields(header, item)?];
    for field in shown(item) {
        let (name, place) = (pascal(&field.name), format!("@{}", field.name));
        let property = match (length_of(field), field.kind.as_str()) {
            (Some(length), "char") => format!(
                "string {name} {{ get {{ fixed (byte* start = {place}) return Utf8.Decode(start, {length}); }} }}"
            ),
            (None, kind) if !kind.ends_with('*') => {
                let (kind, get, _) = view(field, &type_of(header, kind)?, &place);
                format!("{kind} {name} => {get};")
            }
            _ => bail!("the C# generator cannot show {}.{}", item.name, field.name),
        };
        members.push(format!("{}public readonly {property}\n", summary(&field.doc)));
    }
    Ok(block(&format!("{}public unsafe struct {}", summary(&item.doc), item.name), &members))
}

fn config_class(header: &Header, item: &Struct) -> Result<String> {
    let (mut members, mut copies) = (Vec::new(), String::from("NativeConfig copy = raw;\n"));
    for field in shown(item) {
        let (name, c_name) = (pascal(&field.name), &field.name);
        let property = match (length_of(field), field.kind.as_str()) {
            (None, "char*") => {
                copies += &format!("copy.@{c_name} = strings.Add({name});\n");
                format!("string {name} {{ get; set; }}")
            }
            (Some(length), "uint8_t") => {
                copies +=
                    &format!("CopyExactly({name}, copy.@{c_name}, {length}, nameof({name}));\n");
                format!("byte[] {name} {{ get; set; }}")
            }
            (None, kind) if !kind.ends_with('*') => {
                let place = format!("raw.@{c_name}");
                let (kind, get, set) = view(field, &type_of(header, kind)?, &place);
                format!("{kind} {name} {{ get => {get}; set => {place} = {set}; }}")
            }
            _ => bail!("the C# generator cannot show {CONFIG}.{c_name}"),
        };
        members.push(format!("{}public {property}\n", summary(&field.doc)));
    }
    members.push(block("internal NativeConfig ToNative(Utf8 strings)", &[copies + "return copy;"]));
    let class = block(&format!("public sealed unsafe partial class {CONFIG}"), &members);
    Ok(block("internal unsafe struct NativeConfig", &[raw_fields(header, item)?]) + "\n" + &class)
}

fn imports(header: &Header) -> Result<String> {
    let mut members = vec![
        "#if !UNITY_EDITOR && (UNITY_IOS || (UNITY_WEBGL && UNITY_6000_5_OR_NEWER))\n\
         private const string Name = \"__Internal\";\n\
         #else\nprivate const string Name = \"framelock\";\n#endif\n"
            .to_owned(),
    ];
    for (function, parameters) in &header.functions {
        let declare = |parameter: &Variable| {
            let kind = match type_of(header, &parameter.kind)? {
                // A SafeHandle cannot be passed while it is being released.
                _ if function.name.ends_with("_destroy") => "IntPtr".into(),
                kind if kind == "bool" => "[MarshalAs(UnmanagedType.U1)] bool".into(),
                kind => kind,
            };
            Ok(format!("{kind} @{}", parameter.name))
        };
        let list = parameters.iter().map(declare).collect::<Result<Vec<_>>>()?.join(", ");
        let (kind, name) = (type_of(header, &function.kind)?, &function.name);
        let one_byte = if kind == "bool" { "[return: MarshalAs(UnmanagedType.U1)]\n" } else { "" };
        members.push(format!(
            "[DllImport(Name, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]\n\
             {one_byte}internal static extern {kind} {name}({list});\n"
        ));
    }
    Ok(block("internal static unsafe class Native", &members))
}

/// Each generated file's name and text.
pub fn files(header: &Header) -> Result<[(&'static str, String); 3]> {
    let file = |preamble: &str, types: &[String]| {
        let notice =
            "// <auto-generated> From framelock.h, by `cargo xtask header`. </auto-generated>";
        format!("{notice}\n\n{preamble}{}", block("namespace Framelock", types))
    };
    let structs = header.structs.iter().map(|item| {
        if item.name == CONFIG { config_class(header, item) } else { output_struct(header, item) }
    });
    let usings = "using System;\nusing System.Runtime.InteropServices;\n\n";
    let unassigned = "#pragma warning disable CS0649 // The native library writes the fields.\n\n";
    Ok([
        ("Constants.g.cs", file("", &constants(header))),
        ("Structs.g.cs", file(unassigned, &structs.collect::<Result<Vec<_>>>()?)),
        ("Native.g.cs", file(usings, &[imports(header)?])),
    ])
}
