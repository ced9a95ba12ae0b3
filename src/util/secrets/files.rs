//! Hides secrets in the files that a client wrote. Clients save their arguments with their results.

use super::filter::Filter;
use super::known::KnownSecrets;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// A file with no zero in this many bytes is taken for text.
const SNIFFED_BYTES: u64 = 4096;

/// Rewrites each file under `folder` that holds a secret.
pub fn hide_in_folder(folder: &Path, known: &KnownSecrets) -> io::Result<()> {
    let known = known.without_short_numbers();
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        hide_in_file(entry.path(), folder, &known)?;
    }
    Ok(())
}

fn hide_in_file(path: &Path, scratch_folder: &Path, known: &KnownSecrets) -> io::Result<()> {
    let mut start = Vec::new();
    File::open(path)?.take(SNIFFED_BYTES).read_to_end(&mut start)?;
    let filter = || Filter::for_file(known.clone(), !start.contains(&0));
    if !filter().copy(File::open(path)?, io::sink())? {
        return Ok(());
    }
    let mut clean = tempfile::NamedTempFile::new_in(scratch_folder)?;
    filter().copy(File::open(path)?, &mut clean)?;
    clean.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    clean.persist(path)?;
    Ok(())
}
