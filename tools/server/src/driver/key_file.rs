//! The server's private key, kept as 64 hexadecimal digits. Games have the public key built in, so
//! this file is never overwritten.

use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;
use tempfile::NamedTempFile;

/// More than any key file holds, in case the path names a device.
const MAX_SIZE: u64 = 1024;

/// In systemd's `STATE_DIRECTORY`, or else in the user's state directory.
pub fn default_path() -> Result<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let service = absolute("STATE_DIRECTORY").and_then(|list| env::split_paths(&list).next());
    let user = absolute(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_STATE_HOME" })
        .or_else(|| Some(env::home_dir()?.join(".local/state")));
    let dir = service.or(user.map(|dir| dir.join("framelock")));
    Ok(dir.context("there is no home directory for the key; give --key-file")?.join("server.key"))
}

/// Reads the key, making it first if there is none.
pub fn load_or_create(path: &Path) -> Result<[u8; 32]> {
    let name = path.display();
    if fs::symlink_metadata(path).is_err() {
        create(path, &super::random_bytes()?).with_context(|| {
            format!("cannot write the key to {name}; choose another --key-file")
        })?;
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_SIZE).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the key in {name}"))?;
    parse(&bytes).with_context(|| {
        format!(
            "the key in {name} is damaged: it should be 64 hexadecimal digits. Restore it from a \
             backup, or delete it to get a new key and with that a new server_address"
        )
    })
}

/// Writes the file atomically. If two servers start at once, both use the first one's key.
fn create(path: &Path, key: &[u8; 32]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let dir = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(dir)?;
    // Only its owner can read a temporary file.
    let mut file = NamedTempFile::new_in(dir)?;
    writeln!(file, "{}", HEXLOWER.encode(key))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(&path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => {
            // Syncs the directory entry against a power cut, on systems that can open a directory.
            _ = File::open(dir).and_then(|dir| dir.sync_all());
            Ok(())
        }
    }
}

fn parse(file: &[u8]) -> Option<[u8; 32]> {
    // An editor may have added a byte order mark, or saved the file as UTF-16.
    let (text, _, _) = encoding_rs::UTF_8.decode(file);
    framelock::internals::parse_server_key(text.trim_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_read_however_an_editor_saved_it() {
        let text = format!("\u{feff}{}\r\n", "A1".repeat(32));
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [text.as_bytes(), &utf16] {
            assert_eq!(parse(file), Some([0xa1; 32]));
        }
    }

    #[test]
    fn the_loser_of_a_race_uses_the_winners_key_and_leaves_nothing_behind() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("server.key");
        create(&path, &[0xa1; 32]).unwrap();
        create(&path, &[0xb2; 32]).unwrap();
        assert_eq!(load_or_create(&path).unwrap(), [0xa1; 32]);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }
}
