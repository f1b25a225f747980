//! A member's part in bringing a joiner into a match that is under way.
//!
//! On the leader, joiners wait in a queue until the roster can list one as its learner, which is then
//! sent the history. When it has nearly caught up, every member begins to keep its log for it. The
//! leader then hands over the match as it stands, and the learner reads those logs itself.

use super::Handover;
use crate::common::ids::{Frame, PeerId, Seats};
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind};
use crate::format::wire::control::{ControlMessage, JoinProgress};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::lockstep::history::{History, HistoryFeed};
use crate::net::endpoint::LinkId;
use crate::net::link::{LinkCommand, LinkStatus};
use crate::session::mesh::roster::Roster;
use crate::session::stream::{HistorySender, SenderAction};
use crate::{EndReason, TickRate};

/// A learner has nearly caught up when it is no more than this and a round trip behind.
const NEAR: Micros = Micros::from_ms(250);
/// How long it may go without gaining.
const GAIN_TIMEOUT: Micros = Micros::from_ms(10_000);
/// A game that steps no frame for this long is loading a level or its snapshot.
const LOADING_AFTER: Micros = Micros::from_ms(250);

/// A player whose link is up, and who wants to enter the match.
#[derive(Clone, Copy)]
pub struct Joiner {
    pub member: Member,
    pub link: LinkId,
    pub ticket: Option<Claim>,
    pub takes_snapshots: bool,
    pub queued_at: Time,
}

/// What the coordinator has to know of the match, and of our link to the learner.
pub struct JoinContext {
    pub is_running: bool,
    /// The match is paused, or stalled until the learner is in. So no frame will come for it first.
    pub stands_still: bool,
    pub next_frame: Frame,
    pub rate: TickRate,
    pub link: LinkStatus,
    pub is_link_silent: bool,
    /// Our log has no room, for what the learner has yet to take of it.
    pub is_holding_us_back: bool,
    /// How long a learner may load in all, with the time that it then has to gain.
    pub join_timeout: Micros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinAction {
    Drop(EndReason),
    /// Keep our log for the learner, and vote for it.
    Welcome,
    HandOver,
}

enum Serving {
    History(HistorySender),
    Handover(Blob),
}

/// On the leader: the joiner that is catching up.
struct Learner {
    peer: PeerId,
    link: LinkId,
    serving: Serving,
    progress: Option<JoinProgress>,
    /// The frame of its first report, and that of its latest with when that last changed.
    first_next: Option<Frame>,
    stepped: (Option<Frame>, Time),
    loading_time: Micros,
    polled_at: Time,
    /// The fewest frames that it has been behind, how much of a blob it has, and when either last
    /// got better.
    least_lag: u32,
    transferred: u64,
    gained_at: Time,
}

impl Learner {
    /// Whether it is ready for the handover. Fails if it never will be.
    fn has_nearly_caught_up(
        &mut self,
        now: Time,
        context: &JoinContext,
    ) -> Result<bool, EndReason> {
        let lag = self.progress.map_or(u32::MAX, |it| context.next_frame.back(it.next.0).0);
        let next = self.progress.map(|it| it.next);
        self.first_next = self.first_next.or(next);
        let transferred = context.link.blob_acked;
        let is_fetching = std::mem::replace(&mut self.transferred, transferred) != transferred;
        if is_fetching || next != self.stepped.0 {
            self.stepped = (next, now);
        }
        if self.poll_loading(now, context.join_timeout - GAIN_TIMEOUT)
            || is_fetching
            || lag < self.least_lag
        {
            self.least_lag = lag;
            self.gained_at = now;
        }
        // A game loads on its first frame, and nobody could keep a log for it that long.
        let has_loaded =
            lag == 0 && context.stands_still || next.map(|next| next.back(1)) > self.first_next;
        let is_near = lag <= 1 + context.rate.whole_frames_in(NEAR + context.link.round_trip);
        let is_linked = self.progress.is_some_and(|it| it.is_linked);
        if now - self.gained_at < GAIN_TIMEOUT {
            Ok(is_near && has_loaded && is_linked)
        } else if context.is_link_silent {
            Err(EndReason::TimedOut)
        } else if is_near {
            Err(EndReason::JoinInterrupted)
        } else {
            Err(EndReason::TooSlow)
        }
    }

    /// Whether it stands still, and has allowance left for that. It may be loading, or waiting for a
    /// member that is.
    fn poll_loading(&mut self, now: Time, allowance: Micros) -> bool {
        let elapsed = now - std::mem::replace(&mut self.polled_at, now);
        let stands_still = now - self.stepped.1 >= LOADING_AFTER;
        if stands_still {
            self.loading_time += elapsed;
        }
        stands_still && self.loading_time <= allowance
    }
}

pub struct JoinCoordinator {
    queue: Vec<Joiner>,
    learner: Option<Learner>,
    /// When there was last a learner, or a joiner for seats that are held.
    last_joiner_at: Time,
}

impl JoinCoordinator {
    pub fn new() -> Self {
        Self { queue: Vec::new(), learner: None, last_joiner_at: Time::LONG_AGO }
    }

    pub fn queue(&self) -> &[Joiner] {
        &self.queue
    }

    pub fn queued_seats(&self) -> Seats {
        self.queue.iter().fold(Seats::NONE, |seats, joiner| seats | joiner.member.seats)
    }

    pub fn enqueue(&mut self, joiner: Joiner) {
        assert!(!self.queued_seats().overlaps(joiner.member.seats), "a seat has one joiner");
        self.queue.push(joiner);
    }

    /// Whether the match stands still for a joiner in the queue.
    pub fn has_awaited_joiner(&self, roster: &Roster) -> bool {
        self.queue.iter().any(|joiner| roster.is_awaited(joiner.member.id()))
    }

    /// The link to a joiner whose ticket says that it forwarded.
    pub fn queued_forwarder(&self) -> Option<LinkId> {
        let forwarder = self.queue.iter().find(|it| it.ticket.is_some_and(|claim| claim.forwards));
        forwarder.map(|joiner| joiner.link)
    }

    /// Another peer has listed this member, which may be a forwarder in our queue.
    pub fn take_queued(&mut self, member: &Member) -> Option<Joiner> {
        let index = self.queue.iter().position(|joiner| joiner.member == *member)?;
        Some(self.queue.remove(index))
    }

    /// Takes the first joiner out of the queue that there is an objection to.
    pub fn poll_dismissal(
        &mut self,
        objection: impl Fn(&Joiner) -> Option<EndReason>,
    ) -> Option<(LinkId, EndReason)> {
        let mut queue = self.queue.iter().enumerate();
        let (index, why) = queue.find_map(|(index, joiner)| Some((index, objection(joiner)?)))?;
        Some((self.queue.remove(index).link, why))
    }

    /// The roster has listed the joiner at this index of the queue as its learner.
    pub fn handle_listed(&mut self, now: Time, index: usize) {
        let Joiner { member, link, takes_snapshots, .. } = self.queue.remove(index);
        self.learner = Some(Learner {
            peer: member.id(),
            link,
            serving: Serving::History(HistorySender::new(
                now,
                link,
                takes_snapshots,
                HistoryFeed::Live,
            )),
            progress: None,
            first_next: None,
            stepped: (None, now),
            loading_time: Micros::ZERO,
            polled_at: now,
            least_lag: u32::MAX,
            transferred: 0,
            gained_at: now,
        });
    }

    /// A member has been fenced, or has got its vote.
    pub fn forget(&mut self, peer: PeerId) {
        self.learner.take_if(|learner| learner.peer == peer);
    }

    /// The learner that we serve, if we do.
    pub fn learner(&self) -> Option<(PeerId, LinkId)> {
        self.learner.as_ref().map(|learner| (learner.peer, learner.link))
    }

    /// What sends that learner the history, until the handover.
    pub fn history_sender(&mut self) -> Option<&mut HistorySender> {
        match &mut self.learner.as_mut()?.serving {
            Serving::History(sender) => Some(sender),
            Serving::Handover(_) => None,
        }
    }

    /// Takes a report or a request of the learner that we serve.
    pub fn handle_control(
        &mut self,
        message: &ControlMessage<'_>,
        history: &History,
    ) -> SenderAction {
        let learner = self.learner.as_mut().expect("only our learner's messages come here");
        match (*message, &mut learner.serving) {
            (ControlMessage::JoinProgress(progress), _) => {
                learner.progress = Some(progress);
                SenderAction::Nothing
            }
            (ControlMessage::Fetch(request), Serving::History(sender)) => {
                sender.handle_fetch(request, history)
            }
            (ControlMessage::Fetch(request), Serving::Handover(blob)) => {
                let request = request.filter(|it| it.kind == BlobKind::Handover);
                SenderAction::Command(LinkCommand::serve(request, Some(blob)))
            }
            _ => SenderAction::Dismiss(EndReason::ProtocolViolation),
        }
    }

    /// The wait for held seats begins anew, as when a joiner is here or another member comes to lead.
    pub fn restart_wait(&mut self, now: Time) {
        self.last_joiner_at = now;
    }

    /// Whether no joiner has come for held seats within `timeout`.
    pub fn has_waited(&self, now: Time, timeout: Micros) -> bool {
        now - self.last_joiner_at >= timeout
    }

    /// What is due for the roster's learner, to which we have a link.
    pub fn poll(
        &mut self,
        now: Time,
        roster: &Roster,
        context: &JoinContext,
    ) -> Option<JoinAction> {
        // Everyone is stalled for a joiner whose seats are held, so it goes first.
        let is_in_the_way = self.has_awaited_joiner(roster)
            && roster.learner().is_some_and(|it| !roster.is_held(it));
        if !context.is_running || is_in_the_way {
            return Some(JoinAction::Drop(EndReason::JoinInterrupted));
        } else if context.is_holding_us_back {
            return Some(JoinAction::Drop(EndReason::TooSlow));
        }
        // All have to be past the frames on which the seats' last holder could still matter.
        let is_due = match self.learner.as_mut().map(|it| it.has_nearly_caught_up(now, context)) {
            Some(Ok(is_near)) => is_near,
            Some(Err(why)) => return Some(JoinAction::Drop(why)),
            None => roster.leaders_welcome().is_some_and(|leaders| context.next_frame >= leaders),
        };
        if roster.our_vote().welcome.is_none() {
            (is_due && roster.is_stable()).then_some(JoinAction::Welcome)
        } else {
            (roster.all_welcome() && self.history_sender().is_some())
                .then_some(JoinAction::HandOver)
        }
    }

    /// We have welcomed the learner. From now on only its transfers count as gaining.
    pub fn handle_welcomed(&mut self, now: Time) {
        if let Some(learner) = &mut self.learner {
            learner.least_lag = 0;
            learner.loading_time = Micros::ZERO;
            learner.gained_at = now;
        }
    }

    /// Keeps a handover for the learner, and returns its id. The history's `tail` begins at `offset`.
    pub fn hand_over(&mut self, offset: u64, tail: &[u8], state: &[u8]) -> BlobId {
        let blob = Handover { offset, tail, state }.write();
        let id = blob.id();
        self.learner.as_mut().expect("the leader hands over to its learner").serving =
            Serving::Handover(blob);
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::rules::Rule;
    use crate::session::mesh::roster::tests::{in_a_match_with, member};

    /// The leader's first action for a learner, and the second in which it comes. The match runs at 60
    /// frames a second from frame 1000, and `next_at` gives the learner's frame by the tenth of a second.
    fn first_action(is_linked: bool, next_at: impl Fn(u32) -> u32) -> (JoinAction, u32) {
        let roster = in_a_match_with(2, &[Rule::LateJoin]).swap_remove(0);
        let mut joins = JoinCoordinator::new();
        joins.enqueue(Joiner {
            member: member(2),
            link: LinkId::default(),
            ticket: None,
            takes_snapshots: false,
            queued_at: Time(0),
        });
        joins.handle_listed(Time(0), 0);
        let poll = |tenth: u32| {
            let next = Frame(next_at(tenth).min(1000 + 6 * tenth));
            joins.learner.as_mut().unwrap().progress = Some(JoinProgress { next, is_linked });
            let context = JoinContext {
                is_running: true,
                stands_still: false,
                next_frame: Frame(1000 + 6 * tenth),
                rate: TickRate::hz(60),
                link: LinkStatus::default(),
                is_link_silent: false,
                is_holding_us_back: false,
                join_timeout: Micros::from_ms(30_000),
            };
            Some((joins.poll(Time(i64::from(tenth) * 100_000), &roster, &context)?, tenth / 10))
        };
        (0..1000).find_map(poll).unwrap()
    }

    #[test]
    fn a_learner_is_welcomed_once_it_is_near_and_linked_to_all() {
        assert_eq!(first_action(true, |tenth| 26 * tenth), (JoinAction::Welcome, 5));
        assert_eq!(
            first_action(false, |tenth| 26 * tenth),
            (JoinAction::Drop(EndReason::JoinInterrupted), 15)
        );
    }

    #[test]
    fn a_learner_that_does_not_gain_is_dropped_and_one_that_loads_gets_longer() {
        let too_slow = JoinAction::Drop(EndReason::TooSlow);
        assert_eq!(first_action(true, |tenth| 5 * tenth), (too_slow, 10));
        assert_eq!(first_action(true, |_| 0), (too_slow, 30));
    }

    #[test]
    fn a_learner_that_loads_its_snapshot_is_welcomed_only_once_it_has_made_up_for_that() {
        let next_at = |tenth: u32| 995 + tenth.min(1) + 7 * tenth.saturating_sub(40);
        assert_eq!(first_action(true, next_at), (JoinAction::Welcome, 26));
    }
}
