//! A whole system under random faults, all drawn from one seed.

use std::time::Duration;

use fastrand::Rng;
use framelock::{Config, DelayMode, MAX_COMMAND_SIZE, Pacing, Sent, State};

use crate::{Game, Link, Match, config, ms, secs};

const MODES: [DelayMode; 4] =
    [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];
const PACINGS: [Pacing; 3] = [Pacing::Game, Pacing::Tick, Pacing::Subframe];
const DISCONNECT_TIMEOUT: Duration = secs(2);
/// Long enough to give up dialling, or to time out, wait for a majority and start a rematch.
const RECOVERY: Duration = secs(13);

/// One seed's system, and what its games have been asked to do.
struct Trial {
    world: Match,
    rng: Rng,
    shared: Config,
    /// Each spectator's index, and that of the game it watches.
    spectators: Vec<(usize, usize)>,
    /// Each command that was queued: by which game, in the match with which seed.
    commands: Vec<(usize, u64, Vec<u8>)>,
}

/// Plays the system of `seed` through `faults` faults, lets it heal, and panics if any promise was
/// broken. Returns the virtual time that passed.
pub fn run(seed: u64, faults: u32) -> Duration {
    let mut trial = Trial::start(seed);
    for _ in 0..faults {
        trial.inject();
        let pause = ms(trial.rng.u64(..800));
        trial.world.run_for(pause);
    }
    trial.check_recovery();
    trial.check_agreement();
    trial.world.now
}

fn progress(game: &Game) -> usize {
    game.frames() + game.earlier.iter().map(|played| played.seated.len()).sum::<usize>()
}

impl Trial {
    fn start(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        // Links grow with the square of the peers, so large matches are drawn seldom.
        let peers = if rng.u8(..32) == 0 { rng.u32(6..=16) } else { rng.u32(2..=5) };
        let mut shared = config(peers, MODES[rng.usize(..4)], Pacing::Game);
        shared.input_size = [2, 2, 2, 9, 200][rng.usize(..5)];
        (shared.disconnect_timeout, shared.max_spectators) = (Some(DISCONNECT_TIMEOUT), 2);
        (shared.share_addresses, shared.history_size) = (rng.u8(..4) > 0, 1 << 17);
        let world = Match::empty(rng.u64(..)).over(Link::one_way_ms(rng.u64(1..40)));
        let mut trial = Self { world, rng, shared, spectators: Vec::new(), commands: Vec::new() };

        let host = trial.add_game(&[0]);
        (1..peers).for_each(|seat| host.session.add_open_seat(seat).expect("it is free"));
        host.session.connect().expect("every seat is added");
        (1..peers).for_each(|_| trial.join());
        trial.world = trial.world.started();
        trial
    }

    fn add_game(&mut self, seats: &[u32]) -> &mut Game {
        let mut config = self.shared.clone();
        (config.pacing, config.delay_frames) = (PACINGS[self.rng.usize(..3)], self.rng.u32(..12));
        let first = self.world.now.is_zero();
        let game = self.world.add_game(&config, seats);
        game.gives_checksums = true;
        if first {
            game.clock_rate = 1.0 + (self.rng.f64() - 0.5) / 1000.0;
        }
        game
    }

    fn join(&mut self) {
        self.add_game(&[]).session.join_external(0, 1).expect("it has no players yet");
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
            trace: None,
        }
    }

    fn inject(&mut self) {
        let count = self.world.games.len();
        let (a, b, link) = (self.rng.usize(..count), self.rng.usize(..count), self.bad_link());
        let (now, game) = (self.world.now, &mut self.world.games[a]);
        let session = &game.session;
        match self.rng.u8(..40) {
            _ if game.crashed => {}
            0 => game.crashed = true,
            1 => session.leave(),
            // Whether there is anyone to kick is of no matter.
            2 => drop(self.world.games[0].session.kick(self.rng.u32(1..self.shared.player_count))),
            3 => {
                (0..count).for_each(|other| self.world.network.set_between(a, other, Link::dead()))
            }
            4..=6 => self.world.network.set_one_way(a, b, Link::dead()),
            7..=11 => self.world.network.set_one_way(a, b, link),
            12 => self.world.network.set_all(link),
            13..=17 => self.world.network.set_all(Link::one_way_ms(self.rng.u64(1..60))),
            18..=20 => game.busy_until = now + ms(self.rng.u64(..3000)),
            21..=23 => session.set_delay(self.rng.u32(..=60)).expect("it is in range"),
            24 => session.hold_delay(self.rng.bool()),
            25..=27 => {
                let last_frame = session.stats().frames + self.rng.u32(..30);
                // Only a player in a match can finish it.
                let _ = session.finish_match(last_frame);
            }
            28..=29 => self.join(),
            30 if self.spectators.iter().all(|(spectator, _)| *spectator != a) => {
                self.spectators.push((count, a));
                self.add_game(&[]).session.spectate_external(a as u64).expect("it has no players");
            }
            31..=32 => self.split(),
            _ => self.send_command(a),
        }
    }

    /// Cuts the games into two sides, for about as long as it takes to be dropped.
    fn split(&mut self) {
        let sides: Vec<bool> = self.world.games.iter().map(|_| self.rng.bool()).collect();
        for (a, b) in (0..sides.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            if sides[a] != sides[b] {
                self.world.network.set_between(a, b, Link::dead());
            }
        }
        self.world.run_for(DISCONNECT_TIMEOUT.mul_f64(self.rng.f64() * 1.5));
    }

    fn send_command(&mut self, index: usize) {
        let game = &self.world.games[index];
        let size = [8, 300, MAX_COMMAND_SIZE][self.rng.usize(..3)];
        let command: Vec<u8> = (0..self.rng.usize(..=size)).map(|_| self.rng.u8(..)).collect();
        if let (Some(seat), Some(seed)) = (game.seats.first(), game.session.seed())
            && game.session.send_command(*seat, &command).expect("the seat is local")
                == Sent::Queued
        {
            self.commands.push((index, seed, command));
        }
    }

    /// Once faults stop, every session plays, has ended with a reason, or has nobody to play with.
    fn check_recovery(&mut self) {
        self.world.network.set_all(Link::one_way_ms(2));
        self.world.run_for(RECOVERY);
        let before: Vec<_> = self.world.games.iter().map(progress).collect();
        self.world.run_for(secs(2));
        let alone = |game: &Game| {
            let stats = |seat| game.session.player_stats(seat).expect("the seat exists");
            (0..game.config.player_count).map(stats).all(|seat| seat.local || seat.peer.is_none())
        };
        for (index, game) in self.world.games.iter().enumerate() {
            let source = self.spectators.iter().find(|(spectator, _)| *spectator == index);
            let player = source.map_or(game, |(_, source)| &self.world.games[*source]);
            let waits = player.session.state() == State::Lobby && alone(player);
            assert!(
                game.crashed
                    || game.session.end().is_some()
                    || waits
                    || progress(game) > before[index],
                "game {index} is stuck after {:?}; it follows {:?}",
                game.events,
                player.events,
            );
        }
    }

    fn check_agreement(&mut self) {
        let matches =
            |game: &Game| game.earlier.iter().chain([&game.played]).cloned().collect::<Vec<_>>();
        // A spectator sees what its peer stepped, even if that peer is then dropped.
        for (spectator, source) in &self.spectators {
            for seen in
                matches(&self.world.games[*spectator]).iter().filter(|seen| !seen.seated.is_empty())
            {
                let played =
                    matches(&self.world.games[*source]).into_iter().find(|it| it.seed == seen.seed);
                seen.assert_same_as(
                    &played.expect("it saw a match that was played"),
                    seen.seated.len(),
                );
            }
            let game = &mut self.world.games[*spectator];
            (game.earlier, game.played) = Default::default();
        }
        self.world.assert_agreement();

        for (index, game) in self.world.games.iter().enumerate() {
            for played in matches(game) {
                let queued = self
                    .commands
                    .iter()
                    .filter(|(by, seed, _)| (*by, *seed) == (index, played.seed));
                let queued: Vec<_> = queued.map(|(.., command)| command).collect();
                let own = played.commands.iter().filter(|(_, from, _)| game.seats.contains(from));
                let delivered: Vec<_> = own.map(|(.., command)| command).collect();
                assert!(queued.starts_with(&delivered), "game {index} lost or doubled a command");
            }
        }
    }
}
