//! Commands, checksums, and the end and result of a match.

use std::ffi::c_void;

use super::boundary::{Growing, Out, OutStruct, buffer, bytes, call};
use super::library::FRAMELOCK_NOBODY;
use super::result::{FRAMELOCK_EMPTY, FRAMELOCK_NOT_READY, FramelockResult, code_of_sent, ok_or};
use super::session::FramelockSession;
use crate::{Error, MatchInfo, Received};

/// The running match, or else the last one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockMatchInfo {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// Counts the session's matches from 1.
    pub number: u32,
    /// The match's id, the same on every peer and in its replays.
    pub id: u64,
    /// The shared random seed.
    pub seed: u64,
    /// A hash of every input, command and empty seat in the first `frames` frames. Report it with
    /// `id`, `frames` and a ranked result: honest peers report the same. It is not a signature.
    pub digest: u64,
    /// Frames stepped. Once the match or the session is over, those that the peers agreed on.
    pub frames: u32,
    /// The number of verified frames: all peers' checksums matched on the last of them, and no
    /// earlier one has differed since the last repair. A spectator or a replay never counts more
    /// than the players did.
    pub verified_frames: u32,
    /// Bit n is set if seat n was filled when the match began.
    pub seats: u32,
    /// For a spectator, a replay or a joiner that is catching up, the frames that are buffered and
    /// not yet stepped.
    pub buffered_frames: u32,
}

impl Growing for FramelockMatchInfo {
    const FIRST_SIZE: usize = 48;
}

impl From<MatchInfo> for FramelockMatchInfo {
    fn from(info: MatchInfo) -> Self {
        let MatchInfo { number, id, seed, digest, frames, verified_frames, seats, buffered_frames } =
            info;
        Self {
            struct_size: 0,
            number,
            id,
            seed,
            digest,
            frames,
            verified_frames,
            seats,
            buffered_frames,
        }
    }
}

/// Gets the present or last match. FRAMELOCK_NOT_READY until the first has started.
/// Pass `sizeof(FramelockMatchInfo)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_match_info(
    session: *const FramelockSession,
    info: *mut FramelockMatchInfo,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(info, size, "info")?;
            let known = session.match_info().map(|info| out.set(info.into()));
            Ok(ok_or(known.is_some(), FRAMELOCK_NOT_READY))
        })
    }
}

/// For framelock_finish_match(): the first frame that no peer can have stepped yet.
pub const FRAMELOCK_COMING_FRAME: u32 = 0xffff_ffff;

/// Names the match's last frame. Every peer steps through it, and once all have, each gets
/// FRAMELOCK_EVENT_MATCH_FINISHED and is back in the lobby. Only then is there a result.
///
/// When the simulation decides the end, every game names the frame just stepped. When one player
/// does, as by conceding, pass FRAMELOCK_COMING_FRAME and play on: all stop on the same frame. If
/// several frames are named the earliest applies, and a game that had stepped beyond it finds how
/// far in FramelockStats.excess_frames. The call does nothing for a spectator or a replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_finish_match(
    session: *mut FramelockSession,
    last_frame: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.finish_match(last_frame)) }
}

/// Queues a local player's command of up to FRAMELOCK_MAX_COMMAND_SIZE bytes, stalled or not. Every
/// peer, this one too, gets it whole, once, in order and on the same frame, unless the match ends
/// first. FRAMELOCK_FULL, with nothing queued, while 64 commands or 16 KB are still on their way.
/// FRAMELOCK_NOT_READY outside a match, FRAMELOCK_ENDED after the end, and FRAMELOCK_IGNORED for a
/// spectator or a replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_send_command(
    session: *mut FramelockSession,
    player: u32,
    command: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            session.send_command(player, bytes(command, size, "command")?).map(code_of_sent)
        })
    }
}

/// Copies the `index`th command of the frame just stepped, and names the player who sent it. Count
/// up from 0 until FRAMELOCK_EMPTY; the order is the same on every peer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_frame_command(
    session: *const FramelockSession,
    index: u32,
    player: *mut u32,
    command: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (player, size) = (Out::new(player, "player")?, Out::new(size, "size")?);
            let out = buffer(command, capacity, "command")?;
            fill_end(session.frame_command(index, out), player, size)
        })
    }
}

/// Says who sent the command or the message that has been copied, and how long it is.
pub(super) fn fill_end(
    copied: Result<Option<Received>, Error>,
    from: Out<u32>,
    size: Out<usize>,
) -> Result<FramelockResult, Error> {
    let found = size.note_needed(copied)?;
    from.set(found.map_or(FRAMELOCK_NOBODY, |found| found.from));
    size.set(found.map_or(0, |found| found.size));
    Ok(ok_or(found.is_some(), FRAMELOCK_EMPTY))
}

/// Submits a checksum of the game's state after the frame just stepped, at most once per frame.
/// Peers that do so for the same frame are compared, as is a replay with its recording; the first
/// difference raises FRAMELOCK_EVENT_DESYNC. It is folded to 32 bits. It is an error before the
/// first frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_checksum(
    session: *mut FramelockSession,
    checksum: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_checksum(checksum)) }
}
