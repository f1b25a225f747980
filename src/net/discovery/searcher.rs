//! Runs a session's searches, one at a time, and keeps the results of the last.

use std::net::SocketAddr;

use super::PollRate;
use super::room::{self, Room};
use super::search::{Found, Search};
use super::system::{LookupTarget, SystemAnswer};
use crate::api::config::Config;
use crate::api::event::EndReason;
use crate::common::units::{Micros, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::room::{Packet, Reply};
use crate::net::endpoint::DatagramQueue;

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
    /// In place of the last search. Returns the name under which to ask for its addresses.
    pub fn begin(&mut self, search: Search, room: Option<Room>) -> LookupTarget {
        *self =
            Self { search: Some(search), number: self.number.wrapping_add(1), room, failure: None };
        LookupTarget::Search(self.number)
    }

    /// Looking into a room makes nobody its member, so the server is owed no goodbye.
    pub fn stop(&mut self) {
        self.search.iter_mut().for_each(Search::stop);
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
        packet: &Packet<'_>,
        config: &Config,
    ) -> bool {
        let (Some(search), Some(room)) = (&mut self.search, &mut self.room) else { return false };
        if let Some(Reply::Listed { advertisement }) =
            room.handle_packet(now, from, packet, &mut [0; _])
        {
            if let Ok(advertisement) = Advertisement::read(advertisement) {
                search.list(None, Micros::ZERO, &advertisement, config);
            }
            // Only a host of another version has a notice that cannot be listed.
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
                (PollRate::Idle, udp_works),
                (&CandidateList::default(), &[]),
                outbox,
            ) {
                Some(room::RoomEvent::TryTcp(address)) => {
                    return Some(SearchEvent::TryTcp(address));
                }
                Some(room::RoomEvent::Failed(failure)) => self.fail(failure.reason()),
                Some(room::RoomEvent::ServerLost) | None => {}
            }
        }
        self.failure.take().map(SearchEvent::Failed)
    }

    fn fail(&mut self, why: EndReason) {
        self.stop();
        self.failure = Some(why);
    }
}
