//! Runs a player's match. It joins the logs to delay control and prediction, and knows nothing of
//! links: the role gives it their measurements and sends what it has written.

mod joining;
mod pause_state;
mod prediction;
mod receiving;
#[cfg(test)]
mod tests;
mod ticks;

pub use ticks::PauseChange;

use crate::Config;
use crate::api::error::Error;
use crate::api::event::Event;
use crate::api::stats::{PlayerStats, Stats};
use crate::common::ids::{Frame, PeerId, Peers, Seat, Seats, SmallId};
use crate::common::units::{Delay, MAX_LEAD_FRAMES, Micros, TickRate, Time};
use crate::format::replay::Opening;
use crate::format::wire::record::FrameOrder;
use crate::format::wire::roster::{MatchStart, Member, View};
use crate::lockstep::delay::{DelayControl, DelayRequests, LinkTiming};
use crate::lockstep::input::Sampler;
use crate::lockstep::prediction::Predictor;
use crate::lockstep::timeline::{last_frame_is_past, no_match_to_finish};
use crate::net::link::{Outgoing, Ring};
use crate::session::mesh::logs::{Acked, MatchEvent, MatchLogs};
use crate::session::mesh::roster::{Roster, RosterChange};
use pause_state::PauseState;

/// On a working link, reports confirm frames several times in this long.
const DOUBT_AFTER: Micros = Micros::from_ms(500);

#[derive(Clone, Copy)]
enum RunState {
    Idle,
    Running { newest_input_stored_at: Time },
}

pub struct MatchRunner {
    state: RunState,
    halt: PauseState,
    /// Until our input counts in a match that we have joined: the longest one-way time to us.
    joining: Option<Micros>,
    logs: MatchLogs,
    /// If the game predicts.
    predictor: Option<Box<Predictor>>,
    delay: DelayControl,
    /// The first frame that is not known to be agreed, and when that last moved or was our next.
    first_unagreed: (Frame, Time),
}

impl MatchRunner {
    pub fn new(config: &Config) -> Self {
        Self {
            state: RunState::Idle,
            halt: PauseState::None,
            joining: None,
            logs: MatchLogs::new(config),
            predictor: (config.prediction_frames > 0).then(|| Box::new(Predictor::new(config))),
            delay: DelayControl::new(config),
            first_unagreed: (Frame::ZERO, Time::LONG_AGO),
        }
    }

    /// Before the first match: takes on other settings, and keeps what the game has asked for.
    pub fn reconfigure(&mut self, now: Time, config: &Config) {
        let mut before = std::mem::replace(self, Self::new(config));
        self.sampler().copy_masks(before.sampler());
        self.delay.delay_requests.copy_ours(before.delay_requests());
        if let Some(predictor) = before.predictor {
            self.set_prediction_window(predictor.window());
        }
        self.start_ticking(now);
    }

    pub fn logs(&self) -> &MatchLogs {
        &self.logs
    }

    pub fn sampler(&mut self) -> &mut Sampler {
        self.logs.sampler()
    }

    pub fn delay_requests(&self) -> &DelayRequests {
        &self.delay.delay_requests
    }

    pub fn delay_requests_mut(&mut self) -> &mut DelayRequests {
        &mut self.delay.delay_requests
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, RunState::Running { .. })
    }

    /// At the present speed.
    pub fn rate(&self) -> TickRate {
        self.delay.rate()
    }

    pub fn starts_at(&self) -> Time {
        self.delay.schedule.starts_at()
    }

    pub fn take_seats(&mut self, seats: Seats) {
        self.logs.take_seats(seats);
    }

    /// Between matches: asks for the delay that these links need.
    pub fn measure(&mut self, links: impl Iterator<Item = LinkTiming>) {
        self.delay.measure(links);
    }

    /// On the leader: chooses when the next match starts, and returns its delay.
    pub fn propose_start(&mut self, now: Time, slowest_round_trip: Option<Micros>) -> Delay {
        self.expect_start(self.delay.schedule.propose_start(now, slowest_round_trip));
        self.delay.delay()
    }

    pub fn expect_start(&mut self, at: Time) {
        self.delay.schedule.expect_start(at);
    }

    /// Starts the view's match. A member with no round trip has gone while the start was on its way.
    pub fn start(
        &mut self,
        now: Time,
        view: &View,
        MatchStart { seed, delay }: MatchStart,
        round_trip: impl Fn(PeerId) -> Option<Micros>,
    ) -> Opening {
        let match_number = view.match_number;
        let mut opening = Opening { match_number, seed, seated: view.seats(), user_ids: [0; _] };
        set_user_ids(&mut opening, view.members());
        let others: Peers =
            view.members().map(Member::id).filter(|it| *it != self.logs.me()).collect();
        self.logs.start((opening, view.rules), others, delay.whole_frames());
        if let Some(predictor) = &mut self.predictor {
            predictor.start(Frame::ZERO);
        }
        self.first_unagreed = (Frame::ZERO, now);
        for gone in others.iter().filter(|peer| round_trip(*peer).is_none()) {
            self.logs.fence(gone);
        }
        self.delay.delay_requests.set_offline(others.is_empty());
        self.delay.start(now, match_number, delay, |peer| round_trip(peer).unwrap_or_default());
        self.state = RunState::Running { newest_input_stored_at: now };
        opening
    }

    /// No more frames are stepped, though the logs still flow.
    pub fn stop(&mut self, now: Time) {
        self.delay.end_wait(now, self.awaited());
        self.state = RunState::Idle;
        self.halt = PauseState::None;
        self.joining = None;
        self.delay.finish();
    }

    /// The session is over, and only the frames before `end` count.
    pub fn truncate(&mut self, end: Frame) {
        self.logs.timeline_mut().truncate(end);
    }

    /// Follows a change of the roster. For a fenced member of the match, returns how much of its log
    /// we hold.
    pub fn handle_change(
        &mut self,
        now: Time,
        change: RosterChange,
        roster: &Roster,
    ) -> Option<u64> {
        match change {
            RosterChange::Joined(member) => {
                if roster.view().entry(member.id()).is_none_or(|entry| entry.former == 0) {
                    self.delay.reset_blame(member.id());
                }
                // A learner is admitted later.
                if !roster.in_match() {
                    self.logs.reserve(member.id(), member.seats);
                    self.delay.add_peer(now, member.id());
                }
            }
            RosterChange::Fenced(peer, why) => {
                self.delay.blame_dropped(now, peer, why, self.awaited());
                if self.logs.is_joiner(peer) {
                    self.logs.stop_keeping();
                }
                self.delay.remove_peer(peer);
                return self.logs.fence(peer).filter(|_| roster.in_match());
            }
            RosterChange::Cut(peer, _) => self.logs.cut(peer, roster.is_held(peer)),
            RosterChange::Released(peer) => self.logs.release(peer),
            RosterChange::Promoted(peer) => self.logs.order_seat(peer),
            RosterChange::Closed => self.logs.close(),
            _ => {}
        }
        None
    }

    pub fn poll_event(&mut self) -> Option<MatchEvent> {
        let event = self.logs.poll_event()?;
        if let MatchEvent::Speed(speed, _) = event {
            self.delay.set_speed(speed);
        }
        Some(event)
    }

    /// Whether our input, and with it our commands and orders, counts in a match.
    pub fn is_seated(&self) -> bool {
        self.is_running() && !self.is_joining()
    }

    /// We must be seated, and the rules must allow the order.
    pub fn order(&mut self, order: FrameOrder) {
        assert!(self.is_seated(), "only a seated player gives orders");
        self.logs.order(order);
    }

    /// False if there is no room.
    pub fn queue_command(&mut self, seat: Seat, command: &[u8]) -> bool {
        self.logs.queue_command(seat, command)
    }

    /// False if the frame, which was just stepped, has one already. All hold `acked` bytes of our log.
    pub fn add_checksum(&mut self, frame: Frame, checksum: u32, acked: u64) -> bool {
        self.logs.add_checksum(frame, checksum, acked)
    }

    /// Our game names the last frame.
    pub fn finish(&mut self, last_frame: Frame) -> Result<(), Error> {
        let timeline = self.logs.timeline();
        // Nobody can step the frame that our next input is for.
        let is_coming = last_frame == Frame(crate::COMING_FRAME);
        let last_frame = if is_coming { self.logs.progress().frontier } else { last_frame };
        if timeline.opening().is_none() {
            return Err(no_match_to_finish());
        } else if !self.is_seated() || last_frame >= timeline.last_frame() {
            return Ok(());
        } else if last_frame + 1 < timeline.gate.next() {
            return Err(last_frame_is_past());
        }
        self.logs.finish(last_frame);
        Ok(())
    }

    /// Adds what is new to our log, as far as the acknowledgements make room. True if it has grown.
    pub fn write_log(&mut self, now: Time, acked: Acked) -> bool {
        let has_grown = self.logs.write_log(acked);
        if has_grown && let RunState::Running { newest_input_stored_at } = &mut self.state {
            *newest_input_stored_at = now;
        }
        has_grown
    }

    /// The first frame that is not known to be agreed, given that all hold `acked` bytes of our log.
    pub fn first_unagreed(&mut self, now: Time, acked: u64) -> Frame {
        let frame = self.logs.first_unagreed(acked, self.delay.delay_requests.lead());
        let length = Frame(self.logs.timeline().length());
        if frame > self.first_unagreed.0 || frame == length {
            self.first_unagreed = (frame, now);
        }
        self.first_unagreed.0.min(length)
    }

    /// As `first_unagreed`, while the peers that were cut may still be the ones that play on. They had
    /// stepped to within a lead of their last input.
    pub fn agreed_before_cut(&self) -> Frame {
        let length = Frame(self.logs.timeline().length());
        self.first_unagreed.0.max(length.back(MAX_LEAD_FRAMES + 2)).min(length)
    }

    /// Whether there is cause to think that the others will never get what we have stepped.
    pub fn is_in_doubt(&self, now: Time) -> bool {
        self.is_stalled() || now - self.first_unagreed.1 > DOUBT_AFTER
    }

    /// Gives `send` what the links are to send of the match, and of this history.
    pub fn with_outgoing<R>(
        &self,
        now: Time,
        history: Option<&Ring>,
        send: impl FnOnce(&Outgoing<'_>) -> R,
    ) -> R {
        send(&Outgoing {
            inputs: Some(self.logs.log()),
            commands: Some(self.logs.command_bytes().0),
            history,
            newest_input_stored_at: match self.state {
                RunState::Running { newest_input_stored_at } => newest_input_stored_at,
                RunState::Idle => now,
            },
            stalled: self.delay.stalls().explains_late_input(now)
                || self.is_halted()
                || self.is_joining(),
            position: &|| self.delay.schedule.position(now, self.progress().next),
        })
    }

    /// The delay that the player has. After a decrease it lags behind the agreed one.
    fn delay_in_force(&self) -> Delay {
        let stored_with = self.delay.schedule.delay_in_force().filter(|_| self.is_running());
        self.delay.delay().max(stored_with.unwrap_or_default())
    }

    /// The next change of the delay, or refusal of our request, that the game has not been told of.
    pub fn poll_delay_event(&mut self) -> Option<Event> {
        let in_force = self.delay_in_force();
        self.delay.delay_requests.poll_event(in_force)
    }

    /// Fills in the delay, the stalls and the prediction.
    pub fn describe(&self, now: Time, stats: &mut Stats) {
        let delay = self.delay_in_force();
        stats.delay_frames = delay.whole_frames();
        stats.delay = self.rate().span(delay).into();
        stats.peers_without_checksums = self.logs.peers_without_checksums().bits();
        stats.paused_by = self.logs.paused_by().filter(|_| self.is_running()).map(Into::into);
        if let Some(predictor) = &self.predictor {
            predictor.describe(stats);
        }
        let stalls = self.delay.stalls().total(now);
        stats.stalls = stalls.count;
        stats.stalled = stalls.time.into();
        stats.waiting_for =
            self.waited_for(now, Micros::ZERO).map(|(peer, why)| (peer.into(), why));
    }

    pub fn describe_own_game(&self, stats: &mut PlayerStats) {
        let stalls = self.delay.stalls().own();
        stats.game_stalls = stalls.count;
        stats.game_stalled = stalls.time.into();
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
    pub fn write_raw_log(&mut self, bytes: &[u8], acked: u64) -> bool {
        self.is_running() && self.logs.write_raw(bytes, acked)
    }
}

fn set_user_ids<'a>(opening: &mut Opening, members: impl Iterator<Item = &'a Member>) {
    for member in members {
        for seat in member.seats.iter() {
            opening.user_ids[seat.index()] = member.user_id;
        }
    }
}
