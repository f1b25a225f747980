//! What a game chooses before it creates a session.

use std::fmt;
use std::time::Duration;

use crate::api::error::{Cause, Error};
use crate::common::units::{
    MAX_DELAY_FRAMES, MAX_HUB_PLAYERS, MAX_PLAYERS, MAX_PREDICTION_FRAMES, TickRate,
};

use crate::format::wire::hub_settings::MAX_GAME_ID_SIZE;
use crate::format::wire::room::MAX_LOGIN_TOKEN_SIZE;

// `Config`, its defaults and its range checks, from the table in settings/mod.rs.
include!(concat!(env!("OUT_DIR"), "/config.rs"));

/// What the default disconnect timeout becomes while the match waits for a peer to rejoin: long
/// enough to restart a game.
const DEFAULT_RETURN_TIMEOUT: Duration = Duration::from_secs(60);

/// How the input delay is chosen. In a mesh, every peer must use the same mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DelayMode {
    /// [`Config::delay_frames`] for the whole match. The largest delay that any peer asks for
    /// applies, within every peer's [`Config::max_delay_frames`].
    Fixed = 0,
    /// Measured before the match and constant during it.
    Variable = 1,
    /// Starts as `Variable` and grows by the number of frames stalled whenever the link stalls the
    /// match.
    Dynamic = 2,
    /// Starts as `Variable`, then moves up and down to minimise lag plus frozen time.
    #[default]
    Adaptive = 3,
}

impl DelayMode {
    pub(crate) fn from_code(code: u64) -> Option<Self> {
        [Self::Fixed, Self::Variable, Self::Dynamic, Self::Adaptive]
            .into_iter()
            .find(|mode| *mode as u64 == code)
    }
}

/// Who decides when a tick happens. Peers may differ in this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pacing {
    /// The game, on its own timer or vsync.
    #[default]
    Game = 0,
    /// The library, through [`Session::time_until_tick`](crate::Session::time_until_tick). It holds
    /// the peers in phase, which saves half a frame of delay.
    Tick = 1,
    /// As `Tick`, and the game also pushes input when
    /// [`Session::time_until_input`](crate::Session::time_until_input) reaches zero, so the
    /// adaptive delay need not be a whole number of frames.
    Subframe = 2,
}

/// What carries the datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A UDP socket that the session owns.
    #[default]
    Udp = 0,
    /// The game: Steam, EOS or a console's network.
    External = 1,
}

/// Where the session gets the time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// The operating system's monotonic clock.
    #[default]
    System = 0,
    /// [`Session::set_time`](crate::Session::set_time), for tests in virtual time.
    Manual = 1,
}

/// How the machines of a match are connected. Every peer must use the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// Every peer sends its input to every other, and all wait for the slowest. It is best for two
    /// players, and for a few on good lines.
    #[default]
    Mesh = 0,
    /// The host makes the frames on its own clock and waits for nobody, so each guest has only
    /// the lag of its own line. The host may hold seats or none.
    Hub = 1,
    /// As `Hub`, with the room's server as the hub. Nobody hosts: the player who opens the room leads
    /// it, and another takes over when that one goes.
    Server = 2,
}

impl Topology {
    pub(crate) fn from_code(code: u64) -> Option<Self> {
        [Self::Mesh, Self::Hub, Self::Server].into_iter().find(|topology| *topology as u64 == code)
    }

    /// The most seats in a match.
    pub(crate) fn max_players(self) -> u32 {
        if self == Self::Mesh { MAX_PLAYERS } else { MAX_HUB_PLAYERS }
    }
}

/// Which side continues after a network partition. Under either rule, at most one does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quorum {
    /// The side with more than half of the peers, and at least two. It may replace a silent leader.
    #[default]
    Majority = 0,
    /// The leader's side, even if that is the leader alone. Another peer becomes the leader
    /// only if this one leaves cleanly.
    Leader = 1,
}

/// A secret that the game's lobby hands to every player. Only peers that have it can join as
/// players.
pub type Key = [u8; 32];

/// Delays and drops the datagrams that this session sends, to simulate a bad link.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FakeLink {
    /// Added to each datagram, one way. At most 5 s.
    pub lag: Duration,
    /// The most random lag added to each datagram, on top of `lag`. At most 5 s.
    pub jitter: Duration,
    /// The percentage of datagrams dropped, 0 to 100.
    pub loss_percent: f32,
}

impl FakeLink {
    /// A link with this lag, jitter and loss.
    pub fn new(lag: Duration, jitter: Duration, loss_percent: f32) -> Self {
        Self { lag, jitter, loss_percent }
    }
}

impl Config {
    /// How long a peer may be silent while the match waits for it to rejoin.
    pub(crate) fn return_timeout(&self) -> Option<Duration> {
        let chosen = self.disconnect_timeout;
        if chosen == Some(DEFAULT_DISCONNECT_TIMEOUT) {
            Some(DEFAULT_RETURN_TIMEOUT)
        } else {
            chosen
        }
    }

    /// The defaults for `player_count` players who each send `input_size` bytes a frame.
    pub fn new(player_count: u32, input_size: usize) -> Self {
        Self { player_count, input_size, ..Self::defaults() }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        validate_delay_bounds(self.min_delay_frames, self.max_delay_frames)?;
        self.check_topology()?;
        self.check_ranges()?;
        let TickRate { numerator, denominator } = self.tick_rate.reduced();
        within("the tick rate's denominator", denominator, 1, 1_000_000)?;
        within("the tick rate in Hz", f64::from(numerator) / f64::from(denominator), 1, 240)?;
        if self.check_prediction {
            within("prediction_frames", self.prediction_frames, 1, MAX_PREDICTION_FRAMES)?;
        }
        if self.repair_desyncs && !self.snapshots {
            return Err(Error::argument(
                "repair_desyncs needs the game's state; set snapshots too",
            ));
        } else if self.wait_for_rejoin && !self.allow_rejoin {
            return Err(Error::argument(
                "wait_for_rejoin has no effect alone; set allow_rejoin too",
            ));
        } else if self.login_token.trim().len() > MAX_LOGIN_TOKEN_SIZE {
            return Err(Error::argument("login_token has over 900 bytes; give it fewer claims"));
        } else if self.key == Some(Key::default()) {
            return Err(Error::argument(
                "an all-zero key is not secret; use generate_key, or None",
            ));
        }
        self.fake_link.validate()
    }

    /// Refuses the settings that mean nothing in this topology.
    fn check_topology(&self) -> Result<(), Error> {
        let problem = match self.topology {
            Topology::Mesh if self.player_count > MAX_PLAYERS => {
                return Err(Error(Cause::TooManyForMesh(self.player_count)));
            }
            Topology::Mesh if !self.hub_wait.is_zero() => {
                "hub_wait_ms is for a hub, and a mesh always waits; set topology, or leave it 0"
            }
            Topology::Mesh => return Ok(()),
            Topology::Server if self.transport == Transport::External => {
                "the server's hub is reached through a room, which needs UDP as the transport"
            }
            Topology::Server if self.game_id.len() > MAX_GAME_ID_SIZE => {
                "game_id has over 255 bytes, which the server's hub does not take; shorten it"
            }
            Topology::Server if self.discoverable => {
                "discoverable is for a host on the LAN; for the server's rooms, set list_room"
            }
            Topology::Server if self.host_migration => {
                "host_migration is for a mesh; on the server another player takes over anyway"
            }
            _ if self.wait_for_rejoin => {
                "wait_for_rejoin is for a mesh; a hub plays on, unless hub_wait_ms makes it wait"
            }
            _ if self.host_migration => {
                "host_migration is for a mesh, since a match ends with its hub; turn it off"
            }
            _ if self.quorum != Quorum::Majority => {
                "quorum is for a mesh, since a hub decides alone; leave it at its default"
            }
            _ if self.check_prediction => {
                "check_prediction is for one machine; leave topology at its default to use it"
            }
            _ => return Ok(()),
        };
        Err(Error::argument(problem))
    }
}

/// The settings that peers must share, except the key, which must stay out of logs.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("player_count", &self.player_count)
            .field("input_size", &self.input_size)
            .field("tick_rate", &self.tick_rate)
            .field("delay_mode", &self.delay_mode)
            .field("topology", &self.topology)
            .field("game_id", &self.game_id)
            .finish_non_exhaustive()
    }
}

pub(crate) fn validate_delay_bounds(min_frames: u32, max_frames: u32) -> Result<(), Error> {
    within("max_delay_frames", max_frames, 0, MAX_DELAY_FRAMES)?;
    within("min_delay_frames, which may not exceed max_delay_frames,", min_frames, 0, max_frames)
}

pub(crate) fn within(
    name: &'static str,
    value: impl Into<f64>,
    min: u32,
    max: u32,
) -> Result<(), Error> {
    let value = value.into();
    if (f64::from(min)..=f64::from(max)).contains(&value) {
        Ok(())
    } else {
        Err(Error(Cause::OutOfRange { name, value, min, max }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MAX_INPUT_SIZE, MAX_MATCH_DATA_SIZE, MAX_PLAYERS, MAX_SPECTATORS};

    #[test]
    fn the_ranges_in_the_table_end_at_the_public_limits() {
        let setters: [fn(&mut Config, u32); 6] = [
            |config, excess| config.player_count = MAX_PLAYERS + excess,
            |config, excess| config.input_size = MAX_INPUT_SIZE + excess as usize,
            |config, excess| config.delay_frames = MAX_DELAY_FRAMES + excess,
            |config, excess| config.max_spectators = MAX_SPECTATORS + excess,
            |config, excess| config.max_data_size = MAX_MATCH_DATA_SIZE + excess as usize,
            |config, excess| config.prediction_frames = MAX_PREDICTION_FRAMES + excess,
        ];
        for (index, set) in setters.into_iter().enumerate() {
            for excess in [0, 1] {
                let mut config = Config::new(2, 1);
                set(&mut config, excess);
                assert_eq!(config.validate().is_ok(), excess == 0, "setter {index}");
            }
        }
    }
}
