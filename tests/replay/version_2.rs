//! Two recordings of one match, which hold every record that a file of format 2 can, and never
//! change. The figures here are what the games that played it saw.

use framelock::ReplayIncident::{Desync, Joined, Paused, Repair, Speed};
use framelock::{EndReason, Event, Replay, Session, Step};

use crate::{config, events};

/// Recorded by the host, who left before the end.
const HOSTS: &[u8] = include_bytes!("../golden/match-v2.flk");
/// Recorded by a player who crashed, and rejoined from a snapshot.
const REJOINERS: &[u8] = include_bytes!("../golden/joined-v2.flk");

fn watch(replay: &Replay) -> Session {
    let mut config = config();
    config.game_id = "brawl 2.0".into();
    config.snapshots = true;
    Session::play_back(replay, &config).unwrap()
}

/// Plays on to the end. Returns the first frame that it stepped, the last state and the digest.
fn play_out(session: &Session) -> (u32, u64, u64) {
    let mut first = None;
    let mut state = session.seed().unwrap();
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        first.get_or_insert(frame);
        if let Some(snapshot) = session.snapshot() {
            state = u64::from_le_bytes(snapshot[..].try_into().unwrap());
        }
        for player in 0..3 {
            let mut input = [0; 2];
            session.frame_input(player, &mut input).unwrap();
            let add = |state: u64, byte| state.wrapping_mul(31) ^ u64::from(byte);
            state = input.into_iter().fold(state, add) >> 1;
        }
        session.set_checksum(state).unwrap();
    }
    let info = session.match_info().unwrap();
    assert_eq!(info.verified_frames, info.frames);
    (first.unwrap(), state, info.digest)
}

#[test]
fn a_file_with_data_incidents_key_frames_and_a_broken_off_end_plays_and_seeks() {
    let replay = Replay::from_bytes(HOSTS).unwrap();
    let info = replay.info();
    assert_eq!((info.format_version, info.frames, info.cut_short), (2, 175, false));
    assert_eq!((&info.key_frames[..], info.damaged_key_frames), (&[53, 60, 120][..], 0));
    assert_eq!(info.broke_off.map(|it| (it.reason, it.peer)), Some((EndReason::Left, Some(0))));
    assert_eq!((replay.match_data(), replay.player_data(1)), (&b"level 7"[..], &b"archer"[..]));
    assert_eq!(replay.frames().nth(11).unwrap().commands, [(1, b"build".to_vec())]);
    assert!(matches!(
        Vec::from_iter(replay.incidents())[..],
        [
            (11, Paused { peer: 1, .. }),
            (22, Speed { percent: 200, .. }),
            (51, Desync { frame: 50, peers: 0b10, .. }),
            (53, Repair { peers: 0b10, .. }),
            (146, Joined { seats: 0b100, user_id: 102, .. }),
        ]
    ));

    let session = watch(&replay);
    let state = 6362637449043046174;
    let digest = 8536647751699481415;
    assert_eq!(play_out(&session), (0, state, digest));
    let is_the_pause = |it: &Event| matches!(it, Event::MatchPaused { peer: 1, frame: 11, .. });
    assert!(events(&session).iter().any(is_the_pause));
    session.seek(130).unwrap();
    assert_eq!(play_out(&session), (120, state, digest));
}

#[test]
fn a_file_that_begins_at_a_key_frame_plays() {
    let replay = Replay::from_bytes(REJOINERS).unwrap();
    assert_eq!((replay.info().frames, replay.info().broke_off), (203, None));
    assert_eq!(play_out(&watch(&replay)), (60, 7726129632543600905, 8255588576566657551));
}
