//! Calls that need no session.

use std::ffi::c_char;

use super::boundary::{LAST_ERROR, Out, guard};
use super::result::FramelockResult;

/// This header's version, as 10000 * major + 100 * minor + patch.
pub const FRAMELOCK_VERSION: u32 = 300;
/// The most players in a mesh.
pub const FRAMELOCK_MAX_PLAYERS: u32 = 16;
/// The most players in a match that has a hub.
pub const FRAMELOCK_MAX_HUB_PLAYERS: u32 = 32;
/// The peer id of a hub that holds no seat, or that has not admitted us. It is no seat's number, so do
/// not index by it.
pub const FRAMELOCK_HUB_PEER: u32 = 32;
/// The largest input of one player for one frame, in bytes.
pub const FRAMELOCK_MAX_INPUT_SIZE: u32 = 1024;
/// The longest delay, in frames.
pub const FRAMELOCK_MAX_DELAY_FRAMES: u32 = 60;
/// The largest datagram, in bytes.
pub const FRAMELOCK_MAX_DATAGRAM_SIZE: u32 = 1160;
/// The largest command, in bytes.
pub const FRAMELOCK_MAX_COMMAND_SIZE: u32 = 16384;
/// The largest message, in bytes.
pub const FRAMELOCK_MAX_MESSAGE_SIZE: u32 = 256;
/// The largest data of a match, in bytes.
pub const FRAMELOCK_MAX_MATCH_DATA_SIZE: u32 = 134_217_728;
/// The largest data of one player, in bytes.
pub const FRAMELOCK_MAX_PLAYER_DATA_SIZE: u32 = 65536;
/// The most spectators of one peer.
pub const FRAMELOCK_MAX_SPECTATORS: u32 = 32;
/// The size of a key, in bytes.
pub const FRAMELOCK_KEY_SIZE: usize = 32;
/// The player or peer value that means "none".
pub const FRAMELOCK_NOBODY: u32 = 0xFFFF_FFFF;

/// The library's version, in the form of FRAMELOCK_VERSION. A program works with any library
/// whose version is at least that of the header it was built with.
#[unsafe(no_mangle)]
pub extern "C" fn framelock_version() -> u32 {
    FRAMELOCK_VERSION
}

/// The cause and the fix of this thread's last negative result; empty if there has been none.
/// Never NULL. The text stays until this thread's next negative result.
#[unsafe(no_mangle)]
pub extern "C" fn framelock_last_error() -> *const c_char {
    LAST_ERROR.with(|text| text.as_ptr().cast_const().cast())
}

/// Writes FRAMELOCK_KEY_SIZE random bytes to `key`, for your lobby to hand to every player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_generate_key(key: *mut u8) -> FramelockResult {
    guard(|| {
        let out = unsafe { Out::new(key.cast::<crate::Key>(), "key") }?;
        crate::generate_key().map(|key| out.set(key))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_header_has_the_version_of_the_crate() {
        let parts = env!("CARGO_PKG_VERSION").split('.').map(|part| part.parse::<u32>().unwrap());
        assert_eq!(parts.fold(0, |all, part| all * 100 + part), super::framelock_version());
    }
}
