//! What the two messages of the handshake say.

use super::ticket::Claim;
use super::{Malformed, Reader, Route, Writer};
use crate::api::config::{Config, DelayMode, Topology};
use crate::api::event::{Denial, Mismatch, MismatchKind};
use crate::api::rules::Rules;
use crate::common::hash::{FNV_BASIS, fnv_1a};
use crate::common::ids::{PeerId, Seats};
use crate::common::units::TickRate;

const ACCEPTED: u8 = 0;
const REFERRED: u8 = 0xfe;
const ADVISED: u8 = 0xff;

/// The last of the shared settings has the topology from this bit up, and below it a mesh's delay mode.
/// A hub's guests each have their own.
const TOPOLOGY_SHIFT: u32 = 8;

/// The settings that peers must share, in the order of `SharedSettings::KINDS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedSettings(pub [u64; 5]);

impl SharedSettings {
    const KINDS: [MismatchKind; 5] = [
        MismatchKind::GameId,
        MismatchKind::InputSize,
        MismatchKind::TickRate,
        MismatchKind::PlayerCount,
        MismatchKind::DelayMode,
    ];

    pub fn of(config: &Config) -> Self {
        let rate = config.tick_rate.reduced();
        Self([
            fnv_1a(FNV_BASIS, config.game_id.as_bytes()),
            config.input_size as u64,
            u64::from(rate.numerator) << 32 | u64::from(rate.denominator),
            config.player_count.into(),
            match config.topology {
                Topology::Mesh => config.delay_mode as u64,
                topology => (topology as u64) << TOPOLOGY_SHIFT,
            },
        ])
    }

    fn topology_code(&self) -> u64 {
        self.0[4] >> TOPOLOGY_SHIFT
    }

    pub fn is_same_game(&self, theirs: &Self) -> bool {
        self.0[0] == theirs.0[0]
    }

    /// The hash of the game id.
    pub fn game(&self) -> u64 {
        self.0[0]
    }

    /// Whether they differ in nothing but what a caller can take from its host.
    pub fn can_follow(&self, theirs: &Self) -> bool {
        self.0[..2] == theirs.0[..2] && self.topology_code() == theirs.topology_code()
    }

    /// `config` with these settings, unless no session can have them.
    pub fn applied_to(&self, config: &Config) -> Option<Config> {
        let [_, input_size, rate, player_count, delay_mode] = self.0;
        let topology = Topology::from_code(self.topology_code())?;
        let config = Config {
            topology,
            input_size: input_size.try_into().ok()?,
            tick_rate: TickRate { numerator: (rate >> 32) as u32, denominator: rate as u32 },
            player_count: player_count.try_into().ok()?,
            delay_mode: match topology {
                Topology::Mesh => DelayMode::from_code(delay_mode)?,
                _ => config.delay_mode,
            },
            ..config.clone()
        };
        let is_valid = config.validate().is_ok() && Self::of(&config).0[1..] == self.0[1..];
        is_valid.then_some(config)
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut terms = Self([0; 5]);
        for term in &mut terms.0 {
            *term = from.u64()?;
        }
        Ok(terms)
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        for term in &self.0 {
            out.u64(*term);
        }
    }

    /// The first term in which they differ.
    pub fn check(&self, theirs: &Self) -> Result<(), Mismatch> {
        let topologies = (self.topology_code(), theirs.topology_code());
        if self.is_same_game(theirs) && topologies.0 != topologies.1 {
            return Err(Mismatch::new(MismatchKind::Topology, topologies.0, topologies.1));
        }
        match (0..Self::KINDS.len()).find(|at| self.0[*at] != theirs.0[*at]) {
            Some(at) => Err(Mismatch::new(Self::KINDS[at], self.0[at], theirs.0[at])),
            None => Ok(()),
        }
    }
}

/// The least delay that a game insists on and the most that it allows, in frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DelayLimits {
    pub least: u8,
    pub most: u8,
}

impl DelayLimits {
    /// Whether any delay suits both.
    pub fn check(self, theirs: Self) -> Result<(), Mismatch> {
        if self.least <= theirs.most && theirs.least <= self.most {
            return Ok(());
        }
        let [ours, theirs] =
            [self, theirs].map(|it| u16::from_le_bytes([it.least, it.most]).into());
        Err(Mismatch::new(MismatchKind::DelayLimits, ours, theirs))
    }
}

/// What each side says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeerInfo {
    /// The speaker's random id for its session.
    pub token: u64,
    pub seats: Seats,
    /// Seats that the speaker takes the listener to hold, or in a welcome gives to it.
    pub your_seats: Seats,
    pub user_id: u64,
    /// The rules that its game has asked for, or from a leader those in force.
    pub rules: Rules,
    /// Its game can load a state.
    pub takes_snapshots: bool,
    /// It tells its address to nobody.
    pub hides_address: bool,
    /// It is a hub, and so no spectator even if it has no seats.
    pub is_hub: bool,
    /// The claim of a caller that is rejoining.
    pub ticket: Option<Claim>,
}

impl PeerInfo {
    /// `None` for a spectator, or a caller that has yet to be given seats.
    pub fn id(&self) -> Option<PeerId> {
        self.seats.holder().or(self.is_hub.then_some(PeerId::HUB))
    }
    fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (token, seats, your_seats) = (from.u64()?, from.wide_set()?, from.wide_set()?);
        let (user_id, rules) = (from.u64()?, Rules(from.u16()?));
        let [takes_snapshots, has_ticket, hides_address, is_hub] = from.flags()?;
        let ticket = has_ticket.then(|| Claim::read(from)).transpose()?;
        Ok(Self {
            token,
            seats,
            your_seats,
            user_id,
            rules,
            takes_snapshots,
            hides_address,
            is_hub,
            ticket,
        })
    }

    fn write(&self, out: &mut Writer<'_>) {
        out.u64(self.token);
        out.u32(self.seats.bits());
        out.u32(self.your_seats.bits());
        out.u64(self.user_id);
        out.u16(self.rules.0);
        out.flags(&[self.takes_snapshots, self.ticket.is_some(), self.hides_address, self.is_hub]);
        if let Some(claim) = &self.ticket {
            claim.write(out);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hello {
    pub from: PeerInfo,
    /// How many open seats a caller without any asks for.
    pub wanted_seats: u8,
    /// It would take the listener's player count, tick rate and delay mode.
    pub follows: bool,
    /// It has a ticket, and wants an answer only from whoever can judge that.
    pub insists: bool,
    pub delay_limits: DelayLimits,
    pub terms: SharedSettings,
}

impl Hello {
    pub fn is_from_spectator(&self) -> bool {
        self.from.seats.is_empty() && self.wanted_seats == 0 && self.from.ticket.is_none()
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (introduction, wanted_seats) = (PeerInfo::read(from)?, from.u8()?);
        let ([follows, insists], terms) = (from.flags()?, SharedSettings::read(from)?);
        let delay_limits = DelayLimits { least: from.u8()?, most: from.u8()? };
        Ok(Self { from: introduction, wanted_seats, follows, insists, delay_limits, terms })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        self.from.write(out);
        out.u8(self.wanted_seats);
        out.flags(&[self.follows, self.insists]);
        self.terms.write(out);
        out.bytes(&[self.delay_limits.least, self.delay_limits.most]);
    }
}

/// The answer to a hello that could be read. A mismatch is as its holder sees it, so reading one
/// swaps its two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Welcome {
    Accepted(PeerInfo),
    Refused(Mismatch),
    /// To a caller that follows: call again with these.
    Advised(SharedSettings),
    /// To a caller with a ticket: the leader is there.
    Referred(Route),
}

impl Welcome {
    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let kind = match from.u8()? {
            ACCEPTED => return PeerInfo::read(from).map(Self::Accepted),
            REFERRED => return Route::read(from).map(Self::Referred),
            ADVISED => return SharedSettings::read(from).map(Self::Advised),
            code => MismatchKind::from_code(code).ok_or(Malformed)?,
        };
        let (theirs, ours) = (from.u64()?, from.u64()?);
        Ok(Self::Refused(match kind {
            MismatchKind::Full => Denial::from_code(theirs).ok_or(Malformed)?.into(),
            _ => Mismatch::new(kind, ours, theirs),
        }))
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Accepted(introduction) => {
                out.u8(ACCEPTED);
                introduction.write(out);
            }
            Self::Advised(terms) => {
                out.u8(ADVISED);
                terms.write(out);
            }
            Self::Referred(route) => {
                out.u8(REFERRED);
                route.write(out);
            }
            Self::Refused(why) => {
                out.u8(why.kind as u8);
                out.u64(why.denial.map_or(why.ours, |denial| denial as u64));
                out.u64(why.theirs);
            }
        }
    }
}
