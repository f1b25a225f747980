//! Session states, events and end reasons, with their log texts.

use std::{fmt, io};

use crate::api::config::{DelayMode, Topology};
use crate::api::rules::Rules;
use crate::common::ids::{self, Peers, Seats};
use crate::common::units::TickRate;
use crate::format::wire::room::RoomRefusal;
use crate::{Frame, PeerId, Player};

/// The session's lifecycle state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Players are being added.
    Created = 0,
    /// Connecting to a peer, or waiting for one to connect.
    Connecting = 1,
    /// Connected: the link is being measured, and the match starts when every peer is ready.
    Lobby = 2,
    /// A match is running.
    Running = 3,
    /// This peer has left, but its last input and its disconnect notice are still being delivered.
    Leaving = 4,
    /// Over. [`Session::end`](crate::Session::end) says why.
    Ended = 5,
}

/// Something for the game to show or log. Events arrive at different frames on different peers,
/// so the simulation must never act on one. `Display` gives a line fit for a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The handshake with this peer is done.
    PeerConnected(PeerId),
    /// An incoming connection was refused. The session keeps waiting for others.
    Refused(Mismatch),
    /// This peer is ready to start.
    PeerReady(PeerId),
    /// A match is about to reach its first frame here, with this delay in frames. That is frame 0,
    /// unless this session starts from a snapshot.
    MatchStarted(u32),
    /// The delay is now this many frames.
    DelayChanged(u32),
    /// Nothing has come from this peer for the interrupt timeout.
    PeerInterrupted(PeerId),
    /// This peer's link is fine, but its game has given no input for the interrupt timeout.
    WaitingForGame(PeerId),
    /// The given peer has recovered after `PeerInterrupted` or `WaitingForGame`, or has rejoined
    /// and caught up. After a rejoin it may be the local peer.
    PeerResumed(PeerId),
    /// The session is over.
    Ended(End),
    /// A peer is gone, and the session goes on without it.
    PeerLeft {
        /// The peer that the event is about.
        peer: PeerId,
        /// The reason.
        reason: EndReason,
        /// The first frame on which its seats are empty; 0 in the lobby.
        frame: Frame,
    },
    /// Every peer has confirmed that the match is finished after this many frames, and the session
    /// is back in the lobby.
    MatchFinished(u32),
    /// Checksums differ, for the first time in this match.
    Desync {
        /// The first frame after which the checksums differ.
        frame: Frame,
        /// Bit n is set if peer n differs from the majority. If there is no majority, every peer's
        /// bit is set. Zero for a replay or a spectator that differs from what was recorded.
        peers: u32,
    },
    /// A spectator has joined or left, and this many now watch through this peer.
    SpectatorsChanged(u32),
    /// The recording is closed.
    RecordingStopped(RecordingStop),
    /// The match's data has arrived or been replaced, and has this many bytes.
    MatchData(u32),
    /// This player's data has arrived, been replaced or been removed.
    PlayerData(Player),
    /// The delay should decrease but is stuck at this many frames. Lowering it drops a repeated
    /// input sample, and the local input never repeats.
    /// [`Session::set_analog_mask`](crate::Session::set_analog_mask) marks the bits to ignore when
    /// samples are compared.
    DelayStuck(u32),
    /// The room's code is ready, or the room is open again after `ServerLost`.
    RoomOpened,
    /// The room's server has been silent for 25 s, so for now nobody can join by the code. Matches go
    /// on. If the room was ever open, the session keeps trying.
    ServerLost,
    /// A search of a room, an address or the servers has failed, for this reason.
    SearchFailed(EndReason),
    /// Every send has failed for half a second, with this OS error code.
    SendFailed(i32),
    /// There is a new rejoin ticket, for the game to fetch and save.
    NewTicket,
    /// A peer has joined or rejoined the running match.
    #[non_exhaustive]
    PeerJoined {
        /// The peer that the event is about.
        peer: PeerId,
        /// Its seats are filled from this frame on, if they were empty.
        frame: Frame,
    },
    /// The given peer is now the leader, and can make the host-only calls.
    LeaderChanged(PeerId),
    /// The match is paused.
    #[non_exhaustive]
    MatchPaused {
        /// Who paused it.
        peer: PeerId,
        /// The first frame that does not run until the match resumes.
        frame: Frame,
    },
    /// The match has resumed after a pause.
    MatchResumed,
    /// The speed has changed.
    #[non_exhaustive]
    SpeedChanged {
        /// The speed, in percent of the tick rate.
        percent: u32,
        /// The last frame at the old speed.
        frame: Frame,
    },
    /// After a desync, some peers receive another peer's state, and checksums are compared again.
    #[non_exhaustive]
    Repair {
        /// The state that is sent is the one after this frame.
        frame: Frame,
        /// Bit n is set if peer n receives the state.
        peers: u32,
    },
    /// With [`Config::check_prediction`](crate::Config::check_prediction): this frame gave a
    /// different checksum when it was re-simulated.
    RedoDiffers(Frame),
    /// This game has asked for more delay than a peer allows, and does not get it.
    #[non_exhaustive]
    DelayRefused {
        /// The peer whose limit was exceeded.
        peer: PeerId,
        /// The largest delay that it allows, in frames.
        max_frames: u32,
    },
    /// This peer's game did not give a snapshot that a repair or a joiner needed. After a missed
    /// repair, no other repair is tried until that game provides a snapshot.
    SnapshotMissed(PeerId),
    /// The start of the match no longer fits in `history_size`, so nobody can rejoin, join or begin
    /// to watch it through this peer.
    HistoryFull,
    /// An external TURN relay has refused this session, with this TURN error code. Peers that have
    /// a direct path play on, and the session asks again later.
    RelayRefused(u32),
    /// On a hub with no seat: every player is gone, so the match has broken off after this many frames, and has
    /// no result. The session is back in the lobby.
    MatchAbandoned(u32),
}

/// Why a recording stopped. What was written until then still plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordingStop {
    /// The match is over, or the game stopped it.
    Finished = 1,
    /// It has reached its capacity or the largest size of a file, so its last frames are lost.
    OutOfRoom = 2,
    /// The file could not be written; the disk may be full.
    WriteFailed = 3,
}

/// The cause and the fix of an error code of RFC 8489 or RFC 8656.
fn relay_advice(code: u32) -> &'static str {
    match code {
        300 => "it redirects in a loop, or to an address that cannot be used",
        401 | 441 => "the credentials are wrong or have expired; check them, and the relay's clock",
        403 => "it forbids this user or a peer; it must allow its own address as a peer",
        437 => "it holds an allocation for every port that was tried",
        438 => "it accepts none of its own nonces",
        486 | 508 => "it is at a quota, or full",
        _ => "see its log",
    }
}

/// A peer, as a log names it.
struct Name(PeerId);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            crate::HUB_PEER => f.write_str("the hub"),
            peer => write!(f, "player {peer}"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PeerConnected(peer) => write!(f, "{} connected", Name(*peer)),
            Self::Refused(mismatch) => write!(f, "refused a connection: {mismatch}"),
            Self::PeerReady(peer) => write!(f, "{} is ready", Name(*peer)),
            Self::MatchStarted(0) => f.write_str("the match starts"),
            Self::MatchStarted(delay) => write!(f, "the match starts with a delay of {delay}"),
            Self::DelayChanged(delay) => write!(f, "the delay is now {delay}"),
            Self::PeerInterrupted(peer) => write!(f, "the link to {} is interrupted", Name(*peer)),
            Self::WaitingForGame(peer) => write!(f, "waiting for player {peer}'s game"),
            Self::PeerResumed(peer) => write!(f, "{} is back", Name(*peer)),
            Self::Ended(end) => end.fmt(f),
            Self::PeerLeft { peer, reason, .. } => write!(f, "player {peer} {}", reason.text()),
            Self::MatchFinished(frames) => write!(f, "the match finished after {frames} frames"),
            Self::Desync { frame, peers: 0 } => {
                write!(f, "the state after frame {frame} is not the recorded one")
            }
            Self::Desync { frame, peers } => {
                write!(
                    f,
                    "desync after frame {frame}: players {:?} differ",
                    Peers::from_bits(*peers)
                )
            }
            Self::SpectatorsChanged(count) => write!(f, "{count} watching"),
            Self::MatchData(size) => write!(f, "the match's data is now {size} bytes"),
            Self::PlayerData(player) => write!(f, "player {player} has new data"),
            Self::DelayStuck(delay) => write!(
                f,
                "the delay cannot come down from {delay}: the input never repeats; set an analog mask"
            ),
            Self::RoomOpened => f.write_str("the room is open"),
            Self::ServerLost => f.write_str("the room's server is silent; nobody can join for now"),
            Self::SearchFailed(EndReason::NoAnswer) => f.write_str(
                "no game answered the search; check the address, and that its host is discoverable",
            ),
            Self::SearchFailed(EndReason::Refused) => {
                f.write_str("that room's host has another version of framelock")
            }
            Self::SearchFailed(why) if why.is_about_a_server() => f.write_str(why.text()),
            Self::SearchFailed(why) => write!(f, "the search {}", why.text()),
            Self::SendFailed(code) => write_send_error(*code, f),
            Self::RedoDiffers(frame) => write!(
                f,
                "frame {frame} came out differently when re-simulated; the saved or copied state is incomplete"
            ),
            Self::DelayRefused { peer, max_frames } => {
                write!(
                    f,
                    "the delay asked for is refused: player {peer} allows at most {max_frames} frames"
                )
            }
            Self::SnapshotMissed(peer) => write!(
                f,
                "{}'s game gave no snapshot; a game must give one when the session wants it",
                Name(*peer)
            ),
            Self::HistoryFull => f.write_str(
                "the start of the match is no longer kept, so nobody can come back or join; that \
                 takes a larger history_size, or snapshots",
            ),
            Self::RelayRefused(code) => {
                write!(f, "the relay refuses with error {code}: {}", relay_advice(*code))
            }
            Self::MatchAbandoned(frames) => {
                write!(f, "every player is gone, so the match broke off after {frames} frames")
            }
            Self::NewTicket => f.write_str("there is a new ticket to save"),
            Self::PeerJoined { peer, frame } => write!(f, "player {peer} plays from frame {frame}"),
            Self::LeaderChanged(peer) => write!(f, "player {peer} is now the leader"),
            Self::MatchPaused { peer, .. } => write!(f, "{} has paused the match", Name(*peer)),
            Self::MatchResumed => f.write_str("the match has resumed"),
            Self::SpeedChanged { percent, .. } => write!(f, "the speed is now {percent}%"),
            Self::Repair { frame, peers } => {
                let peers = Peers::from_bits(*peers);
                write!(f, "players {peers:?} receive the others' state after frame {frame}")
            }
            Self::RecordingStopped(why) => f.write_str(match why {
                RecordingStop::Finished => "the recording is finished",
                RecordingStop::OutOfRoom => "the recording stopped: it has run out of room",
                RecordingStop::WriteFailed => "the recording stopped: the file cannot be written",
            }),
        }
    }
}

fn write_send_error(code: i32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let cause = io::Error::from_raw_os_error(code);
    write!(
        f,
        "this machine cannot send: {cause}; check its connection and firewall, and that the \
         game may use the local network"
    )
}

/// How a session ended. `Display` names the cause and the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct End {
    /// The reason.
    pub reason: EndReason,
    /// The peer that the reason is about, which may be this one. `None` if it is this one and
    /// holds no seat.
    pub peer: Option<PeerId>,
    /// Frames below this one were stepped here with inputs that the other peers are known to hold.
    pub agreed_frames: u32,
    /// With [`EndReason::Refused`], what differed.
    pub mismatch: Option<Mismatch>,
    /// If the cause is that this machine could not send, the OS error code.
    pub system_error: Option<i32>,
    /// With [`EndReason::ReplayOver`], why the recorded match broke off, if it did.
    pub(crate) recorded: Option<Ending>,
    /// The session was still trying to rejoin with a ticket.
    pub(crate) was_rejoining: bool,
    /// The session connected by an invite, without a room.
    pub(crate) was_invited: bool,
    /// The error code with which an external TURN relay last refused the session.
    pub(crate) relay_refusal: Option<u16>,
    /// Why the room's server refused the session, or its data.
    pub(crate) server_refusal: Option<RoomRefusal>,
}

impl End {
    pub(crate) fn ending(&self) -> Ending {
        Ending { reason: self.reason, peer: self.peer.and_then(ids::PeerId::or_hub) }
    }
}

/// Why a session or a match is over, and the peer that this is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ending {
    pub reason: EndReason,
    /// `None` for a session that holds no seat.
    pub peer: Option<ids::PeerId>,
}

impl Ending {
    pub fn new(reason: EndReason, peer: ids::PeerId) -> Self {
        Self { reason, peer: Some(peer) }
    }

    pub fn after(self, agreed_frames: u32) -> End {
        let (reason, peer) = (self.reason, self.peer.map(PeerId::from));
        End {
            reason,
            peer,
            agreed_frames,
            mismatch: None,
            system_error: None,
            recorded: None,
            was_rejoining: false,
            was_invited: false,
            relay_refusal: None,
            server_refusal: None,
        }
    }
}

/// Why a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EndReason {
    /// The peer left on purpose.
    Left = 1,
    /// The peer was silent for the disconnect timeout.
    TimedOut = 2,
    /// The peer never answered, or never connected.
    NoAnswer = 3,
    /// The peer's host name has no address that this socket can reach.
    UnknownHost = 4,
    /// The peer refused the connection.
    Refused = 5,
    /// The peer was not ready within the ready timeout.
    NeverReady = 6,
    /// The peer stalled the match for the stall timeout.
    StalledTooLong = 7,
    /// The peer sent something that no correct peer sends.
    ProtocolViolation = 8,
    /// framelock hit a bug.
    Internal = 9,
    /// The game reported the peer's route as closed.
    RouteClosed = 10,
    /// The host removed the peer.
    Kicked = 11,
    /// The peer lost contact with too many others, and stopped because they may be continuing
    /// without it.
    NoMajority = 12,
    /// The part of the match that this spectator or joiner needs is no longer kept.
    HistoryLost = 13,
    /// The replay has been played to its end.
    ReplayOver = 14,
    /// The match's data or a snapshot exceeds the peer's `max_data_size` or its available memory.
    DataTooLarge = 15,
    /// No room has that code.
    WrongCode = 16,
    /// The room of that code is closed: its host has left.
    RoomClosed = 17,
    /// No server in `server_address` answered.
    NoServer = 18,
    /// The server does not have the key in `server_address`.
    WrongServerKey = 19,
    /// The server is running, but UDP does not get through to it.
    UdpBlocked = 20,
    /// The server has reached a limit, or runs another version.
    ServerRefused = 21,
    /// The game that was asked for the snapshot that this session starts from did not provide it.
    NoSnapshot = 22,
    /// The peer was too slow to catch up with the match that it was joining, or to keep up with its hub.
    TooSlow = 23,
    /// The match finished, or lost a peer, just as this one was joining it.
    JoinInterrupted = 24,
    /// The hub has left, and with it the match.
    HubLeft = 25,
    /// The hub was silent for the disconnect timeout, or its route was closed.
    HubLost = 26,
    /// The server admits only players who have logged in, and the login token is missing, forged,
    /// expired or another user's. The [`End`]'s text says which.
    LoginRefused = 27,
}

impl EndReason {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        use EndReason::*;
        [Left, TimedOut, NoAnswer, UnknownHost, Refused, NeverReady, StalledTooLong]
            .into_iter()
            .chain([ProtocolViolation, Internal, RouteClosed, Kicked, NoMajority, HistoryLost])
            .chain([ReplayOver, DataTooLarge, WrongCode, RoomClosed, NoServer, WrongServerKey])
            .chain([UdpBlocked, ServerRefused, NoSnapshot, TooSlow, JoinInterrupted])
            .chain([HubLeft, HubLost, LoginRefused])
            .find(|reason| *reason as u8 == code)
    }

    /// Whether the reason concerns the server, so that its text names no peer.
    fn is_about_a_server(self) -> bool {
        use EndReason::*;
        matches!(
            self,
            WrongCode
                | RoomClosed
                | NoServer
                | WrongServerKey
                | UdpBlocked
                | ServerRefused
                | LoginRefused
        )
    }

    /// Whether the reason is a missing reply, which failed sends could explain.
    pub(crate) fn is_missing_reply(self) -> bool {
        use EndReason::*;
        matches!(self, TimedOut | HubLost | NoAnswer | NoMajority | NoServer | UdpBlocked)
    }

    fn text(self) -> &'static str {
        match self {
            EndReason::Left => "left",
            EndReason::TimedOut => "timed out; the link is down or that game has crashed",
            EndReason::NoAnswer => {
                "never answered; check the address, that the game is running there, and that \
                 its UDP port is forwarded and allowed by the firewall"
            }
            EndReason::UnknownHost => {
                "has an unknown host name; check its spelling and this machine's connection"
            }
            EndReason::Refused => "refused this session",
            EndReason::NeverReady => "was not ready within the ready timeout",
            EndReason::StalledTooLong => "stalled the match for longer than the stall timeout",
            EndReason::ProtocolViolation => "broke the protocol; that game is faulty or modified",
            EndReason::Internal => "hit a bug in framelock; please report it",
            EndReason::RouteClosed => "was disconnected by the transport",
            EndReason::Kicked => "was kicked by the host",
            EndReason::NoMajority => "lost contact with too many other peers to continue",
            EndReason::HistoryLost => {
                "no longer has that part of the match; it needs a larger history_size"
            }
            EndReason::NoSnapshot => {
                "got no snapshot to start from; a game must give one when the session wants it"
            }
            EndReason::TooSlow => {
                "was too slow to catch up; a game must take extra steps while it is behind"
            }
            EndReason::JoinInterrupted => {
                "could not join: the match finished or lost a peer meanwhile; try again"
            }
            EndReason::HubLeft => "the hub has left, so the match is over",
            EndReason::HubLost => "the hub is lost; the link to it is down, or it has crashed",
            EndReason::ReplayOver => "has played the replay to its end",
            EndReason::DataTooLarge => {
                "cannot take match data or a snapshot that large; it needs a larger max_data_size"
            }
            EndReason::WrongCode => {
                "no room has that code; check its letters, and that it is not the spectators'"
            }
            EndReason::RoomClosed => "that room has closed; ask its host for a new code",
            EndReason::NoServer => {
                "the server does not answer; check server_address, this machine's connection and \
                 that `framelock serve` is running there"
            }
            EndReason::WrongServerKey => {
                "the server has another key than the one in server_address; copy that again from \
                 `framelock serve`, or else the server is an impostor"
            }
            EndReason::UdpBlocked => {
                "neither UDP nor a WebSocket gets through to the server; allow one in this network's \
                 firewall and the server's, or use another network"
            }
            EndReason::LoginRefused => "the server wants a valid login_token; log in again",
            EndReason::ServerRefused => {
                "the server is at a limit or of another version; try again in a minute"
            }
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(code) = self.system_error {
            return write_send_error(code, f);
        } else if let Some(refusal) = self.server_refusal {
            return f.write_str(refusal.text());
        } else if let (EndReason::NoAnswer | EndReason::JoinInterrupted, Some(code)) =
            (self.reason, self.relay_refusal)
        {
            return write!(
                f,
                "this session could not join, and {}",
                Event::RelayRefused(code.into())
            );
        } else if self.was_rejoining && self.reason == EndReason::NoAnswer {
            return f.write_str(
                "nobody from the ticket's match answered, so it is probably over; delete the \
                 ticket, and host or join with a new session",
            );
        } else if self.was_invited && self.reason == EndReason::NoAnswer {
            return f.write_str(
                "the invite's host never answered; give it the reply in time. Routers that change \
                 ports, or keep one for a datagram that came early, need a room or a relay_address",
            );
        }
        match self.peer {
            _ if self.reason.is_about_a_server() => {}
            _ if matches!(self.reason, EndReason::HubLeft | EndReason::HubLost) => {}
            Some(peer) => write!(f, "{} ", Name(peer))?,
            None => f.write_str("this session ")?,
        }
        f.write_str(self.reason.text())?;
        if let Some(recorded) = self.recorded {
            write!(f, ", where {}", recorded.after(0))?;
        }
        self.mismatch.map_or(Ok(()), |mismatch| write!(f, ": {mismatch}"))
    }
}

/// A setting in which two peers differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which setting.
    pub kind: MismatchKind,
    /// With [`MismatchKind::Full`], why the connection was denied.
    pub denial: Option<Denial>,
    pub(crate) ours: u64,
    pub(crate) theirs: u64,
}

impl Mismatch {
    pub(crate) fn new(kind: MismatchKind, ours: u64, theirs: u64) -> Self {
        Self { kind, denial: None, ours, theirs }
    }
}

impl From<Denial> for Mismatch {
    fn from(why: Denial) -> Self {
        Self { denial: Some(why), ..Self::new(MismatchKind::Full, 0, 0) }
    }
}

/// Why a connection is refused although its settings match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// The requested seats are taken, or all spectator slots are.
    Taken = 1,
    /// A match is under way. The peer may connect again afterwards.
    UnderWay = 2,
    /// A spectator connected to a peer that accepts none.
    NoSpectators = 3,
    /// That session is over.
    Ended = 4,
    /// Its ticket belongs to another group's session.
    ForeignTicket = 5,
    /// Its ticket's seats are no longer reserved, or have passed to another player.
    StaleTicket = 6,
    /// Its ticket has been used, and the session that used it has fetched a newer one.
    SupersededTicket = 7,
    /// The connecting peer was kicked earlier.
    Kicked = 8,
    /// The start of the match is no longer kept. The session ends as [`EndReason::HistoryLost`].
    HistoryLost = 9,
    /// The session that fetched the ticket is still playing, as when a game is started twice.
    TicketInUse = 10,
    /// The seat is assigned to another address, and without a key only that address can take it.
    /// The connecting peer gets no reply, so only the session that refuses learns of this.
    OtherAddress = 11,
}

impl Denial {
    pub(crate) fn from_code(code: u64) -> Option<Self> {
        [Self::Taken, Self::UnderWay, Self::NoSpectators, Self::Ended, Self::ForeignTicket]
            .into_iter()
            .chain([Self::StaleTicket, Self::SupersededTicket, Self::Kicked, Self::HistoryLost])
            .chain([Self::TicketInUse, Self::OtherAddress])
            .find(|why| *why as u64 == code)
    }

    fn text(self) -> &'static str {
        match self {
            Self::Taken => "there is no free place; wait for one, or have the host offer more",
            Self::UnderWay => "a match is under way; connect again when it is over",
            Self::NoSpectators => {
                "spectators are not served there; that peer must set max_spectators"
            }
            Self::ForeignTicket => {
                "the ticket is from other players' matches; check the address or route"
            }
            Self::StaleTicket => {
                "the ticket's seats are no longer kept for it; join as a new player"
            }
            Self::SupersededTicket => "the ticket has been used and replaced; use the newest",
            Self::TicketInUse => {
                "the ticket's player is still in the match; is the game running twice?"
            }
            Self::OtherAddress => {
                "the seat is kept for another address; give no address to accept any peer, or set a key"
            }
            Self::Kicked => "this player was kicked, and may not return",
            Self::HistoryLost => {
                "the start of the match is no longer kept; keeping it needs a larger history_size"
            }
            Self::Ended => "that session is over; connect again when there is a new one",
        }
    }
}

/// The settings that peers must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MismatchKind {
    /// The versions of framelock speak different protocols.
    ProtocolVersion = 1,
    /// The key.
    Key = 2,
    /// The game id.
    GameId = 3,
    /// The input size.
    InputSize = 4,
    /// The tick rate.
    TickRate = 5,
    /// The number of seats.
    PlayerCount = 6,
    /// The delay mode.
    DelayMode = 7,
    /// The peers disagree on who holds which seat.
    Seats = 8,
    /// The settings match, but the connection is denied. [`Mismatch::denial`] says why.
    Full = 9,
    /// The host has enabled a rule that the other peer has not.
    Rules = 10,
    /// One peer insists on more delay than the other allows.
    DelayLimits = 11,
    /// The topology.
    Topology = 12,
}

impl MismatchKind {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        use MismatchKind::*;
        [ProtocolVersion, Key, GameId, InputSize, TickRate, PlayerCount, DelayMode, Seats, Full]
            .into_iter()
            .chain([Rules, DelayLimits, Topology])
            .find(|kind| *kind as u8 == code)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, denial, ours, theirs } = *self;
        let mut differ = |name: &str, show: fn(u64, &mut fmt::Formatter<'_>) -> fmt::Result| {
            write!(f, "it uses {name} ")?;
            show(theirs, f)?;
            f.write_str(" but this session uses ")?;
            show(ours, f)?;
            f.write_str("; both must be alike")
        };
        let number = |value, f: &mut fmt::Formatter<'_>| write!(f, "{value}");
        match kind {
            MismatchKind::ProtocolVersion => differ("framelock protocol version", number),
            MismatchKind::InputSize => differ("input_size", number),
            MismatchKind::PlayerCount => differ("player_count", number),
            MismatchKind::TickRate => differ("tick rate", |value, f| {
                TickRate { numerator: (value >> 32) as u32, denominator: value as u32 }.fmt(f)
            }),
            MismatchKind::DelayMode => {
                differ("delay_mode", |value, f| match DelayMode::from_code(value) {
                    Some(mode) => write!(f, "{mode:?}"),
                    None => write!(f, "{value}"),
                })
            }
            MismatchKind::Topology => {
                differ("topology", |value, f| match Topology::from_code(value) {
                    Some(topology) => write!(f, "{topology:?}"),
                    None => write!(f, "{value}"),
                })
            }
            MismatchKind::Rules => {
                let name = Rules(ours as u16).name_of_first();
                write!(f, "the host has set {name}, so every player must; set it alike on all")
            }
            MismatchKind::DelayLimits => {
                let ([our_least, our_most, ..], [least, most, ..]) =
                    (ours.to_le_bytes(), theirs.to_le_bytes());
                write!(
                    f,
                    "it takes a delay of {least} to {most} frames but this session {our_least} to \
                     {our_most}; ask for less, or raise max_delay_frames"
                )
            }
            MismatchKind::Key => f.write_str("the keys differ; both must use the same, or none"),
            MismatchKind::GameId => {
                f.write_str("the game ids differ; both must run the same version of the game")
            }
            MismatchKind::Full => f.write_str(denial.unwrap_or(Denial::Taken).text()),
            MismatchKind::Seats => write!(
                f,
                "seats do not fit, {:?} there and {:?} here; each seat must be local on exactly one peer",
                Seats::from_bits(theirs as u32),
                Seats::from_bits(ours as u32)
            ),
        }
    }
}
