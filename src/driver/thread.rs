//! The network thread: it times arrivals, and sends repeats and keepalives while the game is busy.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::MutexGuard;

use super::inner::{Inner, Shared};
use super::os::Alarm;
use super::udp::Udp;
use crate::api::error::{Cause, Error};
use crate::common::units::Time;

/// A finished session has no deadline, but a sleep needs a length.
const MAX_SLEEP: Duration = Duration::from_secs(60);

pub fn spawn(shared: Arc<Shared>, alarm: Arc<Alarm>) -> Result<JoinHandle<()>, Error> {
    let run = move || {
        if panic::catch_unwind(AssertUnwindSafe(|| serve(&shared, &alarm))).is_err() {
            shared.abort();
        }
    };
    let spawned = thread::Builder::new().name("framelock".into()).spawn(run);
    spawned.map_err(|cause| Error(Cause::System { action: "start the network thread", cause }))
}

fn serve(shared: &Shared, alarm: &Alarm) {
    let Some(udp) = &shared.udp else { return };
    let mut inner = shared.inner.lock();
    while !inner.stopping {
        serve_once(&mut inner, udp, alarm, MAX_SLEEP);
        shared.changed.notify_all();
    }
}

/// Sleeps, unlocked, until there is work or `limit` has passed; then does the work.
pub fn serve_once(inner: &mut MutexGuard<'_, Inner>, udp: &Udp, alarm: &Alarm, limit: Duration) {
    let deadline = inner.deadline();
    let timeout = inner.clock.real_time_until(deadline).min(limit);
    inner.sleeper_wakes_at = deadline;
    alarm.wake_within(timeout);
    MutexGuard::unlocked_fair(inner, || udp.sleep(timeout));
    inner.sleeper_wakes_at = Time::LONG_AGO;
    inner.receive(udp);
    inner.flush(udp);
}

impl Shared {
    pub fn wake_all(&self) {
        // Taking the lock waits out anyone who is just about to sleep.
        let _inner = self.inner.lock();
        self.changed.notify_all();
        if let Some(udp) = &self.udp {
            udp.wake();
        }
    }

    /// Ends a session whose state a panic has left in doubt.
    pub fn abort(&self) {
        self.with_core(|core, now| core.abort(now));
        self.wake_all();
    }
}
