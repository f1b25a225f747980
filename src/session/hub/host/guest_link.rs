//! What a hub keeps about one guest, besides its input.

use super::pace::Pace;
use crate::api::event::Denial;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::{Micros, Time};
use crate::common::window::Window;
use crate::format::blob::{Blob, BlobId};
use crate::format::wire::control::Goodbye;
use crate::format::wire::handshake::PeerInfo;
use crate::format::wire::hub::{Feedback, GuestStatus};
use crate::format::wire::roster::Member;
use crate::lockstep::history::HistoryFeed;
use crate::lockstep::sequencer::InputQueue;
use crate::net::endpoint::LinkId;
use crate::net::endpoint::keys::token_of;
use crate::session::admission::PresenceCheck;
use crate::session::hub::members::Revision;
use crate::session::hub::message_credit::MessageCredit;
use crate::session::lobby::MessageCursor;
use crate::session::stream::HistorySender;

/// A change of the transit that is smaller or sooner than this is not worth a message.
const LEAST_TRANSIT_CHANGE: Micros = Micros(200);
const TRANSIT_INTERVAL: Micros = Micros::from_ms(200);
/// A late sample costs its player a frame of lag, and a late frame a stall. So a guest leaves only this much of
/// the jitter to the way up. On a steady line its margin covers the rest.
const TRANSIT_PERCENTILE: usize = 75;
/// The samples that a transit is worked out from, at least.
const LEAST_TRANSITS: usize = 16;
/// A backlog that lasts this long is not a few presses that came late. The guest is told of it for a while
/// longer, so that what it learns of its analog bits lasts until the backlog is gone.
const BACKLOG_AFTER: Micros = Micros::from_ms(100);
const BACKLOG_LINGER: Micros = Micros::from_ms(2000);

pub struct GuestLink {
    pub member: Member,
    /// The token whose ticket it came back with, or 0.
    pub former: u64,
    pub link: LinkId,
    pub takes_snapshots: bool,
    pub presence: PresenceCheck,
    pub connected_at: Time,
    /// With when it came.
    pub goodbye: Option<(Goodbye, Time)>,

    // The lobby.
    pub status: GuestStatus,
    /// The last match that it is or has been in, and so has to be done with before the next.
    pub match_number: u32,
    pub members_told: Revision,
    pub leader_told: Option<PeerId>,
    pub messages_sent: MessageCursor,
    pub credit: MessageCredit,
    pub credit_told: u64,

    // The match.
    /// Finds where its stream begins, and serves the blobs that it needs there.
    pub sender: HistorySender,
    /// How often it has been told where its stream begins, which is also the number of our log.
    pub streams: u32,
    /// It is not sent the history until the sender has found it a start.
    pub awaits_stream: bool,
    /// What it has yet to be told: when frame 0 closes, and the state for its repair.
    pub start: Option<Time>,
    pub repair_offer: Option<(Frame, BlobId)>,
    pub repair_state: Blob,
    /// The last frame that its game has named.
    pub last_frame: Option<Frame>,
    pub pace: Pace,
    /// When it last sent input or had enough, and how long before its frame the latest came.
    pub input_at: Time,
    pub slack: Micros,
    /// How much of the history it has acknowledged, and when that last grew or was all of it.
    pub acked: (u64, Time),
    pub feedback: FeedbackSender,
}

impl GuestLink {
    pub fn new(
        now: Time,
        member: Member,
        info: &PeerInfo,
        link: LinkId,
        match_number: u32,
    ) -> Self {
        Self {
            member,
            former: info.ticket.map_or(0, |claim| token_of(&claim.secret)),
            link,
            takes_snapshots: info.takes_snapshots,
            presence: PresenceCheck::new(),
            connected_at: now,
            goodbye: None,
            status: GuestStatus::default(),
            match_number,
            members_told: Revision::default(),
            leader_told: None,
            messages_sent: MessageCursor::default(),
            credit: MessageCredit::default(),
            credit_told: 0,
            sender: HistorySender::new(now, link, info.takes_snapshots, HistoryFeed::Live),
            streams: 0,
            awaits_stream: true,
            start: None,
            repair_offer: None,
            repair_state: Blob::default(),
            last_frame: None,
            pace: Pace::new(now),
            input_at: now,
            slack: Micros::ZERO,
            acked: (0, now),
            feedback: FeedbackSender::new(),
        }
    }

    /// A match starts, and its frame 0 closes at `first_tick`.
    pub fn handle_start(&mut self, match_number: u32, first_tick: Time) {
        self.match_number = match_number;
        self.start = Some(first_tick);
        self.last_frame = None;
        self.pace = Pace::new(first_tick);
        self.input_at = first_tick;
        self.feedback = FeedbackSender::new();
    }

    pub fn is_in_lobby(&self) -> bool {
        !self.awaits_stream && self.status.done_with >= self.match_number
    }

    /// The tokens whose tickets are good for its seats.
    pub fn tickets(&self) -> Tickets {
        Tickets {
            token: self.member.token,
            former: self.former,
            is_former_void: self.status.has_fetched_ticket,
        }
    }
}

/// Which tickets are good for a guest's seats.
#[derive(Clone, Copy)]
pub struct Tickets {
    token: u64,
    /// The token whose ticket it came back with, or 0.
    pub former: u64,
    is_former_void: bool,
}

impl Tickets {
    pub fn check(self, token: u64) -> Result<(), Denial> {
        match token {
            _ if token == self.token || token == self.former && !self.is_former_void => Ok(()),
            _ if self.former != 0 => Err(Denial::SupersededTicket),
            _ => Err(Denial::StaleTicket),
        }
    }
}

/// Tells a guest what we see of its log, when that has changed.
pub struct FeedbackSender {
    transits: Window,
    told: Feedback,
    transit_told_at: Time,
    /// When there was last no backlog, and when there last was one that had lasted.
    clear_at: Time,
    backlogged_at: Time,
}

impl FeedbackSender {
    fn new() -> Self {
        Self {
            transits: Window::new(),
            told: Feedback::default(),
            transit_told_at: Time::LONG_AGO,
            clear_at: Time::NEVER,
            backlogged_at: Time::LONG_AGO,
        }
    }

    /// A sample has taken this long to come.
    pub fn add_transit(&mut self, transit: Micros) {
        self.transits.push(transit);
    }

    /// `closed` is the last frame that has been.
    pub fn poll(&mut self, now: Time, queue: &InputQueue, closed: Frame) -> Option<Feedback> {
        if !queue.is_backlogged(closed) {
            self.clear_at = now;
        } else if now - self.clear_at >= BACKLOG_AFTER {
            self.backlogged_at = now;
        }
        let mut feedback = Feedback {
            match_number: queue.match_number(),
            commands_played: queue.commands_played(),
            is_backlogged: now - self.backlogged_at < BACKLOG_LINGER,
            ..self.told
        };
        if now - self.transit_told_at >= TRANSIT_INTERVAL && self.transits.len() >= LEAST_TRANSITS {
            let transit = self.transits.percentile(TRANSIT_PERCENTILE);
            self.transit_told_at = now;
            if feedback
                .input_transit
                .is_none_or(|told| (transit - told).abs() >= LEAST_TRANSIT_CHANGE)
            {
                feedback.input_transit = Some(transit);
            }
        }
        (std::mem::replace(&mut self.told, feedback) != feedback).then_some(feedback)
    }
}
