//! What a host tells those who have yet to join.

use super::handshake::SharedSettings;
use super::room::MAX_ADVERTISEMENT_SIZE;
use super::{Malformed, Reader, Writer};
use crate::api::rules::Rules;
use crate::common::units::MAX_DESCRIPTION_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advertisement<'a> {
    /// The session's random id, which tells that two addresses are one host's.
    pub token: u64,
    pub terms: SharedSettings,
    pub rules: Rules,
    pub free_seats: u8,
    pub spectator_places: u8,
    pub under_way: bool,
    pub needs_key: bool,
    pub description: &'a str,
}

impl<'a> Advertisement<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let (token, terms) = (from.u64()?, SharedSettings::read(from)?);
        let (rules, [free_seats, spectator_places]) = (Rules(from.u16()?), from.array()?);
        let [under_way, needs_key] = from.flags()?;
        let description = read_description(from)?;
        Ok(Self {
            token,
            terms,
            rules,
            free_seats,
            spectator_places,
            under_way,
            needs_key,
            description,
        })
    }

    pub fn write<'b>(&self, buffer: &'b mut [u8; MAX_ADVERTISEMENT_SIZE]) -> &'b [u8] {
        let mut out = Writer::new(buffer);
        out.u64(self.token);
        self.terms.write(&mut out);
        out.u16(self.rules.0);
        out.bytes(&[self.free_seats, self.spectator_places]);
        out.flags(&[self.under_way, self.needs_key]);
        out.short(self.description.as_bytes());
        out.finish()
    }
}

/// One plain line.
pub fn read_description<'a>(from: &mut Reader<'a>) -> Result<&'a str, Malformed> {
    Some(from.text(MAX_DESCRIPTION_SIZE)?)
        .filter(|it| !it.contains(char::is_control))
        .ok_or(Malformed)
}
