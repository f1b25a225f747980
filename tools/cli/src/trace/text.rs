//! From bytes in any usual encoding to numbered lines.

/// UTF-8 or UTF-16, with `\n` ending each line. Other code pages only spoil titles.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| unit(*pair)).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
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
