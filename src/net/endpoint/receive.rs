//! Hands each received datagram to its link or to the handshakes.

use super::handshakes::HandshakeOutcome;
use super::{Endpoint, Incoming, LinkId, OpenBuffer};
use crate::common::units::{MAX_DATAGRAM_SIZE, Time};
use crate::format::wire::Route;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::packet::Packet;
use crate::format::wire::payload::OutOfBand;
use crate::net::link::{Arrival, Opened};

impl Endpoint {
    /// For a datagram that comes when there is nothing that it could be for.
    pub fn discard(&mut self, datagram: &[u8]) {
        self.count_received(datagram);
        self.traffic.bad_datagrams += 1;
    }

    pub fn handle_datagram<'a>(
        &mut self,
        arrival: Arrival,
        route: &Route,
        datagram: &[u8],
        [outer, inner]: &'a mut OpenBuffer,
    ) -> Option<Incoming<'a>> {
        self.count_received(datagram);
        match self.handle_packet(arrival, route, datagram, outer) {
            Some(Incoming::OutOfBand(link, OutOfBand::Forward { peer, datagram }))
                if Some(link) == self.forwarder =>
            {
                self.handle_packet(arrival, &Route::Forwarded(peer), datagram, inner)
            }
            other => other,
        }
    }

    fn count_received(&mut self, datagram: &[u8]) {
        self.traffic.datagrams_received += 1;
        self.traffic.bytes_received += datagram.len() as u64;
    }

    fn handle_packet<'a>(
        &mut self,
        arrival: Arrival,
        route: &Route,
        datagram: &[u8],
        buffer: &'a mut [u8],
    ) -> Option<Incoming<'a>> {
        let now = arrival.now;
        let handshakes = &mut self.handshakes;
        let outbox = &mut self.outbox;
        let outcome = match Packet::read(datagram) {
            _ if datagram.len() > MAX_DATAGRAM_SIZE => HandshakeOutcome::Rejected,
            Err(_) => HandshakeOutcome::Rejected,
            Ok(Packet::Sealed(sealed)) => match self.links.with_slot(sealed.slot) {
                Some((id, link)) => match link.handle_sealed(arrival, route, sealed, buffer) {
                    Opened::Delivery(delivery) => {
                        if let Some(echo) = delivery.echo {
                            self.bulk_scheduler.budget_mut().handle_echo(now, echo);
                        }
                        return Some(Incoming::Delivery(id, delivery));
                    }
                    Opened::OutOfBand(message) => {
                        return self.handle_out_of_band(now, id, message);
                    }
                    Opened::Violation => {
                        link.distrust();
                        self.traffic.bad_datagrams += 1;
                        return Some(Incoming::Violation(id));
                    }
                    Opened::Nothing => HandshakeOutcome::Nothing,
                    Opened::Rejected => HandshakeOutcome::Rejected,
                },
                None => match handshakes.confirm(sealed, buffer) {
                    Some(pending_link) => {
                        return Some(Incoming::Proven(Box::new(pending_link)));
                    }
                    None => HandshakeOutcome::Rejected,
                },
            },
            Ok(Packet::Hello { preamble, noise }) => {
                handshakes.handle_hello(now, *route, preamble, noise, outbox)
            }
            Ok(Packet::Welcome { preamble, noise }) => {
                handshakes.handle_welcome(now, *route, preamble, noise, outbox)
            }
            Ok(Packet::Refusal { preamble, kind, .. }) => {
                handshakes.handle_refusal(now, route, preamble, kind)
            }
            Ok(Packet::Punch { preamble }) => {
                handshakes.handle_punch(now, *route, preamble, outbox)
            }
            Ok(Packet::Query { .. } | Packet::Advertisement { .. }) => HandshakeOutcome::Rejected,
        };
        match outcome {
            HandshakeOutcome::Rejected => {
                self.traffic.bad_datagrams += 1;
                None
            }
            HandshakeOutcome::Nothing => None,
            HandshakeOutcome::Incoming(incoming) => {
                self.traffic.bad_datagrams += u64::from(matches!(incoming, Incoming::Refused(..)));
                Some(incoming)
            }
        }
    }

    /// Handles candidate lists here, and passes the other messages to the session.
    fn handle_out_of_band<'a>(
        &mut self,
        now: Time,
        id: LinkId,
        message: OutOfBand<'a>,
    ) -> Option<Incoming<'a>> {
        match message {
            OutOfBand::CandidateList(bytes) => {
                let Ok(candidates) = CandidateList::read(bytes) else {
                    return Some(Incoming::Violation(id));
                };
                self.take_candidates(now, id, candidates);
                self.send_candidates_out_of_band(
                    now,
                    id,
                    &OutOfBand::Receipt(self.candidate_exchange.receipt_for(id, &candidates)?),
                );
            }
            OutOfBand::Receipt(serial) => self.candidate_exchange.handle_receipt(id, serial),
            OutOfBand::Forward { .. } | OutOfBand::Backfill { .. } => {
                return Some(Incoming::OutOfBand(id, message));
            }
        }
        None
    }
}
