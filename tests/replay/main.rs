//! Recording matches and playing them back.

mod data_loss;
mod key_frames;
mod version_2;
mod version_3;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use framelock::{
    Clock, Config, DelayMode, EndReason, Error, ErrorKind, Event, MAX_COMMAND_SIZE, RecordingStop,
    Replay, Sent, Session, Step, TickRate, Transport,
};

const GOLDEN: &[u8] = include_bytes!("../golden/match-v1.flk");

/// What a game sees of one frame.
#[derive(Clone, Debug, PartialEq)]
struct FrameContents {
    inputs: Vec<u8>,
    commands: Vec<(u32, Vec<u8>)>,
}

fn config() -> Config {
    let mut config = Config::new(2, 2);
    config.transport = Transport::External;
    config.clock = Clock::Manual;
    config.game_id = "brawl 1.2".into();
    config
}

fn offline() -> Session {
    let session = Session::new(&config()).unwrap();
    for player in 0..2 {
        session.add_local_player(player).unwrap();
    }
    session.connect().unwrap();
    session
}

fn temp_path(name: &str) -> PathBuf {
    let name = format!("replay-{}-{name}.flk", std::process::id());
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn read_frame(session: &Session) -> FrameContents {
    let mut seen = FrameContents { inputs: vec![0; 4], commands: Vec::new() };
    for (player, input) in (0..).zip(seen.inputs.chunks_mut(2)) {
        session.frame_input(player, input).unwrap();
    }
    let mut buffer = [0; MAX_COMMAND_SIZE];
    while let Some(found) = session.frame_command(seen.commands.len() as u32, &mut buffer).unwrap()
    {
        seen.commands.push((found.from, buffer[..found.size].to_vec()));
    }
    seen
}

fn checksum(frame: u32) -> u64 {
    u64::from(frame) * 31 + 5
}

/// Steps the next `frames` frames, with a command now and then and a checksum on every third.
fn play(session: &Session, frames: u32) -> Vec<FrameContents> {
    let step = |tick: u32| {
        if tick % 50 == 10 {
            let command = vec![tick as u8; tick as usize % 70];
            assert_eq!(session.send_command(tick / 50 % 2, &command).unwrap(), Sent::Queued);
        }
        session.push_local_input(0, &[(tick / 5) as u8, 1]).unwrap();
        session.push_local_input(1, &[2, (tick / 13) as u8]).unwrap();
        let Step::Frame(frame) = session.step_frame().unwrap() else { panic!("no frame") };
        if frame % 3 == 0 {
            session.set_checksum(checksum(frame)).unwrap();
        }
        read_frame(session)
    };
    (0..frames).map(step).collect()
}

fn play_back(replay: &Replay, checksum: impl Fn(u32) -> u64) -> (Session, Vec<FrameContents>) {
    let session = Session::play_back(replay, &config()).unwrap();
    let mut seen = Vec::new();
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        assert_eq!(frame as usize, seen.len());
        seen.push(read_frame(&session));
        session.set_checksum(checksum(frame)).unwrap();
    }
    assert_eq!(session.end().unwrap().reason, EndReason::ReplayOver);
    (session, seen)
}

fn listed(replay: &Replay) -> Vec<FrameContents> {
    replay
        .frames()
        .map(|frame| FrameContents { inputs: frame.inputs, commands: frame.commands })
        .collect()
}

fn recorded(frames: u32) -> (Vec<u8>, Vec<FrameContents>) {
    let session = offline();
    session.record_to_memory(1 << 20, b"stage 4").unwrap();
    let seen = play(&session, frames);
    session.stop_recording().unwrap();
    (session.recording().unwrap(), seen)
}

fn events(session: &Session) -> Vec<Event> {
    std::iter::from_fn(|| session.poll_event()).collect()
}

fn desyncs(session: &Session) -> Vec<Event> {
    events(session).into_iter().filter(|event| matches!(event, Event::Desync { .. })).collect()
}

fn refusal<T>(result: Result<T, Error>) -> String {
    match result.err() {
        Some(error) if error.kind() == ErrorKind::Replay => error.to_string(),
        other => panic!("{other:?}"),
    }
}

/// Waits for the recording thread. The limit only keeps a failure from hanging.
fn eventually(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_match_plays_back_with_its_inputs_commands_seed_and_digest() {
    let session = offline();
    session.record_to_memory(1 << 20, b"stage 4").unwrap();
    let mut seen = play(&session, 500);
    assert_eq!(session.send_command(1, &[7; MAX_COMMAND_SIZE]).unwrap(), Sent::Queued);
    // Runs of ten frames send no further command, which the full queue would refuse.
    seen.extend((0..11).flat_map(|_| play(&session, 10)));
    session.stop_recording().unwrap();
    assert_eq!(seen.iter().map(|frame| frame.commands.len()).sum::<usize>(), 11);

    let replay = Replay::from_bytes(&session.recording().unwrap()).unwrap();
    assert_eq!((replay.info().frames, replay.info().cut_short), (610, false));
    assert!(listed(&replay) == seen);
    let (playback, again) = play_back(&replay, checksum);
    assert!(again == seen);
    assert_eq!(desyncs(&playback), []);
    let result = |session: &Session| session.match_info().map(|it| (it.id, it.seed, it.digest));
    assert_eq!(result(&playback), result(&session));
    assert_eq!(playback.replay_info().unwrap().metadata, b"stage 4");
    assert_eq!(playback.local_port(), None);
}

#[test]
fn a_checksum_that_differs_on_playback_names_its_frame() {
    let replay = Replay::from_bytes(&recorded(100).0).unwrap();
    for (first_wrong, first_checked) in [(0, 0), (40, 42), (99, 99)] {
        let (playback, _) =
            play_back(&replay, |frame| checksum(frame) + u64::from(frame >= first_wrong));
        assert_eq!(desyncs(&playback), [Event::Desync { frame: first_checked, peers: 0 }]);
    }
}

#[test]
fn each_finished_match_gets_a_file_of_its_own() {
    let session = offline();
    let mut matches = Vec::new();
    for (name, frames) in [("first", 100), ("second", 40)] {
        session.record_to_file(temp_path(name), name.as_bytes()).unwrap();
        let seen = play(&session, frames);
        matches.push((name, seen, session.seed().unwrap()));
        session.finish_match(frames - 1).unwrap();
        // The record stays open for the last frame's checksum until the game steps again.
        assert_eq!(session.step_frame().unwrap(), Step::NotReady);
        session.poll_remote_input();
        assert!(events(&session).contains(&Event::RecordingStopped(RecordingStop::Finished)));
    }
    drop(session);
    for (name, seen, seed) in matches {
        let replay = Replay::open(temp_path(name)).unwrap();
        let info = replay.info();
        assert_eq!((&info.metadata[..], info.seed, info.cut_short), (name.as_bytes(), seed, false));
        assert_eq!(
            replay.frames().last().unwrap().checksum,
            Some(checksum(info.frames - 1) as u32)
        );
        assert_eq!(play_back(&replay, checksum).1, seen);
        fs::remove_file(temp_path(name)).unwrap();
    }
}

#[test]
fn a_file_replaces_a_longer_one_and_is_playable_while_it_is_written() {
    let session = offline();
    let path = temp_path("live");
    fs::write(&path, [1; 10_000]).unwrap();
    session.record_to_file(&path, &[]).unwrap();
    let seen = play(&session, 104);
    eventually(|| Replay::open(&path).is_ok_and(|replay| listed(&replay) == seen));
    assert!(Replay::open(&path).unwrap().info().cut_short);
    session.stop_recording().unwrap();
    assert!(!Replay::open(&path).unwrap().info().cut_short);
    fs::remove_file(path).unwrap();
}

#[test]
fn a_call_that_fails_leaves_the_file_alone() {
    let session = offline();
    let path = temp_path("precious");
    fs::write(&path, "precious").unwrap();
    let too_much = vec![0; Replay::MAX_METADATA_SIZE + 1];
    assert!(
        session.record_to_file(&path, &too_much).is_err_and(|it| it.kind() == ErrorKind::Argument)
    );
    assert!(
        session.record_to_file(path.join("x"), &[]).is_err_and(|it| it.kind() == ErrorKind::System)
    );
    assert!(session.record_to_memory(10, &[]).is_err_and(|it| it.kind() == ErrorKind::Argument));
    play(&session, 1);
    assert!(session.record_to_file(&path, &[]).is_err_and(|it| it.kind() == ErrorKind::State));
    assert!(session.recording().is_err_and(|it| it.kind() == ErrorKind::State));
    assert_eq!(session.replay_info(), None);
    drop(session);
    assert_eq!(fs::read(&path).unwrap(), b"precious");
    fs::remove_file(path).unwrap();
}

#[test]
fn full_memory_stops_the_recording_and_what_is_there_plays() {
    let session = offline();
    session.record_to_memory(1000, &[]).unwrap();
    let seen = play(&session, 2000);
    assert!(events(&session).contains(&Event::RecordingStopped(RecordingStop::OutOfRoom)));
    let bytes = session.recording().unwrap();
    assert!((900..=1000).contains(&bytes.len()));
    let replay = Replay::from_bytes(&bytes).unwrap();
    assert!(replay.info().cut_short && replay.info().frames > 100);
    assert!(seen.starts_with(&play_back(&replay, checksum).1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_the_recording_and_the_match_goes_on() {
    let session = offline();
    session.record_to_file("/dev/full", &[]).unwrap();
    play(&session, 20);
    eventually(|| events(&session).contains(&Event::RecordingStopped(RecordingStop::WriteFailed)));
    assert_eq!(play(&session, 20).len(), 20);
    assert!(session.stop_recording().is_err_and(|it| it.kind() == ErrorKind::System));
}

#[test]
fn a_file_cut_at_any_byte_plays_up_to_its_last_whole_block() {
    let (bytes, seen) = recorded(400);
    let mut most_frames = None;
    for size in 0..bytes.len() {
        match Replay::from_bytes(&bytes[..size]) {
            Ok(replay) => {
                assert!(replay.info().cut_short && Some(replay.info().frames) >= most_frames);
                assert!(seen.starts_with(&listed(&replay)));
                most_frames = Some(replay.info().frames);
            }
            refused => {
                assert!(most_frames.is_none() && size < 320, "{size}");
                assert!(!refusal(refused).contains("damaged"));
            }
        }
    }
    assert_eq!(most_frames, Some(400));
}

#[test]
fn zeros_in_place_of_the_last_blocks_count_as_cut_short() {
    let (mut bytes, seen) = recorded(50);
    bytes.truncate(bytes.len() - 6);
    bytes.extend([0; 4096]);
    let replay = Replay::from_bytes(&bytes).unwrap();
    assert!(replay.info().cut_short);
    assert_eq!(listed(&replay), seen);
}

#[test]
fn every_flipped_bit_is_refused() {
    let (bytes, _) = recorded(400);
    for bit in 0..bytes.len() * 8 {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        let why = refusal(Replay::from_bytes(&flipped));
        assert!(bit / 8 < 10 || why.contains("damaged"), "{bit}: {why}");
    }
}

#[test]
fn foreign_newer_oversized_and_missing_files_each_say_so() {
    assert!(refusal(Replay::from_bytes(b"GIF89a, and so on")).contains("not a framelock replay"));
    let mut newer = GOLDEN.to_vec();
    newer[8] = 4;
    assert!(refusal(Replay::from_bytes(&newer)).contains("format version 4"));
    assert!(refusal(Replay::from_bytes(&[GOLDEN, b"x"].concat())).contains("after its end"));

    let path = temp_path("huge");
    assert!(Replay::open(&path).is_err_and(|it| it.kind() == ErrorKind::System));
    File::create(&path).unwrap().set_len(Replay::MAX_SIZE as u64 + 1).unwrap();
    assert!(refusal(Replay::open(&path)).contains("at most 268435456"));
    fs::remove_file(path).unwrap();
}

#[test]
fn only_the_game_that_recorded_a_replay_or_one_with_no_id_plays_it() {
    let replay = Replay::from_bytes(GOLDEN).unwrap();
    let mut other = Config::new(9, 9);
    assert!(refusal(Session::play_back(&replay, &other)).contains("input_size is 9"));
    other.input_size = 0;
    assert_eq!(Session::play_back(&replay, &other).unwrap().input_size(), 2);
    other.game_id = "brawl 1.3".into();
    assert!(refusal(Session::play_back(&replay, &other)).contains("\"brawl 1.2\""));
}

/// The file was built from docs/replay-format.md, not by the encoder, and never changes.
#[test]
fn the_golden_file_of_version_1_plays() {
    let replay = Replay::from_bytes(GOLDEN).unwrap();
    let info = replay.info();
    assert_eq!((info.format_version, info.player_count, info.input_size), (1, 2, 2));
    assert_eq!(info.tick_rate, TickRate { numerator: 60_000, denominator: 1001 });
    assert_eq!((info.delay_mode, &info.game_id[..]), (DelayMode::Adaptive, "brawl 1.2"));
    assert_eq!(info.metadata, [b'm'; 300]);
    assert_eq!((info.match_number, info.seed, info.seats), (3, 0x0123_4567_89ab_cdef, 0b11));
    assert_eq!((&info.user_ids[..], info.frames, info.cut_short), (&[1001, 1002][..], 73, false));

    let frames: Vec<_> =
        replay.frames().map(|frame| (frame.seated, frame.inputs, frame.checksum)).collect();
    let expected: Vec<_> = (0..73)
        .map(|frame| match frame {
            ..66 => (0b11, vec![0, 0, 0, 0], None),
            66 => (0b11, vec![0, 0, 0x10, 0], Some(checksum(66) as u32)),
            67 => (0b11, vec![1, 2, 0x10, 0], None),
            _ => (0b01, vec![1, 3, 0, 0], None),
        })
        .collect();
    assert_eq!(frames, expected);
    let (playback, seen) = play_back(&replay, checksum);
    assert_eq!(seen[67].commands, [(1, b"build".to_vec()), (0, Vec::new())]);
    assert_eq!(seen, listed(&replay));
    assert_eq!(playback.match_info().unwrap().digest, 0xa30f_296d_8e9a_a186);
    assert_eq!(desyncs(&playback), []);
}

#[test]
fn a_players_loop_makes_no_mistake_on_a_replay() {
    let session = Session::play_back(&Replay::from_bytes(GOLDEN).unwrap(), &config()).unwrap();
    let mut frames = 0;
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        assert_eq!(session.send_command(u32::MAX, b"build").unwrap(), Sent::Ignored);
        session.finish_match(frame).unwrap();
        frames += 1;
    }
    assert_eq!(frames, 73);
}
