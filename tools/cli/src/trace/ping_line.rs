//! What one line of `ping` says, told by its shape, since its words come in any language.

/// One ping's result, as printed.
pub struct Echo<'a> {
    /// Windows does not number its pings.
    pub number: Option<u32>,
    /// The round trip in ms, unless it was lost.
    pub time: Option<&'a str>,
}

pub enum Line<'a> {
    /// Several, where line breaks went missing.
    Echoes(Vec<Echo<'a>>),
    /// Windows counts a refusal as received, so only the others' count is kept.
    Summary {
        sent: u32,
        received: Option<u32>,
        elapsed_ms: Option<u32>,
    },
    /// The least, most and mean round trip, which end a run.
    Times,
    /// It ends with a colon, as the line before Windows' pings and before its summary does.
    Heading,
    /// It ends with a full stop, as Windows' line for a lost ping does.
    Sentence,
    Other,
}

/// As in `time=12.3 ms`.
struct Field<'a> {
    /// The ASCII that comes just before the sign.
    key: &'a str,
    value: &'a str,
    /// Up to the next field's sign.
    rest: &'a str,
}

/// With `spaced`, those like `Sent = 4`, which only summaries have.
fn fields(row: &str, spaced: bool) -> Vec<Field<'_>> {
    let parts: Vec<&str> = row.split(['=', '<']).collect();
    let fields = parts.windows(2).filter_map(|pair| {
        let after = if spaced { pair[1].strip_prefix(' ')? } else { pair[1] };
        let end = after.find(|c| !matches!(c, '0'..='9' | '.' | ',' | '-')).unwrap_or(after.len());
        let value = after[..end].trim_end_matches(['.', ',']);
        let key = pair[0].rsplit(|c: char| !c.is_ascii_alphabetic()).next()?;
        (!value.is_empty()).then_some(Field { key, value, rest: &after[end..] })
    });
    fields.collect()
}

fn integers(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

fn is_number(field: &Field<'_>) -> bool {
    matches!(field.key, "seq" | "req")
}

fn is_hop_count(field: &Field<'_>) -> bool {
    matches!(field.key, "ttl" | "hlim")
}

/// `icmp_seq=1 ttl=55 time=42.2 ms`, or the number alone beside a loss.
fn numbered<'a>(fields: &[Field<'a>]) -> Vec<Echo<'a>> {
    let groups = fields.chunk_by(|_, next| !is_number(next)).filter(|it| is_number(&it[0]));
    let echoes = groups.filter_map(|group| {
        let time = group[1..].iter().find(|it| !is_hop_count(it));
        let echo =
            Echo { number: Some(group[0].value.parse().ok()?), time: time.map(|it| it.value) };
        (!time.is_some_and(|it| it.rest.contains("dup!"))).then_some(echo)
    });
    echoes.collect()
}

/// `bytes=32 time=40ms TTL=55`, or over IPv6 the time alone.
fn unnumbered<'a>(fields: &[Field<'a>]) -> Vec<Echo<'a>> {
    let echo = |time: &Field<'a>| Echo { number: None, time: Some(time.value) };
    match fields {
        [only] if !is_hop_count(only) && !only.rest.trim().is_empty() => vec![echo(only)],
        _ => fields.windows(2).filter(|it| is_hop_count(&it[1])).map(|it| echo(&it[0])).collect(),
    }
}

/// `5 packets transmitted, 2 received, +1 errors, 60% packet loss, time 800ms`
fn unix_summary(row: &str) -> Option<Line<'_>> {
    let (before, after) = row.split_once('%')?;
    // From the end, since a date may come first. The last clause has the percentage.
    let clauses = before.rsplit([',', '，', '、']).skip(1);
    let is_a_count = |it: &&str| !it.trim().starts_with('+') && it.trim().parse::<u32>().is_err();
    let mut counts = clauses.filter(is_a_count).map(|it| integers(it).next_back());
    let received = counts.next()??;
    let sent = counts.next()??;
    Some(Line::Summary { sent, received: Some(received), elapsed_ms: integers(after).next() })
}

/// `Packets: Sent = 4, ReceivedDatagram = 4, Lost = 0`, and not `Minimum = 40ms, Maximum = 44ms`.
fn windows_summary(row: &str) -> Option<Line<'_>> {
    let fields = fields(row, true);
    let is_a_count = match &fields[..] {
        [_, _, _, ..] if row.contains('%') => true,
        [sent, received, lost] => {
            let [sent, received, lost] = [sent, received, lost].map(|it| it.value.parse::<u64>());
            let is_bare = fields[2].rest.trim().is_empty();
            is_bare && sent.ok()? == received.ok()?.saturating_add(lost.ok()?)
        }
        // Some languages break the line before the losses.
        [_, received] => received.rest.trim().is_empty(),
        _ => false,
    };
    let sent = fields.first().filter(|_| is_a_count)?.value.parse().ok()?;
    Some(Line::Summary { sent, received: None, elapsed_ms: None })
}

/// `row` is trimmed, and in lower case.
pub fn read(row: &str) -> Line<'_> {
    let has_totals = !fields(row, true).is_empty();
    let fields = fields(row, false);
    if fields.iter().any(is_number) {
        return Line::Echoes(numbered(&fields));
    } else if let Some((_, rest)) = row.split_once("icmp_seq ") {
        // macOS, which is in English everywhere.
        let losses = integers(rest).take(1).map(|it| Echo { number: Some(it), time: None });
        return Line::Echoes(losses.collect());
    }
    match unnumbered(&fields) {
        echoes if !echoes.is_empty() => Line::Echoes(echoes),
        _ if row.ends_with([':', '：']) => Line::Heading,
        _ => windows_summary(row).or_else(|| unix_summary(row)).unwrap_or({
            if has_totals {
                Line::Times
            } else if row.ends_with(['.', '。']) {
                Line::Sentence
            } else {
                Line::Other
            }
        }),
    }
}
