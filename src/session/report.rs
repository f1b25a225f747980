//! What the game can read of a session.

use super::{Core, Phase};
use crate::error::Error;
use crate::event::{End, Event, State};
use crate::link::Route;
use crate::stats::{PlayerStats, Stats};
use crate::units::{Player, Time};

impl Core {
    pub fn state(&self) -> State {
        match self.phase {
            Phase::Created => State::Created,
            Phase::Connecting { .. } => State::Connecting,
            Phase::Lobby { .. } => State::Lobby,
            Phase::Running => State::Running,
            Phase::Over { leaving: true, .. } => State::Leaving,
            Phase::Over { .. } => State::Ended,
        }
    }

    pub fn ending(&self) -> Option<End> {
        match self.phase {
            Phase::Over { end, .. } => Some(end),
            _ => None,
        }
    }

    pub fn seed(&self) -> Option<u64> {
        self.match_info().map(|info| info.seed)
    }

    pub fn report(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    pub fn stats(&self, now: Time) -> Stats {
        let present_stall = self.stalled_for(now);
        let mut stats = Stats {
            frames: self.gate.next(),
            delay_frames: self.delay.whole_frames(),
            delay: self.config.tick_rate.span(self.delay).into(),
            stalls: self.stalls.count.saturating_add(present_stall.is_some().into()),
            stalled: (self.stalls.time + present_stall.unwrap_or_default()).into(),
            waiting_for: self.waiting_for(now),
            dropped_events: self.events.dropped,
            ..self.traffic
        };
        for link in self.live_peers().map(|peer| &peer.link) {
            stats.round_trip = stats.round_trip.max(link.timing.smoothed.into());
            stats.jitter = stats.jitter.max(link.timing.jitter.into());
            stats.loss_percent = stats.loss_percent.max(link.loss.percent());
        }
        stats
    }

    pub fn player_stats(&self, now: Time, player: Player) -> Result<PlayerStats, Error> {
        self.check_player(player)?;
        let nobody = PlayerStats { player, ..PlayerStats::default() };
        if self.local.contains(player) {
            let (peer, ready) = (Some(self.id()), self.status.ready);
            let (user_id, seats) = (self.config.user_id, self.local.0);
            return Ok(PlayerStats { peer, local: true, ready, user_id, seats, ..nobody });
        }
        if self.viewer.is_some() {
            return Ok(PlayerStats {
                user_id: self.current.opening.user_ids[player as usize],
                ..nobody
            });
        }
        let holder = self.peers.iter().find(|peer| peer.seats.contains(player) && !peer.cut);
        Ok(holder.map_or(nobody, |peer| PlayerStats {
            peer: Some(peer.id()),
            ready: peer.status.ready,
            user_id: peer.user_id,
            seats: peer.seats.0,
            forwarded: matches!(peer.route(now), Route::Via(_)),
            interrupted: peer.interrupted,
            round_trip: peer.link.timing.smoothed.into(),
            jitter: peer.link.timing.jitter.into(),
            loss_percent: peer.link.loss.percent(),
            slack_us: peer.slack.0,
            link_stalls: peer.link_stalls.count,
            link_stalled: peer.link_stalls.time.into(),
            game_stalls: peer.game_stalls.count,
            game_stalled: peer.game_stalls.time.into(),
            ..nobody
        }))
    }
}
