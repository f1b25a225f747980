//! Packing and unpacking .tar.gz and .zip files, the same way on every system.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

/// Every file below `dir`, in a fixed order.
pub fn files_below(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
        let path = entry?.path();
        if path.is_dir() { files.extend(files_below(&path)?) } else { files.push(path) }
    }
    files.sort();
    Ok(files)
}

/// Copies every file below `from` to the same place below `to`.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for file in files_below(from)? {
        let copy = to.join(file.strip_prefix(from)?);
        fs::create_dir_all(copy.parent().context("a file has a folder")?)?;
        fs::copy(file, copy)?;
    }
    Ok(())
}

fn is_zip(archive: &Path) -> bool {
    archive.extension().is_some_and(|extension| extension == "zip" || extension == "nupkg")
}

/// Packs `dir`, which becomes the archive's one top folder. The archive's name says the format.
pub fn pack(dir: &Path, archive: &Path) -> Result<()> {
    let parent = dir.parent().context("the folder has a parent")?;
    let named = files_below(dir)?.into_iter().map(|file| -> Result<_> {
        Ok((file.strip_prefix(parent)?.to_string_lossy().replace('\\', "/"), file))
    });
    if is_zip(archive) {
        let mut zip = ZipWriter::new(File::create(archive)?);
        for entry in named {
            let (name, file) = entry?;
            zip.start_file(name, SimpleFileOptions::default())?;
            io::copy(&mut File::open(file)?, &mut zip)?;
        }
        zip.finish()?.flush()?;
    } else {
        let mut tar =
            tar::Builder::new(GzEncoder::new(File::create(archive)?, Compression::default()));
        tar.mode(tar::HeaderMode::Deterministic);
        for entry in named {
            let (name, file) = entry?;
            tar.append_path_with_name(file, name)?;
        }
        tar.into_inner()?.finish()?.flush()?;
    }
    Ok(())
}

pub fn unpack(archive: &Path, into: &Path) -> Result<()> {
    let file = File::open(archive).with_context(|| format!("cannot open {}", archive.display()))?;
    if is_zip(archive) {
        ZipArchive::new(file)?.extract(into)?;
    } else {
        tar::Archive::new(GzDecoder::new(file)).unpack(into)?;
    }
    Ok(())
}
