//! Rooms, invites and searches.

use super::Session;
use crate::api::config::{Transport, within};
use crate::api::error::Error;
use crate::api::event::State;
use crate::common::units::MAX_DESCRIPTION_SIZE;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::handshake::SharedSettings;
use crate::format::wire::room::{Code, Secret};
use crate::net::discovery::invite::{Invite, InviteKind};
use crate::net::discovery::{self, Audience, Found, SearchTarget, code};
use crate::net::endpoint::keys::derive_spectator_secret;
use crate::session::{ConnectMethod, JoinKind, rendezvous};

impl Session {
    /// On the host, instead of [`connect`](Self::connect): opens a room on the nearest server of
    /// [`Config::server_address`](crate::Config::server_address). Only those who have its code or
    /// an invite can then take the open seats, unless it is discoverable or listed. Like every
    /// call that uses a room, it fails if a server that is not on loopback is given without its key.
    pub fn open_room(&self) -> Result<(), Error> {
        self.start(None, None, ConnectMethod::OpenRoom)
    }

    /// The room code to share, such as `K7QM-2XPD`. `None` until the server has answered; if none
    /// does, the session ends with the reason. With the server as the hub, or after quick play, every
    /// player can ask.
    pub fn room_code(&self) -> Result<Option<String>, Error> {
        self.code_for(Audience::Players)
    }

    /// As [`room_code`](Self::room_code), but a code that lets its holder watch and never play.
    pub fn spectator_code(&self) -> Result<Option<String>, Error> {
        self.code_for(Audience::Spectators)
    }

    /// As [`join`](Self::join), by a room's code, however the player has typed it.
    pub fn join_room(&self, code: &str, seats: u32) -> Result<(), Error> {
        self.start(Some(JoinKind::Join(seats)), None, ConnectMethod::Room(code::parse(code)?))
    }

    /// Instead of adding players and connecting: takes `seats` in the best listed room that has this
    /// session's settings, or else opens and lists one, as [`Event::RoomOpened`](crate::Event::RoomOpened)
    /// then says. Match data that was given before is used only in that case. It needs a game id.
    pub fn quick_play(&self, seats: u32) -> Result<(), Error> {
        self.start(Some(JoinKind::Join(seats)), None, ConnectMethod::QuickPlay)
    }

    /// As [`spectate`](Self::spectate), by either of a room's codes. It watches through the relay,
    /// so neither side learns the other's address.
    pub fn spectate_room(&self, code: &str) -> Result<(), Error> {
        self.start(Some(JoinKind::Watch), None, ConnectMethod::Room(code::parse(code)?))
    }

    /// On the host, instead of [`connect`](Self::connect): opens the game to those who have its
    /// [`invite`](Self::invite). It needs no server, though a STUN server lets it connect through
    /// more NATs.
    pub fn open_invites(&self) -> Result<(), Error> {
        self.start(None, None, ConnectMethod::OpenInvites)
    }

    /// The invite: one line of text to send to another player. On the host it lets its holder join.
    /// On a session that has joined by an invite, it is the reply that the host gives to
    /// [`accept_reply`](Self::accept_reply). `None` for up to 2 s, while addresses are gathered.
    /// The host's invite shows its addresses, unless it has a room and `share_addresses` is off.
    pub fn invite(&self) -> Result<Option<String>, Error> {
        self.invite_for(Audience::Players)
    }

    /// On the host: an invite that lets its holder watch and never play. If the host has a room, it
    /// shows no address, and its holder needs `server_address`.
    pub fn spectator_invite(&self) -> Result<Option<String>, Error> {
        self.invite_for(Audience::Spectators)
    }

    /// As [`join`](Self::join), by any text that has an invite in it. It goes through the host's
    /// room if the invite shows no address, or if this session has a `server_address` and
    /// `share_addresses` is off. Otherwise the host learns this session's address.
    pub fn join_invite(&self, invite: &str, seats: u32) -> Result<(), Error> {
        let rendezvous = match Invite::parse(invite)? {
            Invite { kind: InviteKind::Players(secret), candidates, code } => {
                self.rendezvous(secret, candidates, code)
            }
            Invite { kind: InviteKind::Spectators(_), .. } => {
                return Err(Error::argument(
                    "that invite is for watching; ask for the players' own",
                ));
            }
            Invite { kind: InviteKind::Reply, .. } => return Err(unexpected_reply()),
        };
        self.start(Some(JoinKind::Join(seats)), None, rendezvous)
    }

    /// As [`spectate`](Self::spectate), by either of a host's invites.
    pub fn spectate_invite(&self, invite: &str) -> Result<(), Error> {
        let Invite { kind, candidates, code } = Invite::parse(invite)?;
        let secret = match kind {
            InviteKind::Players(secret) => derive_spectator_secret(&secret),
            InviteKind::Spectators(secret) => secret,
            InviteKind::Reply => return Err(unexpected_reply()),
        };
        self.start(Some(JoinKind::Watch), None, self.rendezvous(secret, candidates, code))
    }

    /// An invite to a room leads through that if either side keeps its address from the other, or we have none.
    fn rendezvous(
        &self,
        secret: Secret,
        candidates: CandidateList,
        code: Option<Code>,
    ) -> ConnectMethod {
        let hides_address = self.shared.with_core(|core, _| !core.config().share_addresses)
            || self.check_direct().is_err();
        match code {
            Some(code) if hides_address || !candidates.has_addresses() => ConnectMethod::Room(code),
            _ => ConnectMethod::Invite(secret, candidates),
        }
    }

    /// On the host: punches a hole in the local NAT for the guest that sent this reply. A host
    /// behind a NAT must call it for every guest that joins by invite from another network.
    pub fn accept_reply(&self, reply: &str) -> Result<(), Error> {
        let Invite { kind: InviteKind::Reply, candidates, .. } = Invite::parse(reply)? else {
            return Err(Error::argument(
                "that is a host's invite; give the reply of one who has joined by yours",
            ));
        };
        self.check_udp()?;
        self.check_direct()?;
        self.shared.update(|inner, now| inner.core.discovery_mut().accept_reply(now, candidates))
    }

    /// On the host: one line, of up to [`MAX_DESCRIPTION_SIZE`] bytes, that searches show.
    pub fn set_description(&self, text: &str) -> Result<(), Error> {
        within(
            "the description's size in bytes",
            text.len() as f64,
            0,
            MAX_DESCRIPTION_SIZE as u32,
        )?;
        if text.contains(char::is_control) {
            return Err(Error::argument(
                "the description has a control character; give one plain line",
            ));
        }
        self.check_udp()?;
        self.shared.update(|inner, now| inner.core.set_description(now, text));
        Ok(())
    }

    /// Before connecting: asks the servers for the listed rooms of this game id, as `search(Some("*"))` does.
    pub fn search_rooms(&self) -> Result<(), Error> {
        self.search(Some("*"))
    }

    /// Before connecting: asks what game there is at a room's code or at `"host:port"`, with `"*"` what
    /// rooms of this game id the servers list, or with `None` what games there are on the LAN. It
    /// replaces any earlier search. [`listing`](Self::listing) has the results, and the session can then
    /// join one.
    pub fn search(&self, target: Option<&str>) -> Result<(), Error> {
        self.check_udp()?;
        let target = match target {
            Some("*") => {
                let game =
                    self.shared.with_core(|core, _| SharedSettings::of(core.config()).game());
                Some(SearchTarget::Servers(game))
            }
            Some(address) if address.contains(':') => {
                self.udp_remote(Some(address))?;
                Some(SearchTarget::Address(address))
            }
            Some(code) => Some(SearchTarget::Room(code::parse(code)?)),
            None => {
                self.check_direct()?;
                None
            }
        };
        self.shared.update(|inner, now| {
            if inner.core.state() != State::Created {
                return Err(Error::state("the session has connected; search with a new one"));
            }
            let target = target.unwrap_or(SearchTarget::Lan(inner.core.config().lan_port));
            let discovery = inner.core.discovery_mut();
            match target {
                SearchTarget::Lan(0) => {
                    return Err(Error::state("lan_port is 0; set it to search the LAN"));
                }
                SearchTarget::Room(_) | SearchTarget::Servers(_) => discovery.check_for_rooms()?,
                SearchTarget::Lan(_) | SearchTarget::Address(_) => {}
            }
            discovery.search(now, target);
            Ok(())
        })
    }

    /// The `index`th game that the latest search has found. Listed rooms are fetched in pages, as far as
    /// they are asked for, and those with a free seat come first from each server.
    pub fn listing(&self, index: u32) -> Result<Found, Error> {
        let found = self.shared.update(|inner, now| {
            inner.core.discovery()?;
            inner.core.discovery_mut().found(now, index as usize)
        });
        found.ok_or(Error::state("there has been no search; search first"))
    }

    fn code_for(&self, audience: Audience) -> Result<Option<String>, Error> {
        let code = self
            .shared
            .with_core(|core, _| core.discovery().ok_or_else(discovery::no_room)?.code(audience))?;
        Ok(code.map(|code| code.to_string()))
    }

    fn invite_for(&self, audience: Audience) -> Result<Option<String>, Error> {
        let invite = self.shared.with_core(|core, now| {
            core.discovery().ok_or_else(discovery::no_invite)?.invite(now, audience)
        })?;
        Ok(invite.map(|invite| invite.to_string()))
    }

    fn check_udp(&self) -> Result<(), Error> {
        (self.shared.transport == Transport::Udp).then_some(()).ok_or_else(rendezvous::needs_udp)
    }
}

fn unexpected_reply() -> Error {
    Error::argument("that is a caller's reply, which is for the host; ask for the host's invite")
}
