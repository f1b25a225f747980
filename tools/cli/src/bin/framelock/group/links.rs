//! Each player's link to a midpoint, and the path that two such links make.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use framelock_cli::Trace;
use framelock_sim::{Link, Probe, ms};
use serde_json::{Value, json};

use crate::link_stats::LinkStats;
use crate::simulate::{DescribedLink, up_to};

/// How finely a path is laid out in time.
const PATH_STEP: Duration = ms(2);

/// Where a link comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum LinkSource {
    Described(DescribedLink),
    Trace(PathBuf),
}

/// The value of `--player-link` or `--player-trace`.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub players: RangeInclusive<usize>,
    pub source: LinkSource,
}

impl Assignment {
    pub fn described(text: &str) -> Result<Self, String> {
        let (players, link) = split_players(text, "3=200,50,2")?;
        let (round_trip, jitter, loss) = match link.split(',').collect::<Vec<_>>()[..] {
            [round_trip] => (round_trip, "0", "0"),
            [round_trip, jitter] => (round_trip, jitter, "0"),
            [round_trip, jitter, loss] => (round_trip, jitter, loss),
            _ => return Err("expected at most three numbers: round trip, jitter and loss".into()),
        };
        let link = DescribedLink {
            round_trip_ms: up_to::<5000>(round_trip)
                .map_err(|why| format!("{why} as the round trip; a file goes in --player-trace"))?,
            jitter_ms: up_to::<5000>(jitter).map_err(|why| format!("{why} as the jitter"))?,
            loss_percent: up_to::<100>(loss).map_err(|why| format!("{why} as the loss"))?,
        };
        Ok(Self { players, source: LinkSource::Described(link) })
    }

    pub fn trace(text: &str) -> Result<Self, String> {
        let (players, path) = split_players(text, "3=wifi.csv")?;
        Ok(Self { players, source: LinkSource::Trace(path.into()) })
    }
}

fn split_players<'a>(
    text: &'a str,
    example: &str,
) -> Result<(RangeInclusive<usize>, &'a str), String> {
    let split = text.split_once('=').and_then(|(players, link)| {
        let (first, last) = players.split_once('-').unwrap_or((players, players));
        let players = first.parse().ok()?..=last.parse().ok()?;
        (!players.is_empty() && !link.is_empty()).then_some((players, link))
    });
    split.ok_or(format!("expected a player or a range such as 4-7, and then its link: {example}"))
}

/// A player's link to the midpoint. The default is perfect.
#[derive(Clone, Default)]
pub struct PlayerLink {
    up: Link,
    down: Link,
    /// The steady link that follows the scored time, so that the last freeze ends.
    healed: Link,
    pub description: String,
    pub json: Value,
}

impl PlayerLink {
    pub fn described(described: DescribedLink) -> Self {
        let DescribedLink { round_trip_ms, jitter_ms, loss_percent } = described;
        let link = described.one_direction();
        let mut description = format!("round trip {round_trip_ms} ms");
        if jitter_ms > 0.0 {
            description += &format!(", up to {jitter_ms} ms of jitter");
        }
        if loss_percent > 0.0 {
            description += &format!(", {loss_percent}% loss each way");
        }
        Self {
            healed: Link { one_way: link.one_way, ..Link::default() },
            up: link.clone(),
            down: link,
            description,
            json: LinkStats { round_trip_ms, jitter_ms, loss_percent }.json(),
        }
    }

    pub fn recorded(name: &str, trace: &Trace, span: Duration) -> Self {
        let stats = LinkStats::of(trace, span);
        let [up, down] = trace.directions().map(Link::recorded);
        let healed = Link { one_way: ms(1).mul_f64(stats.round_trip_ms / 2.0), ..Link::default() };
        let mut json = stats.json();
        json["trace"] = json!(name);
        Self { up, down, healed, description: format!("{name}: {stats}"), json }
    }

    /// Up this link and down the receiver's, for datagrams that are sent `during` that time.
    pub fn path_to(&self, receiver: &Self, during: Range<Duration>, rng: &mut Rng) -> Link {
        let mut probes = Vec::new();
        let mut sent = during.start;
        while sent < during.end {
            let up = self.up.transit(sent, rng);
            let delay = up.and_then(|up| Some(up + receiver.down.transit(sent + up, rng)?));
            probes.push(Probe { sent, delay });
            sent += PATH_STEP;
        }
        Link::recorded(probes)
    }

    pub fn healed_path_to(&self, receiver: &Self) -> Link {
        Link { one_way: self.healed.one_way + receiver.healed.one_way, ..Link::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_datagram_meets_the_receivers_link_as_it_is_when_it_gets_there() {
        let sender = DescribedLink { round_trip_ms: 20.0, jitter_ms: 0.0, loss_percent: 0.0 };
        let probes = |delays: [Option<u64>; 2]| {
            let probe =
                |(sent, delay): (_, Option<_>)| Probe { sent: ms(sent), delay: delay.map(ms) };
            [0, 100].into_iter().zip(delays).map(probe).collect()
        };
        let trace = Trace {
            out: probes([Some(1), Some(1)]),
            back: probes([Some(30), None]),
            interval_assumed: false,
        };
        let receiver = PlayerLink::recorded("", &trace, ms(200));
        let rng = &mut Rng::with_seed(1);
        let path = PlayerLink::described(sender).path_to(&receiver, ms(0)..ms(200), rng);
        assert_eq!([88, 90].map(|sent| path.transit(ms(sent), rng)), [Some(ms(40)), None]);
    }
}
