//! Leaving, losing a peer, and the end of the session.

use super::outsider::{Outsider, PARTING_TIME, Role};
use super::{Core, Peer, Phase};
use crate::event::{End, EndReason, Event, Mismatch, RecordingStop};
use crate::link::Route;
use crate::units::{HOST, MAX_DELAY_FRAMES, NO_PEER, PeerId, Time};
use crate::wire::control::{Control, Goodbye};

impl Core {
    pub fn leave(&mut self, now: Time) {
        self.close(now, EndReason::Left, self.id(), None, true);
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        self.peers.clear();
        self.outsiders.clear();
        self.end(now, EndReason::Internal, self.id(), None);
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        if let Some(index) = self.peers.iter().position(|peer| peer.route(now) == *route) {
            match &mut self.peers[index].path {
                Some(path) => path.direct = None,
                None => self.fault_peer(now, index, EndReason::RouteClosed),
            }
        } else if let Some(index) = self.outsiders.iter().position(|it| it.link.route == *route) {
            self.dismiss(now, index, EndReason::RouteClosed);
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
        if self.is_over() {
            return;
        }
        let peer = Some(peer).filter(|peer| *peer != NO_PEER);
        let end = End { reason, peer, agreed_frames: self.agreed_frames(), mismatch };
        self.phase = Phase::Over { end, leaving, quiet_at: now + PARTING_TIME };
        self.connector.close();
        self.stop_recording(RecordingStop::Finished);
        self.release_history(now);
        let (match_number, log_size) = (self.status.match_number, self.log.ring.len());
        let goodbye = Goodbye { reason, peer: peer.unwrap_or(HOST), match_number, log_size };
        // Never to one that we have frozen: it would count us out of the majority that we are in.
        for peer in self.peers.iter_mut().filter(|peer| peer.is_live() && peer.goodbye.is_none()) {
            peer.link.send_control(now, &Control::Goodbye(goodbye));
        }
        let log_size = self.audience.as_ref().map_or(0, |audience| audience.history.len());
        for outsider in &mut self.outsiders {
            let goodbye = Goodbye { reason: EndReason::Left, log_size, ..goodbye };
            outsider.link.send_control(now, &Control::Goodbye(goodbye));
        }
        self.update_links(now);
        if !leaving {
            self.events.push(Event::Ended(end));
        }
        self.check_parting(now);
    }

    fn agreed_frames(&self) -> u32 {
        if self.viewer.is_some() {
            return self.gate.next();
        }
        let others = self.peers.iter().filter(|peer| peer.in_match && !peer.cut);
        let acked = others
            .clone()
            .map(|peer| peer.link.log_cursor.acked)
            .fold(self.log.ring.len(), u64::min);
        // Among three or more, we may hold input of a third that the rest never got. What a peer
        // has stepped it had in full, and it stores at most a delay beyond that.
        let stepped = others
            .clone()
            .map(|peer| self.gate.frontier(peer.id()).saturating_sub(MAX_DELAY_FRAMES + 1));
        let stepped = stepped.min().filter(|_| others.count() > 1).unwrap_or(u32::MAX);
        self.gate.next().min(self.log.frames_within(acked)).min(stepped)
    }

    /// The last one left plays for as long as the others' input lasts.
    pub(super) fn end_if_input_is_gone(&mut self, now: Time) -> bool {
        if self.phase != Phase::Running || self.peers.iter().any(Peer::is_live) {
            return false;
        }
        let missing = self.gate.missing();
        let awaited = self.peers.iter().find(|peer| peer.seats.overlaps(missing));
        let ending = awaited.map(Peer::parting_reason);
        ending.map(|(reason, peer)| self.end(now, reason, peer, None)).is_some()
    }

    /// Moves any parting between us and `peers[index]` along.
    pub(super) fn follow_parting(&mut self, now: Time, index: usize) {
        let peer = &self.peers[index];
        if let Some(goodbye) = peer.goodbye.filter(|_| peer.gone.is_none()) {
            let complete = goodbye.match_number != self.status.match_number
                || peer.log.received() >= goodbye.log_size;
            if complete || now - peer.link.last_heard > PARTING_TIME {
                let own_doing = goodbye.peer == peer.id() && self.peers.len() > 1;
                // Between guests in the lobby, the host's word is awaited.
                if !self.settled || self.local.contains(HOST) || peer.id() == HOST {
                    self.lose_peer(
                        now,
                        index,
                        if own_doing { goodbye.reason } else { EndReason::Left },
                    );
                }
            }
        }
        self.check_parting(now);
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn owes_last_words(&self) -> bool {
        let owed = |peer: &Peer| {
            peer.gone.is_none() && peer.goodbye.is_none() && !peer.link.is_delivered(&self.log.ring)
        };
        let watching = |outsider: &Outsider| match (&outsider.role, &self.audience) {
            (Role::Spectator, Some(audience)) => !outsider.link.is_delivered(&audience.history),
            (Role::Source { last_word: None, .. }, _) => !outsider.link.is_delivered(&self.no_log),
            _ => false,
        };
        self.peers.iter().any(owed) || self.outsiders.iter().any(watching)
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
            self.outsiders.clear();
            self.timers.due = Time::NEVER;
        }
    }
}
