//! The control messages that only a hub and its guests exchange.

use super::advertisement::read_description;
use super::payload::Stamp;
use super::room::RoomRefusal;
use super::{Malformed, Reader, Writer};
use crate::api::event::EndReason;
use crate::common::ids::{Frame, PeerId, Seat, Seats, SmallId};
use crate::common::units::{MAX_MESSAGE_SIZE, Micros, Speed};

const STREAM: u8 = 0;
const MEMBER: u8 = 1;
const GONE: u8 = 2;
const START: u8 = 3;
const FEEDBACK: u8 = 4;
const RELAYED: u8 = 5;
const STATUS: u8 = 6;
const ORDER: u8 = 7;
const LEADER: u8 = 8;
const AT_LIMIT: u8 = 9;
const ALLOW_EMPTY_SEATS: u8 = 10;
const KICK: u8 = 11;
const DESCRIBE: u8 = 12;

/// How a peer is doing, as its hub sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Fine,
    /// Nothing has come from it for the interrupt timeout.
    Interrupted,
    /// Its link is fine, but its game has given no input for that long.
    GameLate,
}

/// What the guests are told of a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberState {
    /// Tells it from earlier holders of its id.
    pub serial: u32,
    pub seats: Seats,
    pub user_id: u64,
    pub is_ready: bool,
    pub health: Health,
}

/// What a hub has seen of one guest's log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Feedback {
    pub match_number: u32,
    /// How long most of its samples take to arrive, once any have.
    pub input_transit: Option<Micros>,
    /// How many of its commands have been played in that match.
    pub commands_played: u32,
    /// Samples that may not be skipped are waiting beyond their frames.
    pub is_backlogged: bool,
}

/// How far a guest is with getting to the next match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GuestStatus {
    /// The last match that its game is done with, or 0.
    pub done_with: u32,
    pub is_ready: bool,
    /// It is also measured, and has all of the data.
    pub is_set: bool,
    /// Its game has fetched its ticket, so the one that it came back with is void.
    pub has_fetched_ticket: bool,
}

/// Something that a game asks of the match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Pause,
    Resume,
    Speed(Speed),
    /// With the last frame.
    Finish(Frame),
}

/// A host-only call of the guest that leads on a server's hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaderOrder<'a> {
    AllowEmptySeats,
    /// With the serial of the seat's holder, or 0 for one that has been dropped. The seat may have changed
    /// hands since.
    Kick(Seat, u32),
    Describe(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HubMessage<'a> {
    /// To a guest: its stream begins, or begins again, at this offset in the history. That is in the
    /// match of this number, or with 0 between matches.
    Stream { offset: u64, match_number: u32 },
    /// To a guest: a peer is new, or has changed.
    Member(PeerId, MemberState),
    /// To a guest: a peer is gone. It has a reason unless the history tells of it.
    Gone(PeerId, Option<EndReason>),
    /// To a guest: frame 0 of the match of this number closes at this time, on the hub's clock.
    Start(u32, Stamp),
    /// To a guest.
    Feedback(Feedback),
    /// To a guest: a message from this peer's game.
    Relayed(PeerId, &'a [u8]),
    /// To the hub.
    Status(GuestStatus),
    /// To the hub, about the match of this number.
    Order(u32, Order),
    /// To a guest of a server's hub: this guest leads.
    Leader(PeerId),
    /// To a guest of a server's hub: the limit for which it is about to be expelled.
    AtLimit(RoomRefusal),
    /// To a server's hub.
    Lead(LeaderOrder<'a>),
}

impl<'a> HubMessage<'a> {
    pub fn read(from: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match from.u8()? {
            STREAM => Self::Stream { offset: from.varint()?, match_number: from.varint32()? },
            MEMBER => {
                let peer = from.any_peer()?;
                let (serial, seats, user_id) = (from.varint32()?, from.wide_set()?, from.u64()?);
                let [is_ready, is_interrupted, is_late] = from.flags()?;
                let health = match (is_interrupted, is_late) {
                    (true, _) => Health::Interrupted,
                    (_, true) => Health::GameLate,
                    _ => Health::Fine,
                };
                Self::Member(peer, MemberState { serial, seats, user_id, is_ready, health })
            }
            GONE => {
                Self::Gone(from.any_peer()?, (!from.is_empty()).then(|| from.reason()).transpose()?)
            }
            START => Self::Start(from.varint32()?, Stamp::read(from)?),
            FEEDBACK => {
                let (match_number, commands_played) = (from.varint32()?, from.varint32()?);
                let [is_backlogged, has_transit] = from.flags()?;
                let input_transit =
                    has_transit.then(|| from.varint32()).transpose()?.map(|us| Micros(us.into()));
                Self::Feedback(Feedback {
                    match_number,
                    input_transit,
                    commands_played,
                    is_backlogged,
                })
            }
            RELAYED if from.0.len() <= 1 + MAX_MESSAGE_SIZE => {
                Self::Relayed(from.any_peer()?, from.rest())
            }
            STATUS => {
                let done_with = from.varint32()?;
                let [is_ready, is_set, has_fetched_ticket] = from.flags()?;
                Self::Status(GuestStatus { done_with, is_ready, is_set, has_fetched_ticket })
            }
            LEADER => Self::Leader(from.any_peer()?),
            AT_LIMIT => Self::AtLimit(RoomRefusal::from_code(from.u8()?).ok_or(Malformed)?),
            ALLOW_EMPTY_SEATS => Self::Lead(LeaderOrder::AllowEmptySeats),
            KICK => {
                let seat = Seat::new(from.u8()?.into()).ok_or(Malformed)?;
                Self::Lead(LeaderOrder::Kick(seat, from.varint32()?))
            }
            DESCRIBE => Self::Lead(LeaderOrder::Describe(read_description(from)?)),
            ORDER => Self::Order(
                from.varint32()?,
                match (from.u8()?, from.varint32()?) {
                    (0, _) => Order::Pause,
                    (1, _) => Order::Resume,
                    (2, percent) => Order::Speed(Speed::new(percent).ok_or(Malformed)?),
                    (3, frame) => Order::Finish(Frame(frame)),
                    _ => return Err(Malformed),
                },
            ),
            _ => return Err(Malformed),
        })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match *self {
            Self::Stream { offset, match_number } => {
                out.u8(STREAM);
                out.varint(offset);
                out.varint(match_number.into());
            }
            Self::Member(peer, MemberState { serial, seats, user_id, is_ready, health }) => {
                out.u8(MEMBER);
                out.id(peer);
                out.varint(serial.into());
                out.u32(seats.bits());
                out.u64(user_id);
                out.flags(&[is_ready, health == Health::Interrupted, health == Health::GameLate]);
            }
            Self::Gone(peer, reason) => {
                out.u8(GONE);
                out.id(peer);
                if let Some(reason) = reason {
                    out.u8(reason as u8);
                }
            }
            Self::Start(match_number, at) => {
                out.u8(START);
                out.varint(match_number.into());
                at.write(out);
            }
            Self::Feedback(Feedback {
                match_number,
                input_transit,
                commands_played,
                is_backlogged,
            }) => {
                out.u8(FEEDBACK);
                out.varint(match_number.into());
                out.varint(commands_played.into());
                out.flags(&[is_backlogged, input_transit.is_some()]);
                if let Some(transit) = input_transit {
                    out.varint(transit.0.clamp(0, u32::MAX.into()) as u64);
                }
            }
            Self::Relayed(from, message) => {
                out.u8(RELAYED);
                out.id(from);
                out.bytes(message);
            }
            Self::Status(GuestStatus { done_with, is_ready, is_set, has_fetched_ticket }) => {
                out.u8(STATUS);
                out.varint(done_with.into());
                out.flags(&[is_ready, is_set, has_fetched_ticket]);
            }
            Self::Leader(peer) => {
                out.u8(LEADER);
                out.id(peer);
            }
            Self::AtLimit(limit) => out.bytes(&[AT_LIMIT, limit as u8]),
            Self::Lead(LeaderOrder::AllowEmptySeats) => out.u8(ALLOW_EMPTY_SEATS),
            Self::Lead(LeaderOrder::Kick(seat, serial)) => {
                out.u8(KICK);
                out.id(seat);
                out.varint(serial.into());
            }
            Self::Lead(LeaderOrder::Describe(text)) => {
                out.u8(DESCRIBE);
                out.short(text.as_bytes());
            }
            Self::Order(match_number, order) => {
                let (kind, value) = match order {
                    Order::Pause => (0, 0),
                    Order::Resume => (1, 0),
                    Order::Speed(speed) => (2, speed.percent().into()),
                    Order::Finish(frame) => (3, frame.0),
                };
                out.u8(ORDER);
                out.varint(match_number.into());
                out.u8(kind);
                out.varint(value.into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{peer, seat};

    #[test]
    fn every_message_reads_as_it_was_written() {
        let seats = Seats::from_bits(1 << 31 | 1 << 20);
        let member = MemberState {
            serial: 300,
            seats,
            user_id: 9,
            is_ready: true,
            health: Health::GameLate,
        };
        let input_transit = Some(Micros(15_600));
        for message in [
            HubMessage::Stream { offset: 1 << 40, match_number: 2 },
            HubMessage::Member(peer(20), member),
            HubMessage::Gone(peer(31), Some(EndReason::Kicked)),
            HubMessage::Gone(peer(0), None),
            HubMessage::Start(1, Stamp::of(Micros(1600))),
            HubMessage::Feedback(Feedback {
                match_number: 1,
                input_transit,
                commands_played: 7,
                is_backlogged: true,
            }),
            HubMessage::Relayed(PeerId::HUB, &[7; MAX_MESSAGE_SIZE]),
            HubMessage::Status(GuestStatus {
                done_with: 3,
                is_set: true,
                ..GuestStatus::default()
            }),
            HubMessage::Order(4, Order::Finish(Frame(70_000))),
            HubMessage::Order(4, Order::Speed(Speed::NORMAL)),
            HubMessage::Leader(peer(31)),
            HubMessage::AtLimit(RoomRefusal::MaxDataSize),
            HubMessage::Lead(LeaderOrder::AllowEmptySeats),
            HubMessage::Lead(LeaderOrder::Kick(seat(31), 300)),
            HubMessage::Lead(LeaderOrder::Describe("Zoë's room")),
        ] {
            let mut buffer = [0; 300];
            let mut out = Writer::new(&mut buffer);
            message.write(&mut out);
            assert_eq!(HubMessage::read(&mut Reader(out.finish())), Ok(message));
        }
    }
}
