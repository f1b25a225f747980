//! One search for games: its queries and its results.

use std::net::SocketAddr;
use std::time::Duration;

use super::RETRY_GAP;
use crate::api::config::{Config, DelayMode, Topology};
use crate::api::event::EndReason;
use crate::api::rules::Rules;
use crate::common::units::{Micros, TickRate, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::handshake::SharedSettings;
use crate::format::wire::packet::{Packet, Preamble};
use crate::format::wire::room::Code;
use crate::format::wire::{Route, Writer};
use crate::net::endpoint::DatagramQueue;

const MAX_LISTINGS: usize = 64;
const MAX_LISTED_ROOMS: usize = 20_000;
/// Broadcasts are often lost over Wi-Fi, so there are several.
const LAN_TIME: Micros = Micros::from_ms(1200);
const MAX_ROUNDS: u32 = 40;

/// A game that [`Session::search`](crate::Session::search) has found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// Where to join it. `None` for a room, which is joined by its code.
    pub address: Option<SocketAddr>,
    /// The code to join a listed room by. `None` for any other search.
    pub code: Option<String>,
    /// What its host has given to [`Session::set_description`](crate::Session::set_description).
    pub description: String,
    /// Whether this session could join it: it has the same `game_id`, `input_size` and `topology`, and no
    /// rule that this one lacks.
    pub compatible: bool,
    /// Its seats, taken or not.
    pub player_count: u32,
    /// Its frames per second.
    pub tick_rate: TickRate,
    /// How it chooses the delay.
    pub delay_mode: DelayMode,
    /// How its machines are connected.
    pub topology: Topology,
    /// The seats that a caller could take now: none during a match, unless its host has
    /// `allow_late_join`.
    pub free_seats: u32,
    /// How many more spectators its host would serve.
    pub spectator_places: u32,
    /// Whether a match is on.
    pub under_way: bool,
    /// Whether its host has a `key`.
    pub needs_key: bool,
    /// The time that its answer took, or for a listed room its server's. Zero for a search of a code.
    pub round_trip: Duration,
}

/// One entry of a search's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    /// The search goes on, and may yet find that many.
    NotReady,
    /// The search is over, and has found fewer.
    Empty,
    /// It stays as it is until the next search.
    Here(Listing),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchScope {
    Lan,
    Address,
    Room,
    /// The listed rooms.
    Servers,
}

/// Where an advertisement is from.
#[derive(Clone, Copy)]
pub enum Origin {
    Address(SocketAddr),
    /// The room whose code was searched.
    Room,
    Listed(Code),
}

pub struct Search {
    scope: SearchScope,
    /// A query's token is this plus its round, so that its answer can be timed.
    first_token: u64,
    targets: Vec<SocketAddr>,
    /// When each round of queries was sent.
    rounds: Vec<Time>,
    /// `None` once it is over.
    ends_at: Option<Time>,
    /// The results, each with its host's token or its code.
    listings: Vec<(u64, Listing)>,
}

impl Search {
    pub fn new(now: Time, scope: SearchScope, timeout: Micros, first_token: u64) -> Self {
        let length = match scope {
            SearchScope::Lan => LAN_TIME,
            SearchScope::Address => timeout.min(RETRY_GAP * MAX_ROUNDS.into()),
            SearchScope::Room | SearchScope::Servers => Micros::FOREVER,
        };
        let (targets, rounds, listings) = (Vec::new(), Vec::new(), Vec::new());
        Self { scope, first_token, targets, rounds, ends_at: Some(now + length), listings }
    }

    pub fn is_on(&self) -> bool {
        self.ends_at.is_some()
    }

    pub fn stop(&mut self) {
        self.ends_at = None;
    }

    pub fn count(&self) -> usize {
        self.listings.len()
    }

    pub fn found(&self, index: usize) -> Found {
        match self.listings.get(index) {
            Some((_, listing)) => Found::Here(listing.clone()),
            None if self.is_on() => Found::NotReady,
            None => Found::Empty,
        }
    }

    /// Returns why the search has failed, if it has.
    pub fn handle_addresses(&mut self, targets: Vec<SocketAddr>) -> Option<EndReason> {
        self.targets = targets;
        let is_unknown_host = self.targets.is_empty() && self.scope == SearchScope::Address;
        self.ends_at.take_if(|_| is_unknown_host).map(|_| EndReason::UnknownHost)
    }

    pub fn handle_answer(
        &mut self,
        now: Time,
        from: SocketAddr,
        token: u64,
        advertisement: &Advertisement<'_>,
        ours: &Config,
    ) {
        let round = usize::try_from(token.wrapping_sub(self.first_token)).ok();
        let Some(asked_at) = round.and_then(|round| self.rounds.get(round)) else { return };
        // A LAN may have other games than ours on it.
        if self.scope != SearchScope::Lan
            || SharedSettings::of(ours).is_same_game(&advertisement.terms)
        {
            self.list(Origin::Address(from), now - *asked_at, advertisement, ours);
        }
    }

    pub fn list(
        &mut self,
        origin: Origin,
        round_trip: Micros,
        advertisement: &Advertisement<'_>,
        ours: &Config,
    ) {
        let (id, address, code) = match origin {
            Origin::Address(address) => (advertisement.token, Some(address), None),
            Origin::Room => (advertisement.token, None, None),
            Origin::Listed(code) => {
                (code.0.iter().fold(0, |id, byte| id << 8 | u64::from(*byte)), None, Some(code))
            }
        };
        // Our other settings may be refused in its topology, which is no reason to hide it.
        let plain = Config { delay_mode: ours.delay_mode, ..Config::new(0, 0) };
        let Some(theirs) = advertisement.terms.applied_to(&plain) else { return };
        if !self.is_on() || self.listings.iter().any(|(known, _)| *known == id) {
            return;
        }
        let listing = Listing {
            address,
            code: code.map(|code| code.to_string()),
            description: advertisement.description.to_owned(),
            compatible: SharedSettings::of(ours).can_follow(&advertisement.terms)
                && advertisement.rules.check_asked_for(Rules::of(ours)).is_ok(),
            topology: theirs.topology,
            player_count: theirs.player_count,
            tick_rate: theirs.tick_rate,
            delay_mode: theirs.delay_mode,
            free_seats: advertisement.free_seats.into(),
            spectator_places: advertisement.spectator_places.into(),
            under_way: advertisement.under_way,
            needs_key: advertisement.needs_key,
            round_trip: round_trip.into(),
        };
        self.listings.push((id, listing));
        let most = match self.scope {
            SearchScope::Lan => MAX_LISTINGS,
            SearchScope::Address | SearchScope::Room => 1,
            SearchScope::Servers => MAX_LISTED_ROOMS,
        };
        if self.listings.len() == most {
            self.stop();
        }
    }

    /// Returns why the search has failed, if it just has.
    pub fn run_timers(&mut self, now: Time, outbox: &mut DatagramQueue) -> Option<EndReason> {
        if now >= self.ends_at? {
            self.stop();
            return (self.scope == SearchScope::Address).then_some(EndReason::NoAnswer);
        }
        if !self.targets.is_empty() && self.rounds.last().is_none_or(|at| now - *at >= RETRY_GAP) {
            let preamble = Preamble::ours(self.first_token.wrapping_add(self.rounds.len() as u64));
            let mut query = [0; Packet::QUERY_SIZE];
            Packet::Query { preamble }.write(&mut Writer::new(&mut query));
            for target in &self.targets {
                outbox.push(now, Route::Udp(*target), &query);
            }
            self.rounds.push(now);
        }
        None
    }
}
