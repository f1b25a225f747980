//! How much of a stream holds only frames that the other peers are known to have too.

use std::collections::VecDeque;

use crate::common::ids::Frame;

/// Marks come 20 times a second, and a peer stalls within a few seconds of its last agreed frame.
const MAX_MARKS: usize = 64;

pub struct AgreedLength {
    /// The stream's length at times when it held no frame from the given one on, oldest first.
    marks: VecDeque<(Frame, u64)>,
    length: u64,
}

impl AgreedLength {
    pub fn new() -> Self {
        Self { marks: VecDeque::with_capacity(MAX_MARKS), length: 0 }
    }

    pub fn get(&self) -> u64 {
        self.length
    }

    /// The stream has `length` bytes and no frame from `next` on. Those before `agreed` are agreed.
    pub fn update(&mut self, length: u64, next: Frame, agreed: Frame) {
        if self.marks.len() == MAX_MARKS || self.marks.back().is_some_and(|it| it.0 == next) {
            self.marks.pop_back();
        }
        self.marks.push_back((next, length));
        while let Some(&(_, length)) = self.marks.front().filter(|(next, _)| *next <= agreed) {
            self.length = length;
            self.marks.pop_front();
        }
    }

    /// The stream's match is closed, and its closing says which frames count.
    pub fn close(&mut self, length: u64) {
        self.marks.clear();
        self.length = length;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_count_only_once_all_their_frames_are_agreed() {
        let mut agreed = AgreedLength::new();
        agreed.update(10, Frame(3), Frame(0));
        agreed.update(25, Frame(6), Frame(2));
        assert_eq!(agreed.get(), 0);
        agreed.update(40, Frame(9), Frame(7));
        assert_eq!(agreed.get(), 25);
    }
}
