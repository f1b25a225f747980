//! Real sockets on loopback. Waits are long so that a slow machine passes too.

use std::net::UdpSocket;
use std::thread;

use super::*;

const TIMEOUT: Duration = Duration::from_secs(60);

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

fn caller() -> UdpSocket {
    let socket = UdpSocket::bind(loopback(0)).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    socket
}

/// The next datagram at either socket. A sleep that misses it runs out of patience.
fn next(udp: &Udp) -> (SocketAddr, Vec<u8>) {
    let (start, mut found) = (Instant::now(), None);
    while found.is_none() {
        udp.sleep(TIMEOUT);
        assert!(start.elapsed() < TIMEOUT, "nothing woke the sleeper");
        udp.receive(&mut [0; _], |from, it| found = Some((from, it.to_vec())));
        udp.receive_from_lan(&mut [0; _], |from, it| found = Some((from, it.to_vec())));
    }
    found.unwrap()
}

fn sender_of_next(socket: &UdpSocket) -> SocketAddr {
    socket.recv_from(&mut [0; 16]).unwrap().1
}

fn listening() -> (Udp, u16) {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    udp.listen_on_lan(0).unwrap();
    let port = udp.lan.address().unwrap().port();
    (udp, port)
}

#[test]
fn a_spare_socket_has_a_port_of_its_own_until_a_newer_one_takes_its_slot() {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    let server = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    server.set_read_timeout(Some(TIMEOUT)).unwrap();
    let address = server.local_addr().unwrap();
    let source_of = |id| {
        udp.send_from_spare(SocketId(id), b"request", address);
        server.recv_from(&mut [0; 16]).unwrap().1
    };
    let [first, second, again, third] = [1, 2, 1, 3].map(source_of);
    assert!(first == again && first != second && first != third && first.port() != udp.port());
    for to in [first, third] {
        server.send_to(b"answer", to).unwrap();
    }
    let (start, mut routes) = (Instant::now(), Vec::new());
    while routes.is_empty() {
        udp.sleep(TIMEOUT);
        assert!(start.elapsed() < TIMEOUT);
        udp.receive_from_spares(&mut [0; _], |route, _| routes.push(route));
    }
    assert_eq!(routes, [Route::Spare(SocketId(3), address)]);
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "loopback has only one IPv4 address")]
fn each_caller_is_answered_from_the_address_that_it_dialled() {
    for bind in [":0", "0.0.0.0:0"] {
        let udp = Udp::bind(bind).unwrap();
        let callers =
            [2, 3].map(|last| (caller(), SocketAddr::from(([127, 0, 0, last], udp.port()))));
        for (caller, dialled) in &callers {
            caller.send_to(b"?", dialled).unwrap();
            assert_eq!(next(&udp).0, caller.local_addr().unwrap());
        }
        for (caller, dialled) in &callers {
            udp.send(b"!", caller.local_addr().unwrap()).unwrap();
            let sender = sender_of_next(caller);
            // Wine sends the datagram but ignores the source that is asked for.
            let under_wine = cfg!(windows) && std::env::var_os("WINECONFIGDIR").is_some();
            assert!(sender == *dialled || under_wine, "bound to {bind}, it came from {sender}");
        }
    }
}

#[test]
fn an_ipv6_caller_is_answered_and_its_destination_is_known() {
    // Some containers have no IPv6.
    let Ok(caller) = UdpSocket::bind("[::1]:0") else { return };
    caller.set_read_timeout(Some(TIMEOUT)).unwrap();
    let udp = Udp::bind(":0").unwrap();
    let dialled = SocketAddr::new(caller.local_addr().unwrap().ip(), udp.port());
    caller.send_to(b"?", dialled).unwrap();
    let (from, _) = next(&udp);
    assert_eq!(udp.sources.lock().for_answering(Instant::now(), from), Some(dialled.ip()));
    udp.send(b"!", from).unwrap();
    assert_eq!(sender_of_next(&caller), dialled);
}

#[test]
fn the_system_chooses_when_the_dialled_address_is_gone_or_was_a_broadcast() {
    for bind in ["[::]:0", "0.0.0.0:0"] {
        let Ok(socket) = Socket::bind(bind.parse().unwrap()) else { continue };
        let caller = caller();
        for from in ["192.0.2.77", "127.255.255.255", "255.255.255.255", "224.0.0.1", "::1"] {
            socket.send(b"!", caller.local_addr().unwrap(), from.parse().ok()).unwrap();
            assert_eq!(sender_of_next(&caller), loopback(socket.local_addr().unwrap().port()));
        }
    }
}

#[test]
fn an_oversized_datagram_fills_the_buffer() {
    for bind in [":0", "127.0.0.1:0"] {
        let udp = Udp::bind(bind).unwrap();
        caller().send_to(&[0; 4000], loopback(udp.port())).unwrap();
        assert_eq!(next(&udp).1.len(), size_of::<ReceiveBuffer>());
    }
}

#[test]
fn a_send_that_the_system_refuses_gives_its_error() {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    let error = udp.send(&[0; 70_000], udp.address()).unwrap_err();
    assert!(error.raw_os_error().is_some(), "{error}");
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "loopback has no broadcast")]
fn two_games_on_one_machine_hear_a_broadcast_and_answer_by_their_main_sockets() {
    let (first, port) = listening();
    let second = Udp::bind(":0").unwrap();
    second.listen_on_lan(port).unwrap();
    let everyone = SocketAddr::from(([127, 255, 255, 255], port));
    assert_eq!(first.lan_addresses(port), [everyone]);
    for bind in [":0", "127.0.0.1:0"] {
        let seeker = Udp::bind(bind).unwrap();
        seeker.allow_broadcast();
        seeker.send(b"?", everyone).unwrap();
        for game in [&first, &second] {
            let (from, _) = next(game);
            game.send(b"!", from).unwrap();
            assert_eq!(next(&seeker), (loopback(game.port()), b"!".to_vec()));
        }
    }
}

#[test]
fn the_lan_port_cannot_be_the_main_one() {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    assert_eq!(udp.listen_on_lan(udp.port()).unwrap_err().kind(), crate::ErrorKind::PortInUse);
}

#[test]
fn a_thread_that_is_asleep_already_hears_the_lan_too() {
    let ((other, port), udp) = (listening(), Udp::bind("127.0.0.1:0").unwrap());
    thread::scope(|scope| {
        let sleeper = scope.spawn(|| next(&udp).1);
        thread::sleep(Duration::from_millis(20));
        udp.listen_on_lan(port).unwrap();
        drop(other);
        caller().send_to(b"?", loopback(port)).unwrap();
        assert_eq!(sleeper.join().unwrap(), b"?");
    });
}

#[test]
fn a_socket_on_one_address_offers_only_that() {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    assert_eq!(udp.local_addresses(), [loopback(udp.port())]);
}

#[test]
fn wakes_before_a_sleep_end_that_one_alone() {
    let (udp, start) = (Udp::bind("127.0.0.1:0").unwrap(), Instant::now());
    for _ in 0..100_000 {
        udp.wake();
    }
    udp.sleep(TIMEOUT);
    assert!(start.elapsed() < TIMEOUT);
    let start = Instant::now();
    udp.sleep(Duration::from_millis(50));
    assert!(start.elapsed() >= Duration::from_millis(30));
}

#[test]
fn a_socket_is_replaced_under_a_sleeping_thread() {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    let address = udp.address();
    thread::scope(|scope| {
        let sleeper = scope.spawn(|| next(&udp).1);
        thread::sleep(Duration::from_millis(20));
        udp.main.declare_dead();
        caller().send_to(b"?", address).unwrap();
        assert_eq!(sleeper.join().unwrap(), b"?");
    });
}

/// Linux shuts down even an unconnected socket, which then behaves like one that iOS reclaimed.
#[cfg(target_os = "linux")]
mod defunct {
    use std::net::Shutdown;

    use super::slot::REPLACEMENT_INTERVAL;
    use super::*;

    fn shut_down(slot: &SocketSlot, how: Shutdown) {
        let _ = socket2::SockRef::from(slot.hold().socket().unwrap()).shutdown(how);
    }

    fn sleep_until_alive(udp: &Udp) -> usize {
        let (start, mut sleeps) = (Instant::now(), 0);
        while udp.main.hold().socket().is_none() {
            udp.sleep(REPLACEMENT_INTERVAL / 4);
            assert!(start.elapsed() < TIMEOUT);
            sleeps += 1;
        }
        sleeps
    }

    #[test]
    fn the_send_that_finds_it_goes_out_by_a_replacement_that_may_still_broadcast() {
        let ((game, port), udp) = (listening(), Udp::bind(":0").unwrap());
        let address = loopback(udp.port());
        udp.allow_broadcast();
        shut_down(&udp.main, Shutdown::Write);
        udp.send(b"?", ([127, 255, 255, 255], port).into()).unwrap();
        assert_eq!(next(&game).0, address);
    }

    #[test]
    fn a_host_that_only_waits_gets_both_its_sockets_back() {
        let (udp, port) = listening();
        let addresses = [udp.address(), loopback(port)];
        shut_down(&udp.main, Shutdown::Both);
        shut_down(&udp.lan, Shutdown::Both);
        udp.sleep(TIMEOUT);
        for address in addresses {
            caller().send_to(b"?", address).unwrap();
            assert_eq!(next(&udp).1, b"?");
        }
    }

    #[test]
    fn a_late_report_of_a_hang_up_does_not_kill_the_replacement() {
        let udp = Udp::bind("127.0.0.1:0").unwrap();
        shut_down(&udp.main, Shutdown::Both);
        udp.send(b"?", udp.address()).unwrap();
        udp.main.check_for_hang_up();
        assert!(udp.main.hold().socket().is_some());
    }

    #[test]
    fn a_second_death_waits_its_turn_without_spinning() {
        let (udp, start) = (Udp::bind("127.0.0.1:0").unwrap(), Instant::now());
        udp.main.declare_dead();
        shut_down(&udp.main, Shutdown::Both);
        if let Err(error) = udp.send(b"?", udp.address()) {
            assert_eq!(error.kind(), ErrorKind::BrokenPipe);
        }
        assert!(sleep_until_alive(&udp) < 10);
        assert!(start.elapsed() >= REPLACEMENT_INTERVAL);
        udp.send(b"!", udp.address()).unwrap();
        assert_eq!(next(&udp).1, b"!");
    }

    /// A copy of the descriptor keeps the port taken after the socket has closed.
    fn lose_port(port: PortPolicy) -> (Udp, SocketAddr, socket2::Socket) {
        let socket = Socket::bind(loopback(0)).unwrap();
        let squatter = socket2::SockRef::from(&socket).try_clone().unwrap();
        let udp = Udp::with_socket(socket, port).unwrap();
        let address = udp.address();
        udp.main.declare_dead();
        (udp, address, squatter)
    }

    #[test]
    fn a_port_that_the_system_chose_gives_way_to_another() {
        let (udp, old, _squatter) = lose_port(PortPolicy::Assigned);
        assert_ne!(udp.port(), old.port());
        caller().send_to(b"?", udp.address()).unwrap();
        assert_eq!(next(&udp).1, b"?");
    }

    #[test]
    fn a_port_that_the_game_chose_is_waited_for() {
        let (udp, old, squatter) = lose_port(PortPolicy::Chosen);
        assert!(udp.send(b"?", old).is_err());
        drop(squatter);
        sleep_until_alive(&udp);
        caller().send_to(b"!", old).unwrap();
        assert_eq!(next(&udp).1, b"!");
    }
}
