//! Incoming datagrams.

use super::connector::Outcome;
use super::{Core, Peer, Phase};
use crate::event::{EndReason, Event};
use crate::link::{Arrival, MAX_FORWARDED_SIZE, Order, Route};
use crate::units::{HOST, MAX_DATAGRAM_SIZE, Micros, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, MAX_CONTROL_SIZE, Status};
use crate::wire::packet::{Packet, Sealed};
use crate::wire::payload::{Errand, Payload};

impl Core {
    /// `age` is how long ago the datagram reached this machine, if that is known.
    pub fn handle_datagram(
        &mut self,
        now: Time,
        route: &Route,
        datagram: &[u8],
        age: Option<Micros>,
    ) {
        self.traffic.datagrams_received += 1;
        self.traffic.bytes_received += datagram.len() as u64;
        let acceptable = datagram.len() <= MAX_DATAGRAM_SIZE && self.phase != Phase::Created;
        let Some(mut buffer) = self.opened.take_if(|_| acceptable) else {
            self.traffic.bad_datagrams += 1;
            return;
        };
        let timed = self.was_looking(now) || age.is_some();
        let arrival = Arrival { now, at: now - age.unwrap_or_default(), timed };
        let good = self.handle_packet(arrival, route, datagram, &mut *buffer);
        self.traffic.bad_datagrams += u64::from(!good);
        self.opened = Some(buffer);
    }

    /// False for a bad datagram.
    #[inline(always)]
    fn handle_packet(
        &mut self,
        arrival: Arrival,
        route: &Route,
        datagram: &[u8],
        buffer: &mut [u8],
    ) -> bool {
        let now = arrival.now;
        let outcome = match Packet::read(datagram) {
            Err(Malformed) => return false,
            Ok(Packet::Sealed(sealed)) => {
                return self.handle_sealed(arrival, route, sealed, buffer);
            }
            Ok(Packet::Hello { preamble, noise }) => {
                self.connector.handle_hello(now, *route, preamble, noise)
            }
            Ok(Packet::Welcome { preamble, noise }) => {
                self.connector.handle_welcome(now, *route, preamble, noise)
            }
            Ok(Packet::Refusal { preamble, kind, value }) => {
                self.connector.handle_refusal(route, preamble, kind, value)
            }
        };
        match outcome {
            Outcome::Handled => return true,
            // Once the seats are filled, a stray or replayed hello is no news to the game.
            Outcome::WeRefused(mismatch)
                if self.connector.admitting
                    && self
                        .connector
                        .free
                        .overlaps(self.connector.awaited | self.connector.open_seats) =>
            {
                self.events.push(Event::Refused(mismatch));
            }
            Outcome::RefusedBy(peer, why) => self.end(now, EndReason::Refused, peer, Some(why)),
            Outcome::Dropped | Outcome::WeRefused(_) => {}
        }
        false
    }

    #[inline(always)]
    fn handle_sealed(
        &mut self,
        arrival: Arrival,
        route: &Route,
        sealed: Sealed<'_>,
        buffer: &mut [u8],
    ) -> bool {
        let Some(from) = self.peers.iter().position(|peer| peer.link.cipher.slot == sealed.slot)
        else {
            return self.handle_sealed_by_other(arrival, route, sealed, buffer);
        };
        let peer = &mut self.peers[from];
        let Some((plain, order)) = peer.link.cipher.open(sealed, buffer) else { return false };
        match &mut peer.path {
            Some(path) => path.hear(arrival.now, route),
            // Only guests are reached through the host.
            None if matches!(route, Route::Via(_)) => return false,
            None => {}
        }
        if order == Order::Repeat {
            // Guests send copies on purpose, to try the direct way.
            return peer.path.is_some();
        }
        // An empty payload is a dialler's proof of its keys, and says nothing else.
        if plain.is_empty() || peer.fault.is_some() {
            return true;
        }
        let handled = match Errand::is_one(plain) {
            true => self.handle_errand(arrival, from, order, plain),
            false => self.handle_payload(arrival, route, from, order, plain),
        };
        if handled.is_err() {
            self.fault_peer(arrival.now, from, EndReason::ProtocolViolation);
        }
        handled.is_ok()
    }

    #[inline(never)]
    fn handle_sealed_by_other(
        &mut self,
        arrival: Arrival,
        route: &Route,
        sealed: Sealed<'_>,
        buffer: &mut [u8],
    ) -> bool {
        let Some(index) = self.outsiders.iter().position(|it| it.link.cipher.slot == sealed.slot)
        else {
            // Whatever else a first datagram holds is reliable, and so comes again.
            let candidate = self.connector.confirm(sealed, buffer);
            return candidate.map(|candidate| self.admit(arrival.now, candidate, *route)).is_some();
        };
        match self.outsiders[index].link.cipher.open(sealed, buffer) {
            None | Some((_, Order::Repeat)) => false,
            Some((plain, _)) if plain.is_empty() || Errand::is_one(plain) => true,
            Some((plain, order)) => {
                let handled = self.handle_outsider(arrival, route, index, order, plain);
                handled
                    .map_err(|_| self.dismiss(arrival.now, index, EndReason::ProtocolViolation))
                    .is_ok()
            }
        }
    }

    #[inline(never)]
    fn handle_errand(
        &mut self,
        arrival: Arrival,
        from: usize,
        order: Order,
        plain: &[u8],
    ) -> Result<(), Malformed> {
        let (now, sender) = (arrival.now, &mut self.peers[from]);
        let (errand, sender_id) = (Errand::read(plain)?, sender.id());
        sender.link.hear(now, order);
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        match errand {
            _ if !sender.is_live() => {}
            Errand::Relay { peer, match_number, chunk } => {
                self.handle_relay(now, peer, match_number, chunk)?
            }
            Errand::Forward { peer, datagram } if sender_id == HOST => {
                self.handle_packet(arrival, &Route::Via(peer), datagram, &mut buffer);
            }
            Errand::Forward { peer, datagram }
                if self.id() == HOST && datagram.len() <= MAX_FORWARDED_SIZE =>
            {
                // A host that has ended must not seem alive to guests that missed its last words.
                let open = |to: &&mut Peer| to.id() == peer && to.is_live() && !to.link.is_silent();
                if let Some(to) = self.peers.iter_mut().find(open) {
                    let errand = Errand::Forward { peer: sender_id, datagram };
                    let size = to.link.seal_errand(&errand, &mut self.scratch, &mut buffer);
                    self.connector.outbox.push(now, to.link.route, &buffer[..size]);
                }
            }
            Errand::Forward { .. } => return Err(Malformed),
        }
        Ok(())
    }

    #[inline(always)]
    fn handle_payload(
        &mut self,
        arrival: Arrival,
        route: &Route,
        from: usize,
        order: Order,
        plain: &[u8],
    ) -> Result<(), Malformed> {
        let payload = Payload::read(plain)?;
        let peer = &mut self.peers[from];
        peer.link.handle_payload(arrival, route, order, &payload)?;
        let departure = peer.link.timing.to_local(payload.sent_at, arrival.at);
        // Input that is new in this datagram was not yet stored when the last one left.
        let previous_departure = peer.last_departure;
        if order != Order::Late {
            (peer.last_departure, peer.stalled) = (departure, payload.stalled);
        }
        if let Some(path) = &mut peer.path {
            if payload.heard_directly {
                path.confirm(arrival.now);
            }
            if path.note_use(true, route) && self.settled {
                peer.measure_afresh(arrival.now);
            }
        }
        if let Some(adaptive) = peer.adaptive.as_mut().filter(|_| arrival.timed) {
            adaptive.observe_datagram(arrival.at - departure);
        }
        if peer.interrupted && peer.is_live() {
            peer.interrupted = false;
            if !matches!(self.phase, Phase::Over { .. }) {
                self.events.push(Event::PeerResumed(peer.id()));
            }
        }
        if payload.control.is_some() {
            self.read_control(arrival.now, from)?;
        }
        let peer = &mut self.peers[from];
        let current = peer.in_match && peer.is_live();
        if let Some(ack) =
            payload.log_ack.filter(|ack| current && ack.match_number == self.status.match_number)
        {
            peer.link.log_cursor.handle_ack(ack.received, &self.log.ring)?;
            if self.log.is_behind(&self.gate) {
                self.publish(arrival.now);
            }
            if let Some(report) = payload.report {
                self.handle_position(from, report.position, departure);
            }
            if let Some(chunk) = payload.log {
                let lost_since =
                    (order != Order::Newest { skipped: 0 }).then_some(previous_departure);
                self.handle_log(arrival, from, chunk, departure, lost_since)?;
            }
        }
        if self.phase != Phase::Running || self.peers[from].goodbye.is_some() {
            self.follow_parting(arrival.now, from);
        }
        Ok(())
    }

    #[inline(never)]
    fn read_control(&mut self, now: Time, from: usize) -> Result<(), Malformed> {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        while let Some(message) = self.peers[from].link.next_control(&mut buffer)? {
            let peer = &mut self.peers[from];
            match message {
                Control::Goodbye(goodbye) => {
                    peer.goodbye = Some(goodbye);
                    peer.link.send_by(now);
                }
                _ if !peer.is_live() => {}
                Control::Message(message) => peer.mailbox.accept(message)?,
                Control::Credit(read) => peer.mailbox.read_there = read,
                Control::Status(status) => self.handle_status(now, from, status),
                Control::Vote(vote) => self.handle_vote(now, from, &vote),
                // Only the host kicks, and only it decides who is in the lobby.
                Control::Expel(_) if self.settled && self.local.contains(HOST) => {
                    self.lose_peer(now, from, EndReason::Left)
                }
                Control::Expel(reason)
                    if peer.id() != HOST
                        && (reason == EndReason::Kicked
                            || self.settled && !self.local.contains(HOST)) => {}
                Control::Expel(reason) => self.end(now, reason, self.id(), None),
                Control::Watch(_) => return Err(Malformed),
                _ if !self.heed_host(now, from)? => {}
                Control::Start(start) => self.handle_start(now, &start)?,
                Control::Member(member) => self.handle_member(now, member)?,
                Control::Gone(id, reason) => self.handle_gone(now, id, reason),
            }
        }
        Ok(())
    }

    fn handle_status(&mut self, now: Time, from: usize, status: Status) {
        let peer = &mut self.peers[from];
        if status.ready && !peer.status.ready {
            self.events.push(Event::PeerReady(peer.id()));
        }
        peer.status = status;
        self.agree_on_delay();
        self.update_lobby(now);
    }
}
