//! A player's match at work: it joins the match to delay control, and both to the links' log streams.

use super::halt::Halt;
use super::{Base, Push, Step};
use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::api::event::{EndReason, Event};
use crate::api::stats::{PlayerStats, StallCause, Stats};
use crate::common::ids::{Frame, PeerId, Peers, Seat, Seats, SmallId};
use crate::common::units::{Delay, MAX_DELAY_FRAMES, Micros, Speed, TickRate, Time};
use crate::format::replay::{Incident, Opening};
use crate::format::wire::control::Control;
use crate::format::wire::payload::{Chunk, OutOfBand};
use crate::format::wire::record::Order;
use crate::format::wire::roster::{MatchStart, Member, View};
use crate::format::wire::{Malformed, Reader};
use crate::lockstep::delay::{
    DelayControl, DelayRequests, InputNews, LinkTiming, Pacer, Timestamps,
};
use crate::lockstep::input::{Progress, Sampler};
use crate::lockstep::prediction::{Predict, Predictor};
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::{Endpoint, LinkId};
use crate::net::link::{
    Activity, Arrival, Delivery, Feed, LEAST_PACKED_ROOM, Link, Outgoing, Ring,
};
use crate::session::mesh::logs::{Acked, MatchEvent, MatchLogs};

/// Of a sealed peer's log, to each survivor, each time that the timers run.
const BACKFILL_DATAGRAMS: usize = 8;

/// On a working link, reports confirm frames several times in this long.
const DOUBT_AFTER: Micros = Micros::from_ms(500);

#[derive(Clone, Copy)]
enum State {
    Idle,
    Running { newest_input_stored_at: Time },
}

pub struct Gameplay {
    state: State,
    halt: Halt,
    /// Until our input counts: the longest way from a member to us.
    joining: Option<Micros>,
    play: MatchLogs,
    /// If the game predicts.
    predictor: Option<Box<Predictor>>,
    delay: DelayControl,
    /// The first frame that is not known to be agreed, and when that was last not behind our steps
    /// or last moved.
    unagreed: (Frame, Time),
}

impl Gameplay {
    pub fn new(config: &Config) -> Self {
        Self {
            state: State::Idle,
            halt: Halt::None,
            joining: None,
            play: MatchLogs::new(config),
            predictor: (config.prediction_frames > 0).then(|| Box::new(Predictor::new(config))),
            delay: DelayControl::new(config),
            unagreed: (Frame::ZERO, Time::LONG_AGO),
        }
    }

    /// Before the first match: takes on other settings, and keeps what the game has asked for.
    pub fn reconfigure(&mut self, now: Time, config: &Config) {
        let mut before = std::mem::replace(self, Self::new(config));
        self.sampler().copy_masks(before.sampler());
        self.delay_requests_mut().copy_ours(before.delay_requests());
        before.predictor.iter().for_each(|predictor| self.set_window(predictor.window()));
        self.begin_ticking(now);
    }

    pub fn play(&self) -> &MatchLogs {
        &self.play
    }

    pub fn timeline_mut(&mut self) -> &mut Timeline {
        self.play.timeline_mut()
    }

    /// Tells the other peers how complete our input is.
    pub fn report_complete(&self, endpoint: &mut Endpoint) {
        for link in endpoint.feeding_mut(Feed::Inputs) {
            link.report_complete(self.play.first_incomplete().0);
        }
    }

    /// The first frame that is not known to be agreed, given that all hold `acked` bytes of our log.
    pub fn first_unagreed(&mut self, now: Time, acked: u64) -> Frame {
        let frame = self.play.first_unagreed(acked, self.delay.delay_requests.lead());
        let length = Frame(self.play.timeline().length());
        if frame > self.unagreed.0 || frame == length {
            self.unagreed = (frame, now);
        }
        self.unagreed.0.min(length)
    }

    /// Whether there is cause to think that the others will never get what we have stepped.
    pub fn is_in_doubt(&self, now: Time) -> bool {
        self.is_stalled() || now - self.unagreed.1 > DOUBT_AFTER
    }

    pub fn predictor(&self) -> Option<&Predictor> {
        self.predictor.as_deref()
    }

    pub fn predictor_mut(&mut self) -> Option<&mut Predictor> {
        self.predictor.as_deref_mut()
    }

    pub fn set_window(&mut self, frames: u32) {
        self.predictor.iter_mut().for_each(|predictor| predictor.set_window(frames));
        self.delay.set_window(frames);
    }

    /// The peers without whose input the game gets no new frame.
    pub fn awaited(&self) -> Peers {
        self.ahead().map_or_else(|| self.play.awaited(), |predictor| predictor.awaited(&self.play))
    }

    pub fn sampler(&mut self) -> &mut Sampler {
        self.play.sampler()
    }

    pub fn delay_requests(&self) -> &DelayRequests {
        &self.delay.delay_requests
    }

    pub fn delay_requests_mut(&mut self) -> &mut DelayRequests {
        &mut self.delay.delay_requests
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    pub fn is_joining(&self) -> bool {
        self.joining.is_some()
    }

    pub fn is_halted(&self) -> bool {
        self.halt != Halt::None
    }

    /// At the present speed.
    pub fn rate(&self) -> TickRate {
        self.delay.rate()
    }

    pub fn is_stalled(&self) -> bool {
        self.delay.stalls().wait().is_some()
    }

    /// What the links are to do, while a match is on.
    pub fn activity(&self) -> Option<Activity> {
        let activity = if self.is_stalled() { Activity::Stalled } else { Activity::Playing };
        self.is_running().then_some(activity)
    }

    pub fn starts_at(&self) -> Time {
        self.delay.schedule.starts_at()
    }

    /// Ticks fall due from now on.
    pub fn begin_ticking(&mut self, now: Time) {
        self.delay.schedule.pacer.restart(now);
    }

    pub fn take_seats(&mut self, seats: Seats) {
        self.play.take_seats(seats);
    }

    /// In the lobby.
    pub fn add_member(&mut self, now: Time, member: &Member) {
        self.play.reserve(member.id(), member.seats);
        self.delay.add_peer(now, member.id());
    }

    /// Returns how much we hold of its log, if it is in the match that is open.
    pub fn fence(&mut self, now: Time, peer: PeerId, why: EndReason) -> Option<u64> {
        self.delay.blame_dropped(now, peer, why, self.awaited());
        if self.play.is_joiner(peer) {
            self.play.stop_keeping();
        }
        self.delay.remove_peer(peer);
        self.play.fence(peer)
    }

    pub fn cut(&mut self, peer: PeerId, held: bool) {
        self.play.cut(peer, held);
    }

    pub fn release(&mut self, peer: PeerId) {
        self.play.release(peer);
    }

    /// Makes ready for an entrant's log, and keeps ours for it. False if it is too early.
    pub fn admit(&mut self, now: Time, learner: Member, link: LinkId, endpoint: &Endpoint) -> bool {
        let may = self.play.may_admit(learner.seats);
        if may {
            self.play.admit(learner, self.log_acked(endpoint));
            self.delay.delay_requests.handle_first_peer();
            self.delay.start_peer(now, learner.id(), endpoint.link(link).round_trip());
        }
        may
    }

    /// The entrant wants our log from this offset on.
    pub fn handle_follow(
        &mut self,
        peer: PeerId,
        link: LinkId,
        offset: u64,
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        let is_kept =
            self.play.is_joiner(peer) && self.play.kept().is_some_and(|it| it.contains(&offset));
        let opening = self
            .play
            .timeline()
            .opening()
            .filter(|_| is_kept && endpoint.link(link).feed() != Feed::Inputs);
        endpoint.link_mut(link).open_log(
            opening.ok_or(Malformed)?.match_number,
            offset,
            self.play.log().capacity(),
        );
        self.play.stop_keeping();
        self.send_commands_ahead(endpoint);
        Ok(())
    }

    /// Whether our log has no room, for what this entrant has yet to take of it.
    pub fn is_held_back_by(&self, link: LinkId, endpoint: &Endpoint) -> bool {
        let link = endpoint.link(link);
        let is_last = link.feed() == Feed::Inputs && link.feed_acked() == self.log_acked(endpoint);
        self.play.is_log_behind() && (self.play.kept().is_some() || is_last)
    }

    /// The match as it stands, for the entrant's `take_over`, unless that has to wait.
    pub fn hand_over(&self) -> Option<Vec<u8>> {
        let mut state = self.delay.delay().0.to_le_bytes().to_vec();
        self.play.hand_over(&mut state).then_some(state)
    }

    /// Begins to read the members' logs, and to write ours, in a match that is under way.
    pub fn take_over(
        &mut self,
        now: Time,
        (opening, state): (Opening, &[u8]),
        view: &View,
        link_to: &dyn Fn(PeerId) -> Option<LinkId>,
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        let (from, mut user_ids) = (&mut Reader(state), opening.user_ids);
        for Member { seats, user_id, .. } in view.members().filter(|it| it.id() != self.play.me()) {
            seats.iter().for_each(|seat| user_ids[seat.index()] = *user_id);
        }
        let delay = from.delay()?;
        self.play.take_over((Opening { user_ids, ..opening }, view.rules), from)?;
        self.delay.delay_requests.set_offline(false);
        self.delay.set_speed(self.play.timeline().speed());
        self.expect_start(now);
        self.delay.start(now, view.match_number, delay, |_| Micros::ZERO);
        let mut longest = Micros::ZERO;
        for peer in view.members().map(Member::id).filter(|it| *it != self.play.me()) {
            // One that has gone meanwhile ends the join.
            let Some(link) = link_to(peer).map(|link| endpoint.link_mut(link)) else { continue };
            let received = self.play.inbox(peer).ok_or(Malformed)?.received();
            link.open_log(view.match_number, 0, self.play.log().capacity());
            link.acknowledge_log(received);
            link.send_control(now, &Control::Follow(received));
            self.delay.start_peer(now, peer, link.round_trip());
            longest = longest.max(link.round_trip() / 2);
        }
        self.joining = Some(longest);
        self.state = State::Running { newest_input_stored_at: now };
        Ok(())
    }

    /// While we are joining: how far the members have stepped beyond us. Their input reaches
    /// further than that, by what the delay leaves over from its way here.
    pub fn frames_behind(&self) -> u32 {
        self.joining.map_or(0, |one_way| {
            let slack = self
                .delay
                .delay()
                .whole_frames()
                .saturating_sub(self.rate().whole_frames_in(one_way));
            self.play.complete_frames().saturating_sub(slack.max(1))
        })
    }

    /// Whether we keep up with the members, and they all read our log.
    pub fn has_caught_up(&self, endpoint: &Endpoint) -> bool {
        // Each datagram may bring one more frame.
        self.is_joining() && self.frames_behind() <= 1 && self.log_acked(endpoint) > 0
    }

    pub fn order_seat(&mut self, peer: PeerId) {
        self.play.order_seat(peer);
    }

    /// False unless our input counts in a match. The rules must allow the order.
    pub fn order(&mut self, order: Order) -> bool {
        let may = self.is_running() && !self.is_joining();
        if may {
            self.play.order(order);
        }
        may
    }

    pub fn resume(&mut self, now: Time, endpoint: &mut Endpoint) {
        let slowest = endpoint.feeding(Feed::Inputs).map(Link::round_trip).max();
        // The others go on only once they have heard of it.
        self.halt.extend_pause(now + slowest.unwrap_or_default() / 2);
        self.play.resume();
        self.publish(now, endpoint);
    }

    pub fn set_speed(&mut self, speed: Speed) {
        self.delay.set_speed(speed);
    }

    pub fn awaits_state(&self) -> bool {
        self.halt == Halt::ForState
    }

    /// No frame is stepped while our game's state is about to be replaced.
    pub fn await_state(&mut self, now: Time, awaits: bool) {
        if awaits != self.awaits_state() {
            self.halt = if awaits { Halt::ForState } else { Halt::None };
            self.delay.halt(now);
        }
    }

    /// Whether the match stands still on purpose. It tells of a pause that begins or ends.
    fn poll_halt(&mut self, now: Time, base: &mut Base) -> bool {
        let (before, paused_by) = (self.halt, self.play.paused_by());
        if before == Halt::None && paused_by.is_none() {
            return false;
        }
        self.halt = before.after(now, paused_by.is_some());
        match (before, self.halt, paused_by) {
            (Halt::None, _, Some(peer)) => {
                self.delay.halt(now);
                self.play.reach_pause(peer);
                base.report(Incident::Paused(peer), self.play.next());
            }
            (_, Halt::None, _) => {
                self.delay.halt(now);
                base.events.push(Event::MatchResumed);
            }
            _ => {}
        }
        self.is_halted()
    }

    /// In the lobby: wishes for the delay that these links need.
    pub fn measure<'a>(&mut self, now: Time, links: impl Iterator<Item = &'a Link>) {
        self.delay.measure(links.map(|link| LinkTiming {
            usual_worst_round_trip: link.usual_worst_round_trip(),
            repair_time: link.repair_time(now),
        }));
    }

    /// On the leader: chooses when the next match starts, and returns its delay.
    pub fn propose_start<'a>(&mut self, now: Time, links: impl Iterator<Item = &'a Link>) -> Delay {
        let slowest = links.map(Link::usual_worst_round_trip).max();
        self.expect_start(self.delay.schedule.propose_start(now, slowest));
        self.delay.delay()
    }

    pub fn expect_start(&mut self, at: Time) {
        self.delay.schedule.expect_start(at);
    }

    /// Starts the view's match. A member with no link has gone while the start was on its way.
    pub fn start(
        &mut self,
        now: Time,
        (view, match_start): (&View, MatchStart),
        link_to: impl Fn(PeerId) -> Option<LinkId>,
        base: &mut Base,
    ) {
        let (match_number, delay) = (view.match_number, match_start.delay);
        let mut opening = Opening {
            match_number,
            seed: match_start.seed,
            seated: view.seats(),
            user_ids: [0; _],
        };
        for member in view.members() {
            member.seats.iter().for_each(|seat| opening.user_ids[seat.index()] = member.user_id);
        }
        let others: Peers =
            view.members().map(Member::id).filter(|it| *it != self.play.me()).collect();
        self.play.start((opening, view.rules), others, delay.whole_frames());
        self.predictor.iter_mut().for_each(|predictor| predictor.start(Frame::ZERO));
        self.unagreed = (Frame::ZERO, now);
        for peer in others.iter() {
            match link_to(peer).map(|link| base.endpoint.link_mut(link)) {
                Some(link) => link.open_log(match_number, 0, self.play.log().capacity()),
                None => _ = self.play.fence(peer),
            }
        }
        let round_trip =
            |peer| link_to(peer).map_or(Micros::ZERO, |it| base.endpoint.link(it).round_trip());
        self.delay.delay_requests.set_offline(others.is_empty());
        self.delay.start(now, match_number, delay, round_trip);
        self.state = State::Running { newest_input_stored_at: now };
        base.events.push(Event::MatchStarted(delay.whole_frames()));
        base.open_match(opening);
    }

    /// No more frames are stepped, though the logs still flow.
    pub fn stop(&mut self, now: Time) {
        self.delay.end_wait(now, self.awaited());
        (self.state, self.halt, self.joining) = (State::Idle, Halt::None, None);
        self.delay.finish();
    }

    /// Whether every peer that plays on holds all that we have to add to the match.
    pub fn is_delivered(&self, endpoint: &Endpoint) -> bool {
        !self.play.is_log_behind() && self.log_acked(endpoint) == self.play.log().len()
    }

    pub fn close(&mut self, endpoint: &mut Endpoint) {
        self.play.close();
        endpoint.feeding_mut(Feed::Inputs).for_each(Link::stop_feed);
    }

    pub fn poll_news(&mut self) -> Option<MatchEvent> {
        self.play.poll_news()
    }

    /// Whether frames can be stepped at `now`.
    pub fn poll_playing(&mut self, now: Time) -> bool {
        self.delay.schedule.begin_if_due(now) && self.is_running()
    }

    /// `None` unless it is playing.
    pub fn push(&mut self, now: Time, seat: Seat, input: &[u8], base: &mut Base) -> Option<Push> {
        self.play.note_push(seat);
        if !self.poll_playing(now) {
            return None;
        } else if self.is_joining() || self.poll_halt(now, base) {
            return Some(Push::Ignored);
        }
        let (delay, progress) = (self.delay.delay(), self.progress());
        if !self.play.watch(seat, input) || now < self.delay.schedule.input_due(delay, progress) {
            return Some(Push::Ignored);
        } else if progress.frontier > progress.next + MAX_DELAY_FRAMES {
            // Shown frames have been taken back.
            self.play.skip_sample();
            return Some(Push::Ignored);
        }
        if self.play.stage(seat, input) {
            let placement = self.delay.schedule.place_input(now, delay, progress);
            let excess = self.play.commit(now, placement.target, placement.is_last);
            self.delay.schedule.handle_stored(now, delay, excess);
            self.publish(now, &mut base.endpoint);
        }
        Some(Push::Stored)
    }

    pub fn note_seatless_push(&mut self) {
        self.play.note_seatless_push();
    }

    /// While it is playing. A stall is only reported: `begin_stall` counts it.
    pub fn step(&mut self, now: Time, base: &mut Base) -> Result<Step, Error> {
        if self.poll_halt(now, base) {
            self.idle(now, false);
            return Ok(Step::NotReady);
        } else if self.is_joining() {
            return Ok(self.step_as_joiner(now, base));
        } else if !self.is_tick_ready(now)? {
            return Ok(Step::NotReady);
        } else if !self.play.awaited().is_empty() {
            return Ok(Step::Stalled);
        }
        self.delay.handle_step(now);
        self.play.end_tick();
        Ok(self.take_frame(base))
    }

    /// In place of a step, while it is playing and not joining.
    pub fn predict(&mut self, now: Time, base: &mut Base) -> Result<Predict, Error> {
        self.predictor()
            .expect("only a game that has asked for it predicts")
            .check_stepped(&self.play)?;
        let horizon =
            if self.poll_halt(now, base) { self.play.next() } else { self.play.horizon() };
        if self.progress().next >= horizon {
            return Ok(self.wait_at(now, horizon));
        } else if !self.is_tick_ready(now)? {
            return Ok(Predict::NotReady);
        }
        let predictor = self.predictor.as_mut().expect("it was there a moment ago");
        Ok(if !predictor.is_full(&self.play) {
            if self.delay.poll_skip(now) {
                return Ok(Predict::NotReady);
            }
            self.delay.handle_step(now);
            self.play.end_tick();
            Predict::Frame(predictor.advance(&mut self.play))
        } else if predictor.is_outdated(&self.play) {
            // The window has just been made smaller.
            Predict::Halted(predictor.halt(&mut self.play, horizon))
        } else if predictor.awaited(&self.play).is_empty() {
            Predict::NotReady
        } else {
            Predict::Stalled
        })
    }

    /// Once the match or the session is over: takes back what was shown and never stepped, if anything.
    pub fn conclude_predictor(&mut self) -> Option<Predict> {
        let next = self.play.next();
        self.predictor().filter(|predictor| predictor.unshown() > next && !self.is_running())?;
        Some(self.halt_predictor(next))
    }

    /// A prediction when all that may be shown has been.
    fn wait_at(&mut self, now: Time, horizon: Frame) -> Predict {
        self.idle(now, false);
        let predictor =
            self.predictor.as_mut().expect("only a game that has asked for it predicts");
        predictor.reach_horizon(now);
        if predictor.is_held_up(now, self.delay.schedule.pacer.period(), &self.play) {
            return Predict::Stalled;
        }
        self.delay.handle_extra_step(now);
        self.halt_predictor(horizon)
    }

    fn halt_predictor(&mut self, horizon: Frame) -> Predict {
        let predictor =
            self.predictor.as_mut().expect("only a game that has asked for it predicts");
        Predict::Halted(predictor.halt(&mut self.play, horizon))
    }

    /// The next frame that the last prediction has shown to be sure.
    pub fn step_sure(&mut self, base: &mut Base) -> Step {
        let is_sure =
            self.is_running() && self.ahead().is_some_and(|it| it.is_sure(self.play.next()));
        if is_sure { self.take_frame(base) } else { Step::NotReady }
    }

    /// Whether a tick is due, and has its input.
    fn is_tick_ready(&mut self, now: Time) -> Result<bool, Error> {
        if now < self.delay.schedule.pacer.allowed() {
            return Ok(false);
        } else if self.play.progress().sampled {
            return Ok(true);
        }
        // The push may have come a moment too early to be taken, and the game has to make it again.
        self.play
            .forget_pushes()
            .map_or(Ok(false), |unpushed| Err(Error(Cause::MissingInput(unpushed.into()))))
    }

    /// The forecast, if the game shows frames ahead of its steps. A joiner does not.
    fn ahead(&self) -> Option<&Predictor> {
        self.predictor().filter(|_| !self.is_joining())
    }

    /// With the next frame that the game shows, which is what its input and its pace go by.
    fn progress(&self) -> Progress {
        let progress = self.play.progress();
        self.ahead()
            .map_or(progress, |predictor| Progress { next: predictor.unshown(), ..progress })
    }

    /// The frame that a stall waits for.
    fn needed(&self) -> Frame {
        self.ahead().and_then(Predictor::needed).unwrap_or(self.play.next())
    }

    /// Our seats give zeros, and we take extra steps, until the order that fills them has come.
    fn step_as_joiner(&mut self, now: Time, base: &mut Base) -> Step {
        let is_due = now >= self.delay.schedule.pacer.allowed();
        if !is_due && self.frames_behind() == 0 {
            return Step::NotReady;
        }
        self.play.store_blanks(self.play.next() + self.delay.delay().whole_frames());
        self.publish(now, &mut base.endpoint);
        if !self.play.awaited().is_empty() {
            return Step::Stalled;
        }
        if is_due {
            self.delay.handle_step(now)
        } else {
            self.delay.handle_extra_step(now)
        }
        self.play.end_tick();
        let step = self.take_frame(base);
        self.predictor.iter_mut().for_each(|predictor| predictor.start(self.play.next()));
        // Only here, so that a game which has just been told that it is behind need not push.
        self.joining.take_if(|_| !self.play.is_joining());
        step
    }

    fn take_frame(&mut self, base: &mut Base) -> Step {
        let frame = self.play.step();
        base.events.push_any(base.record.write_frame(self.play.timeline(), self.play.commands()));
        Step::Frame(frame.0)
    }

    /// False if it had begun already.
    pub fn begin_stall(&mut self, now: Time, is_interrupted: impl Fn(PeerId) -> bool) -> bool {
        let is_new = self.delay.stalls().is_flowing();
        if is_new {
            self.delay.begin_stall(now, self.awaited().iter().any(is_interrupted));
        }
        is_new
    }

    /// A step while it is not playing.
    pub fn idle(&mut self, now: Time, measuring: bool) {
        self.play.idle();
        self.delay.schedule.idle_tick(now, measuring);
    }

    /// False if there is no room.
    pub fn queue_command(&mut self, seat: Seat, command: &[u8], endpoint: &mut Endpoint) -> bool {
        let queued = self.play.queue_command(seat, command);
        self.send_commands_ahead(endpoint);
        queued
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(
        &mut self,
        now: Time,
        frame: Frame,
        checksum: u32,
        base: &mut Base,
    ) -> bool {
        let is_first = self.play.add_checksum(frame, checksum, self.log_acked(&base.endpoint));
        if is_first {
            base.events.push_any(base.record.write_checksum(checksum));
            // It can ride along with the next input, if one comes.
            let soon = now + self.delay.schedule.pacer.period() * 2 + Micros::from_ms(10);
            base.endpoint.feeding_mut(Feed::Inputs).for_each(|link| link.send_by(soon));
        }
        is_first
    }

    pub fn finish(
        &mut self,
        now: Time,
        last_frame: Frame,
        endpoint: &mut Endpoint,
    ) -> Result<(), Error> {
        let timeline = self.play.timeline();
        // Nobody can step the frame that our next input is for.
        let is_coming = last_frame == Frame(crate::COMING_FRAME);
        let last_frame = if is_coming { self.play.progress().frontier } else { last_frame };
        if timeline.opening().is_none() {
            return Err(Error::state("there is no match to finish; wait for one to start"));
        } else if !self.is_running() || self.is_joining() || last_frame >= timeline.last_frame() {
            return Ok(());
        } else if last_frame + 1 < timeline.gate.next() {
            return Err(Error::argument(
                "that frame is past; name the one just stepped, or a later one",
            ));
        }
        self.play.finish(last_frame);
        self.publish(now, endpoint);
        Ok(())
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        self.delay.schedule.begin_if_due(now);
        self.delay.schedule.pacer.look(now)
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        if !self.poll_playing(now) || self.is_halted() || self.is_joining() {
            return self.time_until_tick(now);
        }
        self.delay.schedule.time_until_input(now, self.delay.delay(), self.progress())
    }

    pub fn pacer(&self) -> &Pacer {
        &self.delay.schedule.pacer
    }

    /// Whether a step could only stall.
    pub fn is_blocked(&mut self, now: Time) -> bool {
        self.poll_playing(now)
            && !self.is_halted()
            && self.play.progress().sampled
            && !self.awaited().is_empty()
            && self
                .ahead()
                .is_none_or(|it| it.unshown() < self.play.horizon() && !it.is_outdated(&self.play))
    }

    /// When the game next has something to do, unless it is blocked. A game that paces itself has
    /// that at once if there `is_news`.
    pub fn game_deadline(&mut self, now: Time, is_news: bool) -> Time {
        if self.frames_behind() > 0 {
            now
        } else if !self.delay.schedule.pacer.is_game_paced() {
            now + self.time_until_input(now).min(self.time_until_tick(now))
        } else if self.poll_playing(now) || is_news {
            self.halt.ends_at(self.play.paused_by().is_some()).max(now)
        } else {
            self.delay.schedule.pending_start().unwrap_or(Time::NEVER)
        }
    }

    /// Takes in what a live member's payload adds to the match.
    pub fn handle_delivery(
        &mut self,
        arrival: Arrival,
        (peer, link): (PeerId, LinkId),
        delivery: &Delivery<'_>,
        base: &mut Base,
    ) -> Result<(), Malformed> {
        // An entrant's datagrams are nothing to the match until it is admitted.
        if !self.delay.knows(peer) {
            return Ok(());
        }
        let times =
            Timestamps { arrival, departure: delivery.departure, lost_since: delivery.lost_since };
        self.delay.handle_datagram(peer, &times, delivery.stalled);
        if let Some((number, chunk)) =
            delivery.stream.filter(|(number, _)| self.play.is_open(*number))
        {
            let ack = self.play.handle_command_bytes(peer, number, chunk)?;
            base.endpoint.link_mut(link).bulk_mut().acknowledge_stream(ack);
        }
        // The same datagram may have closed the match that its chunk is of, or begun another.
        if !self.play.is_open(delivery.log_number) {
            return Ok(());
        }
        // Its ack may have made room.
        if self.play.is_log_behind() {
            self.publish(arrival.now, &mut base.endpoint);
        }
        if let Some(report) = delivery.report {
            self.play.handle_complete(peer, Frame(report.complete));
            self.delay.handle_position(
                peer,
                report.position,
                times.departure,
                self.progress().next,
            );
        }
        if let Some(log) = delivery.log {
            let intake = self.play.handle_chunk(peer, log.chunk)?;
            let transit = self.delay.handle_input(
                peer,
                &times,
                InputNews { intake, age: log.age, next: self.progress().next },
            );
            let link = base.endpoint.link_mut(link);
            link.acknowledge_log(intake.received);
            if self.is_relieved() {
                let (timing, next) = (transit.map(|it| (it, link.round_trip())), self.needed());
                base.events.push_any(self.delay.end_stall(
                    (arrival.now, arrival.at),
                    next,
                    peer,
                    timing,
                ));
            }
        }
        Ok(())
    }

    /// Takes in part of a sealed member's log from a survivor, and returns how much we now hold.
    pub fn handle_backfill(&mut self, peer: PeerId, chunk: Chunk<'_>) -> Result<u64, Malformed> {
        self.play.handle_chunk(peer, chunk).map(|intake| intake.received)
    }

    /// Ends a stall that a salvage or a cut of this peer's log may have relieved.
    #[must_use]
    pub fn end_stall_if_relieved(&mut self, now: Time, peer: PeerId) -> Option<Event> {
        let next = self.is_relieved().then(|| self.needed())?;
        self.delay.end_stall((now, now), next, peer, None)
    }

    /// Sends a survivor what it lacks of a sealed member's log, of which it holds `held` bytes.
    pub fn backfill(
        &self,
        now: Time,
        (to, epoch): (LinkId, u32),
        (peer, held): (PeerId, u64),
        endpoint: &mut Endpoint,
    ) {
        let Some(inbox) = self.play.inbox(peer) else {
            return;
        };
        let (log, mut offset, mut packed) = (inbox.ring(), held, [0; LEAST_PACKED_ROOM]);
        for _ in 0..BACKFILL_DATAGRAMS {
            // A survivor that claims to lack more than the window is lying, and gets nothing.
            if offset < log.len() && log.len() - offset <= log.capacity() as u64 {
                let (chunk, reached) = log.chunk(offset..log.len(), &mut packed);
                endpoint.send_out_of_band(now, to, &OutOfBand::Backfill { peer, epoch, chunk });
                offset = reached;
            }
        }
    }

    /// `interrupted` says that a link has just been reported as such.
    #[must_use]
    pub fn run_timers(&mut self, now: Time, interrupted: bool) -> Option<Event> {
        if interrupted {
            self.delay.handle_interruption();
        }
        self.is_running().then(|| self.delay.adapt(now))?;
        self.delay.announce_slow_game(now, self.awaited()).or_else(|| {
            self.delay.schedule.poll_stuck(now).map(|delay| Event::DelayStuck(delay.whole_frames()))
        })
    }

    pub fn stalled_since(&self) -> Option<Time> {
        self.delay.stalls().wait().map(|wait| wait.since)
    }

    /// The peer that a stall has waited for since `limit` ago, and why.
    pub fn waited_for(&self, now: Time, limit: Micros) -> Option<(PeerId, StallCause)> {
        self.delay.stalls().wait().filter(|wait| now - wait.since >= limit)?;
        self.delay.waiting_for(now, self.awaited())
    }

    /// Gives `send` what the links are to send of the match, and of this history.
    pub fn offer<R>(
        &self,
        now: Time,
        history: Option<&Ring>,
        send: impl FnOnce(&Outgoing<'_>) -> R,
    ) -> R {
        send(&Outgoing {
            inputs: Some(self.play.log()),
            commands: Some(self.play.command_bytes().0),
            history,
            newest_input_stored_at: match self.state {
                State::Running { newest_input_stored_at } => newest_input_stored_at,
                State::Idle => now,
            },
            stalled: self.delay.stalls().excuses_input(now)
                || self.is_halted()
                || self.is_joining(),
            position: &|| self.delay.schedule.position(now, self.progress().next),
        })
    }

    /// The delay that the player has. It comes down later than the agreed one.
    fn delay_in_force(&self) -> Delay {
        let stored_with = self.delay.schedule.delay_in_force().filter(|_| self.is_running());
        self.delay.delay().max(stored_with.unwrap_or_default())
    }

    /// The next change of the delay, or refusal of our wish, that the game has not been told of.
    pub fn poll_delay_event(&mut self) -> Option<Event> {
        let in_force = self.delay_in_force();
        self.delay.delay_requests.poll_event(in_force)
    }

    /// Fills in the delay and the stalls.
    pub fn describe(&self, now: Time, stats: &mut Stats) {
        let delay = self.delay_in_force();
        stats.peers_without_checksums = self.play.peers_without_checksums().bits().into();
        let stalls = self.delay.stalls().total(now);
        stats.delay_frames = delay.whole_frames();
        stats.delay = self.rate().span(delay).into();
        stats.paused_by = self.play.paused_by().filter(|_| self.is_running()).map(Into::into);
        stats.prediction_frames = self.predictor().map_or(0, Predictor::window);
        stats.unsure_frames = self.predictor().map_or(0, Predictor::unsure_frames);
        stats.redone_frames = self.predictor().map_or(0, Predictor::redone_frames);
        stats.stalls = stalls.count;
        stats.stalled = stalls.time.into();
        stats.waiting_for =
            self.waited_for(now, Micros::ZERO).map(|(peer, why)| (peer.into(), why));
    }

    /// Another player has this id than the one who had it before.
    pub fn reset_blame(&mut self, peer: PeerId) {
        self.delay.reset_blame(peer);
    }

    pub fn describe_peer(&self, now: Time, peer: PeerId, stats: &mut PlayerStats) {
        let blame = self.delay.blame(now, peer, self.awaited());
        stats.slack_us = self.delay.slack(peer).0;
        stats.link_stalls = blame.link.count;
        stats.link_stalled = blame.link.time.into();
        stats.game_stalls = blame.game.count;
        stats.game_stalled = blame.game.time.into();
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw_log(&mut self, bytes: &[u8], endpoint: &Endpoint) -> bool {
        self.is_running() && self.play.write_raw(bytes, self.log_acked(endpoint))
    }

    fn is_relieved(&self) -> bool {
        self.is_stalled() && self.awaited().is_empty()
    }

    /// Puts what is new into our log, and on its way.
    fn publish(&mut self, now: Time, endpoint: &mut Endpoint) {
        let mut acked = Acked { log: self.play.log().len(), commands: u64::MAX };
        for link in endpoint.feeding(Feed::Inputs) {
            acked.log = acked.log.min(link.feed_acked());
            acked.commands = acked.commands.min(link.bulk().stream_acked());
        }
        if self.play.write_log(acked) {
            if let State::Running { newest_input_stored_at } = &mut self.state {
                *newest_input_stored_at = now;
            }
            endpoint.handle_new_input(now);
        }
    }

    fn send_commands_ahead(&self, endpoint: &mut Endpoint) {
        let (_, ahead) = self.play.command_bytes();
        if !ahead.is_empty() {
            endpoint
                .feeding_mut(Feed::Inputs)
                .for_each(|link| link.bulk_mut().offer_stream(ahead.clone()));
        }
    }

    /// The length of our log that every peer that may play on is known to hold.
    fn log_acked(&self, endpoint: &Endpoint) -> u64 {
        endpoint.feeding(Feed::Inputs).map(Link::feed_acked).fold(self.play.log().len(), u64::min)
    }
}
