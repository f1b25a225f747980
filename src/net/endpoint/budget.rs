//! Congestion control for the uplink, which all of an endpoint's links share.
//!
//! New input, acks and control are always sent. Repeats of input are suspended while they cause
//! queueing. Bulk is sent in one burst a tick, right after the input, and small enough to drain
//! before the next. The receiver echoes how long a burst's last datagram was queued, which measures
//! the link's speed without building a standing queue.

use crate::common::units::{Micros, Time};
use crate::format::wire::bulk::Echo;

/// Repeats stay off for this long after a queue is seen. If the queue returns with them, they may
/// cause it, and stay off for the next of these. Each try costs a stall.
const HOLDS: [Micros; 4] = [
    Micros::from_ms(1000),
    Micros::from_ms(4000),
    Micros::from_ms(64_000),
    Micros::from_ms(256_000),
];
const RECURRENCE_WINDOW: Micros = Micros::from_ms(2000);

/// A longer tick is split into several intervals, with one burst in each.
const MAX_BURST_INTERVAL: Micros = Micros::from_ms(17);
/// Input that a short stall has held up comes within this long, and must not find a burst before it.
const LATE_INPUT: Micros = Micros::from_ms(50);
/// With no input for this long, bulk may use nearly the whole link.
const IDLE: Micros = Micros::from_ms(1100);
/// What the link carries in an interval, in bytes: as first assumed, and at the least and the most.
const FIRST_CAPACITY: usize = 640;
const MIN_CAPACITY: usize = 160;
const MAX_CAPACITY: usize = 256 * 1024;
/// Keepalives measure nothing, so they may take this much of a burst unless the link has seemed
/// slower. It is enough for every spectator's.
const KEEPALIVE_CREDIT: usize = 1280;
/// A smaller datagram would be mostly headers.
pub const MIN_BULK_DATAGRAM: usize = 256;
/// With no echo for this long, bursts probably overflow a queue that is too short to show as delay.
const ECHO_TIMEOUT: Micros = Micros::from_ms(1500);

/// How much of the link's speed bulk takes, in percent, and by what factor it may grow in a round trip.
#[derive(Clone, Copy)]
struct BulkPolicy {
    share: usize,
    growth: usize,
}

const BESIDE_INPUT: BulkPolicy = BulkPolicy { share: 60, growth: 2 };
const ALONE: BulkPolicy = BulkPolicy { share: 94, growth: 3 };

pub struct Budget {
    queued: bool,
    /// An index of `HOLDS`.
    recurrences: usize,
    held_until: Time,
    period: Micros,
    interval: Micros,
    last_input: Time,
    /// When the last burst began, and when the next may.
    burst_began: Time,
    burst_at: Time,
    is_new_burst: bool,
    /// The bytes that this burst may still take, and that it has taken.
    credit: usize,
    spent: usize,
    /// The part of that credit which only keepalives may take.
    keepalive_credit: usize,
    /// The largest datagram that was not bulk, since the last burst and in the interval before.
    largest_other: [usize; 2],
    /// The latest estimates, newest first. Noise only ever lowers one, so the highest is used.
    capacities: [usize; 8],
    /// The same as they were measured, before their growth is limited.
    ceilings: [usize; 8],
    unanswered_since: Option<Time>,
}

impl Budget {
    pub fn new(period: Micros) -> Self {
        Self {
            queued: false,
            recurrences: 0,
            held_until: Time::LONG_AGO,
            period,
            interval: period / (period.0 as u64).div_ceil(MAX_BURST_INTERVAL.0 as u64) as i64,
            last_input: Time::LONG_AGO,
            burst_began: Time::LONG_AGO,
            burst_at: Time::LONG_AGO,
            is_new_burst: false,
            credit: 0,
            spent: 0,
            largest_other: [0; 2],
            capacities: [FIRST_CAPACITY; _],
            unanswered_since: None,
            keepalive_credit: 0,
            ceilings: [MAX_CAPACITY; _],
        }
    }

    /// Takes whether most links show a queue. Returns whether repeats are suspended.
    pub fn handle_queue(&mut self, now: Time, queued: bool) -> bool {
        if queued && now >= self.held_until {
            let has_recurred = now - self.held_until < RECURRENCE_WINDOW;
            self.recurrences =
                if has_recurred { (self.recurrences + 1).min(HOLDS.len() - 1) } else { 0 };
        }
        if queued {
            self.held_until = now + HOLDS[self.recurrences];
        }
        self.queued = queued;
        now < self.held_until
    }

    pub fn handle_new_input(&mut self, now: Time) {
        self.last_input = now;
        if now - self.burst_began >= self.interval / 2 {
            self.burst_at = now;
            self.end_burst();
        }
    }

    pub fn handle_echo(&mut self, now: Time, Echo { burst, waited }: Echo) {
        let burst = burst as usize;
        let policy = self.policy(now);
        let measured = (burst as u64 * self.interval.0 as u64 / waited.0.max(1) as u64)
            .min(MAX_CAPACITY as u64);
        // A small burst that met no queue says only that a somewhat larger one is safe.
        let safe = self.capacity().max(burst.saturating_mul(policy.growth * 100) / policy.share);
        self.capacities.rotate_right(1);
        self.capacities[0] = safe.min(measured as usize).max(MIN_CAPACITY);
        self.ceilings.rotate_right(1);
        self.ceilings[0] = measured as usize;
        self.unanswered_since = None;
    }

    /// When bulk may next be sent.
    pub fn deadline(&self) -> Time {
        if self.credit >= MIN_BULK_DATAGRAM { Time::LONG_AGO } else { self.burst_at }
    }

    /// There is bulk to send. Returns how many bytes of it may go now, headers included.
    pub fn poll_credit(&mut self, now: Time) -> Option<usize> {
        if self.credit < MIN_BULK_DATAGRAM && now >= self.burst_at {
            self.begin_burst(now);
        }
        (self.credit >= MIN_BULK_DATAGRAM).then_some(self.credit)
    }

    /// Once for each burst: when the next will begin at the latest.
    pub fn poll_new_burst(&mut self) -> Option<Time> {
        std::mem::take(&mut self.is_new_burst).then_some(self.burst_at)
    }

    /// The size of the burst, if a datagram of this size ends it.
    pub fn mark_for(&self, size: usize) -> Option<u32> {
        (self.credit < size + MIN_BULK_DATAGRAM).then_some((self.spent + size) as u32)
    }

    pub fn spend(&mut self, now: Time, size: usize, marked: bool) {
        self.credit = self.credit.saturating_sub(size);
        self.spent += size;
        if marked {
            self.end_burst();
            self.unanswered_since.get_or_insert(now);
        }
    }

    /// A keepalive does not count in the burst's size. A link's quickest datagram may have queued behind other
    /// keepalives too, so an echo does not show their time.
    pub fn spend_on_keepalive(&mut self, size: usize) {
        self.credit = self.credit.saturating_sub(size);
        self.keepalive_credit = self.keepalive_credit.saturating_sub(size);
    }

    /// Takes back what only keepalives may use. Returns the rest, if that is enough for a datagram.
    pub fn withdraw_keepalive_credit(&mut self) -> Option<usize> {
        self.credit = self.credit.saturating_sub(std::mem::take(&mut self.keepalive_credit));
        (self.credit >= MIN_BULK_DATAGRAM).then_some(self.credit)
    }

    /// A datagram has gone that is not bulk.
    pub fn handle_other_sent(&mut self, size: usize) {
        self.largest_other[0] = self.largest_other[0].max(size);
    }

    /// What is left of a burst is not kept, since it could hold up the next input.
    pub fn end_burst(&mut self) {
        self.withdraw_keepalive_credit();
        self.credit = self.credit.min(MIN_BULK_DATAGRAM - 1);
    }

    fn begin_burst(&mut self, now: Time) {
        self.withdraw_keepalive_credit();
        // A little longer than an interval, so that the input comes first if it is due.
        let next_chance = |since: Time| since + self.interval * 5 / 4;
        if now > self.last_input + self.interval / 4 && now < next_chance(self.last_input) {
            self.burst_at = next_chance(self.last_input);
            return;
        }
        let input_due = self.last_input + self.period;
        if now > input_due && now < input_due + LATE_INPUT {
            self.burst_at = input_due + LATE_INPUT;
            return;
        }
        self.burst_at = if self.is_idle(now) { now + self.interval } else { next_chance(now) };
        if self.unanswered_since.take_if(|since| now - *since > ECHO_TIMEOUT).is_some() {
            self.capacities = [(self.capacity() / 2).max(MIN_CAPACITY); _];
        }
        let share = self.policy(now).share / if self.queued { 2 } else { 1 };
        self.burst_began = now;
        self.is_new_burst = true;
        // The measured capacity allows for periodic traffic, but not for an MTU probe.
        let [latest, usual] = self.largest_other;
        let unusual = latest.saturating_sub(usual + MIN_BULK_DATAGRAM);
        self.largest_other = [0, latest];
        let allowance = (self.capacity() * share / 100).saturating_sub(unusual);
        // What is left over only ever makes up a datagram, so that no burst outlasts its interval.
        self.credit = (self.credit + allowance).min(allowance.max(MIN_BULK_DATAGRAM));
        self.spent = 0;
        let ceiling = if now < self.held_until {
            0
        } else {
            self.ceilings.into_iter().fold(MAX_CAPACITY, usize::min)
        };
        self.keepalive_credit =
            KEEPALIVE_CREDIT.min(ceiling * share / 100).saturating_sub(self.credit);
        self.credit += self.keepalive_credit;
    }

    fn capacity(&self) -> usize {
        self.capacities.into_iter().fold(0, usize::max)
    }

    fn is_idle(&self, now: Time) -> bool {
        now - self.last_input > IDLE
    }

    fn policy(&self, now: Time) -> BulkPolicy {
        if self.is_idle(now) { ALONE } else { BESIDE_INPUT }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Micros = Micros(16_000);

    #[test]
    fn repeats_stay_off_for_longer_each_time_that_they_bring_the_queue_back() {
        let (mut budget, mut now) = (Budget::new(INTERVAL), Time(0));
        let holds = [0, 1, 1, 5].map(|calm_s| {
            now += Micros::from_ms(1000 * calm_s);
            assert!(budget.handle_queue(now, true));
            let since = now;
            while budget.handle_queue(now, false) {
                now += Micros::from_ms(1000);
            }
            (now - since).0 / 1_000_000
        });
        assert_eq!(holds, [1, 4, 64, 1]);
    }

    /// The bursts on a link that carries 20,000 bytes a turn, with echoes five turns later.
    fn bursts(with_input: bool) -> Vec<usize> {
        let (mut budget, mut bursts) = (Budget::new(INTERVAL), Vec::<usize>::new());
        for interval in 0..60 {
            let now = Time(0) + INTERVAL * interval;
            if let Some(burst) = bursts.iter().rev().nth(4) {
                budget.handle_echo(
                    now,
                    Echo { burst: *burst as u32, waited: INTERVAL * *burst as i64 / 20_000 },
                );
            }
            if with_input {
                budget.handle_new_input(now);
            }
            budget.poll_credit(now);
            let credit = budget.withdraw_keepalive_credit().unwrap();
            budget.spend(now, credit, true);
            bursts.push(credit);
        }
        bursts
    }

    #[test]
    fn a_burst_grows_to_its_share_of_the_link_and_never_beyond() {
        for (with_input, share) in [(true, 12_000), (false, 18_800)] {
            let bursts = bursts(with_input);
            assert!(
                bursts[59].abs_diff(share) < 50 && bursts.iter().all(|it| *it < share + 100),
                "{bursts:?}"
            );
        }
    }

    #[test]
    fn bulk_that_turns_up_between_two_inputs_waits_for_the_next() {
        let mut budget = Budget::new(INTERVAL);
        budget.handle_new_input(Time(0));
        assert_eq!(budget.poll_credit(Time(10_000)), None);
        budget.handle_new_input(Time(16_000));
        assert!(budget.poll_credit(Time(16_000)).is_some());
    }
}
