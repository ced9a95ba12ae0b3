//! What one suite's fold sees of a timeline: renames resolved, and imported series joined to their suites.

use super::timeline::{RunFiles, SuiteFiles, Timeline, read_merged};
use crate::series::renames::{Resolver, pool_by_series};
use crate::series::{Acceptance, CellResult, Event, Origin, Run, RunOrder};
use crate::verdict::SuiteState;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// One thing that happens as a suite's history is replayed.
pub enum Step<'a> {
    /// One of the suite's own runs that still stands, under the names that it had.
    Declaring(&'a Run),
    Event(Event),
    /// One of its own runs is over, whether or not that was an event.
    After(&'a RunOrder),
}

impl Timeline {
    /// A suite's state before the first run that this timeline holds.
    pub fn first_state(&self, suite: &str) -> SuiteState {
        self.start.clone().unwrap_or_else(|| SuiteState::watching(self.declared(suite).watched))
    }

    /// A suite's state, after all that comes before `until`.
    pub fn suite_state(&self, suite: &str, until: Option<&RunOrder>) -> Result<SuiteState> {
        let mut suite_state = self.first_state(suite);
        self.replay(suite, until, |event| {
            suite_state.take_in(&event);
            Ok(())
        })?;
        Ok(suite_state)
    }

    /// Visits what a suite's fold sees, in order, stopping before `until`.
    pub fn replay(
        &self,
        name: &str,
        until: Option<&RunOrder>,
        mut visit: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        self.walk(name, until, |step| if let Step::Event(event) = step { visit(event) } else { Ok(()) })
    }

    pub fn walk(&self, name: &str, until: Option<&RunOrder>, mut visit: impl FnMut(Step) -> Result<()>) -> Result<()> {
        let Some(suite) = self.suites.get(name) else { return Ok(()) };
        let resolvers: BTreeMap<&str, Resolver> =
            self.suites.iter().map(|(name, suite)| (name.as_str(), suite.declared.resolver())).collect();
        let is_in_time = |order: &RunOrder| until.is_none_or(|until| order < until);

        let mut acceptances: Vec<Acceptance> =
            suite.acceptances.iter().filter(|a| is_in_time(&a.after)).cloned().collect();
        acceptances.sort_by(|a, b| (&a.after, a.time).cmp(&(&b.after, b.time)));
        for acceptance in &mut acceptances {
            for series in acceptance.findings.iter_mut().flat_map(|accepted| &mut accepted.series) {
                *series = resolvers[name].rename_series(series, &acceptance.after);
            }
        }
        let mut acceptances = acceptances.into_iter().peekable();

        for (files, home) in self.runs_seen_by(name, until) {
            if !is_in_time(&files.order) {
                break;
            }
            while let Some(acceptance) = acceptances.next_if(|acceptance| acceptance.after < files.order) {
                visit(Step::Event(Event::Acceptance(acceptance)))?;
            }
            let run = read_merged(files, home)?;
            let is_own = std::ptr::eq(home, suite);
            if let Some(run) = run.as_ref().filter(|_| is_own && !suite.is_wholly_excluded(&files.order)) {
                visit(Step::Declaring(run))?;
            }
            if let Some(run) = run.and_then(|run| as_seen_by(name, run, &resolvers)) {
                visit(Step::Event(Event::Run(run.into())))?;
            }
            if is_own {
                visit(Step::After(&files.order))?;
            }
        }
        acceptances.try_for_each(|acceptance| visit(Step::Event(Event::Acceptance(acceptance))))
    }

    /// A suite's own runs, and other suites' imports that it may continue, in order. Each comes with its own suite.
    fn runs_seen_by(&self, name: &str, upcoming: Option<&RunOrder>) -> Vec<(&RunFiles, &SuiteFiles)> {
        let Some(suite) = self.suites.get(name) else { return Vec::new() };
        let mut runs: Vec<_> = suite.runs.iter().map(|files| (files, suite)).collect();
        if suite.declared.is_empty() {
            return runs;
        }
        let own_ids: BTreeSet<&String> = self.runs(name).into_iter().chain(upcoming).map(|order| &order.id).collect();
        for other in self.suites.values() {
            let imports = other.runs.iter().filter(|files| files.is_import && !own_ids.contains(&files.order.id));
            runs.extend(imports.map(|files| (files, other)));
        }
        runs.sort_by_key(|(files, _)| &files.order);
        runs
    }
}

/// An imported cell appears in the suites that continue it, and in its own only if none does.
fn as_seen_by(suite: &str, mut run: Run, resolvers: &BTreeMap<&str, Resolver>) -> Option<Run> {
    let ours = resolvers.get(suite)?;
    let theirs = resolvers.get(run.suite.as_str())?;
    let is_claimed_at_home = |cell: &CellResult| !theirs.claim(cell).is_empty();
    if run.origin != Origin::Imported {
        ours.resolve(&mut run);
        return Some(run);
    }
    if run.suite == suite {
        run.cells
            .retain(|cell| is_claimed_at_home(cell) || resolvers.values().all(|other| other.claim(cell).is_empty()));
        ours.resolve(&mut run);
    } else {
        let claimed = run.cells.iter().filter(|cell| !is_claimed_at_home(cell)).flat_map(|cell| ours.claim(cell));
        run.cells = pool_by_series(claimed.collect());
        run.suite = suite.into();
    }
    if run.cells.is_empty() { None } else { Some(run) }
}
