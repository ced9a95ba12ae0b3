//! The record of what was derived, and from which history.

use crate::dashboard;
use crate::history::Store;
use crate::history::storage::Folder;
use crate::series::{Move, RunOrder};
use crate::util::files;
use crate::util::versioned::{self, Format, Version};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const PATH: &str = "view/manifest.json";
pub const STATE_FOLDER: &str = "view/state";
/// Raise it when the rule, a checkpoint or the dashboard's data changes, and each site replays its history once.
/// `tests/cli/site.rs` fails until you do.
const GENERATOR: &str = "rule 6";

/// The list of a site's derived files, and the history that they came from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    version: Version<1>,
    generator: String,
    /// The digest of the history's listing.
    pub history: String,
    pub history_bytes: u64,
    pub damaged: Vec<String>,
    pub suites: BTreeMap<String, Derived>,
    /// The history that suites have taken over from others.
    pub moves: Vec<Move>,
    /// All but the dashboard's pages, which grow in number, and which checkpoints vouch for.
    files: BTreeMap<String, Fingerprint>,
}

/// What has been derived for one suite.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Derived {
    /// The last run that each checkpoint has taken in, by how many it has.
    pub checkpoints: BTreeMap<usize, RunOrder>,
    pub page_bytes: u64,
    /// A suite is not once it has been renamed, or once others continue all that was imported into it.
    pub is_shown: bool,
}

/// A file's size and digest, by which damage is noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub bytes: u64,
    digest: String,
}

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.len() as u64, digest: files::digest(bytes) }
    }
}

impl Format for Manifest {
    const WHAT: &str = "a manifest";
    const VERSION: u64 = 1;
}

impl Manifest {
    pub fn new(damaged: Vec<String>) -> Self {
        let (suites, files) = Default::default();
        Self {
            version: Version,
            generator: GENERATOR.into(),
            history: String::new(),
            history_bytes: 0,
            damaged,
            suites,
            moves: Vec::new(),
            files,
        }
    }

    /// None unless it describes the history as it is. Git keeps a branch's files sound, so only a folder's are measured.
    pub fn read(store: &Store) -> Result<Option<Self>> {
        store.folder.bring([PATH])?;
        let is_current = |manifest: &Self| {
            manifest.generator == GENERATOR
                && manifest.history == store.digest()
                && (!store.folder.is_local() || manifest.history_bytes == store.bytes())
        };
        Ok(versioned::read::<Self>(&store.root().join(PATH)).ok().filter(is_current))
    }

    pub fn lists(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn write_file(&mut self, folder: &Folder, path: &str, bytes: &[u8]) -> Result<()> {
        self.files.insert(path.into(), Fingerprint::of(bytes));
        folder.write(path, bytes, false)
    }

    pub fn remove_file(&mut self, folder: &Folder, path: &str) {
        self.files.remove(path);
        folder.remove(path);
    }

    /// A derived file's content, if it is as it was written.
    pub fn read_sound(&self, folder: &Folder, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(known) = self.files.get(path) else { return Ok(None) };
        folder.bring([path])?;
        Ok(files::read(&folder.root.join(path), known.bytes).ok().filter(|bytes| Fingerprint::of(bytes) == *known))
    }

    /// Pages and checkpoints are many, and are checked by their size alone until they are next read.
    pub fn matches(&self, folder: &Folder) -> Result<bool> {
        if !folder.is_local() {
            return Ok(true);
        }
        for (path, known) in &self.files {
            let is_sound = if path.starts_with(STATE_FOLDER) {
                folder.bytes([path.as_str()]) == known.bytes
            } else {
                self.read_sound(folder, path)?.is_some()
            };
            if !is_sound {
                return Ok(false);
            }
        }
        for (suite, derived) in &self.suites {
            if folder.bytes(folder.list(&dashboard::pages_folder(suite))?.iter().map(String::as_str))
                != derived.page_bytes
            {
                return Ok(false);
            }
        }
        Ok(!self.files.is_empty())
    }

    /// Of the whole site.
    pub fn bytes(&self) -> u64 {
        let pages: u64 = self.suites.values().map(|suite| suite.page_bytes).sum();
        self.history_bytes + pages + self.files.values().map(|file| file.bytes).sum::<u64>()
    }
}
