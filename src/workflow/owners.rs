//! Which suite each generated workflow in a folder is of, by its first line.

use super::HEADER;
use super::render::{ACCEPT_FILE, EXCLUDE_FILE, file_name, kinds_of};
use crate::suite;
use crate::util::{files, limits, text};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A generated workflow that is on the disk.
pub struct Generated {
    pub path: PathBuf,
    /// The suite's path in the repository.
    pub owner: String,
    /// Whether that suite is gone, or no longer gives this file.
    pub is_orphan: bool,
}

impl Generated {
    /// The workflows for decisions serve every suite, and any may take them over.
    pub fn is_shared(&self) -> bool {
        self.path.ends_with(ACCEPT_FILE) || self.path.ends_with(EXCLUDE_FILE)
    }
}

/// The suite that a workflow's text was generated from.
pub fn owner(text: &str) -> Option<String> {
    let (path, _) = text.lines().next()?.strip_prefix(HEADER)?.split_once('`')?;
    text::split_words(path).ok()?.pop()
}

/// The files that the suite at `path` gives. None if it cannot be told, since the suite is broken.
fn files_of(path: &Path) -> Option<Vec<String>> {
    if !path.exists() {
        return Some(Vec::new());
    }
    let suite = suite::load(path).ok()?;
    let mut files = vec![ACCEPT_FILE.into(), EXCLUDE_FILE.into()];
    if !suite.local_only {
        files.extend(kinds_of(&suite).into_iter().map(|kind| file_name(&suite, kind)));
    }
    Some(files)
}

/// The generated workflows in `folder`, in order of name. Their suites' paths start at `repository`.
pub fn generated_in(folder: &Path, repository: &Path) -> Vec<Generated> {
    let mut files_by_owner = HashMap::new();
    let mut generated = Vec::new();
    for entry in walkdir::WalkDir::new(folder).max_depth(1).sort_by_file_name().into_iter().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.ends_with(".yml") {
            continue;
        }
        let Some(owner) = files::read_text(entry.path(), limits::CONFIG_BYTES).ok().as_deref().and_then(owner) else {
            continue;
        };
        let files = files_by_owner.entry(owner.clone()).or_insert_with(|| files_of(&repository.join(&owner)));
        let is_orphan = files.as_ref().is_some_and(|files| !files.contains(&name));
        generated.push(Generated { path: entry.into_path(), owner, is_orphan });
    }
    generated
}
