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

/// An IPv4 address, or the /64 of an IPv6 address, since one home has all of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Caller(IpAddr);

impl Caller {
    pub fn octets(self) -> [u8; 16] {
        match self.0 {
            IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
            IpAddr::V6(ip) => ip.octets(),
        }
    }

    pub fn at(address: SocketAddr) -> Self {
        Self(match address.ip() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        })
    }
}

/// A token bucket for each caller, kept as the time at which it will be full again.
pub struct RateLimiter {
    rate: Rate,
    full_at: ExpiringMap<Caller, Duration>,
}

impl RateLimiter {
    pub fn new(rate: Rate) -> Self {
        Self { rate, full_at: ExpiringMap::new(refill_time(rate, rate.burst), MAX_CALLERS) }
    }

    pub fn has_one(&self, now: Duration, caller: Caller) -> bool {
        self.after_taking(now, caller, 1).is_some()
    }

    /// Takes all of `count` or nothing.
    pub fn take(&mut self, now: Duration, caller: Caller, count: usize) -> bool {
        let Some(full_at) = self.after_taking(now, caller, count) else { return false };
        self.full_at.insert(now, caller, full_at);
        true
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.full_at.expire(now);
    }

    fn after_taking(&self, now: Duration, caller: Caller, count: usize) -> Option<Duration> {
        let before = self.full_at.get(&caller).map_or(now, |full_at| now.max(*full_at));
        let after = before + refill_time(self.rate, count as u64);
        let fits = after - now <= refill_time(self.rate, self.rate.burst);
        (fits && count as u64 <= self.rate.burst).then_some(after)
    }
}

fn refill_time(rate: Rate, count: u64) -> Duration {
    let nanos = MINUTE.as_nanos() * u128::from(count) / u128::from(rate.per_minute.max(1));
    Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
}

/// Counts how many of a resource each caller holds. The resource's own limit bounds the table.
pub struct Quota {
    limit: usize,
    held: HashMap<Caller, usize>,
}

impl Quota {
    pub fn new(limit: usize) -> Self {
        Self { limit, held: HashMap::new() }
    }

    pub fn is_exhausted(&self, caller: Caller) -> bool {
        self.held.get(&caller).copied().unwrap_or(0) >= self.limit
    }

    pub fn take(&mut self, caller: Caller) {
        *self.held.entry(caller).or_default() += 1;
    }

    pub fn release(&mut self, caller: Caller) {
        let held = self.held.get_mut(&caller).expect("it was taken");
        *held -= 1;
        if *held == 0 {
            self.held.remove(&caller);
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
    fn a_home_in_ipv6_is_one_caller() {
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
        assert_eq!(limiter.full_at.len(), MAX_CALLERS);
    }
}
