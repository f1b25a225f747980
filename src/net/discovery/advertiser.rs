//! Builds the advertisement that a host gives to searches, directly and through its room.

use std::net::SocketAddr;

use crate::common::units::Time;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::packet::{PROTOCOL_VERSION, Packet, Preamble};
use crate::format::wire::room::MAX_ADVERTISEMENT_SIZE;
use crate::format::wire::{Route, Writer};
use crate::net::endpoint::DatagramQueue;

pub struct Advertiser {
    description: String,
    discoverable: bool,
}

impl Advertiser {
    pub fn new(discoverable: bool) -> Self {
        Self { description: String::new(), discoverable }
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
