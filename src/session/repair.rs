//! Mending a desync. One peer, the *donor*, orders a repair in its log. After that order's frame it
//! asks its game for the state, and the *patients* wait there until they have fetched it.

use super::contacts::Contacts;
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind};
use crate::format::wire::control::{Control, Request};
use crate::net::endpoint::Endpoint;
use crate::session::fetcher::{Fetcher, Refusal};
use crate::session::mesh::roster::Roster;

/// A game that desyncs again at once would otherwise do nothing but wait for repairs.
const LEAST_GAP: Micros = Micros::from_ms(5000);
/// If a repair is this overdue, those that differed have gone, or the members disagree on the donor
/// because a joiner has seen other checksums. An order with no patients has all compare afresh.
const OVERDUE: Micros = Micros::from_ms(3000);
/// A patient plays on as it is, after this long with nothing from its donor.
const PATIENCE: Micros = Micros::from_ms(10_000);

/// The state after `frame`, for those that have yet to be offered it and to be done with it.
struct Donation {
    frame: Frame,
    /// `None` until our game has given it. It is empty if the game did not.
    state: Option<Blob>,
    untold: Peers,
    unserved: Peers,
}

struct Wait {
    donor: PeerId,
    frame: Frame,
    /// If not, the donor is only told that we are done.
    is_needed: bool,
    fetcher: Fetcher,
    /// How much has come, and since when.
    received: (u64, Time),
}

pub struct Repair {
    /// Those that differ, until a repair is ordered.
    odd: Peers,
    /// When that may be.
    due_at: Time,
    donation: Option<Donation>,
    /// Each donor's latest. It may come before we have stepped to its frame.
    offers: Table<PeerId, (Frame, BlobId)>,
    wait: Option<Wait>,
    /// A donor whose game gave no state. Nobody orders a repair for as long as it would be the donor.
    failed_donor: Option<PeerId>,
    /// Whether that is us, and we ask our game until it shows that it can give one.
    is_asking: bool,
}

/// What a review has come to.
pub enum Outcome {
    /// Our game is to go on from this state, which follows this frame.
    Cured(Frame, Blob),
    /// The state is more than we take, so we can never be repaired.
    TooLarge,
}

impl Repair {
    pub fn new() -> Self {
        Self {
            odd: Peers::NONE,
            due_at: Time::LONG_AGO,
            donation: None,
            offers: Table::new(),
            wait: None,
            failed_donor: None,
            is_asking: false,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.wait.is_some()
    }

    pub fn handle_desync(&mut self, now: Time, odd: Peers) {
        self.odd = odd;
        self.due_at = self.due_at.max(now);
    }

    /// The patients, if it is for us to order a repair now. The leader is the donor, unless it is
    /// the one that a majority differs from.
    pub fn poll_order(&mut self, now: Time, roster: &Roster) -> Option<Peers> {
        let me = roster.me().filter(|_| !self.odd.is_empty() && now >= self.due_at)?;
        let (members, leader) = (roster.voters() | Peers::one(me), roster.leader_without(None)?);
        let odd = self.odd_among(members);
        let sound = members.without(odd);
        let donor = sound.lowest().filter(|_| !sound.contains(leader)).unwrap_or(leader);
        if self.failed_donor == Some(donor) {
            self.is_asking = donor == me;
            return None;
        }
        let patients = odd & roster.voters();
        let order = if donor == me && !patients.is_empty() {
            Some(patients)
        } else {
            (now - self.due_at >= OVERDUE).then_some(Peers::NONE)
        };
        order.inspect(|_| self.odd = Peers::NONE)
    }

    fn odd_among(&self, members: Peers) -> Peers {
        // After a tie, a joiner whose checksum did not count is no majority.
        let is_tie = 2 * (members & self.odd).len() > members.len();
        if is_tie { members } else { self.odd }
    }

    /// Whether the checksums that we have seen ourselves say that our state is the one to give way.
    fn needs_cure(&self, me: PeerId, roster: &Roster) -> bool {
        let leads_a_duel = roster.is_duel() && roster.leader_without(None) == Some(me);
        self.odd_among(roster.voters() | Peers::one(me)).contains(me) && !leads_a_duel
    }

    /// The order's frame has been stepped.
    pub fn begin(
        &mut self,
        now: Time,
        (donor, patients, frame): (PeerId, Peers, Frame),
        roster: &Roster,
        bound: usize,
    ) {
        let me = roster.me().expect("only a member steps a match");
        if donor == me {
            self.donation =
                Some(Donation { frame, state: None, untold: patients, unserved: patients });
        } else if patients.contains(me) {
            let is_needed = self.needs_cure(me, roster);
            let (fetcher, received) = (Fetcher::new(bound), (0, now));
            self.wait = Some(Wait { donor, frame, is_needed, fetcher, received });
        }
        self.odd = Peers::NONE;
        if !patients.is_empty() {
            self.due_at = now + LEAST_GAP;
            self.failed_donor = None;
            self.is_asking = false;
        }
    }

    pub fn wants_state(&self, frame: Frame) -> bool {
        self.donation.as_ref().is_some_and(|it| it.frame == frame && it.state.is_none())
    }

    /// Whether any state of our game's would do, to show that it gives them again.
    pub fn wants_any_state(&self) -> bool {
        self.is_asking
    }

    /// A donor's game has given no state. True if that is news.
    pub fn handle_missed(&mut self, donor: PeerId) -> bool {
        self.failed_donor.replace(donor) != Some(donor)
    }

    /// Our game has given its state, or with an empty one is about to step on without.
    pub fn handle_state(&mut self, state: &Blob) {
        if !state.bytes().is_empty() && std::mem::take(&mut self.is_asking) {
            self.failed_donor = None;
        }
        self.donation.iter_mut().for_each(|it| _ = it.state.get_or_insert_with(|| state.clone()));
    }

    pub fn handle_offer(&mut self, donor: PeerId, frame: Frame, label: BlobId) {
        self.offers.insert(donor, (frame, label));
    }

    /// A patient asks for the state, or with `None` is done with it.
    pub fn handle_fetch(
        &mut self,
        patient: PeerId,
        request: Option<Request>,
    ) -> Option<(u32, Blob)> {
        let donation = self.donation.as_mut()?;
        if request.is_none() {
            donation.unserved.remove(patient);
        }
        let (request, state) = request.zip(donation.state.as_ref())?;
        (request.label == state.label()).then(|| (request.number, state.clone()))
    }

    /// Serves our patients, and fetches the state that we wait for.
    pub fn review(
        &mut self,
        now: Time,
        contacts: &Contacts,
        endpoint: &mut Endpoint,
    ) -> Option<Outcome> {
        self.donate(now, contacts, endpoint);
        let wait = self.wait.as_mut()?;
        let Some(link) = contacts.link(wait.donor).map(|link| endpoint.link_mut(link)) else {
            self.wait = None;
            return None;
        };
        if link.bulk().blob_received() != wait.received.0 {
            wait.received = (link.bulk().blob_received(), now);
        }
        let offer = self
            .offers
            .get(wait.donor)
            .filter(|(frame, _)| *frame == wait.frame)
            .map(|(_, label)| *label);
        let mut cure = None;
        if wait.is_needed && now - wait.received.1 < PATIENCE && offer != Some(BlobId::default()) {
            match wait.fetcher.poll(now, &|ware| offer.filter(|_| ware == BlobKind::Snapshot), link)
            {
                Ok(None) => return None,
                Ok(Some((_, state))) => cure = Some(Outcome::Cured(wait.frame, state)),
                Err(Refusal::TooLarge) => cure = Some(Outcome::TooLarge),
                // The desync is then reported again.
                Err(Refusal::Mislabelled) => {}
            }
        }
        link.bulk_mut().expect_blob(None);
        link.send_control(now, &Control::Fetch(None));
        self.wait = None;
        cure
    }

    fn donate(&mut self, now: Time, contacts: &Contacts, endpoint: &mut Endpoint) {
        let Some(Donation { frame, state: Some(state), untold, unserved }) = &mut self.donation
        else {
            return;
        };
        for patient in unserved.iter() {
            match contacts.link(patient).map(|link| endpoint.link_mut(link)) {
                None => unserved.remove(patient),
                Some(link) if untold.contains(patient) => {
                    if link.send_control(now, &Control::RepairState(*frame, state.label())) {
                        untold.remove(patient);
                    }
                }
                Some(_) => {}
            }
        }
        self.donation.take_if(|it| it.unserved.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::mesh::roster::tests::in_a_match_with;

    /// The patients that each of three members would order a repair for.
    fn orders(odd: u16) -> Vec<Option<u32>> {
        orders_at(Time(0), odd)
    }

    fn orders_at(now: Time, odd: u16) -> Vec<Option<u32>> {
        let order = |roster| {
            let mut repair = Repair::new();
            repair.handle_desync(Time(0), Peers::from_bits(odd));
            repair.poll_order(now, roster).map(|patients| patients.bits().into())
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
    fn anyone_has_checksums_compared_afresh_if_its_donor_orders_nothing() {
        assert_eq!(orders_at(Time(0) + OVERDUE, 0b100), [Some(0b100), Some(0), Some(0)]);
    }

    /// Whether each member would take a state, if it were offered one.
    fn takers(members: u8, odd: u16) -> Vec<bool> {
        let mut repair = Repair::new();
        repair.handle_desync(Time(0), Peers::from_bits(odd));
        let rosters = in_a_match_with(members, &[]);
        rosters.iter().map(|roster| repair.needs_cure(roster.me().unwrap(), roster)).collect()
    }

    #[test]
    fn no_state_is_forced_on_a_sound_majority_or_on_the_leader_of_two() {
        assert_eq!(takers(3, 0), [false; 3]);
        assert_eq!(takers(3, 0b100), [false, false, true]);
        assert_eq!(takers(2, 0b11), [false, true]);
    }
}
