//! Login tokens, by which a game's own service vouches for a player: JSON Web Tokens, signed by HS256.

use std::fmt;
use std::time::Duration;

use framelock::internals::room::RoomRefusal;
use hmac::{Hmac, Mac};
use jsonwebtoken::crypto::{CryptoProvider, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::signature::{self, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;
use sha2::Sha256;

/// A token that was stolen is of use for at most this long.
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);
/// How far the login service's clock may be ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// The secret that the server shares with the game's login service.
#[derive(Clone)]
pub struct LoginSecret(Vec<u8>);

impl LoginSecret {
    /// As long as the hash, which RFC 7518 demands.
    pub const LEAST_SIZE: usize = 32;

    /// `None` if it is too short.
    pub fn new(secret: &[u8]) -> Option<Self> {
        (secret.len() >= Self::LEAST_SIZE).then(|| Self(secret.into()))
    }
}

/// Shows no secret.
impl fmt::Debug for LoginSecret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("LoginSecret")
    }
}

/// What a token that is not forged says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Login {
    pub user_id: u64,
    pub expires: Duration,
}

pub struct LoginChecker {
    key: DecodingKey,
    validation: Validation,
}

impl LoginChecker {
    pub fn new(secret: &LoginSecret) -> Self {
        // It fails only if it has been done before.
        _ = HS256_ONLY.install_default();
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_required_spec_claims(&["exp", "sub"]);
        // The crate would read the system's clock.
        validation.validate_exp = false;
        Self { key: DecodingKey::from_secret(&secret.0).expect("it is not empty"), validation }
    }

    /// The login may have expired.
    pub fn check(&self, now: Duration, user_id: u64, token: &[u8]) -> Result<Login, RoomRefusal> {
        let decoded = jsonwebtoken::decode::<Value>(token, &self.key, &self.validation);
        let claims = decoded.map(|it| it.claims).map_err(|error| match error.kind() {
            ErrorKind::InvalidSignature => RoomRefusal::ForgedToken,
            _ => RoomRefusal::MalformedToken,
        })?;
        let time = |claim: &str| Duration::try_from_secs_f64(claims[claim].as_f64()?).ok();
        let expires = time("exp").ok_or(RoomRefusal::MalformedToken)?;
        if claims["sub"].as_str() != Some(&user_id.to_string()) {
            Err(RoomRefusal::OtherUsersToken)
        } else if time("nbf").is_some_and(|begins| begins > now + CLOCK_SKEW) {
            Err(RoomRefusal::EarlyToken)
        } else if expires > now + LONGEST_LIFETIME + CLOCK_SKEW {
            Err(RoomRefusal::LongLivedToken)
        } else {
            Ok(Login { user_id, expires })
        }
    }
}

static HS256_ONLY: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |algorithm, key| match Hmac::new_from_slice(key.try_get_as_bytes()?) {
        Ok(mac) if *algorithm == Algorithm::HS256 => Ok(Box::new(Hs256(mac))),
        _ => Err(ErrorKind::InvalidAlgorithm.into()),
    },
    key_utils: KeyUtils::new_unimplemented(),
};

struct Hs256(Hmac<Sha256>);

impl Verifier<Vec<u8>> for Hs256 {
    fn verify(&self, message: &[u8], tag: &Vec<u8>) -> Result<(), signature::Error> {
        self.0.clone().chain_update(message).verify_slice(tag).map_err(|_| signature::Error::new())
    }
}

impl JwtVerifier for Hs256 {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}
