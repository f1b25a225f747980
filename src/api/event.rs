//! What a session tells the game, and in which words.

use std::{fmt, io};

use crate::api::config::DelayMode;
use crate::api::rules::Rules;
use crate::common::ids::{self, Peers, Seats};
use crate::common::units::TickRate;
use crate::{Frame, PeerId, Player};

/// Where a session is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Players are being added.
    Created = 0,
    /// Dialling, or waiting for a call.
    Connecting = 1,
    /// Connected: the link is being measured, and the match starts when every peer is ready.
    Lobby = 2,
    /// A match is on.
    Running = 3,
    /// Over for this game, but its last input and its goodbye are still being delivered.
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
    /// A caller was turned away. The session goes on waiting.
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
    /// This peer is back after `PeerInterrupted` or `WaitingForGame`, or has come back with its
    /// ticket and caught up. Then it may be this one.
    PeerResumed(PeerId),
    /// The session is over.
    Ended(End),
    /// A peer is gone, and the session goes on without it.
    PeerLeft {
        /// Which.
        peer: PeerId,
        /// Why.
        reason: EndReason,
        /// The first frame on which its seats are empty; 0 in the lobby.
        frame: Frame,
    },
    /// Every peer has confirmed that the match is finished after this many frames, and the session
    /// is back in the lobby.
    MatchFinished(u32),
    /// Checksums differ, for the first time in this match.
    Desync {
        /// The first frame after which they do.
        frame: Frame,
        /// Bit n is set if peer n differs from the majority; without one, all are. Zero for a
        /// replay or a spectator that differs from what was recorded.
        peers: u16,
    },
    /// A spectator has come or gone, and this many now watch through this peer.
    SpectatorsChanged(u32),
    /// The recording is closed.
    RecordingStopped(RecordingStop),
    /// The match's data has arrived or been replaced, and has this many bytes.
    MatchData(u32),
    /// This player's data has arrived, been replaced or gone.
    PlayerData(Player),
    /// The delay is to be lower, but stays at this many frames, because every sample of this
    /// machine's input may be a press and so none can be dropped.
    /// [`Session::set_analog_mask`](crate::Session::set_analog_mask) says which bits are not.
    DelayStuck(u32),
    /// The room's code is ready, or the room is open again after `ServerLost`.
    RoomOpened,
    /// The room's server has been silent for 25 s, so for now nobody can join by the code. Matches go
    /// on. If the room was ever open, the session keeps trying.
    ServerLost,
    /// A search of a room or an address has found nothing, for this reason.
    SearchFailed(EndReason),
    /// Nothing has left this machine for half a second, because of this error of the system's.
    SendFailed(i32),
    /// There is a new ticket, for the game to fetch and save.
    NewTicket,
    /// A peer has come into the match, or back.
    #[non_exhaustive]
    PeerJoined {
        /// Which.
        peer: PeerId,
        /// Its seats are filled from this frame on, if they were empty.
        frame: Frame,
    },
    /// This peer leads from now on, and can do what only the host could.
    LeaderChanged(PeerId),
    /// The match is paused.
    #[non_exhaustive]
    MatchPaused {
        /// Who paused it.
        peer: PeerId,
        /// The first frame that waits.
        frame: Frame,
    },
    /// The match goes on after a pause.
    MatchResumed,
    /// The speed has changed.
    #[non_exhaustive]
    SpeedChanged {
        /// Of the tick rate.
        percent: u32,
        /// The last frame at the old speed.
        frame: Frame,
    },
    /// After a desync, some peers are given another's state, and checksums are compared again.
    #[non_exhaustive]
    Repair {
        /// The state is that after this frame.
        frame: Frame,
        /// Bit n is set if peer n is given it.
        peers: u16,
    },
    /// With [`Config::check_prediction`](crate::Config::check_prediction): this frame came out
    /// differently when it was redone.
    RedoDiffers(Frame),
    /// This game has asked for more delay than a peer allows, and does not get it.
    #[non_exhaustive]
    DelayRefused {
        /// Which peer.
        peer: PeerId,
        /// The most that it allows.
        max_frames: u32,
    },
    /// This peer's game did not give a snapshot that a repair or a joiner needed. After a missed
    /// repair, no other is tried until it gives one.
    SnapshotMissed(PeerId),
    /// The start of the match no longer fits in `history_size`, so nobody can rejoin, join or begin
    /// to watch it through this peer.
    HistoryFull,
    /// An outside relay has refused this session, with this error code of TURN's. Peers that have a
    /// direct path play on, and the session asks again later.
    RelayRefused(u32),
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
        300 => "it redirects in a circle, or to an address that cannot be used",
        401 | 441 => "the credentials are wrong or have expired; check them, and the relay's clock",
        403 => "it forbids this user or a peer; it must allow its own address as a peer",
        437 => "it holds an allocation for every port that was tried",
        438 => "it accepts none of its own nonces",
        486 | 508 => "it is at a quota, or full",
        _ => "see its log",
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PeerConnected(peer) => write!(f, "player {peer} connected"),
            Self::Refused(mismatch) => write!(f, "refused a caller: {mismatch}"),
            Self::PeerReady(peer) => write!(f, "player {peer} is ready"),
            Self::MatchStarted(0) => f.write_str("the match starts"),
            Self::MatchStarted(delay) => write!(f, "the match starts with a delay of {delay}"),
            Self::DelayChanged(delay) => write!(f, "the delay is now {delay}"),
            Self::PeerInterrupted(peer) => write!(f, "the link to player {peer} is interrupted"),
            Self::WaitingForGame(peer) => write!(f, "waiting for player {peer}'s game"),
            Self::PeerResumed(peer) => write!(f, "player {peer} is back"),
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
                "frame {frame} came out differently when redone; the saved or copied state lacks something"
            ),
            Self::DelayRefused { peer, max_frames } => {
                write!(
                    f,
                    "the delay asked for is refused: player {peer} allows at most {max_frames} frames"
                )
            }
            Self::SnapshotMissed(peer) => write!(
                f,
                "player {peer}'s game gave no snapshot; a game must give one when the session wants it"
            ),
            Self::HistoryFull => f.write_str(
                "the start of the match is no longer kept, so nobody can come back or join; that \
                 takes a larger history_size, or snapshots",
            ),
            Self::RelayRefused(code) => {
                write!(f, "the relay refuses with error {code}: {}", relay_advice(*code))
            }
            Self::NewTicket => f.write_str("there is a new ticket to save"),
            Self::PeerJoined { peer, frame } => write!(f, "player {peer} plays from frame {frame}"),
            Self::LeaderChanged(peer) => write!(f, "player {peer} leads now"),
            Self::MatchPaused { peer, .. } => write!(f, "player {peer} has paused the match"),
            Self::MatchResumed => f.write_str("the match goes on"),
            Self::SpeedChanged { percent, .. } => write!(f, "the speed is now {percent}%"),
            Self::Repair { frame, peers } => {
                let peers = Peers::from_bits(*peers);
                write!(f, "players {peers:?} are given the others' state after frame {frame}")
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

/// How a session ended. `Display` names the cause and the mend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct End {
    /// Why.
    pub reason: EndReason,
    /// The peer that the reason is about, which may be this one. `None` if it is this one and
    /// holds no seat.
    pub peer: Option<PeerId>,
    /// Frames below this one were stepped here with inputs that the other peers are known to hold.
    pub agreed_frames: u32,
    /// With [`EndReason::Refused`], what differed.
    pub mismatch: Option<Mismatch>,
    /// If the cause is that this machine could not send, the system's error number.
    pub system_error: Option<i32>,
    /// With [`EndReason::ReplayOver`], why the recorded match broke off, if it did.
    pub(crate) recorded: Option<Ending>,
    /// The session was still calling with a ticket.
    pub(crate) was_coming_back: bool,
    /// The session called by an invite, and through no room.
    pub(crate) was_invited: bool,
    /// The error code with which an outside relay last refused the session.
    pub(crate) relay_refusal: Option<u16>,
}

impl End {
    pub(crate) fn ending(&self) -> Ending {
        Ending { reason: self.reason, peer: self.peer.and_then(ids::SmallId::new) }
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
            was_coming_back: false,
            was_invited: false,
            relay_refusal: None,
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
    /// The peer never answered, or never called.
    NoAnswer = 3,
    /// The peer's host name has no address that this socket can reach.
    UnknownHost = 4,
    /// The peer turned this one away.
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
    /// The peer lost touch with too many others to be sure that they do not play on without it.
    NoMajority = 12,
    /// The part of the match that this spectator or joiner needs is no longer kept.
    HistoryLost = 13,
    /// The replay has been played to its end.
    ReplayOver = 14,
    /// The match's data or a snapshot is more than the peer's `max_data_size`, or than its memory holds.
    DataTooLarge = 15,
    /// No room has that code.
    WrongCode = 16,
    /// The room of that code is closed: its host has left.
    RoomClosed = 17,
    /// No server in `server_address` answered.
    NoServer = 18,
    /// The server does not have the key in `server_address`.
    WrongServerKey = 19,
    /// The server is there, but UDP does not get through to it.
    UdpBlocked = 20,
    /// The server is at a limit, or of another version.
    ServerRefused = 21,
    /// The game that was asked for its state, for this session to start from, did not give it.
    NoSnapshot = 22,
    /// The peer was not catching up with the match that it came to join.
    TooSlow = 23,
    /// The match finished, or lost a peer, just as this one was joining it.
    JoinInterrupted = 24,
}

impl EndReason {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        use EndReason::*;
        [Left, TimedOut, NoAnswer, UnknownHost, Refused, NeverReady, StalledTooLong]
            .into_iter()
            .chain([ProtocolViolation, Internal, RouteClosed, Kicked, NoMajority, HistoryLost])
            .chain([ReplayOver, DataTooLarge, WrongCode, RoomClosed, NoServer, WrongServerKey])
            .chain([UdpBlocked, ServerRefused, NoSnapshot, TooSlow, JoinInterrupted])
            .find(|reason| *reason as u8 == code)
    }

    /// These have texts that name no peer.
    fn is_about_a_server(self) -> bool {
        use EndReason::*;
        matches!(
            self,
            WrongCode | RoomClosed | NoServer | WrongServerKey | UdpBlocked | ServerRefused
        )
    }

    /// Whether it is what comes of datagrams that go nowhere.
    pub(crate) fn is_a_silence(self) -> bool {
        use EndReason::*;
        matches!(self, TimedOut | NoAnswer | NoMajority | NoServer | UdpBlocked)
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
            EndReason::NoMajority => "lost touch with too many of the others to play on",
            EndReason::HistoryLost => {
                "no longer has that part of the match; it needs a larger history_size"
            }
            EndReason::NoSnapshot => {
                "got no snapshot to start from; a game must give one when the session wants it"
            }
            EndReason::TooSlow => {
                "was too slow to catch up; a joiner must take extra steps while it is behind"
            }
            EndReason::JoinInterrupted => {
                "could not join: the match finished or lost a peer meanwhile; try again"
            }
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
                "UDP does not get through to the server; allow it in this network's firewall and \
                 the server's, or use another network"
            }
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
        } else if let (EndReason::NoAnswer | EndReason::JoinInterrupted, Some(code)) =
            (self.reason, self.relay_refusal)
        {
            return write!(
                f,
                "this session could not join, and {}",
                Event::RelayRefused(code.into())
            );
        } else if self.was_coming_back && self.reason == EndReason::NoAnswer {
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
            Some(peer) => write!(f, "player {peer} ")?,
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
    /// With [`MismatchKind::Full`], why the caller has no place.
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

/// Why a caller that has the right settings is turned away all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// The seats that it needs are taken, or else every place for a spectator is.
    Taken = 1,
    /// A match is under way. It may call again afterwards.
    UnderWay = 2,
    /// It came to watch a peer that serves no spectators.
    NoSpectators = 3,
    /// That session is over.
    Ended = 4,
    /// Its ticket is from other players' matches.
    ForeignTicket = 5,
    /// Its ticket's seats are no longer kept for it, or have passed to another player.
    StaleTicket = 6,
    /// Its ticket has been used, and the session that used it has fetched the next.
    SupersededTicket = 7,
    /// It was kicked.
    Kicked = 8,
    /// The start of the match is no longer kept. The session ends as [`EndReason::HistoryLost`].
    HistoryLost = 9,
    /// The session that its ticket is from still plays, as when a game is started twice.
    TicketInUse = 10,
    /// The seat was given another address, and without a key only that one can have it. The caller
    /// is not answered, so only the session that refuses learns of this.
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
            Self::UnderWay => "a match is under way; call again when it is over",
            Self::NoSpectators => "spectators are not served there; that takes max_spectators",
            Self::ForeignTicket => {
                "the ticket is from other players' matches; check where it leads"
            }
            Self::StaleTicket => "the ticket's seats are no longer kept for it; join anew",
            Self::SupersededTicket => "the ticket has been used and replaced; use the newest",
            Self::TicketInUse => {
                "the ticket's player is still in the match; is the game running twice?"
            }
            Self::OtherAddress => {
                "the seat is kept for another address; name none to take any caller, or set a key"
            }
            Self::Kicked => "this player was kicked, and stays out",
            Self::HistoryLost => {
                "the start of the match is no longer kept; that takes a larger history_size"
            }
            Self::Ended => "that session is over; call again when there is a new one",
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
    /// The caller has the right settings, but gets no place. [`Mismatch::denial`] says why.
    Full = 9,
    /// The host plays by a rule that the other peer has not asked for.
    Rules = 10,
    /// One peer insists on more delay than the other allows.
    DelayLimits = 11,
}

impl MismatchKind {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        use MismatchKind::*;
        [ProtocolVersion, Key, GameId, InputSize, TickRate, PlayerCount, DelayMode, Seats, Full]
            .into_iter()
            .chain([Rules, DelayLimits])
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
                Seats::from_bits(theirs as u16),
                Seats::from_bits(ours as u16)
            ),
        }
    }
}
