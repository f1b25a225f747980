//! The last fault of a seed: any number of a match's players crash together, and enough of them come
//! back in time. However few were left, the match must go on.

use framelock::{EndReason, Event, Quorum, State};

use super::signalling::Signalling;
use super::{DISCONNECT_TIMEOUT, Simulation};
use crate::{Game, ms, secs};

impl Simulation {
    pub(super) fn check_outage(&mut self) {
        // From another home, only a room leads back into a match.
        let has_way_back = self.signalling.as_ref().is_none_or(Signalling::has_room);
        if !self.shared.allow_rejoin || self.shared.quorum != Quorum::Majority || !has_way_back {
            return;
        }
        if self.signalling.is_some() && !self.is_on_server() {
            self.check_server();
            self.world.internet.servers[0].start();
            self.world.run_for(secs(20));
        }
        let mut players = self.players_of_a_settled_match();
        if players.len() < 3 {
            return;
        }
        let hub = self.living_hub();
        let (count, seed) = (players.len(), self.world.games[players[0]].session.seed());
        let crashed = match hub {
            Some(hub) => players.extract_if(1.., |game| *game != hub && self.rng.bool()).collect(),
            // Even all of them.
            None if self.is_on_server() => players.extract_if(.., |_| self.rng.bool()).collect(),
            None => self.draw_crashes(&mut players),
        };
        if crashed.is_empty() {
            return;
        }
        // The survivors, and those of the rest that make a majority with them, at least.
        let needed = (count / 2 + 1).saturating_sub(players.len()).max(1);
        let returning = self.rng.usize(needed..=crashed.len());
        for game in &crashed {
            self.world.games[*game].crashed = true;
        }
        self.world.run_for(DISCONNECT_TIMEOUT.mul_f64(self.rng.f64() / 4.0));
        let (via, first_new) =
            (hub.or(players.first().copied()).unwrap_or(0), self.world.games.len());
        for old in &crashed[..returning] {
            let new = self.restart_with_ticket(*old, via);
            // A long load would outlast the small history of a match that sends much.
            if !self.noisy && self.steady_commands.is_none() {
                self.draw_load_time(new);
            }
            players.push(new);
            self.world.run_for(ms(self.rng.u64(..30)));
        }
        let has_resumed = self.wait_until_all_play(&mut players, first_new);
        self.world.run_for(secs(2));
        let is_on = |game: &usize| {
            let session = &self.world.games[*game].session;
            session.state() == State::Running && session.seed() == seed
        };
        assert!(
            has_resumed && players.iter().all(is_on),
            "games {players:?} could have played on after {crashed:?} crashed\n{}",
            self.world.event_log()
        );
        self.outages += 1;
    }

    /// The games from `first_new` on are rejoining.
    fn wait_until_all_play(&mut self, players: &mut [usize], first_new: usize) -> bool {
        let plays = |game: &Game| {
            !game.stored.is_empty() && !game.session.stats().joining && !game.session.is_stalled()
        };
        let is_interrupted = |game: &Game| {
            game.session.end().is_some_and(|end| end.reason == EndReason::JoinInterrupted)
        };
        // A match of noise may have many megabytes of history to send.
        let patience =
            secs(30) * players.len() as u32 + if self.noisy { self.world.now } else { secs(0) };
        for _ in 0..players.len() {
            let is_decided = self.world.run_until(patience, |world| {
                let mut games = players.iter().map(|index| &world.games[*index]);
                games.clone().all(plays) || games.any(is_interrupted)
            });
            let games = &self.world.games;
            let Some(at) = players.iter().position(|it| is_interrupted(&games[*it])) else {
                return is_decided;
            };
            // When a forwarder takes the lead back, those in the queue have to call it instead.
            let is_forwarder =
                |game: &usize| *game >= first_new && games[*game].session.stats().is_host;
            let Some(host) = players.iter().copied().find(is_forwarder) else { break };
            players[at] = self.restart_with_ticket(players[at], host);
        }
        false
    }

    fn restart_with_ticket(&mut self, old: usize, via: usize) -> usize {
        if let Some(signalling) = &self.signalling {
            signalling.place_next_game(&mut self.rng, &mut self.world);
        }
        let new = self.world.rejoin(old, via);
        self.routes.push(self.world.games[new].route);
        new
    }

    /// Takes those that crash out of `players`. Guests that may depend on the host's forwarding lose
    /// either it or each other, since a ticket can reach only the host.
    fn draw_crashes(&mut self, players: &mut Vec<usize>) -> Vec<usize> {
        self.rng.shuffle(players);
        let games = &self.world.games;
        let is_forwarded = |game: &usize| {
            let stats = |seat| games[*game].session.player_stats(seat).expect("the seat exists");
            (0..self.shared.player_count).any(|seat| stats(seat).forwarded)
        };
        let host = players.iter().position(|game| games[*game].session.stats().is_host);
        if let Some(host) = host.filter(|_| players.iter().any(is_forwarded)) {
            players.swap(0, host);
            if self.rng.bool() {
                return vec![players.remove(0)];
            }
        }
        players.split_off(self.rng.usize(1..players.len()))
    }

    /// All the players of one match, if each has its latest ticket and the history can serve them.
    fn players_of_a_settled_match(&self) -> Vec<usize> {
        let games = &self.world.games;
        let players: Vec<_> = self.living_players().collect();
        let is_settled = |index: &usize| {
            let game = &games[*index];
            game.session.state() == State::Running
                && game.session.seed() == games[players[0]].session.seed()
                && (game.saves_tickets && game.ticket.is_some() || self.is_hub(*index))
        };
        let mut keepers = players.iter().copied().chain(self.living_hub());
        let has_history = keepers.all(|index| !games[index].saw(Event::HistoryFull));
        if has_history && players.iter().all(is_settled) { players } else { Vec::new() }
    }
}
