//! The faults that need a match rule to be on: rejoins, pauses, speed changes and repairs.

use fastrand::Rng;
use framelock::{Config, Quorum};

use super::Simulation;
use crate::ms;

/// The largest snapshot, in bytes.
pub(super) const MAX_SNAPSHOT_SIZE: usize = 30_000;

/// Half of the seeds have no rule. In the rest each is likelier on than off.
pub(super) fn draw_rules(rng: &mut Rng, config: &mut Config) {
    if rng.bool() {
        return;
    }
    let mut often = || rng.u8(..4) > 0;
    config.allow_rejoin = often();
    config.allow_late_join = often();
    config.host_migration = often();
    config.allow_pause = often();
    config.allow_speed = often();
    config.snapshots = often();
    config.repair_desyncs = config.snapshots && often();
    config.wait_for_rejoin = config.allow_rejoin && !often();
    config.quorum = if often() { Quorum::Majority } else { Quorum::Leader };
}

impl Simulation {
    pub(super) fn has_rules(&self) -> bool {
        let Config {
            allow_rejoin, allow_late_join, host_migration, allow_pause, allow_speed, ..
        } = self.shared;
        allow_rejoin || allow_late_join || host_migration || allow_pause || allow_speed
    }

    pub(super) fn inject_rule_fault(&mut self, index: usize) {
        let game = &mut self.world.games[index];
        let exposed = !self.survivors.contains(index);
        // What the rules or the session's state do not allow is refused, and must change nothing.
        match self.rng.u8(..16) {
            _ if !game.is_up(self.world.now) && !game.crashed => {}
            0..=7 if exposed => self.rejoin(index),
            _ if game.crashed => {}
            8 => _ = game.session.set_paused(true),
            9 | 10 => _ = game.session.set_paused(false),
            // No faster than the links and the uplinks were sized for.
            11 if self.noisy || self.has_narrow_uplinks => {
                _ = game.session.set_speed(self.rng.u32(25..=100))
            }
            11 => _ = game.session.set_speed(self.rng.u32(25..=400)),
            12 if self.shared.repair_desyncs && !game.seats.is_empty() => {
                game.corrupt_from = Some(game.frames() + self.rng.usize(..30));
                self.has_corrupted = true;
            }
            13 => game.gives_snapshots = self.rng.bool(),
            _ => self.join(1),
        }
    }

    /// A new game rejoins with this one's ticket, usually after this one has crashed.
    fn rejoin(&mut self, old: usize) {
        if self.world.games[old].ticket.is_none() {
            return;
        }
        // A ticket stands for its session's vote, so one that is used while that session lives could
        // give two sides of a split a majority. Only the survivors are never split.
        let uses_live_ticket = self.rng.u8(..6) == 0
            && !self.survivors.games().is_empty()
            && !std::mem::replace(&mut self.has_used_live_ticket, true);
        self.world.games[old].crashed |= !uses_live_ticket;
        self.world.run_for(ms(self.rng.u64(..1500)));
        if let Some(signalling) = &self.signalling {
            signalling.place_next_game(&mut self.rng, &mut self.world);
        }
        let players = self.living_players().filter(|it| *it != old).collect::<Vec<_>>();
        let via = self
            .rng
            .choice(players)
            .filter(|_| self.hub.is_none())
            .or(self.living_hub())
            .unwrap_or(0);
        if let Ok(new) = self.world.try_rejoin(old, via) {
            // So could a ticket that is out of date.
            self.world.games[new].saves_tickets =
                self.rng.u8(..4) > 0 || self.survivors.games().is_empty();
            self.draw_load_time(new);
            _ = self.world.games[new].session.set_description("under faults");
        }
        self.routes.push(self.world.games.last().expect("one has been added").route);
    }

    /// A third of the joiners load for a while on their first frame.
    pub(super) fn draw_load_time(&mut self, game: usize) {
        if self.rng.u8(..3) == 0 {
            self.world.games[game].load_time = ms(self.rng.u64(..15_000));
        }
    }

    pub(super) fn living_players(&self) -> impl Iterator<Item = usize> + use<'_> {
        let games = self.world.games.iter().enumerate();
        games
            .filter(|(_, it)| !it.crashed && !it.seats.is_empty() && it.session.end().is_none())
            .map(|(at, _)| at)
    }

    /// The first game that believes it is the leader.
    pub(super) fn leader(&self) -> Option<usize> {
        if self.is_on_server() {
            return self.living_hosts().next();
        } else if self.hub.is_some() {
            return self.living_hub();
        }
        let games = &self.world.games;
        self.living_players()
            .find(|it| games[*it].session.stats().leader == Some(games[*it].seats[0]))
    }

    /// Resumes every pause, and has every game give its state and run at the normal speed.
    pub(super) fn reset_rule_faults(&mut self) {
        let now = self.world.now;
        for game in &mut self.world.games {
            game.gives_snapshots = true;
            if game.is_up(now) {
                _ = game.session.set_paused(false);
                _ = game.session.set_speed(100);
            }
        }
    }
}
