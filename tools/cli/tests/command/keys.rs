//! All that the command prints for scripts, as a line for each key with its path and its type.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use framelock::internals::room::RoomRefusal;
use framelock::{DelayMode, Pacing};
use framelock_server::{Event, Limit};
use framelock_sim::{Match, config, secs};
use serde_json::Value;

use crate::probe::{by_code, host, listen, serve};
use crate::recording::result_of_the_golden_match;
use crate::serve::{ServerProcess, scrape};
use crate::{run, temp_path};

/// The types that each path has been seen with. A null is left out, since it shows no type.
#[derive(Default)]
pub struct Keys(BTreeMap<String, BTreeSet<String>>);

impl Keys {
    fn note(&mut self, path: &str, kind: Option<&str>) {
        self.0.entry(path.into()).or_default().extend(kind.map(String::from));
    }

    fn add(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => None,
            Value::Bool(_) => Some("boolean"),
            Value::Number(number) => Some(if number.is_f64() { "number" } else { "integer" }),
            Value::String(_) => Some("string"),
            Value::Array(items) => {
                let path = format!("{path}[]");
                self.note(&path, None);
                for item in items {
                    self.add(&path, item);
                }
                Some("array")
            }
            Value::Object(fields) => {
                // Each kind of incident has keys of its own.
                let kind =
                    value["kind"].as_str().map(|kind| format!("({kind})")).unwrap_or_default();
                for (key, field) in fields.iter() {
                    self.add(&format!("{path}{kind}.{key}"), field);
                }
                Some("object")
            }
        };
        self.note(path, kind);
    }

    /// `printed` has a JSON value on each line.
    pub fn add_output(&mut self, command: &str, printed: &str) {
        assert!(!printed.is_empty(), "{command} printed nothing");
        for line in printed.lines() {
            self.add(&format!("{command} $"), &serde_json::from_str(line).expect(line));
        }
    }

    fn add_run(&mut self, command: &str, arguments: &[&str]) {
        let words: Vec<_> = command.split(' ').chain(arguments.iter().copied()).collect();
        self.add_output(command, &run(&[&words[..], &["--json"]].concat()).1);
    }

    pub fn lines(&self) -> String {
        let untyped: Vec<_> = self.0.iter().filter(|it| it.1.is_empty()).map(|it| it.0).collect();
        assert!(untyped.is_empty(), "no run here gives a value to {untyped:#?}");
        let line = |(path, kinds): (_, &BTreeSet<String>)| {
            format!("{path}: {}\n", Vec::from_iter(kinds.iter().cloned()).join(" or "))
        };
        self.0.iter().map(line).collect()
    }
}

/// The host's recording of a match with every kind of incident, and that of a guest who desyncs
/// and is kicked.
fn record_an_eventful_match() -> [String; 2] {
    let mut config = config(3, DelayMode::Fixed, Pacing::Tick);
    config.allow_pause = true;
    config.record_messages = true;
    config.allow_speed = true;
    config.allow_late_join = true;
    config.snapshots = true;
    config.repair_desyncs = true;
    config.key_frame_interval = 100;
    let mut world = Match::empty(1);
    let paths = ["keys-0.flk", "keys-1.flk"].map(temp_path);
    let host = &world.add_game(&config, &[0]).session;
    for seat in 1..3 {
        host.add_open_seat(seat).unwrap();
    }
    host.connect().unwrap();
    world.add_game(&config, &[]).session.join_external(0, 1).unwrap();
    for (game, path) in world.games.iter_mut().zip(&paths) {
        game.session.record_to_file(path, b"dojo").unwrap();
        game.gives_checksums = true;
    }
    world.games[1].corrupt_from = Some(40);
    world.run_for(secs(1));
    world.games[0].session.allow_empty_seats().unwrap();
    world.run_until(secs(9), |world| world.games[0].frames() == 30);
    // Whichever frame differs first, it has a command.
    while world.games[0].frames() < 50 {
        _ = world.games[0].session.send_command(0, b"build").unwrap();
        world.run_for(secs(1) / 120);
    }
    world.run_for(secs(3));
    world.add_game(&config, &[]).session.join_external(0, 1).unwrap();
    world.run_for(secs(4));
    _ = world.games[0].session.send_message(b"gg").unwrap();
    for paused in [true, false] {
        _ = world.games[0].session.set_paused(paused).unwrap();
        world.run_for(secs(1));
    }
    _ = world.games[0].session.set_speed(50).unwrap();
    world.run_for(secs(1));
    world.games[0].session.kick(1).unwrap();
    world.run_for(secs(1));
    paths
}

fn replays(keys: &mut Keys) {
    let [hosts, guests] = record_an_eventful_match();
    keys.add_run("replay info", &[&hosts]);
    keys.add_run("replay info", &[&guests]);
    keys.add_run("replay dump", &[&hosts]);
    keys.add_run("replay diff", &[&hosts, &guests]);
    for kind in ["joined", "paused", "speed", "desync", "repair", "left"] {
        assert!(keys.0.contains_key(&format!("replay info $.incidents[]({kind}).frame")), "{kind}");
    }
}

fn links(keys: &mut Keys) {
    let (listener, address) = listen();
    let (_server, server) = serve("keys-probe.key");
    let (mut host, code) = host(&server, &["--json"]);
    let joined = thread::scope(|scope| {
        let join = by_code(&server, &["join", &code, "--seconds", "5", "--json"]);
        let joining = scope.spawn(move || run(&join).1);
        keys.add_run("probe dial", &[&address, "--seconds", "5"]);
        joining.join().unwrap()
    });
    keys.add_output("probe join", &joined);
    keys.add_output("probe host", &host.finish().1);
    let heard = listener.wait_with_output().unwrap().stdout;
    keys.add_output("probe listen", str::from_utf8(&heard).unwrap());

    // Probes this far apart make `simulate` print a note.
    let trace = temp_path("keys.csv");
    let rows = (0..30).map(|row| format!("{},20\n", row * 200));
    std::fs::write(&trace, format!("t_ms,delay_ms\n{}", rows.collect::<String>())).unwrap();
    keys.add_run("simulate", &[&trace]);
    keys.add_run("simulate --players 2", &[&trace]);
}

fn server(keys: &mut Keys) {
    let server = ServerProcess::start("keys.key", &["--metrics", "127.0.0.1:0"]);
    keys.add_output("serve", &server.1);

    let page = scrape(server.field("metrics").as_str().unwrap(), "/metrics");
    let mut kind = None;
    for line in page.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["#", "TYPE", _, declared] => kind = Some(declared),
            [series, _] if kind.is_some() => keys.note(&format!("serve metric {series}"), kind),
            _ => {}
        }
    }

    // Only the server that ran a match has values for all of its keys.
    let mut result = result_of_the_golden_match("keys");
    result.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    keys.add("serve result.json $", &result);

    let room = 1;
    let by = ([192, 0, 2, 1], 7000).into();
    for event in [
        Event::RoomOpened { room, by },
        Event::Entered { room, by },
        Event::Left { room, by },
        Event::FellSilent { room, by },
        Event::RoomEmptied { room },
        Event::Allocated { room, by },
        Event::PeerForbidden { room, by },
        Event::Limited { limit: Limit::Guesses, by },
        Event::LoginRefused { why: RoomRefusal::ForgedToken, by },
        Event::HubFailed { room },
    ] {
        let line = event.to_string();
        let (name, fields) = line.split_once(' ').unwrap();
        for (key, value) in fields.split(' ').map(|field| field.split_once('=').unwrap()) {
            let kind = if value.parse::<u64>().is_ok() { "integer" } else { "string" };
            keys.note(&format!("serve log {name} {key}"), Some(kind));
        }
    }
}

/// Runs every command, in such a way that every key gets a value.
pub fn current() -> String {
    let mut keys = Keys::default();
    replays(&mut keys);
    links(&mut keys);
    server(&mut keys);
    keys.lines()
}
