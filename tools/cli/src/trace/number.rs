//! Milliseconds as spreadsheets write them.

const MARKS: [char; 2] = ['.', ','];

fn bare(cell: &str) -> &str {
    cell.trim_start_matches(['\'', '+']).trim_end_matches("ms").trim()
}

/// Whether `mark` could be separating thousands in these digits.
fn groups(digits: &str, mark: char) -> bool {
    let mut parts = digits.split(mark);
    let first = parts.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && parts.all(|part| part.len() == 3 && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The decimal mark, if this cell leaves no doubt of it.
pub fn decimal_mark(cell: &str) -> Option<char> {
    let cell = bare(cell);
    let mark = cell.chars().rfind(|c| MARKS.contains(c))?;
    (cell.matches(mark).count() == 1 && !groups(cell, mark)).then_some(mark)
}

/// A finite value, zero or more, or else what is wrong with it. `usual_mark` settles `1,234`.
pub fn read(cell: &str, usual_mark: Option<char>) -> Result<f64, &'static str> {
    const NOT_A_NUMBER: &str = "is not a number; only a lost probe's delay may be empty";
    let cell = bare(cell).replace('\u{2212}', "-");
    let (whole, fraction) = match decimal_mark(&cell).or(usual_mark) {
        Some(mark) => cell.split_once(mark).unwrap_or((&cell, "")),
        None if cell.matches(MARKS).count() == 1 => {
            return Err("could have decimals or thousands; save it with commas between cells \
                        and no thousands separator");
        }
        None => (cell.as_str(), ""),
    };
    let whole = match whole.chars().find(|c| ".,' \u{a0}\u{202f}\u{2019}".contains(*c)) {
        Some(mark) if groups(whole, mark) => whole.replace(mark, ""),
        Some(_) => return Err(NOT_A_NUMBER),
        None => whole.to_owned(),
    };
    let plain = if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") };
    match plain.parse::<f64>() {
        Ok(value) if !value.is_finite() => Err("is not finite; a lost probe has an empty delay"),
        Ok(value) if value < 0.0 => Err("is negative; a lost probe has an empty delay"),
        Ok(value) => Ok(value),
        Err(_) => Err(NOT_A_NUMBER),
    }
}
