//! Real sessions whose UDP gets nowhere.

use std::net::{Shutdown, SocketAddr, TcpStream, UdpSocket};
use std::{io, thread};

use framelock::{Config, PathKind, Topology};

use super::start;
use crate::players::Players;
use crate::serve::{ServerProcess, free_port};

/// A port that passes TCP on to the server, and swallows UDP.
struct TcpOnly {
    server_address: String,
    _udp: UdpSocket,
}

impl TcpOnly {
    fn to(server: &ServerProcess) -> Self {
        let ((listener, address), to) = (free_port(), server.address());
        thread::spawn(move || listener.incoming().try_for_each(|client| forward(client?, to)));
        let line = server.field("server_address");
        let server_address = line.as_str().unwrap().replace(&to.to_string(), &address);
        Self { server_address, _udp: UdpSocket::bind(address).unwrap() }
    }

    fn configure(&self, config: &mut Config) {
        config.server_address.clone_from(&self.server_address);
    }
}

fn forward(client: TcpStream, to: SocketAddr) -> io::Result<()> {
    let server = TcpStream::connect(to)?;
    for (mut from, mut to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
        to.set_nodelay(true)?;
        thread::spawn(move || {
            io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
        });
    }
    Ok(())
}

fn paths(players: &Players) -> [PathKind; 2] {
    players.sessions.each_ref().map(|it| it.stats().path)
}

#[test]
fn a_player_without_udp_plays_one_with_it_in_every_topology() {
    for (topology, hosts_path) in [
        (Topology::Server, PathKind::Direct),
        (Topology::Hub, PathKind::Relayed),
        (Topology::Mesh, PathKind::Relayed),
    ] {
        let server = start(&[]);
        let port = TcpOnly::to(&server);
        let mut players = Players::start(&server, |config| {
            config.topology = topology;
            // On loopback they would find a direct path.
            config.share_addresses = false;
            if config.user_id == 101 {
                port.configure(config);
            }
        });
        assert_eq!(paths(&players), [hosts_path, PathKind::WebSocket], "{topology:?}");
        assert!(players.finish().frames >= 30);
    }
}

#[cfg(unix)]
#[test]
fn a_match_over_websockets_is_played_to_its_end_while_the_server_drains() {
    let mut server = start(&[]);
    let port = TcpOnly::to(&server);
    let mut players = Players::start(&server, |config| port.configure(config));
    server.send_signal("TERM");
    players.play(30);
    assert_eq!(paths(&players), [PathKind::WebSocket; 2]);
    players.finish();
    let (code, log) = server.wait();
    assert!(code == Some(0) && log.contains("draining hubs=1"), "{log}");
    players.play_until(|it| it.sessions.iter().all(|session| session.end().is_some()));
    let reasons = players.sessions.each_ref().map(|it| it.end().unwrap().reason);
    assert_eq!(reasons, [framelock::EndReason::HubLeft; 2]);
}
