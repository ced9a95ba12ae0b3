//! Reads the history in order: attempts merged, renames resolved, and imported series joined to their suites.
//! Runs are read one at a time, so memory does not grow with the history.

use super::{Entry, Kind, Store, stored};
use crate::files::NewerFormat;
use crate::series::names::{NameTable, Resolver};
use crate::series::{Acceptance, Event, Origin, Outcome, Run, RunOrder};
use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The files of one run.
#[derive(Debug)]
struct RunFiles {
    order: RunOrder,
    is_import: bool,
    paths: Vec<PathBuf>,
}

#[derive(Debug, Default)]
struct SuiteFiles {
    runs: Vec<RunFiles>,
    acceptances: Vec<Acceptance>,
    table: NameTable,
}

#[derive(Debug, Default)]
pub struct Timeline {
    suites: BTreeMap<String, SuiteFiles>,
    /// The files that could not be read, each with the reason. They are left alone.
    pub damaged: Vec<String>,
}

impl Timeline {
    /// Reads every file once. Fails only if one is of a newer format.
    pub fn survey(store: &Store) -> Result<Self> {
        let mut timeline = Self::default();
        let mut groups: IndexMap<(&str, &str), Vec<&Entry>> = IndexMap::new();
        for entry in &store.entries {
            match entry.kind().filter(|_| entry.order().is_some()) {
                Some(Kind::Acceptance) => {
                    if let Some(acceptance) =
                        timeline.tolerate(&store.root, stored::read_acceptance(&store.root.join(&entry.path)))?
                    {
                        timeline.suites.entry(acceptance.suite.clone()).or_default().acceptances.push(acceptance);
                    }
                }
                Some(_) => groups.entry((entry.folder(), entry.run_id())).or_default().push(entry),
                None => {
                    _ = timeline
                        .tolerate::<()>(&store.root, Err(anyhow!("{}: not named like a history file", entry.path)))?
                }
            }
        }
        groups.sort_by_cached_key(|_, entries| entries.iter().filter_map(|entry| entry.order()).min());
        for entries in groups.into_values() {
            let (mut attempts, mut paths) = (Vec::new(), Vec::new());
            // A run that benchgrid measured itself says more than an imported copy of it.
            let has_own = entries.iter().any(|entry| entry.kind() == Some(Kind::Run));
            for path in entries
                .iter()
                .filter(|entry| !has_own || entry.kind() == Some(Kind::Run))
                .map(|entry| store.root.join(&entry.path))
            {
                if let Some((run, _)) = timeline.tolerate(&store.root, stored::read_run(&path))? {
                    attempts.push(run);
                    paths.push(path);
                }
            }
            if let Some(run) = merge(attempts) {
                let suite = timeline.suites.entry(run.suite.clone()).or_default();
                suite.table.absorb(&run);
                suite.runs.push(RunFiles { order: run.info.order(), is_import: !has_own, paths });
            }
        }
        Ok(timeline)
    }

    fn tolerate<T>(&mut self, root: &Path, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if error.is::<NewerFormat>() => Err(error),
            Err(error) => {
                self.damaged.push(format!("{error:#}").replacen(&root.join("").display().to_string(), "", 1));
                Ok(None)
            }
            Ok(value) => Ok(Some(value)),
        }
    }

    pub fn suites(&self) -> impl Iterator<Item = &String> {
        self.suites.keys()
    }

    pub fn table(&self, suite: &str) -> NameTable {
        self.suites.get(suite).map(|files| files.table.clone()).unwrap_or_default()
    }

    /// A suite's declarations, to which a run that is not stored yet can add its own.
    pub fn table_mut(&mut self, suite: &str) -> &mut NameTable {
        &mut self.suites.entry(suite.into()).or_default().table
    }

    /// Where a run stands in history: at its first attempt, if one is stored.
    pub fn place_of(&self, run: &Run) -> RunOrder {
        let order = run.info.order();
        let stored =
            self.suites.get(&run.suite).and_then(|suite| suite.runs.iter().find(|files| files.order.id == order.id));
        stored.map_or(order.clone(), |files| files.order.clone().min(order))
    }

    pub fn has_events_after(&self, suite: &str, order: &RunOrder) -> bool {
        let is_later = |suite: &SuiteFiles| {
            suite.runs.iter().any(|run| run.order > *order) || suite.acceptances.iter().any(|a| a.after >= *order)
        };
        self.suites.get(suite).is_some_and(is_later)
    }

    /// Visits each stored run under its own suite, in order of time: a list of its attempts, with current names.
    pub fn each_stored(&self, mut visit: impl FnMut(Vec<Run>) -> Result<()>) -> Result<()> {
        let resolvers: Vec<_> = self.suites.values().map(|suite| suite.table.resolver()).collect();
        let mut all: Vec<_> = self
            .suites
            .values()
            .zip(&resolvers)
            .flat_map(|(suite, r)| suite.runs.iter().map(move |files| (files, r)))
            .collect();
        all.sort_by_key(|(files, _)| &files.order);
        for (files, resolver) in all {
            let mut attempts = read_attempts(files)?;
            let planned = attempts.iter_mut().filter(|run| run.origin == Origin::Planned);
            planned.flat_map(|run| &mut run.cells).for_each(|cell| resolver.rename(cell));
            visit(if files.is_import { attempts } else { merge(attempts).into_iter().collect() })?;
        }
        Ok(())
    }

    /// Visits what a suite's fold sees, in order, stopping before `until`.
    pub fn replay(
        &self,
        name: &str,
        until: Option<&RunOrder>,
        mut visit: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let Some(suite) = self.suites.get(name) else { return Ok(()) };
        let resolvers: BTreeMap<&str, Resolver> =
            self.suites.iter().map(|(name, suite)| (name.as_str(), suite.table.resolver())).collect();
        let own_ids: BTreeSet<&String> =
            suite.runs.iter().map(|files| &files.order.id).chain(until.map(|order| &order.id)).collect();
        let can_claim = suite.table != NameTable::default();
        let foreign =
            self.suites.iter().filter(|(other, _)| can_claim && *other != name).flat_map(|(_, other)| &other.runs);
        let mut runs: Vec<&RunFiles> = suite
            .runs
            .iter()
            .chain(foreign.filter(|files| files.is_import && !own_ids.contains(&files.order.id)))
            .collect();
        runs.sort_by_key(|files| &files.order);
        let mut acceptances = suite.acceptances.clone();
        acceptances.sort_by(|a, b| (&b.after, b.time).cmp(&(&a.after, a.time)));

        let is_in_time = |order: &RunOrder| until.is_none_or(|until| order < until);
        for files in runs.into_iter().filter(|files| is_in_time(&files.order)).map(Some).chain([None]) {
            let is_due = |acceptance: &mut Acceptance| {
                files.is_none_or(|files| acceptance.after < files.order) && is_in_time(&acceptance.after)
            };
            while let Some(mut acceptance) = acceptances.pop_if(is_due) {
                acceptance.series =
                    acceptance.series.iter().map(|series| resolvers[name].rename_series(series)).collect();
                visit(Event::Acceptance(acceptance))?;
            }
            let run = files.map(read_attempts).transpose()?.and_then(merge);
            if let Some(run) = run.and_then(|run| as_seen_by(name, run, &resolvers)) {
                visit(Event::Run(run.into()))?;
            }
        }
        Ok(())
    }
}

fn read_attempts(files: &RunFiles) -> Result<Vec<Run>> {
    let mut attempts = files.paths.iter().map(|path| Ok(stored::read_run(path)?.0)).collect::<Result<Vec<_>>>()?;
    sort_attempts(&mut attempts);
    Ok(attempts)
}

/// Of two records of one attempt, the one that holds more came later.
fn sort_attempts(attempts: &mut [Run]) {
    let count = |run: &Run, each: fn(&Outcome) -> usize| run.cells.iter().map(each).sum::<usize>();
    attempts.sort_by_cached_key(|run| {
        (run.info.attempt, count(run, |cell| cell.reruns.len()), count(run, |cell| cell.passed().into()))
    });
}

pub(super) fn merge(mut attempts: Vec<Run>) -> Option<Run> {
    sort_attempts(&mut attempts);
    attempts.into_iter().reduce(|mut run, later| {
        run.merge_attempt(later);
        run
    })
}

/// Gives a suite's own run its current names.
pub fn resolve_own(run: &mut Run, resolver: &Resolver) {
    if run.origin == Origin::Planned {
        run.cells.iter_mut().for_each(|cell| resolver.rename(cell));
    } else {
        let continued =
            |cell: Outcome| Some(resolver.claim(&cell)).filter(|claimed| !claimed.is_empty()).unwrap_or(vec![cell]);
        run.cells = distinct(std::mem::take(&mut run.cells).into_iter().flat_map(continued));
    }
}

/// Two old names can lead to one series. The later cell counts.
fn distinct(cells: impl Iterator<Item = Outcome>) -> Vec<Outcome> {
    cells.map(|cell| (cell.series.clone(), cell)).collect::<IndexMap<_, _>>().into_values().collect()
}

/// An imported cell appears in the suites that continue it, and in its own only if none does.
fn as_seen_by(suite: &str, mut run: Run, resolvers: &BTreeMap<&str, Resolver>) -> Option<Run> {
    let (ours, theirs) = (resolvers.get(suite)?, resolvers.get(run.suite.as_str())?);
    if run.origin == Origin::Imported {
        let stays_home = |cell: &Outcome| {
            !theirs.claim(cell).is_empty() || resolvers.values().all(|other| other.claim(cell).is_empty())
        };
        if run.suite == suite {
            run.cells.retain(stays_home);
        } else {
            run.cells = distinct(
                run.cells.iter().filter(|cell| theirs.claim(cell).is_empty()).flat_map(|cell| ours.claim(cell)),
            );
            return (!run.cells.is_empty()).then(|| Run { suite: suite.into(), ..run });
        }
    }
    resolve_own(&mut run, ours);
    (run.origin != Origin::Imported || !run.cells.is_empty()).then_some(run)
}
