//! The rooms, indexed by code, claim and member.

mod room;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::room::{Code, RoomRefusal, Secret, ServerKey};

pub use self::room::{GuestRole, HostRequest, MAX_MEMBERS, Room};
use crate::connections::ConnectionId;
use crate::expiring_map::ExpiringMap;
use crate::keyed_hash::KeyedHash;
use crate::limits::{Caller, Quota, Standing};
use crate::settings::Settings;
use crate::telemetry::{Event, Limit, Telemetry};

const CLOSED_CODE_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_CLOSED_CODES: usize = 65_536;

/// Never used twice, unlike a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoomId(pub u64);

pub struct Rooms {
    public_key: ServerKey,
    code_hash: KeyedHash,
    /// Each with the caller whose quota it counts against.
    rooms: HashMap<RoomId, (Box<Room>, Caller)>,
    by_code: HashMap<Code, RoomId>,
    by_claim: HashMap<Secret, RoomId>,
    by_member: HashMap<ConnectionId, RoomId>,
    closed: ExpiringMap<Code, ()>,
    opened: u64,
    limit: usize,
    quota: Quota,
}

impl Rooms {
    pub fn new(settings: &Settings, private_key: &[u8; 32], public_key: ServerKey) -> Self {
        Self {
            public_key,
            code_hash: KeyedHash::new(private_key, "codes"),
            rooms: HashMap::new(),
            by_code: HashMap::new(),
            by_claim: HashMap::new(),
            by_member: HashMap::new(),
            closed: ExpiringMap::new(CLOSED_CODE_LIFETIME, MAX_CLOSED_CODES),
            opened: 0,
            limit: settings.max_rooms,
            quota: Quota::new(settings.rooms_per_caller),
        }
    }

    pub fn len(&self) -> usize {
        self.rooms.len()
    }

    pub fn members(&self) -> usize {
        self.by_member.len()
    }

    pub fn room_of(&self, member: ConnectionId) -> Option<RoomId> {
        self.by_member.get(&member).copied()
    }

    pub fn get(&self, room: RoomId) -> &Room {
        &self.rooms[&room].0
    }

    fn get_mut(&mut self, room: RoomId) -> &mut Room {
        &mut self.rooms.get_mut(&room).expect("a room lasts as long as its members").0
    }

    /// The room with this code, if it is open or the caller is rejoining the members still in it.
    pub fn find(&self, code: Code, role: GuestRole) -> Result<RoomId, RoomRefusal> {
        match self.by_code.get(&code) {
            Some(room) if self.get(*room).host().is_none() && role != GuestRole::Rejoin => {
                Err(RoomRefusal::Closed)
            }
            Some(room) if self.get(*room).admits(code, role) => Ok(*room),
            None if self.closed.get(&code).is_some() => Err(RoomRefusal::Closed),
            _ => Err(RoomRefusal::WrongCode),
        }
    }

    /// As `find`, for a caller that shows the secret which the room gave it. It learns nothing of a
    /// code unless that is right, so it cannot be guessing.
    pub fn find_again(
        &self,
        code: Code,
        role: GuestRole,
        secret: &Secret,
    ) -> Result<RoomId, RoomRefusal> {
        let room = self.by_code.get(&code).filter(|it| self.get(**it).has_given(secret, role));
        room.map_or(Err(RoomRefusal::WrongCode), |_| self.find(code, role))
    }

    /// The member's own room if the code is for it, whether or not it is still open.
    pub fn find_own(&self, member: ConnectionId, code: Code, role: GuestRole) -> Option<RoomId> {
        self.room_of(member).filter(|room| self.get(*room).admits(code, role))
    }

    /// Whether the room of this claim has a host.
    pub fn is_hosted(&self, claim: &Secret) -> bool {
        self.by_claim.get(claim).is_some_and(|room| self.get(*room).host().is_some())
    }

    /// Opens the claim's room or takes it over, and returns the host that was replaced, if any. A
    /// room counts against its opener's quota until it is empty.
    pub fn host(
        &mut self,
        now: Duration,
        (id, from, standing): (ConnectionId, SocketAddr, Standing),
        request: &HostRequest<'_>,
        telemetry: &mut Telemetry,
    ) -> Result<Option<ConnectionId>, Limit> {
        let room = match self.by_claim.get(&request.claim) {
            Some(room) => *room,
            None => self.open(from, standing, request, telemetry)?,
        };
        self.move_to(now, id, room, telemetry);
        let replaced = self.get(room).host().filter(|host| *host != id);
        if let Some(host) = replaced {
            self.by_member.remove(&host);
        }
        let room = self.get_mut(room);
        room.remove(id);
        room.set_host(id, request);
        Ok(replaced)
    }

    pub fn enter(
        &mut self,
        now: Duration,
        id: ConnectionId,
        room: RoomId,
        (role, token): (GuestRole, u64),
        telemetry: &mut Telemetry,
    ) -> Result<(), RoomRefusal> {
        if self.get(room).host() == Some(id) {
            return Err(RoomRefusal::WrongCode);
        }
        if self.room_of(id) != Some(room) {
            self.get(room).check_space()?;
        }
        self.move_to(now, id, room, telemetry);
        self.get_mut(room).set_guest(id, role, token);
        Ok(())
    }

    pub fn leave(&mut self, now: Duration, id: ConnectionId, telemetry: &mut Telemetry) {
        let Some(room) = self.by_member.remove(&id) else { return };
        self.get_mut(room).remove(id);
        if self.get(room).is_empty() {
            self.remove(now, room);
            telemetry.record(Event::RoomEmptied { room: room.0 });
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.closed.expire(now);
    }

    /// A connection is in one room at a time.
    fn move_to(
        &mut self,
        now: Duration,
        id: ConnectionId,
        room: RoomId,
        telemetry: &mut Telemetry,
    ) {
        if self.room_of(id) != Some(room) {
            self.leave(now, id, telemetry);
            self.by_member.insert(id, room);
        }
    }

    fn open(
        &mut self,
        from: SocketAddr,
        standing: Standing,
        request: &HostRequest<'_>,
        telemetry: &mut Telemetry,
    ) -> Result<RoomId, Limit> {
        let caller = Caller::at(from);
        if self.rooms.len() >= standing.allowance(self.limit) {
            return Err(Limit::MaxRooms);
        }
        if self.quota.is_exhausted(caller, standing) {
            return Err(Limit::RoomsPerCaller);
        }
        self.quota.take(caller);
        self.opened += 1;
        let room = RoomId(self.opened);
        let codes = [b'p', b's'].map(|kind| self.claim_code(room, &request.claim, kind));
        self.by_claim.insert(request.claim, room);
        self.rooms.insert(room, (Box::new(Room::new(codes, request)), caller));
        telemetry.record(Event::RoomOpened { room: room.0, by: from });
        Ok(room)
    }

    /// The same claim gives the same code again, unless another room has taken it meanwhile.
    fn claim_code(&mut self, room: RoomId, claim: &Secret, kind: u8) -> Code {
        let bits = |attempt: u32| self.code_hash.hash(&[claim, &[kind], &attempt.to_le_bytes()]);
        let mut codes = (0..).map(|attempt| Code::new(&self.public_key, bits(attempt)));
        let code = codes.find(|code| !self.by_code.contains_key(code)).expect("most are free");
        self.closed.remove(&code);
        self.by_code.insert(code, room);
        code
    }

    fn remove(&mut self, now: Duration, room: RoomId) {
        let (room, caller) = self.rooms.remove(&room).expect("it had a member until now");
        self.quota.release(caller);
        self.by_claim.remove(&room.claim());
        for code in [room.code, room.spectator_code] {
            self.by_code.remove(&code);
            self.closed.insert(now, code, ());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_that_is_taken_gives_way_to_the_next_attempt() {
        let claims = || {
            let mut rooms = Rooms::new(&Settings::default(), &[1; 32], [2; 32]);
            [1, 2].map(|room| rooms.claim_code(RoomId(room), &[3; 16], b'p'))
        };
        let [first, second] = claims();
        assert_ne!(first, second);
        assert!(second.has_tag_of(&[2; 32]));
        assert_eq!(claims(), [first, second]);
    }
}
