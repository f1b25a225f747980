//! Chooses a player's delay and keeps it in phase with the others, from how their input arrives.

use super::adaptive::AdaptiveParams;
use super::delay_requests::DelayRequests;
use super::dynamic::delay_after_stall;
use super::peer_timing::{PeerTiming, ReceivedInput, Timestamps};
use super::scaling::SpeedScaling;
use super::schedule::Schedule;
use super::stalls::{MIN_SPARE_TIME, Stalls, StallsByCause};
use super::variable::delay_for_link;
use crate::api::config::{Config, DelayMode};
use crate::api::event::{EndReason, Event};
use crate::api::stats::StallCause;
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::{Delay, Micros, Speed, TickRate, Time};

/// How late a game runs its ticks changes slowly, and takes a sort to work out.
const LATENESS_INTERVAL: Micros = Micros::from_ms(1000);

/// A game that paces itself and predicts sits out a tick when it is this many quarters of a frame
/// ahead, but no more often than this.
const SKIPPED_LEAD_QUARTERS: i64 = 5;
const MIN_SKIP_INTERVAL: Micros = Micros::from_ms(250);

/// What has been measured of the link to one peer.
#[derive(Clone, Copy)]
pub struct LinkTiming {
    pub usual_worst_round_trip: Micros,
    pub repair_time: Micros,
}

pub struct DelayControl {
    pub delay_requests: DelayRequests,
    pub schedule: Schedule,
    stalls: Stalls,
    /// The input timing of every peer that we listen to.
    peer_timings: Table<PeerId, PeerTiming>,
    mode: DelayMode,
    /// The configured tick rate, and the rate at the present speed.
    normal_rate: TickRate,
    rate: TickRate,
    scaling: SpeedScaling,
    /// The frames by which an input may be late without a stall, since they are predicted.
    window: u32,
    /// When a game that paces itself last sat out a tick.
    skipped_at: Time,
    /// The lag that being frozen all the time would equal, in microseconds.
    price_us: f32,
    interrupt_timeout: Micros,
    /// How late a tick of our game's the delay allows for, and when that was last worked out.
    lateness: Micros,
    lateness_at: Time,
}

impl DelayControl {
    pub fn new(config: &Config) -> Self {
        Self {
            delay_requests: DelayRequests::new(config),
            schedule: Schedule::new(config),
            stalls: Stalls::new(),
            peer_timings: Table::new(),
            mode: config.delay_mode,
            normal_rate: config.tick_rate,
            rate: config.tick_rate,
            scaling: SpeedScaling::new(),
            window: config.prediction_frames,
            skipped_at: Time::LONG_AGO,
            price_us: config.frozen_price_ms * 1e5,
            interrupt_timeout: Micros::limit(config.interrupt_timeout),
            lateness: Micros::ZERO,
            lateness_at: Time::LONG_AGO,
        }
    }

    pub fn delay(&self) -> Delay {
        self.delay_requests.agreed()
    }

    pub fn rate(&self) -> TickRate {
        self.rate
    }

    pub fn stalls(&self) -> &Stalls {
        &self.stalls
    }

    pub fn slack(&self, peer: PeerId) -> Micros {
        self.peer_timings.get(peer).map_or(Micros::ZERO, PeerTiming::slack)
    }

    pub fn add_peer(&mut self, now: Time, peer: PeerId) {
        self.peer_timings.insert(peer, PeerTiming::new(now, self.mode == DelayMode::Adaptive));
    }

    /// Clears a peer's stall counts, since a new player has its id.
    pub fn reset_blame(&mut self, peer: PeerId) {
        self.stalls.reset_blame(peer);
    }

    /// The stalls that a peer has caused, with the present one.
    pub fn blame(&self, now: Time, peer: PeerId, awaited: Peers) -> StallsByCause {
        let mut blame = self.stalls.blame(peer);
        if let Some(wait) = self.stalls.wait().filter(|wait| !wait.charged.contains(peer))
            && let Some((_, cause)) = self.waiting_for(now, awaited & Peers::one(peer))
        {
            blame.add(cause, now - wait.since);
        }
        blame
    }

    /// A peer is being dropped. If the present stall waits for it, it is charged with that time.
    pub fn blame_dropped(&mut self, now: Time, peer: PeerId, why: EndReason, awaited: Peers) {
        if let Some((_, cause)) = self.waiting_for(now, awaited & Peers::one(peer)) {
            let cause = if why == EndReason::StalledTooLong { StallCause::Game } else { cause };
            self.stalls.charge(now, peer, cause);
        }
    }

    /// The match is over in the middle of a stall, which counts all the same.
    pub fn end_wait(&mut self, now: Time, awaited: Peers) {
        if let Some((peer, cause)) = self.waiting_for(now, awaited) {
            self.stalls.charge(now, peer, cause);
        }
        self.stalls.handle_step(now);
    }

    pub fn remove_peer(&mut self, peer: PeerId) {
        self.peer_timings.remove(peer);
        self.delay_requests.remove(peer);
    }

    /// In the lobby: requests the delay that the slowest of these links needs.
    pub fn measure(&mut self, links: impl Iterator<Item = LinkTiming>) {
        let pacer = &self.schedule.pacer;
        let pacing = if pacer.is_game_paced() { pacer.period() / 2 } else { pacer.lateness() };
        self.lateness = pacing;
        let needs = |link: LinkTiming| {
            let delay =
                delay_for_link(link.usual_worst_round_trip, link.repair_time + pacing, self.rate);
            Delay::frames(delay.whole_frames().saturating_sub(self.window))
        };
        self.delay_requests.want_measured(links.map(needs).max());
    }

    pub fn start(
        &mut self,
        now: Time,
        match_number: u32,
        delay: Delay,
        round_trip: impl Fn(PeerId) -> Micros,
    ) {
        self.delay_requests.start(match_number, delay);
        self.schedule.start(delay);
        for (peer, peer_timing) in self.peer_timings.iter_mut() {
            peer_timing.start(now, round_trip(peer) / 2, delay);
        }
    }

    pub fn finish(&mut self) {
        self.set_speed(Speed::NORMAL);
        self.delay_requests.finish();
        self.stalls.abandon();
    }

    /// From the next tick on. An automatic delay stays as long as it was, in time.
    pub fn set_speed(&mut self, speed: Speed) {
        self.rate = self.normal_rate.at(speed);
        self.schedule.set_rate(self.rate);
        let wanted = self.scaling.follow(self.delay_requests.ours().wanted, speed);
        if !self.delay_requests.is_fixed() && wanted != self.delay_requests.ours().wanted {
            self.delay_requests.want(wanted);
            for peer_timing in self.peer_timings.values_mut() {
                peer_timing.rescale(wanted);
            }
        }
    }

    /// A peer's log begins in the middle of the match.
    pub fn start_peer(&mut self, now: Time, peer: PeerId, round_trip: Micros) {
        self.add_peer(now, peer);
        self.peer_timings[peer].start(now, round_trip / 2, self.delay_requests.agreed());
    }

    /// The match pauses or resumes. Any stall is over, and ticks count from now.
    pub fn halt(&mut self, now: Time) {
        self.stalls.handle_step(now);
        self.schedule.pacer.restart(now);
    }

    /// A joiner has stepped a frame before its tick.
    pub fn handle_extra_step(&mut self, now: Time) {
        self.stalls.handle_step(now);
    }

    pub fn set_window(&mut self, frames: u32) {
        self.window = frames;
        for peer_timing in self.peer_timings.values_mut() {
            peer_timing.allow_decrease_now();
        }
    }

    /// Without prediction, stalls keep a game that paces itself in step. With it, a game that is
    /// ahead would only roll back further and further, so it skips a tick now and then.
    pub fn poll_skip(&mut self, now: Time) -> bool {
        let period = self.schedule.pacer.period();
        let is_ahead = || {
            self.peer_timings
                .values()
                .any(|it| it.lead * 4 > period * SKIPPED_LEAD_QUARTERS && it.slack() < Micros::ZERO)
        };
        let skips = self.schedule.pacer.is_game_paced()
            && now - self.skipped_at >= MIN_SKIP_INTERVAL
            && is_ahead();
        if skips {
            self.skipped_at = now;
            for peer_timing in self.peer_timings.values_mut() {
                peer_timing.lead -= period;
            }
        }
        skips
    }

    /// How long an input that was stored with this delay may take.
    fn allowed_transit(&self, delay: Delay) -> Micros {
        self.rate.span(delay) + self.rate.span(Delay::frames(self.window))
    }

    pub fn knows(&self, peer: PeerId) -> bool {
        self.peer_timings.get(peer).is_some()
    }

    /// To be called about 20 times a second during a match.
    pub fn adapt(&mut self, now: Time) {
        if self.mode != DelayMode::Adaptive {
            return;
        }
        let pacer = &self.schedule.pacer;
        if now - self.lateness_at >= LATENESS_INTERVAL {
            self.lateness = pacer.lateness();
            self.lateness_at = now;
        }
        let delay_requests = &self.delay_requests;
        let period = pacer.period();
        let adapt = |(peer, peer_timing): (PeerId, &mut PeerTiming)| {
            let params = AdaptiveParams {
                rate: self.rate,
                price_us: self.price_us,
                allowance: self.lateness
                    + phase_allowance(delay_requests, peer, peer_timing, period),
                window: self.rate.span(Delay::frames(self.window)),
                stall_overhead: if pacer.is_game_paced() { period } else { Micros::ZERO },
                fractional: delay_requests.ours().fractional
                    && delay_requests.of(peer).is_some_and(|it| it.fractional),
            };
            peer_timing.adapt(now, &params)
        };
        let wanted = self.peer_timings.iter_mut().filter_map(adapt).max();
        if let Some(wanted) = wanted.filter(|wanted| *wanted != self.delay_requests.ours().wanted) {
            self.delay_requests.want(wanted);
        }
    }

    pub fn handle_datagram(&mut self, peer: PeerId, times: &Timestamps, stalled: Option<bool>) {
        self.peer_timings[peer].handle_datagram(times, stalled);
    }

    /// A peer's schedule stood at `position` at the time `departure`. Ours steps `next` next.
    pub fn handle_position(&mut self, peer: PeerId, position: u16, departure: Time, next: Frame) {
        let peer_timing = &mut self.peer_timings[peer];
        let pacer = &mut self.schedule.pacer;
        if next > Frame::ZERO && self.stalls.is_flowing() && !peer_timing.is_stalled() {
            peer_timing.lead = pacer.lead_between(pacer.position(next, departure), position);
            let total = self.peer_timings.values().fold(Micros::ZERO, |total, it| total + it.lead);
            pacer.set_lead(total / self.peer_timings.len() as i64);
        }
    }

    /// Returns how long the oldest new input was on its way, if that can be told.
    pub fn handle_input(
        &mut self,
        peer: PeerId,
        times: &Timestamps,
        input: ReceivedInput,
    ) -> Option<Micros> {
        let pacer = &self.schedule.pacer;
        self.peer_timings[peer].handle_input(times, input, pacer.due(), pacer.period())
    }

    pub fn handle_step(&mut self, now: Time) {
        self.stalls.handle_step(now);
        self.schedule.pacer.advance(now);
    }

    /// `outage` says that a link which the frame waits for is interrupted.
    pub fn begin_stall(&mut self, now: Time, outage: bool) {
        self.stalls.begin(now, outage);
    }

    pub fn handle_interruption(&mut self) {
        if let Some(wait) = self.stalls.wait_mut() {
            wait.outage = true;
        }
    }

    /// The frame `next` has become complete at `arrival`, with input from `last`. If that is known,
    /// `timing` has how long this took to come, and the usual round trip.
    #[must_use]
    pub fn end_stall(
        &mut self,
        (now, arrival): (Time, Time),
        next: Frame,
        last: PeerId,
        timing: Option<(Micros, Micros)>,
    ) -> Option<Event> {
        let wait = *self.stalls.wait()?;
        let waited = arrival - wait.since;
        let period = self.schedule.pacer.period();
        let mut cause = StallCause::Link;
        let stored_with = self.schedule.stored_with(next);
        let input_late_until = now + self.allowed_transit(self.delay()) + period;
        if let Some((transit, round_trip)) = timing.filter(|_| !wait.outage) {
            let peer_timing = &self.peer_timings[last];
            let needed = transit + phase_allowance(&self.delay_requests, last, peer_timing, period);
            let delay = self.allowed_transit(stored_with);
            let usual = round_trip / 2;
            let too_slow = needed > delay - MIN_SPARE_TIME;
            let took_half_the_slack = transit - usual > (delay - usual) / 2;
            if !(too_slow || took_half_the_slack) || waited > transit + period {
                cause = peer_timing.cause_of_own_lateness();
            } else if self.mode == DelayMode::Dynamic && needed < self.interrupt_timeout {
                let enough = delay_after_stall(
                    stored_with.whole_frames(),
                    waited,
                    needed - self.allowed_transit(Delay::default()),
                    self.rate,
                );
                self.delay_requests.want(self.delay_requests.ours().wanted.max(enough));
            }
        }
        self.stalls.handle_input_arrived(last, cause, input_late_until);
        if cause != StallCause::Link && waited <= period * 2 && self.is_own_loop_too_slow() {
            self.stalls.blame_own_game();
        }
        self.schedule.pacer.postpone_to(arrival);
        wait.announced.map(|peer| Event::PeerResumed(peer.into()))
    }

    /// Whether our game runs its ticks later than the delay allows for, as one does that draws the match
    /// more slowly than the lobby. Its input is then late, and the others' stalls come back to it.
    fn is_own_loop_too_slow(&self) -> bool {
        let pacer = &self.schedule.pacer;
        !pacer.is_game_paced() && pacer.lateness() > self.lateness + pacer.period() / 2
    }

    /// Of the peers that the present stall waits for, the one most to blame, and why.
    pub fn waiting_for(&self, now: Time, awaited: Peers) -> Option<(PeerId, StallCause)> {
        let stored_by = self.stalls.wait()?.since - self.allowed_transit(self.delay());
        let cause_of = |peer| {
            self.peer_timings
                .get(peer)
                .map_or(StallCause::Link, |it| it.cause_of_wait(now, stored_by))
        };
        awaited.iter().map(|peer| (peer, cause_of(peer))).min_by_key(|(_, cause)| *cause as u8)
    }

    /// Says once in a stall that a game has kept us waiting for the interrupt timeout.
    #[must_use]
    pub fn announce_slow_game(&mut self, now: Time, awaited: Peers) -> Option<Event> {
        let (peer, cause) = self.waiting_for(now, awaited)?;
        let wait = self.stalls.wait_mut().filter(|wait| wait.announced.is_none())?;
        (cause == StallCause::Game && now - wait.since >= self.interrupt_timeout).then(|| {
            wait.announced = Some(peer);
            Event::WaitingForGame(peer.into())
        })
    }
}

/// Two games that pace themselves can only get within half a frame of each other.
fn phase_allowance(
    delay_requests: &DelayRequests,
    peer: PeerId,
    peer_timing: &PeerTiming,
    period: Micros,
) -> Micros {
    if !(delay_requests.ours().game_paced
        && delay_requests.of(peer).is_some_and(|request| request.game_paced))
    {
        return Micros::ZERO;
    }
    let within_a_frame = Micros(peer_timing.lead.0.rem_euclid(period.0));
    within_a_frame.min(period - within_a_frame)
}
