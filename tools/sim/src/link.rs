//! What one direction of a link does to datagrams.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

/// One measurement of a link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Probe {
    /// When it was sent.
    pub sent: Duration,
    /// Its one-way delay, or `None` if it was lost.
    pub delay: Option<Duration>,
}

/// One direction of a link. The default is perfect.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// The least delay.
    pub one_way: Duration,
    /// Each datagram takes up to this much longer.
    pub jitter: Duration,
    /// The share of datagrams that are lost.
    pub loss: f64,
    /// The share that arrive twice.
    pub duplication: f64,
    /// The share that have a bit flipped.
    pub corruption: f64,
    /// Whether jitter lets one datagram overtake another.
    pub reorders: bool,
    /// Larger datagrams vanish, as on a path with a tunnel in it.
    pub size_limit: Option<usize>,
    /// Recorded probes, in time order. A datagram also gets the delay or loss of the latest probe
    /// before it.
    pub trace: Option<Arc<[Probe]>>,
}

impl Link {
    /// A steady link.
    pub fn one_way_ms(one_way: u64) -> Self {
        Self { one_way: crate::ms(one_way), ..Self::default() }
    }

    /// A link that loses everything.
    pub fn dead() -> Self {
        Self::default().with_loss(1.0)
    }

    /// A link that replays measurements.
    pub fn recorded(probes: impl Into<Arc<[Probe]>>) -> Self {
        Self { trace: Some(probes.into()), ..Self::default() }
    }

    /// The same link, losing this share of datagrams.
    pub fn with_loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// The same link with this much jitter.
    pub fn with_jitter_ms(self, jitter: u64) -> Self {
        Self { jitter: crate::ms(jitter), ..self }
    }

    /// The same link, dropping datagrams of more than `bytes`.
    pub fn with_size_limit(self, bytes: usize) -> Self {
        Self { size_limit: Some(bytes), ..self }
    }

    /// How long a datagram sent at `now` takes, or `None` if it is lost.
    pub fn transit(&self, now: Duration, rng: &mut Rng) -> Option<Duration> {
        let traced = self.trace.as_deref().map_or(Some(Duration::ZERO), |probes| {
            probes.get(probes.partition_point(|probe| probe.sent <= now).saturating_sub(1))?.delay
        })?;
        (rng.f64() >= self.loss).then(|| traced + self.one_way + self.jitter.mul_f64(rng.f64()))
    }
}
