//! How many hubs, seats and bytes there may be, in all and for each caller. A hub holds its share as a lease,
//! which it gives back by being dropped, on whichever thread it has run.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use framelock::Config;
use framelock::internals::room::RoomRefusal;
use framelock::internals::server_hub::{BlobUse, HubOperator};

use super::frame_counts::{FrameCounts, SharedFrameCounts};
use crate::limits::{Caller, Quota};
use crate::settings::Settings;
use crate::telemetry::Limit;

/// What a hub takes besides its history, and what each of its links takes, rounded up.
const HUB_MEMORY: usize = 256 << 10;
const LINK_MEMORY: usize = 128 << 10;
/// A hub's buffers of inputs and frames come to about this many frames, besides.
const BUFFERED_FRAMES: usize = 640;
/// For each second that spectators are held back.
const SPECTATOR_DELAY_MEMORY: usize = 320;
/// A seat counts once for each this many frames a second.
const SEAT_RATE: u32 = 60;
/// The copies of data that a hub may hold at once: the match's, a newer one, and one on its way.
const DATA_COPIES: usize = 3;
/// It also keeps this many of earlier matches for its spectators, up to `max_data_size` in all.
const CACHED_BLOBS: usize = 128;
/// Three for delayed spectators, the newest, and one on its way.
const SNAPSHOT_COPIES: usize = 5;
/// Refusals that nobody takes are dropped beyond this many.
const MAX_REFUSALS: usize = 256;

/// What the hubs hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HubUsage {
    /// Hubs that are running.
    pub hubs: usize,
    /// Their seats and places for spectators, taken or not, each counted once per 60 Hz.
    pub seats: usize,
    /// The most memory that they could come to use as things stand, in bytes.
    pub memory: usize,
}

impl HubUsage {
    fn amounts(self) -> [usize; 3] {
        [self.hubs, self.seats, self.memory]
    }
}

/// One resource, with the names of its limit in all and for a caller.
struct Pool {
    used: usize,
    limit: usize,
    quota: Quota,
    names: [Limit; 2],
}

struct Ledger {
    /// In the order of `HubUsage::amounts`.
    pools: [Pool; 3],
    /// The limits that running hubs have met, each with the address that was refused.
    refusals: Vec<(Limit, SocketAddr)>,
}

impl Ledger {
    /// Takes all of it or nothing.
    fn take(&mut self, caller: Caller, usage: HubUsage) -> Result<(), Limit> {
        for (pool, amount) in self.pools.iter().zip(usage.amounts()) {
            if !pool.quota.has_room(caller, amount) {
                return Err(pool.names[1]);
            } else if pool.used + amount > pool.limit {
                return Err(pool.names[0]);
            }
        }
        for (pool, amount) in self.pools.iter_mut().zip(usage.amounts()).filter(|(_, it)| *it > 0) {
            pool.used += amount;
            pool.quota.take(caller, amount);
        }
        Ok(())
    }
}

struct Shared {
    ledger: Mutex<Ledger>,
    frames: SharedFrameCounts,
}

impl Shared {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct HubLimits {
    shared: Arc<Shared>,
    max_frame_size: usize,
    max_data_size: usize,
    history_size: usize,
}

impl HubLimits {
    pub fn new(settings: &Settings) -> Self {
        let pool = |limit, each, names| Pool { used: 0, limit, quota: Quota::new(each), names };
        let pools = [
            pool(
                settings.max_hubs,
                settings.hubs_per_caller,
                [Limit::MaxHubs, Limit::HubsPerCaller],
            ),
            pool(
                settings.max_seats,
                settings.seats_per_caller,
                [Limit::MaxSeats, Limit::SeatsPerCaller],
            ),
            pool(
                settings.max_hub_memory,
                settings.hub_memory_per_caller,
                [Limit::MaxHubMemory, Limit::HubMemoryPerCaller],
            ),
        ];
        let ledger = Mutex::new(Ledger { pools, refusals: Vec::new() });
        Self {
            shared: Arc::new(Shared { ledger, frames: SharedFrameCounts::default() }),
            max_frame_size: settings.max_frame_size,
            max_data_size: settings.max_data_size,
            history_size: settings.history_size,
        }
    }

    /// Lowers the config's history and data to the server's limits, and takes what the hub needs to start.
    pub fn lease(&self, opener: SocketAddr, config: &mut Config) -> Result<Lease, Limit> {
        let frame_size = config.player_count as usize * config.input_size;
        if frame_size > self.max_frame_size {
            return Err(Limit::MaxFrameSize);
        }
        config.history_size = config.history_size.min(self.history_size);
        config.max_data_size = config.max_data_size.min(self.max_data_size);
        let links = (config.player_count + config.max_spectators) as usize;
        let hertz = config.tick_rate.numerator.div_ceil(config.tick_rate.denominator);
        let held_back = config.spectator_delay.as_secs() as usize * SPECTATOR_DELAY_MEMORY;
        let buffers = HUB_MEMORY + links * LINK_MEMORY + BUFFERED_FRAMES * frame_size;
        let usage = HubUsage {
            hubs: 1,
            seats: links * hertz.div_ceil(SEAT_RATE) as usize,
            memory: buffers + config.history_size + held_back,
        };
        self.shared.ledger().take(Caller::at(opener), usage)?;
        Ok(Lease {
            shared: Arc::clone(&self.shared),
            opener,
            shares: HashMap::from([(Caller::at(opener), usage)]),
            max_data_size: self.max_data_size,
            blobs: LargestBlobs {
                players: config.player_count as usize,
                links,
                ..Default::default()
            },
        })
    }

    pub fn usage(&self) -> HubUsage {
        let [hubs, seats, memory] = self.shared.ledger().pools.each_ref().map(|pool| pool.used);
        HubUsage { hubs, seats, memory }
    }

    pub fn frames(&self) -> FrameCounts {
        self.shared.frames.read()
    }

    pub fn take_refusals(&self) -> Vec<(Limit, SocketAddr)> {
        std::mem::take(&mut self.shared.ledger().refusals)
    }
}

/// The largest blob of each kind that a hub has been allowed, which bounds what it can hold.
#[derive(Clone, Copy, Default)]
struct LargestBlobs {
    players: usize,
    links: usize,
    match_data: usize,
    player_data: usize,
    snapshot: usize,
}

impl LargestBlobs {
    /// A slow reader keeps an old blob alive, so each link counts for one more of the largest.
    fn memory(&self, max_data_size: usize) -> usize {
        let data = self.match_data + self.players * self.player_data;
        let cached = (CACHED_BLOBS * self.match_data.max(self.player_data)).min(max_data_size);
        let being_sent = self.links * data.max(self.snapshot);
        DATA_COPIES * data + cached + SNAPSHOT_COPIES * self.snapshot + being_sent
    }
}

pub struct Lease {
    shared: Arc<Shared>,
    opener: SocketAddr,
    /// What each caller is charged. Blobs count against the guest that offers them, or else a stranger could
    /// use up the limit of everyone whose room it joins.
    shares: HashMap<Caller, HubUsage>,
    max_data_size: usize,
    blobs: LargestBlobs,
}

impl HubOperator for Lease {
    fn reserve(
        &mut self,
        supplier: Option<SocketAddr>,
        blob: BlobUse,
        size: usize,
    ) -> Result<(), RoomRefusal> {
        let supplier = supplier.unwrap_or(self.opener);
        let mut blobs = self.blobs;
        let largest = match blob {
            BlobUse::MatchData => &mut blobs.match_data,
            BlobUse::PlayerData => &mut blobs.player_data,
            BlobUse::Snapshot => &mut blobs.snapshot,
        };
        if size <= *largest {
            return Ok(());
        }
        *largest = size;
        let memory = blobs.memory(self.max_data_size) - self.blobs.memory(self.max_data_size);
        let mut ledger = self.shared.ledger();
        let taken = if size > self.max_data_size {
            Err(Limit::MaxDataSize)
        } else {
            ledger.take(Caller::at(supplier), HubUsage { memory, ..HubUsage::default() })
        };
        if let Err(limit) = taken {
            if ledger.refusals.len() < MAX_REFUSALS {
                ledger.refusals.push((limit, supplier));
            }
            return Err(limit.refusal().expect("every limit of a hub has one"));
        }
        self.shares.entry(Caller::at(supplier)).or_default().memory += memory;
        self.blobs = blobs;
        Ok(())
    }

    fn count_frame(&mut self, lateness: Duration, stand_ins: u32) {
        self.shared.frames.add(lateness, stand_ins);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        for (caller, usage) in &self.shares {
            let pools = &mut self.shared.ledger().pools;
            for (pool, amount) in pools.iter_mut().zip(usage.amounts()).filter(|(_, it)| *it > 0) {
                pool.used -= amount;
                pool.quota.release(*caller, amount);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_grows_with_its_largest_blob_and_all_of_it_comes_back() {
        let limits =
            HubLimits::new(&Settings { hub_memory_per_caller: 20 << 20, ..Settings::default() });
        let mut lease = limits.lease(([192, 0, 2, 1], 1).into(), &mut Config::new(4, 2)).unwrap();
        let before = limits.usage().memory;
        assert_eq!(
            [1 << 20, 1000].map(|size| lease.reserve(None, BlobUse::Snapshot, size)),
            [Ok(()); 2]
        );
        assert_eq!(limits.usage().memory - before, 9 << 20);
        assert_eq!(
            lease.reserve(None, BlobUse::Snapshot, 3 << 20),
            Err(RoomRefusal::HubMemoryPerCaller)
        );
        let guest = Some(([192, 0, 2, 2], 1).into());
        assert_eq!(lease.reserve(guest, BlobUse::Snapshot, 3 << 20), Ok(()));
        assert_eq!(
            lease.reserve(None, BlobUse::MatchData, 99 << 20),
            Err(RoomRefusal::MaxDataSize)
        );
        drop(lease);
        assert_eq!(limits.usage(), HubUsage::default());
    }
}
