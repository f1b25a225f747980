//! `framelock replay`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use data_encoding::HEXLOWER;
use framelock::{ErrorKind, HUB_PEER, PeerId, Replay, ReplayFrame, ReplayIncident, ReplayInfo};
use framelock_server::reason_name;
use serde_json::{Value, json};

use crate::DIFFERENT;
use crate::compare::mode_name;
use crate::output::{Output, progress, rounded};

#[derive(Subcommand)]
pub enum ReplayCommand {
    /// Show a replay's settings, length, result, metadata, key frames, incidents and messages
    Info {
        /// The replay
        file: PathBuf,
    },
    /// List each frame's inputs, checksum, commands, incidents and messages, a line to a frame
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
        /// Another player's recording
        second: PathBuf,
    },
}

fn open(path: &Path) -> Result<Replay> {
    match Replay::open(path) {
        // This error already names the file.
        Err(error) if error.kind() == ErrorKind::System => Err(error.into()),
        opened => opened.with_context(|| path.display().to_string()),
    }
}

fn members(bits: u32) -> String {
    let members = (0..u32::BITS).filter(|bit| bits >> bit & 1 == 1);
    members.map(|member| member.to_string()).collect::<Vec<_>>().join(",")
}

fn peer_name(peer: PeerId) -> String {
    if peer == HUB_PEER { "the hub".into() } else { format!("player {peer}") }
}

/// A message before the frame `next`, as JSON and in words.
fn describe_message((next, peer, bytes): (u32, PeerId, Vec<u8>)) -> (Value, String) {
    let text = str::from_utf8(&bytes).ok();
    let hex = HEXLOWER.encode(&bytes);
    let json = json!({ "frame": next, "peer": peer, "text": text, "bytes": hex });
    // In quotes, so that a player's words cannot pass for the rest of the line.
    let said = text.map_or(hex, |text| Value::from(text).to_string());
    (json, format!("{} says {said}", peer_name(peer)))
}

/// For each seat, the number of frames on which it had a stand-in.
fn count_stand_ins(replay: &Replay) -> Vec<u32> {
    let info = replay.info();
    let mut counts = vec![0; info.player_count as usize];
    let bar = progress("reading", (info.frames - info.first_frame).into());
    for frame in bar.wrap_iter(replay.frames()).filter(|frame| frame.stand_ins != 0) {
        for (seat, count) in counts.iter_mut().enumerate() {
            *count += frame.stand_ins >> seat & 1;
        }
    }
    counts
}

/// An incident before the frame `next`, as JSON and in words.
fn describe_incident(next: u32, incident: ReplayIncident) -> (Value, String) {
    let (mut json, text) = match incident {
        ReplayIncident::Joined { seats, user_id, .. } => (
            json!({ "kind": "joined", "seats": seats, "user_id": user_id.to_string() }),
            format!("user {user_id} joins as player {}", members(seats)),
        ),
        ReplayIncident::Paused { peer, .. } => {
            (json!({ "kind": "paused", "peer": peer }), format!("{} pauses", peer_name(peer)))
        }
        ReplayIncident::Speed { percent, .. } => {
            (json!({ "kind": "speed", "percent": percent }), format!("speed {percent}%"))
        }
        ReplayIncident::Desync { frame, peers, .. } => (
            json!({ "kind": "desync", "after_frame": frame, "peers": peers }),
            format!("desync of player {} after frame {frame}", members(peers)),
        ),
        ReplayIncident::Repair { peers, .. } => (
            json!({ "kind": "repair", "peers": peers }),
            format!("repair of player {}", members(peers)),
        ),
        ReplayIncident::Left { peer, reason, frame, .. } => {
            let reason = reason_name(reason);
            (
                json!({ "kind": "left", "peer": peer, "reason": reason, "empty_from": frame }),
                format!("player {peer} is gone from frame {frame}: {}", reason.replace('_', " ")),
            )
        }
        other => (json!({ "kind": "other" }), format!("{other:?}")),
    };
    json["frame"] = next.into();
    (json, text)
}

fn describe_key_frames(info: &ReplayInfo) -> String {
    let usable = match info.key_frames[..] {
        [] => "no key frames".to_owned(),
        [only] => format!("1 key frame, at {only}"),
        [first, .., last] => {
            format!("{} key frames, from {first} to {last}", info.key_frames.len())
        }
    };
    match info.damaged_key_frames {
        0 => usable,
        damaged => format!("{usable}, and {damaged} damaged"),
    }
}

fn info(replay: &Replay, output: &mut Output) -> Result<()> {
    let info = replay.info();
    let (incidents, incident_lines): (Vec<_>, Vec<_>) = (replay.incidents())
        .map(|(next, incident)| (next, describe_incident(next, incident)))
        .map(|(next, (json, text))| (json, format!("incident  before frame {next}: {text}")))
        .unzip();
    let (messages, message_lines): (Vec<_>, Vec<_>) = (replay.messages())
        .map(|message| (message.0, describe_message(message)))
        .map(|(next, (json, text))| (json, format!("message   before frame {next}: {text}")))
        .unzip();
    let stand_ins = count_stand_ins(replay);
    let hz = f64::from(info.tick_rate.numerator) / f64::from(info.tick_rate.denominator);
    let seconds = f64::from(info.frames) / hz;
    let text = str::from_utf8(&info.metadata).ok();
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
        "first_frame": info.first_frame,
        "frames": info.frames,
        "key_frames": info.key_frames,
        "damaged_key_frames": info.damaged_key_frames,
        "incidents": incidents,
        "messages": messages,
        "stand_in_frames": stand_ins,
        "seconds": rounded(seconds),
        "cut_short": info.cut_short,
        "finished": info.finished,
        "verified_frames": info.verified_frames,
        "end_reason": info.broke_off.map(|end| reason_name(end.reason)),
        "end_peer": info.broke_off.and_then(|end| end.peer),
        "metadata": text,
        "metadata_hex": HEXLOWER.encode(&info.metadata),
    });
    let cut = if info.cut_short { ", cut short" } else { "" };
    let mut lines = vec![
        format!("game      {}", info.game_id),
        format!("match     {}, seed {seed}", info.match_number),
        format!("players   {}, user ids {}", info.player_count, user_ids.join(" ")),
        format!("input     {} bytes", info.input_size),
        format!("mode      {}", mode_name(info.delay_mode)),
        format!("length    {} frames, {seconds:.1} s at {} Hz{cut}", info.frames, rounded(hz)),
        format!("finished  {}", if info.finished { "yes" } else { "no, so it has no result" }),
        format!("verified  {} frames", info.verified_frames),
        format!(
            "metadata  {}",
            text.map_or_else(|| HEXLOWER.encode(&info.metadata), str::to_owned)
        ),
    ];
    if info.first_frame > 0 {
        lines.push(format!("begins    at frame {}", info.first_frame));
    }
    lines.push(format!("states    {}", describe_key_frames(info)));
    for (player, count) in stand_ins.iter().enumerate().filter(|(_, count)| **count > 0) {
        let unit = if *count == 1 { "frame" } else { "frames" };
        lines.push(format!("stand-ins player {player}, on {count} {unit}"));
    }
    lines.extend(incident_lines);
    lines.extend(message_lines);
    if let Some(end) = info.broke_off {
        lines.push(format!("broke off {end}"));
    }
    Ok(output.print(&json, &lines)?)
}

/// A frame as JSON and as a line of text.
fn describe(frame: &ReplayFrame, info: &ReplayInfo) -> (Value, String) {
    let input = |seat: usize| {
        let bytes = &frame.inputs[seat * info.input_size..][..info.input_size];
        (frame.seated >> seat & 1 == 1).then(|| HEXLOWER.encode(bytes))
    };
    let inputs: Vec<_> = (0..info.player_count as usize).map(input).collect();
    let checksum = frame.checksum.map(|sum| format!("{sum:08x}"));
    let mut line = format!("{:>7} ", frame.number);
    for (seat, input) in inputs.iter().enumerate() {
        let mark = if frame.stand_ins >> seat & 1 == 1 { "*" } else { "" };
        line += &format!(" {}{mark}", input.as_deref().unwrap_or("-"));
    }
    if let Some(sum) = &checksum {
        line += &format!("  checksum {sum}");
    }
    let mut commands = Vec::new();
    for (player, bytes) in &frame.commands {
        line += &format!("  command {player}:{}", HEXLOWER.encode(bytes));
        commands.push(json!({ "player": player, "bytes": HEXLOWER.encode(bytes) }));
    }
    let json = json!({
        "frame": frame.number, "inputs": inputs, "stand_ins": frame.stand_ins,
        "checksum": checksum, "commands": commands,
    });
    (json, line)
}

fn dump(replay: &Replay, from: usize, count: usize, output: &mut Output) -> Result<()> {
    let is_before = |frame: u32| (frame as usize) < from;
    let mut incidents = replay.incidents().skip_while(|(next, _)| is_before(*next)).peekable();
    let mut messages = replay.messages().skip_while(|(next, ..)| is_before(*next)).peekable();
    for frame in replay.frames().skip_while(|frame| is_before(frame.number)).take(count) {
        let (mut json, mut line) = describe(&frame, replay.info());
        let is_key_frame = replay.info().key_frames.binary_search(&frame.number).is_ok();
        if is_key_frame {
            line += "  key frame";
        }
        let mut before = Vec::new();
        while let Some((next, incident)) = incidents.next_if(|(next, _)| *next == frame.number) {
            let (json, text) = describe_incident(next, incident);
            line += &format!("  [{text}]");
            before.push(json);
        }
        let mut said = Vec::new();
        while let Some(message) = messages.next_if(|(next, ..)| *next == frame.number) {
            let (json, text) = describe_message(message);
            line += &format!("  [{text}]");
            said.push(json);
        }
        json["messages"] = said.into();
        json["key_frame"] = is_key_frame.into();
        json["incidents"] = before.into();
        output.print(&json, &[line])?;
    }
    Ok(())
}

fn names<const N: usize>(checks: [(&'static str, bool); N]) -> Vec<&'static str> {
    checks.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

fn differences(ours: &ReplayFrame, theirs: &ReplayFrame) -> Vec<&'static str> {
    names([
        ("seats", ours.seated != theirs.seated),
        ("inputs", ours.inputs != theirs.inputs),
        ("stand-ins", ours.stand_ins != theirs.stand_ins),
        ("commands", ours.commands != theirs.commands),
        ("checksums", ours.checksum.zip(theirs.checksum).is_some_and(|(a, b)| a != b)),
    ])
}

fn diff(first: &Replay, second: &Replay, output: &mut Output) -> Result<u8> {
    let a = first.info();
    let b = second.info();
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
    let start = a.first_frame.max(b.first_frame);
    let common = a.frames.min(b.frames).saturating_sub(start);
    let mut checksums = 0;
    let [ours, theirs] = [first, second].map(|it| it.frames().skip_while(|it| it.number < start));
    let bar = progress("comparing", common.into());
    for (ours, theirs) in bar.wrap_iter(ours.zip(theirs)) {
        checksums += u32::from(ours.checksum.and(theirs.checksum).is_some());
        let differ = differences(&ours, &theirs);
        if differ.is_empty() {
            continue;
        }
        let frame = ours.number;
        let (left, left_line) = describe(&ours, a);
        let (right, right_line) = describe(&theirs, b);
        let mut lines = vec![format!("Frame {frame}: the {} differ.", differ.join(" and "))];
        lines.extend([left_line, right_line]);
        if differ == ["checksums"] {
            lines.push("The inputs were the same, so the game's simulation diverged.".into());
        }
        output.print(&report(&differ, Some(frame), [left, right], checksums), &lines)?;
        return Ok(DIFFERENT);
    }
    let mut lines = vec![format!("The same for {common} frames and {checksums} checksums.")];
    if start > 0 {
        let a = a.first_frame;
        let b = b.first_frame;
        lines.push(format!("The first begins at frame {a} and the second at {b}."));
    }
    if a.frames != b.frames {
        lines.push(format!("The first has {} frames and the second {}.", a.frames, b.frames));
    }
    output.print(&report(&[], None, Default::default(), checksums), &lines)?;
    Ok(0)
}

/// Returns the exit code.
pub fn run(command: ReplayCommand, output: &mut Output) -> Result<u8> {
    match command {
        ReplayCommand::Info { file } => info(&open(&file)?, output)?,
        ReplayCommand::Dump { file, from, count } => {
            dump(&open(&file)?, from, count.unwrap_or(usize::MAX), output)?;
        }
        ReplayCommand::Diff { first, second } => {
            return diff(&open(&first)?, &open(&second)?, output);
        }
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_is_told_with_its_seats_and_a_user_id_that_cannot_be_rounded() {
        let replay =
            Replay::from_bytes(include_bytes!("../../../../../tests/golden/joined-v2.flk"));
        let (next, joined) = replay.unwrap().incidents().next().unwrap();
        let (json, text) = describe_incident(next, joined);
        assert_eq!(json, json!({ "kind": "joined", "frame": 146, "seats": 4, "user_id": "102" }));
        assert_eq!(text, "user 102 joins as player 2");
    }

    #[test]
    fn a_reason_is_named_in_lower_case_words() {
        assert_eq!(reason_name(framelock::EndReason::StalledTooLong), "stalled_too_long");
    }

    #[test]
    fn a_changed_input_is_named_and_a_missing_checksum_is_not() {
        let mut ours = ReplayFrame::default();
        let mut theirs = ReplayFrame::default();
        ours.inputs = vec![1, 2];
        theirs.inputs = vec![1, 3];
        ours.checksum = Some(7);
        assert_eq!(differences(&ours, &theirs), ["inputs"]);
        theirs.stand_ins = 1 << 31;
        assert_eq!(differences(&ours, &theirs), ["inputs", "stand-ins"]);
    }
}
