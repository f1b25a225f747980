//! The flags of `framelock serve` for its gateway.

use std::path::PathBuf;

use framelock_server::driver::{GatewayOptions, TlsFiles, TrustedProxy, WebTransportPort};

/// The port in between is left for `--second-port`.
const WEB_TRANSPORT_OFFSET: u16 = 2;

#[derive(clap::Args)]
#[command(next_help_heading = "Gateway (for browsers, and for networks that block UDP)")]
pub struct GatewayArgs {
    /// Take WebSockets on this TCP port too, such as 443; may be repeated
    #[arg(long, value_name = "PORT")]
    gateway_port: Vec<u16>,
    /// A certificate chain in PEM, with which every TCP port takes wss too; read again when it changes
    #[arg(long, value_name = "PATH", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key in PEM
    #[arg(long, value_name = "PATH", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The UDP port for browsers' WebTransport, or `off` [default: the main port + 2]
    #[arg(long, value_name = "PORT", value_parser = web_transport_port)]
    webtransport_port: Option<WebTransportPort>,
    /// A reverse proxy's public URL to print for players, such as wss://example.com/play; may be repeated
    #[arg(long, value_name = "URL", value_parser = url)]
    gateway_url: Vec<String>,
    /// Believe X-Forwarded-For from this address or network, such as 127.0.0.1; may be repeated
    #[arg(long, value_name = "ADDRESS")]
    trusted_proxy: Vec<TrustedProxy>,
}

fn web_transport_port(text: &str) -> Result<WebTransportPort, &'static str> {
    if text == "off" {
        return Ok(WebTransportPort::Off);
    }
    text.parse().map(WebTransportPort::Required).or(Err("give a port's number, or `off`"))
}

/// It goes into a `server_address`, where commas and semicolons separate things.
fn url(text: &str) -> Result<String, &'static str> {
    let rest = text.strip_prefix("ws://").or(text.strip_prefix("wss://")).unwrap_or_default();
    let has_host = !rest.is_empty() && !rest.starts_with(['/', ':']);
    let is_plain = rest.bytes().all(|byte| byte.is_ascii_graphic() && !b",;#@".contains(&byte));
    (has_host && is_plain)
        .then(|| text.into())
        .ok_or("write it as wss://host/path or ws://host:port, with no space and none of , ; # @")
}

impl GatewayArgs {
    pub fn options(&self, main_port: u16) -> GatewayOptions {
        let beside_main = main_port.checked_add(WEB_TRANSPORT_OFFSET).filter(|_| main_port != 0);
        let default = WebTransportPort::Preferred(beside_main.unwrap_or(0));
        let files = self.tls_cert.clone().zip(self.tls_key.clone());
        GatewayOptions {
            ports: self.gateway_port.clone(),
            tls: files.map(|(certificate, key)| TlsFiles { certificate, key }),
            web_transport: self.webtransport_port.unwrap_or(default),
            trusted_proxies: self.trusted_proxy.clone(),
            public_urls: self.gateway_url.clone(),
        }
    }
}
