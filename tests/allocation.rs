//! A running match never touches the heap.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::net::UdpSocket;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use framelock::{
    Clock, Config, DelayMode, FakeLink, MAX_DATAGRAM_SIZE, Pacing, Predict, Session, Step, Topology,
};
use framelock_server::{Port, Server, Settings};
use framelock_sim::{config, ms};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_during(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(Ordering::Relaxed);
    work();
    ALLOCATIONS.load(Ordering::Relaxed) - before
}

/// One tick with every call that a game makes in a match. True if a frame was stepped.
fn tick(session: &Session, seat: u32) -> bool {
    let frames = session.stats().frames;
    session.push_local_input(seat, &(frames as u16 / 5).to_le_bytes()).unwrap();
    session.poll_remote_input();
    while session.poll_event().is_some() {}
    session.player_stats(1 - seat).unwrap();
    let stepped = matches!(session.step_frame().unwrap(), Step::Frame(_));
    stepped && session.frame_input(1 - seat, &mut [0; 2]).unwrap()
}

/// One tick of a game that predicts. True if a frame was stepped.
fn tick_predicting(session: &Session, seat: u32) -> bool {
    let frames = session.stats().frames;
    session.push_local_input(seat, &(frames as u16 / 5).to_le_bytes()).unwrap();
    session.poll_remote_input();
    while session.poll_event().is_some() {}
    if let Predict::Frame(prediction) = session.predict_frame().unwrap() {
        for frame in prediction.frames() {
            session.predicted_input(frame, 1 - seat, &mut [0; 2]).unwrap();
        }
        while matches!(session.step_frame().unwrap(), Step::Frame(_)) {}
    }
    session.stats().frames > frames
}

fn in_virtual_time(mode: DelayMode, prediction_frames: u32) {
    let mut config = config(2, mode, Pacing::Tick);
    config.prediction_frames = prediction_frames;
    let tick = if prediction_frames > 0 { tick_predicting } else { tick };
    config.fake_link = FakeLink::new(ms(20), ms(60), 20.0);
    let sessions = [0, 1].map(|seat| {
        let session = Session::new(&config).unwrap();
        session.add_local_player(seat).unwrap();
        session.add_external_player(1 - seat, 0).unwrap();
        session.connect().unwrap();
        session
    });
    let mut buffer = [0; MAX_DATAGRAM_SIZE];
    let mut play = |millis: std::ops::Range<u64>| {
        for (now, seat) in millis.flat_map(|now| [(now, 0), (now, 1)]) {
            let session = &sessions[seat];
            session.set_time(ms(now)).unwrap();
            tick(session, seat as u32);
            session.deliver_datagram(0, b"junk").unwrap();
            let outage = (20_000..22_000).contains(&now);
            while let Some(taken) = session.take_datagram(&mut buffer).unwrap() {
                let size = if outage { 0 } else { taken.size };
                sessions[1 - seat].deliver_datagram(0, &buffer[..size]).unwrap();
            }
        }
    };
    play(0..5000);
    assert_eq!(allocations_during(|| play(5000..60_000)), 0, "{mode:?}");
    let stats = sessions[0].stats();
    assert!(stats.frames > 2000 && stats.stalls > 0, "{stats:?}");
}

/// One tick of a hub's or a guest's game, with commands, messages and checksums.
fn tick_with_a_hub(session: &Session, predicts: bool, buffer: &mut [u8]) {
    let frames = session.stats().frames;
    let seat = session.local_player(0);
    if let Some(seat) = seat {
        session.push_local_input(seat, &(frames as u16 / 5).to_le_bytes()).unwrap();
    }
    session.poll_remote_input();
    if predicts && let Predict::Frame(prediction) = session.predict_frame().unwrap() {
        for frame in prediction.frames() {
            session.predicted_input(frame, 0, &mut [0; 2]).unwrap();
            session.predicted_command(frame, 0, buffer).unwrap();
        }
    }
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        session.input_age(frame, 0).unwrap();
        session.frame_command(0, buffer).unwrap();
        session.set_checksum(frame.into()).unwrap();
        if let Some(seat) = seat.filter(|_| frame.is_multiple_of(50)) {
            let size = if frame.is_multiple_of(500) { 5000 } else { 20 };
            let _ = session.send_command(seat, &buffer[..size]).unwrap();
            let _ = session.send_message(b"hello").unwrap();
        }
        if !predicts {
            break;
        }
    }
}

/// Three guests on bad links, one of which has an outage. The hub is session 0.
fn with_a_hub(hub_has_seat: bool, hub_steps: bool, prediction_frames: u32) {
    let mut config = config(3 + u32::from(hub_has_seat), DelayMode::Adaptive, Pacing::Tick);
    config.topology = Topology::Hub;
    config.allow_rejoin = true;
    config.prediction_frames = prediction_frames;
    config.fake_link = FakeLink::new(ms(20), ms(60), 20.0);
    let sessions = [(); 4].map(|()| Session::new(&config).unwrap());
    for seat in 0..config.player_count {
        if seat == 0 && hub_has_seat {
            sessions[0].add_local_player(seat).unwrap();
        } else {
            sessions[0].add_open_seat(seat).unwrap();
        }
    }
    sessions[0].connect().unwrap();
    for guest in &sessions[1..] {
        guest.join_external(0, 1).unwrap();
    }
    let mut buffer = vec![0; framelock::MAX_COMMAND_SIZE];
    let mut play = |millis: std::ops::Range<u64>| {
        for now in millis.step_by(2) {
            for (index, session) in (0..).zip(&sessions) {
                session.set_time(ms(now)).unwrap();
                if (index > 0 || hub_steps) && session.time_until_tick().is_zero() {
                    tick_with_a_hub(session, prediction_frames > 0, &mut buffer);
                }
                session.poll_remote_input();
                session.player_stats(1).unwrap();
                while session.poll_event().is_some() {}
                while session.poll_message(&mut buffer).unwrap().is_some() {}
                while let Some(taken) = session.take_datagram(&mut buffer).unwrap() {
                    if index.max(taken.route) < 3 || !(20_000..22_000).contains(&now) {
                        let to = &sessions[taken.route as usize];
                        to.deliver_datagram(index, &buffer[..taken.size]).unwrap();
                    }
                }
            }
        }
    };
    play(0..5000);
    let case = (hub_has_seat, hub_steps, prediction_frames);
    assert_eq!(allocations_during(|| play(5000..40_000)), 0, "{case:?}");
    let late = sessions[1].player_stats(sessions[3].local_player(0).unwrap()).unwrap();
    let verified = sessions[3].match_info().unwrap().verified_frames;
    assert!(verified > 2000 && late.stand_in_frames > 100, "{case:?}: {verified}, {late:?}");
}

fn over_udp() {
    let mut config = Config::new(2, 2);
    config.bind_address = "127.0.0.1:0".into();
    let sessions = [(); 2].map(|()| Session::new(&config).unwrap());
    let host = format!("127.0.0.1:{}", sessions[0].local_port().unwrap());
    for (seat, session) in (0..).zip(&sessions) {
        session.add_local_player(seat).unwrap();
        session.add_remote_player(1 - seat, (seat == 1).then_some(&host)).unwrap();
        session.connect().unwrap();
    }
    let play_to = |frames| {
        for _ in 0..60_000 {
            if sessions[0].stats().frames >= frames {
                return;
            }
            if !(tick(&sessions[0], 0) | tick(&sessions[1], 1)) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        panic!("the match did not run");
    };
    play_to(2000);
    assert_eq!(allocations_during(|| play_to(4000)), 0);
}

/// A direct path, with the room, STUN and a spare relay kept alive beside it. The clock is manual,
/// which takes a loopback that delivers at once.
fn by_a_room() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let mut server = Server::new(Settings::default(), [1; 32], [2; 32]);
    let mut config = Config::new(2, 2);
    config.bind_address = "127.0.0.1:0".into();
    config.clock = Clock::Manual;
    config.server_address = socket.local_addr().unwrap().to_string();
    let sessions = [(); 2].map(|()| Session::new(&config).unwrap());
    let mut buffer = [0; 2000];
    let mut served = 0;
    let mut play = |ticks: std::ops::Range<u64>, seats: usize| {
        let mut allocations = 0;
        for now in ticks.map(|tick| ms(tick * 16)) {
            for (seat, session) in (0..).zip(&sessions[..seats]) {
                session.set_time(now).unwrap();
                allocations += allocations_during(|| _ = tick(session, seat));
            }
            while let Ok((size, from)) = socket.recv_from(&mut buffer) {
                let mut send = |to, bytes: &[u8]| _ = socket.send_to(bytes, to);
                _ = server.handle_datagram(now, Port::Main, from, &buffer[..size], &mut send);
                served += 1;
            }
        }
        (allocations, std::mem::take(&mut served))
    };
    sessions[0].add_local_player(0).unwrap();
    sessions[0].add_open_seat(1).unwrap();
    sessions[0].open_room().unwrap();
    play(0..50, 1);
    sessions[1].set_time(ms(800)).unwrap();
    sessions[1].join_room(&sessions[0].room_code().unwrap().unwrap(), 1).unwrap();
    play(50..300, 2);
    let (allocations, served) = play(300..4300, 2);
    assert!(allocations == 0 && served > 20, "{allocations}, {served}");
    // The TURN client builds its requests on the heap, and renews the spare every few minutes.
    let (allocations, _) = play(4300..42_000, 2);
    assert!(allocations < 200, "{allocations}");
    assert!(sessions[0].stats().frames > 40_000 && !sessions[0].player_stats(1).unwrap().relayed);
}

/// One test, because the count is of the whole process, network threads included.
#[test]
fn a_running_match_makes_no_allocation() {
    assert!(allocations_during(|| drop(std::hint::black_box(vec![1]))) > 0);
    for mode in [DelayMode::Fixed, DelayMode::Dynamic, DelayMode::Adaptive] {
        in_virtual_time(mode, 0);
        in_virtual_time(mode, 8);
    }
    for (hub_has_seat, hub_steps) in [(true, true), (false, true), (false, false)] {
        with_a_hub(hub_has_seat, hub_steps, 0);
        with_a_hub(hub_has_seat, hub_steps, 8);
    }
    over_udp();
    if cfg!(target_os = "linux") {
        by_a_room();
    }
}
