//! RustCrypto's ChaCha20-Poly1305, with the first two blocks of keystream fetched in one call.
//!
//! Those are all that a usual datagram needs, one for the MAC's key and one for the text. Fetching
//! them piecemeal, as the stock stream does, adds a quarter to the cost. The bytes are the same.

use chacha20::cipher::consts::{U12, U32, U64};
use chacha20::cipher::{
    Array, InOutBuf, IvSizeUser, KeyIvInit, KeySizeUser, OverflowError, SeekNum, StreamCipher,
    StreamCipherCore, StreamCipherError, StreamCipherSeek,
};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, Key, Nonce, R20};
use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, ChaChaPoly1305, KeyInit};
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};

use crate::wire::packet::TAG_SIZE;

const BLOCK_SIZE: usize = 64;

/// A keystream that ends after two blocks.
struct TwoBlocks {
    blocks: [Array<u8, U64>; 2],
    block: usize,
    byte: usize,
}

impl KeySizeUser for TwoBlocks {
    type KeySize = U32;
}

impl IvSizeUser for TwoBlocks {
    type IvSize = U12;
}

impl KeyIvInit for TwoBlocks {
    #[inline(always)]
    fn new(key: &Key, nonce: &Nonce) -> Self {
        let mut stream = Self { blocks: Default::default(), block: 0, byte: 0 };
        ChaChaCore::<R20, Ietf>::new(key, nonce).write_keystream_blocks(&mut stream.blocks);
        stream
    }
}

impl StreamCipher for TwoBlocks {
    #[inline(always)]
    fn check_remaining(&self, size: usize) -> Result<(), StreamCipherError> {
        let fits = self.block < self.blocks.len() && size <= BLOCK_SIZE - self.byte;
        if fits { Ok(()) } else { Err(StreamCipherError) }
    }

    #[inline(always)]
    fn unchecked_apply_keystream_inout(&mut self, mut text: InOutBuf<'_, '_, u8>) {
        let start = self.byte;
        self.byte += text.len();
        text.xor_in2out(&self.blocks[self.block][start..self.byte]);
    }

    fn unchecked_write_keystream(&mut self, out: &mut [u8]) {
        out.fill(0);
        self.unchecked_apply_keystream(out);
    }
}

impl StreamCipherSeek for TwoBlocks {
    fn try_current_pos<T: SeekNum>(&self) -> Result<T, OverflowError> {
        T::from_block_byte(self.block as u32 + 1, self.byte as u8, BLOCK_SIZE as u8)
    }

    #[inline(always)]
    fn try_seek<T: SeekNum>(&mut self, position: T) -> Result<(), StreamCipherError> {
        let (block, byte): (u32, u8) = position.into_block_byte(BLOCK_SIZE as u8)?;
        (self.block, self.byte) = (block as usize, byte.into());
        Ok(())
    }
}

#[derive(Default)]
struct ChaChaPoly {
    key: Key,
}

/// As the Noise specification lays it out.
fn nonce_of(count: u64) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[4..].copy_from_slice(&count.to_le_bytes());
    nonce
}

impl Cipher for ChaChaPoly {
    fn name(&self) -> &'static str {
        "ChaChaPoly"
    }

    fn set(&mut self, key: &[u8; 32]) {
        self.key = (*key).into();
    }

    fn encrypt(&self, nonce: u64, associated: &[u8], plain: &[u8], out: &mut [u8]) -> usize {
        let (text, rest) = out.split_at_mut(plain.len());
        let (nonce, text) =
            (nonce_of(nonce), InOutBuf::new(plain, text).expect("they are as long"));
        let tag = match plain.len() {
            ..=BLOCK_SIZE => ChaChaPoly1305::<TwoBlocks>::new(&self.key)
                .encrypt_inout_detached(&nonce, associated, text),
            _ => ChaCha20Poly1305::new(&self.key).encrypt_inout_detached(&nonce, associated, text),
        };
        rest[..TAG_SIZE]
            .copy_from_slice(&tag.expect("a Noise message is far below the cipher's limit"));
        plain.len() + TAG_SIZE
    }

    fn decrypt(
        &self,
        nonce: u64,
        associated: &[u8],
        sealed: &[u8],
        out: &mut [u8],
    ) -> Result<usize, snow::Error> {
        let opened = sealed.split_last_chunk::<TAG_SIZE>().and_then(|(sealed, tag)| {
            let text = InOutBuf::new(sealed, out.get_mut(..sealed.len())?).ok()?;
            let (nonce, tag) = (nonce_of(nonce), tag.into());
            let checked = match sealed.len() {
                ..=BLOCK_SIZE => ChaChaPoly1305::<TwoBlocks>::new(&self.key)
                    .decrypt_inout_detached(&nonce, associated, text, tag),
                _ => ChaCha20Poly1305::new(&self.key)
                    .decrypt_inout_detached(&nonce, associated, text, tag),
            };
            checked.ok().map(|()| sealed.len())
        });
        opened.ok_or(snow::Error::Decrypt)
    }
}

/// snow's own primitives, but for the cipher.
pub struct Resolver;

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        DefaultResolver.resolve_rng()
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        (*choice == CipherChoice::ChaChaPoly).then(|| Box::new(ChaChaPoly::default()) as _)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    #[test]
    fn every_length_is_sealed_exactly_as_snow_seals_it_and_any_change_is_refused() {
        let mut rng = Rng::with_seed(1);
        let [mut ours, mut stock] = [&Resolver as &dyn CryptoResolver, &DefaultResolver]
            .map(|resolver| resolver.resolve_cipher(&CipherChoice::ChaChaPoly).unwrap());
        for size in 0..200 {
            let (key, nonce) = (std::array::from_fn(|_| rng.u8(..)), rng.u64(..));
            let plain: Vec<u8> = (0..size).map(|_| rng.u8(..)).collect();
            let associated = &key[..size % 33];
            let [sealed, expected] = [&mut ours, &mut stock].map(|cipher| {
                let mut out = vec![0; size + TAG_SIZE];
                cipher.set(&key);
                assert_eq!(cipher.encrypt(nonce, associated, &plain, &mut out), out.len());
                out
            });
            assert_eq!(sealed, expected);
            let mut opened = vec![0; size];
            assert_eq!(ours.decrypt(nonce, associated, &sealed, &mut opened), Ok(size));
            assert_eq!(opened, plain);
            for at in 0..sealed.len() {
                let mut changed = sealed.clone();
                changed[at] ^= 1;
                assert!(ours.decrypt(nonce, associated, &changed, &mut opened).is_err());
            }
        }
    }
}
