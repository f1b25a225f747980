//! The same link through each delay mode, in virtual time.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, value_parser};
use framelock::{Config, DelayMode, MAX_DELAY_FRAMES, MAX_PREDICTION_FRAMES, TickRate};
use framelock_cli::Trace;
use framelock_sim::{Link, Match, Probe, ms, secs};
use indicatif::ProgressBar;
use serde_json::{Value, json};

use crate::link_stats::LinkStats;
use crate::output::{progress, rounded};

const MODES: [DelayMode; 4] =
    [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];
/// How often the delay is sampled.
pub const SAMPLE_INTERVAL: Duration = ms(50);
/// A delay that moves within a match has to save more lag than this to be recommended.
const MIN_SAVING_MS: f64 = 8.0;

#[derive(Clone, Copy, ValueEnum)]
enum PacingArg {
    Game,
    Tick,
    Subframe,
}

#[derive(Args)]
#[command(next_help_heading = "The game")]
pub struct GameOptions {
    /// Frames per second
    #[arg(long, value_name = "HZ", default_value_t = 60, value_parser = value_parser!(u32).range(1..=240))]
    tick_rate: u32,
    /// Who decides when a tick happens
    #[arg(long, value_enum, default_value = "game")]
    pacing: PacingArg,
    /// The delay of the fixed mode
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(..=i64::from(MAX_DELAY_FRAMES)))]
    delay_frames: u32,
    /// The most delay that the other modes choose
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = value_parser!(u32).range(1..=i64::from(MAX_DELAY_FRAMES)))]
    max_delay_frames: u32,
    /// How many frames may be shown before they are confirmed
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=i64::from(MAX_PREDICTION_FRAMES)))]
    prediction_frames: u32,
}

impl GameOptions {
    /// For two players in a mesh.
    pub fn config(&self, mode: DelayMode) -> Config {
        let pacing = match self.pacing {
            PacingArg::Game => framelock::Pacing::Game,
            PacingArg::Tick => framelock::Pacing::Tick,
            PacingArg::Subframe => framelock::Pacing::Subframe,
        };
        let mut config = framelock_sim::config(2, mode, pacing);
        config.tick_rate = TickRate::hz(self.tick_rate);
        config.delay_frames = self.delay_frames;
        config.max_delay_frames = self.max_delay_frames;
        config.prediction_frames = self.prediction_frames;
        // An outage should show as frozen time, not end the comparison.
        config.connect_timeout = None;
        config.disconnect_timeout = None;
        config.ready_timeout = None;
        config.stall_timeout = None;
        config.join_timeout = None;
        config
    }
}

pub fn mode_name(mode: DelayMode) -> String {
    format!("{mode:?}").to_lowercase()
}

/// One mode's results. Lag, frozen time and stuck time are the mean of both players'.
pub struct ModeResult {
    pub mode: String,
    pub lag_ms: f64,
    /// `None` unless the game predicts.
    pub resimulated_ms: Option<f64>,
    pub frozen_percent: f64,
    stuck_percent: f64,
    /// One for each `SAMPLE_INTERVAL`.
    pub delays: Vec<Duration>,
    /// When each of the first player's freezes ended, and how long it was.
    pub freezes: Vec<(Duration, Duration)>,
    /// The least, the median and the most.
    delay_frames: [u32; 3],
    cost_ms: f64,
}

impl ModeResult {
    fn longest_freeze_ms(&self) -> u64 {
        self.freezes.iter().map(|(_, length)| length.as_millis() as u64).max().unwrap_or(0)
    }

    fn json(&self) -> Value {
        let [min, median, max] = self.delay_frames;
        json!({
            "delay_mode": self.mode,
            "min_delay_frames": min,
            "delay_frames": median,
            "max_delay_frames": max,
            "lag_ms": rounded(self.lag_ms),
            "redone_ms": rounded(self.resimulated_ms.unwrap_or(0.0)),
            "frozen_percent": rounded(self.frozen_percent),
            "stuck_percent": rounded(self.stuck_percent),
            "freezes": self.freezes.len(),
            "longest_freeze_ms": self.longest_freeze_ms(),
        })
    }

    fn row(&self) -> String {
        let Self {
            mode, lag_ms, frozen_percent, stuck_percent, delay_frames: [min, _, max], ..
        } = self;
        let delay = if min == max { min.to_string() } else { format!("{min}-{max}") };
        let resimulated = self.resimulated_ms.map(|ms| format!("{ms:>8.1} ms")).unwrap_or_default();
        let count = self.freezes.len();
        let longest = self.longest_freeze_ms();
        format!(
            "{mode:<9}{delay:>6}{lag_ms:>8.1} ms{resimulated}{frozen_percent:>8.2}%{stuck_percent:>7.2}%{count:>9}{longest:>7} ms"
        )
    }
}

fn play(
    config: &Config,
    links: &[Link; 2],
    span: Duration,
    bar: &ProgressBar,
) -> Result<ModeResult> {
    let mut world = Match::new(config);
    world.network.set_one_way(0, 1, links[0].clone());
    world.network.set_one_way(1, 0, links[1].clone());
    let mut delays = Vec::new();
    let mut frames = Vec::new();
    while world.now < span {
        world.run_for(SAMPLE_INTERVAL);
        let stats = world.games[0].session.stats();
        delays.push(if stats.frames > 0 { stats.delay } else { Duration::ZERO });
        if stats.frames > 0 {
            frames.push(stats.delay_frames);
        }
        bar.inc(1);
    }
    // A freeze counts only once it ends, so let the last one end.
    let stepped = [0, 1].map(|index| world.games[index].frames());
    world.run_until(secs(120), |it| it.games.iter().zip(stepped).all(|(a, b)| a.frames() > b));
    let [a, b] = [0, 1].map(|index| &world.games[index].lag_stats);
    ensure!(
        !frames.is_empty() && a.lag_ms() > 0.0 && b.lag_ms() > 0.0,
        "{:.1} s of this link is too short or too poor to connect and get past a 2 s warm-up",
        span.as_secs_f64()
    );
    frames.sort_unstable();
    let lag_ms = a.lag_ms().midpoint(b.lag_ms());
    let resimulated_ms =
        (config.prediction_frames > 0).then(|| a.resimulated_ms().midpoint(b.resimulated_ms()));
    let frozen_percent = a.frozen_percent().midpoint(b.frozen_percent());
    let stuck_percent = a.stuck_percent().midpoint(b.stuck_percent());
    Ok(ModeResult {
        mode: mode_name(config.delay_mode),
        lag_ms,
        resimulated_ms,
        frozen_percent,
        stuck_percent,
        delays,
        freezes: a.freezes.clone(),
        delay_frames: [0, frames.len() / 2, frames.len() - 1].map(|index| frames[index]),
        // Stuck controls are half as bad as a frozen picture.
        cost_ms: lag_ms
            + resimulated_ms.unwrap_or(0.0)
            + f64::from(config.frozen_price_ms) * (frozen_percent + stuck_percent / 2.0),
    })
}

pub struct Comparison {
    pub span: Duration,
    pub link: LinkStats,
    /// In the order of `MODES`.
    pub results: Vec<ModeResult>,
}

impl Comparison {
    /// Plays the first `span` of the trace.
    pub fn run(trace: &Trace, span: Duration, game: &GameOptions) -> Result<Self> {
        let link = LinkStats::of(trace, span);
        let healed = Probe { sent: span, delay: Some(ms(1).mul_f64(link.round_trip_ms / 2.0)) };
        let links = trace.directions().map(|probes| {
            let played = probes.iter().copied().take_while(|probe| probe.sent < span);
            Link::recorded(played.chain([healed]).collect::<Vec<_>>())
        });
        let bar = progress("simulating", 4 * span.div_duration_f64(SAMPLE_INTERVAL).ceil() as u64);
        let results = MODES.iter().map(|mode| play(&game.config(*mode), &links, span, &bar));
        Ok(Self { span, link, results: results.collect::<Result<_>>()? })
    }

    /// Fixed is left out: it does well only where its delay happens to suit the link.
    fn recommended(&self) -> &ModeResult {
        let automatic = &self.results[1..];
        let least = automatic.iter().map(|it| it.cost_ms).fold(f64::INFINITY, f64::min);
        let close = automatic.iter().find(|it| it.cost_ms <= least + MIN_SAVING_MS);
        close.expect("one has the least cost")
    }

    pub fn json(&self) -> Value {
        let best = self.recommended();
        json!({
            "seconds": rounded(self.span.as_secs_f64()),
            "link": self.link.json(),
            "modes": self.results.iter().map(ModeResult::json).collect::<Vec<_>>(),
            "recommended": { "delay_mode": best.mode, "delay_frames": best.delay_frames[1] },
        })
    }

    pub fn lines(&self) -> Vec<String> {
        let ModeResult { mode, delay_frames: [_, median, _], .. } = self.recommended();
        let resimulated = if self.results[0].resimulated_ms.is_some() { "   rollback" } else { "" };
        let mut lines = vec![
            format!("{:.0} s: {}", self.span.as_secs_f64(), self.link),
            String::new(),
            format!("mode      delay        lag{resimulated}   frozen   stuck  freezes   longest"),
        ];
        lines.extend(self.results.iter().map(ModeResult::row));
        let unit = if *median == 1 { "frame" } else { "frames" };
        lines.extend([String::new(), format!("Recommended: {mode}, at {median} {unit} of delay.")]);
        lines
    }
}
