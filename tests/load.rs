//! Real sockets under load, on loopback. Other systems allow a process too few files by default.

#![cfg(target_os = "linux")]

use std::net::UdpSocket;
use std::thread;
use std::time::Instant;

use framelock::{Config, MAX_DATAGRAM_SIZE, Pacing, Session, Step, Transport};
use framelock_sim::{heap, ms, secs};

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

fn config() -> Config {
    let mut config = Config::new(2, 1);
    config.bind_address = "127.0.0.1:0".into();
    config.pacing = Pacing::Tick;
    config.connect_timeout = None;
    config.disconnect_timeout = None;
    config
}

fn pair() -> [Session; 2] {
    let sessions = [(); 2].map(|()| Session::new(&config()).unwrap());
    let host = format!("127.0.0.1:{}", sessions[0].local_port().unwrap());
    for (seat, session) in (0..).zip(&sessions) {
        session.add_local_player(seat).unwrap();
        session.add_remote_player(1 - seat, (seat == 1).then_some(&host)).unwrap();
        session.connect().unwrap();
    }
    sessions
}

/// Plays every pair up to `frames`, and checks that each agrees.
fn play(pairs: &[[Session; 2]], frames: u32) {
    let start = Instant::now();
    let behind = |session: &Session| session.stats().frames < frames;
    while pairs.iter().flatten().any(behind) {
        assert!(start.elapsed() < secs(300), "the matches did not finish");
        for (seat, session) in
            pairs.iter().flat_map(|pair| (0..).zip(pair)).filter(|(_, it)| behind(it))
        {
            session.push_local_input(seat, &[start.elapsed().subsec_millis() as u8]).unwrap();
            assert_ne!(session.step_frame().unwrap(), Step::Ended);
        }
        thread::sleep(ms(1));
    }
    assert!(pairs.iter().all(|[host, guest]| host.match_info() == guest.match_info()));
}

/// A well-formed hello, which costs its receiver far more than junk does.
fn hello() -> Vec<u8> {
    let mut config = config();
    config.transport = Transport::External;
    let caller = Session::new(&config).unwrap();
    let mut datagram = vec![0; MAX_DATAGRAM_SIZE];
    caller.join_external(0, 1).unwrap();
    let size = caller.take_datagram(&mut datagram).unwrap().unwrap().size;
    datagram.truncate(size);
    datagram
}

#[test]
fn two_hundred_sessions_play_at_once() {
    play(&(0..100).map(|_| pair()).collect::<Vec<_>>(), 60);
}

#[test]
fn a_match_plays_through_ten_seconds_of_junk_and_handshakes_and_holds_its_memory() {
    let pairs = [pair()];
    play(&pairs, 1);
    let host = &pairs[0][0];
    let flooder = UdpSocket::bind("127.0.0.1:0").unwrap();
    flooder.connect(("127.0.0.1", host.local_port().unwrap())).unwrap();
    let hello = hello();
    let mut rng = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    thread::scope(|scope| {
        scope.spawn(|| {
            for millisecond in 0..10_000 {
                for _ in 0..10 {
                    let junk: Vec<u8> = (0..rng.usize(..200)).map(|_| rng.u8(..)).collect();
                    for datagram in [&junk, &hello] {
                        drop(flooder.send(datagram));
                    }
                }
                thread::sleep(ms(millisecond).saturating_sub(start.elapsed()));
            }
        });
        play(&pairs, 601);
        println!("600 frames took {:?}: {:?}", start.elapsed(), host.stats());
    });
    assert!(host.stats().bad_datagrams > 1000);

    let quiet = [pair()];
    play(&quiet, 1);
    let [flooded, quiet] = [pairs, quiet].map(|[[host, _]]| heap::held_by(host));
    println!("it holds {flooded} bytes, and a host that had no flood {quiet}");
    assert!(flooded <= quiet + 1024);
}
