//! The matches that `framelock serve` runs: what it records of them, and how it stops.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use framelock::{Config, EndReason, Event, Replay, Session, Step, Topology};
use serde_json::{Value, json};

use crate::players::{Players, config, open_room, step, wait_until};
use crate::serve::ServerProcess;
use crate::temp_path;

fn recording_server(directory: &str, more: &[&str]) -> ServerProcess {
    let arguments = [&["--record", directory, "--metrics", "127.0.0.1:0"], more].concat();
    ServerProcess::start("recording.key", &arguments)
}

fn empty_directory(name: &str) -> String {
    let directory = temp_path(name);
    _ = fs::remove_dir_all(&directory);
    directory
}

/// All that is in the directory, but for the folder of unfinished matches.
fn entries(directory: impl AsRef<Path>) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| !path.ends_with(".unfinished")).collect()
}

/// The result of the only match in the directory. Panics unless its replay agrees with it.
fn only_result(directory: &str) -> Value {
    let [folder] = &entries(directory)[..] else { panic!("{:?}", entries(directory)) };
    let line = fs::read_to_string(folder.join("result.json")).unwrap();
    assert_eq!(line.find(char::is_control), Some(line.len() - 1));
    let result: Value = serde_json::from_str(&line).unwrap();
    let replay = Replay::open(folder.join("match.flk")).unwrap();
    let mut config = Config::new(0, 0);
    config.topology = Topology::Hub;
    let playback = Session::play_back(&replay, &config).unwrap();
    while let Step::Frame(_) = playback.step_frame().unwrap() {}
    let info = playback.match_info().unwrap();
    assert!(folder.ends_with(format!("{:016x}", info.id)));
    assert_eq!(result["digest"], format!("{:016x}", info.digest));
    assert_eq!(result["frames"], info.frames);
    result
}

/// The result of a recording that a server finds as it starts.
pub fn result_of_the_golden_match(name: &str) -> Value {
    let directory = empty_directory(name);
    let folder = Path::new(&directory).join(".unfinished/e7e0c502ecd3806b");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("match.flk"), include_bytes!("../../../../tests/golden/match-v3.flk"))
        .unwrap();
    let _server = recording_server(&directory, &[]);
    wait_until(|| !entries(&directory).is_empty());
    only_result(&directory)
}

#[test]
fn the_result_names_who_joined_left_and_differed() {
    let result = result_of_the_golden_match("incidents");
    assert_eq!(result["joined"], json!([{"seat": 16, "user_id": "105", "frame": 210}]));
    assert_eq!(
        result["left"],
        json!([{"seat": 16, "user_id": "103", "empty_from": 106, "reason": "left"}])
    );
    assert_eq!(result["differed"], json!([{"seat": 17, "user_id": "104", "after_frame": 135}]));
}

#[test]
fn a_match_leaves_a_replay_and_a_result_with_the_players_digest() {
    const GAME_ID: &str = "../\"duel\"\\\n\u{1b}[2J/é";
    let directory = empty_directory("finished");
    let mut server = recording_server(&directory, &[]);
    let mut players = Players::start(&server, |config| config.game_id = GAME_ID.into());
    let info = players.finish();
    wait_until(|| server.metric("recordings_total") == 1.0);

    let result = only_result(&directory);
    assert_eq!(result["digest"], format!("{:016x}", info.digest));
    assert_eq!(result["frames"], info.frames);
    assert_eq!([&result["game_id"], &result["outcome"]], [GAME_ID, "finished"]);
    let users = json!([{"seat": 0, "user_id": "100"}, {"seat": 1, "user_id": "101"}]);
    assert_eq!(result["players"], users);
    assert_eq!([&result["differed"], &result["gave_no_checksums"]], [&json!([]); 2]);
    assert!(result["verified_frames"].as_u64().unwrap() > 0, "{result}");

    assert_eq!(server.metric("hubs"), 1.0);
    assert!(server.metric("hub_seats") >= 2.0 && server.metric("hub_memory_bytes") > 1e6);
    assert!(server.metric("frame_lateness_seconds_count") >= info.frames.into());
    assert!(server.metric("recordings_bytes") > 0.0);
    let (code, log) = server.signal("TERM");
    assert!(code == Some(0) && !log.contains("duel"), "{log}");
    assert!(log.contains(&format!("recorded match={:016x} outcome=finished\n", info.id)), "{log}");
}

#[test]
fn the_result_says_who_left_and_the_metrics_count_stand_ins() {
    let directory = empty_directory("left");
    let server = recording_server(&directory, &[]);
    let players = Players::start(&server, |_| {});
    // The second player's game has stopped.
    wait_until(|| {
        step(&players.sessions[0]);
        server.metric("stand_ins_total") > 0.0
    });
    players.sessions[1].leave();
    wait_until(|| {
        step(&players.sessions[0]);
        std::iter::from_fn(|| players.sessions[0].poll_event())
            .any(|it| matches!(it, Event::PeerLeft { .. }))
    });
    drop(players);
    wait_until(|| server.metric("recordings_total") == 1.0);
    let result = only_result(&directory);
    assert_eq!(
        [&result["outcome"], &result["left"][0]["user_id"]],
        ["abandoned", "101"],
        "{result}"
    );
    assert!(result["left"][0]["empty_from"].as_u64() > Some(0), "{result}");
}

#[test]
fn after_sigkill_nothing_is_in_place_and_the_next_start_saves_the_match_as_cut_off() {
    let directory = empty_directory("killed");
    let mut server = recording_server(&directory, &[]);
    let mut players = Players::start(&server, |_| {});
    let has_frames = |folder: &PathBuf| {
        Replay::open(folder.join("match.flk")).is_ok_and(|it| it.info().frames >= 30)
    };
    players.play_until(|_| entries(format!("{directory}/.unfinished")).iter().any(has_frames));
    server.signal("KILL");
    assert!(entries(&directory).is_empty());

    let server = recording_server(&directory, &[]);
    wait_until(|| server.metric("recordings_total") == 1.0);
    let result = only_result(&directory);
    assert!(result["outcome"] == "cut_off" && result["frames"].as_u64().unwrap() >= 30, "{result}");
    assert!(entries(format!("{directory}/.unfinished")).is_empty());
}

fn assert_loses_only_the_recording(mut server: ServerProcess, directory: &str, cause: &str) {
    let mut players = Players::start(&server, |_| {});
    players.play_until(|_| server.metric("lost_recordings_total") == 1.0);
    players.play(30);
    let id = players.finish().id;
    let (code, log) = server.signal("TERM");
    let warning = format!("warning: the recording of match {id:016x} is lost: {cause}");
    assert!(code == Some(0) && log.contains(&warning), "{log}");
    assert!(
        entries(directory).is_empty() && entries(format!("{directory}/.unfinished")).is_empty()
    );
}

#[test]
fn the_record_limit_costs_the_recording_and_not_the_match() {
    let directory = empty_directory("limited");
    let server = recording_server(&directory, &["--record-limit", "4K"]);
    assert_loses_only_the_recording(server, &directory, "the directory is at --record-limit");
}

#[test]
fn a_disk_that_takes_no_more_costs_the_recording_and_not_the_match() {
    let directory = empty_directory("full");
    // Writes fail beyond one block, as on a full disk, which only root could mount.
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"]);
    command.args([env!("CARGO_BIN_EXE_framelock"), "serve", "--listen", "127.0.0.1:0", "--json"]);
    command.args(["--key-file", &temp_path("full.key"), "--metrics", "127.0.0.1:0"]);
    command.args(["--record", &directory]).env_remove("FRAMELOCK_LOGIN_SECRET");
    assert_loses_only_the_recording(
        ServerProcess::spawn(&mut command),
        &directory,
        "File too large",
    );
}

/// Sends the first SIGTERM, and returns once the server refuses new rooms.
fn drain(server: &ServerProcess, players: &mut Players) {
    server.send_signal("TERM");
    let refusal = || open_room(&config(server, 7)).end();
    players.play_until(|_| refusal().is_some_and(|it| it.to_string().contains("is stopping")));
}

#[test]
fn the_first_sigterm_lets_a_match_finish_and_starts_no_other() {
    let directory = empty_directory("drained");
    let mut server = recording_server(&directory, &[]);
    let mut players = Players::start(&server, |_| {});
    drain(&server, &mut players);
    players.play(60);
    let info = players.finish();
    let (code, log) = server.wait();
    assert!(code == Some(0) && !log.contains("breaking-off"), "{log}");
    let result = only_result(&directory);
    assert_eq!(
        [&result["outcome"], &result["digest"]],
        ["finished", &format!("{:016x}", info.digest)]
    );
}

#[test]
fn the_second_sigterm_or_the_end_of_the_drain_time_cuts_a_match_off() {
    for seconds in ["1800", "1"] {
        let directory = empty_directory("stopped");
        let mut server = recording_server(&directory, &["--drain-seconds", seconds]);
        let mut players = Players::start(&server, |_| {});
        if seconds != "1" {
            drain(&server, &mut players);
        }
        server.send_signal("TERM");
        players.play_until(|it| it.sessions.iter().all(|session| session.end().is_some()));
        assert_eq!(players.sessions.map(|it| it.end().unwrap().reason), [EndReason::HubLeft; 2]);
        assert_eq!(server.wait().0, Some(0));
        assert_eq!(only_result(&directory)["outcome"], "cut_off");
    }
}
