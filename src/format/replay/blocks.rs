//! The file's outer layer: a magic number, a version, its content in checksummed blocks, and
//! between those the attachments, whose damage is to cost nothing else.

use super::record::Sink;
use crate::api::error::{Cause, Error};
use crate::format::wire::Reader;

/// Like PNG's, it does not survive a transfer in text mode.
const MAGIC: [u8; 8] = *b"\x89FLK\r\n\x1a\n";
pub const VERSION: u16 = 3;
pub const PREAMBLE_SIZE: usize = MAGIC.len() + size_of::<u16>();
/// The length, its complement and the CRC.
pub const OVERHEAD: usize = 6;
/// Most blocks hold a quarter of a second of pad input, so a wider length would be wasted.
const LARGEST: usize = u8::MAX as usize;
/// In place of a length and its complement: the block gives the size of an attachment.
const ATTACHMENT: [u8; 2] = [4, 4];
/// That block's size.
pub const ATTACHMENT_OVERHEAD: usize = OVERHEAD + size_of::<u32>();

/// The least that a disk writes at once. A power cut may leave zeros in place of any such sector.
const SECTOR_SIZE: usize = 512;

/// Continues zlib's CRC-32, which starts from 0.
pub fn crc32(crc: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize()
}

/// The bytes that `content` bytes take once they are in blocks.
pub fn framed_size(content: usize) -> usize {
    content + content.div_ceil(LARGEST) * OVERHEAD
}

/// The most content whose blocks fit in `room` bytes.
pub fn content_fitting(room: usize) -> usize {
    room / (LARGEST + OVERHEAD) * LARGEST + (room % (LARGEST + OVERHEAD)).saturating_sub(OVERHEAD)
}

/// From format 3 on the CRCs cover the version too, since damage could turn it into an older one.
fn first_crc(version: u16) -> u32 {
    if version < 3 { 0 } else { crc32(0, &version.to_le_bytes()) }
}

/// Writes blocks. Each CRC carries on from the last, so that a lost or moved block shows.
#[derive(Clone, Copy)]
pub struct Framer {
    crc: u32,
}

impl Framer {
    pub(super) fn start(sink: &mut dyn Sink) -> Self {
        sink.put(&MAGIC);
        sink.put(&VERSION.to_le_bytes());
        Self { crc: first_crc(VERSION) }
    }

    pub fn write(&mut self, content: &[u8], sink: &mut dyn Sink) {
        for chunk in content.chunks(LARGEST) {
            self.block(chunk, sink);
        }
    }

    /// Writes bytes that no CRC covers, after a block that says how many to pass over.
    pub fn attach(&mut self, bytes: &[u8], sink: &mut dyn Sink) {
        let size = (bytes.len() as u32).to_le_bytes();
        self.crc = crc32(crc32(self.crc, &ATTACHMENT), &size);
        for part in [&ATTACHMENT[..], &size, &self.crc.to_le_bytes(), bytes] {
            sink.put(part);
        }
    }

    /// Marks the file as complete.
    pub fn finish(&mut self, sink: &mut dyn Sink) {
        self.block(&[], sink);
    }

    fn block(&mut self, content: &[u8], sink: &mut dyn Sink) {
        let len = content.len() as u8;
        self.crc = crc32(self.crc, content);
        sink.put(&[len, !len]);
        sink.put(content);
        sink.put(&self.crc.to_le_bytes());
    }
}

pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error(Cause::BadReplay(format!("the replay is damaged: {what}; get another copy")))
}

/// Checks that `file` starts as a replay that this version can read, and returns its format.
/// Each format only adds records to the one before, so one reader serves them all.
pub fn check_preamble(file: &[u8]) -> Result<u16, Error> {
    let mut bytes = Reader(file);
    match (bytes.array(), bytes.u16()) {
        (Ok(MAGIC), Ok(version @ 1..=VERSION)) => Ok(version),
        (Ok(MAGIC), Ok(0)) => Err(damaged("its format version is 0")),
        (Ok(MAGIC), Ok(version)) => Err(Error(Cause::BadReplay(format!(
            "the replay has format version {version} but this framelock reads up to {VERSION}; \
             play it with a newer version of the game"
        )))),
        _ => Err(Error(Cause::BadReplay(
            "this is not a framelock replay; check that it is the right file".into(),
        ))),
    }
}

/// What a file holds, as far as it is whole.
pub struct FileContent<'a> {
    pub content: Vec<u8>,
    pub attachments: Vec<&'a [u8]>,
    pub is_complete: bool,
}

/// The file's preamble must be sound.
pub fn unframe(file: &[u8], version: u16) -> Result<FileContent<'_>, Error> {
    let mut bytes = Reader(&file[PREAMBLE_SIZE..]);
    let mut content = Vec::new();
    let mut attachments = Vec::new();
    let mut crc = first_crc(version);
    loop {
        let rest = bytes.0;
        let at = file.len() - rest.len();
        // A block that fails its check is damage, unless a power cut has zeroed part of it.
        let check_power_cut = |block_size| {
            if (at..at + block_size).any(|start| is_lost_data(file, start)) {
                return Ok(());
            }
            Err(damaged(format_args!("the block at byte {at} fails its check")))
        };
        let Ok([len, complement]) = bytes.array() else { break };
        let is_attachment = [len, complement] == ATTACHMENT;
        if is_attachment {
            crc = crc32(crc, &ATTACHMENT);
        } else if len != !complement {
            // Without this check a damaged length could pass for a file that was cut short.
            check_power_cut(2)?;
            break;
        }
        let Ok(block) = bytes.bytes(len.into()) else { break };
        let Ok(stored) = bytes.array() else { break };
        crc = crc32(crc, block);
        if crc != u32::from_le_bytes(stored) {
            check_power_cut(OVERHEAD + block.len())?;
            break;
        }
        if is_attachment {
            let whole = Reader(block).u32().and_then(|size| bytes.bytes(size as usize));
            let Ok(attachment) = whole else { break };
            attachments.push(attachment);
        } else if !block.is_empty() {
            content.extend_from_slice(block);
        } else if bytes.0.iter().all(|byte| *byte == 0) {
            return Ok(FileContent { content, attachments, is_complete: true });
        } else {
            return Err(damaged("there are bytes after its end"));
        }
    }
    Ok(FileContent { content, attachments, is_complete: false })
}

/// Whether zeros run from `start` to the end of the file, or for a whole sector. A few zeros at the
/// very end are more likely chance, unless they begin a sector.
fn is_lost_data(file: &[u8], start: usize) -> bool {
    let is_significant =
        file.len() - start >= size_of::<u32>() || start.is_multiple_of(SECTOR_SIZE);
    is_significant && file[start..].iter().take(SECTOR_SIZE).all(|byte| *byte == 0)
}
