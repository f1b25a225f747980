//! Outgoing datagrams.

use super::{Core, Phase};
use crate::link::{Activity, Outgoing, Route};
use crate::units::{HOST, MAX_DATAGRAM_SIZE, Micros, PeerId, Time};
use crate::wire::control::Control;
use crate::wire::payload::{Errand, LogAck};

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
        loop {
            let queued = self.connector.outbox.pop(now, out);
            let next = queued.or_else(|| self.poll_links(now, out));
            let (route, size) = match next.or_else(|| self.transmit_to_outsider(now, out))? {
                (Route::Via(guest), size) => match self.wrap_for_host(guest, size, out) {
                    Some(wrapped) => wrapped,
                    None => continue,
                },
                direct => direct,
            };
            self.traffic.datagrams_sent += 1;
            self.traffic.bytes_sent += size as u64;
            return Some((route, size));
        }
    }

    /// Replaces the datagram in `out` with one that asks the host to forward it.
    #[inline(never)]
    fn wrap_for_host(
        &mut self,
        guest: PeerId,
        size: usize,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let host = self.peers.first_mut().filter(|host| host.id() == HOST && host.is_live())?;
        let mut datagram = [0; MAX_DATAGRAM_SIZE];
        datagram[..size].copy_from_slice(&out[..size]);
        let errand = Errand::Forward { peer: guest, datagram: &datagram[..size] };
        Some((host.link.route, host.link.seal_errand(&errand, &mut self.scratch, out)))
    }

    fn poll_links(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        let due = self.peers.iter().position(|peer| now >= peer.link.deadline())?;
        let stalled = self.stall_excuses_input(now);
        let peer = &mut self.peers[due];
        let match_number = self.status.match_number;
        let outgoing = Outgoing {
            log_ack: peer.in_match.then(|| LogAck { match_number, received: peer.log.received() }),
            log: &self.log.ring,
            newest_input_stored_at: self.log.newest_input_stored_at,
            stalled,
            heard_directly: peer.path.as_ref().is_some_and(|path| path.hears_directly(now)),
        };
        let position = || match self.current.starts_at {
            Some(start) => self.pacer.position_of_start(start, now),
            None => self.pacer.position(self.gate.next(), now),
        };
        let size = peer.link.transmit(now, &outgoing, position, &mut self.scratch, out);
        let route = peer.route(now);
        if let Some(path) = &mut peer.path {
            let direct = !matches!(route, Route::Via(_));
            if let Some(probe) = path.probe(now).filter(|_| !direct) {
                self.connector.outbox.push(now, probe, &out[..size]);
            }
            if path.note_use(false, &route) && self.settled {
                peer.measure_afresh(now);
            }
        }
        Some((route, size))
    }

    /// When `poll_transmit` next has something to do, unless another call changes that.
    #[inline]
    pub fn deadline(&self) -> Time {
        let mut deadline = self.timers.due.min(self.connector.outbox.deadline());
        for peer in &self.peers {
            deadline = deadline.min(peer.link.deadline());
        }
        for outsider in &self.outsiders {
            deadline = deadline.min(outsider.link.deadline());
        }
        deadline
    }

    /// The length of our log that every peer that may play on is known to hold.
    pub(super) fn log_acked(&self) -> u64 {
        let acks = self.live_peers().map(|peer| peer.link.log_cursor.acked);
        acks.fold(self.log.ring.len(), u64::min)
    }

    /// Puts newly stored input into our log, and on its way.
    #[inline(always)]
    pub(super) fn publish(&mut self, now: Time) {
        let open = !self.settled && !self.is_over();
        if open && self.log.write(now, &self.gate, self.log_acked()) {
            for peer in self.peers.iter_mut().filter(|peer| peer.is_live()) {
                peer.link.handle_new_input(now);
            }
        }
    }

    /// For an addition to the log that can ride along with the next input, if one comes.
    pub(super) fn send_log_soon(&mut self, now: Time) {
        let soon = now + self.pacer.period() * 2 + Micros::from_ms(10);
        self.peers
            .iter_mut()
            .filter(|peer| peer.is_live())
            .for_each(|peer| peer.link.send_by(soon));
    }

    /// Tells every link what the session is now doing, and every peer our status if it is news.
    pub(super) fn update_links(&mut self, now: Time) {
        let stalled = self.is_stalled();
        for peer in self.peers.iter_mut().filter(|peer| peer.is_live()) {
            peer.send_credit(now);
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
