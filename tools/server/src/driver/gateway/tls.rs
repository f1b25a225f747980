//! The operator's certificate for `wss`, which is read again when its files change.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::CertifiedKey;

use super::certificate::{CurrentCertificate, crypto_provider};
use super::options::TlsFiles;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Tls {
    current: Arc<CurrentCertificate>,
    failed_renewals: Arc<AtomicU64>,
}

impl Tls {
    pub fn load(files: TlsFiles, log: Sender<String>) -> Result<Self> {
        let current = CurrentCertificate::new(read(&files)?);
        let tls = Self { current, failed_renewals: Arc::default() };
        let (current, failures) = (Arc::clone(&tls.current), Arc::clone(&tls.failed_renewals));
        // The thread lasts as long as the process. A slow disk holds up no connection there.
        let watch = move || watch(&files, &current, &failures, &log);
        thread::Builder::new().name("certificate".into()).spawn(watch)?;
        Ok(tls)
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        Arc::new(self.current.server_config(b"http/1.1")).into()
    }

    pub fn failed_renewals(&self) -> u64 {
        self.failed_renewals.load(Ordering::Relaxed)
    }
}

fn watch(
    files: &TlsFiles,
    current: &CurrentCertificate,
    failures: &AtomicU64,
    log: &Sender<String>,
) {
    // A renewal writes two files, so a failure is reported only when it is seen twice in a row.
    let (mut last_failure, mut reported) = (None, None);
    loop {
        thread::sleep(CHECK_INTERVAL);
        match read(files) {
            Ok(certificate) => {
                last_failure = None;
                if reported.take().is_some() || certificate.cert != current.get().cert {
                    current.replace(certificate);
                    _ = log.send("tls-certificate-renewed".into());
                }
            }
            Err(error) => {
                let failure = Some(format!("{error:#}"));
                if failure == last_failure && failure != reported {
                    reported.clone_from(&failure);
                    failures.fetch_add(1, Ordering::Relaxed);
                    _ = log.send(format!("warning: {error:#}; the last certificate stays in use"));
                }
                last_failure = failure;
            }
        }
    }
}

fn read(TlsFiles { certificate, key }: &TlsFiles) -> Result<CertifiedKey> {
    let bytes = |path: &Path| fs::read(path).with_context(|| format!("cannot read {path:?}"));
    let chain = CertificateDer::pem_slice_iter(&bytes(certificate)?).collect::<Result<Vec<_>, _>>();
    let chain = chain.unwrap_or_default();
    ensure!(!chain.is_empty(), "{certificate:?} holds no certificate in PEM; check --tls-cert");
    let private_key = PrivateKeyDer::from_pem_slice(&bytes(key)?)
        .ok()
        .with_context(|| format!("{key:?} holds no private key in PEM; check --tls-key"))?;
    CertifiedKey::from_der(chain, private_key, &crypto_provider())
        .with_context(|| format!("{key:?} is not a usable key for {certificate:?}"))
}
