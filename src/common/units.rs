//! The quantities that every layer speaks in.

use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};
use std::time::Duration;

/// The most players in a mesh.
pub const MAX_PLAYERS: u32 = 16;
/// The most players in a match that has a hub.
pub const MAX_HUB_PLAYERS: u32 = 32;
/// The largest data of a match, in bytes.
pub const MAX_MATCH_DATA_SIZE: usize = 128 << 20;
/// The largest data of one player, in bytes.
pub const MAX_PLAYER_DATA_SIZE: usize = 64 << 10;
/// The largest input of one player for one frame, in bytes.
pub const MAX_INPUT_SIZE: usize = 1024;
/// The longest delay, in frames.
pub const MAX_DELAY_FRAMES: u32 = 60;
/// The most frames that may be shown before they are confirmed.
pub const MAX_PREDICTION_FRAMES: u32 = 30;
/// How far a peer's input may reach beyond the next frame that it steps.
pub(crate) const MAX_LEAD_FRAMES: u32 = MAX_DELAY_FRAMES + MAX_PREDICTION_FRAMES + 1;
/// The frames of input that are kept for each seat.
///
/// A peer stores at most a delay ahead of its next frame, which is at most a delay ahead of ours.
/// With prediction it may be further ahead, and its log then waits to be read.
pub const RING_FRAMES: u32 = 128;
const _: () = assert!(
    RING_FRAMES > 2 * (MAX_DELAY_FRAMES + 1) + 1
        && RING_FRAMES > MAX_LEAD_FRAMES + MAX_PREDICTION_FRAMES + 4
);
/// The largest datagram that a session sends or accepts, in bytes.
pub const MAX_DATAGRAM_SIZE: usize = 1160;
/// The largest datagram, with a relay's header.
pub(crate) const MAX_WIRE_SIZE: usize = MAX_DATAGRAM_SIZE + 64;
/// The largest command, in bytes.
pub const MAX_COMMAND_SIZE: usize = 16_384;
/// The largest message, in bytes.
pub const MAX_MESSAGE_SIZE: usize = 256;
/// The longest description of a game, in bytes.
pub const MAX_DESCRIPTION_SIZE: usize = 127;
/// The most spectators of one peer.
pub const MAX_SPECTATORS: u32 = 32;

/// The slowest speed, in percent of the tick rate.
pub const MIN_SPEED_PERCENT: u32 = 25;
/// The fastest speed, in percent of the tick rate.
pub const MAX_SPEED_PERCENT: u32 = 400;

/// How fast a match runs, in percent of its tick rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Speed(u16);

impl Speed {
    pub const NORMAL: Self = Self(100);

    pub fn new(percent: u32) -> Option<Self> {
        (MIN_SPEED_PERCENT..=MAX_SPEED_PERCENT).contains(&percent).then_some(Self(percent as u16))
    }

    pub fn percent(self) -> u16 {
        self.0
    }
}

/// A signed span of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Micros(pub i64);

impl Micros {
    pub const ZERO: Self = Self(0);
    /// About 18,000 years: beyond any session, yet far from overflow when added to a `Time`.
    pub const FOREVER: Self = Self(1 << 59);

    pub const fn from_ms(ms: i64) -> Self {
        Self(ms * 1000)
    }

    /// A config's timeout, where none is for ever.
    pub fn limit(timeout: Option<Duration>) -> Self {
        timeout.map_or(Self::FOREVER, Self::from)
    }

    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }
}

impl From<Duration> for Micros {
    fn from(span: Duration) -> Self {
        Self(span.as_micros().min(Self::FOREVER.0 as u128) as i64)
    }
}

impl From<Micros> for Duration {
    /// A negative span becomes zero.
    fn from(span: Micros) -> Self {
        Duration::from_micros(span.0.max(0) as u64)
    }
}

/// An instant on this session's clock, in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Time(pub i64);

impl Time {
    pub const LONG_AGO: Self = Self(-(1 << 61));
    pub const NEVER: Self = Self(1 << 61);
}

macro_rules! operators {
    ($($trait:ident $method:ident: $left:ident $op:tt $right:ident = $out:ident;)*) => {$(
        impl $trait<$right> for $left {
            type Output = $out;
            fn $method(self, other: $right) -> $out {
                $out(self.0 $op other.0)
            }
        }
    )*};
}

operators! {
    Add add: Micros + Micros = Micros;
    Sub sub: Micros - Micros = Micros;
    Add add: Time + Micros = Time;
    Sub sub: Time - Micros = Time;
    Sub sub: Time - Time = Micros;
}

impl Mul<i64> for Micros {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self(self.0 * factor)
    }
}

impl Div<i64> for Micros {
    type Output = Self;
    fn div(self, divisor: i64) -> Self {
        Self(self.0 / divisor)
    }
}

impl Neg for Micros {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl AddAssign for Micros {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl SubAssign for Micros {
    fn sub_assign(&mut self, other: Self) {
        self.0 -= other.0;
    }
}

impl AddAssign<Micros> for Time {
    fn add_assign(&mut self, span: Micros) {
        self.0 += span.0;
    }
}

/// An input delay in 256ths of a frame. Only sub-frame pacing uses the fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Delay(pub u16);

impl Delay {
    pub const PARTS: u16 = 256;
    pub const MAX: Self = Self(MAX_DELAY_FRAMES as u16 * Self::PARTS);

    pub fn frames(frames: u32) -> Self {
        Self(frames.min(MAX_DELAY_FRAMES) as u16 * Self::PARTS)
    }

    /// Its whole frames, and the rest.
    pub fn split(self) -> (u32, Self) {
        ((self.0 / Self::PARTS).into(), Self(self.0 % Self::PARTS))
    }

    /// Rounded up.
    pub fn whole_frames(self) -> u32 {
        self.0.div_ceil(Self::PARTS).into()
    }
}

/// Frames per second as an exact fraction, such as 60000/1001.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickRate {
    /// Frames in `denominator` seconds.
    pub numerator: u32,
    /// Seconds that `numerator` frames take.
    pub denominator: u32,
}

impl Default for TickRate {
    fn default() -> Self {
        Self::hz(60)
    }
}

impl TickRate {
    /// A whole number of frames per second.
    pub const fn hz(frames_per_second: u32) -> Self {
        Self { numerator: frames_per_second, denominator: 1 }
    }

    /// In lowest terms, so that 120/2 and 60/1 compare equal.
    pub(crate) fn reduced(self) -> Self {
        let mut a = self.numerator;
        let mut b = self.denominator;
        while b != 0 {
            (a, b) = (b, a % b);
        }
        Self { numerator: self.numerator / a.max(1), denominator: self.denominator / a.max(1) }
    }

    /// The frames per second of a match that runs at this speed.
    pub(crate) fn at(self, speed: Speed) -> Self {
        let numerator = u64::from(self.numerator) * u64::from(speed.0);
        // Keeps products with a span from overflowing, at a cost of under one part in a million.
        let excess = (u64::BITS - numerator.leading_zeros()).saturating_sub(30);
        let denominator = (self.denominator * u32::from(Speed::NORMAL.0)) >> excess;
        Self { numerator: (numerator >> excess) as u32, denominator }.reduced()
    }

    /// The microseconds that `numerator` frames take.
    pub(crate) fn cycle_us(self) -> i64 {
        i64::from(self.denominator) * 1_000_000
    }

    pub(crate) fn period(self) -> Micros {
        self.span(Delay::frames(1))
    }

    pub(crate) fn span(self, delay: Delay) -> Micros {
        let parts_per_cycle = i64::from(self.numerator) * i64::from(Delay::PARTS);
        Micros(i64::from(delay.0) * self.cycle_us() / parts_per_cycle)
    }

    /// The least delay that is as long as `span`.
    pub(crate) fn delay_spanning(self, span: Micros) -> Delay {
        let parts = span.0.clamp(0, 60_000_000) * i64::from(Delay::PARTS) / self.period().0 + 1;
        Delay(parts.min(Delay::MAX.0.into()) as u16)
    }

    /// Rounded down; a negative span holds none.
    pub(crate) fn whole_frames_in(self, span: Micros) -> u32 {
        let span_us = span.0.clamp(0, 3_600_000_000);
        (span_us * i64::from(self.numerator) / self.cycle_us()) as u32
    }
}

impl fmt::Display for TickRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.numerator, self.denominator)
    }
}
