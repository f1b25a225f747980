//! What `ping` prints on Linux, macOS and Windows.

use std::collections::BTreeMap;
use std::time::Duration;

use framelock_sim::Probe;

use super::ping_line::{self, Echo, Line};
use super::text::{excerpt, lines};
use super::{Error, Trace, delay, duration, number};

/// A ping's line, and its one-way delay unless it was lost.
type PingResult = (usize, Option<Duration>);

/// The pings of Linux and macOS, which are numbered.
#[derive(Default)]
struct UnixPings {
    results: BTreeMap<i64, PingResult>,
    latest: Option<i64>,
    /// The numbers and sending times, in ms, of replies that `-D` stamped.
    stamps: Vec<(i64, f64)>,
    /// The interval that the summary implies.
    interval_ms: Option<f64>,
    has_summary: bool,
}

impl UnixPings {
    fn add(&mut self, row: &str, printed: u32, (line, one_way): PingResult) -> Result<(), Error> {
        // Undoes the 16-bit wrap.
        let unwrapped = |old: i64| old + i64::from((i64::from(printed) - old) as i16);
        let number = *self.latest.insert(self.latest.map_or(printed.into(), unwrapped));
        let result = self.results.entry(number).or_insert((line, None));
        if self.has_summary || one_way.is_some() && result.1.is_some() {
            return Err(Error::at(line, "a second run of ping begins; keep one to a file"));
        } else if let Some(one_way) = one_way {
            result.1 = Some(one_way);
            let stamp = row.strip_prefix('[').and_then(|it| it.split_once(']')?.0.parse().ok());
            let sent = |seconds: f64| (number, (seconds - 2.0 * one_way.as_secs_f64()) * 1e3);
            self.stamps.extend(stamp.map(sent));
        }
        Ok(())
    }

    /// Linux prints nothing for a loss, so only the summary shows those at the ends.
    fn apply_summary(
        &mut self,
        line: usize,
        sent: u32,
        received: u32,
        ms: Option<u32>,
    ) -> Result<(), Error> {
        let replies = self.results.values().filter(|result| result.1.is_some()).count();
        if replies != received as usize {
            let cause =
                format!("the summary counts {received} replies, but the file has {replies}");
            return Err(Error::at(line, format!("{cause}; {SUMMARY_ADVICE}")));
        }
        let first = self.results.keys().next().map_or(1, |first| 1.min(*first));
        for number in [first, first + (i64::from(sent) - 1).max(0)] {
            self.results.entry(number).or_insert((line, None));
        }
        self.interval_ms = ms.map(|ms| f64::from(ms) / (f64::from(sent) - 1.0));
        self.has_summary = true;
        Ok(())
    }

    fn interval_ms(&self) -> Option<f64> {
        let stamped = match self.stamps[..] {
            [first, .., last] => Some((last.1 - first.1) / (last.0 - first.0) as f64),
            _ => None,
        };
        stamped.or(self.interval_ms).filter(|ms| ms.is_finite() && *ms > 0.0)
    }
}

const SUMMARY_ADVICE: &str = "save the whole run, or remove the summary";

/// Windows' pings, a line each. Several runs are played one after another.
#[derive(Default)]
struct WindowsPings<'a> {
    results: Vec<PingResult>,
    /// How many of those a summary has counted.
    counted: usize,
    /// The lines since the last reply that may be losses, and whether each looks like one.
    unclear: Vec<(usize, &'a str, bool)>,
    /// The first line that was counted as a loss without looking like one.
    first_ambiguous: Option<(usize, &'a str)>,
    /// A heading has come since the last reply or summary.
    has_heading: bool,
}

impl<'a> WindowsPings<'a> {
    fn is_under_way(&self) -> bool {
        self.results.len() > self.counted
    }

    fn add_reply(&mut self, result: PingResult) {
        self.take_losses(self.is_under_way() || self.has_heading);
        self.results.push(result);
        self.has_heading = false;
    }

    /// Counts the unclear lines as losses: all if `is_certain`, else those that look like one.
    fn take_losses(&mut self, is_certain: bool) {
        for (line, row, looks_lost) in self.unclear.drain(..).filter(|it| is_certain || it.2) {
            self.results.push((line, None));
            self.first_ambiguous = self.first_ambiguous.or((!looks_lost).then_some((line, row)));
        }
    }

    fn add_heading(&mut self) {
        if self.is_under_way() || self.has_heading {
            self.take_losses(true);
        }
        self.unclear.clear();
        self.has_heading = true;
    }

    fn apply_summary(&mut self, line: usize, sent: u32) -> Result<(), Error> {
        // Ctrl+Break prints the counts so far, and goes on.
        let found = self.results.len() - self.counted;
        if ![found, self.results.len()].contains(&(sent as usize)) {
            let cause = format!("the summary counts {sent} pings, but the file has {found}");
            return Err(Error::at(line, format!("{cause}; {SUMMARY_ADVICE}")));
        }
        *self = Self {
            counted: self.results.len(),
            results: std::mem::take(&mut self.results),
            ..Self::default()
        };
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<PingResult>, Error> {
        if self.is_under_way() {
            self.take_losses(false);
        }
        match self.first_ambiguous {
            // Skipping what may be a loss would flatter the link.
            Some((line, row)) => {
                let cause = "may or may not be a lost ping; remove it, or keep ping's summary";
                Err(Error::at(line, format!("{} {cause}", excerpt(row))))
            }
            None => Ok(self.results),
        }
    }
}

fn one_way(line: usize, time: &str) -> Result<Duration, Error> {
    let ms = number::read(&time.replace(',', "."), Some('.'))
        .map_err(|why| Error::at(line, format!("the time {} {why}", excerpt(time))))?;
    Ok(delay(line, ms)? / 2)
}

fn trace_of(
    results: BTreeMap<i64, PingResult>,
    known_ms: Option<f64>,
) -> Result<Option<Trace>, Error> {
    let Some(start) = results.keys().next().copied() else { return Ok(None) };
    if results.values().all(|result| result.1.is_none()) {
        return Err(Error::whole("no ping was answered; check the address, or ping another"));
    }
    let interval_ms = known_ms.unwrap_or(1000.0);
    let mut trace = Trace { interval_assumed: known_ms.is_none(), ..Trace::default() };
    let sent = |number: i64| duration((number - start) as f64 * interval_ms);
    // If losses far outnumber the lines, one probe stands for a run of them, which keeps memory
    // linear in the file's size.
    let pings = results.keys().next_back().map_or(0, |last| last - start + 1);
    let probes_per_run = if pings <= 16 * results.len() as i64 { usize::MAX } else { 1 };
    let mut next = start;
    for (number, (_, delay)) in results {
        let losses = (next..number).take(probes_per_run);
        trace.out.extend(losses.map(|lost| Probe { sent: sent(lost), delay: None }));
        trace.out.push(Probe { sent: sent(number), delay });
        next = number + 1;
    }
    Ok(Some(trace))
}

pub fn is_summary(row: &str) -> bool {
    matches!(ping_line::read(&row.trim().to_lowercase()), Line::Summary { .. })
}

/// The interval that the first summary in `text` implies.
pub fn interval_in_summary(text: &str) -> Option<Duration> {
    let (_, row) = lines(text).find(|(_, row)| is_summary(row))?;
    match ping_line::read(&row.trim().to_lowercase()) {
        Line::Summary { sent: sent @ 2.., elapsed_ms: Some(ms @ 1..), .. } => {
            Some(Duration::from_millis(ms.into()) / (sent - 1))
        }
        _ => None,
    }
}

/// `None` if there is no ping in it.
pub fn read(text: &str, interval: Option<Duration>) -> Result<Option<Trace>, Error> {
    let mut numbered = UnixPings::default();
    let mut unnumbered = WindowsPings::default();
    for (line, original) in lines(text) {
        let row = original.trim().to_lowercase();
        match ping_line::read(&row) {
            Line::Echoes(echoes) => {
                for Echo { number, time } in echoes {
                    let result = (line, time.map(|time| one_way(line, time)).transpose()?);
                    match number {
                        Some(number) => numbered.add(&row, number, result)?,
                        None => unnumbered.add_reply(result),
                    }
                }
            }
            Line::Summary { sent, received: Some(received), elapsed_ms } => {
                numbered.apply_summary(line, sent, received, elapsed_ms)?;
            }
            Line::Summary { sent, .. } => unnumbered.apply_summary(line, sent)?,
            Line::Times => unnumbered.has_heading = false,
            Line::Heading => unnumbered.add_heading(),
            Line::Sentence => unnumbered.unclear.push((line, original, true)),
            Line::Other => unnumbered.unclear.push((line, original, false)),
        }
    }
    let given_ms = interval.map(|it| it.as_secs_f64() * 1e3);
    if numbered.results.is_empty() {
        trace_of((0..).zip(unnumbered.finish()?).collect(), given_ms)
    } else {
        let known_ms = given_ms.or(numbered.interval_ms());
        trace_of(numbered.results, known_ms)
    }
}
