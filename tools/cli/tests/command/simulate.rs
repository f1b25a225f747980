use std::fs;

use serde_json::json;

use crate::{run, run_json, temp_path};

/// 20 s of rows, 10 ms apart.
pub fn trace(name: &str, delay: impl Fn(u32) -> &'static str) -> String {
    let rows: String = (0..20_000).step_by(10).map(|t| format!("{t},{}\n", delay(t))).collect();
    fs::write(temp_path(name), format!("t_ms,delay_ms\n{rows}")).unwrap();
    temp_path(name)
}

#[test]
fn a_steady_100_ms_round_trip_wants_four_frames_of_variable_delay() {
    let (code, json) = run_json(&["simulate", "--round-trip-ms", "100", "--seconds", "10"]);
    assert_eq!(code, 0);
    assert_eq!(
        json["link"],
        json!({"round_trip_ms": 100.0, "jitter_ms": 0.0, "loss_percent": 0.0})
    );
    assert_eq!(json["modes"][0]["max_delay_frames"], 6);
    assert_eq!(json["recommended"], json!({"delay_mode": "variable", "delay_frames": 4}));
}

#[test]
fn prediction_trades_lag_for_redone_frames_and_hides_a_spike() {
    let path = trace("spiky.csv", |t| if t % 4000 < 80 { "120" } else { "40" });
    let variable = |frames| {
        run_json(&["simulate", &path, "--pacing", "tick", "--prediction-frames", frames]).1["modes"]
            [1]
        .clone()
    };
    let plain = variable("0");
    let predicting = variable("8");
    assert!(plain["freezes"].as_u64().unwrap() > 0 && plain["redone_ms"] == 0.0, "{plain}");
    assert_eq!((&predicting["delay_frames"], &predicting["freezes"]), (&json!(1), &json!(0)));
    assert!((30.0..40.0).contains(&predicting["redone_ms"].as_f64().unwrap()), "{predicting}");
}

#[test]
fn a_link_that_slows_for_a_while_wants_adaptive_delay() {
    let path = trace("slow.csv", |t| if (5000..9000).contains(&t) { "120" } else { "20" });
    assert_eq!(run_json(&["simulate", &path]).1["recommended"]["delay_mode"], "adaptive");
}

#[test]
fn an_outage_at_the_end_counts_as_frozen() {
    let path = trace("outage.csv", |t| if t < 15_000 { "20" } else { "" });
    let (_, json) = run_json(&["simulate", &path]);
    assert_eq!(json["link"]["loss_percent"], 25.0);
    let longest = json["modes"][0]["longest_freeze_ms"].as_u64().unwrap();
    assert!((4800..5300).contains(&longest), "{longest}");
}

/// Linux's log of 400 s of pings, 100 ms apart, with no reply for 150 s from 100 s on.
fn long_ping_log() -> String {
    let reply = |seq| format!("64 bytes from 192.0.2.1: icmp_seq={seq} ttl=57 time=40.0 ms\n");
    let replies: String = (1..=1000).chain(2501..=4001).map(reply).collect();
    replies + "4001 packets transmitted, 2501 received, 37.4906% packet loss, time 400000ms\n"
}

#[test]
fn a_long_outage_in_a_ping_log_is_played_as_one() {
    let path = temp_path("outage.txt");
    fs::write(&path, long_ping_log()).unwrap();
    let longest_freeze_s = |seconds| {
        let (_, json) = run_json(&["simulate", &path, "--seconds", seconds, "--tick-rate", "10"]);
        json["modes"][0]["longest_freeze_ms"].as_f64().unwrap() / 1e3
    };
    assert_eq!(longest_freeze_s("60"), 0.0);
    assert!((149.0..151.0).contains(&longest_freeze_s("260")));
}

#[test]
fn a_fault_in_a_file_refuses_it_only_if_that_part_is_played() {
    let log = temp_path("damaged.txt");
    fs::write(
        &log,
        long_ping_log().replace("seq=150 ttl=57 time=40.0", "seq=150 ttl=57 time=99999999"),
    )
    .unwrap();
    let csv = trace("damaged.csv", |t| if t == 15_000 { "slow" } else { "20" });
    for (path, line) in [(log, "line 150"), (csv, "line 1502")] {
        let (code, json) = run_json(&["simulate", &path, "--seconds", "10"]);
        assert_eq!((code, &json["link"]["round_trip_ms"]), (0, &json!(40.0)));
        assert!(json["notes"].to_string().contains(line), "{json}");
        let (code, printed) = run(&["simulate", &path, "--seconds", "16"]);
        assert!(code == 2 && printed.contains(line), "{printed}");
    }
}

#[test]
fn a_dead_link_is_an_error_and_not_a_perfect_score() {
    let (code, printed) = run(&["simulate", "--loss-percent", "100", "--seconds", "5"]);
    assert_eq!(code, 2);
    assert!(printed.contains("too poor"), "{printed}");
}

#[cfg(unix)]
#[test]
fn a_file_name_stays_text_in_the_chart() {
    let path = trace("<script>&\x1b.csv", |_| "20");
    let chart = temp_path("chart.html");
    assert_eq!(run(&["simulate", &path, "--chart", &chart]).0, 0);
    let page = fs::read_to_string(chart).unwrap();
    assert!(page.contains("&lt;script&gt;&amp;\\u001b.csv") && !page.contains("<script"));
}
