//! The record of what was derived, and from which history.

use crate::files;
use crate::versioned::{self, Format, Version};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub const PATH: &str = "view/manifest.json";
/// Derived files of another build are made again, since its rule or its page may differ.
const GENERATOR: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("BENCHGRID_SOURCE_DIGEST"));

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    version: Version<1>,
    generator: String,
    /// The digest of the history's listing.
    pub history: String,
    pub damaged: Vec<String>,
    /// Each derived file's size and digest.
    files: BTreeMap<String, (u64, String)>,
}

impl Format for Manifest {
    const WHAT: &str = "a manifest";
    const VERSION: u64 = 1;
}

/// The files of past months are many, and are checked by size alone until they are next read.
fn is_monthly(path: &str) -> bool {
    path.matches('/').count() > 3
}

impl Manifest {
    pub fn new(damaged: Vec<String>) -> Self {
        Self { version: Version, generator: GENERATOR.into(), history: String::new(), damaged, files: BTreeMap::new() }
    }

    pub fn read(root: &Path) -> Option<Self> {
        versioned::read::<Self>(&root.join(PATH)).ok().filter(|manifest| manifest.generator == GENERATOR)
    }

    pub fn lists(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn note(&mut self, path: &str, bytes: &[u8]) {
        self.files.insert(path.into(), (bytes.len() as u64, files::digest(bytes)));
    }

    /// A derived file's content, if it is as it was written.
    pub fn read_sound(&self, root: &Path, path: &str) -> Option<Vec<u8>> {
        let (size, digest) = self.files.get(path)?;
        files::read(&root.join(path), *size).ok().filter(|bytes| files::digest(bytes) == *digest)
    }

    pub fn matches(&self, root: &Path) -> bool {
        let has_size = |path: &str, size: u64| fs::metadata(root.join(path)).is_ok_and(|file| file.len() == size);
        let is_sound = |(path, (size, _)): (&String, &(u64, _))| {
            if is_monthly(path) { has_size(path, *size) } else { self.read_sound(root, path).is_some() }
        };
        !self.files.is_empty() && self.files.iter().all(is_sound)
    }

    pub fn bytes(&self) -> u64 {
        self.files.values().map(|(size, _)| size).sum()
    }
}
