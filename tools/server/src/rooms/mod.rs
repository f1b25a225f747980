//! The rooms, indexed by code, claim and member, and the list of the public ones.

mod directory;
mod room;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::room::{
    Code, HostRequest, ListQuery, ListedRoom, ListingKey, QuickPlay, RoomRefusal, Secret,
    ServerKey, Vacancy,
};
use framelock::internals::server_hub::HubStatus;

use self::directory::Directory;
use self::room::HubRoom;
pub use self::room::{GuestRole, MAX_MEMBERS, Room};
use crate::connections::ConnectionId;
use crate::expiring_map::ExpiringMap;
use crate::keyed_hash::KeyedHash;
use crate::limits::{Caller, Quota, Standing};
use crate::settings::Settings;
use crate::telemetry::{Event, Limit, Telemetry};

const CLOSED_CODE_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_CLOSED_CODES: usize = 65_536;
/// How long a hub outlasts its room's last member, whose goodbye may still be on its way.
const EMPTY_HUB_LIFETIME: Duration = Duration::from_secs(5);
/// Quick play looks no further for a room that it can use, so that no request takes long.
const MAX_VACANCIES_TRIED: usize = 16;

/// A room's number, which is never used twice, unlike a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    empty_hubs: ExpiringMap<RoomId, ()>,
    directory: Directory,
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
            empty_hubs: ExpiringMap::unbounded(EMPTY_HUB_LIFETIME),
            directory: Directory::new(),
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

    pub fn listed(&self) -> usize {
        self.directory.len()
    }

    pub fn with_claim(&self, claim: &Secret) -> Option<RoomId> {
        self.by_claim.get(claim).copied()
    }

    pub fn room_of(&self, member: ConnectionId) -> Option<RoomId> {
        self.by_member.get(&member).copied()
    }

    /// Returns whether that is new.
    pub fn require_own_relay(&mut self, room: RoomId) -> bool {
        !std::mem::replace(&mut self.get_mut(room).needs_own_relay, true)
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
            Some(room) if !self.get(*room).is_open() && role != GuestRole::Rejoin => {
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
        self.get_mut(room).remove(id);
        self.get_mut(room).set_host(id, request);
        match request.listing {
            Some(key) => self.directory.list_hosted(now, room, key),
            None => self.directory.unlist(room),
        }
        Ok(replaced)
    }

    /// Opens a room with `seats` whose hub the server runs. The caller has yet to enter it.
    pub fn open_for_hub(
        &mut self,
        now: Duration,
        (id, from, standing): (ConnectionId, SocketAddr, Standing),
        (request, seats): (&HostRequest<'_>, u8),
        telemetry: &mut Telemetry,
    ) -> Result<RoomId, Limit> {
        let room = self.open(from, standing, request, telemetry)?;
        self.get_mut(room).hub = Some(HubRoom { listing: request.listing });
        self.move_to(now, id, room, telemetry);
        if let Some(key) = request.listing {
            // The hub counts the opener's seats as free until it has called.
            self.directory.list(room, ListingKey { free_seats: seats, ..key });
            self.directory.reserve(now, room, id, seats.saturating_sub(key.free_seats));
        }
        Ok(room)
    }

    pub fn handle_hub_status(&mut self, room: RoomId, status: HubStatus) {
        let Some((held, _)) = self.rooms.get_mut(&room) else { return };
        let HubStatus { advertisement, free_seats, under_way, is_deserted } = status;
        held.set_advertisement(advertisement);
        match held.hub.and_then(|hub| hub.listing).filter(|_| !is_deserted) {
            Some(key) => self.directory.list(room, ListingKey { free_seats, under_way, ..key }),
            None => self.directory.unlist(room),
        }
    }

    /// Closes a room whose hub is gone, and returns the members that it had.
    pub fn close(
        &mut self,
        now: Duration,
        room: RoomId,
        telemetry: &mut Telemetry,
    ) -> Vec<ConnectionId> {
        let Some((held, _)) = self.rooms.get(&room) else { return Vec::new() };
        let members: Vec<_> = held.members().collect();
        for member in &members {
            self.by_member.remove(member);
        }
        self.remove(now, room, telemetry);
        members
    }

    /// The best listed room for quick play, unless the caller has tried as many as it may.
    pub fn find_vacancy(
        &self,
        caller: Caller,
        pool: u64,
        QuickPlay { seats, tried }: QuickPlay,
    ) -> Option<RoomId> {
        let is_usable = |room: &RoomId| {
            let room = self.get(*room);
            tried.contains(&None)
                && !tried.contains(&Some(room.code))
                && room.check_space(caller).is_ok()
        };
        self.directory.vacancies(Vacancy { pool, seats }).take(MAX_VACANCIES_TRIED).find(is_usable)
    }

    /// Keeps seats in its room for a member that quick play has put there.
    pub fn reserve_seats(&mut self, now: Duration, member: ConnectionId, seats: u8) {
        self.directory.reserve(now, self.by_member[&member], member, seats);
    }

    /// A page's rooms, and where the next starts.
    pub fn page(&self, query: &ListQuery) -> (Vec<u8>, Option<u64>) {
        let mut page = Vec::new();
        let mut append = |room: RoomId| {
            let room = self.get(room);
            ListedRoom { code: room.code, advertisement: room.advertisement() }.append_to(&mut page)
        };
        let next = if let Some(vacancy) = query.vacancy {
            self.directory.vacancies(vacancy).next().map(append);
            None
        } else {
            self.directory.rooms_of(query.game, query.start).find(|(room, _)| !append(*room))
        };
        (page, next.map(|(_, start)| start))
    }

    pub fn enter(
        &mut self,
        now: Duration,
        (id, caller): (ConnectionId, Caller),
        room: RoomId,
        (role, token): (GuestRole, u64),
        telemetry: &mut Telemetry,
    ) -> Result<(), RoomRefusal> {
        if self.get(room).host() == Some(id) {
            return Err(RoomRefusal::WrongCode);
        }
        if self.room_of(id) != Some(room) {
            self.get(room).check_space(caller)?;
        }
        self.move_to(now, id, room, telemetry);
        self.get_mut(room).set_guest(id, caller, role, token);
        Ok(())
    }

    pub fn leave(&mut self, now: Duration, id: ConnectionId, telemetry: &mut Telemetry) {
        let Some(room) = self.by_member.remove(&id) else { return };
        self.directory.release(id);
        let held = self.get_mut(room);
        held.remove(id);
        match (held.is_empty(), held.is_open()) {
            (true, true) => _ = self.empty_hubs.insert(now, room, ()),
            (true, false) => self.remove(now, room, telemetry),
            (false, false) => self.directory.unlist(room),
            (false, true) => {}
        }
    }

    /// Returns the rooms that it has closed, whose hubs are to be stopped.
    pub fn run_timers(&mut self, now: Duration, telemetry: &mut Telemetry) -> Vec<RoomId> {
        self.closed.expire(now);
        self.directory.run_timers(now);
        let expired = self.empty_hubs.expire(now).into_iter().map(|(room, ())| room);
        let expired: Vec<_> = expired.collect();
        for room in &expired {
            self.remove(now, *room, telemetry);
        }
        expired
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
            self.empty_hubs.remove(&room);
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
        self.quota.take(caller, 1);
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

    fn remove(&mut self, now: Duration, room: RoomId, telemetry: &mut Telemetry) {
        telemetry.record(Event::RoomEmptied { room: room.0 });
        self.directory.unlist(room);
        self.empty_hubs.remove(&room);
        let (room, caller) = self.rooms.remove(&room).expect("it had a member until now");
        self.quota.release(caller, 1);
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
