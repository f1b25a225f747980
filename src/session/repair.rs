//! Mending a desync. One peer, the *donor*, orders a repair in its log. After that order's frame it
//! asks its game for the state, and the *patients* wait there until they have fetched it.

use super::Base;
use super::contacts::Contacts;
use crate::data::{Blob, Fetcher, Label, Ware};
use crate::endpoint::Endpoint;
use crate::ids::{Frame, PeerId, Peers};
use crate::roster::Roster;
use crate::table::Table;
use crate::units::{Micros, Time};
use crate::wire::control::{Control, Request};

/// A game that desyncs again at once would otherwise do nothing but wait for repairs.
const LEAST_GAP: Micros = Micros::from_ms(5000);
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
    fetcher: Fetcher,
    /// How much has come, and since when.
    received: (u64, Time),
}

pub struct Repair {
    /// Those that differ, until a repair is ordered.
    odd: Peers,
    last_ordered: Time,
    donation: Option<Donation>,
    /// Each donor's latest. It may come before we have stepped to its frame.
    offers: Table<PeerId, (Frame, Label)>,
    wait: Option<Wait>,
}

impl Repair {
    pub fn new() -> Self {
        Self {
            odd: Peers::NONE,
            last_ordered: Time::LONG_AGO,
            donation: None,
            offers: Table::new(),
            wait: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.wait.is_some()
    }

    pub fn handle_desync(&mut self, odd: Peers) {
        self.odd = odd;
    }

    /// The patients, if it is for us to order a repair now. The leader is the donor, unless it is
    /// the one that a majority differs from.
    pub fn poll_order(&mut self, now: Time, roster: &Roster) -> Option<Peers> {
        let me =
            roster.me().filter(|_| !self.odd.is_empty() && now - self.last_ordered >= LEAST_GAP)?;
        let (members, leader) = (roster.voters() | Peers::one(me), roster.leader_without(None)?);
        // After a tie, a joiner whose checksum did not count is no majority.
        let is_tie = 2 * (members & self.odd).len() > members.len();
        let odd = if is_tie { members } else { self.odd };
        let sound = members.without(odd);
        let donor = sound.lowest().filter(|_| !sound.contains(leader)).unwrap_or(leader);
        let patients = odd & roster.voters();
        (donor == me && !patients.is_empty()).then(|| {
            self.odd = Peers::NONE;
            patients
        })
    }

    /// The order's frame has been stepped.
    pub fn begin(
        &mut self,
        now: Time,
        (donor, patients, frame): (PeerId, Peers, Frame),
        me: PeerId,
        bound: usize,
    ) {
        (self.odd, self.last_ordered) = (Peers::NONE, now);
        if donor == me {
            self.donation =
                Some(Donation { frame, state: None, untold: patients, unserved: patients });
        } else if patients.contains(me) {
            self.wait =
                Some(Wait { donor, frame, fetcher: Fetcher::new(bound), received: (0, now) });
        }
    }

    pub fn wants_state(&self, frame: Frame) -> bool {
        self.donation.as_ref().is_some_and(|it| it.frame == frame && it.state.is_none())
    }

    /// Our game has given its state, or with an empty one is about to step on without.
    pub fn handle_state(&mut self, state: &Blob) {
        self.donation.iter_mut().for_each(|it| _ = it.state.get_or_insert_with(|| state.clone()));
    }

    pub fn handle_offer(&mut self, donor: PeerId, frame: Frame, label: Label) {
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

    pub fn review(&mut self, now: Time, contacts: &Contacts, base: &mut Base) {
        self.donate(now, contacts, &mut base.endpoint);
        let Some(wait) = &mut self.wait else { return };
        let Some(link) = contacts.link(wait.donor).map(|link| base.endpoint.link_mut(link)) else {
            self.wait = None;
            return;
        };
        if link.bulk().parcel_received() != wait.received.0 {
            wait.received = (link.bulk().parcel_received(), now);
        }
        let offer = self
            .offers
            .get(wait.donor)
            .filter(|(frame, _)| *frame == wait.frame)
            .map(|(_, label)| *label);
        if now - wait.received.1 < PATIENCE && offer != Some(Label::default()) {
            match wait.fetcher.poll(now, &|ware| offer.filter(|_| ware == Ware::Snapshot), link) {
                Ok(None) => return,
                Ok(Some((_, state))) => base.snapshots.load_before(wait.frame + 1, state),
                // The desync is then reported again.
                Err(_) => {}
            }
        }
        link.bulk_mut().expect_parcel(None);
        link.send_control(now, &Control::Fetch(None));
        self.wait = None;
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
                    if link.send_control(now, &Control::Cure(*frame, state.label())) {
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
    use crate::roster::tests::in_a_match_with;

    /// The patients that each of three members would order a repair for.
    fn orders(odd: u16) -> Vec<Option<u32>> {
        let order = |roster| {
            let mut repair = Repair::new();
            repair.handle_desync(Peers::from_bits(odd));
            repair.poll_order(Time(0), roster).map(|patients| patients.bits().into())
        };
        in_a_match_with(3, &[]).iter().map(order).collect()
    }

    #[test]
    fn the_leader_gives_its_state_unless_a_majority_differs_from_it() {
        assert_eq!(orders(0b100), [Some(0b100), None, None]);
        assert_eq!(orders(0b001), [None, Some(0b001), None]);
        assert_eq!(orders(0b011), [Some(0b110), None, None]);
    }
}
