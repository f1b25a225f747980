//! A certificate that can be replaced while the server runs. Open connections are not affected.

use std::sync::Arc;

use parking_lot::RwLock;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but our datagrams are sealed anyway"
)]
pub fn crypto_provider() -> CryptoProvider {
    ring::default_provider()
}

#[derive(Debug)]
pub struct CurrentCertificate(RwLock<Arc<CertifiedKey>>);

impl CurrentCertificate {
    pub fn new(certificate: CertifiedKey) -> Arc<Self> {
        Arc::new(Self(RwLock::new(Arc::new(certificate))))
    }

    pub fn get(&self) -> Arc<CertifiedKey> {
        Arc::clone(&self.0.read())
    }

    pub fn replace(&self, certificate: CertifiedKey) {
        *self.0.write() = Arc::new(certificate);
    }

    /// For a server that speaks this protocol over TLS.
    pub fn server_config(self: &Arc<Self>, alpn: &[u8]) -> ServerConfig {
        let mut config = ServerConfig::builder_with_provider(Arc::new(crypto_provider()))
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions")
            .with_no_client_auth()
            .with_cert_resolver(Arc::<Self>::clone(self));
        config.alpn_protocols = vec![alpn.to_vec()];
        config
    }
}

impl ResolvesServerCert for CurrentCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.get())
    }
}
