//! The history in order, or its latest part: reports merged, and exclusions marked. Runs are read one at a time, so
//! memory does not grow with the history.

use super::entry::{Entry, Kind};
use super::store::Store;
use super::stored;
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
        timeline.take_in(store, &store.entries.iter().collect::<Vec<_>>())?;
        Ok(timeline)
    }

    /// Adds some records, which must hold all that there is of each of their runs.
    pub fn take_in(&mut self, store: &Store, entries: &[&Entry]) -> Result<()> {
        store.bring(entries.iter().copied())?;
        let mut by_run: IndexMap<[&str; 2], Vec<&Entry>> = IndexMap::new();
        for entry in entries {
            if entry.is_run() && entry.order().is_some() {
                by_run.entry([entry.folder(), entry.run_id()]).or_default().push(entry);
            } else if let Err(error) = self.add_decision(store.root(), entry) {
                self.note_damage(store.root(), error)?;
            }
        }
        by_run.sort_by_cached_key(|_, entries| entries.iter().filter_map(|entry| entry.order()).min());
        for mut entries in by_run.into_values() {
            // A run that benchgrid measured itself says more than an imported copy of it.
            if entries.iter().any(|entry| entry.kind() == Some(Kind::Run)) {
                entries.retain(|entry| entry.kind() == Some(Kind::Run));
            }
            let mut reports = Vec::new();
            let mut paths = Vec::new();
            for entry in entries {
                let path = store.root().join(&entry.path);
                match entry.read(store.root()).and_then(|text| stored::parse_run(&path, &text)) {
                    Ok(report) => {
                        reports.push(report.run);
                        paths.push(path);
                    }
                    Err(error) => self.note_damage(store.root(), error)?,
                }
            }
            self.add_run(reports, paths);
        }
        Ok(())
    }

    /// The history that some reports' records would make, if they were published.
    pub fn of_reports<'a>(paths: impl Iterator<Item = &'a Path>) -> Self {
        let mut timeline = Self::default();
        let mut by_run: IndexMap<[String; 2], (Vec<Run>, Vec<PathBuf>)> = IndexMap::new();
        for path in paths {
            match stored::read_run(path) {
                Ok(report) if report.run.moves_baseline() => {
                    let (reports, paths) =
                        by_run.entry([report.run.suite.clone(), report.run.info.id.clone()]).or_default();
                    reports.push(report.run);
                    paths.push(path.to_path_buf());
                }
                Ok(_) => {}
                Err(error) => timeline.damaged.push(format!("{error:#}")),
            }
        }
        by_run.sort_by_cached_key(|_, (reports, _)| reports.iter().map(|run| run.info.order()).min());
        for (reports, paths) in by_run.into_values() {
            timeline.add_run(reports, paths);
        }
        timeline
    }

    /// Runs must be added in order, and after the decisions about them.
    fn add_run(&mut self, reports: Vec<Run>, paths: Vec<PathBuf>) {
        let Some(run) = Run::merge(reports) else { return };
        if run.origin != Origin::Planned {
            self.strays.extend(run.cells.iter().map(Stray::of));
        }
        let suite = self.suites.entry(run.suite.clone()).or_default();
        let order = run.info.order();
        if suite.is_wholly_excluded(&order) {
            suite.declared.absorb_withdrawn(&run);
        } else {
            suite.declared.absorb(&run);
        }
        suite.runs.push(RunFiles { order, is_import: run.origin == Origin::Imported, paths });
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
        reports.push(stored::read_run(path)?.run);
    }
    reports.sort_by_cached_key(Run::edition);
    Ok(reports)
}

pub(super) fn read_merged(files: &RunFiles, suite: &SuiteFiles) -> Result<Option<Run>> {
    let Some(mut run) = Run::merge(read_reports(files)?) else { return Ok(None) };
    suite.exclude(&mut run);
    Ok(Some(run))
}
