//! A member's credentials, for the few TURN requests that are answered without `TurnServer`.

use std::sync::Arc;

use turn_server_proto::types::stun::attribute::{ErrorCode, Userhash, Username};
use turn_server_proto::types::stun::message::{
    IntegrityAlgorithm, IntegrityKey, LongTermKeyCredentials, Message, MessageWriteVec,
};
use turn_server_proto::types::stun::prelude::*;

pub const REALM: &str = "framelock";

/// A user name in the hashed form of RFC 8489, which a client may send in its place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UserId([u8; 32]);

impl UserId {
    pub fn named(name: &str) -> Self {
        Self(Userhash::compute(name, REALM))
    }

    pub fn of(request: &Message<'_>) -> Option<Self> {
        let hashed = request.attribute::<Userhash>().map(|hash| Self(*hash.hash()));
        hashed
            .or_else(|_| request.attribute::<Username>().map(|it| Self::named(it.username())))
            .ok()
    }
}

#[derive(Clone)]
pub struct Login(Arc<LongTermKeyCredentials>);

impl Login {
    pub fn new(username: &str, password: &str) -> Self {
        Self(LongTermKeyCredentials::new(username.into(), password.into(), REALM.into()).into())
    }

    pub fn username(&self) -> &str {
        self.0.username()
    }

    pub fn password(&self) -> &str {
        self.0.password()
    }

    /// `None` unless the request was signed with this login.
    pub fn verify(&self, request: &Message<'_>) -> Option<Signer> {
        [IntegrityAlgorithm::Sha1, IntegrityAlgorithm::Sha256].into_iter().find_map(|algorithm| {
            let key = self.0.make_key(algorithm);
            request.validate_integrity_with_key(&key).ok().map(|_| Signer { key, algorithm })
        })
    }
}

/// Signs a response with the request's key and algorithm, since a client ignores any other.
pub struct Signer {
    key: IntegrityKey,
    algorithm: IntegrityAlgorithm,
}

impl Signer {
    pub fn refuse(&self, request: &Message<'_>, code: u16) -> Vec<u8> {
        let error = ErrorCode::builder(code).build().expect("it is a standard code");
        let mut answer = Message::builder_error(request, MessageWriteVec::new());
        answer.add_attribute(&error).expect("the message is not signed yet");
        answer.add_message_integrity_with_key(&self.key, self.algorithm).expect("nor is it now");
        answer.finish()
    }
}
