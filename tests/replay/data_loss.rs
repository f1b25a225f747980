//! No call destroys a replay that it does not replace with a match, or hides a loss of frames.

use std::fs;

use framelock::{ErrorKind, Replay, Session, Step};

use crate::{config, listed, offline, play, recorded, temp_path};

#[test]
fn a_recording_of_no_match_leaves_the_old_file_and_nothing_else() {
    let folder = temp_path("nobody-came");
    fs::create_dir(&folder).unwrap();
    let path = folder.join("last.flk");
    let (yesterdays, _) = recorded(100);
    fs::write(&path, &yesterdays).unwrap();
    let session = offline();
    session.record_to_file(&path, &[]).unwrap();
    session.stop_recording().unwrap();
    session.record_to_file(&path, &[]).unwrap();
    drop(session);
    assert_eq!(fs::read(&path).unwrap(), yesterdays);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_recording_in_memory_is_kept_until_the_next_has_a_frame() {
    let session = offline();
    session.record_to_memory(1 << 20, b"first").unwrap();
    play(&session, 10);
    session.finish_match(9).unwrap();
    assert_eq!(session.step_frame().unwrap(), Step::NotReady);
    session.record_to_memory(1 << 20, b"second").unwrap();
    let metadata = || Replay::from_bytes(&session.recording().unwrap()).unwrap().info().clone();
    assert_eq!(metadata().metadata, b"first");
    play(&session, 10);
    session.stop_recording().unwrap();
    assert_eq!(metadata().metadata, b"second");
}

#[test]
fn of_two_recorders_on_one_path_one_whole_file_wins() {
    let folder = temp_path("contested");
    fs::create_dir(&folder).unwrap();
    let path = folder.join("last.flk");
    let sessions = [offline(), offline()];
    for session in &sessions {
        session.record_to_file(&path, &[]).unwrap();
    }
    let matches = [play(&sessions[0], 700), play(&sessions[1], 300)];
    let failures = sessions.iter().filter(|session| session.stop_recording().is_err()).count();
    let replay = Replay::open(&path).unwrap();
    assert!(!replay.info().cut_short && matches.contains(&listed(&replay)));
    // Windows may refuse to replace the other's open file. The recording then stays beside it.
    assert!(failures <= usize::from(cfg!(windows)));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1 + failures);
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_replay_recorded_again_at_full_speed_over_itself_keeps_every_frame_and_key_frame() {
    let path = temp_path("again");
    let (file, seen) = recorded(6000);
    fs::write(&path, file).unwrap();
    let mut config = config();
    config.snapshots = true;
    config.key_frame_interval = 100;
    let session = Session::play_back(&Replay::open(&path).unwrap(), &config).unwrap();
    session.record_to_file(&path, &[]).unwrap();
    let mut key_frames = 0;
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        if session.wants_snapshot() {
            session.give_snapshot(&framelock_sim::noise(frame.into(), 200_000)).unwrap();
            key_frames += 1;
        }
    }
    session.stop_recording().unwrap();
    let copy = Replay::open(&path).unwrap();
    assert!(listed(&copy) == seen && !copy.info().cut_short);
    assert!(key_frames >= 59 && copy.info().key_frames.len() >= key_frames - 1);
    fs::remove_file(path).unwrap();
}

#[test]
fn a_copy_that_is_stopped_early_does_not_replace_its_original() {
    let path = temp_path("half-watched");
    let (file, _) = recorded(200);
    fs::write(&path, &file).unwrap();
    let session = Session::play_back(&Replay::open(&path).unwrap(), &config()).unwrap();
    session.record_to_file(&path, &[]).unwrap();
    for frame in 0..100 {
        assert_eq!(session.step_frame().unwrap(), Step::Frame(frame));
    }
    let error = session.stop_recording().unwrap_err();
    assert!(error.to_string().contains("holds more of this match"), "{error}");
    assert_eq!(fs::read(&path).unwrap(), file);
    fs::remove_file(path).unwrap();
}

#[test]
fn a_recording_that_lost_frames_does_not_report_success() {
    let session = offline();
    session.record_to_memory(2000, &[]).unwrap();
    let seen = play(&session, 5000);
    let error = session.stop_recording().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::System);
    assert!(error.to_string().contains("ran out of room"), "{error}");
    let kept = listed(&Replay::from_bytes(&session.recording().unwrap()).unwrap());
    assert!(!kept.is_empty() && kept.len() < 5000 && seen.starts_with(&kept));
}

#[test]
fn a_file_that_is_zeros_from_some_page_on_plays_up_to_there() {
    let (file, seen) = recorded(60_000);
    let mut longest = 0;
    for page in (4096..file.len()).step_by(4096) {
        let mut zeroed = file.clone();
        zeroed[page..].fill(0);
        let replay = Replay::from_bytes(&zeroed).unwrap();
        let cut = Replay::from_bytes(&file[..page]).unwrap();
        assert!(replay.info().cut_short);
        assert_eq!(replay.info().frames, cut.info().frames);
        longest = page;
    }
    let mut zeroed = file;
    zeroed[longest..].fill(0);
    let kept = listed(&Replay::from_bytes(&zeroed).unwrap());
    assert!(kept.len() > 50_000 && seen.starts_with(&kept));
}
