//! What a game chooses before it creates a session.

use std::fmt;
use std::time::Duration;

use crate::api::error::{Cause, Error};
use crate::common::units::{
    MAX_DELAY_FRAMES, MAX_INPUT_SIZE, MAX_MATCH_DATA_SIZE, MAX_PLAYERS, MAX_PREDICTION_FRAMES,
    MAX_SPECTATORS, TickRate,
};

/// An idle link speaks every 100 ms, so a shorter limit on silence would fire on a healthy one.
pub(crate) const SHORTEST_SILENCE_MS: u32 = 200;

pub(crate) const DEFAULT_DISCONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// What that becomes where the others wait for a peer to come back: time to start a game again.
const DEFAULT_RETURN_TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_secs(120);

/// How the input delay is chosen. Every peer must use the same mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DelayMode {
    /// [`Config::delay_frames`] for the whole match. The largest that any peer asks for holds,
    /// within every peer's [`Config::max_delay_frames`].
    Fixed = 0,
    /// Measured before the match and constant during it.
    Variable = 1,
    /// Starts as `Variable` and grows by the frames waited whenever the link stalls the match.
    Dynamic = 2,
    /// Starts as `Variable`, then moves up and down to keep lag plus frozen time least.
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

/// Who plays on when peers lose each other. Under either rule, two sides never both do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quorum {
    /// The side with more than half of the peers, and at least two. It may replace a silent leader.
    #[default]
    Majority = 0,
    /// The leader's side, even if that is the leader alone. Only its goodbye passes the role on.
    Leader = 1,
}

/// A secret that the game's lobby hands to every player. Only its holders can take a seat.
pub type Key = [u8; 32];

/// Makes the datagrams that this session sends late or lost, to try a bad link on a good one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FakeLink {
    /// Added to each datagram, one way. At most 5 s.
    pub lag: Duration,
    /// Each datagram is up to this much later still. At most 5 s.
    pub jitter: Duration,
    /// The percentage of datagrams dropped, 0 to 100.
    pub loss_percent: f32,
}

impl FakeLink {
    /// A link with this lag, jitter and loss.
    pub fn new(lag: Duration, jitter: Duration, loss_percent: f32) -> Self {
        Self { lag, jitter, loss_percent }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        within("fake link lag in ms", self.lag.as_millis() as f64, 0, 5000)?;
        within("fake link jitter in ms", self.jitter.as_millis() as f64, 0, 5000)?;
        within("fake link loss in percent", self.loss_percent, 0, 100)
    }
}

/// A session's settings. Start from [`Config::new`] and change what you need.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Seats in the match, 1 to 16.
    pub player_count: u32,
    /// Bytes in one player's input for one frame, 0 to 1,024.
    pub input_size: usize,
    /// Frames per second, 1 to 240. Default 60.
    pub tick_rate: TickRate,
    /// How the delay is chosen. Default adaptive.
    pub delay_mode: DelayMode,
    /// The delay in fixed mode, and in every mode offline. 0 to 60, default 6.
    pub delay_frames: u32,
    /// The least delay that the automatic modes choose. A peer whose maximum is lower cannot
    /// connect. Default 1.
    pub min_delay_frames: u32,
    /// The most delay that this peer plays with, whatever the others ask for. In fixed mode, its
    /// own `delay_frames` is allowed too. Default 15.
    pub max_delay_frames: u32,
    /// For adaptive delay: the lag, in ms, that is worth paying to avoid 1% of frozen time. Raise
    /// it for smoother play, lower it for sharper controls. 1 to 10,000, default 66.7.
    pub frozen_price_ms: f32,
    /// Who decides when a tick happens.
    pub pacing: Pacing,
    /// What carries the datagrams.
    pub transport: Transport,
    /// The UDP address to listen on: `":7000"` for IPv4 and IPv6 alike, `"192.0.2.1:7000"` or
    /// `"[::1]:7000"`. The default, `":0"`, takes any free port.
    pub bind_address: String,
    /// Whether a thread serves the UDP socket, which keeps the link alive while the game loads
    /// and times arrivals exactly. Default on. The manual clock never starts one.
    pub network_thread: bool,
    /// Where the session gets the time.
    pub clock: Clock,
    /// Names the game and the version of its simulation. Peers that differ are refused.
    pub game_id: String,
    /// With a key, only its holders can take a seat. Without, the first caller can, unless the seat
    /// was given an address.
    pub key: Option<Key>,
    /// Whether this peer is ready as soon as it connects. Default on.
    pub auto_ready: bool,
    /// How long to dial a peer that does not answer. Default 10 s.
    pub connect_timeout: Option<Duration>,
    /// How long to wait for a peer to call. Default for ever.
    pub listen_timeout: Option<Duration>,
    /// How long to wait, once ready, for a peer that is connected but not, or for one to confirm a
    /// finish. Default for ever.
    pub ready_timeout: Option<Duration>,
    /// How long one stall, or the wait for a peer to confirm a finish, may last. A pause is no
    /// stall. Default 120 s; that value leaves a silent peer to `disconnect_timeout`.
    pub stall_timeout: Option<Duration>,
    /// The silence after which a peer is reported as interrupted. Default 0.5 s.
    pub interrupt_timeout: Option<Duration>,
    /// The silence after which a peer is given up. Default 10 s; that value means 60 s where the
    /// match waits for the peer to rejoin.
    pub disconnect_timeout: Option<Duration>,
    /// Lag, jitter and loss to add to what this session sends. Default none.
    pub fake_link: FakeLink,
    /// The game's own id for the user at this machine, which the other peers see.
    pub user_id: u64,
    /// Whether other players may learn this peer's address, to talk with it directly. Default on.
    /// When it is off, a guest's address or route is told to no other guest, and the host forwards
    /// for it; a host tells no guest another's. In a room, this peer also plays only through the
    /// relay, so that no other player learns its address.
    pub share_addresses: bool,
    /// How many spectators this peer serves, 0 to 32. Default 0.
    pub max_spectators: u32,
    /// How far behind they are held: newer input is never sent to them. At most an hour.
    pub spectator_delay: Duration,
    /// Bytes of the match kept for spectators and joiners to catch up from. They are reserved only
    /// if there can be any, and touched only as they are used. 64 KB to 256 MB, default 32 MB.
    pub history_size: usize,
    /// The largest match data or snapshot that this peer takes, in bytes. It is reserved only
    /// when it comes. At most 128 MB, default 16 MB.
    pub max_data_size: usize,
    /// Where `framelock serve` runs, for rooms, STUN and the relay: one or more of `host:port#key`,
    /// as it prints, with commas between. Rooms need the key of every server that is not on
    /// loopback. For invites alone, any STUN server's `host:port` will do. There is no default.
    pub server_address: String,
    /// For a game with a lobby and a TURN server of its own: `user:password@host:port`.
    pub relay_address: String,
    /// Whether a session that joins or watches takes the host's player count, tick rate and delay
    /// mode in place of its own. [`Stats`](crate::Stats) then has them. Default off.
    pub follow_host: bool,
    /// Whether a host answers searches of the LAN and of its address. Anyone who finds it can join
    /// without a code or an invite, unless there is a `key`. Default off.
    pub discoverable: bool,
    /// The UDP port at which discoverable hosts hear searches of the LAN. Any number of them can
    /// share it. Default 28740; 0 for none.
    pub lan_port: u16,
    /// Whether a dropped peer's seats are kept until the match ends, for it to come back with its
    /// ticket. Like the next seven, it is a rule, and off by default: the host's binds all, and a
    /// peer that has not asked for it is refused.
    pub allow_rejoin: bool,
    /// Whether three or more stay stalled while a peer comes back, as two do, so that its seats are
    /// never empty.
    pub wait_for_rejoin: bool,
    /// Whether a new player may take an empty seat during a match.
    pub allow_late_join: bool,
    /// Whether the lobby, the rematch and the room go on under another leader when theirs is gone.
    pub host_migration: bool,
    /// Who plays on when peers lose each other.
    pub quorum: Quorum,
    /// Whether any peer may pause and resume.
    pub allow_pause: bool,
    /// Whether any peer may change the speed.
    pub allow_speed: bool,
    /// Whether a peer whose checksum differs is given the others' state. It takes `snapshots`.
    pub repair_desyncs: bool,
    /// Whether a kicked peer's user id and address are refused from then on. Only the host's
    /// setting counts. Default on.
    pub ban_kicked: bool,
    /// Whether this game saves and loads its state when the session asks, for quick joins, repairs
    /// and key frames. Default off.
    pub snapshots: bool,
    /// With `snapshots`, the frames between a recording's key frames. Default 600; 0 for none.
    pub key_frame_interval: u32,
    /// How many shown frames may be unsure, 0 (the default) to 30. Above 0, the game's loop calls
    /// [`Session::predict_frame`](crate::Session::predict_frame). Each peer chooses for itself.
    pub prediction_frames: u32,
    /// For testing offline: has the game redo its last `prediction_frames` on every tick, and
    /// compares their checksums. Default off.
    pub check_prediction: bool,
}

impl Config {
    /// How long a peer may be silent while the match waits for it to come back.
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
        Self {
            player_count,
            input_size,
            tick_rate: TickRate::default(),
            delay_mode: DelayMode::default(),
            delay_frames: 6,
            min_delay_frames: 1,
            max_delay_frames: 15,
            frozen_price_ms: 66.7,
            pacing: Pacing::default(),
            transport: Transport::default(),
            bind_address: ":0".to_owned(),
            network_thread: true,
            clock: Clock::default(),
            game_id: String::new(),
            key: None,
            auto_ready: true,
            connect_timeout: Some(Duration::from_secs(10)),
            listen_timeout: None,
            ready_timeout: None,
            stall_timeout: Some(DEFAULT_STALL_TIMEOUT),
            interrupt_timeout: Some(Duration::from_millis(500)),
            disconnect_timeout: Some(DEFAULT_DISCONNECT_TIMEOUT),
            fake_link: FakeLink::default(),
            user_id: 0,
            share_addresses: true,
            max_spectators: 0,
            spectator_delay: Duration::ZERO,
            history_size: 32 << 20,
            max_data_size: 16 << 20,
            server_address: String::new(),
            relay_address: String::new(),
            follow_host: false,
            discoverable: false,
            lan_port: 28740,
            allow_rejoin: false,
            wait_for_rejoin: false,
            allow_late_join: false,
            host_migration: false,
            quorum: Quorum::default(),
            allow_pause: false,
            allow_speed: false,
            repair_desyncs: false,
            ban_kicked: true,
            snapshots: false,
            key_frame_interval: 600,
            prediction_frames: 0,
            check_prediction: false,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        within("player_count", self.player_count, 1, MAX_PLAYERS)?;
        within("input_size", self.input_size as f64, 0, MAX_INPUT_SIZE as u32)?;
        let TickRate { numerator, denominator } = self.tick_rate.reduced();
        within("the tick rate's denominator", denominator, 1, 1_000_000)?;
        within("the tick rate in Hz", f64::from(numerator) / f64::from(denominator), 1, 240)?;
        within("delay_frames", self.delay_frames, 0, MAX_DELAY_FRAMES)?;
        validate_delay_bounds(self.min_delay_frames, self.max_delay_frames)?;
        within("frozen_price_ms", self.frozen_price_ms, 1, 10_000)?;
        within("max_spectators", self.max_spectators, 0, MAX_SPECTATORS)?;
        within("the spectator delay in ms", self.spectator_delay.as_millis() as f64, 0, 3_600_000)?;
        within("history_size", self.history_size as f64, 1 << 16, 1 << 28)?;
        within("max_data_size", self.max_data_size as f64, 0, MAX_MATCH_DATA_SIZE as u32)?;
        for (name, silence) in [
            ("the interrupt timeout in ms", self.interrupt_timeout),
            ("the disconnect timeout in ms", self.disconnect_timeout),
        ] {
            silence.map_or(Ok(()), |span| {
                within(name, span.as_millis() as f64, SHORTEST_SILENCE_MS, u32::MAX)
            })?;
        }
        within(
            "prediction_frames",
            self.prediction_frames,
            self.check_prediction.into(),
            MAX_PREDICTION_FRAMES,
        )?;
        if self.repair_desyncs && !self.snapshots {
            return Err(Error::argument(
                "repair_desyncs needs the game's state; set snapshots too",
            ));
        } else if self.wait_for_rejoin && !self.allow_rejoin {
            return Err(Error::argument("wait_for_rejoin waits in vain; set allow_rejoin too"));
        } else if self.key == Some(Key::default()) {
            return Err(Error::argument("a key of zeros is no secret; use generate_key, or None"));
        }
        self.fake_link.validate()
    }
}

/// The settings that peers must share, less the key, which must stay out of logs.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("player_count", &self.player_count)
            .field("input_size", &self.input_size)
            .field("tick_rate", &self.tick_rate)
            .field("delay_mode", &self.delay_mode)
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
