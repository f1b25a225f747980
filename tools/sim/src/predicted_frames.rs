//! The predicted frames that a game shows ahead of its confirmed ones.

use std::collections::VecDeque;

use framelock::{Config, MAX_COMMAND_SIZE, Player, Prediction, Session, Topology};

/// The seats, inputs and commands of one frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FrameContents {
    pub seated: u32,
    pub inputs: Vec<u8>,
    pub commands: Vec<(Player, Vec<u8>)>,
    /// The age of each input that is predicted, or is a hub's stand-in, if the game asks.
    pub ages: Vec<(Player, u32)>,
}

/// Like a real game, it reads again only the frames that a prediction rolls back.
#[derive(Default)]
pub(crate) struct PredictedFrames {
    /// Whether what the game simulates depends on how old a predicted input is.
    pub decays: bool,
    /// The first of `frames`.
    first: u32,
    frames: VecDeque<FrameContents>,
    buffer: Vec<u8>,
}

impl PredictedFrames {
    /// Rolls back and re-reads what has changed, and returns the newest frame. Panics unless
    /// `first_changed` is exact.
    pub fn apply(
        &mut self,
        session: &Session,
        config: &Config,
        prediction: Prediction,
    ) -> Option<&FrameContents> {
        let first_changed = prediction.first_changed;
        if self.frames.is_empty() {
            self.first = first_changed;
        }
        let kept =
            first_changed.checked_sub(self.first).expect("a stepped frame never changes") as usize;
        assert!(kept <= self.frames.len(), "frames count up");
        let before = self.frames.split_off(kept).pop_front();
        for frame in prediction.frames() {
            let contents = self.read(session, config, frame);
            self.frames.push_back(contents);
        }
        let is_needless = before.is_some() && before.as_ref() == self.frames.get(kept);
        // With a hub, our own input may change twice between two predictions, and so be as it was.
        let may_be = config.check_prediction || config.topology != Topology::Mesh;
        assert!(!is_needless || may_be, "frame {first_changed} has not changed");
        self.frames.back()
    }

    /// Panics unless this confirmed frame equals its last prediction.
    pub fn confirm(&mut self, frame: u32, confirmed: &FrameContents) {
        assert_eq!((self.first, self.frames.pop_front().as_ref()), (frame, Some(confirmed)));
        self.first += 1;
    }

    /// The game loads a snapshot in place of all that it has shown.
    pub fn clear(&mut self) {
        self.frames.clear();
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    fn read(&mut self, session: &Session, config: &Config, frame: u32) -> FrameContents {
        self.buffer.resize(MAX_COMMAND_SIZE, 0);
        let mut contents = FrameContents::default();
        for player in 0..config.player_count {
            let is_seated =
                session.predicted_input(frame, player, &mut self.buffer).expect("it is predicted");
            contents.seated |= u32::from(is_seated) << player;
            if self.decays {
                let age = session.input_age(frame, player).expect("it is predicted");
                assert_eq!(age.is_some(), is_seated);
                contents.ages.extend(age.filter(|age| *age > 0).map(|age| (player, age)));
            }
            contents.inputs.extend(&self.buffer[..config.input_size]);
        }
        while let Some(got) = session
            .predicted_command(frame, contents.commands.len() as u32, &mut self.buffer)
            .expect("it fits")
        {
            contents.commands.push((got.from, self.buffer[..got.size].to_vec()));
        }
        contents
    }
}
