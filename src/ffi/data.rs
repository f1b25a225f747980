//! The data that a match starts from.

use std::ffi::c_void;

use super::boundary::{bytes, call, copy_out};
use super::result::{FRAMELOCK_EMPTY, FRAMELOCK_NOT_READY, FRAMELOCK_OK, FramelockResult};
use super::session::FramelockSession;
use crate::{Data, Error};

unsafe fn hand_over(
    held: Data,
    data: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> Result<FramelockResult, Error> {
    let (content, result) = match &held {
        Data::NotReady => (&[][..], FRAMELOCK_NOT_READY),
        Data::Empty => (&[][..], FRAMELOCK_EMPTY),
        Data::Here(content) => (&content[..], FRAMELOCK_OK),
    };
    unsafe { copy_out(content, data, capacity, size, "data") }.map(|()| result)
}

/// On the host, while no match is running: gives the save, level or rules that the next match
/// starts from, up to FRAMELOCK_MAX_MATCH_DATA_SIZE bytes. It is copied, and is reused for
/// rematches until it is replaced; a size of 0 removes it. The start waits until every player has
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_match_data(
    session: *mut FramelockSession,
    data: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_match_data(bytes(data, size, "data")?)) }
}

/// Copies the match's data, which is complete before frame 0 for players, spectators and replays.
/// FRAMELOCK_NOT_READY while it is still being transferred, and FRAMELOCK_EMPTY if there is none.
/// If `capacity` is too small, FRAMELOCK_ERROR_BUFFER, with `size` set to what is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_match_data(
    session: *const FramelockSession,
    data: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe { call(session, |session| hand_over(session.match_data(), data, capacity, size)) }
}

/// While no match is running: gives up to FRAMELOCK_MAX_PLAYER_DATA_SIZE bytes, such as a name, a
/// character or a deck, for this machine's `index`th seat. `index` is as in
/// framelock_local_player(), so the data can be set before joining. Data that was set by the time
/// this peer became ready is guaranteed to be in the match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_local_player_data(
    session: *mut FramelockSession,
    index: u32,
    data: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| session.set_local_player_data(index, bytes(data, size, "data")?))
    }
}

/// As framelock_get_match_data(), for any seat's own data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_player_data(
    session: *const FramelockSession,
    player: u32,
    data: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| hand_over(session.player_data(player)?, data, capacity, size))
    }
}
