//! Which key a handshake is made with. It derives from the game's own key and, for whoever comes by a
//! room or an invite, from that secret too, so that neither alone opens the door.

use snow::params::HashChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};

use crate::config::Key;
use crate::wire::Route;
use crate::wire::room::Secret;

pub fn hash(label: &str, parts: &[&[u8]]) -> Key {
    let mut hash = DefaultResolver.resolve_hash(&HashChoice::Blake2s).expect("it is compiled in");
    let mut derived = Key::default();
    hash.input(label.as_bytes());
    parts.iter().for_each(|part| hash.input(part));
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

fn combine(key: &Key, secret: &Secret) -> Key {
    hash("framelock secret", &[key, secret])
}

#[derive(Clone, Copy)]
pub enum Opens {
    Seats,
    SpectatorsPlaces,
    /// Only for guests that the host introduces.
    Fellowship,
}

pub struct Keys {
    own: Key,
    dialling: Key,
    /// What callers may have, the likeliest first.
    accepted: Vec<(Key, Opens)>,
}

impl Keys {
    pub fn new(own: Key) -> Self {
        let accepted =
            vec![(own, Opens::Seats), (derive_spectator_key(&own), Opens::SpectatorsPlaces)];
        Self { own, dialling: own, accepted }
    }

    /// Callers may come with this secret, or with its spectators' form.
    pub fn offer(&mut self, secret: &Secret) {
        let spectators = derive_spectator_secret(secret);
        let offered = [
            (combine(&self.own, secret), Opens::Seats),
            // Where the game has no key, its spectators have none to derive theirs from.
            (combine(&self.own, &spectators), Opens::SpectatorsPlaces),
            (combine(&derive_spectator_key(&self.own), &spectators), Opens::SpectatorsPlaces),
        ];
        self.accepted.splice(..0, offered);
    }

    /// Callers must come with this secret.
    pub fn demand(&mut self, secret: &Secret) {
        self.accepted.clear();
        self.offer(secret);
    }

    /// We call the host with this secret.
    pub fn present(&mut self, secret: &Secret) {
        self.dialling = combine(&self.own, secret);
        if self.own == Key::default() {
            // Or anyone could watch through us a match that takes a secret to watch.
            self.accepted = vec![(self.own, Opens::Fellowship)];
        }
    }

    /// Guests that meet through the host may have come in by different doors, so they use no secret.
    pub fn for_dialling(&self, route: &Route) -> &Key {
        if route.is_forwarded() { &self.own } else { &self.dialling }
    }

    pub fn accepted(&self) -> &[(Key, Opens)] {
        &self.accepted
    }
}
