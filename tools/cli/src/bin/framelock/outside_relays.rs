//! The flags of `framelock serve` that name outside relays, and the files that they point to.

use std::fs::File;
use std::io::Read;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use framelock_server::{OutsideRelays, RelayAccess};

use crate::ice_servers;

const SECRET_VARIABLE: &str = "FRAMELOCK_TURN_SECRET";
/// More than any file of credentials holds, in case the path names a device.
const MAX_FILE_SIZE: u64 = 1 << 16;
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
        let secret = match &self.turn_secret_file {
            Some(path) => read_text(path)
                .with_context(|| format!("cannot read the TURN secret in {}", path.display()))?,
            None => env::var(SECRET_VARIABLE).unwrap_or_default(),
        };
        // A variable that was filled from a file may start with that file's byte order mark.
        let secret = secret.trim_start_matches('\u{feff}').trim();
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

/// Reads UTF-8, or UTF-16 with a byte order mark, which is what Windows PowerShell writes.
fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MAX_FILE_SIZE, "it is over {} KiB", MAX_FILE_SIZE >> 10);
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not valid {}", encoding.name());
    Ok(text.into_owned())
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
