//! The seeds whose games are in homes behind routers, and meet by a room or by invites.

use fastrand::Rng;
use framelock::{Config, Found, Session};

use crate::internet::{Line, Nat};
use crate::{Match, ms, secs};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Room,
    Invites,
}

pub(super) struct Homes {
    way: Way,
    /// The latest host's index.
    host: usize,
}

impl Homes {
    pub fn new(rng: &mut Rng, world: &mut Match, shared: &mut Config) -> Self {
        shared.transport = framelock::Transport::Udp;
        shared.server_address = world.internet.add_server();
        Self { way: if rng.u8(..3) == 0 { Way::Invites } else { Way::Room }, host: 0 }
    }

    /// Puts the game that is added next in a home, which is now and then another's.
    pub fn settle(&self, rng: &mut Rng, world: &mut Match) {
        let game = world.games.len();
        // Without a relay, only some routers let each other through.
        let kinds = if self.way == Way::Room { &Nat::ALL[..] } else { &Nat::ALL[..4] };
        let line = Line { ipv6: rng.u8(..4) == 0, ..kinds[rng.usize(..kinds.len())].into() };
        let shared = world.internet.home_of(rng.usize(..=game)).filter(|_| rng.u8(..6) == 0);
        let home = shared.unwrap_or_else(|| world.internet.add_home(line));
        world.internet.move_to(game, home);
    }

    /// The newest game is the host.
    pub fn open(&mut self, world: &mut Match) {
        self.host = world.games.len() - 1;
        let session = &world.games[self.host].session;

        let opened =
            if self.way == Way::Room { session.open_room() } else { session.open_invites() };
        opened.expect("every seat is added");
        world.run_until(secs(3), |world| {
            self.word_for(&world.games[self.host].session, 1).is_some()
        });
    }

    /// The newest game asks for this many seats, or with none to watch. If the host has nothing to
    /// call it by, the game stays at home.
    pub fn call(&self, rng: &mut Rng, world: &mut Match, seats: u32) {
        let caller = world.games.len() - 1;
        let host = &world.games[self.host].session;
        let word = self.word_for(host, seats.max(rng.u32(..2)));
        let session = &world.games[caller].session;
        let Some(word) = word else { return session.leave() };
        if self.way == Way::Room && rng.bool() {
            session.search(Some(&word)).expect("the code is whole");
            world.run_for(ms(400));
            if let Ok(Found::Here(listing)) = world.games[caller].session.listing(0) {
                assert!(listing.compatible && listing.description == "under faults");
            }
        }
        let session = &world.games[caller].session;
        let called = match (self.way, seats) {
            (Way::Room, 0) => session.spectate_room(&word),
            (Way::Room, _) => session.join_room(&word, seats),
            (Way::Invites, 0) => session.spectate_invite(&word),
            (Way::Invites, _) => session.join_invite(&word, seats),
        };
        called.expect("it has no players yet");
        if self.way == Way::Invites {
            self.bring_reply(world, caller);
        }
    }

    fn bring_reply(&self, world: &mut Match, caller: usize) {
        let reply =
            |world: &Match| world.games[caller].session.invite().expect("it has joined by one");
        world.run_until(secs(3), |world| reply(world).is_some());
        if let Some(reply) = reply(world).filter(|_| world.games[self.host].is_up(world.now)) {
            world.games[self.host].session.accept_reply(&reply).expect("it is whole");
        }
    }

    fn word_for(&self, host: &Session, seats: u32) -> Option<String> {
        let word = match (self.way, seats) {
            (Way::Room, 0) => host.spectator_code(),
            (Way::Room, _) => host.room_code(),
            (Way::Invites, 0) => host.spectator_invite(),
            (Way::Invites, _) => host.invite(),
        };
        word.ok().flatten()
    }
}
