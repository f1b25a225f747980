//! The config struct.

use std::ffi::c_char;
use std::ptr;
use std::time::Duration;

use super::boundary::{Growing, OutStruct, check_struct_size, guard, text};
use super::library::FRAMELOCK_KEY_SIZE;
use super::result::FramelockResult;
use crate::api::config::within;
use crate::api::error::Cause;
use crate::{Clock, Config, DelayMode, Error, FakeLink, Pacing, Quorum, TickRate, Transport};

/// Delay mode: `delay_frames` for the whole match. If peers differ, the largest holds, within every
/// peer's `max_delay_frames`.
pub const FRAMELOCK_DELAY_FIXED: u32 = 0;
/// Delay mode: measured before the match, and constant during it.
pub const FRAMELOCK_DELAY_VARIABLE: u32 = 1;
/// Delay mode: starts as variable, and grows by the frames waited when the link causes a stall.
pub const FRAMELOCK_DELAY_DYNAMIC: u32 = 2;
/// Delay mode: starts as variable, then moves up and down to keep lag plus frozen time least. The
/// default.
pub const FRAMELOCK_DELAY_ADAPTIVE: u32 = 3;

/// Pacing: the game ticks on its own timer or vsync. The default.
pub const FRAMELOCK_PACING_GAME: u32 = 0;
/// Pacing: the game ticks while framelock_time_until_tick_us() is 0. This holds the peers in
/// phase, which saves half a frame of delay.
pub const FRAMELOCK_PACING_TICK: u32 = 1;
/// Pacing: as tick, and the game also pushes input when framelock_time_until_input_us() is 0, so
/// the adaptive delay need not be a whole number of frames.
pub const FRAMELOCK_PACING_SUBFRAME: u32 = 2;

/// Transport: a UDP socket that the session owns. The default.
pub const FRAMELOCK_TRANSPORT_UDP: u32 = 0;
/// Transport: the game carries the datagrams, over Steam, EOS or a console's network.
pub const FRAMELOCK_TRANSPORT_EXTERNAL: u32 = 1;

/// Clock: the operating system's monotonic clock. The default.
pub const FRAMELOCK_CLOCK_SYSTEM: u32 = 0;
/// Clock: framelock_set_time_us(), for tests in virtual time.
pub const FRAMELOCK_CLOCK_MANUAL: u32 = 1;

/// Quorum: the side with more than half of the peers, and at least two, plays on. It may replace a
/// silent leader. The default.
pub const FRAMELOCK_QUORUM_MAJORITY: u32 = 0;
/// Quorum: the leader's side plays on, even if that is the leader alone. Only its goodbye passes
/// the role on.
pub const FRAMELOCK_QUORUM_LEADER: u32 = 1;

/// A session's settings. Start from framelock_config_init() and change what you need.
/// Peers must agree on player_count, input_size, the tick rate, delay_mode, game_id and key, though
/// `follow_host` takes the host's count, rate and mode. A guest must also ask for each of its rules.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockConfig {
    /// The size of this struct. Set by framelock_config_init().
    pub struct_size: u32,
    /// Seats in the match, 1 to 16. Default 2.
    pub player_count: u32,
    /// The UDP address to listen on: ":7000" for IPv4 and IPv6 alike, "192.0.2.1:7000" or
    /// "[::1]:7000". NULL, the default, takes any free port.
    pub bind_address: *const c_char,
    /// Names the game and the version of its simulation, such as "brawl 1.2". May be NULL.
    pub game_id: *const c_char,
    /// With a key, only its holders can take a seat. All zeros, the default, means no key: the
    /// first caller takes a seat, unless that seat was given an address.
    pub key: [u8; FRAMELOCK_KEY_SIZE],
    /// Bytes in one player's input for one frame, 0 to 1024. Default 0, so set it.
    pub input_size: u32,
    /// Frames per second are this over tick_rate_denominator, 1 to 240. Default 60.
    pub tick_rate_numerator: u32,
    /// Default 1, and at most 1000000. For 59.94 Hz, use 60000 over 1001.
    pub tick_rate_denominator: u32,
    /// One of FRAMELOCK_DELAY_*. Default FRAMELOCK_DELAY_ADAPTIVE.
    pub delay_mode: u32,
    /// The delay in fixed mode, and in every mode offline. 0 to 60, default 6.
    pub delay_frames: u32,
    /// The least delay that the automatic modes choose. A peer whose maximum is lower cannot
    /// connect. Default 1.
    pub min_delay_frames: u32,
    /// The most delay that this peer plays with, whatever the others ask for. In fixed mode, its
    /// own `delay_frames` is allowed too. Default 15.
    pub max_delay_frames: u32,
    /// One of FRAMELOCK_PACING_*. Peers may differ in this.
    pub pacing: u32,
    /// One of FRAMELOCK_TRANSPORT_*.
    pub transport: u32,
    /// One of FRAMELOCK_CLOCK_*.
    pub clock: u32,
    /// 1, the default, to serve the UDP socket from a thread, which keeps the link alive while
    /// the game loads and times arrivals exactly. The manual clock never starts one.
    pub network_thread: u32,
    /// 1, the default, to be ready on connecting; 0 to wait for framelock_set_ready().
    pub auto_ready: u32,
    /// How long to dial a peer that does not answer. Default 10000. In every timeout, 0 is never.
    pub connect_timeout_ms: u32,
    /// How long to wait for a peer to call. Default 0.
    pub listen_timeout_ms: u32,
    /// How long to wait, once ready, for a peer that is connected but not, or for one to confirm a
    /// finish. Default 0.
    pub ready_timeout_ms: u32,
    /// How long one stall, or the wait for a peer to confirm a finish, may last. A pause is no
    /// stall. Default 120000; that value leaves a silent peer to `disconnect_timeout_ms`.
    pub stall_timeout_ms: u32,
    /// The silence after which a peer is reported as interrupted. At least 200, default 500.
    pub interrupt_timeout_ms: u32,
    /// The silence after which a peer is given up. At least 200. Default 10000; that value means
    /// 60000 where the match waits for the peer to rejoin.
    pub disconnect_timeout_ms: u32,
    /// For testing: lag added to each datagram that this session sends, so one way. Up to 5000.
    pub fake_lag_ms: u32,
    /// For testing: each datagram is up to this much later still. Up to 5000.
    pub fake_jitter_ms: u32,
    /// For testing: the percentage of the datagrams sent that are dropped, 0 to 100.
    pub fake_loss_percent: f32,
    /// For adaptive delay: the lag, in ms, that is worth paying to avoid 1% of frozen time. Raise
    /// it for smoother play, lower it for sharper controls. 1 to 10000, default 66.7.
    pub frozen_price_ms: f32,
    /// Your own id for the user at this machine, which the other peers see in the player stats.
    pub user_id: u64,
    /// 1, the default, to let other players learn this peer's address and talk with it directly.
    /// With 0, a guest's address or route is told to no other guest, and the host forwards for it;
    /// a host tells no guest another's. In a room, this peer also plays only through the relay, so
    /// that no other player learns its address.
    pub share_addresses: u32,
    /// How many spectators this peer serves, 0 to 32. Default 0.
    pub max_spectators: u32,
    /// How far behind they are held: newer input is never sent to them. Up to 3600000, default 0.
    pub spectator_delay_ms: u32,
    /// Bytes of the match kept for spectators and joiners to catch up from. They are reserved only
    /// if there can be any, and touched only as they are used. 65536 to 268435456, default
    /// 33554432, which is hours of four mice with a checksum on every frame.
    pub history_size: u32,
    /// The largest match data or snapshot that this peer takes, in bytes. It is reserved only
    /// when it comes. Up to FRAMELOCK_MAX_MATCH_DATA_SIZE, default 16777216.
    pub max_data_size: u64,
    /// Where `framelock serve` runs, for rooms, STUN and the relay: one or more of "host:port#key",
    /// as it prints, with commas between. Rooms need the key of every server that is not on
    /// loopback. For invites alone, any STUN server's "host:port" will do. NULL, the default, names
    /// none.
    pub server_address: *const c_char,
    /// For a game with a lobby and a TURN server of its own: "user:password@host:port". May be NULL.
    pub relay_address: *const c_char,
    /// 1 for a session that joins or watches to take the host's player count, tick rate and delay
    /// mode in place of its own. FramelockStats then has them. Default 0.
    pub follow_host: u32,
    /// 1 for a host to answer searches of the LAN and of its address. Anyone who finds it can join
    /// without a code or an invite, unless there is a key. Default 0.
    pub discoverable: u32,
    /// The UDP port at which discoverable hosts hear searches of the LAN. Any number of them can
    /// share it. Default 28740; 0 for none.
    pub lan_port: u32,
    /// 1 to keep a dropped peer's seats until the match ends, for it to come back with its ticket.
    /// Like the next seven, it is a rule: the host's binds all, and a peer that has not asked for
    /// it is refused. Default 0.
    pub allow_rejoin: u32,
    /// 1 for three or more to stay stalled while a peer comes back, as two do, so that its seats
    /// are never empty. Default 0.
    pub wait_for_rejoin: u32,
    /// 1 to let a new player take an empty seat during a match. Default 0.
    pub allow_late_join: u32,
    /// 1 for the lobby, the rematch and the room to go on under another leader when theirs is gone.
    /// Default 0.
    pub host_migration: u32,
    /// Who plays on when peers lose each other: one of FRAMELOCK_QUORUM_*.
    pub quorum: u32,
    /// 1 to let any peer pause and resume. Default 0.
    pub allow_pause: u32,
    /// 1 to let any peer change the speed. Default 0.
    pub allow_speed: u32,
    /// 1 to give a peer whose checksum differs the others' state. It takes `snapshots`. Default 0.
    pub repair_desyncs: u32,
    /// 1, the default, to refuse a kicked peer's user id and address from then on. Only the host's
    /// setting counts.
    pub ban_kicked: u32,
    /// 1 if this game saves and loads its state when the session asks, for quick joins, repairs and
    /// key frames. Default 0.
    pub snapshots: u32,
    /// With `snapshots`, the frames between a recording's key frames. Default 600; 0 for none.
    pub key_frame_interval: u32,
    /// How many shown frames may be unsure, 0 (the default) to 30. Above 0, the game's loop calls
    /// framelock_predict_frame(). Each peer chooses for itself.
    pub prediction_frames: u32,
    /// For testing offline: 1 to have the game redo its last `prediction_frames` on every tick, and
    /// compare their checksums. Default 0.
    pub check_prediction: u32,
}

impl Growing for FramelockConfig {
    const FIRST_SIZE: usize = 152 + 2 * size_of::<*const c_char>();
}

pub(super) fn fake_link(lag_ms: u32, jitter_ms: u32, loss_percent: f32) -> FakeLink {
    let [lag, jitter] = [lag_ms, jitter_ms].map(|ms| Duration::from_millis(ms.into()));
    FakeLink { lag, jitter, loss_percent }
}

/// The option at the index `code`; they are listed in the order of their constants.
fn choose<T: Copy>(name: &'static str, code: u32, options: &[T]) -> Result<T, Error> {
    within(name, code, 0, options.len() as u32 - 1).map(|()| options[code as usize])
}

impl FramelockConfig {
    fn defaults() -> Self {
        let config = Config::new(2, 0);
        let ms = |timeout: Option<Duration>| timeout.map_or(0, |span| span.as_millis() as u32);
        Self {
            struct_size: size_of::<Self>() as u32,
            player_count: config.player_count,
            bind_address: ptr::null(),
            game_id: ptr::null(),
            key: [0; _],
            input_size: config.input_size as u32,
            tick_rate_numerator: config.tick_rate.numerator,
            tick_rate_denominator: config.tick_rate.denominator,
            delay_mode: config.delay_mode as u32,
            delay_frames: config.delay_frames,
            min_delay_frames: config.min_delay_frames,
            max_delay_frames: config.max_delay_frames,
            pacing: config.pacing as u32,
            transport: config.transport as u32,
            clock: config.clock as u32,
            network_thread: config.network_thread.into(),
            auto_ready: config.auto_ready.into(),
            connect_timeout_ms: ms(config.connect_timeout),
            listen_timeout_ms: ms(config.listen_timeout),
            ready_timeout_ms: ms(config.ready_timeout),
            stall_timeout_ms: ms(config.stall_timeout),
            interrupt_timeout_ms: ms(config.interrupt_timeout),
            disconnect_timeout_ms: ms(config.disconnect_timeout),
            fake_lag_ms: 0,
            fake_jitter_ms: 0,
            fake_loss_percent: 0.0,
            frozen_price_ms: config.frozen_price_ms,
            user_id: config.user_id,
            share_addresses: config.share_addresses.into(),
            max_spectators: config.max_spectators,
            spectator_delay_ms: 0,
            history_size: config.history_size as u32,
            max_data_size: config.max_data_size as u64,
            server_address: ptr::null(),
            relay_address: ptr::null(),
            follow_host: config.follow_host.into(),
            discoverable: config.discoverable.into(),
            lan_port: config.lan_port.into(),
            allow_rejoin: config.allow_rejoin.into(),
            wait_for_rejoin: config.wait_for_rejoin.into(),
            allow_late_join: config.allow_late_join.into(),
            host_migration: config.host_migration.into(),
            quorum: config.quorum as u32,
            allow_pause: config.allow_pause.into(),
            allow_speed: config.allow_speed.into(),
            repair_desyncs: config.repair_desyncs.into(),
            ban_kicked: config.ban_kicked.into(),
            snapshots: config.snapshots.into(),
            key_frame_interval: config.key_frame_interval,
            prediction_frames: config.prediction_frames,
            check_prediction: config.check_prediction.into(),
        }
    }

    /// Reads as much as the caller's header knew of, and defaults the rest.
    pub(super) unsafe fn read(config: *const Self) -> Result<Config, Error> {
        if config.is_null() {
            return Err(Error(Cause::Null("config")));
        }
        let size = check_struct_size::<Self>(unsafe { config.cast::<u32>().read() } as usize)?;
        let mut whole = Self::defaults();
        unsafe {
            ptr::copy_nonoverlapping(config.cast::<u8>(), (&raw mut whole).cast(), size);
            whole.convert()
        }
    }

    unsafe fn convert(&self) -> Result<Config, Error> {
        use DelayMode::{Adaptive, Dynamic, Fixed, Variable};
        let timeout = |ms: u32| (ms > 0).then(|| Duration::from_millis(ms.into()));
        let flag = |name, code| choose(name, code, &[false, true]);
        within("lan_port", self.lan_port, 0, u16::MAX.into())?;
        Ok(Config {
            server_address: unsafe { text(self.server_address) }?.unwrap_or_default().to_owned(),
            relay_address: unsafe { text(self.relay_address) }?.unwrap_or_default().to_owned(),
            follow_host: flag("follow_host", self.follow_host)?,
            discoverable: flag("discoverable", self.discoverable)?,
            lan_port: self.lan_port as u16,
            allow_rejoin: flag("allow_rejoin", self.allow_rejoin)?,
            wait_for_rejoin: flag("wait_for_rejoin", self.wait_for_rejoin)?,
            allow_late_join: flag("allow_late_join", self.allow_late_join)?,
            host_migration: flag("host_migration", self.host_migration)?,
            quorum: choose("quorum", self.quorum, &[Quorum::Majority, Quorum::Leader])?,
            allow_pause: flag("allow_pause", self.allow_pause)?,
            allow_speed: flag("allow_speed", self.allow_speed)?,
            repair_desyncs: flag("repair_desyncs", self.repair_desyncs)?,
            ban_kicked: flag("ban_kicked", self.ban_kicked)?,
            snapshots: flag("snapshots", self.snapshots)?,
            key_frame_interval: self.key_frame_interval,
            prediction_frames: self.prediction_frames,
            check_prediction: flag("check_prediction", self.check_prediction)?,
            player_count: self.player_count,
            input_size: self.input_size as usize,
            tick_rate: TickRate {
                numerator: self.tick_rate_numerator,
                denominator: self.tick_rate_denominator,
            },
            delay_mode: choose(
                "delay_mode",
                self.delay_mode,
                &[Fixed, Variable, Dynamic, Adaptive],
            )?,
            delay_frames: self.delay_frames,
            min_delay_frames: self.min_delay_frames,
            max_delay_frames: self.max_delay_frames,
            frozen_price_ms: self.frozen_price_ms,
            user_id: self.user_id,
            share_addresses: flag("share_addresses", self.share_addresses)?,
            max_spectators: self.max_spectators,
            spectator_delay: Duration::from_millis(self.spectator_delay_ms.into()),
            history_size: self.history_size as usize,
            max_data_size: self.max_data_size.try_into().unwrap_or(usize::MAX),
            pacing: choose("pacing", self.pacing, &[Pacing::Game, Pacing::Tick, Pacing::Subframe])?,
            transport: choose("transport", self.transport, &[Transport::Udp, Transport::External])?,
            bind_address: unsafe { text(self.bind_address) }?.unwrap_or(":0").to_owned(),
            network_thread: flag("network_thread", self.network_thread)?,
            clock: choose("clock", self.clock, &[Clock::System, Clock::Manual])?,
            game_id: unsafe { text(self.game_id) }?.unwrap_or_default().to_owned(),
            key: Some(self.key).filter(|key| *key != [0; _]),
            auto_ready: flag("auto_ready", self.auto_ready)?,
            connect_timeout: timeout(self.connect_timeout_ms),
            listen_timeout: timeout(self.listen_timeout_ms),
            ready_timeout: timeout(self.ready_timeout_ms),
            stall_timeout: timeout(self.stall_timeout_ms),
            interrupt_timeout: timeout(self.interrupt_timeout_ms),
            disconnect_timeout: timeout(self.disconnect_timeout_ms),
            fake_link: fake_link(self.fake_lag_ms, self.fake_jitter_ms, self.fake_loss_percent),
        })
    }
}

/// Fills in the defaults. Pass `sizeof(FramelockConfig)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_config_init(
    config: *mut FramelockConfig,
    size: usize,
) -> FramelockResult {
    guard(|| {
        unsafe { OutStruct::new(config, size, "config") }
            .map(|out| out.set(FramelockConfig::defaults()))
    })
}
