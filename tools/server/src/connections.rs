//! The encrypted connections to sessions, and the cookies that verify their addresses.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use framelock::internals::channel::{Channel, Noise};
use framelock::internals::room::{Body, Code, Cookie, MAX_SIZE, RoomPacket, RoomReply};

use crate::expiring_map::ExpiringMap;
use crate::keyed_hash::{KeyedHash, KeyedRng};
use crate::limits::{Caller, Quota, RateLimiter, Standing};
use crate::logins::Login;
use crate::settings::{Rate, Settings};
use crate::telemetry::{Limit, Telemetry};

/// A cookie is valid in its own period and in the next.
const COOKIE_PERIOD: Duration = Duration::from_secs(120);
/// A member times out only if twelve keep-alive requests in a row are lost.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(120);
const NON_MEMBER_TIMEOUT: Duration = Duration::from_secs(15);

/// A random id that the session picks for its connection.
pub type ConnectionId = u64;

/// Address cookies. They depend only on the server's key, so they survive a restart.
pub struct Cookies(KeyedHash);

impl Cookies {
    pub fn new(private_key: &[u8; 32]) -> Self {
        Self(KeyedHash::new(private_key, "cookies"))
    }

    pub fn make(&self, now: Duration, address: SocketAddr, standing: Standing) -> Cookie {
        let ip = match address.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let period = now.as_secs() / COOKIE_PERIOD.as_secs();
        self.0.hash(&[
            &period.to_le_bytes(),
            &ip.octets(),
            &address.port().to_le_bytes(),
            &[standing as u8],
        ])
    }

    /// `None` unless the cookie is valid.
    pub fn check(&self, now: Duration, address: SocketAddr, cookie: Cookie) -> Option<Standing> {
        // Compared as one integer, so that timing does not reveal how many bytes matched.
        let word = u64::from_le_bytes;
        let times = [now, now.saturating_sub(COOKIE_PERIOD)];
        [Standing::RecentMember, Standing::Newcomer].into_iter().find(|standing| {
            times.into_iter().any(|time| word(self.make(time, address, *standing)) == word(cookie))
        })
    }
}

pub struct Connection {
    channel: Channel,
    /// Both messages of the handshake, since the answer may be lost.
    handshake: [Noise; 2],
    /// The caller whose quota it counts against, even after its address changes.
    opened_by: Caller,
    /// What its cookie showed when it was opened.
    pub standing: Standing,
    address: SocketAddr,
    /// Its last wrong code. Repeating that does not count as another guess.
    pub wrong_code: Option<Code>,
    /// Another connection replaced it as a room's host, and it has not hosted since.
    pub was_replaced: bool,
    /// Only a server that checks logins keeps any.
    pub login: Option<Login>,
}

impl Connection {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn send_reply(
        &mut self,
        id: ConnectionId,
        reply: &RoomReply<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let buffer = &mut [0; _];
        let body = Body::RoomReply { sealed: self.channel.seal(reply.write(&mut [0; _]), buffer) };
        send(self.address, RoomPacket { id, body }.write(&mut [0; _]));
    }
}

pub struct Connections {
    private_key: [u8; 32],
    random: KeyedRng,
    all: ExpiringMap<ConnectionId, Connection>,
    /// The connections that are in no room, which time out sooner.
    non_members: ExpiringMap<ConnectionId, ()>,
    limit: usize,
    quota: Quota,
    handshakes: RateLimiter,
    /// After a restart, all of a caller's members come back at once.
    recent_members_handshakes: RateLimiter,
}

impl Connections {
    pub fn new(settings: &Settings, private_key: [u8; 32], seed: &[u8; 32]) -> Self {
        Self {
            private_key,
            random: KeyedRng::new(seed, "handshakes"),
            all: ExpiringMap::unbounded(MEMBER_TIMEOUT),
            non_members: ExpiringMap::unbounded(NON_MEMBER_TIMEOUT),
            limit: settings.max_connections,
            quota: Quota::new(settings.connections_per_caller),
            handshakes: RateLimiter::new(settings.handshakes),
            recent_members_handshakes: RateLimiter::new(Rate {
                burst: settings.handshakes.burst.max(settings.connections_per_caller as u64),
                ..settings.handshakes
            }),
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn contains(&self, id: ConnectionId) -> bool {
        self.all.get(&id).is_some()
    }

    pub fn get(&mut self, id: ConnectionId) -> &mut Connection {
        self.all.get_mut(&id).expect("members and requesters have a connection")
    }

    /// Handles an `Open` with a valid cookie. Returns the handshake's reply, if there is to be one.
    pub fn handle_open(
        &mut self,
        now: Duration,
        id: ConnectionId,
        (from, standing): (SocketAddr, Standing),
        noise: &[u8],
        telemetry: &mut Telemetry,
    ) -> Option<Noise> {
        let noise = Noise::try_from(noise).ok()?;
        if let Some(Connection { handshake: [first, answer], .. }) = self.all.get(&id) {
            return (*first == noise).then_some(*answer);
        }
        let caller = Caller::at(from);
        if let Err(limit) = self.allow_handshake(now, caller, standing) {
            telemetry.record_limit(limit, from);
            return None;
        }
        let (channel, answer) = Channel::accept(&self.private_key, &noise, self.random.bytes(now))?;
        let connection = Connection {
            channel,
            handshake: [noise, answer],
            opened_by: caller,
            standing,
            address: from,
            wrong_code: None,
            was_replaced: false,
            login: None,
        };
        self.quota.take(caller, 1);
        self.all.insert(now, id, connection);
        self.non_members.insert(now, id, ());
        telemetry.counters.handshakes += 1;
        Some(answer)
    }

    fn allow_handshake(
        &mut self,
        now: Duration,
        caller: Caller,
        standing: Standing,
    ) -> Result<(), Limit> {
        if self.all.len() >= standing.allowance(self.limit) {
            return Err(Limit::MaxConnections);
        }
        if self.quota.is_exhausted(caller, standing) {
            return Err(Limit::ConnectionsPerCaller);
        }
        let handshakes = match standing {
            Standing::Newcomer => &mut self.handshakes,
            Standing::RecentMember => &mut self.recent_members_handshakes,
        };
        if !handshakes.take(now, caller, 1) {
            return Err(Limit::Handshakes);
        }
        Ok(())
    }

    /// Decrypts a request with a valid cookie. If it is authentic, the connection moves to `from`.
    pub fn handle_sealed<'a>(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        sealed: &[u8],
        buffer: &'a mut [u8; MAX_SIZE],
    ) -> Option<&'a [u8]> {
        let plain = self.all.get_mut(&id)?.channel.open(sealed, buffer)?;
        self.all.touch(now, &id)?.address = from;
        self.non_members.touch(now, &id);
        Some(plain)
    }

    pub fn mark_member(&mut self, id: ConnectionId) {
        self.non_members.remove(&id);
    }

    pub fn mark_non_member(&mut self, now: Duration, id: ConnectionId) {
        self.non_members.insert(now, id, ());
    }

    /// Removes the connections that have timed out, and returns their ids and last addresses.
    pub fn run_timers(&mut self, now: Duration) -> Vec<(ConnectionId, SocketAddr)> {
        self.handshakes.run_timers(now);
        self.recent_members_handshakes.run_timers(now);
        let mut gone = self.all.expire(now);
        let non_members = self.non_members.expire(now).into_iter();
        gone.extend(non_members.filter_map(|(id, ())| Some((id, self.all.remove(&id)?))));
        for (id, connection) in &gone {
            self.non_members.remove(id);
            self.quota.release(connection.opened_by, 1);
        }
        gone.into_iter().map(|(id, connection)| (id, connection.address)).collect()
    }
}
