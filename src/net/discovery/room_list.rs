//! Asks each of a game's servers for its listed rooms, a page at a time.

use std::net::SocketAddr;

use super::PollRate;
use super::room::{HostInfo, Room, RoomEvent, RoomFailure, RoomPurpose};
use super::server_list::ServerList;
use super::system::{LookupTarget, SystemAnswer};
use crate::common::entropy::Entropy;
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::room::{ListQuery, MAX_SIZE, Page, RoomPacket, RoomReply};
use crate::net::endpoint::DatagramQueue;

/// Once one server has answered, one that is down holds the list up for only this long.
const PATIENCE: Micros = Micros::from_ms(3000);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// The page that starts here has been asked for.
    Asking(u64),
    /// The next page starts here, and is not wanted yet.
    Paused(u64),
    Done,
}

struct Source {
    room: Room,
    progress: Progress,
}

/// A page, and who has sent it how quickly.
pub struct Answer<'a> {
    pub server: usize,
    pub round_trip: Micros,
    pub page: Page<'a>,
}

pub struct RoomList {
    query: ListQuery,
    /// In the config's order. `None` for a server that has failed.
    sources: Vec<Option<Source>>,
    has_answer: bool,
    best_failure: Option<RoomFailure>,
}

impl RoomList {
    pub fn new(
        now: Time,
        query: ListQuery,
        servers: &ServerList,
        timeout: Micros,
        entropy: &mut Entropy,
    ) -> Self {
        let mut sources = Vec::new();
        for server in 0..servers.servers.len() {
            let mut room = Room::new(now, RoomPurpose::List(query), servers, timeout, entropy);
            room.keep_only(server);
            sources.push(Some(Source { room, progress: Progress::Asking(0) }));
        }
        Self { query, sources, has_answer: false, best_failure: None }
    }

    /// Whether every server has sent its last page, or has failed.
    pub fn is_complete(&self) -> bool {
        self.sources.iter().flatten().all(|source| source.progress == Progress::Done)
    }

    /// Why no server has answered, once none will.
    pub fn failure(&self) -> Option<RoomFailure> {
        self.best_failure.filter(|_| !self.has_answer && self.is_complete())
    }

    /// Gives up the connection to a server, for another purpose.
    pub fn take_room(&mut self, server: usize) -> Option<Room> {
        self.sources[server].take().map(|source| source.room)
    }

    pub fn handle_answer(&mut self, answer: &SystemAnswer) {
        for Source { room, .. } in self.sources.iter_mut().flatten() {
            match answer {
                SystemAnswer::TcpWorks => room.handle_tcp_works(),
                SystemAnswer::Addresses(LookupTarget::Server(server), addresses) => {
                    room.handle_addresses(*server, addresses);
                }
                _ => {}
            }
        }
    }

    /// Returns a page that is new.
    pub fn handle_packet<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &RoomPacket<'_>,
        buffer: &'a mut [u8; MAX_SIZE],
    ) -> Option<Answer<'a>> {
        let is_for =
            |it: &Option<Source>| it.as_ref().is_some_and(|it| it.room.is_for(from, packet));
        let server = self.sources.iter().position(is_for)?;
        let source = self.sources[server].as_mut()?;
        let RoomReply::Page(page) = source.room.handle_packet(now, from, packet, buffer)? else {
            return None;
        };
        if source.progress != Progress::Asking(page.start) {
            return None;
        }
        source.progress = page.next.map_or(Progress::Done, Progress::Paused);
        if !std::mem::replace(&mut self.has_answer, true) {
            for Source { room, .. } in self.sources.iter_mut().flatten() {
                room.give_up_by(now + PATIENCE);
            }
        }
        let round_trip = Micros((now.0 as u32).wrapping_sub(page.asked_at).into());
        Some(Answer { server, round_trip, page })
    }

    /// Asks for further pages only while it `wants_more`. Returns an address to try by TCP.
    pub fn run_timers(
        &mut self,
        now: Time,
        wants_more: bool,
        udp_works: bool,
        outbox: &mut DatagramQueue,
    ) -> Option<SocketAddr> {
        for slot in &mut self.sources {
            let Some(Source { room, progress }) = slot else { continue };
            match *progress {
                Progress::Paused(start) if wants_more => {
                    *progress = Progress::Asking(start);
                    room.ask(now, RoomPurpose::List(ListQuery { start, ..self.query }), PATIENCE);
                }
                Progress::Asking(_) => {}
                Progress::Paused(_) | Progress::Done => continue,
            }
            let (candidates, host) = (CandidateList::default(), HostInfo::default());
            match room.run_timers(now, PollRate::Fast, udp_works, &candidates, &host, outbox) {
                Some(RoomEvent::TryTcp(address)) => return Some(address),
                Some(RoomEvent::Failed(failure)) => {
                    self.best_failure = self.best_failure.max(Some(failure));
                    *slot = None;
                }
                Some(RoomEvent::ServerLost) | None => {}
            }
        }
        None
    }
}
