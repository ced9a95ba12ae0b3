//! Where this machine keeps its copies of models.

use super::places::expand;
use crate::spec::{CellSpec, Container};
use crate::util::machine::variable;
use crate::util::text;
use std::path::{Path, PathBuf};

/// Takes the downloads where no folder of `model_dirs` can.
const OWN_FOLDER: &str = "~/.cache/benchgrid/models";

/// The folders that may hold models.
pub fn folders(container: &Container) -> Vec<PathBuf> {
    let own = (!container.model_dirs.is_empty()).then_some(OWN_FOLDER);
    let names = container.model_dirs.iter().map(String::as_str).chain(own);
    names.filter_map(|folder| expand(folder).ok()).map(PathBuf::from).collect()
}

/// A variable as the cell's programs would see it.
pub fn setting(cell: &CellSpec, name: &str) -> Option<String> {
    cell.settings.recipe.env.get(name).cloned().or_else(|| variable(name))
}

pub fn is_offline(cell: &CellSpec) -> bool {
    setting(cell, "HF_HUB_OFFLINE").is_some_and(|value| text::flag(&value) == Some(true))
}

/// Where the hub's own library keeps models, for a program outside a container.
pub fn hub_cache(cell: &CellSpec) -> Option<PathBuf> {
    let home = setting(cell, "HF_HOME").or_else(|| Some(variable("HOME")? + "/.cache/huggingface"));
    setting(cell, "HF_HUB_CACHE").or(home.map(|home| home + "/hub")).map(PathBuf::from)
}

/// The model's folder in that cache, if it has one.
pub fn cached_copy(cell: &CellSpec) -> Option<PathBuf> {
    let folder = hub_cache(cell)?.join(format!("models--{}", cell.settings.path.replace('/', "--")));
    folder.join("snapshots").is_dir().then_some(folder)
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
