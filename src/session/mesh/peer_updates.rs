//! What each member has yet to be told, besides the roster's and the lobby's messages.

use crate::common::ids::{PeerId, Peers};
use crate::common::table::Table;
use crate::format::wire::control::{ControlMessage, DelayRequest};
use crate::format::wire::credentials::HostCredentials;
#[derive(Default)]
struct PeerUpdates {
    delay_request: Option<DelayRequest>,
    credentials: HostCredentials,
    /// On the host: the guests whose addresses it has been told.
    addresses: Peers,
    /// The tokens of dropped peers that it has yet to learn are banned.
    owed_bans: Vec<u64>,
    is_owed_missed_snapshot: bool,
    /// On a learner: the offset from which it has yet to ask for the member's log.
    log_wanted_from: Option<u64>,
}

pub struct PendingPeerUpdates(Table<PeerId, PeerUpdates>);

impl PendingPeerUpdates {
    pub fn new() -> Self {
        Self(Table::new())
    }

    pub fn add_peer(&mut self, peer: PeerId) {
        self.0.insert(peer, PeerUpdates { addresses: Peers::one(peer), ..PeerUpdates::default() });
    }

    pub fn remove_peer(&mut self, peer: PeerId) {
        self.0.remove(peer);
        for other in self.0.values_mut() {
            other.addresses.remove(peer);
        }
    }

    pub fn announce_ban(&mut self, token: u64) {
        for member in self.0.values_mut() {
            member.owed_bans.push(token);
        }
    }

    pub fn announce_missed_snapshot(&mut self) {
        for member in self.0.values_mut() {
            member.is_owed_missed_snapshot = true;
        }
    }

    pub fn ask_for_log(&mut self, peer: PeerId, offset: u64) {
        self.0[peer].log_wanted_from = Some(offset);
    }

    /// The next message for a member. `credentials` are ours, if we host.
    pub fn poll_control(
        &mut self,
        peer: PeerId,
        delay_request: &DelayRequest,
        credentials: Option<&HostCredentials>,
    ) -> Option<ControlMessage<'static>> {
        let member = &mut self.0[peer];
        if let Some(offset) = member.log_wanted_from.take() {
            Some(ControlMessage::Follow(offset))
        } else if member.delay_request.as_ref() != Some(delay_request) {
            member.delay_request = Some(*delay_request);
            Some(ControlMessage::DelayRequest(*delay_request))
        } else if let Some(credentials) = credentials.filter(|ours| **ours != member.credentials) {
            member.credentials = *credentials;
            Some(ControlMessage::HostCredentials(*credentials))
        } else if let Some(token) = member.owed_bans.pop() {
            Some(ControlMessage::Ban(token))
        } else {
            std::mem::take(&mut member.is_owed_missed_snapshot)
                .then_some(ControlMessage::NoSnapshot)
        }
    }

    /// The next of these `guests` whose address a member is to be told.
    pub fn poll_address(&mut self, to: PeerId, guests: Peers) -> Option<PeerId> {
        let told = &mut self.0[to].addresses;
        let guest = guests.without(*told).lowest()?;
        told.insert(guest);
        Some(guest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    fn of_two_guests() -> PendingPeerUpdates {
        let mut peer_updates = PendingPeerUpdates::new();
        peer_updates.add_peer(peer(1));
        peer_updates.add_peer(peer(2));
        peer_updates
    }

    #[test]
    fn each_message_waits_until_it_is_polled_and_goes_once() {
        let (mut peer_updates, request) = (of_two_guests(), DelayRequest::default());
        peer_updates.announce_ban(9);
        let messages = [(); 3].map(|()| peer_updates.poll_control(peer(1), &request, None));
        assert_eq!(
            messages,
            [Some(ControlMessage::DelayRequest(request)), Some(ControlMessage::Ban(9)), None]
        );
    }

    #[test]
    fn an_address_is_told_again_when_its_id_has_a_new_holder() {
        let (mut peer_updates, guests) = (of_two_guests(), Peers::from_bits(0b110));
        assert_eq!(
            [(); 2].map(|()| peer_updates.poll_address(peer(1), guests)),
            [Some(peer(2)), None]
        );
        peer_updates.remove_peer(peer(2));
        assert_eq!(peer_updates.poll_address(peer(1), guests), Some(peer(2)));
    }
}
