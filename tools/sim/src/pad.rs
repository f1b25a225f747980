//! What the simulated players press.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

/// Fills in one seat's input, given the time.
type Script = Box<dyn FnMut(Duration, &mut [u8])>;

/// A simulated controller. By default its input changes about eight times a second, and is the
/// count of changes so far, so that each change can be recognised when it reaches a frame.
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
        let rng = Rng::with_seed(seed);
        let unseen = VecDeque::new();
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
        for (slot, byte) in input.iter_mut().zip(self.count.to_le_bytes()) {
            *slot = byte;
        }
    }

    /// If `input` shows the oldest unseen change, removes that change and returns when it was made.
    pub(crate) fn next_shown_by(&mut self, input: &[u8]) -> Option<Duration> {
        let shown = u16::from_le_bytes(*input.first_chunk()?);
        let (count, _) = self.unseen.front()?;
        if (shown.wrapping_sub(*count) as i16) < 0 {
            return None;
        }
        self.unseen.pop_front().map(|(_, at)| at)
    }
}
