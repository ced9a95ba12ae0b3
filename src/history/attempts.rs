//! What the history knows of a run's earlier attempts.

use super::entry::Kind;
use super::store::Store;
use super::stored;
use crate::series::{ImageMode, Run, public};
use crate::util::files;
use anyhow::Result;
use std::collections::BTreeSet;

fn is_other_image(one: &str, other: &str) -> bool {
    !public::is_same(one, other)
}

impl Store {
    /// The run's first attempt that is stored.
    pub fn first_attempt(&self, suite: &str, run: &str) -> Result<Option<Run>> {
        let folder = files::safe_name(suite);
        let id = files::safe_name(run);
        for entry in self.entries.iter().filter(|entry| entry.run_id() == id && entry.folder() == folder) {
            if entry.kind() == Some(Kind::Run) {
                self.bring([entry])?;
                let path = self.root().join(&entry.path);
                if let Ok(report) = entry.read(self.root()).and_then(|text| stored::parse_run(&path, &text)) {
                    return Ok(Some(report.run));
                }
            }
        }
        Ok(None)
    }

    /// An attempt on another image than its run's is a run of its own. This is its id, which its own re-runs get too.
    pub fn own_id_for(&self, run: &Run) -> Result<Option<String>> {
        if run.image.mode == ImageMode::Build {
            return Ok(None);
        }
        let Some(first) = self.first_attempt(&run.suite, &run.info.id)? else { return Ok(None) };
        let before = first.images();
        let now = run.images();
        let is_other = match (&first.image.reference, &run.image.reference) {
            (Some(before), Some(now)) => is_other_image(before, now),
            _ => now.iter().any(|(id, image)| before.get(id).is_some_and(|first| is_other_image(first, image))),
        };
        let images: BTreeSet<&str> = now.into_values().chain(run.image.reference.as_deref()).collect();
        let digest = files::digest(Vec::from_iter(images).join(" ").as_bytes());
        Ok(is_other.then(|| format!("{}-{}", run.info.id, &digest[..6])))
    }
}
