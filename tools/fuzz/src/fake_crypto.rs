//! Fast stand-ins for the cryptography, which would take most of the fuzzer's time and is not ours
//! to test. They hide nothing, but a wrong key or a changed byte still fails.

use framelock::internals::split_mix;
use snow::Error;
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::CryptoResolver;
use snow::types::{Cipher, Dh, Hash, Random};

const TAG_SIZE: usize = 16;

pub struct FakeCrypto;

impl CryptoResolver for FakeCrypto {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        None
    }

    fn resolve_dh(&self, _: &DHChoice) -> Option<Box<dyn Dh>> {
        Some(Box::new(FakeDh::default()))
    }

    fn resolve_hash(&self, _: &HashChoice) -> Option<Box<dyn Hash>> {
        Some(Box::new(FakeHash::default()))
    }

    fn resolve_cipher(&self, _: &CipherChoice) -> Option<Box<dyn Cipher>> {
        Some(Box::new(FakeCipher::default()))
    }
}

fn mix(state: u64, bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let mut last = [rest.len() as u8; 8];
    last[..rest.len()].copy_from_slice(rest);
    let add = |state, word: &[u8; 8]| split_mix(state ^ u64::from_le_bytes(*word));
    add(words.iter().fold(state, add), &last)
}

/// Its public key is its private one.
#[derive(Default)]
struct FakeDh([u8; 32]);

impl Dh for FakeDh {
    fn name(&self) -> &'static str {
        "25519"
    }

    fn pub_len(&self) -> usize {
        self.0.len()
    }

    fn priv_len(&self) -> usize {
        self.0.len()
    }

    fn set(&mut self, private: &[u8]) {
        self.0.copy_from_slice(private);
    }

    fn generate(&mut self, random: &mut dyn Random) -> Result<(), Error> {
        random.try_fill_bytes(&mut self.0)
    }

    fn pubkey(&self) -> &[u8] {
        &self.0
    }

    fn privkey(&self) -> &[u8] {
        &self.0
    }

    fn dh(&self, theirs: &[u8], out: &mut [u8]) -> Result<(), Error> {
        let shared = mix(0, &self.0).wrapping_add(mix(0, &theirs[..self.0.len()]));
        FakeHash(shared).result(out);
        Ok(())
    }
}

#[derive(Default)]
struct FakeHash(u64);

impl Hash for FakeHash {
    fn name(&self) -> &'static str {
        "BLAKE2s"
    }

    fn block_len(&self) -> usize {
        64
    }

    fn hash_len(&self) -> usize {
        32
    }

    fn reset(&mut self) {
        self.0 = 0;
    }

    fn input(&mut self, bytes: &[u8]) {
        self.0 = mix(self.0, bytes);
    }

    fn result(&mut self, out: &mut [u8]) {
        out[..32].copy_from_slice([self.0.to_le_bytes(); 4].as_flattened());
    }

    fn hmac(&mut self, key: &[u8], bytes: &[u8], out: &mut [u8]) {
        Self(mix(mix(0, key), bytes)).result(out);
    }
}

#[derive(Default)]
struct FakeCipher(u64);

impl FakeCipher {
    fn tag(&self, nonce: u64, context: &[u8], text: &[u8]) -> [u8; TAG_SIZE] {
        u128::from(mix(mix(self.0 ^ nonce, context), text)).to_le_bytes()
    }
}

impl Cipher for FakeCipher {
    fn name(&self) -> &'static str {
        "ChaChaPoly"
    }

    fn set(&mut self, key: &[u8; 32]) {
        self.0 = mix(0, key);
    }

    fn encrypt(&self, nonce: u64, context: &[u8], text: &[u8], out: &mut [u8]) -> usize {
        out[..text.len()].copy_from_slice(text);
        out[text.len()..][..TAG_SIZE].copy_from_slice(&self.tag(nonce, context, text));
        text.len() + TAG_SIZE
    }

    fn decrypt(
        &self,
        nonce: u64,
        context: &[u8],
        sealed: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        let is_intact = |(text, tag): &(&[u8], &[u8; _])| **tag == self.tag(nonce, context, text);
        let (text, _) = sealed.split_last_chunk().filter(is_intact).ok_or(Error::Decrypt)?;
        out[..text.len()].copy_from_slice(text);
        Ok(text.len())
    }
}
