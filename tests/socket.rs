//! How a session handles socket failures, which Linux can stage on loopback.

#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use framelock::{Config, ErrorKind, Session, State};
use socket2::SockRef;

const TIMEOUT: Duration = Duration::from_secs(60);

fn config(bind: &str) -> Config {
    let mut config = Config::new(2, 2);
    config.bind_address = bind.into();
    config.connect_timeout = Some(TIMEOUT);
    config
}

fn join(bind: &str, seat: u32, address: Option<&str>) -> Session {
    let session = Session::new(&config(bind)).unwrap();
    session.add_local_player(seat).unwrap();
    session.add_remote_player(1 - seat, address).unwrap();
    session.connect().unwrap();
    session
}

fn assert_joinable(host: &Session, address: &str) {
    let guest = join("127.0.0.1:0", 1, Some(address));
    let start = Instant::now();
    while [host, &guest].iter().any(|session| session.state() != State::Running) {
        assert!(start.elapsed() < TIMEOUT, "the match never started");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_host_with_several_addresses_is_joined_at_one_that_its_routes_do_not_prefer() {
    let host = join(":0", 0, None);
    assert_joinable(&host, &format!("127.0.0.2:{}", host.local_port().unwrap()));
}

/// Does to this process's socket at `address` what iOS does to those of a suspended app.
fn make_defunct(address: SocketAddr) {
    let names = fs::read_dir("/proc/self/fd").unwrap().flatten().map(|entry| entry.file_name());
    let mut descriptors = names.filter_map(|name| name.to_str()?.parse().ok());
    let ours = descriptors.find(|&fd| {
        // SAFETY: the descriptor is only asked for its name, which fails if it has been closed.
        let fd = unsafe { BorrowedFd::borrow_raw(fd) };
        SockRef::from(&fd).local_addr().is_ok_and(|it| it.as_socket() == Some(address))
    });
    // SAFETY: it takes plain numbers. It reports the lack of a connection, but takes effect.
    unsafe { libc::shutdown(ours.expect("the session has a socket"), libc::SHUT_RDWR) };
}

#[test]
fn a_host_whose_socket_died_while_it_waited_is_still_joined() {
    let host = join("127.0.0.1:0", 0, None);
    let address = format!("127.0.0.1:{}", host.local_port().unwrap());
    make_defunct(address.parse().unwrap());
    assert_joinable(&host, &address);
}

/// Makes one system call fail for this thread alone, as a sandbox does.
fn deny(call: libc::c_long) -> io::Result<()> {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, call as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the program is valid during the call, which copies it.
    let done = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) == 0
    };
    if done { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[test]
fn an_app_without_network_permission_is_told_so_whatever_its_port() {
    // Android refuses to make the socket, and macOS to bind it.
    for call in [libc::SYS_socket, libc::SYS_bind] {
        let sandboxed = move || {
            if let Err(error) = deny(call) {
                return eprintln!("skipped, since there is no seccomp here: {error}");
            }
            for bind in ["", ":80", "127.0.0.1:7000"] {
                let error = Session::new(&config(bind)).err().expect("there is no socket");
                assert_eq!(error.kind(), ErrorKind::System);
                let message = error.to_string();
                for part in ["os error 1", "INTERNET", "com.apple.security.network.server"] {
                    assert!(message.contains(part), "{message}");
                }
                assert!(!message.contains("1024"), "{message}");
            }
        };
        thread::spawn(sandboxed).join().unwrap();
    }
}
