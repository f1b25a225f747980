//! Rejoining a match with a ticket.

use std::ffi::c_void;

use super::boundary::{Out, bytes, call, copy_out};
use super::result::*;
use super::session::FramelockSession;

/// The largest ticket, in bytes.
pub const FRAMELOCK_MAX_TICKET_SIZE: usize = 1024;

/// Copies the rejoin ticket, which a new session needs to take over this one's seats, for the game
/// to save. FRAMELOCK_NOT_READY until this peer plays in a match whose host has `allow_rejoin`.
/// FRAMELOCK_EVENT_NEW_TICKET announces each new one. Fetching it invalidates the ticket that this
/// session rejoined with. A capacity of FRAMELOCK_MAX_TICKET_SIZE always suffices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_ticket(
    session: *mut FramelockSession,
    ticket: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            // A mistake must not invalidate the last ticket, so the arguments are checked first.
            copy_out(&[], ticket, capacity, size, "ticket")?;
            let fetched = Out::optional(size).note_needed(session.ticket_fitting(capacity))?;
            copy_out(fetched.as_deref().unwrap_or_default(), ticket, capacity, size, "ticket")?;
            Ok(ok_or(fetched.is_some(), FRAMELOCK_NOT_READY))
        })
    }
}

/// Instead of joining, on a new session: rejoins the match of a ticket, from any address. The
/// session first steps through what it has missed, and ignores pushes until it has caught up. Take
/// extra steps while framelock_is_behind(). While the session that fetched the ticket is still
/// connected, this one is refused with FRAMELOCK_DENIAL_TICKET_IN_USE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_rejoin(
    session: *mut FramelockSession,
    ticket: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe { call(session, |session| session.rejoin(bytes(ticket, size, "ticket")?)) }
}

/// As framelock_rejoin(), through the external transport. `route` leads to any peer that is still
/// in the match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_rejoin_external(
    session: *mut FramelockSession,
    route: u64,
    ticket: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| session.rejoin_external(route, bytes(ticket, size, "ticket")?))
    }
}
