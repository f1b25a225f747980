//! What a session does with invites: making one, following one, and taking a reply.

use super::invite::{Invite, InviteKind};
use super::{Audience, Discovery, DiscoveryEvent, DiscoveryRole};
use crate::api::error::Error;
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::room::Secret;
use crate::net::endpoint::keys::derive_spectator_secret;

/// How long an invite waits for the addresses from STUN and TURN servers.
const GATHERING_TIME: Micros = Micros::from_ms(2000);

impl Discovery {
    pub fn follow_invite(&mut self, secret: Secret, candidates: CandidateList) {
        self.role = DiscoveryRole::Caller;
        self.events.extend([
            DiscoveryEvent::Secret(secret, None),
            DiscoveryEvent::HostsCandidates(candidates),
        ]);
    }

    pub fn accept_reply(&mut self, now: Time, candidates: CandidateList) -> Result<(), Error> {
        if !matches!(self.role, DiscoveryRole::Host { .. }) {
            return Err(Error::state("only a host that has opened for invites takes replies"));
        }
        self.push_event(DiscoveryEvent::CallersCandidates(candidates));
        self.due = now;
        Ok(())
    }

    /// `None` until the addresses are gathered.
    pub fn invite(&self, now: Time, audience: Audience) -> Result<Option<Invite>, Error> {
        let secret = match self.role {
            DiscoveryRole::HubsGuest { secret, .. } => secret,
            _ => self.credentials().secret(),
        };
        let kind = match (secret, audience) {
            (Some(secret), Audience::Players) => InviteKind::Players(secret),
            (Some(secret), Audience::Spectators) => {
                InviteKind::Spectators(derive_spectator_secret(&secret))
            }
            (None, Audience::Players) if self.role == DiscoveryRole::Caller => InviteKind::Reply,
            _ if self.code(audience).is_ok() => return Ok(None),
            _ => return Err(no_invite()),
        };
        let Some(gatherer) = &self.gatherer else { return Ok(None) };
        let candidates = *gatherer.candidates();
        let is_complete = (!self.has_servers() || gatherer.stun_client.is_complete())
            && (self.server_list.relay.is_none() || candidates.relayed.is_some());
        let has_timed_out = now - gatherer.started_at >= GATHERING_TIME;
        let is_gathered = candidates.serial > 1 && is_complete;
        let (is_ready, candidates, code) = match self.code(audience) {
            Err(_) => (is_gathered || has_timed_out, candidates, None),
            // The room's code leads to the host without giving an address away.
            Ok(code) if self.hides_address || audience == Audience::Spectators => (
                code.is_some(),
                CandidateList { token: candidates.token, ..Default::default() },
                code,
            ),
            Ok(code) => (is_gathered && code.is_some() || has_timed_out, candidates, code),
        };
        Ok(is_ready.then_some(Invite { kind, candidates, code }))
    }
}

pub fn no_invite() -> Error {
    Error::state("there is no such invite; open a room or open for invites first, or join by one")
}
