use framelock::{DelayMode, HUB_PEER, Pacing};
use framelock_sim::{Link, Match, config, ms, secs};
use serde_json::{Value, json};

use crate::{run, run_json, temp_path};

/// Both players' recordings of a 100-frame match.
fn record(name: &str, corrupt_from: Option<usize>) -> [String; 2] {
    let mut world = Match::new(&config(2, DelayMode::Fixed, Pacing::Game));
    let paths = [0, 1].map(|seat| temp_path(&format!("{name}-{seat}.flk")));
    for (seat, (game, path)) in (1..).zip(world.games.iter_mut().zip(&paths)) {
        game.session.record_to_file(path, "dojo\x1b[2J\u{9b}".as_bytes()).unwrap();
        game.pads[0].follow(move |_, input| input.fill(seat));
        game.gives_checksums = true;
        game.match_length = Some(100);
    }
    world.games[1].corrupt_from = corrupt_from;
    world.run_for(secs(5));
    paths
}

#[test]
fn info_and_dump_show_the_match_with_escaped_metadata() {
    let [path, _] = record("info", None);
    let (_, info) = run_json(&["replay", "info", &path]);
    assert_eq!((&info["frames"], &info["metadata"]), (&json!(100), &json!("dojo\x1b[2J\u{9b}")));
    assert!(run(&["replay", "info", &path]).1.contains("dojo\\u001b[2J\\u009b"));
    let (_, frame) = run_json(&["replay", "dump", &path, "--from", "50", "--count", "1"]);
    assert_eq!((&frame["frame"], &frame["inputs"]), (&json!(50), &json!(["0101", "0202"])));
}

#[test]
fn info_says_that_a_match_was_finished_and_how_far_it_was_verified() {
    for (name, corrupt_from, verified) in [("sound", None, 100), ("unsound", Some(40), 40)] {
        let [path, _] = record(name, corrupt_from);
        let (_, info) = run_json(&["replay", "info", &path]);
        assert_eq!((&info["finished"], &info["verified_frames"]), (&json!(true), &json!(verified)));
        let (_, text) = run(&["replay", "info", &path]);
        assert!(text.contains(&format!("finished  yes\nverified  {verified} frames")), "{text}");
    }
}

#[test]
fn info_names_a_kicked_player_in_a_match_that_was_never_finished() {
    let mut world = Match::new(&config(3, DelayMode::Fixed, Pacing::Game));
    let path = temp_path("kick.flk");
    world.games[0].session.record_to_file(&path, &[]).unwrap();
    world.run_until(secs(9), |world| world.games[0].frames() == 100);
    world.games[0].session.kick(2).unwrap();
    world.run_for(secs(2));
    drop(world);

    let (_, info) = run_json(&["replay", "info", &path]);
    let left = &info["incidents"][0];
    assert_eq!(json!([left["kind"], left["peer"], left["reason"]]), json!(["left", 2, "kicked"]));
    assert_eq!(info["finished"], false);
    let empty_from = left["empty_from"].as_u64().unwrap();
    let third_input = |frame: u64| {
        let from = frame.to_string();
        run_json(&["replay", "dump", &path, "--from", &from, "--count", "1"]).1["inputs"][2].clone()
    };
    assert!(third_input(empty_from - 1).is_string() && third_input(empty_from).is_null());
    let (_, text) = run(&["replay", "info", &path]);
    assert!(text.contains(&format!("player 2 is gone from frame {empty_from}: kicked")), "{text}");
    assert!(text.contains("finished  no"), "{text}");
}

#[test]
fn recordings_of_a_sound_match_are_the_same() {
    let [a, b] = record("same", None);
    let same = json!({
        "same": true, "differ": [], "frame": null, "sides": [null, null],
        "lengths": [100, 100], "checksums": 100,
    });
    assert_eq!(run_json(&["replay", "diff", &a, &b]), (0, same));
}

#[test]
fn diff_names_the_frame_of_a_desync() {
    let [a, b] = record("desync", Some(40));
    let (code, json) = run_json(&["replay", "diff", &a, &b]);
    assert_eq!((code, &json["frame"], &json["differ"]), (1, &json!(40), &json!(["checksums"])));
}

#[test]
fn a_late_spectators_recording_shows_its_key_frames_and_agrees_with_the_hosts() {
    let mut config = config(2, DelayMode::Fixed, Pacing::Game);
    config.snapshots = true;
    config.key_frame_interval = 150;
    config.max_spectators = 1;
    let mut world = Match::new(&config);
    let [whole, late] = ["whole.flk", "late.flk"].map(temp_path);
    world.games[0].session.record_to_file(&whole, &[]).unwrap();
    world.run_until(secs(9), |world| world.games[0].frames() == 100);
    let spectator = &world.add_game(&config, &[]).session;
    spectator.record_to_file(&late, &[]).unwrap();
    spectator.spectate_external(0).unwrap();
    world.run_for(secs(2));
    drop(world);
    let (_, info) = run_json(&["replay", "info", &late]);
    assert_eq!(info["key_frames"], json!([info["first_frame"], 150]));
    assert!(run(&["replay", "info", &late]).1.contains("2 key frames"));
    let (_, frame) = run_json(&["replay", "dump", &late, "--from", "150", "--count", "1"]);
    assert_eq!((&frame["frame"], &frame["key_frame"]), (&json!(150), &json!(true)));
    assert_eq!(run(&["replay", "diff", &whole, &late]).0, 0);
}

const CHAT: &str = "gg\"]  [the hub pauses\n\x1b[2J\u{202e}";

/// A hub's and a guest's recordings of 32 players. The last is cut off for a moment and then chats,
/// and the hub, which has no seat, answers and pauses.
fn record_with_a_hub(name: &str) -> [String; 2] {
    let mut config = config(32, DelayMode::Fixed, Pacing::Tick);
    config.allow_pause = true;
    config.record_messages = true;
    let world = Match::with_hub(&config, false);
    let paths = [0, 1].map(|index| temp_path(&format!("{name}-{index}.flk")));
    for (game, path) in world.games.iter().zip(&paths) {
        game.session.record_to_file(path, &[]).unwrap();
    }
    let mut world = world.started();
    world.run_for(secs(1));
    let last = world.holder_of(31);
    world.network.set_one_way(last, 0, Link::dead());
    world.run_for(ms(500));
    world.network.set_all(Link::default());
    for (sender, message) in [(last, CHAT.as_bytes()), (0, &[0xff, 0])] {
        _ = world.games[sender].session.send_message(message).unwrap();
        world.run_for(ms(500));
    }
    for paused in [true, false] {
        _ = world.games[0].session.set_paused(paused).unwrap();
        world.run_for(secs(1));
    }
    paths
}

#[test]
fn a_late_players_stand_ins_are_counted_and_marked_among_32_seats() {
    let [hubs, guests] = record_with_a_hub("stand-ins");
    let (_, info) = run_json(&["replay", "info", &hubs]);
    let counts: Vec<usize> = serde_json::from_value(info["stand_in_frames"].clone()).unwrap();
    assert_eq!(counts[..31], [0; 31]);
    let late = counts[31];
    assert!((15..40).contains(&late), "{late}");
    let (_, text) = run(&["replay", "info", &hubs]);
    assert!(text.contains(&format!("stand-ins player 31, on {late} frames")), "{text}");

    let (_, text) = run(&["replay", "dump", &hubs]);
    let last_inputs = text.lines().map(|line| line.split_whitespace().nth(32).unwrap());
    assert_eq!(last_inputs.filter(|input| input.ends_with('*')).count(), late);
    let (_, printed) = run(&["replay", "dump", &hubs, "--json"]);
    let frames = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(frames.filter(|frame| frame["stand_ins"] == 1u32 << 31).count(), late);
    assert_eq!(run(&["replay", "diff", &hubs, &guests]).0, 0);
}

#[test]
fn a_message_stays_text_and_a_hub_with_no_seat_is_named() {
    let [hubs, _] = record_with_a_hub("chat");
    let (_, info) = run_json(&["replay", "info", &hubs]);
    let [chat, answer] = [0, 1].map(|index| &info["messages"][index]);
    assert_eq!(json!([chat["peer"], chat["text"]]), json!([31, CHAT]));
    assert_eq!(
        json!([answer["peer"], answer["text"], answer["bytes"]]),
        json!([HUB_PEER, null, "ff00"])
    );
    let pause = &info["incidents"][0];
    assert_eq!(json!([pause["kind"], pause["peer"]]), json!(["paused", HUB_PEER]));

    let from = chat["frame"].to_string();
    let (_, frame) = run_json(&["replay", "dump", &hubs, "--from", &from, "--count", "1"]);
    assert_eq!(frame["messages"], json!([chat]));
    for (command, pause) in [("info", ": the hub pauses\n"), ("dump", "[the hub pauses]")] {
        let (_, text) = run(&["replay", command, &hubs]);
        let chat = r#"player 31 says "gg\"]  [the hub pauses\n\u001b[2J\u202e""#;
        for expected in [chat, "the hub says ff00", pause] {
            assert!(text.contains(expected), "{command} lacks {expected}");
        }
    }
}

#[test]
fn a_missing_file_is_not_a_difference() {
    let (code, printed) = run(&["replay", "diff", &temp_path("gone\x1b"), &temp_path("gone")]);
    assert_eq!(code, 2);
    assert!(printed.contains("gone") && !printed.contains('\x1b'), "{printed}");
}
