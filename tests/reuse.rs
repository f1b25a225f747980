//! Alone in its process, because it counts the process's threads and files.

use std::time::{Duration, Instant};

use framelock::{Config, Session, State};

/// Open files and threads, on Linux. Under Wine these paths list those of its shared server.
fn resources() -> Option<[usize; 2]> {
    let count = |path| std::fs::read_dir(path).unwrap().count();
    cfg!(target_os = "linux").then(|| ["/proc/self/fd", "/proc/self/task"].map(count))
}

fn connect_once(port: u16) -> u16 {
    let mut config = Config::new(2, 2);
    config.bind_address = format!("127.0.0.1:{port}");
    let host = Session::new(&config).unwrap();
    let port = host.local_port().unwrap();
    config.bind_address = "127.0.0.1:0".into();
    let guest = Session::new(&config).unwrap();
    for (seat, session) in (0..).zip([&host, &guest]) {
        session.add_local_player(seat).unwrap();
        session
            .add_remote_player(1 - seat, (seat == 1).then_some(&format!("127.0.0.1:{port}")))
            .unwrap();
        session.connect().unwrap();
    }
    while host.state() == State::Connecting || guest.state() == State::Connecting {
        assert_eq!(guest.end(), None);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(host.end(), None);
    port
}

#[test]
fn a_port_can_be_used_100_times_over_and_nothing_is_left() {
    let before = resources();
    (0..100).fold(0, |port, _| connect_once(port));
    // A joined thread may stay listed for a moment.
    let start = Instant::now();
    while resources() != before {
        assert!(start.elapsed() < Duration::from_secs(10), "{before:?} became {:?}", resources());
        std::thread::sleep(Duration::from_millis(1));
    }
}
