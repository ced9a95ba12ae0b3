//! Which suite each generated workflow in a folder is of, by its first line.

use super::HEADER;
use crate::util::{files, limits, text};
use std::path::{Path, PathBuf};

/// A generated workflow that is on the disk.
pub struct Generated {
    pub path: PathBuf,
    pub file: String,
    /// The suite's path in the repository. None for a workflow that serves all suites.
    pub owner: Option<String>,
    /// Whether someone has put it under another name than benchgrid gave it.
    pub is_a_copy: bool,
}

/// The suite that a workflow's text was generated from.
pub fn owner(text: &str) -> Option<String> {
    let (path, _) = text.lines().next()?.strip_prefix(HEADER)?.split_once('`')?;
    text::split_words(path).ok()?.pop()
}

/// A suite's own workflow calls `NAME-jobs.yml`, and the others have their file's name for a title.
fn has_its_own_name(stem: &str, text: &str) -> bool {
    let title = text.lines().find_map(|line| line.strip_prefix("name: ")).unwrap_or_default();
    let serves_all_suites =
        stem.starts_with("benchgrid-") && text.lines().next().is_some_and(|line| line.contains("`, for "));
    serves_all_suites
        || text.contains(&format!("/{stem}-jobs.yml"))
        || title.trim_matches(['"', '\'']).replace(' ', "-") == stem
}

/// The generated workflows in `folder`, in order of name.
pub fn generated_in(folder: &Path) -> Vec<Generated> {
    let mut generated = Vec::new();
    for entry in walkdir::WalkDir::new(folder).max_depth(1).sort_by_file_name().into_iter().flatten() {
        let file = entry.file_name().to_string_lossy().into_owned();
        let Some(stem) = file.strip_suffix(".yml") else { continue };
        let text = files::read_text(entry.path(), limits::CONFIG_BYTES).unwrap_or_default();
        if text.starts_with(HEADER) {
            let is_a_copy = !has_its_own_name(stem, &text);
            generated.push(Generated { path: entry.into_path(), file, owner: owner(&text), is_a_copy });
        }
    }
    generated
}
