//! The players who were kicked, as far as they can be told from other callers.

use std::collections::VecDeque;

use crate::format::wire::Route;
use crate::format::wire::gateway::real_ip;
use crate::format::wire::roster::Member;

/// Beyond this many bans, the oldest is forgotten.
const MAX_BANS: usize = 64;

struct Ban {
    /// The tokens of its own ticket, and of the one that it rejoined with.
    tokens: [u64; 2],
    user_id: u64,
    /// Where it was, and where it had called from.
    places: [Option<BannedRoute>; 2],
}

#[derive(Clone, Copy)]
struct BannedRoute {
    route: Route,
    /// No other player is known to share its IP address, so every port there is banned.
    any_port: bool,
}

#[derive(Default)]
pub struct Bans(VecDeque<Ban>);

fn is_same_machine(a: &Route, b: &Route) -> bool {
    match (a, b) {
        (Route::Udp(a), Route::Udp(b)) => {
            let ip = real_ip(*a);
            // Of IPv6's loopback address, a gateway keeps nothing.
            ip == real_ip(*b) && !ip.is_loopback() && !ip.is_unspecified()
        }
        (Route::Signalled { origin: a, .. }, Route::Signalled { origin: b, .. }) => {
            a == b && *a != 0
        }
        _ => false,
    }
}

impl Bans {
    pub const NONE: &Self = &Self(VecDeque::new());
    /// `former` is the token whose ticket it came back with, or 0. `others` are the routes of the players
    /// who stay.
    pub fn add(
        &mut self,
        kicked: &Member,
        former: u64,
        routes: [Option<Route>; 2],
        others: impl Iterator<Item = Route> + Clone,
    ) {
        // Players share a relay's address and the route through the host, so those are not banned.
        let places = routes.map(|route| {
            let route = route.filter(|it| it.is_direct() || it.is_signalled())?;
            Some(BannedRoute {
                route,
                any_port: !others.clone().any(|it| is_same_machine(&it, &route)),
            })
        });
        if self.0.len() == MAX_BANS {
            self.0.pop_front();
        }
        let tokens = [kicked.token, former];
        self.0.push_back(Ban { tokens, user_id: kicked.user_id, places });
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
    use crate::session::Seats;
    use crate::session::admission::Member;

    fn udp(address: &str) -> Route {
        Route::Udp(address.parse().unwrap())
    }

    fn banned(route: Route, others: &[Route]) -> Bans {
        let mut bans = Bans::default();
        let member = Member { seats: Seats::first(1), token: 1, user_id: 0 };
        bans.add(&member, 0, [Some(route), None], others.iter().copied());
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
