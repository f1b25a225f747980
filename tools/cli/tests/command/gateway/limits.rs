//! What one client of the gateway can cost the others.

use std::io::Write;

use framelock::internals::room::{RoomRefusal, RoomReply};

use super::{Datagrams, Member, await_metric, connect, join_by_relay, start, tcp, upgrade};
use crate::players::wait_until;
use crate::serve::ServerProcess;

const PER_CALLER: &str =
    "429 This framelock server has reached its limit gateway-connections-per-caller.\n";

fn refusal(server: &ServerProcess, forwarded_for: Option<&str>) -> String {
    upgrade(tcp(server.address()), forwarded_for).map(drop).unwrap_err()
}

#[test]
fn half_open_connections_delay_nobody_and_count_against_their_caller() {
    let server = start(&["--gateway-connections-per-caller", "3"]);
    let [silent, mut unfinished] = [(); 2].map(|()| tcp(server.address()));
    unfinished.write_all(b"GET / HTTP/1.1\r\nHost").unwrap();
    let mut third = connect(&server);
    assert!(third.answers_stun());
    assert_eq!(refusal(&server, None), PER_CALLER);
    await_metric(&server, "limited_total{limit=\"gateway-connections-per-caller\"}", 1);
    drop(silent);
    await_metric(&server, "gateway_connections", 2);
    assert!(connect(&server).answers_stun());
}

#[cfg(unix)]
#[test]
fn the_limit_on_all_connections_is_named_to_the_client_and_in_the_log() {
    let mut server = start(&["--max-gateway-connections", "1"]);
    let _only = connect(&server);
    assert!(refusal(&server, None).contains("max-gateway-connections"));
    await_metric(&server, "limited_total{limit=\"max-gateway-connections\"}", 1);
    assert!(
        server.signal("TERM").1.contains("limited limit=max-gateway-connections by=127.0.0.1:")
    );
}

#[test]
fn connections_are_opened_no_faster_than_handshakes() {
    let server = start(&["--handshakes-per-second", "1"]);
    let refused = (0..200).find_map(|_| upgrade(tcp(server.address()), None).err());
    assert!(refused.unwrap().contains("limit handshakes"));
}

#[test]
fn a_forwarded_address_is_the_caller_only_behind_a_trusted_proxy() {
    let limit = ["--gateway-connections-per-caller", "1"];
    let open = start(&limit);
    let _first = upgrade(tcp(open.address()), Some("192.0.2.1")).unwrap();
    assert_eq!(refusal(&open, Some("192.0.2.2")), PER_CALLER);

    let proxied = start(&[&limit[..], &["--trusted-proxy", "127.0.0.0/8"]].concat());
    let _both =
        ["192.0.2.1", "192.0.2.2"].map(|it| upgrade(tcp(proxied.address()), Some(it)).unwrap());
    assert_eq!(refusal(&proxied, Some("192.0.2.3, 192.0.2.1")), PER_CALLER);
}

#[test]
fn the_limits_on_rooms_count_each_clients_real_address() {
    let server = start(&["--rooms-per-caller", "1", "--trusted-proxy", "127.0.0.1"]);
    let is_refused = |client| {
        let mut member = Member::new(upgrade(tcp(server.address()), Some(client)).unwrap().0);
        member.host() == RoomReply::Refused(RoomRefusal::RoomsPerCaller)
    };
    let clients = ["192.0.2.1", "192.0.2.2", "192.0.2.1", "2001:db8::1", "2001:db8::2"];
    assert_eq!(clients.map(is_refused), [false, false, true, false, true]);
}

#[test]
fn a_client_that_stops_reading_loses_old_datagrams_and_delays_nobody() {
    const SENT: usize = 3000;
    let server = start(&[]);
    let slow = tcp(server.address());
    socket2::SockRef::from(&slow).set_recv_buffer_size(64 << 10).unwrap();
    let slow = upgrade(slow, None).unwrap().0;
    let (mut host, mut slow, mut wrap) = join_by_relay(&server, connect(&server), slow);
    for _ in 0..SENT {
        host.send_datagram(&wrap(&[0; 1000]));
    }
    assert!(host.answers_stun());
    wait_until(|| server.metric("gateway_dropped_datagrams_total") > 0.0);

    // Any one of these may be stale too before the reader gets to it.
    let latest = wrap(b"last");
    let backlog = (0..SENT).position(|_| {
        host.send_datagram(&latest);
        slow.receive_datagram() == latest
    });
    assert!(backlog.unwrap() < SENT / 5, "{backlog:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_low_limit_on_open_files_is_a_warning_and_leaves_some_for_the_rest() {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "ulimit -n 64; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_framelock")]);
    command.args(["serve", "--json", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]);
    let mut server =
        ServerProcess::spawn(command.args(["--key-file", &crate::temp_path("gateway.key")]));
    let _all = Vec::from_iter((0..32).map(|_| connect(&server)));
    assert!(refusal(&server, None).contains("max-gateway-connections"));
    await_metric(&server, "gateway_websockets", 32);
    assert!(server.signal("TERM").1.contains("the gateway takes 32 connections"));
}
