//! Each member's TURN credentials, for our own relay or an outside one.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use data_encoding::{BASE64, HEXLOWER};
use framelock::internals::room::{Code, Grant};
use hmac::{Hmac, Mac};
use sha1::Sha1;

use crate::connections::ConnectionId;
use crate::keyed_hash::KeyedRng;
use crate::rooms::RoomId;
use crate::settings::{OutsideRelays, Settings};

/// The lifetime of credentials for an outside relay. They are renewed halfway, which also tolerates
/// a relay whose clock is ahead by less than that.
const OUTSIDE_LIFETIME: Duration = Duration::from_secs(3600);

pub struct Credentials {
    pub room: RoomId,
    pub username: String,
    pub password: String,
    /// `None` for our own relay.
    outside: Option<Box<OutsideLease>>,
}

#[derive(Clone, Copy)]
struct OutsideLease {
    addresses: [Option<SocketAddr>; 2],
    name: [u8; 8],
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

    pub fn uses_own_relay(&self) -> bool {
        self.outside.is_none()
    }

    pub fn room_of(&self, id: ConnectionId) -> Option<RoomId> {
        self.held.get(&id).map(|issued| issued.room)
    }

    /// The room code selects the outside relay, so a room keeps the same relay across a restart.
    pub fn issue(
        &mut self,
        now: Duration,
        id: ConnectionId,
        room: RoomId,
        code: Code,
    ) -> &Credentials {
        let name = self.random.bytes(now);
        let issued = match &self.outside {
            None => {
                let password = HEXLOWER.encode(&self.random.bytes::<16>(now));
                Credentials { room, username: HEXLOWER.encode(&name), password, outside: None }
            }
            Some(OutsideRelays { servers, secret }) => {
                let choice = usize::from(u16::from_le_bytes([code.0[3], code.0[4]]));
                outside_credentials(now, room, servers[choice % servers.len()], name, secret)
            }
        };
        self.held.entry(id).insert_entry(issued).into_mut()
    }

    pub fn revoke(&mut self, id: ConnectionId) -> Option<Credentials> {
        self.held.remove(&id)
    }

    pub fn transfer(&mut self, id: ConnectionId, issued: Credentials) {
        self.held.insert(id, issued);
    }

    pub fn grant(&mut self, now: Duration, id: ConnectionId) -> Grant<'_> {
        let issued = self.held.get_mut(&id).expect("a member has credentials");
        let relay = match (issued.outside.as_deref(), &self.outside) {
            (Some(&OutsideLease { addresses, name, renew_at }), Some(outside)) => {
                if now >= renew_at {
                    *issued =
                        outside_credentials(now, issued.room, addresses, name, &outside.secret);
                }
                addresses
            }
            _ => [None; 2],
        };
        let Credentials { username, password, .. } = issued;
        Grant { second_port: self.second_port, relay, username, password }
    }
}

fn outside_credentials(
    now: Duration,
    room: RoomId,
    addresses: [Option<SocketAddr>; 2],
    name: [u8; 8],
    secret: &[u8],
) -> Credentials {
    let username = format!("{}:{}", (now + OUTSIDE_LIFETIME).as_secs(), HEXLOWER.encode(&name));
    let outside =
        Some(Box::new(OutsideLease { addresses, name, renew_at: now + OUTSIDE_LIFETIME / 2 }));
    Credentials { room, password: shared_secret_password(secret, &username), username, outside }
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
