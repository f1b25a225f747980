//! Bytes as letters and digits that survive being read out, typed and pasted: Crockford's base 32.

use data_encoding::{Encoding, Specification};

const ALPHABET: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
/// Cyrillic and Greek capitals and other signs, and the letter or digit that each looks like.
const LOOK_ALIKES: [(&str, &str); 3] = [
    ("АВСЕЁНІЈКМОРЅТХУЗ", "ABCEEH1JKM0PSTXY3"),
    ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZH1KMN0PTYX"),
    ("OILUØ×İ", "011V0X1"),
];

fn crockford() -> Encoding {
    let mut specification = Specification::new();
    specification.symbols.push_str(ALPHABET);
    // An invite is decoded together with whatever text follows it.
    specification.check_trailing_bits = false;
    specification.encoding().expect("the alphabet has 32 distinct symbols")
}

pub fn encode(bytes: &[u8]) -> String {
    crockford().encode(bytes)
}

/// The symbol that a character stands for, in whatever case, width or script it was typed.
pub fn normalize(typed: char) -> Option<char> {
    let narrow = match typed {
        '！'..='～' => char::from(b'!' + (typed as u32 - '！' as u32) as u8),
        _ => typed,
    };
    let capital = narrow.to_uppercase().next()?;
    let mut pairs = LOOK_ALIKES.iter().flat_map(|(seen, meant)| seen.chars().zip(meant.chars()));
    let meant = pairs.find(|(seen, _)| *seen == capital).map_or(capital, |(_, meant)| meant);
    ALPHABET.contains(meant).then_some(meant)
}

/// Decodes normalized symbols, up to `max_size` bytes. Bits that fill no byte are dropped.
pub fn decode(symbols: &str, max_size: usize) -> Vec<u8> {
    let size = max_size.min(symbols.len() * 5 / 8);
    let symbols = &symbols.as_bytes()[..(size * 8).div_ceil(5)];
    crockford().decode(symbols).expect("the symbols are normalized, and make whole bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_of_every_length_read_back() {
        for size in 0..12u8 {
            let bytes: Vec<u8> = (0..size).map(|at: u8| at.wrapping_mul(167) ^ 0xc5).collect();
            assert_eq!(decode(&encode(&bytes), 12), bytes);
            assert_eq!(decode(&(encode(&bytes) + "ZZZ"), size.into()), bytes);
        }
    }
}
