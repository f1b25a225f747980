//! What a host shows to those who search: in answer to their queries, and through its room.

use std::net::SocketAddr;

use crate::common::units::Time;
use crate::format::wire::notice::Notice;
use crate::format::wire::packet::{PROTOCOL_VERSION, Packet, Preamble};
use crate::format::wire::room::MAX_NOTICE_SIZE;
use crate::format::wire::{Route, Writer};
use crate::net::endpoint::DatagramQueue;

pub struct Signboard {
    description: String,
    discoverable: bool,
}

impl Signboard {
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

    /// The session's notice, with the game's description in it.
    pub fn write<'a>(&self, notice: Notice<'_>, buffer: &'a mut [u8; MAX_NOTICE_SIZE]) -> &'a [u8] {
        Notice { description: &self.description, ..notice }.write(buffer)
    }

    pub fn answers(&self, query: Preamble) -> bool {
        self.discoverable && query.version == PROTOCOL_VERSION
    }

    /// The answer is no longer than the query, whose sender may be forged.
    pub fn answer(
        &self,
        now: Time,
        from: SocketAddr,
        query: Preamble,
        notice: Notice<'_>,
        outbox: &mut DatagramQueue,
    ) {
        let mut answer = [0; Packet::QUERY_SIZE];
        let mut out = Writer::new(&mut answer);
        Packet::Notice { preamble: query, notice: self.write(notice, &mut [0; _]) }.write(&mut out);
        outbox.push(now, Route::Udp(from), out.finish());
    }
}
