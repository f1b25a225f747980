//! Dropping peers from a match so that the survivors agree on where each one's input ends.
//!
//! A peer that a majority accuses, that says goodbye or that the host kicks is *frozen*: nothing
//! more is taken from it, for good, and whoever hears of that does likewise. The others relay what
//! they hold of its log until all hold the same. Nobody can then come by more, so that *cut* stands
//! whoever drops next. Making it takes a majority, so two sides of a split never both go on.

use super::{Core, Peer, Phase, timers};
use crate::config::SHORTEST_SILENCE_MS;
use crate::error::Error;
use crate::event::{EndReason, Event};
use crate::link::PACKED_ROOM;
use crate::stats::StallCause;
use crate::units::{HOST, MAX_DATAGRAM_SIZE, Micros, PeerId, Player, Seats, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Vote};
use crate::wire::payload::{Chunk, Errand};

/// How long a peer waits for a majority before it gives up. The host waits twice as long, so that
/// when only the link between it and one guest is broken, it is the guest that goes.
const PATIENCE: Micros = Micros::from_ms(3000);
const SHORTEST_TIMEOUT: Micros = Micros::from_ms(SHORTEST_SILENCE_MS as i64);
const RELAYS_PER_ROUND: usize = 4;

impl Peer {
    /// Whether it counts towards the number of which a majority is needed.
    fn is_elector(&self) -> bool {
        !self.cut && self.goodbye.is_none() && self.gone != Some(EndReason::Left)
    }
}

impl Core {
    pub(super) fn live_peers(&self) -> impl Iterator<Item = &Peer> + Clone {
        self.peers.iter().filter(|peer| peer.is_live())
    }

    /// With one other peer left there is nobody to agree with, and losing it ends the match.
    fn is_duel(&self) -> bool {
        self.peers.iter().filter(|peer| !peer.cut).count() == 1
    }

    fn is_majority(&self, count: usize) -> bool {
        2 * count > 1 + self.peers.iter().filter(|peer| peer.is_elector()).count()
    }

    pub fn kick(&mut self, now: Time, player: Player) -> Result<(), Error> {
        self.check_player(player)?;
        self.check_host()?;
        let Some(index) = self.peers.iter().position(|peer| peer.seats.contains(player)) else {
            return Err(Error::argument("no other peer holds that seat; kick a remote player"));
        };
        if self.phase == Phase::Running && self.is_duel() && self.peers[index].is_live() {
            self.leave(now);
        } else {
            self.lose_peer(now, index, EndReason::Kicked);
        }
        Ok(())
    }

    /// We have our own reason to be rid of `peers[index]`, and take nothing more from it.
    pub(super) fn fault_peer(&mut self, now: Time, index: usize, reason: EndReason) {
        self.peers[index].fault.get_or_insert(reason);
        self.review_peers(now);
    }

    /// Freezes `peers[index]`; in the lobby, that is the end of it.
    pub(super) fn lose_peer(&mut self, now: Time, index: usize, reason: EndReason) {
        if self.peers[index].is_live() && !self.is_over() {
            let peer = &mut self.peers[index];
            (peer.gone, peer.gone_at) = (Some(reason), now);
            // Our log no longer keeps what it lacks, and will soon hold frames that it has no part in.
            peer.link.log_cursor.stop();
            if peer.goodbye.is_none() && reason != EndReason::Left {
                peer.link.send_control(now, &Control::Expel(reason));
            }
            self.timers.due = self.timers.due.min(now);
            self.keep_delay(now);
            self.end_if_input_is_gone(now);
        }
    }

    fn grievance(&self, now: Time, peer: &Peer) -> Option<EndReason> {
        let silent = timers::has_passed(now - peer.link.last_heard, self.config.disconnect_timeout);
        let stalling = || {
            let too_long = timers::has_passed(self.stalled_for(now)?, self.config.stall_timeout);
            let (awaited, cause) = self.waiting_for(now).filter(|_| too_long)?;
            let to_blame = awaited == peer.id() && (cause != StallCause::KnockOn || self.is_duel());
            to_blame.then_some(EndReason::StalledTooLong)
        };
        let lingering = || {
            let Phase::Lobby { ready_since } = self.phase else { return None };
            let waiting = self.status.ready && !self.settled && peer.status.playing;
            (waiting && timers::has_passed(now - ready_since, self.config.ready_timeout))
                .then_some(EndReason::NeverReady)
        };
        peer.fault.or(silent.then_some(EndReason::TimedOut)).or_else(stalling).or_else(lingering)
    }

    pub(super) fn review_peers(&mut self, now: Time) {
        let in_touch =
            |peer: &Peer| peer.is_untroubled() && now - peer.link.last_heard < SHORTEST_TIMEOUT;
        let flowing = self.phase == Phase::Running && self.current.stall.is_none();
        if self.current.vote.is_some() || !flowing || !self.peers.iter().all(in_touch) {
            self.weigh_grievances(now);
        }
    }

    #[inline(never)]
    fn weigh_grievances(&mut self, now: Time) {
        let mut accused = Seats::NONE;
        for index in 0..self.peers.len() {
            let peer = &self.peers[index];
            let grievance = self.grievance(now, peer).filter(|_| peer.is_live());
            let decides_alone = || match self.settled {
                true => self.id() == HOST || peer.id() == HOST,
                false => self.is_duel(),
            };
            let accusers =
                self.live_peers().filter(|other| other.accuses.contains(peer.id())).count();
            let outvoted =
                accusers > 0 && self.is_majority(accusers + usize::from(grievance.is_some()));
            if outvoted && !self.settled || grievance.is_some() && decides_alone() {
                self.lose_peer(now, index, grievance.unwrap_or(EndReason::TimedOut));
            } else if grievance.is_some() {
                accused |= Seats::one(peer.id());
            }
        }
        let quiet = accused.is_empty()
            && self.current.vote.is_none()
            && self.peers.iter().all(Peer::is_untroubled);
        if !quiet && !self.settled && !self.is_over() {
            self.hold_vote(now, accused);
        }
    }

    fn hold_vote(&mut self, now: Time, accused: Seats) {
        let mut vote = Vote { match_number: self.status.match_number, accused, ..Vote::default() };
        for peer in &self.peers {
            vote.frozen[peer.id() as usize] = peer.gone.map(|reason| (reason, peer.log.received()));
        }
        let news = self.current.vote != Some(vote);
        self.current.vote = Some(vote);
        for peer in self.peers.iter_mut().filter(|peer| peer.is_live()) {
            if news || peer.vote_owed {
                peer.vote_owed = !peer.link.send_control(now, &Control::Vote(vote));
            }
        }

        let survivors = 1 + self.live_peers().count();
        let undecided = self.peers.iter().any(|peer| !peer.is_live() && !peer.cut);
        let held = vote.frozen.map(|frozen| frozen.map(|(_, held)| held));
        let unanimous = self.live_peers().all(|peer| *peer.holds == held);
        if undecided && survivors > 1 && unanimous && self.is_majority(survivors) {
            for index in 0..self.peers.len() {
                self.cut(now, index);
            }
        }

        let by_host = |peer: &Peer| peer.id() == HOST && peer.accuses.contains(self.id());
        let troubled = !accused.is_empty()
            || self.live_peers().any(by_host)
            || undecided && survivors > 1 && !self.is_majority(survivors);
        let since = troubled.then(|| self.current.troubled_since.unwrap_or(now));
        self.current.troubled_since = since;
        if since.is_some_and(|since| now - since > PATIENCE * if self.id() == HOST { 2 } else { 1 })
        {
            self.end(now, EndReason::NoMajority, self.id(), None);
        }
    }

    fn cut(&mut self, now: Time, index: usize) {
        let peer = &mut self.peers[index];
        if !peer.is_live() && !std::mem::replace(&mut peer.cut, true) {
            self.vacate_if_read(now, index);
        }
    }

    /// Empties the seats of a peer that is cut, once all that it sent is in the gate.
    pub(super) fn vacate_if_read(&mut self, now: Time, index: usize) {
        let peer = &self.peers[index];
        if let Some(reason) = peer.gone.filter(|_| peer.cut && !peer.log_blocked) {
            self.gate.vacate(peer.seats);
            let frame = self.gate.frontier(peer.id());
            self.events.push(Event::PeerLeft { peer: peer.id(), reason, frame });
            // Whoever had no say in this cut may have stepped input from beyond it.
            let outvoted = self.peers.iter_mut().filter(|peer| !peer.is_live());
            outvoted.for_each(|peer| peer.checksums.void_from(frame));
            self.end_stall_if_complete(now, now, index, None);
        }
    }

    pub(super) fn handle_vote(&mut self, now: Time, from: usize, vote: &Vote) {
        if vote.match_number > self.status.match_number {
            // It has overtaken the host's order to start.
            *self.peers[from].early_vote = *vote;
        }
        if vote.match_number != self.status.match_number || self.settled {
            return;
        }
        self.peers[from].accuses = vote.accused;
        *self.peers[from].holds = vote.frozen.map(|frozen| frozen.map(|(_, held)| held));
        for index in (0..self.peers.len()).filter(|index| *index != from) {
            if let Some((reason, _)) = vote.frozen[self.peers[index].id() as usize] {
                self.lose_peer(now, index, reason);
            }
        }
        self.review_peers(now);
    }

    /// Sends each survivor what it lacks of the frozen peers' logs.
    #[inline(never)]
    pub(super) fn relay_logs(&mut self, now: Time) {
        let (count, match_number) = (self.peers.len(), self.status.match_number);
        let (mut packed, mut datagram) = ([0; PACKED_ROOM], [0; MAX_DATAGRAM_SIZE]);
        for pair in (0..count).flat_map(|to| (0..count).map(move |of| [to, of])) {
            let Ok([to, of]) = self.peers.get_disjoint_mut(pair) else { continue };
            let lacking = to.holds[of.id() as usize].filter(|_| to.is_live() && !of.is_live());
            let (Some(mut offset), end) = (lacking, of.log.received()) else { continue };
            for _ in 0..RELAYS_PER_ROUND {
                // A survivor that claims to lack more than the window is lying, and gets nothing.
                if offset < end && end - offset <= of.log.ring.capacity() as u64 {
                    let (chunk, reached) = of.log.ring.chunk(offset..end, &mut packed);
                    let errand = Errand::Relay { peer: of.id(), match_number, chunk };
                    let size = to.link.seal_errand(&errand, &mut self.scratch, &mut datagram);
                    self.connector.outbox.push(now, to.route(now), &datagram[..size]);
                    offset = reached;
                }
            }
        }
    }

    pub(super) fn handle_relay(
        &mut self,
        now: Time,
        of: PeerId,
        match_number: u32,
        chunk: Chunk<'_>,
    ) -> Result<(), Malformed> {
        let frozen = |peer: &Peer| peer.id() == of && !peer.is_live() && !peer.cut;
        let current = match_number == self.status.match_number && !self.settled;
        if let Some(index) = self.peers.iter().position(frozen).filter(|_| current) {
            self.peers[index].log.accept(chunk)?;
            // If the log is nonsense, that is its writer's doing, and ends it at the same place for all.
            let _ = self.read_log(now, index);
            self.end_stall_if_complete(now, now, index, None);
            self.review_peers(now);
        }
        Ok(())
    }
}
