//! Key frames, and seeking.

use framelock::{Config, EndReason, ErrorKind, Event, Predict, Replay, Sent, Session, State, Step};

use crate::{config, desyncs, events, listed, read_frame, refusal, temp_path};

const INTERVAL: u32 = 600;

fn with_snapshots(key_frame_interval: u32) -> Config {
    let mut config = config();
    config.snapshots = true;
    config.key_frame_interval = key_frame_interval;
    config
}

/// A game whose state depends on all that has happened.
struct Game {
    session: Session,
    state: u64,
    snapshot_size: usize,
    /// Its state and the session's digest after each step.
    history: Vec<(u64, u64)>,
}

impl Game {
    fn of(session: Session) -> Self {
        Self { session, state: 0, snapshot_size: 40, history: Vec::new() }
    }

    fn offline(config: &Config) -> Self {
        let session = Session::new(config).unwrap();
        for player in 0..2 {
            session.add_local_player(player).unwrap();
        }
        session.connect().unwrap();
        Self::of(session)
    }

    fn watching(file: &[u8], config: &Config) -> Self {
        Self::of(Session::play_back(&Replay::from_bytes(file).unwrap(), config).unwrap())
    }

    fn step(&mut self) -> Option<u32> {
        let Step::Frame(frame) = self.session.step_frame().unwrap() else { return None };
        if let Some(snapshot) = self.session.snapshot() {
            self.state = u64::from_le_bytes(*snapshot.first_chunk().unwrap());
        } else if frame == 0 {
            self.state = 0;
        }
        let seen = read_frame(&self.session);
        for byte in seen.inputs.iter().chain(seen.commands.iter().flat_map(|it| &it.1)) {
            self.state = (self.state ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
        // Before the checksum, so that key frames land between a frame and its checksum.
        if self.session.wants_snapshot() {
            let bytes = self.state.to_le_bytes().into_iter().cycle().take(self.snapshot_size);
            self.session.give_snapshot(&Vec::from_iter(bytes)).unwrap();
        }
        self.session.set_checksum(self.state).unwrap();
        self.history.push((self.state, self.session.match_info().unwrap().digest));
        Some(frame)
    }

    /// Inputs are held across key frames, and one frame in a hundred has a command.
    fn play(&mut self, frames: u32) {
        for _ in 0..frames {
            let tick = self.history.len();
            if tick.is_multiple_of(100) {
                assert_eq!(self.session.send_command(1, &[tick as u8]).unwrap(), Sent::Queued);
            }
            self.session.push_local_input(0, &[(tick / 7) as u8, 1]).unwrap();
            self.session.push_local_input(1, &[2, (tick / 13) as u8]).unwrap();
            self.step().unwrap();
        }
    }

    /// Returns the steps that it took.
    fn seek(&mut self, frame: u32) -> u32 {
        self.session.seek(frame).unwrap();
        let steps = (1..).find(|_| {
            assert!(self.session.is_behind());
            self.step().unwrap() == frame
        });
        assert!(!self.session.is_behind());
        steps.unwrap()
    }

    fn play_out(&mut self) {
        while self.step().is_some() {}
        assert_eq!(self.session.end().unwrap().reason, EndReason::ReplayOver);
    }

    fn file(&self) -> Vec<u8> {
        self.session.stop_recording().unwrap();
        self.session.recording().unwrap()
    }
}

fn recorded(frames: u32, interval: u32) -> (Vec<u8>, Vec<(u64, u64)>) {
    let mut game = Game::offline(&with_snapshots(interval));
    game.session.record_to_memory(8 << 20, &[]).unwrap();
    game.play(frames);
    game.session.finish_match(frames - 1).unwrap();
    (game.file(), game.history)
}

/// Where the 40 bytes of the state before this frame lie in the file.
fn snapshot_in(file: &[u8], history: &[(u64, u64)], frame: usize) -> std::ops::Range<usize> {
    let bytes = history[frame - 1].0.to_le_bytes().repeat(5);
    let start = file.windows(40).position(|window| window == bytes).unwrap();
    start..start + 40
}

#[test]
fn seeking_in_an_hour_costs_at_most_one_interval_either_way_with_the_same_state_and_digest() {
    let (file, history) = recorded(216_000, INTERVAL);
    let mut game = Game::watching(&file, &with_snapshots(0));
    assert_eq!(game.session.replay_info().unwrap().key_frames.len(), 359);
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [215_999, 0, 599, 600, 600, 601, 1199, 108_000, 107_999];
    for frame in edges.into_iter().chain((0..50).map(|_| rng.u32(..216_000))) {
        assert!(game.seek(frame) <= INTERVAL);
        assert_eq!(game.history.last(), Some(&history[frame as usize]), "{frame}");
        let info = game.session.match_info().unwrap();
        assert_eq!((info.frames, info.buffered_frames), (frame + 1, 215_999 - frame));
        assert_eq!(desyncs(&game.session), []);
    }
}

#[test]
fn a_seek_goes_on_from_where_it_is_if_that_is_nearer_and_works_after_the_end() {
    let (file, history) = recorded(300, 100);
    let mut game = Game::watching(&file, &with_snapshots(0));
    assert_eq!([150, 160, 155].map(|frame| game.seek(frame)), [51, 10, 56]);
    game.play_out();
    events(&game.session);
    assert_eq!((game.seek(250), game.session.state()), (51, State::Running));
    assert_eq!((events(&game.session), game.session.end()), (vec![], None));
    game.play_out();
    assert_eq!(game.history.last(), history.last());
    assert_eq!(game.session.match_info().unwrap().verified_frames, 300);
    assert!(matches!(events(&game.session)[..], [Event::MatchFinished(300), Event::Ended(_)]));
}

#[test]
fn a_game_without_snapshots_seeks_back_by_starting_again() {
    let (file, history) = recorded(300, 100);
    let mut game = Game::watching(&file, &config());
    assert_eq!([250, 200].map(|frame| game.seek(frame)), [251, 201]);
    assert_eq!(events(&game.session), [Event::MatchStarted(0); 2]);
    assert_eq!(game.history.last(), Some(&history[200]));
}

#[test]
fn every_damaged_byte_of_a_key_frame_loses_that_key_frame_and_no_frame() {
    let (file, history) = recorded(350, 100);
    for at in snapshot_in(&file, &history, 200) {
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        let mut game = Game::watching(&damaged, &with_snapshots(0));
        let info = game.session.replay_info().unwrap();
        assert_eq!((&info.key_frames[..], info.damaged_key_frames), (&[100, 300][..], 1));
        assert_eq!((info.frames, info.cut_short), (350, false));
        assert_eq!((game.seek(250), game.history.last()), (151, Some(&history[250])));
    }
}

#[test]
fn a_file_cut_off_inside_a_key_frame_loses_no_frame() {
    let (file, history) = recorded(350, 100);
    let whole = listed(&Replay::from_bytes(&file).unwrap());
    for size in snapshot_in(&file, &history, 300) {
        let replay = Replay::from_bytes(&file[..size]).unwrap();
        let info = replay.info();
        assert_eq!((&info.key_frames[..], info.damaged_key_frames), (&[100, 200][..], 1));
        assert!(info.cut_short && listed(&replay) == whole);
    }
}

#[test]
fn a_flipped_bit_outside_the_snapshots_is_refused() {
    let (file, history) = recorded(50, 20);
    let snapshots = [20, 40].map(|frame| snapshot_in(&file, &history, frame));
    let is_outside = |bit: &usize| !snapshots.iter().any(|it| it.contains(&(bit / 8)));
    for bit in (0..file.len() * 8).filter(is_outside) {
        let mut flipped = file.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        refusal(Replay::from_bytes(&flipped));
    }
}

#[test]
fn key_frames_that_do_not_fit_are_skipped_and_the_recording_goes_on() {
    let mut game = Game::offline(&with_snapshots(100));
    game.session.record_to_memory(40_000, &[]).unwrap();
    for size in [50_000, 8000, 8000, 8000, 100] {
        game.snapshot_size = size;
        game.play(100);
    }
    game.play(2000);
    let file = game.file();
    let info = Replay::from_bytes(&file).unwrap().info().clone();
    assert_eq!((info.frames, info.cut_short, info.damaged_key_frames), (2500, false, 0));
    assert!(info.key_frames == [200, 300, 500] && file.len() <= 40_000, "{:?}", info.key_frames);
}

#[test]
fn a_game_that_outruns_the_disk_loses_key_frames_and_no_frame() {
    let mut game = Game::offline(&with_snapshots(10));
    let path = temp_path("outrun");
    game.session.record_to_file(&path, &[]).unwrap();
    game.play(1000);
    game.session.stop_recording().unwrap();
    let mut again = Game::watching(&std::fs::read(&path).unwrap(), &with_snapshots(0));
    let info = again.session.replay_info().unwrap();
    assert!(info.key_frames.starts_with(&[10, 20, 30, 40]) && info.damaged_key_frames == 0);
    again.seek(999);
    assert_eq!(again.history.last(), game.history.last());
    std::fs::remove_file(path).unwrap();
}

#[test]
fn a_recording_that_begins_at_a_key_frame_plays_from_there_for_a_game_that_can_load_it() {
    let (file, history) = recorded(450, 100);
    let mut game = Game::watching(&file, &with_snapshots(100));
    game.session.seek(250).unwrap();
    game.session.record_to_memory(1 << 16, &[]).unwrap();
    game.play_out();
    let mut clip = game.file();
    let replay = Replay::from_bytes(&clip).unwrap();
    assert_eq!((replay.info().first_frame, replay.frames().next().unwrap().number), (200, 200));
    assert!(refusal(Session::play_back(&replay, &config())).contains("set snapshots"));
    let mut game = Game::watching(&clip, &with_snapshots(0));
    assert!(game.session.seek(199).unwrap_err().to_string().contains("from 200 to 449"));
    game.play_out();
    assert!(game.history == history[200..]);

    let [first, second, third] = [200, 300, 400].map(|it| snapshot_in(&clip, &history, it).start);
    clip[first] ^= 1;
    let mut game = Game::watching(&clip, &with_snapshots(0));
    game.play_out();
    assert!(game.history == history[300..]);
    for at in [second, third] {
        clip[at] ^= 1;
    }
    let replay = Replay::from_bytes(&clip).unwrap();
    assert!(refusal(Session::play_back(&replay, &with_snapshots(0))).contains("damaged"));
}

#[test]
fn a_mistaken_seek_or_a_missed_load_is_refused_and_changes_nothing() {
    let (file, _) = recorded(300, 100);
    let Game { session, .. } = Game::watching(&file, &with_snapshots(0));
    let seek = |session: &Session, frame| session.seek(frame).unwrap_err().kind();
    assert_eq!(seek(&Game::offline(&config()).session, 0), ErrorKind::State);
    assert_eq!(seek(&session, 300), ErrorKind::Argument);
    session.record_to_memory(1 << 16, &[]).unwrap();
    assert_eq!(seek(&session, 150), ErrorKind::State);
    session.stop_recording().unwrap();

    session.seek(150).unwrap();
    assert_eq!((session.snapshot(), session.step_frame().unwrap()), (None, Step::Frame(100)));
    assert!(session.step_frame().unwrap_err().to_string().contains("never fetched"));
    assert!(session.snapshot().is_some());
    assert_eq!((session.step_frame().unwrap(), session.snapshot()), (Step::Frame(101), None));
    session.leave();
    assert_eq!(seek(&session, 0), ErrorKind::State);
}

#[test]
fn a_snapshot_is_taken_only_when_it_is_wanted_and_once_for_a_frame() {
    let Game { session, .. } = Game::offline(&with_snapshots(2));
    session.record_to_memory(1 << 16, &[]).unwrap();
    let give = |state: &[u8]| session.give_snapshot(state).map_err(|error| error.kind());
    for _ in 0..2 {
        assert!(!session.wants_snapshot() && give(b"state") == Err(ErrorKind::State));
        for player in 0..2 {
            session.push_local_input(player, &[0; 2]).unwrap();
        }
        assert!(matches!(session.step_frame().unwrap(), Step::Frame(_)));
    }
    assert!(session.wants_snapshot() && give(b"") == Err(ErrorKind::Argument));
    assert_eq!([give(b"state"), give(b"state")], [Ok(()), Err(ErrorKind::State)]);
    assert!(!session.wants_snapshot());
}

#[test]
fn a_short_seek_between_a_prediction_and_its_step_loses_no_frame() {
    let (file, _) = recorded(100, INTERVAL);
    let mut config = with_snapshots(0);
    config.prediction_frames = 8;
    let Game { session, .. } = Game::watching(&file, &config);
    assert!(matches!(session.predict_frame().unwrap(), Predict::Frame(it) if it.frame == 0));
    session.seek(5).unwrap();
    assert_eq!(session.step_frame().unwrap(), Step::Frame(0));
}
