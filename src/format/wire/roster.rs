//! The two messages by which peers agree on who plays: the leader's view, and each member's vote.

use super::{Malformed, Reader, Writer};
use crate::api::event::EndReason;
use crate::api::rules::{Rule, Rules};
use crate::common::ids::{Frame, PeerId, Peers, Seats, SmallId};
use crate::common::units::{Delay, MAX_PLAYERS};

const PEERS: usize = MAX_PLAYERS as usize;

/// A machine that holds seats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The seats that it holds. Never empty.
    pub seats: Seats,
    /// Tells it from earlier and later holders of its seats.
    pub token: u64,
    pub user_id: u64,
}

impl Member {
    pub fn id(&self) -> PeerId {
        self.seats.holder().expect("a member holds a seat")
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let member = Self { seats: from.set()?, token: from.u64()?, user_id: from.u64()? };
        if member.seats.is_empty() { Err(Malformed) } else { Ok(member) }
    }

    pub fn bytes(&self) -> [u8; 18] {
        let mut bytes = [0; _];
        let mut out = Writer::new(&mut bytes);
        out.u16(self.seats.mesh_bits());
        out.u64(self.token);
        out.u64(self.user_id);
        bytes
    }
}

/// What a match begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatchStart {
    pub seed: u64,
    pub delay: Delay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RosterStage {
    Lobby,
    /// From the start until every member is done with it.
    Match(MatchStart),
}

/// A member, and why it is gone if it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberEntry {
    pub member: Member,
    pub gone: Option<EndReason>,
    /// It came to a match under way, and has no vote until it has caught up.
    pub is_learner: bool,
    /// The match waits for these seats, though nobody gives their input yet.
    pub held: bool,
    /// The token whose ticket it came back with, or 0.
    pub former: u64,
    /// Its game has fetched its own ticket, so the former one is void.
    pub renewed: bool,
    /// It is a host that rejoins to forward for the guests. It stays their host while its seats are
    /// held, and leads again once it has its vote.
    pub forwards: bool,
    /// Its ticket has come since it was dropped.
    pub is_expected: bool,
}

impl MemberEntry {
    pub fn of(member: Member) -> Self {
        Self {
            member,
            gone: None,
            is_learner: false,
            held: false,
            former: 0,
            renewed: false,
            forwards: false,
            is_expected: false,
        }
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let member = Member::read(from)?;
        let [is_gone, is_learner, held, is_back, renewed, forwards, is_expected] = from.flags()?;
        let gone = is_gone.then(|| from.reason()).transpose()?;
        let former = if is_back { from.u64()? } else { 0 };
        Ok(Self { member, gone, is_learner, held, former, renewed, forwards, is_expected })
    }

    fn write(&self, out: &mut Writer<'_>) {
        out.bytes(&self.member.bytes());
        out.flags(&[
            self.gone.is_some(),
            self.is_learner,
            self.held,
            self.former != 0,
            self.renewed,
            self.forwards,
            self.is_expected,
        ]);
        if let Some(reason) = self.gone {
            out.u8(reason as u8);
        }
        if self.former != 0 {
            out.u64(self.former);
        }
    }
}

/// The whole roster at one epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// Goes up by one with every change.
    pub epoch: u32,
    /// Who issued it.
    pub leader: PeerId,
    /// The latest match to have started, or 0.
    pub match_number: u32,
    pub stage: RosterStage,
    pub rules: Rules,
    /// With rejoining, the first host's token. It tells this group's tickets from another's.
    pub party: u64,
    /// Not 0 after a *provisional* cut, one whose majority counted on tickets. The match stands still
    /// until it has this many voters.
    pub min_voters: u8,
    /// The members, indexed by peer id.
    pub entries: [Option<MemberEntry>; PEERS],
}

impl View {
    pub const MAX_SIZE: usize = 34 + PEERS * 28;

    pub fn entry(&self, peer: PeerId) -> Option<&MemberEntry> {
        self.entries[peer.index()].as_ref()
    }

    /// Those that are not gone.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        let present = self.entries.iter().flatten().filter(|entry| entry.gone.is_none());
        present.map(|entry| &entry.member)
    }

    pub fn seats(&self) -> Seats {
        self.members().fold(Seats::NONE, |seats, member| seats | member.seats)
    }

    /// The member that is catching up. There is one at a time.
    pub fn learner(&self) -> Option<&MemberEntry> {
        self.entries.iter().flatten().find(|entry| entry.is_learner && entry.gone.is_none())
    }

    pub fn holds_seats(&self) -> bool {
        self.entries.iter().flatten().any(|entry| entry.held)
    }

    /// The host that is rejoining to forward, if one is.
    pub fn rejoining_forwarder(&self) -> Option<PeerId> {
        if !self.rules.has(Rule::Rejoin) {
            return None;
        }
        self.entries.iter().flatten().find(|entry| entry.forwards).map(|entry| entry.member.id())
    }

    /// Lists a member in place of any that had its seats.
    pub fn list(&mut self, new: MemberEntry) {
        for entry in &mut self.entries {
            entry.take_if(|old| old.member.seats.overlaps(new.member.seats));
        }
        self.entries[new.member.id().index()] = Some(new);
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (epoch, leader, match_number) = (from.varint32()?, from.id()?, from.varint32()?);
        let stage = match from.flags()? {
            [false] => RosterStage::Lobby,
            [true] => RosterStage::Match(MatchStart { seed: from.u64()?, delay: from.delay()? }),
        };
        let rules = Rules(from.u16()?);
        let (party, min_voters) =
            if rules.has(Rule::Rejoin) { (from.u64()?, from.u8()?) } else { (0, 0) };
        let mut entries = [None; PEERS];
        let mut taken = Seats::NONE;
        while !from.is_empty() {
            let entry @ MemberEntry { member, .. } = MemberEntry::read(from)?;
            if member.seats.overlaps(taken) {
                return Err(Malformed);
            }
            taken |= member.seats;
            entries[member.id().index()] = Some(entry);
        }
        Ok(Self { epoch, leader, match_number, stage, rules, party, min_voters, entries })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.varint(self.epoch.into());
        out.id(self.leader);
        out.varint(self.match_number.into());
        out.flags(&[self.stage != RosterStage::Lobby]);
        if let RosterStage::Match(match_start) = self.stage {
            out.u64(match_start.seed);
            out.u16(match_start.delay.0);
        }
        out.u16(self.rules.0);
        if self.rules.has(Rule::Rejoin) {
            out.u64(self.party);
            out.u8(self.min_voters);
        }
        for entry in self.entries.iter().flatten() {
            entry.write(out);
        }
    }
}

/// What a fenced member's ticket has said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RejoinKind {
    Player,
    /// Guests reach each other only through it.
    Forwarder,
}

/// A member's promise to accept nothing more from another, for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    pub reason: EndReason,
    /// The other has said goodbye, so no side can count on it any more.
    pub departed: bool,
    /// Whom that goodbye named as the next leader.
    pub successor: Option<PeerId>,
    /// The other's ticket has come to this side, which may count its vote.
    pub rejoin: Option<RejoinKind>,
    /// How much of the other's log the member holds.
    pub held: u64,
}

/// Where one member stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Vote {
    /// The epoch of the view that the rest is about.
    pub epoch: u32,
    /// Its game wants the next match.
    pub ready: bool,
    /// It has stepped to the match's finish, and makes it this many frames long.
    pub finished: Option<u32>,
    /// Its game is done with the last frame of the match.
    pub done: bool,
    /// It is set for the next stage: in the lobby, to start; in a match, to close it.
    pub set: bool,
    /// It is ready for the learner's next step, and had stepped to this frame by then.
    pub welcome: Option<Frame>,
    /// Its game has fetched its ticket.
    pub has_ticket: bool,
    /// It has a link to a host that rejoins to forward.
    pub reaches_forwarder: bool,
    /// The members that it wants to drop. It may withdraw an accusation.
    pub accused: Peers,
    /// By peer id, those that it has fenced and that are not gone yet.
    pub fences: [Option<Fence>; PEERS],
}

impl Vote {
    pub fn fenced(&self) -> impl Iterator<Item = (PeerId, Fence)> {
        let by_id = (0..).map(PeerId::from_index).zip(&self.fences);
        by_id.filter_map(|(peer, fence)| Some((peer, (*fence)?)))
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let epoch = from.varint32()?;
        let [ready, done, set, welcomes, has_ticket, has_finished, reaches_forwarder] =
            from.flags()?;
        let accused = from.set()?;
        let welcome = welcomes.then(|| from.u32().map(Frame)).transpose()?;
        let finished = has_finished.then(|| from.u32()).transpose()?;
        let mut fences = [None; PEERS];
        while !from.is_empty() {
            let (peer, reason) = (from.id::<PeerId>()?, from.reason()?);
            let [departed, has_successor, rejoins, forwards] = from.flags()?;
            let rejoin = rejoins.then_some(if forwards {
                RejoinKind::Forwarder
            } else {
                RejoinKind::Player
            });
            let successor = has_successor.then(|| from.id()).transpose()?;
            fences[peer.index()] =
                Some(Fence { reason, departed, successor, rejoin, held: from.varint()? });
        }
        Ok(Self {
            epoch,
            ready,
            finished,
            done,
            set,
            welcome,
            has_ticket,
            reaches_forwarder,
            accused,
            fences,
        })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.varint(self.epoch.into());
        out.flags(&[
            self.ready,
            self.done,
            self.set,
            self.welcome.is_some(),
            self.has_ticket,
            self.finished.is_some(),
            self.reaches_forwarder,
        ]);
        out.u16(self.accused.mesh_bits());
        if let Some(frame) = self.welcome {
            out.u32(frame.0);
        }
        if let Some(length) = self.finished {
            out.u32(length);
        }
        for (peer, fence) in self.fenced() {
            out.id(peer);
            out.u8(fence.reason as u8);
            out.flags(&[
                fence.departed,
                fence.successor.is_some(),
                fence.rejoin.is_some(),
                fence.rejoin == Some(RejoinKind::Forwarder),
            ]);
            if let Some(successor) = fence.successor {
                out.id(successor);
            }
            out.varint(fence.held);
        }
    }
}
