//! What this session says of itself in a handshake.

use crate::Config;
use crate::api::event::Denial;
use crate::api::rules::Rules;
use crate::common::ids::Seats;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::handshake::{DelayLimits, Hello, PeerInfo, SharedSettings};
use crate::net::endpoint::Verdict;
use crate::session::admission::{Rejoin, SeatPlan};
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    pub config: &'a Config,
    /// The session's random name.
    pub token: u64,
    pub plan: &'a SeatPlan,
    pub delay_limits: DelayLimits,
}

impl Identity<'_> {
    /// `your_seats` are those that we take the other peer to have.
    pub fn introduce(self, your_seats: Seats) -> PeerInfo {
        PeerInfo {
            token: self.token,
            seats: self.plan.local(),
            your_seats,
            user_id: self.config.user_id,
            rules: Rules::of(self.config),
            takes_snapshots: self.config.snapshots,
            hides_address: !self.config.share_addresses,
            is_hub: self.plan.is_hub(),
            ticket: None,
        }
    }

    pub fn hello(self, your_seats: Seats, rejoin: Option<&Rejoin>) -> Hello {
        let is_seatless = self.plan.local().is_empty();
        Hello {
            from: PeerInfo { ticket: rejoin.map(Rejoin::claim), ..self.introduce(your_seats) },
            wanted_seats: if is_seatless { self.plan.own_count() as u8 } else { 0 },
            // A peer that has laid out seats of its own depends on their number.
            follows: self.config.follow_host && is_seatless,
            insists: rejoin.is_some_and(Rejoin::wants_only_the_leader),
            delay_limits: self.delay_limits,
            terms: SharedSettings::of(self.config),
        }
    }

    /// What a host tells those who have yet to join, less its game's description.
    pub fn advertise(
        self,
        free_seats: usize,
        spectator_places: usize,
        under_way: bool,
    ) -> Advertisement<'static> {
        advertise(self.config, self.token, free_seats, spectator_places, under_way)
    }

    /// Whether the caller would take on our settings.
    pub fn can_be_followed_by(self, hello: &Hello) -> bool {
        hello.follows && hello.terms.can_follow(&SharedSettings::of(self.config))
    }

    /// The answer of a session that admits nobody, so that a caller still learns why.
    pub fn refuse(self, hello: &Hello, why: Denial) -> Verdict {
        let why = match hello.from.ticket {
            Some(_) if hello.insists => return Verdict::Ignore,
            Some(_) if why != Denial::Ended => Denial::ForeignTicket,
            _ => why,
        };
        let mismatch = SharedSettings::of(self.config).check(&hello.terms).err();
        Verdict::Refuse(mismatch.filter(|_| !self.can_be_followed_by(hello)).unwrap_or(why.into()))
    }
}

pub fn advertise(
    config: &Config,
    token: u64,
    free_seats: usize,
    spectator_places: usize,
    under_way: bool,
) -> Advertisement<'static> {
    Advertisement {
        token,
        terms: SharedSettings::of(config),
        rules: Rules::of(config),
        free_seats: free_seats as u8,
        spectator_places: spectator_places as u8,
        under_way,
        needs_key: config.key.is_some(),
        description: "",
    }
}
