//! `framelock replay`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use framelock::{ErrorKind, Replay, ReplayFrame, ReplayInfo};
use serde_json::{Value, json};

use crate::DIFFERENT;
use crate::compare::mode_name;
use crate::output::{Output, progress, rounded};

#[derive(Subcommand)]
pub enum Command {
    /// Show a replay's settings, length and metadata
    Info {
        /// The replay
        file: PathBuf,
    },
    /// List each frame's inputs, checksum and commands, a line to a frame
    Dump {
        /// The replay
        file: PathBuf,
        /// The first frame to list
        #[arg(long, value_name = "FRAME", default_value_t = 0)]
        from: usize,
        /// How many frames to list [default: all]
        #[arg(long)]
        count: Option<usize>,
    },
    /// Name the first frame at which two recordings of a match differ, and exit with 1 if one does
    Diff {
        /// One player's recording
        first: PathBuf,
        /// Another player's
        second: PathBuf,
    },
}

fn open(path: &Path) -> Result<Replay> {
    match Replay::open(path) {
        // This one names the file itself.
        Err(error) if error.kind() == ErrorKind::System => Err(error.into()),
        opened => opened.with_context(|| path.display().to_string()),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn info(info: &ReplayInfo, output: &mut Output) -> Result<()> {
    let hz = f64::from(info.tick_rate.numerator) / f64::from(info.tick_rate.denominator);
    let (seconds, text) = (f64::from(info.frames) / hz, str::from_utf8(&info.metadata).ok());
    // 64-bit values are strings, which JavaScript does not round.
    let seed = format!("{:016x}", info.seed);
    let user_ids: Vec<_> = info.user_ids.iter().map(u64::to_string).collect();
    let json = json!({
        "format_version": info.format_version,
        "game_id": info.game_id,
        "match_number": info.match_number,
        "seed": seed,
        "player_count": info.player_count,
        "seats": info.seats,
        "user_ids": user_ids,
        "input_size": info.input_size,
        "tick_rate_numerator": info.tick_rate.numerator,
        "tick_rate_denominator": info.tick_rate.denominator,
        "delay_mode": mode_name(info.delay_mode),
        "frames": info.frames,
        "seconds": rounded(seconds),
        "cut_short": info.cut_short,
        "end_reason": info.broke_off.map(|end| end.reason as u32),
        "end_peer": info.broke_off.and_then(|end| end.peer),
        "metadata": text,
        "metadata_hex": hex(&info.metadata),
    });
    let cut = if info.cut_short { ", cut short" } else { "" };
    let mut lines = vec![
        format!("game      {}", info.game_id),
        format!("match     {}, seed {seed}", info.match_number),
        format!("players   {}, user ids {}", info.player_count, user_ids.join(" ")),
        format!("input     {} bytes", info.input_size),
        format!("mode      {}", mode_name(info.delay_mode)),
        format!("length    {} frames, {seconds:.1} s at {} Hz{cut}", info.frames, rounded(hz)),
        format!("metadata  {}", text.map_or_else(|| hex(&info.metadata), str::to_owned)),
    ];
    lines.extend(info.broke_off.map(|end| format!("broke off {end}")));
    Ok(output.print(&json, &lines)?)
}

/// A frame as JSON and as a line of text.
fn describe(frame: &ReplayFrame, info: &ReplayInfo) -> (Value, String) {
    let input = |seat: usize| {
        let bytes = &frame.inputs[seat * info.input_size..][..info.input_size];
        (frame.seated >> seat & 1 == 1).then(|| hex(bytes))
    };
    let inputs: Vec<_> = (0..info.player_count as usize).map(input).collect();
    let checksum = frame.checksum.map(|sum| format!("{sum:08x}"));
    let mut line = format!("{:>7} ", frame.number);
    line.extend(inputs.iter().map(|input| format!(" {}", input.as_deref().unwrap_or("-"))));
    line.extend(checksum.iter().map(|sum| format!("  checksum {sum}")));
    let mut commands = Vec::new();
    for (player, bytes) in &frame.commands {
        line += &format!("  command {player}:{}", hex(bytes));
        commands.push(json!({ "player": player, "bytes": hex(bytes) }));
    }
    let json = json!({
        "frame": frame.number, "inputs": inputs, "checksum": checksum, "commands": commands,
    });
    (json, line)
}

fn names(checks: [(&'static str, bool); 4]) -> Vec<&'static str> {
    checks.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

fn differences(ours: &ReplayFrame, theirs: &ReplayFrame) -> Vec<&'static str> {
    names([
        ("seats", ours.seated != theirs.seated),
        ("inputs", ours.inputs != theirs.inputs),
        ("commands", ours.commands != theirs.commands),
        ("checksums", ours.checksum.zip(theirs.checksum).is_some_and(|(a, b)| a != b)),
    ])
}

fn diff(first: &Replay, second: &Replay, output: &mut Output) -> Result<u8> {
    let (a, b) = (first.info(), second.info());
    let report = |differ: &[&str], frame: Option<u32>, sides: [Value; 2], checksums: u32| {
        json!({
            "same": differ.is_empty(), "differ": differ, "frame": frame, "sides": sides,
            "lengths": [a.frames, b.frames], "checksums": checksums,
        })
    };
    let settings = names([
        ("game_id", a.game_id != b.game_id),
        ("player_count", a.player_count != b.player_count),
        ("input_size", a.input_size != b.input_size),
        ("seed", a.seed != b.seed),
    ]);
    if !settings.is_empty() {
        let line = format!("These are different matches: they differ in {}.", settings.join(", "));
        output.print(&report(&settings, None, Default::default(), 0), &[line])?;
        return Ok(DIFFERENT);
    }
    let (common, mut checksums) = (a.frames.min(b.frames), 0);
    let bar = progress("comparing", common.into());
    for (ours, theirs) in bar.wrap_iter(first.frames().zip(second.frames())) {
        checksums += u32::from(ours.checksum.and(theirs.checksum).is_some());
        let differ = differences(&ours, &theirs);
        if differ.is_empty() {
            continue;
        }
        let (frame, (left, left_line), (right, right_line)) =
            (ours.number, describe(&ours, a), describe(&theirs, b));
        let mut lines = vec![format!("Frame {frame}: the {} differ.", differ.join(" and "))];
        lines.extend([left_line, right_line]);
        if differ == ["checksums"] {
            lines.push("The inputs were the same, so the game's simulation diverged.".into());
        }
        output.print(&report(&differ, Some(frame), [left, right], checksums), &lines)?;
        return Ok(DIFFERENT);
    }
    let mut lines = vec![format!("The same for {common} frames and {checksums} checksums.")];
    if a.frames != b.frames {
        lines.push(format!("The first has {} frames and the second {}.", a.frames, b.frames));
    }
    output.print(&report(&[], None, Default::default(), checksums), &lines)?;
    Ok(0)
}

/// Returns the exit code.
pub fn run(command: Command, output: &mut Output) -> Result<u8> {
    match command {
        Command::Info { file } => info(open(&file)?.info(), output)?,
        Command::Dump { file, from, count } => {
            let replay = open(&file)?;
            for frame in replay.frames().skip(from).take(count.unwrap_or(usize::MAX)) {
                let (json, line) = describe(&frame, replay.info());
                output.print(&json, &[line])?;
            }
        }
        Command::Diff { first, second } => return diff(&open(&first)?, &open(&second)?, output),
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_input_is_named_and_a_missing_checksum_is_not() {
        let (mut ours, mut theirs) = (ReplayFrame::default(), ReplayFrame::default());
        (ours.inputs, theirs.inputs, ours.checksum) = (vec![1, 2], vec![1, 3], Some(7));
        assert_eq!(differences(&ours, &theirs), ["inputs"]);
    }
}
