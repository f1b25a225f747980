//! The events that wait for the game to poll them.

use std::collections::VecDeque;

use crate::event::Event;

const CAPACITY: usize = 64;

pub struct Events {
    queue: VecDeque<Event>,
    dropped: u64,
}

impl Events {
    pub fn new() -> Self {
        Self { queue: VecDeque::with_capacity(CAPACITY), dropped: 0 }
    }

    pub fn push(&mut self, event: Event) {
        if self.queue.len() == CAPACITY {
            self.queue.pop_front();
            self.dropped += 1;
        }
        self.queue.push_back(event);
    }

    pub fn push_any(&mut self, event: Option<Event>) {
        event.into_iter().for_each(|event| self.push(event));
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.queue.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_drops_its_oldest_and_counts_it() {
        let mut events = Events::new();
        (0..CAPACITY as u32 + 2).for_each(|delay| events.push(Event::DelayChanged(delay)));
        assert_eq!((events.pop(), events.dropped), (Some(Event::DelayChanged(2)), 2));
    }
}
