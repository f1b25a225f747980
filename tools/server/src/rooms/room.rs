//! One room: its members, and who may signal whom.

use framelock::internals::room::{
    Code, Grant, HostRequest, ListingKey, RoomRefusal, RoomReply, Secret, TO_HOST,
};

use crate::connections::ConnectionId;
use crate::limits::Caller;

/// Including the host, whose place is reserved while it is away.
pub const MAX_MEMBERS: usize = 64;

/// A hub's room has all of its players and spectators as guests.
const MAX_HUB_MEMBERS: usize = MAX_MEMBERS + 16;

/// Anyone can learn a listed room's code, so one caller must not be able to take every place in it and keep
/// dropped players from rejoining. This is still enough for a full match on one network.
const MAX_PUBLIC_GUESTS_PER_CALLER: usize = 48;

/// A room whose hub the server runs. It has no host.
#[derive(Clone, Copy)]
pub struct HubRoom {
    /// `None` if it is private.
    pub listing: Option<ListingKey>,
}

/// What a guest has come for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuestRole {
    Play,
    Watch,
    /// Rejoins a match that it dropped out of.
    Rejoin,
}

impl GuestRole {
    /// A spectator has no seat to return to.
    pub fn new(to_watch: bool, returning: bool) -> Self {
        if to_watch {
            Self::Watch
        } else if returning {
            Self::Rejoin
        } else {
            Self::Play
        }
    }
}

#[derive(Clone, Copy)]
struct Member {
    id: ConnectionId,
    /// The id by which other members address signals to it.
    token: u64,
    role: GuestRole,
    /// Where a guest last asked from.
    caller: Option<Caller>,
}

pub struct Room {
    pub code: Code,
    pub spectator_code: Code,
    claim: Secret,
    secret: Secret,
    spectator_secret: Secret,
    /// Without a host the room is closed to everyone but its members and rejoining players.
    host: Option<Member>,
    pub hub: Option<HubRoom>,
    /// Whether a member has ever come by the gateway, which leads to no outside relay.
    pub needs_own_relay: bool,
    /// Whether it has ever been listed.
    is_public: bool,
    advertisement: Vec<u8>,
    /// In the order in which they last asked to be in the room.
    guests: Vec<Member>,
}

impl Room {
    pub fn new([code, spectator_code]: [Code; 2], request: &HostRequest<'_>) -> Self {
        Self {
            code,
            spectator_code,
            claim: request.claim,
            secret: request.secret,
            spectator_secret: request.spectator_secret,
            host: None,
            hub: None,
            needs_own_relay: false,
            is_public: request.listing.is_some(),
            advertisement: request.advertisement.into(),
            guests: Vec::new(),
        }
    }

    pub fn claim(&self) -> Secret {
        self.claim
    }

    pub fn host(&self) -> Option<ConnectionId> {
        self.host.map(|host| host.id)
    }

    pub fn advertisement(&self) -> &[u8] {
        &self.advertisement
    }

    pub fn set_advertisement(&mut self, advertisement: Vec<u8>) {
        self.advertisement = advertisement;
    }

    /// Whether there is someone to admit a newcomer.
    pub fn is_open(&self) -> bool {
        self.host.is_some() || self.hub.is_some()
    }

    pub fn members(&self) -> impl Iterator<Item = ConnectionId> {
        self.host.iter().chain(&self.guests).map(|member| member.id)
    }

    pub fn is_empty(&self) -> bool {
        self.host.is_none() && self.guests.is_empty()
    }

    pub fn admits(&self, code: Code, role: GuestRole) -> bool {
        code == self.code || code == self.spectator_code && role == GuestRole::Watch
    }

    /// Whether this is the secret for guests of that role.
    pub fn has_given(&self, secret: &Secret, role: GuestRole) -> bool {
        let given = if role == GuestRole::Watch { self.spectator_secret } else { self.secret };
        // Compared as one integer, so that timing does not reveal how many bytes matched.
        u128::from_le_bytes(given) == u128::from_le_bytes(*secret)
    }

    /// Makes `id` the host.
    pub fn set_host(&mut self, id: ConnectionId, request: &HostRequest<'_>) {
        self.host = Some(Member { id, token: request.token, role: GuestRole::Play, caller: None });
        self.is_public |= request.listing.is_some();
        self.secret = request.secret;
        self.spectator_secret = request.spectator_secret;
        request.advertisement.clone_into(&mut self.advertisement);
    }

    pub fn check_space(&self, caller: Caller) -> Result<(), RoomRefusal> {
        let most = if self.hub.is_some() { MAX_HUB_MEMBERS } else { MAX_MEMBERS - 1 };
        let callers = self.guests.iter().filter(|guest| guest.caller == Some(caller)).count();
        let has_its_share = self.is_public && callers >= MAX_PUBLIC_GUESTS_PER_CALLER;
        if self.guests.len() < most && !has_its_share { Ok(()) } else { Err(RoomRefusal::Full) }
    }

    /// Makes or keeps `id` a guest.
    pub fn set_guest(&mut self, id: ConnectionId, caller: Caller, role: GuestRole, token: u64) {
        self.guests.retain(|guest| guest.id != id);
        self.guests.push(Member { id, token, role, caller: Some(caller) });
    }

    pub fn remove(&mut self, id: ConnectionId) {
        self.host.take_if(|host| host.id == id);
        self.guests.retain(|guest| guest.id != id);
    }

    pub fn reply_to<'a>(&self, member: ConnectionId, grant: Grant<'a>) -> RoomReply<'a> {
        let Self { code, spectator_code, .. } = *self;
        let entered = |code, secret| RoomReply::Entered {
            code,
            spectator_code,
            secret,
            has_hub: self.hub.is_some(),
            grant,
        };
        match self.guests.iter().find(|guest| guest.id == member).map(|guest| guest.role) {
            None => RoomReply::Hosting { code, spectator_code, grant },
            Some(GuestRole::Watch) => entered(spectator_code, self.spectator_secret),
            Some(GuestRole::Play | GuestRole::Rejoin) => entered(code, self.secret),
        }
    }

    /// The sender's token, and the signal's receivers. A spectator exchanges signals only with the
    /// host. A rejoining player's signal goes to every player, since any of them may lead by now.
    pub fn route_signal(&self, from: ConnectionId, to: u64) -> (u64, Vec<ConnectionId>) {
        // A session that has reconnected, or has entered by two of our addresses, is listed twice.
        // The connection that it uses is the one that still asks.
        let members = || self.host.iter().chain(self.guests.iter().rev());
        let sender = members().find(|it| it.id == from).expect("only members signal");
        let is_host = |member: &Member| self.host() == Some(member.id);
        let both_play =
            |other: &Member| sender.role != GuestRole::Watch && other.role != GuestRole::Watch;
        let mut reachable = members()
            .filter(|it| it.id != from && (is_host(sender) || is_host(it) || both_play(it)));
        let receivers = match to {
            // A hub's guests have nothing to say to each other.
            _ if self.hub.is_some() => Vec::new(),
            TO_HOST if sender.role == GuestRole::Rejoin => reachable.map(|it| it.id).collect(),
            TO_HOST => Vec::from_iter(reachable.find(|it| is_host(it)).map(|it| it.id)),
            _ => Vec::from_iter(reachable.find(|it| it.token == to).map(|it| it.id)),
        };
        (sender.token, receivers)
    }
}
