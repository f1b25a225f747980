//! The history of the matches, which spectators are sent as a live replay.

use std::collections::VecDeque;

use super::shelf::Shelf;
use crate::config::Config;
use crate::data::{Blob, Slots};
use crate::link::Ring;
use crate::replay::{Encoder, Entry, Sink};
use crate::units::{Micros, Time};

/// The history is released in steps no finer than this.
const MARK_GAP: Micros = Micros::from_ms(50);

/// Writes past the end of a ring, for `Ring::grow_to` to release later.
struct Ahead<'a>(&'a mut Ring, &'a mut u64);

impl Sink for Ahead<'_> {
    fn put(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0.set(*self.1, *byte);
            *self.1 += 1;
        }
    }
}

pub struct History {
    /// Its length is what spectators may be sent. More is written beyond that.
    ring: Ring,
    written: u64,
    encoder: Encoder,
    shelf: Shelf,
    /// Where a spectator who joins now begins.
    match_start: u64,
    /// How much had been written at each time, for as long as it is held back.
    marks: VecDeque<(Time, u64)>,
    next_mark: Time,
    hold: Micros,
}

impl History {
    pub fn new(config: &Config) -> Self {
        let hold = Micros::from(config.spectator_delay);
        Self {
            ring: Ring::new(config.history_size),
            written: 0,
            encoder: Encoder::new(config.player_count, config.input_size),
            shelf: Shelf::new(config.max_data_size),
            match_start: 0,
            marks: VecDeque::with_capacity((hold.0 / MARK_GAP.0) as usize + 3),
            next_mark: Time::LONG_AGO,
            hold,
        }
    }

    /// Before an opening. Spectators fetch the data itself from the shelf.
    pub fn announce(&mut self, data: &Slots<Blob>) {
        self.shelf.stock(data);
        data.filled().for_each(|(slot, blob)| self.write(&Entry::Label(slot, blob.label())));
    }

    pub fn shelf(&self) -> &Shelf {
        &self.shelf
    }

    pub fn write(&mut self, entry: &Entry<'_>) {
        self.encoder.write(entry, &mut Ahead(&mut self.ring, &mut self.written));
        if matches!(entry, Entry::Closing { .. }) {
            self.match_start = self.written;
        }
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn put(&mut self, bytes: &[u8]) {
        Ahead(&mut self.ring, &mut self.written).put(bytes);
    }

    pub fn released(&self) -> &Ring {
        &self.ring
    }

    pub fn match_start(&self) -> u64 {
        self.match_start
    }

    pub fn keeps(&self, offset: u64) -> bool {
        self.written.saturating_sub(offset) <= self.ring.capacity() as u64
    }

    /// Lets spectators have what has been held back for long enough.
    pub fn release(&mut self, now: Time) {
        self.release_marks(now);
        if now >= self.next_mark || self.hold == Micros::ZERO {
            self.encoder.flush(&mut Ahead(&mut self.ring, &mut self.written));
            self.marks.push_back((now, self.written));
            self.next_mark = now + MARK_GAP;
            self.release_marks(now);
        }
    }

    fn release_marks(&mut self, now: Time) {
        while let Some((_, len)) = self.marks.front().filter(|(at, _)| now - *at >= self.hold) {
            self.ring.grow_to(*len);
            self.marks.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_released_only_after_the_spectator_delay() {
        let mut config = Config::new(1, 0);
        config.spectator_delay = std::time::Duration::from_secs(1);
        let mut history = History::new(&config);
        history.write(&Entry::Checksum(1));
        let released = [0, 999_999, 1_000_000].map(|us| {
            history.release(Time(us));
            history.released().len()
        });
        assert_eq!(released, [0, 0, 5]);
    }
}
