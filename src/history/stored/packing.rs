//! A small record stays plain text, for anyone to read. A large one is gzipped, which loses nothing.

use crate::util::{files, limits, text};
use anyhow::{Context, Result, bail};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use std::io::{Read, Write};
use std::path::Path;

pub const PACKED: &str = ".gz";
/// Below this, a file takes about as many blocks of a disk either way.
const PLAIN_BYTES: usize = 8 << 10;

/// None if it is to stay as it is.
pub fn pack(bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    if bytes.len() <= PLAIN_BYTES {
        return Ok(None);
    }
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes)?;
    Ok(Some(packer.finish()?))
}

/// The text of the record at `path`, whose file holds these bytes.
pub fn unpack(path: &Path, bytes: &[u8]) -> Result<String> {
    if !path.to_string_lossy().ends_with(PACKED) {
        return text::decode(bytes).with_context(|| path.display().to_string());
    }
    let mut unpacked = String::new();
    GzDecoder::new(bytes)
        .take(limits::DATA_BYTES + 1)
        .read_to_string(&mut unpacked)
        .with_context(|| path.display().to_string())?;
    if unpacked.len() as u64 > limits::DATA_BYTES {
        bail!("{}: {}", path.display(), limits::too_large(limits::DATA_BYTES));
    }
    Ok(unpacked)
}

pub fn read_text(path: &Path) -> Result<String> {
    unpack(path, &files::read(path, limits::DATA_BYTES)?)
}
