//! Matches over real sockets on loopback. Waits are long so that a slow machine passes too.

use std::net::{SocketAddr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use framelock::{
    Config, DelayMode, EndReason, ErrorKind, Event, FakeLink, MismatchKind, Pacing, Session,
    StallCause, State, Step, Topology, Transport,
};
use framelock_sim::{ms, secs};

const TIMEOUT: Duration = secs(60);

fn config(bind: &str) -> Config {
    let mut config = Config::new(2, 2);
    config.bind_address = bind.into();
    config.delay_mode = DelayMode::Fixed;
    config.delay_frames = 3;
    config.connect_timeout = Some(TIMEOUT);
    config.disconnect_timeout = Some(TIMEOUT);
    config
}

fn join(session: Session, seat: u32, address: Option<String>) -> Session {
    session.add_local_player(seat).unwrap();
    session.add_remote_player(1 - seat, address.as_deref()).unwrap();
    session.connect().unwrap();
    session
}

fn address_of(session: &Session, host: &str) -> Option<String> {
    Some(format!("{host}:{}", session.local_port().unwrap()))
}

fn pair(host: &Config, guest: &Config, dial: &str) -> [Session; 2] {
    let host = join(Session::new(host).unwrap(), 0, None);
    let guest = join(Session::new(guest).unwrap(), 1, address_of(&host, dial));
    [host, guest]
}

fn eventually(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < TIMEOUT, "it never happened");
        thread::sleep(ms(1));
    }
}

/// Plays up to frame `until` or the end, as fast as the pacing allows. Returns the inputs.
fn play(session: &Session, seat: u32, until: u32) -> Vec<[u8; 4]> {
    let start = Instant::now();
    let mut frames = Vec::new();
    while session.stats().frames < until {
        assert!(start.elapsed() < TIMEOUT, "stuck at {:?}", session.stats());
        session.wait_for_frame(ms(100));
        session.push_local_input(seat, &[session.stats().frames as u8 / 3, seat as u8]).unwrap();
        session.poll_remote_input();
        match session.step_frame().unwrap() {
            Step::Frame(_) => {
                let mut inputs = [0; 4];
                session.frame_input(0, &mut inputs[..2]).unwrap();
                session.frame_input(1, &mut inputs[2..]).unwrap();
                frames.push(inputs);
            }
            Step::Ended => break,
            Step::Stalled | Step::NotReady => {}
        }
    }
    frames
}

fn play_together(sessions: &[Session; 2], until: u32) {
    thread::scope(|scope| {
        // A game with no network thread has to keep polling until the other is done too.
        let run = |seat: u32| {
            let frames = play(&sessions[seat as usize], seat, until);
            eventually(|| {
                sessions[seat as usize].poll_remote_input();
                sessions[1 - seat as usize].stats().frames == until
            });
            frames
        };
        let guest = scope.spawn(move || run(1));
        let frames = run(0);
        assert!(frames.last().is_some_and(|inputs| inputs[3] == 1));
        assert_eq!(frames, guest.join().unwrap());
    });
}

fn has_ipv6() -> bool {
    let available = UdpSocket::bind("[::1]:0").is_ok();
    if !available {
        assert!(Session::new(&config("[::1]:0")).is_err_and(|it| it.kind() == ErrorKind::System));
    }
    available
}

#[test]
fn ipv4_dials_a_dual_stack_host() {
    play_together(&pair(&config(":0"), &config("127.0.0.1:0"), "127.0.0.1"), 100);
}

#[test]
fn ipv6_alone_plays_and_dials_a_dual_stack_host() {
    for host in ["[::1]:0", ":0"].into_iter().filter(|_| has_ipv6()) {
        play_together(&pair(&config(host), &config("[::1]:0"), "[::1]"), 100);
    }
}

#[test]
fn a_host_name_is_resolved() {
    play_together(&pair(&config("127.0.0.1:0"), &config(":0"), "localhost"), 100);
}

#[test]
fn both_sides_may_dial() {
    let [a, b] = [(); 2].map(|()| Session::new(&config("127.0.0.1:0")).unwrap());
    let to_a = address_of(&a, "127.0.0.1");
    let to_b = address_of(&b, "127.0.0.1");
    play_together(&[join(a, 0, to_b), join(b, 1, to_a)], 100);
}

#[test]
fn a_match_needs_no_network_thread() {
    let mut config = config("127.0.0.1:0");
    config.network_thread = false;
    config.pacing = Pacing::Tick;
    play_together(&pair(&config, &config, "127.0.0.1"), 30);
}

#[test]
fn an_unusable_address_says_why() {
    let session = Session::new(&config("127.0.0.1:0")).unwrap();
    let message = session.add_remote_player(1, Some("[::1]:7000")).unwrap_err().to_string();
    assert!(message.contains("other IP version"), "{message}");
    let taken = Session::new(&config(&address_of(&session, "127.0.0.1").unwrap()));
    assert!(taken.is_err_and(|it| it.kind() == ErrorKind::PortInUse));
    let foreign = "192.0.2.1:0";
    let refused = Session::new(&config(foreign)).is_err_and(|it| it.kind() == ErrorKind::System);
    assert_eq!(refused, UdpSocket::bind(foreign).is_err());
}

#[test]
fn an_unknown_host_says_so() {
    // No resolver can ask a server about a name with empty labels, so nothing leaves the machine.
    let session =
        join(Session::new(&config("127.0.0.1:0")).unwrap(), 1, Some("no..such..host:7000".into()));
    assert!(session.wait_for_frame(TIMEOUT));
    assert_eq!(session.end().unwrap().reason, EndReason::UnknownHost);
}

#[test]
fn a_listening_host_can_be_given_a_deadline() {
    let mut config = config("127.0.0.1:0");
    config.listen_timeout = Some(ms(50));
    let host = join(Session::new(&config).unwrap(), 0, None);
    assert!(host.wait_for_frame(TIMEOUT));
    assert_eq!(host.end().map(|end| (end.reason, end.peer)), Some((EndReason::NoAnswer, Some(1))));
}

#[test]
fn a_refusal_tells_both_sides_and_the_host_waits_on() {
    let right = config("127.0.0.1:0");
    let mut wrong = config("127.0.0.1:0");
    wrong.input_size = 4;
    let [host, refused] = pair(&right, &wrong, "127.0.0.1");
    eventually(|| refused.state() == State::Ended);
    assert_eq!(refused.end().unwrap().mismatch.unwrap().kind, MismatchKind::InputSize);
    assert!(
        matches!(host.poll_event(), Some(Event::Refused(why)) if why.kind == MismatchKind::InputSize)
    );

    let to_host = address_of(&host, "127.0.0.1");
    let sessions = [host, join(Session::new(&right).unwrap(), 1, to_host.clone())];
    play_together(&sessions, 20);
    let late = join(Session::new(&right).unwrap(), 1, to_host);
    eventually(|| late.state() == State::Ended);
    assert_eq!(late.end().unwrap().mismatch.unwrap().kind, MismatchKind::Full);
    play_together(&sessions, 40);
}

/// Checks that host 0 is told that it waits for a guest whose game does nothing at all.
fn assert_a_blocked_guest_stays_connected(sessions: &[Session; 2]) {
    play_together(sessions, 20);
    let host = &sessions[0];
    eventually(|| {
        host.push_local_input(0, &[0, 0]).unwrap();
        let _ = host.step_frame().unwrap();
        host.poll_event() == Some(Event::WaitingForGame(1))
    });
    let heard = host.stats().datagrams_received;
    eventually(|| host.stats().datagrams_received > heard + 5);
    eventually(|| host.stats().waiting_for == Some((1, StallCause::Game)));
}

#[test]
fn the_network_thread_keeps_a_blocked_game_connected() {
    let config = config("127.0.0.1:0");
    assert_a_blocked_guest_stays_connected(&pair(&config, &config, "127.0.0.1"));
}

#[test]
fn so_does_a_thread_that_pumps_the_external_transport() {
    let mut config = config("");
    config.transport = Transport::External;
    let sessions = [0, 1].map(|seat| {
        let session = Session::new(&config).unwrap();
        session.add_local_player(seat).unwrap();
        session.add_external_player(1 - seat, 9).unwrap();
        session.connect().unwrap();
        session
    });
    let pump = |from: &Session, to: &Session| {
        let start = Instant::now();
        let mut buffer = [0; framelock::MAX_DATAGRAM_SIZE];
        while from.state() != State::Ended && start.elapsed() < TIMEOUT {
            if from.wait_for_datagram(ms(200)).unwrap() {
                let taken = from.take_datagram(&mut buffer).unwrap().unwrap();
                to.deliver_datagram(9, &buffer[..taken.size]).unwrap();
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(&sessions[0], &sessions[1]));
        scope.spawn(|| pump(&sessions[1], &sessions[0]));
        assert_a_blocked_guest_stays_connected(&sessions);
        for session in &sessions {
            session.leave();
        }
    });
}

#[test]
fn a_winner_that_quits_at_once_on_a_lossy_link_is_seen_to_leave() {
    let mut config = config("127.0.0.1:0");
    config.fake_link = FakeLink::new(ms(2), ms(1), 25.0);
    let [winner, loser] = pair(&config, &config, "127.0.0.1");
    let quit = thread::spawn(move || play(&winner, 0, 50));
    let frames = play(&loser, 1, u32::MAX);
    assert_eq!(frames[..50], quit.join().unwrap());
    assert_eq!(loser.end().map(|end| (end.reason, end.peer)), Some((EndReason::Left, Some(0))));
}

/// Passes datagrams between a guest and `host`, as a NAT does, until `until`.
fn translate(inside: &UdpSocket, outside: &UdpSocket, host: SocketAddr, until: impl Fn() -> bool) {
    let mut buffer = [0; 1500];
    let mut guest = None;
    eventually(|| {
        while let Ok((size, from)) = inside.recv_from(&mut buffer) {
            guest = Some(from);
            outside.send_to(&buffer[..size], host).unwrap();
        }
        while let (Ok(size), Some(guest)) = (outside.recv(&mut buffer), guest) {
            inside.send_to(&buffer[..size], guest).unwrap();
        }
        until()
    });
}

#[test]
fn play_goes_on_when_a_player_comes_back_from_another_port() {
    let [inside, first, second] = [(); 3].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    for socket in [&inside, &first, &second] {
        socket.set_nonblocking(true).unwrap();
    }
    let config = config("127.0.0.1:0");
    let host = join(Session::new(&config).unwrap(), 0, None);
    let to_host = address_of(&host, "127.0.0.1").unwrap().parse().unwrap();
    let guest =
        join(Session::new(&config).unwrap(), 1, Some(inside.local_addr().unwrap().to_string()));
    let sessions = [host, guest];
    thread::scope(|scope| {
        let players = scope.spawn(|| play_together(&sessions, 200));
        translate(&inside, &first, to_host, || sessions[0].stats().frames >= 100);
        drop(first);
        translate(&inside, &second, to_host, || players.is_finished());
    });
}

#[test]
fn without_a_network_thread_one_call_wakes_every_waiting_thread() {
    for clock in [framelock::Clock::System, framelock::Clock::Manual] {
        let mut config = config("127.0.0.1:0");
        config.network_thread = false;
        config.clock = clock;
        let session = Session::new(&config).unwrap();
        session.add_local_player(0).unwrap();
        session.add_remote_player(1, None).unwrap();
        session.connect().unwrap();
        std::thread::scope(|scope| {
            let waiters = [(); 3].map(|()| scope.spawn(|| session.wait_for_frame(Duration::MAX)));
            std::thread::sleep(Duration::from_millis(50));
            session.leave();
            assert!(waiters.into_iter().all(|waiter| waiter.join().unwrap()));
        });
    }
}

#[test]
fn a_hub_with_no_seat_that_never_polls_is_run_by_its_network_thread() {
    let mut config = config("127.0.0.1:0");
    config.topology = Topology::Hub;
    config.pacing = Pacing::Tick;
    // On a busy machine, stand-ins could take the place of every input.
    config.hub_wait = TIMEOUT;
    let hub = Session::new(&config).unwrap();
    for seat in 0..2 {
        hub.add_open_seat(seat).unwrap();
    }
    hub.connect().unwrap();
    let guests = [0, 1].map(|seat| {
        let guest = Session::new(&config).unwrap();
        guest.join(&address_of(&hub, "127.0.0.1").unwrap(), 1).unwrap();
        eventually(|| guest.local_player(0) == Some(seat));
        guest
    });
    play_together(&guests, 100);
    hub.leave();
    for (seat, guest) in (0..).zip(&guests) {
        play(guest, seat, u32::MAX);
        assert_eq!(guest.end().unwrap().reason, EndReason::HubLeft);
    }
}
