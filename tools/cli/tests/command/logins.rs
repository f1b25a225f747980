//! `framelock serve --login-secret-file`.

use std::fs;
use std::time::UNIX_EPOCH;

use framelock::EndReason;
use framelock_server::client::login_token;
use serde_json::json;

use crate::players::{Players, config, open_room, wait_until};
use crate::serve::{ServerProcess, serve};
use crate::temp_path;

const SECRET: &str = "a secret of at least thirty-two bytes";

fn token(secret: &str, user_id: u64) -> String {
    let expires = UNIX_EPOCH.elapsed().unwrap().as_secs() + 600;
    login_token(secret.as_bytes(), &json!({"sub": user_id.to_string(), "exp": expires}).to_string())
}

fn guarded(name: &str, file: &[u8]) -> ServerProcess {
    let path = temp_path(&format!("{name}.secret"));
    fs::write(&path, file).unwrap();
    ServerProcess::start("logins.key", &["--login-secret-file", &path, "--metrics", "127.0.0.1:0"])
}

#[test]
fn only_players_with_a_good_token_play() {
    let server = guarded("good", SECRET.as_bytes());
    for (token, cause) in [
        (String::new(), "set login_token"),
        (token("another secret", 7), "not signed with the server's secret"),
        (token(SECRET, 8), "not this session's user_id"),
    ] {
        let mut config = config(&server, 7);
        config.login_token = token;
        let end = open_room(&config).end().unwrap();
        assert!(end.reason == EndReason::LoginRefused && end.to_string().contains(cause), "{end}");
    }
    wait_until(|| server.metric("refused_logins_total") >= 3.0);
    Players::start(&server, |config| config.login_token = token(SECRET, config.user_id)).finish();
}

#[test]
fn the_secret_is_read_as_editors_and_shells_save_it() {
    let marked = format!("\u{feff}{SECRET}\r\n");
    for file in [
        format!("{SECRET}\n").into_bytes(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        let server = guarded("saved", &file);
        let mut config = config(&server, 7);
        assert_eq!(open_room(&config).end().unwrap().reason, EndReason::LoginRefused);
        config.login_token = token(SECRET, 7);
        assert_eq!(open_room(&config).end(), None, "{file:?}");
    }
}

#[test]
fn an_empty_short_or_missing_secret_stops_the_server_from_starting() {
    let (key, path) = (temp_path("weak.key"), temp_path("weak.secret"));
    let refusal = |command: &mut std::process::Command| {
        let output = command.args(["--key-file", &key]).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal(serve().args(["--login-secret-file", &path])).contains("cannot read"));
    for secret in ["", "\u{feff}\r\n", "hunter2", &format!("{:40}", "padded")] {
        fs::write(&path, secret).unwrap();
        assert!(refusal(serve().args(["--login-secret-file", &path])).contains("needs 32"));
    }
    assert!(refusal(serve().env("FRAMELOCK_LOGIN_SECRET", "short")).contains("needs 32"));
}
