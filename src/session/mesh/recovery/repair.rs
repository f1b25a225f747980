//! Repairs a desync. One peer, the source, orders a repair in its log. After that order's frame it
//! asks its game for the state, and the targets wait there until they have fetched it.

use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind};
use crate::format::wire::control::{BlobRequest, ControlMessage};
use crate::net::link::{LinkCommand, LinkStatus};
use crate::session::fetcher::{FetchError, FetchStep, Fetcher};
use crate::session::mesh::roster::Roster;
/// A game that desyncs again at once would otherwise do nothing but wait for repairs.
const MIN_INTERVAL: Micros = Micros::from_ms(5000);
/// If a repair is this overdue, those that differed have gone, or the members disagree on the source
/// because a joiner has seen other checksums. An order with no targets has all compare afresh.
const OVERDUE: Micros = Micros::from_ms(3000);
/// A target plays on as it is, after this long with nothing from its source.
const FETCH_TIMEOUT: Micros = Micros::from_ms(10_000);

/// On the source: the state after `frame`.
struct OutgoingState {
    frame: Frame,
    /// `None` until our game has given it. It is empty if the game did not.
    state: Option<Blob>,
    /// The targets that have yet to be offered it, and those that have yet to be done with it.
    unoffered: Peers,
    unserved: Peers,
}

/// On a target: the state that we wait for.
struct IncomingState {
    source: PeerId,
    frame: Frame,
    /// If not, the source is only told that we are done.
    is_needed: bool,
    fetcher: Fetcher,
    /// How many bytes have come, and since when.
    received: (u64, Time),
}

#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
pub enum RepairAction {
    Command(PeerId, LinkCommand),
    /// Our game is to go on from this state, which follows this frame.
    Load(Frame, Blob),
    /// The state is more than we accept, so we can never be repaired.
    TooLarge,
}

pub struct Repair {
    /// The peers whose checksums differ, until a repair is ordered, and when that may be.
    desynced: Peers,
    due_at: Time,
    outgoing: Option<OutgoingState>,
    /// Each source's latest offer. It may come before we have stepped to its frame.
    offers: Table<PeerId, (Frame, BlobId)>,
    incoming: Option<IncomingState>,
    /// The sources that have yet to be told that we are done with their state.
    done_with: Peers,
    /// A source whose game gave no state. Nobody orders a repair for as long as it would be the source.
    failed_source: Option<PeerId>,
    /// Whether that is us, and we ask our game until it shows that it can give one.
    is_asking: bool,
}

impl Repair {
    pub fn new() -> Self {
        Self {
            desynced: Peers::NONE,
            due_at: Time::LONG_AGO,
            outgoing: None,
            offers: Table::new(),
            incoming: None,
            done_with: Peers::NONE,
            failed_source: None,
            is_asking: false,
        }
    }

    /// The peer whose state our game waits for.
    pub fn awaited_source(&self) -> Option<PeerId> {
        self.incoming.as_ref().map(|incoming| incoming.source)
    }

    pub fn handle_desync(&mut self, now: Time, desynced: Peers) {
        self.desynced = desynced;
        self.due_at = self.due_at.max(now);
    }

    /// The targets, if it is for us to order a repair now. The leader is the source, unless it is the
    /// one that a majority differs from.
    pub fn poll_order(&mut self, now: Time, roster: &Roster) -> Option<Peers> {
        let me = roster.me().filter(|_| !self.desynced.is_empty() && now >= self.due_at)?;
        let members = roster.voters() | Peers::one(me);
        let leader = roster.leader_without(Peers::NONE)?;
        let minority = self.minority_of(members);
        let majority = members.without(minority);
        let source = majority.lowest().filter(|_| !majority.contains(leader)).unwrap_or(leader);
        if self.failed_source == Some(source) {
            self.is_asking = source == me;
            return None;
        }
        let targets = if source == me { minority & roster.voters() } else { Peers::NONE };
        if targets.is_empty() && now - self.due_at < OVERDUE {
            return None;
        }
        self.desynced = Peers::NONE;
        Some(targets)
    }

    /// After a tie that is everyone: a joiner whose checksum did not count is no majority.
    fn minority_of(&self, members: Peers) -> Peers {
        let is_tie = 2 * (members & self.desynced).len() > members.len();
        if is_tie { members } else { self.desynced }
    }

    /// Whether the checksums that we have seen ourselves say that our state must be replaced.
    fn needs_state(&self, me: PeerId, roster: &Roster) -> bool {
        let leads_a_duel = roster.is_duel() && roster.leader_without(Peers::NONE) == Some(me);
        self.minority_of(roster.voters() | Peers::one(me)).contains(me) && !leads_a_duel
    }

    /// The frame of the order from `source` has been stepped.
    pub fn begin(
        &mut self,
        now: Time,
        source: PeerId,
        targets: Peers,
        frame: Frame,
        roster: &Roster,
        max_size: usize,
    ) {
        let me = roster.me().expect("only a member steps a match");
        if source == me {
            self.outgoing =
                Some(OutgoingState { frame, state: None, unoffered: targets, unserved: targets });
        } else if targets.contains(me) {
            let is_needed = self.needs_state(me, roster);
            let fetcher = Fetcher::new(max_size);
            self.incoming =
                Some(IncomingState { source, frame, is_needed, fetcher, received: (0, now) });
        }
        self.desynced = Peers::NONE;
        if !targets.is_empty() {
            self.due_at = now + MIN_INTERVAL;
            self.failed_source = None;
            self.is_asking = false;
        }
    }

    /// Whether the targets wait for our game's state after this frame.
    pub fn owes_state(&self, frame: Frame) -> bool {
        self.outgoing.as_ref().is_some_and(|it| it.frame == frame && it.state.is_none())
    }

    /// Whether to ask our game for that state. After a missed snapshot, any frame's is
    /// asked for, to learn whether the game gives them again.
    pub fn wants_state(&self, frame: Frame) -> bool {
        self.owes_state(frame) || self.is_asking
    }

    /// A source's game has given no state. True if that was not known.
    pub fn handle_missed(&mut self, source: PeerId) -> bool {
        self.failed_source.replace(source) != Some(source)
    }

    /// Our game has given its state or, with an empty one, is about to step on without.
    pub fn handle_state(&mut self, state: &Blob) {
        if !state.bytes().is_empty() && std::mem::take(&mut self.is_asking) {
            self.failed_source = None;
        }
        if let Some(outgoing) = &mut self.outgoing {
            outgoing.state.get_or_insert_with(|| state.clone());
        }
    }

    pub fn handle_offer(&mut self, source: PeerId, frame: Frame, id: BlobId) {
        self.offers.insert(source, (frame, id));
    }

    /// A target asks for the state, or with `None` is done with it.
    pub fn handle_fetch(&mut self, target: PeerId, request: Option<BlobRequest>) -> LinkCommand {
        let Some(outgoing) = &mut self.outgoing else { return LinkCommand::SendBlob(None) };
        if request.is_none() {
            outgoing.unserved.remove(target);
        }
        let state = outgoing.state.as_ref();
        LinkCommand::serve(request.filter(|it| state.map(Blob::id) == Some(it.id)), state)
    }

    pub fn handle_blob(&mut self, bytes: Vec<u8>) {
        if let Some(incoming) = &mut self.incoming {
            incoming.fetcher.handle_blob(bytes);
        }
    }

    /// `link_to` gives `None` for a peer that has gone.
    pub fn poll(
        &mut self,
        now: Time,
        link_to: impl Fn(PeerId) -> Option<LinkStatus>,
    ) -> Option<RepairAction> {
        self.poll_offer(&link_to).or_else(|| self.poll_fetch(now, &link_to)).or_else(|| {
            let source =
                self.done_with.iter().find(|it| link_to(*it).is_some_and(|link| !link.is_full))?;
            self.done_with.remove(source);
            Some(RepairAction::Command(source, LinkCommand::Fetch(None)))
        })
    }

    fn poll_offer(
        &mut self,
        link_to: &impl Fn(PeerId) -> Option<LinkStatus>,
    ) -> Option<RepairAction> {
        let OutgoingState { frame, state: Some(state), unoffered, unserved } =
            self.outgoing.as_mut()?
        else {
            return None;
        };
        for target in unserved.iter() {
            match link_to(target) {
                None => unserved.remove(target),
                Some(link) if unoffered.contains(target) && !link.is_full => {
                    unoffered.remove(target);
                    let offer = ControlMessage::RepairState(*frame, state.id());
                    return Some(RepairAction::Command(target, LinkCommand::Send(offer)));
                }
                Some(_) => {}
            }
        }
        self.outgoing.take_if(|outgoing| outgoing.unserved.is_empty());
        None
    }

    fn poll_fetch(
        &mut self,
        now: Time,
        link_to: &impl Fn(PeerId) -> Option<LinkStatus>,
    ) -> Option<RepairAction> {
        let incoming = self.incoming.as_mut()?;
        let Some(link) = link_to(incoming.source) else {
            self.incoming = None;
            return None;
        };
        if link.blob_received != incoming.received.0 {
            incoming.received = (link.blob_received, now);
        }
        let offer = self.offers.get(incoming.source).filter(|(frame, _)| *frame == incoming.frame);
        let offer = offer.map(|(_, id)| *id);
        let is_coming =
            now - incoming.received.1 < FETCH_TIMEOUT && offer != Some(BlobId::default());
        let mut action = None;
        if incoming.is_needed && is_coming {
            match incoming.fetcher.poll(&|kind| offer.filter(|_| kind == BlobKind::Snapshot), &link)
            {
                Ok(None) => return None,
                Ok(Some(FetchStep::Command(command))) => {
                    return Some(RepairAction::Command(incoming.source, command));
                }
                Ok(Some(FetchStep::Complete(_, state))) => {
                    action = Some(RepairAction::Load(incoming.frame, state))
                }
                Err(FetchError::TooLarge) => action = Some(RepairAction::TooLarge),
                // The desync is then reported again.
                Err(FetchError::WrongContent) => {}
            }
        }
        self.done_with.insert(incoming.source);
        self.incoming = None;
        action
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::mesh::roster::tests::in_a_match_with;

    /// The targets that each of three members would order a repair for.
    fn orders(odd: u32) -> Vec<Option<u32>> {
        orders_at(Time(0), odd)
    }

    fn orders_at(now: Time, odd: u32) -> Vec<Option<u32>> {
        let order = |roster| {
            let mut repair = Repair::new();
            repair.handle_desync(Time(0), Peers::from_bits(odd));
            repair.poll_order(now, roster).map(|targets| targets.bits())
        };
        in_a_match_with(3, &[]).iter().map(order).collect()
    }

    #[test]
    fn the_leader_gives_its_state_unless_a_majority_differs_from_it() {
        assert_eq!(orders(0b100), [Some(0b100), None, None]);
        assert_eq!(orders(0b001), [None, Some(0b001), None]);
        assert_eq!(orders(0b011), [Some(0b110), None, None]);
    }

    #[test]
    fn anyone_has_checksums_compared_afresh_if_its_source_orders_nothing() {
        assert_eq!(orders_at(Time(0) + OVERDUE, 0b100), [Some(0b100), Some(0), Some(0)]);
    }

    /// Whether each member would take a state, if it were offered one.
    fn repair_targets(members: u8, odd: u32) -> Vec<bool> {
        let mut repair = Repair::new();
        repair.handle_desync(Time(0), Peers::from_bits(odd));
        let rosters = in_a_match_with(members, &[]);
        rosters.iter().map(|roster| repair.needs_state(roster.me().unwrap(), roster)).collect()
    }

    #[test]
    fn no_state_is_forced_on_a_sound_majority_or_on_the_leader_of_two() {
        assert_eq!(repair_targets(3, 0), [false; 3]);
        assert_eq!(repair_targets(3, 0b100), [false, false, true]);
        assert_eq!(repair_targets(2, 0b11), [false, true]);
    }
}
