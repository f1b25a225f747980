//! What the game's threads and the network thread share, and the lock around it.

use std::sync::Weak;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::address::RemoteAddress;
use super::clock::SessionClock;
use super::platform::Network;
use crate::api::config::Transport;
use crate::common::ids::Seats;
use crate::common::units::{MAX_WIRE_SIZE, Time};
use crate::format::wire::Route;
use crate::net::fake_link::Impairment;
use crate::session::Core;

/// A finished session has no deadline, but a sleep needs a length.
pub const MAX_SLEEP: Duration = Duration::from_secs(60);

/// One byte longer than any good datagram, so that a truncated one is seen to be too long.
pub type ReceiveBuffer = [u8; MAX_WIRE_SIZE + 1];

pub struct Shared {
    pub inner: Mutex<Inner>,
    /// Wakes the threads that are in a blocking wait.
    pub changed: Condvar,
    /// `None` with the external transport.
    pub network: Option<Network>,
    pub transport: Transport,
    pub input_size: usize,
}

pub struct Inner {
    pub core: Core,
    /// For threads that ask the system something on the core's behalf.
    pub shared: Weak<Shared>,
    pub clock: SessionClock,
    pub impairment: Option<Impairment>,
    pub remotes: Vec<(RemoteAddress, Seats)>,
    pub buffer: ReceiveBuffer,
    /// An outgoing datagram in `buffer` that the game has yet to take.
    pub pending: Option<(Route, usize)>,
    /// When whoever sleeps on the socket wakes by itself; long ago while nobody does.
    pub sleeper_wakes_at: Time,
    /// With no network thread, a blocking wait is doing that thread's work. Any call may end it.
    pub waiter_polls_socket: bool,
    pub stopping: bool,
}

/// The next datagram to leave, by way of the fake link if there is one.
pub fn next_datagram(
    core: &mut Core,
    impairment: &mut Option<Impairment>,
    now: Time,
    out: &mut [u8],
) -> Option<(Route, usize)> {
    match impairment {
        None => core.poll_transmit(now, out),
        Some(impairment) => next_impaired(core, impairment, now, out),
    }
}

#[cold]
fn next_impaired(
    core: &mut Core,
    impairment: &mut Impairment,
    now: Time,
    out: &mut [u8],
) -> Option<(Route, usize)> {
    while let Some((route, size)) = core.poll_transmit(now, out) {
        impairment.send(now, route, &out[..size]);
    }
    impairment.poll(now, out)
}

impl Inner {
    pub fn deadline(&self) -> Time {
        let delayed = self.impairment.as_ref().map_or(Time::NEVER, Impairment::deadline);
        if self.pending.is_some() { Time::LONG_AGO } else { self.core.deadline().min(delayed) }
    }

    pub fn receive(&mut self, network: &Network) {
        let Self { core, clock, buffer, .. } = self;
        network.receive(buffer, |route, datagram| {
            core.handle_datagram(clock.now(), route, datagram, None)
        });
    }

    pub fn flush(&mut self, network: &Network) {
        let Self { core, shared, impairment, clock, buffer, .. } = self;
        let now = clock.now();
        loop {
            while let Some((route, size)) = next_datagram(core, impairment, now, buffer) {
                let error = network.send(&route, &buffer[..size]).err();
                if let Route::Udp(to) = route {
                    core.handle_sent(now, to, error.and_then(|it| it.raw_os_error()));
                }
            }
            let Some(request) = core.poll_system_request() else { break };
            if let Some(answer) = network.answer(request, shared) {
                core.discovery_mut().handle_answer(now, answer);
            }
        }
    }
}

impl Shared {
    /// Runs a call under the lock. It must change nothing that another thread waits for.
    #[inline]
    pub fn with_core<R>(&self, update: impl FnOnce(&mut Core, Time) -> R) -> R {
        let mut inner = self.inner.lock();
        let now = inner.clock.now();
        update(&mut inner.core, now)
    }

    /// Runs a call under the lock, then sends what it made due and wakes the waiting threads.
    #[inline]
    pub fn update<R>(&self, update: impl FnOnce(&mut Inner, Time) -> R) -> R {
        let mut inner = self.inner.lock();
        let now = inner.clock.now();
        let result = update(&mut inner, now);
        if let Some(network) = &self.network {
            Self::send_and_wake(&mut inner, network);
        }
        self.changed.notify_all();
        result
    }

    fn send_and_wake(inner: &mut Inner, network: &Network) {
        inner.flush(network);
        if inner.waiter_polls_socket || inner.deadline() < inner.sleeper_wakes_at {
            inner.sleeper_wakes_at = Time::LONG_AGO;
            network.wake();
        }
    }

    pub fn wake_all(&self) {
        // Taking the lock waits out anyone who is just about to sleep.
        let _inner = self.inner.lock();
        self.changed.notify_all();
        if let Some(network) = &self.network {
            network.wake();
        }
    }

    /// Ends a session whose state a panic has left in doubt.
    pub fn abort(&self) {
        self.with_core(|core, now| core.abort(now));
        self.wake_all();
    }
}
