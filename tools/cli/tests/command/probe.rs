use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::{framelock, run, run_json, scratch};

/// A listener on a free loopback port, and its address.
fn listen() -> (Child, String) {
    let arguments = ["probe", "listen", "127.0.0.1:0", "--wait-seconds", "60", "--json"];
    let mut child =
        framelock().args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().strip_prefix("listening on ").unwrap().to_owned())
}

fn link_seen_by(listener: Child) -> Value {
    let printed = listener.wait_with_output().unwrap().stdout;
    serde_json::from_slice::<Value>(&printed).unwrap()["link"].take()
}

#[test]
fn both_ends_report_the_link_and_the_dialler_saves_every_probe() {
    let ((listener, address), path) = (listen(), scratch("probed.csv"));
    let (code, json) = run_json(&["probe", "dial", &address, "--seconds", "5", "--save", &path]);
    assert_eq!(code, 0);
    let [ours, theirs] =
        [&json["link"], &link_seen_by(listener)].map(|it| it["round_trip_ms"].as_f64().unwrap());
    assert!((ours - theirs).abs() < 0.02);
    assert_eq!(framelock_cli::parse(&std::fs::read(path).unwrap()).unwrap().out.len(), 500);
}

#[test]
fn the_listener_never_answers_with_more_than_it_got() {
    let (listener, address) = listen();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(address).unwrap();
    socket.set_read_timeout(Some(framelock_sim::secs(60))).unwrap();
    let datagram = |kind: u8, size| {
        let mut bytes = [b"FLP1", &[kind, 0, 0, 0], &5000u32.to_le_bytes()[..]].concat();
        bytes.resize(size, 0);
        bytes
    };
    // Short, long and echoed calls, then a true call and its result.
    for (kind, size) in [(0, 8), (0, 19), (0, 21), (0x80, 20), (0, 20), (2, 20)] {
        socket.send(&datagram(kind, size)).unwrap();
    }
    for kind in [0x80, 0x82] {
        let mut answer = [0; 100];
        let size = socket.recv(&mut answer).unwrap();
        assert_eq!(answer[..size], datagram(kind, 20));
    }
    assert_eq!(link_seen_by(listener)["round_trip_ms"], json!(5.0));
}

#[test]
fn silence_has_its_own_exit_code() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    assert_eq!(run(&["probe", "dial", &address, "--wait-seconds", "1"]).0, 3);
}
