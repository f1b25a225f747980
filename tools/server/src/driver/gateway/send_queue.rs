//! The datagrams that wait for one connection. A reader that falls behind loses the oldest, as it would with UDP,
//! and so is never further behind than the system's buffers make it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Bytes;

/// A datagram that has waited this long has been overtaken by its repeats.
pub const STALE_AFTER: Duration = Duration::from_millis(250);
const MAX_DATAGRAMS: usize = 64;

pub struct SendQueue {
    state: Mutex<State>,
    changed: Notify,
    /// The count of all queues.
    dropped: Arc<AtomicU64>,
}

#[derive(Default)]
struct State {
    datagrams: VecDeque<(Instant, Bytes)>,
    is_closed: bool,
}

impl SendQueue {
    pub fn new(dropped: Arc<AtomicU64>) -> Self {
        Self { state: Mutex::default(), changed: Notify::new(), dropped }
    }

    pub fn push(&self, datagram: &[u8]) {
        let entry = (Instant::now(), Bytes::copy_from_slice(datagram));
        let mut state = self.state.lock();
        if state.datagrams.len() == MAX_DATAGRAMS {
            state.datagrams.pop_front();
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
        state.datagrams.push_back(entry);
        drop(state);
        self.changed.notify_one();
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    /// The oldest datagram that is not stale.
    pub fn try_pop(&self) -> Option<Bytes> {
        let mut state = self.state.lock();
        loop {
            let (queued_at, datagram) = state.datagrams.pop_front()?;
            if queued_at.elapsed() < STALE_AFTER {
                return Some(datagram);
            }
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Waits for a datagram. `None` once it is closed and empty.
    pub async fn pop(&self) -> Option<Bytes> {
        loop {
            let is_closed = self.is_closed();
            let datagram = self.try_pop();
            if datagram.is_some() || is_closed {
                return datagram;
            }
            self.changed.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_oldest_datagrams_are_dropped_when_too_many_or_too_old() {
        let queue = SendQueue::new(Arc::default());
        for number in 0..100 {
            queue.push(&[number]);
        }
        assert_eq!(queue.pop().await.unwrap(), [36][..]);
        tokio::time::advance(STALE_AFTER).await;
        queue.push(b"fresh");
        queue.close();
        assert_eq!([queue.pop().await, queue.pop().await], [Some("fresh".into()), None]);
        assert_eq!(queue.dropped.load(Ordering::Relaxed), 99);
    }
}
