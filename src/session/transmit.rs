//! Outgoing datagrams.

use super::{Core, Phase};
use crate::link::{Activity, Outgoing, Route};
use crate::units::Time;
use crate::wire::control::Control;
use crate::wire::payload::LogAck;

impl Core {
    /// Runs the timers that are due, then writes the next datagram that is, if any.
    /// `out` must hold the largest datagram.
    #[inline(always)]
    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        if now < self.deadline() { None } else { self.transmit_due(now, out) }
    }

    #[inline(never)]
    fn transmit_due(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        self.run_timers(now);
        let (route, size) =
            self.connector.outbox.pop(now, out).or_else(|| self.poll_links(now, out))?;
        self.traffic.datagrams_sent += 1;
        self.traffic.bytes_sent += size as u64;
        Some((route, size))
    }

    fn poll_links(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        let due = self.peers.iter().position(|peer| now >= peer.link.deadline())?;
        let stalled = self.stall_excuses_input(now);
        let peer = &mut self.peers[due];
        let match_number = self.status.match_number;
        let outgoing = Outgoing {
            log_ack: (match_number > 0)
                .then(|| LogAck { match_number, received: peer.log.received() }),
            log: &self.log.ring,
            newest_input_stored_at: self.log.newest_input_stored_at,
            stalled,
        };
        let position = || match self.current.starts_at {
            Some(start) => self.pacer.position_of_start(start, now),
            None => self.pacer.position(self.gate.next(), now),
        };
        let size = peer.link.transmit(now, &outgoing, position, &mut self.scratch, out);
        Some((peer.link.route, size))
    }

    /// When `poll_transmit` next has something to do, unless another call changes that.
    pub fn deadline(&self) -> Time {
        let links = self.peers.iter().map(|peer| peer.link.deadline());
        links.fold(self.timers.due.min(self.connector.outbox.deadline()), Time::min)
    }

    /// The length of our log that every peer is known to hold.
    pub(super) fn log_acked(&self) -> u64 {
        let acks = self.peers.iter().map(|peer| peer.link.log_cursor.acked);
        acks.fold(self.log.ring.len(), u64::min)
    }

    /// Puts newly stored input into our log, and on its way.
    pub(super) fn publish(&mut self, now: Time) {
        if self.phase == Phase::Running && self.log.write_frames(now, &self.gate, self.log_acked())
        {
            self.peers.iter_mut().for_each(|peer| peer.link.handle_new_input(now));
        }
    }

    /// Tells every link what the session is now doing, and every peer our status if it is news.
    pub(super) fn update_links(&mut self, now: Time) {
        let stalled = self.is_stalled();
        for peer in &mut self.peers {
            let activity = match self.phase {
                Phase::Running if stalled => Activity::Stalled,
                Phase::Running => Activity::Playing,
                Phase::Over { .. } => Activity::Idle,
                _ if self.status.measured && peer.status.measured => Activity::Idle,
                _ => Activity::Measuring,
            };
            peer.link.set_activity(now, activity, &self.log.ring);
            if peer.told != Some(self.status)
                && peer.link.send_control(now, &Control::Status(self.status))
            {
                peer.told = Some(self.status);
            }
        }
    }
}
