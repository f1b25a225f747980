use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use framelock::internals::room::{Code, Grant, HostRequest, RoomRefusal, RoomReply, RoomRequest};
use framelock_server::client::{RelayClient, RoomClient};
use framelock_sim::secs;
use serde_json::{Value, json};

use crate::{framelock, run, temp_path};

pub const TIMEOUT: Duration = secs(60);
/// A STUN Binding request with no attributes.
pub const BINDING: &[u8; 20] = b"\0\x01\0\0\x21\x12\xa4\x42twelve bytes";

/// A server, and the line that it printed.
pub struct ServerProcess(Child, pub String);

impl ServerProcess {
    pub fn spawn(command: &mut Command) -> Self {
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut server = Self(piped.spawn().unwrap(), String::new());
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut server.1).unwrap();
        server
    }

    pub fn start(name: &str, more: &[&str]) -> Self {
        Self::spawn(serve().args(["--json", "--key-file", &temp_path(name)]).args(more))
    }

    pub fn field(&self, name: &str) -> Value {
        serde_json::from_str::<Value>(&self.1).unwrap()[name].take()
    }

    pub fn address(&self) -> SocketAddr {
        self.field("server_address").as_str().unwrap().split('#').next().unwrap().parse().unwrap()
    }

    fn key(&self) -> String {
        self.1.trim().split_once('#').unwrap().1.into()
    }

    /// It must have been started with `--metrics`.
    pub fn metric(&self, name: &str) -> f64 {
        let page = scrape(self.field("metrics").as_str().unwrap(), "/metrics");
        let prefix = format!("framelock_{name} ");
        page.lines().find_map(|line| line.strip_prefix(&prefix)).expect(name).parse().unwrap()
    }

    #[cfg(unix)]
    pub fn send_signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Its exit code and its log.
    #[cfg(unix)]
    pub fn signal(&mut self, name: &str) -> (Option<i32>, String) {
        self.send_signal(name);
        self.wait()
    }

    /// Its exit code and its log.
    #[cfg(unix)]
    pub fn wait(&mut self) -> (Option<i32>, String) {
        let log = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        (self.0.wait().unwrap().code(), log)
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn serve() -> Command {
    let mut command = framelock();
    command.args(["serve", "--listen", "127.0.0.1:0"]).env_remove("FRAMELOCK_TURN_SECRET");
    command.env_remove("FRAMELOCK_LOGIN_SECRET");
    command
}

struct Player {
    socket: UdpSocket,
    client: RoomClient,
    /// The relay client's clock, which need not be the real one.
    now: Duration,
}

impl Player {
    /// Its socket is connected, so it hears only the address that it dialled.
    fn new(server: SocketAddr) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(server).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self { socket, client: RoomClient::new(fastrand::u64(..)), now: Duration::ZERO }
    }

    fn receive(&self) -> Vec<u8> {
        let mut buffer = [0; 1500];
        let size = self.socket.recv(&mut buffer).unwrap();
        buffer[..size].to_vec()
    }

    fn exchange(&self, datagram: &[u8]) -> Vec<u8> {
        self.socket.send(datagram).unwrap();
        self.receive()
    }

    fn ask(&mut self, request: &RoomRequest<'_>) -> RoomReply<'_> {
        let mut next = Some(self.client.ask(request));
        while let Some(datagram) = next {
            next = self.client.handle_datagram(&self.exchange(&datagram));
        }
        self.client.reply().unwrap()
    }

    fn host(&mut self, room: u8) -> Result<(Code, Grant<'_>), RoomRefusal> {
        let secret = [room; 16];
        let advertisement = b"\x1b[2J\nforged line";
        match self.ask(&RoomRequest::Host(HostRequest {
            claim: secret,
            secret,
            spectator_secret: secret,
            token: 1,
            advertisement,
            ..HostRequest::default()
        })) {
            RoomReply::Hosting { code, grant, .. } => Ok((code, grant)),
            RoomReply::Refused(why) => Err(why),
            other => panic!("{other:?}"),
        }
    }

    fn allocate(&mut self) -> RelayClient {
        let Some(RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. }) =
            self.client.reply()
        else {
            panic!("it is no member");
        };
        let server = self.socket.peer_addr().unwrap();
        let mut relay = RelayClient::new(server, grant.username, grant.password);
        self.run_turn_requests(&mut relay);
        relay
    }

    fn run_turn_requests(&mut self, relay: &mut RelayClient) {
        loop {
            self.now += RelayClient::PACE;
            let Some(request) = relay.poll_transmit(self.now) else { return };
            relay.handle_datagram(self.now, &self.exchange(&request));
        }
    }
}

pub fn scrape(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn two_players_meet_and_relay_and_the_metrics_say_so() {
    let server = ServerProcess::start("relay.key", &["--metrics", "127.0.0.1:0"]);
    let mut host = Player::new(server.address());
    let mut guest = Player::new(server.address());
    let (code, grant) = host.host(1).unwrap();
    assert_eq!(server.field("second_port"), grant.second_port);
    guest.ask(&RoomRequest::Enter {
        code,
        to_watch: false,
        returning: false,
        token: 2,
        secret: None,
    });
    let mut ours = host.allocate();
    let mut theirs = guest.allocate();
    let from = ours.relayed().unwrap();
    let to = theirs.relayed().unwrap();
    for (player, relay, peer) in [(&mut host, &mut ours, to), (&mut guest, &mut theirs, from)] {
        relay.bind(player.now, peer);
        player.run_turn_requests(relay);
    }
    host.socket.send(&ours.wrap(host.now, to, b"input").unwrap()).unwrap();
    assert_eq!(theirs.handle_datagram(guest.now, &guest.receive()), Some((from, b"input".into())));

    let metrics = server.field("metrics");
    let start = Instant::now();
    let page = |path| scrape(metrics.as_str().unwrap(), path);
    while !page("/metrics").contains("\nframelock_relayed_bytes_total 9\n") {
        assert!(start.elapsed() < TIMEOUT);
        std::thread::sleep(secs(1) / 20);
    }
    assert!(page("/metrics").contains("gauge\nframelock_allocations 2\n"));
    assert!(page("/").starts_with("HTTP/1.1 404"));
}

#[test]
fn a_silent_or_oversized_request_does_not_keep_the_metrics_from_others() {
    let server = ServerProcess::start("scrapers.key", &["--metrics", "127.0.0.1:0"]);
    let metrics = server.field("metrics");
    let address = metrics.as_str().unwrap();
    let oversized = format!("GET /metrics HTTP/1.1\r\nPadding: {}\r\n\r\n", "x".repeat(20_000));
    for request in ["", &oversized] {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let start = Instant::now();
        // Either may fail, since closing with part of the request unread resets the connection.
        _ = stream.write_all(request.as_bytes());
        let answer = std::io::read_to_string(&stream).unwrap_or_default();
        assert!(start.elapsed() < TIMEOUT / 2 && !answer.contains("200 OK"), "{answer}");
        assert!(scrape(address, "/metrics?x=1").starts_with("HTTP/1.1 200 OK"));
    }
}

#[test]
fn idle_connections_do_not_delay_a_scrape() {
    let server = ServerProcess::start("idle.key", &["--metrics", "127.0.0.1:0"]);
    let metrics = server.field("metrics");
    let address = metrics.as_str().unwrap();
    for count in [6, 100] {
        let idle: Vec<_> = (0..count).map(|_| TcpStream::connect(address).unwrap()).collect();
        assert!(scrape(address, "/metrics").starts_with("HTTP/1.1 200 OK"));
        // It has not waited for the newest of them to time out.
        let newest = idle.last().unwrap();
        newest.set_nonblocking(true).unwrap();
        assert_eq!(newest.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}

#[test]
fn both_ports_answer_stun() {
    let server = ServerProcess::start("stun.key", &[]);
    let second = server.field("second_port").as_u64().unwrap() as u16;
    for port in [server.address().port(), second] {
        let player = Player::new(([127, 0, 0, 1], port).into());
        let answer = player.exchange(BINDING);
        let own = player.socket.local_addr().unwrap();
        assert_eq!(answer[26..28], (own.port() ^ 0x2112).to_be_bytes());
    }
}

/// A port that is free in both protocols, with its TCP half still held.
pub fn free_port() -> (TcpListener, String) {
    loop {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        if UdpSocket::bind(address).is_ok() {
            return (listener, address.to_string());
        }
    }
}

#[cfg(unix)]
#[test]
fn a_taken_tcp_port_is_a_warning_and_a_taken_udp_port_an_error() {
    let (_taken, address) = free_port();
    let arguments = ["serve", "--listen", &address, "--key-file", &temp_path("taken.key")];
    let mut server = ServerProcess::spawn(framelock().args(arguments));
    let (code, printed) = run(&arguments);
    assert!(code == 2 && printed.contains("choose another --listen"), "{printed}");
    assert!(server.signal("TERM").1.contains("warning: cannot listen on TCP"));
}

#[cfg(unix)]
#[test]
fn a_signal_stops_it_cleanly_and_the_log_has_nothing_of_a_callers() {
    for signal in ["TERM", "INT"] {
        let mut server = ServerProcess::start("signal.key", &[]);
        let mut host = Player::new(server.address());
        host.host(1).unwrap();
        let (code, log) = server.signal(signal);
        let opened = format!("opened room=1 by={}", host.socket.local_addr().unwrap());
        let events = log.lines().skip(2).filter(|line| !line.starts_with("warning"));
        assert_eq!((code, events.collect()), (Some(0), vec![&*opened, "stopped"]));
    }
}

#[test]
fn the_key_is_made_once_and_kept_private() {
    let dir = temp_path("state");
    let start = || ServerProcess::spawn(serve().env("STATE_DIRECTORY", &dir));
    let keys = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(start)).map(|starting| starting.join().unwrap().key())
    });
    let again = start();
    assert!(again.1.starts_with("127.0.0.1:") && again.key().len() == 64);
    assert!(keys.iter().all(|key| *key == again.key()));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(format!("{dir}/server.key")).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[cfg(unix)]
#[test]
fn making_a_new_key_is_a_warning_that_names_the_file() {
    let path = temp_path("fresh.key");
    _ = fs::remove_file(&path);
    let warns = || {
        let log = ServerProcess::start("fresh.key", &[]).signal("TERM").1;
        log.contains(&format!("warning: made a new key in {path}"))
    };
    assert_eq!([warns(), warns()], [true, false]);
}

#[test]
fn a_damaged_key_is_an_error_and_is_left_alone() {
    let path = temp_path("damaged.key");
    for damaged in ["", "abc", &"a".repeat(63), &"a".repeat(66), &"é".repeat(32)] {
        fs::write(&path, damaged).unwrap();
        let (code, printed) = run(&["serve", "--listen", "127.0.0.1:0", "--key-file", &path]);
        assert!(code == 2 && printed.contains("is damaged"), "{printed}");
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
}

#[test]
fn the_public_name_is_printed_with_the_real_port() {
    for (name, printed) in [("play.example", "play.example:"), ("2001:db8::1", "[2001:db8::1]:")] {
        let arguments = ["--public-name", name, "--key-file", &temp_path("name.key")];
        let server = ServerProcess::spawn(serve().args(arguments));
        let port = server.1.strip_prefix(printed).unwrap().split('#').next().unwrap();
        assert_ne!(port.parse::<u16>().unwrap(), 0);
    }
}

#[test]
fn a_limit_is_set_by_its_flag() {
    let server = ServerProcess::start(
        "limit.key",
        &["--rooms-per-caller", "1", "--guesses-per-minute", "1"],
    );
    let mut first = Player::new(server.address());
    let mut second = Player::new(server.address());
    assert!(first.host(1).is_ok());
    assert_eq!(second.host(2), Err(RoomRefusal::RoomsPerCaller));
    for (guess, why) in [(0, RoomRefusal::WrongCode), (1, RoomRefusal::Guesses)] {
        assert_eq!(
            second.ask(&RoomRequest::Look { code: Code([guess; 5]) }),
            RoomReply::Refused(why)
        );
    }
}

#[test]
fn members_are_sent_to_an_outside_relay() {
    let secret = temp_path("turn.secret");
    fs::write(&secret, "shared\n").unwrap();
    let arguments = ["--turn", "192.0.2.7:3478", "--turn-secret-file", &secret];
    let server = ServerProcess::start("outside.key", &arguments);
    let mut host = Player::new(server.address());
    let (_, grant) = host.host(1).unwrap();
    assert_eq!(grant.relay, ["192.0.2.7:3478".parse().ok(), None]);
    let expiry = secs(grant.username.split_once(':').unwrap().0.parse().unwrap());
    let left = expiry - std::time::UNIX_EPOCH.elapsed().unwrap();
    assert!((secs(1800)..=secs(3600)).contains(&left));
}

#[test]
fn issued_credentials_are_read_again_when_their_file_changes_and_kept_while_it_is_broken() {
    let path = temp_path("turn.json");
    let issue = |username: &str| {
        let server = json!({"urls": "turn:127.0.0.7", "username": username, "credential": "pw"});
        fs::write(&path, json!({"iceServers": [server]}).to_string()).unwrap();
    };
    issue("ann");
    let mut server = ServerProcess::start("issued.key", &["--turn-credentials-file", &path]);
    let mut host = Player::new(server.address());
    let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines();
    let mut await_line = |text| assert!(log.any(|line| line.unwrap().contains(text)));

    fs::write(&path, "<html>502 Bad Gateway").unwrap();
    await_line("it is not JSON");
    let (_, grant) = host.host(1).unwrap();
    assert_eq!(grant.relay, ["127.0.0.7:3478".parse().ok(), None]);
    assert_eq!([grant.username, grant.password], ["ann", "pw"]);

    let long = "b".repeat(255);
    issue(&long);
    await_line("relay-credentials-renewed");
    assert_eq!(host.host(1).unwrap().1.username, long);
}

#[test]
fn mistakes_in_the_arguments_name_their_fix() {
    let key = temp_path("mistakes.key");
    for (arguments, fix) in [
        (&["--turn", "192.0.2.7:3478"][..], "--turn-secret-file"),
        (&["--public-name", "play.example:3478"], "without a port"),
        (&["--turn-credentials-file", "missing.json"], "TURN credentials in missing.json"),
        (&["--max-rooms", "0"], "1..="),
    ] {
        let output = serve().args(["--key-file", &key]).args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains(fix), "{arguments:?}");
    }
    assert!(run(&["serve", "--listen", "3478"]).1.contains("write it as :3478"));
}
