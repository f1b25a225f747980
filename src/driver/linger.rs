//! How long a session that is dropped goes on sending.

use std::time::Duration;

use crate::api::event::State;
use crate::session::Core;

/// For its disconnect notice to be acknowledged.
pub const LINGER: Duration = Duration::from_millis(250);

/// For spectators that are still being sent the end of the match.
pub const SPECTATORS_LINGER: Duration = Duration::from_secs(5);

/// This ends by itself once they stop making progress.
pub fn is_serving_spectators(core: &mut Core) -> bool {
    core.state() == State::Leaving && core.owes_spectators() && !core.awaits_result()
}
