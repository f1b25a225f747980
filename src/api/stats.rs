//! Statistics for overlays and logs.

use std::time::Duration;

use crate::api::config::{DelayMode, Topology};
use crate::common::units::TickRate;
use crate::format::wire::Route;
use crate::format::wire::gateway::Carrier;
use crate::{PeerId, Player};

/// Why the input that a stall waits for is late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StallCause {
    /// The link delayed or lost it.
    Link = 1,
    /// The peer's game is slow or loading, and has not given it yet.
    Game = 2,
    /// The peer was itself stalled, waiting for someone else's input.
    KnockOn = 3,
}

/// A machine's NAT type, as detected through STUN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nat {
    /// Too few servers have answered, or there are none.
    #[default]
    Unknown = 0,
    /// The machine has a public address of its own.
    Open = 1,
    /// Its public address is the same for every destination, so others can usually get through.
    Cone = 2,
    /// Each destination sees another port, so most matches need the relay.
    Symmetric = 3,
}

impl Nat {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        [Self::Unknown, Self::Open, Self::Cone, Self::Symmetric]
            .into_iter()
            .find(|it| *it as u8 == code)
    }
}

/// What carries a link's datagrams from this machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathKind {
    /// There is no such link, or it has no path yet.
    #[default]
    None = 0,
    /// UDP, straight to the peer or the hub.
    Direct = 1,
    /// The external transport.
    External = 2,
    /// The host passes them on.
    Forwarded = 3,
    /// UDP, to a relay.
    Relayed = 4,
    /// A browser's WebTransport datagrams, to the server's hub or its relay.
    WebTransport = 5,
    /// A WebSocket, to the server's hub or its relay. A loss on it holds back all that follows.
    WebSocket = 6,
}

impl PathKind {
    pub(crate) fn less_direct(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |kind| *kind as u32)
    }
    pub(crate) fn of(route: &Route) -> Self {
        match route {
            Route::Udp(_) => Self::Direct.over(route.carrier()),
            Route::External(_) => Self::External,
            Route::Forwarded(_) => Self::Forwarded,
            Route::Relayed(_) => Self::Relayed,
            Route::Spare(..) | Route::Signalled { .. } => Self::None,
        }
    }

    /// The kind as it is if this gateway carries the path.
    pub(crate) fn over(self, carrier: Option<Carrier>) -> Self {
        match carrier {
            None => self,
            Some(Carrier::WebTransport) => Self::WebTransport,
            Some(Carrier::WebSocket) => Self::WebSocket,
        }
    }
}

/// Statistics for the whole session. Link figures are those of the worst link.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Frames stepped in this match.
    pub frames: u32,
    /// The current delay, rounded up. In the lobby, the delay to expect.
    pub delay_frames: u32,
    /// The current delay, as a duration.
    pub delay: Duration,
    /// The smoothed round trip.
    pub round_trip: Duration,
    /// The mean deviation of the round trip.
    pub jitter: Duration,
    /// Recent loss, in the worse direction.
    pub loss_percent: f32,
    /// Stalls so far.
    pub stalls: u32,
    /// The total time spent stalled.
    pub stalled: Duration,
    /// While stalled, the peer whose input is missing and why.
    pub waiting_for: Option<(PeerId, StallCause)>,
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
    pub dropped_events: u64,
    /// The size of the match's data, once that is known.
    pub match_data_size: u64,
    /// Bytes of match data received so far. On the host, the count of the guest that is furthest
    /// behind.
    pub match_data_done: u64,
    /// The number of seats: from the config, or with `follow_host` from the host once connected.
    pub player_count: u32,
    /// The tick rate: from the config, or with `follow_host` from the host once connected.
    pub tick_rate: TickRate,
    /// The delay mode: from the config, or with `follow_host` from the host once connected.
    pub delay_mode: DelayMode,
    /// This machine's NAT type.
    pub nat: Nat,
    /// The peer that leads, once this one has a seat. It starts as the host. A later leader becomes
    /// the host only with `host_migration`, `allow_rejoin`, `allow_late_join` or the leader's quorum.
    /// A hub always leads, as [`HUB_PEER`](crate::HUB_PEER) if it has no seat.
    pub leader: Option<PeerId>,
    /// Whether this peer may make the host-only calls.
    pub is_host: bool,
    /// While the match is paused, the peer that paused it.
    pub paused_by: Option<PeerId>,
    /// The speed, in percent of the tick rate.
    pub speed_percent: u32,
    /// Whether this peer is joining a running match, and its input does not count yet.
    pub joining: bool,
    /// The current limit on predicted frames that are not yet confirmed.
    pub prediction_frames: u32,
    /// With prediction, the number of frames that are shown but not yet confirmed.
    pub unsure_frames: u32,
    /// With prediction, the total number of frames that the game was told to re-simulate.
    pub redone_frames: u64,
    /// Bit n is set while peer n gives no checksums though others do, so that no frame is verified.
    pub peers_without_checksums: u32,
    /// Frames that this game stepped beyond [`MatchInfo::frames`], and that do not count: it had not
    /// yet heard of the finish, or the other peers never got their input.
    pub excess_frames: u32,
    /// The kind of path in use. Of several, it is the least direct.
    pub path: PathKind,
    /// As in the config. A replay has a mesh, or a hub if it has more than 16 seats.
    pub topology: Topology,
}

/// One player, and the link to the peer that holds that seat. Link figures are zero for a local
/// player.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PlayerStats {
    /// The seat.
    pub player: Player,
    /// The peer that holds it, once there is one.
    pub peer: Option<PeerId>,
    /// Whether that peer is this one.
    pub local: bool,
    /// Whether that peer is ready for the next match.
    pub ready: bool,
    /// Whether its link is interrupted.
    pub interrupted: bool,
    /// The smoothed round trip.
    pub round_trip: Duration,
    /// The mean deviation of the round trip.
    pub jitter: Duration,
    /// Recent loss, in the worse direction.
    pub loss_percent: f32,
    /// How long before it was needed the latest input arrived, in microseconds; negative if late.
    pub slack_us: i64,
    /// Stalls caused by the link to this peer.
    pub link_stalls: u32,
    /// Time spent in stalls caused by the link.
    pub link_stalled: Duration,
    /// Stalls caused by this peer's game being slow. For a local seat, the stalls caused by the
    /// local loop ticking later than the delay allows for.
    pub game_stalls: u32,
    /// Time spent in stalls caused by the game.
    pub game_stalled: Duration,
    /// The `user_id` in that peer's config.
    pub user_id: u64,
    /// Whether we reach that peer through the host.
    pub forwarded: bool,
    /// The seats that it holds, a bit for each.
    pub seats: u32,
    /// On the host, how much of the match's data that guest has.
    pub match_data_done: u64,
    /// Whether a relay carries the datagrams between us and that peer.
    pub relayed: bool,
    /// That peer's NAT type.
    pub nat: Nat,
    /// With a hub: the frames of this match on which the seat's input was late, and had a stand-in.
    pub stand_in_frames: u32,
    /// The kind of path to that peer.
    pub path: PathKind,
}

/// The running match, or else the last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatchInfo {
    /// Counts the session's matches from 1.
    pub number: u32,
    /// The match's id, the same on every peer and in its replays.
    pub id: u64,
    /// The shared random seed.
    pub seed: u64,
    /// A hash of every input, command and empty seat in the first `frames` frames. Honest peers
    /// report the same. It is not a signature.
    pub digest: u64,
    /// Frames stepped. Once the match or the session is over, those that the peers agreed on.
    pub frames: u32,
    /// The number of verified frames: all peers' checksums matched on the last of them, and no
    /// earlier one has differed since the last repair.
    pub verified_frames: u32,
    /// Bit n is set if seat n was filled when the match began.
    pub seats: u32,
    /// For a spectator, a replay or a joiner that is catching up, the frames that are buffered and
    /// not yet stepped.
    pub buffered_frames: u32,
}
