//! What the game has been told of the frames that it shows, and what has changed since.
//!
//! The guess for a seat is its last input. So to know all that the game was told, it is enough to
//! note how far each seat's input reached: the inputs themselves stay in the gate.

use std::ops::Range;

use super::{Prediction, PredictionSource, RollbackCheck};
use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::api::event::Event;
use crate::api::stats::Stats;
use crate::common::ids::{Frame, Peers, Seat, SmallId};
use crate::common::units::{MAX_PREDICTION_FRAMES, Micros, Time};
use crate::format::replay::CommandParts;

/// One seat, as of the last prediction.
#[derive(Clone, Default)]
struct PredictedSeat {
    filled: Range<Frame>,
    /// The first frame whose input was predicted, and the first whose commands were unknown.
    frontier: Frame,
    commands_until: Frame,
    /// The first predicted frame whose age the game has asked for, and so may have used.
    aged_from: Option<Frame>,
}

impl PredictedSeat {
    fn of(source: &impl PredictionSource, seat: Seat) -> Self {
        let gate = source.gate();
        Self {
            filled: gate.filled(seat),
            frontier: gate.frontier(seat),
            commands_until: source.commands_until(seat),
            aged_from: None,
        }
    }

    /// The first of these frames on which the seat was mispredicted.
    fn first_change(
        &self,
        new: &Self,
        frames: Range<Frame>,
        seat: Seat,
        source: &impl PredictionSource,
    ) -> Option<Frame> {
        let gate = source.gate();
        let among = |from: Frame, to: Frame| from.max(frames.start).up_to(to.min(frames.end));
        let guess = || gate.input(seat, self.frontier.previous());
        let input = among(self.frontier, new.frontier).find(|frame| {
            self.filled.contains(frame)
                && gate.may_differ(seat, *frame)
                && gate.input(seat, *frame) != guess()
        });
        let aged =
            self.aged_from.filter(|frame| new.frontier > self.frontier && *frame < frames.end);
        let input = [input, aged].into_iter().flatten().min();
        if self.filled == new.filled && !source.has_commands() {
            return input;
        }
        let seating = among(frames.start, frames.end)
            .find(|it| self.filled.contains(it) != new.filled.contains(it));
        let command = among(self.commands_until, new.commands_until)
            .find(|it| source.commands_on(*it).any(|(from, _)| from == seat));
        [input, seating, command].into_iter().flatten().min()
    }
}

pub struct Predictor {
    /// How many shown frames may be unconfirmed.
    window: u32,
    /// As of the last prediction: the first frame that was not stepped, not confirmed, and not
    /// shown.
    unstepped: Frame,
    unconfirmed: Frame,
    unshown: Frame,
    predicted: Box<[PredictedSeat]>,
    resimulated: u64,
    /// Since when there has been no new frame to show, as at a pause or a finish.
    halted_at: Option<Time>,
    /// In check mode, where frames are confirmed as late as possible and always rolled back.
    check: Option<Box<RollbackCheck>>,
}

impl Predictor {
    pub fn new(config: &Config) -> Self {
        Self {
            window: config.prediction_frames,
            unstepped: Frame::ZERO,
            unconfirmed: Frame::ZERO,
            unshown: Frame::ZERO,
            predicted: vec![PredictedSeat::default(); config.player_count as usize].into(),
            resimulated: 0,
            halted_at: None,
            check: config.check_prediction.then(Box::default),
        }
    }

    /// The game has shown just the frames that it has stepped.
    pub fn start(&mut self, next: Frame) {
        self.unstepped = next;
        self.unconfirmed = next;
        self.unshown = next;
        for predicted in &mut self.predicted {
            predicted.aged_from = None;
        }
        self.halted_at = None;
        if let Some(check) = &mut self.check {
            **check = RollbackCheck::default();
        }
    }

    pub fn window(&self) -> u32 {
        self.window
    }

    pub fn set_window(&mut self, frames: u32) {
        self.window = frames;
    }

    /// The next frame to show.
    pub fn unshown(&self) -> Frame {
        self.unshown
    }

    pub fn unsure_frames(&self) -> u32 {
        self.unshown - self.unconfirmed
    }

    pub fn redone_frames(&self) -> u64 {
        self.resimulated
    }

    pub fn describe(&self, stats: &mut Stats) {
        stats.prediction_frames = self.window;
        stats.unsure_frames = self.unsure_frames();
        stats.redone_frames = self.redone_frames();
    }

    /// Whether a step would give a frame just as the game was told it.
    pub fn is_confirmed(&self, frame: Frame) -> bool {
        frame < self.unconfirmed
    }

    /// The last frame that has to be confirmed for the game to go on, if any.
    pub fn needed(&self) -> Option<Frame> {
        let ahead = if self.halted_at.is_some() { 1 } else { self.window };
        self.unshown.0.checked_sub(ahead).map(Frame)
    }

    /// The peers whose input that frame lacks.
    pub fn awaited(&self, source: &impl PredictionSource) -> Peers {
        self.needed().map_or(Peers::NONE, |frame| source.awaited_on(frame))
    }

    pub fn is_full(&self, source: &impl PredictionSource) -> bool {
        source.first_unconfirmed() + self.window <= self.unshown
    }

    /// Whether a halt has waited for input for as long as it would have taken the window to fill.
    pub fn is_halt_stalled(
        &self,
        now: Time,
        period: Micros,
        source: &impl PredictionSource,
    ) -> bool {
        self.halted_at.is_some_and(|since| now - since >= period * i64::from(self.window))
            && self.unshown == source.horizon()
            && !self.is_outdated(source)
            && !self.awaited(source).is_empty()
    }

    /// Whether frames have been confirmed that the game cannot step until it predicts again.
    pub fn is_outdated(&self, source: &impl PredictionSource) -> bool {
        source.first_unconfirmed().min(self.unshown) > self.unconfirmed
    }

    pub fn check_stepped(&self, source: &impl PredictionSource) -> Result<(), Error> {
        let is_behind = self.unshown > source.gate().next() + MAX_PREDICTION_FRAMES;
        if is_behind { Err(never_stepped()) } else { Ok(()) }
    }

    /// Shows one more frame.
    pub fn advance(&mut self, source: &mut impl PredictionSource) -> Prediction {
        let frame = self.unshown;
        self.halted_at = None;
        let first_changed = self.update(source, frame, frame + 1);
        if self.check.is_some() {
            self.unconfirmed =
                self.unconfirmed.min(self.unshown.back(self.window)).max(self.unstepped);
        }
        Prediction { frame: frame.0, first_changed: first_changed.0 }
    }

    /// There is no new frame to show until those already shown are confirmed.
    pub fn reach_horizon(&mut self, now: Time) {
        self.halted_at = self.halted_at.or(Some(now));
    }

    /// Shows no more, and takes back any from `horizon` on.
    pub fn halt(&mut self, source: &mut impl PredictionSource, horizon: Frame) -> Prediction {
        let end = self.unshown.min(horizon);
        Prediction { frame: end.previous().0, first_changed: self.update(source, end, end).0 }
    }

    /// Notes what the game now sees, and returns the first mispredicted frame. The frames before
    /// `shown_end` have been shown, and those before `unshown` are from now on.
    fn update(
        &mut self,
        source: &mut impl PredictionSource,
        shown_end: Frame,
        unshown: Frame,
    ) -> Frame {
        let mut first_changed = if self.check.is_some() { source.gate().next() } else { shown_end };
        first_changed = first_changed.min(source.take_revised().max(source.gate().next()));
        for (seat, predicted) in source.gate().seats().iter().zip(&mut self.predicted) {
            let new = PredictedSeat::of(source, seat);
            first_changed = predicted
                .first_change(&new, source.gate().next()..first_changed, seat, source)
                .unwrap_or(first_changed);
            let is_still_predicted = |frame: &Frame| {
                new.frontier == predicted.frontier && new.filled.contains(frame) && *frame < unshown
            };
            let aged_from = predicted.aged_from.filter(is_still_predicted);
            *predicted = PredictedSeat { aged_from, ..new };
        }
        source.keep_inputs();
        self.resimulated += u64::from(shown_end - first_changed);
        self.unstepped = source.gate().next();
        self.unshown = unshown;
        self.unconfirmed = source.first_unconfirmed().clamp(self.unstepped, unshown);
        first_changed
    }

    /// The input or the guess, unless the seat is empty.
    pub fn input<'a>(
        &self,
        source: &'a impl PredictionSource,
        frame: Frame,
        seat: Seat,
    ) -> Result<Option<&'a [u8]>, Error> {
        check_within(frame, self.unstepped..self.unshown)?;
        let predicted = &self.predicted[seat.index()];
        let gate = source.gate();
        Ok(predicted
            .filled
            .contains(&frame)
            .then(|| gate.input(seat, frame.min(predicted.frontier.previous()))))
    }

    /// How many frames before this one the seat's last real input was, unless the seat is empty. From
    /// now on the frame counts as changed when that does.
    pub fn input_age(&mut self, frame: Frame, seat: Seat) -> Result<Option<u32>, Error> {
        check_within(frame, self.unstepped..self.unshown)?;
        let predicted = &mut self.predicted[seat.index()];
        if !predicted.filled.contains(&frame) {
            return Ok(None);
        }
        let age = (frame + 1).back(predicted.frontier.0).0;
        if age > 0 {
            predicted.aged_from = Some(predicted.aged_from.map_or(frame, |first| first.min(frame)));
        }
        Ok(Some(age))
    }

    /// A frame's commands are freed by the step after its own.
    pub fn command<'a>(
        &self,
        source: &'a impl PredictionSource,
        frame: Frame,
        index: usize,
    ) -> Result<Option<CommandParts<'a>>, Error> {
        check_within(frame, self.unstepped.max(source.gate().next().back(1))..self.unshown)?;
        let is_known =
            |(seat, _): &CommandParts<'_>| frame < self.predicted[seat.index()].commands_until;
        Ok(source.commands_on(frame).filter(is_known).nth(index))
    }

    /// Takes the game's checksum after a frame that it has simulated or re-simulated.
    pub fn compare(&mut self, frame: Frame, checksum: u32) -> Result<Option<Event>, Error> {
        check_within(frame, self.unstepped..self.unshown)?;
        Ok(self.check.as_mut().and_then(|check| check.compare(frame, checksum)))
    }
}

pub fn check_within(frame: Frame, predicted: Range<Frame>) -> Result<(), Error> {
    if predicted.contains(&frame) {
        Ok(())
    } else if predicted.is_empty() {
        Err(Error::state("no frame is predicted; ask after a prediction that gives one"))
    } else {
        Err(Error(Cause::NotPredicted {
            frame: frame.0,
            first: predicted.start.0,
            last: predicted.end.0 - 1,
        }))
    }
}

pub fn never_stepped() -> Error {
    Error::state(
        "the confirmed frames are not being stepped; after each prediction, step until that gives no frame",
    )
}
