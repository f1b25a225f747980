//! What a session and a room server say to each other. Advertisements and signalled datagrams are
//! mere bytes here, so a server works with every version of the peers' own protocol. No member is
//! ever told another's address.

mod packet;
mod refusal;
mod reply;
mod request;

pub use packet::{Body, RoomPacket};
pub use refusal::RoomRefusal;
pub use reply::{Grant, ListedRoom, Page, RoomReply};
pub use request::{HostRequest, ListQuery, ListingKey, QuickPlay, RoomRequest, Vacancy};

use super::{Malformed, Reader};

/// Raised whenever a session and a server of the old and the new version could not talk.
pub const VERSION: u8 = 2;
/// The largest datagram that the server passes from one member to another.
pub const MAX_SIGNAL_SIZE: usize = 600;
/// In place of a member's token: the host, and for a rejoining peer every player.
pub const TO_HOST: u64 = 0;
pub const MAX_ADVERTISEMENT_SIZE: usize = 192;
/// The longest user name or password for a relay.
pub const MAX_CREDENTIAL_SIZE: usize = 255;
/// The longest login token.
pub const MAX_LOGIN_TOKEN_SIZE: usize = 900;
/// Room for any packet, request or reply.
pub const MAX_SIZE: usize = 1000;

/// Shows that its sender receives at the address that it sends from.
pub type Cookie = [u8; 8];
pub type ServerKey = [u8; 32];
/// What a room's code or an invite stands for: a part of the handshake's key.
pub type Secret = [u8; 16];

/// A room's name: five bits that tell the server which made it, then 35 that cannot be guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Code(pub [u8; 5]);

impl Code {
    pub fn new(server: &ServerKey, mut bits: [u8; 5]) -> Self {
        bits[0] = server[0] << 3 | bits[0] & 7;
        Self(bits)
    }

    /// One server in 32 has the same tag by chance.
    pub fn has_tag_of(&self, server: &ServerKey) -> bool {
        *self == Self::new(server, self.0)
    }
}

fn read_signal<'a>(from: &mut Reader<'a>) -> Result<&'a [u8], Malformed> {
    Some(from.rest()).filter(|it| it.len() <= MAX_SIGNAL_SIZE).ok_or(Malformed)
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::net::discovery::channel::SEAL_SIZE;

    #[test]
    fn the_largest_reply_fits_a_packet_and_reads_back() {
        let (text, relay) = ("x".repeat(MAX_CREDENTIAL_SIZE), "[2001:db8::1]:3478".parse().ok());
        let grant = Grant {
            cookie: [3; _],
            second_port: 9,
            relay: [relay; 2],
            username: &text,
            password: &text,
        };
        let code = Code([1; 5]);
        let reply = RoomReply::Hosting { code, spectator_code: code, grant };
        let plain = reply.write(&mut [0; _]).to_vec();
        assert_eq!(RoomReply::read(&plain), Ok(reply));
        let sealed = vec![0; plain.len() + SEAL_SIZE];
        let packet = RoomPacket { id: 1, body: Body::RoomReply { sealed: &sealed } };
        assert_eq!(RoomPacket::read(packet.write(&mut [0; _])), Ok(packet));
    }

    #[test]
    fn the_largest_requests_and_page_fit_a_packet_and_read_back() {
        let sealed_fits = |size: usize| {
            let sealed = &vec![0; size + SEAL_SIZE];
            let packet = RoomPacket { id: 1, body: Body::RoomRequest { cookie: [0; _], sealed } };
            assert_eq!(RoomPacket::read(packet.write(&mut [0; _])), Ok(packet));
        };
        let host = HostRequest {
            advertisement: &[1; MAX_ADVERTISEMENT_SIZE],
            listing: Some(ListingKey { game: 1, pool: 2, free_seats: 3, under_way: true }),
            quick_play: Some(QuickPlay { seats: 2, tried: [Some(Code([4; 5])); _] }),
            hub: Some(&[5; crate::format::wire::hub_settings::MAX_SIZE]),
            ..HostRequest::default()
        };
        let vacancy = Some(Vacancy { pool: 4, seats: 5 });
        for request in [
            RoomRequest::Host(host),
            RoomRequest::List(ListQuery { game: 1, start: 2, asked_at: 3, vacancy }),
            RoomRequest::Login { user_id: 7, login_token: &[b'x'; MAX_LOGIN_TOKEN_SIZE] },
        ] {
            let plain = request.write(&mut [0; _]).to_vec();
            assert_eq!(RoomRequest::read(&plain), Ok(request));
            sealed_fits(plain.len());
        }
        let rooms = &[0; Page::MAX_ROOMS_SIZE];
        let page = RoomReply::Page(Page { start: 1, asked_at: 2, next: Some(3), rooms });
        let plain = page.write(&mut [0; _]).to_vec();
        assert_eq!(RoomReply::read(&plain), Ok(page));
        sealed_fits(plain.len());
    }

    #[test]
    fn no_request_is_shorter_than_the_challenge_that_it_may_get() {
        let size = |body| RoomPacket { id: 1, body }.write(&mut [0; _]).len();
        let sealed = vec![0; RoomRequest::Leave.write(&mut [0; _]).len() + SEAL_SIZE];
        let challenge = size(Body::Challenge { version: VERSION, cookie: [0; _], key: [0; _] });
        assert_eq!(challenge, RoomPacket::CHALLENGE_SIZE);
        assert!(size(Body::RoomRequest { cookie: [0; _], sealed: &sealed }) >= challenge);
    }
}
