//! What `ping` prints on Linux, macOS and Windows.

use std::collections::BTreeMap;
use std::time::Duration;

use framelock_sim::Probe;

use super::text::{excerpt, lines};
use super::{Error, Trace, check_gap, delay, duration, number};

/// How Windows, which does not number its pings, reports a lost one.
const LOSSES: [&str; 5] = ["timed out", "unreachable", "failure", "failed", "expired"];

#[derive(Default)]
struct Pings {
    /// By number: the line, and the one-way delay.
    fates: BTreeMap<i64, (usize, Option<Duration>)>,
    latest: Option<i64>,
    /// The numbers and sending times, in ms, of replies that `-D` stamped.
    stamps: Vec<(i64, f64)>,
    /// From the summary: how many were sent, and over how many ms.
    sent: Option<u32>,
    elapsed_ms: Option<u32>,
}

fn integer_after(line: &str, key: &str) -> Option<u32> {
    line.split_once(key)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The value in `time=12.3 ms`, in any language. Summaries have a space after the `=`.
fn round_trip(line: &str) -> Option<&str> {
    line.split(['=', '<']).skip(1).find_map(|rest| {
        let value = rest.split_once("ms")?.0.trim_end();
        (!value.is_empty() && !value.contains(' ')).then_some(value)
    })
}

impl Pings {
    /// Undoes the 16-bit wrap; an unnumbered ping is the next one.
    fn number(&mut self, printed: Option<u32>) -> i64 {
        let number = match (printed, self.latest) {
            (Some(new), Some(old)) => old + i64::from((i64::from(new) - old) as i16),
            (Some(new), None) => new.into(),
            (None, old) => old.map_or(0, |old| old + 1),
        };
        *self.latest.insert(number)
    }

    fn note_reply(&mut self, line: usize, row: &str, number: i64, ms: f64) -> Result<(), Error> {
        let one_way = delay(line, ms)? / 2;
        let fate = self.fates.entry(number).or_insert((line, None));
        if fate.1.replace(one_way).is_some() {
            return Err(Error::at(
                line,
                "icmp_seq is out of order; keep one run of ping to a file",
            ));
        }
        let stamp = row.strip_prefix('[').and_then(|rest| rest.split_once(']')?.0.parse().ok());
        self.stamps.extend(stamp.map(|seconds: f64| (number, seconds * 1e3 - ms)));
        Ok(())
    }

    fn interval_ms(&self) -> Option<f64> {
        let stamped = match self.stamps[..] {
            [first, .., last] => Some((last.1 - first.1) / (last.0 - first.0) as f64),
            _ => None,
        };
        let summed = || Some(f64::from(self.elapsed_ms?) / (f64::from(self.sent?) - 1.0));
        stamped.or_else(summed).filter(|ms| ms.is_finite() && *ms > 0.0)
    }

    fn into_trace(mut self, first: i64, interval: Option<Duration>) -> Result<Trace, Error> {
        let known_ms = interval.map(|it| it.as_secs_f64() * 1e3).or_else(|| self.interval_ms());
        let interval_ms = known_ms.unwrap_or(1000.0);
        // Linux prints nothing for a loss, so only the summary shows those at the ends.
        let mut start = first;
        if let (Some(sent), Some((_, &(line, _)))) = (self.sent, self.fates.last_key_value()) {
            start = first.min(1);
            self.fates.entry(start + (i64::from(sent) - 1).max(0)).or_insert((line, None));
        }
        let mut trace = Trace { interval_assumed: known_ms.is_none(), ..Trace::default() };
        let sent = |number: i64| duration((number - start) as f64 * interval_ms);
        let mut next = start;
        for (number, (line, delay)) in self.fates {
            check_gap(line, (number - next + 1) as f64 * interval_ms)?;
            // One probe stands for a whole run of losses, which keeps memory in step with the file.
            if number > next {
                trace.out.push(Probe { sent: sent(next), delay: None });
            }
            trace.out.push(Probe { sent: sent(number), delay });
            next = number + 1;
        }
        Ok(trace)
    }
}

/// `None` if there is no ping in it.
pub fn read(text: &str, interval: Option<Duration>) -> Result<Option<Trace>, Error> {
    let (mut pings, mut unknown) = (Pings::default(), None);
    for (line, original) in lines(text) {
        let row = original.trim().to_lowercase();
        let printed =
            ["seq=", "icmp_seq ", "icmp_req="].iter().find_map(|k| integer_after(&row, k));
        if row.contains("dup!") {
            continue;
        } else if let Some((count, _)) = row.split_once(" packets transmitted") {
            (pings.sent, pings.elapsed_ms) = (count.parse().ok(), integer_after(&row, "time "));
        } else if let Some(value) = round_trip(&row) {
            // It may be a loss in another language, and skipping it would flatter the link.
            if let (Some((line, what)), None) = (unknown, printed) {
                let cause = "is neither a reply nor a loss; write a loss as `Request timed out.`";
                return Err(Error::at(line, format!("{} {cause}", excerpt(what))));
            }
            let ms = number::read(&value.replace(',', "."), Some('.'))
                .map_err(|why| Error::at(line, format!("the time {} {why}", excerpt(value))))?;
            let number = pings.number(printed);
            pings.note_reply(line, &row, number, ms)?;
        } else if printed.is_some() || LOSSES.iter().any(|loss| row.contains(loss)) {
            // macOS explains a loss on a line of its own, beside the numbered one.
            if printed.is_some() || !(row.starts_with("ping: s") || row.contains("bytes from")) {
                let number = pings.number(printed);
                pings.fates.entry(number).or_insert((line, None));
            }
        } else if pings.latest.is_some() {
            unknown.get_or_insert((line, original));
        }
    }
    let first = pings.fates.keys().next().copied();
    first.map(|first| pings.into_trace(first, interval)).transpose()
}
