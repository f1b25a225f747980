//! What an operator can choose about the gateway, besides its limits.

use std::path::PathBuf;

use super::proxies::TrustedProxy;

/// Where and how the gateway listens.
#[derive(Clone, Debug)]
pub struct GatewayOptions {
    /// TCP ports besides the main one. 0 means any free port.
    pub ports: Vec<u16>,
    /// With these, every TCP port takes TLS as well as plain WebSockets.
    pub tls: Option<TlsFiles>,
    /// The UDP port for WebTransport.
    pub web_transport: WebTransportPort,
    /// The only peers whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<TrustedProxy>,
    /// Where players reach the gateway through a reverse proxy.
    pub public_urls: Vec<String>,
}

/// PEM files, which are read again when they change.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The server's certificate, and then those that lead to an authority.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

/// Which UDP port takes WebTransport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WebTransportPort {
    /// Browsers use WebSockets alone.
    Off,
    /// The server starts without WebTransport if this port cannot be had. 0 means any free port.
    Preferred(u16),
    /// The server does not start if this port cannot be had. 0 means any free port.
    Required(u16),
}
