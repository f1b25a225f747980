//! Quick play: chooses a server, and moves on when a room does not let us in.
//!
//! A server decides in one step whether a caller joins a room or opens one, so two who ask the same server
//! at once end up together. What is left to do here is to have them ask the same one.

use std::net::SocketAddr;

use super::room::{Room, RoomFailure};
use super::room_list::RoomList;
use super::server_list::ServerList;
use super::system::SystemAnswer;
use crate::common::entropy::Entropy;
use crate::common::units::{Micros, Time};
use crate::format::wire::room::{
    Code, ListQuery, ListingKey, QuickPlay, RoomPacket, ServerKey, Vacancy,
};
use crate::net::endpoint::DatagramQueue;

/// How much longer than the first server the others have to answer. An answer takes three round trips.
const ANSWER_WINDOW: Micros = Micros::from_ms(600);
/// Servers whose round trips are this close to the nearest count as equally near.
const SAME_REGION: Micros = Micros::from_ms(60);
/// A host that is there answers within two round trips. One that has crashed is listed for a while yet.
const HOST_TIMEOUT: Micros = Micros::from_ms(2000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ServerOption {
    server: usize,
    key: Option<ServerKey>,
    round_trip: Micros,
    has_vacancy: bool,
}

/// The nearest server that has a vacancy. Without one, the lowest key among the nearest servers, which
/// players of one region agree on however their round trips vary.
fn best(options: &[ServerOption]) -> Option<usize> {
    let nearest = options.iter().map(|it| it.round_trip).min()?;
    let all = options.iter().enumerate();
    let vacant = all.clone().filter(|(_, it)| it.has_vacancy).min_by_key(|(_, it)| it.round_trip);
    let near = all.filter(|(_, it)| it.round_trip - nearest <= SAME_REGION);
    vacant.or_else(|| near.min_by_key(|(_, it)| it.key)).map(|(at, _)| at)
}

pub enum QuickPlayStep {
    /// Ask on this new connection, or else again on the last.
    Ask(Option<Box<Room>>, QuickPlay),
    TryTcp(SocketAddr),
    Fail(RoomFailure),
}

pub struct QuickPlayer {
    request: QuickPlay,
    /// Asks every server whether it has a vacancy. With only one there is no need.
    survey: RoomList,
    keys: Vec<Option<ServerKey>>,
    /// The servers that have yet to be tried.
    options: Vec<ServerOption>,
    survey_ends: Time,
    /// The room whose host we call, and when to give up on it.
    calling: Option<(Code, Time)>,
    best_failure: Option<RoomFailure>,
}

impl QuickPlayer {
    pub fn new(
        now: Time,
        ListingKey { game, pool, .. }: ListingKey,
        seats: u8,
        servers: &ServerList,
        timeout: Micros,
        entropy: &mut Entropy,
    ) -> Self {
        let query =
            ListQuery { game, vacancy: Some(Vacancy { pool, seats }), ..Default::default() };
        let mut quick_player = Self {
            request: QuickPlay { seats, tried: [None; _] },
            survey: RoomList::new(now, query, servers, timeout, entropy),
            keys: servers.servers.iter().map(|server| server.key).collect(),
            options: Vec::new(),
            survey_ends: Time::NEVER,
            calling: None,
            best_failure: None,
        };
        if servers.servers.len() == 1 {
            quick_player.add_option(0, Micros::ZERO, false);
            quick_player.survey_ends = now;
        }
        quick_player
    }

    pub fn handle_answer(&mut self, answer: &SystemAnswer) {
        self.survey.handle_answer(answer);
    }

    pub fn handle_packet(&mut self, now: Time, from: SocketAddr, packet: &RoomPacket<'_>) {
        if let Some(answer) = self.survey.handle_packet(now, from, packet, &mut [0; _]) {
            self.add_option(answer.server, answer.round_trip, !answer.page.rooms.is_empty());
            self.survey_ends = self.survey_ends.min(now + ANSWER_WINDOW);
        }
    }

    /// The server has put us in another player's room.
    pub fn handle_entered(&mut self, now: Time, code: Code) {
        self.calling = Some((code, now + HOST_TIMEOUT));
    }

    pub fn give_up_on_room(&mut self, now: Time) {
        self.calling = self.calling.map(|(code, _)| (code, now));
    }

    /// The server that we have asked is down, or refuses.
    pub fn handle_failure(&mut self, failure: RoomFailure) {
        self.best_failure = self.best_failure.max(Some(failure));
        self.calling = None;
    }

    /// `has_server` says that the last connection which this gave is still in use.
    pub fn poll(
        &mut self,
        now: Time,
        has_server: bool,
        udp_works: bool,
        outbox: &mut DatagramQueue,
    ) -> Option<QuickPlayStep> {
        if has_server {
            let (code, _) = self.calling.take_if(|(_, until)| now >= *until)?;
            *self.request.tried.iter_mut().find(|it| it.is_none())? = Some(code);
            return Some(QuickPlayStep::Ask(None, self.request));
        } else if now < self.survey_ends && !self.survey.is_complete() {
            return self
                .survey
                .run_timers(now, false, udp_works, outbox)
                .map(QuickPlayStep::TryTcp);
        }
        let chosen = best(&self.options).map(|at| self.options.swap_remove(at).server);
        Some(match chosen.and_then(|server| self.survey.take_room(server)) {
            Some(room) => QuickPlayStep::Ask(Some(Box::new(room)), self.request),
            None => {
                let failure = self.best_failure.or(self.survey.failure());
                QuickPlayStep::Fail(failure.unwrap_or(RoomFailure::Silent))
            }
        })
    }

    fn add_option(&mut self, server: usize, round_trip: Micros, has_vacancy: bool) {
        self.options.push(ServerOption { server, key: self.keys[server], round_trip, has_vacancy });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys rise with the index.
    fn choice(servers: &[(i64, bool)]) -> Option<usize> {
        let option = |(server, &(ms, has_vacancy)): (usize, &(i64, bool))| {
            let key = Some([server as u8; _]);
            ServerOption { server, key, round_trip: Micros::from_ms(ms), has_vacancy }
        };
        best(&servers.iter().enumerate().map(option).collect::<Vec<_>>())
    }

    #[test]
    fn players_of_one_region_choose_the_same_server_unless_another_has_a_vacancy() {
        assert_eq!(choice(&[(200, false), (30, false), (20, false)]), Some(1));
        assert_eq!(choice(&[(200, false), (20, false), (70, false)]), Some(1));
        assert_eq!(choice(&[(200, true), (20, false), (70, true)]), Some(2));
        assert_eq!(choice(&[]), None);
    }
}
