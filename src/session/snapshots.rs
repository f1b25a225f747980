//! The game's state on its way into the session and out of it.

use std::sync::Arc;

use crate::api::error::{Cause, Error};
use crate::common::ids::Frame;
use crate::format::blob::Blob;

/// What the game has to load before it applies the frame just stepped.
#[derive(Default)]
enum Load {
    #[default]
    Nothing,
    Due(Blob),
    Fetched(Blob),
}

/// How far the game is with giving its state after some frame.
#[derive(Default)]
enum Save {
    #[default]
    Unasked,
    Asked(Frame),
    Given(Frame, Blob),
}

#[derive(Default)]
pub struct Snapshots {
    /// A state, and the frame that is to be applied to it.
    coming: Option<(Frame, Blob)>,
    /// The game enters the match with that state, so it has none of its own to go on with.
    is_entry: bool,
    load: Load,
    save: Save,
}

fn check_fits(snapshot: &Blob, capacity: usize) -> Result<(), Error> {
    let needed = snapshot.bytes().len();
    if needed > capacity { Err(Error(Cause::BufferTooSmall { capacity, needed })) } else { Ok(()) }
}

impl Snapshots {
    /// For a match that the game enters at `frame`.
    pub fn starting_from(frame: Frame, snapshot: Blob) -> Self {
        Self { coming: Some((frame, snapshot)), is_entry: true, ..Self::default() }
    }

    /// The game is told to load this once `frame` is stepped.
    pub fn load_before(&mut self, frame: Frame, snapshot: Blob) {
        self.coming = Some((frame, snapshot));
        self.is_entry = false;
    }

    /// Fails, and changes nothing, if the game has missed a load.
    pub fn begin_step(&mut self) -> Result<(), Error> {
        match self.load {
            Load::Nothing => {}
            Load::Fetched(_) => self.load = Load::Nothing,
            Load::Due(_) => {
                return Err(Error::state(
                    "the last frame came with a snapshot that was never fetched; after each \
                     step or prediction, get the snapshot and load it before applying the frame",
                ));
            }
        }
        Ok(())
    }

    pub fn handle_stepped(&mut self, frame: Frame) {
        if let Some((_, snapshot)) = self.coming.take_if(|(before, _)| *before == frame) {
            self.load = Load::Due(snapshot);
        }
    }

    /// As `fetch`, in a pause. A game that enters the match may load its state before the first frame.
    pub fn fetch_early(&mut self, capacity: usize) -> Result<Option<Arc<Vec<u8>>>, Error> {
        if let Some((_, snapshot)) = self.coming.as_ref().filter(|_| self.is_entry) {
            check_fits(snapshot, capacity)?;
            self.load = Load::Fetched(snapshot.clone());
            self.coming = None;
        }
        self.fetch(capacity)
    }

    /// What is to be loaded, if anything. It counts as fetched only if it fits in `capacity`.
    pub fn fetch(&mut self, capacity: usize) -> Result<Option<Arc<Vec<u8>>>, Error> {
        let (Load::Due(snapshot) | Load::Fetched(snapshot)) = &self.load else { return Ok(None) };
        check_fits(snapshot, capacity)?;
        let bytes = snapshot.share();
        self.load = Load::Fetched(snapshot.clone());
        Ok(bytes)
    }

    /// Whether the game's state is about to be replaced, and so of use to nobody.
    pub fn is_state_stale(&self) -> bool {
        self.coming.is_some() || matches!(self.load, Load::Due(_))
    }

    /// The game is told that its state after this frame is wanted.
    pub fn ask(&mut self, frame: Frame) {
        self.save = Save::Asked(frame);
    }

    pub fn was_asked(&self, frame: Frame) -> bool {
        matches!(self.save, Save::Asked(asked) if asked == frame)
    }

    pub fn give(&mut self, frame: Frame, snapshot: Blob) {
        self.save = Save::Given(frame, snapshot);
    }

    /// The state after this frame, if that is the last that the game gave. It is not asked twice.
    pub fn given(&self, frame: Frame) -> Option<&Blob> {
        match &self.save {
            Save::Given(after, snapshot) if *after == frame => Some(snapshot),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_comes_with_its_frame_and_holds_up_the_next_until_it_is_fetched_whole() {
        let mut snapshots = Snapshots::default();
        snapshots.load_before(Frame(5), Blob::new(vec![1, 2]));
        snapshots.handle_stepped(Frame(4));
        assert!(snapshots.fetch(2).unwrap().is_none() && snapshots.begin_step().is_ok());
        snapshots.handle_stepped(Frame(5));
        assert!(snapshots.fetch(1).is_err() && snapshots.begin_step().is_err());
        assert!(snapshots.fetch(2).unwrap().is_some() && snapshots.begin_step().is_ok());
        assert!(snapshots.fetch(2).unwrap().is_none());
    }
}
