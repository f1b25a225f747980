//! What the simulated players press.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

/// Fills in one seat's input, given the time.
type Script = Box<dyn FnMut(Duration, &mut [u8])>;

/// A player's hands. By default they change something about eight times a second, and the input
/// is the count of changes so far, so that each can be recognised when it reaches a frame.
pub struct Pad {
    script: Option<Script>,
    rng: Rng,
    count: u16,
    next_change: Duration,
    /// The changes that no frame has shown yet, and when each was made.
    unseen: VecDeque<(u16, Duration)>,
}

impl Pad {
    pub(crate) fn new(seed: u64) -> Self {
        let (rng, unseen) = (Rng::with_seed(seed), VecDeque::new());
        Self { script: None, rng, count: 0, next_change: Duration::ZERO, unseen }
    }

    /// Lets `script` fill in the input instead, given the time.
    pub fn follow(&mut self, script: impl FnMut(Duration, &mut [u8]) + 'static) {
        self.script = Some(Box::new(script));
    }

    pub(crate) fn read(&mut self, now: Duration, input: &mut [u8]) {
        if let Some(script) = &mut self.script {
            return script(now, input);
        }
        while self.next_change <= now {
            self.count = self.count.wrapping_add(1);
            if input.len() >= 2 {
                self.unseen.push_back((self.count, self.next_change));
            }
            self.next_change += crate::ms(35) + crate::ms(180).mul_f64(self.rng.f64());
        }
        input.iter_mut().zip(self.count.to_le_bytes()).for_each(|(slot, byte)| *slot = byte);
    }

    /// When the next change was made that a frame with `input` shows for the first time.
    pub(crate) fn next_shown_by(&mut self, input: &[u8]) -> Option<Duration> {
        let shown = u16::from_le_bytes(*input.first_chunk()?);
        let (count, _) = self.unseen.front()?;
        (shown.wrapping_sub(*count) as i16 >= 0).then(|| self.unseen.pop_front())?.map(|(_, at)| at)
    }
}
