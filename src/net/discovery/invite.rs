//! A candidate list and a secret as one word of text, made to be pasted into a chat.

use std::fmt;

use super::base32;
use crate::api::error::Error;
use crate::common::hash::{FNV_BASIS, fnv_1a};
use crate::format::wire::candidates::{CandidateList, MAX_CANDIDATES_SIZE};
use crate::format::wire::room::{Code, Secret};
use crate::format::wire::{Malformed, Reader, Writer};

const PREFIX: &str = "FLK";
/// The size, the kind, the code, the secret, the candidate list and the checksum.
const MAX_SIZE: usize =
    3 + size_of::<Code>() + size_of::<Secret>() + MAX_CANDIDATES_SIZE + CHECKSUM_SIZE;
/// The length of the longest invite as text.
pub const LONGEST: usize = PREFIX.len() + 1 + (MAX_SIZE * 8).div_ceil(5);
const CHECKSUM_SIZE: usize = 4;
/// More than this of a pasted text is not searched.
const MAX_PASTED_CHARS: usize = 1 << 14;
/// What mail and chat programs put between the lines, and which has letters in it.
const MARKUP: [&str; 7] = ["&gt;", "&quot;", "&nbsp;", "<br>", "<br/>", "<br />", "\\n"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InviteKind {
    Players(Secret),
    Spectators(Secret),
    /// A caller's answer, which only says where it is.
    Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invite {
    pub kind: InviteKind,
    pub candidates: CandidateList,
    /// The code of the host's room, if it has one.
    pub code: Option<Code>,
}

impl Invite {
    /// Finds the first whole invite in a text, whatever surrounds it and however it is wrapped.
    pub fn parse(pasted: &str) -> Result<Self, Error> {
        let text: String = pasted.chars().take(MAX_PASTED_CHARS).collect();
        let text = MARKUP.iter().fold(text, |text, markup| text.replace(markup, " "));
        let symbols: String = text.chars().filter_map(base32::normalize).collect();
        let prefix: String = PREFIX.chars().filter_map(base32::normalize).collect();
        let mut starts =
            (0..symbols.len()).filter_map(|at| symbols[at..].strip_prefix(&prefix)).peekable();
        let why = match starts.peek() {
            None => "that is no invite; one starts with FLK, and is about a hundred letters long",
            Some(_) => "the invite is cut short or damaged; copy it again, all of it",
        };
        let read = |symbols| Self::read(&base32::decode(symbols, MAX_SIZE)).ok();
        starts.find_map(read).ok_or(Error::argument(why))
    }

    fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let body = from.short(MAX_SIZE)?;
        if from.array()? != checksum(body) {
            return Err(Malformed);
        }
        let from = &mut Reader(body);
        let kind = match from.u8()? {
            1 => InviteKind::Players(from.array()?),
            2 => InviteKind::Spectators(from.array()?),
            3 => InviteKind::Reply,
            _ => return Err(Malformed),
        };
        let code = from.flags::<1>()?[0].then(|| from.array().map(Code)).transpose()?;
        Ok(Self { kind, code, candidates: CandidateList::read(from.rest())? })
    }
}

fn checksum(body: &[u8]) -> [u8; CHECKSUM_SIZE] {
    ((fnv_1a(FNV_BASIS, body) >> 24) as u32).to_le_bytes()
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, secret): (u8, &[u8]) = match &self.kind {
            InviteKind::Players(secret) => (1, secret),
            InviteKind::Spectators(secret) => (2, secret),
            InviteKind::Reply => (3, &[]),
        };
        let room = self.code.as_ref().map_or(&[][..], |code| &code.0);
        let body = [
            &[code],
            secret,
            &[self.code.is_some().into()],
            room,
            self.candidates.write(&mut [0; _]),
        ]
        .concat();
        let mut buffer = [0; MAX_SIZE];
        let mut out = Writer::new(&mut buffer);
        out.short(&body);
        out.bytes(&checksum(&body));
        write!(f, "{PREFIX}-{}", base32::encode(out.finish()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::wire::candidates::candidates;

    fn invite() -> Invite {
        let candidates =
            candidates(7, &["198.51.100.11:40000", "192.168.1.2:40000", "[2001:db8::2]:40000"]);
        Invite { kind: InviteKind::Players([0x5a; 16]), candidates, code: Some(Code([7; 5])) }
    }

    fn wrapped(between: &str) -> String {
        let letters: Vec<char> = invite().to_string().chars().collect();
        letters.chunks(23).map(String::from_iter).collect::<Vec<_>>().join(between)
    }

    #[test]
    fn an_invite_survives_a_chat_program() {
        let wide = |it: char| char::from_u32(it as u32 + 0xfee0).unwrap();
        for pasted in [
            wrapped(""),
            format!("> Ann wrote, of a folk tune:\r\n> {}\r\n> see you!", wrapped("\r\n> ")),
            format!("\u{201c}`{}`\u{201d} (edited)", wrapped("-\n").to_lowercase()),
            format!("&gt; {}", wrapped("<br>&gt; ")),
            wrapped("=\n\u{200b}\u{ad}"),
            wrapped("").chars().map(wide).collect(),
            format!("{} sorry, again: {}", &wrapped("")[..40], wrapped("")),
        ] {
            assert_eq!(Invite::parse(&pasted).unwrap(), invite(), "{pasted}");
        }
    }

    #[test]
    fn any_letter_that_is_lost_or_changed_is_noticed() {
        let text = invite().to_string();
        for at in PREFIX.len() + 1..text.len() - 1 {
            let other = if &text[at..=at] == "2" { "3" } else { "2" };
            for damaged in [text[..at].to_owned(), [&text[..at], other, &text[at + 1..]].concat()] {
                assert!(Invite::parse(&damaged).unwrap_err().to_string().contains("cut short"));
            }
        }
        assert!(Invite::parse("K7QM-2XPD").unwrap_err().to_string().contains("no invite"));
    }
}
