//! A session's lifecycle: creating it, adding players, connecting and leaving.

use std::ffi::c_char;

use super::boundary::{Out, call, guard, query, text};
use super::config::{FramelockConfig, fake_link};
use super::result::{FRAMELOCK_NOT_READY, FramelockResult, ok_or};
use crate::Session;

/// One machine's part in a match.
pub struct FramelockSession(pub(super) Session);

/// State: players are being added.
pub const FRAMELOCK_STATE_CREATED: u32 = 0;
/// State: connecting to a peer, or waiting for one to connect.
pub const FRAMELOCK_STATE_CONNECTING: u32 = 1;
/// State: connected and measuring the link. The match starts when every peer is ready.
pub const FRAMELOCK_STATE_LOBBY: u32 = 2;
/// State: a match is running, or the other peers have yet to confirm its finish.
pub const FRAMELOCK_STATE_RUNNING: u32 = 3;
/// State: after framelock_leave(), while the last input and the disconnect notice are being
/// delivered.
pub const FRAMELOCK_STATE_LEAVING: u32 = 4;
/// State: over. framelock_get_end() says why.
pub const FRAMELOCK_STATE_ENDED: u32 = 5;

/// Creates a session from a copy of `config`, and on UDP binds its socket. On failure, such as
/// a bad config value or FRAMELOCK_ERROR_PORT_IN_USE, `*session` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_session_create(
    config: *const FramelockConfig,
    session: *mut *mut FramelockSession,
) -> FramelockResult {
    guard(|| {
        let out = unsafe { Out::new(session, "session") }?;
        out.set(std::ptr::null_mut());
        let session = Session::new(&unsafe { FramelockConfig::read(config) }?)?;
        out.set(Box::into_raw(Box::new(FramelockSession(session))));
        Ok(())
    })
}

/// Leaves, stops the network thread and frees the port. It waits for a recording's file to be
/// complete. On UDP it also waits up to 250 ms for the disconnect notice to get through, up to 1 s
/// for the others to confirm a recorded finish, and up to 5 s for spectators to get the end of the
/// match. No other call on the session may be under way or follow. NULL is fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_session_destroy(session: *mut FramelockSession) {
    if !session.is_null() {
        guard(|| {
            drop(unsafe { Box::from_raw(session) });
            Ok(())
        });
    }
}

/// Seats a player on this machine, before framelock_connect(). A machine may hold several seats;
/// with all of them local, the session plays offline with the same timing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_add_local_player(
    session: *mut FramelockSession,
    player: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.add_local_player(player)) }
}

/// Seats a player on another machine, reached over UDP, before framelock_connect(). `address` is
/// "host:port", with an IPv4 address, a bracketed IPv6 address or a name; NULL means that they
/// connect to us. Both sides may initiate the connection. Players with the same address share a
/// machine. Without a key, a seat that is given an address is only for that address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_add_remote_player(
    session: *mut FramelockSession,
    player: u32,
    address: *const c_char,
) -> FramelockResult {
    unsafe { call(session, |session| session.add_remote_player(player, text(address)?)) }
}

/// Starts the handshake, once every seat has been added. Never blocks: an unknown host, a refusal
/// or no answer ends the session later, with that reason.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_connect(session: *mut FramelockSession) -> FramelockResult {
    unsafe { call(session, Session::connect) }
}

/// Says whether this peer is ready for the next match to start. Each start sets it back to
/// `auto_ready`. Clearing it has no effect on a start that the host has already ordered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_ready(
    session: *mut FramelockSession,
    ready: bool,
) -> FramelockResult {
    let set_ready = |session: &Session| {
        session.set_ready(ready);
        Ok(())
    };
    unsafe { call(session, set_ready) }
}

/// Leaves, in any state. The last input and a disconnect notice are resent until acknowledged, for
/// at most a second. Spectators are then sent the rest of a finished match, for as long as they
/// make progress. The state is FRAMELOCK_STATE_LEAVING meanwhile; keep an external transport going
/// till it ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_leave(session: *mut FramelockSession) -> FramelockResult {
    let leave = |session: &Session| {
        session.leave();
        Ok(())
    };
    unsafe { call(session, leave) }
}

/// One of FRAMELOCK_STATE_*. A NULL session counts as ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_state(session: *const FramelockSession) -> u32 {
    unsafe { query(session, FRAMELOCK_STATE_ENDED, |session| session.state() as u32) }
}

/// The UDP port that was bound, which is worth asking after binding port 0. It is 0 with the
/// external transport, or in a browser.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_local_port(session: *const FramelockSession) -> u16 {
    unsafe { query(session, 0, |session| session.local_port().unwrap_or(0)) }
}

/// Gets the match's random seed, which is the same on every peer and known before frame 0.
/// FRAMELOCK_NOT_READY until FRAMELOCK_EVENT_MATCH_STARTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_seed(
    session: *const FramelockSession,
    seed: *mut u64,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = Out::new(seed, "seed")?;
            Ok(ok_or(session.seed().map(|seed| out.set(seed)).is_some(), FRAMELOCK_NOT_READY))
        })
    }
}

/// Sets the time, with FRAMELOCK_CLOCK_MANUAL. Any origin will do, but going back is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_time_us(
    session: *mut FramelockSession,
    time_us: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.set_time_us(time_us)) }
}

/// Changes the config's fake lag, jitter and loss, at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_fake_link(
    session: *mut FramelockSession,
    lag_ms: u32,
    jitter_ms: u32,
    loss_percent: f32,
) -> FramelockResult {
    let settings = fake_link(lag_ms, jitter_ms, loss_percent);
    unsafe { call(session, |session| session.set_fake_link(settings)) }
}
