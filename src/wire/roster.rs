//! The two messages by which peers agree on who plays: the leader's view, and each member's vote.

use super::{Malformed, Reader, Writer};
use crate::event::EndReason;
use crate::ids::{PeerId, Peers, Seats, SmallId};
use crate::units::{Delay, MAX_PLAYERS};

const PEERS: usize = MAX_PLAYERS as usize;

/// A machine that holds seats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// Never none.
    pub seats: Seats,
    /// Tells it from earlier and later holders of its seats.
    pub token: u64,
    pub user_id: u64,
}

impl Member {
    pub fn id(&self) -> PeerId {
        self.seats.holder().expect("a member holds a seat")
    }
}

/// What a match begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kickoff {
    pub seed: u64,
    pub delay: Delay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Lobby,
    /// From the start until every member is done with it.
    Match(Kickoff),
}

/// A member, and why it is gone if it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Listing {
    pub member: Member,
    pub gone: Option<EndReason>,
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
    pub stage: Stage,
    /// By peer id.
    pub listings: [Option<Listing>; PEERS],
}

impl View {
    pub const MAX_SIZE: usize = 22 + PEERS * 19;

    pub fn listing(&self, peer: PeerId) -> Option<&Listing> {
        self.listings[peer.index()].as_ref()
    }

    /// Those that are not gone.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        let present = self.listings.iter().flatten().filter(|listing| listing.gone.is_none());
        present.map(|listing| &listing.member)
    }

    pub fn seats(&self) -> Seats {
        self.members().fold(Seats::NONE, |seats, member| seats | member.seats)
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (epoch, leader, match_number) = (from.varint32()?, from.id()?, from.varint32()?);
        let stage = match from.flags()? {
            [false] => Stage::Lobby,
            [true] => Stage::Match(Kickoff { seed: from.u64()?, delay: from.delay()? }),
        };
        let (mut listings, mut taken) = ([None; PEERS], Seats::NONE);
        while !from.is_empty() {
            let member = Member { seats: from.set()?, token: from.u64()?, user_id: from.u64()? };
            let gone = match from.u8()? {
                0 => None,
                code => Some(EndReason::from_code(code).ok_or(Malformed)?),
            };
            if member.seats.is_empty() || member.seats.overlaps(taken) {
                return Err(Malformed);
            }
            taken |= member.seats;
            listings[member.id().index()] = Some(Listing { member, gone });
        }
        Ok(Self { epoch, leader, match_number, stage, listings })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.varint(self.epoch.into());
        out.id(self.leader);
        out.varint(self.match_number.into());
        out.flags(&[self.stage != Stage::Lobby]);
        if let Stage::Match(kickoff) = self.stage {
            out.u64(kickoff.seed);
            out.u16(kickoff.delay.0);
        }
        for Listing { member, gone } in self.listings.iter().flatten() {
            out.u16(member.seats.bits());
            out.u64(member.token);
            out.u64(member.user_id);
            out.u8(gone.map_or(0, |reason| reason as u8));
        }
    }
}

/// A member's word that it takes nothing more from another, for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seal {
    pub reason: EndReason,
    /// The other has said goodbye, so no side can count on it any more.
    pub departed: bool,
    /// How much of the other's log the member holds.
    pub held: u64,
}

/// Where one member stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Vote {
    /// Of the view that the rest is about.
    pub epoch: u32,
    /// Its game wants the next match.
    pub ready: bool,
    /// Its game is done with the last frame of the match.
    pub done: bool,
    /// It is set for the next stage: in the lobby, to start; in a match, to close it.
    pub set: bool,
    /// Those that it would drop. It may think better of it.
    pub accused: Peers,
    /// By peer id, those that it has sealed and that are not gone yet.
    pub seals: [Option<Seal>; PEERS],
}

impl Vote {
    pub fn sealed(&self) -> impl Iterator<Item = (PeerId, Seal)> {
        let by_id = (0..).map(PeerId::from_index).zip(&self.seals);
        by_id.filter_map(|(peer, seal)| Some((peer, (*seal)?)))
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (epoch, [ready, done, set], accused) = (from.varint32()?, from.flags()?, from.set()?);
        let mut seals = [None; PEERS];
        while !from.is_empty() {
            let (peer, reason, [departed]) = (from.id::<PeerId>()?, from.reason()?, from.flags()?);
            seals[peer.index()] = Some(Seal { reason, departed, held: from.varint()? });
        }
        Ok(Self { epoch, ready, done, set, accused, seals })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.varint(self.epoch.into());
        out.flags(&[self.ready, self.done, self.set]);
        out.u16(self.accused.bits());
        for (peer, seal) in self.sealed() {
            out.id(peer);
            out.u8(seal.reason as u8);
            out.flags(&[seal.departed]);
            out.varint(seal.held);
        }
    }
}
