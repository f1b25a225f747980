//! Open lobbies, spectators and messages.

use std::ffi::{c_char, c_void};

use super::boundary::{Out, buffer, bytes, call, guard, query, required};
use super::library::FRAMELOCK_NOBODY;
use super::matches::fill_end;
use super::result::{FramelockResult, code_of_sent};
use super::session::FramelockSession;
use crate::api::error::Cause;
use crate::{Error, Key, Session};

/// On the host, before framelock_connect(): offers a seat to whoever calls framelock_join(). The
/// first match waits for every such seat, unless framelock_allow_empty_seats() is called. A hub may
/// offer every seat, and is then a dedicated server, which need not push or step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_add_open_seat(
    session: *mut FramelockSession,
    player: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.add_open_seat(player)) }
}

/// On the host: lets the match start as soon as those who are here are ready, with the open seats
/// that nobody has taken left empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_allow_empty_seats(
    session: *mut FramelockSession,
) -> FramelockResult {
    unsafe { call(session, Session::allow_empty_seats) }
}

/// Instead of adding players and connecting: connects to a host at "host:port" and asks for `seats`
/// of its open seats. framelock_local_player() says which, once connected. With too few free, or a
/// match under way whose host lacks `allow_late_join`, the session ends as refused. A late joiner
/// first catches up, as after framelock_rejoin().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_join(
    session: *mut FramelockSession,
    address: *const c_char,
    seats: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.join(required(address, "address")?, seats)) }
}

/// As framelock_join(), through the external transport.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_join_external(
    session: *mut FramelockSession,
    route: u64,
    seats: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.join_external(route, seats)) }
}

/// This machine's `index`th seat, lowest first, or FRAMELOCK_NOBODY. While a session has no seat,
/// a push for any player is harmless, so the plain loop can pass this on as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_local_player(
    session: *const FramelockSession,
    index: u32,
) -> u32 {
    let player = unsafe { query(session, None, |session| session.local_player(index)) };
    player.unwrap_or(FRAMELOCK_NOBODY)
}

/// On the host: removes the peer that holds this seat, in the lobby or in a match. It cannot
/// rejoin, and with `ban_kicked` cannot connect again. If it is the only other peer in a match,
/// both sessions end as FRAMELOCK_END_KICKED, except with a hub or under the leader's quorum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_kick(
    session: *mut FramelockSession,
    player: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.kick(player)) }
}

/// Instead of adding players and connecting: watches the matches of the peer at "host:port", from
/// frame 0 of the present one, or from a snapshot if both have `snapshots`. Step as a player would;
/// pushes are ignored. `key` in the config must be that of framelock_derive_spectator_key(), and
/// the peer must have `max_spectators` set. A hub's guest serves no spectators.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_spectate(
    session: *mut FramelockSession,
    address: *const c_char,
) -> FramelockResult {
    unsafe { call(session, |session| session.spectate(required(address, "address")?)) }
}

/// As framelock_spectate(), through the external transport.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_spectate_external(
    session: *mut FramelockSession,
    route: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.spectate_external(route)) }
}

/// Derives the key for spectators from the players' key; both are FRAMELOCK_KEY_SIZE bytes. It
/// cannot be used to join as a player, and the players' key cannot be worked out from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_derive_spectator_key(
    key: *const u8,
    spectator_key: *mut u8,
) -> FramelockResult {
    guard(|| {
        let key = unsafe { key.cast::<Key>().as_ref() }.ok_or(Error(Cause::Null("key")))?;
        let derived = crate::derive_spectator_key(key);
        unsafe { Out::new(spectator_key.cast::<Key>(), "spectator_key") }
            .map(|out| out.set(derived))
    })
}

/// Sends up to FRAMELOCK_MAX_MESSAGE_SIZE bytes to every other peer that is connected now, reliably
/// and in order, in the lobby or during play. It is tied to no frame, so it is for chat and menus
/// and never for the simulation. FRAMELOCK_FULL, with nothing sent, while a peer has 1 KB of ours
/// unread, or with a hub beyond 1 KB at once and 2 KB/s; FRAMELOCK_NOT_READY while nobody is
/// connected; FRAMELOCK_ENDED after the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_send_message(
    session: *mut FramelockSession,
    message: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            session.send_message(bytes(message, size, "message")?).map(code_of_sent)
        })
    }
}

/// Takes a message that has arrived, and names the peer that sent it; or returns FRAMELOCK_EMPTY. A
/// capacity of FRAMELOCK_MAX_MESSAGE_SIZE always suffices. The peer may be FRAMELOCK_HUB_PEER. A
/// spectator or a replay gets a match's messages if its source had `record_messages`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_poll_message(
    session: *mut FramelockSession,
    peer: *mut u32,
    message: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (peer, size) = (Out::new(peer, "peer")?, Out::new(size, "size")?);
            fill_end(session.poll_message(buffer(message, capacity, "message")?), peer, size)
        })
    }
}
