use fastrand::Rng;

use super::blocks::{content_fitting, crc32, framed_size};
use super::*;
use crate::api::config::{Config, Topology};
use crate::api::event::{EndReason, Ending, Event};
use crate::common::ids::{Frame, PeerId, Peers, Seats, SmallId, peer, seat};
use crate::common::units::Speed;
use crate::format::blob::{Blob, BlobId, Slots};
use crate::format::wire::{Malformed, Reader};
use crate::lockstep::timeline::Timeline;
use crate::{Session, Step};

fn opening(players: u32) -> Entry<'static> {
    let user_ids = std::array::from_fn(|seat| if seat < players as usize { 7 } else { 0 });
    let opening = Opening { match_number: 1, seed: 99, seated: Seats::first(players), user_ids };
    Entry::Opening(Box::leak(Box::new(opening)))
}

/// Feeds `write` a match with idle spells, leavers, joiners, commands, checksums and bookmarks.
fn random_match(rng: &mut Rng, players: u32, size: usize, mut write: impl FnMut(Entry<'_>)) {
    let mut seated = Seats::first(players);
    let mut inputs = vec![0; players as usize * size];
    let busy = rng.f32().powi(3);
    write(opening(players));
    for frame in 0..300 {
        if frame > 0 && rng.u8(..) < 3 {
            let mut place = Timeline::new(players, size).place();
            place.next = Frame(frame);
            place.seated = seated;
            let Entry::Opening(&opening) = opening(players) else { unreachable!() };
            write(Entry::Bookmark(&Bookmark { opening, place, snapshot: BlobId::of(b"state") }));
        }
        if rng.u8(..) == 0 {
            let seats = Seats::one(seat(rng.u8(..players as u8)));
            write(Entry::Incident(Incident::Joined { seats, user_id: rng.u64(..) }));
            seated |= seats;
        }
        if rng.f32() < busy / 4.0 {
            let command = vec![rng.u8(..); rng.usize(..40)];
            write(Entry::Command { seat: seat(rng.u8(..players as u8)), parts: [&command, &[]] });
        }
        while size > 0 && rng.f32() < busy * 0.9 {
            inputs[rng.usize(..players as usize * size)] = rng.u8(..);
        }
        if rng.u8(..) == 0 {
            seated = seated.without(Seats::one(seat(rng.u8(..players as u8))));
        }
        record::vacate(&mut inputs, size, Seats::first(players).without(seated));
        write(Entry::Frame { seated, stand_ins: Seats::NONE, inputs: &inputs });
        if rng.f32() < busy / 2.0 {
            write(Entry::Checksum(rng.u32(..)));
        }
    }
    let ending = Ending::new(EndReason::TimedOut, peer(rng.u8(..players as u8)));
    write(Entry::Closing { frames: 300, broke_off: rng.bool().then_some(ending) });
}

/// Feeds `write` a hub's live stream, with stand-ins that come and go and each of its other records.
fn random_hub_match(rng: &mut Rng, players: u32, size: usize, mut write: impl FnMut(Entry<'_>)) {
    let seated = Seats::first(players);
    let mut inputs = vec![0; players as usize * size];
    let mut stand_ins = Seats::NONE;
    write(opening(players));
    for frame in 1..300 {
        let (index, bytes) = (rng.u8(..players as u8), vec![rng.u8(..); rng.usize(..200)]);
        let from = if rng.bool() { PeerId::HUB } else { peer(index) };
        match rng.u8(..30) {
            0 => write(Entry::Command { seat: seat(index), parts: [&bytes, &[]] }),
            1 => write(Entry::CommandPart { offset: rng.u16(..16_000), parts: [&bytes, &[]] }),
            2 => write(Entry::StagedCommand(seat(index), &[rng.u8(..); 32])),
            3 => write(Entry::SnapshotRequest { donor: from, next: Frame(rng.u32(..)) }),
            4 => write(Entry::Message(from, &bytes)),
            5 => write(Entry::LateChecksum { frames_ago: rng.u8(..), checksum: rng.u32(..) }),
            6 => write(Entry::Incident(Incident::Paused(from))),
            7 => write(Entry::Incident(Incident::Repair(Peers::one(peer(index))))),
            8 => {
                let mut place = Timeline::new(players, size).place();
                place.next = Frame(frame);
                place.seated = seated;
                place.paused_by = Some(from);
                for late in stand_ins.iter() {
                    place.input_ages[late.index()] = rng.u32(1..);
                }
                let Entry::Opening(&opening) = opening(players) else { unreachable!() };
                write(Entry::Bookmark(&Bookmark { opening, place, snapshot: BlobId::of(&bytes) }));
            }
            9..12 => stand_ins = Seats::from_bits(rng.u32(..)) & seated,
            12..15 => stand_ins = Seats::NONE,
            15..20 if size > 0 => inputs[rng.usize(..players as usize * size)] = rng.u8(..),
            _ => {}
        }
        write(Entry::Frame { seated, stand_ins, inputs: &inputs });
    }
    write(Entry::Closing {
        frames: 299,
        broke_off: Some(Ending::new(EndReason::HubLost, PeerId::HUB)),
    });
}

/// Decodes a stream that arrives `step` bytes at a time.
fn decode(players: u32, size: usize, stream: &[u8], step: usize) -> Result<Vec<String>, Malformed> {
    let mut decoder = Decoder::new(players, size);
    let mut entries = Vec::new();
    let (mut at, mut end) = (0, 0);
    loop {
        let mut bytes = Reader(&stream[at..end]);
        match decoder.next(&mut bytes)? {
            Some(entry) => {
                entries.push(format!("{entry:?}"));
                at = end - bytes.0.len();
            }
            None if end == stream.len() => return Ok(entries),
            None => {
                // Only the stand-ins of a frame to come are taken without an entry.
                assert!(bytes.0.len() == end - at || stream[at] == record::STAND_INS);
                at = end - bytes.0.len();
                end = stream.len().min(end + step);
            }
        }
    }
}

/// A complete file around `stream`.
fn file_of(config: &Config, stream: &[u8]) -> Vec<u8> {
    let FileHead { mut bytes, mut framer } = FileHead::new(config, &[]).unwrap();
    framer.write(stream, &mut bytes);
    framer.finish(&mut bytes);
    bytes
}

fn encode(players: u32, size: usize, entries: &[Entry<'_>]) -> Vec<u8> {
    let mut encoder = Encoder::new(players, size);
    let mut stream = Vec::new();
    for entry in entries {
        encoder.write(entry, &mut stream);
    }
    encoder.flush(&mut stream);
    stream
}

#[test]
fn two_matches_of_any_shape_come_back_however_the_stream_is_cut() {
    let mut rng = Rng::with_seed(1);
    for (players, size) in
        [(1, 0), (1, 1), (2, 2), (3, 3), (5, 13), (16, 2), (17, 1), (32, 16), (3, 171), (2, 1024)]
    {
        for step in [1, 7, 1000] {
            let mut encoder = Encoder::new(players, size);
            let mut stream = Vec::new();
            let mut written = Vec::new();
            for _ in 0..2 {
                random_match(&mut rng, players, size, |entry| {
                    written.push(format!("{entry:?}"));
                    encoder.write(&entry, &mut stream);
                });
            }
            assert!(decode(players, size, &stream, step) == Ok(written), "{players} x {size}");
        }
    }
}

#[test]
fn a_hubs_stream_of_any_shape_comes_back_however_it_is_cut() {
    let mut rng = Rng::with_seed(4);
    for (players, size) in [(1, 0), (2, 2), (16, 2), (17, 1), (32, 0), (32, 16), (32, 1024)] {
        for step in [1, 7, 1000] {
            let mut encoder = Encoder::new(players, size);
            let mut stream = Vec::new();
            let mut written = Vec::new();
            random_hub_match(&mut rng, players, size, |entry| {
                written.push(format!("{entry:?}"));
                encoder.write(&entry, &mut stream);
            });
            assert!(decode(players, size, &stream, step) == Ok(written), "{players} x {size}");
        }
    }
}

#[test]
fn a_command_in_two_parts_comes_back_in_one() {
    let command = |parts| Entry::Command { seat: seat(0), parts };
    let stream = encode(1, 0, &[opening(1), command([b"ab", b"c"])]);
    assert_eq!(decode(1, 0, &stream, 1).unwrap()[1], format!("{:?}", command([b"abc", b""])));
}

#[test]
fn records_that_no_encoder_writes_are_malformed() {
    let cases: [(&str, &[u8]); 10] = [
        ("an unknown tag", &[0x7f]),
        ("an unknown reason", &[0x43, 0, 0, 0, 0, 0, 0]),
        ("a command from no seat", &[0x52, 0, 0]),
        ("an oversized command", &[0x50, 0x01, 0x40]),
        ("a change past the inputs", &[0x84, 1]),
        ("a change to an empty seat", &[0x62, 1, 0, 9]),
        ("a join with no seat", &[0x46, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("a pause by nobody", &[0x47, 2]),
        ("a standstill", &[0x48, 0, 0]),
        ("a seat beyond the last", &[0x60, 7, 0]),
    ];
    for (what, records) in cases {
        let stream = [&encode(2, 1, &[opening(2)]), records].concat();
        assert_eq!(decode(2, 1, &stream, 1), Err(Malformed), "{what}");
    }
    assert_eq!(decode(2, 1, &[0], 1), Err(Malformed), "a frame before any opening");
}

#[test]
fn hub_records_that_no_encoder_writes_are_malformed() {
    // Each is sound until its last byte is replaced.
    let cases: [(&str, u32, &[u8], u8); 10] = [
        ("a stand-in beyond the last seat", 9, &[0x4f, 0, 1], 2),
        ("a wide stand-in beyond the last seat", 25, &[0x4f, 0, 0, 0, 1], 2),
        ("a wide seating beyond the last seat", 25, &[0x60, 0, 0, 0, 1], 2),
        ("a wide command from no seat", 20, &[0x70, 19], 20),
        ("a command from a hub with no seat", 32, &[0x70, 31], 32),
        ("a message from nobody", 2, &[0x72, 32], 2),
        ("an oversized message", 2, &[0x72, 0, 1, 0], 0x10),
        ("a part beyond the largest command", 2, &[0x74, 0, 0x3f, 0, 1], 2),
        ("a staged command from no seat", 2, &[0x75, 1], 2),
        ("a snapshot request to nobody", 32, &[0x76, 1, 0, 0, 0, 32], 33),
    ];
    for (what, players, records, wrong) in cases {
        let mut stream = [&encode(players, 1, &[opening(players)]), records].concat();
        assert!(decode(players, 1, &stream, 1).is_ok(), "{what}");
        *stream.last_mut().unwrap() = wrong;
        assert_eq!(decode(players, 1, &stream, 1), Err(Malformed), "{what}");
    }
}

#[test]
fn a_file_with_a_record_of_the_live_stream_does_not_open() {
    let opens = |entry| {
        Replay::from_bytes(&file_of(&Config::new(1, 0), &encode(1, 0, &[opening(1), entry])))
            .is_ok()
    };
    assert!(opens(Entry::Message(PeerId::HUB, b"hello")));
    assert!(!opens(Entry::CommandPart { offset: 0, parts: [b"part", &[]] }));
    assert!(!opens(Entry::StagedCommand(seat(0), &[0; 32])));
    assert!(!opens(Entry::SnapshotRequest { donor: peer(0), next: Frame(1) }));
}

#[test]
fn a_late_checksum_goes_to_its_own_frame_even_from_beyond_the_official_length() {
    let frame = Entry::Frame { seated: Seats::first(1), stand_ins: Seats::NONE, inputs: &[] };
    let late = |frames_ago, checksum| Entry::LateChecksum { frames_ago, checksum };
    let closing = Entry::Closing { frames: 3, broke_off: None };
    let entries = [opening(1), frame, late(9, 1), frame, late(1, 10), frame, frame, frame];
    let entries = [&entries[..], &[late(2, 12), late(1, 13), closing]].concat();
    let replay = Replay::from_bytes(&file_of(&Config::new(1, 0), &encode(1, 0, &entries))).unwrap();
    assert_eq!(Vec::from_iter(replay.frames().map(|it| it.checksum)), [Some(10), None, Some(12)]);
}

#[test]
fn garbled_recordings_of_a_hub_are_refused_or_play_with_the_stand_ins_that_they_list() {
    let mut rng = Rng::with_seed(5);
    let mut played = 0;
    for _ in 0..1000 {
        let (players, size) = ([2, 17, 32][rng.usize(..3)], rng.usize(..3));
        let config = Config { topology: Topology::Hub, ..Config::new(players, size) };
        let mut encoder = Encoder::new(players, size);
        let mut stream = Vec::new();
        random_hub_match(&mut rng, players, size, |entry| match entry {
            Entry::CommandPart { .. }
            | Entry::StagedCommand(..)
            | Entry::SnapshotRequest { .. } => {}
            Entry::Bookmark(_) => {}
            _ => encoder.write(&entry, &mut stream),
        });
        let at = rng.usize(..stream.len());
        stream[at] = rng.u8(..);
        let Ok(replay) = Replay::from_bytes(&file_of(&config, &stream)) else { continue };
        let session = Session::play_back(&replay, &config).unwrap();
        for frame in replay.frames() {
            assert_eq!(session.step_frame().unwrap(), Step::Frame(frame.number));
            let age = session.input_age(frame.number, players - 1).unwrap();
            assert_eq!(age.is_some_and(|it| it > 0), frame.stand_ins >> (players - 1) == 1);
            session.set_checksum(0).unwrap();
        }
        assert_eq!(session.step_frame().unwrap(), Step::Ended);
        played += 1;
    }
    assert!((1..1000).contains(&played), "{played}");
}

#[test]
fn a_file_that_playback_would_stop_at_does_not_open() {
    let opens = |entries: &[Entry<'_>]| {
        Replay::from_bytes(&file_of(&Config::new(1, 0), &encode(1, 0, entries))).is_ok()
    };
    let no_match = Opening { match_number: 0, seed: 0, seated: Seats::first(1), user_ids: [0; _] };
    assert!(!opens(&[Entry::Opening(&no_match)]));
    let mut entries = vec![opening(1)];
    entries.extend([Entry::Command { seat: seat(0), parts: [&[]; 2] }; COMMANDS_PER_FRAME]);
    assert!(opens(&entries));
    entries.push(entries[1]);
    assert!(!opens(&entries));
}

#[test]
fn garbled_streams_with_sound_checksums_are_refused_or_play_to_their_end() {
    let mut rng = Rng::with_seed(2);
    let mut played = 0;
    for _ in 0..3000 {
        let (players, size) = (rng.u32(1..=4), rng.usize(..12));
        let mut encoder = Encoder::new(players, size);
        let mut stream = Vec::new();
        random_match(&mut rng, players, size, |entry| encoder.write(&entry, &mut stream));
        let at = rng.usize(..stream.len());
        stream[at] = rng.u8(..);
        if let Ok(replay) = Replay::from_bytes(&file_of(&Config::new(players, size), &stream)) {
            assert_eq!(replay.frames().count(), replay.info().frames as usize);
            let session = Session::play_back(&replay, &Config::new(players, size)).unwrap();
            let stepped = (0..).take_while(|_| session.step_frame().unwrap() != Step::Ended);
            assert_eq!(stepped.count(), replay.info().frames as usize);
            played += 1;
        }
    }
    assert!((1..3000).contains(&played), "{played}");
}

/// Seat 1 is empty on frames 2 and 3, and every checksum is 1. The key frame is a repair's.
fn eventful_match(config: &Config) -> Replay {
    let head = FileHead::new(config, &[]).unwrap();
    let mut recorder = Recorder::new(config, &head, 1 << 16, 1 << 16).unwrap();
    let FileHead { mut bytes, mut framer } = head;
    let Entry::Opening(opening) = opening(2) else { unreachable!() };
    let mut timeline = Timeline::new(2, 1);
    let newcomer = Seats::one(seat(1));
    timeline.open(*opening, Frame::ZERO, 0);
    recorder.open(opening, &Slots::default());
    for frame in 0..8 {
        let inputs = if (2..4).contains(&frame) { [5, 0] } else { [5, 6] };
        match frame {
            2 => timeline.gate.vacate(newcomer),
            4 => timeline.gate.fill(newcomer, Frame(4), 0),
            _ => {}
        }
        let seated = timeline.gate.seated(Frame(frame));
        for (seat, input) in seated.iter().zip(inputs) {
            timeline.gate.store(seat, &[input]);
        }
        timeline.step(std::iter::empty());
        recorder.write(&Entry::Frame { seated, stand_ins: Seats::NONE, inputs: &inputs });
        let incident = match frame {
            0 => Incident::Speed(Speed::new(50).unwrap()),
            1 => Incident::Paused(peer(0)),
            3 => Incident::Joined { seats: newcomer, user_id: 42 },
            5 => Incident::Repair(Peers::one(peer(1))),
            7 => Incident::Desync { frame: Frame(6), peers: Peers::first(2) },
            _ => continue,
        };
        timeline.handle_incident(&incident);
        recorder.write(&Entry::Incident(incident));
        if frame == 5 {
            recorder.write_key_frame(&timeline.key_frame(Blob::new(b"state".to_vec())));
        }
        recorder.write(&Entry::Checksum(1));
    }
    let embedded_blobs = recorder.embedded_blobs().clone();
    embedded_blobs.write_around(recorder.stream(), &mut framer, &mut bytes);
    Replay::from_bytes(&bytes).unwrap()
}

#[test]
fn a_playback_tells_of_each_incident_and_after_a_repair_loads_and_compares_afresh() {
    let config = Config { snapshots: true, ..Config::new(2, 1) };
    let replay = eventful_match(&config);
    assert_eq!(Vec::from_iter(replay.incidents().map(|(next, _)| next)), [1, 2, 4, 6, 8]);
    assert_eq!(replay.frames().filter(|frame| frame.checksum.is_some()).count(), 5);
    let session = Session::play_back(&replay, &config).unwrap();
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        assert_eq!(session.snapshot().is_some(), frame == 6);
        session.set_checksum(if frame < 6 { 2 } else { 1 }).unwrap();
    }
    let info = session.match_info().unwrap();
    assert_eq!(
        (info.verified_frames, session.stats().speed_percent),
        (0, 50),
        "the players verified none"
    );
    let expected = [
        Event::MatchStarted(0),
        Event::SpeedChanged { percent: 50, frame: 0 },
        Event::Desync { frame: 0, peers: 0 },
        Event::MatchPaused { peer: 0, frame: 2 },
        Event::MatchResumed,
        Event::PeerJoined { peer: 1, frame: 4 },
        Event::Repair { frame: 5, peers: 0b10 },
        Event::Desync { frame: 6, peers: 0b11 },
    ];
    assert_eq!(expected.map(|_| session.poll_event()), expected.map(Some));

    let skipper = Session::play_back(&replay, &config).unwrap();
    skipper.seek(7).unwrap();
    while skipper.step_frame().unwrap() != Step::Ended {
        skipper.snapshot();
    }
    assert_eq!(skipper.match_info().unwrap().digest, info.digest);
    assert_eq!((skipper.player_stats(1).unwrap().user_id, skipper.stats().speed_percent), (42, 50));
}

#[test]
fn frames_past_the_official_length_are_dropped() {
    let frame = |inputs| Entry::Frame { seated: Seats::first(1), stand_ins: Seats::NONE, inputs };
    let frames = [[frame(&[0]); 4], [frame(&[1]); 4]].concat();
    for length in 0..=8 {
        let closing = [Entry::Closing { frames: length as u32, broke_off: None }];
        let stream = |count| encode(1, 1, &[&[opening(1)], &frames[..count], &closing].concat());
        let replay = Replay::from_bytes(&file_of(&Config::new(1, 1), &stream(8))).unwrap();
        assert_eq!(decode(1, 1, replay.stream(), 1), decode(1, 1, &stream(length), 1));
    }
}

#[test]
fn a_full_recorder_keeps_exactly_the_entries_that_it_accepted() {
    let config = Config::new(2, 3);
    let head = FileHead::new(&config, &[]).unwrap();
    let mut filled = 0;
    for capacity in 300..700 {
        let mut recorder = Recorder::new(&config, &head, capacity, capacity).unwrap();
        let mut accepted = Vec::new();
        random_match(&mut Rng::with_seed(capacity as u64), 2, 3, |entry| {
            accepted.extend(recorder.write(&entry).then(|| format!("{entry:?}")));
        });
        recorder.close();
        filled += u32::from(!recorder.is_complete());
        assert!(head.file_size(recorder.stream().len(), true) <= capacity);
        assert_eq!(decode(2, 3, recorder.stream(), 1000), Ok(accepted));
    }
    assert!(filled > 50, "{filled}");
}

#[test]
fn an_hour_of_two_pads_drained_four_times_a_second_is_under_300_kb() {
    let config = Config::new(2, 2);
    let head = FileHead::new(&config, &[]).unwrap();
    let mut recorder = Recorder::new(&config, &head, Replay::MAX_SIZE, 1024).unwrap();
    let FileHead { bytes: mut file, mut framer } = head;
    let mut rng = Rng::with_seed(3);
    let mut inputs = [0; 4];
    let mut spare = Vec::with_capacity(1024);
    recorder.write(&opening(2));
    for frame in 1..=216_000 {
        // Both bytes change, which is the worst case.
        for pad in inputs.chunks_mut(2) {
            if rng.u32(..60) < 8 {
                for byte in pad.iter_mut() {
                    *byte ^= rng.u8(1..);
                }
            }
        }
        assert!(recorder.write(&Entry::Frame {
            seated: Seats::first(2),
            stand_ins: Seats::NONE,
            inputs: &inputs
        }));
        if frame % 15 == 0 {
            recorder.confirm(Frame::NEVER);
            recorder.take(&mut spare);
            framer.write(&spare, &mut file);
        }
    }
    println!("an hour takes {} bytes", file.len());
    assert!(file.len() < 300_000);
    assert_eq!(Replay::from_bytes(&file).unwrap().info().frames, 216_000);
}

#[test]
fn the_crc_is_zlibs() {
    assert_eq!(crc32(crc32(0, b"1234"), b"56789"), 0xcbf4_3926);
}

#[test]
fn content_fitting_is_the_most_that_fits() {
    for room in 0..1000 {
        let content = content_fitting(room);
        assert!(framed_size(content) <= room && framed_size(content + 1) > room);
    }
}
