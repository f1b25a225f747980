//! What a peer's datagrams add to the match: its log, how long that took to come, and its schedule.

use super::Core;
use super::log::Reading;
use crate::event::EndReason;
use crate::link::Arrival;
use crate::units::{Micros, Time};
use crate::wire::Malformed;
use crate::wire::payload::LogChunk;

impl Core {
    /// A peer's schedule stood at `position` at the time `departure`.
    #[inline(never)]
    pub(super) fn handle_position(&mut self, from: usize, position: u16, departure: Time) {
        let in_step = self.gate.next() > 0 && self.current.stall.is_none();
        let peer = &mut self.peers[from];
        if in_step && !peer.stalled && peer.status.match_number == self.status.match_number {
            peer.lead =
                self.pacer.lead_between(self.pacer.position(self.gate.next(), departure), position);
            let (total, count) = self
                .live_peers()
                .fold((Micros::ZERO, 0), |(total, count), peer| (total + peer.lead, count + 1));
            self.pacer.set_lead(total / count);
        }
    }

    /// `lost_since` is when the previous datagram left, if any between it and this one is missing.
    #[inline(always)]
    pub(super) fn handle_log(
        &mut self,
        arrival: Arrival,
        from: usize,
        LogChunk { age, chunk }: LogChunk<'_>,
        departure: Time,
        lost_since: Option<Time>,
    ) -> Result<(), Malformed> {
        let peer = &mut self.peers[from];
        let end = peer.log.accept(chunk)?;
        if let Some(age) = age.filter(|_| end > peer.log_end.0) {
            peer.log_end = (end, departure - age);
        }
        let oldest = self.gate.frontier(peer.id());
        let frames = self.read_log(arrival.now, from)?;
        let peer = &mut self.peers[from];
        if frames == 0 {
            return Ok(());
        }
        let period = self.pacer.period();
        peer.slack = self.pacer.due() + period * (oldest - self.gate.next()).into() - arrival.at;
        let (known_end, newest_stored) = peer.log_end;
        let transit = (arrival.timed && peer.log.received() == known_end).then(|| {
            let a_tick_apart = newest_stored - period * (frames - 1).into();
            let oldest_stored = lost_since.map_or(newest_stored, |since| a_tick_apart.max(since));
            arrival.at - oldest_stored.min(newest_stored)
        });
        if let (Some(adaptive), Some(transit)) = (&mut peer.adaptive, transit) {
            adaptive.observe_input(arrival.at, transit);
        }
        self.end_stall_if_complete(arrival.now, arrival.at, from, transit);
        Ok(())
    }

    /// Takes in what has come of a peer's log, and returns the number of frames in that.
    #[inline(always)]
    pub(super) fn read_log(&mut self, now: Time, from: usize) -> Result<u32, Malformed> {
        let mut reading = Reading::default();
        let read = self.peers[from].read_records(&mut self.gate, &mut reading);
        self.current.has_commands |= reading.commands || self.peers[from].log_blocked;
        if reading.checksums {
            self.current.audit.active = true;
            self.compare_checksums();
        }
        if let Some(last_frame) = reading.finish {
            self.handle_finish(now, last_frame);
        }
        if read.is_err() {
            self.end_stall_if_complete(now, now, from, None);
        }
        read.map(|()| reading.frames)
    }

    /// A step has made room for more commands.
    pub(super) fn read_blocked_logs(&mut self, now: Time) {
        for index in 0..self.peers.len() {
            if self.peers[index].log_blocked {
                if self.read_log(now, index).is_err() {
                    self.fault_peer(now, index, EndReason::ProtocolViolation);
                }
                self.vacate_if_read(now, index);
            }
        }
    }
}
