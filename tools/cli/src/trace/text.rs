//! From bytes in any usual encoding to numbered lines.

/// Decodes UTF-8, or UTF-16 with a byte order mark, and ends each line with `\n`. In other code
/// pages only non-ASCII text is lost, which the parsers do not need.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    // Old versions of Windows ping double the carriage return.
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    text.replace(['\u{feff}', '\u{200b}', '\u{1a}'], "")
}

/// The lines that are not blank or a chat message's code fence, with their numbers.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with("```"))
}

/// The start of a value, quoted and escaped for a message.
pub fn excerpt(value: &str) -> String {
    format!("{:?}", value.chars().take(40).collect::<String>())
}
