//! The external transport: the game carries the datagrams.

use std::time::Duration;

use super::inner::{Inner, next_datagram};
use super::wait::WaitStatus;
use super::{Session, platform};
use crate::api::error::{Error, fitting};
use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::wire::Route;

/// The longest that a pump is told to sleep, however little there is to do.
const MAX_IDLE: Micros = Micros::from_ms(1000);
/// An older datagram is of no use as a measure of the link.
const MAX_AGE: Micros = Micros::from_ms(60_000);

/// A datagram that [`Session::take_datagram`] has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Datagram {
    /// The game's id for the peer to send it to.
    pub route: u64,
    /// Its length in bytes.
    pub size: usize,
}

impl Inner {
    #[cold]
    fn take_pending(
        &mut self,
        now: Time,
        buffer: &mut [u8],
    ) -> Result<Option<(Route, usize)>, Error> {
        self.prepare_next(now);
        let size = self.pending.map_or(0, |(_, size)| size);
        fitting(buffer, size)?.copy_from_slice(&self.buffer[..size]);
        Ok(self.pending.take())
    }

    fn prepare_next(&mut self, now: Time) {
        if self.pending.is_none() {
            self.pending =
                next_datagram(&mut self.core, &mut self.impairment, now, &mut self.buffer);
        }
    }
}

impl Session {
    #[inline]
    pub(super) fn check_external(&self) -> Result<(), Error> {
        match self.shared.network {
            None => Ok(()),
            Some(_) => Err(Error::state("the transport is UDP; choose the external transport")),
        }
    }

    /// Submits a datagram that has just come from `route`. A bad one is counted and dropped.
    pub fn deliver_datagram(&self, route: u64, datagram: &[u8]) -> Result<(), Error> {
        self.deliver(route, datagram, None)
    }

    /// As [`deliver_datagram`](Self::deliver_datagram), for a datagram that reached this machine
    /// `age` ago. If the transport knows the age, this keeps the time that it spent queued out of
    /// the measured round trip.
    pub fn deliver_aged_datagram(
        &self,
        route: u64,
        datagram: &[u8],
        age: Duration,
    ) -> Result<(), Error> {
        self.deliver(route, datagram, Some(Micros::from(age).min(MAX_AGE)))
    }

    fn deliver(&self, route: u64, datagram: &[u8], age: Option<Micros>) -> Result<(), Error> {
        self.check_external()?;
        let route = Route::External(route);
        self.shared.update(|inner, now| inner.core.handle_datagram(now, &route, datagram, age));
        Ok(())
    }

    /// Runs the timers that are due, and writes the next datagram to send, if there is one.
    /// A buffer of [`MAX_DATAGRAM_SIZE`] always suffices; a shorter one that does not loses nothing.
    pub fn take_datagram(&self, buffer: &mut [u8]) -> Result<Option<Datagram>, Error> {
        self.check_external()?;
        self.shared.update(|inner, now| {
            let taken = if inner.pending.is_none() && buffer.len() >= MAX_DATAGRAM_SIZE {
                next_datagram(&mut inner.core, &mut inner.impairment, now, buffer)
            } else {
                inner.take_pending(now, buffer)?
            };
            Ok(match taken {
                Some((Route::External(route), size)) => Some(Datagram { route, size }),
                _ => None,
            })
        })
    }

    /// When to take datagrams next, if nothing else happens before. At most a second.
    pub fn time_until_send(&self) -> Duration {
        let inner = self.shared.inner.lock();
        (inner.deadline() - inner.clock.now()).min(MAX_IDLE).into()
    }

    /// Sleeps until there is a datagram to take. False if the timeout came first.
    pub fn wait_for_datagram(&self, timeout: Duration) -> Result<bool, Error> {
        self.check_external()?;
        platform::check_wait(timeout)?;
        Ok(platform::wait(self, timeout, |inner, now| {
            if now >= inner.deadline() {
                inner.prepare_next(now);
                // The timers may have ended the session, which a waiting game must hear of.
                self.shared.changed.notify_all();
            }
            if inner.pending.is_some() {
                WaitStatus::Done
            } else {
                WaitStatus::Until(inner.deadline())
            }
        }))
    }

    /// Reports that the transport has lost `route` for good, which saves waiting for the timeout.
    pub fn close_route(&self, route: u64) -> Result<(), Error> {
        self.check_external()?;
        self.shared
            .update(|inner, now| inner.core.handle_route_closed(now, &Route::External(route)));
        Ok(())
    }
}
