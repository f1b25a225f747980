//! Incoming datagrams.

use super::connector::Outcome;
use super::{Core, Phase, log};
use crate::event::{EndReason, Event};
use crate::link::{Arrival, Order, Route};
use crate::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Status};
use crate::wire::packet::{Packet, Sealed};
use crate::wire::payload::{LogChunk, Payload};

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
        let outcome = match Packet::read(datagram) {
            _ if !acceptable => Outcome::Dropped,
            Err(Malformed) => Outcome::Dropped,
            Ok(Packet::Sealed(sealed)) => {
                let looking = self.was_looking(now);
                let at = now - age.unwrap_or_default();
                self.handle_sealed(
                    Arrival { now, at, timed: looking || age.is_some() },
                    route,
                    sealed,
                )
            }
            Ok(Packet::Hello { preamble, noise }) => {
                self.connector.handle_hello(now, *route, preamble, noise)
            }
            Ok(Packet::Welcome { preamble, noise }) => {
                self.connector.handle_welcome(now, *route, preamble, noise)
            }
            Ok(Packet::Refusal { preamble, kind, value }) => {
                self.connector.handle_refusal(preamble, kind, value)
            }
        };
        match outcome {
            Outcome::Handled => {}
            Outcome::Dropped => self.traffic.bad_datagrams += 1,
            Outcome::WeRefused(mismatch) => {
                self.traffic.bad_datagrams += 1;
                // Once the seats are filled, a stray or replayed hello is no news to the game.
                if !self.connector.open.is_empty() {
                    self.events.push(Event::Refused(mismatch));
                }
            }
            Outcome::RefusedBy(peer, why) => self.end(now, EndReason::Refused, peer, Some(why)),
        }
    }

    fn handle_sealed(&mut self, arrival: Arrival, route: &Route, sealed: Sealed<'_>) -> Outcome {
        let Some(mut buffer) = self.opened.take() else { return Outcome::Dropped };
        let mut outcome = Outcome::Dropped;
        if let Some(from) = self.peers.iter().position(|peer| peer.link.cipher.slot == sealed.slot)
        {
            if let Some((plain, order)) = self.peers[from].link.cipher.open(sealed, &mut *buffer) {
                // An empty payload is a dialler's proof of its keys, and says nothing else.
                if plain.is_empty()
                    || self.handle_payload(arrival, route, from, order, plain).is_ok()
                {
                    outcome = Outcome::Handled;
                } else {
                    self.lose_peer(arrival.now, from, EndReason::ProtocolViolation);
                }
            }
        } else if let Some(candidate) = self.connector.confirm(sealed, &mut *buffer) {
            // Whatever else this first datagram held is reliable, and so comes again.
            self.admit(arrival.now, candidate, *route);
            outcome = Outcome::Handled;
        }
        self.opened = Some(buffer);
        outcome
    }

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
        if peer.gone.is_some() && peer.goodbye.is_none() {
            return Ok(());
        }
        peer.link.handle_payload(arrival, route, order, &payload)?;
        let departure = peer.link.timing.to_local(payload.sent_at, arrival.at);
        // Input that is new in this datagram was not yet stored when the last one left.
        let previous_departure = peer.last_departure;
        if order != Order::Late {
            (peer.last_departure, peer.stalled) = (departure, payload.stalled);
        }
        if let Some(adaptive) = peer.adaptive.as_mut().filter(|_| arrival.timed) {
            adaptive.observe_datagram(arrival.at - departure);
        }
        if std::mem::take(&mut peer.interrupted) {
            self.events.push(Event::Resumed(peer.id()));
        }
        if payload.control.is_some() {
            while let Some(message) = self.peers[from].link.next_control()? {
                self.handle_control(arrival.now, from, message)?;
            }
        }
        if let Some(ack) =
            payload.log_ack.filter(|ack| ack.match_number == self.status.match_number)
        {
            self.peers[from].link.log_cursor.handle_ack(ack.received, &self.log.ring)?;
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

    fn handle_control(
        &mut self,
        now: Time,
        from: usize,
        message: Control,
    ) -> Result<(), Malformed> {
        match message {
            Control::Status(status) => self.handle_status(now, from, status),
            Control::Start(start) => self.handle_start(now, from, &start)?,
            Control::Goodbye(goodbye) => {
                self.peers[from].goodbye = Some(goodbye);
                self.peers[from].link.send_by(now);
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

    /// A peer's schedule stood at `position` at the time `departure`.
    fn handle_position(&mut self, from: usize, position: u16, departure: Time) {
        let in_step = self.gate.next() > 0 && self.current.stall.is_none();
        let peer = &mut self.peers[from];
        if in_step && !peer.stalled && peer.status.match_number == self.status.match_number {
            peer.lead =
                self.pacer.lead_between(self.pacer.position(self.gate.next(), departure), position);
            let total = self.peers.iter().fold(Micros::ZERO, |total, peer| total + peer.lead);
            self.pacer.set_lead(total / self.peers.len() as i64);
        }
    }

    /// `lost_since` is when the previous datagram left, if any between it and this one is missing.
    #[inline(always)]
    fn handle_log(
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
        let frames = log::read_records(&mut peer.log, peer.seats, &mut self.gate)?;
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
}
