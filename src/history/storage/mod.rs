//! A site's files, in a folder or on a git branch. Of a branch, only what is asked for is fetched.

mod branch;
mod git;
mod objects;

use crate::util::files;
use anyhow::{Context, Result};
pub use branch::Branch;
pub use git::{Git, remote_url, without_credentials};
pub use objects::NO_TREES_FILTER;
#[cfg(any(test, fuzzing))]
pub use objects::parse_tree;
use std::fs;
use std::path::{Path, PathBuf};

/// Paths are relative to the site, with `/` between their parts.
pub struct Folder {
    pub root: PathBuf,
    /// Present if `root` is a scratch copy, which holds only what was brought or written.
    pub branch: Option<Branch>,
}

impl Folder {
    pub fn local(root: &Path) -> Self {
        Self { root: root.into(), branch: None }
    }

    pub fn is_local(&self) -> bool {
        self.branch.is_none()
    }

    /// Puts those of these files that exist under `root`, where they can then be read.
    pub fn bring<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        match &self.branch {
            Some(branch) => branch.bring(paths.into_iter().collect(), &self.root),
            None => Ok(()),
        }
    }

    /// A path for a message. A scratch copy's would mean nothing.
    pub fn shown(&self, path: &str) -> String {
        if self.is_local() { self.root.join(path).display().to_string() } else { path.into() }
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        match &self.branch {
            Some(branch) => branch.has(path),
            None => Ok(self.root.join(path).exists()),
        }
    }

    /// All files under a folder, sorted.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths = self.branch.as_ref().map_or(Ok(Vec::new()), |branch| branch.list(folder))?;
        let start = self.root.join(folder);
        for found in walkdir::WalkDir::new(&start).follow_links(true).into_iter().filter(|_| start.exists()) {
            let found = found.with_context(|| format!("cannot list {}", start.display()))?;
            if found.file_type().is_file() {
                paths.push(found.path().strip_prefix(&self.root)?.to_string_lossy().into_owned());
            }
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Of the files that are under `root`.
    pub fn bytes<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> u64 {
        paths.into_iter().filter_map(|path| fs::metadata(self.root.join(path)).ok()).map(|file| file.len()).sum()
    }

    /// Leaves a file that is already so alone. A `durable` one is on the disk before it gets its name.
    pub fn write(&self, path: &str, bytes: &[u8], durable: bool) -> Result<()> {
        let target = self.root.join(path);
        let is_same = fs::metadata(&target).is_ok_and(|file| file.len() == bytes.len() as u64)
            && fs::read(&target).is_ok_and(|old| old == bytes);
        if is_same {
            return Ok(());
        }
        if let Some(branch) = &self.branch {
            branch.note(path, true);
        }
        files::write_via(&self.root, &target, bytes, durable && self.is_local())
    }

    pub fn remove(&self, path: &str) {
        if let Some(branch) = &self.branch {
            branch.note(path, false);
        }
        _ = fs::remove_file(self.root.join(path));
        for folder in Path::new(path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
            _ = fs::remove_dir(self.root.join(folder));
        }
    }
}
