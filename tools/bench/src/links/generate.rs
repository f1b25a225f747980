//! The generated links. Each direction draws its own random numbers.

use std::time::Duration;

use fastrand::Rng;
use framelock_sim::{Link, Probe, ms};

/// How finely a link's changes are laid out in time.
const STEP_MS: u64 = 2;

/// Makes one direction of a link that lasts the given time.
pub type Generate = fn(Duration, &mut Rng) -> Link;

pub const LINKS: [(&str, Generate); 7] = [
    ("clean", |_, _| Link::one_way_ms(30)),
    ("loss", |_, _| Link::one_way_ms(30).with_loss(0.05)),
    ("bursts", bursts),
    ("jitter", |_, _| Link::one_way_ms(30).with_jitter_ms(25)),
    ("congestion", congestion),
    ("route change", route_change),
    ("spikes", spikes),
];

/// A link whose one-way delay in ms, or loss, is a function of the time in ms.
fn traced(length: Duration, mut delay_ms: impl FnMut(u64) -> Option<u64>) -> Link {
    let times = (0..length.as_millis() as u64).step_by(STEP_MS as usize);
    let probes = times.map(|at| Probe { sent: ms(at), delay: delay_ms(at).map(ms) });
    Link::recorded(probes.collect::<Vec<_>>())
}

/// Everything is lost for 20 to 80 ms, about every 4 s.
fn bursts(length: Duration, rng: &mut Rng) -> Link {
    let mut dead_until = 0;
    traced(length, |at| {
        if rng.u64(..4000) < STEP_MS {
            dead_until = at + rng.u64(20..=80);
        }
        (at >= dead_until).then_some(30)
    })
}

/// From 40 s to 60 s a queue wanders between empty and 80 ms.
fn congestion(length: Duration, rng: &mut Rng) -> Link {
    let mut queue_ms = 0_u64;
    traced(length, |at| {
        let change = if (40_000..60_000).contains(&at) { rng.i64(-1..=1) } else { -1 };
        queue_ms = queue_ms.saturating_add_signed(change).min(80);
        Some(30 + queue_ms)
    })
}

/// A longer route from 40 s to 80 s.
fn route_change(length: Duration, _: &mut Rng) -> Link {
    traced(length, |at| Some(if (40_000..80_000).contains(&at) { 70 } else { 30 }))
}

/// Every 10 s datagrams are held back for 120 ms, as when Wi-Fi scans other channels.
fn spikes(length: Duration, rng: &mut Rng) -> Link {
    let phase = rng.u64(..10_000);
    traced(length, |at| Some(30 + 120_u64.saturating_sub((at + phase) % 10_000)))
}
