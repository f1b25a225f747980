//! The invariants that no fault may break.

use std::time::Duration;

use framelock::{End, EndReason, Event, MAX_DATAGRAM_SIZE, State, Topology};

use super::Simulation;
use super::rule_faults::MAX_SNAPSHOT_SIZE;
use crate::{Game, MatchLog, heap, secs};

/// Long enough to give up dialling, or to time out, wait for a majority and start a rematch.
const RECOVERY: Duration = secs(13);

fn has_nobody_to_play_with(game: &Game) -> bool {
    let stats = |seat| game.session.player_stats(seat).expect("the seat exists");
    let mut seats = (0..game.config.player_count).map(stats);
    let lobby = game.session.state() == State::Lobby;
    if game.config.topology == Topology::Server {
        // Its leader has allowed empty seats.
        return false;
    } else if game.config.topology == Topology::Hub {
        // A match with no players waits a minute for one to come back.
        return game.session.stats().is_host && seats.all(|seat| seat.peer.is_none());
    }
    match game.session.match_info() {
        // A first match waits for every seat.
        None => lobby && seats.any(|seat| seat.peer.is_none()),
        Some(_) => lobby && seats.all(|seat| seat.local || seat.peer.is_none()),
    }
}

impl Simulation {
    /// The games that can be this spectator's source. For a player, just the game itself.
    fn sources_of(&self, index: usize) -> impl Iterator<Item = &Game> {
        // A room leads to whoever hosts it at the time.
        let watched = self.spectators.get(&index);
        let is_anyone = self.signalling.is_some() && self.has_rules();
        let is_source = move |at: &usize| {
            watched.map_or(*at == index, |it| {
                self.routes[*at] == *it || is_anyone && !self.spectators.contains_key(at)
            })
        };
        (0..self.routes.len()).filter(is_source).map(|at| &self.world.games[at])
    }

    /// Once faults stop, every session plays, has ended with a reason, or has nobody to play with.
    pub(super) fn check_recovery(&mut self) {
        self.heal();
        // A join may take until its timeout, and a requested pause takes effect a delay later.
        for _ in 0..if self.has_rules() || self.hub.is_some() { 4 } else { 1 } {
            self.reset_rule_faults();
            self.stop_steady_commands();
            for host in self.living_hosts().filter(|_| self.hub.is_some()) {
                self.world.games[host].session.allow_empty_seats().expect("it is the host");
            }
            self.world.run_for(RECOVERY);
        }
        let before: Vec<_> = self.world.games.iter().map(Game::progress).collect();
        self.world.run_for(secs(2));
        for (index, game) in self.world.games.iter().enumerate() {
            assert!(
                game.crashed
                    || game.session.end().is_some()
                    || self.sources_of(index).any(has_nobody_to_play_with)
                    || self.watches_an_empty_room(index)
                    || game.progress() > before[index],
                "game {index} is stuck\n{}",
                self.world.event_log()
            );
            let desync = game.events.iter().any(|(_, event)| matches!(event, Event::Desync { .. }));
            assert!(
                !desync || self.has_corrupted,
                "game {index} saw a desync\n{}",
                self.world.event_log()
            );
            let reason = game.session.end().map(|end| end.reason);
            assert_ne!(
                reason,
                Some(EndReason::ProtocolViolation),
                "game {index} blamed an honest peer\n{}",
                self.world.event_log()
            );
        }
    }

    fn stop_steady_commands(&mut self) {
        for game in &mut self.world.games {
            game.steady_commands = None;
        }
    }

    /// The designated survivors are all still playing one match, with none of their seats empty.
    pub(super) fn check_survivors(&self) {
        let protected = &self.world.games[self.survivors.games()];
        // A hub does not slow down for a line that is too lossy to carry several datagrams a frame.
        let frame_size = self.shared.player_count as usize * self.shared.input_size;
        let is_heavy = self.hub.is_some() && self.noisy && frame_size > MAX_DATAGRAM_SIZE;
        let is_too_slow =
            |game: &Game| game.session.end().is_some_and(|end| end.reason == EndReason::TooSlow);
        if is_heavy && protected.iter().any(is_too_slow) {
            return;
        }
        let seats = protected.iter().flat_map(|game| &game.seats);
        let seats = seats.fold(0, |seats, seat| seats | 1 << seat);
        for game in protected {
            let all_there = |played: &MatchLog| played.seated.iter().all(|it| it & seats == seats);
            assert!(
                game.session.end().is_none()
                    && game.session.seed() == protected[0].session.seed()
                    && game.matches().all(all_there),
                "games {:?} could have played on\n{}",
                self.survivors.games(),
                self.world.event_log()
            );
        }
    }

    /// A peer is reported as having left or been kicked only if it really was.
    pub(super) fn check_reasons(&self) {
        let games = &self.world.games;
        for (index, game) in games.iter().enumerate() {
            for (_, event) in &game.events {
                let (reason, peer) = match *event {
                    Event::Ended(End { reason, peer: Some(peer), .. }) => (reason, peer),
                    Event::PeerLeft { peer, reason, .. } => (reason, peer),
                    _ => continue,
                };
                let mut holders = (0..games.len()).filter(|at| games[*at].seats.contains(&peer));
                let is_true = match reason {
                    EndReason::Kicked => {
                        holders.any(|at| games[at].seats.iter().any(|it| self.kicked.contains(it)))
                    }
                    EndReason::Left if matches!(event, Event::Ended(_)) => {
                        holders.any(|at| self.leavers.contains(&at))
                    }
                    EndReason::Left => holders.any(|at| games[at].session.end().is_some()),
                    _ => true,
                };
                assert!(is_true, "game {index} was told that {event}\n{}", self.world.event_log());
            }
        }
    }

    /// Commands arrive in order and exactly once. In a match that is still running, all arrive.
    pub(super) fn check_commands(&self) {
        for (index, game) in self.world.games.iter().enumerate() {
            let running = !game.crashed && game.session.state() == State::Running;
            for played in game.matches() {
                if self.hub.is_some() {
                    let is_on = running
                        && std::ptr::eq(played, &game.played)
                        && game.session.seed() == Some(played.seed);
                    self.check_guests_commands(index, played, is_on);
                    continue;
                }
                let queued = game.sent_commands.iter().filter(|(seed, _)| *seed == played.seed);
                let queued: Vec<_> = queued.map(|(.., command)| command).collect();
                let own = played.commands.iter().filter(|(_, from, _)| game.seats.contains(from));
                let mut delivered: Vec<_> = own.map(|(.., command)| command).collect();
                // A joiner has also stepped the commands of its seats' previous players.
                let is_joiner = game.events.iter().any(|(_, it)| *it == Event::MatchStarted(0));
                while is_joiner && self.has_rules() && !queued.starts_with(&delivered) {
                    delivered.remove(0);
                }
                assert!(queued.starts_with(&delivered), "game {index} lost or doubled a command");
                let is_on = running && game.session.seed() == Some(played.seed);
                assert!(!is_on || delivered.len() == queued.len(), "game {index} holds one back");
            }
        }
    }

    /// After the last repair, all that play in one match have one state again.
    fn check_repairs(&mut self) {
        let games = &self.world.games;
        let is_playing = |it: &&Game| {
            !it.crashed && !it.seats.is_empty() && it.session.state() == State::Running
        };
        for (a, b) in games
            .iter()
            .filter(is_playing)
            .flat_map(|a| games.iter().filter(is_playing).map(move |b| (&a.played, &b.played)))
        {
            let state = |it: &MatchLog| {
                it.states
                    .get((a.frames().min(b.frames()).saturating_sub(1)).checked_sub(it.first)?)
                    .copied()
            };
            assert!(
                a.seed != b.seed || state(a) == state(b),
                "a desync stands\n{}",
                self.world.event_log()
            );
        }
        // A repair may have copied the corrupt state to any game.
        for game in &mut self.world.games {
            for played in game.earlier.iter_mut().chain([&mut game.played]) {
                played.may_desync = true;
            }
        }
    }

    pub(super) fn check_agreement(&mut self) {
        if self.has_corrupted {
            self.check_repairs();
        }
        self.world.assert_agreement();
    }

    /// A session's memory is bounded by its config, whatever faults it has been through.
    pub(super) fn check_memory(self) {
        let for_rules = if self.has_rules() || self.shared.snapshots {
            6 * MAX_SNAPSHOT_SIZE + 2000 * self.shared.player_count as usize
        } else {
            0
        };
        let is_on_server = self.is_on_server();
        for (index, game) in self.world.games.into_iter().enumerate() {
            let seats = game.session.stats().player_count as usize;
            let input_size = self.shared.input_size;
            // The TURN client, and each link's candidate paths.
            let for_discovery = if self.signalling.is_some() { 40_000 + 8_000 * seats } else { 0 };
            let per_seat = 32_000 + 512 * input_size + 4 * seats * (input_size + 600);
            // Spectators and joiners buffer the history until they have caught up.
            let is_joining = for_rules > 0 && game.stored.is_empty();
            let is_reader =
                self.spectators.contains_key(&index) || is_joining || self.hub.is_some();
            let history = self.shared.history_size * usize::from(self.hub.is_none() || !is_on_server && game.session.stats().is_host)
    + for_rules + if is_reader { 900_000 } else { 0 }
    // Messages, commands, prediction and the log.
    + if self.hub.is_some() { 200_000 + 512 * seats * input_size } else { 0 };
            let held = heap::held_by(game.session);
            let limit = 40_000
                + super::results::RECORDING_SIZE
                + 8 * super::MAX_DATA_SIZE
                + history
                + for_discovery
                + seats * per_seat;
            assert!((1..=limit).contains(&held), "game {index} holds {held} bytes, of {limit}");
        }
    }
}
