//! `framelock simulate`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, value_parser};
use framelock_cli::{Error, MAX_SIZE, Trace, check_size, parse_start};
use framelock_sim::{Link, Probe, ms, secs};

use crate::chart;
use crate::compare::{Comparison, GameOptions};
use crate::group::{self, GroupOptions};
use crate::output::Output;

/// How long a described link is played, unless `--seconds` says.
pub const DESCRIBED_SECONDS: u64 = 60;

#[derive(Args)]
#[command(group = ArgGroup::new("traces").multiple(true))]
#[command(after_help = "Examples:
  framelock simulate --round-trip-ms 80 --jitter-ms 10 --loss-percent 2
  framelock simulate link.csv --chart link.svg
  framelock simulate ping.txt --ping-interval-ms 20 --json
  framelock simulate --players 8 --round-trip-ms 30 --player-link 6=200,50,2 --player-trace 7=wifi.csv")]
pub struct SimulateArgs {
    /// A CSV of t_ms,delay_ms[,back_ms], or saved ping output; at most 32 MiB
    #[arg(group = "traces", conflicts_with_all = ["round_trip_ms", "jitter_ms", "loss_percent"])]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub link: DescribedLink,
    /// How long to play, 5 to 3600 [default: 60, or the trace up to 600]
    #[arg(long, value_parser = value_parser!(u64).range(5..=3600))]
    pub seconds: Option<u64>,
    /// The interval that ping ran at [default: what its output shows, else 1000]
    #[arg(long, value_name = "MS", requires = "traces", value_parser = value_parser!(u64).range(1..=60_000))]
    ping_interval_ms: Option<u64>,
    /// Draw transit time, delay and stalls to this .svg or .html file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    pub game: GameOptions,
    #[command(flatten)]
    pub group: GroupOptions,
}

#[derive(Args, Clone, Copy, Debug, PartialEq)]
pub struct DescribedLink {
    /// Without a trace: the least round trip
    #[arg(long, value_name = "MS", default_value_t = 60.0, value_parser = up_to::<5000>, allow_negative_numbers = true)]
    pub round_trip_ms: f64,
    /// Without a trace: each datagram takes up to this much longer
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = up_to::<5000>, allow_negative_numbers = true)]
    pub jitter_ms: f64,
    /// Without a trace: the loss in each direction
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = up_to::<100>, allow_negative_numbers = true)]
    pub loss_percent: f64,
}

impl DescribedLink {
    pub fn one_direction(self) -> Link {
        Link {
            one_way: ms(1).mul_f64(self.round_trip_ms / 2.0),
            jitter: ms(1).mul_f64(self.jitter_ms),
            ..Link::default().with_loss(self.loss_percent / 100.0)
        }
    }

    fn trace(self, span: Duration) -> Trace {
        let link = self.one_direction();
        let mut rng = fastrand::Rng::with_seed(1);
        let [out, back] = [(); 2].map(|()| {
            let times = (0..span.as_millis() as u64).step_by(4).map(ms);
            times.map(|sent| Probe { sent, delay: link.transit(sent, &mut rng) }).collect()
        });
        Trace { out, back, interval_assumed: false }
    }
}

pub fn up_to<const MAX: u32>(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value| (0.0..=f64::from(MAX)).contains(value));
    value.ok_or(format!("expected a number from 0 to {MAX}"))
}

pub struct LoadedTrace {
    pub trace: Trace,
    /// A fault in the file that comes after what is played.
    later_fault: Option<Error>,
}

impl LoadedTrace {
    fn read(path: &Path, ping_interval: Option<Duration>, played: Duration) -> Result<Self> {
        let file = File::open(path)?;
        check_size(file.metadata()?.len())?;
        let mut bytes = Vec::new();
        // A pipe has no size to check beforehand.
        file.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
        let (trace, later_fault) = parse_start(&bytes, ping_interval, played)?;
        Ok(Self { trace, later_fault })
    }

    /// What the reader should know before trusting the figures.
    pub fn caveats(&self, span: Duration) -> Vec<String> {
        let Self { trace, later_fault } = self;
        let played = span.as_secs();
        let whole = trace.span().as_secs();
        let spacing = trace.spacing().as_millis();
        let caveats = [
            (played < whole)
                .then(|| format!("played the first {played} s of {whole}; see --seconds")),
            trace
                .interval_assumed
                .then(|| "assumed a ping a second; see --ping-interval-ms".into()),
            (spacing > 100).then(|| {
                format!(
                    "probes are {spacing} ms apart, so each spike or loss is taken to last as long"
                )
            }),
            later_fault.as_ref().map(|fault| format!("the trace was read only as far as {fault}")),
        ];
        caveats.into_iter().flatten().collect()
    }
}

impl SimulateArgs {
    /// The most of a trace that is played.
    pub fn longest_trace(&self) -> Duration {
        secs(self.seconds.unwrap_or(600))
    }

    pub fn load(&self, path: &Path) -> Result<LoadedTrace> {
        LoadedTrace::read(path, self.ping_interval_ms.map(ms), self.longest_trace())
            .with_context(|| path.display().to_string())
    }
}

fn is_html(chart: &Path) -> Result<bool> {
    match chart.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("svg") => Ok(false),
        Some("html" | "htm") => Ok(true),
        _ => bail!("the chart {} must be named .svg or .html", chart.display()),
    }
}

pub fn run(arguments: &SimulateArgs, output: &mut Output) -> Result<()> {
    if let Some(players) = arguments.group.players {
        return group::run(arguments, players, output);
    }
    let html = arguments.chart.as_deref().map(is_html).transpose()? == Some(true);
    let (loaded, title) = match &arguments.trace {
        Some(path) => {
            (arguments.load(path)?, path.file_name().unwrap_or_default().to_string_lossy())
        }
        None => {
            let trace = arguments.link.trace(secs(arguments.seconds.unwrap_or(DESCRIBED_SECONDS)));
            (LoadedTrace { trace, later_fault: None }, "Described link".into())
        }
    };
    let trace = &loaded.trace;
    let span = trace.span().min(arguments.longest_trace());
    let comparison = Comparison::run(trace, span, &arguments.game)?;
    if let Some(path) = &arguments.chart {
        let svg = chart::svg(&title, trace, &comparison);
        fs::write(path, if html { chart::page(&title, &svg) } else { svg })
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut json = comparison.json();
    let mut lines = comparison.lines();
    let notes = loaded.caveats(span);
    lines.extend(notes.iter().map(|note| format!("Note: {note}.")));
    json["notes"] = notes.into();
    Ok(output.print(&json, &lines)?)
}
