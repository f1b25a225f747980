//! Generates the Unity and Unreal settings from the table in src/api/settings.

#[allow(dead_code, reason = "the rest is for build.rs")]
#[path = "../../../../src/api/settings/mod.rs"]
mod table;

use anyhow::{Result, ensure};
use table::{Choice, ENGINE_SETTINGS, InEngine, Kind, SETTINGS, Section, Setting};
use xshell::Shell;

use super::csharp_source::pascal;

const NOTICE: &str = "From src/api/settings, by `cargo xtask header`.";

/// The order in which Unreal's struct was released, which C++ initialisers can depend on. Other
/// fields follow in the table's order, so nothing is added here.
const RELEASED_UNREAL_ORDER: &str = "game_id key player_count user_id input_size tick_rate \
    delay_mode delay_frames min_delay_frames max_delay_frames frozen_price_ms pacing auto_ready \
    connect_timeout_ms disconnect_timeout_ms bind_host share_addresses max_spectators \
    spectator_delay_ms history_size fake_lag_ms fake_jitter_ms fake_loss_percent server_address \
    relay_address follow_host discoverable lan_port max_data_size allow_rejoin wait_for_rejoin \
    allow_late_join host_migration quorum allow_pause allow_speed repair_desyncs ban_kicked \
    snapshots key_frame_interval prediction_frames check_prediction watch_live";

/// A slider over a wider range is too coarse to use.
const WIDEST_SLIDER: u32 = 5000;

fn files() -> [(&'static str, String); 3] {
    [
        ("bindings/unity/Runtime/FramelockSettings.g.cs", unity_class()),
        ("bindings/unreal/Source/Framelock/Public/FramelockSettings.h", unreal_struct()),
        ("bindings/unreal/Source/Framelock/Private/FramelockSettings.cpp", unreal_copy()),
    ]
}

pub fn generate(sh: &Shell) -> Result<()> {
    for (path, text) in files() {
        sh.write_file(path, text)?;
    }
    Ok(())
}

pub fn check_up_to_date(sh: &Shell) -> Result<()> {
    for (path, text) in files() {
        let committed = sh.read_file(path)?.replace("\r\n", "\n");
        ensure!(committed == text, "{path} is stale; run `cargo xtask header`");
    }
    Ok(())
}

fn fields_of(engine: fn(&Setting) -> InEngine) -> Vec<&'static Setting> {
    SETTINGS.iter().chain(ENGINE_SETTINGS).filter(|it| engine(it) != InEngine::Absent).collect()
}

fn tooltip(setting: &Setting, note: &str, spell: fn(&Setting) -> String) -> String {
    let mut text = setting.describe(spell).replace('`', "");
    if !note.is_empty() {
        text += &format!(" {note}");
    }
    text += &setting.describe_range();
    if setting.kind == Kind::Timeout {
        text += " 0 means never.";
    }
    text
}

/// A default that is a flag or a number, which C# and C++ write alike.
fn literal(setting: &Setting) -> String {
    let default = setting.engine_default;
    match setting.kind {
        Kind::Flag => (default > 0.0).to_string(),
        Kind::Float if default.fract() != 0.0 => format!("{default}f"),
        _ => default.to_string(),
    }
}

fn default_option(setting: &Setting, choice: Choice) -> &'static str {
    choice.options[setting.engine_default as usize]
}

fn heading(section: Section) -> &'static str {
    match section {
        Section::Shared => "The same for every player",
        Section::Rules => "Rules, the same for every player",
        Section::Timeouts => "Waiting for other players",
        Section::Connecting => "Finding each other",
        Section::ThisMachine => "This machine",
        Section::SavedState => "If your game can copy its state",
        Section::Spectators => "Spectators of this machine",
        Section::FakeLink => "Trying a bad link (one way)",
    }
}

fn unity_class() -> String {
    let mut settings = fields_of(|setting| setting.unity);
    settings.sort_by_key(|setting| setting.section);
    let mut fields = String::new();
    let mut copies = String::new();
    let mut section = None;
    for setting in settings {
        let name = pascal(setting.name);
        let tooltip = tooltip(setting, setting.unity_note, |other| pascal(other.name));
        fields += &format!("        /// <summary>{tooltip}</summary>\n");
        if section.replace(setting.section) != Some(setting.section) {
            fields += &format!("        [Header({:?})]\n", heading(setting.section));
        }
        if setting.is_secret {
            fields += "        [System.NonSerialized]\n";
        } else {
            fields += &format!("        [Tooltip({tooltip:?})]\n");
        }
        if let Some((min, max)) = setting.range.filter(|(_, max)| *max <= WIDEST_SLIDER) {
            fields += &format!("        [Range({min}, {max})]\n");
        } else if setting.kind == Kind::Millis {
            fields += "        [Min(0)]\n";
        }
        let (kind, default, value) = match setting.kind {
            Kind::Flag => ("bool", literal(setting), name.clone()),
            Kind::Float => ("float", literal(setting), name.clone()),
            Kind::Id => ("long", literal(setting), format!("(ulong){name}")),
            Kind::Text(default) => {
                ("string", format!("{default:?}"), format!("TrimOrNull({name})"))
            }
            Kind::Choice(choice) => {
                let default = format!("{}.{}", choice.name, default_option(setting, choice));
                (choice.name, default, name.clone())
            }
            _ => ("int", literal(setting), format!("(uint){name}")),
        };
        fields += &format!("        public {kind} {name} = {default};\n\n");
        if setting.unity == InEngine::Copied {
            copies += &format!("            config.{name} = {value};\n");
        }
    }
    format!(
        "// <auto-generated> {NOTICE} </auto-generated>

using UnityEngine;

namespace Framelock
{{
    public sealed partial class FramelockSettings
    {{
{fields}        private void CopyTo(FramelockConfig config)
        {{
{copies}        }}
    }}
}}
"
    )
}

fn unreal_name(setting: &Setting) -> String {
    let prefix = if setting.kind == Kind::Flag { "b" } else { "" };
    format!("{prefix}{}", pascal(setting.name))
}

fn unreal_enum(choice: Choice) -> String {
    let Choice { name, c_prefix, options } = choice;
    let options: String = options.iter().map(|option| format!("\t{option},\n")).collect();
    format!(
        "/** {c_prefix}*, with the same values. */
UENUM(BlueprintType)
enum class EFramelock{name} : uint8
{{
{options}}};

"
    )
}

fn unreal_struct() -> String {
    let mut settings = fields_of(|setting| setting.unreal);
    settings.sort_by_key(|setting| {
        RELEASED_UNREAL_ORDER.split(' ').position(|name| name == setting.name).unwrap_or(usize::MAX)
    });
    let mut enums = String::new();
    let mut fields = String::new();
    for setting in settings {
        let name = unreal_name(setting);
        let declaration = match setting.kind {
            Kind::Flag => format!("bool {name} = {}", literal(setting)),
            Kind::Float => format!("float {name} = {}", literal(setting)),
            Kind::Id => format!("int64 {name} = {}", literal(setting)),
            Kind::Text("") => format!("FString {name}"),
            Kind::Text(default) => format!("FString {name} = TEXT({default:?})"),
            Kind::Key => format!("TArray<uint8> {name}"),
            Kind::Choice(choice) => {
                enums += &unreal_enum(choice);
                let kind = format!("EFramelock{}", choice.name);
                format!("{kind} {name} = {kind}::{}", default_option(setting, choice))
            }
            _ => format!("int32 {name} = {}", literal(setting)),
        };
        let limits = match (setting.kind, setting.range) {
            (Kind::Timeout, _) | (Kind::Millis, None) => ", meta = (ClampMin = \"0\")".to_owned(),
            (_, Some((min, max))) => {
                format!(", meta = (ClampMin = \"{min}\", ClampMax = \"{max}\")")
            }
            (_, None) => String::new(),
        };
        let tooltip = tooltip(setting, setting.unreal_note, unreal_name);
        let storage = if setting.is_secret { "Transient" } else { "EditAnywhere" };
        fields += &format!(
            "
\t/** {tooltip} */
\tUPROPERTY({storage}, BlueprintReadWrite, Category = \"Framelock\"{limits})
\t{declaration};
"
        );
    }
    format!(
        "// {NOTICE} Do not edit.
#pragma once

#include \"CoreMinimal.h\"

#include \"FramelockSettings.generated.h\"

{enums}/** Peers must agree on GameId, Key, PlayerCount, InputSize, TickRate, Topology and in a mesh DelayMode. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockSettings
{{
\tGENERATED_BODY()
{fields}}};
"
    )
}

fn unreal_copy() -> String {
    let mut copies = String::new();
    for setting in SETTINGS.iter().filter(|setting| setting.unreal == InEngine::Copied) {
        let field = format!("Settings.{}", unreal_name(setting));
        let value = match setting.kind {
            Kind::Flag => format!("{field} ? 1 : 0"),
            Kind::Float => field,
            Kind::Id => format!("static_cast<uint64>({field})"),
            Kind::Text(_) => format!("KeepOrNull({field})"),
            _ => format!("static_cast<uint32>({field})"),
        };
        copies += &format!("\tConfig.{} = {value};\n", setting.name);
    }
    format!(
        "// {NOTICE} Do not edit.
#include \"FramelockSettings.h\"

#include \"FramelockConfig.h\"

// A negative count turns into a huge one, which the library refuses.
void FFramelockConfig::CopyFrom(const FFramelockSettings& Settings)
{{
{copies}}}
"
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_engine_settings_are_the_generated_ones() {
        let sh = xshell::Shell::new().unwrap();
        sh.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        super::check_up_to_date(&sh).unwrap();
    }
}
