//! The network thread, and the waits that sleep beside it or in its place. It times arrivals, and sends repeats and
//! keepalives while the game is busy. Nothing holds the lock while it sleeps.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::network::Network;
use super::os::Alarm;
use super::system;
use crate::api::error::{Cause, Error};
use crate::common::units::Time;
use crate::driver::Session;
use crate::driver::inner::{Inner, MAX_SLEEP, Shared};
use crate::driver::linger::{LINGER, SPECTATORS_LINGER, is_serving_spectators};
use crate::driver::wait::WaitStatus;

/// Longer timeouts are cut to this, to stay clear of overflow in any clock.
const MAX_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

pub struct Background {
    thread: Option<JoinHandle<()>>,
    alarm: Arc<Alarm>,
    /// The id of the process that created it.
    process: u32,
}

impl Background {
    /// Without `serves_network`, only the game's calls send and receive.
    pub fn start(shared: &Arc<Shared>, serves_network: bool) -> Result<Self, Error> {
        let sleepers = shared.clone();
        let alarm = Alarm::new(move || sleepers.wake_all())
            .map(Arc::new)
            .map_err(|cause| Error(Cause::System { action: "create a timer", cause }))?;
        let thread = serves_network.then(|| spawn(shared.clone(), alarm.clone())).transpose()?;
        Ok(Self { thread, alarm, process: std::process::id() })
    }
}

fn spawn(shared: Arc<Shared>, alarm: Arc<Alarm>) -> Result<JoinHandle<()>, Error> {
    let run = move || {
        if panic::catch_unwind(AssertUnwindSafe(|| serve(&shared, &alarm))).is_err() {
            shared.abort();
        }
    };
    let spawned = system::spawn_named("framelock", Box::new(run));
    spawned.map_err(|cause| Error(Cause::System { action: "start the network thread", cause }))
}

fn serve(shared: &Shared, alarm: &Alarm) {
    let Some(network) = &shared.network else { return };
    let mut inner = shared.inner.lock();
    while !inner.stopping {
        serve_once(&mut inner, network, alarm, MAX_SLEEP);
        shared.changed.notify_all();
    }
}

/// Sleeps, unlocked, until there is work or `limit` has passed; then does the work.
fn serve_once(
    inner: &mut MutexGuard<'_, Inner>,
    network: &Network,
    alarm: &Alarm,
    limit: Duration,
) {
    let deadline = inner.deadline();
    let timeout = inner.clock.real_time_until(deadline).min(limit);
    inner.sleeper_wakes_at = deadline;
    alarm.wake_within(timeout);
    MutexGuard::unlocked_fair(inner, || network.udp.sleep(timeout));
    inner.sleeper_wakes_at = Time::LONG_AGO;
    inner.receive(network);
    inner.flush(network);
}

/// Fails where a call may not block for so long.
pub fn check_wait(_: Duration) -> Result<(), Error> {
    Ok(())
}

/// Sleeps until `check` is done. False if the timeout came first.
pub fn wait(
    session: &Session,
    timeout: Duration,
    mut check: impl FnMut(&mut Inner, Time) -> WaitStatus,
) -> bool {
    let Session { shared, background, .. } = session;
    let deadline = Instant::now() + timeout.min(MAX_WAIT);
    let mut inner = shared.inner.lock();
    loop {
        let now = inner.clock.now();
        let WaitStatus::Until(due) = check(&mut inner, now) else { return true };
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return false;
        }
        let sleep_time = inner.clock.real_time_until(due).min(left);
        match &shared.network {
            Some(network) if background.thread.is_none() && !inner.waiter_polls_socket => {
                inner.waiter_polls_socket = true;
                serve_once(&mut inner, network, &background.alarm, sleep_time);
                inner.waiter_polls_socket = false;
                shared.changed.notify_all();
            }
            _ => {
                background.alarm.wake_within(sleep_time);
                shared.changed.wait_for(&mut inner, sleep_time);
            }
        }
    }
}

/// Leaves, lingers, completes the recording and ends the thread.
pub fn close(session: &mut Session) {
    if std::process::id() != session.background.process {
        // A forked child shares the socket and the file, lacks the threads, and may have copied a
        // lock that was held. So it must touch nothing.
        let replay = std::mem::take(&mut session.replay);
        return std::mem::forget((
            session.shared.clone(),
            session.background.thread.take(),
            replay,
        ));
    }
    let healthy = !thread::panicking();
    if healthy {
        session.await_result();
        session.leave();
    }
    if healthy && session.shared.network.is_some() {
        session.wait_while(LINGER, |core| core.has_undelivered());
        if session.has_system_clock() {
            session.wait_while(SPECTATORS_LINGER, is_serving_spectators);
        }
        session.shared.update(|inner, now| inner.core.hang_up(now));
    }
    // There is nobody left to tell of an error.
    let _ = session.close_recording();
    let Some(network) = &session.shared.network else { return };
    session.shared.inner.lock().stopping = true;
    network.wake();
    // The thread catches its own panics, so there is no error to pass on.
    let _ = session.background.thread.take().map(JoinHandle::join);
}
