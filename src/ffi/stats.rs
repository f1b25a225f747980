//! Statistics for overlays and logs.

use std::time::Duration;

use super::boundary::{Growing, OutStruct, call, micros};
use super::library::FRAMELOCK_NOBODY;
use super::result::FramelockResult;
use super::session::FramelockSession;
use crate::{PlayerStats, Stats};

/// Stall cause: the session is not stalled.
pub const FRAMELOCK_STALL_NONE: u32 = 0;
/// Stall cause: the link delayed or lost the input.
pub const FRAMELOCK_STALL_LINK: u32 = 1;
/// Stall cause: the peer's game is slow or loading, and has not given the input yet.
pub const FRAMELOCK_STALL_GAME: u32 = 2;
/// Stall cause: the peer was itself stalled, waiting for someone else's input.
pub const FRAMELOCK_STALL_KNOCK_ON: u32 = 3;

/// NAT: too few STUN servers have answered to tell, or there are none.
pub const FRAMELOCK_NAT_UNKNOWN: u32 = 0;
/// NAT: none; the machine has a public address of its own.
pub const FRAMELOCK_NAT_OPEN: u32 = 1;
/// NAT: the public address is the same for every destination, so others can usually get through.
pub const FRAMELOCK_NAT_CONE: u32 = 2;
/// NAT: each destination sees another port, so most matches need the relay.
pub const FRAMELOCK_NAT_SYMMETRIC: u32 = 3;

/// Path: there is no such link, or it has no path yet.
pub const FRAMELOCK_PATH_NONE: u32 = 0;
/// Path: UDP, straight to the peer or the hub.
pub const FRAMELOCK_PATH_DIRECT: u32 = 1;
/// Path: the external transport.
pub const FRAMELOCK_PATH_EXTERNAL: u32 = 2;
/// Path: the host passes the datagrams on.
pub const FRAMELOCK_PATH_FORWARDED: u32 = 3;
/// Path: UDP, to a relay.
pub const FRAMELOCK_PATH_RELAYED: u32 = 4;
/// Path: a browser's WebTransport datagrams, to the server's hub or its relay.
pub const FRAMELOCK_PATH_WEB_TRANSPORT: u32 = 5;
/// Path: a WebSocket, to the server's hub or its relay. A loss on it holds back all that follows.
pub const FRAMELOCK_PATH_WEB_SOCKET: u32 = 6;

/// Statistics for the whole session. Link figures are those of the worst link.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockStats {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// Frames stepped in this match.
    pub frames: u32,
    /// The current delay, rounded up. In the lobby, the delay to expect.
    pub delay_frames: u32,
    /// The current delay, as a duration.
    pub delay_us: u32,
    /// The smoothed round trip.
    pub round_trip_us: u32,
    /// The mean deviation of the round trip.
    pub jitter_us: u32,
    /// Recent loss, in the worse direction.
    pub loss_percent: f32,
    /// Stalls so far.
    pub stalls: u32,
    /// The total time spent stalled.
    pub stalled_us: u64,
    /// While stalled, the peer whose input is missing; otherwise FRAMELOCK_NOBODY.
    pub waiting_for: u32,
    /// Why that input is missing: one of FRAMELOCK_STALL_*.
    pub stall_cause: u32,
    /// Bytes sent, without IP and UDP headers.
    pub bytes_sent: u64,
    /// Bytes received, without IP and UDP headers.
    pub bytes_received: u64,
    /// Datagrams sent.
    pub datagrams_sent: u64,
    /// Datagrams received, bad ones included.
    pub datagrams_received: u64,
    /// Datagrams dropped as malformed, forged, stale or repeated.
    pub bad_datagrams: u64,
    /// Events dropped because the game did not poll them and the queue filled up.
    /// framelock_poll_event() says which kinds can be dropped.
    pub dropped_events: u64,
    /// The size of the match's data, once that is known.
    pub match_data_size: u64,
    /// Bytes of match data received so far. On the host, the count of the guest that is furthest
    /// behind.
    pub match_data_done: u64,
    /// The number of seats: from the config, or with `follow_host` from the host once connected.
    pub player_count: u32,
    /// The tick rate's numerator: from the config, or with `follow_host` from the host once
    /// connected.
    pub tick_rate_numerator: u32,
    /// The tick rate's denominator: from the config, or with `follow_host` from the host once
    /// connected.
    pub tick_rate_denominator: u32,
    /// One of FRAMELOCK_DELAY_*: from the config, or with `follow_host` from the host once
    /// connected.
    pub delay_mode: u32,
    /// This machine's NAT type: one of FRAMELOCK_NAT_*.
    pub nat: u32,
    /// The peer that leads, which starts as the host; FRAMELOCK_NOBODY until this one has a seat. A
    /// later leader becomes the host only with `host_migration`, `allow_rejoin`, `allow_late_join` or
    /// the leader's quorum. A hub always leads, as FRAMELOCK_HUB_PEER if it has no seat.
    pub leader: u32,
    /// 1 if this peer may make the host-only calls.
    pub is_host: u32,
    /// While the match is paused, the peer that paused it; otherwise FRAMELOCK_NOBODY.
    pub paused_by: u32,
    /// The speed, in percent of the tick rate.
    pub speed_percent: u32,
    /// 1 while this peer is joining a running match, and its input does not count yet.
    pub joining: u32,
    /// The current limit on predicted frames that are not yet confirmed.
    pub prediction_frames: u32,
    /// With prediction, the number of frames that are shown but not yet confirmed.
    pub unsure_frames: u32,
    /// With prediction, the total number of frames that the game was told to re-simulate.
    pub redone_frames: u64,
    /// Bit n is set while peer n gives no checksums though others do, so that no frame is verified.
    pub peers_without_checksums: u32,
    /// Frames that this game stepped beyond FramelockMatchInfo.frames, and that do not count: it had
    /// not yet heard of the finish, or the other peers never got their input.
    pub excess_frames: u32,
    /// How this machine's datagrams leave it: one of FRAMELOCK_PATH_*. Of several links, it is the
    /// least direct.
    pub path: u32,
    /// One of FRAMELOCK_TOPOLOGY_*, as in the config. A replay has a mesh, or a hub if it has more than
    /// 16 seats.
    pub topology: u32,
}

impl Growing for FramelockStats {
    const FIRST_SIZE: usize = 96;
}

/// One player, and the link to the peer that holds that seat. Link figures are 0 for a local player,
/// and a hub's guest has no link to the other guests.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockPlayerStats {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// The machine that holds the seat, named by its lowest seat; or FRAMELOCK_NOBODY.
    pub peer: u32,
    /// 1 if that is this machine.
    pub local: u32,
    /// 1 if it is ready for the next match.
    pub ready: u32,
    /// 1 while its link is interrupted.
    pub interrupted: u32,
    /// The smoothed round trip.
    pub round_trip_us: u32,
    /// The mean deviation of the round trip.
    pub jitter_us: u32,
    /// Recent loss, in the worse direction.
    pub loss_percent: f32,
    /// How long before it was needed the latest input arrived; negative if it was late.
    pub slack_us: i64,
    /// Stalls caused by the link to this peer.
    pub link_stalls: u32,
    /// Stalls caused by this peer's game being slow. For a local seat, the stalls caused by the
    /// local loop ticking later than the delay allows for.
    pub game_stalls: u32,
    /// Time spent in stalls caused by the link.
    pub link_stalled_us: u64,
    /// Time spent in stalls caused by the game.
    pub game_stalled_us: u64,
    /// The `user_id` in that machine's config.
    pub user_id: u64,
    /// 1 while we reach that machine through the host.
    pub forwarded: u32,
    /// The seats that it holds, a bit for each.
    pub seats: u32,
    /// On the host, how much of the match's data that guest has.
    pub match_data_done: u64,
    /// 1 while a relay carries the datagrams between us and that machine.
    pub relayed: u32,
    /// That machine's NAT type: one of FRAMELOCK_NAT_*.
    pub nat: u32,
    /// With a hub: the frames of this match on which the seat's input was late, and had a stand-in.
    pub stand_in_frames: u32,
    /// How our datagrams for that machine leave this one: one of FRAMELOCK_PATH_*.
    pub path: u32,
}

impl Growing for FramelockPlayerStats {
    const FIRST_SIZE: usize = 80;
}

pub(super) fn short(span: Duration) -> u32 {
    micros(span).try_into().unwrap_or(u32::MAX)
}

impl From<Stats> for FramelockStats {
    fn from(stats: Stats) -> Self {
        Self {
            struct_size: 0,
            frames: stats.frames,
            delay_frames: stats.delay_frames,
            delay_us: short(stats.delay),
            round_trip_us: short(stats.round_trip),
            jitter_us: short(stats.jitter),
            loss_percent: stats.loss_percent,
            stalls: stats.stalls,
            stalled_us: micros(stats.stalled),
            waiting_for: stats.waiting_for.map_or(FRAMELOCK_NOBODY, |(peer, _)| peer),
            stall_cause: stats.waiting_for.map_or(FRAMELOCK_STALL_NONE, |(_, cause)| cause as u32),
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            datagrams_sent: stats.datagrams_sent,
            datagrams_received: stats.datagrams_received,
            bad_datagrams: stats.bad_datagrams,
            dropped_events: stats.dropped_events,
            match_data_size: stats.match_data_size,
            match_data_done: stats.match_data_done,
            player_count: stats.player_count,
            tick_rate_numerator: stats.tick_rate.numerator,
            tick_rate_denominator: stats.tick_rate.denominator,
            delay_mode: stats.delay_mode as u32,
            nat: stats.nat as u32,
            leader: stats.leader.unwrap_or(FRAMELOCK_NOBODY),
            paused_by: stats.paused_by.unwrap_or(FRAMELOCK_NOBODY),
            speed_percent: stats.speed_percent,
            joining: stats.joining.into(),
            is_host: stats.is_host.into(),
            prediction_frames: stats.prediction_frames,
            unsure_frames: stats.unsure_frames,
            redone_frames: stats.redone_frames,
            peers_without_checksums: stats.peers_without_checksums,
            excess_frames: stats.excess_frames,
            path: stats.path as u32,
            topology: stats.topology as u32,
        }
    }
}

impl From<PlayerStats> for FramelockPlayerStats {
    fn from(stats: PlayerStats) -> Self {
        Self {
            struct_size: 0,
            peer: stats.peer.unwrap_or(FRAMELOCK_NOBODY),
            local: stats.local.into(),
            ready: stats.ready.into(),
            interrupted: stats.interrupted.into(),
            round_trip_us: short(stats.round_trip),
            jitter_us: short(stats.jitter),
            loss_percent: stats.loss_percent,
            slack_us: stats.slack_us,
            link_stalls: stats.link_stalls,
            game_stalls: stats.game_stalls,
            link_stalled_us: micros(stats.link_stalled),
            game_stalled_us: micros(stats.game_stalled),
            user_id: stats.user_id,
            forwarded: stats.forwarded.into(),
            seats: stats.seats,
            match_data_done: stats.match_data_done,
            relayed: stats.relayed.into(),
            stand_in_frames: stats.stand_in_frames,
            path: stats.path as u32,
            nat: stats.nat as u32,
        }
    }
}

/// Gets the statistics for the session as a whole, in any state. Pass `sizeof(FramelockStats)` as
/// `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_stats(
    session: *const FramelockSession,
    stats: *mut FramelockStats,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            OutStruct::new(stats, size, "stats").map(|out| out.set(session.stats().into()))
        })
    }
}

/// Gets the statistics for one player, in any state. Pass `sizeof(FramelockPlayerStats)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_player_stats(
    session: *const FramelockSession,
    player: u32,
    stats: *mut FramelockPlayerStats,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(stats, size, "stats")?;
            session.player_stats(player).map(|stats| out.set(stats.into()))
        })
    }
}
