use std::io::{BufRead, BufReader};
use std::net::{TcpListener, UdpSocket};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::{framelock, run, run_json, temp_path};

/// A listener on a free loopback port, and its address.
pub fn listen() -> (Child, String) {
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
    let (listener, address) = listen();
    let path = temp_path("probed.csv");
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

/// A process that is ended if a test fails while it runs.
pub struct ChildGuard(Child);

impl ChildGuard {
    fn start(arguments: &[&str]) -> Self {
        let mut command = framelock();
        Self(command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Its exit code, and its standard output.
    pub fn finish(&mut self) -> (i32, String) {
        let printed = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        (self.0.wait().unwrap().code().unwrap(), printed)
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn first_line(output: impl std::io::Read) -> String {
    BufReader::new(output).lines().next().unwrap().unwrap()
}

/// A server on loopback, and its `server_address`.
pub fn serve(name: &str) -> (ChildGuard, String) {
    let mut server =
        ChildGuard::start(&["serve", "--listen", "127.0.0.1:0", "--key-file", &temp_path(name)]);
    let address = first_line(server.0.stdout.as_mut().unwrap());
    (server, address)
}

pub fn by_code<'a>(server: &'a str, arguments: &[&'a str]) -> Vec<&'a str> {
    [&["probe"], arguments, &["--server", server, "--bind", "127.0.0.1:0"]].concat()
}

/// A host, and its room's code.
pub fn host(server: &str, more: &[&str]) -> (ChildGuard, String) {
    let mut host = ChildGuard::start(&by_code(server, &[&["host"], more].concat()));
    let line = first_line(host.0.stderr.as_mut().unwrap());
    (host, line.strip_prefix("room code ").expect(&line).to_owned())
}

#[test]
fn by_code_both_ends_report_the_link_each_nat_and_the_path() {
    let (_server, address) = serve("probe.key");
    let path = temp_path("joined.csv");
    let (mut host, code) = host(&address, &[]);
    let typed = code.to_lowercase().replace('-', " ");
    let join = ["join", &typed, "--seconds", "5", "--save", &path];
    let (exit, json) = run_json(&by_code(&address, &join));
    assert_eq!(exit, 0);
    let path_fields = ["relayed", "our_nat", "their_nat"].map(|key| json["path"][key].clone());
    assert_eq!(path_fields, [json!(false), json!("open"), json!("open")]);
    assert_eq!(json["modes"].as_array().unwrap().len(), 4);
    let saved = framelock_cli::parse(&std::fs::read(path).unwrap()).unwrap();
    assert!(saved.span() > framelock_sim::secs(4));

    let (exit, printed) = host.finish();
    for words in ["Your NAT:  open", "Their NAT: open", "direct", "only to meet"] {
        assert!(exit == 0 && printed.contains(words), "{printed}");
    }
    let trip = printed.split("round trip ").nth(1).unwrap().split(' ').next().unwrap();
    let ours = json["link"]["round_trip_ms"].as_f64().unwrap();
    assert!((trip.parse::<f64>().unwrap() - ours).abs() < 0.06);
}

#[test]
fn a_bad_code_or_key_says_which_and_the_host_goes_on_waiting() {
    let (_server, address) = serve("mistakes-probe.key");
    let (mut host, code) = host(&address, &["--json"]);
    let wrong = format!("{}{}", &code[..8], if code.ends_with('2') { '3' } else { '2' });
    let impostor = format!("{}#{}", address.split('#').next().unwrap(), "ab".repeat(32));
    for (server, typed, words) in [
        (&address, "K7QM", "eight letters"),
        (&address, &wrong, "no room has that code"),
        (&impostor, &code, "another key"),
    ] {
        let (exit, printed) = run(&by_code(server, &["join", typed]));
        assert!(exit == 2 && printed.contains(words), "{printed}");
    }
    assert_eq!(run(&by_code(&address, &["join", &code, "--seconds", "5"])).0, 0);
    let json: Value = serde_json::from_str(&host.finish().1).unwrap();
    assert_eq!(json["path"]["their_nat"], "open");
}

#[test]
fn an_empty_room_and_a_silent_server_exit_as_silence() {
    let (_server, address) = serve("empty.key");
    assert_eq!(run(&by_code(&address, &["host", "--wait-seconds", "1"])).0, 3);

    // A silent server is tried by TCP too.
    let (_tcp, _udp, silent) = std::iter::repeat_with(|| TcpListener::bind("127.0.0.1:0").unwrap())
        .find_map(|tcp| {
            let address = tcp.local_addr().unwrap();
            Some((tcp, UdpSocket::bind(address).ok()?, address.to_string()))
        })
        .unwrap();
    let (exit, printed) = run(&by_code(&silent, &["join", "K7QM-2XPD", "--wait-seconds", "1"]));
    assert!(exit == 3 && printed.contains("the server"), "{printed}");
}
