//! What a game saves so that it can rejoin a match: the proof of its seats, and the ways back.
//!
//! The magic, the version, the size and the check lie in the same places in every version, so that
//! a ticket of another version can be told from a damaged one.

use std::fmt;

use super::packet::PROTOCOL_VERSION;
use super::room::{Code, Secret};
use super::{Malformed, Reader, Route, Writer};
use crate::api::error::Error;
use crate::common::hash::{FNV_BASIS, fnv_1a};
use crate::common::ids::{Peers, Seats};

/// The largest ticket, in bytes.
pub const MAX_TICKET_SIZE: usize = 1024;
pub const MAX_ROUTES: usize = 24;

const MAGIC: [u8; 4] = *b"FLKT";
/// The magic, the version and the size of the body.
const HEADER_SIZE: usize = 8;

/// Proves that its holder had these seats in this match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub party: u64,
    pub match_number: u32,
    /// Never empty.
    pub seats: Seats,
    pub secret: [u8; 16],
    /// The session's epoch, and the other voters that it had not fenced. They show whether it may
    /// have played on with another side of a split.
    pub epoch: u32,
    pub voters: Peers,
    /// It was the host, and guests reached each other through it.
    pub forwards: bool,
}

impl Claim {
    #[cfg(test)]
    pub const SIZE: usize = 39;

    /// A claim of match 1 that is good wherever its party and its token are.
    #[cfg(test)]
    pub fn example(party: u64, seats: Seats) -> Self {
        let voters = Peers::first(crate::MAX_PLAYERS);
        Self { party, match_number: 1, seats, secret: [0; _], epoch: 0, voters, forwards: false }
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let claim = Self {
            party: from.u64()?,
            match_number: from.u32()?,
            seats: from.wide_set()?,
            secret: from.array()?,
            epoch: from.u32()?,
            voters: from.set()?,
            forwards: from.flags::<1>()?[0],
        };
        if claim.seats.is_empty() { Err(Malformed) } else { Ok(claim) }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.u64(self.party);
        out.u32(self.match_number);
        out.u32(self.seats.bits());
        out.bytes(&self.secret);
        out.u32(self.epoch);
        out.u16(self.voters.mesh_bits());
        out.flags(&[self.forwards]);
    }
}

impl fmt::Debug for Claim {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Claim")
            .field("party", &self.party)
            .field("match_number", &self.match_number)
            .field("seats", &self.seats)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket {
    /// The hash of the game's id.
    pub game: u64,
    pub claim: Claim,
    /// The players' secret, where the leader has opened a room or invites.
    pub room_secret: Option<Secret>,
    pub code: Option<Code>,
    /// Only routes that outlast a session are written.
    pub routes: [Option<Route>; MAX_ROUTES],
}

impl Ticket {
    /// Zeros and line ends may follow the ticket, as a fixed buffer or a text file leaves them.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.is_empty() || !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(Error::argument(
                "this is no ticket; pass the bytes that the earlier session gave as its ticket",
            ));
        }
        let damaged = |Malformed| {
            Error::argument(
                "the ticket is cut short or damaged; save and load all of its bytes, as binary \
                 and not as text",
            )
        };
        let (version, body) = unwrap(bytes).map_err(damaged)?;
        if version != PROTOCOL_VERSION {
            return Err(Error::argument(
                "the ticket is from another version of framelock; rejoin with the build of the \
                 game that saved it",
            ));
        }
        Self::read_body(&mut Reader(body)).map_err(damaged)
    }

    pub fn write<'a>(&self, buffer: &'a mut [u8; MAX_TICKET_SIZE]) -> &'a [u8] {
        let mut body = Writer::new(&mut buffer[HEADER_SIZE..]);
        self.write_body(&mut body);
        let size = body.len();
        wrap(PROTOCOL_VERSION, size, buffer)
    }

    fn read_body(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let game = from.u64()?;
        let claim = Claim::read(from)?;
        let [has_secret, has_code] = from.flags()?;
        let room_secret = has_secret.then(|| from.array()).transpose()?;
        let code = has_code.then(|| from.array().map(Code)).transpose()?;
        let mut routes = [None; MAX_ROUTES];
        for route in &mut routes {
            if from.flags()? == [true] {
                *route = Some(Route::read(from).ok().filter(is_persistent).ok_or(Malformed)?);
            }
        }
        from.is_empty().then_some(Self { game, claim, room_secret, code, routes }).ok_or(Malformed)
    }

    fn write_body(&self, out: &mut Writer<'_>) {
        out.u64(self.game);
        self.claim.write(out);
        out.flags(&[self.room_secret.is_some(), self.code.is_some()]);
        if let Some(secret) = &self.room_secret {
            out.bytes(secret);
        }
        if let Some(code) = &self.code {
            out.bytes(&code.0);
        }
        for route in &self.routes {
            let route = route.filter(is_persistent);
            out.flags(&[route.is_some()]);
            if let Some(route) = route {
                route.write(out);
            }
        }
    }
}

/// The room's code is left out with the secrets, since the server gives one for it.
impl fmt::Debug for Ticket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Ticket")
            .field("game", &self.game)
            .field("claim", &self.claim)
            .field("routes", &self.routes)
            .finish_non_exhaustive()
    }
}

fn is_persistent(route: &Route) -> bool {
    matches!(route, Route::Udp(_) | Route::Relayed(_) | Route::External(_))
}

/// Puts the header before the body that `buffer` holds, and the check after it.
fn wrap(version: u16, body_size: usize, buffer: &mut [u8]) -> &[u8] {
    let (checked, rest) = buffer.split_at_mut(HEADER_SIZE + body_size);
    let mut header = Writer::new(checked);
    header.bytes(&MAGIC);
    header.u16(version);
    header.u16(body_size as u16);
    Writer::new(rest).u64(fnv_1a(FNV_BASIS, &*checked));
    &buffer[..HEADER_SIZE + body_size + size_of::<u64>()]
}

/// The version and the body, if the check holds.
fn unwrap(bytes: &[u8]) -> Result<(u16, &[u8]), Malformed> {
    let from = &mut Reader(bytes);
    let (_magic, version, size) = (from.bytes(MAGIC.len())?, from.u16()?, from.u16()?);
    let (body, check) = (from.bytes(size.into())?, from.u64()?);
    let is_whole = check == fnv_1a(FNV_BASIS, &bytes[..HEADER_SIZE + body.len()]);
    let is_alone = from.rest().iter().all(|byte| matches!(byte, 0 | b'\r' | b'\n'));
    (is_whole && is_alone).then_some((version, body)).ok_or(Malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fullest() -> Ticket {
        let claim =
            Claim { secret: [171; _], forwards: true, ..Claim::example(1, Seats::first(2)) };
        let routes = [Some(Route::Relayed("[2001:db8::1]:7".parse().unwrap())); _];
        Ticket { game: 3, claim, room_secret: Some([172; _]), code: Some(Code([173; _])), routes }
    }

    fn saved(ticket: &Ticket) -> Vec<u8> {
        ticket.write(&mut [0; _]).to_vec()
    }

    fn error_of(bytes: &[u8]) -> String {
        Ticket::parse(bytes).unwrap_err().to_string()
    }

    #[test]
    fn the_fullest_ticket_and_a_sparse_one_read_back() {
        let mut sparse = Ticket { room_secret: None, code: None, routes: [None; _], ..fullest() };
        sparse.routes[5] = Some(Route::Udp("192.0.2.1:7".parse().unwrap()));
        for ticket in [fullest(), sparse] {
            assert_eq!(Ticket::parse(&saved(&ticket)).unwrap(), ticket);
        }
    }

    #[test]
    fn a_claim_has_thirty_bytes_and_at_least_one_seat() {
        let mut buffer = [0; Claim::SIZE];
        let mut out = Writer::new(&mut buffer);
        Claim { seats: Seats::NONE, ..fullest().claim }.write(&mut out);
        assert_eq!(out.room(), 0);
        assert_eq!(Claim::read(&mut Reader(&buffer)), Err(Malformed));
    }

    #[test]
    fn every_flipped_bit_is_refused() {
        let whole = saved(&fullest());
        for bit in 0..whole.len() * 8 {
            let mut bytes = whole.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            let expected = if bit / 8 < MAGIC.len() { "no ticket" } else { "damaged" };
            assert!(error_of(&bytes).contains(expected), "bit {bit}");
        }
    }

    #[test]
    fn every_truncation_is_refused() {
        let whole = saved(&fullest());
        assert!(error_of(&[]).contains("no ticket"));
        assert!((1..whole.len()).all(|size| error_of(&whole[..size]).contains("cut short")));
    }

    #[test]
    fn only_zeros_and_line_ends_may_follow_a_ticket() {
        let followed_by = |tail: &[u8]| Ticket::parse(&[&saved(&fullest()), tail].concat()).is_ok();
        let tails: [&[u8]; _] = [&[0; MAX_TICKET_SIZE], b"\n", b"\r\n", b"\0x"];
        assert_eq!(tails.map(followed_by), [true, true, true, false]);
    }

    #[test]
    fn a_whole_ticket_of_another_version_is_named_as_such() {
        assert!(error_of(wrap(PROTOCOL_VERSION + 1, 9, &mut [7; 32])).contains("another version"));
    }

    #[test]
    fn routes_that_end_with_the_session_are_left_out() {
        let ticket = Ticket { routes: [Some(Route::signalled(1)); _], ..fullest() };
        assert_eq!(Ticket::parse(&saved(&ticket)).unwrap().routes, [None; MAX_ROUTES]);
    }

    #[test]
    fn debug_output_shows_no_secret() {
        let shown = format!("{:?}", fullest());
        assert!(["171", "172", "173"].iter().all(|byte| !shown.contains(byte)), "{shown}");
    }
}
