//! WebSockets, the ports that take them, and the line that names those.

use std::net::TcpListener;

use serde_json::json;
use tungstenite::Message;

use super::{Datagrams, await_metric, connect, join_by_relay, start, tcp, upgrade};
use crate::serve::{scrape, serve};
use crate::temp_path;

#[test]
fn two_websockets_meet_in_a_room_and_relay_with_no_flag() {
    let server = start(&[]);
    assert!(!server.field("server_address").as_str().unwrap().contains(';'));
    let (mut host, mut guest, mut wrap) =
        join_by_relay(&server, connect(&server), connect(&server));
    for size in [4, 1220] {
        let datagram = wrap(&vec![7; size]);
        host.send_datagram(&datagram);
        assert_eq!(guest.receive_datagram(), datagram);
    }
    await_metric(&server, "gateway_websockets", 2);
    drop((host, guest));
    await_metric(&server, "gateway_connections", 0);
}

#[test]
fn further_ports_and_proxies_are_printed_after_the_key() {
    let proxy = "wss://play.example/game";
    let server =
        start(&["--gateway-port", "0", "--gateway-url", proxy, "--webtransport-port", "off"]);
    let line = server.field("server_address");
    let [_, further, last] = line.as_str().unwrap().split(';').collect::<Vec<_>>()[..] else {
        panic!("{line}")
    };
    assert_eq!(last, proxy);
    let address = further.strip_prefix("ws://").unwrap().parse().unwrap();
    let (mut socket, greeting) = upgrade(tcp(address), None).unwrap();
    assert_eq!(greeting, json!({}));
    assert!(socket.answers_stun());
}

#[test]
fn text_pings_and_empty_messages_do_no_harm_and_an_oversized_one_closes_the_connection() {
    let server = start(&[]);
    let mut socket = connect(&server);
    for message in [Message::text("hello"), Message::binary(""), Message::Ping("ping".into())] {
        socket.send(message).unwrap();
    }
    assert_eq!(socket.read().unwrap(), Message::Pong("ping".into()));
    assert!(socket.answers_stun());
    await_metric(&server, "gateway_connections", 1);
    socket.send_datagram(&[0; 1501]);
    await_metric(&server, "gateway_connections", 0);
}

#[test]
fn a_plain_http_request_is_told_what_the_port_is_for() {
    let page = scrape(&start(&[]).address().to_string(), "/");
    assert!(page.starts_with("HTTP/1.1 426") && page.ends_with("only WebSockets.\n"), "{page}");
}

#[test]
fn mistakes_in_the_gateways_flags_name_their_fix() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().port().to_string();
    let key = temp_path("gateway.key");
    for (arguments, fix) in [
        (&["--gateway-port", &taken][..], "choose another --gateway-port"),
        (&["--gateway-url", "https://play.example"], "write it as wss://"),
        (&["--gateway-url", "wss://play.example/a;b"], "write it as wss://"),
        (&["--gateway-url=ws://a"; 9], "at most 8 URLs"),
        (&["--trusted-proxy", "proxy.example"], "write it as 127.0.0.1"),
        (&["--webtransport-port", "none"], "or `off`"),
        (&["--tls-cert", "missing.pem"], "--tls-key"),
        (&["--tls-cert", "missing.pem", "--tls-key", "missing.pem"], "cannot read \"missing.pem\""),
    ] {
        let output = serve().args(["--key-file", &key]).args(arguments).output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && printed.contains(fix), "{printed}");
    }
}
