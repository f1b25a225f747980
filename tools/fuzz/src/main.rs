//! The fuzzer's targets, of which `FRAMELOCK_FUZZ` names one. Run it with `cargo xtask fuzz`.

#![no_main]
#![allow(unsafe_code)]

mod fake_crypto;

use std::sync::LazyLock;

use framelock::{Clock, Config, EndReason, Replay, Session, Step, Topology};
use framelock_sim::heap;

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

/// Above what any session here reserves, and far below what a size field can ask for.
const MEMORY_LIMIT: usize = 32 << 20;
/// A byte of replay can stand for 64 frames, and those after this many add nothing.
const FRAMES_TO_PLAY: usize = 500;

unsafe extern "C" {
    fn fuzz_calls(bytes: *const u8, size: usize);
}

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    framelock::replace_cryptography(&fake_crypto::FakeCrypto);
    match std::env::var("FRAMELOCK_FUZZ").as_deref() {
        Ok("handshakes") => |script| _ = framelock::handshakes(script),
        Ok("payloads") => |script| _ = framelock::payloads(script),
        Ok("hubs") => |script| _ = framelock::hubs(script),
        Ok("rooms") => |script| _ = framelock::rooms(script),
        Ok("server") => |script| _ = framelock_server::fuzz(script),
        Ok("replays") => replays,
        Ok("traces") => |bytes| _ = framelock_cli::parse(bytes).map_err(|error| error.to_string()),
        // SAFETY: it only reads that many bytes.
        Ok("calls") => |script| unsafe { fuzz_calls(script.as_ptr(), script.len()) },
        other => panic!("FRAMELOCK_FUZZ names no target: {other:?}"),
    }
});

/// Tries the bytes as a whole file, and as the content of a file in each format with valid CRCs.
fn replays(bytes: &[u8]) {
    for file in [bytes, &frame_as_replay(bytes, 2), &frame_as_replay(bytes, 3)] {
        if let Ok(replay) = Replay::from_bytes(file) {
            play(&replay);
        }
    }
}

/// Puts `content` into checksummed blocks. Content of odd length gets no end mark, so that files
/// which were cut short are covered too.
fn frame_as_replay(content: &[u8], version: u16) -> Vec<u8> {
    let mut file = b"\x89FLK\r\n\x1a\n".to_vec();
    file.extend(version.to_le_bytes());
    let mut crc = crc32fast::Hasher::new();
    if version >= 3 {
        crc.update(&version.to_le_bytes());
    }
    let end_mark = content.len().is_multiple_of(2).then_some(&[][..]);
    for block in content.chunks(255).chain(end_mark) {
        crc.update(block);
        file.extend([block.len() as u8, !(block.len() as u8)]);
        file.extend(block);
        file.extend(crc.clone().finalize().to_le_bytes());
    }
    file
}

/// Whatever opens must play back, and give the frames that it lists.
fn play(replay: &Replay) {
    let mut config = Config::new(1, 0);
    config.clock = Clock::Manual;
    config.snapshots = true;
    config.topology = Topology::Hub;
    let info = replay.info();
    let session = match Session::play_back(replay, &config) {
        Err(_) if info.first_frame > 0 && info.key_frames.is_empty() => return,
        opened => opened.expect("it has opened"),
    };
    // A replay whose first key frame is damaged plays from its first intact one.
    let start = if info.first_frame > 0 { info.key_frames[0] } else { 0 };
    if (start - info.first_frame) as usize > FRAMES_TO_PLAY {
        return;
    }
    let size = session.input_size();
    let mut buffer = vec![0; framelock::MAX_COMMAND_SIZE];
    for frame in replay.frames().skip_while(|it| it.number < start).take(FRAMES_TO_PLAY) {
        assert_eq!(session.step_frame().ok(), Some(Step::Frame(frame.number)));
        session.snapshot();
        for player in 0..info.player_count {
            let seated = session.frame_input(player, &mut buffer).ok();
            assert_eq!(seated, Some(frame.seated >> player & 1 == 1));
            assert_eq!(buffer[..size], frame.inputs[player as usize * size..][..size]);
        }
        for (index, (player, command)) in (0..).zip(&frame.commands) {
            let got =
                session.frame_command(index, &mut buffer).ok().flatten().expect("it is listed");
            assert_eq!((got.from, &buffer[..got.size]), (*player, &command[..]));
        }
        session.set_checksum(0).expect("it is this frame's first");
    }
    if (info.frames - start) as usize <= FRAMES_TO_PLAY {
        assert_eq!(session.step_frame().ok(), Some(Step::Ended));
        assert_eq!(session.end().map(|end| end.reason), Some(EndReason::ReplayOver));
    }
    for &frame in info.key_frames.iter().rev().filter(|it| **it < info.frames).take(4) {
        session.seek(frame).expect("the replay has that frame");
        assert_eq!(session.step_frame().ok(), Some(Step::Frame(frame)));
        session.snapshot();
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let peak = heap::peak_during(|| TARGET(bytes));
    assert!(peak < MEMORY_LIMIT, "{peak} bytes were allocated");
});
