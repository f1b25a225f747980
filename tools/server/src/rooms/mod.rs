//! Which rooms there are, under which codes, and who is in which.

mod room;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::room::{Code, Refusal, Secret, ServerKey};

pub use self::room::{Errand, MAX_MEMBERS, Offer, Room};
use crate::conversations::ConversationId;
use crate::journal::{Event, Journal, Limit};
use crate::keyed::Keyed;
use crate::limits::{Caller, Quota};
use crate::recent::Recent;
use crate::settings::Settings;

const CLOSED_REMEMBERED_FOR: Duration = Duration::from_secs(3600);
const CLOSED_REMEMBERED: usize = 65_536;

/// Never used twice, unlike a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoomId(pub u64);

pub struct Rooms {
    public_key: ServerKey,
    code_hash: Keyed,
    /// Each with the caller whose quota it counts against.
    rooms: HashMap<RoomId, (Box<Room>, Caller)>,
    by_code: HashMap<Code, RoomId>,
    by_claim: HashMap<Secret, RoomId>,
    by_member: HashMap<ConversationId, RoomId>,
    closed: Recent<Code, ()>,
    opened: u64,
    most: usize,
    quota: Quota,
}

impl Rooms {
    pub fn new(settings: &Settings, private_key: &[u8; 32], public_key: ServerKey) -> Self {
        Self {
            public_key,
            code_hash: Keyed::new(private_key, "codes"),
            rooms: HashMap::new(),
            by_code: HashMap::new(),
            by_claim: HashMap::new(),
            by_member: HashMap::new(),
            closed: Recent::new(CLOSED_REMEMBERED_FOR, CLOSED_REMEMBERED),
            opened: 0,
            most: settings.max_rooms,
            quota: Quota::new(settings.rooms_per_caller),
        }
    }

    pub fn len(&self) -> usize {
        self.rooms.len()
    }

    pub fn members(&self) -> usize {
        self.by_member.len()
    }

    pub fn room_of(&self, member: ConversationId) -> Option<RoomId> {
        self.by_member.get(&member).copied()
    }

    pub fn get(&self, room: RoomId) -> &Room {
        &self.rooms[&room].0
    }

    fn get_mut(&mut self, room: RoomId) -> &mut Room {
        &mut self.rooms.get_mut(&room).expect("a room lasts as long as its members").0
    }

    /// The room of this code, if it is open or the caller returns to those who are still in it.
    pub fn find(&self, code: Code, errand: Errand) -> Result<RoomId, Refusal> {
        match self.by_code.get(&code) {
            Some(room) if self.get(*room).host().is_none() && errand != Errand::Return => {
                Err(Refusal::Closed)
            }
            Some(room) if self.get(*room).admits(code, errand) => Ok(*room),
            None if self.closed.get(&code).is_some() => Err(Refusal::Closed),
            _ => Err(Refusal::WrongCode),
        }
    }

    /// The member's own room if the code is for it, whether or not it is still open.
    pub fn find_own(&self, member: ConversationId, code: Code, errand: Errand) -> Option<RoomId> {
        self.room_of(member).filter(|room| self.get(*room).admits(code, errand))
    }

    /// Whether the room of this claim has a host.
    pub fn is_hosted(&self, claim: &Secret) -> bool {
        self.by_claim.get(claim).is_some_and(|room| self.get(*room).host().is_some())
    }

    /// Whoever takes a room over, it counts against its opener's quota until it is empty. Returns
    /// the conversation whose place as the host was taken.
    pub fn host(
        &mut self,
        now: Duration,
        (id, from): (ConversationId, SocketAddr),
        offer: &Offer<'_>,
        journal: &mut Journal,
    ) -> Result<Option<ConversationId>, Limit> {
        let room = match self.by_claim.get(&offer.claim) {
            Some(room) => *room,
            None => self.open(from, offer, journal)?,
        };
        self.move_to(now, id, room, journal);
        let replaced = self.get(room).host().filter(|host| *host != id);
        if let Some(host) = replaced {
            self.by_member.remove(&host);
        }
        let room = self.get_mut(room);
        room.remove(id);
        room.handle_offer(id, offer);
        Ok(replaced)
    }

    pub fn enter(
        &mut self,
        now: Duration,
        id: ConversationId,
        room: RoomId,
        (errand, token): (Errand, u64),
        journal: &mut Journal,
    ) -> Result<(), Refusal> {
        if self.get(room).host() == Some(id) {
            return Err(Refusal::WrongCode);
        }
        if self.room_of(id) != Some(room) {
            self.get(room).check_space()?;
        }
        self.move_to(now, id, room, journal);
        self.get_mut(room).handle_guest(id, errand, token);
        Ok(())
    }

    pub fn leave(&mut self, now: Duration, id: ConversationId, journal: &mut Journal) {
        let Some(room) = self.by_member.remove(&id) else { return };
        self.get_mut(room).remove(id);
        if self.get(room).is_empty() {
            self.remove(now, room);
            journal.note(Event::RoomEmptied { room: room.0 });
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        self.closed.expire(now);
    }

    /// A conversation is in one room at a time.
    fn move_to(&mut self, now: Duration, id: ConversationId, room: RoomId, journal: &mut Journal) {
        if self.room_of(id) != Some(room) {
            self.leave(now, id, journal);
            self.by_member.insert(id, room);
        }
    }

    fn open(
        &mut self,
        from: SocketAddr,
        offer: &Offer<'_>,
        journal: &mut Journal,
    ) -> Result<RoomId, Limit> {
        let caller = Caller::at(from);
        if self.rooms.len() >= self.most {
            return Err(Limit::MaxRooms);
        }
        if self.quota.is_used_up(caller) {
            return Err(Limit::RoomsPerCaller);
        }
        self.quota.take(caller);
        self.opened += 1;
        let room = RoomId(self.opened);
        let codes = [b'p', b's'].map(|kind| self.claim_code(room, &offer.claim, kind));
        self.by_claim.insert(offer.claim, room);
        self.rooms.insert(room, (Box::new(Room::new(codes, offer)), caller));
        journal.note(Event::RoomOpened { room: room.0, by: from });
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
        self.quota.give_back(caller);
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
