//! The directory of recorded matches, with a folder for each, named by its id.
//!
//! A match is written in `.unfinished`, and its folder is then moved into place, so that its replay and its result
//! appear together and whole. A server locks the replays that it is writing, so one that is not locked was left
//! by a server that has died. Nothing that has been moved into place is ever deleted.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::RecordOptions;

const UNFINISHED: &str = ".unfinished";
const REPLAY: &str = "match.flk";
const RESULT: &str = "result.json";
/// What a match's folder and its result take, so that countless tiny matches fill the limit too.
const FOLDER_SIZE: u64 = 12 << 10;
/// No recording begins beyond this share of the limit, so that those under way can finish.
const BEGIN_BELOW_PERCENT: u64 = 90;

/// A match that is being written.
pub struct Draft {
    folder: PathBuf,
    replay: File,
    size: u64,
}

impl Draft {
    pub fn replay_path(&self) -> PathBuf {
        self.folder.join(REPLAY)
    }
}

pub struct Archive {
    directory: PathBuf,
    size_limit: u64,
    size: u64,
}

impl Archive {
    pub fn open(RecordOptions { directory, size_limit }: &RecordOptions) -> io::Result<Self> {
        fs::create_dir_all(directory.join(UNFINISHED))?;
        tempfile::tempfile_in(directory)?;
        Ok(Self { directory: std::path::absolute(directory)?, size_limit: *size_limit, size: 0 })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Counts the matches that are there now.
    pub fn measure(&mut self) {
        let all = matches_in(&self.directory).chain(matches_in(&self.directory.join(UNFINISHED)));
        let size_of = |folder: PathBuf| fs::metadata(folder.join(REPLAY)).map_or(0, |it| it.len());
        self.size = all.map(|(_, folder)| FOLDER_SIZE + size_of(folder)).sum();
    }

    /// The unfinished matches that no server is writing.
    pub fn abandoned_drafts(&self) -> Vec<(u64, Draft)> {
        let adopt = |(match_id, folder): (u64, PathBuf)| {
            let replay = File::options().read(true).write(true).open(folder.join(REPLAY)).ok()?;
            // An empty one may be about to be locked.
            let size = replay.metadata().ok().filter(|it| it.len() > 0)?.len();
            replay.try_lock().ok()?;
            Some((match_id, Draft { folder, replay, size: FOLDER_SIZE + size }))
        };
        matches_in(&self.directory.join(UNFINISHED)).filter_map(adopt).collect()
    }

    pub fn begin(&mut self, match_id: u64) -> io::Result<Draft> {
        if self.size + FOLDER_SIZE > self.size_limit / 100 * BEGIN_BELOW_PERCENT {
            return Err(at_the_limit());
        }
        let folder = self.directory.join(UNFINISHED).join(format!("{match_id:016x}"));
        fs::create_dir_all(&folder)?;
        let replay = File::create_new(folder.join(REPLAY)).and_then(|it| it.lock().map(|()| it));
        let replay = replay.inspect_err(|_| _ = fs::remove_dir_all(&folder))?;
        self.size += FOLDER_SIZE;
        Ok(Draft { folder, replay, size: FOLDER_SIZE })
    }

    /// A draft that cannot take the bytes is discarded.
    pub fn append(&mut self, mut draft: Draft, bytes: &[u8]) -> io::Result<Draft> {
        let size = bytes.len() as u64;
        if self.size + size > self.size_limit {
            return Err(self.discard(draft, at_the_limit()));
        } else if let Err(error) = draft.replay.write_all(bytes) {
            return Err(self.discard(draft, error));
        }
        draft.size += size;
        self.size += size;
        Ok(draft)
    }

    /// Adds the result, and moves the match into place.
    pub fn publish(&mut self, draft: Draft, result: &str) -> io::Result<()> {
        let write = || {
            let mut file = File::create(draft.folder.join(RESULT))?;
            file.write_all(result.as_bytes())?;
            // Otherwise a power cut could leave empty files in place.
            file.sync_all()?;
            draft.replay.sync_all()
        };
        if let Err(error) = write() {
            return Err(self.discard(draft, error));
        }
        let Draft { folder, replay, .. } = draft;
        // Windows moves no folder that has an open file in it.
        let _locked = cfg!(unix).then_some(replay);
        fs::rename(&folder, self.directory.join(folder.file_name().expect("it is named by its id")))
    }

    /// Returns the error that is the reason.
    pub fn discard(
        &mut self,
        Draft { folder, replay, size }: Draft,
        reason: io::Error,
    ) -> io::Error {
        drop(replay);
        if fs::remove_dir_all(folder).is_ok() {
            self.size = self.size.saturating_sub(size);
        }
        reason
    }
}

fn at_the_limit() -> io::Error {
    io::Error::other("the directory is at --record-limit; move matches out of it, or raise that")
}

/// The folders that are named as matches are. Anything else is the operator's.
fn matches_in(directory: &Path) -> impl Iterator<Item = (u64, PathBuf)> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.len() == 16)?;
        Some((u64::from_str_radix(&name, 16).ok()?, entry.path()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive_in(directory: &Path, size_limit: u64) -> Archive {
        let mut archive =
            Archive::open(&RecordOptions { directory: directory.into(), size_limit }).unwrap();
        archive.measure();
        archive
    }

    #[test]
    fn another_server_takes_up_a_draft_only_once_its_writer_is_gone() {
        let directory = tempfile::tempdir().unwrap();
        let [mut first, mut second] = [(); 2].map(|()| archive_in(directory.path(), 1 << 20));
        let draft = first.begin(7).and_then(|draft| first.append(draft, b"frames")).unwrap();
        assert!(second.abandoned_drafts().is_empty());
        drop(draft);
        let (match_id, draft) = second.abandoned_drafts().pop().unwrap();
        second.publish(draft, "{}\n").unwrap();
        let read = |name| fs::read(directory.path().join("0000000000000007").join(name)).unwrap();
        assert_eq!((match_id, read(REPLAY), read(RESULT)), (7, b"frames".into(), b"{}\n".into()));
    }

    #[test]
    fn the_limit_costs_new_matches_and_none_that_is_in_place() {
        let directory = tempfile::tempdir().unwrap();
        let mut archive = archive_in(directory.path(), 100_000);
        let mut record = |match_id, size| {
            let draft =
                archive.begin(match_id).and_then(|it| archive.append(it, &vec![0; size]))?;
            archive.publish(draft, "{}\n")
        };
        let outcomes = [(1, 40_000), (2, 40_000), (3, 20_000), (4, 1)]
            .map(|(id, size)| record(id, size).is_ok());
        assert_eq!(outcomes, [true, false, true, false]);
        fs::remove_dir_all(directory.path().join("0000000000000001")).unwrap();
        assert_eq!(archive_in(directory.path(), 100_000).size(), FOLDER_SIZE + 20_000);
    }
}
