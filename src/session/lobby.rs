//! Measuring the links, waiting for everyone to be ready, and starting the match.

use super::{Checksums, Core, Match, Peer, Phase, timers};
use crate::event::{EndReason, Event};
use crate::link;
use crate::replay::{Entry, Opening};
use crate::units::{Delay, HOST, Micros, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Start};
use crate::wire::payload::Stamp;

/// Long enough to see a link's usual range and a few percent of loss.
const MEASURING_TIME: Micros = Micros::from_ms(600);
const FEWEST_ROUND_TRIPS: usize = 12;
/// On top of a round trip, so that the order to start may be lost a few times and still be early.
const START_NOTICE: Micros = Micros::from_ms(50);

impl Peer {
    fn is_measured(&self, now: Time) -> bool {
        now - self.measuring_since >= MEASURING_TIME
            && self.link.timing.round_trips.len() >= FEWEST_ROUND_TRIPS
    }
}

impl Core {
    pub fn set_ready(&mut self, now: Time, ready: bool) {
        if let Phase::Lobby { ready_since } = &mut self.phase
            && !self.status.ready
        {
            *ready_since = now;
        }
        self.status.ready = ready;
        if ready {
            self.leave_last_frame(now);
        }
        self.update_lobby(now);
    }

    /// By stepping again or getting ready, the game shows that it is done with a finished match.
    pub(super) fn leave_last_frame(&mut self, now: Time) {
        if matches!(self.phase, Phase::Lobby { .. }) && std::mem::take(&mut self.status.playing) {
            self.close_record();
            self.settle_if_done(now);
            self.update_lobby(now);
        }
    }

    pub(super) fn update_lobby(&mut self, now: Time) {
        let gathering = matches!(self.phase, Phase::Lobby { .. } | Phase::Connecting { .. });
        if !gathering || self.viewer.is_some() || self.local.is_empty() {
            return;
        }
        self.status.seats_known = self.seats_known();
        self.status.measured =
            !self.connector.expects_anyone() && self.peers.iter().all(|peer| peer.is_measured(now));
        self.wish_for_measured_delay(now);
        if self.id() == HOST && self.settled {
            self.drop_if_disowned(now);
            self.introduce_guests(now);
        }

        if let Phase::Lobby { ready_since } = self.phase
            && self.seats_are_filled(now, ready_since)
            && self.status.ready
            && self.settled
            && self.peers.iter().all(Peer::is_live)
        {
            self.start_if_all_are_set(now, ready_since);
        }
    }

    /// Whether everyone is here that the match has to wait for. Waiting too long ends the session.
    fn seats_are_filled(&mut self, now: Time, ready_since: Time) -> bool {
        // A rematch waits for no empty seat, but nor does it start with nobody to play against.
        let first_match = self.status.match_number == 0;
        let incomplete = first_match && self.id() == HOST && !self.connector.free.is_empty();
        let alone = self.peers.is_empty() && !self.is_offline();
        let unfilled = (incomplete || alone) && !self.empty_seats_allowed;
        let deserted = self.connector.free.without(self.connector.open_seats);
        if unfilled
            && !deserted.is_empty()
            && timers::has_passed(now - ready_since, self.config.listen_timeout)
        {
            self.end(now, EndReason::NoAnswer, deserted.lowest(), None);
        }
        !unfilled
    }

    fn start_if_all_are_set(&mut self, now: Time, ready_since: Time) {
        let is_set = |peer: &Peer| {
            peer.status.ready
                && peer.status.measured
                && peer.status.seats_known == self.status.seats_known
        };
        let is_late = |peer: &Peer| {
            // Guests leave each other to the host.
            !peer.status.ready
                && (self.local | peer.seats).contains(HOST)
                && timers::has_passed(
                    now - ready_since.max(peer.measuring_since),
                    self.config.ready_timeout,
                )
        };
        match self.peers.iter().position(is_late) {
            Some(late) if self.id() == HOST => self.lose_peer(now, late, EndReason::NeverReady),
            Some(late) => self.end(now, EndReason::NeverReady, self.peers[late].id(), None),
            None if self.id() == HOST && self.status.measured && self.peers.iter().all(is_set) => {
                self.order_start(now)
            }
            None => {}
        }
    }

    fn order_start(&mut self, now: Time) {
        let slowest = self.peers.iter().map(|peer| peer.link.timing.round_trips.top_of_usual());
        let at = slowest.max().map_or(now, |round_trip| {
            // On one of our own ticks, so that a game-paced guest is at most half a frame off.
            let (tick, period) = (self.pacer.due(), self.pacer.period());
            let notice = now + round_trip + START_NOTICE - tick;
            tick + period * (notice.0.div_euclid(period.0) + 1)
        });
        let start = Start {
            match_number: self.status.match_number.wrapping_add(1).max(1),
            // It worked when the session was made, and the seed need not be secret anyway.
            seed: link::random().map_or(now.0 as u64, u64::from_le_bytes),
            seats: self.status.seats_known,
            delay: self.delay,
            at: Stamp::at(at),
        };
        for peer in &mut self.peers {
            peer.link.send_control(now, &Control::Start(start));
        }
        self.start_match(now, &start, at);
    }

    pub(super) fn handle_start(&mut self, now: Time, start: &Start) -> Result<(), Malformed> {
        if start.match_number <= self.status.match_number || start.seats != self.seats_known() {
            return Err(Malformed);
        }
        self.start_match(now, start, self.peers[0].link.timing.to_local(start.at, now));
        Ok(())
    }

    fn start_match(&mut self, now: Time, start: &Start, at: Time) {
        let Start { match_number, seed, seats: seated, delay, .. } = *start;
        let mut opening = Opening { match_number, seed, seated, user_ids: [0; _] };
        let others = self.peers.iter().map(|peer| (peer.seats, peer.user_id));
        for (seats, user_id) in others.chain([(self.local, self.config.user_id)]) {
            seats.iter().for_each(|seat| opening.user_ids[seat as usize] = user_id);
        }
        self.open_match(opening, delay, Some(at));
        self.sampler.start(self.local);
        self.log.start(delay.whole_frames());
        self.peers.iter_mut().for_each(|peer| peer.start_match(now, self.log.ring.capacity()));
        (self.settled, self.connector.admitting, self.empty_seats_allowed) = (false, false, false);
        self.delay = delay;
        let status = &mut self.status;
        (status.match_number, status.playing) = (match_number, true);
        (status.ready, status.measured) = (self.config.auto_ready, false);
        self.start_delay(now);
        self.update_links(now);
        for index in 0..self.peers.len() {
            let vote = *self.peers[index].early_vote;
            self.handle_vote(now, index, &vote);
        }
    }

    /// What a start means to players and viewers alike.
    pub(super) fn open_match(&mut self, opening: Opening, delay: Delay, at: Option<Time>) {
        self.phase = Phase::Running;
        // A push that has just answered "not ready" still counts for the step that follows it.
        self.current = Match { pushed: self.current.pushed, ..Match::new(opening, delay, at) };
        self.gate.start(opening.seated, delay.whole_frames());
        self.checksums = Checksums::new();
        self.events.push(Event::MatchStarted(delay.whole_frames()));
        self.emit(&Entry::Opening(opening));
    }
}
