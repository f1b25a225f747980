//! Check mode: compares a frame's checksum each time that the game simulates it.

use crate::api::event::Event;
use crate::common::ids::Frame;
use crate::common::units::MAX_PREDICTION_FRAMES;

const FRAMES: u32 = MAX_PREDICTION_FRAMES + 2;

#[derive(Default)]
pub struct RollbackCheck {
    first_runs: [Option<(Frame, u32)>; FRAMES as usize],
    /// Every later frame differs too, so only the first is reported.
    has_failed: bool,
}

impl RollbackCheck {
    #[must_use]
    pub fn compare(&mut self, frame: Frame, checksum: u32) -> Option<Event> {
        let first_run = &mut self.first_runs[frame.slot(FRAMES)];
        first_run.take_if(|(earlier, _)| *earlier != frame);
        let differs = first_run.get_or_insert((frame, checksum)).1 != checksum;
        (differs && !std::mem::replace(&mut self.has_failed, true))
            .then_some(Event::RedoDiffers(frame.0))
    }
}
