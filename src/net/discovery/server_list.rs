//! The servers that a config names.

use std::net::SocketAddr;

use data_encoding::HEXLOWER_PERMISSIVE;

use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::format::wire::room::ServerKey;

const MAX_SERVERS: usize = 8;
const MAX_GATEWAYS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// As `host:port`.
    pub name: String,
    pub key: Option<ServerKey>,
    /// Where else than at `name` its gateway takes WebSockets.
    pub gateways: Vec<GatewayUrl>,
}

/// A `ws://` or `wss://` URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GatewayUrl {
    pub is_secure: bool,
    /// As `host:port`.
    pub name: String,
    /// It starts with a slash.
    pub path: String,
}

impl GatewayUrl {
    fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let is_secure = scheme.eq_ignore_ascii_case("wss");
        let (host, path) = rest.find('/').map_or((rest, "/"), |at| rest.split_at(at));
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
        let default_port = if is_secure { ":443" } else { ":80" };
        let name = [host, if has_port { "" } else { default_port }].concat();
        // It goes into an HTTP request as it is.
        let is_plain = rest.bytes().all(|byte| byte.is_ascii_graphic());
        (is_plain && (is_secure || scheme.eq_ignore_ascii_case("ws"))).then(|| Self {
            is_secure,
            name,
            path: path.into(),
        })
    }
}

impl Server {
    /// Every place where its gateway may take a WebSocket, with TLS or without.
    pub fn gateway_urls(&self, is_secure: bool) -> Vec<GatewayUrl> {
        let own = GatewayUrl { is_secure, name: self.name.clone(), path: "/".into() };
        let others = self.gateways.iter().filter(|url| url.is_secure == is_secure);
        [own].into_iter().chain(others.cloned()).collect()
    }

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
    pub uses_gateway: bool,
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
        Ok(Self { servers, relay: relay.transpose()?, login, uses_gateway: config.use_gateway })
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

/// Reads `host:port#key;url;url`, of which all but the first part may be missing.
fn server(text: &str) -> Result<Server, Error> {
    let unusable = |why| Error(Cause::Address { address: text.into(), why });
    let mut parts = text.split(';').map(str::trim);
    let first = parts.next().unwrap_or_default();
    let gateways: Option<Vec<_>> =
        parts.filter(|it| !it.is_empty()).map(GatewayUrl::parse).collect();
    let gateways = gateways.filter(|urls| urls.len() <= MAX_GATEWAYS).ok_or_else(|| {
        unusable(
            "after its key come up to 8 ws:// or wss:// URLs; copy what `framelock serve` prints",
        )
    })?;
    let Some((name, key)) = first.split_once('#') else {
        return Ok(Server { name: first.to_owned(), key: None, gateways });
    };
    let key = parse_server_key(key.trim()).ok_or_else(|| {
        unusable("its key is not 64 hex digits; copy all of what `framelock serve` prints")
    })?;
    Ok(Server { name: name.trim().to_owned(), key: Some(key), gateways })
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
    fn a_server_may_name_further_gateways() {
        let listed =
            format!("a.example:1#{};ws://[::1]; WSS://b.example:8443/play", "ab".repeat(32));
        let server = server_list(&listed, "").unwrap().servers.remove(0);
        let urls = |is_secure| {
            Vec::from_iter(server.gateway_urls(is_secure).into_iter().map(|it| it.name + &it.path))
        };
        assert_eq!(urls(false), ["a.example:1/", "[::1]:80/"]);
        assert_eq!(urls(true), ["a.example:1/", "b.example:8443/play"]);
        for url in ["http://a.example", "ws://a.example/a b", "a.example:80"] {
            assert!(server_list(&format!("a.example:1;{url}"), "").is_err(), "{url}");
        }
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
