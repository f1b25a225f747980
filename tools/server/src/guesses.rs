//! Limits wrong codes, for each caller and in total.
//!
//! One total for everyone would let a few guessers shut every player out. So half of it is kept for
//! callers that have given no wrong code lately, which a guesser can be only once for each address.

use std::time::Duration;

use crate::expiring_map::ExpiringMap;
use crate::limits::{Bucket, Caller, Prefix, RateLimiter};
use crate::settings::{Rate, Settings};
use crate::telemetry::Limit;

const GUESSER_LIFETIME: Duration = Duration::from_secs(600);
const MAX_GUESSERS: usize = 32_768;

pub struct Guesses {
    per_caller: RateLimiter,
    /// The rate of each of the two halves.
    half: Rate,
    shared: Bucket,
    reserve: Bucket,
    /// The widest prefix of each caller that has given a wrong code lately.
    guessers: ExpiringMap<Prefix, ()>,
}

impl Guesses {
    pub fn new(settings: &Settings) -> Self {
        let Rate { burst, per_minute } = settings.max_guesses;
        Self {
            per_caller: RateLimiter::new(settings.guesses),
            half: Rate { burst: burst.div_ceil(2), per_minute: per_minute.div_ceil(2) },
            shared: Bucket::default(),
            reserve: Bucket::default(),
            guessers: ExpiringMap::new(GUESSER_LIFETIME, MAX_GUESSERS),
        }
    }

    /// Whether the caller may learn if a code is right.
    pub fn check(&self, now: Duration, caller: Caller) -> Result<(), Limit> {
        if !self.per_caller.has_one(now, caller) {
            return Err(Limit::Guesses);
        }
        let has_one = |bucket: Bucket| bucket.after_taking(now, self.half, 1, 1).is_some();
        let may_use_reserve = self.guessers.get(&site_of(caller)).is_none();
        if has_one(self.shared) || may_use_reserve && has_one(self.reserve) {
            Ok(())
        } else {
            Err(Limit::MaxGuesses)
        }
    }

    /// Counts a wrong code that `check` has allowed.
    pub fn take(&mut self, now: Duration, caller: Caller) {
        self.per_caller.take(now, caller, 1);
        self.guessers.insert(now, site_of(caller), ());
        for bucket in [&mut self.shared, &mut self.reserve] {
            if let Some(after) = bucket.after_taking(now, self.half, 1, 1) {
                *bucket = after;
                return;
            }
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.per_caller.run_timers(now);
        self.guessers.expire(now);
    }
}

fn site_of(caller: Caller) -> Prefix {
    caller.prefixes().last().expect("a caller is a prefix itself").0
}
