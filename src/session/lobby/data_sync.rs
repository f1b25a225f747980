//! Brings every peer the same data for the next match.
//!
//! It all goes through the host. A guest offers the host its seats' data, and the host offers every
//! guest all that it holds. The host starts the match only when every offer is confirmed, so no
//! change can reach some peers and miss others.

use crate::common::ids::Seats;
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind, Slot, Slots};
use crate::format::wire::Malformed;
use crate::format::wire::control::{BlobRequest, ControlMessage};
use crate::lockstep::data::DataStore;
use crate::net::link::{LinkCommand, LinkStatus};
use crate::session::fetcher::{FetchError, FetchStep, Fetcher};
use crate::session::lobby::{Host, PeerId};
/// A transfer of more than this has distorted the round trips that were measured beside it.
const LARGE_TRANSFER: u32 = 8 * 1024;
/// How often the host tells its guests that data is flowing.
const FLOW_NOTICE_INTERVAL: Micros = Micros::from_ms(250);

/// Gives our own game's data for a slot, if the slot is ours.
pub type OwnSlots<'a> = &'a dyn Fn(Slot) -> Option<&'a Blob>;

/// What a slot is to hold.
pub enum SlotContent<'a> {
    Own(&'a Blob),
    Offered(BlobId),
}

#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
pub enum DataAction {
    Command(PeerId, LinkCommand),
    Arrived(Slot, Blob),
    Failed(PeerId, FetchError),
    /// A large transfer is over, so the links are to be measured again.
    Remeasure,
}

/// The offers between us and one peer.
struct Exchange {
    seats: Seats,
    /// What we have offered, in how many offers, and how many of those the peer has confirmed.
    ours: Slots<Blob>,
    has_offered_match: bool,
    sent: u64,
    sent_confirmed: u64,
    serving: Option<BlobRequest>,
    /// How many bytes of the match's data the peer holds.
    match_progress: u64,
    /// What the peer has offered, in how many offers, and how many of those we have confirmed.
    theirs: Slots<BlobId>,
    /// It leads on the server's hub, and has offered the match's data.
    supplies_match: bool,
    received: u64,
    received_confirmed: u64,
    fetcher: Fetcher,
    owes_flow_notice: bool,
}

/// Whether data passes between us and `peer`. Two guests only keep each other's offers, since either
/// may become the host and an offer may come before that is known.
fn is_partner(peer: PeerId, host: Host) -> bool {
    host == Host::Us || host == Host::Peer(peer)
}

impl Exchange {
    /// Whether we get this slot from the peer.
    fn supplies(&self, slot: Slot, peer: PeerId, host: Host) -> bool {
        match host {
            Host::Us => match slot {
                Slot::Seat(seat) => self.seats.contains(seat),
                Slot::Match => self.supplies_match,
            },
            Host::Peer(host) => peer == host,
        }
    }

    /// A guest is told of the match's data first, and even if there is none.
    fn next_offer<'a>(
        &self,
        offerable: &impl Fn(Slot) -> Option<&'a Blob>,
    ) -> Option<(Slot, &'a Blob)> {
        [Slot::Match].into_iter().chain(Slot::all()).find_map(|slot| {
            let blob = offerable(slot)?;
            let is_first = slot == Slot::Match && !self.has_offered_match;
            (is_first || blob.id() != self.ours[slot].id()).then_some((slot, blob))
        })
    }

    fn poll_offer<'a>(
        &mut self,
        offerable: &impl Fn(Slot) -> Option<&'a Blob>,
        link: &LinkStatus,
    ) -> Option<ControlMessage<'static>> {
        if self.sent_confirmed == self.sent {
            self.match_progress = self.ours[Slot::Match].id().size.into();
        } else if self.serving.is_some_and(|it| it.kind == BlobKind::Data(Slot::Match)) {
            self.match_progress = link.blob_acked;
        }
        let (slot, blob) = self.next_offer(offerable).filter(|_| !link.is_full)?;
        self.ours[slot] = blob.clone();
        self.sent += 1;
        if slot == Slot::Match {
            self.has_offered_match = true;
            self.serving = None;
            self.match_progress = 0;
        }
        Some(ControlMessage::Offer(slot, blob.id()))
    }
}

pub struct DataSync {
    exchanges: Table<PeerId, Exchange>,
    max_size: usize,
    needs_remeasure: bool,
    /// The bytes of all transfers when the guests were last told of them, and when that was.
    last_flow: (u64, Time),
}

impl DataSync {
    pub fn new(max_size: usize) -> Self {
        Self {
            exchanges: Table::new(),
            max_size,
            needs_remeasure: false,
            last_flow: (0, Time::LONG_AGO),
        }
    }

    /// The link to the holder of these seats is up.
    pub fn add_peer(&mut self, peer: PeerId, seats: Seats) {
        let exchange = Exchange {
            seats,
            ours: Slots::default(),
            has_offered_match: false,
            sent: 0,
            sent_confirmed: 0,
            serving: None,
            match_progress: 0,
            theirs: Slots::default(),
            supplies_match: false,
            received: 0,
            received_confirmed: 0,
            fetcher: Fetcher::new(self.max_size),
            owes_flow_notice: false,
        };
        self.exchanges.insert(peer, exchange);
    }

    pub fn remove_peer(&mut self, peer: PeerId) {
        self.exchanges.remove(peer);
    }

    /// On the server's hub: the match's data comes from this guest from now on.
    pub fn take_match_data_from(&mut self, leader: PeerId) {
        self.exchanges[leader].supplies_match = true;
    }

    /// Takes an offer, a confirmation or a request. Returns the answer to a request.
    pub fn handle_control(
        &mut self,
        peer: PeerId,
        message: &ControlMessage<'_>,
        host: Host,
    ) -> Result<Option<LinkCommand>, Malformed> {
        let exchange = self.exchanges.get_mut(peer).ok_or(Malformed)?;
        match *message {
            ControlMessage::Offer(slot, id)
                if host != Host::Us || exchange.supplies(slot, peer, host) =>
            {
                exchange.theirs[slot] = id;
                exchange.received += 1;
                exchange.fetcher.handle_change(slot);
            }
            ControlMessage::Have(offers) if offers <= exchange.sent => {
                exchange.sent_confirmed = offers
            }
            ControlMessage::Fetch(request) => {
                // What has been replaced is not sent: the newer offer is on its way.
                let blob = request.and_then(|it| Some(&exchange.ours[it.kind.slot()?]));
                let request = request.filter(|it| blob.map(Blob::id) == Some(it.id));
                let served = std::mem::replace(&mut exchange.serving, request);
                self.needs_remeasure |= served.is_some_and(|it| it.id.size > LARGE_TRANSFER);
                return Ok(Some(LinkCommand::serve(request, blob)));
            }
            _ => return Err(Malformed),
        }
        Ok(None)
    }

    pub fn handle_blob(&mut self, peer: PeerId, bytes: Vec<u8>) {
        if let Some(exchange) = self.exchanges.get_mut(peer) {
            exchange.fetcher.handle_blob(bytes);
        }
    }

    /// What a slot is to hold. `None` until a guest has heard from the host.
    pub fn content<'a>(
        &self,
        slot: Slot,
        host: Host,
        own: OwnSlots<'a>,
    ) -> Option<SlotContent<'a>> {
        if let Host::Peer(host) = host {
            self.exchanges.get(host).filter(|exchange| exchange.received > 0)?;
        }
        let supplier = self.exchanges.iter().find(|(peer, it)| it.supplies(slot, *peer, host));
        let offered = supplier.map(|(_, exchange)| exchange.theirs[slot]);
        Some(match own(slot) {
            Some(blob) if offered.is_none_or(|id| id == blob.id()) => SlotContent::Own(blob),
            _ => SlotContent::Offered(offered.unwrap_or_default()),
        })
    }

    /// Between matches: the next thing to do, given a store that wants each slot's `content`.
    pub fn poll<'a>(
        &mut self,
        host: Host,
        own: OwnSlots<'a>,
        store: &'a DataStore,
        link_to: impl Fn(PeerId) -> LinkStatus,
    ) -> Option<DataAction> {
        if std::mem::take(&mut self.needs_remeasure) {
            return Some(DataAction::Remeasure);
        }
        for (peer, exchange) in self.exchanges.iter_mut().filter(|(it, _)| is_partner(*it, host)) {
            let link = link_to(peer);
            let mut wanted = Slots::<Option<BlobId>>::default();
            for slot in Slot::all().filter(|slot| exchange.supplies(*slot, peer, host)) {
                wanted[slot] = store.lacks(slot);
            }
            match exchange.fetcher.poll(&|kind| wanted[kind.slot()?], &link) {
                Err(why) => return Some(DataAction::Failed(peer, why)),
                Ok(Some(FetchStep::Command(command))) => {
                    return Some(DataAction::Command(peer, command));
                }
                Ok(Some(FetchStep::Complete(kind, blob))) => {
                    self.needs_remeasure = blob.id().size > LARGE_TRANSFER;
                    return Some(DataAction::Arrived(
                        kind.slot().expect("only slots are wanted"),
                        blob,
                    ));
                }
                Ok(None) => {}
            }
            let has_all = Slot::all().all(|slot| wanted[slot].is_none());
            if exchange.received_confirmed < exchange.received && has_all && !link.is_full {
                exchange.received_confirmed = exchange.received;
                let have = ControlMessage::Have(exchange.received);
                return Some(DataAction::Command(peer, LinkCommand::Send(have)));
            }
        }
        let offerable = offerable(host, own, store);
        self.exchanges.iter_mut().filter(|(it, _)| is_partner(*it, host)).find_map(
            |(peer, exchange)| {
                let link = link_to(peer);
                let owes_notice = std::mem::take(&mut exchange.owes_flow_notice) && !link.is_full;
                let notice = owes_notice.then_some(ControlMessage::Delivering);
                let message = notice.or_else(|| exchange.poll_offer(&offerable, &link))?;
                Some(DataAction::Command(peer, LinkCommand::Send(message)))
            },
        )
    }

    /// Whether we hold everything, and every partner has confirmed all that we have for it.
    pub fn is_settled<'a>(&self, host: Host, own: OwnSlots<'a>, store: &'a DataStore) -> bool {
        let offerable = offerable(host, own, store);
        let mut partners = self.exchanges.iter().filter(|(peer, _)| is_partner(*peer, host));
        store.is_whole()
            && partners
                .all(|(_, it)| it.sent_confirmed == it.sent && it.next_offer(&offerable).is_none())
    }

    /// On the host: whether a guest has confirmed all that it was offered, and has sent all that it has offered.
    pub fn is_settled_with(&self, guest: PeerId, store: &DataStore) -> bool {
        self.exchanges.get(guest).is_some_and(|it| {
            it.sent_confirmed == it.sent
                && Slot::all()
                    .all(|slot| !it.supplies(slot, guest, Host::Us) || store.lacks(slot).is_none())
        })
    }

    /// On the host: says now and then whether any transfer has moved. The guests are then told too.
    pub fn poll_flow(&mut self, now: Time, link_to: impl Fn(PeerId) -> LinkStatus) -> bool {
        let links = self.exchanges.iter().map(|(peer, _)| link_to(peer));
        let bytes = links.map(|link| link.blob_acked + link.blob_received).sum();
        let has_moved = bytes != self.last_flow.0 && now - self.last_flow.1 >= FLOW_NOTICE_INTERVAL;
        if has_moved {
            self.last_flow = (bytes, now);
            for exchange in self.exchanges.values_mut() {
                exchange.owes_flow_notice = true;
            }
        }
        has_moved
    }

    /// How many bytes of the match's data a guest holds, as far as the host knows.
    pub fn progress_of(&self, guest: PeerId) -> u64 {
        self.exchanges.get(guest).map_or(0, |exchange| exchange.match_progress)
    }

    /// How many bytes of the match's data are here or, on the host, at the guest that has least.
    pub fn progress(
        &self,
        host: Host,
        store: &DataStore,
        link_to: impl Fn(PeerId) -> LinkStatus,
    ) -> u64 {
        if let Host::Peer(host) = host
            && let Some(exchange) = self.exchanges.get(host)
        {
            exchange.fetcher.match_progress(store, &link_to(host))
        } else if store.lacks(Slot::Match).is_some() {
            0
        } else {
            let guests = self.exchanges.values().map(|exchange| exchange.match_progress);
            guests.fold(store.wanted(Slot::Match).size.into(), u64::min)
        }
    }
}

/// The host offers all that it holds, and a guest only its own.
fn offerable<'a>(
    host: Host,
    own: OwnSlots<'a>,
    store: &'a DataStore,
) -> impl Fn(Slot) -> Option<&'a Blob> {
    move |slot| if host == Host::Us { Some(&store.blobs()[slot]) } else { own(slot) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{peer, seat};

    const NO_OWN: OwnSlots<'static> = &|_| None;

    fn host_of_one_guest() -> DataSync {
        let mut sync = DataSync::new(100);
        sync.add_peer(peer(1), Seats::one(seat(1)));
        sync
    }

    #[test]
    fn the_host_is_settled_once_the_guest_has_confirmed_every_offer() {
        let (mut sync, mut store) = (host_of_one_guest(), DataStore::default());
        let level = Blob::new(vec![1, 2, 3]);
        let _ = store.hold(Slot::Match, &level);
        let offer = LinkCommand::Send(ControlMessage::Offer(Slot::Match, level.id()));
        let mut poll = |is_full| {
            sync.poll(Host::Us, &|_| None, &store, |_| LinkStatus { is_full, ..Default::default() })
        };
        assert!(poll(true).is_none());
        assert!(matches!(poll(false), Some(DataAction::Command(_, command)) if command == offer));
        assert!(poll(false).is_none() && !sync.is_settled(Host::Us, &|_| None, &store));
        assert_eq!(
            sync.handle_control(peer(1), &ControlMessage::Have(2), Host::Us),
            Err(Malformed)
        );
        assert_eq!(sync.handle_control(peer(1), &ControlMessage::Have(1), Host::Us), Ok(None));
        assert!(sync.is_settled(Host::Us, &|_| None, &store));
    }

    #[test]
    fn a_guest_may_offer_only_its_own_seats_data() {
        let (mut sync, id) = (host_of_one_guest(), BlobId::of(b"deck"));
        let mut offer =
            |slot| sync.handle_control(peer(1), &ControlMessage::Offer(slot, id), Host::Us).is_ok();
        let own = Slot::Seat(seat(1));
        assert_eq!([Slot::Match, Slot::Seat(seat(0)), own].map(&mut offer), [false, false, true]);
        let content = sync.content(own, Host::Us, NO_OWN);
        assert!(matches!(content, Some(SlotContent::Offered(offered)) if offered == id));
    }
}
