//! A run's attempts. One on another image than the first is a run of its own.
//!
//! Records keep the id that their run was given, and are told apart when they are read. So the order in which they were
//! published changes nothing.

use super::entry::{Entry, Kind};
use super::store::Store;
use super::stored;
use crate::series::{ImageMode, Origin, Run, public};
use crate::util::files;
use anyhow::Result;
use std::collections::BTreeSet;

/// The length of the digest that ends such a run's id.
const DIGEST_LENGTH: usize = 6;

/// The id of this attempt, if it is a run of its own. Further attempts on its image get the same.
fn id_by_image(run: &Run) -> String {
    let images: BTreeSet<&str> = run.images().into_values().chain(run.image.reference.as_deref()).collect();
    let digest = files::digest(Vec::from_iter(images).join(" ").as_bytes());
    format!("{}-{}", run.info.id, &digest[..DIGEST_LENGTH])
}

/// The id that was given to the run, if this one may have been made from it.
pub fn given_id(id: &str) -> Option<&str> {
    let (given, digest) = id.rsplit_once('-')?;
    (digest.len() == DIGEST_LENGTH && digest.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(given)
}

/// The report of a run that decides its image.
pub fn first_of<'a>(reports: impl Iterator<Item = &'a Run>) -> Option<&'a Run> {
    reports.min_by_key(|run| (run.edition(), id_by_image(run)))
}

/// The id that sets `run` apart from `first`, if it is on another image.
pub fn own_id(first: &Run, run: &Run) -> Option<String> {
    if run.image.mode == ImageMode::Build || run.origin == Origin::Imported {
        return None;
    }
    let is_other = match (&first.image.reference, &run.image.reference) {
        (Some(before), Some(now)) => !public::is_same(before, now),
        _ => {
            let before = first.images();
            run.images().iter().any(|(id, image)| before.get(id).is_some_and(|first| !public::is_same(first, image)))
        }
    };
    is_other.then(|| id_by_image(run))
}

impl Store {
    /// The run's first attempt that is stored.
    pub fn first_attempt(&self, suite: &str, run: &str) -> Result<Option<Run>> {
        let folder = files::safe_name(suite);
        let id = files::safe_name(run);
        let records = self
            .entries
            .iter()
            .filter(|entry| entry.run_id() == id && entry.folder() == folder && entry.kind() == Some(Kind::Run));
        self.bring(records.clone())?;
        let mut reports = Vec::new();
        for entry in records {
            let path = self.root().join(&entry.path);
            reports.extend(
                entry.read(self.root()).and_then(|text| stored::parse_run(&path, &text)).map(|report| report.run),
            );
        }
        Ok(first_of(reports.iter()).cloned())
    }

    /// The id under which the history will show a run that is not stored yet, if that is not its own.
    pub fn own_id_for(&self, run: &Run) -> Result<Option<String>> {
        let first = self.first_attempt(&run.suite, &run.info.id)?;
        Ok(first.filter(|first| first.info.attempt <= run.info.attempt).and_then(|first| own_id(&first, run)))
    }

    /// Sites of version 3 hold such an attempt under its own id. More reports of it must join it there.
    pub fn stored_own_id(&self, run: &Run) -> Option<String> {
        let id = id_by_image(run);
        let stored_id = files::safe_name(&id);
        let folder = files::safe_name(&run.suite);
        let is_its = |entry: &Entry| entry.run_id() == stored_id && entry.folder() == folder && entry.is_run();
        self.entries.iter().any(is_its).then_some(id)
    }
}
