//! A whole system under random faults, all drawn from one seed.

mod checks;
mod hub;
mod outage;
mod results;
mod rule_faults;
mod server;
mod signalling;
mod survivors;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use framelock::{
    Config, DelayMode, Event, MAX_COMMAND_SIZE, MAX_HUB_PLAYERS, MAX_INPUT_SIZE, MAX_PLAYERS,
    Pacing, Quorum, Session, TickRate, Topology, Transport,
};

use crate::internet::SERVER;
use crate::{Game, Link, LoopTiming, Match, SteadyCommands, Uplink, config, ms, noise, secs};
use hub::HubKind;
use signalling::Signalling;
use survivors::Survivors;

const MODES: [DelayMode; 4] =
    [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];
const PACINGS: [Pacing; 3] = [Pacing::Game, Pacing::Tick, Pacing::Subframe];
const DISCONNECT_TIMEOUT: Duration = secs(2);
const MAX_DATA_SIZE: usize = 12_000;
const HOST_ROUTE: u64 = 0;

/// The bounds within which a seed draws its match and its faults.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// How many faults there are.
    pub faults: u32,
    /// The longest time between two faults.
    pub pause: Duration,
    /// The most seats, from 2 on, as far as the topology allows.
    pub seats: u32,
    /// How the games are connected.
    pub topology: Topology,
}

/// What one run covered, or the sum of several.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// The play time of all frames stepped.
    pub played: Duration,
    /// How many games joined a running match and played in it.
    pub joins: usize,
    /// How many games saw the leader change.
    pub successions: usize,
    /// How many saw a pause.
    pub pauses: usize,
    /// How many saw a repair.
    pub repairs: usize,
    /// How many were skipped ahead by their hub.
    pub skips: usize,
    /// How many matches went on after an outage that left no majority, or no host to forward.
    pub outages: usize,
    /// How many games came to play by quick play.
    pub quick_plays: usize,
    /// How many digests of finished matches were compared with the server's replay.
    pub digests: usize,
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        self.played += other.played;
        self.joins += other.joins;
        self.successions += other.successions;
        self.pauses += other.pauses;
        self.repairs += other.repairs;
        self.skips += other.skips;
        self.outages += other.outages;
        self.quick_plays += other.quick_plays;
        self.digests += other.digests;
    }
}

/// One seed's games and network, and a record of the faults injected.
struct Simulation {
    world: Match,
    rng: Rng,
    shared: Config,
    /// `None` in a mesh.
    hub: Option<HubKind>,
    survivors: Survivors,
    /// `None` where the games use the external transport.
    signalling: Option<Signalling>,
    /// Whether every byte of every input changes on every tick.
    noisy: bool,
    has_narrow_uplinks: bool,
    some_predict: bool,
    /// Whether a game's state has been corrupted on purpose.
    has_corrupted: bool,
    /// Whether a game has rejoined with the ticket of one that was still running.
    has_used_live_ticket: bool,
    /// How many outages a match has had to outlast.
    outages: usize,
    /// How many digests have been compared with the server's.
    digests: usize,
    /// The games that were told to leave, and the seats that were kicked.
    leavers: BTreeSet<usize>,
    kicked: BTreeSet<u32>,
    /// Whether library-paced games run their loops on their own timers, as in an engine.
    on_timers: bool,
    /// Each game's original route. A restarted game takes over its predecessor's.
    routes: Vec<u64>,
    /// Each spectator's index, and the route that it watches.
    spectators: BTreeMap<usize, u64>,
    /// What every game sends as it plays.
    steady_commands: Option<SteadyCommands>,
}

/// Injects the faults of `seed`, lets the network heal, and panics if an invariant was broken.
/// Needs [`crate::heap::Counting`].
pub fn run(seed: u64, plan: Plan) -> Outcome {
    let mut simulation = Simulation::start(seed, plan);
    for _ in 0..plan.faults {
        simulation.inject();
        let pause = plan.pause.mul_f64(simulation.rng.f64());
        simulation.world.run_for(pause);
    }
    simulation.check_recovery();
    simulation.check_survivors();
    simulation.check_outage();
    simulation.check_reasons();
    simulation.check_commands();
    simulation.check_results();
    simulation.check_server();
    simulation.check_agreement();
    let outcome = simulation.outcome();
    simulation.check_memory();
    outcome
}

impl Simulation {
    fn start(seed: u64, plan: Plan) -> Self {
        let mut rng = Rng::with_seed(seed);
        // Links grow with the square of the peers, so large matches are drawn seldom.
        let most = if plan.topology == Topology::Mesh { MAX_PLAYERS } else { MAX_HUB_PLAYERS };
        let usual = plan.seats.min(if rng.u8(..24) == 0 { most } else { 5 });
        let mut unfilled = rng.u32(1..usual);
        let mut shared = config(1 + unfilled, MODES[rng.usize(..4)], Pacing::Game);
        let largest = if unfilled < 3 { MAX_INPUT_SIZE } else { 200 };
        shared.input_size = [2, 2, 2, 2, 9, 32, 200, largest][rng.usize(..8)];
        shared.tick_rate = TickRate::hz([60, 60, 60, 60, 20, 120][rng.usize(..6)]);
        shared.disconnect_timeout = Some(DISCONNECT_TIMEOUT);
        shared.max_spectators = 2;
        // A kick would otherwise keep out whoever restarts at that address.
        shared.ban_kicked = rng.bool();
        shared.share_addresses = rng.u8(..4) > 0;
        shared.history_size = 1 << 17;
        rule_faults::draw_rules(&mut rng, &mut shared);
        let hub = (plan.topology != Topology::Mesh)
            .then(|| hub::draw(&mut rng, &mut shared, plan.topology));
        unfilled += u32::from(hub.is_some_and(|kind| !kind.opener_has_seat()));
        let mut world = Match::empty(rng.u64(..)).over(Link::one_way_ms(rng.u64(1..40)));
        let signalling = (rng.u8(..4) == 0 || hub == Some(HubKind::OnServer))
            .then(|| Signalling::new(&mut rng, &mut world, &mut shared));
        if hub == Some(HubKind::OnServer) {
            server::raise_limits(&mut world.internet.servers[0], &shared);
        }
        let mut simulation = Self {
            world,
            survivors: Survivors::None,
            signalling,
            noisy: rng.u8(..6) == 0,
            has_narrow_uplinks: false,
            some_predict: rng.u8(..3) == 0,
            has_corrupted: false,
            has_used_live_ticket: false,
            outages: 0,
            digests: 0,
            on_timers: rng.u8(..4) == 0,
            leavers: BTreeSet::new(),
            kicked: BTreeSet::new(),
            routes: Vec::new(),
            spectators: BTreeMap::new(),
            steady_commands: (rng.u8(..5) == 0)
                .then(|| SteadyCommands { size: rng.usize(1..300), per_second: rng.u32(1..30) }),
            rng,
            shared,
            hub,
        };

        simulation.host();
        while unfilled > 0 {
            let seats = if simulation.rng.u8(..8) == 0 { unfilled.min(2) } else { 1 };
            simulation.join(seats);
            unfilled -= seats;
        }
        for game in 0..simulation.world.games.len() {
            simulation.set_data(game);
        }
        simulation.world = simulation.world.started();
        let peers = simulation.world.games.len();
        let seats = simulation.shared.player_count as usize;
        let outlives_host =
            simulation.shared.share_addresses && simulation.shared.quorum == Quorum::Majority;
        simulation.survivors = match hub {
            _ if simulation.signalling.as_ref().is_some_and(|it| it.may_lack_udp) => {
                Survivors::None
            }
            Some(HubKind::OnServer) => Survivors::draw_with_server(&mut simulation.rng, peers),
            Some(_) => Survivors::draw_with_hub(&mut simulation.rng, peers),
            None => Survivors::draw(&mut simulation.rng, peers, seats, outlives_host),
        };
        simulation
    }

    fn add_game(&mut self, is_host: bool) -> &mut Game {
        let has_seat = is_host && self.hub.is_none_or(|kind| kind.opener_has_seat());
        let mut config = self.shared.clone();
        config.pacing = PACINGS[self.rng.usize(..3)];
        config.delay_frames = self.rng.u32(..12);
        if self.some_predict {
            config.prediction_frames = [0, 1, 8, 8, 30][self.rng.usize(..5)];
        }
        if self.hub.is_some() {
            config.delay_mode = MODES[self.rng.usize(..4)];
        }
        if !is_host && self.rng.u8(..4) == 0 {
            config.follow_host = true;
            config.player_count = self.rng.u32(1..=16);
            config.delay_mode = MODES[self.rng.usize(..4)];
        }
        if let Some(signalling) = &self.signalling {
            signalling.place_next_game(&mut self.rng, &mut self.world);
        }
        let game = self.world.add_game(&config, if has_seat { &[0] } else { &[] });
        game.steps = !is_host || self.hub != Some(HubKind::Polling);
        game.gives_checksums = true;
        game.noisy = self.noisy;
        game.steady_commands = self.steady_commands;
        game.decays_predictions = self.rng.bool();
        game.holds_input = self.on_timers;
        if !config.follow_host {
            game.session
                .record_to_memory(results::RECORDING_SIZE, &[])
                .expect("nothing is recorded yet");
        }
        game.snapshot_size = [8, 8, rule_faults::MAX_SNAPSHOT_SIZE][self.rng.usize(..3)];
        if config.transport == Transport::Udp {
            // Any of them may come to host the room.
            game.session.set_description("under faults").expect("it is one short line");
        }
        game.clock_rate = 1.0 + (self.rng.f64() - 0.5) / 1000.0;
        if self.on_timers && config.pacing != Pacing::Game {
            let hz = [30.0, 60.0, 144.0][self.rng.usize(..3)];
            game.loop_timing = LoopTiming::Timer { hz, jitter: ms(1) };
        }
        self.routes.push(game.route);
        game
    }

    fn host(&mut self) {
        let host = self.add_game(true);
        for seat in host.seats.len() as u32..host.config.player_count {
            host.session.add_open_seat(seat).expect("it is free");
        }
        match &mut self.signalling {
            Some(signalling) => signalling.open(&mut self.world),
            None => self.newest().connect().expect("every seat is added"),
        }
    }

    fn join(&mut self, seats: u32) {
        let route = self.leader().map_or(HOST_ROUTE, |leader| self.routes[leader]);
        self.add_game(false);
        match &mut self.signalling {
            Some(signalling) => signalling.join(&mut self.rng, &mut self.world, seats),
            None => self.newest().join_external(route, seats).expect("it has no players yet"),
        }
    }

    /// A code or an invite leads only to the host.
    fn watch(&mut self, source: usize) {
        let route = if self.signalling.is_some() || self.hub.is_some() {
            HOST_ROUTE
        } else {
            self.routes[source]
        };
        self.spectators.insert(self.world.games.len(), route);
        self.add_game(false);
        match &mut self.signalling {
            Some(signalling) => signalling.join(&mut self.rng, &mut self.world, 0),
            None => self.newest().spectate_external(route).expect("it has no players"),
        }
    }

    fn newest(&self) -> &Session {
        &self.world.games.last().expect("one has just been added").session
    }

    /// The game's router gets another address, or starts or stops blocking UDP, or the server crashes or starts again.
    fn inject_internet_fault(&mut self, index: usize) {
        // A server that restarts forgets what it has done.
        self.check_server();
        let has_gateway = self.signalling.as_ref().is_some_and(Signalling::has_room);
        let internet = &mut self.world.internet;
        let Some(home) = internet.home_of(index) else { return };
        let is_exposed = self.survivors.games().all(|game| internet.home_of(game) != Some(home));
        match self.rng.u8(..4) {
            0 if self.survivors.games().is_empty() => internet.servers[0].crash(),
            1 if self.survivors.games().is_empty() => internet.servers[0].start(),
            _ if !is_exposed || self.survivors.excludes_host() => {}
            2 if has_gateway => internet.block_udp(home, !internet.blocks_udp(home)),
            _ => internet.rebind(home),
        }
    }

    /// The game crashes, and a new one comes up at its address.
    fn restart(&mut self, old: usize) {
        let route = self.routes[old];
        let new = self.world.games.len();
        self.world.games[old].crashed = true;
        // A room on the server outlives its opener, who may as well join it again.
        if route == HOST_ROUTE && !(self.is_on_server() && self.rng.bool()) {
            self.host()
        } else {
            self.join(1)
        }
        let [old_game, new_game] =
            self.world.games.get_disjoint_mut([old, new]).expect("two games");
        std::mem::swap(&mut old_game.route, &mut new_game.route);
        self.routes[new] = route;
    }

    fn outcome(&self) -> Outcome {
        let games = &self.world.games;
        let saw = |test: fn(&Event) -> bool| {
            games.iter().filter(|it| it.events.iter().any(|(_, event)| test(event))).count()
        };
        let has_joined = |game: &&Game| {
            game.events.iter().any(|(_, event)| {
                matches!(event, Event::PeerJoined { peer, .. } if game.seats.contains(peer))
                    && !game.stored.is_empty()
            })
        };
        let quick_players = self.signalling.iter().flat_map(|it| &it.quick_players);
        Outcome {
            played: self.time_played(),
            joins: games.iter().filter(has_joined).count(),
            successions: saw(|it| matches!(it, Event::LeaderChanged(_))),
            pauses: saw(|it| matches!(it, Event::MatchPaused { .. })),
            repairs: saw(|it| matches!(it, Event::Repair { .. })),
            skips: games
                .iter()
                .filter(|it| it.matches().zip(it.matches().skip(1)).any(|(a, b)| a.seed == b.seed))
                .count(),
            outages: self.outages,
            quick_plays: quick_players.filter(|game| games[**game].frames() > 0).count(),
            digests: self.digests,
        }
    }

    fn time_played(&self) -> Duration {
        let mut lengths = BTreeMap::new();
        for played in self.world.games.iter().flat_map(Game::matches) {
            let length = lengths.entry(played.seed).or_insert(0);
            *length = played.seated.len().max(*length);
        }
        secs(lengths.values().sum::<usize>() as u64) / self.shared.tick_rate.numerator
    }

    fn bad_link(&mut self) -> Link {
        let rng = &mut self.rng;
        Link {
            one_way: ms(rng.u64(..150)),
            jitter: ms(rng.u64(..80)),
            loss: rng.f64().powi(2) * 0.6,
            duplication: rng.f64() / 4.0,
            corruption: rng.f64() / 10.0,
            reorders: rng.bool(),
            ..Link::default()
        }
    }

    /// What most players have.
    fn ordinary_link(&mut self) -> Link {
        let loss = [0.0, 0.01][self.rng.usize(..2)];
        Link::one_way_ms(self.rng.u64(5..60)).with_jitter_ms(self.rng.u64(..8)).with_loss(loss)
    }

    fn inject(&mut self) {
        let count = self.world.games.len();
        let a = self.rng.usize(..count);
        let b = self.rng.usize(..count);
        let (a, b) = self.link_in_use(a, b);
        let link = self.bad_link();
        let (from, to) = if b == SERVER && self.rng.bool() { (b, a) } else { (a, b) };
        if self.hub.is_some() && self.rng.u8(..8) == 0 {
            return self.inject_hub_fault(a);
        }
        if self.has_rules() && self.rng.u8(..3) == 0 {
            return self.inject_rule_fault(a);
        }
        let now = self.world.now;
        let game = &mut self.world.games[a];
        let session = &game.session;
        let exposed = !self.survivors.contains(a);
        match self.rng.u8(..53) {
            _ if !game.is_up(now) => {}
            0 if exposed => game.crashed = true,
            1 if exposed => {
                session.leave();
                self.leavers.insert(a);
            }
            2 | 33 if exposed => self.kick(a),
            3 if exposed => self.isolate(a),
            4..=6 if self.survivors.may_cut(a, b) => {
                self.world.network.set_one_way(from, to, Link::dead())
            }
            // On a cut link this would restore one link among several, which `may_cut` rules out.
            7..=11 if self.survivors.may_cut(a, b) || !exposed && self.survivors.contains(b) => {
                self.world.network.set_one_way(from, to, link)
            }
            12 => self.world.network.set_all(link),
            13..=17 => self.heal(),
            18..=20 => game.busy_until = now + ms(self.rng.u64(..3000)),
            21..=23 => session.set_delay(self.rng.u32(..=60)).expect("it is in range"),
            24 => session.hold_delay(self.rng.bool()),
            34 | 35 if game.config.prediction_frames > 0 => {
                let frames = self.rng.u32(..=game.config.prediction_frames);
                session.set_prediction_frames(frames).expect("it is in range");
            }
            25..=27 if !self.survivors.excludes_host() => {
                let last_frame = session.stats().frames + self.rng.u32(..30);
                // Only a player in a match can finish it.
                let _ = session.finish_match(last_frame);
            }
            28 => {
                self.join(1);
                if self.shared.allow_late_join {
                    self.draw_load_time(count);
                }
            }
            29 if exposed => self.restart(a),
            30 if !self.spectators.contains_key(&a) => self.watch(a),
            31..=32 => self.split(),
            40 | 41 => self.suspend(a),
            42 | 43 => self.narrow_uplink(a),
            44 => {
                let limit = [548, 972][self.rng.usize(..2)];
                let link = self.ordinary_link().with_size_limit(limit);
                self.world.network.set_all(link);
            }
            46..=48 => {
                // Data is taken only between matches, so it is offered for a while.
                for _ in 0..self.rng.u8(1..20) {
                    self.set_data(a);
                    self.world.run_for(ms(20));
                }
            }
            49..=52 if self.signalling.is_some() => self.inject_internet_fault(a),
            _ => self.send_command(a),
        }
    }

    fn heal(&mut self) {
        let link = self.ordinary_link();
        self.world.network.set_all(link);
    }

    fn kick(&mut self, index: usize) {
        let games = &self.world.games;
        let Some(host) = self.leader().map(|leader| &games[leader]) else { return };
        let Some(seat) = games[index].seats.first().filter(|_| host.is_up(self.world.now)) else {
            return;
        };
        // In another room the seat of that number may be a survivor's.
        if games[self.survivors.games()].iter().any(|game| game.seats.contains(seat)) {
            return;
        }
        // The seat may be empty by now, or have passed to another game.
        if host.session.kick(*seat).is_ok() {
            self.kicked.insert(*seat);
        }
    }

    /// The game hears nobody, nobody hears it, or both.
    fn isolate(&mut self, index: usize) {
        let (deaf, mute) = [(true, true), (true, false), (false, true)][self.rng.usize(..3)];
        for other in (0..self.world.games.len()).chain(self.is_on_server().then_some(SERVER)) {
            if deaf {
                self.world.network.set_one_way(other, index, Link::dead());
            }
            if mute {
                self.world.network.set_one_way(index, other, Link::dead());
            }
        }
    }

    /// Cuts the games into two sides, for about as long as it takes to be dropped.
    fn split(&mut self) {
        let count = self.world.games.len();
        let others_may_stay_connected = !self.survivors.excludes_host();
        let with_survivors =
            |game| self.survivors.contains(game) || others_may_stay_connected && self.rng.bool();
        let sides: Vec<bool> = (0..count).map(with_survivors).collect();
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            if sides[a] != sides[b] {
                self.world.network.set_between(a, b, Link::dead());
            }
        }
        if self.is_on_server() {
            for game in (0..count).filter(|game| !sides[*game]) {
                self.world.network.set_between(game, SERVER, Link::dead());
            }
        }
        self.world.run_for(DISCONNECT_TIMEOUT.mul_f64(self.rng.f64() * 1.5));
    }

    fn suspend(&mut self, index: usize) {
        let is_survivor = self.survivors.contains(index);
        let longest = if is_survivor { DISCONNECT_TIMEOUT / 4 } else { secs(5) };
        let span = longest.mul_f64(self.rng.f64());
        self.world.games[index].suspend(self.world.now, span);
        if is_survivor {
            // Two suspensions in a row could add up to the timeout.
            self.world.run_for(span + DISCONNECT_TIMEOUT / 4);
        }
    }

    /// Permanently limits the game's uplink to two to four times what its inputs and commands need.
    fn narrow_uplink(&mut self, index: usize) {
        let Config { player_count, input_size, tick_rate, share_addresses, .. } = self.shared;
        self.has_narrow_uplinks = true;
        let others = u64::from(player_count) - 1;
        let forwards = (self.routes[index] == HOST_ROUTE || self.has_rules()) && !share_addresses;
        let datagrams =
            u64::from(tick_rate.numerator) * if forwards { others * others } else { others };
        let commands =
            self.steady_commands.map_or(0, |it| it.size as u64 * u64::from(it.per_second));
        let size = 100 + 2 * (input_size as u64 + commands / u64::from(tick_rate.numerator));
        // A hub sends every seat's input to every guest.
        let size = if self.is_hub(index) { size * (others + 1) } else { size };
        let datagrams = if self.hub.is_some() {
            u64::from(tick_rate.numerator) * if self.is_hub(index) { others + 1 } else { 2 }
        } else {
            datagrams
        };
        let kbit_per_s = 64 + datagrams * size * 8 * self.rng.u64(2..=4) / 1000;
        let uplink = Uplink::new(kbit_per_s, ms(self.rng.u64(50..500)));
        self.world.network.set_uplink(index, Some(uplink));
    }

    fn set_data(&mut self, index: usize) {
        let sizes = [[0, 30, MAX_DATA_SIZE], [0, 0, 600]].map(|sizes| sizes[self.rng.usize(..3)]);
        let [save, deck] = sizes.map(|size| noise(self.rng.u64(..3), size));
        let game = &self.world.games[index];
        if game.is_up(self.world.now) {
            // Only some sessions in some states take it.
            let _ = game.session.set_match_data(&save);
            let _ = game.session.set_local_player_data(0, &deck);
        }
    }

    fn send_command(&mut self, index: usize) {
        let size = [8, 300, MAX_COMMAND_SIZE][self.rng.usize(..3)];
        let command: Vec<u8> = (0..self.rng.usize(..=size)).map(|_| self.rng.u8(..)).collect();
        self.world.games[index].send_command(command);
    }
}
