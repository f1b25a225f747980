//! What the server does for each request of the room protocol.

use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::gateway::Carrier;
use framelock::internals::room::{
    Code, Grant, HostRequest, ListQuery, Page, RoomRefusal, RoomReply, RoomRequest, Secret,
};
use framelock::internals::server_hub::HubSpec;

use super::Server;
use crate::connections::ConnectionId;
use crate::hubs::{HubCommand, HubTarget, NewHub};
use crate::limits::{Caller, Standing};
use crate::rooms::{GuestRole, RoomId};
use crate::telemetry::{Event, Limit};

impl Server {
    pub(super) fn handle_request(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        request: RoomRequest<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let outcome = match (request, self.check_login(now, id)) {
            (RoomRequest::Leave, _) => return self.leave(now, id, from),
            (RoomRequest::Signal { to, datagram }, _) => {
                return self.signal(now, (id, from), to, datagram, send);
            }
            (RoomRequest::Login { user_id, login_token }, _) => self
                .log_in(now, id, user_id, login_token)
                .map(|()| self.connections.get(id).send_reply(id, &RoomReply::LoggedIn, send)),
            (_, Err(why)) => Err(why),
            (RoomRequest::Host(request), Ok(())) => {
                self.open(now, id, from, &request).map(|()| self.reply_to_member(now, id, send))
            }
            (RoomRequest::Enter { code, to_watch, returning, token, secret }, Ok(())) => {
                let role = GuestRole::new(to_watch, returning);
                self.find_to_enter(now, id, (code, secret), role)
                    .and_then(|room| self.enter(now, id, room, (role, token)))
                    .map(|()| self.reply_to_member(now, id, send))
            }
            (RoomRequest::Look { code }, Ok(())) => {
                self.find(now, id, code, GuestRole::Watch).map(|room| {
                    let reply = RoomReply::Advertisement(self.rooms.get(room).advertisement());
                    self.connections.get(id).send_reply(id, &reply, send);
                })
            }
            (RoomRequest::List(query), Ok(())) => self.list(now, (id, from), &query, send),
        };
        if let Err(why) = outcome {
            if why >= RoomRefusal::NoToken {
                self.telemetry.record(Event::LoginRefused { why, by: from });
            }
            self.connections.get(id).send_reply(id, &RoomReply::Refused(why), send);
        }
    }

    /// A server that checks no logins takes any.
    fn log_in(
        &mut self,
        now: Duration,
        id: ConnectionId,
        user_id: u64,
        token: &[u8],
    ) -> Result<(), RoomRefusal> {
        let Some(logins) = &self.logins else { return Ok(()) };
        let login = logins.check(now, user_id, token)?;
        let held = self.connections.get(id).login.get_or_insert(login);
        if held.user_id != user_id {
            return Err(RoomRefusal::OtherUsersToken);
        }
        held.expires = held.expires.max(login.expires);
        self.check_login(now, id)
    }

    /// A match may outlast its players' tokens, and a restart of the server too.
    fn check_login(&mut self, now: Duration, id: ConnectionId) -> Result<(), RoomRefusal> {
        let is_member = self.rooms.room_of(id).is_some()
            || self.connections.get(id).standing == Standing::RecentMember;
        match self.check_fresh_login(now, id) {
            Err(RoomRefusal::ExpiredToken) if is_member => Ok(()),
            checked => checked,
        }
    }

    fn check_fresh_login(&mut self, now: Duration, id: ConnectionId) -> Result<(), RoomRefusal> {
        match self.connections.get(id).login {
            _ if self.logins.is_none() => Ok(()),
            None => Err(RoomRefusal::NoToken),
            Some(login) if now >= login.expires => Err(RoomRefusal::ExpiredToken),
            Some(_) => Ok(()),
        }
    }

    /// A query beyond the caller's rate gets no answer, and is sent again.
    fn list(
        &mut self,
        now: Duration,
        (id, from): (ConnectionId, SocketAddr),
        query: &ListQuery,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) -> Result<(), RoomRefusal> {
        if self.is_draining {
            return Err(RoomRefusal::Stopping);
        } else if !self.pages.take(now, Caller::at(from), 1) {
            self.telemetry.record_limit(Limit::Pages, from);
            return Ok(());
        }
        let ((rooms, next), ListQuery { start, asked_at, .. }) = (self.rooms.page(query), *query);
        let reply = RoomReply::Page(Page { start, asked_at, next, rooms: &rooms });
        self.connections.get(id).send_reply(id, &reply, send);
        Ok(())
    }

    /// Forwards a datagram within the sender's room. The sender retransmits any that is dropped.
    fn signal(
        &mut self,
        now: Duration,
        (id, address): (ConnectionId, SocketAddr),
        to: u64,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let Some(room) = self.rooms.room_of(id).map(|room| self.rooms.get(room)) else { return };
        let (from, receivers) = room.route_signal(id, to);
        let caller = Caller::at(address);
        if !self.signals.take(now, caller, receivers.len()) {
            return self.telemetry.record_limit(Limit::Signals, address);
        }
        let pseudonym = u32::from_le_bytes(self.origins.hash(&[&room.claim(), &caller.octets()]));
        let origin = if caller.is_loopback() { 0 } else { pseudonym };
        for receiver in receivers {
            self.connections.get(receiver).send_reply(
                receiver,
                &RoomReply::Signal { from, origin, datagram },
                send,
            );
        }
    }

    /// Makes the caller the host of its claim's room, or a guest of a hub, or of the room that quick play finds.
    fn open(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        request: &HostRequest<'_>,
    ) -> Result<(), RoomRefusal> {
        let player = (GuestRole::Play, request.token);
        let claimed = self.rooms.with_claim(&request.claim);
        if let Some(room) = claimed.filter(|room| self.rooms.get(*room).hub.is_some()) {
            return self.enter(now, id, room, player);
        }
        if claimed.is_none() {
            let is_back = self.connections.get(id).standing == Standing::RecentMember;
            if let Some((quick_play, key)) = request.quick_play.zip(request.listing) {
                let is_untried =
                    |room: &RoomId| !quick_play.tried.contains(&Some(self.rooms.get(*room).code));
                // The answer to the same request may have been lost.
                if self.rooms.room_of(id).as_ref().is_some_and(is_untried) {
                    return Ok(());
                } else if let Some(room) = self
                    .rooms
                    .find_vacancy(Caller::at(from), key.pool, quick_play)
                    .filter(|_| !self.is_draining)
                {
                    self.enter(now, id, room, player)?;
                    self.rooms.reserve_seats(now, id, quick_play.seats);
                    return Ok(());
                }
            }
            if self.is_draining && (request.hub.is_some() || !is_back) {
                return Err(RoomRefusal::Stopping);
            } else if request.hub.is_some() {
                return self.open_hub(now, id, from, request);
            }
        }
        self.host(now, id, from, request)
    }

    fn open_hub(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        request: &HostRequest<'_>,
    ) -> Result<(), RoomRefusal> {
        self.check_fresh_login(now, id)?;
        let mut spec = HubSpec::read(request).map_err(|_| RoomRefusal::OtherVersion)?;
        let lease = self.hub_limits.lease(from, &mut spec.config);
        let lease = lease.map_err(|limit| self.refuse(limit, from))?;
        let caller = (id, from, self.connections.get(id).standing);
        let seats = spec.config.player_count as u8;
        let opened = self.rooms.open_for_hub(now, caller, (request, seats), &mut self.telemetry);
        let room = opened.map_err(|limit| self.refuse(limit, from))?;
        let hub = NewHub { spec, lease, seed: self.hub_seeds.bytes(now) };
        self.hub_commands.push_back((room, HubCommand::Open(Box::new(hub))));
        self.enter(now, id, room, (GuestRole::Play, request.token))
    }

    fn host(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        request: &HostRequest<'_>,
    ) -> Result<(), RoomRefusal> {
        // A leader that its match has replaced may not know yet, and must not take the room back.
        if self.connections.get(id).was_replaced && self.rooms.is_hosted(&request.claim) {
            return Err(RoomRefusal::Closed);
        }
        let standing = self.connections.get(id).standing;
        let hosted = self.rooms.host(now, (id, from, standing), request, &mut self.telemetry);
        let replaced = hosted.map_err(|limit| self.refuse(limit, from))?;
        self.connections.get(id).was_replaced = false;
        if let Some(replaced) = replaced {
            self.replace_host(now, replaced, id);
        }
        self.grant_membership(now, id);
        Ok(())
    }

    /// Replaces a room's host, keeping alive whichever allocation the new host may be using.
    fn replace_host(&mut self, now: Duration, old: ConnectionId, new: ConnectionId) {
        let was_a_guest = self.credentials.room_of(new) == self.credentials.room_of(old);
        if was_a_guest {
            self.revoke_credentials(now, old);
        } else {
            // The new host may be the old one's session on a new connection.
            self.revoke_credentials(now, new);
            let issued = self.credentials.revoke(old).expect("a member has credentials");
            self.credentials.transfer(new, issued);
        }
        self.connections.get(old).was_replaced = true;
        self.connections.mark_non_member(now, old);
    }

    fn find_to_enter(
        &mut self,
        now: Duration,
        id: ConnectionId,
        (code, secret): (Code, Option<Secret>),
        role: GuestRole,
    ) -> Result<RoomId, RoomRefusal> {
        match (self.rooms.find_own(id, code, role), secret) {
            (Some(room), _) => Ok(room),
            (None, Some(secret)) => self.rooms.find_again(code, role, &secret),
            (None, None) => self.find(now, id, code, role),
        }
    }

    /// Makes or keeps the caller a guest, with its role and its token.
    fn enter(
        &mut self,
        now: Duration,
        id: ConnectionId,
        room: RoomId,
        guest: (GuestRole, u64),
    ) -> Result<(), RoomRefusal> {
        let is_new = self.rooms.room_of(id) != Some(room);
        // A hub's results name its players' accounts.
        if is_new && self.rooms.get(room).hub.is_some() {
            self.check_fresh_login(now, id)?;
        }
        let by = self.connections.get(id).address();
        self.rooms.enter(now, (id, Caller::at(by)), room, guest, &mut self.telemetry)?;
        if is_new {
            self.telemetry.record(Event::Entered { room: room.0, by });
        }
        self.grant_membership(now, id);
        Ok(())
    }

    fn leave(&mut self, now: Duration, id: ConnectionId, by: SocketAddr) {
        let Some(RoomId(room)) = self.rooms.room_of(id) else { return };
        self.telemetry.record(Event::Left { room, by });
        self.rooms.leave(now, id, &mut self.telemetry);
        self.revoke_credentials(now, id);
        self.connections.mark_non_member(now, id);
    }

    /// Only wrong codes use up guesses, but a caller that has none left learns nothing of any code.
    fn find(
        &mut self,
        now: Duration,
        id: ConnectionId,
        code: Code,
        role: GuestRole,
    ) -> Result<RoomId, RoomRefusal> {
        let connection = self.connections.get(id);
        let found = self.rooms.find(code, role);
        if connection.wrong_code == Some(code) {
            return found;
        }
        let from = connection.address();
        if let Err(limit) = self.guesses.check(now, Caller::at(from)) {
            return Err(self.refuse(limit, from));
        }
        if found == Err(RoomRefusal::WrongCode) {
            connection.wrong_code = Some(code);
            self.guesses.take(now, Caller::at(from));
            self.telemetry.counters.wrong_codes += 1;
        }
        found
    }

    fn refuse(&mut self, limit: Limit, from: SocketAddr) -> RoomRefusal {
        self.telemetry.record_limit(limit, from);
        limit.refusal().expect("the limits that have none drop a datagram instead")
    }

    /// Marks the connection as a member, and issues credentials for its room unless it has them. A hub's
    /// guests need no relay, and get none.
    fn grant_membership(&mut self, now: Duration, id: ConnectionId) {
        self.connections.mark_member(id);
        let room = self.rooms.room_of(id).expect("it has just been let in");
        if self.credentials.room_of(id) == Some(room) {
            return;
        }
        self.revoke_credentials(now, id);
        if self.rooms.get(room).hub.is_none() {
            let issued = self.credentials.issue(now, id, room, self.rooms.get(room).code);
            self.relay.add_member(now, room, &issued.username, &issued.password);
        }
    }

    pub(super) fn revoke_credentials(&mut self, now: Duration, id: ConnectionId) {
        if let Some(issued) = self.credentials.revoke(id) {
            self.relay.remove_member(now, &issued.username);
        }
    }

    fn reply_to_member(
        &mut self,
        now: Duration,
        id: ConnectionId,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let room = self.rooms.room_of(id).expect("only members get this reply");
        let is_on_the_gateway = Carrier::of(self.connections.get(id).address()).is_some();
        if is_on_the_gateway
            && self.credentials.has_outside_relays()
            && self.rooms.require_own_relay(room)
        {
            // The others would learn of the change only with their next keepalive.
            for member in Vec::from_iter(self.rooms.get(room).members().filter(|it| *it != id)) {
                self.reply_to_member(now, member, send);
            }
        }
        let connection = self.connections.get(id);
        let address = connection.address();
        let cookie = self.cookies.make(now, address, Standing::RecentMember);
        let grant = if self.rooms.get(room).hub.is_some() {
            let user_id = connection.login.map(|login| login.user_id);
            self.hub_routes.add(id, address, HubTarget { room, user_id });
            Grant { cookie, ..Grant::default() }
        } else {
            self.relay.expect_member_at(now, address);
            self.credentials.grant(now, id, cookie, self.rooms.get(room).needs_own_relay)
        };
        connection.send_reply(id, &self.rooms.get(room).reply_to(id, grant), send);
    }
}
