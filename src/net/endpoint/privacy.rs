//! Decides which peers may learn our address.

use crate::format::wire::Route;
use crate::format::wire::handshake::PeerInfo;

/// What a new link's two ends may learn of each other's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// Nothing is sent or accepted directly.
    Indirect,
    /// It may use a direct path, but candidate lists leave the addresses out for now.
    Concealed,
    /// Candidate lists are exchanged in full.
    Shared,
}

#[derive(Default)]
pub struct AddressPrivacy {
    pub hides_address: bool,
    /// A spectator neither gives nor gets addresses.
    pub is_spectator: bool,
}

impl AddressPrivacy {
    /// For a peer whose handshake came by `route`.
    pub fn exposure_to(&self, peer: &PeerInfo, route: Route) -> Exposure {
        let is_for_spectating = self.is_spectator || peer.id().is_none();
        // A peer that came directly knows one address already.
        if !route.is_direct() && (self.hides_address || peer.hides_address || is_for_spectating) {
            Exposure::Indirect
        } else if route.is_forwarded() || is_for_spectating {
            // The host decides whether its guests may know each other's addresses.
            Exposure::Concealed
        } else {
            Exposure::Shared
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Exposure::{Concealed, Indirect, Shared};
    use super::*;
    use crate::common::ids::{Seats, peer};

    #[test]
    fn only_players_that_came_directly_or_hide_nothing_get_addresses() {
        let routes = [Route::External(1), Route::signalled(1), Route::Forwarded(peer(2))];
        let exposures = |hides_address, seats| {
            let privacy = AddressPrivacy { hides_address, is_spectator: false };
            routes
                .map(|route| privacy.exposure_to(&PeerInfo { seats, ..Default::default() }, route))
        };
        assert_eq!(exposures(false, Seats::first(1)), [Shared, Shared, Concealed]);
        assert_eq!(exposures(true, Seats::first(1)), [Shared, Indirect, Indirect]);
        assert_eq!(exposures(false, Seats::NONE), [Concealed, Indirect, Indirect]);
    }
}
