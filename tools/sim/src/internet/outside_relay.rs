//! A TURN server that is as strict as RFC 8656 allows: it checks the credentials of every request,
//! holds an allocation to the user that made it, and lets nonces go stale.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use turn_server_proto::types::attribute::{
    ChannelNumber, Data, Lifetime, XorPeerAddress, XorRelayedAddress,
};
use turn_server_proto::types::channel::ChannelData;
use turn_server_proto::types::message::{ALLOCATE, DATA, REFRESH};
use turn_server_proto::types::stun::attribute::{
    AlternateServer, ErrorCode, Nonce, Realm, Username, XorMappedAddress,
};
use turn_server_proto::types::stun::message::{
    BINDING, IntegrityAlgorithm, IntegrityKey, LongTermKeyCredentials, Message, MessageClass,
    MessageType, MessageWriteVec, TransactionId,
};
use turn_server_proto::types::stun::prelude::*;

use super::through_nat64;
use crate::secs;

const REALM: &str = "outside";
const ALLOCATION_LIFETIME: Duration = secs(600);
const PERMISSION_LIFETIME: Duration = secs(300);

/// A datagram's source and destination, and its bytes.
type Sent = ((SocketAddr, SocketAddr), Vec<u8>);

struct Allocation {
    username: String,
    created_by: TransactionId,
    /// The server's address as the client dials it.
    server: SocketAddr,
    relayed: SocketAddr,
    expires_at: Duration,
    permissions: BTreeMap<IpAddr, Duration>,
    channels: BTreeMap<u16, SocketAddr>,
}

/// A TURN server with an address in IPv4.
pub struct OutsideRelay {
    /// Where it sends every client that asks for an allocation.
    pub alternate: Option<SocketAddr>,
    /// The error with which it refuses a user's request for an allocation.
    pub refusal: Option<u16>,
    /// How often its nonce changes.
    pub nonce_lifetime: Duration,
    /// The code of each error that it has sent.
    pub errors: Vec<u16>,
    address: SocketAddr,
    /// Each user's key, and when it expires.
    users: BTreeMap<String, (IntegrityKey, Duration)>,
    /// By the client's address.
    allocations: BTreeMap<SocketAddr, Allocation>,
    last_port: u16,
}

/// Gives one of the relays a datagram, and returns what they send.
pub(super) fn serve(
    relays: &mut [OutsideRelay],
    index: usize,
    now: Duration,
    (from, to): (SocketAddr, SocketAddr),
    datagram: &[u8],
) -> Vec<Sent> {
    let relay = &mut relays[index];
    relay.allocations.retain(|_, it| now < it.expires_at);
    if let Ok(request) = Message::from_bytes(datagram)
        && request.has_class(MessageClass::Request)
    {
        return vec![((to, from), relay.answer(now, (from, to), &request))];
    }
    let Some((source, peer, data)) = relay.unwrap(now, from, datagram) else { return Vec::new() };
    relays.iter().filter_map(|it| it.wrap(now, source, peer, &data)).collect()
}

impl OutsideRelay {
    pub(super) fn new(address: SocketAddr) -> Self {
        Self {
            alternate: None,
            refusal: None,
            nonce_lifetime: secs(600),
            errors: Vec::new(),
            address,
            users: BTreeMap::new(),
            allocations: BTreeMap::new(),
            last_port: 50_000,
        }
    }

    /// Accepts these credentials until `expires_at`.
    pub fn add_user(&mut self, username: &str, password: &str, expires_at: Duration) {
        let login = LongTermKeyCredentials::new(username.into(), password.into(), REALM.into());
        self.users.insert(username.into(), (login.make_key(IntegrityAlgorithm::Sha1), expires_at));
    }

    /// How many allocations it held after its last datagram.
    pub fn allocations(&self) -> usize {
        self.allocations.len()
    }

    pub(super) fn is_at(&self, address: SocketAddr) -> bool {
        [self.address, through_nat64(self.address)].contains(&address)
    }

    fn answer(
        &mut self,
        now: Duration,
        (from, to): (SocketAddr, SocketAddr),
        request: &Message<'_>,
    ) -> Vec<u8> {
        let nonce = format!("nonce{}", now.as_secs() / self.nonce_lifetime.as_secs());
        let code = match self.carry_out(now, (from, to), request, &nonce) {
            Ok(success) => return success,
            Err(code) => code,
        };
        self.errors.push(code);
        let mut error = Message::builder_error(request, MessageWriteVec::new());
        add(&mut error, &ErrorCode::new(code, "refused").expect("it is an error's code"));
        add(&mut error, &Realm::new(REALM).expect("it is short"));
        add(&mut error, &Nonce::new(&nonce).expect("it is short"));
        if let Some(alternate) = self.alternate {
            add(&mut error, &AlternateServer::new(alternate));
        }
        error.finish()
    }

    fn carry_out(
        &mut self,
        now: Duration,
        (from, to): (SocketAddr, SocketAddr),
        request: &Message<'_>,
        nonce: &str,
    ) -> Result<Vec<u8>, u16> {
        let id = request.transaction_id();
        let mut success = Message::builder_success(request, MessageWriteVec::new());
        add(&mut success, &XorMappedAddress::new(from, id));
        if request.has_method(BINDING) {
            return Ok(success.finish());
        }
        // Like coturn, it gives these two errors before it knows the user.
        let is_allocate = request.has_method(ALLOCATE);
        if is_allocate && self.allocations.get(&from).is_some_and(|it| it.created_by != id) {
            return Err(ErrorCode::ALLOCATION_MISMATCH);
        } else if is_allocate && self.alternate.is_some() {
            return Err(ErrorCode::TRY_ALTERNATE);
        }
        let (username, key) = self.authenticate(now, request, nonce)?;
        if is_allocate && !self.allocations.contains_key(&from) {
            self.refusal.map_or(Ok(()), Err)?;
            self.last_port += 1;
            let allocation = Allocation {
                username: username.clone(),
                created_by: id,
                server: to,
                relayed: (self.address.ip(), self.last_port).into(),
                expires_at: now,
                permissions: BTreeMap::new(),
                channels: BTreeMap::new(),
            };
            self.allocations.insert(from, allocation);
        }
        let allocation = self.allocations.get_mut(&from).ok_or(ErrorCode::ALLOCATION_MISMATCH)?;
        if allocation.username != username {
            return Err(ErrorCode::WRONG_CREDENTIALS);
        }
        if is_allocate || request.has_method(REFRESH) {
            let is_release = request.attribute::<Lifetime>().is_ok_and(|it| it.seconds() == 0);
            let lifetime = if is_release { Duration::ZERO } else { ALLOCATION_LIFETIME };
            allocation.expires_at = now + lifetime;
            add(&mut success, &Lifetime::new(lifetime.as_secs() as u32));
            add(&mut success, &XorRelayedAddress::new(allocation.relayed, id));
            self.allocations.retain(|_, it| now < it.expires_at);
        } else {
            let peer =
                request.attribute::<XorPeerAddress>().or(Err(ErrorCode::BAD_REQUEST))?.addr(id);
            allocation.permissions.insert(peer.ip(), now + PERMISSION_LIFETIME);
            if let Ok(number) = request.attribute::<ChannelNumber>() {
                allocation.channels.insert(number.channel(), peer);
            }
        }
        success
            .add_message_integrity_with_key(&key, IntegrityAlgorithm::Sha1)
            .expect("it is unsigned");
        Ok(success.finish())
    }

    fn authenticate(
        &self,
        now: Duration,
        request: &Message<'_>,
        nonce: &str,
    ) -> Result<(String, IntegrityKey), u16> {
        let username = request.attribute::<Username>().or(Err(ErrorCode::UNAUTHORIZED))?;
        if !request.attribute::<Nonce>().is_ok_and(|it| it.nonce() == nonce) {
            return Err(ErrorCode::STALE_NONCE);
        }
        let user = self.users.get(username.username()).filter(|(key, expires_at)| {
            now < *expires_at && request.validate_integrity_with_key(key).is_ok()
        });
        let (key, _) = user.ok_or(ErrorCode::UNAUTHORIZED)?;
        Ok((username.username().into(), key.clone()))
    }

    /// The sender's relayed address, the peer and the data.
    fn unwrap(
        &self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
    ) -> Option<(SocketAddr, SocketAddr, Vec<u8>)> {
        let allocation = self.allocations.get(&from)?;
        let (peer, data) = match Message::from_bytes(datagram) {
            Ok(send) => (
                send.attribute::<XorPeerAddress>().ok()?.addr(send.transaction_id()),
                send.attribute::<Data<'_>>().ok()?.data().to_vec(),
            ),
            Err(_) => {
                let channel = ChannelData::parse(datagram).ok()?;
                (*allocation.channels.get(&channel.id())?, channel.data().to_vec())
            }
        };
        allocation.permits(now, peer).then_some((allocation.relayed, peer, data))
    }

    fn wrap(&self, now: Duration, source: SocketAddr, to: SocketAddr, data: &[u8]) -> Option<Sent> {
        let (client, allocation) =
            self.allocations.iter().find(|(_, it)| it.relayed == to && it.permits(now, source))?;
        let bytes = match allocation.channels.iter().find(|(_, peer)| **peer == source) {
            Some((number, _)) => {
                [&number.to_be_bytes()[..], &(data.len() as u16).to_be_bytes(), data].concat()
            }
            None => {
                let kind = MessageType::from_class_method(MessageClass::Indication, DATA);
                let id = TransactionId::from(0);
                let mut indication = Message::builder(kind, id, MessageWriteVec::new());
                add(&mut indication, &XorPeerAddress::new(source, id));
                add(&mut indication, &Data::new(data));
                indication.finish()
            }
        };
        Some(((allocation.server, *client), bytes))
    }
}

impl Allocation {
    fn permits(&self, now: Duration, peer: SocketAddr) -> bool {
        now < self.expires_at && self.permissions.get(&peer.ip()).is_some_and(|until| now < *until)
    }
}

fn add(message: &mut MessageWriteVec, attribute: &dyn AttributeWrite) {
    message.add_attribute(attribute).expect("it is not there yet");
}
