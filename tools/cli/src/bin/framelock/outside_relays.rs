//! The flags of `framelock serve` that name outside relays, and the files that they point to.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use framelock_server::{OutsideRelays, RelayAccess};

use crate::secret::read_text;
use crate::{ice_servers, secret};

const SECRET_VARIABLE: &str = "FRAMELOCK_TURN_SECRET";
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

type Updates = Receiver<Result<OutsideRelays>>;

#[derive(clap::Args)]
pub struct RelayArgs {
    /// Relay through this TURN server and not through this one; may be repeated
    #[arg(long, value_name = "HOST:PORT")]
    turn: Vec<String>,
    /// A file with those servers' static-auth-secret [default: $FRAMELOCK_TURN_SECRET holds it]
    #[arg(long, value_name = "PATH", requires = "turn")]
    turn_secret_file: Option<PathBuf>,
    /// A JSON file of ICE servers, with the credentials that a hosted relay has issued; read again
    /// when it changes
    #[arg(long, value_name = "PATH", conflicts_with = "turn_secret_file")]
    turn_credentials_file: Option<PathBuf>,
}

impl RelayArgs {
    /// The relays to start with, and for a file of credentials, its later versions.
    pub fn load(&self) -> Result<(Option<OutsideRelays>, Option<Updates>)> {
        let Some(path) = self.turn_credentials_file.clone() else {
            return Ok((self.with_shared_secret()?, None));
        };
        let file = CredentialsFile { path, servers: self.turn.clone() };
        let text = file.read()?;
        let relays = file.parse(&text)?;
        Ok((Some(relays), Some(file.watch(text)?)))
    }

    fn with_shared_secret(&self) -> Result<Option<OutsideRelays>> {
        if self.turn.is_empty() {
            return Ok(None);
        }
        let file = self.turn_secret_file.as_deref();
        let secret = secret::read("TURN secret", file, SECRET_VARIABLE)?.unwrap_or_default();
        ensure!(
            !secret.is_empty(),
            "--turn needs the TURN server's secret, in --turn-secret-file or in {SECRET_VARIABLE}, \
             or else --turn-credentials-file"
        );
        let access = RelayAccess::SharedSecret(secret.into());
        Ok(Some(OutsideRelays { servers: resolve_all(&self.turn)?, access }))
    }
}

struct CredentialsFile {
    path: PathBuf,
    /// Those of `--turn`, which take the place of the file's.
    servers: Vec<String>,
}

impl CredentialsFile {
    fn read(&self) -> Result<String> {
        read_text(&self.path).with_context(|| self.failure())
    }

    fn parse(&self, text: &str) -> Result<OutsideRelays> {
        let issued = ice_servers::parse(text).with_context(|| self.failure())?;
        let names = if self.servers.is_empty() { issued.server.as_slice() } else { &self.servers };
        ensure!(
            !names.is_empty(),
            "{}: it has no turn: URL for UDP; add one, or name the relay with --turn",
            self.failure()
        );
        let access = RelayAccess::Issued { username: issued.username, password: issued.password };
        Ok(OutsideRelays { servers: resolve_all(names)?, access })
    }

    fn failure(&self) -> String {
        format!("cannot use the TURN credentials in {}", self.path.display())
    }

    /// On a thread, since a disk or a name server may be slow. It compares the contents, because a
    /// file's time can miss a change. A failure is reported once, and tried again until it passes.
    fn watch(self, mut in_use: String) -> Result<Updates> {
        let (sender, updates) = mpsc::sync_channel(1);
        let mut last_failure = None;
        let watch = move || loop {
            thread::sleep(CHECK_INTERVAL);
            let update = self.reload(&mut in_use);
            let failure = update.as_ref().err().map(|error| format!("{error:#}"));
            let is_repeated = failure.is_some() && failure == last_failure;
            last_failure = failure;
            if let Some(update) = update.transpose().filter(|_| !is_repeated)
                && sender.send(update).is_err()
            {
                return;
            }
        };
        thread::Builder::new().name("credentials".into()).spawn(watch)?;
        Ok(updates)
    }

    /// `None` if the file is as it was.
    fn reload(&self, in_use: &mut String) -> Result<Option<OutsideRelays>> {
        let text = self.read()?;
        if text == *in_use {
            return Ok(None);
        }
        let relays = self.parse(&text)?;
        *in_use = text;
        Ok(Some(relays))
    }
}

fn resolve_all(names: &[String]) -> Result<Vec<[Option<SocketAddr>; 2]>> {
    names.iter().map(|name| resolve(name)).collect()
}

/// The host's first IPv4 address and its first IPv6 address.
fn resolve(name: &str) -> Result<[Option<SocketAddr>; 2]> {
    let failure = || format!("cannot find the TURN server {name}; write it as host:port");
    let found = name.to_socket_addrs().with_context(failure)?;
    let usable = found.filter(|it| it.port() != 0 && !it.ip().is_unspecified());
    let (v4, v6): (Vec<_>, Vec<_>) = usable.partition(SocketAddr::is_ipv4);
    ensure!(!v4.is_empty() || !v6.is_empty(), failure());
    Ok([v4.first().copied(), v6.first().copied()])
}
