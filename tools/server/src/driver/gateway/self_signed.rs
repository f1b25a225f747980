//! WebTransport's certificate. A browser accepts one by its hash if it has an ECDSA P-256 key and is valid for no
//! more than two weeks, so the server makes its own, and a new one each day.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::sign::CertifiedKey;

use super::certificate::crypto_provider;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// It is valid this long before and after its day of use, since a player's clock may be wrong.
const MARGIN: Duration = DAY.saturating_mul(6);

pub fn make(now: SystemTime) -> Result<CertifiedKey> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let mut params = CertificateParams::new(["framelock".into()])?;
    params.not_before = (now - MARGIN).into();
    params.not_after = (now + DAY + MARGIN).into();
    let chain = vec![params.self_signed(&key)?.into()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    Ok(CertifiedKey::from_der(chain, key.into(), &crypto_provider())?)
}

/// It is due too if the clock has been set back.
pub fn is_due(made_at: SystemTime, now: SystemTime) -> bool {
    !(made_at..made_at + DAY).contains(&now)
}

#[cfg(test)]
mod tests {
    use tokio_rustls::rustls::client::danger::ServerCertVerifier;
    use tokio_rustls::rustls::pki_types::UnixTime;
    use wtransport::tls::Certificate;
    use wtransport::tls::client::ServerHashVerification;

    use super::*;

    /// The verifier applies the browsers' rules for the key and the period.
    #[test]
    fn a_browser_accepts_the_certificate_until_days_after_it_is_replaced() {
        let made_at = SystemTime::UNIX_EPOCH + 20_000 * DAY;
        let certificate = make(made_at).unwrap().cert.remove(0);
        let hash = Certificate::from_der(certificate.to_vec()).unwrap().hash();
        let accepts = |day: u32| {
            let (name, now) =
                ("a.example".try_into().unwrap(), UnixTime::since_unix_epoch(day * DAY));
            let verifier = ServerHashVerification::new([hash.clone()]);
            verifier.verify_server_cert(&certificate, &[], &name, &[], now).is_ok()
        };
        assert_eq!([19_993, 19_995, 20_006, 20_008].map(accepts), [false, true, true, false]);
        let times = [made_at - DAY, made_at + DAY / 2, made_at + DAY];
        assert_eq!(times.map(|now| is_due(made_at, now)), [true, false, true]);
    }
}
