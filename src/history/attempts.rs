//! What the history knows of a run's earlier attempts.

use super::entry::Kind;
use super::store::Store;
use super::stored;
use crate::files;
use crate::series::{ImageMode, Run};
use std::collections::BTreeSet;

impl Store {
    /// The run's first attempt that is stored.
    pub fn first_attempt(&self, suite: &str, run: &str) -> Option<Run> {
        let (folder, id) = (files::safe_name(suite), files::safe_name(run));
        let mut entries = self.entries.iter().filter(|entry| entry.kind() == Some(Kind::Run));
        entries.find_map(|entry| {
            if entry.folder() != folder || entry.run_id() != id {
                return None;
            }
            Some(stored::parse_run(&self.root.join(&entry.path), &entry.read(&self.root).ok()?).ok()?.run)
        })
    }

    /// An attempt on another image than its run's is a run of its own. This is its id, which its own re-runs get too.
    pub fn own_id_for(&self, run: &Run) -> Option<String> {
        if run.image.mode == ImageMode::Build {
            return None;
        }
        let first = self.first_attempt(&run.suite, &run.info.id)?;
        let (before, now) = (first.images(), run.images());
        let is_other = match (&first.image.reference, &run.image.reference) {
            (Some(before), Some(now)) => before != now,
            _ => now.iter().any(|(id, image)| before.get(id).is_some_and(|first| first != image)),
        };
        let images: BTreeSet<&str> = now.into_values().chain(run.image.reference.as_deref()).collect();
        is_other
            .then(|| format!("{}-{}", run.info.id, &files::digest(Vec::from_iter(images).join(" ").as_bytes())[..6]))
    }
}
