//! The history of the matches, which spectators are sent as a live replay.

use std::collections::VecDeque;

use super::Core;
use super::outsider::{Outsider, Role, STREAM_WINDOW};
use crate::config::Config;
use crate::event::EndReason;
use crate::link::{Cursor, Link, Ring};
use crate::replay::{Encoder, Entry, Sink};
use crate::units::{Micros, Time};
use crate::wire::control::Control;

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

pub struct Audience {
    /// Its length is what spectators may be sent. More is written beyond that.
    pub history: Ring,
    written: u64,
    encoder: Encoder,
    /// Where a spectator who joins now begins.
    match_start: u64,
    /// How much had been written at each time, for as long as it is held back.
    marks: VecDeque<(Time, u64)>,
    next_mark: Time,
    hold: Micros,
}

impl Audience {
    pub fn new(config: &Config) -> Self {
        let hold = Micros::from(config.spectator_delay);
        Self {
            history: Ring::new(config.history_size),
            written: 0,
            encoder: Encoder::new(config.player_count, config.input_size),
            match_start: 0,
            marks: VecDeque::with_capacity((hold.0 / MARK_GAP.0) as usize + 3),
            next_mark: Time::LONG_AGO,
            hold,
        }
    }

    pub fn write(&mut self, entry: &Entry<'_>) {
        self.encoder.write(entry, &mut Ahead(&mut self.history, &mut self.written));
        if matches!(entry, Entry::Closing { .. }) {
            self.match_start = self.written;
        }
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn put(&mut self, bytes: &[u8]) {
        Ahead(&mut self.history, &mut self.written).put(bytes);
    }

    fn keeps(&self, offset: u64) -> bool {
        self.written.saturating_sub(offset) <= self.history.capacity() as u64
    }

    fn release(&mut self, now: Time) {
        self.release_marks(now);
        if now >= self.next_mark || self.hold == Micros::ZERO {
            self.encoder.flush(&mut Ahead(&mut self.history, &mut self.written));
            self.marks.push_back((now, self.written));
            self.next_mark = now + MARK_GAP;
            self.release_marks(now);
        }
    }

    fn release_marks(&mut self, now: Time) {
        while let Some((_, len)) = self.marks.front().filter(|(at, _)| now - *at >= self.hold) {
            self.history.grow_to(*len);
            self.marks.pop_front();
        }
    }
}

impl Core {
    pub(super) fn admit_spectator(&mut self, now: Time, mut link: Link) {
        let start = self.audience.as_ref().map_or(0, |audience| audience.match_start);
        link.log_cursor = Cursor::new(start, STREAM_WINDOW);
        link.send_control(now, &Control::Watch(start));
        self.add_outsider(now, Outsider::new(link, Role::Spectator));
        self.count_spectators();
    }

    pub(super) fn release_history(&mut self, now: Time) {
        self.audience.iter_mut().for_each(|audience| audience.release(now));
    }

    pub(super) fn dismiss_if_overrun(&mut self, now: Time, index: usize) {
        let outsider = &self.outsiders[index];
        let lost = |audience: &Audience| !audience.keeps(outsider.link.log_cursor.acked);
        if outsider.is_spectator() && self.audience.as_deref().is_some_and(lost) {
            self.dismiss(now, index, EndReason::HistoryLost);
        }
    }
}
