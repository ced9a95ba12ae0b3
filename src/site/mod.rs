//! A site: the history, what is derived from it, and the page. This module keeps the three in step.
//!
//! A change writes the history first and the manifest last. If it stops between the two, the manifest no longer
//! matches, and the next change rebuilds everything derived.

mod checkpoint;
mod derive;
mod location;
mod manifest;
mod ownership;
mod pages;
mod present;
pub mod publish;
pub mod remote;
mod resume;
mod room;

pub use location::{Location, WithWarnings};
pub use ownership::WriteOptions;
pub use present::Present;

use crate::history::storage::Folder;
use crate::history::{Before, Entry, Kind, NewFile, Store, Timeline};
use crate::plan::PastRuns;
use crate::series::renames::Declarations;
use crate::series::{Run, RunInfo, RunOrder};
use crate::util::{clock, files};
use crate::verdict::SuiteState;
use anyhow::{Context, Result};
use checkpoint::Checkpoint;
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use manifest::Manifest;
use resume::{Resumed, Resumer};
use std::collections::BTreeMap;
use std::fs::File;
use std::rc::Rc;

/// An open site.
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
    pub fn open_for_reading(folder: Rc<Folder>) -> Result<Self> {
        Self::open(folder, File::lock_shared)
    }

    /// Waits until no other process uses the site.
    pub fn open_for_writing(folder: Rc<Folder>) -> Result<Self> {
        files::create_dir(&folder.root)?;
        Self::open(folder, File::lock)
    }

    fn open(folder: Rc<Folder>, lock: fn(&File) -> std::io::Result<()>) -> Result<Self> {
        let root = &folder.root;
        anyhow::ensure!(!root.is_file(), "{} is a file; expected a site's folder", root.display());
        let held =
            root.exists().then(|| File::open(root).and_then(|folder| lock(&folder).map(|()| folder))).transpose();
        let held = held.with_context(|| format!("cannot lock {}", root.display()))?;
        ownership::check_version(&folder)?;
        let store = Store::list(folder)?;
        Ok(Self { manifest: Manifest::read(&store)?, store, _lock: held, warnings: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.store.entries.is_empty()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// A suite's history from just before the run `from`, or all of it where no checkpoint will do.
    fn resume(&mut self, suite: &str, from: Option<&RunOrder>, upcoming: Option<&Run>) -> Result<Resumed> {
        if let Some(manifest) =
            self.manifest.as_ref().filter(|known| upcoming.is_some() || known.suites.contains_key(suite))
            && let Some(resumed) = (Resumer { store: &self.store, manifest }).resume(suite, from, upcoming)?
        {
            self.warn_of(&manifest.damaged.clone());
            return Ok(resumed);
        }
        let timeline = self.timeline()?;
        let mut declared = timeline.declared(suite);
        if let Some(run) = upcoming {
            declared.absorb(run);
        }
        Ok(Resumed { checkpoint: Checkpoint::new(&declared), newest: None, timeline })
    }

    fn timeline_from(&mut self, suite: &str, from: Option<&RunOrder>, upcoming: Option<&Run>) -> Result<Timeline> {
        let Resumed { checkpoint, mut timeline, .. } = self.resume(suite, from, upcoming)?;
        timeline.start = Some(checkpoint.suite_state);
        Ok(timeline)
    }

    /// Holds at least the suite's newest run that is not dated in the future.
    pub fn timeline_of_latest(&mut self, suite: &str, now: DateTime<Utc>) -> Result<Timeline> {
        let folder = files::safe_name(suite);
        let own = self.store.entries.iter().filter(|entry| entry.is_run() && entry.folder() == folder);
        let latest = own.filter_map(Entry::order).filter(|run| !clock::is_future(run.second, now)).max();
        self.timeline_of(suite, &latest.map(|run| run.id).unwrap_or_default())
    }

    /// Holds at least this run. If there is none, it holds all that a message could suggest.
    pub fn timeline_of_run(&mut self, suite: &str, run_id: &str) -> Result<Timeline> {
        self.timeline_of(suite, &files::safe_name(run_id.trim()))
    }

    /// Holds at least the suite's runs from this day on.
    pub fn timeline_since(&mut self, suite: &str, day: Option<NaiveDate>) -> Result<Timeline> {
        let Some(day) = day else { return self.timeline() };
        let start = RunOrder::from_file_name(day.and_time(NaiveTime::MIN).and_utc().timestamp(), String::new());
        self.timeline_from(suite, Some(&start), None)
    }

    fn timeline_of(&mut self, suite: &str, stored_id: &str) -> Result<Timeline> {
        match self.store.place_of(&files::safe_name(suite), stored_id) {
            Some(place) => self.timeline_from(suite, Some(&place), None),
            None => self.timeline(),
        }
    }

    /// The suite's state just before a stored run, and what says how its cells are called today.
    pub fn state_before(&mut self, run: &Run) -> Result<(SuiteState, Declarations)> {
        let place = run.info.order();
        let timeline = self.timeline_from(&run.suite, Some(&place), None)?;
        Ok((timeline.suite_state(&run.suite, Some(&place))?, timeline.declared(&run.suite)))
    }

    /// What the planning of this run needs to know.
    pub fn past(&mut self, suite: &str, run: &RunInfo) -> Result<PastRuns> {
        if self.manifest.as_ref().is_some_and(|manifest| !manifest.suites.contains_key(suite)) {
            return Ok(PastRuns::default());
        }
        let Resumed { mut checkpoint, timeline, .. } = self.resume(suite, None, None)?;
        checkpoint.catch_up(suite, &timeline)?;
        let mut past = checkpoint.into_past();
        if run.attempt > 1 {
            past.first_attempt = self.store.first_attempt(suite, &run.id)?;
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

    /// Where a run of a suite stands, or would. None if it takes the place of an imported copy, wherever that is.
    fn place(&self, suite_folder: &str, order: RunOrder) -> Option<RunOrder> {
        if self.store.entries.iter().any(|entry| entry.run_id() == order.id && entry.kind() == Some(Kind::Import)) {
            return None;
        }
        Some(self.store.place_of(suite_folder, &order.id).map_or(order.clone(), |stored| stored.min(order)))
    }

    /// What is known from the runs before this one.
    pub fn before(&mut self, run: &Run, now: DateTime<Utc>) -> Result<Before> {
        let timeline = match self.place(&files::safe_name(&run.suite), run.info.order()) {
            Some(place) => self.timeline_from(&run.suite, Some(&place), Some(run))?,
            None => self.timeline()?,
        };
        let mut before = Before::replay(timeline, run, now)?;
        if before.has_young_cells(run) {
            let others = self.presents(|suite| suite != run.suite)?;
            before.other_suites = others.into_iter().map(|other| (other.suite, other.state)).collect();
        }
        Ok(before)
    }

    /// For each suite, the earliest run that these records make it replay. None if they can bear on any suite.
    fn touched(&self, manifest: &Manifest, files: &[&NewFile]) -> Option<BTreeMap<String, Option<RunOrder>>> {
        let mut touched: BTreeMap<String, Option<RunOrder>> = BTreeMap::new();
        for file in files {
            let entry = Entry { path: file.path.clone() };
            let (Some(suite), Some(kind)) = (&file.suite, entry.kind()) else { continue };
            let order = entry.order()?;
            let newest = manifest.suites.get(suite).and_then(|derived| derived.checkpoints.values().next_back());
            let from = match kind {
                Kind::Acceptance if newest <= Some(&order) => None,
                Kind::Acceptance => Some(order.clone()),
                Kind::Run | Kind::Exclusion => Some(self.place(entry.folder(), order.clone())?),
                Kind::Import => return None,
                Kind::Release => continue,
            };
            let place = from.as_ref().unwrap_or(&order);
            if manifest.moves.iter().any(|step| step.from_suite == *suite && *place < step.at) {
                return None;
            }
            let earliest = touched.entry(suite.clone()).or_default();
            *earliest = earliest.take().into_iter().chain(from).min();
        }
        Some(touched)
    }

    fn check_may_write(&self, options: WriteOptions) -> Result<()> {
        let has_records = self.store.entries.iter().any(|entry| entry.kind().is_some() && entry.order().is_some());
        ownership::check_may_write(&self.store.folder, options, has_records)
    }

    /// Takes a text out of the history and of all that is derived from it. Returns how many records held it.
    pub fn redact(&mut self, text: &str, options: WriteOptions) -> Result<usize> {
        self.check_may_write(options)?;
        self.store.check_versions()?;
        let redactions = self.store.redactions(text)?;
        let lists = self.store.redact_package_lists(text)?;
        self.store.replace(&redactions)?;
        self.add(&[], WriteOptions { rebuild: true, ..options })?;
        Ok(redactions.len() + lists)
    }

    /// Adds the files that the history lacks, and refreshes the rest of the site. Returns how many records were new.
    pub fn add(&mut self, files: &[NewFile], options: WriteOptions) -> Result<usize> {
        let folder = self.store.folder.clone();
        self.check_may_write(options)?;
        let files = self.store.lacking(files)?;
        let records: Vec<&NewFile> = files.iter().filter(|file| file.suite.is_some()).collect();
        let manifest = match self.manifest.take() {
            Some(manifest) if !options.rebuild && manifest.matches(&folder)? => Some(manifest),
            // Nothing may be touched if a later release has written here.
            _ => self.store.check_versions().map(|()| None)?,
        };
        ownership::claim(&folder, options)?;
        self.store.add(&files)?;

        let mut updated = None;
        if let Some(mut manifest) = manifest
            && let Some(touched) = self.touched(&manifest, &records)
        {
            manifest.history_bytes += records.iter().map(|file| file.bytes.len() as u64).sum::<u64>();
            updated = derive::update(&self.store, manifest, &touched)?;
        }
        let manifest = match updated {
            Some(manifest) => manifest,
            None => derive::rebuild(&self.store, &Timeline::survey(&self.store)?)?,
        };
        self.warn_of(&manifest.damaged);
        self.warnings.extend(room::warning(manifest.bytes(), &self.store));
        self.manifest = Some(manifest);
        Ok(records.len())
    }
}
