//! Reading and writing whole files, with bounds and errors that name the file.

use crate::util::{limits, text};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const TEMP_PREFIX: &str = ".benchgrid-tmp-";
const WRITE_BUFFER: usize = 128 << 10;

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(cannot_read)?;
    let size = file.metadata().with_context(cannot_read)?.len();
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve_exact(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    }
    if size.max(bytes.len() as u64) > limit {
        bail!("{}: {}", path.display(), limits::too_large(limit));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    text::decode(&read(path, limit)?).with_context(|| path.display().to_string())
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Makes the folder, and keeps other commands out of it for as long as the result is kept.
pub fn lock_folder(path: &Path) -> Result<File> {
    create_dir(path)?;
    let folder = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    // Some network file systems lock no folders, which must not keep a run from starting.
    if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
        bail!("another benchgrid is writing to {}; wait for it, or pass another --out", path.display());
    }
    Ok(folder)
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file so that a reader sees the old content or the new, never a part.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |out| Ok(out.write_all(bytes)?))
}

/// Like [`write`], for content that is made as it is written.
pub fn write_with(path: &Path, content: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    // A rename would replace a device or a pipe, such as /dev/stdout.
    if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
        let written = File::create(path).map_err(Into::into).and_then(|device| fill(&device, content));
        return written.with_context(|| format!("cannot write {}", path.display()));
    }
    replace(parent(path), path, false, content)
}

/// Like [`write`], staging in `staging`. A `durable` file is on the disk before it gets its name.
pub fn write_via(staging: &Path, path: &Path, bytes: &[u8], durable: bool) -> Result<()> {
    replace(staging, path, durable, |out| Ok(out.write_all(bytes)?))
}

fn fill(file: &File, content: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(WRITE_BUFFER, file);
    content(&mut out)?;
    Ok(out.flush()?)
}

fn replace(
    staging: &Path,
    path: &Path,
    durable: bool,
    content: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    create_dir(parent(path))?;
    let attempt = || -> Result<()> {
        let readable = fs::Permissions::from_mode(0o666);
        let file = tempfile::Builder::new().prefix(TEMP_PREFIX).permissions(readable).tempfile_in(staging)?;
        fill(file.as_file(), content)?;
        if durable {
            file.as_file().sync_all()?;
        }
        file.persist(path).map_err(|refusal| refusal.error)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes the names in a folder survive a power cut.
pub fn sync_folder(path: &Path) -> Result<()> {
    File::open(path).and_then(|folder| folder.sync_all()).with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_with(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        Ok(out.write_all(b"\n")?)
    })
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A short fingerprint, for names and change detection.
pub fn digest(bytes: &[u8]) -> String {
    sha256(bytes)[..16].to_string()
}

/// A file name for any text. Text that had to change gains a fingerprint, so that names stay distinct.
pub fn safe_name(text: &str) -> String {
    let is_safe = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_');
    let kept: String = text.to_lowercase().chars().take(60).map(|c| if is_safe(c) { c } else { '-' }).collect();
    if kept == text && !kept.is_empty() { kept } else { format!("{kept}-{}", &digest(text.as_bytes())[..8]) }
}

/// A file's name with `_` for each character that GitHub's artifacts may not hold.
pub fn uploadable(name: &str) -> String {
    name.replace(['"', ':', '<', '>', '|', '*', '?', '\\', '\r', '\n'], "_")
}
