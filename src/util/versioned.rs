//! benchgrid's own JSON files, each of which carries the version of its format.

use crate::util::{files, limits};
use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A stored file that a later release wrote.
#[derive(Debug)]
pub struct NewerFormat {
    pub found: u64,
    pub known: u64,
}

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { found, known } = self;
        write!(f, "format version {found} is newer than this benchgrid, which reads up to {known}; upgrade benchgrid")
    }
}

impl std::error::Error for NewerFormat {}

/// The `version` key of a format. It is written as `N`, and reads any version up to that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Version<const N: u64>;

impl<const N: u64> TryFrom<u64> for Version<N> {
    type Error = String;
    fn try_from(version: u64) -> Result<Self, String> {
        if (1..=N).contains(&version) { Ok(Self) } else { Err(format!("`version` is {version}; expected {N}")) }
    }
}

impl<const N: u64> From<Version<N>> for u64 {
    fn from(_: Version<N>) -> u64 {
        N
    }
}

/// The top-level type of a file.
pub trait Format: DeserializeOwned {
    /// Names the kind of file in errors.
    const WHAT: &str;
    const VERSION: u64;
}

pub fn version_of(text: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    serde_json::from_str::<Versioned>(text).ok().map(|file| file.version)
}

pub fn read<T: Format>(path: &Path) -> Result<T> {
    parse(path, &files::read_text(path, limits::DATA_BYTES)?)
}

/// `path` is where the text is from.
pub fn parse<T: Format>(path: &Path, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| match version_of(text) {
        Some(found) if found > T::VERSION => {
            anyhow::Error::new(NewerFormat { found, known: T::VERSION }).context(path.display().to_string())
        }
        _ if text.trim().is_empty() => anyhow!("{}: empty; expected {}", path.display(), T::WHAT),
        _ => anyhow!("{}: not {}: {error}", path.display(), T::WHAT),
    })
}
