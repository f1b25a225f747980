//! Rooms, invites and searches.

use std::ffi::c_char;

use super::boundary::{Growing, OutStruct, call, copy_out, required, text, write_text};
use super::result::{FRAMELOCK_EMPTY, FRAMELOCK_NOT_READY, FRAMELOCK_OK, FramelockResult, ok_or};
use super::session::FramelockSession;
use super::stats::short;
use crate::{Error, Found, Listing, Session};

/// A buffer of this size holds any room code, its NUL included.
pub const FRAMELOCK_CODE_SIZE: usize = 16;
/// A buffer of this size holds any invite, its NUL included.
pub const FRAMELOCK_INVITE_SIZE: usize = 320;
/// The size of the description in a listing, its NUL included.
pub const FRAMELOCK_DESCRIPTION_SIZE: usize = 128;
/// The size of the address in a listing, its NUL included.
pub const FRAMELOCK_ADDRESS_SIZE: usize = 64;

/// A game that framelock_search() has found.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockListing {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// 1 if this session could join it: it has the same game_id, input_size and topology, and no rule
    /// that this one lacks.
    pub compatible: u32,
    /// The game's number of seats, taken or not.
    pub player_count: u32,
    /// The game's tick rate is this divided by tick_rate_denominator.
    pub tick_rate_numerator: u32,
    /// The denominator of the game's tick rate.
    pub tick_rate_denominator: u32,
    /// One of FRAMELOCK_DELAY_*.
    pub delay_mode: u32,
    /// The number of seats that are free to join now: none during a match, unless its host has
    /// `allow_late_join`.
    pub free_seats: u32,
    /// How many more spectators its host would serve.
    pub spectator_places: u32,
    /// 1 while a match is running.
    pub under_way: u32,
    /// 1 if its host has a key.
    pub needs_key: u32,
    /// The round trip to the game, or for a listed room to its server. 0 for a search of a code.
    pub round_trip_us: u32,
    /// What to give to framelock_join(). Empty for a room, which is joined by its code.
    pub address: [c_char; FRAMELOCK_ADDRESS_SIZE],
    /// What its host has given to framelock_set_description(), in UTF-8.
    pub description: [c_char; FRAMELOCK_DESCRIPTION_SIZE],
    /// One of FRAMELOCK_TOPOLOGY_*.
    pub topology: u32,
    /// For a listed room, what to give to framelock_join_room(). Empty for any other search.
    pub code: [c_char; FRAMELOCK_CODE_SIZE],
}

impl Growing for FramelockListing {
    const FIRST_SIZE: usize = 236;
}

impl From<Listing> for FramelockListing {
    fn from(listing: Listing) -> Self {
        let (mut address, mut description, mut code) = ([0; _], [0; _], [0; _]);
        write_text(&mut code, listing.code.unwrap_or_default());
        if let Some(known) = listing.address {
            write_text(&mut address, known);
        }
        write_text(&mut description, &listing.description);
        Self {
            struct_size: 0,
            compatible: listing.compatible.into(),
            player_count: listing.player_count,
            tick_rate_numerator: listing.tick_rate.numerator,
            tick_rate_denominator: listing.tick_rate.denominator,
            delay_mode: listing.delay_mode as u32,
            free_seats: listing.free_seats,
            spectator_places: listing.spectator_places,
            under_way: listing.under_way.into(),
            needs_key: listing.needs_key.into(),
            round_trip_us: short(listing.round_trip),
            address,
            description,
            topology: listing.topology as u32,
            code,
        }
    }
}

unsafe fn hand_over(
    held: Option<String>,
    (out, name): (*mut c_char, &'static str),
    capacity: usize,
    size: *mut usize,
) -> Result<FramelockResult, Error> {
    let content = held.as_ref().map_or(Vec::new(), |text| [text.as_bytes(), &[0]].concat());
    unsafe { copy_out(&content, out.cast(), capacity, size, name) }?;
    if held.is_none() && capacity > 0 {
        unsafe { out.write(0) };
    }
    Ok(ok_or(held.is_some(), FRAMELOCK_NOT_READY))
}

/// On the host, instead of framelock_connect(): opens a room on the nearest server of
/// `server_address`. Only those who have its code or an invite can then take the open seats, unless
/// it has `discoverable` or `list_room`. Like every call that uses a room, it fails if a server
/// that is not on loopback is given without its key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_open_room(session: *mut FramelockSession) -> FramelockResult {
    unsafe { call(session, Session::open_room) }
}

/// Copies the room code to share, such as "K7QM-2XPD". `size` counts its NUL, and a capacity of
/// FRAMELOCK_CODE_SIZE always suffices. FRAMELOCK_NOT_READY until the server has answered; if none
/// does, the session ends with the reason. With the server as the hub, or after quick play, every
/// player can ask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_room_code(
    session: *const FramelockSession,
    code: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| hand_over(session.room_code()?, (code, "code"), capacity, size))
    }
}

/// As framelock_get_room_code(), for a code that lets its holder watch and never play.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_spectator_code(
    session: *const FramelockSession,
    code: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            hand_over(session.spectator_code()?, (code, "code"), capacity, size)
        })
    }
}

/// As framelock_join(), by a room's code, however the player has typed it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_join_room(
    session: *mut FramelockSession,
    code: *const c_char,
    seats: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.join_room(required(code, "code")?, seats)) }
}

/// Instead of adding players and connecting: takes `seats` in the best listed room that has this
/// session's settings, or else opens and lists one, as FRAMELOCK_EVENT_ROOM_OPENED then says. Match
/// data that was given before is used only in that case. It needs a `game_id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_quick_play(
    session: *mut FramelockSession,
    seats: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.quick_play(seats)) }
}

/// As framelock_spectate(), by either of a room's codes. It watches through the relay, so neither
/// side learns the other's address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_spectate_room(
    session: *mut FramelockSession,
    code: *const c_char,
) -> FramelockResult {
    unsafe { call(session, |session| session.spectate_room(required(code, "code")?)) }
}

/// On the host, instead of framelock_connect(): opens the game to those who have its invite. It
/// needs no server, though a STUN server lets it connect through more NATs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_open_invites(session: *mut FramelockSession) -> FramelockResult {
    unsafe { call(session, Session::open_invites) }
}

/// Copies the invite: one line of text to send to another player. On the host it lets its holder
/// join. On a session that has joined by an invite, it is the reply that the host gives to
/// framelock_accept_reply(). `size` counts its NUL, and a capacity of FRAMELOCK_INVITE_SIZE always
/// suffices. FRAMELOCK_NOT_READY for up to 2 s, while addresses are gathered. The host's invite
/// shows its addresses, unless it has a room and `share_addresses` is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_invite(
    session: *const FramelockSession,
    invite: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| hand_over(session.invite()?, (invite, "invite"), capacity, size))
    }
}

/// As framelock_get_invite() on the host, for an invite that lets its holder watch and never play.
/// If the host has a room, it shows no address, and its holder needs `server_address`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_spectator_invite(
    session: *const FramelockSession,
    invite: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            hand_over(session.spectator_invite()?, (invite, "invite"), capacity, size)
        })
    }
}

/// As framelock_join(), by any text that has an invite in it. It goes through the host's room if
/// the invite shows no address, or if this session has a `server_address` and `share_addresses` is
/// off. Otherwise the host learns this session's address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_join_invite(
    session: *mut FramelockSession,
    invite: *const c_char,
    seats: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.join_invite(required(invite, "invite")?, seats)) }
}

/// As framelock_spectate(), by either of a host's invites.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_spectate_invite(
    session: *mut FramelockSession,
    invite: *const c_char,
) -> FramelockResult {
    unsafe { call(session, |session| session.spectate_invite(required(invite, "invite")?)) }
}

/// On the host: punches a hole in the local NAT for the guest that sent this reply. A host behind a
/// NAT must call it for every guest that joins by invite from another network.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_accept_reply(
    session: *mut FramelockSession,
    reply: *const c_char,
) -> FramelockResult {
    unsafe { call(session, |session| session.accept_reply(required(reply, "reply")?)) }
}

/// On the host: one line of UTF-8, shorter than FRAMELOCK_DESCRIPTION_SIZE bytes, that searches show.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_set_description(
    session: *mut FramelockSession,
    description: *const c_char,
) -> FramelockResult {
    unsafe {
        call(session, |session| session.set_description(required(description, "description")?))
    }
}

/// Before connecting: asks what game there is at a room's code or at "host:port", with "*" what rooms
/// of this game id the servers list, or with NULL what games there are on the LAN. It replaces any
/// earlier search. framelock_get_listing() has the results, and the session can then join one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_search(
    session: *mut FramelockSession,
    place: *const c_char,
) -> FramelockResult {
    unsafe { call(session, |session| session.search(text(place)?)) }
}

/// Gets the `index`th game that the latest search has found. FRAMELOCK_NOT_READY while it may yet
/// find that many, and FRAMELOCK_EMPTY once it is over. Listed rooms are fetched in pages, as far as
/// they are asked for, and those with a free seat come first from each server. Pass `sizeof(FramelockListing)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_listing(
    session: *const FramelockSession,
    index: u32,
    listing: *mut FramelockListing,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(listing, size, "listing")?;
            Ok(match session.listing(index)? {
                Found::NotReady => FRAMELOCK_NOT_READY,
                Found::Empty => FRAMELOCK_EMPTY,
                Found::Here(found) => {
                    out.set(found.into());
                    FRAMELOCK_OK
                }
            })
        })
    }
}
