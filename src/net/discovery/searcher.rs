//! Runs a session's searches, one at a time, and keeps the results of the last.

use std::net::SocketAddr;

use super::PollRate;
use super::advertiser::listed_game;
use super::room::{HostInfo, Room, RoomEvent, RoomPurpose};
use super::room_list::RoomList;
use super::search::{Found, Origin, Search, SearchScope};
use super::server_list::ServerList;
use super::system::{LookupTarget, SystemAnswer, SystemRequest};
use crate::api::config::Config;
use crate::api::event::EndReason;
use crate::common::entropy::Entropy;
use crate::common::units::{Micros, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::room::{Code, ListQuery, RoomPacket, RoomReply};
use crate::net::endpoint::DatagramQueue;

/// Pages are fetched until there are this many rooms beyond the last that the game has asked for.
const READ_AHEAD: usize = 32;

/// Where to look for games.
#[derive(Clone, Copy)]
pub enum SearchTarget<'a> {
    /// By broadcast to this port.
    Lan(u16),
    /// At this `host:port`.
    Address(&'a str),
    Room(Code),
    /// The listed rooms of the game whose id has this hash.
    Servers(u64),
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
    /// The servers that it asks for their listed rooms, and the highest index that the game has asked for.
    room_list: Option<RoomList>,
    wanted: usize,
    failure: Option<EndReason>,
}

impl Searcher {
    /// Replaces the last search. Returns the request for the addresses to query, or `None` if it
    /// needs those of the `servers`.
    #[must_use]
    pub fn start(
        &mut self,
        now: Time,
        target: SearchTarget<'_>,
        servers: &ServerList,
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
            SearchTarget::Servers(game) => {
                let query = ListQuery { game: listed_game(game), ..ListQuery::default() };
                self.room_list = Some(RoomList::new(now, query, servers, timeout, entropy));
                (SearchScope::Servers, None)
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
        self.room_list = None;
    }

    pub fn is_on(&self) -> bool {
        self.search.as_ref().is_some_and(Search::is_on)
    }

    /// `None` before the first search.
    pub fn found(&mut self, index: usize) -> Option<Found> {
        self.wanted = self.wanted.max(index);
        self.search.as_ref().map(|search| search.found(index))
    }

    pub fn handle_answer(&mut self, answer: &SystemAnswer) {
        if let Some(room_list) = &mut self.room_list {
            room_list.handle_answer(answer);
        }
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

    /// False unless the search asks a server.
    pub fn handle_room_packet(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &RoomPacket<'_>,
        config: &Config,
    ) -> bool {
        let Some(search) = &mut self.search else { return false };
        if let Some(room_list) = &mut self.room_list {
            let buffer = &mut [0; _];
            let Some(answer) = room_list.handle_packet(now, from, packet, buffer) else {
                return true;
            };
            for room in answer.page.rooms() {
                if let Ok(advertisement) = Advertisement::read(room.advertisement) {
                    search.list(
                        Origin::Listed(room.code),
                        answer.round_trip,
                        &advertisement,
                        config,
                    );
                }
            }
            return true;
        }
        let Some(room) = &mut self.room else { return false };
        if let Some(RoomReply::Advertisement(advertisement)) =
            room.handle_packet(now, from, packet, &mut [0; _])
        {
            if let Ok(advertisement) = Advertisement::read(advertisement) {
                search.list(Origin::Room, Micros::ZERO, &advertisement, config);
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
        if let (Some(room_list), Some(search)) = (&mut self.room_list, &self.search) {
            let wants_more = search.count() < self.wanted.saturating_add(READ_AHEAD);
            if let Some(address) = room_list.run_timers(now, wants_more, udp_works, outbox) {
                return Some(SearchEvent::TryTcp(address));
            } else if let Some(failure) = room_list.failure() {
                self.fail(failure.reason());
            } else if room_list.is_complete() || !search.is_on() {
                self.stop();
            }
        }
        if let Some(room) = &mut self.room {
            match room.run_timers(
                now,
                PollRate::Idle,
                udp_works,
                &CandidateList::default(),
                &HostInfo::default(),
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
            match searcher.start(
                Time(0),
                target,
                &ServerList::default(),
                Micros::from_ms(5000),
                &mut entropy,
            ) {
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
