//! What differs in the seeds whose matches have a hub.

use fastrand::Rng;
use framelock::{Config, MAX_MESSAGE_SIZE, Quorum, Topology};

use super::{HOST_ROUTE, Simulation};
use crate::internet::SERVER;
use crate::{LoopTiming, MatchLog, ms, noise};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HubKind {
    Seated,
    /// A dedicated server that runs the game.
    Stepping,
    /// One that does not.
    Polling,
    /// The server runs it, and no game is the hub.
    OnServer,
}

impl HubKind {
    pub fn opener_has_seat(self) -> bool {
        matches!(self, Self::Seated | Self::OnServer)
    }
}

/// Turns a mesh's config into a hub's.
pub(super) fn draw(rng: &mut Rng, config: &mut Config, topology: Topology) -> HubKind {
    config.topology = topology;
    config.host_migration = false;
    config.wait_for_rejoin = false;
    config.quorum = Quorum::Majority;
    config.hub_wait = ms([0, 0, 0, 0, 100, 200_000][rng.usize(..6)]);
    config.record_messages = rng.bool();
    // It has to hold what a survivor misses while its link is at its worst.
    config.history_size = (1 << 17)
        .max(config.player_count as usize * (config.input_size + 300) * 8192)
        .next_power_of_two()
        .min(1 << 26);
    if topology == Topology::Server {
        return HubKind::OnServer;
    }
    [HubKind::Seated, HubKind::Stepping, HubKind::Polling][rng.usize(..3)]
}

impl Simulation {
    pub(super) fn is_hub(&self, game: usize) -> bool {
        self.hub.is_some() && !self.is_on_server() && self.world.games[game].session.stats().is_host
    }

    /// The hub that callers reach, if it is up.
    pub(super) fn living_hub(&self) -> Option<usize> {
        self.living_hosts().rfind(|game| self.is_hub(*game) && !self.is_quick_player(*game))
    }

    /// The games that may make the host-only calls, one for each room.
    pub(super) fn living_hosts(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.world.games.len()).filter(|index| {
            let game = &self.world.games[*index];
            !game.crashed && game.session.end().is_none() && game.session.stats().is_host
        })
    }

    fn is_quick_player(&self, game: usize) -> bool {
        self.signalling.as_ref().is_some_and(|it| it.quick_players.contains(&game))
    }

    /// Guests have no links to each other, so a fault between two goes to the hub's link to one of them.
    pub(super) fn link_in_use(&mut self, a: usize, b: usize) -> (usize, usize) {
        if self.is_on_server() {
            return (a, SERVER);
        }
        let hub = self
            .routes
            .iter()
            .rposition(|route| *route == HOST_ROUTE)
            .filter(|_| self.hub.is_some());
        match hub {
            Some(hub) if a != hub => (a, hub),
            _ => (a, b),
        }
    }

    pub(super) fn inject_hub_fault(&mut self, index: usize) {
        let may_slow_down = !self.survivors.contains(index) && !self.is_hub(index);
        let game = &mut self.world.games[index];
        match self.rng.u8(..3) {
            _ if !game.is_up(self.world.now) => {}
            // For a while it cannot keep up.
            0 if may_slow_down && !game.seats.is_empty() => {
                let before = (game.loop_timing, game.extra_steps);
                game.loop_timing = LoopTiming::Timer { hz: 5.0, jitter: ms(0) };
                game.extra_steps = 0;
                game.most_ticks = 1;
                self.world.run_for(ms(self.rng.u64(..12_000)));
                let game = &mut self.world.games[index];
                (game.loop_timing, game.extra_steps) = before;
                game.most_ticks = usize::MAX;
            }
            _ => {
                for _ in 0..self.rng.u8(1..8) {
                    let message = noise(self.rng.u64(..), self.rng.usize(..=MAX_MESSAGE_SIZE));
                    // Only some sessions in some states take it.
                    let _ = game.session.send_message(&message).expect("it is small enough");
                }
            }
        }
    }

    /// A hub's guest is shown its commands in order and once each, and in the end all of them. It may have
    /// been skipped past some, and as a joiner it has stepped those of its seats' previous players.
    pub(super) fn check_guests_commands(&self, index: usize, played: &MatchLog, is_on: bool) {
        let game = &self.world.games[index];
        let queued = game.sent_commands.iter().filter(|(seed, _)| *seed == played.seed);
        let queued: Vec<_> = queued.map(|(_, command)| command).collect();
        let seated_on = game.seated_on(played.seed);
        let own = played
            .commands
            .iter()
            .filter(|(frame, from, _)| game.seats.contains(from) && *frame as usize >= seated_on);
        let delivered: Vec<_> = own.map(|(.., command)| command).collect();
        let was_skipped = game
            .matches()
            .any(|earlier| earlier.seed == played.seed && earlier.first < played.first);
        let skippable = if was_skipped { queued.len() } else { 0 };
        let is_sound = |skipped: usize| {
            if is_on {
                queued[skipped..] == delivered
            } else {
                queued[skipped..].starts_with(&delivered)
            }
        };
        assert!(
            queued.is_empty() || (0..=skippable).any(is_sound),
            "game {index} lost, doubled or holds back a command\n{}",
            self.world.event_log()
        );
    }
}
