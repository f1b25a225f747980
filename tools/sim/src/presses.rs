//! Checks that the frames show what a player pressed.

use framelock::{MAX_DELAY_FRAMES, Topology};

use crate::Game;

impl Game {
    /// Panics unless the frames show the stored inputs in order, each once. The last few may
    /// still be on their way. A hub may drop those that were over a second late.
    pub fn assert_no_press_lost_or_doubled(&self) {
        let current = self.session.seed() == Some(self.played.seed) && !self.stored.is_empty();
        let Some(seat) = self.seats.first().filter(|_| current) else { return };
        // Noise counts as a stick, of which a sample may be dropped.
        let size = if self.noisy { self.config.input_size.min(2) } else { self.config.input_size };
        let inputs: Vec<_> = self.inputs_of(*seat).into_iter().map(|it| &it[..size]).collect();
        let is_sound = match self.config.topology {
            Topology::Mesh => self.shows_every_press(&inputs, size),
            _ => self.shows_every_timely_press(*seat, &inputs, size),
        };
        assert!(is_sound, "seat {seat}: the frames differ from what was stored");
    }

    fn shows_every_press(&self, inputs: &[&[u8]], size: usize) -> bool {
        let mut stored: Vec<_> =
            self.stored.iter().map(|it| &it[..size]).skip_while(is_zeros).collect();
        stored.dedup();
        let most = (1 + MAX_DELAY_FRAMES + self.config.prediction_frames) as usize;
        let is_shown_from = |frame: usize| {
            let mut shown = inputs[(frame - self.played.first).min(inputs.len())..].to_vec();
            shown.dedup();
            let shown: Vec<_> = shown.into_iter().skip_while(is_zeros).collect();
            stored.starts_with(&shown) && stored.len() - shown.len() <= most
        };
        // A joiner's seat may show its previous player's input for up to one more delay.
        let from = self.stored_on[0];
        let inherited = if from == 0 { 0 } else { most };
        (from..=from + inherited).any(is_shown_from)
    }

    fn shows_every_timely_press(&self, seat: u32, inputs: &[&[u8]], size: usize) -> bool {
        let rate = self.config.tick_rate;
        let slowest = if self.config.allow_speed { 4 } else { 1 };
        let second = (rate.numerator / rate.denominator / slowest) as usize;
        let stored = self.stored.iter().map(|it| &it[..size]).zip(&self.stored_on);
        let mut stored: Vec<_> = stored.skip_while(|(input, _)| is_zeros(input)).collect();
        stored.dedup_by_key(|(input, _)| *input);
        // A joiner's seat is empty for a moment between its previous player and it.
        let is_own =
            |at: usize| (self.played.seated[at] & !self.played.stand_ins[at]) >> seat & 1 == 1;
        let first = self.seated_on(self.played.seed).saturating_sub(self.played.first);
        let mut shown: Vec<_> = (first..inputs.len())
            .filter(|at| is_own(*at))
            .map(|at| (inputs[at], self.played.first + at))
            .collect();
        shown.dedup_by_key(|(input, _)| *input);
        let mut stored = stored.into_iter();
        // What was stored before it was skipped ahead may have been played on the frames that it skipped.
        let was_skipped = |on: usize| on < self.played.first;
        shown.into_iter().skip_while(|(input, _)| is_zeros(input)).all(|(input, frame)| {
            let next = stored
                .find(|(sent, on)| *sent == input || frame <= **on + second && !was_skipped(**on));
            next.is_some_and(|(sent, _)| sent == input)
        })
    }
}

fn is_zeros(input: &&[u8]) -> bool {
    input.iter().all(|byte| *byte == 0)
}
