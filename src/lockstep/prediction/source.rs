//! What the predictor needs to know of a match, however its input travels.

use crate::common::ids::{Frame, Peers, Seat};
use crate::format::replay::CommandParts;
use crate::lockstep::input::Gate;

pub trait PredictionSource {
    /// The inputs that have arrived, and the next frame to step.
    fn gate(&self) -> &Gate;

    /// Keeps the inputs from the next frame on readable, however many frames are stepped.
    fn keep_inputs(&mut self);

    /// The first frame whose input in the gate has been replaced since the last call. That happens only to
    /// our own, where a hub has not played it as it was sent.
    fn take_revised(&mut self) -> Frame {
        Frame::NEVER
    }

    /// The first unconfirmed frame: input, a command or a seat may still be added to it.
    fn first_unconfirmed(&self) -> Frame;

    /// The first frame that may not be shown for now, as at a pause or past the finish.
    fn horizon(&self) -> Frame;

    /// The peers whose input for this frame has not arrived.
    fn awaited_on(&self, frame: Frame) -> Peers;

    /// False only if no frame has a command, which spares searching for them.
    fn has_commands(&self) -> bool;

    /// The commands that have arrived for the frame just stepped or a later one.
    fn commands_on(&self, frame: Frame) -> impl Iterator<Item = CommandParts<'_>>;

    /// The first frame that may get more of this seat's commands.
    fn commands_until(&self, seat: Seat) -> Frame;
}
