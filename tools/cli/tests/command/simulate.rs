use std::fs;

use serde_json::json;

use crate::{run, run_json, temp_path};

/// 20 s of rows, 10 ms apart.
fn trace(name: &str, delay: impl Fn(u32) -> &'static str) -> String {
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
