//! `framelock simulate --players`.

use serde_json::{Value, json};

use crate::simulate::trace;
use crate::{run, run_json};

fn words(arguments: &str) -> Vec<&str> {
    ["simulate"].into_iter().chain(arguments.split(' ')).collect()
}

/// One figure of every player.
fn figures(json: &Value, topology: &str, key: &str) -> Vec<f64> {
    let mut topologies = json["topologies"].as_array().unwrap().iter();
    let players = &topologies.find(|it| it["topology"] == topology).unwrap()["players"];
    players.as_array().unwrap().iter().map(|player| player[key].as_f64().unwrap()).collect()
}

const ONE_FAR: &str =
    "--players 4 --round-trip-ms 20 --player-link 2=200 --pacing tick --seconds 10";

#[test]
fn a_far_player_costs_everyone_in_a_mesh_and_only_itself_with_a_hub() {
    let (_, json) = run_json(&words(ONE_FAR));
    let mesh = figures(&json, "mesh", "lag_ms");
    assert!(mesh.iter().all(|lag| (110.0..150.0).contains(lag)), "{mesh:?}");
    let hub = figures(&json, "hub", "lag_ms");
    assert!([0, 1, 3].iter().all(|near| hub[*near] < 65.0) && hub[2] > 200.0, "{hub:?}");
    let sent = ["mesh", "hub"].map(|it| figures(&json, it, "sent_bytes_per_second")[0]);
    assert!(sent[0] > 2.5 * sent[1], "{sent:?}");
}

#[test]
fn the_text_names_the_links_and_sets_the_topologies_side_by_side() {
    let (_, json) = run_json(&words(ONE_FAR));
    let (_, text) = run(&words(ONE_FAR));
    assert!(text.contains("players 0-1    round trip 20 ms\n  player 2       round trip 200 ms\n"));
    let row: Vec<_> = text.lines().nth_back(1).unwrap().split_whitespace().collect();
    assert_eq!(row[0], "2");
    for (column, topology) in [(1, "mesh"), (6, "hub")] {
        let printed: f64 = row[column].parse().unwrap();
        assert!((printed - figures(&json, topology, "lag_ms")[2]).abs() < 0.06, "{text}");
    }
}

#[test]
fn an_outage_in_one_players_trace_freezes_the_others_only_in_a_mesh() {
    let path = trace("group-outage.csv", |t| if t < 18_000 { "20" } else { "" });
    let (_, json) =
        run_json(&["simulate", "--players", "3", "--player-trace", &format!("1={path}")]);
    assert_eq!((&json["seconds"], &json["links"][1]["trace"]), (&json!(20.0), &json!(path)));
    let froze = |topology| {
        Vec::from_iter(figures(&json, topology, "longest_freeze_ms").iter().map(|ms| *ms > 1500.0))
    };
    assert_eq!(froze("mesh"), [true, true, true]);
    assert_eq!(froze("hub"), [false, true, false]);
}

#[test]
fn a_player_who_is_the_hub_has_the_least_lag_and_its_link_is_in_everyones_way() {
    let arguments = "--players 3 --round-trip-ms 80 --topology hub --hub-plays --seconds 10";
    let lag = figures(&run_json(&words(arguments)).1, "hub", "lag_ms");
    assert!(lag[0] < 60.0 && lag[1] > 160.0 && lag[2] > 160.0, "{lag:?}");
}

#[test]
fn more_players_than_a_mesh_takes_play_with_a_hub_alone() {
    let (_, json) = run_json(&words("--players 32 --seconds 6 --delay-mode fixed"));
    assert_eq!(json["topologies"].as_array().unwrap().len(), 1);
    assert_eq!(figures(&json, "hub", "frozen_percent"), [0.0; 32]);
}

#[test]
fn a_bad_argument_is_refused_with_its_cause() {
    for (arguments, cause) in [
        ("--players 33", "2..=32"),
        ("--players 17 --topology both", "a mesh has at most 16 players"),
        ("--topology hub", "--players <N>"),
        ("--players 4 --chart link.svg", "cannot be used with"),
        ("--players 4 --topology mesh --hub-plays", "a mesh has no hub"),
        ("--players 4 --player-link 2-4=20", "there is no player 4"),
        ("--players 4 --player-link 3-1=20", "a player or a range"),
        ("--players 4 --player-link 20,5", "a player or a range"),
        ("--players 4 --player-link 1=wifi.csv", "a file goes in --player-trace"),
        ("--players 4 --player-link 1=20,0,101", "0 to 100 as the loss"),
        ("--players 4 --player-link 1=20,0,1,1", "at most three numbers"),
        ("--players 4 --player-link 0-1=20 --player-trace 1=a.csv", "player 1 has two links"),
        ("--players 4 --player-trace 1=gone.csv", "gone.csv"),
        ("--players 3 --player-link 1=20,0,100 --seconds 5", "too poor"),
    ] {
        let (code, printed) = run(&words(arguments));
        assert!(code == 2 && printed.contains(cause), "{arguments}: {printed}");
    }
}
