//! `wss`, with the operator's certificate.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use data_encoding::BASE64;
use rustls::{ClientConnection, RootCertStore, StreamOwned};
use tungstenite::WebSocket;

use super::{Datagrams, await_metric, connect, start, tcp, upgrade};
use crate::players::wait_until;
use crate::serve::serve;
use crate::temp_path;

struct Identity(rcgen::CertifiedKey<rcgen::KeyPair>);

impl Identity {
    fn new() -> Self {
        Self(rcgen::generate_simple_self_signed(["localhost".into()]).unwrap())
    }

    fn write_certificate(&self, path: &str) {
        write_pem(path, "CERTIFICATE", self.0.cert.der());
    }

    fn write_key(&self, path: &str) {
        write_pem(path, "PRIVATE KEY", &self.0.signing_key.serialize_der());
    }

    /// As a client that trusts only this certificate.
    fn connect(
        &self,
        address: SocketAddr,
    ) -> Option<WebSocket<StreamOwned<ClientConnection, TcpStream>>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.cert.der().clone()).unwrap();
        let mut config = wtransport::tls::client::build_default_tls_config(Arc::new(roots), None);
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        upgrade(StreamOwned::new(tls, tcp(address)), None).ok().map(|(socket, _)| socket)
    }
}

fn write_pem(path: &str, label: &str, der: &[u8]) {
    let text = BASE64.encode(der);
    fs::write(path, format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n")).unwrap();
}

/// An identity, and the paths of its certificate and its key.
fn files(name: &str) -> (Identity, String, String) {
    let identity = Identity::new();
    let [certificate, key] = ["cert", "key"].map(|part| temp_path(&format!("{name}-{part}.pem")));
    identity.write_certificate(&certificate);
    identity.write_key(&key);
    (identity, certificate, key)
}

#[test]
fn every_tcp_port_takes_tls_and_plain_alike() {
    let (identity, certificate, key) = files("both");
    let server = start(&["--tls-cert", &certificate, "--tls-key", &key, "--gateway-port", "0"]);
    let line = server.field("server_address");
    let further: SocketAddr = line.as_str().unwrap().rsplit("://").next().unwrap().parse().unwrap();
    assert!(line.as_str().unwrap().ends_with(&format!(";ws://{further};wss://{further}")));
    for address in [server.address(), further] {
        assert!(identity.connect(address).unwrap().answers_stun());
        assert!(upgrade(tcp(address), None).unwrap().0.answers_stun());
    }
}

#[test]
fn without_a_certificate_tls_is_turned_away() {
    let server = start(&[]);
    assert!(Identity::new().connect(server.address()).is_none());
    assert!(connect(&server).answers_stun());
}

#[cfg(unix)]
#[test]
fn a_renewed_certificate_is_taken_up_and_a_broken_renewal_keeps_the_old_one() {
    let (old, certificate, key) = files("renewal");
    let mut server = start(&["--tls-cert", &certificate, "--tls-key", &key]);
    let mut earlier = old.connect(server.address()).unwrap();

    let new = Identity::new();
    new.write_certificate(&certificate);
    await_metric(&server, "failed_tls_renewals_total", 1);
    assert!(old.connect(server.address()).is_some());

    new.write_key(&key);
    wait_until(|| new.connect(server.address()).is_some());
    assert!(old.connect(server.address()).is_none());
    assert!(earlier.answers_stun());
    let log = server.signal("TERM").1;
    assert!(log.contains("the last certificate stays in use\ntls-certificate-renewed\n"), "{log}");
}

#[test]
fn unusable_files_stop_the_server_at_its_start() {
    let ((_, certificate, key), (_, _, other_key)) = (files("start"), files("other"));
    for (certificate, key, cause) in [
        (&key, &key, "holds no certificate"),
        (&certificate, &certificate, "holds no private key"),
        (&certificate, &other_key, "is not a usable key"),
    ] {
        let arguments =
            ["--key-file", &temp_path("gateway.key"), "--tls-cert", certificate, "--tls-key", key];
        let output = serve().args(arguments).output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && printed.contains(cause), "{printed}");
    }
}
