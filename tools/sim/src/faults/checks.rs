//! The promises that no fault may break.

use std::time::Duration;

use framelock::{End, EndReason, Event, State};

use super::Simulation;
use super::rule_faults::MAX_SNAPSHOT_SIZE;
use crate::{Game, MatchLog, heap, secs};

/// Long enough to give up dialling, or to time out, wait for a majority and start a rematch.
const RECOVERY: Duration = secs(13);

fn progress(game: &Game) -> usize {
    game.matches().map(|played| played.seated.len()).sum()
}

fn has_nobody_to_play_with(game: &Game) -> bool {
    let stats = |seat| game.session.player_stats(seat).expect("the seat exists");
    let mut seats = (0..game.config.player_count).map(stats);
    let lobby = game.session.state() == State::Lobby;
    match game.session.match_info() {
        // A first match waits for every seat.
        None => lobby && seats.any(|seat| seat.peer.is_none()),
        Some(_) => lobby && seats.all(|seat| seat.local || seat.peer.is_none()),
    }
}

impl Simulation {
    /// The games that have had the route that a spectator watches, or else the game itself.
    fn sources_of(&self, index: usize) -> impl Iterator<Item = &Game> {
        // A room leads to whoever hosts it at the time.
        let (watched, is_anyone) =
            (self.spectators.get(&index), self.signalling.is_some() && self.has_rules());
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
        // A join may wait out its patience, and a pause that was ordered may be a delay away.
        for _ in 0..if self.has_rules() { 4 } else { 1 } {
            self.reset_rule_faults();
            self.world.run_for(RECOVERY);
        }
        let before: Vec<_> = self.world.games.iter().map(progress).collect();
        self.world.run_for(secs(2));
        for (index, game) in self.world.games.iter().enumerate() {
            assert!(
                game.crashed
                    || game.session.end().is_some()
                    || self.sources_of(index).any(has_nobody_to_play_with)
                    || progress(game) > before[index],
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
                "game {index} met an honest peer\n{}",
                self.world.event_log()
            );
        }
    }

    /// Whoever could play on does: in one match, with every seat of the others that could.
    pub(super) fn check_survivors(&self) {
        let protected = &self.world.games[self.survivors.games()];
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

    /// Nobody is said to have left or been kicked who was not.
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

    /// Commands come in order and once each, and all of them do in a match that is still on.
    pub(super) fn check_commands(&self) {
        for (index, game) in self.world.games.iter().enumerate() {
            let running = !game.crashed && game.session.state() == State::Running;
            for played in game.matches() {
                let queued = self.commands.iter().filter(|it| (it.0, it.1) == (index, played.seed));
                let queued: Vec<_> = queued.map(|(.., command)| command).collect();
                let own = played.commands.iter().filter(|(_, from, _)| game.seats.contains(from));
                let mut delivered: Vec<_> = own.map(|(.., command)| command).collect();
                // A joiner has stepped the commands of its seats' last holders too.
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
        // A wrong state may have been handed to anyone.
        for game in &mut self.world.games {
            game.earlier.iter_mut().chain([&mut game.played]).for_each(|it| it.may_desync = true);
        }
    }

    pub(super) fn check_agreement(&mut self) {
        if self.has_corrupted {
            self.check_repairs();
        }
        self.world.assert_agreement();
    }

    /// What a session holds depends on its config, and not on what it has been through.
    pub(super) fn check_memory(self) {
        let for_rules = if self.has_rules() || self.shared.snapshots {
            6 * MAX_SNAPSHOT_SIZE + 2000 * self.shared.player_count as usize
        } else {
            0
        };
        for (index, game) in self.world.games.into_iter().enumerate() {
            let (seats, input_size) =
                (game.session.stats().player_count as usize, self.shared.input_size);
            // The relay's client, and room for a card's paths on each link.
            let for_discovery = if self.signalling.is_some() { 40_000 + 8_000 * seats } else { 0 };
            let per_seat = 32_000 + 512 * input_size + 4 * seats * (input_size + 600);
            // One that reads a history has room for it, until it has caught up.
            let is_joining = for_rules > 0 && game.stored.is_empty();
            let history = (1 << 17)
                + for_rules
                + if self.spectators.contains_key(&index) || is_joining { 900_000 } else { 0 };
            let (held, limit) = (
                heap::held_by(game.session),
                40_000
                    + super::results::RECORDING_SIZE
                    + 8 * super::MAX_DATA_SIZE
                    + history
                    + for_discovery
                    + seats * per_seat,
            );
            assert!((1..=limit).contains(&held), "game {index} holds {held} bytes, of {limit}");
        }
    }
}
