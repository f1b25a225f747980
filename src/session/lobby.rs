//! Measuring the links, waiting for everyone to be ready, and starting the match.

use super::{Core, Match, Peer, Phase, timers};
use crate::error::Error;
use crate::event::{EndReason, Event};
use crate::units::{HOST, Micros, Seats, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Start, Status};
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
    pub fn set_ready(&mut self, now: Time, ready: bool) -> Result<(), Error> {
        match &mut self.phase {
            Phase::Running if !ready => {
                return Err(Error::WrongState("the match has started; it is too late to un-ready"));
            }
            Phase::Lobby { ready_since } if !self.status.ready => *ready_since = now,
            _ => {}
        }
        self.status.ready = ready;
        self.update_lobby(now);
        Ok(())
    }

    pub(super) fn update_lobby(&mut self, now: Time) {
        let Phase::Lobby { ready_since } = self.phase else { return };
        self.status.measured = self.peers.iter().all(|peer| peer.is_measured(now));
        self.wish_for_measured_delay(now);

        let number = self.status.match_number;
        let is_set = |s: &Status| s.ready && s.measured && s.match_number == number;
        match self.peers.iter().find(|peer| !is_set(&peer.status)).map(Peer::id) {
            _ if !is_set(&self.status) => {}
            None if self.id() == HOST => self.order_start(now),
            Some(peer) if timers::has_passed(now - ready_since, self.config.ready_timeout) => {
                self.end(now, EndReason::NeverReady, peer, None);
            }
            _ => {}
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
            match_number: self.status.match_number + 1,
            seed: self.current.seed,
            delay: self.delay,
            at: Stamp::at(at),
        };
        for peer in &mut self.peers {
            peer.link.send_control(now, &Control::Start(start));
        }
        self.start_match(now, &start, at);
    }

    pub(super) fn handle_start(
        &mut self,
        now: Time,
        from: usize,
        start: &Start,
    ) -> Result<(), Malformed> {
        let host = &self.peers[from];
        match self.phase {
            Phase::Over { .. } => {}
            Phase::Lobby { .. }
                if host.id() == HOST && start.match_number == self.status.match_number + 1 =>
            {
                self.start_match(now, start, host.link.timing.to_local(start.at, now));
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }

    fn start_match(&mut self, now: Time, start: &Start, at: Time) {
        let zero_frames = start.delay.whole_frames();
        self.phase = Phase::Running;
        self.current = Match::new(start.seed, start.delay, at);
        self.gate.start(Seats::first(self.config.player_count), zero_frames);
        self.sampler.start(self.local);
        self.log.start(zero_frames);
        self.peers.iter_mut().for_each(|peer| peer.start_match(now));
        self.delay = start.delay;
        self.status.match_number = start.match_number;
        self.start_delay(now);
        self.events.push(Event::MatchStarted(zero_frames));
        self.update_links(now);
    }
}
