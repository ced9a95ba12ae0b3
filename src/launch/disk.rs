//! Room on a disk.

use std::fs::File;
use std::io::Write;
use std::path::Path;

const RESERVE_BYTES: usize = 256 << 10;

/// What is free on the disk that holds `path`, or that would once it is made.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

pub fn is_full(path: &Path) -> bool {
    free_bytes(path).is_some_and(|free| free < RESERVE_BYTES as u64)
}

/// Room that is given back when the file is dropped, so that a full disk still takes the record that says so.
pub fn reserve(folder: &Path) -> Option<File> {
    let mut file = tempfile::tempfile_in(folder).ok()?;
    _ = file.write_all(&vec![1; RESERVE_BYTES]);
    Some(file)
}
