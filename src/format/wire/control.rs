//! Messages of the control stream, which is reliable, ordered and private to one link.

use super::credentials::HostCredentials;
use super::payload::Stamp;
use super::roster::{View, Vote};
use super::{Malformed, Reader, Route, Writer};
use crate::api::event::{EndReason, Ending};
use crate::common::ids::{Frame, PeerId};
use crate::common::units::{Delay, MAX_MESSAGE_SIZE};
use crate::format::blob::{BlobId, BlobKind, Slot};
use crate::format::wire::hub::HubMessage;

/// The largest encoded message, which is a view of sixteen peers.
pub const MAX_CONTROL_SIZE: usize = 4 + View::MAX_SIZE;

const VIEW: u8 = 1;
const VOTE: u8 = 2;
const GOODBYE: u8 = 3;
const EXPEL: u8 = 4;
const ADDRESS: u8 = 5;
const DELAY_REQUEST: u8 = 6;
const MESSAGE: u8 = 7;
const CREDIT: u8 = 8;
const WATCH: u8 = 9;
const OFFER: u8 = 10;
const FETCH: u8 = 11;
const HAVE: u8 = 12;
const DELIVERING: u8 = 13;
const CREDENTIALS: u8 = 14;
const PROGRESS: u8 = 15;
const HANDOVER: u8 = 16;
const FOLLOW: u8 = 17;
const REPAIR_STATE: u8 = 18;
const BAN: u8 = 19;
const NO_SNAPSHOT: u8 = 20;
const LISTED: u8 = 21;
const HUB: u8 = 22;

/// What a peer wants of the delay, sent again whenever it changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DelayRequest {
    /// The latest match that the peer had started when it spoke, or 0.
    pub match_number: u32,
    pub wanted: Delay,
    pub min: Delay,
    pub max: Delay,
    /// The delay that the peer's game holds everyone to.
    pub held: Option<Delay>,
    /// The peer can play with a fraction of a frame.
    pub fractional: bool,
    /// Its game, not the library, decides when ticks happen.
    pub game_paced: bool,
    /// Its input may reach further than a delay beyond what it has stepped.
    pub predicts: bool,
}

impl DelayRequest {
    fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let match_number = from.varint32()?;
        let [game_paced, fractional, holds, predicts] = from.flags()?;
        let (wanted, min, max) = (from.delay()?, from.delay()?, from.delay()?);
        let held = holds.then(|| from.delay()).transpose()?;
        Ok(Self { match_number, wanted, min, max, held, fractional, game_paced, predicts })
    }

    fn write(&self, out: &mut Writer<'_>) {
        out.varint(self.match_number.into());
        out.flags(&[self.game_paced, self.fractional, self.held.is_some(), self.predicts]);
        for delay in [self.wanted, self.min, self.max].into_iter().chain(self.held) {
            out.u16(delay.0);
        }
    }
}

/// Asks for a blob, to be sent as the transfer of this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlobRequest {
    pub kind: BlobKind,
    pub id: BlobId,
    pub number: u32,
}

/// How far a learner has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JoinProgress {
    /// The first frame that its game has not stepped.
    pub next: Frame,
    /// Its links to all members are up and measured.
    pub is_linked: bool,
}

/// Announces that a peer is leaving, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goodbye {
    pub ending: Ending,
    pub match_number: u32,
    /// The final length of the sender's log of that match.
    pub log_size: u64,
    /// The next leader, under the rule that only a leader who leaves cleanly has a successor.
    pub successor: Option<PeerId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "a message lives on the stack, for one call")]
pub enum ControlMessage<'a> {
    /// With the time of the match's frame 0 on the sender's clock, if there is a match.
    View(View, Stamp),
    Vote(Vote),
    Goodbye(Goodbye),
    /// The sender has fenced the receiver, or sends a spectator away.
    Expel(EndReason),
    /// From the host: where it reaches the guest with this token.
    Address(u64, Route),
    DelayRequest(DelayRequest),
    /// A message from the game.
    Message(&'a [u8]),
    /// How much of the receiver's messages the sender's game has read, in all.
    Credit(u64),
    /// To a spectator: the offset in the history at which its stream begins.
    Watch(u64),
    /// What a slot is to hold in the next match.
    Offer(Slot, BlobId),
    /// In place of the last request. With `None`, nothing is wanted.
    Fetch(Option<BlobRequest>),
    /// The sender holds all the data of this many offers.
    Have(u64),
    /// From the host: data is flowing, so nobody is late.
    Delivering,
    /// From the host: what a successor needs to take over.
    HostCredentials(HostCredentials),
    /// From a learner to the leader: how far it has caught up.
    JoinProgress(JoinProgress),
    /// From the leader to the learner: the handover is ready to be fetched.
    Handover(BlobId),
    /// From a learner: it holds the receiver's log up to this offset, and wants the rest.
    Follow(u64),
    /// From a repair source, or a guest that its hub has asked: its state after this frame is to be
    /// fetched. It is empty if there is none.
    RepairState(Frame, BlobId),
    /// From the host: the peer with this token, which had been dropped, is not to come back.
    Ban(u64),
    /// From a repair source to every member: its game gave no state.
    NoSnapshot,
    /// A member's first message to a host that rejoins to forward: this leader has listed it.
    Listed(PeerId),
    Hub(HubMessage<'a>),
}

impl<'a> ControlMessage<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let message = match from.u8()? {
            VIEW => {
                let starts_at = Stamp::read(from)?;
                Self::View(View::read(from)?, starts_at)
            }
            VOTE => Self::Vote(Vote::read(from)?),
            GOODBYE => Self::Goodbye(Goodbye {
                ending: from.ending()?,
                match_number: from.varint32()?,
                log_size: from.varint()?,
                successor: (!from.is_empty()).then(|| from.id()).transpose()?,
            }),
            EXPEL => Self::Expel(from.reason()?),
            ADDRESS => Self::Address(from.u64()?, Route::read(from)?),
            DELAY_REQUEST => Self::DelayRequest(DelayRequest::read(from)?),
            MESSAGE if from.0.len() <= MAX_MESSAGE_SIZE => Self::Message(from.rest()),
            CREDIT => Self::Credit(from.varint()?),
            WATCH => Self::Watch(from.varint()?),
            OFFER => from.data_id().map(|(slot, id)| Self::Offer(slot, id))?,
            FETCH if from.is_empty() => Self::Fetch(None),
            FETCH => {
                let (kind, id) = from.blob_id()?;
                Self::Fetch(Some(BlobRequest { kind, id, number: from.varint32()? }))
            }
            HAVE => Self::Have(from.varint()?),
            DELIVERING => Self::Delivering,
            NO_SNAPSHOT => Self::NoSnapshot,
            LISTED => Self::Listed(from.id()?),
            HUB => Self::Hub(HubMessage::read(from)?),
            CREDENTIALS => Self::HostCredentials(HostCredentials::read(from)?),
            PROGRESS => Self::JoinProgress(JoinProgress {
                next: Frame(from.varint32()?),
                is_linked: from.flags::<1>()?[0],
            }),
            HANDOVER => Self::Handover(from.blob_id()?.1),
            BAN => Self::Ban(from.u64()?),
            FOLLOW => Self::Follow(from.varint()?),
            REPAIR_STATE => Self::RepairState(Frame(from.varint32()?), from.blob_id()?.1),
            _ => return Err(Malformed),
        };
        if from.is_empty() { Ok(message) } else { Err(Malformed) }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::View(view, starts_at) => {
                out.u8(VIEW);
                starts_at.write(out);
                view.write(out);
            }
            Self::Vote(vote) => {
                out.u8(VOTE);
                vote.write(out);
            }
            Self::Goodbye(goodbye) => {
                out.u8(GOODBYE);
                out.ending(goodbye.ending);
                out.varint(goodbye.match_number.into());
                out.varint(goodbye.log_size);
                if let Some(successor) = goodbye.successor {
                    out.id(successor);
                }
            }
            Self::Expel(reason) => out.bytes(&[EXPEL, *reason as u8]),
            Self::Address(token, route) => {
                out.u8(ADDRESS);
                out.u64(*token);
                route.write(out);
            }
            Self::DelayRequest(delay_request) => {
                out.u8(DELAY_REQUEST);
                delay_request.write(out);
            }
            Self::Message(bytes) => {
                out.u8(MESSAGE);
                out.bytes(bytes);
            }
            Self::Credit(size) => {
                out.u8(CREDIT);
                out.varint(*size);
            }
            Self::Offer(slot, id) => {
                out.u8(OFFER);
                out.data_id(*slot, *id);
            }
            Self::Fetch(request) => {
                out.u8(FETCH);
                if let Some(request) = request {
                    out.blob_id(request.kind, request.id);
                    out.varint(request.number.into());
                }
            }
            Self::Have(offers) => {
                out.u8(HAVE);
                out.varint(*offers);
            }
            Self::Delivering => out.u8(DELIVERING),
            Self::NoSnapshot => out.u8(NO_SNAPSHOT),
            Self::Listed(leader) => {
                out.u8(LISTED);
                out.id(*leader);
            }
            Self::Hub(message) => {
                out.u8(HUB);
                message.write(out);
            }
            Self::HostCredentials(credentials) => {
                out.u8(CREDENTIALS);
                credentials.write(out);
            }
            Self::JoinProgress(progress) => {
                out.u8(PROGRESS);
                out.varint(progress.next.0.into());
                out.flags(&[progress.is_linked]);
            }
            Self::Handover(id) => {
                out.u8(HANDOVER);
                out.blob_id(BlobKind::Handover, *id);
            }
            Self::Ban(token) => {
                out.u8(BAN);
                out.u64(*token);
            }
            Self::Follow(offset) => {
                out.u8(FOLLOW);
                out.varint(*offset);
            }
            Self::RepairState(frame, id) => {
                out.u8(REPAIR_STATE);
                out.varint(frame.0.into());
                out.blob_id(BlobKind::Snapshot, *id);
            }
            Self::Watch(offset) => {
                out.u8(WATCH);
                out.varint(*offset);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{Peers, Seats, peer, seat};
    use crate::format::wire::roster::RejoinKind;
    use crate::format::wire::roster::{Fence, MatchStart, Member, MemberEntry, RosterStage};

    #[test]
    fn the_largest_of_each_message_fits_and_comes_back() {
        let entry = |index| {
            let member = Member { seats: Seats::one(seat(index as u8)), token: 7, user_id: 9 };
            let gone = Some(EndReason::Kicked).filter(|_| index > 0);
            Some(MemberEntry {
                gone,
                held: index == 3,
                former: u64::MAX,
                ..MemberEntry::of(member)
            })
        };
        let view = View {
            rules: crate::api::rules::Rules(u16::MAX),
            party: 9,
            min_voters: 9,
            epoch: u32::MAX,
            leader: peer(15),
            match_number: u32::MAX,
            stage: RosterStage::Match(MatchStart { seed: 5, delay: Delay::MAX }),
            entries: std::array::from_fn(entry),
        };
        let fence = Fence {
            reason: EndReason::Left,
            departed: true,
            rejoin: Some(RejoinKind::Forwarder),
            successor: Some(peer(1)),
            held: (1 << 56) - 1,
        };
        let (accused, fences) = (Peers::first(16), [Some(fence); _]);
        let ending = Ending { reason: EndReason::Left, peer: None };
        for message in [
            ControlMessage::View(view, Stamp::default()),
            ControlMessage::Vote(Vote {
                reaches_forwarder: true,
                finished: Some(7),
                has_ticket: true,
                welcome: Some(Frame(8)),
                epoch: u32::MAX,
                ready: false,
                done: true,
                set: true,
                accused,
                fences,
            }),
            ControlMessage::Goodbye(Goodbye {
                ending,
                match_number: 2,
                log_size: 99,
                successor: Some(peer(2)),
            }),
            ControlMessage::JoinProgress(JoinProgress { next: Frame(9), is_linked: true }),
            ControlMessage::Handover(BlobId { size: 9, hash: 3 }),
            ControlMessage::Follow(77),
            ControlMessage::Ban(5),
            ControlMessage::RepairState(Frame(9), BlobId::default()),
            ControlMessage::Address(1, Route::Udp("192.0.2.1:7".parse().unwrap())),
            ControlMessage::DelayRequest(DelayRequest {
                held: Some(Delay(3)),
                game_paced: true,
                ..DelayRequest::default()
            }),
            ControlMessage::Offer(Slot::Match, BlobId { size: 1 << 27, hash: 3 }),
            ControlMessage::Fetch(Some(BlobRequest {
                kind: BlobKind::Data(Slot::Seat(seat(2))),
                id: BlobId::default(),
                number: 4,
            })),
            ControlMessage::Fetch(None),
            ControlMessage::Message(&[1; MAX_MESSAGE_SIZE]),
        ] {
            let mut buffer = [0; MAX_CONTROL_SIZE];
            let mut out = Writer::new(&mut buffer);
            message.write(&mut out);
            assert_eq!(ControlMessage::read(out.finish()), Ok(message));
        }
    }
}
