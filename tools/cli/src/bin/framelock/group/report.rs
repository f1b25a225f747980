//! Each player's figures in each topology, as text and as JSON.

use std::time::Duration;

use framelock::{DelayMode, Topology};
use serde_json::{Value, json};

use super::links::PlayerLink;
use super::play::PlayerResult;
use crate::compare::mode_name;
use crate::output::rounded;

pub struct Report {
    pub span: Duration,
    pub mode: DelayMode,
    pub hub_plays: bool,
    pub predicts: bool,
    /// One for each player.
    pub links: Vec<PlayerLink>,
    pub results: Vec<(Topology, Vec<PlayerResult>)>,
    pub notes: Vec<String>,
}

pub fn topology_name(topology: Topology) -> String {
    format!("{topology:?}").to_lowercase()
}

fn player_json(result: &PlayerResult) -> Value {
    json!({
        "lag_ms": rounded(result.lag_ms),
        "redone_ms": rounded(result.resimulated_ms),
        "frozen_percent": rounded(result.frozen_percent),
        "stuck_percent": rounded(result.stuck_percent),
        "freezes": result.freezes,
        "longest_freeze_ms": result.longest_freeze.as_millis() as u64,
        "sent_bytes_per_second": result.sent_bytes_per_second.round() as u64,
        "received_bytes_per_second": result.received_bytes_per_second.round() as u64,
    })
}

impl Report {
    pub fn json(&self) -> Value {
        let topology = |(topology, players): &(Topology, Vec<PlayerResult>)| {
            json!({
                "topology": topology_name(*topology),
                "players": players.iter().map(player_json).collect::<Vec<_>>(),
            })
        };
        json!({
            "seconds": rounded(self.span.as_secs_f64()),
            "delay_mode": mode_name(self.mode),
            "hub_plays": self.hub_plays,
            "links": self.links.iter().map(|link| &link.json).collect::<Vec<_>>(),
            "topologies": self.results.iter().map(topology).collect::<Vec<_>>(),
            "notes": self.notes,
        })
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.title()];
        lines.extend(self.link_lines());
        lines.push(String::new());
        lines.extend(self.table());
        if !self.notes.is_empty() {
            lines.push(String::new());
        }
        lines.extend(self.notes.iter().map(|note| format!("Note: {note}.")));
        lines
    }

    fn title(&self) -> String {
        let has_hub = self.results.iter().any(|(topology, _)| *topology == Topology::Hub);
        let hub = match (has_hub, self.hub_plays) {
            (false, _) => "",
            (true, false) => ", where the hub is",
            (true, true) => ", and player 0 is the hub",
        };
        let seconds = self.span.as_secs_f64();
        let mode = mode_name(self.mode);
        format!("{seconds:.0} s with {mode} delay. Each player's link leads to a midpoint{hub}.")
    }

    /// A line for each run of players whose links are alike.
    fn link_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut first = 0;
        for run in self.links.chunk_by(|a, b| a.description == b.description) {
            let players = match run.len() {
                1 => format!("player {first}"),
                count => format!("players {first}-{}", first + count - 1),
            };
            lines.push(format!("  {players:<15}{}", run[0].description));
            first += run.len();
        }
        lines
    }

    fn table(&self) -> Vec<String> {
        let rollback = if self.predicts { "  rollback" } else { "" };
        let columns = format!("      lag{rollback}   frozen   stuck   KB/s up");
        let mut lines = vec![" ".repeat(6), "player".into()];
        lines.extend((0..self.links.len()).map(|player| format!("{player:<6}")));
        for (topology, players) in &self.results {
            let name = format!(" {} ", topology_name(*topology));
            let heading = [format!("{name:-^0$}", columns.len()), columns.clone()];
            let cells = heading.into_iter().chain(players.iter().map(|it| self.cells(it)));
            for (line, cells) in lines.iter_mut().zip(cells) {
                *line += &format!("   {cells}");
            }
        }
        lines
    }

    fn cells(&self, result: &PlayerResult) -> String {
        let PlayerResult { lag_ms, resimulated_ms, frozen_percent, stuck_percent, .. } = result;
        let rollback =
            if self.predicts { format!("{resimulated_ms:>7.1} ms") } else { String::new() };
        let sent = result.sent_bytes_per_second / 1e3;
        format!("{lag_ms:>6.1} ms{rollback}{frozen_percent:>8.2}%{stuck_percent:>7.2}%{sent:>10.1}")
    }
}
