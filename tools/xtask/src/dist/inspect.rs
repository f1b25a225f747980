//! Checks on a shared library or a program, made before it is packed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use object::elf::{DT_NEEDED, PT_INTERP, PT_LOAD};
use object::read::elf::{Dyn, ElfFile64, ProgramHeader};
use object::read::macho::{FatArch, MachOFatFile32};
use object::{BinaryFormat, Endianness, File, Object};
use xshell::Shell;

use crate::{cross, header};

const LARGEST_SIZE: usize = 2_000_000;

/// It must export the header's functions and nothing else, be small, and not say where it was built.
pub fn check_shared(sh: &Shell, path: &Path) -> Result<()> {
    let bytes = fs::read(path)?;
    let name = path.display();
    let images = match MachOFatFile32::parse(&*bytes) {
        Ok(fat) => fat.arches().iter().map(|arch| arch.data(&*bytes)).collect::<Result<_, _>>()?,
        Err(_) => vec![&*bytes],
    };
    let sources = cross::crate_sources()?;
    ensure!(!String::from_utf8_lossy(&bytes).contains(&sources), "{name} names {sources}");
    let declared: BTreeSet<String> = header::functions(sh)?.into_iter().collect();
    for image in images {
        ensure!(image.len() < LARGEST_SIZE, "{name} has grown to {} bytes", image.len());
        let exported = exports(image)?;
        let odd: Vec<_> = exported.symmetric_difference(&declared).collect();
        ensure!(odd.is_empty(), "the exports of {name} and the header differ in {odd:?}");
    }
    Ok(())
}

/// A Linux program must ask for no loader and no shared library.
pub fn check_static(path: &Path) -> Result<()> {
    let bytes = fs::read(path)?;
    let name = path.display();
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let endian = file.endian();
    for segment in file.elf_program_headers() {
        let entries = segment.dynamic(endian, &*bytes)?.unwrap_or_default();
        let needs_library = entries.iter().any(|entry| entry.tag32(endian) == Some(DT_NEEDED));
        ensure!(segment.p_type(endian) != PT_INTERP && !needs_library, "{name} is not static");
    }
    Ok(())
}

/// Newer Android devices have 16 KB pages, and do not load a library that is aligned to less.
pub fn check_android_pages(path: &Path) -> Result<()> {
    let bytes = fs::read(path)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let endian = file.endian();
    let loaded = file.elf_program_headers().iter().filter(|it| it.p_type(endian) == PT_LOAD);
    let alignment = loaded.map(|segment| segment.p_align(endian)).min();
    ensure!(alignment >= Some(16384), "{} is not aligned for 16 KB pages", path.display());
    Ok(())
}

/// The names that a shared library of one architecture exports.
pub fn exports(image: &[u8]) -> Result<BTreeSet<String>> {
    let file = File::parse(image)?;
    let prefix = usize::from(file.format() == BinaryFormat::MachO);
    Ok((file.exports()?.iter())
        .map(|export| String::from_utf8_lossy(&export.name()[prefix..]).into_owned())
        // Every Mach-O library has these two, which name its own header.
        .filter(|name| !["_dso_handle", "__dso_handle", "_mh_dylib_header"].contains(&&**name))
        .collect())
}

/// The newest version of glibc that an ELF library names.
pub fn newest_glibc(path: &Path) -> Result<(u32, u32)> {
    let bytes = fs::read(path)?;
    let versions = bytes.split(|byte| *byte == 0).filter_map(|text| {
        let mut parts = str::from_utf8(text.strip_prefix(b"GLIBC_")?).ok()?.split('.');
        Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    });
    Ok(versions.max().unwrap_or_default())
}
