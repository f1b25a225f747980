//! NAT hole punching. A NAT lets a caller in only after something has been sent to it, so a host
//! sends to each address of a caller that it expects. That also shows the caller a route back.

use super::DatagramQueue;
use crate::common::units::{Micros, Time};
use crate::format::wire::packet::{Packet, Preamble};
use crate::format::wire::{Route, Writer};

const MAX_TARGETS: usize = 48;
/// The first rounds are quick, and all of them take about ten seconds.
const QUICK_ROUNDS: u8 = 10;
const ROUNDS: u8 = 28;
const QUICK_GAP: Micros = Micros::from_ms(100);
const SLOW_GAP: Micros = Micros::from_ms(500);
/// Rate limit over all targets: after a first burst, one punch is sent per this long.
const PUNCH_COST: Micros = Micros::from_ms(10);
const PUNCH_BURST: Micros = Micros::from_ms(200);

struct PunchTarget {
    token: u64,
    routes: Vec<Route>,
    rounds: u8,
    punch_at: Time,
}

pub struct HolePuncher {
    targets: Vec<PunchTarget>,
    credit: Time,
}

impl HolePuncher {
    pub fn new() -> Self {
        Self { targets: Vec::new(), credit: Time::LONG_AGO }
    }

    pub fn expect(&mut self, now: Time, token: u64, routes: Vec<Route>) {
        self.forget(token);
        if self.targets.len() == MAX_TARGETS {
            self.targets.remove(0);
        }
        self.targets.push(PunchTarget { token, routes, rounds: 0, punch_at: now });
    }

    pub fn forget(&mut self, token: u64) {
        self.targets.retain(|it| it.token != token);
    }

    pub fn run_timers(&mut self, now: Time, outbox: &mut DatagramQueue) {
        while let Some(next) = self.targets.iter_mut().min_by_key(|it| it.punch_at)
            && now >= next.punch_at.max(self.credit)
        {
            let mut punch = [0; Packet::PUNCH_SIZE];
            Packet::Punch { preamble: Preamble::ours(next.token) }
                .write(&mut Writer::new(&mut punch));
            for route in &next.routes {
                outbox.push(now, *route, &punch);
            }
            self.credit =
                self.credit.max(now - PUNCH_BURST) + PUNCH_COST * next.routes.len() as i64;
            next.rounds += 1;
            next.punch_at = now + if next.rounds < QUICK_ROUNDS { QUICK_GAP } else { SLOW_GAP };
            self.targets.retain(|it| it.rounds < ROUNDS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn punches_in(seconds: i64, callers: u64) -> usize {
        let (mut hole_puncher, mut outbox) = (HolePuncher::new(), DatagramQueue::new(64, 1 << 14));
        for it in 0..callers {
            hole_puncher.expect(Time(0), it, vec![Route::External(it); 2]);
        }
        let turn = |now| {
            hole_puncher.run_timers(now, &mut outbox);
            std::iter::from_fn(|| outbox.pop(now, &mut [0; Packet::PUNCH_SIZE])).count()
        };
        (0..seconds * 100).map(|at| Time(at * 10_000)).map(turn).sum()
    }

    #[test]
    fn punches_are_bounded_in_number_and_in_rate() {
        assert_eq!(punches_in(60, 1), 2 * usize::from(ROUNDS));
        assert_eq!(punches_in(2, 100), 220);
    }
}
