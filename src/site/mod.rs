//! A site: the history, what is derived from it, and the page. This module keeps the three in step.
//!
//! A change writes the history first and the manifest last. If it stops between the two, the manifest no longer
//! matches, and the next change rebuilds everything derived.

mod checkpoint;
mod derive;
mod git;
mod location;
mod manifest;
mod ownership;
pub mod publish;
pub mod remote;

pub use location::{Location, Told};

use crate::files;
use crate::history::{Before, NewFile, Store, Timeline};
use crate::plan::Past;
use crate::series::{Run, RunInfo};
use crate::verdict::Finding;
use anyhow::{Context, Result};
use checkpoint::Checkpoint;
use chrono::{DateTime, Utc};
use manifest::Manifest;
use std::fs::{self, File};
use std::path::Path;

/// GitHub Pages refuses a site over 1 GB.
const LARGE_SITE_BYTES: u64 = 750 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Overwrite files that benchgrid did not write.
    pub adopt: bool,
    /// Leave the page alone.
    pub data_only: bool,
    /// Derive everything again, even if it seems sound.
    pub rebuild: bool,
}

pub struct Site {
    store: Store,
    /// Present if it describes the history as it is.
    manifest: Option<Manifest>,
    /// Held on the folder itself, so that there is no lock file to go stale or to be pushed.
    _lock: Option<File>,
    pub warnings: Vec<String>,
}

impl Site {
    /// A folder that does not exist is an empty site.
    pub fn open_for_reading(root: &Path) -> Result<Self> {
        Self::open(root, File::lock_shared)
    }

    /// Waits until no other process uses the site.
    pub fn open_for_writing(root: &Path) -> Result<Self> {
        files::create_dir(root)?;
        Self::open(root, File::lock)
    }

    fn open(root: &Path, lock: fn(&File) -> std::io::Result<()>) -> Result<Self> {
        anyhow::ensure!(!root.is_file(), "{} is a file; expected a site's folder", root.display());
        let held =
            root.exists().then(|| File::open(root).and_then(|folder| lock(&folder).map(|()| folder))).transpose();
        let held = held.with_context(|| format!("cannot lock {}", root.display()))?;
        ownership::check_version(root)?;
        let store = Store::list(root)?;
        let manifest = Manifest::read(root).filter(|manifest| manifest.history == store.digest());
        Ok(Self { store, manifest, _lock: held, warnings: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.store.entries.is_empty()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// A suite's state after all of its history.
    fn latest(&mut self, suite: &str) -> Result<Checkpoint> {
        if let Some(checkpoint) =
            self.manifest.as_ref().and_then(|manifest| Checkpoint::read(&self.store.root, suite, manifest))
        {
            return Ok(checkpoint);
        }
        let timeline = self.timeline()?;
        let mut checkpoint = Checkpoint::new(timeline.declared(suite));
        timeline.replay(suite, None, |event| {
            checkpoint.take_in(event);
            Ok(())
        })?;
        Ok(checkpoint)
    }

    /// A suite's findings as the history has them now.
    pub fn open_findings(&mut self, suite: &str) -> Result<Vec<Finding>> {
        let checkpoint = self.latest(suite)?;
        if checkpoint.is_empty() {
            self.timeline()?.require_suite(suite)?;
        }
        Ok(checkpoint.open_findings())
    }

    /// What the planning of this run needs to know.
    pub fn past(&mut self, suite: &str, run: &RunInfo) -> Result<Past> {
        let mut past = self.latest(suite)?.into_past();
        if run.attempt > 1 {
            past.first_attempt = self.store.first_attempt(suite, &run.id);
        }
        Ok(past)
    }

    pub fn timeline(&mut self) -> Result<Timeline> {
        let timeline = Timeline::survey(&self.store)?;
        self.warn_of(&timeline.damaged);
        Ok(timeline)
    }

    fn warn_of(&mut self, damaged: &[String]) {
        let warnings =
            damaged.iter().map(|problem| format!("a damaged history file was skipped and left alone: {problem}"));
        let unsaid: Vec<_> = warnings.filter(|warning| !self.warnings.contains(warning)).collect();
        self.warnings.extend(unsaid);
    }

    /// The suite's checkpoint, if the run can simply be added to it.
    fn checkpoint_for(&mut self, run: &Run) -> Option<Checkpoint> {
        let manifest = self.manifest.as_ref()?;
        let checkpoint = Checkpoint::read(&self.store.root, &run.suite, manifest)
            .filter(|checkpoint| checkpoint.can_append(run, &self.store))?;
        self.warn_of(&manifest.damaged.clone());
        Some(checkpoint)
    }

    /// What is known from the runs before this one.
    pub fn before(&mut self, run: &Run, now: DateTime<Utc>) -> Result<Before> {
        match self.checkpoint_for(run) {
            Some(checkpoint) => Ok(checkpoint.into_before()),
            None => Before::replay(self.timeline()?, run, now),
        }
    }

    /// Adds the files that the history lacks, and refreshes the rest of the site. Returns how many records were new.
    /// `only` is the run that the files hold, when they hold just one.
    pub fn add(&mut self, files: &[NewFile], only: Option<&Run>, options: WriteOptions) -> Result<usize> {
        let root = self.store.root.clone();
        ownership::check_may_write(&root, options, self.is_empty())?;
        let files = self.store.lacking(files);
        let added = files.iter().filter(|(entry, _)| entry.kind().is_some()).count();
        self.manifest = self.manifest.take().filter(|manifest| !options.rebuild && manifest.matches(&root));
        let appendable = only.filter(|_| added == 1).and_then(|run| Some((self.checkpoint_for(run)?, run.clone())));
        if self.manifest.is_none() {
            // Nothing may be touched if a later release has written here.
            self.store.check_versions()?;
        }
        ownership::claim(&root, options)?;
        self.store.add(files)?;

        let manifest = match (self.manifest.take(), appendable) {
            (Some(manifest), _) if added == 0 => Some(manifest),
            (Some(manifest), Some((checkpoint, run))) => derive::append(&self.store, manifest, checkpoint, run)?,
            _ => None,
        };
        let manifest = match manifest {
            Some(manifest) => manifest,
            None => derive::rebuild(&self.store, &Timeline::survey(&self.store)?)?,
        };
        self.warn_of(&manifest.damaged);
        let bytes = manifest.bytes() + self.store.entries.iter().map(|entry| entry.size).sum::<u64>();
        if bytes > LARGE_SITE_BYTES {
            self.warnings.push(format!(
                "the site holds {} MiB, and GitHub Pages serves at most 1 GB; give each suite a repository of its own",
                bytes >> 20
            ));
        }
        self.manifest = Some(manifest);
        Ok(added)
    }
}

/// Writes a derived file, unless it is already so.
fn write_if_changed(root: &Path, path: &str, bytes: &[u8]) -> Result<()> {
    let path = root.join(path);
    let is_same = fs::metadata(&path).is_ok_and(|file| file.len() == bytes.len() as u64)
        && fs::read(&path).is_ok_and(|old| old == bytes);
    if is_same { Ok(()) } else { files::write_via(root, &path, bytes, false) }
}
