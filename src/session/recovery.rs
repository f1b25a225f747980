//! What a player does for a match beyond playing it: letting others in, catching up itself, and
//! repairing a desync. All of it is idle unless the match's rules have it.

use super::catch_up::CatchUp;
use super::gameplay::Gameplay;
use super::party::Party;
use super::reel::Reel;
use super::repair::{Outcome, Repair};
use super::usher::{Usher, Visitor};
use super::{Base, Step};
use crate::api::config::Config;
use crate::api::event::{EndReason, Ending, Event};
use crate::api::rules::Rule;
use crate::common::ids::{Frame, PeerId, Seats};
use crate::common::units::Time;
use crate::format::blob::{Blob, BlobKind};
use crate::format::wire::Malformed;
use crate::format::wire::control::Control;
use crate::format::wire::record::Order;
use crate::net::endpoint::{Endpoint, LinkId};
use crate::net::link::Delivery;
use crate::session::mesh::logs::MatchEvent;
use crate::session::mesh::roster::{Change, Roster};

/// Each part is there only during a match that needs it.
pub struct Recovery {
    usher: Option<Box<Usher>>,
    repair: Option<Box<Repair>>,
    /// From the view that lists us as an entrant until our first frame from the logs.
    catch_up: Option<Box<CatchUp>>,
}

impl Recovery {
    pub fn new() -> Self {
        Self { usher: None, repair: None, catch_up: None }
    }

    /// Whether `review` has anything to look after.
    pub fn is_on_duty(&self) -> bool {
        self.usher.is_some() || self.repair.is_some()
    }

    /// What our game steps while it catches up.
    pub fn reel(&self) -> Option<&Reel> {
        self.catch_up.as_ref().map(|catch_up| &catch_up.reel)
    }

    pub fn reel_mut(&mut self) -> Option<&mut Reel> {
        self.catch_up.as_mut().map(|catch_up| &mut catch_up.reel)
    }

    pub fn match_progress(&self, base: &Base) -> Option<u64> {
        self.catch_up.as_ref().map(|catch_up| catch_up.match_progress(base))
    }

    /// `None` once the next frame is one of the logs'.
    pub fn step_history(
        &mut self,
        now: Time,
        game: &Gameplay,
        base: &mut Base,
    ) -> Result<Option<Step>, Ending> {
        let step = self.catch_up.as_mut().map_or(Ok(None), |it| it.step(now, game, base))?;
        self.catch_up.take_if(|_| step.is_none());
        Ok(step)
    }

    /// The seats of the joiners that wait for their turn.
    pub fn promised(&self) -> Seats {
        self.usher.as_ref().map_or(Seats::NONE, |usher| usher.promised())
    }

    pub fn receive(&mut self, now: Time, visitor: Visitor, endpoint: &mut Endpoint) {
        self.usher
            .as_mut()
            .expect("only such rules admit a joiner")
            .receive(now, visitor, endpoint);
    }

    /// Whether this is the entrant that reads our history.
    pub fn serves(&self, peer: PeerId) -> bool {
        self.usher.as_ref().is_some_and(|usher| usher.serves(peer))
    }

    /// Whether a repair needs our game's state after this frame.
    pub fn owes_state(&self, frame: Frame) -> bool {
        self.repair.as_ref().is_some_and(|repair| repair.wants_state(frame))
    }

    /// Whether a repair waits for our game to show that it gives snapshots.
    pub fn wants_any_state(&self) -> bool {
        self.repair.as_ref().is_some_and(|repair| repair.wants_any_state())
    }

    /// A donor's game has given no state. True if that is news.
    pub fn handle_missed(&mut self, donor: PeerId) -> bool {
        self.repair.as_mut().is_some_and(|repair| repair.handle_missed(donor))
    }

    pub fn handle_state(&mut self, state: &Blob) {
        self.repair.iter_mut().for_each(|repair| repair.handle_state(state));
    }

    pub fn handle_delivery(
        &mut self,
        peer: PeerId,
        delivery: &Delivery<'_>,
    ) -> Result<(), Malformed> {
        let catch_up = self.catch_up.as_mut().filter(|it| it.leader() == peer);
        catch_up.map_or(Ok(()), |catch_up| catch_up.handle_delivery(delivery))
    }

    /// False if the message is about something else.
    pub fn handle_control(
        &mut self,
        (peer, link): (PeerId, LinkId),
        message: &Control<'_>,
        party: &mut Party,
        base: &mut Base,
    ) -> Result<bool, Malformed> {
        let catch_up = self.catch_up.as_mut().filter(|it| it.leader() == peer);
        let usher = self.usher.as_mut().filter(|it| it.serves(peer));
        match (*message, catch_up, usher, &mut self.repair) {
            (Control::Watch(_) | Control::Handover(_), Some(catch_up), ..) => {
                catch_up.handle_control(message)?
            }
            (Control::Progress(_) | Control::Fetch(_), _, Some(usher), _) => {
                if let Err(why) = usher.handle_control(message, base) {
                    party.roster_mut().fence(peer, why);
                }
            }
            (Control::NoSnapshot, ..) => {
                let is_news = self.handle_missed(peer);
                base.events.push_any(is_news.then_some(Event::SnapshotMissed(peer.into())));
            }
            // The match may have closed meanwhile.
            (Control::RepairState(frame, label), .., repair) => {
                repair.iter_mut().for_each(|it| it.handle_offer(peer, frame, label))
            }
            (Control::Fetch(request), .., Some(repair))
                if request.is_none_or(|it| it.ware == BlobKind::Snapshot) =>
            {
                let transfer = repair
                    .handle_fetch(peer, request)
                    .and_then(|(number, it)| Some((number, it.share()?)));
                base.endpoint.link_mut(link).bulk_mut().send_blob(transfer);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn handle_news(&mut self, now: Time, news: MatchEvent, roster: &Roster, config: &Config) {
        match (news, &mut self.repair) {
            (MatchEvent::Desync(desync), Some(repair)) => repair.handle_desync(now, desync.peers),
            (MatchEvent::Repair { donor, peers, frame }, Some(repair)) => {
                repair.begin(now, (donor, peers, frame), roster, config.max_data_size)
            }
            _ => {}
        }
    }

    pub fn handle_change(&mut self, now: Time, change: Change, party: &Party, base: &mut Base) {
        let view = party.roster().view();
        match (change, &mut self.usher) {
            (Change::Started(_) | Change::BecameLearner(_), _) => {
                self.usher = view.rules.admit_joiners().then(|| Box::new(Usher::new()));
                self.repair = view.rules.has(Rule::Repair).then(|| Box::new(Repair::new()));
                let source =
                    party.contacts().link(view.leader).filter(|_| party.roster().is_learner());
                self.catch_up =
                    source.map(|link| Box::new(CatchUp::new(view.leader, link, &base.config)));
            }
            (Change::Closed, _) => self.close(now, &mut base.endpoint),
            (Change::Fenced(peer, _) | Change::Promoted(peer), Some(usher)) => usher.forget(peer),
            (Change::Led(_), Some(usher)) => usher.renew_patience(now),
            _ => {}
        }
    }

    /// The match or the session is over. The game may still read the last frame of the history.
    pub fn close(&mut self, now: Time, endpoint: &mut Endpoint) {
        self.usher.take().into_iter().for_each(|usher| usher.close(now, endpoint));
        self.repair = None;
    }

    pub fn run_timers(&mut self, now: Time, party: &Party, base: &mut Base) {
        self.catch_up.iter_mut().for_each(|catch_up| catch_up.report(now, party, base));
    }

    /// Takes the steps that are due. True if there is anything new to conclude.
    pub fn review(
        &mut self,
        now: Time,
        party: &mut Party,
        game: &mut Gameplay,
        base: &mut Base,
    ) -> bool {
        if let Some(repair) = self.repair.as_mut().filter(|_| game.is_running()) {
            if !game.is_joining()
                && let Some(patients) = repair.poll_order(now, party.roster())
            {
                game.order(Order::Repair(patients));
            }
            match repair.review(now, party.contacts(), &mut base.endpoint) {
                Some(Outcome::Cured(frame, cure)) => {
                    let timeline = game.play().timeline();
                    assert_eq!(
                        timeline.stepped(),
                        Some(frame),
                        "a patient waits at the repair's frame"
                    );
                    base.load_state(now, timeline, cure);
                }
                Some(Outcome::TooLarge) => {
                    let peer = party.roster().me();
                    party.roster_mut().give_up(Ending { reason: EndReason::DataTooLarge, peer });
                    return true;
                }
                None => {}
            }
            game.await_state(now, repair.is_waiting());
        }
        let Some(usher) = &mut self.usher else { return false };
        if !party.roster().is_learner() {
            return usher.review(now, party, game, base);
        }
        match self.catch_up.as_mut().map(|catch_up| catch_up.review(now, party, game, base)) {
            Some(Err(ending)) => party.roster_mut().give_up(ending),
            None if party.roster().our_vote().welcome.is_none()
                && game.has_caught_up(&base.endpoint) =>
            {
                game.measure(now, party.contacts().links(&base.endpoint));
                party.roster_mut().welcome(game.play().next());
            }
            _ => {}
        }
        party.roster().has_changes() || game.play().has_news()
    }

    /// After the members have been told what is new.
    pub fn serve(&mut self, now: Time, party: &mut Party, base: &mut Base) {
        self.usher.iter_mut().for_each(|usher| usher.serve(now, party, base));
    }
}
