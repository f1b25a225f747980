//! The game at this machine, in a match that has a hub. It steps the hub's history, and writes a log of
//! its own input. A guest's link carries those two streams, and the hub copies them for its own game.

mod frames;
mod prediction;
mod preview;
mod ticks;

pub use frames::HubFrames;

use crate::api::config::Config;
use crate::api::error::Error;
use crate::api::event::Event;
use crate::api::stats::Stats;
use crate::common::ids::{Frame, PeerId, Seat, Seats};
use crate::common::units::{Micros, Time};
use crate::format::blob::Blob;
use crate::format::replay::Incident;
use crate::lockstep::delay::{DelayRequests, Playout};
use crate::lockstep::history::Closing;
use crate::lockstep::input::{Sampler, TickInput};
use crate::lockstep::prediction::Predictor;
use crate::lockstep::sequencer::InputLog;
use crate::lockstep::timeline::{Timeline, last_frame_is_past, no_match_to_finish};
use crate::session::Sent;
use crate::session::output::MatchOutput;
use crate::session::stream::StreamEvent;

/// A game that has stopped stepping is told of the finish after this long, without a step.
const FINISH_NOTICE_AFTER: Micros = Micros::from_ms(100);
/// How long we stay at a last frame that our game has named. By then the hub has taken it, or will not.
const FINISH_TIMEOUT: Micros = Micros::from_ms(3000);
/// A joiner's input counts once it is this close to the present. It makes up the rest as after a stall.
const CAUGHT_UP: Micros = Micros::from_ms(100);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    BetweenMatches,
    /// It steps what has been played without it, as fast as it likes.
    CatchingUp,
    /// It does not know yet when its first tick is due.
    Starting,
    Playing,
    /// The match is over, but the game may still be reading its last frame.
    LastFrame,
}

/// What a hub's own game is told when a match of this many frames is over.
pub fn end_of_match(frames: u32, broke_off: bool) -> Event {
    if broke_off { Event::MatchAbandoned(frames) } else { Event::MatchFinished(frames) }
}

pub struct LocalGame {
    pub frames: HubFrames,
    pub log: InputLog,
    pub playout: Playout,
    pub sampler: Sampler,
    pub predictor: Option<Box<Predictor>>,
    pub tick: TickInput,
    stage: Stage,
    /// False for the hub's own game, whose events and record come from the sequencer.
    is_guest: bool,
    /// The match that our stream begins in, and the last whose frames our log has had samples for.
    joins: u32,
    entered: u32,
    done_with: u32,
    /// The last tick found no frame, for a stall or a pause.
    is_waiting: bool,
    /// The stream goes on only with a snapshot or other data that has not come.
    awaits_data: bool,
    /// When the game last stepped a frame.
    stepped_at: Time,
    /// The hub's stream is not what the format allows.
    is_malformed: bool,
}

impl LocalGame {
    /// `sampler` and `requests` have what the game has set before it connected.
    pub fn new(config: &Config, is_guest: bool, sampler: Sampler, requests: DelayRequests) -> Self {
        Self {
            frames: HubFrames::new(config),
            log: InputLog::new(Seats::NONE, config.player_count, config.input_size),
            playout: Playout::new(config, requests),
            sampler,
            predictor: (config.prediction_frames > 0).then(|| Box::new(Predictor::new(config))),
            tick: TickInput::default(),
            stage: Stage::BetweenMatches,
            is_guest,
            joins: 0,
            entered: 0,
            done_with: 0,
            is_waiting: false,
            awaits_data: false,
            stepped_at: Time::LONG_AGO,
            is_malformed: false,
        }
    }

    /// Before it has seats: takes on other settings, and keeps what the game has asked for.
    pub fn reconfigure(&mut self, now: Time, config: &Config) {
        let mut sampler = Sampler::new(config.player_count, config.input_size);
        sampler.copy_masks(&self.sampler);
        let mut requests = DelayRequests::new(config);
        requests.copy_ours(&self.playout.requests);
        let before = std::mem::replace(self, Self::new(config, self.is_guest, sampler, requests));
        self.set_prediction_window(before.predictor.map_or(0, |predictor| predictor.window()));
        self.playout.schedule.pacer.restart(now);
    }

    pub fn take_seats(&mut self, config: &Config, seats: Seats) {
        self.log = InputLog::new(seats, config.player_count, config.input_size);
    }

    pub fn timeline(&self) -> &Timeline {
        self.frames.timeline()
    }

    /// The number of the running match, or else of the last, or 0.
    pub fn match_number(&self) -> u32 {
        self.timeline().opening().map_or(0, |opening| opening.match_number)
    }

    pub fn is_in_match(&self) -> bool {
        !matches!(self.stage, Stage::BetweenMatches | Stage::LastFrame)
    }

    pub fn is_catching_up(&self) -> bool {
        self.stage == Stage::CatchingUp
    }

    /// Whether our input, and with it our commands and checksums, counts in a running match.
    pub fn is_seated(&self) -> bool {
        self.is_in_match() && self.entered == self.match_number()
    }

    /// Whether the game is done with every match that it has been in, or is being brought into.
    pub fn is_in_lobby(&self) -> bool {
        self.stage == Stage::BetweenMatches && self.done_with >= self.joins
    }

    pub fn done_with(&self) -> u32 {
        self.done_with
    }

    pub fn is_malformed(&self) -> bool {
        self.is_malformed
    }

    pub fn awaits_repair(&self) -> bool {
        self.frames.awaits_repair
    }

    /// The stream begins, or begins again, in the match of this number. With 0, that is between matches.
    pub fn restart_stream(&mut self, now: Time, match_number: u32) {
        self.frames.playback.player.clear();
        self.frames.awaits_repair = false;
        self.release_previewed_commands(Frame::NEVER);
        self.joins = match_number;
        if self.is_in_match() {
            self.restart_prediction();
            self.playout.halt(now);
            self.stage = Stage::CatchingUp;
        }
    }

    /// Reads on up to the next frame. That ends the game's use of the last one's commands.
    pub fn read_between_frames(&mut self, now: Time, output: &mut MatchOutput) {
        self.release_previewed_commands(self.frames.next());
        while !self.frames.awaits_repair && self.read(now, output, false).is_some() {}
    }

    /// Acts on what has come, or on the time that has passed, as far as that needs no call of the game's.
    pub fn review(&mut self, now: Time, output: &mut MatchOutput) {
        self.awaits_data = self.frames.playback.player.is_waiting(output.data());
        let idle_for = now - self.stepped_at;
        match self.stage {
            Stage::BetweenMatches => self.read_between_frames(now, output),
            Stage::LastFrame => {}
            _ => match self.frames.reader().closing() {
                Some(closing)
                    if self.frames.next() >= closing.end && idle_for >= FINISH_NOTICE_AFTER =>
                {
                    self.finish_early(now, closing, output);
                }
                None if self.frames.next() >= self.frames.named_end
                    && idle_for >= FINISH_TIMEOUT =>
                {
                    self.frames.named_end = Frame::NEVER;
                }
                _ => {}
            },
        }
        if self.stage == Stage::Starting && self.playout.has_anchor() {
            self.playout.plan_first_tick(now, self.frames.next());
            self.stage = Stage::Playing;
        }
    }

    /// Whether a joiner has caught up, so that `enter` is all that is left.
    pub fn has_caught_up(&self) -> bool {
        self.is_catching_up()
            && self.playout.has_anchor()
            && self.frames.playback.player.is_in_match()
            && self.frames.reader().buffered_frames()
                <= self.playout.rate().whole_frames_in(CAUGHT_UP)
    }

    /// Our input counts from now on. The delay must have been measured.
    pub fn enter(&mut self, now: Time) {
        let (number, next) = (self.match_number(), self.frames.next());
        let delay = self.playout.start(number).whole_frames();
        if std::mem::replace(&mut self.entered, number) == number {
            self.log.follow(next);
        } else {
            self.log.start(now, number, next, delay);
        }
        self.sampler.start(self.log.seats());
        self.tick.is_sampled = false;
        self.is_waiting = false;
        self.restart_prediction();
        self.stage = Stage::Starting;
    }

    /// By stepping again or getting ready, the game shows that it is done with a finished match.
    pub fn leave_last_frame(&mut self, output: &mut MatchOutput) {
        if self.stage == Stage::LastFrame {
            self.stage = Stage::BetweenMatches;
            self.done_with = self.match_number();
            if self.is_guest {
                output.close_finished_match();
            }
        }
    }

    /// No more frames are stepped, and the game is told nothing.
    pub fn stop(&mut self, now: Time) {
        self.playout.finish(now);
        self.stage = Stage::BetweenMatches;
    }

    /// The hub has answered our wait for a repair, with the state to load if it has one.
    pub fn handle_repair(&mut self, now: Time, state: Option<Blob>, output: &mut MatchOutput) {
        if let Some(state) = state {
            output.load_state(now, self.timeline(), state);
        }
        self.frames.awaits_repair = false;
        self.restart_prediction();
    }

    /// Our game names the last frame. Returns it, if it is news for the hub.
    pub fn name_last_frame(&mut self, last_frame: Frame) -> Result<Option<Frame>, Error> {
        if self.timeline().opening().is_none() {
            return Err(no_match_to_finish());
        } else if last_frame == Frame(crate::COMING_FRAME) {
            // Only the hub knows which that is.
            return Ok(self.is_seated().then_some(last_frame));
        } else if !self.is_seated() || last_frame >= self.frames.named_end.back(1) {
            return Ok(None);
        } else if last_frame + 1 < self.frames.next() {
            return Err(last_frame_is_past());
        }
        self.frames.named_end = last_frame + 1;
        Ok(Some(last_frame))
    }

    pub fn queue_command(&mut self, seat: Seat, command: &[u8]) -> Sent {
        if !self.is_seated() {
            Sent::NotReady
        } else if self.log.queue_command(seat, command) {
            Sent::Queued
        } else {
            Sent::Full
        }
    }

    /// Fills in the delay, the stalls and the prediction.
    pub fn describe(&self, now: Time, stats: &mut Stats) {
        self.playout.describe(now, stats);
        stats.joining =
            self.is_catching_up() || self.stage == Stage::BetweenMatches && !self.is_in_lobby();
        if let Some(predictor) = &self.predictor {
            predictor.describe(stats);
        }
    }

    /// Reads and reports the stream's next item. `None` if there is none to go on with for now.
    fn read(&mut self, now: Time, output: &mut MatchOutput, may_step: bool) -> Option<StreamEvent> {
        let Ok(mut event) = self.frames.playback.player.poll(output.data(), may_step) else {
            self.is_malformed = true;
            return None;
        };
        match &mut event {
            StreamEvent::Waiting | StreamEvent::Exhausted => return None,
            // The game has been told of the finish already.
            StreamEvent::Closed(_) if !self.is_in_match() => return Some(event),
            StreamEvent::Closed(Some(_)) if self.is_guest => return Some(event),
            StreamEvent::Closed(broke_off) => {
                let broke_off = broke_off.is_some();
                self.report(now, &event, output);
                self.reach_last_frame(now, broke_off, output);
                return None;
            }
            StreamEvent::Opened { events, .. } => events[0] = self.handle_opened(now, output),
            StreamEvent::Incident(Incident::Speed(speed), _) => self.playout.set_speed(*speed),
            StreamEvent::Incident(Incident::Repair(peers), _) => {
                let me = self.log.seats().holder().unwrap_or(PeerId::HUB);
                self.frames.awaits_repair = self.stage != Stage::CatchingUp && peers.contains(me);
            }
            _ => {}
        }
        self.report(now, &event, output);
        Some(event)
    }

    fn report(&self, now: Time, event: &StreamEvent, output: &mut MatchOutput) {
        if self.is_guest {
            output.report_stream(now, event, &self.frames.playback.player);
        }
    }

    /// Returns the event that tells the game of the start, unless it was in this match already.
    fn handle_opened(&mut self, now: Time, output: &mut MatchOutput) -> Option<Event> {
        let skips_ahead = self.is_in_match();
        self.frames.named_end = Frame::NEVER;
        self.playout.set_speed(self.timeline().speed());
        if skips_ahead {
            // A recording cannot have a gap.
            output.write(|record, _| record.stop_recording_at(u32::MAX, None));
        } else if self.match_number() == self.joins {
            self.stage = Stage::CatchingUp;
        } else {
            self.enter(now);
        }
        (!skips_ahead).then(|| Event::MatchStarted(self.playout.delay().whole_frames()))
    }

    /// Tells the game of the finish, and leaves its last frame as it is.
    fn finish_early(&mut self, now: Time, closing: Closing, output: &mut MatchOutput) {
        if self.is_guest && closing.broke_off.is_some() {
            return;
        }
        self.frames.playback.player.truncate(closing.end);
        if self.is_guest {
            output.report_verified(closing.verified);
            output.report_finish(self.timeline().length());
        }
        self.reach_last_frame(now, closing.broke_off.is_some(), output);
    }

    fn reach_last_frame(&mut self, now: Time, broke_off: bool, output: &mut MatchOutput) {
        self.playout.finish(now);
        self.frames.awaits_repair = false;
        self.stage = Stage::LastFrame;
        if !self.is_guest {
            output.notify(end_of_match(self.timeline().length(), broke_off));
        }
    }
}
