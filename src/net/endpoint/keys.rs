//! Which key a handshake is made with. It derives from the game's own key and, for whoever comes by
//! a room or an invite, from that secret too, so that neither alone is enough.

use snow::params::HashChoice;

use super::noise::primitives;
use crate::api::config::Key;
use crate::format::wire::Route;
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::hub_settings::HubKeys;
use crate::format::wire::room::Secret;

/// A secret's three forms, the game's key for two uses, and its spectators' form.
const MAX_ACCEPTED: usize = 6;

pub fn hash(label: &str, parts: &[&[u8]]) -> Key {
    let mut hash = primitives().resolve_hash(&HashChoice::Blake2s).expect("it is compiled in");
    let mut derived = Key::default();
    hash.input(label.as_bytes());
    for part in parts {
        hash.input(part);
    }
    hash.result(&mut derived);
    derived
}

/// A hash, so that it cannot be turned back into the players' key.
pub fn derive_spectator_key(key: &Key) -> Key {
    hash("framelock spectator", &[key])
}

pub fn derive_spectator_secret(secret: &Secret) -> Secret {
    *hash("framelock spectator", &[secret]).first_chunk().expect("a key is the longer")
}

/// A session's public id. Its ticket holds the secret, so any member can check the ticket.
pub fn token_of(secret: &Secret) -> u64 {
    u64::from_le_bytes(
        *hash("framelock token", &[secret]).first_chunk().expect("a key is the longer"),
    )
}

fn combine(key: &Key, secret: &Secret) -> Key {
    hash("framelock secret", &[key, secret])
}

/// The keys of those who come with this secret, or with its spectators' form.
pub fn keys_for(own: &Key, secret: &Secret) -> HubKeys {
    let spectators = derive_spectator_secret(secret);
    [
        combine(own, secret),
        // Where the game has no key, its spectators have none to derive theirs from.
        combine(own, &spectators),
        combine(&derive_spectator_key(own), &spectators),
    ]
}

fn with_access(keys: HubKeys) -> impl Iterator<Item = (Key, Access)> {
    keys.into_iter().zip([Access::Seats, Access::Spectating, Access::Spectating])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Seats,
    Spectating,
    /// Only for guests that the host introduces.
    GuestToGuest,
    /// Only for callers with a ticket.
    Rejoining,
}

/// The keys that are accepted where no secret is demanded.
fn without_secret(own: &Key) -> [(Key, Access); 2] {
    [(*own, Access::Seats), (derive_spectator_key(own), Access::Spectating)]
}

pub struct Keys {
    own: Key,
    dialling: Key,
    /// The keys that callers may use, the likeliest first.
    accepted: Vec<(Key, Access)>,
    has_inherited: bool,
}

impl Keys {
    pub fn new(own: Key) -> Self {
        let mut accepted = Vec::with_capacity(MAX_ACCEPTED);
        accepted.extend(without_secret(&own));
        Self { own, dialling: own, accepted, has_inherited: false }
    }

    /// Callers may come with this secret, or without any.
    pub fn offer_alone(&mut self, secret: &Secret) {
        self.demand(secret);
        self.accepted.extend(without_secret(&self.own));
    }

    /// Callers may come with this secret, or with its spectators' form.
    fn offer(&mut self, secret: &Secret) {
        self.accepted.splice(..0, with_access(keys_for(&self.own, secret)));
    }

    /// Callers must come with these, which the player who opened the room has made by `keys_for`.
    pub fn demand_keys(&mut self, keys: HubKeys) {
        self.accepted = with_access(keys).collect();
    }

    /// Callers must come with this secret.
    pub fn demand(&mut self, secret: &Secret) {
        self.accepted.clear();
        self.offer(secret);
    }

    /// A rejoining peer calls every member with the host's secret. Anyone else who has that means
    /// the host, and has reached us only because homes use the same private addresses.
    pub fn accept_rejoiners(&mut self, credentials: &HostCredentials) {
        let Some(secret) = credentials.secret() else { return };
        self.accepted.retain(|(_, access)| *access != Access::Rejoining);
        self.accepted.push((combine(&self.own, &secret), Access::Rejoining));
        self.has_inherited = true;
    }

    /// Accepts the keys that the previous host accepted, on taking over from it.
    pub fn inherit(&mut self, credentials: &HostCredentials) {
        let Some(secret) = credentials.secret() else { return };
        let plain = without_secret(&self.own);
        // A game's key still lets spectators in where it did. An unset key admits none.
        let serves_spectators = self.own != Key::default() && self.accepted.contains(&plain[1]);
        self.demand(&secret);
        if credentials.demands_secret() {
            self.accepted.push((self.own, Access::GuestToGuest));
            if serves_spectators {
                self.accepted.extend(plain.map(|(key, _)| (key, Access::Spectating)));
            }
        } else {
            self.accepted.extend(plain);
        }
        self.has_inherited = true;
    }

    /// We call the host with this secret.
    pub fn present(&mut self, secret: &Secret) {
        self.dialling = combine(&self.own, secret);
        // A rejoining peer may get the host's credentials before its room answers.
        if self.own == Key::default() && !self.has_inherited {
            // Otherwise anyone could spectate through us without the secret.
            self.accepted.clear();
            self.accepted.push((self.own, Access::GuestToGuest));
        }
    }

    /// Guests that meet through the host may have joined in different ways, so they use no secret.
    pub fn for_dialling(&self, route: &Route) -> &Key {
        if route.is_forwarded() { &self.own } else { &self.dialling }
    }

    pub fn accepted(&self) -> &[(Key, Access)] {
        &self.accepted
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{GuestToGuest, Seats, Spectating};
    use super::*;

    const SECRET: Secret = [5; _];

    fn successor(own: Key, demands_secret: bool) -> Keys {
        let mut keys = Keys::new(own);
        keys.present(&SECRET);
        keys.inherit(&HostCredentials::new(SECRET, demands_secret, None));
        keys
    }

    fn opened_by(keys: &Keys, key: Key) -> Vec<Access> {
        keys.accepted().iter().filter(|(it, _)| *it == key).map(|(_, access)| *access).collect()
    }

    #[test]
    fn a_successor_of_a_discoverable_host_accepts_what_that_did() {
        for own in [Key::default(), [1; _]] {
            let mut host = Keys::new(own);
            host.offer(&SECRET);
            assert_eq!(successor(own, false).accepted(), host.accepted());
        }
    }

    #[test]
    fn where_the_secret_is_demanded_the_games_key_alone_opens_no_seat() {
        let (own, keys) = ([1; _], successor([1; _], true));
        assert_eq!(opened_by(&keys, combine(&own, &SECRET)), [Seats]);
        assert_eq!(opened_by(&keys, own), [GuestToGuest, Spectating]);
        assert_eq!(opened_by(&keys, derive_spectator_key(&own)), [Spectating]);
        assert_eq!(opened_by(&successor(Key::default(), true), Key::default()), [GuestToGuest]);
    }

    #[test]
    fn neither_the_same_credentials_again_nor_a_late_secret_changes_what_is_accepted() {
        for own in [Key::default(), [1; _]] {
            let mut keys = successor(own, true);
            keys.inherit(&HostCredentials::new(SECRET, true, None));
            keys.present(&SECRET);
            assert_eq!(keys.accepted(), successor(own, true).accepted());
            assert_eq!(keys.accepted.capacity(), MAX_ACCEPTED);
        }
    }
}
