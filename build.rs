//! Generates under `OUT_DIR` the Rust and C config structs, from the table of settings, and then
//! the C header. A test compares the header with the committed one, which `cargo xtask header`
//! rewrites.

#[allow(dead_code, unused_imports, reason = "the rest is for the engines' generator")]
#[path = "src/api/settings/mod.rs"]
mod settings;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use settings::{Kind, SETTINGS, Setting};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/ffi");
    println!("cargo::rerun-if-changed=src/api/settings");
    if matches!(env::var("CARGO_CFG_TARGET_OS")?.as_str(), "linux" | "android") {
        // Unloading would leak a thread-local key each time, and unmap the code of a name lookup
        // that is still running.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("config.rs"), rust_config())?;
    fs::write(out.join("c_config.rs"), c_config())?;
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("src/ffi/cbindgen.toml")?)
        .with_src("src/ffi/mod.rs")
        .with_src(out.join("c_config.rs"))
        .generate()?
        .write_to_file(out.join("framelock.h"));
    Ok(())
}

/// The fields of `Config` that hold several settings: name, type and comment.
const NESTED: [(&str, &str, &str); 2] = [
    ("tick_rate", "TickRate", "Frames per second, 1 to 240. Default 60."),
    ("fake_link", "FakeLink", "Lag, jitter and loss to add to what this peer sends. Default none."),
];

/// Included by src/api/config.rs.
fn rust_config() -> String {
    let mut constants = String::new();
    let mut fields = String::new();
    for setting in settings_in(None) {
        let name = rust_name(setting);
        fields += &field(&rust_doc(setting), name, rust_type(setting.kind));
        if setting.kind == Kind::Timeout && setting.default > 0.0 {
            let (name, ms) = (name.to_uppercase(), setting.default);
            constants += &format!(
                "pub(crate) const DEFAULT_{name}: Duration = Duration::from_millis({ms});\n"
            );
        }
    }
    for (name, kind, doc) in NESTED {
        fields += &field(doc, name, kind);
    }
    let defaults = config_literal(rust_default);
    let checks: String = settings_in(None).map(range_check).collect();
    let fake_link_checks: String = settings_in(Some("fake_link")).map(range_check).collect();
    format!(
        "{constants}
/// A session's settings. Start from [`Config::new`] and change what you need.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {{
{fields}}}

impl Config {{
    pub(crate) fn defaults() -> Self {{
        {defaults}
    }}

    fn check_ranges(&self) -> Result<(), Error> {{
{checks}        Ok(())
    }}
}}

impl FakeLink {{
    pub(crate) fn validate(&self) -> Result<(), Error> {{
{fake_link_checks}        Ok(())
    }}
}}
"
    )
}

/// Included by src/ffi/config.rs, and read by cbindgen.
fn c_config() -> String {
    let mut fields = String::new();
    let mut defaults = String::new();
    for setting in SETTINGS {
        fields += &field(&c_doc(setting), setting.name, c_type(setting.kind));
        defaults += &format!("            {}: {},\n", setting.name, c_default(setting));
    }
    let converted = config_literal(from_c);
    format!(
        "/// A session's settings. Start from framelock_config_init() and change what you need.
/// Peers must agree on player_count, input_size, the tick rate, topology, game_id, key and in a mesh
/// delay_mode, though `follow_host` takes the host's count, rate and mode.
/// A guest must also set each of the host's rules.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockConfig {{
    /// The size of this struct. Set by framelock_config_init().
    pub struct_size: u32,
{fields}}}

impl FramelockConfig {{
    fn defaults() -> Self {{
        Self {{
            struct_size: size_of::<Self>() as u32,
{defaults}        }}
    }}

    unsafe fn convert(&self) -> Result<Config, Error> {{
        Ok({converted})
    }}
}}
"
    )
}

/// The settings in one of the `NESTED` fields, or with `None` those directly in `Config`.
fn settings_in(outer: Option<&str>) -> impl Iterator<Item = &'static Setting> {
    SETTINGS.iter().filter(move |setting| setting.nested.map(|(outer, _)| outer) == outer)
}

/// A `Config { .. }` expression in which each setting is what `value` gives.
fn config_literal(value: fn(&Setting) -> String) -> String {
    let assign = |setting| format!("            {}: {},\n", rust_name(setting), value(setting));
    let mut fields: String = settings_in(None).map(assign).collect();
    for (name, kind, _) in NESTED {
        let inner: String = settings_in(Some(name)).map(assign).collect();
        fields += &format!("            {name}: {kind} {{\n{inner}            }},\n");
    }
    format!("Config {{\n{fields}        }}")
}

/// A field's declaration, with its comment wrapped to fit the header.
fn field(doc: &str, name: &str, kind: &str) -> String {
    let mut text = String::new();
    let mut line = String::new();
    for word in doc.split(' ') {
        if line.len() + word.len() > 94 {
            text += &format!("    ///{line}\n");
            line.clear();
        }
        line += &format!(" {word}");
    }
    format!("{text}    ///{line}\n    pub {name}: {kind},\n")
}

fn rust_name(setting: &Setting) -> &'static str {
    match (setting.nested, setting.kind) {
        (Some((_, inner)), _) => inner,
        (None, Kind::Millis | Kind::Timeout) => setting.name.trim_end_matches("_ms"),
        (None, _) => setting.name,
    }
}

fn rust_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Flag => "bool",
        Kind::Count => "u32",
        Kind::Size | Kind::LargeSize => "usize",
        Kind::Id => "u64",
        Kind::Port => "u16",
        Kind::Float => "f32",
        Kind::Millis => "Duration",
        Kind::Timeout => "Option<Duration>",
        Kind::Choice(choice) => choice.name,
        Kind::Text(_) => "String",
        Kind::Key => "Option<Key>",
    }
}

fn c_type(kind: Kind) -> &'static str {
    match kind {
        Kind::LargeSize | Kind::Id => "u64",
        Kind::Float => "f32",
        Kind::Text(_) => "*const c_char",
        Kind::Key => "[u8; FRAMELOCK_KEY_SIZE]",
        _ => "u32",
    }
}

fn rust_default(setting: &Setting) -> String {
    let default = setting.default;
    match setting.kind {
        Kind::Flag => (default > 0.0).to_string(),
        Kind::Float => format!("{default:?}"),
        Kind::Millis => format!("Duration::from_millis({default})"),
        Kind::Timeout if default > 0.0 => {
            format!("Some(DEFAULT_{})", rust_name(setting).to_uppercase())
        }
        Kind::Timeout | Kind::Key => "None".to_owned(),
        Kind::Choice(choice) => format!("{}::{}", choice.name, choice.options[default as usize]),
        Kind::Text(default) => format!("String::from({default:?})"),
        _ => default.to_string(),
    }
}

fn c_default(setting: &Setting) -> String {
    match setting.kind {
        Kind::Float => format!("{:?}", setting.default),
        Kind::Text(_) => "ptr::null()".to_owned(),
        Kind::Key => "[0; FRAMELOCK_KEY_SIZE]".to_owned(),
        _ => setting.default.to_string(),
    }
}

/// The expression that converts a field of `FramelockConfig` to the field of `Config`.
fn from_c(setting: &Setting) -> String {
    let name = setting.name;
    match setting.kind {
        Kind::Flag => format!("choose({name:?}, self.{name}, &[false, true])?"),
        Kind::Count | Kind::Id | Kind::Float => format!("self.{name}"),
        Kind::Size | Kind::LargeSize => format!("self.{name}.try_into().unwrap_or(usize::MAX)"),
        Kind::Port => format!("port({name:?}, self.{name})?"),
        Kind::Millis => format!("millis(self.{name})"),
        Kind::Timeout => format!("(self.{name} > 0).then(|| millis(self.{name}))"),
        Kind::Choice(choice) => {
            let options = choice.options.iter().map(|it| format!("crate::{}::{it}", choice.name));
            format!("choose({name:?}, self.{name}, &[{}])?", options.collect::<Vec<_>>().join(", "))
        }
        Kind::Text(default) => {
            format!("unsafe {{ text(self.{name}) }}?.unwrap_or({default:?}).to_owned()")
        }
        Kind::Key => format!("(self.{name} != [0; FRAMELOCK_KEY_SIZE]).then_some(self.{name})"),
    }
}

fn range_check(setting: &Setting) -> String {
    let Some((min, max)) = setting.range else { return String::new() };
    let field = rust_name(setting);
    let name = match (setting.error_name, setting.kind) {
        (Some(name), _) => name.to_owned(),
        (None, Kind::Millis | Kind::Timeout) => {
            let outer = setting.nested.map_or(String::new(), |(outer, _)| format!("{outer} "));
            format!("the {outer}{field} in ms").replace('_', " ")
        }
        (None, _) => field.to_owned(),
    };
    let check = |value: &str| format!("within({name:?}, {value}, {min}, {max})?;");
    let statement = match setting.kind {
        Kind::Timeout => {
            format!("if let Some(span) = self.{field} {{ {} }}", check("span.as_millis() as f64"))
        }
        Kind::Millis => check(&format!("self.{field}.as_millis() as f64")),
        Kind::Size | Kind::LargeSize | Kind::Id => check(&format!("self.{field} as f64")),
        _ => check(&format!("self.{field}")),
    };
    format!("        {statement}\n")
}

fn rust_doc(setting: &Setting) -> String {
    let default = match setting.kind {
        // These are the arguments of `Config::new`.
        _ if ["player_count", "input_size"].contains(&setting.name) => String::new(),
        Kind::Timeout if setting.default == 0.0 => " Default `None`, which is never.".to_owned(),
        Kind::Millis | Kind::Timeout => format!(" Default {} ms.", setting.default),
        Kind::Text(default) => format!(" Default `{default:?}`."),
        _ => format!(" Default `{}`.", rust_default(setting)),
    };
    // Rustdoc would take the brackets of an IPv6 address for a link.
    let text = setting.describe(|other| format!("`{}`", rust_name(other))).replace('"', "`");
    text + &setting.describe_range() + &default
}

/// The C# generator tells flags and enums from plain numbers by these words.
fn c_doc(setting: &Setting) -> String {
    let default = setting.default;
    let ending = match setting.kind {
        Kind::Flag => format!(" Either 0 or 1. Default {default}."),
        Kind::Timeout => format!(" 0 means never. Default {default}."),
        Kind::Choice(choice) => {
            let (prefix, option) = (choice.c_prefix, choice.options[default as usize]);
            format!(" One of {prefix}*. Default {prefix}{}.", option.to_uppercase())
        }
        Kind::Text(_) => " Default NULL.".to_owned(),
        Kind::Key => " All zeros, the default, means no key.".to_owned(),
        _ => format!(" Default {default}."),
    };
    setting.describe(|other| format!("`{}`", other.name)) + &setting.describe_range() + &ending
}
