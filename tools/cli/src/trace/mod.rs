//! A recorded link, and the checks that hold whatever format it came in.

mod csv;
mod number;
mod ping;
mod ping_line;
mod text;

use std::fmt;
use std::time::Duration;

use framelock_sim::Probe;

/// The largest trace, in bytes.
pub const MAX_SIZE: u64 = 32 << 20;
/// Bounds delays, and how long a probe that arrived holds. More is most likely a wrong unit.
const MAX_GAP_MS: f64 = 60_000.0;

/// A link over time. Each probe holds until the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// One direction, in time order from zero.
    pub out: Vec<Probe>,
    /// The other direction, at the same times, or empty if it is alike.
    pub back: Vec<Probe>,
    /// Whether this is `ping` output that did not show its interval, so 1 s was assumed.
    pub interval_assumed: bool,
}

impl Trace {
    /// The mean time between probes.
    pub fn spacing(&self) -> Duration {
        let last = self.out.last().map_or(Duration::ZERO, |probe| probe.sent);
        last / (self.out.len().max(2) - 1) as u32
    }

    /// How long it lasts, with one spacing for the last probe.
    pub fn span(&self) -> Duration {
        self.out.last().map_or(Duration::ZERO, |probe| probe.sent + self.spacing())
    }

    /// The outward probes and the returning ones.
    pub fn directions(&self) -> [&[Probe]; 2] {
        [&self.out, if self.back.is_empty() { &self.out } else { &self.back }]
    }
}

/// Why a file is not a usable trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line at fault, from 1, if one is.
    pub line: Option<usize>,
    /// What is wrong, and how to fix it.
    pub cause: String,
}

impl Error {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    fn whole(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// Refuses a file of `size` bytes if that is past [`MAX_SIZE`].
pub fn check_size(size: u64) -> Result<(), Error> {
    if size <= MAX_SIZE {
        return Ok(());
    }
    Err(Error::whole(format!("a trace is at most {} MiB; cut it shorter", MAX_SIZE >> 20)))
}

/// Reads a trace in any format, in time and memory linear in its size.
pub fn parse(bytes: &[u8]) -> Result<Trace, Error> {
    parse_with(bytes, None)
}

/// As [`parse`], given the interval at which `ping` was run.
pub fn parse_with(bytes: &[u8], ping_interval: Option<Duration>) -> Result<Trace, Error> {
    check_size(bytes.len() as u64)?;
    parse_text(&text::decode(bytes), ping_interval)
}

/// As [`parse_with`], for playing only the first `played`. A line at fault after that ends the trace
/// there, and is returned with it.
pub fn parse_start(
    bytes: &[u8],
    ping_interval: Option<Duration>,
    played: Duration,
) -> Result<(Trace, Option<Error>), Error> {
    check_size(bytes.len() as u64)?;
    let text = text::decode(bytes);
    let error = match parse_text(&text, ping_interval) {
        Ok(trace) => return Ok((trace, None)),
        Err(error) => error,
    };
    // A summary that does not add up may be about any part.
    let line = text::lines(&text).find(|(line, _)| Some(*line) == error.line);
    let Some((_, row)) = line.filter(|(_, row)| !ping::is_summary(row)) else { return Err(error) };
    let (start, rest) = text.split_at(row.as_ptr().addr() - text.as_ptr().addr());
    let mut trace = parse_text(start, ping_interval);
    if trace.as_ref().is_ok_and(|it| it.interval_assumed)
        && let Some(interval) = ping::interval_in_summary(rest)
    {
        trace = parse_text(start, Some(interval));
    }
    match trace {
        Ok(trace) if trace.span() >= played => Ok((trace, Some(error))),
        _ => Err(error),
    }
}

fn parse_text(text: &str, ping_interval: Option<Duration>) -> Result<Trace, Error> {
    let trace = match csv::read(text)? {
        Some(trace) => trace,
        None => ping::read(text, ping_interval)?.ok_or_else(|| {
            Error::whole("found neither a header `t_ms,delay_ms` nor replies to `ping`")
        })?,
    };
    if trace.directions().iter().any(|probes| probes.iter().all(|probe| probe.delay.is_none())) {
        return Err(Error::whole("the trace has no probe that arrived"));
    }
    Ok(trace)
}

fn duration(ms: f64) -> Duration {
    Duration::from_micros((ms * 1e3).round() as u64)
}

fn check_gap(line: usize, gap_ms: f64) -> Result<(), Error> {
    if gap_ms <= MAX_GAP_MS {
        return Ok(());
    }
    Err(Error::at(line, "this is over 60 s after the probe before; check the unit, or split here"))
}

fn delay(line: usize, ms: f64) -> Result<Duration, Error> {
    if ms <= MAX_GAP_MS {
        return Ok(duration(ms));
    }
    Err(Error::at(line, "the delay is over 60 s; delays are in milliseconds"))
}
