//! A link's round trip, jitter and loss.

use std::fmt;
use std::time::Duration;

use framelock_cli::Trace;
use serde_json::{Value, json};

use crate::output::rounded;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkStats {
    /// The median.
    pub round_trip_ms: f64,
    /// The mean deviation from the median.
    pub jitter_ms: f64,
    /// The share of time in which a round trip fails.
    pub loss_percent: f64,
}

impl LinkStats {
    /// The figures for the first `span` of a trace.
    pub fn of(trace: &Trace, span: Duration) -> Self {
        let [out, back] = trace.directions();
        let mut trips = Vec::new();
        let mut lost = Duration::ZERO;
        for (index, probe) in out.iter().enumerate().take_while(|(_, it)| it.sent <= span) {
            let until = out.get(index + 1).map_or(span, |next| next.sent.min(span));
            match probe.delay.zip(back[index].delay) {
                Some((out, back)) => trips.push((out + back).as_secs_f64() * 1e3),
                None => lost += until - probe.sent,
            }
        }
        trips.sort_by(f64::total_cmp);
        let median = trips.get(trips.len() / 2).copied().unwrap_or(0.0);
        let deviation: f64 = trips.iter().map(|trip| (trip - median).abs()).sum();
        Self {
            round_trip_ms: median,
            jitter_ms: deviation / trips.len().max(1) as f64,
            loss_percent: 100.0 * lost.div_duration_f64(span),
        }
    }

    /// The form in which they are sent to the other side.
    pub fn in_thousandths(&self) -> [u32; 3] {
        [self.round_trip_ms, self.jitter_ms, self.loss_percent].map(|it| (it * 1e3).round() as u32)
    }

    pub fn from_thousandths(figures: [u32; 3]) -> Self {
        let [round_trip_ms, jitter_ms, loss_percent] = figures.map(|it| f64::from(it) / 1e3);
        Self { round_trip_ms, jitter_ms, loss_percent }
    }

    pub fn json(&self) -> Value {
        json!({
            "round_trip_ms": rounded(self.round_trip_ms),
            "jitter_ms": rounded(self.jitter_ms),
            "loss_percent": rounded(self.loss_percent),
        })
    }
}

impl fmt::Display for LinkStats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { round_trip_ms: trip, jitter_ms: jitter, loss_percent: loss } = self;
        write!(f, "round trip {trip:.1} ms, jitter {jitter:.1} ms, loss {loss:.1}%")
    }
}
