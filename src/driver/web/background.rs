//! The network thread's work, done whenever a datagram arrives or a timer fires. Both still happen in a hidden tab,
//! whose game gets no frames.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::js::{Task, Wakeup};
use super::network::Network;
use crate::api::error::Error;
use crate::common::units::Time;
use crate::driver::Session;
use crate::driver::inner::{Inner, MAX_SLEEP, Shared};
use crate::driver::linger::{LINGER, SPECTATORS_LINGER, is_serving_spectators};
use crate::driver::wait::WaitStatus;

pub struct Background;

impl Background {
    pub fn start(shared: &Arc<Shared>, serves_network: bool) -> Result<Self, Error> {
        let Some(network) = &shared.network else { return Ok(Self) };
        // Only the session keeps it alive, so that the task ends with that.
        let shared = Arc::downgrade(shared);
        network.watch(Task::spawn(move |wakeup| {
            let shared = shared.upgrade()?;
            let (mut inner, network) = (shared.inner.lock(), shared.network.as_ref()?);
            if inner.stopping {
                None
            } else if wakeup == Wakeup::PageClosing {
                hang_up(&mut inner, network);
                Some(MAX_SLEEP)
            } else {
                Some(if serves_network { serve(&mut inner, network) } else { MAX_SLEEP })
            }
        }));
        Ok(Self)
    }
}

/// Returns how long there is until it has more to do.
fn serve(inner: &mut Inner, network: &Network) -> Duration {
    inner.receive(network);
    inner.flush(network);
    inner.sleeper_wakes_at = inner.deadline();
    inner.clock.real_time_until(inner.sleeper_wakes_at).min(MAX_SLEEP)
}

/// Tells the peers and the servers that we have gone, and waits for no answer.
fn hang_up(inner: &mut Inner, network: &Network) {
    inner.core.leave(inner.clock.now());
    inner.flush(network);
    inner.core.hang_up(inner.clock.now());
    inner.flush(network);
}

/// Returns at once, and leaves the lingering to a task.
pub fn close(session: &mut Session) {
    session.leave();
    // There is nobody left to tell of an error.
    let _ = session.close_recording();
    let shared = session.shared.clone();
    let Some(network) = &session.shared.network else { return };
    shared.inner.lock().stopping = true;
    network.wake();
    let closed_at = Instant::now();
    network.watch(Task::spawn(move |wakeup| {
        let (mut inner, network) = (shared.inner.lock(), shared.network.as_ref()?);
        let sleep = serve(&mut inner, network);
        let elapsed = closed_at.elapsed();
        let lingers = (elapsed < LINGER && inner.core.has_undelivered())
            || (elapsed < SPECTATORS_LINGER && is_serving_spectators(&mut inner.core));
        if lingers && wakeup == Wakeup::Usual {
            return Some(sleep.min(LINGER));
        }
        hang_up(&mut inner, network);
        None
    }));
}

pub fn check_wait(timeout: Duration) -> Result<(), Error> {
    timeout.is_zero().then_some(()).ok_or(Error::state(
        "a browser cannot wait, since nothing arrives until the game returns to it; pass a timeout of 0, or run \
         the ticks that are due from emscripten_set_main_loop",
    ))
}

/// It looks once, whatever the timeout.
pub fn wait(
    session: &Session,
    _: Duration,
    mut check: impl FnMut(&mut Inner, Time) -> WaitStatus,
) -> bool {
    let mut inner = session.shared.inner.lock();
    let now = inner.clock.now();
    matches!(check(&mut inner, now), WaitStatus::Done)
}
