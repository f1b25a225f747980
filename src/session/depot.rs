//! A player's part in bringing everyone the same data for the next match.
//!
//! It all goes through the host. A guest offers the host its seats' data, and the host offers every
//! guest all that it holds. The host also starts the match, and does so only when every offer is
//! confirmed, so no change can reach some peers and miss others.

use super::Base;
use crate::common::ids::{PeerId, Seats};
use crate::common::table::Table;
use crate::common::units::{MAX_PLAYERS, Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind, Slot, Slots};
use crate::format::wire::Malformed;
use crate::format::wire::control::{Control, Request};
use crate::lockstep::data::{Data, DataStore};
use crate::net::endpoint::{Endpoint, LinkId};
use crate::net::link::Link;
use crate::session::fetcher::{Fetcher, Refusal};

/// A transfer of more than this has bent the round trips that were measured beside it.
const DISTURBING_SIZE: u32 = 8 * 1024;
/// How often the host tells its guests that data is flowing.
const NOTICE_GAP: Micros = Micros::from_ms(250);

/// What we have offered one peer.
#[derive(Default)]
struct Supply {
    offered: Slots<Blob>,
    offers: u64,
    confirmed: u64,
    serving: Option<Request>,
    /// How much it holds of the match's data.
    match_progress: u64,
}

/// What that peer has offered us.
struct Demand {
    offered: Slots<BlobId>,
    offers: u64,
    confirmed: u64,
    fetcher: Fetcher,
}

/// What the other peer is to us.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Host,
    Guest,
    /// Another guest. Either of us may come to lead, and its offers may come before that is known.
    PeerState,
}

/// Our dealings with one peer.
struct Trade {
    link: LinkId,
    seats: Seats,
    side: Side,
    supply: Supply,
    demand: Demand,
}

/// What our game has given.
#[derive(Default)]
struct Own {
    is_host: bool,
    seats: Seats,
    for_match: Blob,
    /// By the order of our seats, which a guest may not know yet.
    for_seats: [Blob; MAX_PLAYERS as usize],
}

impl Own {
    /// `None` if the slot is not ours.
    fn get(&self, slot: Slot) -> Option<&Blob> {
        match slot {
            Slot::Match => self.is_host.then_some(&self.for_match),
            Slot::Seat(seat) => Some(&self.for_seats[self.seats.iter().position(|it| it == seat)?]),
        }
    }
}

impl Trade {
    fn gives(&self, slot: Slot) -> bool {
        match self.side {
            Side::Host => true,
            Side::Guest => matches!(slot, Slot::Seat(seat) if self.seats.contains(seat)),
            Side::PeerState => false,
        }
    }
}

impl Supply {
    /// Offers what has changed. True if the peer is known to hold it all.
    fn offer<'a>(
        &mut self,
        now: Time,
        goods: impl Fn(Slot) -> Option<&'a Blob>,
        link: &mut Link,
    ) -> bool {
        // A guest is told of the match's data first, and even if there is none.
        for slot in [Slot::Match].into_iter().chain(Slot::all()) {
            let is_first = slot == Slot::Match && self.offers == 0;
            let is_news = |blob: &&Blob| is_first || blob.label() != self.offered[slot].label();
            let Some(blob) = goods(slot).filter(is_news) else { continue };
            if !link.send_control(now, &Control::Offer(slot, blob.label())) {
                return false;
            }
            self.offered[slot] = blob.clone();
            self.offers += 1;
            if slot == Slot::Match {
                (self.serving, self.match_progress) = (None, 0);
            }
        }
        if self.confirmed == self.offers {
            self.match_progress = self.offered[Slot::Match].label().size.into();
        } else if self.serving.is_some_and(|request| request.ware == BlobKind::Data(Slot::Match)) {
            self.match_progress = link.bulk().blob_acked();
        }
        self.confirmed == self.offers
    }
}

pub struct Depot {
    own: Own,
    host: PeerId,
    trades: Table<PeerId, Trade>,
    is_settled: bool,
    /// The sum of all transfers when the guests were last told of them, and when that was.
    noticed: (u64, Time),
}

impl Depot {
    pub fn new() -> Self {
        let (own, trades) = (Own::default(), Table::new());
        Self { own, host: PeerId::HOST, trades, is_settled: false, noticed: (0, Time::LONG_AGO) }
    }

    pub fn take_seats(&mut self, seats: Seats) {
        (self.own.seats, self.own.is_host) = (seats, seats.holder() == Some(PeerId::HOST));
    }

    /// The data goes through this peer from now on.
    pub fn follow(&mut self, host: PeerId) {
        (self.host, self.own.is_host) = (host, false);
        self.trades.get_mut(host).into_iter().for_each(|trade| trade.side = Side::Host);
    }

    /// Or through us, and the match's data is ours to give.
    pub fn take_over(&mut self, data: &DataStore) {
        (self.own.for_match, self.own.is_host) = (data.blobs()[Slot::Match].clone(), true);
        self.trades.values_mut().for_each(|trade| trade.side = Side::Guest);
    }

    /// We are back in our seats, whose data stays unless our game has given other.
    pub fn reclaim(&mut self, data: &DataStore) {
        let own = self.own.seats.iter().zip(&mut self.own.for_seats);
        for (seat, blob) in own.filter(|(_, blob)| blob.bytes().is_empty()) {
            *blob = data.blobs()[Slot::Seat(seat)].clone();
        }
    }

    pub fn give_for_match(&mut self, blob: Blob) {
        self.own.for_match = blob;
    }

    pub fn has_match_data(&self) -> bool {
        self.own.for_match.label().size > 0
    }

    /// Whether our game has given data for more seats than this.
    pub fn has_data_beyond(&self, seats: u32) -> bool {
        self.own.for_seats.iter().skip(seats as usize).any(|blob| blob.label().size > 0)
    }

    /// `index` counts our own seats.
    pub fn give_for_seat(&mut self, index: usize, blob: Blob) {
        self.own.for_seats[index] = blob;
    }

    /// What our game has given for this slot, if it is ours.
    pub fn own(&self, slot: Slot) -> Option<Data> {
        let is_ours = slot == Slot::Match && self.own.seats.is_empty() && self.has_match_data();
        self.own.get(slot).or(is_ours.then_some(&self.own.for_match)).map(Data::from)
    }

    /// Whether nothing was on its way, either way, at the last review.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// How much of the match's data a guest holds, as far as the host knows.
    pub fn progress_of(&self, guest: PeerId) -> u64 {
        self.trades.get(guest).map_or(0, |trade| trade.supply.match_progress)
    }

    /// How much of the match's data is here, or on the host at the guest that has least.
    pub fn progress(&self, store: &DataStore, endpoint: &Endpoint) -> u64 {
        match self.trades.values().find(|trade| trade.side == Side::Host) {
            Some(host) => host.demand.fetcher.match_progress(store, endpoint.link(host.link)),
            None if store.lacks(Slot::Match).is_some() => 0,
            None => (self.trades.values().map(|trade| trade.supply.match_progress))
                .fold(store.wanted(Slot::Match).size.into(), u64::min),
        }
    }

    /// A member's link is up.
    pub fn open(&mut self, peer: PeerId, seats: Seats, link: LinkId, bound: usize) {
        let fetcher = Fetcher::new(bound);
        let demand = Demand { offered: Slots::default(), offers: 0, confirmed: 0, fetcher };
        let side = match peer {
            _ if self.own.is_host => Side::Guest,
            _ if peer == self.host => Side::Host,
            _ => Side::PeerState,
        };
        self.trades.insert(peer, Trade { link, seats, side, supply: Supply::default(), demand });
    }

    pub fn close(&mut self, peer: PeerId) {
        self.trades.remove(peer);
    }

    /// An offer, a request or a confirmation. It takes effect at the next review.
    pub fn handle_control(
        &mut self,
        now: Time,
        peer: PeerId,
        message: &Control<'_>,
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        let trade = self.trades.get_mut(peer).ok_or(Malformed)?;
        match *message {
            Control::Offer(slot, label) if trade.gives(slot) || trade.side == Side::PeerState => {
                trade.demand.offered[slot] = label;
                trade.demand.offers += 1;
                trade.demand.fetcher.handle_change(slot);
            }
            Control::Have(offers) if offers <= trade.supply.offers => {
                trade.supply.confirmed = offers
            }
            Control::Fetch(request) => {
                // What has been replaced is not sent: the newer offer is on its way.
                let Supply { offered, serving, .. } = &mut trade.supply;
                let blob = |it: &Request| Some(&offered[it.ware.slot()?]);
                let request = request.filter(|it| blob(it).map(Blob::label) == Some(it.label));
                let transfer = request.and_then(|it| Some((it.number, blob(&it)?.share()?)));
                endpoint.link_mut(trade.link).bulk_mut().send_blob(transfer);
                if let Some(served) = std::mem::replace(serving, request) {
                    measure_after(now, served.label, endpoint);
                }
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Between matches: takes in, fetches and offers what has changed. Fails with a peer whose data
    /// is not taken.
    pub fn review(&mut self, now: Time, base: &mut Base) -> Result<(), (PeerId, Refusal)> {
        self.is_settled = false;
        self.review_progress(base);
        let Base { data, endpoint, events, .. } = base;
        for (peer, trade) in self.trades.iter_mut().filter(|(_, it)| it.side != Side::PeerState) {
            loop {
                let mut wanted = Slots::<Option<BlobId>>::default();
                Slot::all()
                    .filter(|it| trade.gives(*it))
                    .for_each(|it| wanted[it] = data.lacks(it));
                let (demand, link) = (&mut trade.demand, endpoint.link_mut(trade.link));
                let fetched = demand.fetcher.poll(now, &|ware| wanted[ware.slot()?], link);
                let Some((BlobKind::Data(slot), blob)) = fetched.map_err(|why| (peer, why))? else {
                    if demand.confirmed < demand.offers
                        && Slot::all().all(|slot| wanted[slot].is_none())
                        && link.send_control(now, &Control::Have(demand.offers))
                    {
                        demand.confirmed = demand.offers;
                    }
                    break;
                };
                events.push_any(data.hold(slot, &blob));
                measure_after(now, blob.label(), endpoint);
            }
        }
        let goods =
            |slot| if self.own.is_host { Some(&data.blobs()[slot]) } else { self.own.get(slot) };
        self.is_settled = data.is_whole();
        for trade in self.trades.values_mut().filter(|it| it.side != Side::PeerState) {
            self.is_settled &= trade.supply.offer(now, goods, endpoint.link_mut(trade.link));
        }
        Ok(())
    }

    /// On the host: says now and then whether any transfer has moved, and tells the guests so.
    pub fn poll_flow(&mut self, now: Time, endpoint: &mut Endpoint) -> bool {
        let bulks = self.trades.values().map(|trade| endpoint.link(trade.link).bulk());
        let sum = bulks.map(|bulk| bulk.blob_acked() + bulk.blob_received()).sum();
        let is_news =
            self.own.is_host && sum != self.noticed.0 && now - self.noticed.1 >= NOTICE_GAP;
        if is_news {
            self.noticed = (sum, now);
            for trade in self.trades.values() {
                endpoint.link_mut(trade.link).send_control(now, &Control::Delivering);
            }
        }
        is_news
    }

    /// Says what each slot is to hold, and fills those that need no fetching.
    fn review_progress(&self, Base { data, events, .. }: &mut Base) {
        let has_heard =
            self.trades.values().any(|it| it.side == Side::Host && it.demand.offers > 0);
        for slot in Slot::all().filter(|_| has_heard || self.own.is_host) {
            let own = self.own.get(slot);
            let offer =
                self.trades.values().find(|it| it.gives(slot)).map(|it| it.demand.offered[slot]);
            let label = offer.or(own.map(Blob::label)).unwrap_or_default();
            match own {
                // Our game needs no telling of its own data.
                Some(blob) if blob.label() == label => _ = data.hold(slot, blob),
                _ => events.push_any(data.expect(slot, label)),
            }
        }
    }
}

fn measure_after(now: Time, transferred: BlobId, endpoint: &mut Endpoint) {
    if transferred.size > DISTURBING_SIZE {
        endpoint.links_mut().for_each(|(_, link)| link.paths().measure_afresh(now));
    }
}
