//! Games, a network and a clock.

use std::time::Duration;

use fastrand::Rng;
use framelock::internals::gateway::Carrier;
use framelock::internals::{SocketId, VirtualSocket};
use framelock::{
    Clock, Config, DelayMode, Error, MAX_DATAGRAM_SIZE, Pacing, Player, Topology, Transport,
};

use crate::internet::{Internet, SERVER};
use crate::{Datagram, Game, Link, Network};

/// The config of a simulated game with two-byte inputs.
pub fn config(players: u32, delay_mode: DelayMode, pacing: Pacing) -> Config {
    let mut config = Config::new(players, 2);
    config.delay_mode = delay_mode;
    config.pacing = pacing;
    config.transport = Transport::External;
    config.clock = Clock::Manual;
    config
}

/// A match in virtual time.
pub struct Match {
    /// The machines. Each one's route starts out as its index.
    pub games: Vec<Game>,
    /// The links between the games.
    pub network: Network,
    /// Where the games that use UDP are. Place each before adding it.
    pub internet: Internet,
    /// The time since the simulation began.
    pub now: Duration,
    rng: Rng,
}

impl Match {
    /// A world with no games yet.
    pub fn empty(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let network = Network::new(rng.u64(..));
        let internet = Internet::default();
        Self { games: Vec::new(), network, internet, now: Duration::ZERO, rng }
    }

    /// One game per seat, all with this config, connecting over perfect links.
    pub fn new(config: &Config) -> Self {
        Self::seeded(1, &vec![config.clone(); config.player_count as usize])
    }

    /// One game per seat, each with its own config.
    pub fn seeded(seed: u64, configs: &[Config]) -> Self {
        let seats: Vec<[Player; 1]> = (0..configs.len() as u32).map(|seat| [seat]).collect();
        Self::seated(seed, configs, &seats)
    }

    /// One game per config, holding the seats given.
    pub fn seated(seed: u64, configs: &[Config], seats: &[impl AsRef<[Player]>]) -> Self {
        let mut world = Self::empty(seed);
        for (index, config) in configs.iter().enumerate() {
            let session = &world.add_game(config, seats[index].as_ref()).session;
            for (other, theirs) in seats.iter().enumerate().filter(|(other, _)| *other != index) {
                for seat in theirs.as_ref() {
                    session.add_external_player(*seat, other as u64).expect("the seat is free");
                }
            }
            session.connect().expect("every seat is added");
        }
        world
    }

    /// A hub as game 0, and a guest for each other seat, all with this config but for its topology. A hub with
    /// no seat only polls.
    pub fn with_hub(config: &Config, hub_has_seat: bool) -> Self {
        let mut config = config.clone();
        config.topology = Topology::Hub;
        let mut world = Self::empty(1);
        world.add_hub(&config, if hub_has_seat { &[0] } else { &[] }).steps = hub_has_seat;
        for _ in u32::from(hub_has_seat)..config.player_count {
            world.add_guest(&config, 1);
        }
        world
    }

    /// Adds a hub with these seats of its own, and opens the others.
    pub fn add_hub(&mut self, config: &Config, seats: &[Player]) -> &mut Game {
        let hub = self.add_game(config, seats);
        for seat in (0..config.player_count).filter(|seat| !seats.contains(seat)) {
            hub.session.add_open_seat(seat).expect("it is free");
        }
        hub.session.connect().expect("every seat is added");
        hub
    }

    /// Adds a game that asks game 0 for this many seats.
    pub fn add_guest(&mut self, config: &Config, seats: u32) -> &mut Game {
        let route = self.games[0].route;
        let guest = self.add_game(config, &[]);
        guest.session.join_external(route, seats).expect("it has no players yet");
        guest
    }

    /// The index of the newest game that holds this seat. Guests get their seats in the order of their arrival.
    pub fn holder_of(&self, seat: Player) -> usize {
        self.games.iter().rposition(|game| game.seats.contains(&seat)).expect("a game has held it")
    }

    /// Adds a game with these local seats. It has yet to add the other players and connect.
    pub fn add_game(&mut self, config: &Config, seats: &[Player]) -> &mut Game {
        let index = self.games.len();
        self.games.push(Game::new(config.clone(), seats, index as u64, self.now, self.rng.u64(..)));
        &mut self.games[index]
    }

    /// Adds a restarted copy of `old` that rejoins with its ticket, by dialling the game `via` from
    /// a new route. Returns its index.
    pub fn rejoin(&mut self, old: usize, via: usize) -> usize {
        self.try_rejoin(old, via).expect("the ticket names a way")
    }

    /// As [`Self::rejoin`], but returns the error if the ticket holds no address.
    pub fn try_rejoin(&mut self, old: usize, via: usize) -> Result<usize, Error> {
        let new = self.add_restarted_game(old);
        let route = self.games[via].route;
        let game = &mut self.games[new];
        let ticket = game.ticket.as_ref().expect("it has saved one");
        let called = match game.config.transport {
            Transport::Udp => game.session.rejoin(ticket),
            _ => game.session.rejoin_external(route, ticket),
        };
        game.crashed = called.is_err();
        called.map(|()| new)
    }

    /// Adds a game with the config, behaviour and saved ticket of `old`, and no seats yet. Returns
    /// its index.
    pub fn add_restarted_game(&mut self, old: usize) -> usize {
        let config = self.games[old].config.clone();
        self.add_game(&config, &[]);
        let [earlier @ .., new] = &mut self.games[..] else { unreachable!("one has been added") };
        let old = &earlier[old];
        new.ticket.clone_from(&old.ticket);
        new.gives_checksums = old.gives_checksums;
        new.noisy = old.noisy;
        new.loop_timing = old.loop_timing;
        new.snapshot_size = old.snapshot_size;
        new.match_length = old.match_length;
        earlier.len()
    }

    /// Sets every link.
    pub fn over(mut self, link: Link) -> Self {
        self.network.set_all(link);
        self
    }

    /// Lets time pass.
    pub fn run_for(&mut self, span: Duration) {
        self.run_until(span, |_| false);
    }

    /// Lets time pass until `done`, and says whether that was within `limit`.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&Self) -> bool) -> bool {
        let end = self.now + limit;
        // The caller may have given any session something to do.
        for index in 0..self.games.len() {
            self.run_game(index, true);
        }
        while !done(self) {
            let live = self.games.iter().filter(|game| !game.crashed);
            let next = live.map(|game| game.next_loop_at.min(game.send_at));
            let elsewhere = self.network.next_arrival().min(self.internet.deadline());
            self.now = next.fold(elsewhere, Duration::min).clamp(self.now, end);
            if self.now == end {
                for game in &self.games {
                    game.set_clock(end);
                }
                return false;
            }
            while let Some(datagram) = self.network.take_arrived(self.now) {
                self.deliver(&datagram);
            }
            for datagram in self.internet.run_hubs(self.now) {
                self.network.send(self.now, datagram);
            }
            for index in 0..self.games.len() {
                if self.now >= self.games[index].next_loop_at.min(self.games[index].send_at) {
                    self.run_game(index, false);
                }
            }
        }
        for game in &self.games {
            game.set_clock(self.now);
        }
        true
    }

    /// Runs until every game has stepped a frame; panics if they never do.
    pub fn started(mut self) -> Self {
        let playing =
            |world: &Self| world.games.iter().all(|game| game.frames() > 0 || !game.steps);
        assert!(
            self.run_until(crate::secs(20), playing),
            "the match did not start\n{}",
            self.event_log()
        );
        self
    }

    /// Every game's state and events, for a failure message.
    pub fn event_log(&self) -> String {
        let describe = |(index, game): (usize, &Game)| {
            let state = game.session.state();
            let crashed = if game.crashed { ", crashed" } else { "" };
            let seats = &game.seats;
            let frames = game.frames();
            format!(
                "game {index}, seats {seats:?}, {state:?} at {frames}{crashed}: {:?}\n",
                game.events
            )
        };
        self.games.iter().enumerate().map(describe).collect()
    }

    /// Hands a datagram to its receiver at once.
    pub fn deliver(&mut self, datagram: &Datagram) {
        if let Some(addresses) = datagram.addresses.filter(|_| datagram.to >= SERVER) {
            let answers = self.internet.serve(self.now, datagram, addresses);
            for answer in answers {
                self.network.send(self.now, answer);
            }
            return;
        }
        let game = &self.games[datagram.to];
        if !game.is_up(self.now) {
            return;
        }
        game.set_clock(self.now);
        match datagram.addresses {
            Some(addresses) => {
                let socket = self.internet.receiving_socket(self.now, datagram, addresses);
                let Some(socket) = socket else { return };
                VirtualSocket(&game.session).deliver(socket, addresses.0, &datagram.bytes);
            }
            None => {
                let delivered =
                    game.session.deliver_datagram(self.games[datagram.from].route, &datagram.bytes);
                delivered.expect("the transport is external");
            }
        }
        self.run_game(datagram.to, true);
    }

    fn run_game(&mut self, from: usize, woken: bool) {
        if !self.games[from].is_up(self.now) {
            return;
        }
        self.games[from].set_clock(self.now);
        self.games[from].run(self.now, woken);
        match self.games[from].config.transport {
            Transport::Udp => self.send_by_address(from),
            _ => self.send_by_route(from),
        }
        let game = &mut self.games[from];
        game.send_at = game.after(self.now, game.session.time_until_send());
    }

    fn send_by_address(&mut self, from: usize) {
        let socket = VirtualSocket(&self.games[from].session);
        loop {
            while let Some((id, to, bytes)) = socket.take() {
                let leaving = if Carrier::of(to).is_none() {
                    self.internet.send(self.now, (from, id), to, bytes)
                } else {
                    let sender = (from, &*self.games[from].config.server_address);
                    Ok(Vec::from_iter(
                        self.internet
                            .send_to_gateway(self.now, sender, to, bytes)
                            .filter(|_| id == SocketId::MAIN),
                    ))
                };
                socket.report(to, leaving.as_ref().err().copied());
                for datagram in leaving.into_iter().flatten() {
                    self.network.send(self.now, datagram);
                }
            }
            let Some(request) = socket.poll_system_request() else { break };
            if let Some(answer) = self.internet.answer(from, request) {
                socket.answer(answer);
            }
        }
    }

    fn send_by_route(&mut self, from: usize) {
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        while let Some(taken) =
            self.games[from].session.take_datagram(&mut buffer).expect("it fits")
        {
            if let Some(to) = self.games.iter().position(|game| game.route == taken.route) {
                self.network.send(self.now, Datagram::new(from, to, buffer[..taken.size].to_vec()));
            }
        }
    }

    /// Each game's delay, in frames.
    pub fn delays(&self) -> Vec<u32> {
        self.games.iter().map(|game| game.session.stats().delay_frames).collect()
    }

    /// The stalled steps of all the games together.
    pub fn stalled_ticks(&self) -> u32 {
        self.games.iter().map(|game| game.stalled_ticks).sum()
    }

    /// The fewest frames that any game has stepped.
    pub fn frames(&self) -> usize {
        self.games.iter().filter(|game| game.steps).map(Game::frames).min().unwrap_or(0)
    }

    /// Panics unless the games agree on every press, and on every frame that they have both
    /// stepped, save those that a game which has ended or crashed does not claim as agreed.
    pub fn assert_agreement(&self) {
        for (index, a) in self.games.iter().enumerate() {
            a.assert_no_press_lost_or_doubled();
            for b in &self.games[..index] {
                for (ours, our_frames) in a.agreed() {
                    for (theirs, their_frames) in
                        b.agreed().filter(|(theirs, _)| theirs.seed == ours.seed)
                    {
                        ours.assert_same_as(theirs, our_frames.min(their_frames));
                    }
                }
            }
        }
    }
}
