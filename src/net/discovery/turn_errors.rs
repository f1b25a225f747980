//! Reads a TURN server's error responses, whose codes `turn-client-proto` keeps to itself.
//!
//! Servers such as coturn send 300 and 437 before they know the user, and so unsigned. An error is
//! therefore believed if it has the random id of a request that awaits its answer.

use std::collections::VecDeque;
use std::net::SocketAddr;

use turn_client_proto::stun::types::attribute::{AlternateServer, ErrorCode, MessageIntegrity};
use turn_client_proto::stun::types::message::{Message, MessageClass, TransactionId};
use turn_client_proto::stun::types::prelude::AttributeStaticType;
use turn_client_proto::types::message::ALLOCATE;

/// Requests are paced, so few are outstanding at once.
const MAX_REQUESTS: usize = 16;
/// A server that calls this many fresh nonces stale will accept none.
const MAX_STALE_NONCES: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TurnError {
    pub code: u16,
    /// Where a 300 sends us.
    pub alternate: Option<SocketAddr>,
}

struct Request {
    id: TransactionId,
    is_signed: bool,
}

pub struct TurnErrors {
    requests: VecDeque<Request>,
    stale_nonces: u8,
}

impl TurnErrors {
    pub fn new() -> Self {
        Self { requests: VecDeque::with_capacity(MAX_REQUESTS), stale_nonces: 0 }
    }

    pub fn handle_sent(&mut self, request: &[u8]) {
        let Ok(request) = Message::from_bytes(request) else { return };
        let id = request.transaction_id();
        self.requests.retain(|it| it.id != id);
        if self.requests.len() == MAX_REQUESTS {
            self.requests.pop_front();
        }
        let is_signed = request.has_attribute(MessageIntegrity::TYPE);
        self.requests.push_back(Request { id, is_signed });
    }

    /// `None` for a challenge or a stale nonce too, which the TURN client answers by itself.
    pub fn handle_received(&mut self, datagram: &[u8]) -> Option<TurnError> {
        // A channel's data, which is most of what comes, needs no parsing.
        datagram.first().filter(|it| **it < 4)?;
        let response = Message::from_bytes(datagram).ok().filter(Message::is_response)?;
        let at = self.requests.iter().position(|it| it.id == response.transaction_id())?;
        let request = self.requests.remove(at)?;
        if response.has_class(MessageClass::Success) {
            self.stale_nonces = 0;
            return None;
        }
        let code = response.attribute::<ErrorCode>().ok()?.code();
        let is_final = match code {
            ErrorCode::UNAUTHORIZED => request.is_signed,
            ErrorCode::STALE_NONCE => {
                self.stale_nonces = self.stale_nonces.saturating_add(1);
                // One expiry makes every request that is under way stale.
                self.stale_nonces >= MAX_STALE_NONCES && response.has_method(ALLOCATE)
            }
            _ => true,
        };
        let alternate = response.attribute::<AlternateServer>().ok().map(|it| it.server());
        is_final.then_some(TurnError { code, alternate })
    }
}
