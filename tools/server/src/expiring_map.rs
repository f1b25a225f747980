//! An LRU map whose entries expire when they have not been touched for a while.

use std::hash::{Hash, RandomState};
use std::time::Duration;

use hashlink::LinkedHashMap;

/// The most entries that one call expires, so that a mass timeout delays no datagram.
const EXPIRY_BATCH: usize = 256;

/// Entries are in the order of their last touch, so expiry looks only at those that are due.
pub struct ExpiringMap<K, V> {
    entries: LinkedHashMap<K, (Duration, V), RandomState>,
    lifetime: Duration,
    capacity: usize,
}

impl<K: Hash + Eq, V> ExpiringMap<K, V> {
    pub fn new(lifetime: Duration, capacity: usize) -> Self {
        Self { entries: LinkedHashMap::default(), lifetime, capacity }
    }

    /// For a map whose owner limits its size.
    pub fn unbounded(lifetime: Duration) -> Self {
        Self::new(lifetime, usize::MAX)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key).map(|(_, value)| value)
    }

    pub fn touch(&mut self, now: Duration, key: &K) -> Option<&mut V> {
        let (touched, value) = self.entries.to_back(key)?;
        *touched = now;
        Some(value)
    }

    /// Returns the least recently used entry, if that was evicted to make room.
    pub fn insert(&mut self, now: Duration, key: K, value: V) -> Option<(K, V)> {
        self.entries.insert(key, (now, value));
        if self.entries.len() > self.capacity { self.pop() } else { None }
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.entries.remove(key).map(|(_, value)| value)
    }

    pub fn expire(&mut self, now: Duration) -> Vec<(K, V)> {
        let due = self.entries.values().take_while(|(touched, _)| *touched + self.lifetime <= now);
        let count = due.take(EXPIRY_BATCH).count();
        (0..count).filter_map(|_| self.pop()).collect()
    }

    fn pop(&mut self) -> Option<(K, V)> {
        self.entries.pop_front().map(|(key, (_, value))| (key, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn secs(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    #[test]
    fn a_touch_puts_off_expiry() {
        let mut table = ExpiringMap::unbounded(secs(10));
        table.insert(secs(0), 'a', ());
        table.insert(secs(1), 'b', ());
        table.touch(secs(5), &'a');
        assert_eq!(table.expire(secs(11)), [('b', ())]);
        assert_eq!(table.expire(secs(15)), [('a', ())]);
    }

    #[test]
    fn a_full_table_gives_up_its_stalest_entry() {
        let mut table = ExpiringMap::new(secs(10), 2);
        for key in ['a', 'b', 'a'] {
            assert_eq!(table.insert(secs(0), key, ()), None);
        }
        assert_eq!(table.insert(secs(0), 'c', ()), Some(('b', ())));
    }

    #[test]
    fn a_crowd_is_forgotten_in_portions() {
        let mut table = ExpiringMap::unbounded(secs(1));
        for key in 0..EXPIRY_BATCH + 5 {
            _ = table.insert(secs(0), key, ());
        }
        assert_eq!([0; 3].map(|_| table.expire(secs(1)).len()), [EXPIRY_BATCH, 5, 0]);
    }
}
