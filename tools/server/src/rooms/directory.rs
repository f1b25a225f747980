//! The listed rooms, in the order of a search and in the order of quick play.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use framelock::internals::room::{ListingKey, Vacancy};

use super::RoomId;
use crate::connections::ConnectionId;
use crate::expiring_map::ExpiringMap;

/// A room whose host has missed two keep-alive requests is no longer listed.
const HOST_SILENCE: Duration = Duration::from_secs(25);
/// How long seats are kept for a caller that quick play has sent to them, unless the host says sooner that
/// they are taken.
const RESERVATION_TIME: Duration = Duration::from_secs(5);

struct Entry {
    key: ListingKey,
    /// Oldest first.
    reservations: VecDeque<(ConnectionId, u8)>,
}

/// A pool, whether a match is on, the seats that are neither taken nor reserved, and the room.
type PoolKey = (u64, bool, u8, RoomId);

impl Entry {
    /// Rooms with a free seat come first, and among those the oldest.
    fn game_key(&self, room: RoomId) -> (u64, u64) {
        (self.key.game, u64::from(self.key.free_seats == 0) << 63 | room.0)
    }

    fn pool_key(&self, room: RoomId) -> PoolKey {
        let reserved = self.reservations.iter().map(|(_, seats)| *seats);
        let available = reserved.fold(self.key.free_seats, u8::saturating_sub);
        (self.key.pool, self.key.under_way, available, room)
    }
}

pub struct Directory {
    entries: HashMap<RoomId, Entry>,
    by_game: BTreeSet<(u64, u64)>,
    by_pool: BTreeSet<PoolKey>,
    /// The rooms that have a host, which may crash.
    hosted: ExpiringMap<RoomId, ()>,
    reservations: ExpiringMap<ConnectionId, RoomId>,
}

impl Directory {
    pub fn new() -> Self {
        Self {
            entries: HashMap::new(),
            by_game: BTreeSet::new(),
            by_pool: BTreeSet::new(),
            hosted: ExpiringMap::unbounded(HOST_SILENCE),
            reservations: ExpiringMap::unbounded(RESERVATION_TIME),
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Lists the room, or updates it. Seats that have been taken are no longer reserved.
    pub fn list(&mut self, room: RoomId, key: ListingKey) {
        let mut entry = self.take(room).unwrap_or(Entry { key, reservations: VecDeque::new() });
        let mut taken = entry.key.free_seats.saturating_sub(key.free_seats);
        while let Some(&(_, seats)) = entry.reservations.front().filter(|(_, it)| *it <= taken) {
            taken -= seats;
            entry.reservations.pop_front();
        }
        entry.key = key;
        self.put(room, entry);
    }

    /// As `list`, until the host falls silent.
    pub fn list_hosted(&mut self, now: Duration, room: RoomId, key: ListingKey) {
        self.list(room, key);
        self.hosted.insert(now, room, ());
    }

    pub fn unlist(&mut self, room: RoomId) {
        self.take(room);
        self.hosted.remove(&room);
    }

    /// A game's rooms from a page's `start` on, each with the start of a page that would begin with it.
    pub fn rooms_of(&self, game: u64, start: u64) -> impl Iterator<Item = (RoomId, u64)> {
        let places = self.by_game.range((game, start)..=(game, u64::MAX));
        places.map(|&(_, place)| (RoomId(place & u64::MAX >> 1), place))
    }

    /// The rooms that have the seats, best first: lobbies before matches, and the fullest, which starts soonest.
    pub fn vacancies(&self, Vacancy { pool, seats }: Vacancy) -> impl Iterator<Item = RoomId> {
        [false, true].into_iter().flat_map(move |under_way| {
            let first = (pool, under_way, seats.max(1), RoomId(0));
            let last = (pool, under_way, u8::MAX, RoomId(u64::MAX));
            self.by_pool.range(first..=last).map(|(.., room)| *room)
        })
    }

    pub fn reserve(&mut self, now: Duration, room: RoomId, caller: ConnectionId, seats: u8) {
        self.release(caller);
        if let Some(mut entry) = self.take(room) {
            entry.reservations.push_back((caller, seats));
            self.put(room, entry);
            self.reservations.insert(now, caller, room);
        }
    }

    pub fn release(&mut self, caller: ConnectionId) {
        if let Some(room) = self.reservations.remove(&caller) {
            self.cancel(caller, room);
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        for (room, ()) in self.hosted.expire(now) {
            self.take(room);
        }
        for (caller, room) in self.reservations.expire(now) {
            self.cancel(caller, room);
        }
    }

    fn cancel(&mut self, caller: ConnectionId, room: RoomId) {
        if let Some(mut entry) = self.take(room) {
            entry.reservations.retain(|(holder, _)| *holder != caller);
            self.put(room, entry);
        }
    }

    fn take(&mut self, room: RoomId) -> Option<Entry> {
        let entry = self.entries.remove(&room)?;
        self.by_game.remove(&entry.game_key(room));
        self.by_pool.remove(&entry.pool_key(room));
        Some(entry)
    }

    fn put(&mut self, room: RoomId, entry: Entry) {
        self.by_game.insert(entry.game_key(room));
        self.by_pool.insert(entry.pool_key(room));
        self.entries.insert(room, entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn key(free_seats: u8) -> ListingKey {
        ListingKey { game: 1, pool: 2, free_seats, under_way: false }
    }

    fn vacancies(directory: &Directory, seats: u8) -> Vec<u64> {
        directory.vacancies(Vacancy { pool: 2, seats }).map(|room| room.0).collect()
    }

    #[test]
    fn a_search_begins_with_free_seats_and_quick_play_with_the_fullest_lobby() {
        let mut directory = Directory::new();
        let playing = ListingKey { under_way: true, ..key(1) };
        for (room, key) in (1..).zip([key(0), playing, key(3), key(1), ListingKey::default()]) {
            directory.list(RoomId(room), key);
        }
        let places: Vec<_> = directory.rooms_of(1, 0).collect();
        assert!(places.iter().map(|(room, _)| room.0).eq([2, 3, 4, 1]));
        assert!(directory.rooms_of(1, places[2].1).eq(places[2..].iter().copied()));
        assert_eq!([vacancies(&directory, 1), vacancies(&directory, 2)], [vec![4, 3, 2], vec![3]]);
    }

    #[test]
    fn a_reserved_seat_counts_once_whether_it_is_taken_or_given_up() {
        let (mut directory, room) = (Directory::new(), RoomId(1));
        directory.list(room, key(2));
        for caller in [7, 8] {
            directory.reserve(Duration::ZERO, room, caller, 1);
        }
        directory.list(room, key(1));
        assert_eq!(vacancies(&directory, 1), [0; 0]);
        directory.run_timers(RESERVATION_TIME);
        assert_eq!([vacancies(&directory, 1), vacancies(&directory, 2)], [vec![1], vec![]]);
    }
}
