//! Where this machine keeps its copies of models.

use super::places::expand;
use crate::spec::Container;
use std::path::{Path, PathBuf};

/// The folders that may hold models.
fn folders(container: &Container) -> Vec<PathBuf> {
    container.model_dirs.iter().filter_map(|folder| expand(folder).ok()).map(PathBuf::from).collect()
}

/// The file or folder that a model's `path` stands for on this machine, if there is one.
pub fn local_copy(path: &str, container: &Container) -> Option<PathBuf> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let mut candidates = vec![PathBuf::from(path)];
    for folder in folders(container) {
        candidates.extend([folder.join(path), folder.join(name)]);
    }
    let has_files = |folder: &Path| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    // A plain name such as `gpt2` is a hub id, whatever file of that name is here.
    let is_weights = |file: &Path| file.is_file() && file.extension().is_some();
    std::path::absolute(candidates.into_iter().find(|copy| has_files(copy) || is_weights(copy))?).ok()
}
