//! The players that a seed's faults spare, and that must therefore still be playing at the end.
//!
//! A survivor still meets loss, lag, short outages and a busy game. It never crashes, leaves or is
//! kicked, and no link between two survivors is down for as long as the disconnect timeout. In a
//! mesh they hold more than half of the seats, so they always have a majority.

use std::ops::Range;

use fastrand::Rng;

use crate::internet::SERVER;

pub(super) enum Survivors {
    /// Anything may happen to anyone.
    None,
    /// The first games, the host among them. Anything may happen to the rest and to their links.
    WithHost(usize),
    /// The first guests. The rest only crash, leave or lose all their links at once, because with
    /// partial cuts more than one side could play on. No match finishes, since a rematch needs the
    /// host.
    WithoutHost(usize),
    /// The server that runs the hub, and these players, who need not include the first leader.
    WithServer(Range<usize>),
}

impl Survivors {
    /// For a match whose first `peers` games hold all `seats`.
    pub fn draw(rng: &mut Rng, peers: usize, seats: usize, outlives_host: bool) -> Self {
        let majority = seats / 2 + 1;
        match rng.u8(..6) {
            0 if majority < peers && outlives_host => Self::WithoutHost(majority),
            0..=3 if majority <= peers => Self::WithHost(majority),
            _ => Self::None,
        }
    }

    /// For a match of a hub and `peers - 1` guests. Any of them can play on, so long as the hub does.
    pub fn draw_with_hub(rng: &mut Rng, peers: usize) -> Self {
        if rng.u8(..5) == 0 { Self::None } else { Self::WithHost(rng.usize(2..=peers)) }
    }

    /// For a match of `peers` players on the server.
    pub fn draw_with_server(rng: &mut Rng, peers: usize) -> Self {
        let first = rng.usize(..peers);
        if rng.u8(..5) == 0 {
            Self::None
        } else {
            Self::WithServer(first..rng.usize(first + 1..=peers))
        }
    }

    pub fn games(&self) -> Range<usize> {
        match *self {
            Self::None => 0..0,
            Self::WithHost(count) => 0..count,
            Self::WithoutHost(count) => 1..1 + count,
            Self::WithServer(ref games) => games.clone(),
        }
    }

    pub fn contains(&self, game: usize) -> bool {
        self.games().contains(&game) || game == SERVER && matches!(self, Self::WithServer(_))
    }

    pub fn excludes_host(&self) -> bool {
        matches!(self, Self::WithoutHost(_))
    }

    /// Whether this link may be down for long while others of the same games are not.
    pub fn may_cut(&self, a: usize, b: usize) -> bool {
        !(self.excludes_host() || self.contains(a) && self.contains(b))
    }
}
