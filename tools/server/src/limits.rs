//! Rate limits and quotas for each caller.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use crate::expiring_map::ExpiringMap;
use crate::settings::Rate;

/// The most callers that one rate limiter tracks. Each limiter has its own table, so that spoofed
/// STUN senders cannot evict a caller that is guessing codes.
const MAX_CALLERS: usize = 32_768;
const MINUTE: Duration = Duration::from_secs(60);
/// The lengths of the prefixes that providers give to one site (RIPE-690), each with how many
/// callers' limits it gets.
const IPV6_SHARES: [(u8, u32); 3] = [(64, 1), (56, 2), (48, 4)];

/// What a session's cookie shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Newcomer,
    /// Its address was in a room a moment ago.
    RecentMember,
}

impl Standing {
    /// Newcomers may have taken every place while members were away, as after a restart. All of
    /// those fitted before, so as many places again are enough, and still a bound.
    pub fn allowance(self, limit: usize) -> usize {
        match self {
            Self::Newcomer => limit,
            Self::RecentMember => limit.saturating_mul(2),
        }
    }
}

/// An IPv4 address, or the /64 of an IPv6 address, since one network has all of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Caller(IpAddr);

impl Caller {
    pub fn octets(self) -> [u8; 16] {
        match self.0 {
            IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
            IpAddr::V6(ip) => ip.octets(),
        }
    }

    pub fn is_loopback(self) -> bool {
        // Its /64 is all that is left of IPv6's loopback address.
        self.0.is_loopback() || self.0 == Ipv6Addr::UNSPECIFIED
    }

    pub fn at(address: SocketAddr) -> Self {
        Self(match framelock::internals::gateway::real_ip(address) {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        })
    }

    /// What it is counted by, narrowest first, each with its share.
    pub fn prefixes(self) -> impl Iterator<Item = (Prefix, u32)> {
        let shares = if self.0.is_ipv6() { &IPV6_SHARES[..] } else { &[(32, 1)] };
        shares.iter().map(move |&(length, share)| {
            let first = match self.0 {
                IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & !(u128::MAX >> length)).into(),
                ip => ip,
            };
            (Prefix(first, length), share)
        })
    }
}

/// Addresses that share a limit, as their first address and the length of their prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prefix(IpAddr, u8);

/// A token bucket, kept as the time at which it will be full again.
#[derive(Clone, Copy, Default)]
pub struct Bucket(Duration);

impl Bucket {
    /// `None` if it holds less than `count`. It is as large and as quick as `share` buckets of `rate`.
    pub fn after_taking(self, now: Duration, rate: Rate, share: u32, count: usize) -> Option<Self> {
        let full_at = now.max(self.0) + refill_time(rate, count as u64) / share;
        let fits = full_at - now <= refill_time(rate, rate.burst);
        (fits && count as u64 <= rate.burst).then_some(Self(full_at))
    }
}

/// A token bucket for each caller, and for each of its wider prefixes.
pub struct RateLimiter {
    rate: Rate,
    buckets: ExpiringMap<Prefix, Bucket>,
}

impl RateLimiter {
    pub fn new(rate: Rate) -> Self {
        Self { rate, buckets: ExpiringMap::new(refill_time(rate, rate.burst), MAX_CALLERS) }
    }

    pub fn has_one(&self, now: Duration, caller: Caller) -> bool {
        self.after_taking(now, caller, 1).is_some()
    }

    /// Takes all of `count` or nothing.
    pub fn take(&mut self, now: Duration, caller: Caller, count: usize) -> bool {
        let Some(buckets) = self.after_taking(now, caller, count) else { return false };
        for ((prefix, _), bucket) in caller.prefixes().zip(buckets) {
            self.buckets.insert(now, prefix, bucket);
        }
        true
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.buckets.expire(now);
    }

    fn after_taking(
        &self,
        now: Duration,
        caller: Caller,
        count: usize,
    ) -> Option<[Bucket; IPV6_SHARES.len()]> {
        let mut buckets = [Bucket::default(); _];
        for ((prefix, share), after) in caller.prefixes().zip(&mut buckets) {
            let before = self.buckets.get(&prefix).copied().unwrap_or_default();
            *after = before.after_taking(now, self.rate, share, count)?;
        }
        Some(buckets)
    }
}

fn refill_time(rate: Rate, count: u64) -> Duration {
    let nanos = MINUTE.as_nanos() * u128::from(count) / u128::from(rate.per_minute.max(1));
    Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
}

/// Counts how many of a resource each caller holds. The resource's own limit bounds the table.
pub struct Quota {
    limit: usize,
    held: HashMap<Prefix, usize>,
}

impl Quota {
    pub fn new(limit: usize) -> Self {
        Self { limit, held: HashMap::new() }
    }

    pub fn is_exhausted(&self, caller: Caller, standing: Standing) -> bool {
        caller.prefixes().any(|(prefix, share)| {
            let held = self.held.get(&prefix).copied().unwrap_or(0);
            held >= standing.allowance(self.limit).saturating_mul(share as usize)
        })
    }

    pub fn has_room(&self, caller: Caller, amount: usize) -> bool {
        caller.prefixes().all(|(prefix, share)| {
            let held = self.held.get(&prefix).copied().unwrap_or(0);
            held + amount <= self.limit.saturating_mul(share as usize)
        })
    }

    pub fn take(&mut self, caller: Caller, amount: usize) {
        for (prefix, _) in caller.prefixes() {
            *self.held.entry(prefix).or_default() += amount;
        }
    }

    pub fn release(&mut self, caller: Caller, amount: usize) {
        for (prefix, _) in caller.prefixes() {
            let held = self.held.get_mut(&prefix).expect("it was taken");
            *held -= amount;
            if *held == 0 {
                self.held.remove(&prefix);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caller(address: &str) -> Caller {
        Caller::at(address.parse().unwrap())
    }

    #[test]
    fn a_network_in_ipv6_is_one_caller() {
        assert_eq!(caller("[2001:db8:0:1::1]:1"), caller("[2001:db8:0:1:ffff::2]:2"));
        assert_ne!(caller("[2001:db8:0:1::1]:1"), caller("[2001:db8:0:2::1]:1"));
    }

    #[test]
    fn a_burst_is_followed_by_the_steady_rate() {
        let mut limiter = RateLimiter::new(Rate { burst: 20, per_minute: 30 });
        let mut taken_at = |secs| {
            let now = Duration::from_secs(secs);
            (0..100).filter(|_| limiter.take(now, caller("203.0.113.1:1"), 1)).count()
        };
        assert_eq!([0, 1, 2, 8, 1000].map(&mut taken_at), [20, 0, 1, 3, 20]);
    }

    #[test]
    fn countless_callers_fill_only_a_bounded_table() {
        let mut limiter = RateLimiter::new(Rate::per_second(1, 1));
        for ip in 0..2 * MAX_CALLERS as u32 {
            assert!(limiter.take(Duration::ZERO, Caller(IpAddr::V4(ip.into())), 1));
        }
        assert_eq!(limiter.buckets.len(), MAX_CALLERS);
    }
}
