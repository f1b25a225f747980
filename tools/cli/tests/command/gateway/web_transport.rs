//! WebTransport, found as a browser finds it: by the WebSocket's greeting.

use std::net::UdpSocket;

use data_encoding::HEXLOWER;
use tokio::runtime::Runtime;
use wtransport::quinn::TransportConfig;
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Connection, Endpoint};

use super::{Datagrams, await_metric, connect, join_by_relay, start, tcp, upgrade};
use crate::serve::{ServerProcess, TIMEOUT, free_port};
use crate::{framelock, run, temp_path};

struct Session {
    connection: Connection,
    /// How many datagrams have come on streams.
    streams: usize,
    runtime: Runtime,
}

impl Session {
    fn open(server: &ServerProcess) -> Option<Self> {
        Self::open_by(&upgrade(tcp(server.address()), None).unwrap().1)
    }

    /// Its path carries only QUIC's smallest packets.
    fn open_by(greeting: &serde_json::Value) -> Option<Self> {
        let offer = &greeting["webtransport"];
        let hash = HEXLOWER.decode(offer["hash"].as_str().unwrap().as_bytes()).unwrap();
        let mut config = ClientConfig::builder()
            .with_bind_address(([127, 0, 0, 1], 0).into())
            .with_server_certificate_hashes([Sha256Digest::new(hash.try_into().unwrap())])
            .build();
        config.quic_endpoint_config_mut().max_udp_payload_size(1200).unwrap();
        let mut transport = TransportConfig::default();
        transport.mtu_discovery_config(None);
        config.quic_config_mut().transport_config(transport.into());
        let runtime = Runtime::new().unwrap();
        let url = format!("https://127.0.0.1:{}/any/path", offer["port"]);
        let connection =
            runtime.block_on(async { Endpoint::client(config).unwrap().connect(url).await });
        Some(Self { connection: connection.ok()?, streams: 0, runtime })
    }
}

impl Datagrams for Session {
    fn send_datagram(&mut self, datagram: &[u8]) {
        if self.connection.send_datagram(datagram).is_err() {
            self.runtime.block_on(async {
                let mut stream = self.connection.open_uni().await.unwrap().await.unwrap();
                stream.write_all(datagram).await.unwrap();
            });
        }
    }

    fn receive_datagram(&mut self) -> Vec<u8> {
        self.runtime.block_on(async {
            tokio::select! {
                datagram = self.connection.receive_datagram() => datagram.unwrap().to_vec(),
                stream = self.connection.accept_uni() => {
                    self.streams += 1;
                    stream.unwrap().quic_stream_mut().read_to_end(1500).await.unwrap()
                }
                () = tokio::time::sleep(TIMEOUT) => panic!("nothing came"),
            }
        })
    }
}

#[test]
fn datagrams_pass_to_and_from_a_websocket_and_those_too_large_go_on_streams() {
    let server = start(&[]);
    let session = Session::open(&server).unwrap();
    let (mut session, mut socket, mut wrap) = join_by_relay(&server, session, connect(&server));
    // More of them than the streams that may be open at one time.
    for size in [4, 1220].repeat(150) {
        let datagram = wrap(&vec![7; size]);
        session.send_datagram(&datagram);
        assert_eq!(socket.receive_datagram(), datagram);
        socket.send_datagram(&datagram);
        assert_eq!(session.receive_datagram(), datagram);
    }
    assert_eq!(session.streams, 150);
    await_metric(&server, "gateway_webtransports", 1);
    session.connection.close(0_u32.into(), b"");
    await_metric(&server, "gateway_connections", 1);
}

#[test]
fn an_oversized_or_unfinished_stream_holds_up_no_other() {
    let server = start(&[]);
    let session = Session::open(&server).unwrap();
    let (mut session, mut socket, mut wrap) = join_by_relay(&server, session, connect(&server));
    let open = async { session.connection.open_uni().await.unwrap().await.unwrap() };
    let _unfinished = session.runtime.block_on(open);
    session.send_datagram(&wrap(&[1; 2000]));
    session.send_datagram(&wrap(&[2; 1220]));
    assert_eq!(socket.receive_datagram(), wrap(&[2; 1220]));
}

#[test]
fn sessions_and_websockets_share_a_callers_limit() {
    let server = start(&["--gateway-connections-per-caller", "2"]);
    let (_socket, greeting) = upgrade(tcp(server.address()), None).unwrap();
    let mut second = Session::open_by(&greeting).unwrap();
    assert!(second.answers_stun());
    assert!(Session::open_by(&greeting).is_none());

    let name = "limited_total{limit=\"gateway-connections-per-caller\"}";
    crate::players::wait_until(|| server.metric(name) >= 1.0);
}

#[cfg(unix)]
#[test]
fn the_default_port_is_two_above_the_main_one_and_the_server_can_do_without_it() {
    let (address, taken) = loop {
        let address: std::net::SocketAddr = free_port().1.parse().unwrap();
        if let Ok(taken) = UdpSocket::bind((address.ip(), address.port().saturating_add(2))) {
            break (address.to_string(), taken);
        }
    };
    let port = taken.local_addr().unwrap().port();
    let arguments =
        ["serve", "--json", "--listen", &address, "--key-file", &temp_path("gateway.key")];
    let (code, printed) =
        run(&[&arguments[..], &["--webtransport-port", &port.to_string()]].concat());
    assert!(code == 2 && printed.contains("choose another --webtransport-port"), "{printed}");

    let mut server = ServerProcess::spawn(framelock().args(arguments));
    assert_eq!(upgrade(tcp(server.address()), None).unwrap().1, serde_json::json!({}));
    assert!(server.signal("TERM").1.contains("warning: browsers will use only WebSockets"));

    drop(taken);
    assert_eq!(ServerProcess::spawn(framelock().args(arguments)).field("webtransport_port"), port);
}
