//! Writes the derived files. Appending a run and rebuilding from nothing give the same bytes.

use super::checkpoint::Checkpoint;
use super::manifest::{self, Manifest};
use super::write_if_changed;
use crate::dashboard::{self, DataFile};
use crate::history::{Store, Timeline};
use crate::series::{Event, Run};
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

struct Writer<'a> {
    root: &'a Path,
    manifest: Manifest,
    /// Monthly files that are still growing.
    pending: BTreeMap<String, Vec<u8>>,
}

impl Writer<'_> {
    fn write(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        self.manifest.note(path, bytes);
        write_if_changed(self.root, path, bytes)
    }

    /// Returns false if a file to be added to is damaged.
    fn extend(&mut self, chunks: Vec<DataFile>) -> bool {
        for (path, text) in chunks {
            if !self.pending.contains_key(&path) && self.manifest.lists(&path) {
                let Some(written) = self.manifest.read_sound(self.root, &path) else { return false };
                self.pending.insert(path.clone(), written);
            }
            self.pending.entry(path).or_default().extend_from_slice(text.as_bytes());
        }
        true
    }

    fn flush(&mut self) -> Result<()> {
        std::mem::take(&mut self.pending).into_iter().try_for_each(|(path, bytes)| self.write(&path, &bytes))
    }

    /// The monthly files go first, so that a summary never names one that is not there.
    fn finish_suite(&mut self, suite: &str, checkpoint: &Checkpoint) -> Result<()> {
        self.flush()?;
        checkpoint.files(suite)?.iter().try_for_each(|(path, text)| self.write(path, text.as_bytes()))
    }

    fn finish(mut self, store: &Store) -> Result<Manifest> {
        self.manifest.history = store.digest();
        write_if_changed(self.root, manifest::PATH, &serde_json::to_vec(&self.manifest)?)?;
        Ok(self.manifest)
    }
}

/// Adds the newest run. `None` means that a damaged file calls for a rebuild.
pub fn append(store: &Store, manifest: Manifest, mut checkpoint: Checkpoint, run: Run) -> Result<Option<Manifest>> {
    let suite = run.suite.clone();
    let mut writer = Writer { root: &store.root, manifest, pending: BTreeMap::new() };
    if !writer.extend(checkpoint.append(run)) {
        return Ok(None);
    }
    writer.finish_suite(&suite, &checkpoint)?;
    writer.finish(store).map(Some)
}

pub fn rebuild(store: &Store, timeline: &Timeline) -> Result<Manifest> {
    // Until this is done, nothing derived may be trusted.
    _ = fs::remove_file(store.root.join(manifest::PATH));
    let mut writer =
        Writer { root: &store.root, manifest: Manifest::new(timeline.damaged.clone()), pending: BTreeMap::new() };
    let mut suites = Vec::new();
    for suite in timeline.suites() {
        let mut checkpoint = Checkpoint::new(timeline.declared(suite));
        let mut month = None;
        timeline.replay(suite, None, |event| {
            if let Event::Run(run) = &event {
                let this_month = Some(dashboard::month(run.info.time));
                if month != this_month {
                    month = this_month;
                    writer.flush()?;
                }
            }
            anyhow::ensure!(
                writer.extend(checkpoint.take_in(event)),
                "a derived file changed while the site was being rebuilt; try again"
            );
            Ok(())
        })?;
        if !checkpoint.is_empty() {
            writer.finish_suite(suite, &checkpoint)?;
            suites.push(suite);
        }
    }
    let (path, text) = dashboard::index_file(suites.into_iter());
    writer.write(&path, text.as_bytes())?;
    remove_outdated(&store.root, &writer.manifest)?;
    writer.finish(store)
}

/// Removes derived files of series that have been renamed or claimed, knowing them by how they start.
fn remove_outdated(root: &Path, manifest: &Manifest) -> Result<()> {
    for (folder, start) in
        [("data", dashboard::DATA_PREFIX), ("state", r#"{"version":1,"table""#), ("badges", "<svg xmlns")]
    {
        let entries =
            walkdir::WalkDir::new(root.join(dashboard::FOLDER).join(folder)).contents_first(true).min_depth(1);
        for entry in entries.into_iter().flatten() {
            let is_listed = manifest.lists(&entry.path().strip_prefix(root)?.to_string_lossy());
            if entry.file_type().is_dir() {
                _ = fs::remove_dir(entry.path());
            } else if !is_listed && fs::read(entry.path()).is_ok_and(|bytes| bytes.starts_with(start.as_bytes())) {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
