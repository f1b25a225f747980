//! Stalls: when they begin and end, and whose fault they were.

use super::{Core, Peer, Phase, timers};
use crate::event::Event;
use crate::stats::StallCause;
use crate::units::{Micros, PeerId, Seats, Time};

/// A healthy link is never quiet for this long.
const QUIET_LINK: Micros = Micros::from_ms(200);
/// Input that arrives with less time to spare than this is late for all practical purposes.
const TOO_CLOSE: Micros = Micros::from_ms(1);

pub struct Stall {
    since: Time,
    /// Once the missing input is in, the peer that came last and why.
    verdict: Option<(PeerId, StallCause)>,
    /// A link was reported as interrupted meanwhile.
    pub outage: bool,
    /// The peer whose game we have told our game that we wait for.
    announced: Option<PeerId>,
}

impl Core {
    pub fn is_stalled(&self) -> bool {
        self.phase == Phase::Running
            && match &self.current.stall {
                Some(stall) => stall.verdict.is_none(),
                None => self.viewer.as_ref().is_some_and(|viewer| viewer.starved),
            }
    }

    /// Whether the peers should put late input of ours down to a stall. One that has only just
    /// begun cannot be why the input that is now leaving is late.
    pub(super) fn stall_excuses_input(&self, now: Time) -> bool {
        now < self.current.stall_shows_until
            || self.stalled_for(now).is_some_and(|stalled| stalled > TOO_CLOSE)
    }

    pub(super) fn begin_stall(&mut self, now: Time, missing: Seats) {
        if self.current.stall.is_none() {
            let outage = self.peers.iter().any(|p| p.interrupted && p.seats.overlaps(missing));
            self.current.stall = Some(Stall { since: now, verdict: None, outage, announced: None });
            self.update_links(now);
        }
    }

    /// Input has come from `peers[from]`, the oldest of it after `transit` on the way.
    pub(super) fn end_stall_if_complete(
        &mut self,
        now: Time,
        arrival: Time,
        from: usize,
        transit: Option<Micros>,
    ) {
        let Some(stall) = &self.current.stall else { return };
        if stall.verdict.is_some() || !self.gate.missing().is_empty() {
            return;
        }
        let (waited, outage, announced) = (arrival - stall.since, stall.outage, stall.announced);
        let peer = &self.peers[from];
        let needed = transit.map(|transit| transit + self.phase_allowance(peer));
        let cause = match transit {
            Some(transit) if !outage => self.cause_of_late_input(peer, transit, waited),
            _ => StallCause::Link,
        };
        let verdict = Some((peer.id(), cause));
        self.current.stall.iter_mut().for_each(|stall| stall.verdict = verdict);
        self.current.stall_shows_until =
            now + self.config.tick_rate.span(self.delay) + self.pacer.period();
        self.pacer.postpone_to(arrival);
        announced.into_iter().for_each(|peer| self.events.push(Event::PeerResumed(peer)));
        if let Some(needed) = needed.filter(|_| cause == StallCause::Link && !outage)
            && !timers::has_passed(needed, self.config.interrupt_timeout)
        {
            self.wish_after_stall(now, waited, needed);
        }
        self.update_links(now);
    }

    /// Two games that pace themselves can only get within half a frame of each other.
    pub(super) fn phase_allowance(&self, peer: &Peer) -> Micros {
        if !(self.status.game_paced && peer.status.game_paced) {
            return Micros::ZERO;
        }
        let period = self.pacer.period();
        let within_a_frame = Micros(peer.lead.0.rem_euclid(period.0));
        within_a_frame.min(period - within_a_frame)
    }

    fn cause_of_late_input(&self, peer: &Peer, transit: Micros, waited: Micros) -> StallCause {
        let delay = self.config.tick_rate.span(self.stored_with());
        let usual = peer.link.timing.smoothed / 2;
        let too_slow = transit + self.phase_allowance(peer) > delay - TOO_CLOSE;
        let took_half_the_slack = transit - usual > (delay - usual) / 2;
        if (too_slow || took_half_the_slack) && waited <= transit + self.pacer.period() {
            StallCause::Link
        } else if peer.stalled {
            StallCause::KnockOn
        } else {
            StallCause::Game
        }
    }

    /// A frame is being stepped, which ends the frozen time of any stall before it.
    pub(super) fn account_for_stall(&mut self, now: Time) {
        let Some(stall) = self.current.stall.take() else { return };
        let frozen = now - stall.since;
        self.stalls.add(frozen);
        for peer in &mut self.peers {
            match stall.verdict {
                Some((id, StallCause::Link)) if id == peer.id() => peer.link_stalls.add(frozen),
                Some((id, StallCause::Game)) if id == peer.id() => peer.game_stalls.add(frozen),
                _ => {}
            }
        }
    }

    /// How long the present stall has lasted.
    pub(super) fn stalled_for(&self, now: Time) -> Option<Micros> {
        self.current.stall.as_ref().filter(|_| self.is_stalled()).map(|stall| now - stall.since)
    }

    /// The peer that the present stall waits for, and why as far as we can tell yet.
    pub(super) fn waiting_for(&self, now: Time) -> Option<(PeerId, StallCause)> {
        let stored_by = now - self.stalled_for(now)? - self.config.tick_rate.span(self.delay);
        let missing = self.gate.missing();
        let cause_of = |peer: &Peer| {
            let up_to_date = peer.last_departure > stored_by
                && peer.log.received() >= peer.log_end.0
                && now - peer.link.last_heard < QUIET_LINK;
            match (up_to_date, peer.stalled) {
                (false, _) => StallCause::Link,
                (true, true) => StallCause::KnockOn,
                (true, false) => StallCause::Game,
            }
        };
        let late = self.peers.iter().filter(|peer| peer.seats.overlaps(missing));
        late.map(|peer| (peer.id(), cause_of(peer))).min_by_key(|(_, cause)| *cause as u8)
    }

    pub(super) fn announce_slow_game(&mut self, now: Time) {
        let (Some(waited), Some((peer, cause))) = (self.stalled_for(now), self.waiting_for(now))
        else {
            return;
        };
        if cause == StallCause::Game
            && timers::has_passed(waited, self.config.interrupt_timeout)
            && let Some(stall) = &mut self.current.stall
            && stall.announced.is_none()
        {
            stall.announced = Some(peer);
            self.events.push(Event::WaitingForGame(peer));
        }
    }
}
