//! Runs a session's searches, one at a time, and keeps the results of the last.

use std::net::SocketAddr;

use super::PollRate;
use super::room::{Room, RoomEvent, RoomPurpose};
use super::search::{Found, Search, SearchScope};
use super::server_list::Server;
use super::system::{LookupTarget, SystemAnswer, SystemRequest};
use crate::api::config::Config;
use crate::api::event::EndReason;
use crate::common::entropy::Entropy;
use crate::common::units::{Micros, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::room::{Code, RoomPacket, RoomReply};
use crate::net::endpoint::DatagramQueue;

/// Where to look for games.
#[derive(Clone, Copy)]
pub enum SearchTarget<'a> {
    /// By broadcast to this port.
    Lan(u16),
    /// At this `host:port`.
    Address(&'a str),
    Room(Code),
}

pub enum SearchEvent {
    Failed(EndReason),
    TryTcp(SocketAddr),
}

#[derive(Default)]
pub struct Searcher {
    search: Option<Search>,
    /// Counts the searches, so that addresses which were looked up for an earlier one go unused.
    number: u32,
    /// The room that the search looks into, for as long as it is on.
    room: Option<Room>,
    failure: Option<EndReason>,
}

impl Searcher {
    /// Replaces the last search. Returns the request for the addresses to query, or `None` for a
    /// room, which needs the addresses of the `servers`.
    #[must_use]
    pub fn start(
        &mut self,
        now: Time,
        target: SearchTarget<'_>,
        servers: &[Server],
        timeout: Micros,
        entropy: &mut Entropy,
    ) -> Option<SystemRequest> {
        *self = Self { number: self.number.wrapping_add(1), ..Self::default() };
        let lookup = LookupTarget::Search(self.number);
        let (scope, request) = match target {
            SearchTarget::Lan(port) => {
                (SearchScope::Lan, Some(SystemRequest::LanAddresses(lookup, port)))
            }
            SearchTarget::Address(name) => {
                (SearchScope::Address, Some(SystemRequest::Lookup(lookup, name.to_owned())))
            }
            SearchTarget::Room(code) => {
                self.room =
                    Some(Room::new(now, RoomPurpose::Look(code), servers, timeout, entropy));
                (SearchScope::Room, None)
            }
        };
        self.search = Some(Search::new(now, scope, timeout, entropy.u64()));
        request
    }

    /// Looking into a room makes nobody its member, so the server is owed no goodbye.
    pub fn stop(&mut self) {
        if let Some(search) = &mut self.search {
            search.stop();
        }
        self.room = None;
    }

    pub fn is_on(&self) -> bool {
        self.search.as_ref().is_some_and(Search::is_on)
    }

    /// `None` before the first search.
    pub fn found(&self, index: usize) -> Option<Found> {
        self.search.as_ref().map(|search| search.found(index))
    }

    pub fn handle_answer(&mut self, answer: &SystemAnswer) {
        match (answer, &mut self.search, &mut self.room) {
            (SystemAnswer::TcpWorks, _, Some(room)) => room.handle_tcp_works(),
            (SystemAnswer::Addresses(LookupTarget::Server(server), addresses), _, Some(room)) => {
                room.handle_addresses(*server, addresses);
            }
            (SystemAnswer::Addresses(LookupTarget::Search(number), addresses), Some(search), _)
                if *number == self.number =>
            {
                if let Some(why) = search.handle_addresses(addresses.clone()) {
                    self.fail(why);
                }
            }
            _ => {}
        }
    }

    /// A host has answered the query of this token.
    pub fn handle_advertisement(
        &mut self,
        now: Time,
        from: SocketAddr,
        token: u64,
        advertisement: &[u8],
        config: &Config,
    ) {
        if let (Some(search), Ok(advertisement)) =
            (&mut self.search, Advertisement::read(advertisement))
        {
            search.handle_answer(now, from, token, &advertisement, config);
        }
    }

    /// False unless a room is being looked into.
    pub fn handle_room_packet(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &RoomPacket<'_>,
        config: &Config,
    ) -> bool {
        let (Some(search), Some(room)) = (&mut self.search, &mut self.room) else { return false };
        if let Some(RoomReply::Listed { advertisement }) =
            room.handle_packet(now, from, packet, &mut [0; _])
        {
            if let Ok(advertisement) = Advertisement::read(advertisement) {
                search.list(None, Micros::ZERO, &advertisement, config);
            }
            // Only a host of another version has an advertisement that cannot be listed.
            match search.found(0) {
                Found::Here(_) => self.stop(),
                Found::NotReady | Found::Empty => self.fail(EndReason::Refused),
            }
        }
        true
    }

    /// `udp_works` says that a STUN server has answered.
    pub fn run_timers(
        &mut self,
        now: Time,
        udp_works: bool,
        outbox: &mut DatagramQueue,
    ) -> Option<SearchEvent> {
        if let Some(why) = self.search.as_mut()?.run_timers(now, outbox) {
            self.fail(why);
        }
        if let Some(room) = &mut self.room {
            match room.run_timers(
                now,
                PollRate::Idle,
                udp_works,
                &CandidateList::default(),
                &[],
                outbox,
            ) {
                Some(RoomEvent::TryTcp(address)) => {
                    return Some(SearchEvent::TryTcp(address));
                }
                Some(RoomEvent::Failed(failure)) => self.fail(failure.reason()),
                Some(RoomEvent::ServerLost) | None => {}
            }
        }
        self.failure.take().map(SearchEvent::Failed)
    }

    fn fail(&mut self, why: EndReason) {
        self.stop();
        self.failure = Some(why);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_lookup_ends_only_the_search_that_asked_for_it() {
        let mut searcher = Searcher::default();
        let mut entropy = Entropy::new([1; 32]);
        let lookups = ["a.example:1", "b.example:1"].map(|name| {
            let target = SearchTarget::Address(name);
            match searcher.start(Time(0), target, &[], Micros::from_ms(5000), &mut entropy) {
                Some(SystemRequest::Lookup(lookup, _)) => lookup,
                other => panic!("{other:?}"),
            }
        });
        let found = lookups.map(|lookup| {
            searcher.handle_answer(&SystemAnswer::Addresses(lookup, Vec::new()));
            searcher.found(0)
        });
        assert_eq!(found, [Some(Found::NotReady), Some(Found::Empty)]);
    }
}
