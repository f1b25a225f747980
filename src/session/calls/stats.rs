//! The calls that tell the game how things stand.

use crate::api::error::Error;
use crate::api::event::Event;
use crate::api::stats::{MatchInfo, PathKind, PlayerStats, Stats};
use crate::common::units::Time;
use crate::format::blob::Slot;
use crate::net::discovery::Discovery;
use crate::session::Core;
use crate::session::common::Common;
use crate::session::role::Role;

impl Core {
    pub fn match_info(&self) -> Option<MatchInfo> {
        match &self.role {
            Role::Player(player) => player.match_info(),
            Role::Viewer(viewer) => viewer.info(),
            Role::Hub(role) => role.match_info(),
        }
    }

    pub fn stats(&self, now: Time) -> Stats {
        let Common { config, endpoint, output, .. } = self.role.common();
        let frames = self.timeline().gate.next().0;
        let mut stats = Stats {
            frames,
            excess_frames: frames - self.timeline().length(),
            speed_percent: self.timeline().speed().percent().into(),
            dropped_events: output.dropped_events(),
            match_data_size: output.data().wanted(Slot::Match).size.into(),
            player_count: config.player_count,
            tick_rate: config.tick_rate,
            delay_mode: config.delay_mode,
            topology: config.topology,
            nat: endpoint.own_candidates().map(|candidates| candidates.nat).unwrap_or_default(),
            ..endpoint.traffic()
        };
        match &self.role {
            Role::Player(player) => player.describe(now, &mut stats),
            Role::Viewer(viewer) => viewer.describe(&mut stats),
            Role::Hub(role) => role.describe_session(now, &mut stats),
        }
        stats.path = self.as_carried(stats.path);
        stats
    }

    pub fn player_stats(&self, now: Time, player: u32) -> Result<PlayerStats, Error> {
        let seat = self.seat(player)?;
        let mut stats = PlayerStats {
            player,
            stand_in_frames: self.timeline().stand_in_count(seat),
            ..PlayerStats::default()
        };
        match &self.role {
            Role::Player(player) => player.describe_seat(now, seat, &mut stats),
            Role::Viewer(viewer) => viewer.describe_seat(seat, &mut stats),
            Role::Hub(role) => role.describe_seat(seat, &mut stats),
        }
        stats.path = self.as_carried(stats.path);
        Ok(stats)
    }

    /// A link knows that it goes by the relay, but not how we reach that.
    fn as_carried(&self, path: PathKind) -> PathKind {
        let discovery = self.discovery().filter(|_| path == PathKind::Relayed);
        path.over(discovery.and_then(Discovery::relay_carrier))
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.output_mut().poll_event()
    }
}
