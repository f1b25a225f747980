//! Each member's TURN credentials, for our own relay or an outside one.

use std::collections::HashMap;
use std::time::Duration;

use data_encoding::{BASE64, HEXLOWER};
use framelock::internals::room::{Code, Cookie, Grant};
use hmac::{Hmac, Mac};
use sha1::Sha1;

use crate::connections::ConnectionId;
use crate::keyed_hash::KeyedRng;
use crate::rooms::RoomId;
use crate::settings::{OutsideRelays, RelayAccess, Settings};

/// The lifetime of credentials for an outside relay. They are renewed halfway, which also tolerates
/// a relay whose clock is ahead by less than that.
const OUTSIDE_LIFETIME: Duration = Duration::from_secs(3600);

pub struct Credentials {
    pub room: RoomId,
    /// Selects the outside relay, so a room keeps the same one across a restart.
    code: Code,
    name: [u8; 8],
    /// For our own relay.
    pub username: String,
    pub password: String,
    /// The user name and the password for an outside relay, from a shared secret.
    outside: (String, String),
    /// When to make new ones of those.
    renew_at: Duration,
}

pub struct CredentialStore {
    second_port: u16,
    outside: Option<OutsideRelays>,
    random: KeyedRng,
    held: HashMap<ConnectionId, Credentials>,
}

impl CredentialStore {
    pub fn new(settings: &Settings, seed: &[u8; 32]) -> Self {
        Self {
            second_port: settings.second_port,
            outside: settings.outside_relays.clone().filter(|it| !it.servers.is_empty()),
            random: KeyedRng::new(seed, "passes"),
            held: HashMap::new(),
        }
    }

    pub fn has_outside_relays(&self) -> bool {
        self.outside.is_some()
    }

    pub fn replace_outside_relays(&mut self, relays: OutsideRelays) {
        assert!(self.outside.is_some() && !relays.servers.is_empty(), "one replaces another");
        self.outside = Some(relays);
    }

    pub fn room_of(&self, id: ConnectionId) -> Option<RoomId> {
        self.held.get(&id).map(|issued| issued.room)
    }

    pub fn issue(
        &mut self,
        now: Duration,
        id: ConnectionId,
        room: RoomId,
        code: Code,
    ) -> &Credentials {
        let name = self.random.bytes(now);
        let username = HEXLOWER.encode(&name);
        let password = HEXLOWER.encode(&self.random.bytes::<16>(now));
        let issued = Credentials {
            room,
            code,
            name,
            username,
            password,
            outside: Default::default(),
            renew_at: now,
        };
        self.held.entry(id).insert_entry(issued).into_mut()
    }

    pub fn revoke(&mut self, id: ConnectionId) -> Option<Credentials> {
        self.held.remove(&id)
    }

    pub fn transfer(&mut self, id: ConnectionId, issued: Credentials) {
        self.held.insert(id, issued);
    }

    /// `needs_own_relay` overrides the outside relays.
    pub fn grant(
        &mut self,
        now: Duration,
        id: ConnectionId,
        cookie: Cookie,
        needs_own_relay: bool,
    ) -> Grant<'_> {
        let held = self.held.get_mut(&id).expect("a member has credentials");
        let mut grant = Grant { cookie, second_port: self.second_port, ..Grant::default() };
        let Some(OutsideRelays { servers, access }) =
            self.outside.as_ref().filter(|_| !needs_own_relay)
        else {
            return Grant { username: &held.username, password: &held.password, ..grant };
        };
        let choice = u16::from_le_bytes([held.code.0[3], held.code.0[4]]);
        grant.relay = servers[usize::from(choice) % servers.len()];
        match access {
            RelayAccess::Issued { username, password } => Grant { username, password, ..grant },
            RelayAccess::SharedSecret(secret) => {
                if now >= held.renew_at {
                    held.renew(now, secret);
                }
                Grant { username: &held.outside.0, password: &held.outside.1, ..grant }
            }
        }
    }
}

impl Credentials {
    fn renew(&mut self, now: Duration, secret: &[u8]) {
        let expiry = (now + OUTSIDE_LIFETIME).as_secs();
        let username = format!("{expiry}:{}", HEXLOWER.encode(&self.name));
        let password = shared_secret_password(secret, &username);
        self.outside = (username, password);
        self.renew_at = now + OUTSIDE_LIFETIME / 2;
    }
}

fn shared_secret_password(secret: &[u8], username: &str) -> String {
    let mac = Hmac::<Sha1>::new_from_slice(secret).expect("HMAC takes a key of any length");
    BASE64.encode(&mac.chain_update(username).finalize().into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outside_password_is_the_base64_of_an_hmac_sha1() {
        // The second test case of RFC 2202.
        let password = shared_secret_password(b"Jefe", "what do ya want for nothing?");
        let digest = BASE64.decode(password.as_bytes()).unwrap();
        assert_eq!(HEXLOWER.encode(&digest), "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79");
    }
}
