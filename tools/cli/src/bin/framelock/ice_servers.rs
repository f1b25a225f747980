//! TURN credentials as hosted relays issue them: JSON that lists WebRTC's ICE servers.

use anyhow::{Context, Result, ensure};
use framelock::internals::room::MAX_CREDENTIAL_SIZE;
use serde_json::Value;

const DEFAULT_PORT: u16 = 3478;

#[derive(Debug, PartialEq, Eq)]
pub struct Issued {
    /// The first TURN server that takes UDP, as `host:port`. Those after it are the same service on
    /// ports for strict firewalls.
    pub server: Option<String>,
    pub username: String,
    pub password: String,
}

/// Takes one server or a list, bare or under `iceServers` or `ice_servers`. No error quotes the text.
pub fn parse(text: &str) -> Result<Issued> {
    let root: Value = serde_json::from_str(text).context("it is not JSON")?;
    let entries = one_or_many(field(&root, &["iceServers", "ice_servers"]).unwrap_or(&root));
    let mut logins: Vec<Issued> = entries.iter().filter_map(issued).collect();
    ensure!(
        !logins.is_empty(),
        "it has no \"username\" and \"credential\" that are strings; is it the service's error message?"
    );
    let issued = logins.swap_remove(logins.iter().position(|it| it.server.is_some()).unwrap_or(0));
    for (name, value) in [("username", &issued.username), ("credential", &issued.password)] {
        ensure!(
            (1..=MAX_CREDENTIAL_SIZE).contains(&value.len()),
            "the {name} has {} bytes, and must have 1 to {MAX_CREDENTIAL_SIZE}",
            value.len()
        );
    }
    Ok(issued)
}

fn issued(entry: &Value) -> Option<Issued> {
    let urls = field(entry, &["urls", "url", "uris"]).map_or(&[][..], one_or_many);
    Some(Issued {
        server: urls.iter().filter_map(Value::as_str).find_map(udp_server),
        username: entry.get("username")?.as_str()?.into(),
        password: field(entry, &["credential", "password"])?.as_str()?.into(),
    })
}

fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| object.get(name).filter(|it| !it.is_null()))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Reads a URI of RFC 7065.
fn udp_server(url: &str) -> Option<String> {
    let url = url.trim().to_ascii_lowercase();
    let rest = url.strip_prefix("turn:")?;
    let (server, query) = rest.split_once('?').unwrap_or((rest, "transport=udp"));
    let has_port = server.contains(':') && !server.ends_with(']');
    let server = if has_port { server.into() } else { format!("{server}:{DEFAULT_PORT}") };
    (query == "transport=udp").then_some(server)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_services_layout_gives_its_first_relay_for_udp() {
        let login = r#""username": "ann", "credential": "pw""#;
        let stun = r#"{"urls": "stun:s.example:80"}"#;
        let urls =
            r#"["turns:t.example:443", "turn:t.example:80?transport=tcp", "turn:t.example"]"#;
        let udp = r#""turn:t.example:3478?transport=udp""#;
        for text in [
            format!(r#"{{"iceServers": [{stun}, {{"urls": {urls}, {login}}}]}}"#),
            format!(r#"{{"iceServers": {{"urls": {urls}, {login}}}}}"#),
            format!(r#"{{"username": "x", "ice_servers": [{stun}, {{"url": {udp}, {login}}}]}}"#),
            format!(r#"[{{"urls": "turns:t.example", {login}}}, {{"urls": {udp}, {login}}}]"#),
            format!(r#"{{"username": "ann", "password": "pw", "ttl": 86400, "uris": [{udp}]}}"#),
        ] {
            let Issued { server, username, password } = parse(&text).unwrap();
            assert_eq!([server.unwrap(), username, password], ["t.example:3478", "ann", "pw"]);
        }
        assert_eq!(udp_server("TURN:[2001:db8::1]").unwrap(), "[2001:db8::1]:3478");
    }

    #[test]
    fn a_file_that_cannot_be_used_says_why_and_shows_no_password() {
        let long = format!(r#"{{"username": "{}", "credential": "hunter2"}}"#, "x".repeat(256));
        for (text, cause) in [
            (r#"{"username": "ann", "credential": "hunter2"#, "not JSON"),
            (r#"{"error": "hunter2 is no API key"}"#, "error message"),
            (r#"{"username": "ann", "credential": ""}"#, "credential has 0 bytes"),
            (&long, "username has 256 bytes"),
        ] {
            let error = format!("{:#}", parse(text).unwrap_err());
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
