//! Events, and the end of a session.

use std::ffi::c_char;

use super::boundary::{Growing, OutStruct, call, write_text};
use super::library::FRAMELOCK_NOBODY;
use super::result::{FRAMELOCK_EMPTY, FramelockResult, ok_or};
use super::session::FramelockSession;
use crate::{End, Event};

/// Event: the handshake with `peer` is done.
pub const FRAMELOCK_EVENT_PEER_CONNECTED: u32 = 1;
/// Event: an incoming connection was refused, and the session keeps waiting for others. `value` is
/// a FRAMELOCK_MISMATCH_*.
pub const FRAMELOCK_EVENT_REFUSED: u32 = 2;
/// Event: `peer` is ready to start.
pub const FRAMELOCK_EVENT_PEER_READY: u32 = 3;
/// Event: a match is about to reach its first frame here, which is 0 unless this session starts from
/// a snapshot. `value` is its delay in frames.
pub const FRAMELOCK_EVENT_MATCH_STARTED: u32 = 4;
/// Event: the delay is now `value` frames.
pub const FRAMELOCK_EVENT_DELAY_CHANGED: u32 = 5;
/// Event: nothing has come from `peer` for the interrupt timeout.
pub const FRAMELOCK_EVENT_PEER_INTERRUPTED: u32 = 6;
/// Event: the link to `peer` is fine, but its game has given no input for the interrupt timeout.
pub const FRAMELOCK_EVENT_WAITING_FOR_GAME: u32 = 7;
/// Event: `peer` has recovered after FRAMELOCK_EVENT_PEER_INTERRUPTED or
/// FRAMELOCK_EVENT_WAITING_FOR_GAME, or has rejoined and caught up. After a rejoin it may be the
/// local peer.
pub const FRAMELOCK_EVENT_PEER_RESUMED: u32 = 8;
/// Event: the session is over. `value` is a FRAMELOCK_END_*, about `peer`.
pub const FRAMELOCK_EVENT_ENDED: u32 = 9;
/// Event: `peer` is gone and the session goes on. `value` is a FRAMELOCK_END_*. In a match, its
/// seats are empty from `frame` on.
pub const FRAMELOCK_EVENT_PEER_LEFT: u32 = 10;
/// Event: every peer has confirmed that the match is finished after `value` frames, and the session
/// is back in the lobby.
pub const FRAMELOCK_EVENT_MATCH_FINISHED: u32 = 11;
/// Event: checksums first differ after `frame`. Bit n of `value` is set if peer n differs from the
/// majority. If there is no majority, every peer's bit is set. It is 0 for a replay or spectator
/// that differs from the record.
pub const FRAMELOCK_EVENT_DESYNC: u32 = 12;
/// Event: a spectator has joined or left, and `value` now watch through this peer.
pub const FRAMELOCK_EVENT_SPECTATORS_CHANGED: u32 = 13;
/// Event: the recording is closed. `value` is a FRAMELOCK_RECORDING_*.
pub const FRAMELOCK_EVENT_RECORDING_STOPPED: u32 = 14;
/// Event: the match's data has arrived or been replaced, and has `value` bytes.
pub const FRAMELOCK_EVENT_MATCH_DATA: u32 = 15;
/// Event: the data of the player in seat `value` has arrived, been replaced or been removed.
pub const FRAMELOCK_EVENT_PLAYER_DATA: u32 = 16;
/// Event: the delay should decrease but is stuck at `value` frames. Lowering it drops a repeated
/// input sample, and the local input never repeats. framelock_set_analog_mask() marks the bits to
/// ignore when samples are compared.
pub const FRAMELOCK_EVENT_DELAY_STUCK: u32 = 17;
/// Event: the room's code is ready, or the room is open again after FRAMELOCK_EVENT_SERVER_LOST.
pub const FRAMELOCK_EVENT_ROOM_OPENED: u32 = 18;
/// Event: the room's server has been silent for 25 s, so for now nobody can join by the code.
/// Matches go on. If the room was ever open, the session keeps trying.
pub const FRAMELOCK_EVENT_SERVER_LOST: u32 = 19;
/// Event: a search of a room or an address has found nothing. `value` is a FRAMELOCK_END_*.
pub const FRAMELOCK_EVENT_SEARCH_FAILED: u32 = 20;
/// Event: every send has failed for half a second. `value` is the OS error code.
pub const FRAMELOCK_EVENT_SEND_FAILED: u32 = 21;
/// Event: there is a new rejoin ticket. Fetch it with framelock_get_ticket(), and save it.
pub const FRAMELOCK_EVENT_NEW_TICKET: u32 = 22;
/// Event: `peer` has joined or rejoined the running match. Its seats are filled from `frame` on, if
/// they were empty.
pub const FRAMELOCK_EVENT_PEER_JOINED: u32 = 23;
/// Event: `peer` is now the leader, and can make the host-only calls.
pub const FRAMELOCK_EVENT_LEADER_CHANGED: u32 = 24;
/// Event: `peer` has paused the match, and `frame` is the first frame that does not run until the
/// match resumes.
pub const FRAMELOCK_EVENT_MATCH_PAUSED: u32 = 25;
/// Event: the match goes on after a pause.
pub const FRAMELOCK_EVENT_MATCH_RESUMED: u32 = 26;
/// Event: after `frame`, the speed is `value` percent of the tick rate.
pub const FRAMELOCK_EVENT_SPEED_CHANGED: u32 = 27;
/// Event: after a desync, the peers whose bits are set in `value` receive another peer's state
/// after `frame`, and checksums are compared again.
pub const FRAMELOCK_EVENT_REPAIR: u32 = 28;
/// Event: with `check_prediction`, `frame` gave a different checksum when it was re-simulated.
pub const FRAMELOCK_EVENT_REDO_DIFFERS: u32 = 29;
/// Event: this game has asked for more delay than the `value` frames that `peer` allows, and does
/// not get it.
pub const FRAMELOCK_EVENT_DELAY_REFUSED: u32 = 30;
/// Event: the game of `peer` did not give a snapshot that a repair, a joiner or a spectator needed.
/// If it was for a repair, no other repair is tried until that game provides a snapshot.
pub const FRAMELOCK_EVENT_SNAPSHOT_MISSED: u32 = 31;
/// Event: the start of the match no longer fits in `history_size`, so nobody can rejoin, join or
/// begin to watch it through this peer.
pub const FRAMELOCK_EVENT_HISTORY_FULL: u32 = 32;
/// Event: an external TURN relay has refused this session. `value` is TURN's error code, such as
/// 401 for wrong or expired credentials. Peers that have a direct path play on, and the session
/// asks again later.
pub const FRAMELOCK_EVENT_RELAY_REFUSED: u32 = 33;
/// Event: on a hub with no seat, every player is gone, so the match has broken off after `value` frames
/// and has no result. The session is back in the lobby.
pub const FRAMELOCK_EVENT_MATCH_ABANDONED: u32 = 34;

/// Recording: the match is over, or the game stopped it.
pub const FRAMELOCK_RECORDING_FINISHED: u32 = 1;
/// Recording: it has reached its capacity or the largest size of a file. What was written still plays.
pub const FRAMELOCK_RECORDING_OUT_OF_ROOM: u32 = 2;
/// Recording: the file could not be written; the disk may be full. What was written still plays.
pub const FRAMELOCK_RECORDING_WRITE_FAILED: u32 = 3;

/// End: the peer left on purpose.
pub const FRAMELOCK_END_LEFT: u32 = 1;
/// End: the peer was silent for the disconnect timeout.
pub const FRAMELOCK_END_TIMED_OUT: u32 = 2;
/// End: the peer never answered, or never connected.
pub const FRAMELOCK_END_NO_ANSWER: u32 = 3;
/// End: the peer's host name has no address that this socket can reach.
pub const FRAMELOCK_END_UNKNOWN_HOST: u32 = 4;
/// End: the peer refused the connection.
pub const FRAMELOCK_END_REFUSED: u32 = 5;
/// End: the peer was not ready within the ready timeout.
pub const FRAMELOCK_END_NEVER_READY: u32 = 6;
/// End: the peer stalled the match, or gave its hub no input, for the stall timeout.
pub const FRAMELOCK_END_STALLED_TOO_LONG: u32 = 7;
/// End: the peer sent something that no correct peer sends.
pub const FRAMELOCK_END_PROTOCOL_VIOLATION: u32 = 8;
/// End: framelock hit a bug.
pub const FRAMELOCK_END_INTERNAL: u32 = 9;
/// End: framelock_close_route() was called for the peer's route.
pub const FRAMELOCK_END_ROUTE_CLOSED: u32 = 10;
/// End: the host removed the peer.
pub const FRAMELOCK_END_KICKED: u32 = 11;
/// End: the peer lost contact with too many others, and stopped because they may be continuing
/// without it.
pub const FRAMELOCK_END_NO_MAJORITY: u32 = 12;
/// End: the part of the match that this spectator or joiner needs is no longer kept.
pub const FRAMELOCK_END_HISTORY_LOST: u32 = 13;
/// End: the replay has been played to its end.
pub const FRAMELOCK_END_REPLAY_OVER: u32 = 14;
/// End: the match's data or a snapshot exceeds the peer's `max_data_size` or its available memory.
pub const FRAMELOCK_END_DATA_TOO_LARGE: u32 = 15;
/// End: no room has that code.
pub const FRAMELOCK_END_WRONG_CODE: u32 = 16;
/// End: the room of that code is closed: its host has left.
pub const FRAMELOCK_END_ROOM_CLOSED: u32 = 17;
/// End: no server in `server_address` answered.
pub const FRAMELOCK_END_NO_SERVER: u32 = 18;
/// End: the server does not have the key in `server_address`.
pub const FRAMELOCK_END_WRONG_SERVER_KEY: u32 = 19;
/// End: the server is running, but UDP does not get through to it, and a WebSocket does not either or
/// `use_gateway` is off.
pub const FRAMELOCK_END_UDP_BLOCKED: u32 = 20;
/// End: the server has reached a limit, or runs another version.
pub const FRAMELOCK_END_SERVER_REFUSED: u32 = 21;
/// End: the game that was asked for the snapshot that this session starts from did not provide it.
pub const FRAMELOCK_END_NO_SNAPSHOT: u32 = 22;
/// End: the peer was too slow to catch up with the match that it was joining, or to keep up with
/// its hub.
pub const FRAMELOCK_END_TOO_SLOW: u32 = 23;
/// End: the match finished, or lost a peer, just as this one was joining it.
pub const FRAMELOCK_END_JOIN_INTERRUPTED: u32 = 24;
/// End: the hub has left, and with it the match.
pub const FRAMELOCK_END_HUB_LEFT: u32 = 25;
/// End: the hub was silent for the disconnect timeout, or its route was closed.
pub const FRAMELOCK_END_HUB_LOST: u32 = 26;
/// End: the server admits only players who have logged in, and `login_token` is missing, forged,
/// expired or another user's. The text says which.
pub const FRAMELOCK_END_LOGIN_REFUSED: u32 = 27;

/// Mismatch: the versions of framelock speak different protocols.
pub const FRAMELOCK_MISMATCH_PROTOCOL_VERSION: u32 = 1;
/// Mismatch: the key.
pub const FRAMELOCK_MISMATCH_KEY: u32 = 2;
/// Mismatch: game_id.
pub const FRAMELOCK_MISMATCH_GAME_ID: u32 = 3;
/// Mismatch: input_size.
pub const FRAMELOCK_MISMATCH_INPUT_SIZE: u32 = 4;
/// Mismatch: the tick rate.
pub const FRAMELOCK_MISMATCH_TICK_RATE: u32 = 5;
/// Mismatch: player_count.
pub const FRAMELOCK_MISMATCH_PLAYER_COUNT: u32 = 6;
/// Mismatch: delay_mode.
pub const FRAMELOCK_MISMATCH_DELAY_MODE: u32 = 7;
/// Mismatch: the peers disagree on who holds which seat.
pub const FRAMELOCK_MISMATCH_SEATS: u32 = 8;
/// Mismatch: the settings match, but the connection is denied. FramelockEnd.denial says why.
pub const FRAMELOCK_MISMATCH_FULL: u32 = 9;
/// Mismatch: the host has enabled a rule, such as allow_rejoin, that the other peer has not.
pub const FRAMELOCK_MISMATCH_RULES: u32 = 10;
/// Mismatch: one peer insists on more delay than the other allows.
pub const FRAMELOCK_MISMATCH_DELAY_LIMITS: u32 = 11;
/// Mismatch: topology.
pub const FRAMELOCK_MISMATCH_TOPOLOGY: u32 = 12;

/// Denial: the requested seats are taken, or all spectator slots are.
pub const FRAMELOCK_DENIAL_TAKEN: u32 = 1;
/// Denial: a match is under way. The peer may connect again afterwards.
pub const FRAMELOCK_DENIAL_UNDER_WAY: u32 = 2;
/// Denial: a spectator connected to a peer that accepts none.
pub const FRAMELOCK_DENIAL_NO_SPECTATORS: u32 = 3;
/// Denial: that session is over.
pub const FRAMELOCK_DENIAL_ENDED: u32 = 4;
/// Denial: the ticket belongs to another group's session.
pub const FRAMELOCK_DENIAL_FOREIGN_TICKET: u32 = 5;
/// Denial: the ticket's seats are no longer reserved, or have passed to another player.
pub const FRAMELOCK_DENIAL_STALE_TICKET: u32 = 6;
/// Denial: the ticket has been used, and the session that used it has fetched a newer one.
pub const FRAMELOCK_DENIAL_SUPERSEDED_TICKET: u32 = 7;
/// Denial: the connecting peer was kicked earlier.
pub const FRAMELOCK_DENIAL_KICKED: u32 = 8;
/// Denial: the start of the match is no longer kept. The connecting session ends as
/// FRAMELOCK_END_HISTORY_LOST.
pub const FRAMELOCK_DENIAL_HISTORY_LOST: u32 = 9;
/// Denial: the session that fetched the ticket is still playing, as when a game is started twice.
/// Keep the ticket.
pub const FRAMELOCK_DENIAL_TICKET_IN_USE: u32 = 10;
/// Denial: the seat is assigned to another address, and without a key only that address can take
/// it. The connecting peer gets no reply, so this shows only in the text of
/// FRAMELOCK_EVENT_REFUSED.
pub const FRAMELOCK_DENIAL_OTHER_ADDRESS: u32 = 11;

/// The size of the text in an event or an end, its NUL included.
pub const FRAMELOCK_TEXT_SIZE: usize = 192;

/// Something for the game to show or log. Events come at different frames on different peers, so
/// the simulation must never act on one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockEvent {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// One of FRAMELOCK_EVENT_*. Ignore kinds that you do not know.
    pub kind: u32,
    /// The machine that it is about, named by its lowest seat; or FRAMELOCK_NOBODY.
    pub peer: u32,
    /// A value whose meaning depends on `kind`, or 0.
    pub value: u32,
    /// A frame whose meaning depends on `kind`, or 0.
    pub frame: u32,
    /// The event in English, fit for a log.
    pub text: [c_char; FRAMELOCK_TEXT_SIZE],
}

impl Growing for FramelockEvent {
    const FIRST_SIZE: usize = 212;
}

/// How a session ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockEnd {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// One of FRAMELOCK_END_*.
    pub reason: u32,
    /// The machine that the reason is about, named by its lowest seat. It may be this one,
    /// which is FRAMELOCK_NOBODY if it holds no seat.
    pub peer: u32,
    /// Frames below this one were stepped here with inputs that the other peers are known to hold.
    pub agreed_frames: u32,
    /// With FRAMELOCK_END_REFUSED, one of FRAMELOCK_MISMATCH_*; otherwise 0.
    pub mismatch: u32,
    /// The cause and the fix, in English.
    pub text: [c_char; FRAMELOCK_TEXT_SIZE],
    /// With FRAMELOCK_MISMATCH_FULL, one of FRAMELOCK_DENIAL_*; otherwise 0.
    pub denial: u32,
    /// If the cause is that this machine could not send, the OS error code; otherwise 0.
    pub system_error: i32,
}

impl Growing for FramelockEnd {
    const FIRST_SIZE: usize = 212;
}

fn text_of(value: impl std::fmt::Display) -> [c_char; FRAMELOCK_TEXT_SIZE] {
    let mut text = [0; _];
    write_text(&mut text, value);
    text
}

impl From<Event> for FramelockEvent {
    fn from(event: Event) -> Self {
        let (kind, peer, value) = match event {
            Event::PeerConnected(peer) => (FRAMELOCK_EVENT_PEER_CONNECTED, peer, 0),
            Event::Refused(why) => (FRAMELOCK_EVENT_REFUSED, FRAMELOCK_NOBODY, why.kind as u32),
            Event::PeerReady(peer) => (FRAMELOCK_EVENT_PEER_READY, peer, 0),
            Event::MatchStarted(delay) => (FRAMELOCK_EVENT_MATCH_STARTED, FRAMELOCK_NOBODY, delay),
            Event::DelayChanged(delay) => (FRAMELOCK_EVENT_DELAY_CHANGED, FRAMELOCK_NOBODY, delay),
            Event::PeerInterrupted(peer) => (FRAMELOCK_EVENT_PEER_INTERRUPTED, peer, 0),
            Event::WaitingForGame(peer) => (FRAMELOCK_EVENT_WAITING_FOR_GAME, peer, 0),
            Event::PeerResumed(peer) => (FRAMELOCK_EVENT_PEER_RESUMED, peer, 0),
            Event::Ended(end) => {
                (FRAMELOCK_EVENT_ENDED, end.peer.unwrap_or(FRAMELOCK_NOBODY), end.reason as u32)
            }
            Event::PeerLeft { peer, reason, .. } => {
                (FRAMELOCK_EVENT_PEER_LEFT, peer, reason as u32)
            }
            Event::MatchFinished(frames) => {
                (FRAMELOCK_EVENT_MATCH_FINISHED, FRAMELOCK_NOBODY, frames)
            }
            Event::Desync { peers, .. } => (FRAMELOCK_EVENT_DESYNC, FRAMELOCK_NOBODY, peers),
            Event::SpectatorsChanged(count) => {
                (FRAMELOCK_EVENT_SPECTATORS_CHANGED, FRAMELOCK_NOBODY, count)
            }
            Event::MatchData(size) => (FRAMELOCK_EVENT_MATCH_DATA, FRAMELOCK_NOBODY, size),
            Event::PlayerData(player) => (FRAMELOCK_EVENT_PLAYER_DATA, FRAMELOCK_NOBODY, player),
            Event::DelayStuck(delay) => (FRAMELOCK_EVENT_DELAY_STUCK, FRAMELOCK_NOBODY, delay),
            Event::RoomOpened => (FRAMELOCK_EVENT_ROOM_OPENED, FRAMELOCK_NOBODY, 0),
            Event::ServerLost => (FRAMELOCK_EVENT_SERVER_LOST, FRAMELOCK_NOBODY, 0),
            Event::SearchFailed(why) => {
                (FRAMELOCK_EVENT_SEARCH_FAILED, FRAMELOCK_NOBODY, why as u32)
            }
            Event::SendFailed(code) => (FRAMELOCK_EVENT_SEND_FAILED, FRAMELOCK_NOBODY, code as u32),
            Event::RedoDiffers(_) => (FRAMELOCK_EVENT_REDO_DIFFERS, FRAMELOCK_NOBODY, 0),
            Event::DelayRefused { peer, max_frames } => {
                (FRAMELOCK_EVENT_DELAY_REFUSED, peer, max_frames)
            }
            Event::SnapshotMissed(peer) => (FRAMELOCK_EVENT_SNAPSHOT_MISSED, peer, 0),
            Event::RelayRefused(code) => (FRAMELOCK_EVENT_RELAY_REFUSED, FRAMELOCK_NOBODY, code),
            Event::HistoryFull => (FRAMELOCK_EVENT_HISTORY_FULL, FRAMELOCK_NOBODY, 0),
            Event::MatchAbandoned(frames) => {
                (FRAMELOCK_EVENT_MATCH_ABANDONED, FRAMELOCK_NOBODY, frames)
            }
            Event::NewTicket => (FRAMELOCK_EVENT_NEW_TICKET, FRAMELOCK_NOBODY, 0),
            Event::PeerJoined { peer, .. } => (FRAMELOCK_EVENT_PEER_JOINED, peer, 0),
            Event::LeaderChanged(peer) => (FRAMELOCK_EVENT_LEADER_CHANGED, peer, 0),
            Event::MatchPaused { peer, .. } => (FRAMELOCK_EVENT_MATCH_PAUSED, peer, 0),
            Event::MatchResumed => (FRAMELOCK_EVENT_MATCH_RESUMED, FRAMELOCK_NOBODY, 0),
            Event::SpeedChanged { percent, .. } => {
                (FRAMELOCK_EVENT_SPEED_CHANGED, FRAMELOCK_NOBODY, percent)
            }
            Event::Repair { peers, .. } => (FRAMELOCK_EVENT_REPAIR, FRAMELOCK_NOBODY, peers),
            Event::RecordingStopped(why) => {
                (FRAMELOCK_EVENT_RECORDING_STOPPED, FRAMELOCK_NOBODY, why as u32)
            }
        };
        let frame = match event {
            Event::PeerLeft { frame, .. }
            | Event::Desync { frame, .. }
            | Event::PeerJoined { frame, .. }
            | Event::MatchPaused { frame, .. }
            | Event::SpeedChanged { frame, .. }
            | Event::Repair { frame, .. }
            | Event::RedoDiffers(frame) => frame,
            _ => 0,
        };
        Self { struct_size: 0, kind, peer, value, frame, text: text_of(event) }
    }
}

impl From<End> for FramelockEnd {
    fn from(end: End) -> Self {
        Self {
            struct_size: 0,
            reason: end.reason as u32,
            peer: end.peer.unwrap_or(FRAMELOCK_NOBODY),
            agreed_frames: end.agreed_frames,
            mismatch: end.mismatch.map_or(0, |mismatch| mismatch.kind as u32),
            text: text_of(end),
            denial: end.mismatch.and_then(|it| it.denial).map_or(0, |why| why as u32),
            system_error: end.system_error.unwrap_or(0),
        }
    }
}

/// Takes the oldest event, or returns FRAMELOCK_EMPTY. Pass `sizeof(FramelockEvent)` as `size`.
/// Polling is optional. Once 64 are queued, the oldest event whose information is also in the stats
/// is dropped; a desync, a finish, a departure and similar events are kept until the game reads
/// them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_poll_event(
    session: *mut FramelockSession,
    event: *mut FramelockEvent,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(event, size, "event")?;
            let polled = session.poll_event().map(|event| out.set(event.into()));
            Ok(ok_or(polled.is_some(), FRAMELOCK_EMPTY))
        })
    }
}

/// Gets why the session is over, or returns FRAMELOCK_EMPTY while it is not. Pass
/// `sizeof(FramelockEnd)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_end(
    session: *const FramelockSession,
    end: *mut FramelockEnd,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(end, size, "end")?;
            Ok(ok_or(session.end().map(|end| out.set(end.into())).is_some(), FRAMELOCK_EMPTY))
        })
    }
}
