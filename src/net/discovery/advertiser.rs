//! Builds the advertisement that a host gives to searches, directly and through its room.

use std::net::SocketAddr;

use crate::api::config::Config;
use crate::api::rules::Rule;
use crate::common::hash::fnv_1a;
use crate::common::units::Time;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::packet::{PROTOCOL_VERSION, Packet, Preamble};
use crate::format::wire::room::{ListingKey, MAX_ADVERTISEMENT_SIZE};
use crate::format::wire::{Route, Writer};
use crate::net::endpoint::DatagramQueue;
use crate::net::endpoint::keys;

pub struct Advertiser {
    description: String,
    discoverable: bool,
    /// Stands for the game's key in the pool of a listed room, without giving it away.
    key_hash: [u8; 32],
}

/// What a server files a game's rooms under. Peers of another protocol could not join them.
pub fn listed_game(game_id_hash: u64) -> u64 {
    fnv_1a(game_id_hash, &PROTOCOL_VERSION.to_le_bytes())
}

impl Advertiser {
    pub fn new(config: &Config) -> Self {
        let key_hash = keys::hash("framelock pool", &[&config.key.unwrap_or_default()]);
        Self { description: String::new(), discoverable: config.discoverable, key_hash }
    }

    pub fn listing_key(&self, advertisement: &Advertisement<'_>) -> ListingKey {
        let Advertisement { terms, rules, free_seats, under_way, .. } = *advertisement;
        let game = listed_game(terms.game());
        let shared = terms.0.into_iter().chain([rules.without(Rule::Bans).0.into()]);
        let pool = shared
            .fold(fnv_1a(game, &self.key_hash), |hash, term| fnv_1a(hash, &term.to_le_bytes()));
        ListingKey { game, pool, free_seats, under_way }
    }

    pub fn set_description(&mut self, text: &str) {
        text.clone_into(&mut self.description);
    }

    pub fn is_discoverable(&self) -> bool {
        self.discoverable
    }

    /// No query is answered from now on.
    pub fn hide(&mut self) {
        self.discoverable = false;
    }

    /// The session's advertisement, with the game's description in it.
    pub fn write<'a>(
        &self,
        advertisement: Advertisement<'_>,
        buffer: &'a mut [u8; MAX_ADVERTISEMENT_SIZE],
    ) -> &'a [u8] {
        Advertisement { description: &self.description, ..advertisement }.write(buffer)
    }

    pub fn answers(&self, query: Preamble) -> bool {
        self.discoverable && query.version == PROTOCOL_VERSION
    }

    /// The answer is no longer than the query, so a forged sender address amplifies nothing.
    pub fn answer(
        &self,
        now: Time,
        from: SocketAddr,
        query: Preamble,
        advertisement: Advertisement<'_>,
        outbox: &mut DatagramQueue,
    ) {
        let mut answer = [0; Packet::QUERY_SIZE];
        let mut out = Writer::new(&mut answer);
        Packet::Advertisement {
            preamble: query,
            advertisement: self.write(advertisement, &mut [0; _]),
        }
        .write(&mut out);
        outbox.push(now, Route::Udp(from), out.finish());
    }
}
