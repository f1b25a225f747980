//! A TURN relay with no sockets of its own. Relayed addresses are virtual, and a datagram can only
//! pass between two allocations of one room, so the relay cannot reach anything else.

mod agent;
mod allocation;
mod login;
mod slot_clients;

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use turn_server_proto::types::channel::ChannelData;
use turn_server_proto::types::message::{ALLOCATE, CHANNEL_BIND, CREATE_PERMISSION, REFRESH, SEND};
use turn_server_proto::types::stun::attribute::ErrorCode;
use turn_server_proto::types::stun::message::{Message, MessageClass};

use self::agent::TurnAgent;
pub use self::agent::instant;
use self::allocation::{Allocation, is_success, names_outside_peer};
pub use self::login::REALM;
use self::login::{Login, Signer, UserId};
use self::slot_clients::SlotClients;
use crate::expiring_map::ExpiringMap;
use crate::keyed_hash::KeyedRng;
use crate::limits::{Bucket, Caller, RateLimiter};
use crate::rooms::RoomId;
use crate::settings::{Rate, Settings};
use crate::telemetry::{Event, Limit, Telemetry};

/// The IP of every relayed address. It is reserved for documentation, so no real peer has it.
pub const RELAY_IP: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1));
const LOWEST_PORT: u16 = 1024;
/// Four of a session's keep-alive intervals. Allocate requests do not count as activity, so that a
/// client which has lost track of its allocation eventually gets a new one.
const IDLE_LIFETIME: Duration = Duration::from_secs(40);
/// How long an allocation outlives its membership, for goodbyes.
const GOODBYE_GRACE: Duration = Duration::from_secs(5);
/// Well below the number of ports, so a room always has a free one.
const MAX_LEAVING: usize = 16_384;
const CHALLENGED_LIFETIME: Duration = Duration::from_secs(10);
const MAX_CHALLENGED: usize = 4096;
/// What a member's address may be challenged, whatever its neighbours have used up.
const MEMBER_CHALLENGES: Rate = Rate::per_second(4, 16);
/// The IPv4 and UDP headers, which are charged so that empty datagrams are not free.
const HEADERS_SIZE: usize = 28;

/// A member's relayed port, which is unique only within its room.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    room: RoomId,
    port: u16,
}

impl Slot {
    fn relayed(self) -> SocketAddr {
        SocketAddr::new(RELAY_IP, self.port)
    }
}

pub struct Relay {
    random: KeyedRng,
    members: HashMap<UserId, (Slot, Login)>,
    /// Every slot that is taken.
    slots: HashMap<Slot, SlotClients>,
    allocations: ExpiringMap<SocketAddr, Allocation>,
    leaving: ExpiringMap<Slot, ()>,
    /// Addresses that have been sent a nonce. These agents know no user.
    challenged: ExpiringMap<SocketAddr, TurnAgent>,
    challenges: RateLimiter,
    member_challenges: ExpiringMap<SocketAddr, Bucket>,
    bytes: RateLimiter,
    buffer: Vec<u8>,
}

impl Relay {
    pub fn new(settings: &Settings, seed: &[u8; 32]) -> Self {
        Self {
            random: KeyedRng::new(seed, "relayed ports"),
            members: HashMap::new(),
            slots: HashMap::new(),
            allocations: ExpiringMap::unbounded(IDLE_LIFETIME),
            leaving: ExpiringMap::new(GOODBYE_GRACE, MAX_LEAVING),
            challenged: ExpiringMap::new(CHALLENGED_LIFETIME, MAX_CHALLENGED),
            challenges: RateLimiter::new(settings.turn_challenges),
            member_challenges: ExpiringMap::new(IDLE_LIFETIME, settings.max_connections),
            bytes: RateLimiter::new(settings.relayed_bytes),
            buffer: Vec::new(),
        }
    }

    pub fn allocations(&self) -> usize {
        self.allocations.len()
    }

    /// The port is random, so that what peers remember from before a restart leads nowhere.
    pub fn add_member(&mut self, now: Duration, room: RoomId, username: &str, password: &str) {
        let slot = loop {
            let slot = Slot { room, port: u16::from_le_bytes(self.random.bytes(now)) };
            if slot.port >= LOWEST_PORT && !self.slots.contains_key(&slot) {
                break slot;
            }
        };
        self.slots.insert(slot, SlotClients::default());
        self.members.insert(UserId::named(username), (slot, Login::new(username, password)));
    }

    /// A member has just been heard from this address.
    pub fn expect_member_at(&mut self, now: Duration, address: SocketAddr) {
        if self.member_challenges.touch(now, &address).is_none() {
            self.member_challenges.insert(now, address, Bucket::default());
        }
    }

    pub fn remove_member(&mut self, now: Duration, username: &str) {
        let (slot, _) = self.members.remove(&UserId::named(username)).expect("it was admitted");
        if self.slots[&slot].current().is_none() {
            self.free(slot);
        } else if let Some((oldest, ())) = self.leaving.insert(now, slot, ()) {
            self.free(oldest);
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        for (slot, ()) in self.leaving.expire(now) {
            self.free(slot);
        }
        for (client, allocation) in self.allocations.expire(now) {
            self.slot_clients(allocation.slot).remove(client);
        }
        self.challenged.expire(now);
        self.challenges.run_timers(now);
        self.member_challenges.expire(now);
        self.bytes.run_timers(now);
    }

    pub fn handle_channel_data(
        &mut self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
        telemetry: &mut Telemetry,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        if ChannelData::parse(datagram).is_ok() {
            self.forward(now, from, datagram, telemetry, send);
        }
    }

    /// Other methods never reach `TurnServer`: its Connect, for one, keeps state without bound.
    pub fn handle_message(
        &mut self,
        now: Duration,
        from: SocketAddr,
        message: &Message<'_>,
        telemetry: &mut Telemetry,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        match (message.class(), message.method()) {
            (MessageClass::Indication, SEND) => {
                self.forward(now, from, message.as_bytes(), telemetry, send);
            }
            (MessageClass::Request, ALLOCATE | REFRESH | CREATE_PERMISSION | CHANNEL_BIND) => {
                let owned =
                    self.live_allocation(now, from).filter(|it| !it.is_replaced_by(message));
                let signer = owned.and_then(|it| it.login.verify(message));
                let answer = match signer {
                    Some(signer) => self.answer_owner(now, from, message, &signer, telemetry),
                    None => self.answer_unallocated(now, from, message, telemetry),
                };
                if let Some(answer) = answer {
                    send(from, &answer);
                }
            }
            _ => {}
        }
    }

    fn forward(
        &mut self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
        telemetry: &mut Telemetry,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) -> Option<()> {
        self.live_allocation(now, from)?;
        self.charge(now, from, datagram, telemetry)?;
        let sender = self.allocations.touch(now, &from)?;
        let (peer, payload) = sender.agent.unwrap(now, datagram)?;
        let source = sender.slot;
        if let Some(earlier) = self.slot_clients(source).record_sender(from) {
            self.allocations.remove(&earlier);
        }
        let to = self.slots.get(&Slot { port: peer.port(), ..source })?.current()?;
        let receiver = &mut self.allocations.get_mut(&to)?.agent;
        receiver.wrap(now, [source.relayed(), peer], payload, &mut self.buffer)?;
        telemetry.counters.relayed_datagrams += 1;
        telemetry.counters.relayed_bytes += self.buffer.len() as u64;
        send(to, &self.buffer);
        Some(())
    }

    fn charge(
        &mut self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
        telemetry: &mut Telemetry,
    ) -> Option<()> {
        if !self.bytes.take(now, Caller::at(from), datagram.len() + HEADERS_SIZE) {
            telemetry.record_limit(Limit::RelayedBytes, from);
            return None;
        }
        Some(())
    }

    fn answer_owner(
        &mut self,
        now: Duration,
        from: SocketAddr,
        request: &Message<'_>,
        signer: &Signer,
        telemetry: &mut Telemetry,
    ) -> Option<Vec<u8>> {
        self.charge(now, from, request.as_bytes(), telemetry)?;
        if !request.has_method(ALLOCATE) {
            self.allocations.touch(now, &from);
        }
        let allocation = self.allocations.get_mut(&from)?;
        if names_outside_peer(request) {
            telemetry.record(Event::PeerForbidden { room: allocation.slot.room.0, by: from });
            return Some(signer.refuse(request, ErrorCode::FORBIDDEN));
        }
        let answer = allocation.answer(now, request, signer);
        if allocation.has_expired(now) {
            self.deallocate(from);
        }
        answer
    }

    /// Answers a request that does not belong to an allocation at the sender's address.
    fn answer_unallocated(
        &mut self,
        now: Duration,
        from: SocketAddr,
        request: &Message<'_>,
        telemetry: &mut Telemetry,
    ) -> Option<Vec<u8>> {
        if !self.may_challenge(now, from) {
            telemetry.record_limit(Limit::TurnChallenges, from);
            return None;
        }
        let member = UserId::of(request).and_then(|user| self.members.get(&user));
        let signed = member.and_then(|(slot, login)| Some((*slot, login, login.verify(request)?)));
        if let Some((_, _, signer)) = &signed
            && !request.has_method(ALLOCATE)
        {
            return Some(signer.refuse(request, ErrorCode::ALLOCATION_MISMATCH));
        }
        let mut agent = self.challenged.remove(&from).unwrap_or_else(|| TurnAgent::new(now, from));
        // The agent checks the nonce before the user, so it is given the user only once the nonce
        // is valid.
        let mut answer = agent.answer(now, request.as_bytes())?;
        if let Some((slot, login, _)) = signed
            && error_code(&answer) == Some(ErrorCode::UNAUTHORIZED)
        {
            let login = login.clone();
            agent.add_user(&login);
            answer = agent
                .answer(now, request.as_bytes())
                .or_else(|| agent.allocate(now, slot.relayed()))?;
            if is_success(&answer) {
                let allocate_exchange = (request.transaction_id(), answer.clone());
                self.install(now, from, Allocation::new(slot, login, agent, allocate_exchange));
                telemetry.record(Event::Allocated { room: slot.room.0, by: from });
            }
        } else {
            self.challenged.insert(now, from, agent);
        }
        Some(answer)
    }

    fn may_challenge(&mut self, now: Duration, from: SocketAddr) -> bool {
        if let Some(bucket) = self.member_challenges.get_mut(&from)
            && let Some(after) = bucket.after_taking(now, MEMBER_CHALLENGES, 1, 1)
        {
            *bucket = after;
            return true;
        }
        self.challenges.take(now, Caller::at(from), 1)
    }

    /// It replaces the allocation of another member which had this address before, as when a game on
    /// a fixed port is restarted.
    fn install(&mut self, now: Duration, client: SocketAddr, allocation: Allocation) {
        self.deallocate(client);
        if let Some(unused) = self.slot_clients(allocation.slot).add(client) {
            self.allocations.remove(&unused);
        }
        self.allocations.insert(now, client, allocation);
    }

    fn live_allocation(&mut self, now: Duration, client: SocketAddr) -> Option<&Allocation> {
        if self.allocations.get_mut(&client)?.has_expired(now) {
            self.deallocate(client);
        }
        self.allocations.get(&client)
    }

    fn deallocate(&mut self, client: SocketAddr) {
        if let Some(allocation) = self.allocations.remove(&client) {
            self.slot_clients(allocation.slot).remove(client);
        }
    }

    fn slot_clients(&mut self, slot: Slot) -> &mut SlotClients {
        self.slots.get_mut(&slot).expect("no allocation outlives its slot")
    }

    fn free(&mut self, slot: Slot) {
        for client in self.slots.remove(&slot).unwrap_or_default().all() {
            self.allocations.remove(&client);
        }
    }
}

fn error_code(answer: &[u8]) -> Option<u16> {
    Some(Message::from_bytes(answer).ok()?.attribute::<ErrorCode>().ok()?.code())
}
