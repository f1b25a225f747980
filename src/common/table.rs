//! A few values under stable ids.

use std::ops::{Index, IndexMut};

/// In the order of the ids. There are never more than a few dozen.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Table<K, V>(Vec<(K, V)>);

impl<K: Copy + Ord, V> Table<K, V> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Replaces whatever the id had.
    pub fn insert(&mut self, id: K, value: V) {
        match self.0.binary_search_by_key(&id, |(id, _)| *id) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => {
                self.0.reserve_exact(1);
                self.0.insert(at, (id, value));
            }
        }
    }

    pub fn remove(&mut self, id: K) -> Option<V> {
        self.position(id).map(|at| self.0.remove(at).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(K, &mut V) -> bool) {
        self.0.retain_mut(|(id, value)| keep(*id, value));
    }

    pub fn get(&self, id: K) -> Option<&V> {
        self.position(id).map(|at| &self.0[at].1)
    }

    pub fn get_mut(&mut self, id: K) -> Option<&mut V> {
        self.position(id).map(|at| &mut self.0[at].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> + Clone {
        self.0.iter().map(|(id, value)| (*id, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.0.iter_mut().map(|(id, value)| (*id, value))
    }

    pub fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    #[inline]
    fn position(&self, id: K) -> Option<usize> {
        match self.0.first() {
            // A duel's tables have one entry.
            Some((first, _)) if *first == id => Some(0),
            _ => self.search(id),
        }
    }

    fn search(&self, id: K) -> Option<usize> {
        self.0.binary_search_by_key(&id, |(id, _)| *id).ok()
    }
}

impl<K: Copy + Ord, V> Index<K> for Table<K, V> {
    type Output = V;
    fn index(&self, id: K) -> &V {
        self.get(id).expect("an id is not used after its removal")
    }
}

impl<K: Copy + Ord, V> IndexMut<K> for Table<K, V> {
    fn index_mut(&mut self, id: K) -> &mut V {
        self.get_mut(id).expect("an id is not used after its removal")
    }
}
