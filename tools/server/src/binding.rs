//! STUN's Binding, which tells a caller its public address.

use std::net::SocketAddr;

use turn_server_proto::types::stun::attribute::{Fingerprint, XorMappedAddress};
use turn_server_proto::types::stun::message::{Message, MessageHeader, MessageWriteVec};
use turn_server_proto::types::stun::prelude::*;

/// Parses a datagram that is exactly one STUN message. The parser alone would read attributes past
/// the length in the header.
pub fn parse(datagram: &[u8]) -> Option<Message<'_>> {
    let length = MessageHeader::from_bytes(datagram).ok()?.data_length();
    let is_exact = MessageHeader::LENGTH + usize::from(length) == datagram.len();
    is_exact.then(|| Message::from_bytes(datagram).ok())?
}

/// The Binding response, kept short because the sender's address may be spoofed.
pub fn answer(request: &Message<'_>, from: SocketAddr) -> Vec<u8> {
    let refusal = Message::check_attribute_types(request, &[], &[], MessageWriteVec::new());
    let mut answer = refusal.unwrap_or_else(|| {
        let mut answer = Message::builder_success(request, MessageWriteVec::new());
        let address = XorMappedAddress::new(from, request.transaction_id());
        answer.add_attribute(&address).expect("the message is not signed yet");
        answer
    });
    if request.has_attribute(Fingerprint::TYPE) {
        answer.add_fingerprint().expect("it is the first");
    }
    answer.finish()
}
