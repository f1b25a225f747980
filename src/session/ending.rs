//! Leaving, losing a peer, and the end of the session.

use super::{Core, Phase};
use crate::event::{End, EndReason, Event, Mismatch};
use crate::link::Route;
use crate::units::{Micros, PeerId, Time};
use crate::wire::control::{Control, Goodbye};

/// How long last words are sent for, unless they are acknowledged sooner.
const PARTING_TIME: Micros = Micros::from_ms(1000);

impl Core {
    pub fn leave(&mut self, now: Time) {
        self.close(now, EndReason::Left, self.id() % u16::BITS, None, true);
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        self.peers.clear();
        self.end(now, EndReason::Internal, self.id() % u16::BITS, None);
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Some(index) = self.peers.iter().position(|peer| peer.link.route == *route) {
            self.lose_peer(now, index, EndReason::RouteClosed);
        } else if let Some(peer) = self.connector.dialled_at(route) {
            self.end(now, EndReason::RouteClosed, peer, None);
        }
    }

    pub(super) fn end(
        &mut self,
        now: Time,
        reason: EndReason,
        peer: PeerId,
        why: Option<Mismatch>,
    ) {
        self.close(now, reason, peer, why, false);
    }

    fn close(
        &mut self,
        now: Time,
        reason: EndReason,
        peer: PeerId,
        mismatch: Option<Mismatch>,
        leaving: bool,
    ) {
        if matches!(self.phase, Phase::Over { .. }) {
            return;
        }
        let end = End { reason, peer, agreed_frames: self.agreed_frames(), mismatch };
        self.phase = Phase::Over { end, leaving, quiet_at: now + PARTING_TIME };
        self.connector.close();
        let (match_number, log_size) = (self.status.match_number, self.log.ring.len());
        let goodbye = Control::Goodbye(Goodbye { reason, peer, match_number, log_size });
        for peer in self.peers.iter_mut().filter(|peer| peer.goodbye.is_none()) {
            peer.link.send_control(now, &goodbye);
        }
        self.update_links(now);
        if !leaving {
            self.events.push(Event::Ended(end));
        }
        self.check_parting(now);
    }

    fn agreed_frames(&self) -> u32 {
        self.gate.next().min(self.log.frames_within(self.log_acked()))
    }

    /// No more input will come from `peers[index]`.
    pub(super) fn lose_peer(&mut self, now: Time, index: usize, reason: EndReason) {
        let peer = &mut self.peers[index];
        let why = peer.goodbye.map_or((reason, peer.id()), |last| (last.reason, last.peer));
        peer.gone.get_or_insert(why);
        self.end_if_input_is_gone(now);
    }

    /// The session outlives a lost peer for as long as that peer's input lasts.
    pub(super) fn end_if_input_is_gone(&mut self, now: Time) -> bool {
        let running = self.phase == Phase::Running;
        let missing = self.gate.missing();
        let mut needed = self.peers.iter().filter(|peer| !running || peer.seats.overlaps(missing));
        let gone = needed.find_map(|peer| peer.gone);
        gone.map(|(reason, peer)| self.end(now, reason, peer, None)).is_some()
    }

    /// Moves any parting between us and `peers[index]` along.
    pub(super) fn follow_parting(&mut self, now: Time, index: usize) {
        let peer = &self.peers[index];
        if let Some(goodbye) = peer.goodbye.filter(|_| peer.gone.is_none()) {
            let complete = goodbye.match_number != self.status.match_number
                || peer.log.received() >= goodbye.log_size;
            if complete || now - peer.link.last_heard > PARTING_TIME {
                self.lose_peer(now, index, goodbye.reason);
            }
        }
        self.check_parting(now);
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn owes_last_words(&self) -> bool {
        let owed = |peer: &super::Peer| {
            peer.gone.is_none() && peer.goodbye.is_none() && !peer.link.is_delivered(&self.log.ring)
        };
        self.peers.iter().any(owed)
    }

    pub(super) fn check_parting(&mut self, now: Time) {
        let Phase::Over { mut end, leaving, quiet_at } = self.phase else { return };
        if leaving && (now >= quiet_at || !self.owes_last_words()) {
            end.agreed_frames = self.agreed_frames();
            self.phase = Phase::Over { end, leaving: false, quiet_at };
            self.events.push(Event::Ended(end));
        }
        if now >= quiet_at {
            self.peers.iter_mut().for_each(|peer| peer.link.fall_silent());
            self.timers.due = Time::NEVER;
        }
    }
}
