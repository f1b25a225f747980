//! The encrypted conversations with sessions, and the cookies that guard them.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use framelock::internals::channel::{Channel, Noise};
use framelock::internals::room::{Body, Code, Cookie, MAX_SIZE, Packet, Reply};

use crate::journal::{Journal, Limit};
use crate::keyed::{Keyed, Random};
use crate::limits::{Caller, Quota, Throttle};
use crate::recent::Recent;
use crate::settings::Settings;

/// A cookie is good in its own period and in the next.
const COOKIE_PERIOD: Duration = Duration::from_secs(120);
/// Twelve of a member's requests in a row would have to be lost.
const MEMBER_SILENCE: Duration = Duration::from_secs(120);
const VISITOR_SILENCE: Duration = Duration::from_secs(15);

/// The session's random name for a conversation.
pub type ConversationId = u64;

/// They depend only on the server's key, so they outlast a restart.
pub struct Cookies(Keyed);

impl Cookies {
    pub fn new(private_key: &[u8; 32]) -> Self {
        Self(Keyed::new(private_key, "cookies"))
    }

    pub fn make(&self, now: Duration, address: SocketAddr) -> Cookie {
        let ip = match address.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let period = now.as_secs() / COOKIE_PERIOD.as_secs();
        self.0.hash(&[&period.to_le_bytes(), &ip.octets(), &address.port().to_le_bytes()])
    }

    pub fn is_good(&self, now: Duration, address: SocketAddr, cookie: Cookie) -> bool {
        // Compared as one word, so that the time taken does not tell how much of it was right.
        let word = u64::from_le_bytes;
        let times = [now, now.saturating_sub(COOKIE_PERIOD)];
        times.into_iter().any(|time| word(self.make(time, address)) == word(cookie))
    }
}

pub struct Conversation {
    channel: Channel,
    /// Both messages of the handshake, since the answer may be lost.
    handshake: [Noise; 2],
    /// Whose quota it counts against, wherever it has moved since.
    begun_by: Caller,
    address: SocketAddr,
    /// Asking for this again is no new guess.
    pub wrong_code: Option<Code>,
    /// Another has taken its place as a room's host, and it has not been one since.
    pub is_deposed: bool,
}

impl Conversation {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn tell(
        &mut self,
        id: ConversationId,
        reply: &Reply<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let buffer = &mut [0; _];
        let body = Body::Reply { sealed: self.channel.seal(reply.write(&mut [0; _]), buffer) };
        send(self.address, Packet { id, body }.write(&mut [0; _]));
    }
}

pub struct Conversations {
    private_key: [u8; 32],
    random: Random,
    all: Recent<ConversationId, Conversation>,
    /// Those that are in no room, and so are forgotten sooner.
    visitors: Recent<ConversationId, ()>,
    most: usize,
    quota: Quota,
    handshakes: Throttle,
}

impl Conversations {
    pub fn new(settings: &Settings, private_key: [u8; 32], seed: &[u8; 32]) -> Self {
        Self {
            private_key,
            random: Random::new(seed, "handshakes"),
            all: Recent::lasting(MEMBER_SILENCE),
            visitors: Recent::lasting(VISITOR_SILENCE),
            most: settings.max_conversations,
            quota: Quota::new(settings.conversations_per_caller),
            handshakes: Throttle::new(settings.handshakes),
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn knows(&self, id: ConversationId) -> bool {
        self.all.get(&id).is_some()
    }

    pub fn get(&mut self, id: ConversationId) -> &mut Conversation {
        self.all.get_mut(&id).expect("members and askers have a conversation")
    }

    /// The answer to an `Open` with a good cookie, if it is to have one.
    pub fn handle_open(
        &mut self,
        now: Duration,
        id: ConversationId,
        from: SocketAddr,
        noise: &[u8],
        journal: &mut Journal,
    ) -> Option<Noise> {
        let noise = Noise::try_from(noise).ok()?;
        if let Some(Conversation { handshake: [first, answer], .. }) = self.all.get(&id) {
            return (*first == noise).then_some(*answer);
        }
        let caller = Caller::at(from);
        if let Err(limit) = self.allow_handshake(now, caller) {
            journal.note_limit(limit, from);
            return None;
        }
        let (channel, answer) = Channel::accept(&self.private_key, &noise, self.random.bytes(now))?;
        let conversation = Conversation {
            channel,
            handshake: [noise, answer],
            begun_by: caller,
            address: from,
            wrong_code: None,
            is_deposed: false,
        };
        self.quota.take(caller);
        self.all.insert(now, id, conversation);
        self.visitors.insert(now, id, ());
        journal.counters.handshakes += 1;
        Some(answer)
    }

    fn allow_handshake(&mut self, now: Duration, caller: Caller) -> Result<(), Limit> {
        if self.all.len() >= self.most {
            return Err(Limit::MaxConversations);
        }
        if self.quota.is_used_up(caller) {
            return Err(Limit::ConversationsPerCaller);
        }
        self.handshakes.take(now, caller, 1).then_some(()).ok_or(Limit::Handshakes)
    }

    /// Opens a request with a good cookie. If it is genuine, the conversation is now at `from`.
    pub fn handle_sealed<'a>(
        &mut self,
        now: Duration,
        id: ConversationId,
        from: SocketAddr,
        sealed: &[u8],
        buffer: &'a mut [u8; MAX_SIZE],
    ) -> Option<&'a [u8]> {
        let plain = self.all.get_mut(&id)?.channel.open(sealed, buffer)?;
        self.all.touch(now, &id)?.address = from;
        self.visitors.touch(now, &id);
        Some(plain)
    }

    pub fn keep_as_member(&mut self, id: ConversationId) {
        self.visitors.remove(&id);
    }

    pub fn keep_as_visitor(&mut self, now: Duration, id: ConversationId) {
        self.visitors.insert(now, id, ());
    }

    /// Returns those that were forgotten for their silence, and where they last were.
    pub fn run_timers(&mut self, now: Duration) -> Vec<(ConversationId, SocketAddr)> {
        self.handshakes.run_timers(now);
        let mut gone = self.all.expire(now);
        let visitors = self.visitors.expire(now).into_iter();
        gone.extend(visitors.filter_map(|(id, ())| Some((id, self.all.remove(&id)?))));
        for (id, conversation) in &gone {
            self.visitors.remove(id);
            self.quota.give_back(conversation.begun_by);
        }
        gone.into_iter().map(|(id, conversation)| (id, conversation.address)).collect()
    }
}
