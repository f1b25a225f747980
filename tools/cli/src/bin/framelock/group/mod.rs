//! `framelock simulate --players`: a group, each on a link of their own, in each topology.

mod links;
mod play;
mod report;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum, value_parser};
use framelock::{DelayMode, MAX_HUB_PLAYERS, MAX_PLAYERS, Topology};
use framelock_sim::secs;
use links::{Assignment, LinkSource, PlayerLink};
use report::{Report, topology_name};

use crate::output::{Output, progress};
use crate::simulate::{DESCRIBED_SECONDS, LoadedTrace, SimulateArgs};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum TopologyArg {
    Mesh,
    Hub,
    Both,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeArg {
    Fixed,
    Variable,
    Dynamic,
    Adaptive,
}

impl From<ModeArg> for DelayMode {
    fn from(mode: ModeArg) -> Self {
        match mode {
            ModeArg::Fixed => Self::Fixed,
            ModeArg::Variable => Self::Variable,
            ModeArg::Dynamic => Self::Dynamic,
            ModeArg::Adaptive => Self::Adaptive,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Several players")]
pub struct GroupOptions {
    /// Compare the topologies for 2 to 32 players, each with the link above to a midpoint
    #[arg(long, value_name = "N", conflicts_with = "chart", value_parser = value_parser!(u32).range(2..=i64::from(MAX_HUB_PLAYERS)))]
    pub players: Option<u32>,
    /// Another link for a player or a range, from 0: round trip and jitter in ms, loss in percent
    #[arg(long, value_name = "PLAYERS=MS[,MS[,PERCENT]]", requires = "players", value_parser = Assignment::described)]
    player_link: Vec<Assignment>,
    /// A trace for a player or a range
    #[arg(long, value_name = "PLAYERS=FILE", group = "traces", requires = "players", value_parser = Assignment::trace)]
    player_trace: Vec<Assignment>,
    /// What to play [default: both, or hub for over 16 players]
    #[arg(long, value_enum, requires = "players")]
    topology: Option<TopologyArg>,
    /// Player 0 is the hub, instead of a server at the midpoint
    #[arg(long, requires = "players")]
    hub_plays: bool,
    /// Every player's delay mode
    #[arg(long, value_name = "MODE", value_enum, default_value = "adaptive", requires = "players")]
    delay_mode: ModeArg,
}

impl GroupOptions {
    fn topologies(&self, players: u32) -> Result<Vec<Topology>> {
        let topologies = match self.topology {
            Some(TopologyArg::Mesh) => vec![Topology::Mesh],
            Some(TopologyArg::Hub) => vec![Topology::Hub],
            None if players > MAX_PLAYERS => vec![Topology::Hub],
            Some(TopologyArg::Both) | None => vec![Topology::Mesh, Topology::Hub],
        };
        ensure!(
            players <= MAX_PLAYERS || !topologies.contains(&Topology::Mesh),
            "a mesh has at most {MAX_PLAYERS} players; use --topology hub for {players}"
        );
        ensure!(
            !self.hub_plays || topologies.contains(&Topology::Hub),
            "a mesh has no hub; leave out --hub-plays, or use --topology hub or both"
        );
        Ok(topologies)
    }

    /// Where each player's link comes from.
    fn sources(&self, players: u32, usual: &LinkSource) -> Result<Vec<LinkSource>> {
        let mut sources = vec![None; players as usize];
        for assignment in self.player_link.iter().chain(&self.player_trace) {
            for player in assignment.players.clone() {
                let Some(source) = sources.get_mut(player) else {
                    bail!("there is no player {player}; the players are 0 to {}", players - 1);
                };
                let earlier = source.replace(&assignment.source);
                ensure!(earlier.is_none(), "player {player} has two links; give each player one");
            }
        }
        Ok(sources.into_iter().map(|source| source.unwrap_or(usual).clone()).collect())
    }
}

/// Each player's link, how long all of them last, and the traces' caveats.
fn load_links(
    arguments: &SimulateArgs,
    sources: &[LinkSource],
) -> Result<(Vec<PlayerLink>, Duration, Vec<String>)> {
    let mut traces: Vec<(_, LoadedTrace)> = Vec::new();
    for source in sources {
        if let LinkSource::Trace(path) = source
            && traces.iter().all(|(loaded, _)| *loaded != path)
        {
            traces.push((path, arguments.load(path)?));
        }
    }
    let span = match traces.iter().map(|(_, loaded)| loaded.trace.span()).min() {
        Some(shortest) => shortest.min(arguments.longest_trace()),
        None => secs(arguments.seconds.unwrap_or(DESCRIBED_SECONDS)),
    };
    let mut notes = Vec::new();
    let mut recorded = Vec::new();
    for (path, loaded) in traces {
        let name = path.display().to_string();
        notes.extend(loaded.caveats(span).iter().map(|caveat| format!("{name}: {caveat}")));
        if loaded.trace.span() == span && span < arguments.longest_trace() {
            let seconds = span.as_secs_f64();
            notes.push(format!("{name} ends after {seconds:.0} s, and the match with it"));
        }
        recorded.push((path, PlayerLink::recorded(&name, &loaded.trace, span)));
    }
    let link = |source: &LinkSource| match source {
        LinkSource::Described(link) => PlayerLink::described(*link),
        LinkSource::Trace(path) => {
            let (_, link) = recorded.iter().find(|it| it.0 == path).expect("it was loaded");
            link.clone()
        }
    };
    Ok((sources.iter().map(link).collect(), span, notes))
}

pub fn run(arguments: &SimulateArgs, players: u32, output: &mut Output) -> Result<()> {
    let options = &arguments.group;
    let topologies = options.topologies(players)?;
    let usual = match &arguments.trace {
        Some(path) => LinkSource::Trace(path.clone()),
        None => LinkSource::Described(arguments.link),
    };
    let (links, span, notes) = load_links(arguments, &options.sources(players, &usual)?)?;
    let mut config = arguments.game.config(options.delay_mode.into());
    config.player_count = players;
    let slices = span.div_duration_f64(play::SLICE).ceil() as u64;
    let bar = progress("simulating", slices * topologies.len() as u64);
    let mut results = Vec::new();
    for topology in topologies {
        config.topology = topology;
        let played = play::play(&config, options.hub_plays, &links, span, &bar);
        results.push((topology, played.with_context(|| topology_name(topology))?));
    }
    drop(bar);
    let report = Report {
        span,
        mode: config.delay_mode,
        hub_plays: options.hub_plays,
        predicts: config.prediction_frames > 0,
        links,
        results,
        notes,
    };
    Ok(output.print(&report.json(), &report.lines())?)
}
