//! How one peer's input has been arriving.

use super::adaptive::{AdaptiveDelay, AdaptiveParams};
use crate::api::stats::StallCause;
use crate::common::ids::Frame;
use crate::common::units::{Delay, Micros, Time};
use crate::net::link::Arrival;

/// A healthy link is never quiet for this long.
const QUIET_LINK: Micros = Micros::from_ms(200);

/// The times of one datagram, on our clock.
#[derive(Clone, Copy)]
pub struct Timestamps {
    pub arrival: Arrival,
    pub departure: Time,
    /// When the one before it left, if any between the two is missing.
    pub lost_since: Option<Time>,
}

/// What a chunk added to a peer's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReceivedChunk {
    /// The offset of the chunk's end.
    pub chunk_end: u64,
    /// How much of the log is here without a gap.
    pub received: u64,
    /// The number of new frames, and the first of them.
    pub frames: u32,
    pub first: Frame,
}

/// The input that a datagram brought.
#[derive(Clone, Copy)]
pub struct ReceivedInput {
    pub intake: ReceivedChunk,
    /// If it reached the end of the log, how long before it left the newest input was stored.
    pub age: Option<Micros>,
    /// The frame that the game shows next.
    pub next: Frame,
}

pub struct PeerTiming {
    last_heard: Time,
    last_departure: Time,
    /// It is stalled, or just was.
    stalled: bool,
    /// The furthest end of its log that we have seen, when the input there was stored, and how
    /// much of the log we hold.
    log_end: u64,
    newest_stored: Time,
    received: u64,
    /// How far our schedule is ahead of the peer's.
    pub lead: Micros,
    slack: Micros,
    adaptive: Option<Box<AdaptiveDelay>>,
}

impl PeerTiming {
    pub fn new(now: Time, adaptive: bool) -> Self {
        Self {
            last_heard: now,
            last_departure: now,
            stalled: false,
            log_end: 0,
            newest_stored: now,
            received: 0,
            lead: Micros::ZERO,
            slack: Micros::ZERO,
            adaptive: adaptive
                .then(|| Box::new(AdaptiveDelay::new(now, Micros::ZERO, Delay::default()))),
        }
    }

    pub fn start(&mut self, now: Time, one_way: Micros, delay: Delay) {
        self.log_end = 0;
        self.received = 0;
        self.lead = Micros::ZERO;
        if let Some(adaptive) = &mut self.adaptive {
            **adaptive = AdaptiveDelay::new(now, one_way, delay);
        }
    }

    /// The speed has changed, and `delay` lasts as long as the old delay did.
    pub fn rescale(&mut self, delay: Delay) {
        if let Some(adaptive) = &mut self.adaptive {
            adaptive.rescale(delay);
        }
    }

    /// What the delay has to cover has changed, so it need not wait to come down.
    pub fn allow_decrease_now(&mut self) {
        if let Some(adaptive) = &mut self.adaptive {
            adaptive.allow_decrease_now();
        }
    }

    pub fn is_stalled(&self) -> bool {
        self.stalled
    }

    /// How early its latest input came.
    pub fn slack(&self) -> Micros {
        self.slack
    }

    /// `stalled` is `None` for a datagram that a later one has overtaken.
    pub fn handle_datagram(&mut self, times: &Timestamps, stalled: Option<bool>) {
        self.last_heard = times.arrival.now;
        if let Some(stalled) = stalled {
            self.stalled = stalled;
            self.last_departure = times.departure;
        }
        if let Some(adaptive) = self.adaptive.as_mut().filter(|_| times.arrival.timed) {
            adaptive.observe_datagram(times.arrival.at - times.departure);
        }
    }

    /// Returns how long the oldest new input was on its way, if that can be told. The next frame is
    /// due at `due`.
    pub fn handle_input(
        &mut self,
        times: &Timestamps,
        ReceivedInput { intake, age, next }: ReceivedInput,
        due: Time,
        period: Micros,
    ) -> Option<Micros> {
        if let Some(age) = age.filter(|_| intake.chunk_end > self.log_end) {
            self.log_end = intake.chunk_end;
            self.newest_stored = times.departure - age;
        }
        self.received = intake.received;
        let older_frames = intake.frames.checked_sub(1)?;
        let arrival = times.arrival;
        self.slack = due + period * (i64::from(intake.first.0) - i64::from(next.0)) - arrival.at;
        if !arrival.timed || self.received != self.log_end {
            return None;
        }
        // Input that is new in this datagram was not yet stored when the last one left.
        let a_tick_apart = self.newest_stored - period * older_frames.into();
        let oldest_stored = times.lost_since.map_or(self.newest_stored, |at| a_tick_apart.max(at));
        let transit = arrival.at - oldest_stored.min(self.newest_stored);
        if let Some(adaptive) = &mut self.adaptive {
            adaptive.observe_input(arrival.at, transit);
        }
        Some(transit)
    }

    /// With adaptive delay, the delay to ask for.
    pub fn adapt(&mut self, now: Time, params: &AdaptiveParams) -> Option<Delay> {
        self.adaptive.as_mut().map(|adaptive| adaptive.update(now, params))
    }

    /// Why input that should have been stored by `stored_by` is not here, as far as we can tell yet.
    pub fn cause_of_wait(&self, now: Time, stored_by: Time) -> StallCause {
        let up_to_date = self.last_departure > stored_by
            && self.received >= self.log_end
            && now - self.last_heard < QUIET_LINK;
        if up_to_date { self.cause_of_own_lateness() } else { StallCause::Link }
    }

    /// Why the peer stored its input late.
    pub fn cause_of_own_lateness(&self) -> StallCause {
        if self.stalled { StallCause::KnockOn } else { StallCause::Game }
    }
}
