//! The file that a recording goes to. It is written under another name and then moved into place, so
//! the old replay stays until there is a new one, and two recorders never mix their bytes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::api::error::{Cause, Error};
use crate::driver::session::random;
use crate::format::replay::Replay;

/// When the new file takes the old one's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replace {
    /// With its first frames, so that it outlasts a crash.
    AtOnce,
    /// When the recording stops, and only if the old file does not hold more of the same match.
    WhenComplete,
}

pub struct Destination {
    /// As the game gave it.
    name: String,
    path: PathBuf,
    replace: Replace,
    /// Where the new file is until it is moved. `None` after that, or for a pipe or a device.
    temporary: Option<PathBuf>,
    file: Option<File>,
}

impl Destination {
    /// Fails unless the path can be written, and leaves it as it is.
    pub fn check(path: &Path, replace: Replace) -> Result<Self, Error> {
        let name = path.display().to_string();
        let temporary_name = format!(".{:016x}.flk-part", u64::from_le_bytes(random()?));
        let check = || {
            let existing = match File::options().write(true).open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound && path.file_name().is_some() => {
                    None
                }
                opened => Some(opened?),
            };
            let name = name.clone();
            if existing.as_ref().is_some_and(|file| file.metadata().is_ok_and(|it| !it.is_file())) {
                return Ok(Self {
                    name,
                    path: path.into(),
                    replace,
                    temporary: None,
                    file: existing,
                });
            }
            // A symlink must not be replaced, and the game may change its directory before the match.
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let temporary = path.with_file_name(&temporary_name);
            File::create_new(&temporary)?;
            fs::remove_file(&temporary)?;
            Ok(Self { name, path, replace, temporary: Some(temporary), file: None })
        };
        check().map_err(|cause| Error(Cause::File { path: name.clone(), cause }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let (None, Some(temporary)) = (&self.file, &self.temporary) {
            self.file = Some(File::create_new(temporary)?);
            if let Ok(old) = fs::metadata(&self.path) {
                // Not every file system has permissions.
                let _ = fs::set_permissions(temporary, old.permissions());
            }
        }
        self.file.as_mut().expect("it is open, or has just been created").write_all(bytes)?;
        if self.replace != Replace::AtOnce {
            return Ok(());
        }
        match self.move_into_place() {
            // Windows replaces no file that is open elsewhere. That may pass before the match ends.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
            moved => moved,
        }
    }

    /// If the old file cannot be replaced, the new one stays beside it, and the error names it.
    pub fn finish(&mut self) -> io::Result<()> {
        self.move_into_place().map_err(|error| {
            match self.temporary.take_if(|_| error.kind() == ErrorKind::PermissionDenied) {
                Some(kept) => io::Error::new(
                    error.kind(),
                    format!(
                        "it may be open in another program, so the recording is in {}",
                        kept.display()
                    ),
                ),
                None => error,
            }
        })
    }

    fn move_into_place(&mut self) -> io::Result<()> {
        if let (Some(file), Some(temporary)) = (&self.file, &self.temporary) {
            // Otherwise a power cut could leave an empty file in place of the old one.
            file.sync_data()?;
            if self.replace == Replace::WhenComplete && is_part_of(temporary, &self.path) {
                return Err(io::Error::other(
                    "it holds more of this match than the copy, so it is kept; record a part of \
                     a replay to another path",
                ));
            }
            fs::rename(temporary, &self.path)?;
            self.temporary = None;
        }
        Ok(())
    }
}

fn is_part_of(copy: &Path, original: &Path) -> bool {
    let Ok(original) = Replay::open(original) else { return false };
    Replay::open(copy).is_ok_and(|copy| {
        let copy = copy.info();
        let original = original.info();
        copy.seed == original.seed
            && (copy.frames < original.frames || copy.first_frame > original.first_frame)
    })
}

impl Drop for Destination {
    fn drop(&mut self) {
        if let (Some(_), Some(temporary)) = (self.file.take(), &self.temporary) {
            // The error that left it here has been reported.
            let _ = fs::remove_file(temporary);
        }
    }
}
