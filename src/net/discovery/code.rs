//! A room's code as people see and type it.

use std::fmt::{self, Write};

use super::base32::{bytes_of, spell, value_of};
use crate::api::error::{Cause, Error};
use crate::format::wire::room::Code;

const LENGTH: usize = 8;
/// With its dash.
pub const TEXT_SIZE: usize = LENGTH + 1;

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(&self.0).enumerate().try_for_each(|(at, letter)| {
            f.write_str(if at == LENGTH / 2 { "-" } else { "" })?;
            f.write_char(letter)
        })
    }
}

/// Dashes and spaces of every kind, quotes and the like count for nothing.
pub fn parse(typed: &str) -> Result<Code, Error> {
    // Japanese keyboards type the dash as a mark that counts as a letter.
    let counts =
        |it: &char| value_of(*it).is_some() || it.is_alphanumeric() && !"ーｰ".contains(*it);
    let values: Option<Vec<u8>> = typed.chars().filter(counts).map(value_of).collect();
    let bytes = values.filter(|values| values.len() == LENGTH).map(|it| bytes_of(&it).collect());
    let code = bytes.and_then(|bytes: Vec<u8>| bytes.try_into().ok()).map(Code);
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
