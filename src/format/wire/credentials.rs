//! What a leader tells every member, so that any of them can take over its room and invites.

use std::fmt;

use super::room::{Code, Secret};
use super::{Malformed, Reader, Writer};

/// The default is that of a leader with neither a room nor invites.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct HostCredentials {
    secret: Option<Secret>,
    demands_secret: bool,
    room_claim: Option<RoomClaim>,
}

/// What it takes to host a room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RoomClaim {
    pub claim: Secret,
    /// The players' code, once a server has given it. Its tag tells which server that was.
    pub code: Option<Code>,
    /// Whether searches of the server show the room.
    pub is_listed: bool,
}

impl HostCredentials {
    #[cfg(test)]
    pub const MAX_SIZE: usize = 1 + 2 * size_of::<Secret>() + size_of::<Code>();

    pub fn new(secret: Secret, demands_secret: bool, room_claim: Option<RoomClaim>) -> Self {
        Self { secret: Some(secret), demands_secret, room_claim }
    }

    /// The players' secret, if the leader has opened a room or invites.
    pub fn secret(&self) -> Option<Secret> {
        self.secret
    }

    /// Whether the game's key alone gets a caller no seat.
    pub fn demands_secret(&self) -> bool {
        self.demands_secret
    }

    pub fn room_claim(&self) -> Option<RoomClaim> {
        self.room_claim
    }

    pub fn code(&self) -> Option<Code> {
        self.room_claim?.code
    }

    /// The server has named the room.
    pub fn set_code(&mut self, code: Code) {
        if let Some(room_claim) = &mut self.room_claim {
            room_claim.code = Some(code);
        }
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        match from.flags()? {
            [false, false, false, false, false] => Ok(Self::default()),
            [true, demands_secret, false, false, false] => {
                Ok(Self::new(from.array()?, demands_secret, None))
            }
            [true, demands_secret, true, has_code, is_listed] => {
                let (secret, claim) = (from.array()?, from.array()?);
                let code = has_code.then(|| from.array().map(Code)).transpose()?;
                Ok(Self::new(secret, demands_secret, Some(RoomClaim { claim, code, is_listed })))
            }
            _ => Err(Malformed),
        }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        let Self { secret, demands_secret, room_claim } = self;
        out.flags(&[
            secret.is_some(),
            *demands_secret,
            room_claim.is_some(),
            self.code().is_some(),
            room_claim.is_some_and(|it| it.is_listed),
        ]);
        if let Some(secret) = secret {
            out.bytes(secret);
        }
        if let Some(room_claim) = room_claim {
            out.bytes(&room_claim.claim);
        }
        if let Some(code) = self.code() {
            out.bytes(&code.0);
        }
    }
}

/// The secret, the claim and the code each give access, so none is shown.
impl fmt::Debug for HostCredentials {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("HostCredentials")
            .field("has_secret", &self.secret.is_some())
            .field("demands_secret", &self.demands_secret)
            .field("has_room", &self.room_claim.is_some())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_credentials_reads_back() {
        let room_claim = |code| Some(RoomClaim { claim: [2; _], code, is_listed: true });
        let all = [
            HostCredentials::default(),
            HostCredentials::new([1; _], false, None),
            HostCredentials::new([1; _], true, room_claim(None)),
            HostCredentials::new([1; _], true, room_claim(Some(Code([3; _])))),
        ];
        let sizes = all.map(|credentials| {
            let mut buffer = [0; HostCredentials::MAX_SIZE];
            let mut out = Writer::new(&mut buffer);
            credentials.write(&mut out);
            let bytes = out.finish();
            assert_eq!(HostCredentials::read(&mut Reader(bytes)), Ok(credentials));
            bytes.len()
        });
        assert_eq!(sizes, [1, 17, 33, HostCredentials::MAX_SIZE]);
    }

    #[test]
    fn a_room_without_a_secret_and_a_code_without_a_room_are_malformed() {
        for flags in [0b0010, 0b0100, 0b1001, 0b1_0001] {
            assert_eq!(
                HostCredentials::read(&mut Reader(&[flags; HostCredentials::MAX_SIZE])),
                Err(Malformed)
            );
        }
    }
}
