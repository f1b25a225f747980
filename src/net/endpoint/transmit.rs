//! Picks the next datagram to send: queued ones first, then the links' own, then bulk.

use super::Endpoint;
use super::links::Deadlines;
use crate::common::ids::PeerId;
use crate::common::units::{MAX_DATAGRAM_SIZE, Time};
use crate::format::wire::Route;
use crate::format::wire::payload::OutOfBand;
use crate::net::link::{Link, Outgoing, OutgoingStream};

impl Endpoint {
    /// When `poll_transmit` next has something to do.
    #[inline]
    pub fn deadline(&self) -> Time {
        let Deadlines { prompt, budgeted: bulk } = self.links.deadlines();
        let due = self.outbox.deadline().min(prompt);
        if bulk < due { due.min(bulk.max(self.bulk_scheduler.deadline())) } else { due }
    }

    /// Writes the next datagram that is due. `out` must hold the largest.
    #[inline]
    pub fn poll_transmit(
        &mut self,
        now: Time,
        outgoing: &Outgoing<'_>,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        loop {
            let (route, size) = self
                .outbox
                .pop(now, out)
                .or_else(|| self.poll_links(now, outgoing, out))
                .or_else(|| self.poll_bulk(now, outgoing, out))?;
            let leaving = match route {
                Route::Forwarded(peer) => self.wrap_for_forwarder(peer, size, out),
                _ => Some((route, size)),
            };
            if let Some((_, size)) = leaving {
                self.traffic.datagrams_sent += 1;
                self.traffic.bytes_sent += size as u64;
                return leaving;
            }
        }
    }

    #[inline]
    fn poll_links(
        &mut self,
        now: Time,
        outgoing: &Outgoing<'_>,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        self.links
            .due(now)
            .find_map(|link| link.poll_transmit(now, outgoing, &mut self.buffers, out))
            .inspect(|(_, size)| self.bulk_scheduler.budget_mut().handle_other_sent(*size))
    }

    fn poll_bulk(
        &mut self,
        now: Time,
        outgoing: &Outgoing<'_>,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        loop {
            let keepalives = self
                .links
                .iter()
                .map(|(id, link)| (id, link.keepalive_deadline()))
                .filter(|(_, due)| now >= *due);
            let bulk =
                self.links.iter().filter(|(_, link)| now >= link.bulk_deadline()).map(|(id, _)| id);
            let turn = self.bulk_scheduler.poll_turn(now, keepalives, bulk)?;
            // Queueing is measured against a link's quickest datagram, so send keepalives before
            // this burst and not behind it. Input is sent first anyway.
            if let Some(next_burst) = turn.next_burst_at {
                let sends_early = |link: &&mut Link| {
                    link.feed() != OutgoingStream::Inputs
                        && now >= link.bulk_deadline()
                        && link.deadline() < next_burst
                };
                for link in self.links.values_mut().filter(sends_early) {
                    link.send_by(now);
                }
                if let Some(keepalive) = self.poll_links(now, outgoing, out) {
                    return Some(keepalive);
                }
            }
            let link = &mut self.links[turn.link];
            if turn.is_keepalive {
                let sent = link.poll_transmit(now, outgoing, &mut self.buffers, out);
                self.bulk_scheduler.handle_keepalive(sent.map_or(0, |(_, size)| size));
                if sent.is_some() {
                    return sent;
                }
            } else if let Some(size) = link.poll_bulk_size(now, turn.max_size()) {
                let allowance = self.bulk_scheduler.allowance(turn, size);
                let (route, size) =
                    link.transmit_bulk(now, allowance, outgoing, &mut self.buffers, out);
                self.bulk_scheduler.handle_sent(now, turn.link, size, allowance.mark.is_some());
                return Some((route, size));
            }
        }
    }

    /// Replaces the datagram in `out` with one that asks the forwarder to pass it on.
    fn wrap_for_forwarder(
        &mut self,
        peer: PeerId,
        size: usize,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let mut datagram = [0; MAX_DATAGRAM_SIZE];
        datagram[..size].copy_from_slice(&out[..size]);
        let message = OutOfBand::Forward { peer, datagram: &datagram[..size] };
        self.links[self.forwarder?].seal_out_of_band(&message, &mut self.buffers, out)
    }
}
