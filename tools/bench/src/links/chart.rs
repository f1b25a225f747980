//! Lag against frozen time, a panel for each link, with every fixed delay as the line to beat.

use std::fs;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use anyhow::Result;
use framelock::{DelayMode, Pacing};
use framelock_sim::config;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::generate::{Generate, LINKS};
use super::{Metrics, measure, predicting};

const LAG_MS: Range<f64> = 20.0..180.0;
const FROZEN_PERCENT: Range<f64> = 0.0..4.0;
const FIXED_DELAYS: RangeInclusive<u32> = 2..=10;
const GREY: RGBColor = RGBColor(140, 140, 140);
const VERMILION: RGBColor = RGBColor(213, 94, 0);
const PREDICTING_SIZE: u32 = 6;
const FONT: (&str, u32) = ("sans-serif", 16);

/// The colours are Okabe and Ito's, which colour-blind readers can tell apart. Later dots are
/// smaller, so that none hides another.
const DOTS: [(&str, DelayMode, Pacing, RGBColor, u32); 4] = [
    ("variable", DelayMode::Variable, Pacing::Tick, RGBColor(230, 159, 0), 9),
    ("dynamic", DelayMode::Dynamic, Pacing::Tick, RGBColor(204, 121, 167), 7),
    ("adaptive", DelayMode::Adaptive, Pacing::Tick, RGBColor(0, 114, 178), 5),
    ("adaptive, sub-frame", DelayMode::Adaptive, Pacing::Subframe, RGBColor(0, 158, 115), 4),
];

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub fn write(path: &Path) -> Result<()> {
    if let Some(dir) = path.parent() {
        fs::create_dir_all(dir)?;
    }
    let sheet = SVGBackend::new(path, (1000, 540)).into_drawing_area();
    sheet.fill(&WHITE)?;
    let panels = sheet.split_evenly((2, (LINKS.len() + 1).div_ceil(2)));
    for (panel, (name, generate)) in panels.iter().zip(LINKS) {
        draw_link(panel, name, generate)?;
    }
    draw_legend(&panels[LINKS.len()])?;
    Ok(sheet.present()?)
}

fn point(figures: Metrics) -> (f64, f64) {
    (
        (figures.lag_ms + figures.resimulated_ms).min(LAG_MS.end),
        figures.frozen_percent.min(FROZEN_PERCENT.end),
    )
}

fn draw_link(panel: &Panel<'_>, name: &str, generate: Generate) -> Result<()> {
    let mut chart = ChartBuilder::on(panel)
        .caption(name, ("sans-serif", 19))
        .margin(10)
        .x_label_area_size(38)
        .y_label_area_size(38)
        .build_cartesian_2d(LAG_MS, FROZEN_PERCENT)?;
    let whole = |value: &f64| format!("{value:.0}");
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .label_style(("sans-serif", 14))
        .x_labels(5)
        .y_labels(5)
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .x_desc("lag, ms")
        .y_desc("frozen, %")
        .draw()?;
    let fixed = FIXED_DELAYS.map(|frames| {
        let mut config = config(2, DelayMode::Fixed, Pacing::Tick);
        config.delay_frames = frames;
        point(measure(&config, generate))
    });
    let fixed: Vec<_> = fixed.collect();
    chart.draw_series([PathElement::new(fixed.clone(), GREY)])?;
    chart.draw_series(fixed.into_iter().map(|at| Circle::new(at, 2, GREY.filled())))?;
    chart.draw_series(DOTS.map(|(_, mode, pacing, colour, radius)| {
        Circle::new(point(measure(&config(2, mode, pacing), generate)), radius, colour.filled())
    }))?;
    let predicted = point(measure(&predicting(DelayMode::Adaptive), generate));
    chart.draw_series([TriangleMarker::new(predicted, PREDICTING_SIZE, VERMILION.filled())])?;
    Ok(())
}

fn draw_legend(panel: &Panel<'_>) -> Result<()> {
    let fixed = format!("fixed, {} to {} frames", FIXED_DELAYS.start(), FIXED_DELAYS.end());
    let dots = DOTS.map(|(name, .., colour, radius)| (name, colour, radius));
    let entries = [(fixed.as_str(), GREY, 2)].into_iter().chain(dots);
    for (y, (name, colour, radius)) in (50..).step_by(28).zip(entries) {
        panel.draw(&Circle::new((45, y + 5), radius, colour.filled()))?;
        panel.draw(&Text::new(name, (64, y), FONT))?;
    }
    panel.draw(&TriangleMarker::new((45, 195), PREDICTING_SIZE, VERMILION.filled()))?;
    panel.draw(&Text::new("adaptive, predicting", (64, 190), FONT))?;
    Ok(panel.draw(&Text::new("Lower left is better.", (38, 228), FONT))?)
}
