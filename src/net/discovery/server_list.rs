//! The servers that a config names.

use std::net::SocketAddr;

use data_encoding::HEXLOWER_PERMISSIVE;

use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::format::wire::room::ServerKey;

const MAX_SERVERS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// As `host:port`.
    pub name: String,
    pub key: Option<ServerKey>,
}

impl Server {
    /// Whether an impostor could not answer in its place.
    pub fn is_trusted(&self) -> bool {
        let is_on_loopback = match self.name.parse::<SocketAddr>() {
            Ok(address) => address.ip().to_canonical().is_loopback(),
            Err(_) => self.name.to_ascii_lowercase().starts_with("localhost:"),
        };
        self.key.is_some() || is_on_loopback
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TurnLogin {
    pub username: String,
    pub password: String,
}

/// What a server that admits only players who have logged in is shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub user_id: u64,
    pub token: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerList {
    pub servers: Vec<Server>,
    /// The game's own TURN server.
    pub relay: Option<(String, TurnLogin)>,
    pub login: Option<Login>,
}

impl ServerList {
    pub fn of(config: &Config) -> Result<Self, Error> {
        let listed = config.server_address.split(',').map(str::trim).filter(|it| !it.is_empty());
        let servers = listed.map(server).collect::<Result<Vec<_>, _>>()?;
        if servers.len() > MAX_SERVERS {
            return Err(Error::argument("server_address names too many servers; give at most 8"));
        }
        let relay = Some(config.relay_address.trim()).filter(|it| !it.is_empty()).map(relay);
        let token = Some(config.login_token.trim()).filter(|it| !it.is_empty());
        let login = token.map(|token| Login { user_id: config.user_id, token: token.into() });
        Ok(Self { servers, relay: relay.transpose()?, login })
    }

    /// A room's server is given the secret that opens its seats, so it has to prove who it is.
    pub fn check_for_rooms(&self) -> Result<(), Error> {
        if self.servers.is_empty() {
            return Err(Error::state(
                "rooms need a server; run `framelock serve`, and set server_address to what it prints",
            ));
        }
        match self.servers.iter().find(|server| !server.is_trusted()) {
            Some(server) => Err(Error(Cause::Address {
                address: server.name.clone(),
                why: "a room's server needs its key; paste into server_address the whole line that \
                      `framelock serve` prints, with the # and the 64 digits after it",
            })),
            None => Ok(()),
        }
    }

    /// Whether the config names neither a server nor a relay.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty() && self.relay.is_none()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let relay = self.relay.iter().map(|(name, _)| name);
        self.servers.iter().map(|server| &server.name).chain(relay).map(String::as_str)
    }
}

fn server(text: &str) -> Result<Server, Error> {
    let Some((name, key)) = text.split_once('#') else {
        return Ok(Server { name: text.to_owned(), key: None });
    };
    let why = "its key is not 64 hex digits; copy all of what `framelock serve` prints";
    let key = parse_server_key(key.trim())
        .ok_or_else(|| Error(Cause::Address { address: text.into(), why }))?;
    Ok(Server { name: name.trim().to_owned(), key: Some(key) })
}

/// Reads 64 hex digits, in either case.
pub fn parse_server_key(text: &str) -> Option<ServerKey> {
    HEXLOWER_PERMISSIVE.decode(text.as_bytes()).ok()?.try_into().ok()
}

/// The password ends at the last `@` and starts at the last colon before it, since the user names
/// of short-lived credentials have a colon in them.
fn relay(text: &str) -> Result<(String, TurnLogin), Error> {
    let parts =
        text.rsplit_once('@').and_then(|(login, name)| Some((login.rsplit_once(':')?, name)));
    match parts {
        Some(((username, password), name)) if username.len() <= 256 => Ok((
            name.to_owned(),
            TurnLogin { username: username.into(), password: password.into() },
        )),
        _ => Err(Error::argument("write relay_address as user:password@host:port")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server_list(server_address: &str, relay_address: &str) -> Result<ServerList, Error> {
        let (server_address, relay_address) = (server_address.into(), relay_address.into());
        ServerList::of(&Config { server_address, relay_address, ..Config::new(2, 2) })
    }

    #[test]
    fn servers_are_listed_with_commas_and_may_have_keys() {
        let listed = format!(" a.example:1#{}\n, [::1]:2 ,", "aB".repeat(32));
        let server_list = server_list(&listed, "17:ann:p@ss@c.example:3").unwrap();
        assert_eq!(
            server_list.names().collect::<Vec<_>>(),
            ["a.example:1", "[::1]:2", "c.example:3"]
        );
        assert_eq!(
            [server_list.servers[0].key, server_list.servers[1].key],
            [Some([0xab; 32]), None]
        );
        assert_eq!(
            server_list.relay.unwrap().1,
            TurnLogin { username: "17:ann".into(), password: "p@ss".into() }
        );
    }

    #[test]
    fn a_key_that_is_cut_short_is_refused_and_a_password_is_never_shown() {
        assert!(
            server_list("a.example:1#abc", "").unwrap_err().to_string().contains("64 hex digits")
        );
        assert!(
            !server_list("", "hunter2@c.example:3").unwrap_err().to_string().contains("hunter2")
        );
    }
}
