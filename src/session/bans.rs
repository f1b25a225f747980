//! Those that were kicked, as far as they can be told from other callers.

use std::collections::VecDeque;

use crate::format::wire::Route;
use crate::format::wire::roster::MemberEntry;

/// Beyond this many, the oldest is forgotten.
const MOST: usize = 64;

struct Ban {
    /// Of its ticket, and of the one that it came back with.
    tokens: [u64; 2],
    user_id: u64,
    /// Where it was, and where it had called from.
    places: [Option<Place>; 2],
}

#[derive(Clone, Copy)]
struct Place {
    route: Route,
    /// Nobody else is known to share its IP address, so another port is no disguise.
    any_port: bool,
}

pub struct Bans(VecDeque<Ban>);

fn is_same_machine(a: &Route, b: &Route) -> bool {
    match (a, b) {
        (Route::Udp(a), Route::Udp(b)) => a.ip() == b.ip() && !a.ip().is_loopback(),
        (Route::Signalled { origin: a, .. }, Route::Signalled { origin: b, .. }) => {
            a == b && *a != 0
        }
        _ => false,
    }
}

impl Bans {
    pub const NONE: Self = Self(VecDeque::new());

    /// `others` are the routes of those that stay.
    pub fn add(
        &mut self,
        kicked: &MemberEntry,
        routes: [Option<Route>; 2],
        others: impl Iterator<Item = Route> + Clone,
    ) {
        // A relay's address, or the way through the host, is anybody's.
        let places = routes.map(|route| {
            let route = route.filter(|it| it.is_direct() || it.is_signalled())?;
            Some(Place { route, any_port: !others.clone().any(|it| is_same_machine(&it, &route)) })
        });
        if self.0.len() == MOST {
            self.0.pop_front();
        }
        let (tokens, user_id) = ([kicked.member.token, kicked.former], kicked.member.user_id);
        self.0.push_back(Ban { tokens, user_id, places });
    }

    pub fn bars_ticket(&self, token: u64) -> bool {
        self.0.iter().any(|ban| ban.tokens.contains(&token))
    }

    pub fn bars_caller(&self, user_id: u64, route: &Route) -> bool {
        self.0.iter().any(|ban| {
            user_id != 0 && ban.user_id == user_id
                || ban.places.iter().flatten().any(|it| {
                    it.route == *route || it.any_port && is_same_machine(&it.route, route)
                })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::mesh::roster::tests::member;

    fn udp(address: &str) -> Route {
        Route::Udp(address.parse().unwrap())
    }

    fn banned(route: Route, others: &[Route]) -> Bans {
        let mut bans = Bans::NONE;
        bans.add(&MemberEntry::of(member(1)), [Some(route), None], others.iter().copied());
        bans
    }

    #[test]
    fn a_home_is_barred_on_every_port_unless_another_player_lives_there() {
        let (kicked, again) = (udp("192.0.2.1:5"), udp("192.0.2.1:6"));
        assert!(banned(kicked, &[udp("192.0.2.2:5")]).bars_caller(0, &again));
        let shared = banned(kicked, &[udp("192.0.2.1:7")]);
        assert!(shared.bars_caller(0, &kicked) && !shared.bars_caller(0, &again));
    }

    #[test]
    fn neither_a_relays_address_nor_user_id_0_bars_anyone() {
        let relayed = Route::Relayed("192.0.2.1:5".parse().unwrap());
        assert!(!banned(relayed, &[]).bars_caller(0, &relayed));
    }
}
