//! Saving and loading the game's state when the session asks.

use std::sync::Arc;

use super::Session;
use crate::api::config::within;
use crate::api::error::Error;
use crate::common::units::MAX_MATCH_DATA_SIZE;
use crate::format::blob::Blob;

impl Session {
    /// Whether the game is to call [`Session::give_snapshot`] now. With
    /// [`Config::snapshots`](crate::Config::snapshots), ask after every call of
    /// [`Session::step_frame`] and the update that follows it, even if the step yielded no frame.
    pub fn wants_snapshot(&self) -> bool {
        self.shared.with_core(|core, now| core.wants_snapshot(now))
    }

    /// Gives the game's whole state after the frame that was last stepped, from 1 to
    /// [`MAX_MATCH_DATA_SIZE`] bytes. It is copied. It is an error unless one is wanted.
    pub fn give_snapshot(&self, state: &[u8]) -> Result<(), Error> {
        within("the snapshot's size", state.len() as f64, 1, MAX_MATCH_DATA_SIZE as u32)?;
        let snapshot = Blob::copy_of(state)?;
        self.shared.update(|inner, now| inner.core.give_snapshot(now, snapshot))
    }

    /// The snapshot to load before simulating the frame just stepped, if there is one. With
    /// [`Config::snapshots`](crate::Config::snapshots), ask after every frame, or with prediction
    /// after each predicted frame. If there was one and the game never asked, the next step fails.
    /// A joiner or a spectator that also asks after [`NotReady`](crate::Step::NotReady) gets its
    /// state during a pause, and not again with its first frame.
    pub fn snapshot(&self) -> Option<Arc<Vec<u8>>> {
        self.snapshot_within(usize::MAX).expect("no snapshot is larger than memory")
    }

    /// As `snapshot`, but one that is over `capacity` is an error, and stays to be fetched.
    pub(crate) fn snapshot_within(&self, capacity: usize) -> Result<Option<Arc<Vec<u8>>>, Error> {
        self.shared.with_core(|core, _| core.snapshot(capacity))
    }
}
