//! Events that are recorded between a match's frames.

use super::changes::DecodeError;
use super::record::{DESYNC, JOINED, PAUSED, REPAIR, SPEED};
use crate::api::event::{EndReason, Ending, Event};
use crate::common::ids::{Frame, PeerId, Peers, Seats};
use crate::common::units::Speed;
use crate::format::replay::record::{LEFT, read_peer, read_set, write_set};
use crate::format::wire::{Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Incident {
    /// Before the frame that fills the seats.
    Joined { seats: Seats, user_id: u64 },
    /// Before the frame that waits.
    Paused(PeerId),
    /// After the last frame at the old speed.
    Speed(Speed),
    /// Recorded when it was detected, which is after `frame`.
    Desync { frame: Frame, peers: Peers },
    /// After the frame whose state these peers are given.
    Repair(Peers),
    /// Recorded when it became known. The peer's seats are empty from `frame` on.
    Left { peer: PeerId, reason: EndReason, frame: Frame },
}

/// Something that happened in a recorded match between two frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplayIncident {
    /// A peer came into the match, or back.
    #[non_exhaustive]
    Joined {
        /// Bit n is set if it took seat n.
        seats: u32,
        /// The peer's user id.
        user_id: u64,
    },
    /// The match was paused.
    #[non_exhaustive]
    Paused {
        /// The peer that paused it.
        peer: crate::PeerId,
    },
    /// The speed changed.
    #[non_exhaustive]
    Speed {
        /// The new speed, as a percentage of the tick rate.
        percent: u32,
    },
    /// Checksums were found to differ.
    #[non_exhaustive]
    Desync {
        /// The first frame after which they differed.
        frame: crate::Frame,
        /// Bit n is set if peer n differed.
        peers: u32,
    },
    /// Some peers were given the others' state.
    #[non_exhaustive]
    Repair {
        /// Bit n is set if peer n was repaired.
        peers: u32,
    },
    /// A peer left or was dropped, and the match went on.
    #[non_exhaustive]
    Left {
        /// The peer that left.
        peer: crate::PeerId,
        /// Why it left.
        reason: EndReason,
        /// The first frame on which its seats are empty.
        frame: crate::Frame,
    },
}

impl From<Incident> for ReplayIncident {
    fn from(incident: Incident) -> Self {
        match incident {
            Incident::Joined { seats, user_id } => Self::Joined { seats: seats.bits(), user_id },
            Incident::Paused(peer) => Self::Paused { peer: peer.into() },
            Incident::Speed(speed) => Self::Speed { percent: speed.percent().into() },
            Incident::Desync { frame, peers } => {
                Self::Desync { frame: frame.0, peers: peers.bits() }
            }
            Incident::Repair(peers) => Self::Repair { peers: peers.bits() },
            Incident::Left { peer, reason, frame } => {
                Self::Left { peer: peer.into(), reason, frame: frame.0 }
            }
        }
    }
}

impl Incident {
    /// What a viewer's game is told, if the incident comes before the frame `next`.
    pub fn event(self, next: Frame) -> Event {
        let last = next.back(1).0;
        match self {
            Self::Joined { seats, .. } => {
                let peer = seats.holder().expect("a peer joins with a seat");
                Event::PeerJoined { peer: peer.into(), frame: next.0 }
            }
            Self::Paused(peer) => Event::MatchPaused { peer: peer.into(), frame: next.0 },
            Self::Speed(to) => Event::SpeedChanged { percent: to.percent().into(), frame: last },
            Self::Desync { frame, peers } => Event::Desync { frame: frame.0, peers: peers.bits() },
            Self::Repair(peers) => Event::Repair { frame: last, peers: peers.bits() },
            Self::Left { peer, reason, frame } => {
                Event::PeerLeft { peer: peer.into(), reason, frame: frame.0 }
            }
        }
    }

    /// Reads what follows `tag`.
    pub(super) fn read(
        tag: u8,
        player_count: u32,
        bytes: &mut Reader<'_>,
    ) -> Result<Self, DecodeError> {
        let incident = match tag {
            JOINED => {
                Some(Self::Joined { seats: read_set(player_count, bytes)?, user_id: bytes.u64()? })
            }
            PAUSED => Some(Self::Paused(read_peer(player_count, bytes)?)),
            SPEED => Speed::new(bytes.u16()?.into()).map(Self::Speed),
            DESYNC => Some(Self::Desync {
                frame: Frame(bytes.u32()?),
                peers: read_set(player_count, bytes)?,
            }),
            REPAIR => Some(Self::Repair(read_set(player_count, bytes)?)),
            LEFT => {
                let frame = Frame(bytes.u32()?);
                let ending = Reader(bytes.bytes(2)?).ending().ok();
                ending.and_then(|it| Some(Self::Left { peer: it.peer?, reason: it.reason, frame }))
            }
            _ => None,
        };
        incident.filter(|it| it.is_valid_for(player_count)).ok_or(DecodeError::Malformed)
    }

    /// With its tag.
    pub(super) fn write(self, player_count: u32, out: &mut Writer<'_>) {
        match self {
            Self::Joined { seats, user_id } => {
                out.u8(JOINED);
                write_set(player_count, seats, out);
                out.u64(user_id);
            }
            Self::Paused(peer) => {
                out.u8(PAUSED);
                out.id(peer);
            }
            Self::Speed(speed) => {
                out.u8(SPEED);
                out.u16(speed.percent());
            }
            Self::Desync { frame, peers } => {
                out.u8(DESYNC);
                out.u32(frame.0);
                write_set(player_count, peers, out);
            }
            Self::Repair(peers) => {
                out.u8(REPAIR);
                write_set(player_count, peers, out);
            }
            Self::Left { peer, reason, frame } => {
                out.u8(LEFT);
                out.u32(frame.0);
                out.ending(Ending::new(reason, peer));
            }
        }
    }

    fn is_valid_for(self, player_count: u32) -> bool {
        match self {
            Self::Joined { seats, .. } => !seats.is_empty(),
            Self::Left { peer, .. } => u32::from(peer) < player_count,
            _ => true,
        }
    }
}
