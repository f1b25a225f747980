//! For seeds that use UDP: puts games behind NATs, and connects them by a room code, the list of rooms,
//! quick play or invites.

use std::collections::BTreeMap;

use fastrand::Rng;
use framelock::{Config, Found, Session, Topology};

use crate::internet::{HomeNetwork, Nat};
use crate::{Match, ms, secs};

#[derive(Clone, Copy, PartialEq, Eq)]
enum JoinMethod {
    Room,
    Invites,
}

pub(super) struct Signalling {
    method: JoinMethod,
    /// Whether some games start with no UDP. Under heavy loss TCP stalls for longer than the timeout, so
    /// nobody is then promised to survive.
    pub may_lack_udp: bool,
    /// The latest host's index.
    host: usize,
    /// The games that have asked for quick play. Each may have opened a room of its own.
    pub quick_players: Vec<usize>,
    /// The code or invite that each spectator was given.
    pub watched: BTreeMap<usize, String>,
}

impl Signalling {
    pub fn new(rng: &mut Rng, world: &mut Match, shared: &mut Config) -> Self {
        shared.transport = framelock::Transport::Udp;
        shared.server_address = world.internet.add_server();
        let twelfth = rng.u8(..12);
        let by_invites = twelfth < 4 && shared.topology != Topology::Server;
        if !by_invites && rng.bool() {
            shared.list_room = true;
            shared.game_id = "faults".into();
        }
        let method = if by_invites { JoinMethod::Invites } else { JoinMethod::Room };
        Self {
            method,
            may_lack_udp: twelfth >= 9,
            host: 0,
            quick_players: Vec::new(),
            watched: BTreeMap::new(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.method == JoinMethod::Room
    }

    /// Puts the next game in a new home, or occasionally in another game's. Some homes block UDP, and some
    /// games run in a browser.
    pub fn place_next_game(&self, rng: &mut Rng, world: &mut Match) {
        let game = world.games.len();
        // Without a relay, only some routers let each other through.
        let kinds = if self.method == JoinMethod::Room { &Nat::ALL[..] } else { &Nat::ALL[..4] };
        let sixteenth = rng.u8(..16);
        let network = HomeNetwork {
            ipv4: Some(kinds[rng.usize(..kinds.len())]),
            ipv6: sixteenth < 4,
            blocks_udp: self.may_lack_udp && (6..12).contains(&sixteenth),
        };
        if self.may_lack_udp && sixteenth >= 10 {
            world.internet.browsers.insert(game);
        }
        let shared = world.internet.home_of(rng.usize(..=game)).filter(|_| rng.u8(..6) == 0);
        let home = shared.unwrap_or_else(|| world.internet.add_home(network));
        world.internet.move_to(game, home);
    }

    /// Makes the newest game the host, and waits for its room code or invite.
    pub fn open(&mut self, world: &mut Match) {
        self.host = world.games.len() - 1;
        let session = &world.games[self.host].session;

        let opened = if self.method == JoinMethod::Room {
            session.open_room()
        } else {
            session.open_invites()
        };
        opened.expect("every seat is added");
        world.run_until(secs(3), |world| {
            self.code_or_invite(&world.games[self.host].session, 1).is_some()
        });
    }

    /// The newest game asks for this many seats, or spectates if `seats` is 0. It leaves if the
    /// host has no code or invite.
    pub fn join(&mut self, rng: &mut Rng, world: &mut Match, seats: u32) {
        let caller = world.games.len() - 1;
        let Config { list_room, follow_host, player_count, topology, .. } =
            world.games[caller].config;
        let session = &world.games[caller].session;
        if list_room && !follow_host && (1..player_count).contains(&seats) && rng.u8(..3) == 0 {
            self.quick_players.push(caller);
            return session.quick_play(seats).expect("it has no players yet");
        }
        // A room on the server outlives its opener.
        let last_to_ask = if topology == Topology::Server { caller } else { self.host };
        let code_seats = seats.max(rng.u32(..2));
        let mut members = world.games[self.host..=last_to_ask]
            .iter()
            .filter(|it| !it.seats.is_empty() || last_to_ask == self.host);
        let code = members.find_map(|game| self.code_or_invite(&game.session, code_seats));
        let Some(mut code) = code else { return session.leave() };
        if seats == 0 {
            self.watched.insert(caller, code.clone());
        }
        if list_room && seats > 0 && rng.bool() {
            code = first_listed_code(world, caller).unwrap_or(code);
        } else if self.method == JoinMethod::Room && rng.bool() {
            session.search(Some(&code)).expect("the code is whole");
            world.run_for(ms(400));
            if let Ok(Found::Here(listing)) = world.games[caller].session.listing(0) {
                assert!(listing.compatible && listing.description == "under faults", "{listing:?}");
            }
        }
        let session = &world.games[caller].session;
        let called = match (self.method, seats) {
            (JoinMethod::Room, 0) => session.spectate_room(&code),
            (JoinMethod::Room, _) => session.join_room(&code, seats),
            (JoinMethod::Invites, 0) => session.spectate_invite(&code),
            (JoinMethod::Invites, _) => session.join_invite(&code, seats),
        };
        called.expect("it has no players yet");
        if self.method == JoinMethod::Invites {
            self.deliver_reply(world, caller);
        }
    }

    fn deliver_reply(&self, world: &mut Match, caller: usize) {
        let reply =
            |world: &Match| world.games[caller].session.invite().expect("it has joined by one");
        world.run_until(secs(3), |world| reply(world).is_some());
        if let Some(reply) = reply(world).filter(|_| world.games[self.host].is_up(world.now)) {
            world.games[self.host].session.accept_reply(&reply).expect("it is whole");
        }
    }

    fn code_or_invite(&self, host: &Session, seats: u32) -> Option<String> {
        let code = match (self.method, seats) {
            (JoinMethod::Room, 0) => host.spectator_code(),
            (JoinMethod::Room, _) => host.room_code(),
            (JoinMethod::Invites, 0) => host.spectator_invite(),
            (JoinMethod::Invites, _) => host.invite(),
        };
        code.ok().flatten()
    }
}

/// Searches the server's list, for as long as an impatient player would.
fn first_listed_code(world: &mut Match, caller: usize) -> Option<String> {
    world.games[caller].session.search_rooms().expect("it has a server and a game id");
    world.run_for(ms(400));
    let Ok(Found::Here(listing)) = world.games[caller].session.listing(0) else { return None };
    assert!(listing.compatible && listing.address.is_none(), "{listing:?}");
    Some(listing.code.expect("a listed room has one"))
}
