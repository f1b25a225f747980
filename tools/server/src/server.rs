//! Sorts datagrams, and joins conversations to rooms and rooms to the relay.

use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::channel;
use framelock::internals::room::{Body, Code, Packet, Refusal, Reply, Request, ServerKey, VERSION};
use turn_server_proto::types::stun::message::{BINDING, Message, MessageClass};

use crate::binding;
use crate::conversations::{ConversationId, Conversations, Cookies};
use crate::journal::{Counters, Event, Journal, Limit};
use crate::keyed::Keyed;
use crate::limits::{Caller, Throttle};
use crate::passes::Passes;
use crate::relay::Relay;
use crate::rooms::{Errand, Offer, RoomId, Rooms};
use crate::settings::Settings;

/// Nothing larger crosses the internet in one piece.
const MAX_DATAGRAM_SIZE: usize = 1500;

/// Which of the server's two UDP ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// Rooms, STUN and the relay.
    Main,
    /// Only STUN. A session compares both ports' answers to tell its NAT's kind.
    Second,
}

/// What the server holds at the moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// Rooms that have a member.
    pub rooms: usize,
    /// Hosts and guests.
    pub members: usize,
    /// Members, and sessions that have asked something lately.
    pub conversations: usize,
    /// Of the server's own relay.
    pub allocations: usize,
}

/// Rooms, STUN and the relay, with no clock, socket or thread.
pub struct Server {
    public_key: ServerKey,
    cookies: Cookies,
    /// Makes the pseudonyms of members' addresses.
    origins: Keyed,
    conversations: Conversations,
    rooms: Rooms,
    passes: Passes,
    /// `None` while outside relays are used.
    relay: Option<Relay>,
    guesses: Throttle,
    pushes: Throttle,
    stun_answers: Throttle,
    journal: Journal,
}

impl Server {
    /// Any 32 random bytes are a private key. `seed` must be secret too, and new for each run.
    pub fn new(settings: Settings, private_key: [u8; 32], seed: [u8; 32]) -> Self {
        let public_key = channel::public_key(&private_key);
        let passes = Passes::new(&settings, &seed);
        Self {
            public_key,
            cookies: Cookies::new(&private_key),
            origins: Keyed::new(&private_key, "origins"),
            conversations: Conversations::new(&settings, private_key, &seed),
            rooms: Rooms::new(&settings, &private_key, public_key),
            relay: passes.are_for_own_relay().then(|| Relay::new(&settings, &seed)),
            passes,
            guesses: Throttle::new(settings.guesses),
            pushes: Throttle::new(settings.pushes),
            stun_answers: Throttle::new(settings.stun_answers),
            journal: Journal::default(),
        }
    }

    /// What follows the `#` in a `server_address`.
    pub fn public_key(&self) -> [u8; 32] {
        self.public_key
    }

    /// `now` is the time since the Unix epoch, and never goes back. All that is given to `send` must
    /// leave by `port`. An IPv4 address mapped into IPv6 is taken, and sent to, as plain IPv4.
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        port: Port,
        mut from: SocketAddr,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        self.journal.counters.datagrams += 1;
        from.set_ip(from.ip().to_canonical());
        if datagram.len() > MAX_DATAGRAM_SIZE {
            return;
        }
        if Packet::is_one(datagram) {
            if port == Port::Main {
                self.handle_packet(now, from, datagram, send);
            }
            return;
        }
        let relay = self.relay.as_mut().filter(|_| port == Port::Main);
        match (binding::parse(datagram), relay) {
            (Some(message), _) if message.has_method(BINDING) => {
                self.handle_binding(now, from, &message, send);
            }
            (Some(message), Some(relay)) => {
                relay.handle_message(now, from, &message, &mut self.journal, send);
            }
            (None, Some(relay)) => {
                relay.handle_channel_data(now, from, datagram, &mut self.journal, send);
            }
            (_, None) => {}
        }
    }

    /// Forgets what has expired, a bounded amount each time. Call it at least once a second.
    pub fn run_timers(&mut self, now: Duration) {
        for (id, by) in self.conversations.run_timers(now) {
            if let Some(RoomId(room)) = self.rooms.room_of(id) {
                self.journal.note(Event::FellSilent { room, by });
                self.rooms.leave(now, id, &mut self.journal);
                self.withdraw_pass(now, id);
            }
        }
        self.rooms.run_timers(now);
        if let Some(relay) = &mut self.relay {
            relay.run_timers(now);
        }
        for throttle in [&mut self.guesses, &mut self.pushes, &mut self.stun_answers] {
            throttle.run_timers(now);
        }
    }

    /// The oldest event that has not been polled. They need not be.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.journal.poll_event()
    }

    /// What the server has done so far.
    pub fn counters(&self) -> Counters {
        self.journal.counters
    }

    /// What the server holds now.
    pub fn census(&self) -> Census {
        Census {
            rooms: self.rooms.len(),
            members: self.rooms.members(),
            conversations: self.conversations.len(),
            allocations: self.relay.as_ref().map_or(0, Relay::allocations),
        }
    }

    fn handle_binding(
        &mut self,
        now: Duration,
        from: SocketAddr,
        message: &Message<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        if !message.has_class(MessageClass::Request) {
            return;
        }
        if !self.stun_answers.take(now, Caller::at(from), 1) {
            return self.journal.note_limit(Limit::StunAnswers, from);
        }
        self.journal.counters.stun_answers += 1;
        send(from, &binding::answer(message, from));
    }

    fn handle_packet(
        &mut self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let Ok(Packet { id, body }) = Packet::read(datagram) else { return };
        let mut answer = |body: Body<'_>| send(from, Packet { id, body }.write(&mut [0; _]));
        let is_good = |cookie| self.cookies.is_good(now, from, cookie);
        match body {
            Body::Open { cookie, noise } if is_good(cookie) => {
                let journal = &mut self.journal;
                if let Some(noise) = self.conversations.handle_open(now, id, from, noise, journal) {
                    answer(Body::Opened { noise: &noise });
                }
            }
            Body::Request { cookie, sealed } if is_good(cookie) => {
                if !self.conversations.knows(id) {
                    return answer(Body::Forgotten);
                }
                let buffer = &mut [0; _];
                let plain = self.conversations.handle_sealed(now, id, from, sealed, buffer);
                if let Some(Ok(request)) = plain.map(Request::read) {
                    self.handle_request(now, id, from, request, send);
                }
            }
            // The sender's address may be forged, so it gets no more than it sent.
            Body::Open { .. } | Body::Request { .. } | Body::Foreign
                if datagram.len() >= Packet::CHALLENGE_SIZE =>
            {
                let cookie = self.cookies.make(now, from);
                answer(Body::Challenge { version: VERSION, cookie, key: self.public_key });
            }
            _ => {}
        }
    }

    fn handle_request(
        &mut self,
        now: Duration,
        id: ConversationId,
        from: SocketAddr,
        request: Request<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let admitted = match request {
            Request::Host { claim, secret, spectator_secret, token, advertisement } => self.host(
                now,
                id,
                from,
                &Offer { claim, secret, spectator_secret, token, advertisement },
            ),
            Request::Enter { code, to_watch, returning, token } => {
                self.enter(now, id, code, Errand::new(to_watch, returning), token)
            }
            Request::Signal { to, datagram } => {
                return self.signal(now, (id, from), to, datagram, send);
            }
            Request::Look { code } => {
                let found = self.find(now, id, code, Errand::Watch);
                let listed =
                    |room| Reply::Listed { advertisement: self.rooms.get(room).advertisement() };
                let reply = found.map_or_else(Reply::Refused, listed);
                return self.conversations.get(id).tell(id, &reply, send);
            }
            Request::Leave => return self.leave(now, id, from),
        };
        match admitted {
            Ok(()) => self.tell_member(now, id, send),
            Err(why) => self.conversations.get(id).tell(id, &Reply::Refused(why), send),
        }
    }

    /// Passes a datagram on within the sender's room. One that is dropped is sent again.
    fn signal(
        &mut self,
        now: Duration,
        (id, address): (ConversationId, SocketAddr),
        to: u64,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let Some(room) = self.rooms.room_of(id).map(|room| self.rooms.get(room)) else { return };
        let (from, receivers) = room.route_signal(id, to);
        let caller = Caller::at(address);
        if !self.pushes.take(now, caller, receivers.len()) {
            return self.journal.note_limit(Limit::Pushes, address);
        }
        let pseudonym = u32::from_le_bytes(self.origins.hash(&[&room.claim(), &caller.octets()]));
        let origin = if address.ip().is_loopback() { 0 } else { pseudonym };
        for receiver in receivers {
            self.conversations.get(receiver).tell(
                receiver,
                &Reply::Signal { from, origin, datagram },
                send,
            );
        }
    }

    fn host(
        &mut self,
        now: Duration,
        id: ConversationId,
        from: SocketAddr,
        offer: &Offer<'_>,
    ) -> Result<(), Refusal> {
        // A leader that its match has replaced may not know yet, and must not take the room back.
        if self.conversations.get(id).is_deposed && self.rooms.is_hosted(&offer.claim) {
            return Err(Refusal::Closed);
        }
        let hosted = self.rooms.host(now, (id, from), offer, &mut self.journal);
        let replaced = hosted.map_err(|limit| self.refuse_as_busy(limit, from))?;
        self.conversations.get(id).is_deposed = false;
        if let Some(replaced) = replaced {
            self.depose(now, replaced, id);
        }
        self.settle_in(now, id);
        Ok(())
    }

    /// Whichever allocation the new host may be playing through goes on working.
    fn depose(&mut self, now: Duration, old: ConversationId, new: ConversationId) {
        let was_a_guest = self.passes.room_of(new) == self.passes.room_of(old);
        if was_a_guest {
            self.withdraw_pass(now, old);
        } else {
            // It may be the same session in a new conversation.
            self.withdraw_pass(now, new);
            let pass = self.passes.withdraw(old).expect("a member has a pass");
            self.passes.hand_to(new, pass);
        }
        self.conversations.get(old).is_deposed = true;
        self.conversations.keep_as_visitor(now, old);
    }

    fn enter(
        &mut self,
        now: Duration,
        id: ConversationId,
        code: Code,
        errand: Errand,
        token: u64,
    ) -> Result<(), Refusal> {
        let own = self.rooms.find_own(id, code, errand);
        let room = own.map_or_else(|| self.find(now, id, code, errand), Ok)?;
        self.rooms.enter(now, id, room, (errand, token), &mut self.journal)?;
        if own.is_none() {
            let by = self.conversations.get(id).address();
            self.journal.note(Event::Entered { room: room.0, by });
        }
        self.settle_in(now, id);
        Ok(())
    }

    fn leave(&mut self, now: Duration, id: ConversationId, by: SocketAddr) {
        let Some(RoomId(room)) = self.rooms.room_of(id) else { return };
        self.journal.note(Event::Left { room, by });
        self.rooms.leave(now, id, &mut self.journal);
        self.withdraw_pass(now, id);
        self.conversations.keep_as_visitor(now, id);
    }

    /// Only wrong codes use up guesses, but a caller that has none left learns nothing of any code.
    fn find(
        &mut self,
        now: Duration,
        id: ConversationId,
        code: Code,
        errand: Errand,
    ) -> Result<RoomId, Refusal> {
        let conversation = self.conversations.get(id);
        let found = self.rooms.find(code, errand);
        if conversation.wrong_code == Some(code) {
            return found;
        }
        let from = conversation.address();
        if !self.guesses.has_one(now, Caller::at(from)) {
            return Err(self.refuse_as_busy(Limit::Guesses, from));
        }
        if found == Err(Refusal::WrongCode) {
            conversation.wrong_code = Some(code);
            self.guesses.take(now, Caller::at(from), 1);
            self.journal.counters.wrong_codes += 1;
        }
        found
    }

    fn refuse_as_busy(&mut self, limit: Limit, from: SocketAddr) -> Refusal {
        self.journal.note_limit(limit, from);
        Refusal::Busy
    }

    /// Sees that a member has a pass, and that it is for the room that it is in now.
    fn settle_in(&mut self, now: Duration, id: ConversationId) {
        self.conversations.keep_as_member(id);
        let room = self.rooms.room_of(id).expect("it has just been let in");
        if self.passes.room_of(id) == Some(room) {
            return;
        }
        self.withdraw_pass(now, id);
        let pass = self.passes.issue(now, id, room, self.rooms.get(room).code);
        if let Some(relay) = &mut self.relay {
            relay.admit(now, room, &pass.username, &pass.password);
        }
    }

    fn withdraw_pass(&mut self, now: Duration, id: ConversationId) {
        if let (Some(pass), Some(relay)) = (self.passes.withdraw(id), &mut self.relay) {
            relay.dismiss(now, &pass.username);
        }
    }

    fn tell_member(
        &mut self,
        now: Duration,
        id: ConversationId,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let room = self.rooms.get(self.rooms.room_of(id).expect("only members are told"));
        let reply = room.reply_to(id, self.passes.grant(now, id));
        self.conversations.get(id).tell(id, &reply, send);
    }
}
