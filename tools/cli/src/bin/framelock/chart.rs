//! One panel for each mode: its delay over the link's transit time, with stalls beneath.

use std::time::Duration;

use framelock_cli::Trace;

use crate::compare::{Comparison, ModeResult, SAMPLE_INTERVAL};
use crate::output::escape_controls;

/// The plot's width. Each pixel is one bucket of time, so the file's size is bounded.
const COLUMNS: usize = 810;
const PLOT_HEIGHT: f64 = 96.0;
const PANEL_HEIGHT: usize = 146;
const TRANSIT: &str = "#b9c4d0";
const DELAY: &str = "#1565c0";
const STALL: &str = "#d93025";
const LOSS: &str = "#e09b00";

fn escaped(text: &str) -> String {
    let mut short: String = text.chars().take(48).collect();
    if short.len() < text.len() {
        short.push('…');
    }
    escape_controls(&short).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The least of 1, 2 or 5 times a power of ten that reaches `value`.
fn round_step(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|m| m * power).find(|s| *s >= value).unwrap_or(10.0 * power)
}

fn millis(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}

struct Plot {
    span: Duration,
    top_ms: f64,
    /// By column, the slowest transit in either direction, and the share of time lost.
    transit_ms: Vec<f64>,
    lost: Vec<f64>,
}

impl Plot {
    fn new(trace: &Trace, comparison: &Comparison) -> Self {
        let delays = comparison.results.iter().flat_map(|it| &it.delays).copied();
        // Scaled to the delays, or one huge spike would flatten them.
        let most_ms = millis(delays.max().unwrap_or_default()).max(10.0) * 1.1;
        let step = round_step(most_ms / 10.0);
        let mut plot = Self {
            span: comparison.span,
            top_ms: (most_ms / step).ceil() * step,
            transit_ms: vec![0.0; COLUMNS],
            lost: vec![0.0; COLUMNS],
        };
        for probes in trace.directions() {
            for (index, probe) in probes.iter().enumerate() {
                let until = probes.get(index + 1).map_or(plot.span, |next| next.sent);
                for (column, share) in plot.columns(probe.sent, until) {
                    match probe.delay.map(millis) {
                        Some(ms) => plot.transit_ms[column] = plot.transit_ms[column].max(ms),
                        None => plot.lost[column] += share / 2.0,
                    }
                }
            }
        }
        plot
    }

    fn x(&self, time: Duration) -> f64 {
        time.div_duration_f64(self.span).min(1.0) * COLUMNS as f64
    }

    fn y(&self, ms: f64) -> f64 {
        PLOT_HEIGHT * (1.0 - (ms / self.top_ms).min(1.0))
    }

    /// The columns that a stretch of time touches, and how much of each it covers.
    fn columns(&self, from: Duration, to: Duration) -> impl Iterator<Item = (usize, f64)> + use<> {
        let from = self.x(from);
        let to = self.x(to);
        (from as usize..to.ceil() as usize)
            .map(move |column| (column, to.min(column as f64 + 1.0) - from.max(column as f64)))
    }

    /// Path commands that step through one value a column.
    fn steps(&self, values_ms: &[f64]) -> String {
        let mut x = 0;
        let step = |run: &[f64]| {
            x += run.len();
            format!("V{:.1}H{x}", self.y(run[0]))
        };
        values_ms.chunk_by(|a, b| a == b).map(step).collect()
    }

    fn panel(&self, result: &ModeResult) -> String {
        let ModeResult { mode, lag_ms, frozen_percent, .. } = result;
        let resimulated =
            result.resimulated_ms.map(|ms| format!(" rollback {ms:.0} ms,")).unwrap_or_default();
        let mut svg = format!(
            "<text y='-8' font-size='14' font-weight='bold' fill='#1f2933'>{mode}</text>\
             <text x='{COLUMNS}' y='-8' font-size='13' text-anchor='end' fill='#1f2933'>\
             lag {lag_ms:.0} ms,{resimulated} frozen {frozen_percent:.2}%</text>\
             <rect width='{COLUMNS}' height='{PLOT_HEIGHT}' fill='#f6f8fa'/>"
        );
        let step = round_step(self.top_ms / 4.0);
        for ms in (0..).map(|n| f64::from(n) * step).take_while(|ms| *ms <= self.top_ms) {
            let y = self.y(ms);
            svg += &format!(
                "<path d='M0 {y:.1}H{COLUMNS}' stroke='#e1e6eb'/>\
                 <text x='-7' y='{y:.1}' dy='4' text-anchor='end'>{ms} ms</text>"
            );
        }
        let mut delays = vec![0.0; COLUMNS];
        let mut frozen = vec![0.0; COLUMNS];
        for (index, delay) in (0..).zip(&result.delays) {
            for (column, _) in self.columns(SAMPLE_INTERVAL * index, SAMPLE_INTERVAL * (index + 1))
            {
                delays[column] = millis(*delay).max(delays[column]);
            }
        }
        for (end, length) in &result.freezes {
            for (column, share) in self.columns(*end - *length, *end) {
                frozen[column] += share;
            }
        }
        svg + &format!(
            "<path d='M0 {PLOT_HEIGHT}{}V{PLOT_HEIGHT}z' fill='{TRANSIT}'/>\
             <path d='M0 {PLOT_HEIGHT}{}' fill='none' stroke='{DELAY}' stroke-width='1.8'/>{}{}",
            self.steps(&self.transit_ms),
            self.steps(&delays),
            marks(&self.lost, PLOT_HEIGHT - 5.0, 5, LOSS),
            marks(&frozen, PLOT_HEIGHT + 3.0, 10, STALL),
        )
    }
}

/// A strip that is darker where a larger share of the column is affected.
fn marks(shares: &[f64], y: f64, height: u32, colour: &str) -> String {
    let marked = shares.iter().enumerate().filter(|(_, share)| **share > 0.0);
    let marks = marked.map(|(x, share)| {
        format!("<path d='M{x} {y}h1v{height}h-1z' opacity='{:.1}'/>", (0.4 + share).min(1.0))
    });
    format!("<g fill='{colour}'>{}</g>", marks.collect::<String>())
}

pub fn svg(title: &str, trace: &Trace, comparison: &Comparison) -> String {
    let plot = Plot::new(trace, comparison);
    let title = escaped(title);
    let link = comparison.link;
    let height = 94 + PANEL_HEIGHT * comparison.results.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='900' height='{height}' \
         viewBox='0 0 900 {height}' font-family='Helvetica, Arial, DejaVu Sans, sans-serif' \
         font-size='11' fill='#52606d' role='img'><title>{title}</title>\
         <rect width='900' height='{height}' fill='#fff'/>\
         <text x='64' y='30' font-size='18' font-weight='bold' fill='#1f2933'>{title}</text>\
         <text x='64' y='52' font-size='13'>{link}</text>\n"
    );
    let legend = [
        (548, TRANSIT, "one-way transit"),
        (680, DELAY, "delay"),
        (756, LOSS, "loss"),
        (826, STALL, "stall"),
    ];
    for (x, colour, label) in legend {
        svg += &format!(
            "<rect x='{x}' y='42' width='12' height='12' fill='{colour}'/>\
             <text x='{x}' dx='17' y='52' font-size='13'>{label}</text>"
        );
    }
    for (index, result) in comparison.results.iter().enumerate() {
        let y = 92 + PANEL_HEIGHT * index;
        svg += &format!("<g transform='translate(64 {y})'>{}</g>\n", plot.panel(result));
    }
    let step = round_step(plot.span.as_secs_f64() / 10.0).max(1.0) as usize;
    for second in (0..=plot.span.as_secs()).step_by(step) {
        let x = 64.0 + plot.x(Duration::from_secs(second));
        let y = height - 20;
        svg += &format!("<text x='{x:.0}' y='{y}' text-anchor='middle'>{second} s</text>");
    }
    svg + "</svg>\n"
}

pub fn page(title: &str, svg: &str) -> String {
    format!(
        "<!doctype html>\n<html lang='en'><meta charset='utf-8'><title>{}</title>\n\
         <style>svg{{display:block;margin:auto;max-width:100%;height:auto}}</style>\n{svg}</html>\n",
        escaped(title)
    )
}
