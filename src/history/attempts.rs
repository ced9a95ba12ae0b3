//! What the history knows of a run's earlier attempts.

use super::entry::Kind;
use super::store::Store;
use super::stored;
use crate::files;
use crate::series::{Image, ImageMode, Run};

impl Store {
    /// The image of the run's first attempt that is stored.
    pub fn first_image(&self, suite: &str, run: &str) -> Option<Image> {
        let (folder, id) = (files::safe_name(suite), files::safe_name(run));
        let mut entries = self.entries.iter().filter(|entry| entry.kind() == Some(Kind::Run));
        entries.find_map(|entry| {
            if entry.folder() != folder || entry.run_id() != id {
                return None;
            }
            Some(stored::parse_run(&self.root.join(&entry.path), &entry.read(&self.root).ok()?).ok()?.run.image)
        })
    }

    /// An attempt on another image than its run's is a run of its own. This is its id, which its own re-runs get too.
    pub fn own_id_for(&self, run: &Run) -> Option<String> {
        let image = run.image.reference.as_ref().filter(|_| run.image.mode != ImageMode::Build)?;
        let first = self.first_image(&run.suite, &run.info.id)?.reference?;
        (first != *image).then(|| format!("{}-{}", run.info.id, &files::digest(image.as_bytes())[..6]))
    }
}
