//! The events that wait for the game to poll them.

use std::collections::VecDeque;
use std::mem::discriminant;

use crate::api::event::Event;
use crate::common::units::MAX_HUB_PLAYERS;

/// With this many waiting, events that only describe the moment make way for new ones.
const USUAL_CAPACITY: usize = 64;
/// Room for the latest of each kind that a game must act on, about each player.
const CAPACITY: usize = USUAL_CAPACITY + 3 * MAX_HUB_PLAYERS as usize;

pub struct Events {
    queue: VecDeque<Event>,
    dropped: u64,
}

/// Whether the stats or a later event tell the game all that it needs of this one.
fn is_advisory(event: &Event) -> bool {
    matches!(
        event,
        Event::Refused(_)
            | Event::PeerReady(_)
            | Event::PeerConnected(_)
            | Event::DelayChanged(_)
            | Event::DelayStuck(_)
            | Event::PeerInterrupted(_)
            | Event::WaitingForGame(_)
            | Event::PeerResumed(_)
            | Event::SpectatorsChanged(_)
            | Event::SendFailed(_)
    )
}

/// Whether both are of one kind, and about the same player if that kind is about one.
fn is_same_subject(a: &Event, b: &Event) -> bool {
    match (a, b) {
        (Event::PeerLeft { peer: a, .. }, Event::PeerLeft { peer: b, .. })
        | (Event::PeerJoined { peer: a, .. }, Event::PeerJoined { peer: b, .. })
        | (Event::PlayerData(a), Event::PlayerData(b)) => a == b,
        _ => discriminant(a) == discriminant(b),
    }
}

impl Events {
    pub fn new() -> Self {
        Self { queue: VecDeque::with_capacity(CAPACITY), dropped: 0 }
    }

    pub fn push(&mut self, event: Event) {
        if self.queue.len() >= USUAL_CAPACITY
            && let Some(at) = self.least_needed()
        {
            self.queue.remove(at);
            self.dropped += 1;
        }
        self.queue.push_back(event);
    }

    /// The oldest advisory event. If there is none and no room either, the oldest that a later one
    /// supersedes, of the subject that has the most.
    fn least_needed(&self) -> Option<usize> {
        let repeats = |at: &usize| {
            self.queue
                .range(at + 1..)
                .filter(|later| is_same_subject(&self.queue[*at], later))
                .count()
        };
        let superseded = || (0..self.queue.len()).rev().max_by_key(repeats);
        self.queue
            .iter()
            .position(is_advisory)
            .or_else(|| (self.queue.len() == CAPACITY).then(superseded)?)
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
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

    const DESYNC: Event = Event::Desync { frame: 7, peers: 0b10 };

    fn after(events: impl IntoIterator<Item = Event>) -> Events {
        let mut queue = Events::new();
        for event in [DESYNC].into_iter().chain(events) {
            queue.push(event);
        }
        queue
    }

    #[test]
    fn a_full_queue_drops_its_oldest_advisory_event_and_counts_it() {
        let mut events = after((0..USUAL_CAPACITY as u32 + 1).map(Event::DelayChanged));
        assert_eq!([events.pop(), events.pop()], [Some(DESYNC), Some(Event::DelayChanged(2))]);
        assert_eq!(events.dropped, 2);
    }

    #[test]
    fn a_flood_of_one_kind_pushes_out_only_its_own() {
        let mut events = after((0..1000).map(Event::MatchData));
        assert_eq!((events.queue.len(), events.pop()), (CAPACITY, Some(DESYNC)));
        assert_eq!(events.queue.back(), Some(&Event::MatchData(999)));
    }
}
