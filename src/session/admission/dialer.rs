//! Whom we dial and where, how they have responded, and when to give up.

use crate::api::event::Ending;
use crate::common::ids::{PeerId, Seat, Seats};
use crate::common::table::Table;
use crate::common::units::Micros;
use crate::format::wire::Route;
use crate::format::wire::roster::Member;
use crate::session::admission::SeatPlan;
use crate::{Config, EndReason, Mismatch};
#[derive(Clone, Copy, PartialEq, Eq)]
enum DialResponse {
    None,
    /// We have refused its own call, which explains its silence better than a timeout.
    WeRefused(Mismatch),
    RefusedUs,
}

struct DialTarget {
    seats: Seats,
    routes: Vec<Route>,
    response: DialResponse,
    /// There is no match without it: it is the host, or the only other peer.
    is_essential: bool,
}

impl DialTarget {
    /// Whether its silence ends the session. A peer that is there with other settings may be started
    /// again with the right ones, so the listen timeout applies to it instead.
    fn must_answer(&self) -> bool {
        self.response == DialResponse::None || self.is_essential
    }
}

pub struct Dialer {
    targets: Table<PeerId, DialTarget>,
    /// The seats that the game has given an address or a route for.
    reserved: Vec<(Seats, Vec<Route>)>,
    /// On a guest: where the game says that other guests are, and where the host says so.
    named_by_game: Vec<(Seats, Route)>,
    named_by_host: Table<PeerId, Route>,
    connect_timeout: Micros,
    listen_timeout: Micros,
}

impl Dialer {
    pub fn new(config: &Config) -> Self {
        Self {
            targets: Table::new(),
            reserved: Vec::new(),
            named_by_game: Vec::new(),
            named_by_host: Table::new(),
            connect_timeout: Micros::limit(config.connect_timeout),
            listen_timeout: Micros::limit(config.listen_timeout),
        }
    }

    /// The game says where the holder of `seats` is. Returns whom to dial there, if anyone.
    pub fn locate(&mut self, seats: Seats, routes: &[Route], plan: &SeatPlan) -> Option<PeerId> {
        if !(plan.local() | seats).contains(Seat::HOSTS) {
            // Guests meet through the host, and then try this route too.
            self.named_by_game.extend(routes.first().map(|route| (seats, *route)));
            return None;
        }
        let peer = seats.holder().filter(|_| plan.awaited().overlaps(seats))?;
        self.reserved.retain(|(known, _)| *known != seats);
        self.reserved.push((seats, routes.into()));
        let is_essential = peer == PeerId::HOST || seats | plan.local() == plan.all();
        let response = DialResponse::None;
        self.targets
            .insert(peer, DialTarget { seats, routes: routes.into(), response, is_essential });
        Some(peer)
    }

    /// We have become the host, so the addresses that our game gave as a guest keep no seats.
    pub fn take_over(&mut self) {
        self.reserved.clear();
    }

    /// Whether any of these seats was given other routes than this one.
    pub fn is_reserved_for_another(&self, seats: Seats, route: &Route) -> bool {
        self.reserved.iter().any(|(kept, routes)| kept.overlaps(seats) && !routes.contains(route))
    }

    /// The peer that we dial for any of these seats, and its first route.
    pub fn target_for(&self, seats: Seats) -> Option<(PeerId, Option<Route>)> {
        let (peer, target) = self.targets.iter().find(|(_, it)| it.seats.overlaps(seats))?;
        Some((peer, target.routes.first().copied()))
    }

    /// The peer that we dial by this route alone, if it must answer.
    pub fn target_at(&self, route: &Route) -> Option<PeerId> {
        let mut targets = self.targets.iter();
        let (peer, _) = targets.find(|(_, it)| it.must_answer() && it.routes == [*route])?;
        Some(peer)
    }

    pub fn is_essential(&self, peer: PeerId) -> bool {
        self.targets.get(peer).is_some_and(|target| target.is_essential)
    }

    /// The host says where it reaches a guest. With `None`, the id has a new holder.
    pub fn handle_address(&mut self, guest: PeerId, route: Option<Route>) {
        self.named_by_host.remove(guest);
        if let Some(route) = route {
            self.named_by_host.insert(guest, route);
        }
    }

    /// Where another guest may be reached directly. The game's route wins over the host's.
    pub fn address_of(&self, guest: &Member) -> Option<Route> {
        let named = self.named_by_game.iter().find(|(seats, _)| seats.overlaps(guest.seats));
        named.map(|(_, route)| route).or(self.named_by_host.get(guest.id())).copied()
    }

    pub fn handle_we_refused(&mut self, route: &Route, why: Mismatch) {
        for target in self.targets.values_mut().filter(|it| it.routes.contains(route)) {
            if target.response != DialResponse::RefusedUs {
                target.response = DialResponse::WeRefused(why);
            }
        }
    }

    /// Returns where the peer was dialled, if this is the first time that it refuses us.
    pub fn handle_refused_us(&mut self, peer: PeerId) -> Option<Route> {
        let target = self.targets.get_mut(peer)?;
        let before = std::mem::replace(&mut target.response, DialResponse::RefusedUs);
        target.routes.first().copied().filter(|_| before != DialResponse::RefusedUs)
    }

    /// Why to stop connecting to the `awaited` seats, after `waited`.
    pub fn check_timeout(
        &self,
        waited: Micros,
        awaited: Seats,
    ) -> Option<(Ending, Option<Mismatch>)> {
        let no_answer = |peer| (Ending::new(EndReason::NoAnswer, peer), None);
        match self.targets.iter().find(|(_, target)| target.must_answer()) {
            Some(_) if waited < self.connect_timeout => None,
            Some((peer, DialTarget { response: DialResponse::WeRefused(why), .. })) => {
                Some((Ending::new(EndReason::Refused, peer), Some(*why)))
            }
            Some((peer, _)) => Some(no_answer(peer)),
            None => awaited.holder().filter(|_| waited >= self.listen_timeout).map(no_answer),
        }
    }

    /// The next peer to stop dialling, because its seats are no longer `awaited`.
    pub fn poll_answered(&mut self, awaited: Seats) -> Option<PeerId> {
        let (peer, _) =
            self.targets.iter().find(|(peer, _)| !awaited.contains(peer.lowest_seat()))?;
        self.targets.remove(peer);
        Some(peer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Denial;
    use crate::common::ids::{peer, seat};
    use crate::session::admission::Seating;

    const ROUTE: Route = Route::External(1);
    const A_MINUTE: Micros = Micros::from_ms(60_000);

    /// A host that dials seat 1, and waits for any other remote seat to call.
    fn dialling(player_count: u8) -> (Dialer, Seats) {
        let mut plan = SeatPlan::new(&Config::new(player_count.into(), 2));
        plan.add(seat(0), Seating::Local).unwrap();
        for remote in 1..player_count {
            plan.add(seat(remote), Seating::Remote).unwrap();
        }
        let mut dialer = Dialer::new(&Config::new(player_count.into(), 2));
        assert_eq!(dialer.locate(Seats::one(seat(1)), &[ROUTE], &plan), Some(peer(1)));
        (dialer, plan.awaited())
    }

    #[test]
    fn a_timeout_names_our_refusal_of_the_silent_peers_own_call() {
        let (mut dialer, awaited) = dialling(2);
        assert_eq!(dialer.check_timeout(Micros::ZERO, awaited), None);
        dialer.handle_we_refused(&ROUTE, Denial::Taken.into());
        let refused = (Ending::new(EndReason::Refused, peer(1)), Some(Denial::Taken.into()));
        assert_eq!(dialer.check_timeout(A_MINUTE, awaited), Some(refused));
    }

    #[test]
    fn one_guest_of_several_that_refuses_us_is_reported_once_and_waited_for() {
        let (mut dialer, awaited) = dialling(3);
        assert_eq!([(); 2].map(|()| dialer.handle_refused_us(peer(1))), [Some(ROUTE), None]);
        assert_eq!(dialer.check_timeout(A_MINUTE, awaited), None);
        assert_eq!(dialer.poll_answered(Seats::one(seat(2))), Some(peer(1)));
    }
}
