//! The other members' input: taking it in, and stalling while it is missing.

use super::MatchRunner;
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::format::wire::Malformed;
use crate::format::wire::bulk::Ack;
use crate::format::wire::payload::{Chunk, LogChunk, Report};
use crate::lockstep::delay::{ReceivedInput, Timestamps};
use crate::lockstep::prediction::Predictor;
use crate::net::link::Delivery;
use crate::{Event, StallCause};

impl MatchRunner {
    /// False for a learner that has not been admitted, whose datagrams are ignored.
    pub fn knows(&self, peer: PeerId) -> bool {
        self.delay.knows(peer)
    }

    /// Takes a datagram's times and its command bytes. Returns the acknowledgement of those.
    pub fn handle_datagram(
        &mut self,
        peer: PeerId,
        times: &Timestamps,
        delivery: &Delivery<'_>,
    ) -> Result<Option<Ack>, Malformed> {
        self.delay.handle_datagram(peer, times, delivery.stalled);
        let commands = delivery.stream.filter(|(number, _)| self.logs.is_open(*number));
        commands
            .map(|(number, chunk)| self.logs.handle_command_bytes(peer, number, chunk))
            .transpose()
    }

    pub fn handle_report(&mut self, peer: PeerId, times: &Timestamps, report: &Report) {
        self.logs.handle_complete(peer, Frame(report.complete));
        self.delay.handle_position(peer, report.position, times.departure, self.progress().next);
    }

    /// Returns how much of the peer's log we now hold, and any event for the game.
    pub fn handle_log(
        &mut self,
        peer: PeerId,
        times: &Timestamps,
        log: LogChunk<'_>,
        round_trip: Micros,
    ) -> Result<(u64, Option<Event>), Malformed> {
        let intake = self.logs.handle_chunk(peer, log.chunk)?;
        let input = ReceivedInput { intake, age: log.age, next: self.progress().next };
        let timing =
            self.delay.handle_input(peer, times, input).map(|transit| (transit, round_trip));
        let arrival = (times.arrival.now, times.arrival.at);
        let frame = self.frame_that_ends_stall();
        Ok((intake.received, frame.and_then(|it| self.delay.end_stall(arrival, it, peer, timing))))
    }

    /// Takes part of a fenced member's log from a survivor, and returns how much we now hold.
    pub fn handle_backfill(&mut self, peer: PeerId, chunk: Chunk<'_>) -> Result<u64, Malformed> {
        self.logs.handle_chunk(peer, chunk).map(|intake| intake.received)
    }

    /// The peers without whose input the game gets no new frame.
    pub fn awaited(&self) -> Peers {
        self.active_predictor().map_or_else(|| self.logs.awaited(), |it| it.awaited(&self.logs))
    }

    pub fn stalled_since(&self) -> Option<Time> {
        self.delay.stalls().wait().map(|wait| wait.since)
    }

    pub fn is_stalled(&self) -> bool {
        self.stalled_since().is_some()
    }

    /// The game has found no new frame. It is an outage if an awaited peer is interrupted.
    pub fn begin_stall(&mut self, now: Time, is_interrupted: impl Fn(PeerId) -> bool) {
        if self.delay.stalls().is_flowing() {
            self.delay.begin_stall(now, self.awaited().iter().any(is_interrupted));
        }
    }

    /// Ends a stall that a backfill or a cut of this peer's log may have relieved.
    #[must_use]
    pub fn end_stall_if_relieved(&mut self, now: Time, peer: PeerId) -> Option<Event> {
        let frame = self.frame_that_ends_stall()?;
        self.delay.end_stall((now, now), frame, peer, None)
    }

    /// The frame that a stall has waited for, if that is complete now.
    fn frame_that_ends_stall(&self) -> Option<Frame> {
        let needed =
            || self.active_predictor().and_then(Predictor::needed).unwrap_or(self.logs.next());
        (self.is_stalled() && self.awaited().is_empty()).then(needed)
    }

    /// The peer that a stall has waited for for at least `span`, and why.
    pub fn waited_for(&self, now: Time, span: Micros) -> Option<(PeerId, StallCause)> {
        self.stalled_since().filter(|since| now - *since >= span)?;
        self.delay.waiting_for(now, self.awaited())
    }

    /// A member's link has just been reported as interrupted.
    pub fn handle_interruption(&mut self) {
        self.delay.handle_interruption();
    }

    #[must_use]
    pub fn run_timers(&mut self, now: Time) -> Option<Event> {
        if !self.is_running() {
            return None;
        }
        self.delay.adapt(now);
        self.delay.announce_slow_game(now, self.awaited()).or_else(|| {
            self.delay.schedule.poll_stuck(now).map(|delay| Event::DelayStuck(delay.whole_frames()))
        })
    }
}
