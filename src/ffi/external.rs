//! The external transport.

use std::ffi::c_void;
use std::time::Duration;

use super::boundary::{Out, buffer, bytes, call, micros, query};
use super::result::{FRAMELOCK_EMPTY, FRAMELOCK_TIMEOUT, FramelockResult, ok_or};
use super::session::FramelockSession;

/// Seats a player on another machine, reached through the external transport, before
/// framelock_connect(). `route` is your own id for that machine, such as a Steam id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_add_external_player(
    session: *mut FramelockSession,
    player: u32,
    route: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.add_external_player(player, route)) }
}

/// Submits a datagram that has just come from `route`. A bad one is counted and dropped, and is no
/// error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_deliver_datagram(
    session: *mut FramelockSession,
    route: u64,
    datagram: *const c_void,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| session.deliver_datagram(route, bytes(datagram, size, "datagram")?))
    }
}

/// As framelock_deliver_datagram(), for a datagram that reached this machine `age_us` ago. Use it
/// if your transport knows that: the time that a datagram spent queued then does not count as lag.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_deliver_aged_datagram(
    session: *mut FramelockSession,
    route: u64,
    datagram: *const c_void,
    size: usize,
    age_us: u64,
) -> FramelockResult {
    let age = Duration::from_micros(age_us);
    unsafe {
        call(session, |session| {
            session.deliver_aged_datagram(route, bytes(datagram, size, "datagram")?, age)
        })
    }
}

/// Runs the timers that are due and takes the next datagram, for you to send to `*route`,
/// unreliably and at once. Repeat until FRAMELOCK_EMPTY. A capacity of
/// FRAMELOCK_MAX_DATAGRAM_SIZE always suffices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_take_datagram(
    session: *mut FramelockSession,
    route: *mut u64,
    datagram: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let (route, size) = (Out::new(route, "route")?, Out::new(size, "size")?);
            let taken = session.take_datagram(buffer(datagram, capacity, "datagram")?);
            let taken = size.note_needed(taken)?.inspect(|taken| route.set(taken.route));
            size.set(taken.map_or(0, |taken| taken.size));
            Ok(ok_or(taken.is_some(), FRAMELOCK_EMPTY))
        })
    }
}

/// Microseconds until datagrams should be taken again, if no other call comes first. At most a
/// second; UINT64_MAX for a NULL session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_time_until_send_us(session: *const FramelockSession) -> u64 {
    unsafe { query(session, u64::MAX, |session| micros(session.time_until_send())) }
}

/// For the thread that pumps the transport: sleeps until there is a datagram to take.
/// FRAMELOCK_TIMEOUT if `timeout_us` passes first. Other threads can use the session meanwhile.
/// A browser cannot sleep, so there any timeout but 0 is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_wait_for_datagram(
    session: *mut FramelockSession,
    timeout_us: u64,
) -> FramelockResult {
    let timeout = Duration::from_micros(timeout_us);
    unsafe {
        call(session, |session| Ok(ok_or(session.wait_for_datagram(timeout)?, FRAMELOCK_TIMEOUT)))
    }
}

/// Reports that the transport has lost `route` for good, which saves waiting for the timeout.
/// The frames that are complete can still be stepped first. An unknown route is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_close_route(
    session: *mut FramelockSession,
    route: u64,
) -> FramelockResult {
    unsafe { call(session, |session| session.close_route(route)) }
}
