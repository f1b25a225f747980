//! Rows of `t_ms,delay_ms`, and optionally `back_ms`.

use framelock_sim::Probe;

use super::text::{excerpt, lines};
use super::{Error, Trace, check_gap, delay, duration, number};

const NAMES: [&str; 3] = ["t_ms", "delay_ms", "back_ms"];

struct Header {
    separator: char,
    width: usize,
    /// Where each of `NAMES` is.
    columns: [Option<usize>; 3],
    repeats_a_name: bool,
}

fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    line.split(move |c| {
        quoted ^= c == '"';
        c == separator && !quoted
    })
    .map(|cell| cell.trim().trim_matches('"').trim())
}

/// Ignores case and punctuation, so that `Delay (ms)` is `delay_ms`.
fn is_named(cell: &str, name: &str) -> bool {
    let letters = cell.bytes().filter(u8::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase());
    letters.eq(name.bytes().filter(|c| *c != b'_'))
}

fn header(line: &str) -> Option<Header> {
    [',', ';', '\t', '|'].into_iter().filter(|c| line.contains(*c)).find_map(|separator| {
        let row = || cells(line, separator);
        let columns = NAMES.map(|name| row().position(|cell| is_named(cell, name)));
        columns[0].and(columns[1])?;
        let repeats_a_name =
            NAMES.iter().any(|name| row().filter(|cell| is_named(cell, name)).count() > 1);
        Some(Header { separator, width: row().count(), columns, repeats_a_name })
    })
}

impl Header {
    fn pick<'a>(&self, row: &'a str) -> [Option<&'a str>; 3] {
        self.columns.map(|column| cells(row, self.separator).nth(column?))
    }

    /// The decimal mark that the rows agree on.
    fn usual_mark<'a>(&self, rows: impl Iterator<Item = &'a str>) -> Option<char> {
        let mut marks =
            rows.flat_map(|row| self.pick(row)).flatten().filter_map(number::decimal_mark);
        match marks.next() {
            Some(first) => marks.all(|mark| mark == first).then_some(first),
            None => (self.separator == ',').then_some('.'),
        }
    }
}

/// `None` if there is no header.
pub fn read(text: &str) -> Result<Option<Trace>, Error> {
    let mut rows = lines(text);
    let Some((line, first, header)) = rows.find_map(|(n, row)| Some((n, row, header(row)?))) else {
        return Ok(None);
    };
    if header.repeats_a_name {
        return Err(Error::at(line, "two columns have the same name; remove one"));
    }
    // Skips a repeated header, comments, and rows that are empty or only give the unit.
    let rows = rows.filter(|(_, row)| {
        let has_data = cells(row, header.separator).any(|it| !it.is_empty() && !is_named(it, "ms"));
        has_data && *row != first && !row.starts_with("# ")
    });
    let mark = header.usual_mark(rows.clone().map(|(_, row)| row));
    let mut trace = Trace::default();
    let mut origin = None;
    let mut latest = None;
    for (line, row) in rows {
        if cells(row, header.separator).skip(header.width).any(|cell| !cell.is_empty()) {
            let cause = "more cells than the header has; decimal commas need quotes or semicolons";
            return Err(Error::at(line, cause));
        }
        let picked = header.pick(row);
        let cell = |index: usize| {
            picked[index].ok_or_else(|| {
                Error::at(line, format!("{} has no {} cell", excerpt(row), NAMES[index]))
            })
        };
        let value = |index: usize| {
            let cell = cell(index)?;
            number::read(cell, mark)
                .map_err(|why| Error::at(line, format!("{} {} {why}", NAMES[index], excerpt(cell))))
        };
        let time = value(0)?;
        let before = latest.replace(time).unwrap_or(time);
        if time < before {
            let cause =
                format!("t_ms {time} is out of order after {before}; sort the rows by time");
            return Err(Error::at(line, cause));
        }
        // An outage may last any time.
        let is_up = |probes: &&[Probe]| probes.last().is_some_and(|it| it.delay.is_some());
        if trace.directions().iter().all(is_up) {
            check_gap(line, time - before)?;
        }
        let sent = duration(time - *origin.get_or_insert(time));
        for (index, probes) in [(1, &mut trace.out), (2, &mut trace.back)] {
            if header.columns[index].is_some() {
                let lost = cell(index)?.is_empty();
                let delay = if lost { None } else { Some(delay(line, value(index)?)?) };
                probes.push(Probe { sent, delay });
            }
        }
    }
    Ok(Some(trace))
}
