//! Bytes as letters and digits that survive being read out, typed and pasted: Crockford's base 32.

const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
/// Cyrillic and Greek capitals and other signs, and the letter or digit that each looks like.
const LOOK_ALIKES: [(&str, &str); 3] = [
    ("АВСЕЁНІЈКМОРЅТХУЗ", "ABCEEH1JKM0PSTXY3"),
    ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZH1KMN0PTYX"),
    ("OILUØ×İ", "011V0X1"),
];

pub fn spell(bytes: &[u8]) -> impl Iterator<Item = char> {
    let byte = |at: usize| usize::from(bytes.get(at).copied().unwrap_or(0));
    (0..bytes.len() * 8).step_by(5).map(move |bit| {
        let pair = byte(bit / 8) << 8 | byte(bit / 8 + 1);
        ALPHABET[pair >> (11 - bit % 8) & 31].into()
    })
}

/// The five bits that a character stands for, in whatever case, width or script it was typed.
pub fn value_of(typed: char) -> Option<u8> {
    let narrow = match typed {
        '！'..='～' => char::from(b'!' + (typed as u32 - '！' as u32) as u8),
        _ => typed,
    };
    let capital = narrow.to_uppercase().next()?;
    let mut pairs = LOOK_ALIKES.iter().flat_map(|(seen, meant)| seen.chars().zip(meant.chars()));
    let meant = pairs.find(|(seen, _)| *seen == capital).map_or(capital, |(_, meant)| meant);
    ALPHABET.iter().position(|it| char::from(*it) == meant).map(|value| value as u8)
}

/// The whole bytes in a run of such values.
pub fn bytes_of(values: &[u8]) -> impl Iterator<Item = u8> {
    let value = |at: usize| u32::from(values.get(at).copied().unwrap_or(0));
    (0..values.len() * 5 / 8).map(move |byte| {
        let (at, skipped) = (byte * 8 / 5, byte * 8 % 5);
        ((value(at) << 10 | value(at + 1) << 5 | value(at + 2)) >> (7 - skipped)) as u8
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_of_every_length_read_back() {
        for size in 0..12 {
            let bytes: Vec<u8> = (0..size).map(|at: u8| at.wrapping_mul(167) ^ 0xc5).collect();
            let values: Vec<u8> = spell(&bytes).filter_map(value_of).collect();
            assert_eq!(bytes_of(&values).collect::<Vec<_>>(), bytes);
        }
    }
}
