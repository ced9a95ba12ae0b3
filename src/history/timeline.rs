//! The history in order, or its latest part: reports merged, and exclusions marked. Runs are read one at a time, so
//! memory does not grow with the history.

use super::attempts;
use super::entry::{Entry, Kind, NewFile};
use super::store::Store;
use super::stored::{self, StoredReport};
use crate::series::renames::{Declarations, Stray};
use crate::series::{Acceptance, Exclusion, Move, Origin, Run, RunOrder};
use crate::util::versioned::NewerFormat;
use crate::verdict::SuiteState;
use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The records of one run.
#[derive(Debug)]
pub(super) struct RunFiles {
    pub(super) order: RunOrder,
    pub(super) is_import: bool,
    paths: Vec<PathBuf>,
    /// Its id, if that is not the one in its records.
    own_id: Option<String>,
}

/// A run that has been read, and waits for its turn to be added.
struct ReadRun {
    run: Run,
    files: RunFiles,
}

impl ReadRun {
    /// The runs that these reports of one id make.
    fn all_of(reports: Vec<(Run, PathBuf)>) -> Vec<Self> {
        let first = attempts::first_of(reports.iter().map(|(run, _)| run)).filter(|_| reports.len() > 1);
        let own_ids: Vec<Option<String>> = reports.iter().map(|(run, _)| attempts::own_id(first?, run)).collect();
        let mut by_id: BTreeMap<Option<String>, (Vec<Run>, Vec<PathBuf>)> = BTreeMap::new();
        for (report, own_id) in reports.into_iter().zip(own_ids) {
            by_id.entry(own_id).or_default().extend([report]);
        }
        let merged = |(own_id, (reports, paths)): (Option<String>, (Vec<Run>, Vec<PathBuf>))| {
            let mut run = Run::merge(reports)?;
            run.info.id = own_id.clone().unwrap_or(run.info.id);
            let files = RunFiles { order: run.info.order(), is_import: run.origin == Origin::Imported, paths, own_id };
            Some(Self { run, files })
        };
        by_id.into_iter().filter_map(merged).collect()
    }
}

/// The records of one suite, in order.
#[derive(Debug, Default)]
pub(super) struct SuiteFiles {
    /// In order.
    pub(super) runs: Vec<RunFiles>,
    pub(super) acceptances: Vec<Acceptance>,
    /// By run id, in order.
    exclusions: BTreeMap<String, Vec<Exclusion>>,
    pub(super) declared: Declarations,
}

/// The history of all suites of a site, ready to be replayed.
#[derive(Debug, Default)]
pub struct Timeline {
    pub(super) suites: BTreeMap<String, SuiteFiles>,
    /// The files that could not be read, each with the reason. They are left alone.
    pub damaged: Vec<String>,
    /// The cells of its runs that no suite file named.
    pub strays: BTreeSet<Stray>,
    /// Where it holds only the latest part of one suite's history: its state before that part.
    pub start: Option<SuiteState>,
    /// In that case too: the moves out of that suite since then.
    pub departures: Option<Vec<Move>>,
}

impl SuiteFiles {
    fn exclusions_of(&self, run: &RunOrder) -> &[Exclusion] {
        self.exclusions.get(&run.id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_wholly_excluded(&self, run: &RunOrder) -> bool {
        self.exclusions_of(run).last().is_some_and(|last| last.series.is_none() && !last.is_undo)
    }

    /// Marks the withdrawn cells of a run.
    fn exclude(&self, run: &mut Run) {
        for exclusion in self.exclusions_of(&run.info.order()) {
            let chosen: Option<BTreeSet<_>> = exclusion.series.as_ref().map(|series| series.iter().collect());
            for cell in &mut run.cells {
                if chosen.as_ref().is_none_or(|chosen| chosen.contains(&cell.series)) {
                    cell.excluded = if exclusion.is_undo { None } else { Some(exclusion.reason.clone()) };
                }
            }
        }
    }
}

impl Timeline {
    /// Reads and checks every file once. Fails only if one is of a newer format.
    pub fn survey(store: &Store) -> Result<Self> {
        let mut timeline = Self::default();
        timeline.take_in(store, &store.standing_entries().collect::<Vec<_>>(), None)?;
        Ok(timeline)
    }

    /// Adds some records, which must hold all that there is of each of their runs. Runs up to `since` are passed over.
    pub fn take_in(&mut self, store: &Store, entries: &[&Entry], since: Option<&RunOrder>) -> Result<()> {
        store.bring(entries.iter().copied())?;
        let mut by_run: IndexMap<[&str; 2], Vec<&Entry>> = IndexMap::new();
        for entry in entries {
            if (entry.is_run() || entry.kind() == Some(Kind::Release)) && entry.order().is_some() {
                by_run.entry(entry.run_key()).or_default().push(entry);
            } else if let Err(error) = self.add_decision(store.root(), entry) {
                self.note_damage(store.root(), error)?;
            }
        }
        let place = |entries: &[&Entry]| entries.iter().filter_map(|entry| entry.order()).min();
        by_run.sort_by_cached_key(|_, entries| place(entries));
        // An attempt on another image may belong after the runs that follow its first attempt.
        let mut waiting: Vec<ReadRun> = Vec::new();
        let mut package_lists = std::collections::BTreeSet::new();
        for entries in by_run.into_values() {
            self.add_runs(&mut waiting, place(&entries).as_ref());
            let mut reports = Vec::new();
            for entry in entries {
                let path = store.root().join(&entry.path);
                match entry.read(store.root()).and_then(|text| stored::parse_run(&path, &text)) {
                    Ok(report) => {
                        package_lists
                            .extend(report.package_lists.iter().map(|digest| NewFile::package_list_path(digest)));
                        reports.push((report.run, path));
                    }
                    Err(error) => self.note_damage(store.root(), error)?,
                }
            }
            waiting.extend(ReadRun::all_of(reports).into_iter().filter(|read| Some(&read.files.order) > since));
        }
        self.add_runs(&mut waiting, None);
        // A replay reads the records again, and then finds these.
        store.folder.bring(package_lists.iter().map(String::as_str))
    }

    /// The history that some reports' records would make, if they were published.
    pub fn of_reports<'a>(paths: impl Iterator<Item = &'a Path>) -> Self {
        let mut timeline = Self::default();
        let mut by_run: IndexMap<[String; 2], Vec<(Run, PathBuf)>> = IndexMap::new();
        for path in paths {
            match stored::read_run(path) {
                Ok(StoredReport { run, .. }) if run.moves_baseline() => {
                    by_run.entry([run.suite.clone(), run.info.id.clone()]).or_default().push((run, path.to_path_buf()));
                }
                Ok(_) => {}
                Err(error) => timeline.damaged.push(format!("{error:#}")),
            }
        }
        timeline.add_runs(&mut by_run.into_values().flat_map(ReadRun::all_of).collect(), None);
        timeline
    }

    /// Adds the waiting runs that come before `until`, in order. The decisions about them must be there already.
    fn add_runs(&mut self, waiting: &mut Vec<ReadRun>, until: Option<&RunOrder>) {
        waiting.sort_by(|one, other| one.files.order.cmp(&other.files.order));
        let due = waiting.partition_point(|read| until.is_none_or(|until| read.files.order < *until));
        for ReadRun { run, files } in waiting.drain(..due) {
            if run.origin != Origin::Planned {
                self.strays.extend(run.cells.iter().map(Stray::of));
            }
            let suite = self.suites.entry(run.suite.clone()).or_default();
            if suite.is_wholly_excluded(&files.order) {
                suite.declared.absorb_withdrawn(&run);
            } else {
                suite.declared.absorb(&run);
            }
            suite.runs.push(files);
        }
    }

    fn add_decision(&mut self, root: &Path, entry: &Entry) -> Result<()> {
        let path = root.join(&entry.path);
        match entry.kind() {
            Some(Kind::Acceptance) => {
                let acceptance = stored::parse_acceptance(&path, &entry.read(root)?)?;
                self.suites.entry(acceptance.suite.clone()).or_default().acceptances.push(acceptance);
            }
            Some(Kind::Exclusion) => {
                let exclusion = stored::parse_exclusion(&path, &entry.read(root)?)?;
                let suite = self.suites.entry(exclusion.suite.clone()).or_default();
                let of_run = suite.exclusions.entry(exclusion.run.id.clone()).or_default();
                of_run.push(exclusion);
                of_run.sort_by_key(|exclusion| (exclusion.number, exclusion.time));
            }
            _ => return Err(anyhow!("{}: not named like a history file", entry.path)),
        }
        Ok(())
    }

    fn note_damage(&mut self, root: &Path, error: anyhow::Error) -> Result<()> {
        if error.is::<NewerFormat>() {
            return Err(error);
        }
        self.damaged.push(format!("{error:#}").replacen(&root.join("").display().to_string(), "", 1));
        Ok(())
    }

    pub fn suites(&self) -> impl Iterator<Item = &String> {
        self.suites.keys()
    }

    pub fn require_suite(&self, suite: &str) -> Result<()> {
        if self.suites.contains_key(suite) {
            return Ok(());
        }
        Err(anyhow!("the site has no suite `{suite}`; {}", crate::util::text::suggest(suite, self.suites())))
    }

    pub fn declared(&self, suite: &str) -> Declarations {
        self.suites.get(suite).map(|files| files.declared.clone()).unwrap_or_default()
    }

    /// All that its suites have taken over from others.
    pub fn moves(&self) -> Vec<Move> {
        self.suites.values().flat_map(|files| files.declared.moves.clone()).collect()
    }

    /// A suite's declarations, to which a run that is not stored yet can add its own.
    pub fn declared_mut(&mut self, suite: &str) -> &mut Declarations {
        &mut self.suites.entry(suite.into()).or_default().declared
    }

    /// The places of a suite's own runs, in order.
    pub fn runs(&self, suite: &str) -> Vec<&RunOrder> {
        self.suites.get(suite).iter().flat_map(|files| &files.runs).map(|run| &run.order).collect()
    }

    /// The same, less the runs that were withdrawn.
    pub fn standing_runs(&self, suite: &str) -> Vec<&RunOrder> {
        let mut runs = self.runs(suite);
        runs.retain(|run| !self.suites[suite].is_wholly_excluded(run));
        runs
    }

    pub fn acceptances(&self, suite: &str) -> &[Acceptance] {
        self.suites.get(suite).map_or(&[], |files| &files.acceptances)
    }

    pub fn exclusions(&self, suite: &str, run: &RunOrder) -> &[Exclusion] {
        self.suites.get(suite).map_or(&[], |files| files.exclusions_of(run))
    }

    /// One of a suite's own runs, under the names that it had, with its withdrawn cells marked.
    pub fn run(&self, suite: &str, order: &RunOrder) -> Result<Option<Run>> {
        let Some(suite) = self.suites.get(suite) else { return Ok(None) };
        let Some(files) = suite.runs.iter().find(|files| files.order == *order) else { return Ok(None) };
        read_merged(files, suite)
    }

    /// Visits each stored run under its own suite, in order of time, with current names. An imported run comes as all of
    /// its attempts, since each holds points that were published.
    pub fn each_stored(&self, mut visit: impl FnMut(Vec<Run>) -> Result<()>) -> Result<()> {
        let resolvers: Vec<_> = self.suites.values().map(|suite| suite.declared.resolver()).collect();
        let mut all = Vec::new();
        for (suite, resolver) in self.suites.values().zip(&resolvers) {
            all.extend(suite.runs.iter().map(|files| (files, suite, resolver)));
        }
        all.sort_by_key(|(files, ..)| &files.order);
        for (files, suite, resolver) in all {
            let mut reports = read_reports(files)?;
            if !files.is_import {
                reports = Run::merge(reports).into_iter().collect();
            }
            for run in &mut reports {
                suite.exclude(run);
                if run.origin == Origin::Planned {
                    resolver.rename(run);
                }
            }
            visit(reports)?;
        }
        Ok(())
    }
}

fn read_reports(files: &RunFiles) -> Result<Vec<Run>> {
    let mut reports = Vec::new();
    for path in &files.paths {
        let mut run = stored::read_run(path)?.run;
        run.info.id = files.own_id.clone().unwrap_or(run.info.id);
        reports.push(run);
    }
    reports.sort_by_cached_key(Run::edition);
    Ok(reports)
}

pub(super) fn read_merged(files: &RunFiles, suite: &SuiteFiles) -> Result<Option<Run>> {
    let Some(mut run) = Run::merge(read_reports(files)?) else { return Ok(None) };
    suite.exclude(&mut run);
    Ok(Some(run))
}
