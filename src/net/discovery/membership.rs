//! What a session does in a room: opening, entering or inheriting it, and acting on its server's replies.

use std::net::SocketAddr;

use super::quick_play::{QuickPlayStep, QuickPlayer};
use super::room::{HostInfo, Room, RoomEvent, RoomPurpose, RoomSecrets};
use super::server_list::Server;
use super::system::SystemRequest;
use super::{
    Audience, Discovery, DiscoveryEvent, DiscoveryRole, PollRate, RoomFailure, SessionStatus,
};
use crate::api::config::{Config, Topology};
use crate::api::error::Error;
use crate::api::event::{EndReason, Event};
use crate::common::units::Time;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::credentials::{HostCredentials, RoomClaim};
use crate::format::wire::room::{self as rooms, Code, Grant, RoomPacket, RoomReply, Secret};
use crate::format::wire::{Route, hub_settings};
use crate::net::endpoint::keys::keys_for;

/// The room that a session which does not host asks for: one whose hub the server runs, or the one that
/// quick play opens if it finds none.
pub(super) struct RoomOffer {
    room_claim: RoomClaim,
    secret: Secret,
    advertisement: Advertisement<'static>,
    hub: Option<Vec<u8>>,
}

impl RoomOffer {
    fn secrets(&self) -> RoomSecrets {
        RoomSecrets::new(&self.room_claim, self.secret)
    }
}

impl Discovery {
    /// Opens for invites. Returns the secret that callers are to have.
    pub fn host(&mut self) -> Secret {
        let secret = self.entropy.bytes();
        self.become_host(secret, None);
        secret
    }

    /// As `host`, and opens a room too.
    pub fn host_room(&mut self, now: Time, is_listed: bool) -> Secret {
        let (secret, room_claim) = self.new_claim(is_listed);
        self.become_host(secret, Some(room_claim));
        let purpose = RoomPurpose::Host(RoomSecrets::new(&room_claim, secret), None);
        self.room = Some(self.new_room(now, purpose));
        secret
    }

    /// Has the server open a room and run its hub, which we then call as any guest does.
    pub fn open_hub(&mut self, now: Time, config: &Config, advertisement: Advertisement<'static>) {
        let secrets = self.offer_room(config, config.list_room, advertisement);
        self.room = Some(self.new_room(now, RoomPurpose::Host(secrets, None)));
    }

    /// Asks for `seats` in a listed room, or else opens one that has this advertisement.
    pub fn quick_play(
        &mut self,
        now: Time,
        config: &Config,
        seats: u8,
        advertisement: Advertisement<'static>,
    ) {
        self.offer_room(config, true, advertisement);
        let key = self.advertiser.listing_key(&advertisement);
        let (servers, entropy) = (&self.server_list, &mut self.entropy);
        self.quick_player =
            Some(Box::new(QuickPlayer::new(now, key, seats, servers, self.timeout, entropy)));
    }

    /// Whether quick play has yet to settle on a room.
    pub fn is_matchmaking(&self) -> bool {
        self.quick_player.is_some()
    }

    /// The host that quick play has found does not let us in.
    pub fn handle_refused_by_host(&mut self, now: Time) {
        if let Some(quick_player) = &mut self.quick_player {
            quick_player.give_up_on_room(now);
            self.due = now;
        }
    }

    /// What another member needs to take our place as the host.
    pub fn credentials(&self) -> HostCredentials {
        match self.role {
            DiscoveryRole::Host { credentials, .. } => credentials,
            _ => HostCredentials::default(),
        }
    }

    /// Takes over as the host with its predecessor's credentials, so that the codes which players
    /// hold stay valid. A failure of the server does not end the session.
    pub fn inherit(&mut self, now: Time, credentials: &HostCredentials, token: u64) {
        let Some(secret) =
            credentials.secret().filter(|it| self.credentials().secret() != Some(*it))
        else {
            return;
        };
        let room_claim = credentials
            .room_claim()
            .filter(|_| self.server_list.servers.iter().any(Server::is_trusted));
        self.role =
            DiscoveryRole::Host { credentials: *credentials, has_room: room_claim.is_some() };
        self.codes = None;
        if credentials.demands_secret() {
            // A peer that found us by a search would lack the secret.
            self.advertiser.hide();
        }
        self.due = now;
        if self.gatherer.is_none() {
            self.gather(now, token);
        }
        let Some(room_claim) = room_claim else { return };
        let secrets = RoomSecrets::new(&room_claim, secret);
        if !self.room.as_mut().is_some_and(|room| room.take_over(secrets, room_claim.code)) {
            self.leave_room(now);
            self.room = Some(self.new_room(now, RoomPurpose::Inherit(secrets, room_claim.code)));
            self.look_up_servers(now);
        }
    }

    pub fn enter(&mut self, now: Time, code: Code, to_watch: bool) {
        self.role = self.role_of_a_guest(to_watch);
        self.room = Some(self.new_room(now, RoomPurpose::Enter { code, to_watch }));
    }

    /// Enters the room of a match that we were in, even if its host has gone. Only a refused login
    /// fails the session, since a ticket has other routes too.
    pub fn rejoin_room(&mut self, now: Time, code: Code, secret: Option<Secret>) {
        self.role = self.role_of_a_guest(false);
        self.room = Some(self.new_room(now, RoomPurpose::Rejoin(code)).with_secret(secret));
    }

    /// `None` until the server has answered.
    pub fn code(&self, audience: Audience) -> Result<Option<Code>, Error> {
        let is_shown = match self.role {
            DiscoveryRole::Host { has_room, .. } => has_room,
            DiscoveryRole::HubsGuest { .. } => true,
            // The room that quick play finds is public.
            DiscoveryRole::Caller => self.offer.is_some(),
            DiscoveryRole::None => false,
        };
        let codes = self.codes.filter(|_| !self.is_matchmaking());
        if is_shown { Ok(codes.map(|codes| codes[audience as usize])) } else { Err(no_room()) }
    }

    /// Keeps the relay, which an ended session may still need for its goodbye.
    pub fn leave_room(&mut self, now: Time) {
        self.quick_player = None;
        if let Some(room) = self.room.take() {
            room.leave(now, &mut self.outbox);
        }
    }

    pub(super) fn run_quick_play_timers(&mut self, now: Time, has_links: bool) {
        self.quick_player.take_if(|_| has_links);
        let udp_works = self.udp_works();
        let (Some(quick_player), Some(offer)) = (&mut self.quick_player, &self.offer) else {
            return;
        };
        let secrets = offer.secrets();
        match quick_player.poll(now, self.room.is_some(), udp_works, &mut self.outbox) {
            Some(QuickPlayStep::Ask(room, request)) => {
                self.room = room.map(|room| *room).or(self.room.take());
                let room = self.room.as_mut().expect("it is the last one, or else new");
                room.ask(now, RoomPurpose::Host(secrets, Some(request)), self.timeout);
                self.push_event(DiscoveryEvent::HangUp);
            }
            Some(QuickPlayStep::TryTcp(address)) => {
                self.push_request(SystemRequest::TryTcp(address))
            }
            Some(QuickPlayStep::Fail(failure)) => {
                self.quick_player = None;
                self.push_event(DiscoveryEvent::Failed(failure));
            }
            None => {}
        }
    }

    pub(super) fn run_room_timers(
        &mut self,
        now: Time,
        poll_rate: PollRate,
        situation: &SessionStatus<'_>,
    ) {
        let candidates = self.candidates().copied().unwrap_or_default();
        let udp_works = self.udp_works();
        let Some(room) = &mut self.room else { return };
        if situation.has_links && !situation.calling {
            room.finish_rejoin();
        }
        room.set_route_works(situation.is_heard_via_server);
        let offer = self.offer.as_ref().filter(|_| situation.calling);
        let advertisement = situation.advertisement.or(offer.map(|it| it.advertisement));
        let mut buffer = [0; _];
        let host = HostInfo {
            advertisement: advertisement.map_or(&[], |it| self.advertiser.write(it, &mut buffer)),
            listing: advertisement.map(|it| self.advertiser.listing_key(&it)),
            hub: offer.and_then(|it| it.hub.as_deref()),
        };
        match room.run_timers(now, poll_rate, udp_works, &candidates, &host, &mut self.outbox) {
            Some(RoomEvent::TryTcp(address)) => self.push_request(SystemRequest::TryTcp(address)),
            Some(RoomEvent::ServerLost) => {
                self.push_event(DiscoveryEvent::Event(Event::ServerLost))
            }
            Some(RoomEvent::Failed(failure)) => self.handle_room_failure(now, failure),
            None => {}
        }
    }

    /// Returns a datagram that another member has sent through the room's server.
    pub(super) fn handle_room_packet<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &RoomPacket<'_>,
        buffer: &'a mut [u8; rooms::MAX_SIZE],
    ) -> Option<(Route, &'a [u8])> {
        if let Some(quick_player) = &mut self.quick_player {
            quick_player.handle_packet(now, from, packet);
            self.due = now;
        }
        let room = self.room.as_mut()?;
        let was_joined = room.is_joined();
        self.due = now;
        match room.handle_packet(now, from, packet, buffer)? {
            RoomReply::Hosting { code, spectator_code, grant } => {
                self.handle_hosting([code, spectator_code], was_joined);
                self.apply_grant(from, &grant);
            }
            RoomReply::Entered { code, spectator_code, secret, has_hub, grant } => {
                self.codes = Some([code, spectator_code]);
                if !was_joined {
                    self.handle_entered(now, code, secret);
                }
                let route =
                    if has_hub { Route::Udp(from) } else { Route::signalled(rooms::TO_HOST) };
                if self.route_to_host.replace(route) != Some(route) || !was_joined {
                    self.push_event(DiscoveryEvent::RouteToHost(route));
                }
                self.apply_grant(from, &grant);
                if !has_hub {
                    self.enable_relay();
                }
            }
            RoomReply::Signal { from: token, origin, datagram } => {
                // A host allocates on the relay only now, so that an empty room costs the relay
                // nothing.
                self.enable_relay();
                return Some((Route::Signalled { token, origin }, datagram));
            }
            _ => {}
        }
        None
    }

    fn handle_hosting(&mut self, codes: [Code; 2], was_joined: bool) {
        if self.quick_player.take().is_some()
            && let Some(offer) = self.offer.take()
        {
            self.become_host(offer.secret, Some(offer.room_claim));
            self.push_event(DiscoveryEvent::Hosting(offer.secret));
        }
        let DiscoveryRole::Host { credentials, .. } = &mut self.role else { return };
        credentials.set_code(codes[0]);
        if self.codes.replace(codes) != Some(codes) || !was_joined {
            self.push_event(DiscoveryEvent::Event(Event::RoomOpened));
        }
    }

    fn handle_entered(&mut self, now: Time, code: Code, secret: Secret) {
        self.push_event(DiscoveryEvent::Secret(secret, Some(code)));
        if let DiscoveryRole::HubsGuest { secret: held } = &mut self.role {
            *held = Some(secret);
        }
        if self.offer.as_ref().is_some_and(|offer| offer.secret == secret) {
            self.quick_player = None;
            self.push_event(DiscoveryEvent::Leading);
            self.push_event(DiscoveryEvent::Event(Event::RoomOpened));
        } else if let Some(quick_player) = &mut self.quick_player {
            quick_player.handle_entered(now, code);
        }
    }

    fn handle_room_failure(&mut self, now: Time, failure: RoomFailure) {
        let room = self.room.take().expect("it has just failed");
        let purpose = room.purpose();
        room.leave(now, &mut self.outbox);
        match (purpose, &mut self.quick_player) {
            (_, Some(quick_player)) => quick_player.handle_failure(failure),
            (RoomPurpose::Host(..) | RoomPurpose::Enter { .. }, _) => {
                self.push_event(DiscoveryEvent::Failed(failure))
            }
            (RoomPurpose::Rejoin(_), _) if failure.reason() == EndReason::LoginRefused => {
                self.push_event(DiscoveryEvent::Failed(failure))
            }
            (RoomPurpose::Inherit(..), _) => {
                self.push_event(DiscoveryEvent::Event(Event::ServerLost))
            }
            (RoomPurpose::Rejoin(_) | RoomPurpose::Look(_) | RoomPurpose::List(_), _) => {}
        }
    }

    fn become_host(&mut self, secret: Secret, room_claim: Option<RoomClaim>) {
        let credentials =
            HostCredentials::new(secret, !self.advertiser.is_discoverable(), room_claim);
        self.role = DiscoveryRole::Host { credentials, has_room: room_claim.is_some() };
    }

    fn role_of_a_guest(&self, to_watch: bool) -> DiscoveryRole {
        if self.topology == Topology::Server && !to_watch {
            DiscoveryRole::HubsGuest { secret: None }
        } else {
            DiscoveryRole::Caller
        }
    }

    fn offer_room(
        &mut self,
        config: &Config,
        is_listed: bool,
        advertisement: Advertisement<'static>,
    ) -> RoomSecrets {
        self.role = self.role_of_a_guest(false);
        let (secret, room_claim) = self.new_claim(is_listed);
        let hub = (self.topology == Topology::Server).then(|| {
            hub_settings::write(config, &keys_for(&config.key.unwrap_or_default(), &secret))
        });
        self.offer.insert(Box::new(RoomOffer { room_claim, secret, advertisement, hub })).secrets()
    }

    fn new_claim(&mut self, is_listed: bool) -> (Secret, RoomClaim) {
        (self.entropy.bytes(), RoomClaim { claim: self.entropy.bytes(), code: None, is_listed })
    }

    fn new_room(&mut self, now: Time, purpose: RoomPurpose) -> Room {
        Room::new(now, purpose, &self.server_list, self.timeout, &mut self.entropy)
    }

    fn enable_relay(&mut self) {
        if let Some(gatherer) = &mut self.gatherer {
            gatherer.relay.enable();
        }
    }

    fn apply_grant(&mut self, server: SocketAddr, grant: &Grant<'_>) {
        let Some(gatherer) = &mut self.gatherer else { return };
        if grant.second_port != 0 {
            gatherer.stun_client.add_server((server.ip(), grant.second_port).into());
        }
        if self.server_list.relay.is_none() {
            gatherer.relay.set_login(grant.username, grant.password);
            let lookup =
                gatherer.granted_relay.handle_grant(server, grant.relay, &mut gatherer.relay);
            if let Some(lookup) = lookup {
                self.push_request(lookup);
            }
        }
    }
}

pub fn no_room() -> Error {
    Error::state("this session has no room; open one first")
}
