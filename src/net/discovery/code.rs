//! A room's code as people see and type it.

use std::fmt;

use super::base32;
use crate::api::error::{Cause, Error};
use crate::format::wire::room::Code;

const LENGTH: usize = 8;
/// The length of a code as text, with its dash.
pub const TEXT_SIZE: usize = LENGTH + 1;

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = base32::encode(&self.0);
        let (first, second) = text.split_at(LENGTH / 2);
        write!(f, "{first}-{second}")
    }
}

/// Ignores dashes and spaces of every kind, quotes and other punctuation.
pub fn parse(typed: &str) -> Result<Code, Error> {
    // Japanese keyboards type the dash as a mark that counts as a letter.
    let is_significant = |it: &char| {
        base32::normalize(*it).is_some() || it.is_alphanumeric() && !"ーｰ".contains(*it)
    };
    let symbols: Option<String> =
        typed.chars().filter(is_significant).map(base32::normalize).collect();
    let symbols = symbols.filter(|it| it.len() == LENGTH);
    let code =
        symbols.and_then(|it| base32::decode(&it, size_of::<Code>()).try_into().ok()).map(Code);
    code.ok_or_else(|| Error(Cause::NoCode(typed.chars().take(3 * LENGTH).collect())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_however_it_is_typed() {
        for typed in [
            "K7QM-2XP0",
            "k7qm2xpo",
            " k7 qm\t2x pO\n",
            "K7QM\u{2014}2XP0",
            "\u{201c}K7QM\u{2011}2XP0\u{201d}.",
            "Ｋ７ＱＭー２ｘｐ０",
            "\u{feff}К7QМ\u{3000}2хрО\u{200b}",
        ] {
            assert_eq!(parse(typed).unwrap().to_string(), "K7QM-2XP0", "{typed}");
        }
        assert_eq!(parse("ilIL-uU11").unwrap().to_string(), "1111-VV11");
    }

    #[test]
    fn what_is_no_code_says_what_one_is() {
        for typed in ["", "K7QM-2XP", "K7QM-2XPD9", "K7QM-2XPЖ", "K7QM-2XPDЖ"] {
            assert!(parse(typed).unwrap_err().to_string().contains("eight letters"), "{typed}");
        }
    }
}
