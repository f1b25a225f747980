//! Two recordings of one match of 18 seats, which hold every record that format 3 added to a file,
//! and never change. The figures here are what the games that played it saw.

use framelock::ReplayIncident::{Desync, Joined, Left, Repair};
use framelock::{EndReason, HUB_PEER, Replay, Session, Step, Topology};

use crate::config;

/// Recorded by a hub that did not step, so all its checksums are late ones.
const HUBS: &[u8] = include_bytes!("../golden/match-v3.flk");
/// Recorded by a guest, who stopped recording during the match.
const GUESTS: &[u8] = include_bytes!("../golden/match-v3-stopped.flk");
const DIGEST: u64 = 4142708465233846694;
/// Its game hung for a while, and later desynced.
const LAST_SEAT: u32 = 17;

fn watch(replay: &Replay) -> Session {
    let mut config = config();
    config.game_id = "brawl 3.0".into();
    config.topology = Topology::Hub;
    config.snapshots = true;
    Session::play_back(replay, &config).unwrap()
}

fn digest_at_the_end(session: &Session) -> u64 {
    while let Step::Frame(_) = session.step_frame().unwrap() {
        session.snapshot();
    }
    session.match_info().unwrap().digest
}

#[test]
fn a_hubs_file_has_its_result_data_commands_messages_and_incidents() {
    let replay = Replay::from_bytes(HUBS).unwrap();
    let info = replay.info();
    assert_eq!((info.format_version, info.finished), (3, true));
    assert_eq!((info.frames, info.verified_frames), (260, 260));
    assert_eq!(replay.frames().filter(|it| it.checksum.is_some()).count(), 260);
    assert_eq!(replay.match_data(), b"level 7");
    assert_eq!(replay.player_data(LAST_SEAT), b"archer");
    assert_eq!(
        replay.frames().nth(5).unwrap().commands,
        [(15, b"move".to_vec()), (LAST_SEAT, b"build".to_vec())]
    );
    assert_eq!(
        Vec::from_iter(replay.messages()),
        [(4, LAST_SEAT, b"good luck".to_vec()), (15, HUB_PEER, b"welcome".to_vec())]
    );
    assert!(matches!(
        Vec::from_iter(replay.incidents())[..],
        [
            (106, Left { peer: 16, reason: EndReason::Left, frame: 106, .. }),
            (142, Desync { frame: 135, peers: 0x2_0000, .. }),
            (142, Repair { peers: 0x2_0000, .. }),
            (210, Joined { seats: 0x1_0000, user_id: 105, .. }),
        ]
    ));
    assert_eq!(digest_at_the_end(&watch(&replay)), DIGEST);
}

#[test]
fn a_seek_to_a_key_frame_among_stand_ins_gives_their_age() {
    let replay = Replay::from_bytes(HUBS).unwrap();
    assert_eq!(replay.info().key_frames, [60, 120, 142, 180, 240]);
    let late = replay.frames().filter(|it| it.stand_ins == 1 << LAST_SEAT);
    assert!(late.map(|it| it.number).eq((47..82).chain(149..158)));

    let session = watch(&replay);
    session.seek(60).unwrap();
    assert_eq!(session.step_frame().unwrap(), Step::Frame(60));
    assert_eq!(session.input_age(60, LAST_SEAT).unwrap(), Some(14));
    assert!(session.snapshot().is_some());
    assert_eq!(digest_at_the_end(&session), DIGEST);
}

#[test]
fn a_recording_that_was_stopped_has_the_start_of_the_match_and_no_result() {
    let replay = Replay::from_bytes(GUESTS).unwrap();
    let info = replay.info();
    assert_eq!((info.finished, info.cut_short, info.broke_off), (false, false, None));
    assert_eq!((info.frames, info.verified_frames), (102, 75));
    let whole = Replay::from_bytes(HUBS).unwrap();
    assert!(replay.frames().map(|it| it.inputs).eq(whole.frames().take(102).map(|it| it.inputs)));
}
