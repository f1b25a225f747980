//! Packs runs of zero bytes. Input is coded as changes, so most of it is zeros.
//!
//! A token `0x80 | n` stands for `n + 1` zeros, and a token `n` is followed by `n + 1` literal bytes.

use super::{Malformed, Reader, Writer};

const ZEROS: u8 = 0x80;
const MAX_RUN: usize = 128;

/// Packs as much of `plain` as fits, and returns how much that was.
pub fn pack(plain: &[u8], out: &mut Writer<'_>) -> usize {
    let mut rest = plain;
    while !rest.is_empty() && out.room() >= 2 {
        let run = &rest[..rest.len().min(MAX_RUN)];
        let mut size = run.iter().take_while(|byte| **byte == 0).count();
        if size > 0 {
            out.u8(ZEROS | (size - 1) as u8);
        } else {
            // A lone zero is cheaper inside the run than as two more tokens.
            size = run
                .windows(2)
                .position(|pair| pair == [0, 0])
                .unwrap_or(run.len())
                .min(out.room() - 1);
            out.u8((size - 1) as u8);
            out.bytes(&run[..size]);
        }
        rest = &rest[size..];
    }
    plain.len() - rest.len()
}

/// As `pack`, for the two parts joined.
pub fn pack_parts([first, second]: [&[u8]; 2], out: &mut Writer<'_>) -> usize {
    let packed = pack(first, out);
    if packed == first.len() && !second.is_empty() { packed + pack(second, out) } else { packed }
}

/// Unpacks into the start of `out`, and returns how much that was.
pub fn unpack(packed: &[u8], out: &mut [u8]) -> Result<usize, Malformed> {
    let mut packed = Reader(packed);
    let mut size = 0;
    while !packed.is_empty() {
        let run = next_run(&mut packed)?;
        let place = out.get_mut(size..size + run.len()).ok_or(Malformed)?;
        match run {
            Run::Zeros(_) => place.fill(0),
            Run::Literal(bytes) => place.copy_from_slice(bytes),
        }
        size += place.len();
    }
    Ok(size)
}

/// One token's worth of unpacked bytes.
pub enum Run<'a> {
    Zeros(usize),
    Literal(&'a [u8]),
}

impl Run<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Zeros(count) => *count,
            Self::Literal(bytes) => bytes.len(),
        }
    }
}

/// Takes the next run from packed bytes.
pub fn next_run<'a>(packed: &mut Reader<'a>) -> Result<Run<'a>, Malformed> {
    let token = packed.u8()?;
    let count = usize::from(token & !ZEROS) + 1;
    if token & ZEROS == 0 { packed.bytes(count).map(Run::Literal) } else { Ok(Run::Zeros(count)) }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn round_trip(plain: &[u8], room: usize) -> (Vec<u8>, usize) {
        let mut buffer = vec![0; room];
        let mut out = Writer::new(&mut buffer);
        let reached = pack(plain, &mut out);
        let size = out.len();
        let (mut packed, mut unpacked) = (Reader(out.finish()), Vec::new());
        while !packed.is_empty() {
            match next_run(&mut packed).unwrap() {
                Run::Zeros(count) => unpacked.resize(unpacked.len() + count, 0),
                Run::Literal(bytes) => unpacked.extend(bytes),
            }
        }
        assert_eq!(unpacked.len(), reached);
        (unpacked, size)
    }

    #[test]
    fn any_bytes_in_any_room_come_back_as_a_prefix() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..2000 {
            let zeros = rng.f64();
            let plain: Vec<u8> = (0..rng.u64(..) % 400)
                .map(|_| if rng.f64() < zeros { 0 } else { rng.u8(..) })
                .collect();
            let (prefix, _) = round_trip(&plain, (rng.u64(..) % 300) as usize);
            assert!(plain.starts_with(&prefix));
            assert_eq!(round_trip(&plain, plain.len() + 8).0, plain);
        }
    }

    #[test]
    fn idle_frames_take_one_byte() {
        assert_eq!(round_trip(&[0; 100], 10).1, 1);
    }
}
