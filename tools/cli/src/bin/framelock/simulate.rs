//! `framelock simulate`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, value_parser};
use framelock_cli::{Error, MAX_SIZE, Trace, check_size, parse_start};
use framelock_sim::{Link, Probe, ms, secs};

use crate::chart;
use crate::compare::{Comparison, GameOptions};
use crate::output::Output;

#[derive(Args)]
#[command(after_help = "Examples:
  framelock simulate --round-trip-ms 80 --jitter-ms 10 --loss-percent 2
  framelock simulate link.csv --chart link.svg
  framelock simulate ping.txt --ping-interval-ms 20 --json")]
pub struct SimulateArgs {
    /// A CSV of t_ms,delay_ms[,back_ms], or saved ping output; at most 32 MiB
    #[arg(conflicts_with_all = ["round_trip_ms", "jitter_ms", "loss_percent"])]
    trace: Option<PathBuf>,
    /// Without a trace: the least round trip
    #[arg(long, value_name = "MS", default_value_t = 60.0, value_parser = up_to::<5000>, allow_negative_numbers = true)]
    round_trip_ms: f64,
    /// Without a trace: each datagram takes up to this much longer
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = up_to::<5000>, allow_negative_numbers = true)]
    jitter_ms: f64,
    /// Without a trace: the loss in each direction
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = up_to::<100>, allow_negative_numbers = true)]
    loss_percent: f64,
    /// How long to play, 5 to 3600 [default: 60, or the trace up to 600]
    #[arg(long, value_parser = value_parser!(u64).range(5..=3600))]
    seconds: Option<u64>,
    /// The interval that ping ran at [default: what its output shows, else 1000]
    #[arg(long, value_name = "MS", requires = "trace", value_parser = value_parser!(u64).range(1..=60_000))]
    ping_interval_ms: Option<u64>,
    /// Draw transit time, delay and stalls to this .svg or .html file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    game: GameOptions,
}

fn up_to<const MAX: u32>(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value| (0.0..=f64::from(MAX)).contains(value));
    value.ok_or(format!("expected a number from 0 to {MAX}"))
}

/// The trace, and any fault in it that comes after what is `played`.
fn load(
    path: &Path,
    ping_interval: Option<Duration>,
    played: Duration,
) -> Result<(Trace, Option<Error>)> {
    let file = File::open(path)?;
    check_size(file.metadata()?.len())?;
    let mut bytes = Vec::new();
    // A pipe has no size to check beforehand.
    file.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
    Ok(parse_start(&bytes, ping_interval, played)?)
}

fn described(arguments: &SimulateArgs, span: Duration) -> Trace {
    let link = Link {
        one_way: ms(1).mul_f64(arguments.round_trip_ms / 2.0),
        jitter: ms(1).mul_f64(arguments.jitter_ms),
        ..Link::default().with_loss(arguments.loss_percent / 100.0)
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let [out, back] = [(); 2].map(|()| {
        let times = (0..span.as_millis() as u64).step_by(4).map(ms);
        times.map(|sent| Probe { sent, delay: link.transit(sent, &mut rng) }).collect()
    });
    Trace { out, back, interval_assumed: false }
}

fn is_html(chart: &Path) -> Result<bool> {
    match chart.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("svg") => Ok(false),
        Some("html" | "htm") => Ok(true),
        _ => bail!("the chart {} must be named .svg or .html", chart.display()),
    }
}

/// What the reader should know before trusting the figures.
fn caveats(trace: &Trace, span: Duration) -> Vec<String> {
    let played = span.as_secs();
    let whole = trace.span().as_secs();
    let spacing = trace.spacing().as_millis();
    let caveats = [
        (played < whole).then(|| format!("played the first {played} s of {whole}; see --seconds")),
        trace.interval_assumed.then(|| "assumed a ping a second; see --ping-interval-ms".into()),
        (spacing > 100).then(|| {
            format!("probes are {spacing} ms apart, so each spike or loss is taken to last as long")
        }),
    ];
    caveats.into_iter().flatten().collect()
}

pub fn run(arguments: &SimulateArgs, output: &mut Output) -> Result<()> {
    let html = arguments.chart.as_deref().map(is_html).transpose()? == Some(true);
    let longest = secs(arguments.seconds.unwrap_or(600));
    let ((trace, later_fault), title) = match &arguments.trace {
        Some(path) => (
            load(path, arguments.ping_interval_ms.map(ms), longest)
                .with_context(|| path.display().to_string())?,
            path.file_name().unwrap_or_default().to_string_lossy(),
        ),
        None => (
            (described(arguments, secs(arguments.seconds.unwrap_or(60))), None),
            "Described link".into(),
        ),
    };
    let span = trace.span().min(longest);
    let comparison = Comparison::run(&trace, span, &arguments.game)?;
    if let Some(path) = &arguments.chart {
        let svg = chart::svg(&title, &trace, &comparison);
        fs::write(path, if html { chart::page(&title, &svg) } else { svg })
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut json = comparison.json();
    let mut lines = comparison.lines();
    let mut notes = caveats(&trace, span);
    notes.extend(later_fault.map(|fault| format!("the trace was read only as far as {fault}")));
    lines.extend(notes.iter().map(|note| format!("Note: {note}.")));
    json["notes"] = notes.into();
    Ok(output.print(&json, &lines)?)
}
