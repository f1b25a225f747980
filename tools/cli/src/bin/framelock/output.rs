//! Terminal output: text or JSON, with control characters escaped.

use std::io::{self, BufWriter, Stdout, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

/// Whether a character could steer a terminal, reorder text or break XML.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Escapes such characters as JSON does, so that JSON stays valid.
pub fn escape_controls(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe
}

/// Standard output, as text or as JSON.
pub struct Output {
    json: bool,
    sink: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, sink: BufWriter::new(io::stdout()) }
    }

    /// Prints one result in the chosen form.
    pub fn print(&mut self, json: &Value, lines: &[String]) -> io::Result<()> {
        if self.json {
            return writeln!(self.sink, "{}", escape_controls(&json.to_string()));
        }
        for line in lines {
            writeln!(self.sink, "{}", escape_controls(line))?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// A bar on standard error, if that is a terminal.
pub fn progress(task: &'static str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:40} {percent}%, {eta} left");
    ProgressBar::new(steps)
        .with_style(style.expect("the template is valid"))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

/// To two decimals, which is all that the figures are good for.
pub fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
