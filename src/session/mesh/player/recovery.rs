//! Wires up joins, catching up and repairs.

use super::{Player, links_by_peer};
use crate::api::event::Ending;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobKind};
use crate::format::wire::Malformed;
use crate::format::wire::control::ControlMessage;
use crate::format::wire::record::FrameOrder;
use crate::net::endpoint::LinkId;
use crate::net::endpoint::keys::token_of;
use crate::net::link::OutgoingStream;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::mesh::recovery::{JoinAction, JoinContext, Joiner, RepairAction};
use crate::session::mesh::roster::Roster;
use crate::session::stream::{HistoryReceiver, silence_timeout};
use crate::{Denial, EndReason, Event, Step};

impl Player {
    /// The match or the session is over. The game may still read the last frame of the history.
    pub(super) fn stop_recovery(&mut self, now: Time) {
        self.repair = None;
        let Some(joins) = self.joins.take() else { return };
        for joiner in joins.queue() {
            self.common.dismiss(now, joiner.link, EndReason::JoinInterrupted);
        }
        if let Some((_, link)) = joins.learner() {
            self.common.endpoint.link_mut(link).stop_feed();
        }
    }

    /// False if the message is about something else.
    pub(super) fn handle_recovery_control(
        &mut self,
        now: Time,
        peer: PeerId,
        link: LinkId,
        message: &ControlMessage<'_>,
    ) -> Result<bool, Malformed> {
        let is_our_learner = self.serves_as_learner(peer);
        let catch_up = self.catch_up.as_mut().filter(|it| it.receiver().peer() == peer);
        match (*message, catch_up, &mut self.joins, &mut self.repair) {
            (ControlMessage::Watch(_), Some(catch_up), ..) => {
                catch_up.receiver_mut().handle_control(message)?
            }
            (ControlMessage::Handover(id), Some(catch_up), ..) => catch_up.handle_offer(id)?,
            (ControlMessage::JoinProgress(_) | ControlMessage::Fetch(_), _, Some(joins), _)
                if is_our_learner =>
            {
                let history = self.common.output.history().expect("joins come with a history");
                let action = joins.handle_control(message, history);
                if let Err(why) = self.common.act_for_history_reader(now, link, action) {
                    self.roster.fence(peer, why);
                }
            }
            (ControlMessage::Follow(_), ..)
                if self.common.endpoint.link(link).feed() == OutgoingStream::Inputs =>
            {
                return Err(Malformed);
            }
            (ControlMessage::Follow(offset), ..) => {
                let match_number = self.runner.handle_follow(peer, offset)?;
                self.common.endpoint.link_mut(link).open_log(
                    match_number,
                    offset,
                    self.runner.logs().log().capacity(),
                );
                self.send_commands_ahead();
            }
            (ControlMessage::NoSnapshot, .., Some(repair)) => {
                if repair.handle_missed(peer) {
                    self.common.output.notify(Event::SnapshotMissed(peer.into()));
                }
            }
            (ControlMessage::RepairState(frame, id), .., Some(repair)) => {
                repair.handle_offer(peer, frame, id)
            }
            // The match may have closed meanwhile.
            (ControlMessage::NoSnapshot | ControlMessage::RepairState(..), .., None) => {}
            (ControlMessage::Fetch(request), .., Some(repair))
                if request.is_none_or(|it| it.kind == BlobKind::Snapshot) =>
            {
                self.common
                    .endpoint
                    .link_mut(link)
                    .execute(now, repair.handle_fetch(peer, request));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether this is the learner that reads our history.
    pub(super) fn serves_as_learner(&self, peer: PeerId) -> bool {
        self.joins
            .as_ref()
            .and_then(|joins| joins.learner())
            .is_some_and(|(learner, _)| learner == peer)
    }

    /// It takes the place of any that waits for the same seats.
    pub(super) fn enqueue_joiner(&mut self, now: Time, joiner: Joiner) {
        if let Some(claim) = &joiner.ticket {
            self.roster.expect_rejoin(joiner.member.id(), claim);
            if self.roster.is_forwarder_ticket(claim) {
                self.handle_forwarder_back(now, joiner.link);
            }
        }
        let joins = self.joins.as_mut().expect("only such rules admit a joiner");
        let is_replaced = |old: &Joiner| old.member.seats.overlaps(joiner.member.seats);
        while let Some((link, why)) =
            joins.poll_dismissal(|old| is_replaced(old).then_some(EndReason::JoinInterrupted))
        {
            self.common.dismiss(now, link, why);
        }
        if self.roster.is_awaited(joiner.member.id()) {
            joins.restart_wait(now);
        }
        joins.enqueue(joiner);
    }

    /// True if the roster or the match has been told anything new.
    pub(super) fn review_joins(&mut self, now: Time) -> bool {
        if self.joins.is_none() {
            return false;
        } else if self.roster.is_learner() {
            self.review_own_join(now);
            return self.roster.has_changes() || self.runner.logs().has_events();
        }
        let summary = |roster: &Roster| (roster.view().epoch, *roster.our_vote());
        let before = summary(&self.roster);
        self.review_join_queue(now);
        self.review_learner(now);
        self.roster.has_changes() || summary(&self.roster) != before
    }

    fn review_join_queue(&mut self, now: Time) {
        let leads = self.roster.leader_without(self.silent_members(now)) == self.roster.me();
        let Some(joins) = &mut self.joins else { return };
        // A forwarder may never reach every member, so it has only the one wait to do that.
        let is_anyone_coming =
            joins.has_awaited_joiner(&self.roster) && !self.roster.awaits_forwarder();
        if self.roster.view().learner().is_some() || is_anyone_coming {
            joins.restart_wait(now);
        }
        let return_timeout = Micros::limit(self.common.config.return_timeout());
        // Every member keeps a link to a forwarder, whoever is to list it. The cut may first have to
        // wait for a guest that has crashed too.
        let may_wait = |joiner: &Joiner| {
            if joiner.ticket.is_some_and(|claim| self.roster.is_forwarder_ticket(&claim)) {
                (now - joiner.queued_at) / 2 < return_timeout
            } else {
                leads
            }
        };
        let timeout = silence_timeout(&self.common.config);
        while let Some((link, why)) = joins.poll_dismissal(|joiner| {
            let token = joiner.ticket.map(|claim| token_of(&claim.secret));
            let is_silent = now - self.common.endpoint.link(joiner.link).last_heard() >= timeout;
            match joiner
                .ticket
                .zip(token)
                .map(|(claim, token)| (self.roster.check_ticket(&claim, token), token))
            {
                Some((Err(Denial::Kicked), _)) => Some(EndReason::Kicked),
                Some((Ok(_), token)) if self.bans.bars_ticket(token) => Some(EndReason::Kicked),
                Some((Err(_), _)) => Some(EndReason::JoinInterrupted),
                _ => (is_silent || !self.runner.is_running() || !may_wait(joiner))
                    .then_some(EndReason::JoinInterrupted),
            }
        }) {
            self.common.dismiss(now, link, why);
        }
        self.roster.declare_reaches_forwarder(joins.queued_forwarder().is_some());
        for index in 0..joins.queue().len() {
            let Joiner { member, link, ticket, .. } = joins.queue()[index];
            if self.roster.list_learner(
                now,
                member,
                ticket.map_or(0, |claim| token_of(&claim.secret)),
            ) {
                self.members.expect(member.id(), link);
                joins.handle_listed(now, index);
                return self.tell_listed(now, link, ticket);
            }
        }
    }

    fn review_learner(&mut self, now: Time) {
        let acked = self.acked().log;
        let Some(joins) = &mut self.joins else { return };
        let learner = self.roster.view().learner().map(|entry| entry.member);
        let Some(learner) = learner.filter(|it| self.roster.learner() == Some(it.id())) else {
            if joins.has_waited(now, Micros::limit(self.common.config.return_timeout())) {
                self.roster.release(now);
            }
            return;
        };
        let Some(id) = self.members.link(learner.id()) else { return };
        let link = self.common.endpoint.link(id);
        let is_slowest = link.feed() == OutgoingStream::Inputs && link.feed_acked() == acked;
        let context = JoinContext {
            is_running: self.runner.is_running(),
            stands_still: self.runner.is_halted() || self.roster.is_held(learner.id()),
            next_frame: self.runner.logs().next(),
            rate: self.runner.rate(),
            link: link.status(),
            is_link_silent: self.common.endpoint.is_silent(now, id),
            is_holding_us_back: self.runner.is_held_back_by_learner(is_slowest),
            join_timeout: Micros::limit(self.common.config.join_timeout),
        };
        match joins.poll(now, &self.roster, &context) {
            Some(JoinAction::Drop(why)) => self.roster.fence(learner.id(), why),
            Some(JoinAction::Welcome)
                if self.runner.admit(now, learner, link.round_trip(), acked) =>
            {
                self.roster.welcome(context.next_frame);
                joins.handle_welcomed(now);
            }
            Some(JoinAction::HandOver) if !context.link.is_full => {
                // The link's stream is needed for commands from here on, so the history's end goes along.
                let offset = context.link.feed_acked;
                if let Some(state) = self.runner.hand_over()
                    && let Some(history) =
                        self.common.output.history_mut().filter(|it| it.keeps(offset))
                {
                    let handover = joins.hand_over(offset, &history.tail(offset), &state);
                    let link = self.common.endpoint.link_mut(id);
                    link.queue_control(now, &ControlMessage::Handover(handover));
                    link.stop_feed();
                }
            }
            Some(JoinAction::Welcome | JoinAction::HandOver) | None => {}
        }
    }

    /// Sends our learner what is new in the history. It has to know the view first.
    pub(super) fn serve_learner(&mut self, now: Time) {
        if let Some(joins) = &mut self.joins
            && let Some((peer, link)) = joins.learner()
            && let Some(sender) = joins
                .history_sender()
                .filter(|it| it.has_started() || self.roster.has_sent_view(peer))
            && let Some(history) = self.common.output.history_mut()
        {
            history.flush();
            let action = sender.poll(now, history, &self.common.endpoint.link(link).status());
            if let Err(why) = self.common.act_for_history_reader(now, link, action) {
                self.roster.fence(peer, why);
                self.common.timers.wake(now);
            }
        }
    }

    /// What receives this peer's history, if we catch up from it.
    pub(super) fn history_receiver(&mut self, peer: PeerId) -> Option<&mut HistoryReceiver> {
        Some(self.catch_up.as_mut()?.receiver_mut()).filter(|receiver| receiver.peer() == peer)
    }

    /// While we are the learner.
    fn review_own_join(&mut self, now: Time) {
        // The view does not list their peers.
        while let Some(link) = self.rejoin_links.pop() {
            self.common.endpoint.retire(now, link);
        }
        if self.catch_up.is_some() {
            if let Err(ending) = self.review_catch_up(now) {
                self.roster.give_up(ending);
            }
        } else if self.roster.our_vote().welcome.is_none()
            && self.runner.has_caught_up(self.acked().log)
        {
            self.measure_links(now);
            self.roster.welcome(self.runner.logs().next());
        }
    }

    /// Takes in what has come, and asks for what is missing. Fails if the join cannot succeed.
    fn review_catch_up(&mut self, now: Time) -> Result<(), Ending> {
        let Some(catch_up) = &mut self.catch_up else { return Ok(()) };
        self.common.feed(now, &mut catch_up.playback);
        // Before the opening there is no frame that the game could still be reading, so the history
        // is read without its steps: up to the data that is needed, and again once that may be here.
        let mut handover = None;
        for has_fetched in [false, true] {
            if !catch_up.has_opened() {
                let event = self.common.advance(now, &mut catch_up.playback.player);
                catch_up.step_result(event, Frame::NEVER)?;
            }
            if !has_fetched {
                let wanted = catch_up.wanted_handover();
                let fetched = self.common.fetch(now, &mut catch_up.playback, wanted);
                handover =
                    fetched.map_err(|it| Ending { peer: it.peer.or(self.roster.me()), ..it })?;
            }
        }
        let violation = catch_up.receiver().violation();
        handover
            .map_or(Ok(()), |blob| self.take_over(now, blob.bytes()).map_err(|Malformed| violation))
    }

    /// Goes on from the leader's handover, and asks each member for the rest of its log.
    fn take_over(&mut self, now: Time, handover: &[u8]) -> Result<(), Malformed> {
        let catch_up = self.catch_up.as_mut().expect("a handover ends a catch-up");
        let (opening, state) = catch_up.handle_handover(handover)?;
        let view = self.roster.view();
        self.runner.take_over(now, opening, state, view)?;
        // A member that has gone meanwhile has no link, and its going ends the join.
        for (peer, link) in
            self.members.live().filter(|(peer, _)| view.members().any(|it| it.id() == *peer))
        {
            let link = self.common.endpoint.link_mut(link);
            let received = self.runner.follow(now, peer, link.round_trip())?;
            link.open_log(view.match_number, 0, self.runner.logs().log().capacity());
            link.acknowledge_log(received);
            self.peer_updates.ask_for_log(peer, received);
        }
        Ok(())
    }

    /// Tells the leader how far we have caught up.
    pub(super) fn report_catch_up(&mut self, now: Time) {
        let is_linked =
            self.catch_up.is_some() && self.roster.is_stable() && self.are_links_measured(now);
        if let Some(catch_up) = &mut self.catch_up
            && let Some(link) = self.members.link(catch_up.receiver().peer())
            && !self.common.endpoint.link(link).status().is_full
            && let Some(progress) = catch_up.poll_progress(is_linked)
        {
            self.common
                .endpoint
                .link_mut(link)
                .queue_control(now, &ControlMessage::JoinProgress(progress));
        }
    }

    /// A step while catching up. `None` once the next frame is one of the logs'.
    pub(super) fn step_history(&mut self, now: Time) -> Option<Step> {
        let step = self.catch_up.as_mut().map_or(Ok(None), |catch_up| {
            let event = self.common.advance(now, &mut catch_up.playback.player);
            catch_up.step_result(event, self.runner.logs().next())
        });
        match step {
            Ok(Some(step)) => {
                self.runner.idle(now, false);
                Some(step)
            }
            Ok(None) => {
                self.catch_up = None;
                self.phase = PlayerPhase::Playing;
                None
            }
            Err(ending) => {
                self.end(now, ending, None);
                Some(Step::Ended)
            }
        }
    }

    /// Whether a repair wants our game's state after this frame.
    pub fn wants_repair_state(&self, frame: Frame) -> bool {
        self.repair.as_ref().is_some_and(|repair| repair.wants_state(frame))
    }

    /// Whether others wait for our game's state after the frame that it has just stepped.
    pub(super) fn owes_repair_state(&self) -> bool {
        self.repair
            .as_ref()
            .is_some_and(|repair| repair.owes_state(self.runner.logs().next().previous()))
    }

    pub fn handle_snapshot(&mut self, snapshot: &Blob) {
        if let Some(repair) = &mut self.repair {
            repair.handle_state(snapshot);
        }
    }

    /// Our game steps on, so if it has not given the state that a repair needs, it never will.
    pub(super) fn give_up_on_repair_state(&mut self, now: Time) {
        if self.owes_repair_state()
            && let Some(repair) = &mut self.repair
        {
            let me = self.runner.logs().me();
            repair.handle_missed(me);
            repair.handle_state(&Blob::default());
            self.peer_updates.announce_missed_snapshot();
            self.common.output.notify(Event::SnapshotMissed(me.into()));
            self.common.timers.wake(now);
        }
    }

    /// True if the roster has been told anything new.
    pub(super) fn review_repair(&mut self, now: Time) -> bool {
        let Some(repair) = self.repair.as_mut().filter(|_| self.runner.is_running()) else {
            return false;
        };
        if self.runner.is_seated()
            && let Some(targets) = repair.poll_order(now, &self.roster)
        {
            self.runner.order(FrameOrder::Repair(targets));
        }
        loop {
            let action = repair.poll(now, links_by_peer(&self.members, &self.common.endpoint));
            match action {
                Some(RepairAction::Command(peer, command)) => {
                    let link = self.members.link(peer).expect("a repair deals with live members");
                    self.common.endpoint.link_mut(link).execute(now, command);
                }
                Some(RepairAction::Load(frame, state)) => {
                    let timeline = self.runner.logs().timeline();
                    assert_eq!(
                        timeline.stepped(),
                        Some(frame),
                        "a target waits at the repair's frame"
                    );
                    self.common.output.load_state(now, timeline, state);
                }
                Some(RepairAction::TooLarge) => {
                    self.roster.give_up(Ending {
                        reason: EndReason::DataTooLarge,
                        peer: self.roster.me(),
                    });
                    return true;
                }
                None => {
                    self.runner.set_awaits_repair(now, repair.awaited_source().is_some());
                    return false;
                }
            }
        }
    }
}
