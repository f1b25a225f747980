//! The config struct.

use std::ffi::c_char;
use std::ptr;
use std::time::Duration;

use super::boundary::{Growing, OutStruct, check_struct_size, guard, text};
use super::library::FRAMELOCK_KEY_SIZE;
use super::result::FramelockResult;
use crate::api::config::within;
use crate::api::error::Cause;
use crate::{Config, Error, FakeLink, TickRate};

/// Delay mode: `delay_frames` for the whole match. If peers differ, the largest applies, within
/// every peer's `max_delay_frames`.
pub const FRAMELOCK_DELAY_FIXED: u32 = 0;
/// Delay mode: measured before the match, and constant during it.
pub const FRAMELOCK_DELAY_VARIABLE: u32 = 1;
/// Delay mode: starts as variable, and grows by the number of frames stalled when the link causes a
/// stall.
pub const FRAMELOCK_DELAY_DYNAMIC: u32 = 2;
/// Delay mode: starts as variable, then moves up and down to minimise lag plus frozen time. The
/// default.
pub const FRAMELOCK_DELAY_ADAPTIVE: u32 = 3;

/// Pacing: the game ticks on its own timer or vsync. The default.
pub const FRAMELOCK_PACING_GAME: u32 = 0;
/// Pacing: the game ticks while framelock_time_until_tick_us() is 0. This holds the peers in
/// phase, which saves half a frame of delay.
pub const FRAMELOCK_PACING_TICK: u32 = 1;
/// Pacing: as tick, and the game also pushes input when framelock_time_until_input_us() is 0, so
/// the adaptive delay need not be a whole number of frames.
pub const FRAMELOCK_PACING_SUBFRAME: u32 = 2;

/// Transport: a UDP socket that the session owns. The default.
pub const FRAMELOCK_TRANSPORT_UDP: u32 = 0;
/// Transport: the game carries the datagrams, over Steam, EOS or a console's network.
pub const FRAMELOCK_TRANSPORT_EXTERNAL: u32 = 1;

/// Clock: the operating system's monotonic clock. The default.
pub const FRAMELOCK_CLOCK_SYSTEM: u32 = 0;
/// Clock: framelock_set_time_us(), for tests in virtual time.
pub const FRAMELOCK_CLOCK_MANUAL: u32 = 1;

/// Quorum: the side with more than half of the peers, and at least two, plays on. It may replace a
/// silent leader. The default.
pub const FRAMELOCK_QUORUM_MAJORITY: u32 = 0;
/// Quorum: the leader's side plays on, even if that is the leader alone. Another peer becomes
/// the leader only if this one leaves cleanly.
pub const FRAMELOCK_QUORUM_LEADER: u32 = 1;

/// Topology: every peer sends its input to every other, and all wait for the slowest. The default.
pub const FRAMELOCK_TOPOLOGY_MESH: u32 = 0;
/// Topology: the host makes the frames on its own clock and waits for nobody. It may hold seats or none.
pub const FRAMELOCK_TOPOLOGY_HUB: u32 = 1;
/// Topology: the room's server is the hub. Nobody hosts: the player who opens the room leads it, and
/// another takes over when that one goes.
pub const FRAMELOCK_TOPOLOGY_SERVER: u32 = 2;

// `FramelockConfig`, its defaults and its conversion, from the table in api/settings/mod.rs.
include!(concat!(env!("OUT_DIR"), "/c_config.rs"));

impl Growing for FramelockConfig {
    const FIRST_SIZE: usize = 152 + 2 * size_of::<*const c_char>();
}

pub(super) fn fake_link(lag_ms: u32, jitter_ms: u32, loss_percent: f32) -> FakeLink {
    FakeLink::new(millis(lag_ms), millis(jitter_ms), loss_percent)
}

fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}

fn port(name: &'static str, port: u32) -> Result<u16, Error> {
    within(name, port, 0, u16::MAX.into()).map(|()| port as u16)
}

/// The option at the index `code`; they are listed in the order of their constants.
fn choose<T: Copy>(name: &'static str, code: u32, options: &[T]) -> Result<T, Error> {
    within(name, code, 0, options.len() as u32 - 1).map(|()| options[code as usize])
}

impl FramelockConfig {
    /// Reads the fields that the caller's version of the header has, and defaults the rest.
    pub(super) unsafe fn read(config: *const Self) -> Result<Config, Error> {
        if config.is_null() {
            return Err(Error(Cause::Null("config")));
        }
        let size = check_struct_size::<Self>(unsafe { config.cast::<u32>().read() } as usize)?;
        let mut whole = Self::defaults();
        unsafe {
            ptr::copy_nonoverlapping(config.cast::<u8>(), (&raw mut whole).cast(), size);
            whole.convert()
        }
    }
}

/// Fills in the defaults. Pass `sizeof(FramelockConfig)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_config_init(
    config: *mut FramelockConfig,
    size: usize,
) -> FramelockResult {
    guard(|| {
        unsafe { OutStruct::new(config, size, "config") }
            .map(|out| out.set(FramelockConfig::defaults()))
    })
}
