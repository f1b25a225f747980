//! Which bits of an input belong to sticks and triggers. To lower the delay, a sample that differs
//! from the last in only those may be dropped.

use crate::common::units::{Micros, Time};
/// The samples that are watched before anything is concluded.
const SAMPLE_WINDOW: u8 = 32;
/// A byte is a stick's if it changes on half of them and this often in a second, which is faster
/// than a hand presses buttons, or else on all of them.
const ANALOG_CHANGES_PER_SECOND: i64 = 24;
/// At a lower rate of samples than this allows, buttons too may change on every one.
const LONGEST_WATCH: Micros = Micros::from_ms(2200);
/// Within such a byte, a bit that flips less often may still be a button.
const MIN_ANALOG_FLIPS: u8 = 8;

/// What one byte has done in the samples watched so far.
#[derive(Clone, Copy, Default)]
struct ByteChanges {
    count: u8,
    flips: [u8; 8],
    /// The bits that last changed, and whether other bits have changed before. If not, the byte goes
    /// back and forth as autofire does.
    last: u8,
    is_varied: bool,
}

impl ByteChanges {
    fn add(&mut self, changed: u8) {
        if changed == 0 {
            return;
        }
        self.is_varied |= self.count > 0 && changed != self.last;
        self.count += 1;
        self.last = changed;
        for (bit, flips) in self.flips.iter_mut().enumerate() {
            *flips += changed >> bit & 1;
        }
    }

    fn analog_bits(&self, watched_for: Micros) -> u8 {
        let needed = (watched_for * ANALOG_CHANGES_PER_SECOND).0 / 1_000_000;
        let needed = needed.clamp((SAMPLE_WINDOW / 2).into(), SAMPLE_WINDOW.into()) as u8;
        let analog = self
            .flips
            .iter()
            .rfold(0, |bits, flips| bits << 1 | u8::from(*flips >= MIN_ANALOG_FLIPS));
        if self.count >= needed && self.is_varied && watched_for <= LONGEST_WATCH {
            analog
        } else {
            0
        }
    }
}

#[derive(Clone)]
pub struct AnalogBits {
    mask: Box<[u8]>,
    /// The game has given the mask, so none is learnt.
    is_given: bool,
    changes: Box<[ByteChanges]>,
    watched: u8,
    since: Time,
}

impl AnalogBits {
    pub fn new(input_size: usize) -> Self {
        let changes = vec![ByteChanges::default(); input_size].into();
        Self {
            mask: vec![0; input_size].into(),
            is_given: false,
            changes,
            watched: 0,
            since: Time::LONG_AGO,
        }
    }

    pub fn mask(&self) -> &[u8] {
        &self.mask
    }

    pub fn set_mask(&mut self, mask: &[u8]) {
        self.mask.copy_from_slice(mask);
        self.is_given = true;
    }

    /// The delay is as low as it should be. What was learnt may not hold the next time.
    pub fn forget(&mut self) {
        if self.watched > 0 {
            self.changes.fill(ByteChanges::default());
            self.mask.fill(0);
            self.watched = 0;
        }
    }

    /// Takes in a sample that is being stored. `changed` gives the bits of each byte that differ
    /// from the last sample's.
    pub fn watch(&mut self, now: Time, changed: impl Fn(usize) -> u8) {
        if self.is_given {
            return;
        }
        if self.watched == SAMPLE_WINDOW {
            for (mask, changes) in self.mask.iter_mut().zip(&mut self.changes) {
                *mask |= std::mem::take(changes).analog_bits(now - self.since);
            }
            self.watched = 0;
        }
        if self.watched == 0 {
            self.since = now;
        }
        for (at, changes) in self.changes.iter_mut().enumerate() {
            changes.add(changed(at));
        }
        self.watched += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learnt(hz: i64, byte_at: impl Fn(u32) -> u8) -> u8 {
        let mut analog = AnalogBits::new(1);
        for sample in 1..40 {
            analog.watch(Time(i64::from(sample) * 1_000_000 / hz), |_| {
                byte_at(sample) ^ byte_at(sample - 1)
            });
        }
        analog.mask()[0]
    }

    #[test]
    fn a_trembling_stick_is_analog_but_not_the_button_in_its_byte() {
        assert_eq!(learnt(60, |sample| (sample % 3) as u8 | u8::from(sample % 20 == 0) << 7), 0b11);
    }

    #[test]
    fn neither_mashing_nor_autofire_is_analog() {
        assert_eq!(learnt(60, |sample| (sample / 3 % 4) as u8), 0);
        assert_eq!(learnt(10, |sample| (sample % 4) as u8), 0);
        assert_eq!(learnt(60, |sample| (sample % 2) as u8), 0);
    }
}
