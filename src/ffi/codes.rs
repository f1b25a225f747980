//! The header needs its constants as literals, while the functions cast Rust enums. This holds the
//! two together at compile time.

use super::config::*;
use super::discovery::*;
use super::event::*;
use super::library::*;
use super::predict::*;
use super::rejoin::*;
use super::session::*;
use super::stats::*;
use super::tempo::*;
use crate::ffi::matches::FRAMELOCK_COMING_FRAME;
use crate::*;

macro_rules! same {
    ($($constant:ident = $value:expr,)*) => {
        $(const _: () = assert!($constant == $value as u32);)*
    };
}

same! {
    FRAMELOCK_DENIAL_TAKEN = Denial::Taken,
    FRAMELOCK_DENIAL_UNDER_WAY = Denial::UnderWay,
    FRAMELOCK_DENIAL_NO_SPECTATORS = Denial::NoSpectators,
    FRAMELOCK_DENIAL_ENDED = Denial::Ended,
    FRAMELOCK_DENIAL_FOREIGN_TICKET = Denial::ForeignTicket,
    FRAMELOCK_DENIAL_STALE_TICKET = Denial::StaleTicket,
    FRAMELOCK_DENIAL_SUPERSEDED_TICKET = Denial::SupersededTicket,
    FRAMELOCK_DENIAL_KICKED = Denial::Kicked,
    FRAMELOCK_DENIAL_HISTORY_LOST = Denial::HistoryLost,
    FRAMELOCK_DENIAL_TICKET_IN_USE = Denial::TicketInUse,
    FRAMELOCK_DENIAL_OTHER_ADDRESS = Denial::OtherAddress,
    FRAMELOCK_MISMATCH_DELAY_LIMITS = MismatchKind::DelayLimits,
    FRAMELOCK_COMING_FRAME = crate::COMING_FRAME,
    FRAMELOCK_END_NO_SNAPSHOT = EndReason::NoSnapshot,
    FRAMELOCK_END_TOO_SLOW = EndReason::TooSlow,
    FRAMELOCK_END_JOIN_INTERRUPTED = EndReason::JoinInterrupted,
    FRAMELOCK_MISMATCH_RULES = MismatchKind::Rules,
    FRAMELOCK_QUORUM_MAJORITY = Quorum::Majority,
    FRAMELOCK_QUORUM_LEADER = Quorum::Leader,

    FRAMELOCK_MIN_SPEED_PERCENT = MIN_SPEED_PERCENT,
    FRAMELOCK_MAX_SPEED_PERCENT = MAX_SPEED_PERCENT,
    FRAMELOCK_MAX_PREDICTION_FRAMES = MAX_PREDICTION_FRAMES,
    FRAMELOCK_MAX_COMMAND_SIZE = MAX_COMMAND_SIZE,
    FRAMELOCK_MAX_MESSAGE_SIZE = MAX_MESSAGE_SIZE,
    FRAMELOCK_MAX_MATCH_DATA_SIZE = MAX_MATCH_DATA_SIZE,
    FRAMELOCK_MAX_PLAYER_DATA_SIZE = MAX_PLAYER_DATA_SIZE,
    FRAMELOCK_END_DATA_TOO_LARGE = EndReason::DataTooLarge,
    FRAMELOCK_END_WRONG_CODE = EndReason::WrongCode,
    FRAMELOCK_END_ROOM_CLOSED = EndReason::RoomClosed,
    FRAMELOCK_END_NO_SERVER = EndReason::NoServer,
    FRAMELOCK_END_WRONG_SERVER_KEY = EndReason::WrongServerKey,
    FRAMELOCK_END_UDP_BLOCKED = EndReason::UdpBlocked,
    FRAMELOCK_END_SERVER_REFUSED = EndReason::ServerRefused,
    FRAMELOCK_NAT_UNKNOWN = Nat::Unknown,
    FRAMELOCK_NAT_OPEN = Nat::Open,
    FRAMELOCK_NAT_CONE = Nat::Cone,
    FRAMELOCK_NAT_SYMMETRIC = Nat::Symmetric,
    FRAMELOCK_PATH_NONE = PathKind::None,
    FRAMELOCK_PATH_DIRECT = PathKind::Direct,
    FRAMELOCK_PATH_EXTERNAL = PathKind::External,
    FRAMELOCK_PATH_FORWARDED = PathKind::Forwarded,
    FRAMELOCK_PATH_RELAYED = PathKind::Relayed,
    FRAMELOCK_PATH_WEB_TRANSPORT = PathKind::WebTransport,
    FRAMELOCK_PATH_WEB_SOCKET = PathKind::WebSocket,
    FRAMELOCK_MAX_SPECTATORS = MAX_SPECTATORS,
    FRAMELOCK_RECORDING_FINISHED = RecordingStop::Finished,
    FRAMELOCK_RECORDING_OUT_OF_ROOM = RecordingStop::OutOfRoom,
    FRAMELOCK_RECORDING_WRITE_FAILED = RecordingStop::WriteFailed,
    FRAMELOCK_END_KICKED = EndReason::Kicked,
    FRAMELOCK_END_NO_MAJORITY = EndReason::NoMajority,
    FRAMELOCK_END_HISTORY_LOST = EndReason::HistoryLost,
    FRAMELOCK_END_REPLAY_OVER = EndReason::ReplayOver,
    FRAMELOCK_MAX_PLAYERS = MAX_PLAYERS,
    FRAMELOCK_MAX_HUB_PLAYERS = MAX_HUB_PLAYERS,
    FRAMELOCK_HUB_PEER = HUB_PEER,
    FRAMELOCK_TOPOLOGY_MESH = Topology::Mesh,
    FRAMELOCK_TOPOLOGY_HUB = Topology::Hub,
    FRAMELOCK_TOPOLOGY_SERVER = Topology::Server,
    FRAMELOCK_END_LOGIN_REFUSED = EndReason::LoginRefused,
    FRAMELOCK_END_HUB_LEFT = EndReason::HubLeft,
    FRAMELOCK_END_HUB_LOST = EndReason::HubLost,
    FRAMELOCK_MISMATCH_TOPOLOGY = MismatchKind::Topology,
    FRAMELOCK_MAX_INPUT_SIZE = MAX_INPUT_SIZE,
    FRAMELOCK_MAX_DELAY_FRAMES = MAX_DELAY_FRAMES,
    FRAMELOCK_MAX_DATAGRAM_SIZE = MAX_DATAGRAM_SIZE,
    FRAMELOCK_DELAY_FIXED = DelayMode::Fixed,
    FRAMELOCK_DELAY_VARIABLE = DelayMode::Variable,
    FRAMELOCK_DELAY_DYNAMIC = DelayMode::Dynamic,
    FRAMELOCK_DELAY_ADAPTIVE = DelayMode::Adaptive,
    FRAMELOCK_PACING_GAME = Pacing::Game,
    FRAMELOCK_PACING_TICK = Pacing::Tick,
    FRAMELOCK_PACING_SUBFRAME = Pacing::Subframe,
    FRAMELOCK_TRANSPORT_UDP = Transport::Udp,
    FRAMELOCK_TRANSPORT_EXTERNAL = Transport::External,
    FRAMELOCK_CLOCK_SYSTEM = Clock::System,
    FRAMELOCK_CLOCK_MANUAL = Clock::Manual,
    FRAMELOCK_STATE_CREATED = State::Created,
    FRAMELOCK_STATE_CONNECTING = State::Connecting,
    FRAMELOCK_STATE_LOBBY = State::Lobby,
    FRAMELOCK_STATE_RUNNING = State::Running,
    FRAMELOCK_STATE_LEAVING = State::Leaving,
    FRAMELOCK_STATE_ENDED = State::Ended,
    FRAMELOCK_END_LEFT = EndReason::Left,
    FRAMELOCK_END_TIMED_OUT = EndReason::TimedOut,
    FRAMELOCK_END_NO_ANSWER = EndReason::NoAnswer,
    FRAMELOCK_END_UNKNOWN_HOST = EndReason::UnknownHost,
    FRAMELOCK_END_REFUSED = EndReason::Refused,
    FRAMELOCK_END_NEVER_READY = EndReason::NeverReady,
    FRAMELOCK_END_STALLED_TOO_LONG = EndReason::StalledTooLong,
    FRAMELOCK_END_PROTOCOL_VIOLATION = EndReason::ProtocolViolation,
    FRAMELOCK_END_INTERNAL = EndReason::Internal,
    FRAMELOCK_END_ROUTE_CLOSED = EndReason::RouteClosed,
    FRAMELOCK_MISMATCH_PROTOCOL_VERSION = MismatchKind::ProtocolVersion,
    FRAMELOCK_MISMATCH_KEY = MismatchKind::Key,
    FRAMELOCK_MISMATCH_GAME_ID = MismatchKind::GameId,
    FRAMELOCK_MISMATCH_INPUT_SIZE = MismatchKind::InputSize,
    FRAMELOCK_MISMATCH_TICK_RATE = MismatchKind::TickRate,
    FRAMELOCK_MISMATCH_PLAYER_COUNT = MismatchKind::PlayerCount,
    FRAMELOCK_MISMATCH_DELAY_MODE = MismatchKind::DelayMode,
    FRAMELOCK_MISMATCH_SEATS = MismatchKind::Seats,
    FRAMELOCK_MISMATCH_FULL = MismatchKind::Full,
    FRAMELOCK_STALL_LINK = StallCause::Link,
    FRAMELOCK_STALL_GAME = StallCause::Game,
    FRAMELOCK_STALL_KNOCK_ON = StallCause::KnockOn,
}

const _: () = assert!(FRAMELOCK_CODE_SIZE > crate::net::discovery::code::TEXT_SIZE);
const _: () = assert!(FRAMELOCK_INVITE_SIZE > crate::net::discovery::invite::LONGEST);
const _: () = assert!(FRAMELOCK_DESCRIPTION_SIZE == MAX_DESCRIPTION_SIZE + 1);
const _: () = assert!(FRAMELOCK_MAX_TICKET_SIZE == MAX_TICKET_SIZE);
