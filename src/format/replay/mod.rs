//! A match as a stream of records, for spectators and for files, as docs/replay-format.md
//! describes them.

mod agreed;
mod blocks;
mod bookmark;
mod changes;
mod data;
mod decoder;
mod encoder;
mod file;
mod header;
mod incident;
mod index;
mod record;
mod recorder;
#[cfg(test)]
mod tests;
mod validator;

pub use agreed::AgreedLength;
pub use blocks::PREAMBLE_SIZE;
pub use bookmark::{Bookmark, KeyFrame, TimelineState};
pub use decoder::Decoder;
pub use encoder::{Encoder, put_bookmark, put_command_header};
pub use file::{Replay, ReplayFrame};
pub use header::ReplayInfo;
pub(crate) use incident::Incident;
pub use incident::ReplayIncident;
pub use index::{IndexedKeyFrame, KeyFrameIndex};
pub use record::{
    COMMANDS_PER_FRAME, CommandParts, Entry, MAX_COMMANDS, Opening, Sink, is_part_of_frame,
};
pub use recorder::{FileHead, Recorder};
