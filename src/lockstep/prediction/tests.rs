use super::{Prediction, PredictionSource, Predictor};
use crate::api::config::Config;
use crate::common::ids::{Frame, Peers, Seat, Seats, seat};
use crate::format::replay::CommandParts;
use crate::lockstep::input::Gate;

/// One remote seat, whose input for frame 0 is 5.
struct FakeMatch {
    gate: Gate,
    command_on: Option<Frame>,
}

impl PredictionSource for FakeMatch {
    fn gate(&self) -> &Gate {
        &self.gate
    }

    fn keep_inputs(&mut self) {
        self.gate.keep();
    }

    fn first_unconfirmed(&self) -> Frame {
        self.gate.frontier(seat(0))
    }

    fn horizon(&self) -> Frame {
        Frame::NEVER
    }

    fn awaited_on(&self, frame: Frame) -> Peers {
        Peers::from_bits(self.gate.missing_on(frame).bits())
    }

    fn has_commands(&self) -> bool {
        self.command_on.is_some()
    }

    fn commands_on(&self, frame: Frame) -> impl Iterator<Item = CommandParts<'_>> {
        (self.command_on == Some(frame)).then_some((seat(0), [&b"go"[..], &[]])).into_iter()
    }

    fn commands_until(&self, seat: Seat) -> Frame {
        self.gate.frontier(seat)
    }
}

/// Frames 0 to 3 have been shown, with a window of 3.
fn three_frames_predicted() -> (Predictor, FakeMatch) {
    let mut predictor = Predictor::new(&Config { prediction_frames: 3, ..Config::new(1, 1) });
    let mut fake = FakeMatch { gate: Gate::new(1, 1), command_on: None };
    fake.gate.fill(Seats::first(1), Frame::ZERO, 0);
    fake.gate.store(seat(0), &[5]);
    for frame in 0..4 {
        assert!(!predictor.is_full(&fake));
        assert_eq!(predictor.advance(&mut fake), Prediction { frame, first_changed: frame });
    }
    (predictor, fake)
}

#[test]
fn the_last_input_is_repeated_until_the_window_is_full() {
    let (predictor, fake) = three_frames_predicted();
    assert_eq!(predictor.input(&fake, Frame(3), seat(0)).unwrap(), Some(&[5][..]));
    assert!(predictor.input(&fake, Frame(4), seat(0)).is_err());
    assert!(predictor.is_full(&fake));
    assert_eq!(predictor.awaited(&fake), Peers::first(1));
}

#[test]
fn only_a_misprediction_rolls_back() {
    let (mut predictor, mut fake) = three_frames_predicted();
    fake.gate.store(seat(0), &[5]);
    assert_eq!(predictor.advance(&mut fake), Prediction { frame: 4, first_changed: 4 });
    fake.gate.store(seat(0), &[6]);
    assert_eq!(predictor.advance(&mut fake), Prediction { frame: 5, first_changed: 2 });
    assert_eq!(predictor.redone_frames(), 3);
    assert_eq!(predictor.input(&fake, Frame(5), seat(0)).unwrap(), Some(&[6][..]));
}

#[test]
fn a_command_rolls_back_and_is_hidden_until_then() {
    let (mut predictor, mut fake) = three_frames_predicted();
    fake.command_on = Some(Frame(1));
    fake.gate.store(seat(0), &[5]);
    assert!(predictor.command(&fake, Frame(1), 0).unwrap().is_none());
    assert_eq!(predictor.advance(&mut fake).first_changed, 1);
    assert!(predictor.command(&fake, Frame(1), 0).unwrap().is_some());
}

#[test]
fn a_halt_takes_back_the_frames_from_the_horizon_on() {
    let (mut predictor, mut fake) = three_frames_predicted();
    assert_eq!(predictor.halt(&mut fake, Frame(2)), Prediction { frame: 1, first_changed: 2 });
    assert_eq!(predictor.unshown(), Frame(2));
}
